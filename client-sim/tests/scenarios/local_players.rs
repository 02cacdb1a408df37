//! Several players on one client.

use framelock::{Audience, CommandError, ConnectError, LocalPlayer, Voting};
use framelock_protocol::join::ExtraPlayer;
use framelock_protocol::message::{Close, ToRelay};
use framelock_protocol::token::Claims;
use framelock_relay::Keys;

use crate::raw_client::{RawClient, request};
use crate::story::*;

/// A client with these names, in a room of `seats`. A player's team is their number.
fn couch(names: &[&str], seats: u8) -> Join {
    let extras = (1..).zip(&names[1..]).map(|(team, &name)| LocalPlayer::new(name).team(team));
    extras.fold(Join::new("room", names[0]).seats(seats), Join::local_player)
}

/// Client 0 has seats 0 to 2, and client 1 seat 3.
fn live(link: Conditions, change: impl Fn(Join) -> Join) -> Story {
    let mut story = Story::new();
    story.seat(change(couch(&["a", "b", "c"], 4)), link);
    story.seat(change(couch(&["d"], 4)), link);
    (0..2).for_each(|client| _ = story.until_status(client, &Status::Live));
    story
}

fn presences(story: &Story, client: usize) -> Vec<Presence> {
    let simulation = story.client(client).view().unwrap().confirmed.simulation;
    (0..4).map(|seat| simulation.presence(Seat(seat))).collect()
}

#[test]
fn each_has_a_seat_an_input_and_commands_through_loss_and_restarts_of_both_ends() {
    for (strict, max_datagram) in [(false, None), (true, None), (false, Some(600))] {
        let link = Conditions { max_datagram, ..lossy() };
        let mut story = live(link, |join| if strict { join.strict() } else { join });
        assert_eq!(story.client(0).seats(), [0, 1, 2].map(Seat));
        story.world.actors[0].runner.inputs = [10, 11, 12].map(|id| padded(id, 60)).into();
        let give = |story: &mut Story, client, ids: std::ops::Range<u32>| {
            for (id, player) in ids.flat_map(|id| (0..3).map(move |player| (id, player))) {
                let command = padded(id, if id % 5 == 0 { 3000 } else { 100 });
                story.client_mut(client).command_for(player, &command).unwrap();
            }
        };
        give(&mut story, 0, 0..20);
        story.run_for(ms(200));
        story.restart_relay(secs(1));
        story.run_until(|it| it.client(0).stats().commands_applied == 60);
        story.crash(0);
        let back = story.rejoin(0);
        story.until_status(back, &Status::Live);
        give(&mut story, back, 20..30);
        story.run_until(|it| it.client(back).stats_for(2).commands_applied == 10);
        story.run_for(secs(3));
        story.finish();
        for seat in 0..3 {
            assert_eq!(story.commands(1, seat), (0..30).collect::<Vec<_>>());
            assert!(story.frame_of(1, &Line::Held(Seat(seat), 10 + u32::from(seat))).is_some());
        }
        assert_eq!(story.replay().end_reason(), Some(EndReason::EveryoneLeft));
    }
}

#[test]
fn every_local_seat_is_predicted_and_a_right_guess_is_not_rolled_back() {
    let mut story = live(rtt(200), |join| join.predict(40));
    story.run_for(secs(5));
    let rollbacks = story.stats(0).rollbacks;
    story.world.actors[0].runner.inputs = [1, 2, 3].map(note).into();
    story.client_mut(0).command_for(2, &note(4)).unwrap();
    story.client_mut(0).command_for(1, &note(5)).unwrap();
    story.run_for(ms(50));
    let cues =
        story.cues(0).iter().filter(|it| matches!(it.what, Line::Held(..) | Line::Command(..)));
    assert_eq!((cues.count(), story.commands(0, 2)), (5, vec![]));
    let view = story.client(0).view().unwrap();
    let times = |view: &framelock::View<Ledger>| [0, 2, 3].map(|seat| view.of(Seat(seat)).time);
    let (ahead, behind) = (view.predicted.time, view.confirmed.time);
    assert_eq!(times(&view), [ahead, ahead, behind]);
    assert_eq!(times(&view.for_seat(Seat(2))), [behind, ahead, behind]);
    story.run_for(secs(2));
    assert_eq!((story.stats(0).rollbacks, story.commands(0, 2)), (rollbacks, vec![4]));
}

#[test]
fn they_share_their_datagrams() {
    let mut story = live(rtt(40), |join| join);
    let captures = |story: &mut Story| {
        [0, 1].map(|it| story.world.actors[it].link().up.capture.replace(Vec::new()))
    };
    captures(&mut story);
    for id in 0..200 {
        story.world.actors[0].runner.inputs = vec![note(id); 3];
        story.hold(1, note(id));
        story.run_for(ms(17));
    }
    let [three, one] = captures(&mut story).map(|it| it.unwrap().len());
    assert!(one > 150 && three <= one + 10, "{three} {one}");
}

#[test]
fn a_link_has_one_vote_also_after_a_restart() {
    let mut story = Story::new();
    for names in [&["a", "b", "c"][..], &["d"], &["e"]] {
        story.seat(couch(names, 5), rtt(40));
    }
    story.run_to_frame(100);
    story.restart_relay(ms(500));
    // A fault that repeats, so that only the vote can say who is wrong.
    story.world.actors[0].runner.client.plant_desync(FrameNumber(200), |it| it.steps += 1);
    story.run_to_frame(700);
    assert_eq!([0, 1, 2].map(|it| story.client(it).desyncs().len()), [1, 0, 0]);
    story.client_mut(1).command(&note(WIN)).unwrap();
    story.run_until(|it| it.replay().end_reason().is_some());
    assert_eq!(story.replay().end_reason(), Some(EndReason::Agreed));
}

#[test]
fn a_client_with_players_on_both_teams_does_not_keep_a_teams_vote_from_deciding() {
    let mut story = Story::new();
    for names in [["a", "b"], ["c", "d"]] {
        story.seat(couch(&names, 4).voting(Voting::Teams), rtt(40));
    }
    story.run_to_frame(130);
    story.client_mut(0).command_for(1, &note(WIN)).unwrap();
    story.restart_relay(ms(10));
    story.run_until(|it| it.replay().end_reason().is_some());
    assert_eq!(story.replay().outcome().map(|it| it.winners.clone()), Some(vec![Seat(1)]));
}

#[test]
fn they_go_silent_and_leave_together_and_can_come_back_apart() {
    let mut story = live(rtt(40), |join| join);
    story.crash(0);
    story.run_for(secs(2));
    assert_eq!(presences(&story, 1)[..3], [Presence::Silent; 3]);
    let [c_and_a, b] = [&["c", "a"][..], &["b"]].map(|names| story.seat(couch(names, 4), rtt(40)));
    assert_eq!(
        (story.client(c_and_a).seats(), story.client(b).seats()),
        (&[Seat(2), Seat(0)][..], &[Seat(1)][..])
    );
    story.run_for(secs(2));
    assert_eq!(presences(&story, 1), [Presence::Live; 4]);
    story.client_mut(c_and_a).leave();
    story.run_for(secs(1));
    let quit = Presence::Left(LeaveReason::Quit);
    assert_eq!(presences(&story, 1), [quit, Presence::Live, quit, Presence::Live]);
    story.finish();
    assert_eq!(story.replay().end_reason(), Some(EndReason::EveryoneLeft));
}

#[test]
fn taking_or_kicking_one_of_them_ends_their_link_and_the_others_may_return() {
    let mut story = live(rtt(40), |join| join);
    story.seat(couch(&["b"], 4), rtt(40));
    assert_eq!(story.ending(0), Ending::Replaced);
    let pair = story.seat(couch(&["a", "c"], 4), rtt(40));
    story.backend().kick("room", "c").unwrap();
    assert_eq!(story.ending(pair), Ending::Refused(Refusal::Kicked));
    let again = story.rejoin(pair);
    assert_eq!(story.ending(again), Ending::Refused(Refusal::Kicked));
    let alone = story.seat(couch(&["a"], 4), rtt(40));
    story.until_status(alone, &Status::Live);
}

#[test]
fn a_message_reaches_a_link_once_if_any_of_its_players_is_meant() {
    let mut story = live(rtt(40), |join| join);
    for (audience, text) in
        [(Audience::All, "all"), (Audience::Seat(Seat(2)), "c"), (Audience::Seat(Seat(3)), "d")]
    {
        story.client_mut(1).say(audience, text).unwrap();
    }
    story.run_for(secs(1));
    let heard = &story.world.actors[0].runner.trace.as_ref().unwrap().messages;
    assert_eq!(heard.iter().map(|it| &it.bytes[..]).collect::<Vec<_>>(), [&b"all"[..], b"c"]);
}

#[test]
fn they_are_seated_all_or_none_and_a_wrong_join_says_why() {
    let mut story = Story::new();
    story.seat(couch(&["a"], 2), rtt(10));
    let pair = story.join(couch(&["b", "c"], 2), rtt(10));
    assert_eq!(story.ending(pair), Ending::Refused(Refusal::RoomFull { seats: 2 }));
    let single = story.seat(couch(&["b"], 2), rtt(10));
    let refused = story.client_mut(single).command_for(1, &note(0));
    assert_eq!(refused, Err(CommandError::NoSuchPlayer(1)));

    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];
    for (join, cause) in [
        (couch(&names, 9), "at most 8 players, not 9"),
        (couch(&["a", "a"], 2), "two local players are named \"a\""),
        (couch(&["a", "b"], 2).spectate(), "has no local players"),
        (couch(&names[..3], 2), "3 local players do not fit 2 seats"),
    ] {
        let Err(ConnectError::Invalid(error)) = Client::<Ledger>::local(join, 0) else {
            panic!("{cause}")
        };
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn each_needs_a_token_and_gets_a_ticket() {
    let (mut story, keys) = (Story::new(), Keys::generate([[1; 32], [2; 32]]));
    story.world.config.keys = Some(keys.clone());
    story.restart_relay(ms(0));
    let token = |name: &str, room: &str| keys.token(Claims::new(name, room, 1_767_225_660.0));
    let with =
        |first: &str, second: LocalPlayer| Join::new("room", "x").token(first).local_player(second);
    let second = |token: &str| LocalPlayer::new("y").token(token);
    for (player, refusal) in [
        (LocalPlayer::new("b"), Refusal::TokenRequired),
        (second(&token("b", "den")), Refusal::OtherRoom("den".into())),
    ] {
        let client = story.join(with(&token("a", "room"), player), rtt(10));
        assert_eq!(story.ending(client), Ending::Refused(refusal));
    }
    let client = story.seat(with(&token("a", "room"), second(&token("b", "room"))), rtt(10));
    story.run_for(secs(70));
    story.restart_relay(secs(1));
    story.run_until(|it| it.client(client).stats().reconnects == 1);
    let [a, b] = [0, 1].map(|player| story.client(client).ticket_for(player).unwrap().to_owned());
    story.crash(client);
    let back = story.seat(with(&b, second(&a)), rtt(10));
    assert_eq!(story.client(back).seats(), [Seat(1), Seat(0)]);
}

#[test]
fn nobody_can_act_for_a_seat_that_is_not_on_their_link() {
    let mut story = Story::new();
    story.seat(player(0, 3), rtt(20));
    let (mut raw, mut join) = (RawClient::connect(&mut story, "room"), request(3));
    let player = framelock::Player { name: "mate".into(), ..Default::default() };
    join.extension.extra_players.push(ExtraPlayer { player, token: None, seat: None });
    raw.say(&mut story, &ToRelay::Join(join.into()));
    raw.say(&mut story, &ToRelay::Ready);
    story.until_status(0, &Status::Live);
    let rejected = story.world.counters().malformed;
    // A third player, a repeated one, and a length beyond the datagram.
    for datagram in [&[0, 0, 18, 0][..], &[0, 0, 17, 0, 0, 0, 17, 0], &[0, 0, 25, 0]] {
        raw.send(&mut story, datagram);
    }
    story.run_for(ms(50));
    assert_eq!(story.world.counters().malformed, rejected + 3);
    raw.say(&mut story, &ToRelay::command(2, 0, Default::default(), vec![1]));
    assert_eq!(
        raw.closed,
        Some(Close::Violation("a command is of a player that the link lacks".into()))
    );
}

#[test]
fn they_play_with_no_relay_too() {
    let mut client = Client::<Ledger>::local(couch(&["a", "b"], 3).tick_rate(144), 0).unwrap();
    for (player, size) in [(0, 700), (1, 700), (1, 8000), (0, 10)] {
        client.command_for(player, &padded(size, size as usize)).unwrap();
    }
    client.leave_at(FrameNumber(20));
    let mut lines = Vec::new();
    while !matches!(client.status(), Status::Ended(_)) {
        lines.extend(
            client.update_all(&[note(1), note(2), note(3)]).events.iter().map(|it| it.what.clone()),
        );
        std::thread::sleep(ms(2));
    }
    let held = lines.iter().filter(|it| matches!(it, Line::Held(..)));
    assert!(held.eq(&[Line::Held(Seat(0), 1), Line::Held(Seat(1), 2)]));
    assert_eq!([0, 1].map(|player| client.stats_for(player).commands_applied), [2, 2]);
    let replay = client.recording().unwrap();
    assert_eq!((replay.frames().0, replay.end_reason()), (20, Some(EndReason::EveryoneLeft)));
}
