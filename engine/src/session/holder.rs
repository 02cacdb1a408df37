//! Who the client is to the relay: its names, role and tokens, and the game that it plays.

use framelock_protocol::join::{JoinRequest, Pace, Resume, Role};
use framelock_protocol::message::{StateHash, ToRelay};
use framelock_protocol::token::Token;
use framelock_protocol::{Entropy, Features, Malformed};

use crate::{Header, Refusal, Seat};

pub(crate) struct Holder {
    request: JoinRequest,
    /// For each player: whether the request's token is one that the relay gave.
    has_ticket: Vec<bool>,
}

impl Holder {
    pub(super) fn new(request: JoinRequest, entropy: &mut Entropy) -> Self {
        let has_ticket = request.players().map(|_| false).collect();
        Self { request: JoinRequest { instance: entropy.bytes(), ..request }, has_ticket }
    }

    pub(crate) fn is_player(&self) -> bool {
        self.request.role == Role::Player
    }

    pub(crate) fn ticket(&self, player: usize) -> Option<&str> {
        let extras = self.request.extension.extra_players.iter().map(|extra| &extra.token);
        let token = [&self.request.token].into_iter().chain(extras).nth(player)?;
        token.as_ref().filter(|_| self.has_ticket[player]).map(|ticket| ticket.0.as_str())
    }

    /// The first message of a link, with what the client has from earlier links.
    pub(super) fn join(
        &self,
        (resume, seats): (Option<Resume>, &[Seat]),
        pace: Option<Pace>,
        partial: Option<(StateHash, u32)>,
    ) -> ToRelay {
        let mut request = JoinRequest { resume, pace, partial, ..self.request.clone() };
        for (extra, &seat) in request.extension.extra_players.iter_mut().zip(seats.iter().skip(1)) {
            extra.seat = resume.map(|_| seat);
        }
        ToRelay::Join(request.into())
    }

    /// Keeps a player's ticket for later joins. Returns the relay's key, which may be newer than
    /// the one that the token named.
    pub(super) fn handle_ticket(
        &mut self,
        player: u8,
        ticket: Token,
    ) -> Result<[u8; 32], Malformed> {
        let key = ticket.claims().and_then(|claims| claims.relay_key());
        let key = key.map_err(|_| Malformed("a ticket does not decode"))?;
        let extras = self.request.extension.extra_players.iter_mut().map(|extra| &mut extra.token);
        let token = [&mut self.request.token].into_iter().chain(extras).nth(player.into());
        *token.ok_or(Malformed("a ticket is for a player that we lack"))? = Some(ticket);
        self.has_ticket[usize::from(player)] = true;
        Ok(key)
    }

    /// An older relay ignores what it does not know, and must not be taken to have agreed.
    pub(super) fn check_relay(&self, features: Features) -> Result<(), Refusal> {
        let extension = &self.request.extension;
        let lacking = if !extension.extra_players.is_empty()
            && !features.has(Features::LOCAL_PLAYERS)
        {
            "several players on one client"
        } else if extension.substitute_wait_ms.is_some() && !features.has(Features::SUBSTITUTES) {
            "substitutes"
        } else {
            return Ok(());
        };
        Err(Refusal::Invalid(format!("the relay is too old for {lacking}")))
    }

    /// The same for a saved game that the room does not go on from.
    pub(super) fn check_origin(&self, header: &Header) -> Result<(), Refusal> {
        self.request.accepts_origin(header.origin).then_some(()).ok_or(Refusal::OtherOrigin)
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
