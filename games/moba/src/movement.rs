//! Walking.

use framelock::math::{Fixed, Vec2};
use framelock::{Entities, EntityId};
use framelock_toolkit::navigation::{Agent, Budget, NavMesh, PathEnd, move_agents};
use framelock_toolkit::spatial::Layers;

use crate::tick::Tick;
use crate::unit::{Goal, Kind, Unit};

/// The steps of path search that all units share in a frame.
const PATH_BUDGET: u32 = 4000;
/// A unit finds its path again when its destination has moved this far, and once in so many frames,
/// since others push it about.
const STALE_DISTANCE: Fixed = Fixed::ONE;
const REPATH_PERIOD: u64 = 45;
/// A creep has passed a point of its lane when it comes this near.
const LANE_WIDTH: Fixed = Fixed::from_int(5);

pub(crate) fn walk(units: &mut Entities<Unit>, mesh: &NavMesh, tick: Tick<'_>) {
    units.iter_mut().for_each(|(_, unit)| follow_lane(unit, tick));
    let plans: Vec<Plan> = units.iter().map(|(_, unit)| plan(unit, units, tick)).collect();
    let mut budget = Budget::new(PATH_BUDGET);
    let walkers = units.iter_mut().zip(plans).filter(|((_, unit), _)| !unit.is_building());
    let agents = walkers.map(|((id, unit), plan)| match plan {
        Plan::Stand => Agent::anchored(unit.position, unit.stats.radius),
        Plan::Rest => Agent::new(unit.position, unit.stats.radius, Vec2::ZERO),
        Plan::GoTo(place) => {
            find_path(id, unit, place, mesh, &mut budget, tick);
            let motion = unit.path.steer(unit.position, tick.part_of(unit.stats.speed));
            Agent::new(unit.position, unit.stats.radius, motion)
        }
    });
    let positions = move_agents(&agents.collect::<Vec<_>>(), mesh.obstacles().index(), Layers::ALL);
    for ((_, unit), position) in units.iter_mut().filter(|(_, it)| !it.is_building()).zip(positions)
    {
        unit.position = position;
        if unit.path.is_finished()
            && [unit.bound_for.map(Goal::Walk), unit.bound_for.map(Goal::Advance)]
                .contains(&Some(unit.goal))
        {
            unit.set_goal(Goal::Hold);
        }
    }
}

#[derive(Clone, Copy)]
enum Plan {
    /// Others must go round it.
    Stand,
    /// Others may push it aside.
    Rest,
    GoTo(Vec2),
}

fn plan(unit: &Unit, units: &Entities<Unit>, tick: Tick<'_>) -> Plan {
    match (unit.target.and_then(|id| units.get(id)), unit.goal) {
        _ if !unit.stun.is_over(tick.now) => Plan::Stand,
        (Some(target), _) if unit.is_in_range(target) => Plan::Stand,
        (Some(target), _) => Plan::GoTo(target.position),
        (None, Goal::Walk(place) | Goal::Advance(place)) => Plan::GoTo(place),
        (None, Goal::Hold | Goal::Attack(_)) => Plan::Rest,
    }
}

fn follow_lane(unit: &mut Unit, tick: Tick<'_>) {
    let Kind::Creep { lane, passed } = &mut unit.kind else { return };
    let map = &tick.content.map;
    let next = map.waypoint(unit.team, *lane, *passed);
    // It holds when it has come as near as it can.
    if next
        .is_some_and(|next| unit.goal == Goal::Hold || (next - unit.position).is_within(LANE_WIDTH))
    {
        *passed = passed.saturating_add(1);
    }
    unit.goal = Goal::Advance(next.unwrap_or(map.base(unit.team.enemy()).core));
}

/// When the budget has run out, the unit keeps its old path and asks again in the next frame.
fn find_path(
    id: EntityId,
    unit: &mut Unit,
    place: Vec2,
    mesh: &NavMesh,
    budget: &mut Budget,
    tick: Tick<'_>,
) {
    let is_fresh = unit.bound_for.is_some_and(|old| (old - place).is_within(STALE_DISTANCE));
    if !is_fresh || tick.is_turn_of(id.to_bits(), REPATH_PERIOD) {
        let path = mesh.path(unit.position, place, budget);
        if path.end() != PathEnd::OutOfBudget {
            (unit.path, unit.bound_for) = (path, Some(place));
        }
    }
}
