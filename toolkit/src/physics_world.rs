//! A rapier world as game state. `physics2d` and `physics3d` each compile this with their own rapier.
#![allow(clippy::float_arithmetic, reason = "rapier's state is floats, on purpose")]

use std::fmt;
use std::ops::Deref;
use std::sync::mpsc;

use framelock::TickRate;
use framelock::math::Fixed;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::GRAVITY;
use super::rapier::math::{DIM, Real};
use super::rapier::prelude::{
    ChannelEventCollector, CollisionEvent, EventHandler, PhysicsHooks, PhysicsWorld,
};
use crate::canonical_nan::CanonicalNan;

/// The most memory that a saved world may ask for, which is the engine's limit for a whole state.
const MAX_MEMORY: usize = 256 << 20;

/// A float of rapier's as a `Fixed`, toward zero. One that does not fit saturates, and NaN is 0.
pub fn to_fixed(value: Real) -> Fixed {
    Fixed::from_bits((f64::from(value) * 4_294_967_296.0) as i64)
}

/// A rapier world that clones, saves and restores exactly. Keep it in the game's state, and set
/// [`ALLOWS_FLOATS`](framelock::Game::ALLOWS_FLOATS).
///
/// It dereferences to rapier's world, for reading and for queries. It can be changed only in
/// [`new`](Self::new) and at the start of a [`step`](Self::step), because rapier does not save the
/// changes that it has yet to act on.
pub struct World(PhysicsWorld);

impl World {
    /// A world that steps one frame at a time, with what `build` puts in it. Also gives what `build`
    /// returns, such as handles. Colliders that touch from the start give no event for that.
    pub fn new<T>(rate: TickRate, build: impl FnOnce(&mut PhysicsWorld) -> T) -> (Self, T) {
        let mut world = Self(PhysicsWorld { gravity: GRAVITY, ..PhysicsWorld::default() });
        world.0.integration_parameters.dt = 1.0 / rate.hz() as Real;
        // Rapier's first step renumbers its islands, and can panic if bodies are already joined.
        world.step_with(|_| {}, &(), &());
        let built = build(&mut world.0);
        // A step of no time acts on the changes, and moves nothing.
        let timestep = std::mem::take(&mut world.0.integration_parameters.dt);
        world.step_with(|_| {}, &(), &());
        world.0.integration_parameters.dt = timestep;
        (world, built)
    }

    /// Makes this frame's changes, and then simulates the frame. It gives the contacts that began or
    /// ended, of the colliders that ask for collision events.
    pub fn step(&mut self, change: impl FnOnce(&mut PhysicsWorld)) -> Vec<CollisionEvent> {
        let (sender, collisions) = mpsc::channel();
        let events = ChannelEventCollector::new(sender, mpsc::channel().0, mpsc::channel().0);
        self.step_with(change, &(), &events);
        collisions.try_iter().collect()
    }

    /// The same with your own hooks, as for one-way platforms, and your own handler of events.
    pub fn step_with(
        &mut self,
        change: impl FnOnce(&mut PhysicsWorld),
        hooks: &dyn PhysicsHooks,
        events: &dyn EventHandler,
    ) {
        change(&mut self.0);
        self.0.step_with_events(hooks, events);
        // A restored world has none of their caches, so no world may keep them.
        self.0.physics_pipeline = Default::default();
        self.0.collision_pipeline = Default::default();
        self.0.ccd_solver = Default::default();
        // Much of a soft body's state is not saved. So every world loses that part in every frame.
        if !self.0.soft_bodies.is_empty() {
            self.0 =
                encode(&self.0).and_then(|bytes| decode(&bytes)).expect("a world can be restored");
        }
    }
}

impl Deref for World {
    type Target = PhysicsWorld;

    fn deref(&self) -> &PhysicsWorld {
        &self.0
    }
}

impl Clone for World {
    fn clone(&self) -> Self {
        Self(PhysicsWorld {
            gravity: self.gravity,
            integration_parameters: self.integration_parameters,
            islands: self.islands.clone(),
            broad_phase: self.broad_phase.clone(),
            narrow_phase: self.narrow_phase.clone(),
            bodies: self.bodies.clone(),
            colliders: self.colliders.clone(),
            impulse_joints: self.impulse_joints.clone(),
            multibody_joints: self.multibody_joints.clone(),
            soft_bodies: self.soft_bodies.clone(),
            physics_pipeline: Default::default(),
            collision_pipeline: Default::default(),
            ccd_solver: Default::default(),
        })
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("bodies", &summaries(self)).finish_non_exhaustive()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "World")]
struct Saved {
    /// It is never read back. It lets a desync's report name a body.
    bodies: Vec<BodySummary>,
    /// As bytes, because `check` would report each of rapier's `usize` indices.
    #[serde(with = "serde_bytes")]
    rapier: Vec<u8>,
}

#[derive(Debug, Serialize, Deserialize)]
struct BodySummary {
    index: u32,
    position: [Real; DIM],
    velocity: [Real; DIM],
}

fn summaries(world: &PhysicsWorld) -> Vec<BodySummary> {
    let summaries = world.bodies.iter().map(|(handle, body)| BodySummary {
        index: handle.into_raw_parts().0,
        position: body.translation().to_array(),
        velocity: body.linvel().to_array(),
    });
    summaries.collect()
}

fn encode(world: &PhysicsWorld) -> Result<Vec<u8>, String> {
    bincode::serde::encode_to_vec(CanonicalNan(world), bincode::config::standard())
        .map_err(|it| it.to_string())
}

fn decode(bytes: &[u8]) -> Result<PhysicsWorld, String> {
    let config = bincode::config::standard().with_limit::<MAX_MEMORY>();
    bincode::serde::decode_from_slice(bytes, config)
        .map(|(world, _)| world)
        .map_err(|it| it.to_string())
}

impl Serialize for World {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rapier = encode(self).map_err(ser::Error::custom)?;
        CanonicalNan(Saved { bodies: summaries(self), rapier }).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for World {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        decode(&Saved::deserialize(deserializer)?.rapier).map(Self).map_err(de::Error::custom)
    }
}
