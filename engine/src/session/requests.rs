//! What a player asks of the room outside the frames: pauses and side messages.

use framelock_protocol::limits::SIDE_MESSAGE_OVERHEAD;
use framelock_protocol::live::Halt;
use framelock_protocol::message::ToRelay;

use super::Session;
use crate::{Audience, MessageError, PauseError};

impl Session {
    pub(crate) fn set_paused(&mut self, is_paused: bool) -> Result<(), PauseError> {
        if !self.is_player() {
            return Err(PauseError::NotAllowed);
        }
        let Some((seat, header)) = self.seat.zip(self.header()) else {
            return Err(PauseError::NotPlaying);
        };
        if !header.settings.pausers.includes(seat) {
            return Err(PauseError::NotAllowed);
        }
        match self.halt() {
            Some(Halt::Paused(by, _)) if by != seat => return Err(PauseError::PausedBy(by)),
            _ if !is_paused => {}
            Some(Halt::Held) => return Err(PauseError::NotPlaying),
            _ if self.outage(self.now()).is_some() => return Err(PauseError::NotPlaying),
            _ if !self.has_pause_time || header.settings.pause_ms == 0 => {
                return Err(PauseError::NoTimeLeft);
            }
            None if self.timing.clock.match_time(self.now()).is_none() => {
                return Err(PauseError::NotPlaying);
            }
            _ => {}
        }
        self.ask_for_pause(is_paused);
        Ok(())
    }

    pub(super) fn ask_for_pause(&mut self, is_paused: bool) {
        self.pause_request = Some(is_paused);
        self.connector.send_message(&ToRelay::SetPaused(is_paused));
    }

    pub(crate) fn say(&mut self, audience: Audience, bytes: &[u8]) -> Result<(), MessageError> {
        let now = self.now();
        if !self.is_player() {
            return Err(MessageError::NotAPlayer);
        }
        if self.outage(now).is_some() {
            return Err(MessageError::NotConnected);
        }
        if !self.side_allowance.is_open(now) {
            return Err(MessageError::TooFast);
        }
        self.side_allowance.spend(now, bytes.len() + SIDE_MESSAGE_OVERHEAD);
        self.connector.send_message(&ToRelay::Say(audience, bytes.to_vec()));
        Ok(())
    }
}
