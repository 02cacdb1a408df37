//! The link between a room and a player in its own process. It is never slow and loses nothing.

use std::collections::VecDeque;
use std::net::Ipv4Addr;

use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::live::{Downlink, MIN_COPIES};
use framelock_protocol::message::{Close, ToClient, ToRelay};
use framelock_protocol::{Malformed, Time};

use crate::room::{LinkId, LinkQuality, LinkStatus, Links};

/// Both queues are emptied within the call that fills them.
#[derive(Default)]
pub(super) struct LocalLink {
    to_room: VecDeque<ToRelay>,
    to_player: VecDeque<ToClient>,
}

impl LocalLink {
    pub(super) fn send(&mut self, message: ToRelay) {
        self.to_room.push_back(message);
    }

    pub(super) fn receive(&mut self) -> Option<ToClient> {
        self.to_player.pop_front()
    }
}

impl Links for LocalLink {
    fn status(&self, _: LinkId) -> LinkStatus {
        // No time is after this one, so the link is never silent.
        LinkStatus { heard_at: Time::NEVER, is_streaming: false, is_fast: false, is_stalled: false }
    }

    fn quality(&self, _: LinkId) -> LinkQuality {
        let address = (Ipv4Addr::LOCALHOST, 0).into();
        LinkQuality { address, copies_wanted: MIN_COPIES, loss: 0, round_trip_ms: Some(0) }
    }

    fn capacity(&self, _: LinkId) -> usize {
        MAX_DATAGRAM
    }

    fn wants_bulk(&self, _: LinkId) -> bool {
        true
    }

    fn is_reliable(&self, _: LinkId) -> bool {
        true
    }

    fn is_congested(&self, _: LinkId) -> bool {
        false
    }

    fn next_message(&mut self, _: LinkId) -> Result<Option<ToRelay>, Malformed> {
        Ok(self.to_room.pop_front())
    }

    fn send_message(&mut self, _: LinkId, message: &ToClient) {
        self.to_player.push_back(message.clone());
    }

    /// The player reads the frames from the log, where no send interval holds them back.
    fn send_live(&mut self, _: LinkId, _: &Downlink<'_>) {}

    fn flush(&mut self, _: LinkId) {}

    fn expect_upload(&mut self, _: LinkId, _: bool) {}

    fn close(&mut self, _: LinkId, _: Close) {}
}
