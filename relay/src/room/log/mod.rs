//! A match's write-ahead log: appending to it, and reading it back for those who catch up.

mod durability;
mod epochs;
mod file;
mod index;
mod recent;
mod snapshot;
mod spool;
mod tags;

use std::io;
use std::ops::Range;

use framelock_protocol::frame::FrameRun;
use framelock_protocol::join::Epoch;
use framelock_protocol::log::{self, LogReader, Memo, Position, Record};
use framelock_protocol::{FrameNumber, Header, Time};

pub(crate) use durability::{Clearance, Hold};
pub(super) use file::{Reader, Unread};
pub(super) use recent::RecentFrames;
pub(super) use snapshot::Snapshot;
pub(super) use tags::Tags;

use super::context::Context;
use crate::store::{Append, SharedFile};
use epochs::Epochs;
use file::BufferedFile;
use index::Index;
use snapshot::Body;

/// Notes in one match, for each run of the relay. Later ones are left out, so that reconnecting
/// cannot fill a disk.
const MAX_NOTES: u32 = 4096;
/// Bytes of the log read for one message, unless a single frame is larger.
const READ_SIZE: usize = 4096;

pub(super) struct Log {
    file: BufferedFile,
    index: Index,
    recent: RecentFrames,
    epochs: Epochs,
    /// Only in a fleet.
    tags: Option<Box<Tags>>,
    notes: u32,
    is_sealed: bool,
}

impl Log {
    /// A log with only its header. [`advance`](Self::advance) creates its file.
    pub(super) fn new(cx: &Context<'_>, header: &Header, start: Position) -> Self {
        let tags = |secret| Tags::new(secret, header.match_id, Epoch::default(), start.frames);
        Self {
            file: BufferedFile::new(header.match_id, None, start, cx.env.config.log_buffer),
            index: Index::new(start),
            recent: RecentFrames::new(start.frames),
            epochs: Epochs::new(),
            tags: cx.env.fleet_secret.map(tags).map(Box::new),
            notes: 0,
            is_sealed: false,
        }
    }

    /// Goes on with a file that ends at `end`, and whose records have all been applied.
    pub(super) fn resume(
        &mut self,
        cx: &Context<'_>,
        header: &Header,
        file: SharedFile,
        end: Position,
    ) {
        self.file = BufferedFile::new(header.match_id, Some(file), end, cx.env.config.log_buffer);
        self.recent.restart(end.frames);
    }

    /// Adds a record, unless the log has its end record. It reaches the file with the next append.
    pub(super) fn push(&mut self, record: &Record<'_>) {
        if let Record::Note(..) = record {
            self.notes = self.notes.saturating_add(1);
            if self.notes > MAX_NOTES {
                return;
            }
        }
        // Here and not in `apply`, since the frames of an earlier epoch need none.
        match (&mut self.tags, record) {
            (Some(tags), Record::Frame(frame)) => tags.push(frame),
            (Some(tags), Record::Memo(Memo::Reopened(epoch))) => {
                tags.begin_epoch(*epoch, self.file.end().frames);
            }
            _ => {}
        }
        if !self.is_sealed {
            self.file.push(record);
        }
    }

    pub(super) fn apply(&mut self, record: &Record<'_>, after: Position) {
        match record {
            Record::Frame(frame) => {
                self.recent.push(frame);
                self.index.add(frame, after);
            }
            Record::Memo(Memo::Reopened(epoch)) => self.epochs.begin(*epoch, after.frames),
            Record::End(_) => self.is_sealed = true,
            _ => {}
        }
    }

    pub(super) fn advance(&mut self, cx: &mut Context<'_>, header: &Header) {
        self.file.advance(cx, header);
    }

    pub(super) fn first_frame(&self) -> FrameNumber {
        self.index.first_frame()
    }

    /// The number of the open frame: all before it are closed.
    pub(super) fn frames(&self) -> FrameNumber {
        self.end().frames
    }

    pub(super) fn has_frames(&self) -> bool {
        self.frames() > self.first_frame()
    }

    pub(super) fn end(&self) -> Position {
        self.file.end()
    }

    pub(super) fn recent(&self) -> &RecentFrames {
        &self.recent
    }

    pub(super) fn tags(&self) -> Option<&Tags> {
        self.tags.as_deref()
    }

    pub(super) fn epoch(&self) -> Epoch {
        self.epochs.current()
    }

    /// Whether it has the first `frames` frames that a client saw in `epoch`.
    pub(super) fn includes(&self, epoch: Epoch, frames: FrameNumber) -> bool {
        self.epochs.has(epoch, frames, self.frames())
    }

    /// The first frame that can be read. Only a failing disk makes it a later one than the first.
    pub(super) fn oldest(&self, now: Time) -> FrameNumber {
        self.file.floor(now).map_or(self.first_frame(), |floor| floor.frames)
    }

    /// About how many bytes it takes to send this many frames.
    pub(super) fn size_of(&self, frames: u32) -> u64 {
        let all = self.frames().since(self.first_frame()).max(1);
        self.index.frame_bytes() * u64::from(frames) / u64::from(all)
    }

    /// Whether it has its end record, in the file or on the way there.
    pub(super) fn is_sealed(&self) -> bool {
        self.is_sealed
    }

    pub(super) fn has_file(&self) -> bool {
        self.file.exists()
    }

    /// Whether the store has refused its file, before any frame was played.
    pub(super) fn cannot_begin(&self) -> bool {
        self.file.has_failed_to_create() && !self.has_frames()
    }

    pub(super) fn is_written(&self) -> bool {
        self.file.is_written()
    }

    pub(super) fn is_durable(&self) -> bool {
        self.file.is_durable()
    }

    pub(super) fn hold(&self, now: Time) -> Option<Hold> {
        self.file.hold(now)
    }

    pub(super) fn clear(&mut self, now: Time, hold: Hold) -> Option<Clearance> {
        self.file.clear(now, hold)
    }

    pub(super) fn wants_append(&self, now: Time) -> bool {
        self.file.wants_append(now)
    }

    pub(super) fn take_append(&mut self, now: Time) -> Option<Append> {
        self.file.take_append(now)
    }

    pub(super) fn finish_append(&mut self, cx: &mut Context<'_>, append: Append) {
        self.file.finish_append(cx, append);
    }

    /// The bytes of `snapshot` in `range`, or as many of them as it has.
    pub(super) fn read_snapshot(
        &mut self,
        cx: &Context<'_>,
        reader: &mut Reader,
        snapshot: &Snapshot,
        range: Range<u32>,
    ) -> Result<Vec<u8>, Unread> {
        let size = (range.end.min(snapshot.size()) - range.start) as usize;
        match snapshot.body() {
            Body::Memory(bytes) => Ok(bytes[range.start as usize..][..size].to_vec()),
            Body::Log(offset) => self.file.read(cx, reader, offset + u64::from(range.start), size),
        }
    }

    /// Reads one piece of the log toward `frames`, which are closed, and adds those of them that
    /// it holds to `run`. Returns the bytes read.
    ///
    /// `cursor` remembers where the last piece ended, so that the next needs no search.
    pub(super) fn read_frames(
        &mut self,
        cx: &Context<'_>,
        (reader, cursor): (&mut Reader, &mut Position),
        frames: Range<FrameNumber>,
        run: &mut Vec<u8>,
    ) -> Result<usize, Unread> {
        let known = [Some(*cursor), Some(self.index.before(frames.start)), self.file.floor(cx.now)];
        let usable = known.into_iter().flatten().filter(|it| it.frames <= frames.start);
        *cursor = usable.max_by_key(|position| position.offset).ok_or(Unread::Failed)?;
        let left = usize::try_from(self.end().offset - cursor.offset).unwrap_or(usize::MAX);
        let mut size = READ_SIZE;
        let error = loop {
            let piece = self.file.read(cx, reader, cursor.offset, size.min(left))?;
            let mut records = LogReader::new(*cursor, &piece);
            if let Err(error) = collect_frames(&mut records, &frames, run) {
                break io::Error::other(error);
            }
            let reached = Some(records.position()).filter(|position| position != cursor);
            if let Some(position) = reached.or_else(|| records.after_next())
                && position.offset <= self.end().offset
            {
                *cursor = position;
                return Ok(piece.len());
            }
            if size >= left {
                break io::Error::other("the file has changed under the relay");
            }
            size = size.saturating_mul(4);
        };
        *reader = Reader::default();
        self.file.handle_read_error(cx.now, &error);
        Err(Unread::Failed)
    }
}

fn collect_frames(
    records: &mut LogReader<'_>,
    frames: &Range<FrameNumber>,
    run: &mut Vec<u8>,
) -> Result<(), log::LogError> {
    while let number = LogReader::position(records).frames
        && number < frames.end
        && let Some(record) = records.next().transpose()?
    {
        if let (Record::Frame(frame), true) = (record, number >= frames.start) {
            FrameRun::push(run, frame);
        }
    }
    Ok(())
}
