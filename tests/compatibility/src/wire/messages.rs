//! The released messages. One that no story should bring about has no fields here.

use serde::{Deserialize, Serialize};

pub(crate) type MatchId = [u8; 16];
type Hash = [u8; 32];
/// A count of frames, and the hash of the state after them.
type State = (u32, Hash);
/// The match that another goes on from.
type Origin = (MatchId, State);
/// A name, a team and a loadout.
type Player = (String, u8, Vec<u8>);
/// Winners, scores and details.
type Outcome = (Vec<u8>, Vec<i64>, String);
/// The client's frame, the cost of its step, and the last state that it could use.
type Pace = (u32, u32, u32);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToRelay {
    Join(Box<Join>),
    Fetch { room: String, match_id: Option<MatchId>, from: u64, token: Option<String> },
    Ready,
    Command { number: u32, frame: u32, sight: (u32, u32), payload: Vec<u8> },
    Hash(State),
    LeaveAt(u32),
    Goodbye { state: Option<State>, outcome: Option<Outcome> },
    SetPaused(bool),
    Say(Audience, Vec<u8>),
    Behind(Pace),
    Offer(u32, Option<(State, Option<u32>)>),
    Piece(u32, Vec<u8>),
    Inquire,
    Finding,
    Repaired,
    Conclude { state: State, outcome: Option<Outcome> },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToClient {
    Welcome { seat: Option<u8>, next_command: u32, closed: u32, epoch: u64, is_forked: bool },
    Header(Box<Header>),
    Frames { first: u32, bytes: Vec<u8> },
    Ended { frames: u32, reason: u32 },
    File { size: u64, bytes: Vec<u8> },
    PauseLeft(u32),
    Said { seat: u8, name: String, audience: Audience, bytes: Vec<u8> },
    Snapshot { state: State, trust: u32, purpose: u32, size: u32, from: u32 },
    SnapshotBytes(Vec<u8>),
    Want(u32, Option<(u32, State)>),
    Dissent,
    NoWitness,
    Cleared(u32),
    Ticket(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Join {
    room: String,
    player: Player,
    role: u32,
    game: String,
    assets: Hash,
    settings: Settings,
    seed: Option<u64>,
    origin: Option<(Origin, Vec<Option<String>>)>,
    pub(crate) instance: [u8; 8],
    pub(crate) resume: Option<Resume>,
    pub(crate) pace: Option<Pace>,
    partial: Option<(State, u32)>,
    pub(crate) token: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Resume {
    pub(crate) match_id: MatchId,
    seat: Option<u8>,
    epoch: u64,
    pub(crate) received: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) match_id: MatchId,
    room: String,
    game: String,
    assets: Hash,
    settings: Settings,
    seed: u64,
    players: Vec<Option<Player>>,
    pub(crate) started_unix_ms: u64,
    origin: Option<Origin>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Settings {
    seats: u8,
    tick_rate: u16,
    countdown_ms: u32,
    options: Vec<u8>,
    send_interval: u8,
    strict_ms: Option<u32>,
    pausers: Pausers,
    pause_ms: u32,
    voting: u32,
    spectators: u16,
    spectator_delay_ms: u32,
}

#[derive(Debug, Serialize, Deserialize)]
enum Pausers {
    Nobody,
    Anyone,
    Only(u8),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Audience {
    All,
    Team,
    Seat(u8),
}

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "only `Debug` reads the fields")]
pub(crate) enum Close {
    Done,
    TimedOut,
    Replaced,
    /// The refusal's tag.
    Refused(u32),
    Violation(String),
    Stalled,
    Suspended,
    Diverged,
}
