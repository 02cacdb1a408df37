//! The two sides.

use framelock_toolkit::spatial::Layers;
use serde::{Deserialize, Serialize};

/// A side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Team {
    /// Its base is at the bottom left. It gets the players who ask for an even team.
    Blue,
    /// Its base is at the top right.
    Red,
}

impl Team {
    pub(crate) const BOTH: [Self; 2] = [Self::Blue, Self::Red];

    pub(crate) fn index(self) -> usize {
        self as usize
    }

    pub(crate) fn enemy(self) -> Self {
        Self::BOTH[1 - self.index()]
    }

    pub(crate) fn heroes(self) -> Layers {
        Layers::only(self as u8)
    }

    pub(crate) fn creeps(self) -> Layers {
        Layers::only(2 + self as u8)
    }

    pub(crate) fn buildings(self) -> Layers {
        Layers::only(4 + self as u8)
    }

    /// Those that skills can hurt.
    pub(crate) fn walkers(self) -> Layers {
        self.heroes() | self.creeps()
    }
}
