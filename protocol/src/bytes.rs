//! Reads and writes the packed fields of frames and live datagrams.

use crate::FrameNumber;

/// Bytes that do not follow their format. The text names the first error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

const SHORT: Malformed = Malformed("the bytes end inside a field");

/// A cursor that checks the bounds of every read.
#[derive(Clone, Debug)]
pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    pub(crate) fn take(&mut self, count: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..count).ok_or(SHORT)
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (array, rest) = self.0.split_first_chunk().ok_or(SHORT)?;
        self.0 = rest;
        Ok(*array)
    }

    pub(crate) fn byte(&mut self) -> Result<u8, Malformed> {
        self.0.split_off_first().copied().ok_or(SHORT)
    }

    pub(crate) fn varint<T: TryFrom<u64>>(&mut self) -> Result<T, Malformed> {
        const RANGE: Malformed = Malformed("a number is out of range");
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            if shift == 63 && byte > 1 {
                break;
            }
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return T::try_from(value).map_err(|_| RANGE);
            }
        }
        Err(RANGE)
    }

    pub(crate) fn frame_number(&mut self) -> Result<FrameNumber, Malformed> {
        self.varint().map(FrameNumber)
    }

    /// A number written by [`put_difference`] against the same `base`.
    pub(crate) fn difference(&mut self, base: u32) -> Result<u32, Malformed> {
        let zigzag: u32 = self.varint()?;
        Ok(base.wrapping_add((zigzag >> 1) ^ (zigzag & 1).wrapping_neg()))
    }

    /// Bytes written by [`put_blob`]. More than `limit` of them is an error.
    pub(crate) fn blob(&mut self, limit: usize) -> Result<&'a [u8], Malformed> {
        match self.varint()? {
            length if length <= limit => self.take(length),
            _ => Err(Malformed("a field is longer than its limit")),
        }
    }
}

pub(crate) fn put_varint(out: &mut Vec<u8>, value: impl Into<u64>) {
    let mut value = value.into();
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(crate) fn varint_size(value: u64) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

/// Writes `value` as a zigzag delta, which is short when `value` is near `base` on either side.
pub(crate) fn put_difference(out: &mut Vec<u8>, base: u32, value: u32) {
    let difference = value.wrapping_sub(base).cast_signed();
    put_varint(out, ((difference << 1) ^ (difference >> 31)).cast_unsigned());
}

pub(crate) fn put_blob(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}
