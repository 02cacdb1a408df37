//! Whole matches, in the test harness.

use std::collections::BTreeMap;
use std::time::Duration;

use framelock::{Join, LocalPlayer, Seat};
use framelock_sim::testing::{Harness, Network};
use skirmish::{General, Skirmish, Terrain};

fn slow() -> Network {
    Network::new().round_trip_ms(400).jitter_ms(40).loss(5.0)
}

#[test]
fn the_prediction_moves_only_a_players_own_units_and_puts_them_where_they_will_be() {
    let mut game = Harness::<Skirmish>::new(Terrain::standard());
    let ada = game.join_bot::<General>(
        Join::new("field", "ada").predict(30),
        Network::new().round_trip_ms(400),
    );
    game.join_bot::<General>(Join::new("field", "bob").team(1), slow());
    game.run_to_frame(100);
    let (mut predicted, mut right, mut wrong, mut others_lag) = (BTreeMap::new(), 0, 0, 0);
    for frame in 101..300 {
        game.run_until(|it| {
            it.client(ada).view().unwrap().confirmed.simulation.frames().0 >= frame
        });
        let view = game.client(ada).view().unwrap();
        predicted.insert(view.own().simulation.frames().0, view.own().current.clone());
        let Some(guess) = predicted.remove(&frame) else { continue };
        for (id, unit) in view.confirmed.current.units.iter().filter(|(_, it)| !it.is_idle()) {
            match guess.units.get(id).map(|it| it.position == unit.position) {
                Some(true) if unit.commander == Some(view.seat) => right += 1,
                Some(false) if unit.commander == Some(view.seat) => wrong += 1,
                Some(false) => others_lag += 1,
                _ => {}
            }
        }
    }
    assert!(right > 10_000 && wrong == 0 && others_lag > 10_000, "{right} {wrong} {others_lag}");
    game.finish();
}

#[test]
fn two_on_a_couch_and_a_substitute_play_on_from_a_save() {
    let mut game = Harness::<Skirmish>::new(Terrain::standard());
    let couch =
        Join::new("field", "ada").seats(3).local_player(LocalPlayer::new("bo").team(1)).predict(12);
    game.join_bot::<General>(couch.clone(), slow());
    game.join_bot::<General>(Join::new("field", "cy").seats(3), slow());
    game.run_to_frame(120);
    game.finish();

    let id = game.replay().header().match_id;
    let booking = format!(
        r#"{{"room": "field", "game": "skirmish/1", "origin": {{"match_id": "{id}"}}, "substitute_wait_ms": 0}}"#
    );
    game.run_for(Duration::from_secs(3));
    game.backend().book(&booking).unwrap();
    game.join_bot::<General>(couch, slow());
    let cy = game.join_bot::<General>(Join::new("field", "cy"), slow());
    game.run_to_frame(200);
    let seat: Seat = game.client(cy).seat().unwrap();
    game.client_mut(cy).leave();
    game.run_for(Duration::from_secs(5));
    let di = game.join_bot::<General>(Join::new("field", "di"), slow());
    game.run_to_frame(400);
    game.finish();
    assert_eq!(game.client(di).seat(), Some(seat));
    assert_eq!(game.replay().header().origin.unwrap().match_id, id);
    assert!(game.client(di).stats().commands_applied > 0);
}
