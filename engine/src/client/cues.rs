//! Firing each event once, although prediction may run its frame many times.
//!
//! Events are matched by what they say and not by their frame, because a late command moves
//! its events to a later frame.

use std::collections::VecDeque;

use crate::rules::Rules;
use crate::{Event, FrameNumber};

/// Cues that are remembered until they are confirmed. At the limit a new one is not fired early:
/// it waits for its confirmed frame.
const MAX_UNCONFIRMED: usize = 4096;

pub(super) struct Cues<R: Rules> {
    rules: R,
    /// Those of this update.
    fired: Vec<Event<R::Event>>,
    /// Fired, and part of the prediction as it stands.
    predicted: VecDeque<Event<R::Event>>,
    /// Fired by a prediction that was rolled back, and not seen again so far.
    rolled_back: VecDeque<Event<R::Event>>,
}

impl<R: Rules> Cues<R> {
    pub(super) fn new(rules: R) -> Self {
        Self { rules, fired: Vec::new(), predicted: VecDeque::new(), rolled_back: VecDeque::new() }
    }

    pub(super) fn fired(&self) -> &[Event<R::Event>] {
        &self.fired
    }

    pub(super) fn clear_fired(&mut self) {
        self.fired.clear();
    }

    pub(super) fn confirm(&mut self, event: &Event<R::Event>) {
        let was_fired = take(&self.rules, &mut self.predicted, event)
            || take(&self.rules, &mut self.rolled_back, event);
        if !was_fired && !event.is_past {
            self.fired.push(event.clone());
        }
    }

    pub(super) fn predict(&mut self, event: Event<R::Event>) {
        if !take(&self.rules, &mut self.rolled_back, &event) {
            if self.predicted.len() + self.rolled_back.len() >= MAX_UNCONFIRMED {
                return;
            }
            self.fired.push(event.clone());
        }
        self.predicted.push_back(event);
    }

    /// Keeps the latest prediction's cues first: they are likeliest to be emitted again.
    pub(super) fn roll_back(&mut self) {
        self.predicted.append(&mut self.rolled_back);
        std::mem::swap(&mut self.predicted, &mut self.rolled_back);
    }

    /// Gives up on the cues from before `frame`: they were wrong.
    pub(super) fn forget_before(&mut self, frame: FrameNumber) {
        self.rolled_back.retain(|event| event.frame >= frame);
        while self.predicted.pop_front_if(|event| event.frame < frame).is_some() {}
    }
}

fn take<R: Rules>(
    rules: &R,
    fired: &mut VecDeque<Event<R::Event>>,
    event: &Event<R::Event>,
) -> bool {
    let index = fired.iter().position(|it| rules.is_same_cue(&it.what, &event.what));
    index.and_then(|index| fired.remove(index)).is_some()
}
