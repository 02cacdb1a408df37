//! A frame's encoding: what changed since the previous frame, seat by seat.
//!
//! The relay encodes a frame once. The same bytes go into the log and to every client.

use serde::{Deserialize, Serialize};

use crate::bytes::{Reader, put_blob, put_difference, put_varint};
use crate::limits::{MAX_COMMAND, MAX_FRAME};
use crate::{
    FrameNumber, InputBytes, InputChange, Malformed, Player, Seat, Sight, ViewTime, codec,
};

// The low two bits of an entry's tag. `INPUT + 1` is a patch.
const INPUT: u64 = 0;
const COMMAND: u64 = 2;
const SEAT: u64 = 3;

/// The seat of an [`Entry::System`]. No player has it, and it sorts after every player's seat.
pub const SYSTEM: Seat = Seat(u8::MAX);
/// The code in a seat entry that marks a join. A `Player` follows it.
const JOIN: u8 = 0xff;
/// The code of a presence in a seat entry is its index in this list.
const PRESENCES: [Presence; 8] = [
    Presence::NotArrived,
    Presence::Live,
    Presence::Silent,
    Presence::CatchingUp,
    Presence::Left(LeaveReason::Quit),
    Presence::Left(LeaveReason::TimedOut),
    Presence::Left(LeaveReason::Removed),
    Presence::Left(LeaveReason::Diverged),
];

/// Whether a player is in control of a seat. Every client sees it change in the same frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "PlayerStatus")]
pub enum Presence {
    /// Nobody has finished loading in this seat yet.
    #[default]
    NotArrived,
    /// Caught up and sending input. In every other presence the input is neutral.
    Live,
    /// Nothing has arrived from the player for the relay's silence timeout (0.5 s by default).
    Silent,
    /// Connected, and fast-forwarding to the present.
    CatchingUp,
    /// The player has left. They may come back, unless a substitute has taken the seat.
    Left(LeaveReason),
}

/// Why a player left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LeaveReason {
    /// They left on purpose.
    Quit,
    /// Nothing arrived from them for the heartbeat timeout.
    TimedOut,
    /// They were kicked, or broke the protocol.
    Removed,
    /// They kept desyncing, although their state was repaired.
    Diverged,
}

/// A command's bytes, with the view times for lag compensation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Command<'a> {
    /// What was on the sender's screen.
    pub sight: Sight,
    /// The game's bytes.
    pub payload: &'a [u8],
}

impl<'a> Command<'a> {
    /// Writes the sight relative to `frame`, which takes 3 bytes instead of 8.
    pub(crate) fn put(&self, frame: FrameNumber, out: &mut Vec<u8>) {
        let others = self.sight.others.to_bits();
        put_difference(out, ViewTime::new(frame, 0).to_bits(), others);
        put_difference(out, others, self.sight.own.to_bits());
        put_blob(out, self.payload);
    }

    pub(crate) fn read(frame: FrameNumber, reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let others = reader.difference(ViewTime::new(frame, 0).to_bits())?;
        let own = reader.difference(others)?;
        let sight = Sight { others: ViewTime::from_bits(others), own: ViewTime::from_bits(own) };
        Ok(Self { sight, payload: reader.blob(MAX_COMMAND)? })
    }
}

/// One thing that happened to a seat in a frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    /// A player took a seat that was open, or took one over as a substitute.
    Join(Player),
    /// The seat's presence changed. This also resets its input to neutral.
    Presence(Presence),
    /// The seat's held input changed.
    Input(InputChange<'a>),
    /// The seat's next command.
    Command(Command<'a>),
    /// Bytes from the studio's backend. Its seat is [`SYSTEM`].
    System(&'a [u8]),
}

/// Builds a frame. Seats must be written in rising order.
pub struct FrameWriter<'a> {
    number: FrameNumber,
    out: &'a mut Vec<u8>,
}

impl<'a> FrameWriter<'a> {
    /// Starts frame `number` in `out`, which is emptied first.
    pub fn new(number: FrameNumber, out: &'a mut Vec<u8>) -> Self {
        out.clear();
        Self { number, out }
    }

    /// Adds an [`Entry::Join`].
    pub fn join(&mut self, seat: Seat, player: &Player) {
        put_varint(self.out, tag(seat, SEAT));
        self.out.push(JOIN);
        let mut bytes = Vec::new();
        codec::put(&mut bytes, player);
        put_blob(self.out, &bytes);
    }

    /// Adds an [`Entry::Presence`].
    pub fn presence(&mut self, seat: Seat, presence: Presence) {
        let code = PRESENCES.iter().position(|&known| known == presence);
        put_varint(self.out, tag(seat, SEAT));
        self.out.push(code.expect("every presence has a code") as u8);
    }

    /// Adds an [`Entry::Input`] that turns `old` into `new`.
    pub fn input(&mut self, seat: Seat, old: &InputBytes, new: &InputBytes) {
        new.put_change(old, tag(seat, INPUT), self.out);
    }

    /// Adds an [`Entry::Command`].
    pub fn command(&mut self, seat: Seat, command: Command<'_>) {
        put_varint(self.out, tag(seat, COMMAND));
        command.put(self.number, self.out);
    }

    /// Adds an [`Entry::System`].
    pub fn system(&mut self, payload: &[u8]) {
        put_varint(self.out, tag(SYSTEM, COMMAND));
        put_blob(self.out, payload);
    }
}

fn tag(seat: Seat, kind: u64) -> u64 {
    u64::from(seat.0) << 2 | kind
}

/// An iterator over a frame's entries. It ends after the first error.
#[derive(Clone, Debug)]
pub struct Entries<'a> {
    reader: Reader<'a>,
    number: FrameNumber,
    seats: u8,
    last_seat: u64,
}

impl<'a> Entries<'a> {
    /// The entries of frame `number` of a match with `seats` seats.
    pub fn new(number: FrameNumber, seats: u8, bytes: &'a [u8]) -> Self {
        Self { reader: Reader::new(bytes), number, seats, last_seat: 0 }
    }

    fn read(&mut self) -> Result<(Seat, Entry<'a>), Malformed> {
        let tag: u64 = self.reader.varint()?;
        let seat = tag >> 2;
        if tag == self::tag(SYSTEM, COMMAND) {
            self.last_seat = seat;
            return Ok((SYSTEM, Entry::System(self.reader.blob(MAX_COMMAND)?)));
        }
        if seat >= self.seats.into() {
            return Err(Malformed("an entry is for a seat that the match does not have"));
        }
        if seat < std::mem::replace(&mut self.last_seat, seat) {
            return Err(Malformed("the entries are not in seat order"));
        }
        let entry = match tag & 3 {
            COMMAND => Entry::Command(Command::read(self.number, &mut self.reader)?),
            SEAT => self.read_seat_entry()?,
            _ => Entry::Input(InputChange::read(tag, &mut self.reader)?),
        };
        Ok((Seat(seat as u8), entry))
    }

    fn read_seat_entry(&mut self) -> Result<Entry<'a>, Malformed> {
        match self.reader.byte()? {
            JOIN => match codec::decode::<Player>(self.reader.blob(MAX_FRAME)?) {
                Ok((player, _)) if player.check().is_ok() => Ok(Entry::Join(player)),
                _ => Err(Malformed("a join holds no valid player")),
            },
            code => match PRESENCES.get(usize::from(code)) {
                Some(&presence) => Ok(Entry::Presence(presence)),
                None => Err(Malformed("a presence is of an unknown kind")),
            },
        }
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Result<(Seat, Entry<'a>), Malformed>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.reader.is_empty() {
            return None;
        }
        Some(self.read().inspect_err(|_| self.reader = Reader::new(&[])))
    }
}

/// Consecutive frames in their wire format: each one's length, then its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameRun<'a> {
    /// The number of the first frame.
    pub first: FrameNumber,
    /// The frames, each written by [`FrameRun::push`].
    pub bytes: &'a [u8],
}

impl<'a> FrameRun<'a> {
    /// Appends a frame to the bytes of a run.
    pub fn push(run: &mut Vec<u8>, frame: &[u8]) {
        put_blob(run, frame);
    }

    /// The number of the frame after its last.
    pub fn end(self) -> FrameNumber {
        self.first + self.frames().count() as u32
    }

    /// Each frame's number and bytes. It ends after the first error.
    pub fn frames(self) -> impl Iterator<Item = Result<(FrameNumber, &'a [u8]), Malformed>> {
        let mut reader = Reader::new(self.bytes);
        (0..).map_while(move |index| {
            if reader.is_empty() {
                return None;
            }
            let frame = reader.blob(MAX_FRAME).inspect_err(|_| reader = Reader::new(&[]));
            Some(frame.map(|bytes| (self.first + index, bytes)))
        })
    }
}
