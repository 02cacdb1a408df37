//! How far ahead of the relay inputs must be sent, and how far behind it frames can be drawn.
//!
//! Positions are frames as real numbers: frame N closes when the relay's position reaches N.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::live::{CLEAN_COPIES, Halt, MIN_COPIES, Report};

use super::clock::RelayClock;
use super::jitter::Jitter;
use super::peaks::RecentPeaks;
use super::queueing::Queueing;
use crate::transport::TransportKind;
use crate::{FrameNumber, Header, TickRate};

/// The seconds of jitter, and the loss, that are assumed until enough has been measured.
const FIRST_MARGIN: f64 = 0.03;
const FIRST_LOSS: f64 = 0.05;
/// Frames of margin beyond the measured delays.
const SPARE: f64 = 0.5;
/// Inputs go early enough that loss makes at most this share of them late.
const LATE_INPUTS: f64 = 0.005;
/// But not earlier than by this many datagrams.
const MAX_RESENDS: i32 = 4;
/// The half-seconds for which a queue must stand. The uplink has only one sample in each.
const DOWNLINK_QUEUE_PERIODS: usize = 2;
const UPLINK_QUEUE_PERIODS: usize = 7;

pub(crate) struct Timing {
    clock: RelayClock,
    rate: TickRate,
    /// Frames to a datagram.
    send_interval: u32,
    /// Whether each frame waits for every input.
    is_strict: bool,
    /// The share of our datagrams that the relay does not get.
    uplink_loss: f64,
    /// Seconds from a frame's closing until it and all before it were here.
    arrivals: RecentPeaks,
    /// Seconds that our inputs took to reach the relay.
    transits: RecentPeaks,
    /// Seconds between the game's updates.
    updates: RecentPeaks,
    /// In how many datagrams the relay wants each change.
    copies: u8,
    /// Whether the link is a stream that loses nothing.
    is_reliable: bool,
    uplink: Queueing,
    downlink: Queueing,
    jitter: Jitter,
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
    /// The same for `input`, which also jumps when the route has changed for good.
    pub(crate) input_schedule: u32,
}

impl Timing {
    pub(super) fn new() -> Self {
        Self {
            clock: RelayClock::default(),
            rate: TickRate::default(),
            send_interval: 1,
            is_strict: false,
            uplink_loss: 0.0,
            arrivals: RecentPeaks::default(),
            transits: RecentPeaks::default(),
            updates: RecentPeaks::default(),
            copies: MIN_COPIES,
            is_reliable: false,
            uplink: Queueing::new(UPLINK_QUEUE_PERIODS),
            downlink: Queueing::new(DOWNLINK_QUEUE_PERIODS),
            jitter: Jitter::default(),
        }
    }

    /// Why the room does not tick, if a player or its operator is the cause.
    pub(crate) fn halt(&self) -> Option<Halt> {
        self.clock.halt()
    }

    pub(crate) fn round_trip(&self) -> Option<Duration> {
        self.clock.round_trip().map(Duration::from_secs_f64)
    }

    pub(super) fn last_round_trip(&self) -> Option<Duration> {
        self.clock.last_round_trip().map(Duration::from_secs_f64)
    }

    pub(super) fn jitter(&self) -> Duration {
        self.jitter.spread()
    }

    pub(super) fn tick_rate(&self) -> TickRate {
        self.rate
    }

    pub(super) fn send_interval(&self) -> u32 {
        self.send_interval
    }

    pub(super) fn uplink_loss(&self) -> f64 {
        self.uplink_loss
    }

    pub(super) fn copies(&self) -> u8 {
        self.copies
    }

    pub(super) fn is_reliable(&self) -> bool {
        self.is_reliable
    }

    pub(super) fn is_downlink_full(&self, now: Time) -> bool {
        self.downlink.is_full(now)
    }

    /// The redundancy to ask of the relay, given what the downlink's losses call for.
    pub(super) fn copies_to_ask_for(&self, now: Time, for_losses: u8) -> u8 {
        if self.is_downlink_full(now) { CLEAN_COPIES } else { for_losses }
    }

    pub(super) fn is_ticking(&self, now: Time) -> bool {
        self.clock.match_time(now).is_some()
    }

    /// Whether a strict room is ticking. It must be told of every frame, even of one in which
    /// nothing changed.
    pub(super) fn awaits_inputs(&self, now: Time) -> bool {
        self.is_strict && self.is_ticking(now)
    }

    pub(super) fn is_ping_due(&self, now: Time) -> bool {
        self.clock.is_ping_due(now)
    }

    pub(super) fn poll_ping(&mut self, now: Time) -> Option<u8> {
        self.clock.poll_ping(now)
    }

    pub(super) fn handle_link_change(&mut self) {
        self.clock.reset();
        self.copies = self.copies.max(MIN_COPIES);
    }

    pub(super) fn handle_header(&mut self, header: &Header) {
        self.rate = header.settings.tick_rate;
        self.send_interval = header.settings.send_interval.into();
        self.is_strict = header.settings.strict_ms.is_some();
    }

    pub(super) fn handle_report(&mut self, now: Time, report: &Report) {
        self.clock.handle_report(now, report);
        // On a WebSocket, all that the relay misses is our trials of UDP.
        self.uplink_loss = if self.is_reliable { 0.0 } else { f64::from(report.loss) / 256.0 };
        if let Some(seconds) = report.transit_ms.map(|ms| f64::from(ms.max(0)) / 1e3) {
            self.transits.add(now, seconds);
            self.uplink.add(now, seconds, self.uplink_loss > 0.0);
        }
        let most = if self.uplink.is_full(now) { MIN_COPIES } else { u8::MAX };
        self.copies = report.copies.clamp(CLEAN_COPIES, most);
    }

    /// A datagram has brought word of a `frame` that is newer than any before.
    pub(super) fn handle_newest(&mut self, now: Time, frame: FrameNumber, has_loss: bool) {
        if let Some(age) = self.age(now, frame) {
            self.downlink.add(now, age, has_loss);
            self.jitter.add(age);
        }
    }

    pub(super) fn handle_frame(&mut self, now: Time, frame: FrameNumber) {
        if let Some(age) = self.age(now, frame) {
            self.arrivals.add(now, age);
        }
    }

    /// The seconds since `frame` closed.
    fn age(&self, now: Time, frame: FrameNumber) -> Option<f64> {
        Some(self.clock.match_time(now)? - self.rate.duration_of(frame.0).as_secs_f64())
    }

    pub(super) fn handle_update(
        &mut self,
        now: Time,
        elapsed: Duration,
        link: Option<TransportKind>,
    ) {
        self.is_reliable = link.is_some_and(TransportKind::is_reliable);
        self.updates.add(now, elapsed.as_secs_f64());
        self.jitter.handle_update(now, elapsed);
    }

    /// `None` while the room does not tick, or its clock is not yet known.
    pub(crate) fn targets(&self, now: Time) -> Option<Targets> {
        let hz = f64::from(self.rate.hz());
        let relay = self.clock.match_time(now)? * hz;
        let one_way = self.clock.round_trip()? / 2.0;
        let frames = |peaks: &RecentPeaks| {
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
            schedule: self.clock.schedule(),
            input_schedule: self.clock.schedule().wrapping_add(self.transits.jumps()),
        })
    }

    /// No frame before this one will be open when a datagram arrives that is sent now. In a strict
    /// room that cannot be known.
    pub(super) fn open_on_arrival(&self, now: Time) -> FrameNumber {
        let timer =
            self.clock.match_time(now).zip(self.clock.round_trip()).filter(|_| !self.is_strict);
        let arrival = timer.map_or(0.0, |(time, round_trip)| time + round_trip / 2.0);
        FrameNumber((arrival * f64::from(self.rate.hz())) as u32)
    }

    /// The milliseconds until `frame` closes; 0 if it has, or that is unknown.
    pub(super) fn lead_ms(&self, now: Time, frame: FrameNumber) -> u16 {
        let closing = self.rate.duration_of(frame.0).as_secs_f64();
        self.clock.match_time(now).map_or(0, |time| ((closing - time) * 1e3) as u16)
    }
}
