//! The memory that a whole relay gives to large send windows.
//!
//! A stream keeps what it has sent until that is acknowledged, which on a long and fast path is
//! megabytes. Every connection may hold a little. Beyond that they share one budget, and when it is
//! used up, their bulk data waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// What a connection holds without asking.
const FREE: usize = 128 << 10;
const BUDGET: usize = 256 << 20;

/// The bytes that all connections hold beyond what is free.
#[derive(Clone, Default)]
pub(super) struct WindowBudget(Arc<AtomicUsize>);

/// One connection's part of it, until it is dropped.
pub(super) struct WindowShare {
    budget: WindowBudget,
    bytes: usize,
}

impl WindowShare {
    pub(super) fn new(budget: WindowBudget) -> Self {
        Self { budget, bytes: 0 }
    }

    /// Whether a stream that holds `backlog` may take more.
    pub(super) fn allows_more(&self, backlog: usize) -> bool {
        backlog < FREE || self.budget.0.load(Ordering::Relaxed) < BUDGET
    }

    pub(super) fn set_backlog(&mut self, backlog: usize) {
        let bytes = backlog.saturating_sub(FREE);
        if bytes != self.bytes {
            self.budget.0.fetch_add(bytes.wrapping_sub(self.bytes), Ordering::Relaxed);
            self.bytes = bytes;
        }
    }
}

impl Drop for WindowShare {
    fn drop(&mut self) {
        self.set_backlog(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_budget_holds_back_only_large_windows_until_one_shrinks_or_closes() {
        let budget = WindowBudget::default();
        let [mut large, other] = [(); 2].map(|()| WindowShare::new(budget.clone()));
        large.set_backlog(FREE + BUDGET);
        assert!(other.allows_more(FREE - 1) && !other.allows_more(FREE));
        large.set_backlog(BUDGET);
        assert!(other.allows_more(FREE));
        large.set_backlog(FREE + BUDGET);
        drop(large);
        assert!(other.allows_more(FREE));
    }
}
