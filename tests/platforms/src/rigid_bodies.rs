//! A world in which everything happens at random, run beside a clone and a restored copy. It is
//! compiled once for each of rapier's crates.

use framelock::math::Fixed;
use framelock::{Rng, TickRate};

use super::physics::World;
use super::physics::rapier::math::DIM;
use super::physics::rapier::prelude::*;
use crate::checksum::{Checksum, restored, saved};

/// It marks the bodies that may be changed: not the floor, nor those that a soft body makes.
const SPAWNED: u128 = 1;

/// Such a world differs between platforms.
pub(crate) fn has_soft_body(seed: u64) -> bool {
    seed % 4 == 1
}

/// Runs one seed, and adds each state to `sum`. The error names the frame in which a copy differs.
pub(crate) fn run(seed: u64, frames: u32, sum: &mut Checksum) -> Result<Counts, String> {
    let rng = &mut Rng::new(seed, 0);
    let (mut world, ()) =
        World::new(TickRate::try_from(30).map_err(|it| it.to_string())?, |world| {
            build(world, rng, has_soft_body(seed))
        });
    let mut counts = Counts::default();
    for frame in 0..frames {
        // Every other stretch is calm, so that bodies fall asleep.
        let changes = if frame / 90 % 2 == 0 { rng.below(3) } else { 0 };
        let step = |world: &mut World, rng: &mut Rng| {
            let events = world.step(|world| (0..changes).for_each(|_| change(world, rng)));
            (saved(world), saved(&events))
        };
        let copies = [("a clone", world.clone()), ("a restored world", restored(&world))];
        let copies = copies.map(|(name, mut copy)| (name, step(&mut copy, &mut rng.clone())));
        let result = step(&mut world, rng);
        if let Some((name, _)) = copies.iter().find(|(_, other)| *other != result) {
            return Err(format!("with seed {seed}, {name} differs after frame {frame}"));
        }
        sum.add(&result);
        counts.sleeping +=
            world.bodies.iter().filter(|(_, it)| it.is_dynamic() && it.is_sleeping()).count();
        counts.joints += world.impulse_joints.len().min(world.multibody_joints.iter().count());
        counts.swept += world.bodies.iter().filter(|(_, it)| it.is_ccd_active()).count();
        counts.events += result.1.len() - 1;
        counts.nans += world.bodies.iter().filter(|(_, it)| it.translation().is_nan()).count();
    }
    Ok(counts)
}

/// Summed over the frames. They show that a run did what it is for.
#[derive(Debug, Default)]
pub(crate) struct Counts {
    pub(crate) sleeping: usize,
    pub(crate) joints: usize,
    pub(crate) swept: usize,
    pub(crate) events: usize,
    /// A multibody joint between distant bodies can pull one into the floor, and blow up.
    pub(crate) nans: usize,
}

fn number(rng: &mut Rng, low: i32, high: i32) -> Real {
    rng.fixed(Fixed::from_ratio(low, 10)..Fixed::from_ratio(high, 10)).to_f32()
}

/// The bounds are in tenths.
fn vector(rng: &mut Rng, low: i32, high: i32) -> Vector {
    Vector::from_array(std::array::from_fn(|_| number(rng, low, high)))
}

fn cuboid(half: Vector) -> SharedShape {
    SharedShape::new(Cuboid::new(half))
}

fn shape(rng: &mut Rng) -> SharedShape {
    let corners = |rng: &mut Rng| [(); 7].map(|()| vector(rng, -7, 7));
    match rng.below(6) {
        0 => SharedShape::ball(number(rng, 2, 6)),
        1 => SharedShape::capsule_y(number(rng, 1, 5), number(rng, 2, 4)),
        2 => SharedShape::convex_hull(&corners(rng)).unwrap_or_else(|| SharedShape::ball(0.5)),
        3 => SharedShape::compound(
            (0..2)
                .map(|_| (Pose::from_translation(vector(rng, -3, 3)), cuboid(vector(rng, 2, 4))))
                .collect(),
        ),
        _ => cuboid(vector(rng, 3, 7)),
    }
}

/// In 3D, rapier would find the inertia of other shapes with the platform's own trigonometry.
fn set_portable_mass(collider: &mut Collider) {
    let kind = collider.shape().shape_type();
    if DIM == 3 && !matches!(kind, ShapeType::Ball | ShapeType::Capsule | ShapeType::Cuboid) {
        let half = collider.shape().compute_local_aabb().half_extents();
        collider.set_mass_properties(MassProperties::from_cuboid(1.0, half));
    }
}

fn random_collider(rng: &mut Rng) -> Collider {
    let builder =
        ColliderBuilder::new(shape(rng)).sensor(rng.chance(1, 12)).restitution(number(rng, 0, 4));
    let mut collider = builder.active_events(ActiveEvents::COLLISION_EVENTS).build();
    set_portable_mass(&mut collider);
    collider
}

fn build(world: &mut PhysicsWorld, rng: &mut Rng, has_soft_body: bool) {
    world.gravity = Vector::Y * -9.81;
    let floor = cuboid(Vector::splat(200.0).with_y(1.0));
    world.insert(RigidBodyBuilder::fixed().translation(-Vector::Y), ColliderBuilder::new(floor));
    let heaps = (0..9).map(|_| vector(rng, -60, 60).with_y(number(rng, 0, 8))).collect();
    if let Ok(mesh) = ColliderBuilder::trimesh(heaps, vec![[0, 1, 2], [3, 4, 5], [6, 7, 8]]) {
        world.insert_collider(mesh, None);
    }
    if has_soft_body {
        world.insert_soft_body(SoftBodyBuilder::rope(Vector::Y * 3.0, Vector::splat(3.0), 8));
    }
    (0..10).for_each(|_| spawn(world, rng, RigidBodyBuilder::dynamic()));
    (0..4).for_each(|_| change(world, rng));
}

fn spawn(world: &mut PhysicsWorld, rng: &mut Rng, body: RigidBodyBuilder) {
    let body = body
        .translation(vector(rng, -80, 80).with_y(number(rng, 8, 40)))
        .linear_damping(0.5)
        .angular_damping(2.0)
        .user_data(SPAWNED);
    world.insert(body, random_collider(rng));
}

fn joint(rng: &mut Rng) -> GenericJoint {
    match rng.below(4) {
        0 => RopeJointBuilder::new(number(rng, 10, 40)).build().into(),
        1 => SpringJointBuilder::new(2.0, 30.0, 3.0).build().into(),
        2 => PrismaticJointBuilder::new(Vector::X).limits([-2.0, 2.0]).build().into(),
        _ => *hinge().set_limits(JointAxis::AngX, [-1.0, 1.0]),
    }
}

fn hinge() -> GenericJoint {
    GenericJointBuilder::new(JointAxesMask::LIN_AXES).local_anchor1(Vector::X * 1.5).build()
}

fn change(world: &mut PhysicsWorld, rng: &mut Rng) {
    let is_linked = |body: RigidBodyHandle| world.multibody_joints.rigid_body_link(body).is_some();
    let bodies: Vec<_> = world
        .bodies
        .iter()
        .filter(|(handle, body)| body.user_data == SPAWNED && !is_linked(*handle))
        .map(|it| it.0)
        .collect();
    let joints: Vec<_> = world.impulse_joints.iter().map(|it| it.0).collect();
    let links: Vec<_> = world.multibody_joints.iter().map(|it| it.0).collect();
    let (Some(&a), Some(&b)) = (rng.pick(&bodies), rng.pick(&bodies)) else {
        return spawn(world, rng, RigidBodyBuilder::dynamic());
    };
    // These keep to the limits that the manual states, beyond which rapier panics.
    let has_joints =
        |body: RigidBodyHandle| world.impulse_joints.attached_joints(body).next().is_some();
    let can_join = a != b && world.bodies[a].is_enabled() && world.bodies[b].is_enabled();
    let is_plain = |body: RigidBodyHandle| {
        world.bodies[body].is_dynamic() && world.bodies[body].mass() > 0.0 && !has_joints(body)
    };
    let (can_link, can_disable) = (can_join && is_plain(a) && is_plain(b), !has_joints(a));
    let collider = world.bodies[a].colliders().first().copied();
    let can_reshape = collider.is_some_and(|it| world.colliders[it].shape().as_compound().is_none());
    match (rng.below(20), collider, rng.pick(&joints), rng.pick(&links)) {
        (0 | 1, ..) if bodies.len() < 30 => spawn(world, rng, RigidBodyBuilder::dynamic()),
        (2, ..) if bodies.len() < 30 => {
            let bullet = RigidBodyBuilder::dynamic()
                .ccd_enabled(true)
                .linvel(vector(rng, -300, 300).with_y(-60.0));
            spawn(world, rng, bullet);
        }
        (3 | 4, ..) => drop(world.remove_body(a)),
        (5, ..) if can_join => drop(world.insert_impulse_joint(a, b, joint(rng))),
        (6, _, Some(&joint), _) => drop(world.remove_impulse_joint(joint)),
        (7, _, Some(&joint), _) => {
            if let Some(joint) = world.impulse_joints.get_mut(joint, true) {
                joint.data.set_enabled(rng.chance(2, 3));
                joint.data.set_motor_velocity(JointAxis::AngX, number(rng, -20, 20), 1.0);
            }
        }
        (8, ..) if can_link && links.len() < 3 => drop(world.insert_multibody_joint(a, b, hinge())),
        (9, _, _, Some(&link)) if rng.chance(1, 3) => world.remove_multibody_joint(link),
        (10, ..) => world.bodies[a].sleep(),
        (11, ..) => world.wake_up(a, true),
        (12, ..) if can_disable => world.bodies[a].set_enabled(rng.chance(2, 3)),
        (13, ..) => {
            let kinds = [
                RigidBodyType::Fixed,
                RigidBodyType::KinematicPositionBased,
                RigidBodyType::Dynamic,
                RigidBodyType::Dynamic,
            ];
            world.bodies[a].set_body_type(kinds[rng.below(4) as usize], true);
        }
        (14, ..) => {
            let target = world.bodies[a].translation() + vector(rng, -3, 3);
            world.bodies[a].set_next_kinematic_translation(target);
        }
        (15, ..) => world.bodies[a].set_translation(vector(rng, -60, 60).with_y(2.0), true),
        (16, Some(collider), ..) if can_reshape => {
            world.colliders[collider].set_shape(shape(rng));
            set_portable_mass(&mut world.colliders[collider]);
        }
        (17, Some(collider), ..) => {
            world.remove_collider(collider);
            world.insert_collider(random_collider(rng), Some(a));
        }
        _ => world.bodies[a].apply_impulse(vector(rng, -30, 30), true),
    }
}
