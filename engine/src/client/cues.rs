//! Firing each event once, although prediction may run its frame many times.
//!
//! Events are matched by what they say and not by their frame, because a late command moves
//! its events to a later frame.

use std::collections::VecDeque;

use crate::{Event, FrameNumber, Game};

/// Cues that are remembered until they are confirmed. At the limit a new one is not fired early:
/// it waits for its confirmed frame.
const MAX_UNCONFIRMED: usize = 4096;

pub(super) struct Cues<G: Game> {
    /// Those of this update.
    pub(super) fired: Vec<Event<G::Event>>,
    /// Fired, and part of the prediction as it stands.
    predicted: VecDeque<Event<G::Event>>,
    /// Fired by a prediction that was rolled back, and not seen again so far.
    orphans: VecDeque<Event<G::Event>>,
}

impl<G: Game> Cues<G> {
    pub(super) fn new() -> Self {
        Self { fired: Vec::new(), predicted: VecDeque::new(), orphans: VecDeque::new() }
    }

    pub(super) fn confirm(&mut self, event: &Event<G::Event>) {
        let was_fired =
            take::<G>(&mut self.predicted, event) || take::<G>(&mut self.orphans, event);
        if !was_fired && !event.is_past {
            self.fired.push(event.clone());
        }
    }

    pub(super) fn predict(&mut self, event: Event<G::Event>) {
        if !take::<G>(&mut self.orphans, &event) {
            if self.predicted.len() + self.orphans.len() >= MAX_UNCONFIRMED {
                return;
            }
            self.fired.push(event.clone());
        }
        self.predicted.push_back(event);
    }

    /// The likeliest to come again go first, so that each is found at once.
    pub(super) fn roll_back(&mut self) {
        self.predicted.append(&mut self.orphans);
        std::mem::swap(&mut self.predicted, &mut self.orphans);
    }

    /// Gives up on the cues from before `frame`: they were wrong.
    pub(super) fn forget_before(&mut self, frame: FrameNumber) {
        self.orphans.retain(|event| event.frame >= frame);
        while self.predicted.pop_front_if(|event| event.frame < frame).is_some() {}
    }
}

fn take<G: Game>(fired: &mut VecDeque<Event<G::Event>>, event: &Event<G::Event>) -> bool {
    let index = fired.iter().position(|it| G::is_same_cue(&it.what, &event.what));
    index.and_then(|index| fired.remove(index)).is_some()
}
