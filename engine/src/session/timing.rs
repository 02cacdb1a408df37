//! How far ahead of the relay inputs must be sent, and how far behind it frames can be drawn.
//!
//! Positions are frames as real numbers: frame N closes when the relay's position reaches N.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::live::{MIN_COPIES, Report};

use super::clock::RelayClock;
use super::peaks::Peaks;
use crate::{FrameNumber, TickRate};

/// The seconds of jitter, and the loss, that are assumed until enough has been measured.
const FIRST_MARGIN: f64 = 0.03;
const FIRST_LOSS: f64 = 0.05;
/// Frames kept in hand beyond the measured delays.
const SPARE: f64 = 0.5;
/// Inputs go early enough that loss makes at most this share of them late.
const LATE_INPUTS: f64 = 0.005;
/// But not earlier than by this many datagrams.
const MAX_RESENDS: i32 = 4;

pub(super) struct Timing {
    pub(super) clock: RelayClock,
    pub(super) rate: TickRate,
    /// Frames to a datagram.
    pub(super) send_interval: u32,
    /// The share of our datagrams that the relay does not get.
    pub(super) uplink_loss: f64,
    /// Seconds from a frame's closing until it and all before it were here.
    arrivals: Peaks,
    /// Seconds that our inputs took to reach the relay.
    transits: Peaks,
    /// Seconds between the game's updates.
    updates: Peaks,
    /// In how many datagrams the relay wants each piece of news.
    pub(super) copies: u8,
}

/// Where a client's two timelines should be.
#[derive(Clone, Copy)]
pub(crate) struct Targets {
    /// The relay's position; negative during the countdown.
    pub(crate) relay: f64,
    /// Inputs for the frames before this should have been sent.
    pub(crate) input: f64,
    /// The frames before this should have arrived.
    pub(crate) playout: f64,
    /// It changes when the relay's schedule does, and the targets then step back.
    pub(crate) schedule: u32,
}

impl Timing {
    pub(super) fn new() -> Self {
        Self {
            clock: RelayClock::default(),
            rate: TickRate::default(),
            send_interval: 1,
            uplink_loss: 0.0,
            arrivals: Peaks::default(),
            transits: Peaks::default(),
            updates: Peaks::default(),
            copies: MIN_COPIES,
        }
    }

    pub(super) fn hear(&mut self, now: Time, report: &Report) {
        self.clock.hear(now, report);
        self.copies = report.copies.max(MIN_COPIES);
        self.uplink_loss = f64::from(report.loss) / 256.0;
        if let Some(ms) = report.transit_ms {
            self.transits.add(now, f64::from(ms.max(0)) / 1e3);
        }
    }

    pub(super) fn frame_arrived(&mut self, now: Time, frame: FrameNumber) {
        if let Some(time) = self.clock.match_time(now) {
            self.arrivals.add(now, time - self.rate.duration_of(frame.0).as_secs_f64());
        }
    }

    pub(super) fn updated(&mut self, now: Time, elapsed: Duration) {
        self.updates.add(now, elapsed.as_secs_f64());
    }

    pub(super) fn targets(&self, now: Time) -> Option<Targets> {
        let hz = f64::from(self.rate.hz());
        let relay = self.clock.match_time(now)? * hz;
        let one_way = self.clock.round_trip()? / 2.0;
        let frames = |peaks: &Peaks| {
            let margin = if peaks.is_settled() { 0.0 } else { FIRST_MARGIN };
            (peaks.typical().unwrap_or(one_way).max(0.0) + margin) * hz
        };
        // A frame's input is taken at the first update after its time, and a lost one is made
        // good by the next datagram.
        let update = self.updates.typical().unwrap_or(0.0) * hz;
        let interval = f64::from(self.send_interval);
        let loss = self.uplink_loss.max(if self.transits.is_settled() { 0.0 } else { FIRST_LOSS });
        let resends = (1..=MAX_RESENDS).filter(|&lost| loss.powi(lost) > LATE_INPUTS);
        let waits = interval - 1.0 + resends.count() as f64 * update.max(interval);
        Some(Targets {
            relay,
            input: relay + frames(&self.transits) + update + waits + SPARE,
            playout: relay - frames(&self.arrivals) - SPARE,
            schedule: self.clock.schedule,
        })
    }

    /// The milliseconds until `frame` closes; 0 if it has, or that is unknown.
    pub(super) fn lead_ms(&self, now: Time, frame: FrameNumber) -> u16 {
        let closing = self.rate.duration_of(frame.0).as_secs_f64();
        self.clock.match_time(now).map_or(0, |time| ((closing - time) * 1e3) as u16)
    }
}
