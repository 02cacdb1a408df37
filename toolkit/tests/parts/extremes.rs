//! Huge, tiny, zero and negative values in every call, and damaged saves. Overflow checks are on.

use framelock::Rng;
use framelock::draw::{Canvas, Color};
use framelock::math::{Fixed, Vec2, Vec3};
use framelock_toolkit::LIMIT;
use framelock_toolkit::character::{Character, CharacterSettings, Level, slide};
use framelock_toolkit::collision::{Ray2, Shape};
use framelock_toolkit::draw::CanvasExt;
use framelock_toolkit::navigation::{
    Agent, Budget, NavGrid, NavMesh, Obstacles, Path, move_agents,
};
use framelock_toolkit::spatial::{Cone, Layers, SpatialIndex};

use crate::{fixed, for_seeds, restored, saved};

fn number(rng: &mut Rng) -> Fixed {
    let any = Fixed::from_bits(rng.fixed(Fixed::MIN..Fixed::MAX).to_bits() >> rng.below(64));
    *rng.pick(&[
        any,
        any,
        any,
        Fixed::MIN,
        Fixed::MAX,
        Fixed::ZERO,
        Fixed::EPSILON,
        Fixed::ONE,
        LIMIT,
        -LIMIT,
    ])
    .unwrap()
}

fn vector(rng: &mut Rng) -> Vec2 {
    Vec2::new(number(rng), number(rng))
}

fn shape(rng: &mut Rng) -> Shape {
    let shape = match rng.below(4) {
        0 => Shape::circle(vector(rng), number(rng)),
        1 => Shape::capsule(vector(rng), vector(rng), number(rng)),
        2 => Shape::rectangle(vector(rng), vector(rng), rng.angle()),
        _ => Shape::polygon(&[vector(rng), vector(rng), vector(rng)]).unwrap().at(vector(rng)),
    };
    if rng.chance(1, 3) { shape.rotated(rng.angle()).grown(number(rng)) } else { shape }
}

fn is_unit(normal: Vec2) -> bool {
    (normal.length() - Fixed::ONE).abs() < fixed(1e-8)
}

fn is_in_the_world(point: Vec2) -> bool {
    point.x.abs().max(point.y.abs()) <= LIMIT
}

#[test]
fn shapes_queries_and_slides_give_sound_results() {
    for_seeds(3000, |rng| {
        let shapes: Vec<_> = (0..6).map(|_| shape(rng)).collect();
        let index =
            SpatialIndex::new((0..).zip(&shapes).map(|(key, it)| (key, it.clone(), Layers::ALL)));
        let (probe, motion, ray) =
            (shape(rng), vector(rng), Ray2::new(vector(rng), vector(rng), number(rng)));
        assert_eq!(restored(&probe), probe);
        let contacts = index.contacts(&probe, Layers::ALL);
        assert_eq!(contacts.len(), shapes.iter().filter(|it| probe.overlaps(it)).count());
        assert!(
            contacts.iter().all(|(_, it): &(u8, _)| is_unit(it.normal) && it.depth >= Fixed::ZERO)
        );
        let (swept, pierced) =
            (index.sweep_all(&probe, motion, Layers::ALL), index.raycast_all(&ray, Layers::ALL));
        for (key, other) in (0..).zip(&shapes) {
            let found = swept.iter().find(|it| it.0 == key).map(|it| it.1);
            assert_eq!(found, probe.sweep(motion, other), "{probe:?} {motion:?} {other:?}");
        }
        assert_eq!(pierced.len(), shapes.iter().filter_map(|it| it.raycast(&ray)).count());
        assert!(
            swept
                .iter()
                .chain(&pierced)
                .all(|(_, it)| is_unit(it.normal) && it.distance >= Fixed::ZERO)
        );
        assert_eq!(index.nearest(vector(rng), 9, Fixed::MAX, Layers::ALL).len(), 6);
        let cone = Cone {
            apex: vector(rng),
            facing: rng.angle(),
            half_angle: rng.angle(),
            range: number(rng),
        };
        let in_disc = index.in_radius(cone.apex, cone.range, Layers::ALL);
        assert!(index.in_cone(&cone, Layers::ALL).iter().all(|it| in_disc.contains(it)));
        assert!(index.in_box(vector(rng), vector(rng), Layers::ALL).is_sorted());
        assert!(is_in_the_world(slide(&probe, motion, &index, Layers::ALL).position));
        Canvas::default().shape(&probe, Color::rgb(0));
    });
}

#[test]
fn a_character_and_a_crowd_stay_in_the_world() {
    for_seeds(1500, |rng| {
        let corner = |rng: &mut Rng| Vec3::new(number(rng), number(rng), number(rng));
        let level = Level::new((0..6).map(|_| [(); 3].map(|()| corner(rng))).collect::<Vec<_>>());
        let [radius, height, step_height, gravity] = [(); 4].map(|()| number(rng));
        let settings =
            CharacterSettings { radius, height, step_height, max_slope: rng.angle(), gravity };
        let mut character = Character::new(corner(rng));
        for _ in 0..4 {
            character.step(&settings, vector(rng), &[&level]);
            assert!(
                is_in_the_world(character.position.xy()) && character.position.z.abs() <= LIMIT
            );
        }
        let agents: Vec<_> =
            (0..20).map(|_| Agent::new(vector(rng), number(rng), vector(rng))).collect();
        let walls = SpatialIndex::new([((), shape(rng), Layers::ALL)]);
        assert!(move_agents(&agents, &walls, Layers::ALL).into_iter().all(is_in_the_world));
    });
}

fn ask(mesh: &NavMesh, grid: &mut NavGrid, rng: &mut Rng) {
    let (from, to, field) = (vector(rng), vector(rng), grid.add_flow_field(vector(rng)));
    grid.update_flow_fields(&mut Budget::new(rng.below(2000)));
    assert!(grid.steer(field, from, number(rng)).is_none_or(|it| it.is_within(LIMIT * 2)));
    for mut path in
        [mesh.path(from, to, &mut Budget::unlimited()), grid.path(from, to, &mut Budget::new(2000))]
    {
        assert!(
            path.waypoints().all(|it| it.x.abs().max(it.y.abs()) <= fixed(200_000.0)),
            "{path:?}"
        );
        assert!(path.steer(vector(rng), number(rng)).is_within(LIMIT * 2));
    }
}

#[test]
fn any_map_gives_paths_that_stay_near_its_area() {
    for_seeds(1500, |rng| {
        let half = *rng.pick(&[Fixed::EPSILON, fixed(0.01), fixed(3.0), fixed(100_000.0)]).unwrap();
        let mut obstacles = Obstacles::new(-Vec2::new(half, half), Vec2::new(half, half)).unwrap();
        for _ in 0..rng.below(7) {
            obstacles.insert(shape(rng));
        }
        let (radius, cell) = (number(rng), (half / 10).max(number(rng)).max(fixed(0.004)));
        ask(
            &NavMesh::new(obstacles.clone(), radius),
            &mut NavGrid::new(obstacles, radius, cell).unwrap(),
            rng,
        );
    });
}

#[test]
fn a_damaged_save_is_refused_or_works() {
    let mut outcomes = [0; 2];
    for_seeds(300, |rng| {
        let (obstacles, _) = crate::paths::any_map(rng);
        let mut grid = NavGrid::new(obstacles.clone(), Fixed::HALF, fixed(3.0)).unwrap();
        grid.add_flow_field(Vec2::ZERO);
        let path =
            grid.path(Vec2::from_ints(-15, 0), Vec2::from_ints(15, 3), &mut Budget::unlimited());
        let mut bytes = saved(&(NavMesh::new(obstacles, Fixed::HALF), grid, path));
        let place = rng.below(bytes.len() as u32) as usize;
        bytes[place] = rng.next_u32() as u8;
        let loaded = bincode::serde::decode_from_slice::<(NavMesh, NavGrid, Path), _>(
            &bytes,
            bincode::config::standard(),
        );
        outcomes[usize::from(loaded.is_ok())] += 1;
        if let Ok(((mesh, mut grid, mut path), _)) = loaded {
            ask(&mesh, &mut grid, rng);
            assert!(path.steer(Vec2::ZERO, Fixed::ONE).is_within(fixed(1.001)));
        }
    });
    assert!(outcomes[0] > 20 && outcomes[1] > 20, "{outcomes:?}");
}
