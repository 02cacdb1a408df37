//! The datagrams of live play: inputs and commands to the relay, and frames to the client.
//!
//! None is ever retransmitted. They rely on redundancy: each one repeats the contents of the few
//! before it, so a loss costs one tick.

use arrayvec::ArrayVec;
use serde::{Deserialize, Serialize};

use crate::bytes::{Reader, put_difference, put_varint};
use crate::fleet::Tag;
use crate::frame::{Command, FrameRun};
use crate::{FrameNumber, InputBytes, InputChange, Malformed, Seat, Time, codec};

/// The most input changes in one datagram.
pub const MAX_CHANGES: usize = 32;
/// The most commands in one datagram.
pub const MAX_COMMANDS: usize = 32;
/// The usual redundancy: the fewest datagrams that carry each input change or frame, unless the
/// link is clean.
pub const MIN_COPIES: u8 = 3;
/// The redundancy on a link that has lost nothing for a long time. It still covers a first loss.
pub const CLEAN_COPIES: u8 = 2;
/// The most redundancy that an end can ask for.
pub const MAX_COPIES: u8 = 10;
/// The most bytes that a [`Downlink`] needs in addition to its frames.
pub const DOWNLINK_OVERHEAD: usize = 56;
/// What a tag adds to that.
pub const TAG_SIZE: usize = size_of::<Tag>();

// An uplink's flags. Bits 4 to 6 hold the copies; bit 7 belongs to the link.
const GAP: u8 = 1;
const PING: u8 = 2;
const INPUTS: u8 = 4;
const COMMANDS: u8 = 8;
// A downlink's flags.
const REPORT: u8 = 1;
const TAG: u8 = 2;

/// A live datagram from a client.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uplink<'a> {
    /// The client has every frame before this one.
    pub received: FrameNumber,
    /// How many frames from `received` on the client lacks, although it has seen a later one.
    pub missing: u32,
    /// The redundancy that the client wants: how many datagrams should carry each frame.
    pub copies: u8,
    /// A number for the relay to echo in its next [`Report`].
    pub ping: Option<u8>,
    /// Present exactly when the client is caught up.
    pub inputs: Option<Inputs>,
    /// The sequence number of `commands[0]`. It is present, even if `commands` is empty, while the
    /// client has any command that it has not yet seen in a frame.
    pub first_command: Option<u32>,
    /// Consecutive commands, each with the frame that it is meant for.
    pub commands: ArrayVec<(FrameNumber, Command<'a>), MAX_COMMANDS>,
}

/// A client's input for every frame that it has not yet received. It can be decoded without any
/// earlier datagram.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// The last change holds at least through this frame.
    pub through: FrameNumber,
    /// The client's estimate of how many milliseconds before that frame closes it sent this.
    pub lead_ms: u16,
    /// Each input with the first frame that it is for, oldest first, none after `through`.
    pub changes: ArrayVec<(FrameNumber, InputBytes), MAX_CHANGES>,
}

impl<'a> Uplink<'a> {
    /// Replaces `out` with the datagram's plaintext.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.clear();
        out.push((self.copies.clamp(MIN_COPIES, MAX_COPIES) - MIN_COPIES) << 4);
        put_varint(out, self.received.0);
        // The flags cannot say it, so an empty gap does. A relay that ignores that sends three.
        if self.missing > 0 || self.copies == CLEAN_COPIES {
            out[0] |= GAP;
            put_varint(out, self.missing);
        }
        if let Some(ping) = self.ping {
            out[0] |= PING;
            out.push(ping);
        }
        if let Some(inputs) = &self.inputs {
            out[0] |= INPUTS;
            inputs.put(self.received, out);
        }
        if let Some(first_command) = self.first_command {
            out[0] |= COMMANDS;
            put_varint(out, first_command);
            for (frame, command) in &self.commands {
                put_difference(out, self.received.0, frame.0);
                command.put(*frame, out);
            }
        }
    }

    /// Reads a datagram's plaintext.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut uplink = Self::default();
        uplink.read(bytes, FrameNumber(0)).map(|()| uplink)
    }

    /// Whether a datagram's plaintext says that frames are missing. It reads no further.
    pub fn reports_gap(bytes: &[u8]) -> bool {
        let mut reader = Reader::new(bytes);
        reader.byte().is_ok_and(|flags| flags & GAP != 0)
            && reader.frame_number().is_ok()
            && reader.varint::<u32>().is_ok_and(|missing| missing > 0)
    }

    /// Like [`decode`](Self::decode), but in place, because an uplink is too large to move for
    /// every datagram. Of the input changes before frame `known`, only the last is kept.
    pub fn read(&mut self, bytes: &'a [u8], known: FrameNumber) -> Result<(), Malformed> {
        let mut reader = Reader::new(bytes);
        let flags = reader.byte()?;
        let received = reader.frame_number()?;
        (self.received, self.copies) = (received, (flags >> 4 & 7) + MIN_COPIES);
        (self.missing, self.ping, self.inputs, self.first_command) = (0, None, None, None);
        self.commands.clear();
        if flags & GAP != 0 {
            self.missing = reader.varint()?;
            if self.missing == 0 {
                self.copies = CLEAN_COPIES;
            }
        }
        if flags & PING != 0 {
            self.ping = Some(reader.byte()?);
        }
        if flags & INPUTS != 0 {
            self.inputs.get_or_insert_default().read(received, known, &mut reader)?;
        }
        if flags & COMMANDS != 0 {
            self.first_command = Some(reader.varint()?);
            while !reader.is_empty() {
                let frame = FrameNumber(reader.difference(received.0)?);
                let command = (frame, Command::read(frame, &mut reader)?);
                let pushed = self.commands.try_push(command);
                pushed.map_err(|_| Malformed("a datagram holds too many commands"))?;
            }
        }
        match reader.is_empty() {
            true => Ok(()),
            false => Err(Malformed("bytes follow the last field")),
        }
    }
}

/// On a link with several players, a datagram holds uplinks of some of them, in rising order. Two
/// bytes follow each: its length, and which player's it is.
pub mod shared {
    use crate::Malformed;

    /// The bytes that follow an uplink.
    pub const TRAILER: usize = 2;

    /// Appends the uplink of the link's player number `player`.
    pub fn push(datagram: &mut Vec<u8>, player: usize, uplink: &[u8]) {
        datagram.extend_from_slice(uplink);
        datagram.extend(((uplink.len() << 3 | player) as u16).to_le_bytes());
    }

    /// Takes the last uplink off a datagram. Its player's number must be under `below`.
    pub fn pop<'a>(datagram: &mut &'a [u8], below: usize) -> Result<(usize, &'a [u8]), Malformed> {
        const BAD: Malformed = Malformed("a shared datagram's trailer is wrong");
        let (rest, trailer) = datagram.split_last_chunk().ok_or(BAD)?;
        let trailer = usize::from(u16::from_le_bytes(*trailer));
        let start = rest.len().checked_sub(trailer >> 3).filter(|_| trailer & 7 < below);
        let (rest, uplink) = rest.split_at(start.ok_or(BAD)?);
        *datagram = rest;
        Ok((trailer & 7, uplink))
    }
}

impl Inputs {
    fn put(&self, received: FrameNumber, out: &mut Vec<u8>) {
        put_difference(out, received.0, self.through.0);
        put_varint(out, self.lead_ms);
        out.push(self.changes.len() as u8);
        let mut previous = &InputBytes::default();
        for (frame, input) in &self.changes {
            input.put_change(previous, u64::from(self.through.since(*frame)) << 1, out);
            previous = input;
        }
    }

    fn read(
        &mut self,
        received: FrameNumber,
        known: FrameNumber,
        reader: &mut Reader<'_>,
    ) -> Result<(), Malformed> {
        self.through = FrameNumber(reader.difference(received.0)?);
        self.lead_ms = reader.varint()?;
        let count = reader.byte()?;
        if usize::from(count) > MAX_CHANGES {
            return Err(Malformed("a datagram holds too many input changes"));
        }
        for _ in 0..count {
            let tag: u64 = reader.varint()?;
            let change = InputChange::read(tag, reader)?;
            let frame = u64::from(self.through.0)
                .checked_sub(tag >> 1)
                .map(|frame| FrameNumber(frame as u32))
                .filter(|frame| self.changes.last().is_none_or(|(last, _)| last < frame))
                .ok_or(Malformed("the input changes are not in frame order"))?;
            if frame >= known || self.changes.is_empty() {
                self.changes.push(self.changes.last().cloned().unwrap_or_default());
            }
            if let Some((from, input)) = self.changes.last_mut() {
                *from = frame;
                input.apply(change);
            }
        }
        Ok(())
    }
}

/// A live datagram from the relay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Downlink<'a> {
    /// The relay's clock and its view of this link, a few times a second.
    pub report: Option<Report>,
    /// The newest frames, or ones that the client reported missing. It may be empty.
    pub frames: FrameRun<'a>,
    /// In a fleet: the tag after the last of those frames.
    pub tag: Option<Tag>,
}

/// What a client needs to synchronize its clock with the relay's, and to adapt to the link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The relay's clock when it sent this.
    pub clock: Time,
    /// Microseconds since frame 0 was due to close: negative in the countdown, and `None`
    /// while the room does not tick. Frame N closes when this reaches N / rate.
    pub match_time: Option<i64>,
    /// The last ping, and the microseconds for which the relay held it.
    pub echo: Option<(u8, u32)>,
    /// The longest time that inputs took to arrive since the last report, in milliseconds.
    pub transit_ms: Option<i16>,
    /// The redundancy that the relay wants: how many datagrams should carry each input change.
    pub copies: u8,
    /// How many frames the relay has closed.
    pub closed: FrameNumber,
    /// The loss rate of the client's recent datagrams, in 256ths.
    pub loss: u8,
    /// Why frames are not closing, if the match is paused or waiting.
    pub halt: Option<Halt>,
}

/// Why a match is not advancing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Halt {
    /// This seat has paused the match, for at most this many more milliseconds.
    Paused(Seat, u32),
    /// A strict room is waiting for this seat's input.
    Awaiting(Seat),
    /// The operator has paused the match until further notice.
    Held,
}

impl<'a> Downlink<'a> {
    /// Replaces `out` with the datagram's plaintext.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.clear();
        out.push(0);
        if let Some(report) = &self.report {
            out[0] |= REPORT;
            codec::put(out, report);
        }
        if let Some(tag) = self.tag {
            out[0] |= TAG;
            out.extend(tag.0);
        }
        if !self.frames.bytes.is_empty() {
            put_varint(out, self.frames.first.0);
            out.extend_from_slice(self.frames.bytes);
        }
    }

    /// Reads a datagram's plaintext.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let mut downlink = Self::default();
        let flags = reader.byte()?;
        if flags & REPORT != 0 {
            let (report, rest) =
                codec::decode(reader.rest()).map_err(|_| Malformed("a report does not decode"))?;
            (downlink.report, reader) = (Some(report), Reader::new(rest));
        }
        if flags & TAG != 0 {
            let (tag, rest) =
                reader.rest().split_first_chunk().ok_or(Malformed("a tag is cut short"))?;
            (downlink.tag, reader) = (Some(Tag(*tag)), Reader::new(rest));
        }
        if !reader.is_empty() {
            downlink.frames = FrameRun { first: reader.frame_number()?, bytes: reader.rest() };
        }
        Ok(downlink)
    }
}
