//! Whole matches, in the test harness.

use std::fs;
use std::time::Duration;

use framelock::math::{Fixed, Vec2};
use framelock::{Join, Seat};
use framelock_sim::testing::{Harness, Network};
use moba::{Content, Happening, Kind, Laner, Moba, Order, Skill, Team, Unit};

/// Ten players, five on each team, who do nothing until they are told to.
fn idle_players(content: Content) -> Harness<Moba> {
    let mut game = Harness::new(content);
    for index in 0..10 {
        game.join(Join::new("rift", format!("p{index}")).seats(10).team(index / 5), Network::new());
        game.run_for(Duration::from_millis(50));
    }
    game.run_to_frame(1);
    game
}

/// The standard files, with some text replaced.
fn edited(edits: &[(&str, &str)]) -> Content {
    let folder = tempfile::tempdir().unwrap();
    for name in ["map.toml", "balance.ron", "items.json"] {
        let text =
            fs::read_to_string(format!("{}/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        fs::write(
            folder.path().join(name),
            edits.iter().fold(text, |text, it| text.replace(it.0, it.1)),
        )
        .unwrap();
    }
    Content::load(folder.path()).unwrap()
}

fn order(game: &mut Harness<Moba>, client: usize, order: Order, seconds: u64) {
    game.client_mut(client).command(&order).unwrap();
    game.run_for(Duration::from_secs(seconds));
}

fn hero(game: &Harness<Moba>, client: usize) -> &moba::Hero {
    game.state(0).hero_of(game.client(client).seat().unwrap()).unwrap()
}

fn body(game: &Harness<Moba>, client: usize) -> &Unit {
    game.state(0).body_of(hero(game, client)).unwrap()
}

fn is_at(unit: &Unit, place: Vec2) -> bool {
    (unit.position - place).is_within(Fixed::from_ratio(1, 10))
}

#[test]
fn a_bot_and_the_ai_finish_a_match() {
    let mut game = Harness::<Moba>::new(Content::standard());
    game.join_bot::<Laner>(
        Join::new("rift", "ada").seats(1),
        Network::new().round_trip_ms(100).loss(2.0),
    );
    let mut minutes = 0;
    while minutes < 50 && (minutes == 0 || game.state(0).losers.is_empty()) {
        game.run_for(Duration::from_secs(60));
        minutes += 1;
    }
    let (state, events) = (game.state(0), game.events(0));
    let [loser] = state.losers[..] else { panic!("{:?}", state.losers) };
    assert_eq!(events.last().unwrap().what, Happening::CoreLost(loser));
    assert!(events.iter().filter(|it| it.what == Happening::TowerLost(loser)).count() >= 2);
    assert!(state.heroes.iter().all(|it| it.items.len() >= 2), "{:?}", state.heroes);
    assert!(state.heroes.iter().map(|it| it.kills).sum::<u32>() > 10 && minutes > 10);
    game.finish();
}

#[test]
fn a_bolt_hits_what_is_in_its_way_and_is_stopped_by_a_wall() {
    let mut game = idle_players(Content::standard());
    // In the jungle, out of the range of each other's attacks. The round rock is at (-20, 3).
    let (west, east, north) =
        (Vec2::from_ints(-27, 3), Vec2::from_ints(-13, 3), Vec2::from_ints(-27, 15));
    order(&mut game, 0, Order::Walk(west), 0);
    order(&mut game, 5, Order::Walk(east), 25);
    assert!(is_at(body(&game, 0), west) && is_at(body(&game, 5), east));
    let health = body(&game, 5).health;
    order(&mut game, 0, Order::Cast(Skill::Bolt, east), 1);
    order(&mut game, 5, Order::Walk(north), 7);
    order(&mut game, 0, Order::Cast(Skill::Bolt, north + Vec2::X * 2), 1);
    order(&mut game, 0, Order::Cast(Skill::Bolt, north), 7);
    assert_eq!(body(&game, 5).health, health, "the rock, a bad aim and the cooldown");
    order(&mut game, 0, Order::Cast(Skill::Bolt, north), 1);
    assert_eq!(body(&game, 5).health, health - Fixed::from_int(110));
    game.finish();
}

#[test]
fn an_item_is_bought_once_at_the_fountain_with_enough_gold() {
    let mut game = idle_players(edited(&[("starting_gold: 300", "starting_gold: 800")]));
    order(&mut game, 1, Order::Walk(Vec2::from_ints(-40, -57)), 5);
    for (client, item) in [(0, 2), (0, 200), (0, 0), (0, 0), (1, 0)] {
        order(&mut game, client, Order::Buy(item), 1);
    }
    assert_eq!((hero(&game, 0).gold, &hero(&game, 0).items), (500, &[0].into()));
    assert_eq!((hero(&game, 1).gold, hero(&game, 1).items.len()), (800, 0));
    let seat = game.client(1).seat().unwrap();
    let shop = game.events(0).iter().filter_map(|it| match it.what {
        Happening::Shop(whose, is_open) if whose == seat => Some(is_open),
        _ => None,
    });
    assert!(shop.eq([true, false]));
}

#[test]
fn the_ai_plays_for_whoever_leaves_until_they_are_back() {
    let mut game = idle_players(edited(&[("starting_gold: 300", "starting_gold: 900")]));
    order(&mut game, 3, Order::Buy(1), 1);
    let (home, seat) = (body(&game, 3).position, game.client(3).seat().unwrap());
    game.crash(3);
    game.run_for(Duration::from_secs(12));
    let absent = |game: &Harness<Moba>| {
        game.state(0).body_of(game.state(0).hero_of(seat).unwrap()).unwrap().position
    };
    assert!(
        absent(&game).distance(home) > 30.into()
            && body(&game, 2).position.distance(home) < 5.into()
    );

    assert_eq!(game.state(0).hero_of(seat).unwrap().gold, 300, "it was away before it had left");
    let back = game.rejoin(3);
    game.run_for(Duration::from_secs(2));
    let hideout = Vec2::from_ints(-57, -30);
    order(&mut game, back, Order::Walk(hideout), 25);
    assert!(is_at(body(&game, back), hideout));
    game.finish();
}

#[test]
fn any_order_is_harmless_and_a_full_team_sends_the_next_player_to_the_other() {
    let mut game = Harness::<Moba>::new(Content::standard());
    for index in 0..11 {
        game.join(Join::new("rift", format!("p{index}")).seats(11), Network::new());
    }
    game.run_to_frame(1);
    let teams = (0..11).map(|seat| game.state(0).hero_of(Seat(seat)).map(|it| it.team));
    assert!(
        teams.eq([[Some(Team::Blue); 5], [Some(Team::Red); 5]].concat().into_iter().chain([None]))
    );
    let cores: Vec<_> =
        game.state(0).units.iter().filter(|(_, it)| it.kind == Kind::Core).map(|it| it.0).collect();
    for far in [Vec2::new(Fixed::MAX, Fixed::MIN), Vec2::new(Fixed::MIN, Fixed::MIN)] {
        let casts = [Skill::Bolt, Skill::Cleave, Skill::Dash].map(|it| Order::Cast(it, far));
        for order in cores
            .iter()
            .map(|&it| Order::Attack(it))
            .chain(casts)
            .chain([Order::Walk(far), Order::Advance(far)])
        {
            (0..11).for_each(|client| game.client_mut(client).command(&order).unwrap());
            game.run_for(Duration::from_secs(1));
        }
    }
    let is_on_the_map = |unit: &Unit| unit.position.x.abs().max(unit.position.y.abs()) < 60.into();
    assert!(game.state(0).units.iter().all(|(_, unit)| is_on_the_map(unit)));
    game.finish();
}

#[test]
fn a_cleave_hurts_only_ahead_a_dash_stops_at_a_wall_and_a_killer_fights_on() {
    let mut game = idle_players(edited(&[("range: 5,   speed: 6", "range: 1, speed: 6")]));
    let (middle, east, west) =
        (Vec2::from_ints(-15, 13), Vec2::from_ints(-11, 13), Vec2::from_ints(-19, 13));
    order(&mut game, 5, Order::Walk(east), 0);
    order(&mut game, 6, Order::Walk(west), 25);
    order(&mut game, 0, Order::Walk(Vec2::from_ints(-15, 6)), 15);
    order(&mut game, 0, Order::Walk(middle), 3);
    let before = [5, 6].map(|it| body(&game, it).health);
    order(&mut game, 0, Order::Cast(Skill::Cleave, east), 1);
    assert_eq!([5, 6].map(|it| body(&game, it).health), [before[0] - 70.into(), before[1]]);
    // The round rock's top is at (-20, 8).
    order(&mut game, 6, Order::Walk(Vec2::from_ints(-20, 13)), 1);
    order(&mut game, 6, Order::Cast(Skill::Dash, Vec2::from_ints(-20, 0)), 1);
    assert!(is_at(body(&game, 6), Vec2::new((-20).into(), Fixed::from_ratio(86, 10))));

    let (victim, ally) = (hero(&game, 5).body.unwrap(), hero(&game, 1).body.unwrap());
    order(&mut game, 5, Order::Walk(east), 0);
    order(&mut game, 0, Order::Attack(victim), 0);
    order(&mut game, 0, Order::Attack(ally), 0);
    order(&mut game, 0, Order::Cast(Skill::Bolt, east), 16);
    assert_eq!((hero(&game, 0).kills, hero(&game, 0).gold), (1, 500));
    let beside = body(&game, 0).position + Vec2::from_ints(0, -3) / 2;
    order(&mut game, 6, Order::Walk(beside), 3);
    assert!(body(&game, 6).health < before[1]);
}

#[test]
fn a_core_is_shielded_while_its_towers_stand() {
    let core_health = |towers: &str| {
        let mut game = idle_players(edited(&[
            ("towers_before_core: 2", towers),
            ("health: 600,", "health: 60000,"),
        ]));
        let (core, _) = game
            .state(0)
            .units
            .iter()
            .find(|(_, it)| it.kind == Kind::Core && it.team == Team::Red)
            .unwrap();
        order(&mut game, 0, Order::Walk(Vec2::from_ints(49, 43)), 30);
        order(&mut game, 0, Order::Attack(core), 3);
        game.state(0).units.get(core).unwrap().health
    };
    assert!(core_health("towers_before_core: 0") < 20_000.into());
    assert_eq!(core_health("towers_before_core: 2"), 20_000.into());
}
