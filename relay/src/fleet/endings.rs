//! What follows when a match stops on this relay: because it has ended, or has been taken away.

use std::collections::BTreeSet;
use std::io;

use framelock_protocol::log::Record;
use framelock_protocol::message::Close;

use super::leases::{Held, Stage};
use super::turn::Turn;
use crate::store::LogFile;
use crate::store::scan::{header_of, scan};

/// Matches that are added to the feed in one turn, so that lookups need not wait long.
const MAX_AT_ONCE: usize = 32;

/// Stops the matches that others have taken, and sends their clients on.
pub(super) fn stop_deposed(turn: &mut Turn<'_>) {
    for held in turn.leases.select(|held| held.stage == Stage::Deposed) {
        let id = held.id();
        // With no owner to name, they go to their fallbacks.
        let found = turn.database.find(&held.room, Some(id)).ok().flatten();
        let owner = found.and_then(|found| found.owner_seen);
        let reason = owner.map_or(Close::TimedOut, |(owner, _)| Close::Moved(owner.address));
        tracing::warn!(room = held.room, match_id = %id, "another relay has taken the match");
        turn.member.moves().lost += 1;
        turn.relays.with_owner(&held.room, |relay, now| relay.evict(now, (id, &reason), |_| true));
        turn.forget(&held);
    }
}

/// Adds to the feed the matches whose whole log the database has. True if some are left.
pub(super) fn finish_ended(turn: &mut Turn<'_>) -> io::Result<bool> {
    // Before the rooms, since a match is live only once its room exists.
    let live = turn.leases.select(|held| held.stage == Stage::Live);
    let playing = turn.relays.with_each(|relay| {
        let rooms = relay.room_table().iter().filter(|it| !it.is_sealed() || it.has_unwritten());
        rooms.map(|room| room.match_id()).collect::<Vec<_>>()
    });
    let playing: BTreeSet<_> = playing.flatten().collect();
    // Anew, since a log may have been created or have grown meanwhile.
    let stopped = live.iter().map(Held::id).filter(|id| !playing.contains(id));
    let stopped = stopped.filter_map(|id| turn.leases.get(id));
    let stored = stopped.filter(|held| held.stage == Stage::Live && held.backlog() == 0);
    let stored: Vec<_> = stored.collect();
    stored.iter().take(MAX_AT_ONCE).try_for_each(|held| finish(turn, held))?;
    Ok(stored.len() > MAX_AT_ONCE)
}

fn finish(turn: &mut Turn<'_>, held: &Held) -> io::Result<()> {
    if !held.has_log() {
        return turn.database.delete(held.lease).map(|()| turn.forget(held));
    }
    let log = turn.member.store.logs.open(&held.room, held.id()).ok().flatten();
    match log.and_then(|mut log| has_end(&mut *log).is_ok_and(|it| it).then_some(log)) {
        Some(log) => {
            let is_ours = turn.database.finish(held.lease, log)?;
            turn.leases.set_stage(held.lease, if is_ours { Stage::Ended } else { Stage::Deposed });
        }
        // The disk has failed. The match is taken up again from what the database has.
        None => turn.forget(held),
    }
    Ok(())
}

fn has_end(log: &mut dyn LogFile) -> io::Result<bool> {
    let (start, mut has_end) = (header_of(log)?.1, false);
    scan(log, start, |record, _| {
        has_end = matches!(record, Record::End(_));
        Ok(())
    })?;
    Ok(has_end)
}
