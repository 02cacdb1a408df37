//! A relay with keys: who gets in, and what can be read on the wire.

use framelock::{Audience, ConnectError, Download};
use framelock_protocol::join::{JoinRequest, Resume};
use framelock_protocol::message::{Close, ToRelay};
use framelock_protocol::token::{Access, Claims, Token, to_base64};
use framelock_relay::Keys;

use crate::raw_client::{RawClient, request};
use crate::story::*;

/// The date at which a story begins.
const BEGINS: f64 = 1_767_225_600.0;

fn keys() -> Keys {
    Keys::generate([[1; 32], [2; 32]])
}

fn keyed() -> Story {
    let mut story = Story::new();
    story.world.config.keys = Some(keys());
    story.restart_relay(ms(0));
    story
}

/// For a minute.
fn claims(name: &str) -> Claims {
    serde_json::from_value(serde_json::json!({ "sub": name, "room": "room", "exp": BEGINS + 60.0 }))
        .unwrap()
}

fn ada(change: impl FnOnce(&mut Claims)) -> Claims {
    let mut claims = claims("ada");
    change(&mut claims);
    claims
}

fn with(token: &str) -> Join {
    player(9, 2).token(token)
}

fn live() -> Story {
    let mut story = keyed();
    for name in ["ada", "bo"] {
        story.seat(with(&keys().token(claims(name))), rtt(50));
    }
    story.until_status(1, &Status::Live);
    story
}

#[track_caller]
fn refusal(story: &mut Story, join: Join) -> Refusal {
    let client = story.join(join, rtt(10));
    let Ending::Refused(refusal) = story.ending(client) else {
        panic!("{:?}", story.status(client))
    };
    refusal
}

fn fetch(story: &mut Story, token: Option<&str>) -> Result<Vec<u8>, Ending> {
    let wire = story.world.wire(rtt(10));
    let mut download = Download::new(wire.clone(), "room", None).unwrap();
    if let Some(token) = token {
        download = download.token(token).unwrap();
    }
    loop {
        story.run_for(ms(5));
        wire.state().now = story.world.now;
        if let Some(file) = download.poll()? {
            return Ok(file);
        }
    }
}

#[test]
fn a_token_made_by_pyjwt_sets_the_name_the_team_and_the_loadout() {
    // By PyJWT 2.15: `jwt.encode(claims, token_secret, algorithm="HS256")`, with `iss` and `aud`.
    let token = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJcdTU0MGRcdTUyNGQiLCJyb29tIjoicm9vbSIsInJvbGUiOiJwbGF5ZXIiLCJleHAiOjQxMDI0NDQ4MDAsInJlbGF5X2tleSI6InpvMDYwY3kyTS14N2NNRjRGS1hIYnMwQ2xvVUZEVFJIUmJvRmh3NVlmVmsiLCJ0ZWFtIjozLCJsb2Fkb3V0IjoiYldGblpRIiwiaXNzIjoic3R1ZGlvIiwiYXVkIjoicmVsYXkifQ.4iXFkQkA60dwQ7L9bqpgWOoXtrviLDKrHK7ff4Sidw0";
    let mut story = keyed();
    story.join(with(token).seats(1).team(1).loadout("god"), lossy());
    story.until_status(0, &Status::Live);
    let player = story.replay().header().players[0].clone().unwrap();
    assert_eq!((&*player.name, player.team, &*player.loadout), ("名前", 3, &b"mage"[..]));
}

#[test]
fn each_wrong_token_is_refused_with_its_reason() {
    let mut story = live();
    let sign = |change: fn(&mut Claims)| {
        let mut claims = claims("ada");
        change(&mut claims);
        keys().token(claims)
    };
    let (good, of_eve) = (sign(|_| {}), sign(|it| it.sub = "eve".into()));
    let [head, payload, _] = good.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let unsigned = to_base64(br#"{"alg":"none"}"#);
    let cases = [
        (player(0, 2), Refusal::TokenRequired),
        (with(&Keys::generate([[1; 32], [3; 32]]).token(claims("ada"))), Refusal::UnknownKey),
        (with(&Keys::generate([[3; 32], [2; 32]]).token(claims("ada"))), Refusal::BadSignature),
        (
            with(&format!("{head}.{payload}.{}", of_eve.rsplit('.').next().unwrap())),
            Refusal::BadSignature,
        ),
        (with(&format!("{head}.{payload}.")), Refusal::BadSignature),
        (with(&good[..good.len() - 3]), Refusal::BadSignature),
        (
            with(&format!("{unsigned}.{payload}.")),
            Refusal::Invalid("the token is not signed with HS256".into()),
        ),
        (
            with(&sign(|it| it.room.clear())),
            Refusal::Invalid("the token has no `room` claim".into()),
        ),
        (with(&sign(|it| it.exp = BEGINS)), Refusal::TokenExpired),
        (with(&sign(|it| it.nbf = Some(BEGINS + 90.0))), Refusal::TokenNotYetValid),
        (with(&sign(|it| it.room = "den".into())), Refusal::OtherRoom("den".into())),
        (with(&good).referee(), Refusal::OtherRole),
        (with(&sign(|it| it.role = Access::Admin)), Refusal::OtherRole),
        (with(&sign(|it| it.match_id = Some("0".repeat(32)))), Refusal::OtherMatch),
        (with(&of_eve), Refusal::RoomFull { seats: 2 }),
    ];
    for (join, expected) in cases {
        assert_eq!(refusal(&mut story, join), expected);
    }
    for text in ["", "a.b", "a.b.c", &"x".repeat(10_000)] {
        assert!(matches!(story.world.start(with(text), rtt(0)), Err(ConnectError::Token(_))));
    }
    story.finish();
    assert_eq!(story.stats(0).reconnects, 0);
    assert_eq!(refusal(&mut Story::new(), with(&good)), Refusal::UnknownKey);
}

#[test]
fn a_backends_clock_may_be_up_to_a_minute_ahead() {
    for ahead in [2.0, 60.0] {
        let mut story = keyed();
        story.join(with(&keys().token(ada(|it| it.nbf = Some(BEGINS + ahead)))).seats(1), rtt(10));
        story.until_status(0, &Status::Live);
        assert_eq!(story.client(0).seat(), Some(Seat(0)));
    }
}

#[test]
fn an_audience_keeps_out_tokens_for_other_services_but_no_ticket_from_before_it_was_set() {
    let mut story = live();
    story.world.config.audience = Some("relay".into());
    story.restart_relay(secs(1));
    story.run_for(secs(3));
    assert_eq!((story.status(0), story.stats(0).reconnects), (Status::Live, 1));

    let watch = |aud: Option<&[&str]>| {
        let aud = aud.map(|names| names.iter().map(|&it| it.into()).collect());
        with(&keys().token(ada(|it| (it.role, it.aud) = (Access::Spectator, aud))))
    };
    let other = Refusal::Invalid("the token's `aud` claim names another service".into());
    assert_eq!(refusal(&mut story, watch(Some(&["shop"]))), other);
    assert_eq!(refusal(&mut story, watch(Some(&[]))), other);
    let missing = Refusal::Invalid("the token has no `aud` claim".into());
    assert_eq!(refusal(&mut story, watch(None)), missing);
    let fan = story.join(watch(Some(&["shop", "relay"])), rtt(10));
    story.until_status(fan, &Status::Live);
}

#[test]
fn an_aud_claim_of_any_shape_can_be_read() {
    let shapes: [(&str, Option<&[&str]>); 5] = [
        (r#""a""#, Some(&["a"])),
        (r#"["a", 7, "b"]"#, Some(&["a", "b"])),
        (r#"{"a": "a"}"#, Some(&[])),
        ("7", Some(&[])),
        ("null", None),
    ];
    for (shape, expected) in shapes {
        let payload = to_base64(format!(r#"{{"sub": "", "exp": 0, "aud": {shape}}}"#).as_bytes());
        let aud = Token(format!(".{payload}.")).claims().unwrap().aud;
        assert_eq!(aud, expected.map(|it| it.iter().map(|&it| it.into()).collect()), "{shape}");
    }
}

#[test]
fn a_token_is_not_taken_on_a_link_that_anyone_could_have_answered() {
    let mut story = keyed();
    let mut raw = RawClient::connect(&mut story, "room");
    let token = Some(Token(keys().token(claims("ada"))));
    raw.say(&mut story, &ToRelay::Join(JoinRequest { token, ..request(2) }.into()));
    assert_eq!(raw.closed, Some(Close::Refused(Refusal::TokenRequired)));
}

#[test]
fn a_ticket_outlasts_its_token_a_restart_of_either_end_and_its_key_but_not_its_match() {
    let mut story = live();
    story.run_for(secs(70));
    assert_eq!(refusal(&mut story, with(&keys().token(claims("ada")))), Refusal::TokenExpired);
    story.restart_relay(secs(1));
    story.run_for(secs(2));

    let rotated = keys().rotated([[8; 32], [9; 32]], 0);
    story.world.relay.set_keys(rotated.clone());
    story.world.config.keys = Some(rotated.clone());
    story.run_for(secs(1));
    assert_eq!((story.status(0), story.stats(0).reconnects), (Status::Live, 1));
    story.restart_relay(secs(1));
    let ticket = story.client(1).ticket().unwrap().to_owned();
    story.crash(1);
    let again = story.join(with(&ticket), rtt(50));
    story.until_status(again, &Status::Live);
    assert_eq!(story.client(again).seat(), Some(Seat(1)));
    story.finish();

    assert_eq!(refusal(&mut story, with(&ticket)), Refusal::OtherMatch);
    story.seat(with(&rotated.token(ada(|it| it.exp = BEGINS + 900.0))), rtt(10));
    assert_eq!(refusal(&mut story, with(&ticket)), Refusal::OtherMatch);
    assert!(!story.store.files()[0].windows(3).any(|it| it == b"eyJ"));
}

#[test]
fn a_download_needs_a_token_for_that_room_and_a_spectators_is_good_for_one_place() {
    let mut story = live();
    let elsewhere = |role| keys().token(ada(|it| (it.room, it.role) = ("den".into(), role)));
    let fan = keys().token(ada(|it| it.role = Access::Spectator));
    assert_eq!(fetch(&mut story, None), Err(Ending::Refused(Refusal::TokenRequired)));
    let other_room = Err(Ending::Refused(Refusal::OtherRoom("den".into())));
    assert_eq!(fetch(&mut story, Some(&elsewhere(Access::Player))), other_room);
    assert!([&fan, &elsewhere(Access::Admin)].iter().all(|it| fetch(&mut story, Some(it)).is_ok()));

    let first = story.join(with(&fan), rtt(10));
    story.until_status(first, &Status::Live);
    story.join(with(&fan), rtt(10));
    assert_eq!((story.ending(first), story.status(0)), (Ending::Replaced, Status::Live));
}

#[test]
fn nothing_can_be_read_on_the_wire_and_sending_it_all_again_changes_nothing() {
    let mut story = keyed();
    let token = keys().token(claims("secret-name"));
    story.join(with(&token).seats(1), rtt(20));
    story.world.actors[0].link().up.capture = Some(Vec::new());
    story.world.actors[0].link().down.capture = Some(Vec::new());
    story.until_status(0, &Status::Live);
    story.client_mut(0).command(&padded(u32::from(b'z'), 40)).unwrap();
    story.client_mut(0).say(Audience::All, "secret-chat").unwrap();
    story.run_for(secs(2));

    let up = story.world.actors[0].link().up.capture.take().unwrap();
    let down = story.world.actors[0].link().down.capture.take().unwrap();
    let wire = [up.concat(), down.concat()].concat();
    for text in ["secret-", "zzzzzzzz", "room", "ledger", &token[..12]] {
        assert!(!wire.windows(text.len()).any(|it| it == text.as_bytes()), "{text}");
    }
    let (own, other) = (story.world.actors[0].wire.clone(), story.world.wire(rtt(0)));
    for datagram in &up {
        [&own, &other].iter().for_each(|it| it.state().up.send(story.world.now, &rtt(0), datagram));
    }
    down.iter().for_each(|datagram| own.state().down.send(story.world.now, &rtt(0), datagram));
    story.finish();
    assert_eq!((story.commands(0, 0), story.stats(0).reconnects), (vec![u32::from(b'z')], 0));
    assert_eq!(story.world.actors[0].runner.trace.as_ref().unwrap().messages.len(), 1);
    assert!(story.world.counters().duplicate > 40 && other.state().down.bytes < 100);
}

#[test]
fn a_ticket_keeps_the_team_and_the_loadout_of_its_token() {
    let mut story = keyed();
    let given = ada(|it| (it.team, it.loadout) = (Some(3), Some(to_base64(b"mage"))));
    story.join(with(&keys().token(given.clone())).seats(1), rtt(10));
    story.until_status(0, &Status::Live);
    let ticket = Token(story.client(0).ticket().unwrap().into()).claims().unwrap();
    assert_eq!((ticket.team, ticket.loadout), (given.team, given.loadout));
}

#[test]
fn resuming_with_another_rooms_match_id_tells_nothing_of_that_room() {
    let mut story = Story::live(1, rtt(10));
    let match_id = story.replay().header().match_id;
    let resume = Some(Resume { match_id, seat: None, received: None, epoch: Default::default() });
    let (room, game) = ("den".into(), "guess".into());
    let mut raw = RawClient::connect(&mut story, "den");
    raw.say(&mut story, &ToRelay::Join(JoinRequest { room, game, resume, ..request(2) }.into()));
    assert_eq!(raw.closed, Some(Close::Refused(Refusal::NoSuchMatch)));
}
