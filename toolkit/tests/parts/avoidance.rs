use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::collision::Shape;
use framelock_toolkit::navigation::{Agent, Budget, NavGrid, Obstacles, Path, move_agents};
use framelock_toolkit::spatial::{Layers, SpatialIndex};

use crate::paths::wall;
use crate::{at, between, fixed, for_seeds, point};

const SPEED: Fixed = Fixed::from_ratio(1, 5);

/// The deepest overlap, as a share of the distance at which the two touch.
fn deepest(bodies: &[(Vec2, Fixed)]) -> f64 {
    let index = SpatialIndex::new(
        (0..).zip(bodies).map(|(key, it)| (key, Shape::circle(it.0, it.1), Layers::ALL)),
    );
    let overlaps = index.iter().flat_map(|(key, shape)| {
        let others = index.contacts(shape, Layers::ALL).into_iter().filter(move |it| it.0 != key);
        others.map(move |(other, contact): (usize, _)| {
            (contact.depth / (bodies[key].1 + bodies[other].1)).to_f64()
        })
    });
    overlaps.fold(0.0, f64::max)
}

fn in_the_open(agents: &[Agent]) -> Vec<Vec2> {
    move_agents(agents, &SpatialIndex::<()>::new([]), Layers::ALL)
}

fn step(bodies: &mut [(Vec2, Fixed)], agents: &[Agent], walls: &Obstacles) {
    for (body, position) in bodies.iter_mut().zip(move_agents(agents, walls.index(), Layers::ALL)) {
        assert!(walls.is_clear(position, position, body.1), "{position:?} is in a wall");
        body.0 = position;
    }
}

/// Walks each to its goal. Gives the frames until all are there, and the deepest overlap.
fn cross(mut bodies: Vec<(Vec2, Fixed)>, goals: &[Vec2], walls: &Obstacles) -> (u32, f64) {
    let (mut worst, mut goals) = (0.0_f64, goals.iter().copied().map(Some).collect::<Vec<_>>());
    for frame in 0..3000 {
        for (body, goal) in bodies.iter().zip(&mut goals) {
            goal.take_if(|goal| (*goal - body.0).is_within(SPEED));
        }
        if goals.iter().all(Option::is_none) {
            return (frame, worst);
        }
        let wanted = |from: Vec2, goal: Option<Vec2>| {
            goal.map_or(Vec2::ZERO, |goal| (goal - from).clamp_length(SPEED))
        };
        let agents: Vec<_> = bodies
            .iter()
            .zip(&goals)
            .map(|(it, &goal)| Agent::new(it.0, it.1, wanted(it.0, goal)))
            .collect();
        step(&mut bodies, &agents, walls);
        worst = worst.max(deepest(&bodies));
    }
    panic!("some are stuck: {bodies:?}");
}

fn field() -> Obstacles {
    Obstacles::new(at(-60.0, -60.0), at(60.0, 60.0)).unwrap()
}

#[test]
fn two_that_meet_head_on_pass_on_their_right_without_touching() {
    let ends = [at(-10.0, 0.0), at(10.0, 0.0)];
    let (frames, overlap) =
        cross(ends.map(|it| (it, Fixed::HALF)).into(), &[ends[1], ends[0]], &field());
    assert!(frames < 104 && overlap < 0.01, "{frames} {overlap}");
    let moved = in_the_open(&[
        Agent::new(Vec2::ZERO, Fixed::HALF, Vec2::X * SPEED),
        Agent::new(at(1.8, 0.0), Fixed::HALF, -Vec2::X * SPEED),
    ]);
    assert!(moved[0].y < Fixed::ZERO && moved[1].y > Fixed::ZERO, "{moved:?}");
}

#[test]
fn a_ring_of_any_sizes_crosses_its_own_middle() {
    for_seeds(12, |rng| {
        let (count, spread) = (rng.range(3..60), f64::from(rng.below(2)) * 0.3);
        let places: Vec<_> = (0..count)
            .map(|it| {
                Vec2::from_angle(Angle::from_fixed_degrees(Fixed::from_ratio(360 * it, count))) * 25
            })
            .collect();
        let bodies =
            places.iter().map(|&it| (it, between(rng, 0.5 - spread, 0.5 + spread * 2.0))).collect();
        let (frames, overlap) =
            cross(bodies, &places.iter().map(|&it| -it).collect::<Vec<_>>(), &field());

        assert!(frames < 600 && overlap < 0.3, "{count}: {frames} {overlap}");
    });
}

#[test]
fn four_at_a_crossing_that_each_stand_behind_the_next_do_not_lock() {
    let bodies =
        [(0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5)].map(|(x, y)| (at(x, y), Fixed::HALF));
    let goals = [at(-10.0, 0.0), at(0.0, -10.0), at(10.0, 0.0), at(0.0, 10.0)];
    let (frames, _) = cross(bodies.into(), &goals, &field());
    assert!(frames < 70, "{frames}");
}

#[test]
fn two_groups_pass_each_other_in_a_corridor() {
    let corridor = Obstacles::new(at(-60.0, -3.0), at(60.0, 3.0)).unwrap();
    let places: Vec<_> = (0..80)
        .map(|it| {
            at(
                f64::from(it % 2 * 2 - 1) * (10.0 + f64::from(it / 8) * 2.5),
                f64::from(it / 2 % 4) * 1.4 - 2.1,
            )
        })
        .collect();
    let goals: Vec<_> = places.iter().map(|it| *it - Vec2::X * it.x.signum() * 55).collect();
    let (frames, overlap) =
        cross(places.iter().map(|&it| (it, Fixed::HALF)).collect(), &goals, &corridor);
    assert!(frames < 900 && overlap < 0.5, "{frames} {overlap}");
}

#[test]
fn a_crowd_gets_through_a_door_that_fits_one_or_a_few() {
    for (width, count) in [(1.6, 100), (2.1, 150), (5.0, 400)] {
        let mut map = field();
        map.insert(wall([0.0, width / 2.0], [0.0, 99.0]));
        map.insert(wall([0.0, -width / 2.0], [0.0, -99.0]));
        let mut grid = NavGrid::new(map, Fixed::HALF, Fixed::HALF).unwrap();
        let flow = grid.add_flow_field(at(50.0, 0.0));
        grid.update_flow_fields(&mut Budget::unlimited());
        let mut bodies: Vec<_> = (0..count)
            .map(|it| {
                (at(-5.0 - f64::from(it / 20) * 1.3, f64::from(it % 20) * 1.3 - 12.0), Fixed::HALF)
            })
            .collect();
        let (mut frames, mut worst) = (0, 0.0_f64);
        while !bodies.is_empty() {
            let agents: Vec<_> = bodies
                .iter()
                .map(|it| Agent::new(it.0, it.1, grid.steer(flow, it.0, SPEED).unwrap()))
                .collect();
            step(&mut bodies, &agents, grid.obstacles());
            bodies.retain(|it| it.0.x < fixed(10.0));
            (frames, worst) = (frames + 1, worst.max(deepest(&bodies)));
            assert!(
                frames < 1000 && worst < 0.3,
                "{width}: {} are left after {frames}, {worst}",
                bodies.len()
            );
        }
    }
}

#[test]
fn a_pile_on_one_spot_spreads_out_around_one_that_is_anchored() {
    let mut bodies = vec![(Vec2::ZERO, Fixed::HALF); 200];
    for _ in 0..400 {
        let agent = |(index, it): (usize, &(Vec2, Fixed))| {
            if index == 7 {
                Agent::anchored(it.0, it.1)
            } else {
                Agent::new(it.0, it.1, Vec2::ZERO)
            }
        };
        let agents: Vec<_> = bodies.iter().enumerate().map(agent).collect();
        step(&mut bodies, &agents, &field());
    }
    assert!(deepest(&bodies) < 0.05 && bodies[7].0 == Vec2::ZERO, "{}", deepest(&bodies));
}

#[test]
fn each_overlapping_pair_parts_whatever_its_sizes_and_wherever_it_is() {
    for_seeds(100, |rng| {
        let (corner, columns, mut bodies) = (point(rng, 900_000.0), rng.range(1..40), Vec::new());
        for pair in 0..rng.range(1..300) {
            let place =
                corner + Vec2::from_ints(pair % columns, pair / columns) * 90 + point(rng, 5.0);
            let radii =
                [between(rng, 0.2, 1.5), between(rng, 0.2, 1.5) * *rng.pick(&[1, 12]).unwrap()];
            let apart = Vec2::from_angle(rng.angle()) * (radii[0] + radii[1] - fixed(0.05));
            bodies.extend([(place, radii[0]), (place + apart, radii[1])]);
        }
        let moved = in_the_open(
            &bodies.iter().map(|it| Agent::new(it.0, it.1, Vec2::ZERO)).collect::<Vec<_>>(),
        );
        for (pair, places) in bodies.chunks(2).zip(moved.chunks(2)) {
            assert!((places[0].distance(places[1]) - pair[0].1 - pair[1].1).abs() < fixed(1e-5));
        }
    });
}

#[test]
fn it_gets_past_anchored_ones_beside_a_wall_side_by_side_and_on_its_waypoint() {
    let above_wall = Obstacles::new(at(-20.0, 0.0), at(20.0, 20.0)).unwrap();
    for (anchored, points) in [
        (vec![(at(0.0, 1.0), 0.5)], vec![at(-3.0, 0.501), at(5.0, 0.501)]),
        (vec![(at(0.0, 5.6), 0.5), (at(0.0, 4.4), 0.5)], vec![at(-3.0, 5.0), at(5.0, 5.0)]),
        (vec![(at(0.0, 5.0), 1.5)], vec![at(-5.0, 5.0), at(0.0, 5.0), at(4.0, 9.0)]),
    ] {
        let (mut position, mut path) = (points[0], Path::through(points));
        for _ in 0..90 {
            let mut agents = vec![Agent::new(position, Fixed::HALF, path.steer(position, SPEED))];
            agents.extend(anchored.iter().map(|it| Agent::anchored(it.0, fixed(it.1))));
            position = move_agents(&agents, above_wall.index(), Layers::ALL)[0];
        }
        assert!(path.is_finished(), "{position:?} {anchored:?}");
    }
}
