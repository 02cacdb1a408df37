//! Which endpoints a client tries, in what order, and when a refusal is final.
//!
//! Several relays may stand behind a client's addresses. So what one says about itself, such as
//! that it has no such match, holds only for that endpoint.

use framelock_protocol::message::Refusal;

use crate::transport::Endpoint;

/// The UDP endpoints that are tried before the first WebSocket. After that the two take turns.
const UDP_FIRST: usize = 2;

#[derive(Default)]
pub(super) struct EndpointChoice {
    /// Where the client was last let in. It is tried even if its name has moved on.
    home: Option<Endpoint>,
    /// The endpoints that have refused since then, with the first one's reason.
    refused: Vec<Endpoint>,
    refusal: Option<Refusal>,
}

impl EndpointChoice {
    /// Those worth dialling, the most preferred first.
    pub(super) fn order(&self, offered: Vec<Endpoint>) -> Vec<Endpoint> {
        let mut ranked: Vec<(usize, Endpoint)> = Vec::new();
        let mut next_rank = [0, UDP_FIRST - 1];
        for endpoint in self.home.into_iter().chain(offered) {
            if !self.refused.contains(&endpoint) && ranked.iter().all(|it| it.1 != endpoint) {
                let rank = &mut next_rank[usize::from(endpoint.is_reliable())];
                ranked.push((*rank, endpoint));
                *rank += 1;
            }
        }
        ranked.sort_by_key(|&(rank, endpoint)| (rank, endpoint.is_reliable()));
        ranked.into_iter().map(|(_, endpoint)| endpoint).collect()
    }

    pub(super) fn handle_admission(&mut self, at: Endpoint) {
        *self = Self { home: Some(at), ..Self::default() };
    }

    /// An error if any other relay would say the same.
    pub(super) fn handle_refusal(&mut self, at: Endpoint, refusal: Refusal) -> Result<(), Refusal> {
        use Refusal::*;
        let is_about_the_relay = matches!(
            refusal,
            NoSuchMatch
                | NoSuchRoom
                | Draining
                | FleetUnavailable
                | RelayFull
                | TooManyConnections
                | UnknownKey
                | OtherProtocol { .. }
        );
        if !is_about_the_relay {
            return Err(refusal);
        }
        if !self.refused.contains(&at) {
            self.refused.push(at);
        }
        self.refusal.get_or_insert(refusal);
        Ok(())
    }

    /// What to end with if no other endpoint lets the client in.
    pub(super) fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    /// Whether the relay that had the match has yet to answer.
    pub(super) fn awaits_home(&self) -> bool {
        self.home.is_some_and(|home| !self.refused.contains(&home))
    }
}
