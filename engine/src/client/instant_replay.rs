//! Showing the last seconds again while the match goes on.

use std::ops::Range;
use std::time::Duration;

use super::clip::Clip;
use crate::rewind::Review;
use crate::typed_rules::TypedRules;
use crate::{Event, FrameNumber, Game, Seat, View};

/// The last seconds of a match, to be shown again. [`Client::instant_replay`] makes one.
///
/// It is a copy, with its own clock. Keep updating the client, and draw this in its place or
/// beside it.
///
/// [`Client::instant_replay`]: crate::Client::instant_replay
#[doc(alias("kill cam", "killcam", "action replay"))]
pub struct InstantReplay<G: Game> {
    clip: Clip<TypedRules<G>>,
}

impl<G: Game> InstantReplay<G> {
    pub(super) fn new(clip: Clip<TypedRules<G>>) -> Self {
        Self { clip }
    }

    /// Moves on by `elapsed` at its speed, and returns the events of the frames that it ran. Call
    /// it on every drawn frame.
    pub fn update(&mut self, elapsed: Duration) -> &[Event<G::Event>] {
        self.clip.advance(elapsed);
        self.clip.events().events()
    }

    /// What to draw. Both of its timelines are the one that is replayed.
    pub fn view(&self) -> View<'_, G> {
        View::new(self.clip.scene())
    }

    /// The shots of the last update, if the client had
    /// [`review_shots`](crate::Drawing::review_shots) on.
    pub fn reviews(&self) -> &[Review] {
        self.clip.events().reviews()
    }

    /// Whether it has reached its last state.
    pub fn is_over(&self) -> bool {
        self.clip.is_over()
    }

    /// The frames that it holds.
    pub fn frames(&self) -> Range<FrameNumber> {
        self.clip.range()
    }

    /// Makes `seat` the [view's own](View::seat). At first that is the client's.
    pub fn set_seat(&mut self, seat: Seat) {
        self.clip.set_seat(seat);
    }

    /// Sets the speed, from 0 to 64. At first it is 1. Any other value counts as the nearer limit.
    pub fn set_speed(&mut self, speed: f64) {
        self.clip.set_speed(speed);
    }

    /// Goes forward or back to the state at `frames`, or to the nearest that it has. That runs up
    /// to a second of frames.
    pub fn seek(&mut self, frames: FrameNumber) {
        self.clip.seek(frames);
    }
}
