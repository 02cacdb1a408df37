//! In a fleet: the relays that this one tells its clients of.

use framelock_protocol::fleet::{MAX_FALLBACKS, RelayAddress, Route};
use framelock_protocol::link;
use framelock_protocol::message::ToClient;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Routes {
    pub(crate) own: RelayAddress,
    /// Those that may adopt its rooms.
    pub(crate) peers: Vec<RelayAddress>,
}

impl Routes {
    /// A room's players all ask the same relay first, and the rooms are spread over the peers.
    pub(super) fn message(&self, room: &str) -> ToClient {
        let peers = self.peers.iter().cycle().skip(link::route(room).into());
        let fallbacks = peers.take(MAX_FALLBACKS.min(self.peers.len())).cloned().collect();
        ToClient::Route(Route { owner: self.own.clone(), fallbacks })
    }
}
