//! Holding one connection to its share of the relay.

use framelock_protocol::limits::{SNAPSHOT_RATE, UPLOAD_RATE};
use framelock_protocol::{Time, TokenBucket};

/// What a link may save up. A whole window of commands fits, with the resends of a bad link.
const BURST: u32 = 4 * UPLOAD_RATE;
/// The least that a datagram is charged, since a small one costs as much work as a large one.
const LEAST_CHARGE: usize = 64;
/// Each byte that the stream sends earns this fraction of one, for its acknowledgement.
const ACKNOWLEDGEMENT_SHARE: usize = 8;
const MAX_CREDIT: usize = 32 * 1024;

pub(super) struct Meter {
    bucket: TokenBucket,
    credit: usize,
    /// Set while the client has been asked for a snapshot. It leaves room for resends.
    snapshot: Option<TokenBucket>,
}

impl Meter {
    pub(super) fn new() -> Self {
        Self { bucket: TokenBucket::new(UPLOAD_RATE, BURST), credit: 0, snapshot: None }
    }

    /// Each of a link's players has a share.
    pub(super) fn set_players(&mut self, players: u32) {
        self.bucket = TokenBucket::new(players * UPLOAD_RATE, players * BURST);
    }

    pub(super) fn is_open(&self, now: Time) -> bool {
        self.bucket.is_open(now)
            || self.credit >= LEAST_CHARGE
            || self.snapshot.as_ref().is_some_and(|it| it.is_open(now))
    }

    /// Only for an authentic datagram, or anyone could use up another's share.
    pub(super) fn charge(&mut self, now: Time, size: usize) {
        let size = size.max(LEAST_CHARGE);
        match &mut self.snapshot {
            Some(snapshot) if snapshot.is_open(now) => snapshot.spend(now, size),
            _ => {
                let credited = size.min(self.credit);
                self.credit -= credited;
                self.bucket.spend(now, size - credited);
            }
        }
    }

    pub(super) fn credit_for(&mut self, sent: usize) {
        self.credit = (self.credit + sent / ACKNOWLEDGEMENT_SHARE).min(MAX_CREDIT);
    }

    pub(super) fn expect_snapshot(&mut self, is_expected: bool) {
        self.snapshot = is_expected.then(|| TokenBucket::new(2 * SNAPSHOT_RATE, SNAPSHOT_RATE));
    }
}
