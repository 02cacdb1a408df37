//! One relay under one load, and the figures of a stretch of that.

use std::time::{Duration, Instant};

use anyhow::Result;
use framelock_relay::Counters;
use framelock_sim::internals::Measure;

use super::floor::{self, Sizes};
use super::load::{HZ, Load, Puppet, Work};
use super::socket::Socket;
use super::subject::{Kind, Subject, Tally};
use super::{ours, tokio_kcp};

/// From everyone's first frame until anything is measured.
const SETTLING: Duration = Duration::from_secs(1);

pub(super) struct Run {
    // Declared first, so that it stops before its relay does.
    load: Load,
    subject: Subject,
    work: Work,
    idle_kilobytes: f64,
}

#[derive(Debug)]
pub(super) struct Window {
    pub(super) work: Work,
    /// Microseconds of the relay's CPU for each frame that a client got.
    pub(super) cost: f64,
    /// Memory for each client, above what the relay had with none.
    pub(super) kilobytes: f64,
    /// The share of the frames due that clients got, and of the ticks due that they had.
    pub(super) delivered: f64,
    pub(super) slowest_hz: f64,
    /// Percent of a core.
    pub(super) relay_share: f64,
    pub(super) load_share: f64,
    /// Percent of what the workers used together.
    pub(super) busier_worker: f64,
    frames: f64,
    pub(super) tally: Tally,
}

impl Run {
    pub(super) fn begin(kind: Kind, work: Work) -> Result<Self> {
        let subject = Subject::start(kind, work.rooms, work.seats)?;
        let idle_kilobytes = subject.kilobytes()?;
        let puppet = move |index| -> Result<Box<dyn Puppet>> {
            Ok(match kind {
                Kind::Ours | Kind::TwoWorkers | Kind::WebSockets => {
                    Box::new(ours::Client::new(work, index)?)
                }
                Kind::Floor(sizes) | Kind::SealedFloor(sizes) => {
                    Box::new(floor::Client::new(index, sizes))
                }
                Kind::TokioKcp(_) => Box::new(tokio_kcp::Client::new(work, index)),
            })
        };
        let connect =
            if matches!(kind, Kind::WebSockets) { Socket::websocket } else { Socket::udp };
        let address = subject.address;
        let load = Load::start(work, move || connect(address), puppet)?;
        std::thread::sleep(SETTLING);
        Ok(Self { load, subject, work, idle_kilobytes })
    }

    pub(super) fn measure(&mut self, length: Duration) -> Result<Window> {
        let before = (self.subject.tally()?, self.load.look()?, self.subject.cpu()?);
        let began = Instant::now();
        std::thread::sleep(length);
        let (load, cpu, seconds) =
            (self.load.look()?, self.subject.cpu()?, began.elapsed().as_secs_f64());
        let tally = self.subject.tally()?.since(before.0);

        let used = |prefix: &str| {
            let sum = |threads: &[(String, f64)]| {
                threads.iter().filter(|it| it.0.starts_with(prefix)).map(|it| it.1).sum::<f64>()
            };
            sum(&cpu) - sum(&before.2)
        };
        let got = load
            .frames
            .iter()
            .zip(&before.1.frames)
            .map(|(after, before)| f64::from(after - before));
        let (frames, clients) = (got.clone().sum::<f64>(), self.work.clients() as f64);
        let due = (load.at - before.1.at).as_secs_f64() * f64::from(HZ);
        Ok(Window {
            work: self.work,
            cost: 1e6 * used("") / seconds / (frames / due * f64::from(HZ)),
            kilobytes: (self.subject.kilobytes()? - self.idle_kilobytes) / clients,
            delivered: (frames / clients).min(f64::from(load.ticks - before.1.ticks)) / due,
            slowest_hz: got.fold(f64::MAX, f64::min) / due * f64::from(HZ),
            relay_share: 100.0 * used("") / seconds,
            load_share: 100.0 * (load.cpu - before.1.cpu) / seconds,
            busier_worker: 100.0 * used("worker-0").max(used("worker-1")) / used("worker-"),
            frames,
            tally,
        })
    }
}

impl Tally {
    /// The milliseconds of the first of the relay's buckets that reaches `percent` of the frames.
    pub(super) fn lateness(&self, percent: f64) -> Measure {
        let bound = Counters::LATENESS
            .into_iter()
            .find(|&it| self.timed() == 0 || self.share_within(it).value >= percent);
        (bound.map_or(f64::INFINITY, |micros| micros as f64 / 1e3), self.timed()).into()
    }

    pub(super) fn share_within(&self, micros: u64) -> Measure {
        let buckets = Counters::LATENESS.partition_point(|&bound| bound <= micros);
        let within: u64 = self.lateness[..buckets].iter().sum();
        (100.0 * within as f64 / f64::from(self.timed()), self.timed()).into()
    }

    fn timed(&self) -> u32 {
        self.lateness.iter().sum::<u64>() as u32
    }

    pub(super) fn add_lateness(&mut self, other: &Self) {
        self.lateness.iter_mut().zip(other.lateness).for_each(|(sum, count)| *sum += count);
    }

    fn since(self, before: Self) -> Self {
        fn minus<const N: usize>(after: [u64; N], before: [u64; N]) -> [u64; N] {
            std::array::from_fn(|index| after[index] - before[index])
        }
        Self {
            lateness: minus(self.lateness, before.lateness),
            datagrams: minus(self.datagrams, before.datagrams),
            bytes: minus(self.bytes, before.bytes),
        }
    }
}

impl Window {
    /// Whether all got their frames, and 99 % of those that were timed closed within a tick.
    /// `tokio_kcp` times none, which is in its favour.
    pub(super) fn is_smooth(&self) -> bool {
        self.delivered >= 0.99 && self.tally.lateness(99.0).value <= 16.0
    }

    /// The mean datagram, in and out.
    pub(super) fn sizes(&self) -> Sizes {
        [0, 1].map(|way| (self.tally.bytes[way] / self.tally.datagrams[way].max(1)) as usize)
    }

    pub(super) fn datagrams_in(&self) -> f64 {
        self.tally.datagrams[0] as f64 / self.frames
    }
}
