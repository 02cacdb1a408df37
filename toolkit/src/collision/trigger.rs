//! Noticing who enters and leaves an area.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Remembers who is in an area, to tell who enters and who leaves. Keep it in the game's state.
///
/// ```
/// use framelock_toolkit::collision::{Trigger, TriggerEvent};
///
/// let mut shop = Trigger::new();
/// assert_eq!(shop.update(["ada"]), [TriggerEvent::Entered("ada")]);
/// assert_eq!(shop.update(["bo"]), [TriggerEvent::Left("ada"), TriggerEvent::Entered("bo")]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "sensor")]
pub struct Trigger<K: Ord> {
    inside: BTreeSet<K>,
}

/// A change in who is in a [`Trigger`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerEvent<K> {
    /// It is inside, and was not at the last update.
    Entered(K),
    /// It was inside, and has moved out or is gone.
    Left(K),
}

impl<K: Ord + Copy> Trigger<K> {
    /// A trigger with nobody in it.
    pub const fn new() -> Self {
        Self { inside: BTreeSet::new() }
    }

    /// Takes who is inside now, such as the result of a [query](crate::spatial::SpatialIndex).
    /// It gives those who left and then those who entered, each from the lowest key to the highest.
    pub fn update(&mut self, inside: impl IntoIterator<Item = K>) -> Vec<TriggerEvent<K>> {
        let before = std::mem::replace(&mut self.inside, inside.into_iter().collect());
        let left = before.difference(&self.inside).copied().map(TriggerEvent::Left);
        left.chain(self.inside.difference(&before).copied().map(TriggerEvent::Entered)).collect()
    }

    /// Whether `key` was inside at the last update.
    pub fn contains(&self, key: K) -> bool {
        self.inside.contains(&key)
    }

    /// Who was inside at the last update, from the lowest key to the highest.
    pub fn inside(&self) -> impl Iterator<Item = K> {
        self.inside.iter().copied()
    }
}

impl<K: Ord + Copy> Default for Trigger<K> {
    fn default() -> Self {
        Self::new()
    }
}
