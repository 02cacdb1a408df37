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
        let lookups = || relays.with_each(|relay| relay.lookups()).flatten().collect::<Vec<_>>();
        let has_database = member.view().has_database();
        let requests = std::mem::take(&mut *member.requests());
        let asked: Vec<_> = lookups().into_iter().chain(requests).collect();
        let outcome = has_database.then(|| self.use_database(turn, &asked, unix_ms));
        self.takeovers.advance(turn);
        let waiting = lookups();
        if let Some(Err(error)) = &outcome {
            tracing::warn!(%error, "a call to the database failed");
        }
        if !matches!(outcome, Some(Ok(()))) {
            waiting.iter().for_each(|it| routing::resolve(turn, it, &Resolution::Unavailable));
            return SYNC_INTERVAL;
        }
        let is_busy =
            !waiting.is_empty() || !self.takeovers.is_empty() || member.view().own.is_draining;
        if is_busy { BUSY_INTERVAL } else { self.check_at.since(now) }
    }

    fn use_database(
        &mut self,
        turn: &mut Turn<'_>,
        lookups: &[Lookup],
        unix_ms: u64,
    ) -> io::Result<()> {
        endings::stop_deposed(turn);
        for lookup in lookups {
            let id = MatchId::new(unix_ms, &mut self.entropy);
            routing::answer(turn, &mut self.takeovers, lookup, id)?;
        }
        if turn.member.view().own.is_draining {
            self.drain.advance(turn)?;
        }
        if turn.now >= self.check_at {
            self.check_at = turn.now + SYNC_INTERVAL;
            let routes = turn.member.view().routes();
            turn.relays.with_each(|relay| relay.set_routes(&routes)).for_each(drop);
            endings::finish_ended(turn)?;
        }
        if turn.now >= self.sweep_at {
            self.sweep_at = turn.now + SWEEP_INTERVAL;
            self.sweep(turn)?;
        }
        Ok(())
    }

    /// Takes over the matches that no client has asked for.
    fn sweep(&mut self, turn: &mut Turn<'_>) -> io::Result<()> {
        let may_adopt =
            Some(turn.member.view()).is_some_and(|it| it.may_adopt() && !it.own.is_draining);
        let mut all = turn.database.unattended(turn.member.id, ABANDONED)?;
        all.retain(|it| may_adopt || it.owner == turn.member.id);
        all.retain(|it| turn.leases.get(it.lease.match_id).is_none());
        all.iter().take(MAX_SWEPT).try_for_each(|found| self.takeovers.begin(turn, found))?;
        while may_adopt && let Some((room, id)) = self.leftovers.last() {
            match turn.database.find(room, Some(*id))? {
                _ if turn.leases.get(*id).is_some() => {}
                Some(found) if found.silence() >= STALE => self.takeovers.begin(turn, &found)?,
                Some(found) if found.owner == turn.member.id => {}
                Some(_) => _ = turn.member.store.logs.remove(room, *id),
                None => {
                    tracing::warn!(room, match_id = %id, "the folder has a log of a match that is not open in this fleet")
                }
            }
            self.leftovers.pop();
        }
        Ok(())
    }
}
