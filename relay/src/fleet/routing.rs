//! Answering a client that asks this relay for a room which it does not have.

use std::io;
use std::time::Duration;

use framelock_protocol::{MatchId, check_name};

use super::database::{Lease, Ownership, STALE};
use super::leases::Stage;
use super::takeovers::Takeovers;
use super::turn::Turn;
use super::view::has_room;
use crate::net::{Lookup, Purpose, Resolution};

/// An owner that has been silent for longer may be dead, so nobody is sent to it.
const FRESH: Duration = Duration::from_millis(600);
/// How much longer a dead relay's match is left alone if it is not one of its clients who asks.
/// They all ask the same relay, and it should be that one which adopts it.
const CLIENTS_FIRST: Duration = Duration::from_secs(1);

/// Answers `lookup`, or leaves it for a later turn. A room that it creates gets `new_id`.
pub(super) fn answer(
    turn: &mut Turn<'_>,
    takeovers: &mut Takeovers,
    lookup: &Lookup,
    new_id: MatchId,
) -> io::Result<()> {
    // A download's room has not been checked, and the database would fail on some names.
    let is_name = check_name("the room's name", &lookup.room).is_ok();
    let found = is_name.then(|| turn.database.find(&lookup.room, lookup.match_id)).transpose()?;
    let resolution = match found.flatten() {
        None if lookup.purpose == Purpose::JoinOrCreate => return create(turn, lookup, new_id),
        Some(found) if found.room == lookup.room => match found.owner == turn.member.id {
            true => of_own(turn, takeovers, lookup, &found)?,
            false => of_other(turn, takeovers, lookup, &found)?,
        },
        _ => Some(Resolution::Here),
    };
    resolution.iter().for_each(|it| resolve(turn, lookup, it));
    Ok(())
}

pub(super) fn resolve(turn: &Turn<'_>, lookup: &Lookup, resolution: &Resolution) {
    turn.relays.with_owner(&lookup.room, |relay, now| relay.resolve(now, lookup, resolution));
}

/// A relay that should take no room sends its players to another.
fn create(turn: &mut Turn<'_>, lookup: &Lookup, id: MatchId) -> io::Result<()> {
    let (lease, mut view) = (Lease::first(id), turn.member.view());
    let peer = if has_room(&view.own) { None } else { view.assign_near_peer() };
    drop(view);
    if let Some(peer) = peer {
        resolve(turn, lookup, &Resolution::Elsewhere(peer.address));
    } else if turn.database.create(lease, &lookup.room, turn.member.id, None)? {
        turn.leases.insert(lease, &lookup.room);
        resolve(turn, lookup, &Resolution::Create(id));
        turn.leases.set_stage(lease, Stage::Live);
    }
    Ok(())
}

fn of_own(
    turn: &mut Turn<'_>,
    takeovers: &mut Takeovers,
    lookup: &Lookup,
    found: &Ownership,
) -> io::Result<Option<Resolution>> {
    let Some(held) = turn.leases.get(found.lease.match_id) else {
        return takeovers.begin(turn, found).map(|()| None);
    };
    if !matches!(held.stage, Stage::Live | Stage::Ended) {
        return Ok(None);
    }
    let is_over = turn.relays.with_owner(&held.room, |relay, _| {
        relay.room_table().get(held.id()).is_none_or(|room| room.has_ended())
    });
    match is_over && lookup.match_id.is_none() && lookup.purpose != Purpose::Download {
        true => turn.database.release_name(held.lease).map(|()| None),
        false => Ok(Some(Resolution::Here)),
    }
}

fn of_other(
    turn: &mut Turn<'_>,
    takeovers: &mut Takeovers,
    lookup: &Lookup,
    found: &Ownership,
) -> io::Result<Option<Resolution>> {
    let is_dead = found.silence() >= STALE;
    if found.has_ended && (is_dead || lookup.purpose == Purpose::Download) {
        return Ok(Some(Resolution::Here));
    }
    if !is_dead {
        let is_on_its_way = found.moving_to == Some(turn.member.id);
        let owner = found.owner_seen.as_ref().filter(|(_, it)| *it < FRESH && !is_on_its_way);
        return Ok(owner.map(|(owner, _)| Resolution::Elsewhere(owner.address.clone())));
    }
    if lookup.purpose == Purpose::Resume || found.silence() >= STALE + CLIENTS_FIRST {
        takeovers.adopt(turn, found)?;
    }
    Ok(None)
}
