use framelock::Rng;
use framelock::draw::{Canvas, Color};
use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::character::slide;
use framelock_toolkit::collision::Shape;
use framelock_toolkit::draw::CanvasExt;
use framelock_toolkit::navigation::{
    Budget, NavGrid, NavMesh, NavigationError, Obstacles, Path, PathEnd,
};
use framelock_toolkit::spatial::Layers;

use crate::reference::{Map, Solid, any_shape, float};
use crate::{at, between, fixed, for_seeds, point, restored, saved};

const HALF_SIZE: f64 = 20.0;

pub(crate) fn area() -> Obstacles {
    Obstacles::new(at(-HALF_SIZE, -HALF_SIZE), at(HALF_SIZE, HALF_SIZE)).unwrap()
}

pub(crate) fn wall(from: [f64; 2], to: [f64; 2]) -> Shape {
    Shape::capsule(at(from[0], from[1]), at(to[0], to[1]), Fixed::ZERO)
}

/// Shapes of all kinds that overlap each other, or tiles that share sides and corners.
pub(crate) fn any_map(rng: &mut Rng) -> (Obstacles, Vec<Solid>) {
    let (mut obstacles, mut solids, are_tiles) = (area(), Vec::new(), rng.chance(1, 4));
    for _ in 0..rng.range(3..28) {
        let center = point(rng, HALF_SIZE);
        let (shape, solid) = if are_tiles {
            let center = Vec2::from_ints(rng.range(-4..4) * 4, rng.range(-4..4) * 4);
            let corners =
                [(2, 2), (2, -2), (-2, 2), (-2, -2)].map(|(x, y)| center + Vec2::from_ints(x, y));
            (
                Shape::rectangle(center, Vec2::from_ints(2, 2), Angle::ZERO),
                Solid::new(&corners, Fixed::ZERO),
            )
        } else {
            any_shape(rng, center, 7.0)
        };
        obstacles.insert(shape);
        solids.push(solid);
    }
    (obstacles, solids)
}

pub(crate) fn free_point(rng: &mut Rng, solids: &[Solid], radius: f64) -> Vec2 {
    loop {
        let place = point(rng, HALF_SIZE - radius - 0.5);
        // Whole coordinates lie on the lines between the corners of tiles.
        let place =
            if rng.chance(1, 2) { Vec2::new(place.x.round(), place.y.round()) } else { place };
        if solids.iter().all(|it| it.gap_to(float(place)) > radius) {
            return place;
        }
    }
}

/// Checks each path against the shortest for an agent that is wider by `spare`, since the search may
/// miss an opening that is not. Gives how many paths had a bend, and how many were over 5 % longer
/// than the shortest for the agent itself.
fn compare<T>(
    seeds: u64,
    spare: f64,
    build: impl Fn(Obstacles, Fixed) -> T,
    find: impl Fn(&T, Vec2, Vec2) -> Path,
) -> [u32; 2] {
    let (mut bent, mut detours, mut worst) = (0, 0, 1.0_f64);
    for_seeds(seeds, |rng| {
        let ((obstacles, solids), radius) = (any_map(rng), between(rng, 0.05, 1.0));
        let [own, wider] =
            [0.0, spare].map(|it| Map::new(&solids, HALF_SIZE, radius.to_f64() + it));
        let finder = build(obstacles, radius);
        for _ in 0..25 {
            let [from, to] = [(); 2].map(|()| free_point(rng, &solids, radius.to_f64() + spare));
            let (path, mut last) = (find(&finder, from, to), from);
            for waypoint in path.waypoints() {
                let leg = Solid::new(&[last, waypoint], radius);
                assert!(solids.iter().all(|it| it.gap(&leg) > -1e-7), "{path:?}");
                assert!((waypoint.x.abs().max(waypoint.y.abs()) + radius).to_f64() <= HALF_SIZE);
                last = waypoint;
            }
            assert_eq!(path.end() == PathEnd::Goal, last == to);
            let length = path.length(from).to_f64();
            let [shortest, for_wider] =
                [&own, &wider].map(|it| it.shortest(float(from), float(to)));
            if let Some(bound) = for_wider {
                assert!(
                    last == to && length <= bound * 1.05,
                    "{length} {bound} {from:?} {to:?} {path:?}"
                );
            }
            if last == to {
                let shortest = shortest.unwrap();
                assert!(length > shortest - 1e-6);
                bent += u32::from(path.waypoints().len() > 1);
                detours += u32::from(length > shortest * 1.05);
                worst = worst.max(if length > shortest * 1.05 { 1.0 } else { length / shortest });
            }
        }
    });
    println!("{bent} bent paths, {detours} detours, and the others at most {worst}");
    [bent, detours]
}

#[test]
fn a_meshs_paths_are_clear_and_within_5_percent_of_the_shortest() {
    let [bent, detours] = compare(40, 0.07, NavMesh::new, |mesh, from, to| {
        mesh.path(from, to, &mut Budget::unlimited())
    });
    assert!(bent > 400 && detours * 100 < bent, "{bent} {detours}");
}

#[test]
fn a_grids_paths_are_clear_and_within_5_percent_of_the_shortest() {
    let build = |obstacles, radius| NavGrid::new(obstacles, radius, Fixed::HALF).unwrap();
    let [bent, detours] =
        compare(25, 0.25, build, |grid, from, to| grid.path(from, to, &mut Budget::unlimited()));
    assert!(bent > 250 && detours * 25 < bent, "{bent} {detours}");
}

/// The same question to a mesh and to a grid.
fn both(obstacles: &Obstacles, radius: f64, [from, to]: [Vec2; 2], steps: u32) -> [Path; 2] {
    let grid = NavGrid::new(obstacles.clone(), fixed(radius), fixed(0.25)).unwrap();
    let mesh = NavMesh::new(obstacles.clone(), fixed(radius));
    [mesh.path(from, to, &mut Budget::new(steps)), grid.path(from, to, &mut Budget::new(steps))]
}

#[test]
fn a_goal_that_cannot_be_reached_gives_the_nearest_point_that_can() {
    let mut map = area();
    map.insert(wall([5.0, -30.0], [5.0, 1.0]));
    map.insert(wall([5.0, 2.0], [5.0, 30.0]));
    map.insert(Shape::circle(at(-5.0, 0.0), fixed(2.0)));
    let from = at(-15.0, 0.0);
    for (radius, goal, end, nearest) in [
        (0.3, at(12.0, 9.0), PathEnd::Goal, at(12.0, 9.0)),
        (0.6, at(12.0, 9.0), PathEnd::Nearest, at(4.4, 9.0)),
        (0.5, at(-4.0, 0.0), PathEnd::Nearest, at(-2.5, 0.0)),
        (0.5, at(-9.0, 1e9), PathEnd::Nearest, at(-9.0, 19.5)),
    ] {
        for path in both(&map, radius, [from, goal], u32::MAX) {
            assert_eq!(path.end(), end);
            assert!(
                (path.waypoints().last().unwrap().distance(goal) - nearest.distance(goal)).abs()
                    < fixed(0.2),
                "{path:?}"
            );
        }
    }
    for path in both(&map, 25.0, [from, Vec2::ZERO], u32::MAX) {
        assert!(path.end() == PathEnd::Nearest && path.is_finished());
    }
    for path in both(&map, 0.5, [at(-5.0, 1.0), from], u32::MAX) {
        assert!(
            path.end() == PathEnd::Goal && path.waypoints().next().unwrap().y > fixed(2.3),
            "{path:?}"
        );
    }
    assert!(
        map.line_of_sight(at(0.0, 1.5), at(9.0, 1.5))
            && !map.is_clear(at(0.0, 1.5), at(9.0, 1.5), Fixed::HALF)
    );
    assert!(!map.line_of_sight(from, Vec2::ZERO) && !map.line_of_sight(at(9e5, 0.0), at(9e5, 1.0)));
}

#[test]
fn no_point_that_a_mesh_can_reach_is_nearer_than_the_one_that_it_gives() {
    let mut compared = 0;
    for_seeds(60, |rng| {
        let (obstacles, solids) = any_map(rng);
        let (mesh, from, goal) =
            (NavMesh::new(obstacles, fixed(1.5)), free_point(rng, &solids, 1.6), point(rng, 24.0));
        let end = |goal| {
            mesh.path(from, goal, &mut Budget::unlimited()).waypoints().last().unwrap_or(from)
        };
        let given = end(goal).distance(goal);
        compared += u32::from(given > Fixed::ZERO);
        for _ in 0..100 {
            assert!(end(point(rng, HALF_SIZE)).distance(goal) > given - fixed(0.08));
        }
        assert!(mesh.nearest_point(goal).unwrap().distance(goal) < given + fixed(0.08));
    });
    assert!(compared > 25, "{compared}");
}

#[test]
fn a_budget_is_shared_and_a_search_that_runs_out_gives_a_clear_part_of_the_way() {
    let mut maze = area();
    for x in -3..=3 {
        let side = if x % 2 == 0 { 1.0 } else { -1.0 };
        maze.insert(wall([f64::from(x) * 4.0, 30.0 * side], [f64::from(x) * 4.0, -15.0 * side]));
    }
    let ends = [at(-18.0, 0.0), at(18.0, 0.0)];
    for path in both(&maze, 0.5, ends, 30) {
        assert_eq!(path.end(), PathEnd::OutOfBudget);
        assert!(maze.is_clear(ends[0], path.waypoints().next().unwrap(), Fixed::HALF));
    }
    let (mesh, mut budget) = (NavMesh::new(maze, Fixed::HALF), Budget::new(1000));
    let whole = std::iter::repeat_with(|| mesh.path(ends[0], ends[1], &mut budget).end());
    let count = whole.take(100).take_while(|&end| end == PathEnd::Goal).count();
    assert!((2..50).contains(&count) && budget.remaining() == 0, "{count}");
}

#[test]
fn obstacles_come_and_go_and_only_those_that_stand_decide_a_path() {
    for_seeds(12, |rng| {
        let (obstacles, _) = any_map(rng);
        let mut mesh = NavMesh::new(obstacles.clone(), Fixed::HALF);
        let mut grid = NavGrid::new(obstacles, Fixed::HALF, fixed(0.9)).unwrap();
        let (first, first_bytes) = (grid.clone(), saved(&grid));
        for _ in 0..10 {
            let ids: Vec<_> = mesh.obstacles().iter().map(|it| it.0).collect();
            let center = point(rng, HALF_SIZE);
            match rng.pick(&ids).filter(|_| rng.chance(1, 2)) {
                Some(&id) => {
                    assert!(mesh.remove(id) == grid.remove(id) && mesh.remove(id).is_none())
                }
                None => {
                    let (shape, _) = any_shape(rng, center, 7.0);
                    assert_eq!(mesh.insert(shape.clone()), grid.insert(shape));
                }
            }
            let (fresh_mesh, fresh_grid) = (restored(&mesh), restored(&grid));
            for _ in 0..5 {
                let (from, to, steps) = (point(rng, 22.0), point(rng, 22.0), 1 << rng.below(14));
                let [mut kept, mut fresh] = [Budget::new(steps), Budget::new(steps)];
                assert_eq!(mesh.path(from, to, &mut kept), fresh_mesh.path(from, to, &mut fresh));
                assert_eq!(grid.path(from, to, &mut kept), fresh_grid.path(from, to, &mut fresh));
                assert_eq!(kept, fresh);
            }
        }
        assert_eq!(saved(&first), first_bytes);
    });
}

/// Steers and slides to the path's end, and gives the frames that that took.
fn follow(mut path: Path, mut position: Vec2, speed: Fixed, obstacles: &Obstacles) -> i32 {
    let end = path.waypoints().last().unwrap_or(position);
    for frames in 0..3000 {
        let motion = path.steer(position, speed);
        if path.is_finished() {
            assert!((position - end).is_within(fixed(0.01)));
            return frames;
        }
        assert!(motion.is_within(speed + Fixed::EPSILON * 9));
        position =
            slide(&Shape::circle(position, Fixed::HALF), motion, obstacles.index(), Layers::ALL)
                .position;
    }
    panic!("it is stuck at {position:?}: {path:?}");
}

#[test]
fn an_agent_follows_any_path_at_any_speed_in_the_time_that_its_length_gives() {
    for_seeds(100, |rng| {
        let ((mut obstacles, mut solids), speed) =
            (any_map(rng), between(rng, 0.05, 0.6) * *rng.pick(&[1, 10]).unwrap());
        // Its end is a hairpin bend.
        obstacles.insert(wall([0.5, -30.0], [0.5, 9.7]));
        solids.push(Solid::new(&[at(0.5, -30.0), at(0.5, 9.7)], Fixed::ZERO));
        let [from, goal] = [(); 2].map(|()| free_point(rng, &solids, 0.6));
        let (mesh, grid) = (
            NavMesh::new(obstacles.clone(), Fixed::HALF),
            NavGrid::new(obstacles.clone(), Fixed::HALF, Fixed::ONE).unwrap(),
        );
        for path in [
            mesh.path(from, goal, &mut Budget::unlimited()),
            grid.path(from, goal, &mut Budget::unlimited()),
        ] {
            let most = (path.length(from) / speed * 102 / 100).to_int()
                + path.waypoints().len() as i32
                + 2;
            assert!(follow(path, from, speed, &obstacles) <= most);
        }
    });
    let patrol = Path::through([Vec2::ZERO, at(5.0, 0.0), Vec2::ZERO]);
    assert_eq!(follow(patrol, Vec2::ZERO, Fixed::ONE, &area()), 10);
}

#[test]
fn an_agent_in_a_passage_that_is_too_narrow_to_be_mapped_is_not_led_through_its_wall() {
    let mut map = area();
    map.insert(wall([-10.0, 0.502], [10.0, 0.502]));
    map.insert(wall([-10.0, -0.502], [10.0, -0.502]));
    for path in both(&map, 0.5, [Vec2::ZERO, at(0.0, 10.0)], u32::MAX) {
        assert!(path.end() == PathEnd::Nearest && path.is_finished(), "{path:?}");
    }
}

#[test]
fn a_mesh_a_grid_and_a_path_are_drawn_where_they_are() {
    let drawn = |draw: &dyn Fn(&mut Canvas)| {
        let mut canvas = Canvas::default();
        draw(&mut canvas);
        let shapes = serde_json::to_value(&canvas).unwrap().as_array().unwrap().clone();
        shapes
            .iter()
            .map(|it| [0, 1].map(|axis| it[2][axis].as_i64().unwrap() / 256))
            .collect::<Vec<_>>()
    };
    let (mut map, color) = (area(), Color::rgb(0));
    let corners = drawn(&|it| it.nav_mesh(&NavMesh::new(map.clone(), Fixed::HALF), color));
    assert!(
        corners.len() == 6 && corners.iter().all(|it| it.map(i64::abs) == [19, 19]),
        "{corners:?}"
    );
    let post = Shape::circle(at(5.0, 7.0), Fixed::HALF);
    map.insert(post.clone());
    assert_eq!(
        drawn(
            &|it| it.nav_grid(&NavGrid::new(map.clone(), Fixed::HALF, fixed(2.0)).unwrap(), color)
        ),
        [[5, 7]]
    );
    assert_eq!(
        drawn(&|it| it.path(Vec2::Y, &Path::through([Vec2::ZERO, Vec2::X, -Vec2::X]), color)),
        [[0, 1], [1, 0]]
    );
    assert_eq!(
        drawn(&|it| it.contact(&post.contact(&post.at(at(6.0, 7.0))).unwrap(), color)),
        [[5, 7]; 2]
    );
    assert_eq!(post.bounding_box(), [at(4.5, 6.5), at(5.5, 7.5)]);
}

#[test]
fn an_area_or_a_grid_past_its_limit_is_refused() {
    for max in [at(0.0, 9.0), at(-1.0, -1.0), at(100_001.0, 9.0)] {
        assert_eq!(Obstacles::new(Vec2::ZERO, max).unwrap_err(), NavigationError::Area);
    }
    for size in [0.03, 0.0, -1.0] {
        assert_eq!(
            NavGrid::new(area(), Fixed::ONE, fixed(size)).unwrap_err(),
            NavigationError::CellSize
        );
    }
}
