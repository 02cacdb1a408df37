//! Hit rewind, or lag compensation: a shot is judged against what its shooter saw.
//!
//! Each target keeps a [`History`] in the game's state, and a [`Shot`] is traced through those
//! histories at the [`ViewTime`](crate::ViewTime) it carries. All of it runs inside `step`, so
//! every client reaches the same verdict.
//!
//! The state at N is the state after N steps, and its poses are recorded as frame N: frame 0
//! when the game is created, and frame F + 1 at the end of the step of frame F.

mod broad_phase;
mod history;
mod pose;
mod recent_hits;
mod review;
mod shot;
mod stored;
mod track;
mod verdict;

pub use history::{DEFAULT_FRAMES, History, MAX_FRAMES};
pub use pose::Pose;
pub(crate) use recent_hits::RecentHits;
pub use review::Review;
pub use shot::{Hit, Miss, Shot, Trace};
pub use verdict::{Target, Verdict};
