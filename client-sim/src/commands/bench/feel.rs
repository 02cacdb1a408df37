//! How a match feels on a bad network: ten players at 60 Hz, in virtual time.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use framelock::{Join, Rng, TickRate};
use framelock_relay::MemoryStore;

use super::observer::{Observer, Samples};
use super::range::Range;
use super::row::{Measure, Row, Target, percentile};
use crate::network::Conditions;
use crate::world::World;

pub const PLAYERS: usize = 10;
/// Enough for every round trip here.
const PREDICT: u8 = 60;

/// One of the table's questions, and the matches that answer it.
pub type Section = fn(&Trial) -> Result<Vec<Row>>;
pub const SECTIONS: [Section; 4] = [own_input, lateness, steadiness, shots];

pub struct Trial {
    pub length: Duration,
    pub seed: u64,
}

/// What sets one match apart.
#[derive(Clone, Copy)]
struct Plan {
    link: Conditions,
    /// For player N: how it draws.
    style: fn(usize, Join) -> Join,
    /// Whether the last player has 500 ms and 30 % loss.
    has_laggard: bool,
    shoots: bool,
    /// Whether clients also update the moment that a datagram arrives, to time it exactly.
    times_arrivals: bool,
}

impl Plan {
    fn on(round_trip_ms: u64, jitter_ms: u64, loss: f64) -> Self {
        Self {
            link: Conditions::new(round_trip_ms, jitter_ms, loss),
            style: |_, join| join.predict(PREDICT),
            has_laggard: false,
            shoots: false,
            times_arrivals: false,
        }
    }
}

impl Trial {
    /// Each player's samples.
    fn play(&self, plan: Plan) -> Result<Vec<Samples>> {
        let mut world = World::<Range>::new(self.seed, Arc::new(()), MemoryStore::default());
        let mut players = Vec::new();
        for index in 0..PLAYERS {
            let join = Join::new("range", index.to_string()).seats(PLAYERS as u8).desync_memory(0);
            let is_laggard = plan.has_laggard && index == PLAYERS - 1;
            let link = if is_laggard { Conditions::new(500, 0, 30.0) } else { plan.link };
            world.start((plan.style)(index, join), link)?.runner.enable_trace();
            players.push((Observer::new(Rng::new(self.seed, index as u64), plan.shoots), 0));
        }
        let (rate, mut closings) = (TickRate::default(), Vec::new());
        let frames = rate.frames_in(self.length) as usize;
        world.run_until(2 * self.length + Duration::from_secs(60), |world| {
            closings.resize(world.relay.counters().frames as usize, world.now);
            for (actor, (observer, seen)) in world.actors.iter_mut().zip(&mut players) {
                if std::mem::replace(seen, actor.updates) != actor.updates {
                    observer.observe(&mut actor.runner);
                    let received = actor.runner.client.stats().frames_received.0 as usize;
                    let late =
                        closings[observer.samples.lateness.len()..received].iter().map(|&at| {
                            let late = world.now.since(at + plan.link.round_trip / 2);
                            late.as_secs_f64() * f64::from(rate.hz())
                        });
                    observer.samples.lateness.extend(late);
                }
                if plan.times_arrivals {
                    let arrival = actor.link().down.next_arrival();
                    actor.wake_at = actor.wake_at.min(arrival);
                }
            }
            closings.len() >= frames
        });
        Ok(players.into_iter().map(|(observer, _)| observer.samples).collect())
    }

    /// The frames by which a frame is late at the 99th percentile, with a round trip of 100 ms.
    pub fn lateness(&self, loss: f64) -> Result<Measure> {
        let samples = self.play(Plan { times_arrivals: true, ..Plan::on(100, 0, loss) })?;
        Ok(percentile(Samples::merged(&samples).lateness, 99.0))
    }

    /// The samples of the first nine players: with a tenth like them, and with one who lags.
    fn play_twice(&self, plan: Plan) -> Result<[Samples; 2]> {
        let nine = |plan| anyhow::Ok(Samples::merged(&self.play(plan)?[..PLAYERS - 1]));
        Ok([nine(plan)?, nine(Plan { has_laggard: true, ..plan })?])
    }
}

fn own_input(trial: &Trial) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for round_trip in [0, 100, 250] {
        let plan = Plan::on(round_trip, round_trip / 5, 5.0);
        let link = format!("{round_trip} ms, 5 % loss");
        let lockstep = Samples::merged(&trial.play(Plan { style: |_, join| join, ..plan })?);
        let worst = trial.play_twice(plan)?.map(|it| percentile(it.frames_to_screen, 100.0));
        rows.extend([
            Row::twice("logic frames until own input shows, worst", &link, worst)
                .target(Target::AtMost(1.0)),
            Row::new(
                "  without prediction, median",
                &link,
                percentile(lockstep.frames_to_screen, 50.0),
            ),
        ]);
    }
    Ok(rows)
}

fn lateness(trial: &Trial) -> Result<Vec<Row>> {
    let row = |(loss, limit)| {
        let samples = trial.play_twice(Plan { times_arrivals: true, ..Plan::on(100, 0, loss) })?;
        let late = samples.map(|it| percentile(it.lateness, 99.0));
        let link = format!("100 ms, {loss} % loss");
        Ok(Row::twice("frames that a frame is late, p99", &link, late)
            .target(Target::AtMost(limit)))
    };
    [(5.0, 1.0), (20.0, 3.0)].into_iter().map(row).collect()
}

fn steadiness(trial: &Trial) -> Result<Vec<Row>> {
    let samples = trial.play_twice(Plan::on(100, 20, 5.0))?;
    let row = |figure, value: fn(&Samples) -> _| {
        Row::twice(figure, "100 ms, 5 % loss", samples.each_ref().map(value))
    };
    Ok(vec![
        row("% of inputs in the frame they were meant for", |it| it.on_time.into())
            .target(Target::AtLeast(99.0)),
        row("% of drawn frames that advance", |it| it.advancing.into())
            .target(Target::AtLeast(99.9)),
        row("drawn frames that go backwards", |it| {
            (it.backward_steps.into(), it.advancing.of).into()
        })
        .target(Target::AtMost(0.0)),
        row("frames in a rollback, p99", |it| percentile(it.rollback_depths.clone(), 99.0)),
    ])
}

fn shots(trial: &Trial) -> Result<Vec<Row>> {
    let style = |index, join: Join| match index % 3 {
        0 => join.predict(PREDICT),
        1 => join,
        _ => join.predict(PREDICT).dead_reckon(),
    };
    let mut rows = Vec::new();
    for round_trip in [0, 100, 250, 500] {
        let samples = trial.play(Plan {
            style,
            shoots: true,
            ..Plan::on(round_trip, round_trip / 5, 5.0)
        })?;
        let [predicted, lockstep, reckoned] =
            [0, 1, 2].map(|first| Samples::merged(samples[first..].iter().step_by(3)));
        let link = format!("{round_trip} ms, 5 % loss");
        let target = Target::AtLeast(99.9);
        rows.extend([
            Row::new("% of shots that hit, shooter predicted", &link, predicted.hits.into())
                .target(target),
            Row::new("  shooter not predicted", &link, lockstep.hits.into()).target(target),
            Row::new("  rewind off", &link, predicted.hits_unrewound.into()),
            Row::new("  targets dead-reckoned", &link, reckoned.hits.into()),
        ]);
    }
    Ok(rows)
}
