//! A match's log: appending to it, and reading old frames back for those who catch up.

use std::io;
use std::time::Duration;

use framelock_protocol::frame::FrameRun;
use framelock_protocol::log::{self, LogReader, Position, Record};
use framelock_protocol::{FrameNumber, Header, MatchId, Seat, Time};

use super::recent::Recent;
use crate::{LogFile, Store};

/// Bytes kept in memory while the disk refuses them. At the limit the match ends.
const MAX_UNWRITTEN: usize = 16 << 20;
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// Places in the index. When it is full every other one goes, so it never grows.
const MAX_INDEX: usize = 64;
const FIRST_STRIDE: u32 = 256;
/// Notes in one match. Later ones are left out, so that reconnecting cannot fill a disk.
const MAX_NOTES: u32 = 4096;
/// Bytes of the log read for one message, unless a single record is larger.
const READ_SIZE: usize = 4096;

pub(super) struct Journal {
    match_id: MatchId,
    file: Box<dyn LogFile>,
    end: Position,
    /// The end of the log, which the file does not have yet.
    unwritten: Vec<u8>,
    /// Set while the disk is failing.
    retry_at: Option<Time>,
    /// The place of every `stride`th frame.
    index: Vec<Position>,
    stride: u32,
    notes: u32,
    pub(super) recent: Recent,
}

impl Journal {
    pub(super) fn create(store: &mut dyn Store, header: &Header) -> io::Result<Self> {
        let mut start = Vec::new();
        let end = log::write_header(header, &mut start);
        Ok(Self {
            match_id: header.match_id,
            file: store.create(header, &start)?,
            end,
            unwritten: Vec::new(),
            retry_at: None,
            index: vec![end],
            stride: FIRST_STRIDE,
            notes: 0,
            recent: Recent::new(),
        })
    }

    /// How many frames are closed.
    pub(super) fn frames(&self) -> FrameNumber {
        self.end.frames
    }

    pub(super) fn is_written(&self) -> bool {
        self.unwritten.is_empty()
    }

    pub(super) fn is_overflowing(&self) -> bool {
        self.unwritten.len() >= MAX_UNWRITTEN
    }

    /// Adds a record. It reaches the file at the next [`flush`](Self::flush).
    pub(super) fn push(&mut self, record: &Record<'_>) {
        self.end.write(record, &mut self.unwritten);
        let Record::Frame(frame) = record else { return };
        self.recent.push(frame);
        if self.end.frames.0.is_multiple_of(self.stride) {
            self.index.push(self.end);
            if self.index.len() > MAX_INDEX {
                self.stride *= 2;
                self.index.retain(|place| place.frames.0.is_multiple_of(self.stride));
            }
        }
    }

    pub(super) fn note(&mut self, seat: Seat, text: String) {
        if self.notes < MAX_NOTES {
            self.notes += 1;
            self.push(&Record::Note(seat, text));
        }
    }

    pub(super) fn flush(&mut self, now: Time) {
        if self.is_written() || self.retry_at.is_some_and(|at| now < at) {
            return;
        }
        match self.file.append(&self.unwritten) {
            Ok(()) if self.retry_at.take().is_some() => {
                tracing::info!(match_id = %self.match_id, "the log is being written again");
                self.unwritten = Vec::new();
            }
            Ok(()) => self.unwritten.clear(),
            Err(error) => {
                if self.retry_at.replace(now + RETRY_INTERVAL).is_none() {
                    let match_id = self.match_id;
                    tracing::error!(%match_id, %error, "cannot write the log; playing on from memory");
                }
            }
        }
    }

    /// Reads one piece of the log toward frame `from` and past it, and adds the frames from
    /// `from` on to `run`. Returns the bytes read.
    ///
    /// `cursor` remembers where the last piece ended, so that the next needs no search.
    pub(super) fn read(
        &mut self,
        cursor: &mut Position,
        from: FrameNumber,
        run: &mut Vec<u8>,
    ) -> io::Result<usize> {
        let indexed = self.index[(from.0 / self.stride) as usize];
        if cursor.frames > from || cursor.offset < indexed.offset {
            *cursor = indexed;
        }
        let left = usize::try_from(self.end.offset - cursor.offset).unwrap_or(usize::MAX);
        let mut size = READ_SIZE;
        loop {
            let piece = self.piece(cursor.offset, size.min(left))?;
            let mut reader = LogReader::new(*cursor, &piece);
            while let Some(record) = reader.next().transpose().map_err(io::Error::other)? {
                if let Record::Frame(frame) = record
                    && reader.position().frames > from
                {
                    FrameRun::push(run, frame);
                }
            }
            if reader.position() != *cursor {
                *cursor = reader.position();
                return Ok(piece.len());
            }
            if size >= left {
                return Err(io::Error::other("the file has changed under the relay"));
            }
            size *= 4;
        }
    }

    fn piece(&mut self, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let written = self.end.offset - self.unwritten.len() as u64;
        let mut piece = vec![0; written.saturating_sub(offset).min(size as u64) as usize];
        if !piece.is_empty() {
            self.file.read_at(offset, &mut piece)?;
        }
        let skipped = offset.saturating_sub(written) as usize;
        piece.extend_from_slice(&self.unwritten[skipped..][..size - piece.len()]);
        Ok(piece)
    }
}
