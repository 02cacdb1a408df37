//! Taking a match from the database: one that was handed to this relay, or whose owner is dead.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use framelock_protocol::{MatchId, Time};

use super::adoption::Adoption;
use super::database::{Lease, Ownership, RelayId};
use super::leases::Stage;
use super::turn::Turn;
use crate::booking::record;
use crate::net::{Lookup, Purpose, Relay, Resolution};
use crate::store::{Store, read_all};

/// How long a match that could not be opened is left to other relays.
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Takeovers {
    /// Those that wait for their players' tails.
    waiting: BTreeMap<MatchId, (Lease, Adoption)>,
    /// When each that could not be opened may be tried again.
    failed: BTreeMap<MatchId, Time>,
}

impl Takeovers {
    /// How many wait for their players.
    pub(super) fn len(&self) -> usize {
        self.waiting.len()
    }

    pub(super) fn contains(&self, id: MatchId) -> bool {
        self.waiting.contains_key(&id)
    }

    /// Has the relay that suits best adopt a dead owner's match. That may be this one.
    pub(super) fn adopt(&mut self, turn: &mut Turn<'_>, found: &Ownership) -> io::Result<()> {
        let may_be_self = !self.failed.contains_key(&found.lease.match_id);
        let adopter = turn.member.view().adopter(found, may_be_self);
        match adopter {
            Some(own) if own == turn.member.id => self.begin(turn, found),
            Some(peer) => turn.database.claim(found.lease, peer).map(drop),
            None => Ok(()),
        }
    }

    /// Claims a match, unless another relay is quicker.
    pub(super) fn begin(&mut self, turn: &mut Turn<'_>, found: &Ownership) -> io::Result<()> {
        let (id, room) = (found.lease.match_id, &found.room);
        if turn.leases.get(id).is_some() || self.failed.contains_key(&id) {
            return Ok(());
        }
        let Some(lease) = turn.database.claim(found.lease, turn.member.id)? else { return Ok(()) };
        let stored = turn.database.load(id)?;
        if !turn.leases.insert(lease, room) {
            return Ok(());
        }
        let is_handed_over = found.moving_to == Some(found.owner) && found.owner == turn.member.id;
        tracing::info!(room, match_id = %id, is_handed_over, "taking a match over");
        turn.member.moves().adopted += u64::from(!is_handed_over);
        let replicated = stored.log.len() as u64;
        let opened = match read_log(turn, found, stored.log) {
            Ok(None) => open_unstarted(turn, found, stored.booking),
            Ok(Some(adoption)) => {
                turn.leases.handle_replicated(lease, replicated.min(adoption.size()));
                if !is_handed_over {
                    self.waiting.insert(id, (lease, adoption));
                    return Ok(());
                }
                reopen(turn, adoption)
            }
            Err(error) => Err(error),
        };
        self.conclude(turn, lease, opened);
        Ok(())
    }

    /// Collects tails, and reopens the matches that have theirs.
    pub(super) fn advance(&mut self, turn: &mut Turn<'_>) {
        self.failed.retain(|_, until| turn.now < *until);
        let complete = self.waiting.extract_if(.., |&id, (_, adoption)| {
            // The turn may have begun long ago.
            let poll = |relay: &mut Relay, now| (now, relay.poll_tails(now, id, adoption.end()));
            let (now, tails) = turn.relays.with_owner(adoption.room(), poll);
            adoption.handle_tails(now, &turn.member.secret, tails)
        });
        for (_, (lease, adoption)) in complete.collect::<Vec<_>>() {
            let opened = reopen(turn, adoption);
            self.conclude(turn, lease, opened);
        }
    }

    /// A match that cannot be opened stays in the database as it is, for another relay to try.
    fn conclude(&mut self, turn: &mut Turn<'_>, lease: Lease, opened: io::Result<()>) {
        let Err(error) = opened else {
            turn.leases.set_stage(lease, Stage::Live);
            return turn.member.store.replicate.wake_by_ref();
        };
        tracing::error!(match_id = %lease.match_id, %error, "cannot take a match over");
        turn.leases.remove(lease.match_id);
        self.failed.insert(lease.match_id, turn.now + RETRY_INTERVAL);
        // If this fails too, the match stays this relay's until the next try.
        let announced = turn.database.announce_move(lease, Some(RelayId::NOBODY));
        _ = announced.and_then(|()| turn.database.hand_over(lease));
    }
}

/// `None` if the match has not begun.
fn read_log(turn: &Turn<'_>, found: &Ownership, stored: Vec<u8>) -> io::Result<Option<Adoption>> {
    // An earlier run of this relay may have written more than it could send.
    let local = || {
        let mut file = turn.member.store.logs.open(&found.room, found.lease.match_id).ok()??;
        let bytes = read_all(&mut *file).ok().filter(|bytes| bytes.starts_with(&stored))?;
        Adoption::new(bytes).ok()
    };
    match local() {
        None if !stored.is_empty() => Adoption::new(stored).map(Some),
        local => Ok(local),
    }
}

fn reopen(turn: &Turn<'_>, adoption: Adoption) -> io::Result<()> {
    let ((header, bytes), mut store) = (adoption.into_log(), turn.member.store.clone());
    store.logs.remove(&header.room, header.match_id)?;
    let file = store.create(&header, &bytes)?;
    turn.relays.with_owner(&header.room, |relay, now| {
        relay.reopen(now, file)?;
        // At once, since its players have no frames until then.
        let (room, match_id) = (header.room.clone(), Some(header.match_id));
        relay.resolve(now, &Lookup { room, match_id, purpose: Purpose::Resume }, &Resolution::Here);
        Ok(())
    })
}

/// A room that was not booked is made anew by those who wait for it, if anyone does.
fn open_unstarted(
    turn: &Turn<'_>,
    found: &Ownership,
    booking: Option<(Vec<u8>, Duration)>,
) -> io::Result<()> {
    let booking =
        booking.map(|(bytes, age)| record::decode(&bytes).map(|it| (it, age))).transpose()?;
    turn.member.store.logs.remove(&found.room, found.lease.match_id)?;
    turn.relays.with_owner(&found.room, |relay, now| match booking {
        Some((booking, age)) => relay.rebook(now, booking, age),
        None => {
            let lookup =
                Lookup { room: found.room.clone(), match_id: None, purpose: Purpose::JoinOrCreate };
            relay.resolve(now, &lookup, &Resolution::Create(found.lease.match_id));
        }
    });
    Ok(())
}
