//! Rapier's worlds as game state. `tests/platforms` looks for differences after a restore.

use std::sync::Arc;

use framelock::draw::{Canvas, Color};
use framelock::math::{Fixed, Vec2, Vec3};
use framelock::{Bot, Events, Frame, Game, Join, Rng, Setup, TickRate, View};
use framelock_sim::internals::Check;
use framelock_sim::testing::{Harness, Network};
use framelock_toolkit::physics2d::rapier::prelude::*;
use framelock_toolkit::physics2d::{self, World, to_fixed};
use framelock_toolkit::physics3d;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

fn rate() -> TickRate {
    TickRate::try_from(30).unwrap()
}

fn saved(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).unwrap()
}

fn restored<T: Serialize + DeserializeOwned>(value: &T) -> T {
    bincode::serde::decode_from_slice(&saved(value), bincode::config::standard()).unwrap().0
}

fn add_crate(world: &mut PhysicsWorld, x: f32, y: f32) -> RigidBodyHandle {
    let collider = ColliderBuilder::cuboid(0.5, 0.5).active_events(ActiveEvents::COLLISION_EVENTS);
    world.insert(RigidBodyBuilder::dynamic().translation(Vector::new(x, y)), collider).0
}

fn add_floor(world: &mut PhysicsWorld) {
    world.insert(
        RigidBodyBuilder::fixed().translation(-Vector::Y),
        ColliderBuilder::cuboid(50.0, 1.0),
    );
}

#[test]
fn a_crate_falls_at_the_games_rate_lands_once_and_is_drawn_there() {
    let (mut world, body) = World::new(rate(), |world| {
        add_floor(world);
        add_crate(world, 3.0, 5.405)
    });
    assert_eq!(world.bodies[body].translation(), Vector::new(3.0, 5.405));
    let landings: Vec<_> =
        (1..90).filter(|_| world.step(|_| {}).iter().any(|it| it.started())).collect();
    assert!(matches!(landings[..], [30..=32]), "4.905 units take one second: {landings:?}");
    let rest = physics2d::from_rapier(world.bodies[body].translation());
    assert!(
        (rest - Vec2::new(3.into(), Fixed::HALF)).is_within(Fixed::from_ratio(1, 50)),
        "{rest:?}"
    );
    let mut canvas = Canvas::default();
    physics2d::draw(&world, &mut canvas, Color::rgb(0));
    let corners = &serde_json::to_value(&canvas).unwrap()[1][3];
    assert!(
        (0..4).all(|it| (corners[it][0].as_i64().unwrap() - 3 * 256).abs().abs_diff(128) < 6),
        "{corners}"
    );
}

#[test]
fn in_3d_z_is_up_and_any_float_has_a_fixed() {
    use physics3d::rapier::prelude::{ColliderBuilder, RigidBodyBuilder};
    let start = physics3d::to_rapier(Vec3::from_ints(1, 2, 3));
    let (mut world, (body, _)) = physics3d::World::new(rate(), |world| {
        world.insert(RigidBodyBuilder::dynamic().translation(start), ColliderBuilder::ball(1.0))
    });
    (0..30).for_each(|_| drop(world.step(|_| {})));
    let end = physics3d::from_rapier(restored(&world).bodies[body].translation());
    assert_eq!((end.xy(), end.z.round()), (Vec2::from_ints(1, 2), Fixed::from_int(-2)));
    let mut canvas = Canvas::default();
    physics3d::draw(&world, &mut canvas, Color::rgb(0));
    assert_eq!(
        serde_json::to_value(&canvas).unwrap()[0][2],
        serde_json::json!([256, 512, 256, 0, 0])
    );
    let converted = [f32::NAN, f32::INFINITY, -3e9, -0.5].map(to_fixed);
    assert_eq!(converted, [Fixed::ZERO, Fixed::MAX, Fixed::MIN, -Fixed::HALF]);
}

/// x86-64 computes the first of these NaNs, and aarch64 the second.
#[test]
fn worlds_that_differ_only_in_the_bits_of_a_nan_save_alike_and_step_alike() {
    let mut worlds = [0xffc0_0000, 0x7fc0_0000, 0x7fc0_0001].map(|bits| {
        let (world, ()) = World::new(rate(), |world| {
            add_floor(world);
            add_crate(world, 0.0, 0.5);
            add_crate(world, f32::from_bits(bits), 0.5);
        });
        assert!(world.bodies.iter().any(|(_, it)| it.translation().x.is_nan()));
        world
    });
    assert!(saved(&*worlds[0]) != saved(&*worlds[1]), "rapier alone saves the sign");
    for _ in 0..10 {
        assert!(worlds.iter().all(|it| saved(it) == saved(&worlds[0])));
        worlds.iter_mut().for_each(|it| drop(it.step(|_| {})));
    }
}

/// The reason why a `World` can be changed only right before a step.
#[test]
fn rapier_alone_differs_after_a_restore_between_a_new_joint_and_the_step() {
    let mut bare = PhysicsWorld::new();
    let [a, b] = [0.0, 3.0].map(|x| add_crate(&mut bare, x, 0.0));
    bare.step();
    let mut unjoined = restored(&bare);
    bare.insert_impulse_joint(a, b, RopeJointBuilder::new(3.0));
    unjoined.insert_impulse_joint(a, b, RopeJointBuilder::new(3.0));
    let mut joined = restored(&bare);
    [&mut bare, &mut unjoined, &mut joined].into_iter().for_each(PhysicsWorld::step);
    assert!(saved(&unjoined) == saved(&bare) && saved(&joined) != saved(&bare));
}

#[test]
fn a_soft_rope_comes_to_rest_on_the_floor_and_a_damaged_save_is_refused() {
    let (mut world, rope) = World::new(rate(), |world| {
        add_floor(world);
        world.insert_soft_body(SoftBodyBuilder::rope(
            Vector::new(0.0, 2.0),
            Vector::new(3.0, 2.0),
            6,
        ))
    });
    (0..60).for_each(|_| drop(world.step(|_| {})));
    assert!(world.soft_bodies[rope].particle_positions().all(|it| (-0.1..0.6).contains(&it.y)));
    let (summaries, bytes): (Vec<(u32, [f32; 4])>, Vec<u8>) =
        bincode::serde::decode_from_slice(&saved(&world), bincode::config::standard()).unwrap().0;
    let cut = saved(&(summaries, &bytes[..bytes.len() / 2]));
    assert!(
        bincode::serde::decode_from_slice::<World, _>(&cut, bincode::config::standard()).is_err()
    );
}

/// Each command throws a crate on a heap, and the oldest goes.
#[derive(Clone, Serialize, Deserialize)]
struct Heap<const ALLOWS_FLOATS: bool> {
    world: World,
    crates: Vec<RigidBodyHandle>,
}

impl<const ALLOWS_FLOATS: bool> Game for Heap<ALLOWS_FLOATS> {
    const ID: &'static str = "heap/1";
    const TICK_RATE: u16 = 20;
    const ALLOWS_FLOATS: bool = ALLOWS_FLOATS;
    type Input = ();
    type Command = i8;
    type Event = ();
    type Assets = ();

    fn new(setup: &Setup<'_, Self>, _: &mut Rng) -> Self {
        let (world, first) = World::new(setup.tick_rate, |world| {
            add_floor(world);
            add_crate(world, 40.0, 1.0)
        });
        Self { world, crates: vec![first] }
    }

    fn step(&mut self, frame: &Frame<'_, Self>, _: &mut Rng, _: &mut Events<Self>) {
        self.world.step(|world| {
            for thrown in frame.commands() {
                self.crates.push(add_crate(world, f32::from(thrown.command) / 64.0, 4.0));
                if self.crates.len() > 6 {
                    world.remove_body(self.crates.remove(1));
                }
            }
        });
    }
}

struct Thrower<const ALLOWS_FLOATS: bool>(Rng);

impl<const ALLOWS_FLOATS: bool> Bot for Thrower<ALLOWS_FLOATS> {
    type Game = Heap<ALLOWS_FLOATS>;

    fn new(rng: Rng) -> Self {
        Self(rng)
    }

    fn act(&mut self, _: &View<'_, Self::Game>, commands: &mut Vec<i8>) {
        commands.extend(self.0.chance(1, 20).then(|| self.0.next_u32() as i8));
    }
}

#[test]
fn check_passes_a_game_that_allows_floats_and_names_them_in_one_that_does_not() {
    let check = Check { players: 2, frames: 60, seed: 1 };
    assert_eq!(check.problems::<Thrower<true>>(&Arc::new(())).unwrap().1, [""; 0]);
    let problems = check.problems::<Thrower<false>>(&Arc::new(())).unwrap().1;
    assert!(problems[0].starts_with("state.world.bodies[].position holds f32"), "{problems:?}");
}

#[test]
fn a_match_survives_rollbacks_and_a_rejoin_and_a_desync_names_its_body() {
    let (mut game, network) =
        (Harness::<Heap<true>>::new(()), || Network::new().round_trip_ms(200).loss(5.0));
    let [ada, bo, _] = ["ada", "bo", "cy"].map(|name| {
        game.join_bot::<Thrower<true>>(Join::new("yard", name).seats(3).predict(8), network())
    });
    game.plant_desync(ada, 50, |heap| {
        drop(
            heap.world.step(|world| world.bodies[heap.crates[0]].set_linvel(Vector::X * 9.0, true)),
        )
    });
    game.run_to_frame(150);
    game.crash(bo);
    game.rejoin(bo);
    game.run_to_frame(220);
    game.finish_in_agreement();
    assert!(game.client(ada).stats().rollbacks > 5);
    let report = format!("{:?}", game.client(ada).desyncs());
    assert!(report.contains("world.bodies[1].position"), "{report}");
}
