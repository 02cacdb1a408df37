//! A player's choices of prediction and interpolation.

/// How a client draws. Each player chooses for themselves, and may change it at any time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("prediction", "interpolation"))]
pub struct Drawing {
    /// The most frames by which the predicted timeline runs ahead of the confirmed one. 0, the
    /// default, is pure lockstep. What the round trip needs beyond this is felt as input delay.
    pub predict: u8,
    /// Whether [`View::others`](crate::View::others) is the predicted timeline. Default false.
    pub dead_reckon: bool,
    /// Whether the screen blends two states; if not, `alpha` is always 1. Default true.
    pub interpolate: bool,
    /// Whether updates give [`reviews`](crate::Update::reviews), for a debug overlay. Default false.
    pub review_shots: bool,
}

impl Default for Drawing {
    fn default() -> Self {
        Self { predict: 0, dead_reckon: false, interpolate: true, review_shots: false }
    }
}
