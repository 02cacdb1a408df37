//! Local play: the client writes the frames itself, and logs them as a relay would.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::SystemTime;

use framelock_protocol::frame::Command;
use framelock_protocol::limits::MAX_MATCH_LENGTH;
use framelock_protocol::log::{self, End, Position, Record};
use framelock_protocol::message::{JoinRequest, StateHash};
use framelock_protocol::{Entropy, InputBytes};
use framelock_relay::{DiskStore, LogFile, Store};

use crate::session::MAX_QUEUED;
use crate::simulation::hash_assets;
use crate::{
    CommandError, ConnectError, EndReason, Ending, Events, Game, Header, Join, MatchId, Seat,
    Sight, Simulation,
};

pub(super) const SEAT: Seat = Seat(0);

pub(super) struct Solo<G: Game> {
    pub(super) header: Header,
    pub(super) simulation: Simulation<G>,
    pub(super) input: InputBytes,
    pub(super) commands: VecDeque<(Sight, Vec<u8>)>,
    frame: Vec<u8>,
    /// The whole log. A day of it is some tens of megabytes.
    pub(super) log: Vec<u8>,
    end: Position,
    /// The store syncs the file, and so is dropped after it.
    file: Option<(Box<dyn LogFile>, DiskStore)>,
    is_disk_failing: bool,
}

impl<G: Game> Solo<G> {
    pub(super) fn new(join: &Join, assets: Arc<G::Assets>) -> Result<Self, ConnectError> {
        let JoinRequest { room, player, game, assets: hash, settings, seed, .. } =
            join.request::<G>(hash_assets::<G>(&assets)?)?;
        let mut entropy =
            Entropy::new(crate::transport::system_seed().map_err(ConnectError::System)?);
        let started_unix_ms =
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let mut players = vec![None; settings.seats.into()];
        players[SEAT.index()] = Some(player);
        let header = Header {
            match_id: MatchId::new(started_unix_ms, &mut entropy),
            room,
            game,
            assets: hash,
            settings,
            seed: seed.unwrap_or_else(|| u64::from_le_bytes(entropy.bytes())),
            players,
            started_unix_ms,
        };
        let mut log = Vec::new();
        let end = log::write_header(&header, &mut log);
        let file = join.open_store(|mut store| Ok((store.create(&header, &log)?, store)))?;
        Ok(Self {
            simulation: Simulation::new(&header, assets),
            header,
            input: InputBytes::default(),
            commands: VecDeque::new(),
            frame: Vec::new(),
            log,
            end,
            file,
            is_disk_failing: false,
        })
    }

    pub(super) fn command(&mut self, sight: Sight, payload: Vec<u8>) -> Result<(), CommandError> {
        if self.commands.len() >= MAX_QUEUED {
            return Err(CommandError::QueueFull);
        }
        self.commands.push_back((sight, payload));
        Ok(())
    }

    pub(super) fn step(&mut self, events: &mut Events<G>) -> Result<(), Ending> {
        let Self { simulation, input, commands, frame, .. } = self;
        let rate = simulation.tick_rate();
        if simulation.frames().0 >= rate.frames_in(MAX_MATCH_LENGTH) {
            return Err(Ending::MatchOver(EndReason::TimeLimit));
        }
        let waiting = commands.iter().map(|(sight, payload)| Command { sight: *sight, payload });
        let landed = simulation.write_frame(SEAT, Some(input), waiting, frame);
        commands.drain(..landed);
        self.end.write(&Record::Frame(frame), &mut self.log);
        simulation.step(frame, events)?;
        let is_checkpoint = simulation.frames().0.is_multiple_of(rate.hz());
        if is_checkpoint {
            self.end.write(&Record::Hash(self.state()?), &mut self.log);
        }
        if is_checkpoint || !self.is_disk_failing {
            self.flush();
        }
        Ok(())
    }

    /// Completes the log.
    pub(super) fn finish(&mut self, ending: &Ending) {
        let state = self.state().ok();
        let (reason, outcome) = match ending {
            Ending::Finished(outcome) => (EndReason::Agreed, Some(outcome.clone())),
            Ending::MatchOver(reason) => (*reason, None),
            _ => (EndReason::EveryoneLeft, None),
        };
        if let Some(state) = state {
            self.end.write(&Record::Hash(state), &mut self.log);
        }
        self.end.write(&Record::End(End { reason, outcome: state.zip(outcome) }), &mut self.log);
        self.flush();
    }

    fn state(&self) -> Result<StateHash, Ending> {
        Ok(StateHash { frames: self.simulation.frames(), hash: self.simulation.hash()? })
    }

    fn flush(&mut self) {
        let Some((file, _)) = &mut self.file else { return };
        let written = file.append(&self.log[file.size() as usize..]);
        if let (false, Err(error)) = (self.is_disk_failing, &written) {
            tracing::error!(%error, "cannot write the replay; playing on from memory");
        }
        self.is_disk_failing = written.is_err();
    }
}
