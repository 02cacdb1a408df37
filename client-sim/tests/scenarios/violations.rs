//! A seated client that breaks the protocol or lies. It may hurt only itself.

use framelock::{Audience, Finding, Hash, Outcome, Rng, Sight};
use framelock_protocol::message::{Close, StateHash, ToClient, ToRelay};

use crate::raw_client::{RawClient, request};
use crate::story::*;

fn command(number: u32, frame: u32, payload: Vec<u8>) -> ToRelay {
    ToRelay::Command { number, frame: FrameNumber(frame), sight: Sight::default(), payload }
}

fn false_state(frames: u32) -> StateHash {
    StateHash { frames: FrameNumber(frames), hash: Hash::of(&"false").unwrap() }
}

#[test]
fn an_input_that_does_not_decode_is_neutral_and_such_a_command_is_skipped() {
    let (mut story, mut raw) = RawClient::among(2);
    for input in [&[4, 0][..], &[0xff; 9], &[5, 0], &[5, 0, 0]] {
        raw.hold(&mut story, input);
        story.run_for(ms(100));
    }
    let terabyte = vec![1, 253, 0, 0, 0, 0, 0, 1, 0, 0];
    for (number, payload) in (0..).zip([vec![1, 0], terabyte, vec![], vec![2, 0, 0], vec![3, 0]]) {
        raw.say(&mut story, &command(number, 0, payload));
    }
    story.finish();
    let held = story.events(0).iter().filter_map(|event| match event.what {
        Line::Held(Seat(2), id) => Some(id),
        _ => None,
    });
    assert_eq!(held.collect::<Vec<_>>(), [4, 0, 5, 0]);
    assert_eq!(story.commands(0, 2), [1, 3]);
}

#[test]
fn breaking_a_limit_closes_only_that_connection_and_says_why() {
    let flood = (0..257).map(|number| command(number, u32::MAX, vec![1, 0])).collect();
    let backwards =
        Finding { frame: FrameNumber(9), ..Finding::between(FrameNumber(0), FrameNumber(1)) };
    let cases = [
        (vec![command(0, 0, vec![0; 8193])], "a command is over the size limit"),
        (vec![ToRelay::Say(Audience::All, vec![0; 1025])], "a side message is over the size limit"),
        (vec![command(1, 0, vec![1, 0])], "a command's number leaves a gap"),
        (vec![command(0, 0, vec![0; 17_000])], "a message is over the size limit"),
        (flood, "more commands were sent than the window allows"),
        (vec![ToRelay::Inquire(vec![false_state(1); 257])], "an inquiry lists too many states"),
        (
            vec![ToRelay::Finding { finding: backwards, concedes: false }],
            "a finding is over its limits",
        ),
        (vec![ToRelay::Join(request(2).into())], "a seated client sent a second request"),
    ];
    for (messages, cause) in cases {
        let (mut story, mut raw) = RawClient::among(1);
        messages.iter().for_each(|message| raw.say(&mut story, message));
        assert_eq!(raw.closed, Some(Close::Violation(cause.into())));
        story.finish();
        assert_eq!(story.presences(0, 1).last().unwrap().1, Presence::Left(LeaveReason::Removed));
        assert!(story.client(0).stats().longest_stall < ms(35));
    }
}

#[test]
fn the_relay_checks_a_join_for_itself() {
    let cases = [
        ("room", request(0), "a room has 1 to 128 seats, not 0"),
        ("another route", request(2), "the handshake's route is not the room's"),
    ];
    for (route, request, cause) in cases {
        let mut story = Story::new();
        let mut raw = RawClient::connect(&mut story, route);
        raw.say(&mut story, &ToRelay::Join(request.into()));
        assert_eq!(raw.closed, Some(Close::Refused(Refusal::Invalid(cause.into()))));
        assert_eq!(story.world.relay.rooms(), 0);
    }
}

#[test]
fn authentic_nonsense_spoils_no_match() {
    let (mut story, mut raw) = RawClient::among(2);
    let mut rng = Rng::new(5, 5);
    for _ in 0..20_000 {
        // Small and extreme bytes get furthest into the parser.
        let mut byte = || [0, 1, 2, 0x0f, 0xff, rng.below(256) as u8][rng.below(6) as usize];
        let mut plaintext: Vec<u8> = (0..1 + byte() % 24).map(|_| byte()).collect();
        plaintext[0] &= 0x7f;
        raw.send(&mut story, &plaintext);
    }
    assert!(
        (5_000..19_900).contains(&story.world.relay.counters().malformed),
        "{:?}",
        story.world.relay.counters()
    );
    story.finish();
    assert!(story.client(0).stats().longest_stall < ms(35));
}

#[test]
fn a_false_hash_is_logged_as_dissent_and_the_majoritys_as_agreed() {
    let (mut story, mut raw) = RawClient::among(2);
    while story.closed() < 60 {
        raw.hold(&mut story, &[]);
    }
    raw.say(&mut story, &ToRelay::Hash(false_state(60)));
    story.run_for(secs(20));
    story.finish();

    let has = |is_it: fn(Record) -> bool| story.records(|it| is_it(it).then_some(())).len() == 1;
    assert!(has(|it| it == Record::Dissent(Seat(2), false_state(60))));
    assert!(has(|it| matches!(it, Record::Hash(label) if label.state.frames.0 == 60)));
    // It never said what it found, so the report has what the hashes tell.
    assert!(has(|it| matches!(it, Record::Desync(it) if it.finding.last_frame.0 == 59)));
}

#[test]
fn one_players_false_outcome_neither_ends_the_match_nor_stands() {
    let (mut story, mut raw) = RawClient::among(1);
    story.run_for(secs(1));
    let outcome = Some(Outcome { winners: vec![Seat(1)], ..Outcome::default() });
    raw.say(&mut story, &ToRelay::Goodbye { state: Some(false_state(30)), outcome });
    story.finish();
    let replay = story.replay();
    assert_eq!((replay.end_reason(), replay.outcome()), (Some(EndReason::Disputed), None));
}

#[test]
fn a_fetch_from_past_the_end_gets_the_size_and_no_bytes() {
    let mut story = Story::live(1, rtt(0));
    story.finish();
    let mut raw = RawClient::connect(&mut story, "room");
    raw.say(
        &mut story,
        &ToRelay::Fetch {
            room: "room".into(),
            match_id: None,
            from: u64::MAX,
            token: None,
            features: Default::default(),
        },
    );
    let size = story.replay().bytes().len() as u64;
    assert_eq!(raw.heard, [ToClient::File { size, bytes: Vec::new() }]);
}

#[test]
fn the_relay_holds_a_client_to_the_rate_of_messages_and_the_rule_for_pauses() {
    let (mut story, mut raw) = RawClient::among(1);
    raw.say(&mut story, &ToRelay::SetPaused(true));
    // Within the burst that a link may upload, so that all of them reach the room.
    for _ in 0..100 {
        raw.say(&mut story, &ToRelay::Say(Audience::All, vec![0; 896]));
    }
    story.run_for(secs(1));
    let heard = story.world.actors[0].runner.trace.as_ref().unwrap().messages.len();
    assert!((16..=20).contains(&heard), "{heard}");
    assert_eq!(
        (story.world.relay.counters().overflow as usize, story.status(0)),
        (100 - heard, Status::Live)
    );
}
