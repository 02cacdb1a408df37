//! Clock synchronization: a client's estimate of the relay's clock. Times here are seconds.

use std::collections::VecDeque;
use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::live::{Halt, Report};

const PING_INTERVAL: Duration = Duration::from_millis(500);
/// Until there are this many samples, pings go faster.
const FIRST_SAMPLES: usize = 5;
const FIRST_PING_INTERVAL: Duration = Duration::from_millis(100);
/// Samples that are kept. At the limit the oldest goes.
const MAX_SAMPLES: usize = 16;
/// Pings that are remembered: enough for any round trip, and fewer than there are numbers.
const MAX_PINGS: usize = 200;
/// A schedule that differs by less than this is the same one, rounded another way.
const SAME_SCHEDULE: f64 = 0.001;
/// How fast two clocks may drift apart. It makes an old sample worth less than a new one.
const MAX_DRIFT: f64 = 0.01;
/// The round trip has grown when this many samples in a row agree on it, by so much at least.
const LASTING_SAMPLES: usize = 4;
const MIN_RISE: f64 = 0.04;

#[derive(Default)]
pub(super) struct RelayClock {
    pings: VecDeque<(u8, Time)>,
    next_ping: u8,
    ping_at: Time,
    samples: VecDeque<Sample>,
    /// The relay's clock minus ours, by the best sample.
    offset: Option<f64>,
    round_trip: Option<f64>,
    /// On the relay's clock: the newest report, and when frame 0 was due to close.
    reported_at: Time,
    origin: Option<f64>,
    /// Rises whenever the relay moves its schedule: after a pause, a wait or a stall.
    schedule: u32,
    halt: Option<Halt>,
}

struct Sample {
    at: Time,
    round_trip: f64,
    offset: f64,
}

fn seconds(time: Time) -> f64 {
    time.as_micros() as f64 / 1e6
}

impl RelayClock {
    /// Forgets all that it knew: a new link may lead to another process, with another clock.
    pub(super) fn reset(&mut self) {
        *self = Self { schedule: self.schedule, ..Self::default() };
    }

    /// A ping to send, if one is due.
    pub(super) fn poll_ping(&mut self, now: Time) -> Option<u8> {
        if now < self.ping_at {
            return None;
        }
        let is_new = self.samples.len() < FIRST_SAMPLES;
        self.ping_at = now + if is_new { FIRST_PING_INTERVAL } else { PING_INTERVAL };
        self.next_ping = self.next_ping.wrapping_add(1);
        push_bounded(&mut self.pings, MAX_PINGS, (self.next_ping, now));
        Some(self.next_ping)
    }

    pub(super) fn is_ping_due(&self, now: Time) -> bool {
        now >= self.ping_at
    }

    pub(super) fn handle_report(&mut self, now: Time, report: &Report) {
        if report.clock >= self.reported_at {
            let origin = report.match_time.map(|time| seconds(report.clock) - time as f64 / 1e6);
            if origin.zip(self.origin).is_none_or(|(new, old)| (new - old).abs() > SAME_SCHEDULE) {
                self.schedule = self.schedule.wrapping_add(1);
            }
            (self.reported_at, self.origin, self.halt) = (report.clock, origin, report.halt);
        }
        let Some((ping, held)) = report.echo else { return };
        let Some(&(_, sent)) = self.pings.iter().find(|(id, _)| *id == ping) else { return };
        let round_trip = now.since(sent + Duration::from_micros(held.into())).as_secs_f64();
        let offset = seconds(report.clock) + round_trip / 2.0 - seconds(now);
        push_bounded(&mut self.samples, MAX_SAMPLES, Sample { at: now, round_trip, offset });

        // A sample can be wrong by half its round trip, plus the drift since it was taken.
        let error = |it: &Sample| it.round_trip / 2.0 + now.since(it.at).as_secs_f64() * MAX_DRIFT;
        let best = self.samples.iter().min_by(|a, b| error(a).total_cmp(&error(b)));
        (self.offset, self.round_trip) = best.map(|it| (it.offset, it.round_trip)).unzip();

        // The offset holds on a longer route, but the round trip is then that of the last samples.
        let recent = self.samples.iter().rev().take(LASTING_SAMPLES).map(|it| it.round_trip);
        let (least, most) = (recent.clone().fold(f64::MAX, f64::min), recent.fold(0.0, f64::max));
        if self.round_trip.is_some_and(|best| least - best > 2.0 * (most - least) + MIN_RISE) {
            self.round_trip = Some(least);
        }
    }

    /// Seconds since frame 0 was due to close; `None` if that is unknown or nothing ticks.
    pub(super) fn match_time(&self, now: Time) -> Option<f64> {
        Some(seconds(now) + self.offset? - self.origin?)
    }

    pub(super) fn schedule(&self) -> u32 {
        self.schedule
    }

    pub(super) fn halt(&self) -> Option<Halt> {
        self.halt
    }

    pub(super) fn round_trip(&self) -> Option<f64> {
        self.round_trip
    }

    pub(super) fn last_round_trip(&self) -> Option<f64> {
        self.samples.back().map(|sample| sample.round_trip)
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, limit: usize, item: T) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
