//! The states that an update gives to draw, for any rules. A `View` is the typed form.

use super::drawing::Drawing;
use crate::match_state::MatchState;
use crate::math::Fixed;
use crate::rules::Rules;
use crate::{FrameNumber, Seat, Sight, ViewTime};

pub struct Scene<'a, R: Rules> {
    /// Those of the client's players; empty if it only watches.
    pub seats: &'a [Seat],
    pub confirmed: Blend<'a, R>,
    pub predicted: Blend<'a, R>,
    /// Whether the other players are drawn from the predicted timeline.
    pub dead_reckon: bool,
}

impl<R: Rules> Scene<'_, R> {
    /// The moments that are drawn, with which shots are stamped for lag compensation.
    pub(super) fn sight(&self) -> Sight {
        let others = if self.dead_reckon { &self.predicted } else { &self.confirmed };
        Sight { others: others.time, own: self.predicted.time }
    }
}

/// Two states in a row, and the moment between them that is drawn.
pub struct Blend<'a, R: Rules> {
    pub previous: &'a R::State,
    pub current: &'a MatchState<R>,
    pub time: ViewTime,
    pub correction: Option<Correction<'a, R::State>>,
}

impl<'a, R: Rules> Blend<'a, R> {
    /// The blend at `position`, whose [`state_for`] is `current`.
    pub(super) fn new(
        previous: &'a R::State,
        current: &'a MatchState<R>,
        position: f64,
        drawing: Drawing,
    ) -> Self {
        let time = match drawing.interpolate {
            true => time_at(position),
            false => ViewTime::new(current.frames(), 0),
        };
        Self { previous, current, time, correction: None }
    }

    /// How far `previous` is blended toward `current`.
    pub fn alpha(&self) -> Fixed {
        match self.time.fraction() {
            0 => Fixed::ONE,
            fraction => Fixed::from_ratio(fraction.into(), 256),
        }
    }
}

/// The state at one frame, as it was predicted before a rollback and after it.
#[non_exhaustive]
pub struct Correction<'a, G> {
    /// With the wrong guess.
    pub before: &'a G,
    /// With what has arrived since.
    pub after: &'a G,
}

// Deriving these would require `G: Copy`.
impl<G> Copy for Correction<'_, G> {}
impl<G> Clone for Correction<'_, G> {
    fn clone(&self) -> Self {
        *self
    }
}

fn time_at(position: f64) -> ViewTime {
    let parts = (position * 256.0) as u64;
    ViewTime::new(FrameNumber((parts >> 8) as u32), parts as u8)
}

/// The later of the two states that a position in frames blends.
pub(super) fn state_for(position: f64) -> FrameNumber {
    let time = time_at(position);
    time.frame() + u32::from(time.fraction() > 0)
}
