//! The `.flk` file: a header, then checksummed records. It is both the relay's write-ahead log and
//! the match's replay.

mod holders;
mod read;
mod saved_game;
mod write;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use holders::{SeatHolder, SeatHolders};
pub use read::{LogError, LogReader, has_end, read_header};
pub use saved_game::SavedGame;
pub use write::write_header;

use crate::desync::Report;
use crate::join::Epoch;
use crate::message::StateHash;
use crate::snapshot::{Label, Trust};
use crate::{FrameNumber, Outcome, PanicReport, Player, Seat};

/// The version of the format that this crate writes, and the newest that it reads.
pub const FORMAT_VERSION: u16 = 1;

/// As in PNG, the high bit and the line endings reveal a transfer that treated the file as text.
const MAGIC: [u8; 8] = *b"\x89FLK\r\n\x1a\n";
/// The first byte of a long record. Any lower first byte is the length of a short record.
const LONG: u8 = 0xff;
/// The bytes of a long record before its payload.
const LONG_HEAD: usize = 9;
/// The bytes of a long record after its payload.
pub const LONG_TAIL: usize = 4;
/// The most bytes in a record's payload: a 16 MiB state and a little more.
pub const MAX_RECORD: usize = 17 << 20;

mod kind {
    pub(super) const HEADER: u8 = 0x00;
    pub(super) const FRAME: u8 = 0x01;
    pub(super) const END: u8 = 0x02;
    /// A reader may skip a record whose kind has this bit, if it does not know the kind.
    pub(super) const SKIPPABLE: u8 = 0x80;
    pub(super) const HASH: u8 = 0x80;
    pub(super) const DISSENT: u8 = 0x81;
    pub(super) const NOTE: u8 = 0x82;
    pub(super) const KEYFRAME: u8 = 0x83;
    pub(super) const DESYNC: u8 = 0x84;
    pub(super) const MEMO: u8 = 0x85;
    pub(super) const RETRACTION: u8 = 0x86;
    pub(super) const SUBSTITUTE_WAIT: u8 = 0x87;
    pub(super) const RESERVATION: u8 = 0x88;
    pub(super) const SHARED_LINK: u8 = 0x89;
    pub(super) const PANIC: u8 = 0x8a;
    pub(super) const FORMER_NAMES: u8 = 0x8b;
}

/// A position between two records, with all that is needed to read or write from there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// Bytes from the start of the file.
    pub offset: u64,
    /// The number of the next frame.
    pub frames: FrameNumber,
    /// The running CRC-32 of those frames' records.
    checksum: u32,
}

/// One record after the header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    /// The next frame.
    Frame(&'a [u8]),
    /// A hash that won under the room's voting rule. It comes shortly after its frame.
    Hash(Label),
    /// A player's first hash that differed from the others'.
    Dissent(Seat, StateHash),
    /// A line of text for people who investigate the match, such as a disconnect and its reason.
    Note(Seat, String),
    /// A snapshot to seek to. A keyframe at the header's first frame is the match's origin.
    Keyframe(Label, &'a [u8]),
    /// A desync report: where and how a client's state went wrong.
    Desync(Report),
    /// Relay state that must survive a restart, and that the frames do not hold.
    Memo(Memo),
    /// Invalidates earlier hashes and keyframes.
    Retraction(Retraction),
    /// The room takes substitutes. It keeps the seat of a player who has not left on purpose for
    /// so many milliseconds of play.
    SubstituteWait(u32),
    /// The operator has reserved this seat for a substitute.
    Reservation(Seat, Player),
    /// The first seat's link also carries the others, which have no vote.
    SharedLink(Seat, Vec<Seat>),
    /// A client's game has panicked.
    Panic(PanicReport),
    /// Who had each seat in the origin, so that a latecomer gets their own.
    FormerNames(Vec<Option<String>>),
    /// The last record of a complete file.
    End(End),
    /// A skippable record of a kind that this version does not know.
    Unknown(u8, &'a [u8]),
}

/// A range of frames in which a player's state turned out to be wrong. It invalidates the
/// [`Trust::Unverified`] hashes and keyframes in that range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retraction {
    /// The last state that is known to have been right.
    pub after: FrameNumber,
    /// The last state that may be wrong.
    pub through: FrameNumber,
}

impl Retraction {
    /// Whether this invalidates a hash or a keyframe with this label.
    pub fn voids(self, label: Label) -> bool {
        let frames = label.state.frames;
        label.trust == Trust::Unverified && self.after < frames && frames <= self.through
    }
}

/// A change of relay state, logged so that a restarted relay can restore it.
///
/// Add no variant: a released reader takes an unknown one for damage. Add a kind of [`Record`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "StateChange")]
pub enum Memo {
    /// A relay reopened the match at this point, and began this epoch.
    Reopened(Epoch),
    /// A client left on purpose.
    Goodbye {
        /// Its seat; `None` for the referee.
        seat: Option<Seat>,
        /// Its last state.
        state: Option<StateHash>,
        /// The result, if the game finished there.
        outcome: Option<Outcome>,
    },
    /// A player who had left on purpose took their seat again.
    Returned(Seat),
    /// A player paused the match.
    Paused(Seat),
    /// That pause ended. The player has this many milliseconds left for later pauses.
    Unpaused(Seat, u32),
    /// Whether a player is now in a dispute: a desync that the voting rule could not settle.
    Disputing(Seat, bool),
    /// The operator kicked this name from the match.
    Kicked(String),
    /// Whether the operator has muted this name, so that its side messages are dropped.
    Muted(String, bool),
    /// Whether the operator has paused the match.
    Held(bool),
    /// A latecomer or a substitute took this seat. The next frame to close announces them.
    Seated(Seat, Player),
    /// The operator sent this system command. It is waiting for a frame.
    Ordered(Vec<u8>),
    /// The operator ended the match. The end record waits for the last hashes.
    Stopped,
}

/// How a match ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    /// Why it ended.
    pub reason: EndReason,
    /// For a game that finished: the state that it finished in, and its result.
    pub outcome: Option<(StateHash, Outcome)>,
}

/// Why the relay ended a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EndReason {
    /// The game finished, and a result won under the room's voting rule.
    Agreed,
    /// The players' results or states differed, and the voting rule could not settle it.
    Disputed,
    /// Every player left on purpose.
    EveryoneLeft,
    /// Nobody was connected for the abandon timeout.
    Abandoned,
    /// The match reached [`MAX_MATCH_LENGTH`](crate::limits::MAX_MATCH_LENGTH).
    TimeLimit,
    /// The relay could not write the log for so long that its buffer filled. Only the log ends
    /// here: the match went on unrecorded.
    StorageFailed,
    /// The host, whose process ran the relay, left.
    HostLeft,
    /// The game finished, and a referee reported the result.
    Refereed,
    /// The operator ended the match.
    Stopped,
}

impl fmt::Display for EndReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Agreed => "the players agreed on the outcome",
            Self::Disputed => "it is disputed",
            Self::EveryoneLeft => "everyone left",
            Self::Abandoned => "it was abandoned",
            Self::TimeLimit => "it reached the time limit",
            Self::StorageFailed => "the relay could not write its log",
            Self::HostLeft => "the host left",
            Self::Refereed => "a referee reported the outcome",
            Self::Stopped => "the operator ended it",
        })
    }
}

/// Continues the CRC-32 `checksum` over `bytes`.
fn crc(checksum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(checksum);
    hasher.update(bytes);
    hasher.finalize()
}
