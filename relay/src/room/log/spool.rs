//! The end of a log, kept in memory until its file has it.

use framelock_protocol::log::{LogReader, Position, Record};

/// Gives back the memory that a burst has left, in a buffer that has just held `used` bytes.
pub(super) fn shrink_after_burst(buffer: &mut Vec<u8>, used: usize) {
    if buffer.capacity() > (4 * used).max(1024) {
        buffer.shrink_to(2 * used);
    }
}

pub(super) struct Spool {
    /// The log from `start` to `end`. At `limit` the older half is dropped, written or not.
    bytes: Vec<u8>,
    limit: usize,
    start: Position,
    end: Position,
}

impl Spool {
    /// For a log that ends at `end`.
    pub(super) fn new(end: Position, limit: usize) -> Self {
        Self { bytes: Vec::new(), limit, start: end, end }
    }

    pub(super) fn start(&self) -> Position {
        self.start
    }

    pub(super) fn end(&self) -> Position {
        self.end
    }

    pub(super) fn push(&mut self, record: &Record<'_>) {
        if self.bytes.len() >= self.limit {
            self.forget_before(self.boundary(self.start, self.bytes.len() / 2));
        }
        self.end.write(record, &mut self.bytes);
    }

    /// The first position that is `size` bytes or more after `from`, or the end.
    pub(super) fn boundary(&self, from: Position, size: usize) -> Position {
        let mut reader = LogReader::new(from, self.bytes(from.offset, self.end.offset));
        while reader.position().offset < from.offset + size as u64 && reader.next().is_some() {}
        reader.position()
    }

    /// The log between two offsets, neither of which is before the start.
    pub(super) fn bytes(&self, from: u64, to: u64) -> &[u8] {
        &self.bytes[(from - self.start.offset) as usize..(to - self.start.offset) as usize]
    }

    pub(super) fn forget_before(&mut self, position: Position) {
        let used = self.bytes.len();
        self.bytes.drain(..(position.offset - self.start.offset) as usize);
        self.start = position;
        if self.bytes.is_empty() {
            shrink_after_burst(&mut self.bytes, used);
        }
    }
}
