//! Taking a match from the database: one that was handed to this relay, or whose owner is dead.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use framelock_protocol::MatchId;

use super::adoption::Adoption;
use super::database::{Lease, Ownership};
use super::leases::Stage;
use super::turn::Turn;
use crate::booking::record;
use crate::net::{Lookup, Purpose, Resolution};
use crate::store::{Store, read_all};

/// Those that wait for their players' tails.
#[derive(Default)]
pub(super) struct Takeovers(BTreeMap<MatchId, (Lease, Adoption)>);

impl Takeovers {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Claims a match, unless another relay is quicker.
    pub(super) fn begin(&mut self, turn: &mut Turn<'_>, found: &Ownership) -> io::Result<()> {
        let (id, room) = (found.lease.match_id, &found.room);
        if turn.leases.get(id).is_some() {
            return Ok(());
        }
        let Some(lease) = turn.database.claim(found.lease, turn.member.id)? else { return Ok(()) };
        let stored = turn.database.load(id)?;
        if !turn.leases.insert(lease, room) {
            return Ok(());
        }
        let is_handed_over = found.moving_to == Some(found.owner) && found.owner == turn.member.id;
        tracing::info!(room, match_id = %id, is_handed_over, "taking a match over");
        turn.member.moves().adopted += u64::from(found.owner != turn.member.id);
        let replicated = stored.log.len() as u64;
        let opened = match read_log(turn, found, stored.log) {
            Ok(None) => open_unstarted(turn, found, stored.booking),
            Ok(Some(adoption)) => {
                turn.leases.handle_replicated(lease, replicated.min(adoption.size()));
                if !is_handed_over {
                    self.0.insert(id, (lease, adoption));
                    return Ok(());
                }
                reopen(turn, adoption)
            }
            Err(error) => Err(error),
        };
        conclude(turn, lease, opened);
        Ok(())
    }

    /// Collects tails, and reopens the matches that have theirs.
    pub(super) fn advance(&mut self, turn: &mut Turn<'_>) {
        let complete = self.0.extract_if(.., |&id, (_, adoption)| {
            let end = adoption.end();
            let tails =
                turn.relays.with_owner(adoption.room(), |it, now| it.poll_tails(now, id, end));
            adoption.handle_tails(turn.now, &turn.member.secret, tails)
        });
        for (_, (lease, adoption)) in complete.collect::<Vec<_>>() {
            conclude(turn, lease, reopen(turn, adoption));
        }
    }
}

/// `None` if the match has not begun.
fn read_log(turn: &Turn<'_>, found: &Ownership, stored: Vec<u8>) -> io::Result<Option<Adoption>> {
    // An earlier run of this relay may have written more than it could send.
    let local = || {
        let mut file = turn.member.store.logs.open(&found.room, found.lease.match_id).ok()??;
        let bytes = read_all(&mut *file).ok().filter(|bytes| bytes.starts_with(&stored))?;
        Adoption::new(turn.now, bytes).ok()
    };
    match local() {
        None if !stored.is_empty() => Adoption::new(turn.now, stored).map(Some),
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
        relay.resolve(now, &Lookup { room, match_id, purpose: Purpose::Join }, &Resolution::Here);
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

/// A match that cannot be opened stays in the database as it is, and is tried again.
fn conclude(turn: &Turn<'_>, lease: Lease, opened: io::Result<()>) {
    match opened {
        Ok(()) => {
            turn.leases.set_stage(lease, Stage::Live);
            turn.member.store.replicate.wake_by_ref();
        }
        Err(error) => {
            tracing::error!(match_id = %lease.match_id, %error, "cannot take a match over");
            turn.leases.remove(lease.match_id);
        }
    }
}
