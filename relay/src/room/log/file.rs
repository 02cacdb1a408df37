//! A log's bytes: those in its file, and those at its end that are in memory.
//!
//! Nothing here waits for the disk. An [`Append`] is handed out, and comes back with its result.

use std::io;
use std::task::Poll;
use std::time::Duration;

use framelock_protocol::log::{self, End, EndReason, Position, Record};
use framelock_protocol::{Header, MatchId, Time};

use super::durability::{Clearance, Durability, Hold};
use super::spool::{Spool, shrink_after_burst};
use crate::room::context::Context;
use crate::store::{Append, ReadAhead, SharedFile, Task};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const SYNC_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// What a retry writes, so that a disk which is still failing costs no large copy.
const RETRY_SIZE: usize = 64 * 1024;
/// A file of which no read has returned for this long counts as unreadable.
const READ_TIMEOUT: Duration = Duration::from_secs(1);
/// After a failed read, how long the file is left alone, and how long written bytes are kept in
/// memory in its stead.
const UNREAD_FOR: Duration = Duration::from_secs(1);
const KEPT_FOR: Duration = Duration::from_secs(60);

pub(super) struct BufferedFile {
    match_id: MatchId,
    handle: Handle,
    spool: Spool,
    /// Where the file ends. If the spool has dropped bytes after it, the file can never be whole,
    /// and is only given an end record.
    written: Position,
    /// The append under way: when it was handed out, and where it brings the file. That is
    /// `None` for the end record of a file that fell behind.
    appending: Option<(Time, Option<Position>)>,
    /// Set while writes fail.
    retry_at: Option<Time>,
    sync_check_at: Time,
    read_failed_at: Option<Time>,
    /// Whether a file that fell behind has its end record.
    is_closed: bool,
    durability: Durability,
    spare: Vec<u8>,
}

enum Handle {
    Missing,
    Creating(Time, Task<io::Result<SharedFile>>),
    Open(SharedFile),
}

/// One client's state while it reads the file.
#[derive(Default)]
pub(in crate::room) struct Reader {
    read_ahead: ReadAhead,
    /// Since when it has waited with no read of the file returning, and how many had by then.
    waiting_since: Option<(Time, u64)>,
}

/// Why a read gave nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::room) enum Unread {
    /// The disk has been asked, and the room is advanced when it answers.
    Pending,
    Failed,
}

impl BufferedFile {
    /// For a log that ends at `end`. With no `file`, [`advance`](Self::advance) creates one.
    pub(super) fn new(
        match_id: MatchId,
        file: Option<SharedFile>,
        end: Position,
        limit: usize,
    ) -> Self {
        let mut durability = Durability::new(match_id);
        if file.is_some() {
            durability.handle_written(end.offset, Duration::ZERO);
        }
        Self {
            match_id,
            handle: file.map_or(Handle::Missing, Handle::Open),
            spool: Spool::new(end, limit),
            written: end,
            appending: None,
            retry_at: None,
            sync_check_at: Time::ZERO,
            read_failed_at: None,
            is_closed: false,
            durability,
            spare: Vec::new(),
        }
    }

    pub(super) fn end(&self) -> Position {
        self.spool.end()
    }

    pub(super) fn exists(&self) -> bool {
        matches!(self.handle, Handle::Open(_))
    }

    pub(super) fn has_failed_to_create(&self) -> bool {
        !self.exists() && self.retry_at.is_some()
    }

    /// Whether the file has all that it will get of the records so far.
    pub(super) fn is_written(&self) -> bool {
        self.exists() && (self.written == self.end() || self.is_closed)
    }

    pub(super) fn is_durable(&self) -> bool {
        self.durability.is_durable()
    }

    pub(super) fn hold(&self, now: Time) -> Option<Hold> {
        self.durability.hold(now, self.end().offset)
    }

    pub(super) fn clear(&mut self, now: Time, hold: Hold) -> Option<Clearance> {
        self.durability.clear(now, hold)
    }

    /// The first position that can be read, if the file cannot be used.
    pub(super) fn floor(&self, now: Time) -> Option<Position> {
        (self.is_behind() || self.has_failed_a_read(now, UNREAD_FOR)).then_some(self.spool.start())
    }

    fn is_behind(&self) -> bool {
        self.written.offset < self.spool.start().offset
    }

    fn has_failed_a_read(&self, now: Time, within: Duration) -> bool {
        self.read_failed_at.is_some_and(|at| now < at + within)
    }

    pub(super) fn push(&mut self, record: &Record<'_>) {
        let was_behind = self.is_behind();
        self.spool.push(record);
        if self.is_behind() && !was_behind {
            let (match_id, frames) = (self.match_id, self.written.frames.0);
            tracing::error!(%match_id, frames, "the log's buffer is full; the rest of the match is not recorded");
        }
    }

    /// Creates the file if it has none, and checks that it is being synced if it has.
    pub(super) fn advance(&mut self, cx: &mut Context<'_>, header: &Header) {
        if matches!(self.handle, Handle::Missing) && self.retry_at.is_none_or(|at| cx.now >= at) {
            let mut start = Vec::new();
            log::write_header(header, &mut start);
            self.handle = Handle::Creating(cx.now, cx.env.storage.create(cx.waker, header, start));
        }
        match &self.handle {
            Handle::Creating(since, task) => match task.take() {
                Some(Ok(file)) => {
                    self.durability.handle_written(self.written.offset, cx.now.since(*since));
                    (self.handle, self.retry_at) = (Handle::Open(file), None);
                }
                Some(Err(error)) => {
                    self.handle = Handle::Missing;
                    self.handle_write_error(cx, &error);
                }
                None => {}
            },
            Handle::Open(file) if cx.now >= self.sync_check_at => {
                if let Some(is_syncing) = file.is_syncing() {
                    self.sync_check_at = cx.now + SYNC_CHECK_INTERVAL;
                    self.durability.handle_sync_status(is_syncing);
                }
            }
            _ => {}
        }
    }

    pub(super) fn wants_append(&self, now: Time) -> bool {
        self.exists()
            && !self.is_written()
            && self.appending.is_none()
            && self.retry_at.is_none_or(|at| now >= at)
    }

    pub(super) fn take_append(&mut self, now: Time) -> Option<Append> {
        let (Handle::Open(file), true) = (&self.handle, self.wants_append(now)) else {
            return None;
        };
        let until = match self.retry_at {
            _ if self.is_behind() => None,
            Some(_) => Some(self.spool.boundary(self.written, RETRY_SIZE)),
            None => Some(self.end()),
        };
        let mut bytes = std::mem::take(&mut self.spare);
        match until {
            Some(until) => bytes.extend(self.spool.bytes(self.written.offset, until.offset)),
            None => {
                let end = End { reason: EndReason::StorageFailed, outcome: None };
                { self.written }.write(&Record::End(end), &mut bytes);
                self.durability.handle_gap();
            }
        }
        self.appending = Some((now, until));
        Some(file.append(bytes))
    }

    pub(super) fn finish_append(&mut self, cx: &mut Context<'_>, append: Append) {
        let Some((since, until)) = self.appending.take() else { return };
        let (result, mut bytes) = append.finish();
        let used = bytes.len();
        bytes.clear();
        shrink_after_burst(&mut bytes, used);
        self.spare = bytes;
        match (result, until) {
            (Err(error), _) => self.handle_write_error(cx, &error),
            (Ok(()), None) => self.is_closed = true,
            (Ok(()), Some(until)) => {
                (self.written, self.retry_at) = (until, None);
                self.durability.handle_written(until.offset, cx.now.since(since));
                if !self.is_behind() && !self.has_failed_a_read(cx.now, KEPT_FOR) {
                    self.spool.forget_before(until);
                }
            }
        }
    }

    fn handle_write_error(&mut self, cx: &mut Context<'_>, error: &io::Error) {
        cx.env.counters.failed_writes += 1;
        self.retry_at = Some(cx.now + RETRY_INTERVAL);
        self.durability.handle_error(error);
    }

    /// The `size` bytes from `offset` on, which the log must have. It may give fewer, up to the
    /// end of a record.
    pub(super) fn read(
        &mut self,
        cx: &Context<'_>,
        reader: &mut Reader,
        offset: u64,
        size: usize,
    ) -> Result<Vec<u8>, Unread> {
        let (in_memory, end) = (self.spool.start().offset, offset + size as u64);
        if offset >= in_memory {
            return Ok(self.spool.bytes(offset, end).to_vec());
        }
        let (Handle::Open(file), None) = (&self.handle, self.floor(cx.now)) else {
            return Err(Unread::Failed);
        };
        let (storage, range) = ((&cx.env.storage, cx.waker), offset..end.min(in_memory));
        let waiting = reader.waiting_since.take().filter(|&(_, reads)| reads == file.reads());
        let (since, reads) = waiting.unwrap_or((cx.now, file.reads()));
        let error = match reader.read_ahead.read(storage, (file, in_memory), range) {
            Poll::Ready(Ok(mut piece)) => {
                if offset + piece.len() as u64 == in_memory {
                    piece.extend_from_slice(self.spool.bytes(in_memory, end));
                }
                return Ok(piece);
            }
            Poll::Ready(Err(error)) => error,
            Poll::Pending => {
                reader.waiting_since = Some((since, reads));
                if cx.now < since + READ_TIMEOUT {
                    return Err(Unread::Pending);
                }
                io::ErrorKind::TimedOut.into()
            }
        };
        self.handle_read_error(cx.now, &error);
        Err(Unread::Failed)
    }

    pub(super) fn handle_read_error(&mut self, now: Time, error: &io::Error) {
        if !self.has_failed_a_read(now, KEPT_FOR) {
            let match_id = self.match_id;
            tracing::error!(%match_id, %error, "cannot read the log; snapshots stand in for it");
        }
        self.read_failed_at = Some(now);
    }
}
