//! Golden bytes. The handshake's are in the crate's own tests, which can choose the cipher.

use std::fmt::Debug;
use std::time::Duration;

use framelock_protocol::frame::{Command, FrameRun, FrameWriter, Presence};
use framelock_protocol::join::Role;
use framelock_protocol::live::{Downlink, Halt, Inputs, Report, Uplink, shared};
use framelock_protocol::log::{LONG_TAIL, Position};
use framelock_protocol::message::Audience;
use framelock_protocol::snapshot::{Purpose, Trust};
use framelock_protocol::{FrameNumber, Pausers, Seat, Time, Voting, codec};
use serde::Serialize;

use crate::log::File;
use crate::manual::assert_shows;
use crate::samples::{self, input};

const PROTOCOL: &str = include_str!("../../../docs/protocol.md");
const LOG_FORMAT: &str = include_str!("../../../docs/log-format.md");

#[test]
fn frames_datagrams_and_messages_have_the_bytes_that_the_manual_shows() {
    let produced = [
        vec![("frame".into(), frame()), ("uplink".into(), uplink())],
        vec![("downlink".into(), downlink()), ("stamp".into(), samples::sight().to_stamp().into())],
        variants("ToRelay", samples::to_relay()),
        variants("ToClient", samples::to_client()),
        variants("Close", samples::closes()),
        variants("Refusal", samples::refusals()),
        variants("EndReason", samples::end_reasons()),
        variants("Halt", vec![Halt::Paused(Seat(1), 30_000), Halt::Awaiting(Seat(1)), Halt::Held]),
        variants("Audience", vec![Audience::All, Audience::Team, Audience::Seat(Seat(1))]),
        variants("Pausers", vec![Pausers::Nobody, Pausers::Anyone, Pausers::Only(Seat(1))]),
        variants("Voting", vec![Voting::Majority, Voting::Teams, Voting::Referee]),
        variants("Role", vec![Role::Player, Role::Spectator, Role::Referee]),
        variants("Trust", vec![Trust::Unverified, Trust::Agreed, Trust::Refereed]),
        variants("Purpose", vec![Purpose::Jump, Purpose::Repair, Purpose::Evidence { same: None }]),
        variants("Wanted", samples::wanted()),
        vec![("origin".into(), codec::encode(&samples::origin()).unwrap())],
        vec![("JoinExtension".into(), codec::encode(&samples::join_extension()).unwrap())],
        vec![("WelcomeExtension".into(), codec::encode(&samples::welcome_extension()).unwrap())],
        vec![("shared".into(), shared_uplinks())],
        values(),
    ];
    assert_shows(PROTOCOL, |name| !name.starts_with("link."), produced.concat());
}

#[test]
fn a_log_has_the_bytes_that_the_manual_shows() {
    let file = File::of(&samples::records());
    assert_shows(
        LOG_FORMAT,
        |_| true,
        [vec![("file".into(), file.bytes)], variants("Memo", samples::memos()), later_records()]
            .concat(),
    );
}

/// Each value's bytes, named as in `ToRelay.Ready`.
fn variants(of: &str, values: Vec<impl Serialize + Debug>) -> Vec<(String, Vec<u8>)> {
    let example = |value| {
        let name: String = format!("{value:?}").chars().take_while(|c| c.is_alphabetic()).collect();
        (format!("{of}.{name}"), codec::encode(&value).unwrap())
    };
    values.into_iter().map(example).collect()
}

fn values() -> Vec<(String, Vec<u8>)> {
    let examples = [
        ("unsigned", codec::encode(&(250_u64, 251_u64, 65_536_u64, 1_u64 << 32))),
        ("signed", codec::encode(&(0_i64, -1_i64, 1_i64, -126_i64))),
        ("one-byte", codec::encode(&(255_u8, -1_i8, true))),
        ("options", codec::encode(&(None::<u8>, Some(7_u8)))),
        ("sequences", codec::encode(&("é", vec![1_u16, 300], [1_u8, 2]))),
    ];
    examples.map(|(name, bytes)| (name.into(), bytes.unwrap())).into()
}

fn command() -> Command<'static> {
    Command { sight: samples::sight(), payload: &[42] }
}

fn frame() -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut frame = FrameWriter::new(FrameNumber(300), &mut bytes);
    frame.input(Seat(0), &input(&[10, 20, 30]), &input(&[10, 21, 30]));
    frame.command(Seat(0), command());
    frame.join(Seat(1), &samples::player("bo"));
    frame.presence(Seat(1), Presence::Live);
    frame.input(Seat(1), &input(&[]), &input(&[1, 2, 3]));
    frame.system(b"go");
    bytes
}

fn uplink() -> Vec<u8> {
    let changes = [(295, [10, 20, 30]), (300, [10, 21, 30])];
    let changes = changes.iter().map(|(frame, held)| (FrameNumber(*frame), input(held))).collect();
    let mut bytes = Vec::new();
    Uplink {
        received: FrameNumber(296),
        missing: 1,
        copies: 4,
        ping: Some(9),
        inputs: Some(Inputs { through: FrameNumber(301), lead_ms: 40, changes }),
        first_command: Some(5),
        commands: [(FrameNumber(300), command())].into_iter().collect(),
    }
    .encode(&mut bytes);
    bytes
}

/// Each one's kind and payload.
fn later_records() -> Vec<(String, Vec<u8>)> {
    let example = |record| {
        let name: String =
            format!("{record:?}").chars().take_while(|c| c.is_alphabetic()).collect();
        let mut bytes = Vec::new();
        Position::default().write(&record, &mut bytes);
        (format!("Record.{name}"), [&bytes[2..3], &bytes[9..bytes.len() - LONG_TAIL]].concat())
    };
    samples::later_records().into_iter().map(example).collect()
}

fn shared_uplinks() -> Vec<u8> {
    let (mut uplink, mut datagram) = (Vec::new(), Vec::new());
    Uplink { received: FrameNumber(296), ..Uplink::default() }.encode(&mut uplink);
    (0..2).for_each(|player| shared::push(&mut datagram, player, &uplink));
    datagram
}

fn downlink() -> Vec<u8> {
    let report = Report {
        clock: Time::ZERO + Duration::from_secs(9),
        match_time: Some(4_990_000),
        echo: Some((9, 1500)),
        transit_ms: Some(25),
        copies: 3,
        closed: FrameNumber(300),
        loss: 13,
        halt: None,
    };
    let (mut run, mut bytes) = (Vec::new(), Vec::new());
    FrameRun::push(&mut run, &[]);
    FrameRun::push(&mut run, &[3, 2]);
    let frames = FrameRun { first: FrameNumber(298), bytes: &run };
    Downlink { report: Some(report), frames, tag: None }.encode(&mut bytes);
    bytes
}
