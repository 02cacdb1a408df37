//! Every shot's verdict, and the drawings of as many as fit.

use std::ops::Range;

use framelock::draw::Canvas;
use framelock::rewind::{Review, Target, Verdict};
use framelock::{FrameNumber, Seat};
use serde::Serialize;

use crate::downsampled_list::DownsampledList;
use crate::series::{Item, Parts, Reference, Series};

/// Later ones are left out, and the page says so.
const MAX_SHOTS: usize = 100_000;
/// Bytes of JSON.
const DRAWING_BUDGET: usize = 40 << 20;

pub(crate) struct Shots {
    list: ShotList,
    drawings: DownsampledList<Item>,
}

#[derive(Default, Serialize)]
pub(crate) struct ShotList {
    all: Vec<Shot>,
    left_out: usize,
}

/// Its frame, its shooter, its target's seat, its result, the frames by which it was rewound, and
/// its verdict in words.
type Shot = (FrameNumber, Seat, Option<Seat>, &'static str, f32, String);

impl Shots {
    pub(crate) fn new() -> Self {
        Self { list: ShotList::default(), drawings: DownsampledList::new(DRAWING_BUDGET) }
    }

    /// Gives the numbers of those that it has kept.
    pub(crate) fn add(
        &mut self,
        reviews: &[Review],
        name: &dyn Fn(Seat) -> String,
    ) -> Range<usize> {
        let first = self.list.all.len();
        let (kept, left_out) = reviews.split_at(reviews.len().min(MAX_SHOTS - first));
        self.list.left_out += left_out.len();
        for (number, review) in (first as u32..).zip(kept) {
            let &Review { frame, shooter, verdict, time, .. } = review;
            let target =
                if let Some(Target::Seat(seat)) = review.target { Some(seat) } else { None };
            let rewound = ((f64::from(frame.0) - time.to_f64()) * 10.0).round() as f32 / 10.0;
            self.list.all.push((
                frame,
                shooter,
                target,
                result(verdict),
                rewound,
                review.describe(name),
            ));
            self.drawings.offer(|| {
                let [mut above, mut side] = [(); 2].map(|()| Canvas::default());
                review.draw(&mut above);
                review.draw_from_side(&mut side);
                Item::new(number, &above, &side)
            });
        }
        first..self.list.all.len()
    }

    pub(crate) fn finish(self, parts: &mut Parts) -> (ShotList, Series) {
        let (step, drawings) = (self.drawings.step(), self.drawings.into_items());
        (self.list, parts.add(drawings.collect(), step, Reference::PreviousShape))
    }
}

/// The index among one frame's `reviews` of the hit that made a kill. Of several, it is the last.
pub(crate) fn fatal_shot(reviews: &[Review], (killer, victim): (Seat, Target)) -> Option<usize> {
    reviews.iter().rposition(|it| {
        it.shooter == killer && it.verdict == Verdict::Hit && it.target.as_ref() == Some(&victim)
    })
}

/// As the page's filter lists it.
fn result(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Hit => "Hit",
        Verdict::Over(_) => "Over",
        Verdict::Under(_) => "Under",
        Verdict::Wide(_) => "Wide",
        Verdict::Blocked => "Wall",
        Verdict::OutOfRange => "Out of range",
        Verdict::OutOfReach => "Wall or range",
        Verdict::Gone => "Already dead",
        Verdict::TooOld => "Too old",
        Verdict::Future => "In the future",
        _ => "No target",
    }
}
