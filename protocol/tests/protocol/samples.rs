//! One value of each message and record. A new variant gets a line here and one in the manual.

use framelock_protocol::desync::{Dissent, Field, Finding, Report};
use framelock_protocol::fleet::{RelayAddress, Route, Tag, TailPiece};
use framelock_protocol::join::{
    Epoch, ExtraPlayer, JoinExtension, JoinRequest, Pace, Resume, Role, Welcome, WelcomeExtension,
};
use framelock_protocol::log::{End, EndReason, Memo, Record, Retraction};
use framelock_protocol::message::{
    Audience, Close, Refusal, SideMessage, StateHash, ToClient, ToRelay,
};
use framelock_protocol::snapshot::{Found, Label, Purpose, Trust, Wanted};
use framelock_protocol::token::Token;
use framelock_protocol::{
    Features, FrameNumber, Hash, Header, InputBytes, MatchId, Origin, Outcome, PanicReport,
    Pausers, Player, RoomSettings, Seat, Sight, StepPanic, ViewTime,
};

/// The snapshot of a state of no bytes.
pub(crate) const SNAPSHOT: &[u8] = &[2, 3, 0];

pub(crate) fn input(bytes: &[u8]) -> InputBytes {
    InputBytes::new(bytes).unwrap()
}

pub(crate) fn sight() -> Sight {
    Sight { others: ViewTime::new(FrameNumber(294), 128), own: ViewTime::new(FrameNumber(295), 0) }
}

pub(crate) fn player(name: &str) -> Player {
    Player { name: name.into(), team: 1, loadout: vec![7] }
}

pub(crate) fn settings() -> RoomSettings {
    let mut settings = RoomSettings::default();
    (settings.countdown_ms, settings.options) = (3000, vec![9]);
    (settings.strict_ms, settings.pausers, settings.pause_ms) = (Some(200), Pausers::Anyone, 100);
    settings
}

fn match_id() -> MatchId {
    "018bcfe5680000112233445566778899".parse().unwrap()
}

/// The hash of no bytes, which anyone can check against BLAKE3's own vectors.
fn hash() -> Hash {
    Hash::of(&()).unwrap()
}

fn state(frames: u32) -> StateHash {
    StateHash { frames: FrameNumber(frames), hash: hash() }
}

pub(crate) fn outcome() -> Outcome {
    Outcome { winners: vec![Seat(0)], scores: vec![3, -1], details: "ko".into() }
}

pub(crate) fn header() -> Header {
    let mut header = Header::new(match_id(), "den".into(), "tag/1".into(), hash(), settings(), 42);
    (header.players[0], header.started_unix_ms) = (Some(player("ann")), 1_700_000_000_000);
    header
}

pub(crate) fn join() -> JoinRequest {
    JoinRequest {
        room: "den".into(),
        player: player("ann"),
        game: "tag/1".into(),
        assets: hash(),
        settings: settings(),
        seed: Some(42),
        instance: [1, 2, 3, 4, 5, 6, 7, 8],
        role: Role::Player,
        origin: None,
        resume: Some(Resume {
            match_id: match_id(),
            seat: Some(Seat(1)),
            epoch: Epoch(7),
            received: Some(FrameNumber(300)),
        }),
        pace: Some(pace()),
        partial: None,
        token: None,
        extension: JoinExtension::default(),
    }
}

pub(crate) fn join_extension() -> JoinExtension {
    let extra = ExtraPlayer { player: player("bo"), token: None, seat: Some(Seat(0)) };
    JoinExtension {
        features: Features::ALL,
        extra_players: vec![extra],
        substitute_wait_ms: Some(200),
    }
}

pub(crate) fn welcome_extension() -> WelcomeExtension {
    WelcomeExtension { features: Features::ALL, extra_seats: vec![(Seat(0), 9)] }
}

fn relay() -> RelayAddress {
    RelayAddress { udp: "a:1".into(), websocket: None }
}

fn panic() -> StepPanic {
    StepPanic::new(FrameNumber(60), "no".into(), "hi".into())
}

/// The kinds that the first release skips.
pub(crate) fn later_records() -> Vec<Record<'static>> {
    vec![
        Record::SubstituteWait(200),
        Record::Reservation(Seat(1), player("bo")),
        Record::SharedLink(Seat(1), vec![Seat(0)]),
        Record::Panic(PanicReport { client: "bo".into(), seat: Some(Seat(1)), panic: panic() }),
        Record::FormerNames(vec![None, Some("bo".into())]),
    ]
}

pub(crate) fn origin() -> Origin {
    Origin { match_id: match_id(), state: state(60) }
}

fn pace() -> Pace {
    Pace { simulated: FrameNumber(9), step_micros: 16, until: FrameNumber(600) }
}

fn label() -> Label {
    Label { state: state(3), trust: Trust::Agreed }
}

pub(crate) fn finding() -> Finding {
    let field = Field { path: "hp".into(), value: "1".into(), expected: "2".into() };
    let (compared_at, fields) = (Some(FrameNumber(2)), vec![field]);
    Finding { compared_at, fields, ..Finding::between(FrameNumber(1), FrameNumber(2)) }
}

pub(crate) fn wanted() -> Vec<Wanted> {
    vec![Wanted::State(state(60)), Wanted::FirstDifferent(vec![state(60)])]
}

pub(crate) fn memos() -> Vec<Memo> {
    vec![
        Memo::Reopened(Epoch(7)),
        Memo::Goodbye { seat: Some(Seat(1)), state: None, outcome: None },
        Memo::Returned(Seat(1)),
        Memo::Paused(Seat(1)),
        Memo::Unpaused(Seat(1), 100),
        Memo::Disputing(Seat(1), true),
        Memo::Kicked("bo".into()),
        Memo::Muted("bo".into(), true),
        Memo::Held(true),
        Memo::Seated(Seat(1), Player { name: "bo".into(), team: 2, loadout: vec![7] }),
        Memo::Ordered(vec![42]),
        Memo::Stopped,
    ]
}

pub(crate) fn to_relay() -> Vec<ToRelay> {
    vec![
        ToRelay::Join(join().into()),
        ToRelay::Fetch {
            room: "den".into(),
            match_id: None,
            from: 70_000,
            token: None,
            features: Default::default(),
        },
        ToRelay::Ready,
        ToRelay::Command { number: 5, frame: FrameNumber(300), sight: sight(), payload: vec![42] },
        ToRelay::Hash(state(60)),
        ToRelay::LeaveAt(FrameNumber(300)),
        ToRelay::Goodbye { state: Some(state(300)), outcome: Some(outcome()) },
        ToRelay::SetPaused(true),
        ToRelay::Say(Audience::Team, b"hi".into()),
        ToRelay::Behind(pace()),
        ToRelay::Offer(1, Some(Found { state: state(60), same: Some(FrameNumber(59)) })),
        ToRelay::Piece(1, SNAPSHOT.into()),
        ToRelay::Inquire(vec![state(60)]),
        ToRelay::Finding { finding: finding(), concedes: true },
        ToRelay::Repaired,
        ToRelay::Conclude { state: state(60), outcome: None },
        ToRelay::command(1, 5, (FrameNumber(300), sight()), vec![42]),
        ToRelay::Panic(panic()),
        ToRelay::Tail(Some(TailPiece {
            first: FrameNumber(298),
            before: Tag::default(),
            bytes: vec![0, 2, 3, 2],
            after: Tag::default(),
        })),
        ToRelay::ReadyToMove,
    ]
}

pub(crate) fn to_client() -> Vec<ToClient> {
    vec![
        ToClient::Welcome(Welcome {
            seat: Some(Seat(1)),
            next_command: 5,
            closed: FrameNumber(300),
            epoch: Epoch(7),
            is_forked: false,
            extension: WelcomeExtension::default(),
        }),
        ToClient::Header(header().into()),
        ToClient::Frames { first: FrameNumber(298), bytes: vec![0, 2, 3, 2] },
        ToClient::Ended { frames: FrameNumber(300), reason: EndReason::EveryoneLeft },
        ToClient::File { size: 70_002, bytes: vec![0xab, 0xcd] },
        ToClient::PauseLeft(30_000),
        ToClient::Said(SideMessage {
            seat: Seat(1),
            name: "bo".into(),
            audience: Audience::Team,
            bytes: b"hi".into(),
        }),
        ToClient::Snapshot { label: label(), purpose: Purpose::Jump, size: 3, from: 0 },
        ToClient::SnapshotBytes(SNAPSHOT.into()),
        ToClient::Want(1, None),
        ToClient::Dissent(Dissent {
            at: FrameNumber(120),
            since: FrameNumber(60),
            rivals: vec![hash()],
            is_outvoted: true,
        }),
        ToClient::NoWitness,
        ToClient::Cleared(FrameNumber(120)),
        ToClient::Ticket(Token("a.b.c".into())),
        ToClient::ExtraTicket(1, Token("a.b.c".into())),
        ToClient::Route(Route { owner: relay(), fallbacks: vec![relay()] }),
        ToClient::Tag(FrameNumber(60), Tag::default()),
        ToClient::WantTail(FrameNumber(60)),
        ToClient::Moving(relay()),
    ]
}

pub(crate) fn closes() -> Vec<Close> {
    vec![
        Close::Done,
        Close::TimedOut,
        Close::Replaced,
        Close::Refused(Refusal::RoomFull { seats: 2 }),
        Close::Violation("no".into()),
        Close::Stalled,
        Close::Suspended,
        Close::Diverged,
        Close::Moved(relay()),
    ]
}

pub(crate) fn refusals() -> Vec<Refusal> {
    vec![
        Refusal::OtherProtocol { client: 1, oldest: 2, newest: 3 },
        Refusal::OtherGame { room: "tag/1".into(), client: "tag/2".into() },
        Refusal::OtherAssets { room: hash(), client: Hash::of(&0_u8).unwrap() },
        Refusal::RoomFull { seats: 2 },
        Refusal::NoSuchMatch,
        Refusal::Invalid("no".into()),
        Refusal::RelayFull,
        Refusal::Storage,
        Refusal::NoSuchRoom,
        Refusal::NoMoreSpectators(8),
        Refusal::NoMoreReferees,
        Refusal::Delayed,
        Refusal::NoOrigin,
        Refusal::TokenRequired,
        Refusal::UnknownKey,
        Refusal::BadSignature,
        Refusal::TokenExpired,
        Refusal::TokenNotYetValid,
        Refusal::OtherRoom("den".into()),
        Refusal::OtherRole,
        Refusal::OtherMatch,
        Refusal::Kicked,
        Refusal::TooManyConnections,
        Refusal::TooManyRooms,
        Refusal::Draining,
        Refusal::SeatTaken,
        Refusal::OtherOrigin,
        Refusal::FleetUnavailable,
    ]
}

pub(crate) fn end_reasons() -> Vec<EndReason> {
    use EndReason::*;
    vec![
        Agreed,
        Disputed,
        EveryoneLeft,
        Abandoned,
        TimeLimit,
        StorageFailed,
        HostLeft,
        Refereed,
        Stopped,
    ]
}

/// A whole match of three frames.
pub(crate) fn records() -> Vec<Record<'static>> {
    vec![
        Record::Frame(&[3, 1, 0, 3, 10, 20, 30]),
        Record::Frame(&[]),
        Record::Note(Seat(0), "hi".into()),
        Record::Frame(&[1, 2, 21]),
        Record::Hash(label()),
        Record::Dissent(Seat(1), StateHash { hash: Hash::of(&0_u8).unwrap(), ..state(3) }),
        Record::Keyframe(label(), SNAPSHOT),
        Record::Desync(Report {
            client: "bo".into(),
            seat: Some(Seat(1)),
            is_at_fault: true,
            finding: finding(),
        }),
        Record::Memo(Memo::Returned(Seat(1))),
        Record::Retraction(Retraction { after: FrameNumber(1), through: FrameNumber(3) }),
        Record::End(End { reason: EndReason::Agreed, outcome: Some((state(3), outcome())) }),
    ]
}
