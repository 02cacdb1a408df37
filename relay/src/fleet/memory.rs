//! A fleet's database in memory, for tests in virtual time. It is no part of the API.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use framelock_protocol::{MatchId, Time};

use super::database::{
    Chunk, Database, Heartbeat, Lease, Ownership, Peer, RelayId, STALE, Stored, WARM_UP,
    join_chunks,
};
use crate::store::LogFile;

/// What happens to calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DatabaseLink {
    /// They work.
    #[default]
    Up,
    /// They fail, and have no effect.
    Down,
    /// Every so manieth takes effect, and then fails.
    LosesReplies(u32),
}

/// What PostgreSQL would hold.
#[derive(Default)]
pub struct MemoryDatabase {
    now: Time,
    link: DatabaseLink,
    calls: u32,
    /// Each with its last heartbeat's time, and the first since a gap.
    relays: BTreeMap<RelayId, (Heartbeat, Time, Time)>,
    matches: BTreeMap<MatchId, Match>,
    feed: Vec<MatchId>,
    claims: u32,
}

struct Match {
    lease: Lease,
    room: String,
    owner: RelayId,
    has_name: bool,
    moving_to: Option<RelayId>,
    booking: Option<(Vec<u8>, Time)>,
    /// By lease and offset.
    chunks: BTreeMap<(i64, u64), Vec<u8>>,
}

impl MemoryDatabase {
    /// Sets its clock, and how it is for the next relay that calls.
    pub fn prepare(&mut self, now: Time, link: DatabaseLink) {
        (self.now, self.link) = (now, link);
    }

    /// The log of each match in the feed, in order.
    pub fn ended_logs(&self) -> Vec<Vec<u8>> {
        self.feed.iter().map(|&id| self.stored(id).log).collect()
    }

    /// How often a match has been taken from another relay without its consent.
    pub fn adoptions(&self) -> u32 {
        self.claims
    }

    pub(super) fn now(&self) -> Time {
        self.now
    }

    fn call<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        self.calls += 1;
        let result = (self.link != DatabaseLink::Down).then(|| work(self));
        let is_lost =
            matches!(self.link, DatabaseLink::LosesReplies(it) if self.calls.is_multiple_of(it));
        result.filter(|_| !is_lost).ok_or_else(|| io::ErrorKind::TimedOut.into())
    }

    fn leased(&mut self, lease: Lease) -> Option<&mut Match> {
        self.matches.get_mut(&lease.match_id).filter(|it| it.lease == lease)
    }

    fn ownership(&self, it: &Match) -> Ownership {
        let owner = self.relays.get(&it.owner);
        Ownership {
            lease: it.lease,
            room: it.room.clone(),
            owner: it.owner,
            owner_seen: owner.map(|(heartbeat, at, _)| (heartbeat.clone(), self.now.since(*at))),
            moving_to: it.moving_to,
            has_ended: self.feed.contains(&it.lease.match_id),
        }
    }

    fn stored(&self, id: MatchId) -> Stored {
        self.matches.get(&id).map_or_else(Stored::default, |it| Stored {
            booking: it.booking.clone().map(|(bytes, at)| (bytes, self.now.since(at))),
            log: join_chunks(it.chunks.iter().map(|(at, bytes)| (at.0, at.1, &bytes[..]))),
        })
    }
}

impl Database for MemoryDatabase {
    fn sync(&mut self, heartbeat: Option<&Heartbeat>, chunks: &[Chunk]) -> io::Result<Vec<Lease>> {
        self.call(|db| {
            if let Some(heartbeat) = heartbeat {
                let recent = db.relays.get(&heartbeat.id).filter(|it| db.now.since(it.1) < STALE);
                let since = recent.map_or(db.now, |it| it.2);
                db.relays.insert(heartbeat.id, (heartbeat.clone(), db.now, since));
            }
            let mut lost = Vec::new();
            for Chunk { lease, offset, bytes } in chunks {
                match db.leased(*lease) {
                    None => lost.push(*lease),
                    Some(_) if bytes.is_empty() => {}
                    Some(it) => {
                        let known = it.chunks.entry((lease.number, *offset)).or_default();
                        known.extend(bytes.iter().skip(known.len()));
                    }
                }
            }
            lost
        })
    }

    fn peers(&mut self) -> io::Result<Vec<Peer>> {
        self.call(|db| {
            let alive = db.relays.values().filter(|(_, at, _)| db.now.since(*at) < STALE);
            alive
                .map(|(it, _, since)| Peer { heartbeat: it.clone(), uptime: db.now.since(*since) })
                .collect()
        })
    }

    fn find(&mut self, room: &str, id: Option<MatchId>) -> io::Result<Option<Ownership>> {
        self.call(|db| {
            let by_name = || db.matches.values().find(|it| it.has_name && it.room == room);
            id.map_or_else(by_name, |id| db.matches.get(&id)).map(|it| db.ownership(it))
        })
    }

    fn unattended(&mut self, owner: RelayId, abandoned: Duration) -> io::Result<Vec<Ownership>> {
        self.call(|db| {
            let all = db.matches.values().map(|it| db.ownership(it));
            all.filter(|it| it.owner == owner || it.silence() >= abandoned).collect()
        })
    }

    fn create(
        &mut self,
        lease: Lease,
        room: &str,
        owner: RelayId,
        booking: Option<&[u8]>,
    ) -> io::Result<bool> {
        self.call(|db| {
            let is_free = !db.matches.contains_key(&lease.match_id)
                && db.matches.values().all(|it| !it.has_name || it.room != room);
            let booking = booking.map(|bytes| (bytes.to_vec(), db.now));
            let (room, chunks) = (room.to_owned(), BTreeMap::new());
            let created =
                Match { lease, room, owner, has_name: true, moving_to: None, booking, chunks };
            db.matches.extend(is_free.then_some((lease.match_id, created)));
            is_free
        })
    }

    fn claim(&mut self, lease: Lease, owner: RelayId) -> io::Result<Option<Lease>> {
        self.call(|db| {
            let found = db.ownership(db.matches.get(&lease.match_id)?);
            let old = found.owner_seen.as_ref().map(|(it, _)| &it.address.udp);
            let is_warm = db.relays.get(&owner).is_some_and(|(it, at, since)| {
                db.now.since(*at) < STALE
                    && (db.now.since(*since) >= WARM_UP || old == Some(&it.address.udp))
            });
            let it = db
                .leased(lease)
                .filter(|_| found.owner == owner || (is_warm && found.silence() >= STALE))?;
            (it.lease, it.owner, it.moving_to) = (lease.next(), owner, None);
            db.claims += u32::from(found.owner != owner);
            Some(lease.next())
        })
    }

    fn announce_move(&mut self, lease: Lease, to: Option<RelayId>) -> io::Result<()> {
        self.call(|db| db.leased(lease).into_iter().for_each(|it| it.moving_to = to))
    }

    fn hand_over(&mut self, lease: Lease) -> io::Result<()> {
        self.call(|db| {
            if let Some(it) = db.leased(lease) {
                (it.lease, it.owner) = (lease.next(), it.moving_to.unwrap_or(it.owner));
            }
        })
    }

    fn load(&mut self, id: MatchId) -> io::Result<Stored> {
        self.call(|db| db.stored(id))
    }

    fn release_name(&mut self, lease: Lease) -> io::Result<()> {
        self.call(|db| db.leased(lease).into_iter().for_each(|it| it.has_name = false))
    }

    fn finish(&mut self, lease: Lease, _: Box<dyn LogFile>) -> io::Result<bool> {
        self.call(|db| {
            let is_ours = db.leased(lease).map(|it| it.has_name = false).is_some();
            if is_ours && !db.feed.contains(&lease.match_id) {
                db.feed.push(lease.match_id);
            }
            is_ours
        })
    }

    fn is_in_feed(&mut self, id: MatchId) -> io::Result<bool> {
        self.call(|db| db.feed.contains(&id))
    }

    fn delete(&mut self, lease: Lease) -> io::Result<()> {
        self.call(|db| db.matches.retain(|_, it| it.lease != lease))
    }
}
