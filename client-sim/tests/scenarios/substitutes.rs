//! A new name in a seat that was left.

use framelock::{LocalPlayer, Player};
use framelock_protocol::message::{Close, ToRelay};

use crate::raw_client::{RawClient, request};
use crate::story::*;

const FULL: Ending = Ending::Refused(Refusal::RoomFull { seats: 3 });

fn with_rule(wait: Duration) -> Story {
    Story::new().filled_with(3, rtt(40), |join| join.substitutes(wait).predict(8))
}

fn named(name: &str) -> Player {
    Player { name: name.into(), team: 3, loadout: vec![9] }
}

fn arrive(story: &mut Story, name: &str) -> Result<usize, Ending> {
    let client = story.join(Join::new("room", name).predict(8), rtt(40));
    story.run_until(|it| matches!(it.status(client), Status::Live | Status::Ended(_)));
    if let Status::Ended(ending) = story.status(client) { Err(ending) } else { Ok(client) }
}

/// The names that held a seat, each with whether it played.
fn holders(story: &Story, seat: u8) -> Vec<(String, bool)> {
    let replay = story.replay();
    let holders = replay.holders().iter().filter(|it| it.seat == Seat(seat));
    holders.map(|it| (it.player.name.clone(), it.has_played)).collect()
}

#[test]
fn without_a_rule_or_an_order_a_seat_stays_its_players() {
    let mut story = Story::live(3, rtt(40));
    story.client_mut(1).leave();
    story.run_for(secs(1));
    assert_eq!(arrive(&mut story, "sub"), Err(FULL));
}

#[test]
fn a_seat_left_on_purpose_is_free_at_once_and_the_game_and_the_log_see_who_has_it() {
    let mut story = with_rule(secs(600));
    assert_eq!(arrive(&mut story, "early"), Err(FULL));
    (0..3).for_each(|id| story.client_mut(1).command(&note(id)).unwrap());
    story.client_mut(1).leave();
    story.run_for(secs(12));
    story.restart_relay(secs(1));
    let sub = arrive(&mut story, "sub").unwrap();
    (3..6).for_each(|id| story.client_mut(sub).command(&note(id)).unwrap());
    story.restart_relay(secs(1));
    assert_eq!(arrive(&mut story, "p1"), Err(FULL));
    story.run_for(secs(2));
    story.finish();

    assert_eq!((story.client(sub).seat(), story.commands(0, 1)), (Some(Seat(1)), (0..6).collect()));
    assert!(story.stats(sub).simulated_from.0 > 0, "it came by a snapshot");
    let frame = story.frame_of(0, &Line::Replaced(Seat(1), "p1".into())).unwrap();
    assert_eq!(story.frame_of(0, &Line::Joined(Seat(1), "sub".into())), Some(frame));
    let replay = story.replay();
    let spans = replay.holders().iter().filter(|it| it.seat == Seat(1));
    let spans: Vec<_> = spans.map(|it| (it.from.0, it.until.map(|it| it.0))).collect();
    assert_eq!(spans, [(0, Some(frame)), (frame, None)]);
    assert_eq!(replay.end_reason(), Some(EndReason::EveryoneLeft));
}

#[test]
fn a_player_who_timed_out_keeps_the_seat_for_the_wait_and_is_then_told_why_it_is_gone() {
    let mut story = with_rule(secs(5));
    story.cut(2, secs(22));
    story.run_for(secs(12));
    assert_eq!(arrive(&mut story, "early"), Err(FULL));
    // The wait is counted in frames, so a restart does not begin it again.
    story.restart_relay(ms(100));
    story.run_for(secs(4));
    arrive(&mut story, "sub").unwrap();
    assert_eq!(story.ending(2), Ending::Refused(Refusal::SeatTaken));
    story.finish();
}

#[test]
fn a_released_client_is_told_the_same_in_words_that_it_can_read() {
    let (mut story, mut raw) = RawClient::among(1);
    raw.say(&mut story, &ToRelay::Goodbye { state: None, outcome: None });
    story.run_for(ms(100));
    story.backend().substitute("room", Seat(1), named("sub")).unwrap();
    let (mut raw, mut join) = (RawClient::connect(&mut story, "room"), request(2));
    let (match_id, seat) = (story.replay().header().match_id, Some(Seat(1)));
    join.resume = Some(framelock_protocol::join::Resume {
        match_id,
        seat,
        epoch: Default::default(),
        received: None,
    });
    raw.say(&mut story, &ToRelay::Join(join.into()));
    assert_eq!(raw.closed, Some(Close::Refused(Refusal::Invalid(Refusal::SeatTaken.to_string()))));
}

#[test]
fn the_backend_gives_a_left_seat_to_one_name_and_that_outlasts_a_restart() {
    let mut story = with_rule(secs(0));
    let order =
        |story: &mut Story, seat, name| story.backend().substitute("room", Seat(seat), named(name));
    let refusal = |story: &mut Story, seat, name| order(story, seat, name).unwrap_err();
    assert!(refusal(&mut story, 1, "sub").starts_with("the seat has not been left"));
    assert_eq!(refusal(&mut story, 3, "sub"), "the room has no such seat");
    story.backend().kick("room", "p1").unwrap();
    assert_eq!(refusal(&mut story, 1, "p0"), "that name has another seat");
    for _ in 0..2 {
        assert!(
            order(&mut story, 1, "sub")
                .unwrap()
                .contains(r#""substitutes":[{"name":"sub","seat":1}]"#)
        );
    }
    assert_eq!(refusal(&mut story, 1, "p1"), "that name was kicked");
    story.run_for(ms(100));
    story.restart_relay(ms(100));
    assert_eq!(arrive(&mut story, "other"), Err(FULL));
    let sub = arrive(&mut story, "sub").unwrap();
    assert!(order(&mut story, 1, "sub").unwrap().contains(r#""substitutes":[]"#));
    story.finish();
    let view = story.client(sub).view().unwrap();
    assert_eq!(view.confirmed.simulation.players()[1], Some(named("sub")));
    assert_eq!(holders(&story, 1), [("p1".into(), true), ("sub".into(), true)]);
}

#[test]
fn the_backend_can_give_the_seat_back_and_can_replace_a_player_who_never_came() {
    let mut story = Story::new();
    let booking = r#"{"room": "room", "game": "ledger/1", "players": [{"name": "p0"}, {"name": "p1"}, {"name": "p2"}]}"#;
    story.backend().book(booking).unwrap();
    (0..2).for_each(|index| _ = story.seat(player(index, 3), rtt(40)));
    assert_eq!(
        story.backend().substitute("room", Seat(2), named("sub")).unwrap_err(),
        "the match has not begun"
    );
    story.run_to_frame(60);
    story.client_mut(1).leave();
    story.run_for(secs(1));
    for (seat, name) in [(1, "first"), (1, "p1"), (2, "sub")] {
        story.backend().substitute("room", Seat(seat), named(name)).unwrap();
    }
    let taken = Ending::Refused(Refusal::SeatTaken);
    assert_eq!(["first", "p2"].map(|name| arrive(&mut story, name)), [Err(FULL), Err(taken)]);
    ["p1", "sub"].into_iter().for_each(|name| _ = arrive(&mut story, name).unwrap());
    story.finish();
    assert_eq!(holders(&story, 1), [("p1".into(), true)]);
    assert_eq!(holders(&story, 2), [("p2".into(), false), ("sub".into(), true)]);
}

#[test]
fn a_seat_is_not_handed_over_while_its_commands_have_yet_to_land() {
    let mut story = Story::new().filled_with(3, rtt(10), |it| {
        it.substitutes(secs(0)).pausing(framelock::Pausers::Anyone, secs(30))
    });
    story.client_mut(0).pause().unwrap();
    story.run_for(ms(100));
    story.client_mut(1).command(&note(1)).unwrap();
    story.client_mut(1).leave();
    story.ending(1);
    assert_eq!(arrive(&mut story, "early"), Err(FULL));
    story.client_mut(0).unpause().unwrap();
    story.run_for(secs(2));
    arrive(&mut story, "sub").unwrap();
    assert_eq!(story.commands(0, 1), [1]);
}

#[test]
fn local_players_take_the_seats_that_were_left_longest() {
    let mut story = Story::new().filled_with(4, rtt(40), |join| join.substitutes(secs(0)));
    for client in [3, 1, 2] {
        story.crash(client);
        story.run_for(secs(1));
    }
    story.run_for(secs(10));
    let pair = story.seat(Join::new("room", "a").local_player(LocalPlayer::new("p3")), rtt(40));
    assert_eq!(story.client(pair).seats(), [Seat(1), Seat(3)]);
    story.until_status(pair, &Status::Live);
    story.finish();
}

#[test]
fn a_substitute_by_the_rule_is_on_the_seats_team() {
    let mut story = Story::new().filled_with(2, rtt(40), |it| it.substitutes(secs(0)).team(4));
    story.client_mut(1).leave();
    story.run_for(secs(1));
    arrive(&mut story, "sub").unwrap();
    story.finish();
    assert_eq!(story.replay().holders()[2].player.team, 4);
}

#[test]
fn one_who_came_during_a_pause_is_seen_to_play() {
    let pausing = |it: Join| it.pausing(framelock::Pausers::Anyone, secs(60));
    let mut story = Story::new().filled_with(2, rtt(40), pausing);
    story.run_to_frame(60);
    story.client_mut(0).pause().unwrap();
    story.run_for(secs(1));
    story.backend().kick("room", "p1").unwrap();
    story.backend().substitute("room", Seat(1), named("sub")).unwrap();
    story.join(Join::new("room", "sub"), rtt(40));
    story.run_for(secs(3));
    story.client_mut(0).unpause().unwrap();
    story.finish();
    assert_eq!(holders(&story, 1), [("p1".into(), true), ("sub".into(), true)]);
}

#[test]
fn no_seat_is_given_away_once_the_game_has_its_result() {
    let mut story = with_rule(secs(0));
    story.client_mut(1).leave();
    story.run_for(secs(1));
    story.crash(2);
    story.client_mut(0).command(&note(WIN)).unwrap();
    story.run_for(secs(2));
    assert_eq!(arrive(&mut story, "sub"), Err(FULL));
}

#[test]
fn a_process_from_before_a_substitution_cannot_resume_although_its_name_has_the_seat_again() {
    let mut story = with_rule(secs(0));
    story.client_mut(1).suspend();
    story.run_for(secs(12));
    let sub = arrive(&mut story, "sub").unwrap();
    story.client_mut(sub).leave();
    story.run_for(secs(1));
    story.backend().substitute("room", Seat(1), named("p1")).unwrap();
    story.client_mut(1).resume();
    assert_eq!(story.ending(1), Ending::Refused(Refusal::SeatTaken));
    arrive(&mut story, "p1").unwrap();
}
