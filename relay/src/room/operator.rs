//! What a backend can do to a room.

use std::fmt;
use std::time::Duration;

use framelock_protocol::log::{EndReason, Memo};
use framelock_protocol::message::{Close, Refusal};
use framelock_protocol::{Hash, Header, MatchId, Player, RoomSettings};

use super::Room;
use super::member::Members;
use crate::context::Context;

/// A room that is made before any client comes. It has been checked.
pub(crate) struct Booking {
    pub(crate) room: String,
    pub(crate) match_id: MatchId,
    pub(crate) game: String,
    pub(crate) assets: Option<Hash>,
    pub(crate) settings: RoomSettings,
    pub(crate) seed: Option<u64>,
    /// One item a seat; `None` for one that any token's holder may take.
    pub(crate) players: Vec<Option<Player>>,
}

pub(crate) enum Order {
    Kick(String),
    Mute(String, bool),
    Hold(bool),
    End,
    /// With its number, if the backend counts them.
    Command(Option<u32>, Vec<u8>),
}

impl Order {
    /// What it does, and to whom. A command's bytes may be secret.
    fn summary(&self) -> (&'static str, Option<&str>) {
        match self {
            Self::Kick(name) => ("kick", Some(name)),
            Self::Mute(name, true) => ("mute", Some(name)),
            Self::Mute(name, false) => ("unmute", Some(name)),
            Self::Hold(true) => ("pause", None),
            Self::Hold(false) => ("resume", None),
            Self::End => ("end", None),
            Self::Command(..) => ("command", None),
        }
    }
}

pub(crate) enum OrderError {
    NoSuchRoom,
    Conflict(&'static str),
    Unavailable(Refusal),
}

impl fmt::Display for OrderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchRoom => Refusal::NoSuchRoom.fmt(f),
            Self::Conflict(cause) => cause.fmt(f),
            Self::Unavailable(refusal) => refusal.fmt(f),
        }
    }
}

impl Room {
    pub(crate) fn book(cx: &mut Context, booking: Booking, age: Duration) -> Self {
        let Booking { room, match_id, game, assets, settings, seed, players } = booking;
        let members = Members::new(settings.seats);
        let seed = seed.unwrap_or_else(|| u64::from_le_bytes(cx.entropy.bytes()));
        let hash = assets.unwrap_or(Hash::of_bytes(&[]));
        let mut header = Header::new(match_id, room, game, hash, settings, seed);
        header.players = players;
        let kept_until = Some(cx.now + cx.config.abandon_timeout.saturating_sub(age));
        Self { knows_assets: assets.is_some(), kept_until, ..Self::with(cx, header, members) }
    }

    pub(crate) fn obey_operator(
        &mut self,
        cx: &mut Context,
        order: Order,
    ) -> Result<(), OrderError> {
        let _entered = self.span.clone().entered();
        let (action, player) = order.summary();
        let player = player.map(str::to_owned);
        let not_begun = OrderError::Conflict("the match has not begun");
        match order {
            Order::Kick(name) => {
                self.sanction(Memo::Kicked(name.clone()))?;
                // A room that this empties must stay, or the same token would create it anew.
                if self.play.is_none() {
                    self.kept_until.get_or_insert(cx.now + cx.config.abandon_timeout);
                }
                for place in self.members.places() {
                    if let Some(member) =
                        self.members.get(place).filter(|it| it.player.name == name)
                    {
                        member.expel();
                        self.disconnect(cx, place, Close::Refused(Refusal::Kicked));
                    }
                }
            }
            Order::Mute(name, is_muted) => self.sanction(Memo::Muted(name, is_muted))?,
            Order::Hold(is_held) => {
                let play = self.play.as_mut().ok_or(not_begun)?;
                if std::mem::replace(&mut play.is_held, is_held) != is_held {
                    play.journal.memo(Memo::Held(is_held));
                }
            }
            Order::End => {
                self.end(cx, EndReason::Stopped);
                self.play.iter_mut().for_each(|play| play.journal.memo(Memo::Stopped));
            }
            Order::Command(number, payload) => {
                let play = self.play.as_mut().ok_or(not_begun)?;
                if play.sequencer.system.take(number, &payload).map_err(OrderError::Conflict)? {
                    play.journal.memo(Memo::Ordered(payload));
                }
            }
        }
        tracing::info!(action, player, "the operator acted");
        self.advance(cx);
        Ok(())
    }

    fn sanction(&mut self, memo: Memo) -> Result<(), OrderError> {
        if !self.sanctions.apply(&memo) {
            return Err(OrderError::Conflict("too many names have been kicked or muted"));
        }

        self.play.iter_mut().for_each(|play| play.journal.memo(memo.clone()));
        Ok(())
    }
}
