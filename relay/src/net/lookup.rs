//! In a fleet: a request for a room that this relay does not have. It waits until the fleet has
//! said where the room is, or has brought it here.

use std::time::Duration;

use framelock_protocol::fleet::{MAX_TAIL, RelayAddress, TailPiece};
use framelock_protocol::join::{Epoch, JoinRequest, Role};
use framelock_protocol::message::{Close, Refusal, ToClient, ToRelay};
use framelock_protocol::{Features, FrameNumber, Malformed, MatchId, Time};

use super::connection::Connection;
use super::download::Fetch;

/// Longer than a dead owner's heartbeat takes to go stale, and its match to be adopted.
const TIMEOUT: Duration = Duration::from_secs(5);

/// What the fleet is asked. All who ask the same get one answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lookup {
    pub(crate) room: String,
    /// `None` for whichever match the room has now.
    pub(crate) match_id: Option<MatchId>,
    pub(crate) purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Purpose {
    /// By a client that was in the match, and so may have its tail.
    Resume,
    /// By another client, or for a backend's request.
    Join,
    JoinOrCreate,
    Download,
}

/// The fleet's answer.
#[derive(Clone)]
pub(crate) enum Resolution {
    /// No other relay has it, so this one answers as it would alone.
    Here,
    /// The room's name is this relay's, for a new match with this id.
    Create(MatchId),
    Elsewhere(RelayAddress),
    /// The database is out of reach.
    Unavailable,
}

pub(super) enum Request {
    Join(Box<JoinRequest>),
    Fetch(Fetch),
}

pub(super) struct Waiting {
    lookup: Lookup,
    request: Request,
    until: Time,
    tail: Tail,
}

enum Tail {
    Unasked,
    /// With the bytes that it has given, and the pieces that have not been taken.
    Giving(usize, Vec<TailPiece>),
    Given(Vec<TailPiece>),
}

/// What the clients who wait for one match have given of its tail.
#[derive(Default)]
pub(crate) struct Tails {
    /// Those that are new since the last call, each client's in order. None has been verified.
    pub(crate) pieces: Vec<TailPiece>,
    /// The players who have nothing more to give.
    pub(crate) done: Vec<String>,
    /// Those who have more.
    pub(crate) giving: Vec<String>,
}

impl Waiting {
    pub(super) fn new(now: Time, lookup: Lookup, request: Request) -> Self {
        Self { lookup, request, until: now + TIMEOUT, tail: Tail::Unasked }
    }

    pub(super) fn lookup(&self) -> &Lookup {
        &self.lookup
    }

    pub(super) fn into_request(self) -> Request {
        self.request
    }

    /// Why to close it, if it has waited too long.
    pub(super) fn timeout(&self, now: Time) -> Option<Close> {
        (now >= self.until).then(|| self.request.unavailable())
    }

    /// Asks for the frames of `epoch` from `from` on, if the client has any, and adds what it has
    /// given to `tails`.
    pub(super) fn poll_tail(
        &mut self,
        connection: &mut Connection,
        (epoch, from): (Epoch, FrameNumber),
        tails: &mut Tails,
    ) -> Result<(), Malformed> {
        let Request::Join(join) = &self.request else { return Ok(()) };
        if let Tail::Unasked = self.tail {
            let has_more =
                join.resume.is_some_and(|it| it.epoch == epoch && it.received > Some(from));
            self.tail = Tail::Given(Vec::new());
            if has_more && join.extension.features.has(Features::FLEET) {
                connection.link_mut().send_message(&ToClient::WantTail(from));
                self.tail = Tail::Giving(0, Vec::new());
            }
        }
        while let Tail::Giving(size, pieces) = &mut self.tail
            && let Some(message) = connection.link_mut().next_message()?
        {
            match message {
                ToRelay::Tail(None) => self.tail = Tail::Given(std::mem::take(pieces)),
                // Twice the client's own limit, which leaves the frames' lengths out.
                ToRelay::Tail(Some(piece)) if piece.bytes.is_empty() || *size > 2 * MAX_TAIL => {
                    return Err(Malformed("a tail is over its limits"));
                }
                ToRelay::Tail(Some(piece)) => {
                    *size += piece.bytes.len().max(size_of::<TailPiece>());
                    pieces.push(piece);
                }
                other => connection.keep_for_room(other)?,
            }
        }
        if let Tail::Giving(_, pieces) | Tail::Given(pieces) = &mut self.tail {
            tails.pieces.append(pieces);
        }
        let names =
            if let Tail::Giving(..) = self.tail { &mut tails.giving } else { &mut tails.done };
        names
            .extend(join.players().filter(|_| join.role == Role::Player).map(|it| it.name.clone()));
        Ok(())
    }
}

impl Request {
    pub(super) fn features(&self) -> Features {
        match self {
            Self::Join(join) => join.extension.features,
            Self::Fetch(fetch) => fetch.features,
        }
    }

    /// What it is told while the database is out of reach.
    pub(super) fn unavailable(&self) -> Close {
        match self {
            // Its match may well be alive, so it goes on trying.
            Self::Join(join) if join.resume.is_some() => Close::TimedOut,
            _ => Close::Refused(Refusal::FleetUnavailable.for_client(self.features())),
        }
    }
}
