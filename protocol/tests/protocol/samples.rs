//! One value of each message and record. A new variant gets a line here and one in the manual.

use framelock_protocol::log::{End, EndReason, Record};
use framelock_protocol::message::{
    Audience, Close, JoinRequest, Refusal, SideMessage, StateHash, ToClient, ToRelay,
};
use framelock_protocol::{
    FrameNumber, Hash, Header, InputBytes, MatchId, Outcome, Pausers, Player, RoomSettings, Seat,
    Sight, ViewTime,
};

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
    Header {
        match_id: match_id(),
        room: "den".into(),
        game: "tag/1".into(),
        assets: hash(),
        settings: settings(),
        seed: 42,
        players: vec![Some(player("ann")), None],
        started_unix_ms: 1_700_000_000_000,
    }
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
        resume: Some((match_id(), FrameNumber(300))),
    }
}

pub(crate) fn to_relay() -> Vec<ToRelay> {
    vec![
        ToRelay::Join(join().into()),
        ToRelay::Fetch { room: "den".into(), match_id: None, from: 70_000 },
        ToRelay::Ready,
        ToRelay::Command { number: 5, frame: FrameNumber(300), sight: sight(), payload: vec![42] },
        ToRelay::Hash(state(60)),
        ToRelay::LeaveAt(FrameNumber(300)),
        ToRelay::Goodbye { state: Some(state(300)), outcome: Some(outcome()) },
        ToRelay::SetPaused(true),
        ToRelay::Say(Audience::Team, b"hi".into()),
    ]
}

pub(crate) fn to_client() -> Vec<ToClient> {
    vec![
        ToClient::Welcome { seat: Seat(1), next_command: 5, closed: FrameNumber(300) },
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
    ]
}

pub(crate) fn end_reasons() -> Vec<EndReason> {
    use EndReason::*;
    vec![Agreed, Disputed, EveryoneLeft, Abandoned, TimeLimit, StorageFailed, HostLeft]
}

/// A whole match of three frames.
pub(crate) fn records() -> Vec<Record<'static>> {
    vec![
        Record::Frame(&[3, 1, 0, 3, 10, 20, 30]),
        Record::Frame(&[]),
        Record::Note(Seat(0), "hi".into()),
        Record::Frame(&[1, 2, 21]),
        Record::Hash(state(3)),
        Record::Dissent(Seat(1), StateHash { hash: Hash::of(&0_u8).unwrap(), ..state(3) }),
        Record::End(End { reason: EndReason::Agreed, outcome: Some((state(3), outcome())) }),
    ]
}
