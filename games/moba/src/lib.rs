//! A lane battle: two teams of five heroes follow their creeps down three lanes, past towers, to
//! destroy each other's core.
//!
//! It has no geometry of its own. Paths, crowds, skill shots and data files are the toolkit's.
#![deny(clippy::float_arithmetic)]

mod ai;
mod bot;
mod combat;
mod content;
mod hero;
mod movement;
mod picture;
mod rules;
mod skills;
mod team;
mod tick;
mod unit;

pub use bot::Laner;
pub use content::Content;
pub use hero::{Hero, Order};
pub use rules::{Happening, Moba};
pub use skills::Skill;
pub use team::Team;
pub use unit::{Kind, Unit};
