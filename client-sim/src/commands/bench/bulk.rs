//! How well a download uses a link: the table of congestion control.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use framelock::transport::Time;
use framelock::{Download, Join};
use framelock_protocol::log;
use framelock_relay::{MemoryStore, Store};

use super::range::Range;
use super::row::{Row, Target};
use crate::network::Conditions;
use crate::network::path::HEADERS;
use crate::world::World;

const KILOBITS: [u32; 5] = [64, 512, 4_000, 20_000, 100_000];
const QUEUES_MS: [u64; 3] = [50, 250, 2000];
const ROUND_TRIPS_MS: [u64; 4] = [20, 100, 400, 1500];
const WINDOW: f64 = (2 << 20) as f64;
/// A client polls as often as it draws.
const POLL_INTERVAL: Duration = Duration::from_micros(16_667);
/// The round trips of a transfer that its use of the link is not held to.
const RAMP: u32 = 10;
/// A short file ends soon after slow start, which is when most is lost.
const SHORT: f64 = 0.25;

/// What one download cost.
#[derive(Debug)]
pub struct Transfer {
    /// The UDP payload that the relay sent, over the file's size.
    pub overhead: f64,
    /// The file's bytes that arrived after the first round trips, as a percentage of what the link
    /// could carry in that time, or of one window in each round trip where that is less.
    pub utilization: f64,
    /// The file's kilobytes.
    samples: u32,
}

pub fn link(kilobits: u32, queue_ms: u64, round_trip_ms: u64) -> Conditions {
    Conditions {
        bytes_per_second: Some(kilobits * 125),
        queue: Some(Duration::from_millis(queue_ms)),
        ..Conditions::new(round_trip_ms, 0, 0.0)
    }
}

/// Three rows for each link. `scale` shortens the files.
pub fn table(scale: f64) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    let paths = QUEUES_MS.map(|queue| ROUND_TRIPS_MS.map(|round_trip| (queue, round_trip)));
    for kilobits in KILOBITS {
        for &(queue, round_trip) in paths.as_flattened() {
            let link = link(kilobits, queue, round_trip);
            let (long, short) = (download(link, scale)?, download(link, scale * SHORT)?);
            let setting = &format!("{kilobits} kbit/s, {queue} + {round_trip} ms");
            let row = |figure, value, of: &Transfer| {
                Row::new(figure, setting, (value, of.samples).into())
            };
            rows.extend([
                row("bytes sent over bytes needed", long.overhead, &long)
                    .target(Target::AtMost(1.3)),
                row("  for a file a quarter as long", short.overhead, &short)
                    .target(Target::AtMost(1.3)),
                row("  % of the link used after ten round trips", long.utilization, &long)
                    .target(Target::AtLeast(70.0)),
            ]);
        }
    }
    Ok(rows)
}

/// Downloads a file that the link could carry in 20 round trips or 5 s, whichever is longer,
/// times `scale`.
pub fn download(link: Conditions, scale: f64) -> Result<Transfer> {
    let round_trip = link.round_trip.as_secs_f64();
    let payload =
        f64::from(link.bytes_per_second.unwrap_or(u32::MAX)) * (1.0 - HEADERS as f64 / 1228.0);
    let capacity = payload.min(WINDOW / round_trip);
    let size = (capacity * (20.0 * round_trip).max(5.0) * scale) as usize;
    let mut world = world_with_file(size)?;
    let wire = world.wire(link);
    let mut download = Download::new(wire.clone(), "bulk", None)?;
    let (began, mut first_at, mut ramped) = (world.now, Time::NEVER, None);
    let file = loop {
        world.run_until(POLL_INTERVAL, |_| false);
        wire.state().now = world.now;
        let before = download.progress().0;
        if let Some(file) = download.poll()? {
            break file;
        }
        if download.progress().0 > 0 {
            first_at = first_at.min(world.now);
        }
        // Progress comes in whole messages, so this waits for the next one.
        if world.now >= first_at + RAMP * link.round_trip && download.progress().0 > before {
            ramped.get_or_insert((world.now, download.progress().0));
        }
        ensure!(world.now.since(began) < Duration::from_secs(3600), "the download never ends");
    };
    let utilization = ramped.map_or(f64::NAN, |(at, bytes)| {
        100.0 * (file.len() as u64 - bytes) as f64 / world.now.since(at).as_secs_f64() / capacity
    });
    let overhead = wire.state().down.bytes as f64 / file.len() as f64;
    Ok(Transfer { overhead, utilization, samples: (file.len() / 1000) as u32 })
}

/// A relay that has a file of about this size. A download does not look inside it.
fn world_with_file(size: usize) -> Result<World<Range>> {
    let recorder = MemoryStore::default();
    let mut world = World::<Range>::new(1, Arc::new(()), recorder.clone());
    world.start(Join::new("bulk", "p").seats(1), Conditions::default())?;
    world.run_until(Duration::from_secs(1), |_| !recorder.files().is_empty());
    let mut bytes = recorder.files().pop().context("the match did not begin")?;
    let (header, mut store) = (log::read_header(&bytes)?.0, MemoryStore::default());
    bytes.resize(size.max(bytes.len()), 0);
    store.create(&header, &bytes)?;
    Ok(World::new(1, Arc::new(()), store))
}
