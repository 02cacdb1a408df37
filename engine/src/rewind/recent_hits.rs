//! The histories of the targets that were hit last, as they were then.
//!
//! A kill clears its victim's history, while others are still shooting at what they see of it. A
//! review needs the old one to say so. It is kept beside the reviews, and is no part of the state.

use std::collections::VecDeque;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::{History, Target};
use crate::ViewTime;
use crate::math::OrientedBox;

/// At the limit, the one that was hit longest ago goes.
const MAX_TARGETS: usize = 64;

/// A history with any number of boxes. The bounds keep a client's auto traits.
type Boxes = Arc<dyn Fn(ViewTime) -> Option<Vec<OrientedBox>> + Send + Sync + RefUnwindSafe>;

#[derive(Clone, Default)]
pub(crate) struct RecentHits(VecDeque<(Target, Boxes)>);

impl RecentHits {
    pub(super) fn add<const BOXES: usize>(&mut self, target: &Target, history: &History<BOXES>) {
        self.0.retain(|(other, _)| other != target);
        if self.0.len() == MAX_TARGETS {
            self.0.pop_front();
        }
        let history = history.clone();
        self.0.push_back((
            target.clone(),
            Arc::new(move |time| history.boxes_at(time).map(Vec::from)),
        ));
    }

    pub(super) fn boxes_at(&self, target: &Target, time: ViewTime) -> Option<Vec<OrientedBox>> {
        self.0.iter().find(|(other, _)| other == target).and_then(|(_, boxes)| boxes(time))
    }
}
