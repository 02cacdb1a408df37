//! A checksum for each part of the toolkit. What a part keeps as state is restored before each use.

use std::collections::BTreeMap;

use framelock::math::{Angle, Fixed, OrientedBox, Rotation, Vec2, Vec3};
use framelock::{FrameNumber, Rng};
use framelock_toolkit::character::{Character, CharacterSettings, Level, slide};
use framelock_toolkit::collision::{Ray2, Shape, Trigger};
use framelock_toolkit::data;
use framelock_toolkit::navigation::{Agent, Budget, NavGrid, NavMesh, Obstacles, move_agents};
use framelock_toolkit::spatial::{Cone, Layers, SpatialIndex};
use framelock_toolkit::time::{Cooldown, Curve, Easing, Timer};

use crate::checksum::{Checksum, restored};

type Part = (&'static str, fn(&mut Rng, &mut Checksum), u64);

const PARTS: [Part; 7] = [
    ("collision", collision, 0xcbdd_9c66_d12a_0f93),
    ("queries", queries, 0x466d_7cef_d091_8df6),
    ("controllers", controllers, 0x74ad_4ebc_dd92_da5b),
    ("meshes", meshes, 0x9765_a120_e554_0dd2),
    ("grids", grids, 0x02ed_107f_4c85_dd9a),
    ("time", time, 0xf254_37bf_d8d1_5630),
    ("data", files, 0xf6d6_aa9a_6506_6d57),
];

pub(crate) fn checks() -> impl Iterator<Item = Result<(), String>> {
    PARTS.into_iter().map(|(name, run, pinned)| {
        let mut sum = Checksum::new();
        run(&mut Rng::new(2026, 1), &mut sum);
        sum.expect(pinned, name)
    })
}

fn size(rng: &mut Rng, most: i32) -> Fixed {
    rng.fixed(Fixed::ZERO..most.into())
}

fn point(rng: &mut Rng, reach: i32) -> Vec2 {
    Vec2::new(size(rng, 2 * reach), size(rng, 2 * reach)) - Vec2::from_ints(reach, reach)
}

/// Whole coordinates make ties, in which platforms would part first.
fn shape(rng: &mut Rng, reach: i32) -> Shape {
    let center = point(rng, reach);
    match rng.below(5) {
        0 => Shape::circle(center, size(rng, 3)),
        1 => Shape::capsule(center, center + point(rng, 4), size(rng, 1)),
        2 => Shape::rectangle(center, Vec2::new(size(rng, 3), size(rng, 3)), rng.angle()),
        3 => Shape::polygon(&[(); 3].map(|()| point(rng, 3)))
            .expect("a triangle is convex")
            .at(center),
        _ => tile(rng, reach),
    }
}

fn tile(rng: &mut Rng, reach: i32) -> Shape {
    let center = Vec2::from_ints(rng.range(-reach..reach) & !1, rng.range(-reach..reach) & !1);
    Shape::rectangle(center, Vec2::from_ints(1, 1), Angle::ZERO)
}

fn map(rng: &mut Rng, shapes: u32, shape: fn(&mut Rng, i32) -> Shape) -> Obstacles {
    let mut map =
        Obstacles::new(Vec2::from_ints(-30, -30), Vec2::from_ints(30, 30)).expect("it is small");
    for _ in 0..shapes {
        map.insert(shape(rng, 30));
    }
    map
}

fn collision(rng: &mut Rng, sum: &mut Checksum) {
    for _ in 0..5000 {
        let reach = 3 << (rng.below(2) * rng.below(28));
        let (a, b) = (restored(&shape(rng, reach)), shape(rng, reach).rotated(rng.angle()));
        let ray = Ray2::between(a.position(), point(rng, reach));
        sum.add((a.contact(&b), a.distance(&b), a.sweep(point(rng, reach), &b), b.raycast(&ray)));
    }
}

fn queries(rng: &mut Rng, sum: &mut Checksum) {
    let mut trigger = Trigger::new();
    for count in 0..200_u32 {
        let index = SpatialIndex::new(
            (0..count).map(|key| (key, shape(rng, 20), Layers::only(key as u8 % 3))),
        );
        let (from, to, range, layers) =
            (point(rng, 20), point(rng, 20), size(rng, 15), !Layers::only(1));
        let (probe, cone) = (
            shape(rng, 20),
            Cone { apex: from, facing: rng.angle(), half_angle: rng.angle(), range },
        );
        sum.add([
            index.in_radius(from, range, layers),
            index.in_box(from, to, layers),
            index.in_cone(&cone, layers),
        ]);
        sum.add((index.nearest(from, 9, Fixed::MAX, layers), index.contacts(&probe, layers)));
        sum.add((
            index.raycast(&Ray2::between(from, to), layers),
            index.sweep_all(&probe, to, layers),
        ));
        trigger = restored(&trigger);
        sum.add((trigger.update(index.overlapping(&probe, layers)).len() as u32, &trigger));
    }
}

fn controllers(rng: &mut Rng, sum: &mut Checksum) {
    let (walls, mut body) = (
        map(rng, 120, shape),
        Shape::rectangle(Vec2::ZERO, Vec2::from_ints(2, 1) / 4, rng.angle()),
    );
    let solid = |rng: &mut Rng| OrientedBox {
        center: point(rng, 12).with_z(Fixed::ZERO),
        rotation: Rotation::from_yaw_pitch(rng.angle(), rng.angle() * rng.range(0..2)),
        half_extents: Vec3::new(size(rng, 3), size(rng, 3), size(rng, 1)),
    };
    let floor = OrientedBox {
        center: -Vec3::Z,
        rotation: Rotation::IDENTITY,
        half_extents: Vec3::from_ints(99, 99, 1),
    };
    let boxes = (0..40).map(|_| solid(rng)).chain([floor]);
    let level = restored(&Level::new(boxes.flat_map(|it| Level::box_triangles(&it))));
    let [radius, height, step_height, gravity] =
        [400, 1800, 300, 10].map(|it| Fixed::from_ratio(it, 1000));
    let settings = CharacterSettings {
        radius,
        height,
        step_height,
        max_slope: Angle::from_degrees(45),
        gravity,
    };
    let (mut character, mut goal) = (Character::new(Vec3::Z * 5), Vec2::ZERO);
    for frame in 0..2000 {
        if frame % 50 == 0 {
            (goal, character.vertical_speed) = (point(rng, 12), size(rng, 1) / 5);
        }
        character = restored(&character);
        character.step(&settings, (goal - character.position.xy()).normalize() / 5, &[&level]);
        let slid =
            slide(&body, (goal * 2 - body.position()).normalize(), walls.index(), Layers::ALL);
        body = restored(&body.at(slid.position));
        sum.add((&character, slid.position, slid.normals));
    }
}

/// What is left of a budget depends on every triangle on the way, so it shows the mesh itself.
fn meshes(rng: &mut Rng, sum: &mut Checksum) {
    for round in 0..12 {
        let obstacles = if round % 2 == 0 { map(rng, 90, shape) } else { map(rng, 300, tile) };
        let mut mesh = NavMesh::new(
            obstacles,
            [Fixed::ZERO, Fixed::HALF, Fixed::from_ratio(255, 256)][round % 3],
        );
        for _ in 0..2 {
            for _ in 0..50 {
                let (from, mut budget) = (point(rng, 32), Budget::new(1 << rng.range(5..16)));
                let mut path = restored(&mesh.path(from, point(rng, 32), &mut budget));
                sum.add((
                    path.steer(from, size(rng, 9)),
                    path,
                    budget.remaining(),
                    mesh.nearest_point(from),
                ));
            }
            mesh.insert(shape(rng, 30));
            mesh = restored(&mesh);
        }
    }
}

fn grids(rng: &mut Rng, sum: &mut Checksum) {
    let mut grid = NavGrid::new(map(rng, 60, shape), Fixed::HALF, Fixed::ONE).expect("it is small");
    let field = grid.add_flow_field(point(rng, 30));
    let mut places: Vec<_> = (0..300).map(|_| point(rng, 29)).collect();
    for frame in 0..150 {
        if frame % 40 == 39 {
            grid.insert(shape(rng, 30));
        }
        if frame % 10 == 2 {
            grid = restored(&grid);
            sum.add(grid.path(point(rng, 32), point(rng, 32), &mut Budget::new(1500)));
        }
        grid.update_flow_fields(&mut Budget::new(700));
        let agent = |(&place, index): (&Vec2, i32)| {
            let motion = grid.steer(field, place, Fixed::from_ratio(1, 4)).unwrap_or_default();
            Agent::new(place, Fixed::from_ratio(2 + index % 4, 10), motion)
        };
        let agents: Vec<_> = places.iter().zip(0..).map(agent).collect();
        places = move_agents(&agents, grid.obstacles().index(), Layers::ALL);
        sum.add((&places, &grid));
    }
}

fn time(rng: &mut Rng, sum: &mut Checksum) {
    let keys = [0, 300, 1999].map(|frame| (frame, size(rng, 1000)));
    let curves = [Easing::Linear, Easing::Step, Easing::Smooth]
        .map(|it| Curve::new(keys, it).expect("they rise"));
    let mut state = (Timer::default(), Cooldown::with_charges(3), curves);
    for now in (0..2000).map(FrameNumber) {
        state = restored(&state);
        sum.add((
            state.0.repeat(now, rng.below(40)),
            state.0.progress(now),
            state.1.try_use(now, rng.below(9)),
        ));
        sum.add(state.2.each_ref().map(|curve| curve.at(now.0)));
    }
}

fn files(rng: &mut Rng, sum: &mut Checksum) {
    for _ in 0..300 {
        let (number, degrees) = (
            format!("{}.{}{}", rng.range(-99_999..99_999), rng.next_u32(), rng.next_u32()),
            size(rng, 360),
        );
        for (name, text) in [
            ("a.toml", format!("n = [{number}, {degrees}]")),
            ("a.ron", format!("{{\"n\": ({number}, {degrees})}}")),
            ("a.json", format!("{{\"n\": [{number}, {degrees}]}}")),
        ] {
            sum.add(
                data::parse::<BTreeMap<String, (Fixed, Angle)>>(name, &text)
                    .expect("it is well formed"),
            );
        }
    }
}
