//! What a fleet keeps in its database, and the calls that decide who owns a match.
//!
//! Each call is atomic, and may take effect although it returns an error. Every time is by the
//! database's clock.

use std::io;
use std::time::Duration;

use framelock_protocol::MatchId;
use framelock_protocol::fleet::RelayAddress;

use crate::store::LogFile;

/// A relay that has sent no heartbeat for this long counts as dead.
pub(crate) const STALE: Duration = Duration::from_millis(1500);

/// How long a relay must have reached the database before it takes others for dead. After an
/// outage every heartbeat is stale, and their owners need this long to be back.
pub(crate) const WARM_UP: Duration = Duration::from_secs(3);

/// Names one run of one relay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RelayId(pub(crate) i64);

impl RelayId {
    /// The owner of a match that any relay may adopt at once.
    pub(crate) const NOBODY: Self = Self(0);
}

/// A relay's right to write to a match. The number is a fencing token: it rises with each change
/// of owner, and a write that names an older one fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lease {
    pub(crate) match_id: MatchId,
    pub(crate) number: i64,
}

/// What a relay says of itself.
#[derive(Clone, Debug)]
pub(crate) struct Heartbeat {
    pub(crate) id: RelayId,
    pub(crate) address: RelayAddress,
    /// Where other relays reach its HTTP interface.
    pub(crate) http: Option<String>,
    pub(crate) region: String,
    pub(crate) rooms: u32,
    pub(crate) max_rooms: u32,
    pub(crate) is_draining: bool,
}

/// A relay that is alive.
#[derive(Clone, Debug)]
pub(crate) struct Peer {
    pub(crate) heartbeat: Heartbeat,
    /// For how long its heartbeats have come with no gap as long as [`STALE`].
    pub(crate) uptime: Duration,
}

/// The next bytes of a log. With none, it only checks the lease.
pub(crate) struct Chunk {
    pub(crate) lease: Lease,
    pub(crate) offset: u64,
    pub(crate) bytes: Vec<u8>,
}

/// A match that some relay has work left on.
#[derive(Clone, Debug)]
pub(crate) struct Ownership {
    pub(crate) lease: Lease,
    pub(crate) room: String,
    pub(crate) owner: RelayId,
    /// With the age of its last heartbeat; `None` once the fleet has forgotten it.
    pub(crate) owner_seen: Option<(Heartbeat, Duration)>,
    /// The relay that it is being handed to, or last was.
    pub(crate) moving_to: Option<RelayId>,
    /// Whether it is in the feed.
    pub(crate) has_ended: bool,
}

/// All that is stored of a match.
#[derive(Default)]
pub(crate) struct Stored {
    /// With its age.
    pub(crate) booking: Option<(Vec<u8>, Duration)>,
    pub(crate) log: Vec<u8>,
}

pub(crate) trait Database {
    /// Stores a heartbeat and the chunks whose leases hold. Returns those that do not.
    fn sync(&mut self, heartbeat: Option<&Heartbeat>, chunks: &[Chunk]) -> io::Result<Vec<Lease>>;

    /// The relays whose heartbeat is not stale, by their ids.
    fn peers(&mut self) -> io::Result<Vec<Peer>>;

    /// The match with this id, or else the one that has the room's name.
    fn find(&mut self, room: &str, id: Option<MatchId>) -> io::Result<Option<Ownership>>;

    /// The matches of `owner`, and a few of those whose owner has been silent for `abandoned`.
    fn unattended(&mut self, owner: RelayId, abandoned: Duration) -> io::Result<Vec<Ownership>>;

    /// Gives a new match its room's name. False if the name or the id is taken.
    fn create(
        &mut self,
        lease: Lease,
        room: &str,
        owner: RelayId,
        booking: Option<&[u8]>,
    ) -> io::Result<bool>;

    /// Gives `owner` a match that is its own already, or whose owner's heartbeat is stale. For
    /// that, its heartbeats must have come for [`WARM_UP`], or it must have that owner's address.
    fn claim(&mut self, lease: Lease, owner: RelayId) -> io::Result<Option<Lease>>;

    /// Says which relay a match is about to move to, or that it stays.
    fn announce_move(&mut self, lease: Lease, to: Option<RelayId>) -> io::Result<()>;

    /// Gives a match to the relay that was announced.
    fn hand_over(&mut self, lease: Lease) -> io::Result<()>;

    fn load(&mut self, id: MatchId) -> io::Result<Stored>;

    /// Frees the room's name for another match.
    fn release_name(&mut self, lease: Lease) -> io::Result<()>;

    /// Frees the name, and adds the match to the feed unless it is there. False if the lease does
    /// not hold.
    fn finish(&mut self, lease: Lease, log: Box<dyn LogFile>) -> io::Result<bool>;

    fn is_in_feed(&mut self, id: MatchId) -> io::Result<bool>;

    /// Forgets a match that never began.
    fn delete(&mut self, lease: Lease) -> io::Result<()>;
}

impl Lease {
    pub(crate) fn first(match_id: MatchId) -> Self {
        Self { match_id, number: 0 }
    }

    pub(crate) fn next(self) -> Self {
        Self { number: self.number + 1, ..self }
    }
}

impl Ownership {
    /// Its owner, unless that counts as dead.
    pub(crate) fn live_owner(&self) -> Option<&Heartbeat> {
        self.owner_seen.as_ref().filter(|(_, silence)| *silence < STALE).map(|(owner, _)| owner)
    }

    /// The age of its owner's last heartbeat.
    pub(crate) fn silence(&self) -> Duration {
        self.owner_seen.as_ref().map_or(Duration::MAX, |&(_, silence)| silence)
    }
}

/// Makes a log of its chunks, each with its lease and offset, and in that order.
///
/// A new owner goes on from the last whole record, so its first chunk may cut the log. One owner's
/// chunks may overlap, since it sends again what it got no answer for. Those beyond a gap, which
/// a database that lost writes would leave, are of no use.
pub(crate) fn join_chunks<'a>(chunks: impl Iterator<Item = (i64, u64, &'a [u8])>) -> Vec<u8> {
    let (mut log, mut last) = (Vec::new(), None);
    for (lease, offset, bytes) in chunks {
        if last.replace(lease) != Some(lease) {
            log.truncate(offset as usize);
        }
        let known = log.len().checked_sub(offset as usize);
        log.extend_from_slice(known.and_then(|known| bytes.get(known..)).unwrap_or_default());
    }
    log
}

#[cfg(test)]
mod tests {
    use super::*;

    fn join(chunks: &[(i64, u64, &str)]) -> String {
        String::from_utf8(join_chunks(chunks.iter().map(|it| (it.0, it.1, it.2.as_bytes()))))
            .unwrap()
    }

    #[test]
    fn repeats_are_merged_a_new_owner_cuts_a_torn_record_and_a_gap_ends_the_log() {
        assert_eq!(join(&[(0, 0, "abcde"), (0, 2, "cd"), (0, 4, "ef")]), "abcdef");
        assert_eq!(join(&[(0, 0, "abT"), (0, 3, "ORN"), (2, 2, "c"), (2, 3, "d")]), "abcd");
        assert_eq!(join(&[(0, 0, "ab"), (0, 3, "de"), (1, 2, "x")]), "abx");
    }
}
