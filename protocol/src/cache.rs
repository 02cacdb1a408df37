//! Hints to the CPU's cache.
//!
//! A relay touches each player's state once in a frame, and by then the kernel has pushed it out of
//! the cache. Asking for all of it first makes that one wait for memory in place of many.

use std::ops::Range;

const CACHE_LINE: usize = 64;

/// Starts loading `value`, and does not wait for it. It changes nothing that a program can see.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    prefetch_part(value, 0..size_of_val(value));
}

#[inline]
pub(crate) fn prefetch_part<T: ?Sized>(value: &T, bytes: Range<usize>) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let misalignment = (start.addr() + bytes.start) % CACHE_LINE;
    let first = start.wrapping_add(bytes.start).wrapping_sub(misalignment);
    for line in 0..(bytes.len() + misalignment).div_ceil(CACHE_LINE) {
        branches::prefetch_read_data::<u8, 0>(first.wrapping_add(line * CACHE_LINE));
    }
}
