//! A crowd that crosses a map through one gap.

use std::time::Instant;

use anyhow::Result;
use framelock::Rng;
use framelock::math::{Angle, Fixed, Vec2};
use framelock_sim::internals::{Row, Target, percentile};
use framelock_toolkit::collision::Shape;
use framelock_toolkit::navigation::{Agent, Budget, FlowFieldId, NavGrid, Obstacles, move_agents};
use framelock_toolkit::spatial::Layers;

use super::{float, point};
use crate::report::Report;

const AGENTS: u32 = 5000;
const SPEED: Fixed = Fixed::from_ratio(1, 5);
/// Steps for each unit of the block's side, after which those who have not crossed count as stuck.
const PATIENCE: u32 = 100;
/// The two crowds take turns, so that both meet the same noise from the machine.
const TURN: u32 = 20;

/// A square block of agents, and a wall whose gap is a fifth as wide. Those who are across walk on
/// to the goal and press around it, so that every step moves all of them.
struct Crowd {
    grid: NavGrid,
    field: FlowFieldId,
    positions: Vec<Vec2>,
    side: i32,
    /// Each step's, in milliseconds.
    times: Vec<f64>,
}

impl Crowd {
    fn new(agents: u32) -> Result<Self> {
        let (rng, columns) = (&mut Rng::new(4, 0), agents.isqrt() as i32);
        let side = columns * 3 / 2;
        let mut map =
            Obstacles::new(Vec2::from_ints(-side - 20, -side), Vec2::from_ints(2 * side, side))?;
        for sign in [1, -1] {
            let center = Vec2::from_ints(0, sign * (side + side / 10));
            map.insert(Shape::rectangle(center, Vec2::from_ints(2, side), Angle::ZERO));
        }
        let mut grid = NavGrid::new(map, Fixed::HALF, Fixed::ONE)?;
        let field = grid.add_flow_field(Vec2::from_ints(3 * side / 2, 0));
        grid.update_flow_fields(&mut Budget::unlimited());
        let place = |index: i32| {
            Vec2::from_ints(-7 - index / columns, index % columns - columns / 2) * 3 / 2
                + point(rng, 1) / 5
        };
        Ok(Self {
            grid,
            field,
            positions: (0..agents as i32).map(place).collect(),
            side,
            times: Vec::new(),
        })
    }

    fn step(&mut self) {
        let start = Instant::now();
        let agent = |&position: &Vec2| {
            let motion = self.grid.steer(self.field, position, SPEED).unwrap_or_default();
            Agent::new(position, Fixed::HALF, motion)
        };
        let agents: Vec<Agent> = self.positions.iter().map(agent).collect();
        self.positions = move_agents(&agents, self.grid.obstacles().index(), Layers::ALL);
        self.times.push(start.elapsed().as_secs_f64() * 1e3);
    }

    fn not_across(&self) -> usize {
        self.positions.iter().filter(|it| float(it.x) < 3.0).count()
    }

    fn is_over(&self) -> bool {
        self.not_across() == 0 || self.times.len() as u32 >= PATIENCE * self.side as u32
    }

    fn mean(&self) -> f64 {
        self.times.iter().sum::<f64>() / self.times.len() as f64
    }
}

pub(crate) fn measure(report: &mut Report) -> Result<()> {
    let agents = report.scaled_count(AGENTS).max(50);
    let (mut small, mut large) = (Crowd::new(agents)?, Crowd::new(10 * agents)?);
    while !(small.is_over() && large.is_over()) {
        // The large one has about three times as far to go.
        for (crowd, steps) in [(&mut small, TURN), (&mut large, 3 * TURN)] {
            for _ in 0..if crowd.is_over() { 0 } else { steps } {
                crowd.step();
            }
        }
    }
    for crowd in [&small, &large] {
        let (setting, steps) =
            (format!("{} agents", crowd.positions.len()), crowd.times.len() as u32);
        let row = |figure, value: f64| Row::new(figure, &setting, (value, steps).into());
        let worst = Row::new("  p99", &setting, percentile(crowd.times.clone(), 99.0));
        report.add([row("a crowd's step, in ms", crowd.mean())])?;
        report.add([if std::ptr::eq(crowd, &small) {
            worst.target(Target::AtMost(4.0))
        } else {
            worst
        }])?;
        report
            .add([row("  agents that are stuck", crowd.not_across() as f64)
                .target(Target::AtMost(0.0))])?;
    }
    let ratio = (large.mean() / small.mean(), large.times.len() as u32);
    report.add([Row::new("ten times the agents cost", "mean step", ratio.into())
        .target(Target::AtMost(13.0))])
}
