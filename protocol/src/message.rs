//! The messages on a link's reliable stream, and the reasons for closing a link.
//!
//! A variant's position in its enum is its tag on the wire, so add new ones at the end.

use serde::{Deserialize, Serialize};

use crate::desync::{Dissent, Finding};
use crate::fleet::{RelayAddress, Route, Tag, TailPiece};
use crate::join::{JoinRequest, Pace, Welcome};
use crate::log::EndReason;
pub use crate::refusal::Refusal;
use crate::snapshot::{Found, Label, Purpose, Wanted};
use crate::token::Token;
use crate::{Features, FrameNumber, Hash, Header, MatchId, Outcome, Seat, Sight, StepPanic, codec};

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
        /// How many bytes of the file the client already has.
        from: u64,
        /// Required by a relay that has keys.
        token: Option<Token>,
        /// What the client can do. The first release did not send it.
        #[serde(deserialize_with = "codec::trailing", skip_serializing_if = "codec::is_default")]
        features: Features,
    },
    /// The client has loaded.
    Ready,
    /// A command that is sent reliably, and not in a live datagram.
    Command {
        /// Its sequence number among all of the seat's commands, from 0.
        number: u32,
        /// The frame that it is meant for.
        frame: FrameNumber,
        /// What its sender saw.
        sight: Sight,
        /// The game's bytes.
        payload: Vec<u8>,
    },
    /// The hash of the client's state at a checkpoint, of which there is one each second.
    Hash(StateHash),
    /// The client will play no frame from this one on.
    LeaveAt(FrameNumber),
    /// The client is leaving. The relay answers with [`Close::Done`].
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
    /// The client is far behind, and asks for a snapshot.
    Behind(Pace),
    /// The answer to the [`ToClient::Want`] with this request id; `None` if the client does not
    /// have the state.
    Offer(u32, Option<Found>),
    /// The next piece of the state that was offered under this request id.
    Piece(u32, Vec<u8>),
    /// The client cannot diagnose its desync alone, and asks for another client's state to compare
    /// with. These are the hashes of its own states up to the desync.
    Inquire(Vec<StateHash>),
    /// The client's diagnosis of its desync.
    Finding {
        /// Where and how its state went wrong.
        finding: Finding,
        /// Whether running the frames again gave the other side's hash, which proves that this
        /// client was wrong.
        concedes: bool,
    },
    /// The client has replaced its state. Its later hashes are compared as usual again.
    Repaired,
    /// The client has stopped at this state, and waits for [`ToClient::Cleared`] before it leaves.
    Conclude {
        /// The state.
        state: StateHash,
        /// The result, if the game finished there.
        outcome: Option<Outcome>,
    },
    /// A [`Command`](Self::Command) of one of the link's extra players.
    ExtraCommand {
        /// Which of the link's players, from 1.
        player: u8,
        /// Its sequence number among that seat's commands.
        number: u32,
        /// The frame that it is meant for.
        frame: FrameNumber,
        /// What its sender saw.
        sight: Sight,
        /// The game's bytes.
        payload: Vec<u8>,
    },
    /// The game's `step` has panicked. A goodbye follows.
    Panic(StepPanic),
    /// The next piece of the answer to [`ToClient::WantTail`]; `None` after the last.
    Tail(Option<TailPiece>),
    /// The client has a link to the relay that [`ToClient::Moving`] named.
    ReadyToMove,
}

impl ToRelay {
    /// The message for a command of the link's player number `player`, from 0.
    pub fn command(
        player: usize,
        number: u32,
        (frame, sight): (FrameNumber, Sight),
        payload: Vec<u8>,
    ) -> Self {
        match player as u8 {
            0 => Self::Command { number, frame, sight, payload },
            player => Self::ExtraCommand { player, number, frame, sight, payload },
        }
    }
}

/// Who receives a side message. The sender receives it too, if they are in the audience.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "Recipients")]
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

/// Bytes from one player to others, such as chat or loading progress. They are not part of the
/// frames or the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias("ChatMessage", "out-of-band"))]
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

/// A frame, and the hash of the state at that frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateHash {
    /// The number of steps taken.
    pub frames: FrameNumber,
    /// The hash of the state after those steps.
    pub hash: Hash,
}

/// A message from the relay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToClient {
    /// The answer to a join.
    Welcome(Welcome),
    /// The match's setup, once the seats are filled. A client that resumes already has it.
    Header(Box<Header>),
    /// A [`FrameRun`](crate::frame::FrameRun), for catching up or for frames too big for a
    /// datagram.
    Frames {
        /// The number of the first frame.
        first: FrameNumber,
        /// The frames.
        bytes: Vec<u8>,
    },
    /// The match is over. Any frames that the client lacks follow.
    Ended {
        /// How many frames the match has.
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
    /// The milliseconds of pause time that this client has left. Sent once it has used some.
    PauseLeft(u32),
    /// A side message.
    Said(SideMessage),
    /// A snapshot begins.
    Snapshot {
        /// Which state it holds.
        label: Label,
        /// Why it is sent.
        purpose: Purpose,
        /// Its size in bytes.
        size: u32,
        /// The offset at which sending starts. The client already has the bytes before it.
        from: u32,
    },
    /// The next bytes of that snapshot.
    SnapshotBytes(Vec<u8>),
    /// Asks for a state, under a request id. It cancels any earlier request; `None` only cancels.
    Want(u32, Option<Wanted>),
    /// The client has desynced: its state differs from the others'.
    Dissent(Dissent),
    /// No other client can supply the state that [`ToRelay::Inquire`] asked for.
    NoWitness,
    /// The relay has finished checking the client's states up to this frame.
    Cleared(FrameNumber),
    /// A reconnect token for this client in this match. It lasts longer than the token that the
    /// client joined with.
    Ticket(Token),
    /// The same for one of the link's extra players, who are counted from 1.
    ExtraTicket(u8, Token),
    /// Where the room is, and whom to ask if that relay is lost. It replaces any earlier route.
    Route(Route),
    /// The tag of the frames before this one.
    Tag(FrameNumber, Tag),
    /// Before the welcome: a relay that is adopting the match asks for the frames from this one on.
    WantTail(FrameNumber),
    /// The room is about to move to this relay. The client opens a second link there.
    Moving(RelayAddress),
}

/// Why a link was closed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Close {
    /// The link is no longer needed.
    Done,
    /// The other end was silent for too long. It may connect again.
    TimedOut,
    /// The seat went to a newer connection with the same identity.
    Replaced,
    /// The join or download was refused.
    Refused(Refusal),
    /// The other end broke the protocol. The text says how.
    Violation(String),
    /// Small datagrams get through but the stream does not. Reconnect, and ask for smaller ones.
    Stalled,
    /// The client is going to the background, and will come back on a new link.
    Suspended,
    /// The client kept desyncing, although its state was repaired.
    Diverged,
    /// The room is on this other relay.
    Moved(RelayAddress),
}

impl Close {
    /// Sends a client to its room's relay, or tells one that cannot follow where that is.
    pub fn moved(to: RelayAddress, features: Features) -> Self {
        match features.has(Features::FLEET) {
            true => Self::Moved(to),
            false => Self::Refused(Refusal::Invalid(format!(
                "the room is on another relay; connect to {}",
                to.udp
            ))),
        }
    }
}
