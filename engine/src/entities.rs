//! A store for things that come and go during a match.
//!
//! `slotmap` does not serve: it rebuilds its free list when deserialized, so a client that
//! joined from a snapshot would hand out other ids than the rest.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};

/// No match counts this far, and a loaded store that is below it cannot run out of ids.
const MAX_LOADED_ID: u64 = u64::MAX / 2;

/// Names one entity of one [`Entities`] store. It is never used again, and later ids are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntityId(u64);

impl EntityId {
    /// How many entities the store had made before this one: a key for a renderer's own objects.
    pub fn to_bits(self) -> u64 {
        self.0
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// Values with stable ids, iterated from the oldest to the newest.
///
/// A clone or a deserialized copy iterates in the same order and hands out the same future ids.
/// A lookup is a binary search. [`remove`](Self::remove) moves the later entities down, so
/// remove many at once with [`retain`](Self::retain).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Entities<T> {
    next_id: EntityId,
    /// Sorted by id, and all below `next_id`.
    entries: Vec<(EntityId, T)>,
}

impl<T> Entities<T> {
    /// An empty store.
    pub const fn new() -> Self {
        Self { next_id: EntityId(0), entries: Vec::new() }
    }

    /// How many entities there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Adds an entity, last in the order.
    pub fn insert(&mut self, value: T) -> EntityId {
        let id = self.next_id;
        self.next_id.0 += 1;
        self.entries.push((id, value));
        id
    }

    /// Takes an entity out; `None` if it is gone already.
    pub fn remove(&mut self, id: EntityId) -> Option<T> {
        Some(self.entries.remove(self.position(id)?).1)
    }

    /// Visits every entity in order, and removes those for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(EntityId, &mut T) -> bool) {
        self.entries.retain_mut(|(id, value)| keep(*id, value));
    }

    /// Whether the entity still exists.
    pub fn contains(&self, id: EntityId) -> bool {
        self.position(id).is_some()
    }

    /// The entity, if it still exists.
    pub fn get(&self, id: EntityId) -> Option<&T> {
        Some(&self.entries[self.position(id)?].1)
    }

    /// The entity to change, if it still exists.
    pub fn get_mut(&mut self, id: EntityId) -> Option<&mut T> {
        let position = self.position(id)?;
        Some(&mut self.entries[position].1)
    }

    /// Two entities to change at once; `None` if either is gone or they are the same one.
    pub fn get_pair_mut(&mut self, a: EntityId, b: EntityId) -> Option<(&mut T, &mut T)> {
        let positions = [self.position(a)?, self.position(b)?];
        let [(_, a), (_, b)] = self.entries.get_disjoint_mut(positions).ok()?;
        Some((a, b))
    }

    /// Every entity, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (EntityId, &T)> + Clone {
        self.entries.iter().map(|(id, value)| (*id, value))
    }

    /// Every entity to change, oldest first.
    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = (EntityId, &mut T)> {
        self.entries.iter_mut().map(|(id, value)| (*id, value))
    }

    fn position(&self, id: EntityId) -> Option<usize> {
        self.entries.binary_search_by_key(&id, |(id, _)| *id).ok()
    }
}

impl<T> Default for Entities<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entities<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename = "Entities")]
        struct Unchecked<T> {
            next_id: EntityId,
            entries: Vec<(EntityId, T)>,
        }

        let Unchecked { next_id, entries } = Unchecked::deserialize(deserializer)?;
        if next_id.0 > MAX_LOADED_ID {
            return Err(de::Error::custom("an entity store has used up its ids"));
        }
        if !entries.iter().map(|(id, _)| *id).chain([next_id]).is_sorted_by(|a, b| a < b) {
            return Err(de::Error::custom("an entity store's ids are repeated or out of order"));
        }
        Ok(Self { next_id, entries })
    }
}
