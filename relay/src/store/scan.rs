//! Reading a whole log in bounded memory.

use std::io;
use std::ops::ControlFlow;

use framelock_protocol::limits::MAX_MESSAGE_TO_CLIENT;
use framelock_protocol::log::{self, LogError, LogReader, MAX_RECORD, Position, Record};
use framelock_protocol::{Header, Malformed};

use super::LogFile;

/// Bytes of the file in memory at once, unless a record is larger.
const WINDOW: usize = 256 * 1024;

/// A header fits a message, or was never sent.
pub(crate) fn header_of(file: &mut dyn LogFile) -> io::Result<(Header, Position)> {
    log::read_header(&read(file, 0, MAX_MESSAGE_TO_CLIENT)?).map_err(io::Error::other)
}

/// Up to `most` bytes from `offset` on.
fn read(file: &mut dyn LogFile, offset: u64, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (file.size() - offset).min(most as u64) as usize];
    file.read_at(offset, &mut bytes).map(|()| bytes)
}

/// Hands `take` each record with the place after it, and returns where the last one ends.
pub(crate) fn scan(
    file: &mut dyn LogFile,
    place: Position,
    mut take: impl FnMut(Record<'_>, Position) -> Result<(), Malformed>,
) -> io::Result<Position> {
    scan_until(file, place, |record, after| take(record, after).map(ControlFlow::Continue))
}

/// The same, until `take` breaks off.
pub(crate) fn scan_until(
    file: &mut dyn LogFile,
    mut place: Position,
    mut take: impl FnMut(Record<'_>, Position) -> Result<ControlFlow<()>, Malformed>,
) -> io::Result<Position> {
    let mut window = WINDOW;
    loop {
        let bytes = read(file, place.offset, window)?;
        let is_last = place.offset + bytes.len() as u64 == file.size();
        let (mut reader, began) = (LogReader::new(place, &bytes), place);
        let damaged =
            |at: Position, cause| LogError::Damaged { frame: at.frames, offset: at.offset, cause };
        let flaw = loop {
            match reader.next().transpose() {
                Ok(Some(Record::End(_))) if !is_last => {
                    break Some(damaged(place, "bytes follow the end record"));
                }
                Ok(Some(record)) => {
                    let taken = take(record, reader.position());
                    let flow = taken.map_err(|cause| io::Error::other(damaged(place, cause.0)))?;
                    place = reader.position();
                    if flow.is_break() {
                        return Ok(place);
                    }
                }
                other => break other.err(),
            }
        };
        // What looks like damage at a window's edge may be a torn tail in a wider one.
        window = match flaw {
            None if is_last => return Ok(place),
            Some(flaw) if is_last => return Err(io::Error::other(flaw)),
            _ if place != began => WINDOW,
            _ if window <= MAX_RECORD => window * 2,
            flaw => {
                let flaw = flaw.unwrap_or(damaged(place, "zeros stand in place of records"));
                return Err(io::Error::other(flaw));
            }
        };
    }
}
