//! The questions that are put to the relays on real sockets.

mod duties;
mod floor;
mod load;
mod ours;
mod run;
mod stage;
mod subject;
#[cfg(test)]
mod tests;
mod tokio_kcp;

use std::time::Duration;

use anyhow::{Result, ensure};
use framelock_sim::internals::{Measure, Row, Target, percentile};

use crate::plot::Plot;
use crate::report::Report;
use load::Work;
use run::{Run, Window};
use subject::Kind;
pub(crate) use subject::serve_if_child;

const WINDOW: Duration = Duration::from_secs(5);
/// The relays take turns this often, so that a slow spell of the machine falls on all of them.
const ROUNDS: usize = 5;
const PLAYERS: usize = 500;
const COST: &str = "µs of CPU for a player and frame";
const FASTEST_KCP: Kind = Kind::TokioKcp(10);
/// It wakes less, and a resend that its timer must start is 100 ms later.
const CHEAPEST_KCP: Kind = Kind::TokioKcp(100);
const FIRST_STEPS: [usize; 4] = [100, 250, 500, 1000];
const STEP: usize = 250;
/// Each player has a socket, so the search for the most stops here.
const MAX_PLAYERS: usize = 15_000;

fn once(kind: Kind, work: Work, report: &Report) -> Result<Window> {
    Run::begin(kind, work)?.measure(report.scaled(WINDOW))
}

/// A figure of a relay that does not keep up would flatter it.
fn held(window: Window) -> Result<Window> {
    ensure!(window.delivered >= 0.99, "a relay fell behind, or its load did: {window:?}");
    Ok(window)
}

fn median(windows: &[Window], of: fn(&Window) -> f64) -> Measure {
    percentile(windows.iter().map(of).collect(), 50.0)
}

fn one(value: f64) -> Measure {
    (value, 1).into()
}

pub(crate) fn cpu(report: &mut Report) -> Result<()> {
    let (busy, calm) = (Work::busy(PLAYERS), Work::calm(PLAYERS));
    let mut rounds: [Vec<Window>; 6] = Default::default();
    for _ in 0..ROUNDS {
        let ours = held(once(Kind::Ours, busy, report)?)?;
        let peers =
            [Kind::Floor(ours.sizes()), Kind::SealedFloor(ours.sizes()), FASTEST_KCP, CHEAPEST_KCP];
        let others = peers.into_iter().map(|kind| (kind, busy)).chain([(Kind::Ours, calm)]);
        rounds[0].push(ours);
        for (windows, (kind, work)) in rounds[1..].iter_mut().zip(others) {
            windows.push(held(once(kind, work, report)?)?);
        }
    }
    let [ours, floor, sealed, kcp, lazy, idle] =
        rounds.each_ref().map(|it| median(it, |it| it.cost));
    let [memory, _, _, kcp_memory, ..] = rounds.each_ref().map(|it| median(it, |it| it.kilobytes));
    let [chatter, .., quiet] = rounds.each_ref().map(|it| median(it, Window::datagrams_in));
    let warm = (0..ROUNDS).map(|_| stage::warm_cost()).collect::<Result<_>>()?;
    let ratio = |a: Measure, b: Measure| (a.value / b.value, ROUNDS as u32).into();
    let (busy, calm) = (&busy.to_string(), &calm.to_string());
    report.add([
        Row::new(COST, busy, ours),
        Row::new(
            "  its own code alone, with warm caches",
            "10 busy players",
            percentile(warm, 50.0),
        ),
        Row::new("  the floor", busy, floor),
        Row::new("  the floor with encryption and a log", busy, sealed),
        Row::new("  tokio_kcp at its fastest", busy, kcp),
        Row::new("  tokio_kcp with a timer of 100 ms", busy, lazy),
        Row::new("  Framelock over the floor", busy, ratio(ours, floor))
            .target(Target::AtMost(1.25)),
        Row::new("  the fastest tokio_kcp over Framelock", busy, ratio(kcp, ours))
            .target(Target::AtLeast(2.7)),
        Row::new(COST, calm, idle),
        Row::new("  over the busy floor", calm, ratio(idle, floor)).target(Target::AtMost(1.0)),
        Row::new("datagrams from a player in a frame", busy, chatter),
        Row::new("datagrams from a player in a frame", calm, quiet),
        Row::new("KB of memory for a player", busy, memory).target(Target::AtMost(16.0)),
        Row::new("  tokio_kcp", busy, kcp_memory),
    ])
}

pub(crate) fn capacity(report: &mut Report) -> Result<()> {
    let ours = climb(Kind::Ours, Work::busy, report)?;
    let sizes = ours.last().map(Window::sizes).unwrap_or_default();
    let (kcp, floor) =
        (climb(FASTEST_KCP, Work::busy, report)?, climb(Kind::Floor(sizes), Work::busy, report)?);
    let calm = climb(Kind::Ours, Work::calm, report)?;
    for most in [&ours, &calm].into_iter().filter_map(|steps| steps.last()) {
        let half = Work { rooms: most.work.rooms / 2, ..most.work };
        punctuality(half, report)?;
    }
    let line =
        |steps: Vec<Window>| steps.iter().map(|it| (it.work.clients() as f64, it.cost)).collect();
    let lines =
        vec![("Framelock", line(ours)), ("tokio_kcp", line(kcp)), ("the floor", line(floor))];
    report.plot("cost.svg", &Plot { x: "players on one core", y: COST, lines })
}

/// The floor shows how punctual the machine lets any loop be.
fn punctuality(work: Work, report: &mut Report) -> Result<()> {
    let (mut ours, mut floor) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let window = held(once(Kind::Ours, work, report)?)?;
        floor.push(held(once(Kind::Floor(window.sizes()), work, report)?)?);
        ours.push(window);
    }
    let (p99, setting) = (|it: &Window| it.lateness(99.0).value, &work.to_string());
    let within = |it: &Window| it.share_within(2000).value;
    report.add([
        Row::new("ms that a frame closes late, p99 at most", setting, median(&ours, p99))
            .target(Target::AtMost(2.0)),
        Row::new("  % of frames within 2 ms", setting, median(&ours, within)),
        Row::new("  the same for the floor", setting, median(&floor, within)),
    ])
}

/// Adds players until the relay no longer holds them, and returns the steps at which it did.
fn climb(kind: Kind, work: fn(usize) -> Work, report: &mut Report) -> Result<Vec<Window>> {
    let mut steps: Vec<Window> = Vec::new();
    for players in
        FIRST_STEPS.into_iter().chain((FIRST_STEPS[3] + STEP..=MAX_PLAYERS).step_by(STEP))
    {
        let window =
            Run::begin(kind, work(players)).and_then(|mut run| run.measure(report.scaled(WINDOW)));
        let Some(window) = window.ok().filter(Window::is_smooth) else { break };
        report.add([Row::new(COST, &format!("{kind}, {}", window.work), one(window.cost))])?;
        steps.push(window);
    }
    if let Some(most) = steps.last() {
        let setting = &format!("{kind}, {}", most.work);
        report.add([
            Row::new(
                "the most players that one core holds",
                setting,
                one(most.work.clients() as f64),
            ),
            Row::new("  % of its core that the relay used", setting, one(most.relay_share.round())),
            Row::new("  % of its core that the load used", setting, one(most.load_share.round())),
        ])?;
    }
    Ok(steps)
}

pub(crate) fn scale(report: &mut Report) -> Result<()> {
    let (few, many) = (Work::calm(100), Work::calm(1000));
    let [before, after] = [few, many].map(|work| held(once(Kind::Ours, work, report)?));
    report.add(growth("100 to 1,000 players", &before?, &after?))?;

    let mut run = Run::begin(Kind::Ours, Work::calm(PLAYERS))?;
    let length = report.scaled(3 * WINDOW);
    let [_, early, _, late] = [1, 1, 9, 1].map(|lengths| held(run.measure(lengths * length)?));
    report.add(growth("a match 10 times as long", &early?, &late?))?;
    drop(run);

    let (crowd, audience) = (
        Work { rooms: 1, seats: 128, ..Work::busy(0) },
        Work { spectators: 1000, ..Work::busy(10) },
    );
    for (setting, work) in [("a room of 128", crowd), ("a room with 1,000 spectators", audience)] {
        let window = once(Kind::Ours, work, report)?;
        report.add([
            Row::new(
                "frames a second at the slowest client",
                setting,
                one(window.slowest_hz.round()),
            )
            .target(Target::AtLeast(60.0)),
            Row::new("  % of its core that the relay used", setting, one(window.relay_share)),
        ])?;
    }

    let shared = held(once(Kind::TwoWorkers, many, report)?)?;
    report.add([Row::new(
        "% of two workers' CPU that the busier used",
        &many.to_string(),
        one(shared.busier_worker),
    )])
}

fn growth(setting: &str, before: &Window, after: &Window) -> [Row; 2] {
    let row = |figure, of: fn(&Window) -> f64| {
        Row::new(figure, setting, one((100.0 * of(after) / of(before)).round()))
            .target(Target::AtMost(100.0))
    };
    [
        row("% of the CPU for a player and frame", |it| it.cost),
        row("% of the memory for a player", |it| it.kilobytes),
    ]
}
