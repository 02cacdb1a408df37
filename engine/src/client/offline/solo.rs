//! Local play: the client writes the frames itself, and logs them as a relay would.

use std::collections::VecDeque;

use framelock_protocol::frame::{Command, FrameWriter, Presence};
use framelock_protocol::join::JoinRequest;
use framelock_protocol::limits::MAX_MATCH_LENGTH;
use framelock_protocol::log::{self, End, Position, Record};
use framelock_protocol::message::StateHash;
use framelock_protocol::snapshot::{FIRST_KEYFRAME, Label, Packer, Trust, keyframe_interval};
use framelock_protocol::{Entropy, InputBytes};
use framelock_relay::{DiskStore, LogFile, Store};
use web_time::SystemTime;

use crate::event_log::EventLog;
use crate::match_state::MatchState;
use crate::rules::Rules;
use crate::session::MAX_QUEUED;
use crate::{
    CommandError, ConnectError, EndReason, Ending, FrameNumber, Hash, Header, Join, MatchId, Seat,
    Sight,
};

pub(super) struct Solo<R: Rules> {
    pub(super) header: Header,
    pub(super) seat: Seat,
    pub(super) state: MatchState<R>,
    pub(super) input: InputBytes,
    pub(super) commands: VecDeque<(Sight, Vec<u8>)>,
    frame: Vec<u8>,
    /// The whole log. A day of it is some tens of megabytes.
    pub(super) log: Vec<u8>,
    end: Position,
    /// The store syncs the file, and so is dropped after it.
    file: Option<(Box<dyn LogFile>, DiskStore)>,
    is_disk_failing: bool,
    keyframe_due: FrameNumber,
    packing: Option<Packing>,
}

/// A keyframe that gets one piece in each step, so that the game never stutters for it.
struct Packing {
    label: Label,
    packer: Packer<Vec<u8>>,
    snapshot: Vec<u8>,
}

impl<R: Rules> Solo<R> {
    pub(super) fn new(join: &Join, rules: &R) -> Result<Self, ConnectError> {
        let JoinRequest { room, player, game, assets: hash, settings, seed, origin, .. } =
            join.request(rules)?;
        let mut entropy =
            Entropy::new(crate::transport::system_seed().map_err(ConnectError::System)?);
        let started_unix_ms =
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let mut players = vec![None; settings.seats.into()];
        let (origin, names) = origin.unzip();
        let own = names.into_iter().flatten().position(|name| name.as_ref() == Some(&player.name));
        let seat = Seat(own.unwrap_or(0) as u8);
        players[seat.index()] = Some(player);
        let match_id = MatchId::new(started_unix_ms, &mut entropy);
        let seed = seed.unwrap_or_else(|| u64::from_le_bytes(entropy.bytes()));
        let mut header = Header::new(match_id, room, game, hash, settings, seed);
        (header.players, header.started_unix_ms, header.origin) =
            (players, started_unix_ms, origin);
        let mut log = Vec::new();
        let mut end = log::write_header(&header, &mut log);
        let state = match &join.origin {
            None => MatchState::new(rules, &header),
            Some(save) => {
                let label = alone(save.origin.state);
                let snapshot: Vec<u8> =
                    Packer::new(&save.state).into_iter().flatten().flatten().collect();
                end.write(&Record::Keyframe(label, &snapshot), &mut log);
                MatchState::load(rules, &header, header.first_frame(), &save.state)?
            }
        };
        let file = join.open_store(|mut store| Ok((store.create(&header, &log)?, store)))?;
        Ok(Self {
            keyframe_due: header.first_frame() + state.tick_rate().frames_in(FIRST_KEYFRAME),
            packing: None,
            state,
            seat,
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

    pub(super) fn step(&mut self, events: &mut EventLog<R::Event>) -> Result<(), Ending> {
        let Self { state, seat, input, commands, frame, .. } = self;
        let rate = state.tick_rate();
        if state.frames().0 >= rate.frames_in(MAX_MATCH_LENGTH) {
            return Err(Ending::MatchOver(EndReason::TimeLimit));
        }
        let waiting = commands.iter().map(|(sight, payload)| Command { sight: *sight, payload });
        if self.header.origin.is_some_and(|origin| origin.state.frames == state.frames()) {
            // Whoever was live in the origin would otherwise hold their input for ever.
            let mut writer = FrameWriter::new(state.frames(), frame);
            for other in (0..self.header.settings.seats).map(Seat) {
                writer.presence(
                    other,
                    if other == *seat { Presence::Live } else { Presence::NotArrived },
                );
            }
        } else {
            let landed = state.write_frame(*seat, Some(input), waiting, frame);
            commands.drain(..landed);
        }
        self.end.write(&Record::Frame(frame), &mut self.log);
        state.step(frame, events)?;
        let is_checkpoint = state.frames().0.is_multiple_of(rate.hz());
        if is_checkpoint {
            self.checkpoint()?;
        }
        self.pack();
        if is_checkpoint || !self.is_disk_failing {
            self.flush();
        }
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<(), Ending> {
        let saved = self.state.save()?;
        let hashed = StateHash { frames: self.state.frames(), hash: Hash::of_bytes(&saved) };
        let label = alone(hashed);
        self.end.write(&Record::Hash(label), &mut self.log);
        if hashed.frames >= self.keyframe_due && self.packing.is_none() {
            self.packing =
                Packer::new(saved).map(|packer| Packing { label, packer, snapshot: Vec::new() });
        }
        Ok(())
    }

    fn pack(&mut self) {
        let Some(Packing { label, packer, snapshot }) = &mut self.packing else { return };
        match packer.next() {
            Some(piece) => snapshot.extend(piece),
            None => {
                self.end.write(&Record::Keyframe(*label, snapshot), &mut self.log);
                let interval = self.state.tick_rate().frames_in(keyframe_interval(snapshot.len()));
                (self.keyframe_due, self.packing) = (label.state.frames + interval, None);
            }
        }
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
            self.end.write(&Record::Hash(alone(state)), &mut self.log);
        }
        self.end.write(&Record::End(End { reason, outcome: state.zip(outcome) }), &mut self.log);
        self.flush();
    }

    fn state(&self) -> Result<StateHash, Ending> {
        Ok(StateHash { frames: self.state.frames(), hash: self.state.hash()? })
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

fn alone(state: StateHash) -> Label {
    Label { state, trust: Trust::Unverified }
}
