//! What travels on a link's reliable stream, and the reasons for closing a link.
//!
//! A variant's place in its enum is its tag on the wire: add new ones at the end.

use serde::{Deserialize, Serialize};

use crate::desync::{Dissent, Finding};
use crate::join::{JoinRequest, Pace, Welcome};
use crate::log::EndReason;
use crate::snapshot::{Found, Label, Purpose, Wanted};
use crate::{FrameNumber, Hash, Header, MatchId, Outcome, Seat, Sight};

/// A message from a client.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToRelay {
    /// The first message of a player, a spectator or a referee.
    Join(Box<JoinRequest>),
    /// A download's first and only message.
    Fetch {
        /// The room that the match was played in.
        room: String,
        /// Which match; `None` for the room's latest.
        match_id: Option<MatchId>,
        /// The bytes of the file that the client already has.
        from: u64,
    },
    /// The client has loaded.
    Ready,
    /// A command that does not travel in a datagram.
    Command {
        /// Its place among all of the seat's commands, from 0.
        number: u32,
        /// The frame that it is meant for.
        frame: FrameNumber,
        /// What its sender saw.
        sight: Sight,
        /// The game's bytes.
        payload: Vec<u8>,
    },
    /// The client's state at a checkpoint.
    Hash(StateHash),
    /// The client will play no frame from this one on.
    LeaveAt(FrameNumber),
    /// The client is done. The relay answers with [`Close::Done`].
    Goodbye {
        /// Its last state, if it had one.
        state: Option<StateHash>,
        /// The result, if the game finished at that state.
        outcome: Option<Outcome>,
    },
    /// Pauses the match, or ends the sender's own pause.
    SetPaused(bool),
    /// A side message.
    Say(Audience, Vec<u8>),
    /// The client is far behind, and would take a snapshot.
    Behind(Pace),
    /// The answer to the [`ToClient::Want`] with this ticket; `None` if the client lacks it.
    Offer(u32, Option<Found>),
    /// The next piece of the state that was offered with this ticket.
    Piece(u32, Vec<u8>),
    /// The client cannot explain its dissent alone. These are its states up to that one.
    Inquire(Vec<StateHash>),
    /// What the client found out about its dissent.
    Finding {
        /// Where and how.
        finding: Finding,
        /// Whether running the frames again gave a rival's hash, which proves the fault its own.
        concedes: bool,
    },
    /// The client has replaced its state. Its hashes from here on are judged afresh.
    Repaired,
    /// The client will go no further than this state, and waits for [`ToClient::Cleared`].
    Conclude {
        /// The state.
        state: StateHash,
        /// The result, if the game finished there.
        outcome: Option<Outcome>,
    },
}

/// Who gets a side message. The sender gets it too, if they are among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Audience {
    /// Every player.
    All,
    /// The players on the sender's team.
    Team,
    /// The player in this seat.
    Seat(Seat),
}

impl Audience {
    /// Whether it includes the player in `seat`.
    pub fn includes(self, seat: Seat, is_on_senders_team: bool) -> bool {
        match self {
            Self::All => true,
            Self::Team => is_on_senders_team,
            Self::Seat(only) => only == seat,
        }
    }
}

/// Bytes from one player to others, outside the frames and the log: chat, loading progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SideMessage {
    /// The sender's seat.
    pub seat: Seat,
    /// The sender's name, which a client may not know before the match begins.
    pub name: String,
    /// Who it was sent to.
    pub audience: Audience,
    /// The bytes, which may be anything.
    pub bytes: Vec<u8>,
}

/// The hash of the state at a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateHash {
    /// The number of steps taken.
    pub frames: FrameNumber,
    /// The hash after them.
    pub hash: Hash,
}

/// A message from the relay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToClient {
    /// The answer to a join.
    Welcome(Welcome),
    /// The match's setup, once the seats are filled. A client that resumes already has it.
    Header(Box<Header>),
    /// A [`FrameRun`](crate::frame::FrameRun): for catching up, or too big for a datagram.
    Frames {
        /// The number of the first frame.
        first: FrameNumber,
        /// The frames.
        bytes: Vec<u8>,
    },
    /// The match is over. Any frames that the client lacks follow.
    Ended {
        /// How many frames it has.
        frames: FrameNumber,
        /// Why it ended.
        reason: EndReason,
    },
    /// The next piece of a download.
    File {
        /// The size of the whole file.
        size: u64,
        /// The piece.
        bytes: Vec<u8>,
    },
    /// The milliseconds for which this client may still pause, once it has used some.
    PauseLeft(u32),
    /// A side message.
    Said(SideMessage),
    /// A snapshot begins.
    Snapshot {
        /// Which.
        label: Label,
        /// What for.
        purpose: Purpose,
        /// Its size.
        size: u32,
        /// The bytes of it that the client has already, and that are not sent.
        from: u32,
    },
    /// The next bytes of that snapshot.
    SnapshotBytes(Vec<u8>),
    /// Asks for a state, under a ticket. It replaces any earlier request; `None` only does that.
    Want(u32, Option<Wanted>),
    /// The client's state differs from the others'.
    Dissent(Dissent),
    /// No witness can answer the client's inquiry.
    NoWitness,
    /// The relay has nothing more to say about the client's states up to this one.
    Cleared(FrameNumber),
}

/// Why a link was closed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Close {
    /// Its work is finished.
    Done,
    /// The other end was silent for too long. It may connect again.
    TimedOut,
    /// The seat went to a newer connection with the same identity.
    Replaced,
    /// The join or download was refused.
    Refused(Refusal),
    /// The other end broke the protocol, in the way that the text says.
    Violation(String),
    /// Small datagrams get through and the stream does not. Connect again, with smaller ones.
    Stalled,
    /// The client is going to sleep, and will come back on a new link.
    Suspended,
    /// The client's state kept differing from the agreed one, although it was repaired.
    Diverged,
}

/// Why the relay would not let a client in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The two have no protocol version in common.
    #[error("this client speaks protocol version {client}, and the relay {}", range(*.oldest, *.newest))]
    OtherProtocol {
        /// The client's version.
        client: u16,
        /// The oldest that the relay serves.
        oldest: u16,
        /// The newest that the relay serves.
        newest: u16,
    },
    /// The room plays another game, or another version of its rules.
    #[error("the room plays {room:?}, and this client plays {client:?}")]
    OtherGame {
        /// The room's game id.
        room: String,
        /// The client's.
        client: String,
    },
    /// The room plays with other assets.
    #[error("the room's assets hash to {room}, and this client's to {client}")]
    OtherAssets {
        /// The hash of the room's assets.
        room: Hash,
        /// The hash of the client's.
        client: Hash,
    },
    /// Every seat belongs to someone else.
    #[error("the room is full: all {seats} seats are taken")]
    RoomFull {
        /// How many seats it has.
        seats: u8,
    },
    /// The match to resume or download is not on this relay.
    #[error("the relay does not have that match")]
    NoSuchMatch,
    /// A name or setting is outside its limits, in the way that the text says.
    #[error("{}", .0.replace(char::is_control, " "))]
    Invalid(String),
    /// The relay has as many rooms as it is allowed.
    #[error("the relay is full")]
    RelayFull,
    /// The relay could not create or read the match's file.
    #[error("the relay cannot use its data folder")]
    Storage,
    /// A spectator asked for a room in which no match is being played.
    #[error("no match is being played in that room")]
    NoSuchRoom,
    /// The room has as many spectators as it allows.
    #[error("the room allows {0} spectators, and has that many")]
    NoMoreSpectators(u16),
    /// The room has another referee, or is a host's, which takes none.
    #[error("the room has a referee already, or is run by its host")]
    NoMoreReferees,
    /// A download would show what the match's spectators are not yet allowed to see.
    #[error("that match keeps its spectators behind, so it cannot be downloaded until it ends")]
    Delayed,
    /// The room was to go on from a recorded match, and nobody in it has that state any more.
    #[error("the room was to go on from a recorded match, and whoever had it has left")]
    NoOrigin,
}

fn range(oldest: u16, newest: u16) -> String {
    match oldest == newest {
        true => format!("version {newest}"),
        false => format!("versions {oldest} to {newest}"),
    }
}
