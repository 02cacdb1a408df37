//! Who the client is to the relay: its name, role and token, and the game that it plays.

use framelock_protocol::join::{JoinRequest, Pace, Resume, Role};
use framelock_protocol::message::{StateHash, ToRelay};
use framelock_protocol::token::Token;
use framelock_protocol::{Entropy, Malformed};

use crate::Header;

pub(crate) struct Holder {
    request: JoinRequest,
    /// Whether the request's token is one that the relay gave.
    has_ticket: bool,
}

impl Holder {
    pub(super) fn new(request: JoinRequest, entropy: &mut Entropy) -> Self {
        Self { request: JoinRequest { instance: entropy.bytes(), ..request }, has_ticket: false }
    }

    pub(crate) fn is_player(&self) -> bool {
        self.request.role == Role::Player
    }

    pub(crate) fn ticket(&self) -> Option<&str> {
        self.request.token.as_ref().filter(|_| self.has_ticket).map(|ticket| ticket.0.as_str())
    }

    /// The first message of a link, with what the client has from earlier links.
    pub(super) fn join(
        &self,
        resume: Option<Resume>,
        pace: Option<Pace>,
        partial: Option<(StateHash, u32)>,
    ) -> ToRelay {
        ToRelay::Join(JoinRequest { resume, pace, partial, ..self.request.clone() }.into())
    }

    /// Keeps the ticket for later joins. Returns the relay's key, which may be newer than the
    /// one that the token named.
    pub(super) fn handle_ticket(&mut self, ticket: Token) -> Result<[u8; 32], Malformed> {
        let key = ticket.claims().and_then(|claims| claims.relay_key());
        let key = key.map_err(|_| Malformed("a ticket does not decode"))?;
        (self.request.token, self.has_ticket) = (Some(ticket), true);
        Ok(key)
    }

    /// Whether the match is of our game, with our assets.
    pub(super) fn fits(&self, header: &Header) -> bool {
        (&header.game, header.assets) == (&self.request.game, self.request.assets)
    }

    /// False if the match goes on from a state that someone else brought.
    pub(super) fn has_first_state(&self, header: &Header) -> bool {
        let own = self.request.origin.as_ref().map(|(origin, _)| *origin);
        header.origin.is_none() || header.origin == own
    }
}
