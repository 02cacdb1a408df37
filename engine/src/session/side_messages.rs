//! Chat and other messages that travel outside the frames.

use framelock_protocol::limits::{SIDE_MESSAGE_BURST, SIDE_MESSAGE_OVERHEAD, SIDE_MESSAGE_RATE};
use framelock_protocol::message::{SideMessage, ToRelay};
use framelock_protocol::{Time, TokenBucket};

use crate::{Audience, MessageError};

pub(super) struct SideMessages {
    rate_limit: TokenBucket,
    /// Those that came in this update.
    received: Vec<SideMessage>,
}

impl SideMessages {
    pub(super) fn new() -> Self {
        let rate_limit = TokenBucket::new(SIDE_MESSAGE_RATE, SIDE_MESSAGE_BURST);
        Self { rate_limit, received: Vec::new() }
    }

    /// The message to send, if the relay would pass it on.
    pub(super) fn say(
        &mut self,
        now: Time,
        audience: Audience,
        bytes: &[u8],
        is_player: bool,
        is_connected: bool,
    ) -> Result<ToRelay, MessageError> {
        if !is_player {
            return Err(MessageError::NotAPlayer);
        }
        if !is_connected {
            return Err(MessageError::NotConnected);
        }
        if !self.rate_limit.is_open(now) {
            return Err(MessageError::TooFast);
        }
        self.rate_limit.spend(now, bytes.len() + SIDE_MESSAGE_OVERHEAD);
        Ok(ToRelay::Say(audience, bytes.to_vec()))
    }

    pub(super) fn handle_message(&mut self, message: SideMessage) {
        self.received.push(message);
    }

    pub(super) fn take(&mut self) -> impl Iterator<Item = SideMessage> {
        self.received.drain(..)
    }
}
