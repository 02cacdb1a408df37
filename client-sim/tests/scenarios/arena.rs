//! The reference game, played.

use framelock::math::{Angle, Fixed};
use framelock_arena::{Arena, ArenaBot, Controls, Happening, Map, Order, Part};
use framelock_sim::internals::bot;

use crate::story::*;

pub(crate) fn bots(players: usize, link: Conditions, join: impl Fn(Join) -> Join) -> Story<Arena> {
    let mut story = Story::of(Map::standard());
    for index in 0..players {
        let client = story.join(join(player(index, players).desync_memory(0)), link);
        story.world.actors[client].runner.play(bot::<ArenaBot>(1, index as u64));
    }
    story.until_status(0, &Status::Live);
    story
}

fn count(story: &Story<Arena>, is_it: impl Fn(&Happening) -> bool) -> u32 {
    story.events(0).iter().filter(|event| is_it(&event.what)).count() as u32
}

fn state(story: &mut Story<Arena>) -> Arena {
    story.client(0).view().unwrap().confirmed.simulation.game().clone()
}

#[test]
fn bots_hit_kill_respawn_and_score() {
    let mut story = bots(10, lossy(), |join| join);
    story.run_for(secs(120));
    story.finish();

    let shots = count(&story, |it| matches!(it, Happening::Fired { .. }));
    let hits = count(&story, |it| matches!(it, Happening::Hit { .. }));
    let critical = count(&story, |it| matches!(it, Happening::Hit { is_critical: true, .. }));
    let turret = count(&story, |it| matches!(it, Happening::Hit { part: Part::Turret, .. }));
    let kills = count(&story, |it| matches!(it, Happening::Destroyed { .. }));
    let spawns = count(&story, |it| matches!(it, Happening::Spawned(_)));
    assert!(shots > 500 && hits > shots / 3 && hits < shots, "{hits} of {shots}");
    assert!((hits / 12..hits / 5).contains(&critical) && (1..hits / 2).contains(&turret));
    assert!(count(&story, |it| matches!(it, Happening::Repaired(_))) > 0);

    let tanks = state(&mut story).tanks;
    assert_eq!(tanks.iter().map(|tank| tank.kills).sum::<u32>(), kills);
    assert_eq!(tanks.iter().map(|tank| tank.deaths).sum::<u32>(), kills);
    assert_eq!(spawns - kills, tanks.iter().filter(|tank| tank.is_alive()).count() as u32);
}

#[test]
fn a_ten_player_match_stays_within_its_byte_budget() {
    let mut story = bots(10, Conditions::new(100, 0, 5.0), |join| join);
    story.run_for(secs(60));
    for actor in &story.world.actors {
        let link = actor.link();
        assert!(
            link.down.bytes < 60 * 3_200 && link.up.bytes < 60 * 2_000,
            "{} {}",
            link.down.bytes,
            link.up.bytes
        );
    }
    assert!(story.replay().bytes().len() < 1_000_000 / 20);
}

#[test]
fn a_full_room_of_128_agrees_and_nothing_overlaps() {
    let mut story = bots(128, rtt(50), |join| join.tick_rate(20));
    story.world.actors.iter_mut().for_each(|actor| actor.draw_at(20));
    story.finish();
    let tanks: Vec<_> =
        state(&mut story).tanks.into_iter().filter(|tank| tank.is_alive()).collect();
    assert!(tanks.len() > 40);
    for (index, tank) in tanks.iter().enumerate() {
        assert!(story.assets.has_room(tank.position, Fixed::ONE));
        assert!(
            tanks[..index]
                .iter()
                .all(|other| other.position.distance(tank.position) > Fixed::from_int(2))
        );
    }
}

#[test]
fn the_score_limit_ends_the_match() {
    let mut story = bots(4, rtt(50), |join| join.options([2]));
    let Ending::Finished(outcome) = story.ending(0) else { panic!() };
    assert_eq!(outcome.scores[outcome.winners[0].index()], 2);
    story.until(|world| world.is_over());
    assert_eq!(story.replay().outcome(), Some(&outcome));
}

#[test]
fn a_wall_stops_a_shot_and_a_gun_must_reload() {
    let mut map = Map::standard();
    map.walls.clear();
    map.half_size = Fixed::from_int(15);
    let duel = |map: Map| {
        let mut story = Story::<Arena>::of(map).filled(2, rtt(50));
        story.run_for(secs(2));
        let view = story.client(0).view().unwrap();
        let [own, other] = [0, 1]
            .map(|seat| view.confirmed.current.tanks[seat].muzzle_at(view.confirmed.time).unwrap());
        (0..2).for_each(|_| story.client_mut(0).command(&Order::fire(own, other)).unwrap());
        story.run_for(secs(1));
        assert_eq!(count(&story, |it| matches!(it, Happening::Fired { .. })), 1);
        (own.lerp(other, Fixed::HALF), state(&mut story).tanks[1].health)
    };
    let (midway, health) = duel(map.clone());
    assert!([70, 40].contains(&health));
    map.walls
        .push(framelock::math::Aabb::around(midway, framelock::math::Vec3::from_ints(1, 1, 4) / 4));
    assert_eq!(duel(map), (midway, 100));
}

#[test]
fn a_tank_drives_as_far_in_a_second_at_any_tick_rate() {
    for hz in [20, 60, 144] {
        let mut story =
            Story::<Arena>::of(Map { half_size: Fixed::from_int(10_000), walls: Vec::new() });
        story.join(player(0, 1).tick_rate(hz), rtt(0));
        story.hold(0, Controls { throttle: 127, steer: 0, aim: Angle::HALF_TURN.to_u16() });
        story.run_for(secs(2));
        let before = state(&mut story).tanks[0].position;
        story.run_for(secs(10));
        let tank = state(&mut story).tanks.remove(0);
        assert_eq!(
            (tank.position.distance(before).round().to_int(), tank.aim),
            (100, Angle::HALF_TURN)
        );
    }
}
