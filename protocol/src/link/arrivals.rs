//! Tracks which packet numbers have arrived, for replay protection and to measure loss.

use std::time::Duration;

use crate::Time;
use crate::live::{CLEAN_COPIES, MAX_COPIES, MIN_COPIES};

/// Loss is counted over the current period and the one before it, each of this length.
const MEMORY: Duration = Duration::from_secs(5);
/// This many losses in a row count as an outage, which more redundancy would not have covered.
const OUTAGE: u64 = 16;
/// The fewest datagrams from which a loss rate is estimated.
const SAMPLE: u32 = 64;
/// A link is clean once this many datagrams in a row have come in order. One that loses 1 % is
/// then taken for clean less than 1 % of the time.
const CLEAN_RUN: u64 = 512;
/// The same after several losses in a row, since two copies would not cover the next such burst.
const CLEAN_RUN_AFTER_BURST: u64 = 16 * CLEAN_RUN;

pub(super) struct Arrivals {
    /// One past the highest number seen.
    next: u64,
    /// Bit N is set if `next - 1 - N` was seen.
    seen: u128,
    /// This period and the one before.
    periods: [Period; 2],
    period_ends: Time,
    /// The link is clean from this packet number on.
    clean_from: u64,
}

#[derive(Clone, Copy, Default)]
struct Period {
    longest_run: u8,
    sent: u32,
    lost: u32,
}

impl Arrivals {
    pub(super) fn new(now: Time) -> Self {
        Self {
            next: 0,
            seen: 0,
            periods: Default::default(),
            period_ends: now + MEMORY,
            clean_from: CLEAN_RUN,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.next == 0
    }

    /// Recovers a packet number from its low 16 bits: the candidate nearest to the expected one.
    pub(super) fn expand(&self, low: u16) -> u64 {
        let distance = low.wrapping_sub(self.next as u16).cast_signed();
        self.next.checked_add_signed(distance.into()).unwrap_or(low.into())
    }

    /// Records an authenticated packet. Returns false if it is a duplicate, or too old to tell.
    pub(super) fn admit(&mut self, now: Time, number: u64) -> bool {
        let Some(skipped) = number.checked_sub(self.next) else {
            let bit = 1_u128.unbounded_shl((self.next - 1 - number) as u32);
            let fresh = bit != 0 && self.seen & bit == 0;
            self.seen |= bit;
            self.periods[0].lost = self.periods[0].lost.saturating_sub(fresh.into());
            return fresh;
        };
        self.seen = self.seen.unbounded_shl(skipped as u32 + 1) | 1;
        self.next = number + 1;
        if skipped > 0 {
            let run = if skipped == 1 { CLEAN_RUN } else { CLEAN_RUN_AFTER_BURST };
            self.clean_from = self.clean_from.max(number + run);
        }
        if now >= self.period_ends {
            self.periods = [Period::default(), self.periods[0]];
            self.period_ends = now + MEMORY;
        }
        if skipped < OUTAGE {
            let period = &mut self.periods[0];
            period.longest_run = period.longest_run.max(skipped as u8);
            period.sent = period.sent.saturating_add(skipped as u32 + 1);
            period.lost = period.lost.saturating_add(skipped as u32);
        }
        true
    }

    /// The redundancy to ask for: enough copies to survive the longest recent run of losses, plus a
    /// spare. Counting runs suits both scattered loss and the bursts of a radio link. Heavy loss
    /// will soon bring a longer run than any seen so far, so the loss rate also sets a minimum.
    pub(super) fn copies_wanted(&self) -> u8 {
        if self.next >= self.clean_from {
            return CLEAN_COPIES;
        }
        let [this, last] = self.periods;
        let coming = if this.sent.saturating_add(last.sent) < SAMPLE { 0 } else { self.loss() / 8 };
        (this.longest_run.max(last.longest_run).max(coming) + 2).clamp(MIN_COPIES, MAX_COPIES)
    }

    /// The loss rate in 256ths, rounded up so that any loss shows.
    pub(super) fn loss(&self) -> u8 {
        let sum = |count: fn(Period) -> u32| self.periods.map(count).map(u64::from).iter().sum();
        let (lost, sent): (u64, u64) = (sum(|it| it.lost), sum(|it| it.sent));
        (256 * lost).div_ceil(sent.max(1)).min(255) as u8
    }
}
