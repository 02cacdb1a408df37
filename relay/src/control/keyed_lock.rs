//! A mutex for each key, so that only requests about the same thing wait for each other.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::store::lock;

pub(super) struct KeyedLock<K> {
    held: Mutex<BTreeSet<K>>,
    released: Condvar,
}

pub(super) struct KeyGuard<'a, K: Ord>(&'a KeyedLock<K>, K);

impl<K: Ord + Clone> KeyedLock<K> {
    pub(super) fn new() -> Self {
        Self { held: Mutex::default(), released: Condvar::new() }
    }

    pub(super) fn lock(&self, key: K) -> KeyGuard<'_, K> {
        let free = self.released.wait_while(lock(&self.held), |held| held.contains(&key));
        free.unwrap_or_else(PoisonError::into_inner).insert(key.clone());
        KeyGuard(self, key)
    }
}

impl<K: Ord> Drop for KeyGuard<'_, K> {
    fn drop(&mut self) {
        lock(&self.0.held).remove(&self.1);
        self.0.released.notify_all();
    }
}
