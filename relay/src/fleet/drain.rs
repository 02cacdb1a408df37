//! Moving this relay's matches to others before it stops.
//!
//! A match plays on while its clients open links to the new owner. Then it stops, the rest of its
//! log and its lease go to the database, and the new owner reopens it.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use framelock_protocol::message::Close;
use framelock_protocol::{MatchId, Time};

use super::database::Heartbeat;
use super::leases::{Held, Stage};
use super::turn::Turn;
use crate::net::Followers;
use crate::room::Room;

/// Matches whose clients are opening links at once.
const MAX_MOVES: usize = 64;
/// How long a match waits for those links. A client that has none by then dials afterwards.
const PREPARATION: Duration = Duration::from_secs(3);
/// Between two matches' stops, so that none waits while the new owner opens others.
const INTERVAL: Duration = Duration::from_millis(25);

#[derive(Default)]
pub(super) struct Drain {
    moves: BTreeMap<MatchId, Move>,
    next_at: Time,
}

struct Move {
    to: Heartbeat,
    until: Time,
}

impl Drain {
    pub(super) fn advance(&mut self, turn: &mut Turn<'_>) -> io::Result<()> {
        self.moves.retain(|&id, _| turn.leases.get(id).is_some());
        // Those for which the database failed.
        for held in turn.leases.select(|held| held.stage == Stage::Leaving) {
            hand_over(turn, held.id())?;
        }
        for held in turn.leases.select(|held| held.stage == Stage::Live) {
            if self.moves.contains_key(&held.id()) {
                self.stop_if_ready(turn, &held)?;
            } else if self.moves.len() < MAX_MOVES && followers(turn, &held) != Followers::Unable {
                self.announce(turn, &held)?;
            }
        }
        Ok(())
    }

    fn announce(&mut self, turn: &mut Turn<'_>, held: &Held) -> io::Result<()> {
        let Some(to) = turn.member.view().assign_near_peer() else { return Ok(()) };
        turn.database.announce_move(held.lease, Some(to.id))?;
        turn.relays.with_owner(&held.room, |it, _| it.announce_move(held.id(), to.address.clone()));
        self.moves.insert(held.id(), Move { to, until: turn.now + PREPARATION });
        Ok(())
    }

    fn stop_if_ready(&mut self, turn: &mut Turn<'_>, held: &Held) -> io::Result<()> {
        let (id, followers) = (held.id(), followers(turn, held));
        let Move { to, until } = &self.moves[&id];
        let is_open = turn.member.view().peers.iter().any(|it| it.id == to.id && !it.is_draining);
        if followers == Followers::Unable || !is_open {
            turn.database.announce_move(held.lease, None)?;
            self.moves.remove(&id);
            return Ok(());
        }
        if turn.now < self.next_at || (followers == Followers::Unready && turn.now < *until) {
            return Ok(());
        }
        // While it still plays, which also shows that the database works.
        flush(turn, id)?;
        let (reason, may_go) =
            (Close::Moved(to.address.clone()), |room: &Room| !room.has_unwritten());
        if turn.relays.with_owner(&held.room, |relay, now| relay.evict(now, (id, &reason), may_go))
        {
            self.next_at = turn.now + INTERVAL;
            turn.leases.set_stage(held.lease, Stage::Leaving);
            hand_over(turn, id)?;
        }
        Ok(())
    }
}

/// A match that is ending stays as well.
fn followers(turn: &Turn<'_>, held: &Held) -> Followers {
    turn.relays.with_owner(&held.room, |relay, _| relay.followers(held.id()))
}

/// Sends what the database lacks of a log now.
fn flush(turn: &mut Turn<'_>, id: MatchId) -> io::Result<()> {
    let mut size = None;
    while let Some(held) = turn.leases.get(id).filter(|held| held.stage != Stage::Deposed)
        && size.is_none_or(|size| held.replicated() < size)
    {
        size.get_or_insert(held.replicated() + held.backlog());
        turn.member.replicate(turn.database, std::slice::from_ref(&held))?;
        if held.backlog() > 0
            && turn.leases.get(id).is_some_and(|it| it.replicated() == held.replicated())
        {
            return Err(io::Error::other("cannot read a log that is to be moved"));
        }
    }
    Ok(())
}

fn hand_over(turn: &mut Turn<'_>, id: MatchId) -> io::Result<()> {
    flush(turn, id)?;
    if let Some(held) = turn.leases.get(id) {
        turn.database.hand_over(held.lease)?;
        tracing::info!(room = held.room, match_id = %id, "handed a match over");
        turn.member.moves().handed_over += 1;
        turn.forget(&held);
    }
    Ok(())
}
