//! A seat's requests to pause the match, checked here so that the player learns why not.

use framelock_protocol::live::Halt;
use framelock_protocol::message::ToRelay;

use crate::{PauseError, RoomSettings, Seat};

#[derive(Default)]
pub(super) struct PauseRequests {
    /// The last request, until the relay has acknowledged it.
    pending: Option<bool>,
    is_out_of_time: bool,
}

/// What a request is checked against.
pub(super) struct RoomStatus<'a> {
    pub(super) is_player: bool,
    /// Our seat and the room's settings, once both are known.
    pub(super) seat: Option<(Seat, &'a RoomSettings)>,
    pub(super) halt: Option<Halt>,
    pub(super) is_connected: bool,
    pub(super) is_ticking: bool,
}

impl PauseRequests {
    /// The message that starts or ends a pause, if the room would allow it.
    pub(super) fn request(
        &mut self,
        is_paused: bool,
        room: &RoomStatus<'_>,
    ) -> Result<ToRelay, PauseError> {
        let settings = match (room.seat, room.halt) {
            _ if !room.is_player => return Err(PauseError::NotAllowed),
            (None, _) => return Err(PauseError::NotPlaying),
            (Some((seat, settings)), _) if !settings.pausers.includes(seat) => {
                return Err(PauseError::NotAllowed);
            }
            (Some((seat, _)), Some(Halt::Paused(by, _))) if by != seat => {
                return Err(PauseError::PausedBy(by));
            }
            (Some((_, settings)), _) => settings,
        };
        match room.halt {
            _ if !is_paused => Ok(self.send(false)),
            Some(Halt::Held) => Err(PauseError::NotPlaying),
            _ if !room.is_connected => Err(PauseError::NotPlaying),
            _ if self.is_out_of_time || settings.pause_ms == 0 => Err(PauseError::NoTimeLeft),
            None if !room.is_ticking => Err(PauseError::NotPlaying),
            _ => Ok(self.send(true)),
        }
    }

    /// The message that ends the room's pause, if it is that of `seat`.
    pub(super) fn end_own(&mut self, halt: Option<Halt>, seat: Option<Seat>) -> Option<ToRelay> {
        matches!(halt, Some(Halt::Paused(by, _)) if Some(by) == seat).then(|| self.send(false))
    }

    /// What a new link must be told.
    pub(super) fn unacknowledged(&self) -> Option<ToRelay> {
        self.pending.map(ToRelay::SetPaused)
    }

    /// The relay has all that was sent on the stream.
    pub(super) fn handle_acknowledgement(&mut self) {
        self.pending = None;
    }

    pub(super) fn handle_time_left(&mut self, ms: u32) {
        self.is_out_of_time = ms == 0;
    }

    fn send(&mut self, is_paused: bool) -> ToRelay {
        self.pending = Some(is_paused);
        ToRelay::SetPaused(is_paused)
    }
}
