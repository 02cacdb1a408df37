//! Telling the loss that a sender causes from the loss that the path has anyway.
//!
//! A radio link loses datagrams at any rate of sending. A policer or a very short queue loses only
//! the excess. So after loss has reduced the rate, the next few segments are a test: what is lost
//! of them is the path's own.

/// The segments of such a test.
const TEST_LENGTH: f64 = 16.0;
/// The share that may be lost beyond the usual, before chance is allowed for.
const TOLERANCE: f64 = 0.02;
/// The same before the first test, when the path may be a bad radio link.
const FIRST_TOLERANCE: f64 = 0.08;
/// The recent loss is that of about this many segments, and the usual loss of this many.
const RECENT: f64 = 32.0;
const USUAL: f64 = 256.0;

#[derive(Default)]
pub(super) struct LossMonitor {
    recent: Count,
    round: Count,
    usual: Count,
    test: Option<Count>,
}

#[derive(Clone, Copy, Default)]
struct Count {
    sent: f64,
    lost: f64,
}

impl Count {
    fn add(&mut self, is_lost: bool) {
        self.sent += 1.0;
        self.lost += f64::from(u8::from(is_lost));
    }

    /// Keeps the share, and gives it the weight of at most `most` segments.
    fn fade(&mut self, most: f64) {
        let kept = (most / self.sent.max(1.0)).min(1.0);
        (self.sent, self.lost) = (self.sent * kept, self.lost * kept);
    }
}

impl LossMonitor {
    /// `is_safe` if the rate is one that the path has carried, so that a loss is the path's own.
    pub(super) fn add(&mut self, is_lost: bool, is_safe: bool) {
        if let Some(test) = &mut self.test {
            return test.add(is_lost);
        }
        self.recent.add(is_lost);
        self.round.add(is_lost);
        if is_safe {
            self.usual.fade(USUAL);
            self.usual.add(is_lost);
        }
    }

    /// True if the round that ends has lost no more than is usual.
    pub(super) fn end_round(&mut self) -> bool {
        let Count { sent, lost } = std::mem::take(&mut self.round);
        lost <= sent * (self.usual() + TOLERANCE)
    }

    /// The share of segments that the path loses anyway.
    pub(super) fn usual(&self) -> f64 {
        self.usual.lost / self.usual.sent.max(1.0)
    }

    pub(super) fn is_testing(&self) -> bool {
        self.test.is_some()
    }

    pub(super) fn restart(&mut self, with_test: bool) {
        (self.recent, self.test) = (Count::default(), with_test.then(Count::default));
    }

    /// The share that the test lost, once it is over.
    pub(super) fn poll_test(&mut self) -> Option<f64> {
        let Count { sent, lost } = self.test.take_if(|test| test.sent >= TEST_LENGTH)?;
        self.usual.fade(USUAL);
        self.usual = Count { sent: self.usual.sent + sent, lost: self.usual.lost + lost };
        Some(lost / sent)
    }

    /// The share that was lost lately, if that is more than chance explains.
    pub(super) fn judge(&mut self) -> Option<f64> {
        let (Count { sent, lost }, usual) = (self.recent, self.usual());
        self.recent.fade(RECENT);
        let variance = sent * usual * (1.0 - usual) * (1.0 + sent / self.usual.sent.max(1.0));
        let tolerance = if self.usual.sent == 0.0 { FIRST_TOLERANCE } else { TOLERANCE };
        (lost > sent * (usual + tolerance) + 2.5 * variance.sqrt() + 1.0).then(|| lost / sent)
    }
}
