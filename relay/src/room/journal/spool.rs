//! A log's bytes: those in its file, and those at its end that are in memory.
//!
//! Nothing here waits for the disk. The file goes out with a [`Write`], which the relay runs
//! before it sends anything, and comes back with the result.

use std::io;
use std::time::Duration;

use framelock_protocol::log::{End, EndReason, LogReader, Position, Record};
use framelock_protocol::{MatchId, Time};

use crate::LogFile;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// What a retry writes, so that a disk which is still failing costs no large copy.
const PROBE: usize = 64 * 1024;
/// After a failed read, how long the file is left alone, and how long written bytes are kept in
/// memory in its stead.
const UNREAD_FOR: Duration = Duration::from_secs(1);
const KEPT_FOR: Duration = Duration::from_secs(60);
/// The room that a buffer keeps after a burst.
const USUAL_CAPACITY: usize = 4096;

pub(super) struct Spool {
    match_id: MatchId,
    /// `None` while a write has it.
    file: Option<Box<dyn LogFile>>,
    /// The log from `start` to `end`. At `limit` the older half goes. If that is not written
    /// yet, the file can never be whole, and is only given an end record.
    bytes: Vec<u8>,
    limit: usize,
    start: Position,
    end: Position,
    written: Position,
    /// Set while writes fail.
    retry_at: Option<Time>,
    read_failed_at: Option<Time>,
    /// Whether a file that fell behind for good has its end record.
    is_closed: bool,
    spare: Vec<u8>,
}

/// An append that is waiting to be made.
pub(crate) struct Write {
    file: Box<dyn LogFile>,
    bytes: Vec<u8>,
    /// Where it brings the file; `None` if it closes one that fell behind.
    until: Option<Position>,
    result: io::Result<()>,
}

impl Write {
    /// Blocks for as long as the disk takes.
    pub(crate) fn run(&mut self) {
        self.result = self.file.append(&self.bytes);
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.result.is_err()
    }
}

impl Spool {
    /// For a file that ends at `end`.
    pub(super) fn new(
        match_id: MatchId,
        file: Box<dyn LogFile>,
        end: Position,
        limit: usize,
    ) -> Self {
        Self {
            match_id,
            file: Some(file),
            bytes: Vec::new(),
            limit,
            start: end,
            end,
            written: end,
            retry_at: None,
            read_failed_at: None,
            is_closed: false,
            spare: Vec::new(),
        }
    }

    pub(super) fn end(&self) -> Position {
        self.end
    }

    /// Whether the file will get nothing more.
    pub(super) fn is_written(&self) -> bool {
        self.written == self.end || self.is_closed
    }

    /// Whether its file keeps up with it.
    #[cfg(feature = "http")]
    pub(super) fn is_durable(&self) -> bool {
        // With its file out on a write, it grows only if that write has stalled.
        let is_stalled = self.file.is_none() && self.end.frames.since(self.written.frames) > 8;
        self.retry_at.is_none() && !self.is_behind() && !is_stalled
    }

    /// The first place that can be read, if the file cannot be used.
    pub(super) fn floor(&self, now: Time) -> Option<Position> {
        (self.is_behind() || self.has_failed_a_read(now, UNREAD_FOR)).then_some(self.start)
    }

    fn is_behind(&self) -> bool {
        self.written.offset < self.start.offset
    }

    fn has_failed_a_read(&self, now: Time, within: Duration) -> bool {
        self.read_failed_at.is_some_and(|at| now < at + within)
    }

    pub(super) fn push(&mut self, record: &Record<'_>) {
        if self.bytes.len() >= self.limit {
            let was_behind = self.is_behind();
            self.forget_before(self.boundary(self.start, self.bytes.len() / 2));
            if self.is_behind() && !was_behind {
                tracing::error!(
                    match_id = %self.match_id,
                    frames = self.written.frames.0,
                    "the log's buffer is full; the rest of the match is not recorded"
                );
            }
        }
        self.end.write(record, &mut self.bytes);
    }

    /// The first place between records that is `size` bytes or more after `from`, or the end.
    fn boundary(&self, from: Position, size: usize) -> Position {
        let mut reader = LogReader::new(from, &self.bytes[self.index_of(from)..]);
        while reader.position().offset < from.offset + size as u64 && reader.next().is_some() {}
        reader.position()
    }

    fn index_of(&self, place: Position) -> usize {
        (place.offset - self.start.offset) as usize
    }

    fn forget_before(&mut self, place: Position) {
        self.bytes.drain(..self.index_of(place));
        self.start = place;
        if self.bytes.is_empty() {
            self.bytes.shrink_to(USUAL_CAPACITY);
        }
    }

    pub(super) fn wants_write(&self, now: Time) -> bool {
        !self.is_written() && self.file.is_some() && self.retry_at.is_none_or(|at| now >= at)
    }

    pub(super) fn take_write(&mut self, now: Time) -> Option<Write> {
        if !self.wants_write(now) {
            return None;
        }
        let mut bytes = std::mem::take(&mut self.spare);
        let until = match self.retry_at {
            _ if self.is_behind() => None,
            Some(_) => Some(self.boundary(self.written, PROBE)),
            None => Some(self.end),
        };
        match until {
            Some(until) => {
                bytes.extend(&self.bytes[self.index_of(self.written)..self.index_of(until)]);
            }
            None => {
                let end = End { reason: EndReason::StorageFailed, outcome: None };
                { self.written }.write(&Record::End(end), &mut bytes);
            }
        }
        Some(Write { file: self.file.take()?, bytes, until, result: Ok(()) })
    }

    pub(super) fn finish_write(&mut self, now: Time, write: Write) {
        let (Write { file, mut bytes, until, result }, match_id) = (write, self.match_id);
        bytes.clear();
        bytes.shrink_to(USUAL_CAPACITY);
        (self.file, self.spare) = (Some(file), bytes);
        match (result, until) {
            (Err(error), _) => {
                if self.retry_at.replace(now + RETRY_INTERVAL).is_none() {
                    tracing::error!(
                        %match_id,
                        %error,
                        "cannot write the log; the match plays on from memory, and is not durable"
                    );
                }
            }
            (Ok(()), None) => self.is_closed = true,
            (Ok(()), Some(until)) => {
                if self.retry_at.take().is_some() {
                    tracing::info!(%match_id, "the log is being written again");
                }
                self.written = until;
                if !self.is_behind() && !self.has_failed_a_read(now, KEPT_FOR) {
                    self.forget_before(until);
                }
            }
        }
    }

    /// The `size` bytes from `offset` on, which the log must have.
    pub(super) fn read(&mut self, now: Time, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let mut piece = vec![0; self.start.offset.saturating_sub(offset).min(size as u64) as usize];
        if !piece.is_empty() {
            if self.floor(now).is_some() {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            let file = self.file.as_mut().ok_or(io::Error::from(io::ErrorKind::WouldBlock));
            let read = file.and_then(|file| file.read_at(offset, &mut piece));
            read.inspect_err(|error| self.distrust_file(now, error))?;
        }
        let skipped = offset.saturating_sub(self.start.offset) as usize;
        piece.extend_from_slice(&self.bytes[skipped..][..size - piece.len()]);
        Ok(piece)
    }

    pub(super) fn distrust_file(&mut self, now: Time, error: &io::Error) {
        if !self.has_failed_a_read(now, KEPT_FOR) {
            let match_id = self.match_id;
            tracing::error!(%match_id, %error, "cannot read the log; snapshots stand in for it");
        }
        self.read_failed_at = Some(now);
    }
}
