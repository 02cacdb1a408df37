//! The events and shot reviews that a game's steps emit.

use crate::FrameNumber;
use crate::rewind::{RecentHits, Review};

/// One of a game's events, as a client or a replay delivers it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event<E> {
    /// What the game emitted.
    pub what: E,
    /// The frame whose step emitted it.
    pub frame: FrameNumber,
    /// Whether it came from a fast-forward: count it, but play no sound for it.
    pub is_past: bool,
}

#[derive(Clone)]
pub struct EventLog<E> {
    events: Vec<Event<E>>,
    reviews: Vec<Review>,
    recent_hits: RecentHits,
    frame: FrameNumber,
    is_past: bool,
    wants_reviews: bool,
}

impl<E> Default for EventLog<E> {
    fn default() -> Self {
        Self::new()
    }
}

impl<E> EventLog<E> {
    pub(crate) fn new() -> Self {
        Self {
            events: Vec::new(),
            reviews: Vec::new(),
            recent_hits: RecentHits::default(),
            frame: FrameNumber(0),
            is_past: false,
            wants_reviews: false,
        }
    }

    pub fn events(&self) -> &[Event<E>] {
        &self.events
    }

    pub(crate) fn reviews(&self) -> &[Review] {
        &self.reviews
    }

    pub(crate) fn wants_reviews(&self) -> bool {
        self.wants_reviews
    }

    pub(crate) fn set_wants_reviews(&mut self, wants_reviews: bool) {
        self.wants_reviews = wants_reviews;
    }

    /// Whether the next steps are a fast-forward.
    pub(crate) fn set_past(&mut self, is_past: bool) {
        self.is_past = is_past;
    }

    pub(crate) fn begin_frame(&mut self, frame: FrameNumber) {
        self.frame = frame;
    }

    /// The step that is under way has failed, so what it emitted did not happen.
    pub(crate) fn forget_frame(&mut self) {
        self.events.retain(|event| event.frame != self.frame);
    }

    pub fn emit(&mut self, what: E) {
        self.events.push(Event { what, frame: self.frame, is_past: self.is_past });
    }

    /// Calls `review` only if somebody will look at it.
    pub(crate) fn add_review(
        &mut self,
        review: impl FnOnce(FrameNumber, &mut RecentHits) -> Review,
    ) {
        if self.wants_reviews && !self.is_past {
            self.reviews.push(review(self.frame, &mut self.recent_hits));
        }
    }

    pub(crate) fn extend_from(&mut self, other: &Self)
    where
        E: Clone,
    {
        self.events.extend_from_slice(&other.events);
        self.reviews.extend_from_slice(&other.reviews);
    }

    pub(crate) fn take_events(&mut self) -> impl Iterator<Item = Event<E>> {
        self.events.drain(..)
    }

    pub fn clear(&mut self) {
        self.events.clear();
        self.reviews.clear();
    }
}
