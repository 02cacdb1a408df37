//! Local play: the relay's room runs in this process, and closes a frame whenever one is due.

use std::collections::VecDeque;
use std::sync::Arc;

use framelock_protocol::InputBytes;
use framelock_protocol::frame::Command;
use framelock_relay::LocalRoom;
use web_time::SystemTime;

use super::replay_file::ReplayFile;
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
    input: InputBytes,
    commands: VecDeque<(Sight, Vec<u8>)>,
    file: Option<ReplayFile>,
}

impl<R: Rules> LocalMatch<R> {
    pub(super) fn new(join: &Join, rules: &R) -> Result<Self, ConnectError> {
        let (request, seed) = (join.request(rules)?, system_seed().map_err(ConnectError::System)?);
        let saved = join.origin.as_ref().map(|it| &it.state);
        let unix_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let room = LocalRoom::new(request, saved.map(Arc::clone), seed, unix_time);
        let header = room.header();
        let state = match saved {
            None => MatchState::new(rules, header),
            Some(saved) => MatchState::load(rules, header, header.first_frame(), saved)?,
        };
        let file = join.open_store(|store| ReplayFile::create(store, &room))?;
        Ok(Self { room, state, input: InputBytes::default(), commands: VecDeque::new(), file })
    }

    pub(super) fn header(&self) -> &Header {
        self.room.header()
    }

    pub(super) fn seat(&self) -> Seat {
        self.room.seat()
    }

    pub(super) fn state(&self) -> &MatchState<R> {
        &self.state
    }

    #[cfg(test)]
    pub(super) fn game_mut(&mut self) -> &mut R::State {
        self.state.game_mut()
    }

    pub(super) fn waiting_commands(&self) -> usize {
        self.commands.len()
    }

    pub(super) fn recording(&self) -> Option<Replay> {
        Replay::from_bytes(self.room.read_log(<[u8]>::to_vec)).ok()
    }

    pub(super) fn hold_input(&mut self, input: InputBytes) {
        self.input = input;
    }

    pub(super) fn command(&mut self, sight: Sight, payload: Vec<u8>) -> Result<(), CommandError> {
        if self.commands.len() >= MAX_QUEUED {
            return Err(CommandError::QueueFull);
        }
        self.commands.push_back((sight, payload));
        Ok(())
    }

    pub(super) fn step(&mut self, events: &mut EventLog<R::Event>) -> Result<(), Ending> {
        let waiting =
            self.commands.iter().map(|(sight, payload)| Command { sight: *sight, payload });
        let (frame, landed) =
            self.room.close_frame(&self.input, waiting).map_err(Ending::MatchOver)?;
        self.commands.drain(..landed);
        self.state.step(frame, events)?;
        let is_checkpoint = self.state.frames().0.is_multiple_of(self.state.tick_rate().hz());
        if is_checkpoint {
            self.room.report_state(self.state.save()?.into());
        }
        self.file.iter_mut().for_each(|file| file.update(&self.room, is_checkpoint));
        Ok(())
    }

    /// Completes the log.
    pub(super) fn finish(&mut self, ending: &Ending) {
        let outcome = if let Ending::Finished(outcome) = ending { Some(outcome) } else { None };
        self.room.leave(self.state.state_hash().ok(), outcome.cloned());
        self.file.iter_mut().for_each(|file| file.update(&self.room, true));
    }
}
