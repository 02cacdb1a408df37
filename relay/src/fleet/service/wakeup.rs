//! A thread's sleep, which others can end.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Wake;
use std::time::Duration;

use crate::store::lock;

#[derive(Default)]
pub(super) struct Wakeup {
    is_woken: Mutex<bool>,
    changed: Condvar,
}

impl Wakeup {
    /// True if it was woken, during this sleep or since the last.
    pub(super) fn sleep(&self, most: Duration) -> bool {
        let waited = self.changed.wait_timeout_while(lock(&self.is_woken), most, |it| !*it);
        std::mem::take(&mut waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        *lock(&self.is_woken) = true;
        self.changed.notify_one();
    }
}
