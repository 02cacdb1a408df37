//! Encodes records.

use super::{FORMAT_VERSION, LONG, LONG_HEAD, MAGIC, Position, Record, crc, kind};
use crate::{Header, codec};

/// Appends a file's signature and header to `out`, and returns the position of the first record.
pub fn write_header(header: &Header, out: &mut Vec<u8>) -> Position {
    let start = out.len();
    out.extend(MAGIC);
    out.extend(FORMAT_VERSION.to_le_bytes());
    put_long(0, kind::HEADER, out, |out| codec::put(out, header));
    Position { offset: (out.len() - start) as u64, frames: header.first_frame(), checksum: 0 }
}

impl Position {
    /// Appends `record` to `out`, which continues the file from this position, and advances past
    /// it.
    pub fn write(&mut self, record: &Record<'_>, out: &mut Vec<u8>) {
        let start = out.len();
        let seed = self.checksum;
        let checksum = match record {
            Record::Frame(frame) if frame.len() < LONG.into() => put_short(seed, frame, out),
            Record::Frame(frame) => put_long(seed, kind::FRAME, out, |out| out.extend(*frame)),
            Record::Hash(it) => put_long(seed, kind::HASH, out, |out| codec::put(out, it)),
            Record::Retraction(it) => {
                put_long(seed, kind::RETRACTION, out, |out| codec::put(out, it))
            }
            Record::Dissent(seat, state) => {
                put_long(seed, kind::DISSENT, out, |out| codec::put(out, &(seat, state)))
            }
            Record::Note(seat, text) => {
                put_long(seed, kind::NOTE, out, |out| codec::put(out, &(seat, text)))
            }
            Record::Keyframe(label, snapshot) => put_long(seed, kind::KEYFRAME, out, |out| {
                codec::put(out, label);
                out.extend_from_slice(snapshot);
            }),
            Record::Desync(it) => put_long(seed, kind::DESYNC, out, |out| codec::put(out, it)),
            Record::Memo(it) => put_long(seed, kind::MEMO, out, |out| codec::put(out, it)),
            Record::SubstituteWait(ms) => {
                put_long(seed, kind::SUBSTITUTE_WAIT, out, |out| codec::put(out, ms))
            }
            Record::Reservation(seat, player) => {
                put_long(seed, kind::RESERVATION, out, |out| codec::put(out, &(seat, player)))
            }
            Record::SharedLink(seat, extras) => {
                put_long(seed, kind::SHARED_LINK, out, |out| codec::put(out, &(seat, extras)))
            }
            Record::FormerNames(it) => {
                put_long(seed, kind::FORMER_NAMES, out, |out| codec::put(out, it))
            }
            Record::Panic(it) => put_long(seed, kind::PANIC, out, |out| codec::put(out, it)),
            Record::End(end) => put_long(seed, kind::END, out, |out| codec::put(out, end)),
            Record::Unknown(kind, bytes) => put_long(seed, *kind, out, |out| out.extend(*bytes)),
        };
        self.pass(record, out.len() - start, checksum);
    }

    pub(super) fn pass(&mut self, record: &Record<'_>, size: usize, checksum: u32) {
        self.offset += size as u64;
        if let Record::Frame(_) = record {
            self.frames = self.frames + 1;
            self.checksum = checksum;
        }
    }
}

/// Writes a frame with four bytes of framing. The length has its own check, so that a damaged
/// length that points past the end of the file is not mistaken for a torn tail.
fn put_short(seed: u32, frame: &[u8], out: &mut Vec<u8>) -> u32 {
    let start = out.len();
    let length = frame.len() as u8;
    out.extend([length, !length]);
    out.extend_from_slice(frame);
    let checksum = crc(seed, &out[start..]);
    out.extend((checksum as u16).to_le_bytes());
    checksum
}

fn put_long(seed: u32, kind: u8, out: &mut Vec<u8>, payload: impl FnOnce(&mut Vec<u8>)) -> u32 {
    let start = out.len();
    out.extend([LONG, !LONG, kind]);
    out.resize(start + LONG_HEAD, 0);
    payload(out);
    let record = &mut out[start..];
    let length = (record.len() - LONG_HEAD) as u32;
    record[3..7].copy_from_slice(&length.to_le_bytes());
    let guard = crc(0, &record[..7]) as u16;
    record[7..LONG_HEAD].copy_from_slice(&guard.to_le_bytes());
    let checksum = crc(seed, record);
    out.extend(checksum.to_le_bytes());
    checksum
}
