//! Decodes records, and tells a torn tail (an append that a crash cut short) from damage.

use serde::de::DeserializeOwned;

use super::{
    FORMAT_VERSION, LONG, LONG_HEAD, LONG_TAIL, MAGIC, MAX_RECORD, Position, Record, crc, kind,
};
use crate::desync::Report;
use crate::limits::MAX_FRAME;
use crate::{FrameNumber, Header, PanicReport, codec};

const UNDECODABLE: &str = "a record's fields do not decode";
const BAD_LENGTH: &str = "a record's length fails its check";

/// Why a file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LogError {
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// The file does not begin with the `.flk` signature.
    #[error("this is not a Framelock match: it does not begin with the .flk signature")]
    NotAMatch,
    /// The file is in a format version that this build does not know.
    #[error("the file is in format version {0}, and this build reads version {FORMAT_VERSION}")]
    OtherFormat(u16),
    /// The file ends inside its header.
    #[error("the file ends inside its header")]
    HeaderCutShort,
    /// The header is damaged. The text says how.
    #[error("the header is damaged: {0}")]
    HeaderDamaged(String),
    /// A record is damaged.
    #[error("the file is damaged at frame {frame} (byte {offset}): {cause}")]
    Damaged {
        /// The first frame that cannot be read.
        frame: FrameNumber,
        /// Where the damaged record begins.
        offset: u64,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// The file holds a required record of a kind that this build does not know.
    #[error("the file needs a newer build: a record at frame {frame} is of unknown kind {kind}")]
    UnknownRecord {
        /// The first frame that cannot be read.
        frame: FrameNumber,
        /// The record's kind.
        kind: u8,
    },
}

/// Reads a file's header, and returns it with the position of the first record.
pub fn read_header(file: &[u8]) -> Result<(Header, Position), LogError> {
    if file.is_empty() {
        return Err(LogError::Empty);
    }
    let Some(rest) = file.strip_prefix(&MAGIC) else {
        let cut = MAGIC.starts_with(file);
        return Err(if cut { LogError::HeaderCutShort } else { LogError::NotAMatch });
    };
    let (version, rest) = rest.split_first_chunk().ok_or(LogError::HeaderCutShort)?;
    match u16::from_le_bytes(*version) {
        FORMAT_VERSION => {}
        other => return Err(LogError::OtherFormat(other)),
    }
    let damaged = |cause: &str| LogError::HeaderDamaged(cause.to_owned());
    let raw = match Raw::read(0, rest) {
        Ok(raw) if raw.kind == kind::HEADER => raw,
        Ok(_) => return Err(damaged("another record stands in its place")),
        Err(Flaw::Short) => return Err(LogError::HeaderCutShort),
        Err(Flaw::Bad { cause, .. }) => return Err(damaged(cause)),
    };
    let header: Header = payload(raw.payload).map_err(damaged)?;
    header.check().map_err(|invalid| damaged(&invalid.0))?;
    let offset = (file.len() - rest.len() + raw.size) as u64;
    let frames = header.first_frame();
    Ok((header, Position { offset, frames, checksum: 0 }))
}

/// Whether a file whose last bytes are `tail` has an end record, judging by its framing alone.
/// The last 8 KiB are enough.
pub fn has_end(tail: &[u8]) -> bool {
    (0..tail.len()).any(|start| {
        let rest = &tail[start..];
        long_head(rest).is_ok_and(|(kind, length)| {
            kind == kind::END && LONG_HEAD + length + LONG_TAIL == rest.len()
        })
    })
}

/// Reads records until its bytes run out, or until the first error.
pub struct LogReader<'a> {
    rest: &'a [u8],
    position: Position,
    failed: bool,
}

impl<'a> LogReader<'a> {
    /// Reads `bytes`, which start at `position` in the file. They need not reach its end.
    pub fn new(position: Position, bytes: &'a [u8]) -> Self {
        Self { rest: bytes, position, failed: false }
    }

    /// Reads a whole file's header, and returns a reader of the records after it.
    pub fn open(file: &'a [u8]) -> Result<(Header, Self), LogError> {
        let (header, start) = read_header(file)?;
        Ok((header, Self::new(start, &file[start.offset as usize..])))
    }

    /// The position after the last record that was returned.
    pub fn position(&self) -> Position {
        self.position
    }

    /// How many bytes are not yet read. If the reader ended without an error, they are the torn
    /// tail.
    pub fn unread(&self) -> usize {
        self.rest.len()
    }

    /// If the bytes ran out inside a record that is not a frame, the position after that record. A
    /// caller that wants only frames can then skip a large keyframe without fetching it.
    pub fn after_next(&self) -> Option<Position> {
        let (_, length) = long_head(self.rest).ok().filter(|&(kind, _)| kind != kind::FRAME)?;
        let offset = self.position.offset + (LONG_HEAD + length + LONG_TAIL) as u64;
        Some(Position { offset, ..self.position })
    }

    fn read(&mut self) -> Result<Option<Record<'a>>, LogError> {
        let Position { frames: frame, offset, checksum } = self.position;
        let damaged = |cause| LogError::Damaged { frame, offset, cause };
        let raw = match Raw::read(checksum, self.rest) {
            Ok(raw) => raw,
            Err(Flaw::Short) => return Ok(None),
            Err(Flaw::Bad { size, .. }) if zero_filled(self.rest, size) => return Ok(None),
            Err(Flaw::Bad { cause, .. }) => return Err(damaged(cause)),
        };
        let bytes = raw.payload;
        let record = match raw.kind {
            kind::FRAME if bytes.len() > MAX_FRAME => Err("the frame is over the size limit"),
            kind::FRAME => Ok(Record::Frame(bytes)),
            kind::HEADER => Err("there is a second header"),
            kind::END if raw.size < self.rest.len() => Err("bytes follow the end record"),
            kind::END => payload(bytes).map(Record::End),
            kind::HASH => payload(bytes).map(Record::Hash),
            kind::DISSENT => payload(bytes).map(|(seat, state)| Record::Dissent(seat, state)),
            kind::NOTE => payload(bytes).map(|(seat, text)| Record::Note(seat, text)),
            kind::KEYFRAME => match codec::decode(bytes) {
                Ok((label, snapshot)) => Ok(Record::Keyframe(label, snapshot)),
                Err(_) => Err(UNDECODABLE),
            },
            kind::DESYNC => match payload::<Report>(bytes) {
                Ok(report) if report.check().is_ok() => Ok(Record::Desync(report)),
                _ => Err(UNDECODABLE),
            },
            kind::MEMO => payload(bytes).map(Record::Memo),
            kind::RETRACTION => payload(bytes).map(Record::Retraction),
            kind::SUBSTITUTE_WAIT => payload(bytes).map(Record::SubstituteWait),
            kind::RESERVATION => payload(bytes).map(|(seat, it)| Record::Reservation(seat, it)),
            kind::SHARED_LINK => payload(bytes).map(|(seat, it)| Record::SharedLink(seat, it)),
            kind::FORMER_NAMES => payload(bytes).map(Record::FormerNames),
            kind::PANIC => match payload::<PanicReport>(bytes) {
                Ok(report) if report.panic.check().is_ok() => Ok(Record::Panic(report)),
                _ => Err(UNDECODABLE),
            },
            kind if kind & kind::SKIPPABLE != 0 => Ok(Record::Unknown(kind, bytes)),
            kind => return Err(LogError::UnknownRecord { frame, kind }),
        };
        let record = record.map_err(damaged)?;
        self.position.pass(&record, raw.size, raw.checksum);
        self.rest = &self.rest[raw.size..];
        Ok(Some(record))
    }
}

impl<'a> Iterator for LogReader<'a> {
    type Item = Result<Record<'a>, LogError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        self.read().inspect_err(|_| self.failed = true).transpose()
    }
}

/// Whether a bad record of `size` bytes runs into zeros that last to the end of the file. Some file
/// systems leave an append like that after a power cut. No record begins with two zeros, so a
/// complete file with a damaged last record never looks the same.
fn zero_filled(rest: &[u8], size: usize) -> bool {
    let written = rest.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    written == 0 || (written < size && rest.len() >= size + 2)
}

fn payload<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, &'static str> {
    codec::decode(bytes).map(|(value, _)| value).map_err(|_| UNDECODABLE)
}

/// A record whose framing and checksum are right.
struct Raw<'a> {
    kind: u8,
    payload: &'a [u8],
    size: usize,
    checksum: u32,
}

enum Flaw {
    /// The bytes end inside the record.
    Short,
    /// The first `size` bytes cannot be a record.
    Bad { size: usize, cause: &'static str },
}

impl<'a> Raw<'a> {
    fn read(seed: u32, bytes: &'a [u8]) -> Result<Self, Flaw> {
        let &[first, guard] = bytes.first_chunk().ok_or(Flaw::Short)?;
        if guard != !first {
            return Err(Flaw::Bad { size: 2, cause: BAD_LENGTH });
        }
        let (kind, head, length, check) = if first == LONG {
            let (kind, length) = long_head(bytes)?;
            (kind, LONG_HEAD, length, LONG_TAIL)
        } else {
            (kind::FRAME, 2, first.into(), 2)
        };
        let size = head + length + check;
        let (covered, stored) = bytes.get(..size).ok_or(Flaw::Short)?.split_at(head + length);
        let checksum = crc(seed, covered);
        if *stored != checksum.to_le_bytes()[..check] {
            return Err(Flaw::Bad { size, cause: "a record's checksum is wrong" });
        }
        Ok(Self { kind, payload: &covered[head..], size, checksum })
    }
}

/// The kind and the payload's length of the long record that `bytes` begin with.
fn long_head(bytes: &[u8]) -> Result<(u8, usize), Flaw> {
    let head: &[u8; LONG_HEAD] = bytes.first_chunk().ok_or(Flaw::Short)?;
    let length = u32::from_le_bytes([head[3], head[4], head[5], head[6]]) as usize;
    let is_sound = head[..2] == [LONG, !LONG]
        && head[7..] == (crc(0, &head[..7]) as u16).to_le_bytes()
        && length <= MAX_RECORD;
    is_sound.then_some((head[2], length)).ok_or(Flaw::Bad { size: LONG_HEAD, cause: BAD_LENGTH })
}
