//! The loop that finds, takes over, moves and finishes one relay's matches.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::{Entropy, MatchId, Time};

use super::database::{Database, STALE};
use super::drain::Drain;
use super::member::{Member, SYNC_INTERVAL};
use super::takeovers::Takeovers;
use super::turn::Turn;
use super::{endings, routing};
use crate::net::{Lookup, Relays, Resolution};

/// Between turns while a client or a move waits.
const BUSY_INTERVAL: Duration = Duration::from_millis(10);
const SWEEP_INTERVAL: Duration = Duration::from_secs(2);
/// A dead relay's matches that nobody asks for are adopted after this long. It is long because a
/// relay that has only lost the database still plays them, and that play would be undone.
pub(crate) const ABANDONED: Duration = Duration::from_secs(300);
/// Matches that one sweep takes over.
const MAX_SWEPT: usize = 32;
/// The same for one turn's lookups, so that the first are reopened while the others are loaded.
const MAX_CLAIMED: usize = 16;

pub(crate) struct Coordinator {
    member: Arc<Member>,
    relays: Relays,
    entropy: Entropy,
    takeovers: Takeovers,
    drain: Drain,
    /// The logs that an earlier run left in the folder, each with its room.
    leftovers: Vec<(String, MatchId)>,
    check_at: Time,
    sweep_at: Time,
}

impl Coordinator {
    pub(crate) fn new(
        member: Arc<Member>,
        relays: Relays,
        seed: [u8; 32],
        leftovers: Vec<(String, MatchId)>,
    ) -> Self {
        let (takeovers, drain, check_at, sweep_at) = Default::default();
        Self {
            member,
            relays,
            entropy: Entropy::new(seed),
            takeovers,
            drain,
            leftovers,
            check_at,
            sweep_at,
        }
    }

    /// Does all that is due, and may wait for the database and the disk. Returns how long it can
    /// sleep, unless a client begins to wait for a lookup.
    pub(crate) fn advance(
        &mut self,
        now: Time,
        unix_ms: u64,
        database: &mut dyn Database,
    ) -> Duration {
        let (member, relays) = (Arc::clone(&self.member), self.relays.clone());
        let (member, relays) = (&*member, &relays);
        let turn = &mut Turn { now, member, leases: &member.store.leases, database, relays };
        let has_database = member.view().has_database();
        let requests = std::mem::take(&mut *member.requests());
        let asked: Vec<_> = self.lookups().into_iter().chain(requests).collect();
        let outcome = has_database.then(|| self.use_database(turn, &asked, unix_ms));
        self.takeovers.advance(turn);
        let waiting = self.lookups();
        if let Some(Err(error)) = &outcome {
            tracing::warn!(%error, "a call to the database failed");
        }
        let has_failed = !matches!(outcome, Some(Ok(())));
        if has_failed {
            waiting.iter().for_each(|it| routing::resolve(turn, it, &Resolution::Unavailable));
        }
        let has_work = !waiting.is_empty() || member.view().own.is_draining;
        match self.takeovers.len() {
            0 if has_failed => SYNC_INTERVAL,
            0 if !has_work => self.check_at.since(now),
            _ => BUSY_INTERVAL,
        }
    }

    /// Those that need the database. A match that is being adopted no longer does.
    fn lookups(&self) -> Vec<Lookup> {
        let all = self.relays.with_each(|relay| relay.lookups()).flatten();
        all.filter(|it| it.match_id.is_none_or(|id| !self.takeovers.contains(id))).collect()
    }

    fn use_database(
        &mut self,
        turn: &mut Turn<'_>,
        lookups: &[Lookup],
        unix_ms: u64,
    ) -> io::Result<()> {
        endings::stop_deposed(turn);
        let most = self.takeovers.len() + MAX_CLAIMED;
        for lookup in lookups {
            let id = MatchId::new(unix_ms, &mut self.entropy);
            routing::answer(turn, &mut self.takeovers, lookup, id)?;
            if self.takeovers.len() >= most {
                break;
            }
        }
        if turn.member.view().own.is_draining {
            self.drain.advance(turn)?;
        }
        if turn.now >= self.check_at {
            self.check_at = turn.now + SYNC_INTERVAL;
            let routes = turn.member.view().routes();
            turn.relays.with_each(|relay| relay.set_routes(&routes)).for_each(drop);
            let rooms = turn.relays.with_each(|relay| relay.rooms()).sum();
            turn.member.view().rooms_in_memory = rooms;
            if endings::finish_ended(turn)? {
                self.check_at = turn.now;
            }
        }
        if turn.now >= self.sweep_at {
            self.sweep_at = turn.now + SWEEP_INTERVAL;
            self.sweep(turn)?;
        }
        Ok(())
    }

    /// Takes over the matches that no client has asked for.
    fn sweep(&mut self, turn: &mut Turn<'_>) -> io::Result<()> {
        let (own, mut all) = (turn.member.id, turn.database.unattended(turn.member.id, ABANDONED)?);
        all.retain(|it| turn.leases.get(it.lease.match_id).is_none());
        for found in all.iter().take(MAX_SWEPT) {
            match found.owner == own {
                true => self.takeovers.begin(turn, found)?,
                false => self.takeovers.adopt(turn, found)?,
            }
        }
        while turn.member.view().is_warm()
            && let Some((room, id)) = self.leftovers.last()
        {
            match turn.database.find(room, Some(*id))? {
                _ if turn.leases.get(*id).is_some() => {}
                Some(found) if found.silence() >= STALE => self.takeovers.begin(turn, &found)?,
                Some(found) if found.owner == own => {}
                // It may be the only copy, and this the wrong database.
                None if !turn.database.is_in_feed(*id)? => {
                    tracing::warn!(room, match_id = %id, "the folder has a log that the fleet does not know")
                }
                _ => _ = turn.member.store.logs.remove(room, *id),
            }
            self.leftovers.pop();
        }
        Ok(())
    }
}
