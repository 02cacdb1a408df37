use framelock::math::{Fixed, Vec2};
use framelock_toolkit::character::slide;
use framelock_toolkit::collision::Shape;
use framelock_toolkit::navigation::{Budget, FlowFieldId, NavGrid, NavMesh, Path};
use framelock_toolkit::spatial::Layers;

use crate::paths::{any_map, area, free_point, wall};
use crate::{at, between, fixed, for_seeds, point, restored, saved};

/// Where an agent stops, and how far it has gone.
fn follow(grid: &NavGrid, field: FlowFieldId, mut position: Vec2, radius: Fixed) -> (Vec2, Fixed) {
    let mut walked = Fixed::ZERO;
    for _ in 0..2000 {
        let motion = grid.steer(field, position, fixed(0.2)).unwrap();
        if motion == Vec2::ZERO {
            return (position, walked);
        }
        let next =
            slide(&Shape::circle(position, radius), motion, grid.obstacles().index(), Layers::ALL)
                .position;
        (walked, position) = (walked + next.distance(position), next);
    }
    panic!("it is still on its way at {position:?}");
}

#[test]
fn a_field_leads_from_everywhere_to_where_a_path_ends_by_about_as_short_a_way() {
    for_seeds(40, |rng| {
        let ((obstacles, solids), radius) = (any_map(rng), between(rng, 0.1, 1.0));
        let mut grid = NavGrid::new(obstacles, radius, Fixed::HALF).unwrap();
        let goal = point(rng, 19.0);
        let field = grid.add_flow_field(goal);
        assert!(grid.update_flow_fields(&mut Budget::unlimited()));
        for _ in 0..20 {
            let from = free_point(rng, &solids, radius.to_f64() + 0.5);
            let (path, (end, walked)) = (
                grid.path(from, goal, &mut Budget::unlimited()),
                follow(&grid, field, from, radius),
            );
            let by_path = path.waypoints().last().unwrap_or(from).distance(goal);
            assert!(end.distance(goal) <= by_path + fixed(0.01), "{end:?} {path:?}");
            let is_short = |path: &Path| walked <= path.length(from) * fixed(1.1) + Fixed::ONE;
            if !is_short(&path) {
                // A smoothed path can find an opening that has less than a cell to spare.
                let wider = NavMesh::new(grid.obstacles().clone(), radius + fixed(0.25));
                let path = wider.path(from, end, &mut Budget::unlimited());
                let last = path.waypoints().last().unwrap();
                assert!(is_short(&path) || last.distance(end) > Fixed::ONE, "{walked} {path:?}");
            }
        }
    });
}

#[test]
fn a_field_spreads_within_each_frames_budget_and_is_the_same_after_a_restore_on_the_way() {
    let mut grid = NavGrid::new(area(), Fixed::HALF, Fixed::ONE).unwrap();
    let [first, second] = [at(15.0, 0.0), Vec2::ZERO].map(|goal| grid.add_flow_field(goal));
    let far = at(-15.0, 0.0);
    let answers = |grid: &NavGrid| -> Vec<_> {
        let places = (-19..20).flat_map(|x| (-19..20).map(move |y| Vec2::from_ints(x, y)));
        places
            .flat_map(|place| [first, second].map(|it| grid.steer(it, place, Fixed::ONE)))
            .collect()
    };
    let spread = |grid: &mut NavGrid| {
        assert_eq!(grid.steer(first, far, Fixed::ONE), None);
        let is_whole = |_: &u32| {
            let (mut again, before) = (restored(grid), grid.clone());
            let (seen_before, is_whole) =
                (answers(&before), grid.update_flow_fields(&mut Budget::new(500)));
            assert_eq!(again.update_flow_fields(&mut Budget::new(500)), is_whole);
            assert!(
                answers(grid) == answers(&again)
                    && saved(grid) == saved(&again)
                    && answers(&before) == seen_before
            );
            is_whole
        };
        (1..100).find(is_whole)
    };
    assert_eq!(spread(&mut grid), Some(6));
    assert!(follow(&grid, first, far, Fixed::HALF).1 < fixed(30.5));
    let gate = grid.insert(wall([0.0, -15.0], [0.0, 30.0]));
    assert_eq!(spread(&mut grid), Some(6));
    assert!(follow(&grid, first, far, Fixed::HALF).1 > fixed(43.0));
    grid.remove(gate);
    spread(&mut grid);
    assert!(follow(&grid, first, far, Fixed::HALF).1 < fixed(30.5));
    assert!(grid.remove_flow_field(first) && !grid.remove_flow_field(first));
    assert_eq!(grid.steer(first, far, Fixed::ONE), None);
}

#[test]
fn an_agent_that_crosses_many_cells_in_a_frame_still_stops_at_the_goal() {
    let mut grid = NavGrid::new(area(), Fixed::HALF, fixed(0.2)).unwrap();
    let (field, mut position) = (grid.add_flow_field(at(0.1, 0.1)), at(13.3, 4.0));
    grid.update_flow_fields(&mut Budget::unlimited());
    (0..8).for_each(|_| position += grid.steer(field, position, fixed(3.0)).unwrap());
    assert!((position - at(0.1, 0.1)).is_within(fixed(0.01)), "{position:?}");
}
