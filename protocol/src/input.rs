//! The bytes of a held input, and their delta encoding.

use std::ops::Deref;

use arrayvec::ArrayVec;
use serde::{Deserialize, Serialize};

use crate::Malformed;
use crate::bytes::{Reader, put_blob, put_varint, varint_size};
use crate::limits::MAX_INPUT;

/// An encoded input, stored inline. An empty one means the neutral input.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputBytes(ArrayVec<u8, MAX_INPUT>);

// `ArrayVec` would clone it a byte at a time.
impl Clone for InputBytes {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self).unwrap_or_default()
    }
}

impl InputBytes {
    /// `None` if `bytes` is longer than [`MAX_INPUT`].
    #[inline]
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let mut input = Self::default();
        input.0.try_extend_from_slice(bytes).ok().map(|()| input)
    }

    /// Applies a change. A patch's bytes past the end of the input are ignored.
    #[inline]
    pub fn apply(&mut self, change: InputChange<'_>) {
        let Some(mut mask) = change.mask else {
            self.0.clear();
            self.0.try_extend_from_slice(change.bytes).expect("checked when it was read");
            return;
        };
        for &byte in change.bytes {
            if let Some(place) = self.0.get_mut(mask.trailing_zeros() as usize) {
                *place = byte;
            }
            mask &= mask - 1;
        }
    }

    /// Writes the shorter of two forms: `tag + 1` and a patch against `old`, or `tag` and all
    /// bytes.
    pub(crate) fn put_change(&self, old: &Self, tag: u64, out: &mut Vec<u8>) {
        let differing = || (0..self.len()).filter(|&at| self[at] != old[at]);
        if self.len() == old.len() {
            let mask = differing().fold(0_u64, |mask, at| mask | 1 << at);
            if varint_size(mask) + (mask.count_ones() as usize) < 1 + self.len() {
                put_varint(out, tag + 1);
                put_varint(out, mask);
                out.extend(differing().map(|at| self[at]));
                return;
            }
        }
        put_varint(out, tag);
        put_blob(out, self);
    }
}

impl Deref for InputBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// A new input, or a patch to the one before it. See [`InputBytes::apply`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputChange<'a> {
    /// For a patch, one bit for each byte of the input that `bytes` replaces.
    mask: Option<u64>,
    bytes: &'a [u8],
}

impl<'a> InputChange<'a> {
    /// Reads what follows a `tag` written by [`InputBytes::put_change`].
    #[inline]
    pub(crate) fn read(tag: u64, reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        if tag & 1 == 0 {
            return Ok(Self { mask: None, bytes: reader.blob(MAX_INPUT)? });
        }
        let mask: u64 = reader.varint()?;
        Ok(Self { mask: Some(mask), bytes: reader.take(mask.count_ones() as usize)? })
    }
}
