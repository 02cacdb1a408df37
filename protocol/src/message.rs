//! What travels on a link's reliable stream, and the reasons for closing a link.
//!
//! A variant's place in its enum is its tag on the wire: add new ones at the end.

use serde::{Deserialize, Serialize};

use crate::desync::{Dissent, Finding};
use crate::join::{JoinRequest, Pace, Welcome};
use crate::log::EndReason;
pub use crate::refusal::Refusal;
use crate::snapshot::{Found, Label, Purpose, Wanted};
use crate::token::Token;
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
        /// For a relay that has keys.
        token: Option<Token>,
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
    /// A token for this place in this match, which outlasts the one that the client came with.
    Ticket(Token),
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
