//! A match's log: appending to it, and reading it back for those who catch up.

mod index;
mod spool;

use std::io;
use std::ops::Range;

use framelock_protocol::frame::FrameRun;
use framelock_protocol::log::{self, LONG_TAIL, LogReader, Memo, Position, Record};
use framelock_protocol::snapshot::Label;
use framelock_protocol::{FrameNumber, Header, Seat, Time};

pub(super) use index::Index;
pub(crate) use spool::Write;

use super::recent::Recent;
use crate::LogFile;
use crate::context::Context;
use spool::Spool;

/// Notes in one match, for each run of the relay. Later ones are left out, so that reconnecting
/// cannot fill a disk.
const MAX_NOTES: u32 = 4096;
/// Bytes of the log read for one message, unless a single frame is larger.
const READ_SIZE: usize = 4096;

pub(super) struct Journal {
    spool: Spool,
    index: Index,
    notes: u32,
    /// Whether it has its end record, and so takes no other.
    pub(super) is_sealed: bool,
    pub(super) recent: Recent,
}

impl Journal {
    pub(super) fn create(cx: &mut Context, header: &Header) -> io::Result<Self> {
        let mut start = Vec::new();
        let end = log::write_header(header, &mut start);
        let file = cx.store.create(header, &start)?;
        Ok(Self::open(cx, header, file, end, Index::new(end)))
    }

    /// Goes on with a file that ends at `end`.
    pub(super) fn open(
        cx: &Context,
        header: &Header,
        file: Box<dyn LogFile>,
        end: Position,
        index: Index,
    ) -> Self {
        Self {
            spool: Spool::new(header.match_id, file, end, cx.config.log_buffer),
            index,
            notes: 0,
            is_sealed: false,
            recent: Recent::new(end.frames),
        }
    }

    pub(super) fn first_frame(&self) -> FrameNumber {
        self.index.first_frame()
    }

    /// The number of the open frame: all before it are closed.
    pub(super) fn frames(&self) -> FrameNumber {
        self.end().frames
    }

    pub(super) fn end(&self) -> Position {
        self.spool.end()
    }

    /// The first frame that can be read. Only a failing disk makes it a later one than the first.
    pub(super) fn oldest(&self, now: Time) -> FrameNumber {
        self.spool.floor(now).map_or(self.first_frame(), |floor| floor.frames)
    }

    /// About how many bytes it takes to send this many frames.
    pub(super) fn size_of(&self, frames: u32) -> u64 {
        let all = self.frames().since(self.first_frame()).max(1);
        self.index.frame_bytes() * u64::from(frames) / u64::from(all)
    }

    pub(super) fn is_written(&self) -> bool {
        self.spool.is_written()
    }

    #[cfg(feature = "http")]
    pub(super) fn is_durable(&self) -> bool {
        self.spool.is_durable()
    }

    pub(super) fn wants_write(&self, now: Time) -> bool {
        self.spool.wants_write(now)
    }

    pub(super) fn take_write(&mut self, now: Time) -> Option<Write> {
        self.spool.take_write(now)
    }

    pub(super) fn finish_write(&mut self, now: Time, write: Write) {
        self.spool.finish_write(now, write);
    }

    /// Adds a record. It reaches the file with the next write.
    pub(super) fn push(&mut self, record: &Record<'_>) {
        if self.is_sealed {
            return;
        }
        self.spool.push(record);
        match record {
            Record::Frame(frame) => {
                self.recent.push(frame);
                self.index.add(frame, self.spool.end());
            }
            Record::End(_) => self.is_sealed = true,
            _ => {}
        }
    }

    pub(super) fn memo(&mut self, memo: Memo) {
        self.push(&Record::Memo(memo));
    }

    pub(super) fn note(&mut self, seat: Seat, text: String) {
        if self.notes < MAX_NOTES {
            self.notes += 1;
            self.push(&Record::Note(seat, text));
        }
    }

    /// Adds a keyframe, and returns the offset of its snapshot; `None` if the log is sealed.
    pub(super) fn keyframe(&mut self, label: Label, snapshot: &[u8]) -> Option<u64> {
        self.push(&Record::Keyframe(label, snapshot));
        (!self.is_sealed).then(|| snapshot_offset(self.end(), snapshot))
    }

    /// `None` if the disk will not give them now.
    pub(super) fn bytes(&mut self, now: Time, offset: u64, size: usize) -> Option<Vec<u8>> {
        self.spool.read(now, offset, size).ok()
    }

    /// Reads one piece of the log toward `frames`, which are closed, and adds those of them that
    /// it holds to `run`. Returns the bytes read; `None` if the disk will not give them now.
    ///
    /// `cursor` remembers where the last piece ended, so that the next needs no search.
    pub(super) fn read(
        &mut self,
        now: Time,
        cursor: &mut Position,
        frames: Range<FrameNumber>,
        run: &mut Vec<u8>,
    ) -> Option<usize> {
        let known = [Some(*cursor), Some(self.index.before(frames.start)), self.spool.floor(now)];
        let usable = known.into_iter().flatten().filter(|place| place.frames <= frames.start);
        *cursor = usable.max_by_key(|place| place.offset)?;
        let left = usize::try_from(self.end().offset - cursor.offset).unwrap_or(usize::MAX);
        let mut size = READ_SIZE;
        let error = loop {
            let piece = self.bytes(now, cursor.offset, size.min(left))?;
            let mut reader = LogReader::new(*cursor, &piece);
            if let Err(error) = gather(&mut reader, &frames, run) {
                break io::Error::other(error);
            }
            let reached = Some(reader.position()).filter(|place| place != cursor);
            if let Some(place) = reached.or_else(|| reader.after_next())
                && place.offset <= self.end().offset
            {
                *cursor = place;
                return Some(piece.len());
            }
            if size >= left {
                break io::Error::other("the file has changed under the relay");
            }
            size *= 4;
        };
        self.spool.distrust_file(now, &error);
        None
    }
}

/// Where the snapshot begins in the keyframe that ends at `after`.
pub(super) fn snapshot_offset(after: Position, snapshot: &[u8]) -> u64 {
    after.offset - (snapshot.len() + LONG_TAIL) as u64
}

fn gather(
    reader: &mut LogReader<'_>,
    frames: &Range<FrameNumber>,
    run: &mut Vec<u8>,
) -> Result<(), log::LogError> {
    while let number = LogReader::position(reader).frames
        && number < frames.end
        && let Some(record) = reader.next().transpose()?
    {
        if let (Record::Frame(frame), true) = (record, number >= frames.start) {
            FrameRun::push(run, frame);
        }
    }
    Ok(())
}
