//! The questions that are put to the relays on real sockets.

mod duties;
mod floor;
mod load;
mod ours;
mod run;
mod socket;
mod stage;
mod subject;
#[cfg(test)]
mod tests;
mod tokio_kcp;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use framelock_sim::internals::{Measure, Row, Target, percentile};

use crate::plot::Plot;
use crate::report::Report;
use load::Work;
use run::{Run, Window};
pub(crate) use subject::serve_if_child;
use subject::{Kind, Tally};

const WINDOW: Duration = Duration::from_secs(5);
/// The relays take turns this often, so that a slow spell of the machine falls on all of them.
const ROUNDS: usize = 5;
const PLAYERS: usize = 500;
const COST: &str = "µs of CPU for a player and frame";
const LATENESS: &str = "ms that a frame closes late, p99 at most";
const RELAY_SHARE: &str = "  % of its core that the relay used";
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

/// A figure of a relay that does not keep up would flatter it, so such a run is made again.
fn held(kind: Kind, work: Work, report: &Report) -> Result<Window> {
    for _ in 0..ROUNDS {
        let window = once(kind, work, report)?;
        if window.delivered >= 0.99 {
            return Ok(window);
        }
    }
    bail!("{kind} kept falling behind with {work}, or its load did")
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
        let ours = held(Kind::Ours, busy, report)?;
        let peers =
            [Kind::Floor(ours.sizes()), Kind::SealedFloor(ours.sizes()), FASTEST_KCP, CHEAPEST_KCP];
        let others = peers.into_iter().map(|kind| (kind, busy)).chain([(Kind::Ours, calm)]);
        rounds[0].push(ours);
        for (windows, (kind, work)) in rounds[1..].iter_mut().zip(others) {
            windows.push(held(kind, work, report)?);
        }
    }
    let [ours, floor, sealed, kcp, lazy, idle] =
        rounds.each_ref().map(|it| median(it, |it| it.cost));
    let [memory, _, _, kcp_memory, ..] = rounds.each_ref().map(|it| median(it, |it| it.kilobytes));
    let [chatter, .., quiet] = rounds.each_ref().map(|it| median(it, Window::datagrams_in));
    let warm = (0..ROUNDS).map(|_| stage::warm_cost()).collect::<Result<_>>()?;
    let cheaper = if lazy.value < kcp.value { lazy } else { kcp };
    let ratio = |a: Measure, b: Measure| (a.value / b.value, ROUNDS as u32).into();
    let over_sealed = rounds[0].iter().zip(&rounds[2]).map(|(ours, floor)| ours.cost / floor.cost);
    let over_sealed = percentile(over_sealed.collect(), 50.0);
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
        Row::new("  Framelock over the floor with encryption and a log", busy, over_sealed)
            .target(Target::AtMost(1.2)),
        Row::new("  the fastest tokio_kcp over Framelock", busy, ratio(kcp, ours)),
        Row::new("  the cheaper tokio_kcp over Framelock", busy, ratio(cheaper, ours))
            .target(Target::AtLeast(2.7)),
        Row::new(COST, calm, idle),
        Row::new("  over the busy floor", calm, ratio(idle, floor)).target(Target::AtMost(1.0)),
        Row::new("datagrams from a player in a frame", busy, chatter),
        Row::new("datagrams from a player in a frame", calm, quiet),
        Row::new("KB of memory for a player", busy, memory).target(Target::AtMost(12.0)),
        Row::new("  tokio_kcp", busy, kcp_memory),
    ])
}

pub(crate) fn websockets(report: &mut Report) -> Result<()> {
    for work in [Work::calm(2 * PLAYERS), Work::busy(PLAYERS), Work::busy(2 * PLAYERS)] {
        let pair = |_| Ok([held(Kind::Ours, work, report)?, once(Kind::WebSockets, work, report)?]);
        let pairs: Vec<[Window; 2]> = (0..ROUNDS).map(pair).collect::<Result<_>>()?;
        let row = |figure, of: fn(&Window, &Window) -> f64| {
            let samples = pairs.iter().map(|[udp, tcp]| of(udp, tcp)).collect();
            Row::new(figure, &work.to_string(), percentile(samples, 50.0))
        };
        report.add([
            row("µs of CPU for a player and frame, by WebSocket", |_, tcp| tcp.cost),
            row("  over the same by UDP", |udp, tcp| tcp.cost / udp.cost)
                .target(Target::AtMost(2.5)),
            row("  % of the frames due that clients got", |_, tcp| (100.0 * tcp.delivered).round())
                .target(Target::AtLeast(99.0)),
            row(LATENESS, |_, tcp| tcp.tally.lateness(99.0).value).target(Target::AtMost(16.0)),
            row(RELAY_SHARE, |_, tcp| tcp.relay_share.round()),
            row("  % of its core that the load used", |_, tcp| tcp.load_share.round()),
            row("  KB of memory for a player", |_, tcp| tcp.kilobytes),
        ])?;
    }
    Ok(())
}

pub(crate) fn capacity(report: &mut Report) -> Result<()> {
    let ours = climb(Kind::Ours, Work::busy, report)?;
    let sizes = ours.last().map(Window::sizes).unwrap_or_default();
    let (kcp, floor) =
        (climb(CHEAPEST_KCP, Work::busy, report)?, climb(Kind::Floor(sizes), Work::busy, report)?);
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
    let (mut ours, mut floor, mut shares) = (Tally::default(), Tally::default(), Vec::new());
    for _ in 0..ROUNDS {
        let window = once(Kind::Ours, work, report)?;
        floor.add_lateness(&once(Kind::Floor(window.sizes()), work, report)?.tally);
        ours.add_lateness(&window.tally);
        shares.push(window.relay_share.round());
    }
    let setting = &work.to_string();
    report.add([
        Row::new(LATENESS, setting, ours.lateness(99.0)).target(Target::AtMost(2.0)),
        Row::new("  % of frames within 2 ms", setting, ours.share_within(2000)),
        Row::new("  the same for the floor", setting, floor.share_within(2000)),
        Row::new(RELAY_SHARE, setting, percentile(shares, 50.0)),
    ])
}

/// Adds players until the relay fails twice to hold them, and returns the steps at which it did.
fn climb(kind: Kind, work: fn(usize) -> Work, report: &mut Report) -> Result<Vec<Window>> {
    let (mut steps, mut beyond) = (Vec::<Window>::new(), None);
    for players in
        FIRST_STEPS.into_iter().chain((FIRST_STEPS[3] + STEP..=MAX_PLAYERS).step_by(STEP))
    {
        let attempt = || once(kind, work(players), report);
        match attempt().ok().filter(Window::is_smooth).map_or_else(attempt, Ok) {
            Ok(window) if window.is_smooth() => {
                report.add([Row::new(
                    COST,
                    &format!("{kind}, {}", window.work),
                    one(window.cost),
                )])?;
                steps.push(window);
            }
            failed => {
                beyond = failed.inspect_err(|error| eprintln!("{kind}: {error:#}")).ok();
                break;
            }
        }
    }
    let most = steps.last().with_context(|| format!("{kind} does not hold even the first step"))?;
    let figures =
        ["the most players that one core holds", "the first that it or its load does not"];
    for (figure, window) in figures.into_iter().zip([most].into_iter().chain(&beyond)) {
        let setting = &format!("{kind}, {}", window.work);
        report.add([
            Row::new(figure, setting, one(window.work.clients() as f64)),
            Row::new(RELAY_SHARE, setting, one(window.relay_share.round())),
            Row::new("  % of its core that the load used", setting, one(window.load_share.round())),
        ])?;
    }
    Ok(steps)
}

pub(crate) fn scale(report: &mut Report) -> Result<()> {
    let (few, many) = (Work::calm(150), Work::calm(1500));
    let [before, after] = [few, many].map(|work| held(Kind::Ours, work, report));
    report.add(growth("150 to 1,500 players", &before?, &after?))?;

    // The two windows end after 2 lengths and after 20.
    let mut run = Run::begin(Kind::Ours, Work::calm(PLAYERS))?;
    let length = report.scaled(2 * WINDOW);
    let [_, early, _, late] = [1, 1, 17, 1].map(|lengths| run.measure(lengths * length));
    report.add(growth("a match 10 times as long", &early?, &late?))?;
    drop(run);

    let (crowd, audience) = (
        Work { rooms: 1, seats: 128, ..Work::busy(0) },
        Work { spectators: 1000, ..Work::busy(10) },
    );
    for (setting, work) in [("a room of 128", crowd), ("a room with 1,000 spectators", audience)] {
        let window = once(Kind::Ours, work, report)?;
        // A window's edges can cost a client one frame.
        let hz = one(window.slowest_hz.round());
        report.add([
            Row::new("frames a second at the slowest client", setting, hz)
                .target(Target::AtLeast(60.0)),
            Row::new(LATENESS, setting, window.tally.lateness(99.0)).target(Target::AtMost(16.0)),
            Row::new(RELAY_SHARE, setting, one(window.relay_share.round())),
        ])?;
    }

    // The two share their cores with the load.
    let work = Work::calm(2 * PLAYERS);
    let busier = one(held(Kind::TwoWorkers, work, report)?.busier_worker.round());
    let row = Row::new("% of two workers' CPU that the busier used", &work.to_string(), busier);
    report.add([row.target(Target::AtMost(60.0))])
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
