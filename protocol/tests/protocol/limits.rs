//! Names and settings, just inside and just past their limits.

use framelock_protocol::join::JoinRequest;
use framelock_protocol::limits::{
    MAX_COUNTDOWN, MAX_LOADOUT, MAX_MESSAGE_TO_CLIENT, MAX_MESSAGE_TO_RELAY, MAX_NAME, MAX_OPTIONS,
    MAX_OUTCOME_DETAILS, MAX_SEATS,
};
use framelock_protocol::message::{ToClient, ToRelay};
use framelock_protocol::{
    Header, InvalidValue, Outcome, Pausers, Player, RoomSettings, Seat, check_name, codec,
};

use crate::samples;

type Check<T> = fn(&T) -> Result<(), InvalidValue>;

/// Asserts that a sample passes its check with a field set to `limit`, and fails one past it.
#[track_caller]
fn assert_limit<T>(
    (sample, check): (fn() -> T, Check<T>),
    limit: usize,
    named: &str,
    set: fn(&mut T, usize),
) {
    let checked = |size| {
        let mut value = sample();
        set(&mut value, size);
        check(&value)
    };
    assert_eq!(checked(limit), Ok(()));
    let error = checked(limit + 1).unwrap_err().to_string();
    assert!(error.contains(named), "{error}");
}

#[test]
fn a_name_is_one_printable_line_measured_in_bytes() {
    assert_eq!(check_name("it", &"é".repeat(MAX_NAME / 2)), Ok(()));
    let complaint = |name: &str| check_name("it", name).unwrap_err().to_string();
    assert_eq!(complaint(&"é".repeat(33)), "it is 66 bytes long; the limit is 64");
    assert_eq!(complaint(""), "it is empty");
    for name in ["a\nb", "\0", "\x7f", "\u{9b}"] {
        assert_eq!(complaint(name), "it holds a control character");
    }
}

#[test]
fn each_field_of_a_join_is_held_to_its_limit() {
    let join = (samples::join as _, JoinRequest::check as _);
    assert_limit::<JoinRequest>(join, MAX_NAME, "room", |it, n| it.room = "x".repeat(n));
    assert_limit(join, MAX_NAME, "game", |it, n| it.game = "x".repeat(n));
    assert_limit(join, MAX_NAME, "player", |it, n| it.player.name = "x".repeat(n));
    assert_limit(join, MAX_LOADOUT, "loadout", |it, n| it.player.loadout = vec![0; n]);
    assert_limit(join, MAX_OPTIONS, "options", |it, n| it.settings.options = vec![0; n]);
    assert_limit(join, MAX_SEATS.into(), "seats", |it, n| it.settings.seats = n as u8);
    let countdown = MAX_COUNTDOWN.as_millis() as usize;
    assert_limit(join, countdown, "countdown", |it, n| it.settings.countdown_ms = n as u32);
    assert_limit(join, 12, "send interval", |it, n| it.settings.send_interval = n as u8);
    assert_limit(join, 60_000, "strict", |it, n| it.settings.strict_ms = Some(n as u32));
    assert_limit(join, 86_400_000, "pauses", |it, n| it.settings.pause_ms = n as u32);
    assert_limit(join, 1, "may pause", |it, n| it.settings.pausers = Pausers::Only(Seat(n as u8)));
    for clear in
        [|it: &mut RoomSettings| it.seats = 0, |it: &mut RoomSettings| it.send_interval = 0]
    {
        let mut settings = samples::settings();
        clear(&mut settings);
        assert!(settings.check().is_err());
    }
}

#[test]
fn each_field_of_a_header_is_held_to_its_limit() {
    let header = (samples::header as _, Header::check as _);
    assert_limit::<Header>(header, MAX_NAME, "room", |it, n| it.room = "x".repeat(n));
    assert_limit(header, MAX_NAME, "game", |it, n| it.game = "x".repeat(n));
    assert_limit(header, MAX_OPTIONS, "options", |it, n| it.settings.options = vec![0; n]);
    assert_limit(header, 2, "list of players", |it, n| it.players.resize(n, None));
    assert_limit(header, MAX_NAME, "player", |it, n| {
        it.players[1] = Some(samples::player(&"x".repeat(n)));
    });
}

#[test]
fn each_field_of_an_outcome_is_held_to_its_limit() {
    let outcome = (samples::outcome as _, Outcome::check as _);
    let seats = MAX_SEATS.into();
    assert_limit::<Outcome>(outcome, seats, "seats", |it, n| it.winners = vec![Seat(0); n]);
    assert_limit(outcome, seats, "seats", |it, n| it.scores = vec![0; n]);
    assert_limit(outcome, MAX_OUTCOME_DETAILS, "details", |it, n| it.details = "x".repeat(n));
}

#[test]
fn the_largest_join_goodbye_and_header_fit_a_message() {
    let name = "x".repeat(MAX_NAME);
    let player = Player { name: name.clone(), team: 0, loadout: vec![0; MAX_LOADOUT] };
    let mut settings = samples::settings();
    (settings.seats, settings.options) = (MAX_SEATS, vec![0; MAX_OPTIONS]);
    let (room, game, seats) = (name.clone(), name, MAX_SEATS.into());
    let join = JoinRequest { room, game, player, settings, ..samples::join() };
    let JoinRequest { room, game, player, settings, .. } = join.clone();
    let players = vec![Some(player); seats];
    let mut header = samples::header();
    (header.room, header.game, header.settings, header.players) = (room, game, settings, players);
    let outcome = Some(Outcome {
        winners: vec![Seat(0); seats],
        scores: vec![i64::MIN; seats],
        details: "x".repeat(MAX_OUTCOME_DETAILS),
    });
    for message in [ToRelay::Join(join.into()), ToRelay::Goodbye { state: None, outcome }] {
        assert!(codec::encode(&message).unwrap().len() <= MAX_MESSAGE_TO_RELAY);
    }
    assert!(
        codec::encode(&ToClient::Header(header.into())).unwrap().len() <= MAX_MESSAGE_TO_CLIENT
    );
}

#[test]
fn a_token_with_a_bad_claim_is_refused_by_the_claims_name_and_not_its_value() {
    use framelock_protocol::token::{Token, to_base64};
    for (payload, cause) in [
        (r#"[1]"#, "the token's payload is not a JSON object"),
        (r#"{"exp":1}"#, "the token has no `sub` claim"),
        (r#"{"sub":7,"exp":1}"#, "the token's `sub` claim has the wrong type or value"),
        (
            r#"{"sub":"","x":1,"exp":1,"role":"king"}"#,
            "the token's `role` claim has the wrong type or value",
        ),
        (r#"{"sub":"","sub":"","exp":1}"#, "the token has a claim twice"),
    ] {
        let token = Token(format!("a.{}.b", to_base64(payload.as_bytes())));
        assert_eq!(token.claims().unwrap_err().to_string(), cause);
    }
}
