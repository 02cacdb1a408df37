//! The public harness, as a game's own tests use it, and what it must not let pass.

use framelock_arena::{Arena, ArenaBot, Map};
use framelock_sim::testing::{Config, Harness, Network};

use crate::story::*;

fn duel(seed: u64) -> Harness<Arena> {
    let mut game = Harness::with_seed(Map::standard(), seed);
    let network =
        Network::new().round_trip_ms(200).jitter_ms(30).loss(5.0).loss_burst(2).reordering(2.0);
    for name in ["ada", "bob"] {
        game.join_bot::<ArenaBot>(Join::new("duel", name).predict(16), network);
    }
    game
}

#[test]
fn a_match_goes_on_through_a_crash_a_cut_a_freeze_and_a_restart_and_its_seed_repeats_it() {
    let play = |seed| {
        let mut game = duel(seed);
        game.run_to_frame(300);
        game.crash(1);
        let bob = game.rejoin(1);
        game.cut(0, secs(1));
        game.run_to_frame(600);
        game.freeze(bob, secs(1));
        game.restart_relay(secs(2));
        game.set_network(0, Network::new().block_udp().bandwidth(256, 200));
        game.run_to_frame(1500);
        assert_eq!(game.client(0).stats().transport.unwrap().to_string(), "websocket");
        assert!(game.client(bob).stats().commands_applied > 0, "the bot did not come along");
        (game.finish(), game.replay().bytes().to_vec())
    };
    assert!(play(1) == play(1) && play(1).0 != play(2).0);
}

#[test]
fn a_script_a_held_input_and_the_backend_reach_the_game() {
    let mut game = Harness::<Ledger>::new(0);
    let mut config = Config::default();
    config.ready_timeout = secs(1);
    game.set_config(config);
    let [ada, bob] =
        ["ada", "bob"].map(|it| game.join(Join::new("r", it).seats(3), Network::new()));
    game.hold(ada, note(7));
    let mut ids = 1..4;
    game.script(bob, move |_, commands| {
        commands.extend(ids.next().map(note));
        note(9)
    });
    assert!(game.run_until(|it| it.status(ada) == Status::Live) < secs(2));
    assert!(game.backend().command("r", "storm").unwrap().contains(r#""room":"r""#));
    assert_eq!(game.backend().kick("s", "bob"), Err(Refusal::NoSuchRoom.to_string()));
    game.finish();
    let lines: Vec<_> = game.events(ada).iter().map(|it| it.what.clone()).collect();
    assert!(lines.contains(&Line::Held(Seat(0), 7)) && lines.contains(&Line::Held(Seat(1), 9)));
    assert_eq!(lines.iter().filter(|it| matches!(it, Line::Command(..))).count(), 3);
    assert!(game.state(ada).steps > 150 && game.elapsed() > secs(3));
}

#[test]
fn a_game_that_reaches_its_outcome_finishes_there() {
    let mut game = Harness::<Ledger>::new(0);
    let [ada, _] = ["ada", "bob"].map(|it| game.join(Join::new("r", it), Network::new()));
    game.run_to_frame(10);
    game.client_mut(ada).command(&note(WIN)).unwrap();
    game.run_for(secs(10));
    game.finish();
    assert_eq!(game.replay().outcome().unwrap().winners, [Seat(0)]);
}

#[test]
#[should_panic(expected = "client 1 had a desync")]
fn finish_fails_for_a_desync_although_it_was_repaired() {
    let mut game = duel(1);
    game.plant_desync(0, 100, |it| it.tanks[0].kills += 1);
    game.client_mut(1).plant_desync(FrameNumber(700), |it| it.tanks[0].kills += 1);
    game.run_to_frame(1200);
    game.finish();
}

#[test]
#[should_panic(expected = "client 0, at frame 0, has ended: refused: no match is being played")]
fn a_wait_that_cannot_end_says_what_each_client_is_doing() {
    let mut game = Harness::<Ledger>::new(0);
    game.join(Join::new("r", "ada").spectate(), Network::new());
    game.run_to_frame(10);
}

#[test]
#[should_panic(expected = "client 2: refused")]
fn finish_fails_for_a_client_that_was_refused() {
    let mut game = duel(1);
    game.run_to_frame(10);
    game.join(Join::new("duel", "cy"), Network::new());
    game.run_to_frame(60);
    game.finish();
}

#[test]
#[should_panic(expected = "limit")]
fn finish_fails_for_a_command_that_was_too_long() {
    let mut game = Harness::<Ledger>::new(0);
    let [ada, _] = ["ada", "bob"].map(|it| game.join(Join::new("r", it), Network::new()));
    game.script(ada, |_, commands| {
        commands.push(padded(1, 9000));
        note(0)
    });
    game.run_to_frame(10);
    game.finish();
}

#[test]
fn a_booked_rematch_keeps_its_kick_through_a_restart_and_finishes_apart_from_the_first_match() {
    let mut game = Harness::<Ledger>::new(0);
    for (name, frame) in [("ada", 600), ("bob", 10)] {
        game.backend().book(r#"{"room": "r", "game": "ledger/1", "seats": 1}"#).unwrap();
        game.backend().kick("r", "cy").unwrap();
        game.restart_relay(secs(1));
        let cy = game.join(Join::new("r", "cy"), Network::new());
        game.run_until(|it| it.status(cy) == Status::Ended(Ending::Refused(Refusal::Kicked)));
        let client = game.join(Join::new("r", name), Network::new());
        game.run_to_frame(frame);
        game.client_mut(client).command(&note(WIN)).unwrap();
        game.run_for(secs(10));
        game.finish();
    }
}
