//! Local play: the relay's room runs in this process, and closes a frame whenever one is due.

use std::collections::VecDeque;
use std::sync::Arc;

use framelock_protocol::frame::Command;
use framelock_relay::LocalRoom;
use web_time::SystemTime;

use super::replay_file::ReplayFile;
use crate::client::context::Inputs;
use crate::client::state_history::{Retention, StateHistory};
use crate::event_log::EventLog;
use crate::match_state::MatchState;
use crate::rules::Rules;
use crate::session::MAX_QUEUED;
use crate::transport::system_seed;
use crate::{CommandError, ConnectError, Ending, Header, Join, Replay, Seat, Sight};

pub(super) struct LocalMatch<R: Rules> {
    /// It holds the whole log. A day of that is some tens of megabytes.
    room: LocalRoom,
    state: MatchState<R>,
    history: StateHistory,
    inputs: Inputs,
    /// Each with its player's number.
    commands: VecDeque<(usize, Sight, Vec<u8>)>,
    file: Option<ReplayFile>,
}

impl<R: Rules> LocalMatch<R> {
    pub(super) fn new(join: &Join, rules: &R) -> Result<Self, ConnectError> {
        let (request, seed) = (join.request(rules)?, system_seed().map_err(ConnectError::System)?);
        request.check_seats()?;
        let saved = join.origin.as_ref().map(|it| &it.state);
        let unix_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let room = LocalRoom::new(request, saved.map(Arc::clone), seed, unix_time);
        let header = room.header();
        let state = match saved {
            None => MatchState::new(rules, header),
            Some(saved) => MatchState::load(rules, header, header.first_frame(), saved)?,
        };
        let file = join.open_store(|store| ReplayFile::create(store, &room))?;
        // There is no desync to trace, so the checkpoints are enough.
        let retention = Retention { memory: 0, ..join.retention };
        let mut history = StateHistory::new(state.tick_rate().hz(), retention);
        // A state that does not encode ends the client at the first checkpoint.
        let _ = history.add_state(&state);
        Ok(Self { room, state, history, inputs: Inputs::new(), commands: VecDeque::new(), file })
    }

    pub(super) fn header(&self) -> &Header {
        self.room.header()
    }

    pub(super) fn seats(&self) -> &[Seat] {
        self.room.seats()
    }

    pub(super) fn state(&self) -> &MatchState<R> {
        &self.state
    }

    pub(super) fn history(&self) -> &StateHistory {
        &self.history
    }

    pub(super) fn game_mut(&mut self) -> &mut R::State {
        self.state.game_mut()
    }

    pub(super) fn has_commands(&self) -> bool {
        !self.commands.is_empty()
    }

    /// How many commands a player has queued, and how many of them have landed.
    pub(super) fn command_counts(&self, player: usize) -> (u64, u64) {
        let landed = self.seats().get(player).map_or(0, |&seat| self.state.roster().commands(seat));
        let waiting = self.commands.iter().filter(|(by, ..)| *by == player).count();
        (u64::from(landed) + waiting as u64, landed.into())
    }

    pub(super) fn recording(&self) -> Option<Replay> {
        Replay::from_bytes(self.room.read_log(<[u8]>::to_vec)).ok()
    }

    pub(super) fn hold_inputs(&mut self, inputs: Inputs) {
        self.inputs = inputs;
    }

    pub(super) fn command(
        &mut self,
        player: usize,
        sight: Sight,
        payload: Vec<u8>,
    ) -> Result<(), CommandError> {
        if self.commands.len() >= MAX_QUEUED {
            return Err(CommandError::QueueFull);
        }
        self.commands.push_back((player, sight, payload));
        Ok(())
    }

    pub(super) fn step(&mut self, events: &mut EventLog<R::Event>) -> Result<(), Ending> {
        let waiting = self
            .commands
            .iter()
            .map(|(by, sight, payload)| (*by, Command { sight: *sight, payload }));
        let (frame, landed) =
            self.room.close_frame(&self.inputs, waiting).map_err(Ending::MatchOver)?;
        self.commands.drain(..landed);
        self.history.add_frame(self.state.frames(), frame);
        self.state.step(frame, events)?;
        let is_checkpoint = self.state.frames().0.is_multiple_of(self.state.tick_rate().hz());
        if is_checkpoint {
            let frames = self.history.add_state(&self.state)?.frames;
            let saved = self.history.state(frames).expect("it was just added");
            self.room.report_state(saved.state, Arc::clone(&saved.bytes));
        }
        self.file.iter_mut().for_each(|file| file.update(&self.room, is_checkpoint));
        Ok(())
    }

    /// Completes the log.
    pub(super) fn finish(&mut self, ending: &Ending) {
        match ending {
            Ending::Panicked(panic) => {
                self.room.report_panic(panic);
                self.room.leave(None, None);
            }
            Ending::Finished(it) => self.room.leave(self.state.state_hash().ok(), Some(it.clone())),
            _ => self.room.leave(self.state.state_hash().ok(), None),
        }
        self.file.iter_mut().for_each(|file| file.update(&self.room, true));
    }
}
