//! The sending half of a stream: it cuts data into segments, paces them, and resends lost ones.
//!
//! Loss detection follows RACK-TLP (RFC 8985). A segment is lost when a later one has arrived and
//! it is overdue. A timeout resends only the oldest segment, as a probe.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use super::congestion::{Congestion, Transmission};
use super::round_trip::RoundTrip;
use super::segment::{HEAD, Kind, NUMBER_LIMIT, Receipt, Segment};
use super::{DATAGRAM_OVERHEAD, MAX_WINDOW, MIN_WINDOW};
use crate::Time;
use crate::limits::SMALL_DATAGRAM;

/// The round trip that is assumed if the handshake gives none.
const FIRST_GUESS: Duration = Duration::from_millis(100);
/// The sending time that may be saved up and spent at once. A room flushes about this often.
const MAX_BURST: Duration = Duration::from_millis(20);
/// How far sending may run ahead of the rate, so that a few messages never wait for the pacer.
const BURST_AHEAD: usize = SMALL_DATAGRAM;
/// A segment is cut to take about this long on the link, since a live datagram may wait behind it.
const SEGMENT_TIME: Duration = Duration::from_millis(10);
/// Bulk data is asked for until this much sending time is queued.
const QUEUE_TIME: Duration = Duration::from_millis(40);
/// A stream that has been idle for this long measures the path again.
const IDLE_RESTART: Duration = Duration::from_secs(3);
/// From its third try on, the oldest segment is resent this often, or every half round trip.
const PROBE_INTERVAL: Duration = Duration::from_millis(200);
/// The most segments in flight, whatever window the other end offers.
const MAX_SEGMENTS: u16 = 2048;
/// With 30 % loss each way, this many tries in a row fail only once in 700,000 times.
const STALL_TRIES: u8 = 20;
const STALL_TIME: Duration = Duration::from_secs(4);

pub(super) struct Sender {
    /// Time zero of the segments' times.
    epoch: Time,
    max_datagram: usize,
    /// Bytes a second.
    max_rate: u32,
    queue: VecDeque<u8>,
    /// The segments from number `first` on. An acknowledged one is `None`.
    segments: VecDeque<Option<Sent>>,
    first: u32,
    /// The segments in flight in the order of sending, and some that have since been settled.
    order: VecDeque<(Time, u32)>,
    lost: BTreeSet<u32>,
    in_flight: usize,
    /// The data in `segments`.
    held: usize,
    /// The other end's window, in segments.
    window: u16,
    /// The last transmission known to have arrived.
    latest_delivered: (Time, u32),
    /// Its time as of the last flush. Within one batch, acknowledgements have no order.
    judged_until: Time,
    active_at: Time,
    acknowledged_at: Time,
    paced_until: Time,
    /// Whether the data that it has is more than one burst.
    is_pacing: bool,
    round_trip: RoundTrip,
    congestion: Congestion,
}

struct Sent {
    data: Vec<u8>,
    first_sent_at: Time,
    last: Transmission,
    /// Transmissions while the other end was heard.
    tries: u8,
}

impl Sender {
    pub(super) fn new(now: Time, max_datagram: usize, max_rate: u32) -> Self {
        let round_trip = RoundTrip::new(FIRST_GUESS);
        Self {
            epoch: now,
            max_datagram,
            max_rate,
            queue: VecDeque::new(),
            segments: VecDeque::new(),
            first: 0,
            order: VecDeque::new(),
            lost: BTreeSet::new(),
            in_flight: 0,
            held: 0,
            window: MIN_WINDOW,
            latest_delivered: (Time::ZERO, 0),
            active_at: now,
            acknowledged_at: now,
            judged_until: Time::ZERO,
            paced_until: Time::ZERO,
            is_pacing: false,
            congestion: Congestion::new(now, &round_trip),
            round_trip,
        }
    }

    /// Replaces the guess that it began with. Call it before anything is sent.
    pub(super) fn guess_round_trip(&mut self, now: Time, round_trip: Duration) {
        self.round_trip = RoundTrip::new(round_trip);
        self.congestion = Congestion::new(now, &self.round_trip);
    }

    pub(super) fn round_trip(&self) -> Option<Duration> {
        self.round_trip.shortest()
    }

    /// The bytes that have not been sent yet.
    pub(super) fn queued(&self) -> usize {
        self.queue.len()
    }

    /// The bytes that have not been acknowledged yet.
    pub(super) fn backlog(&self) -> usize {
        self.queue.len() + self.held
    }

    pub(super) fn wants_bulk(&self) -> bool {
        let wanted = self.bytes_in(QUEUE_TIME).clamp(self.max_datagram, MAX_WINDOW / 8);
        self.queue.len() < wanted && self.held < MAX_WINDOW
    }

    pub(super) fn bytes_in(&self, time: Duration) -> usize {
        self.congestion.bytes_in(time)
    }

    /// Whether a big segment keeps being lost, although the other end is heard.
    pub(super) fn is_stalled(&self) -> bool {
        self.oldest().is_some_and(|Sent { last, first_sent_at, tries, .. }| {
            last.size > SMALL_DATAGRAM
                && *tries > STALL_TRIES
                && last.sent_at.since(*first_sent_at) >= STALL_TIME
        })
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.queue.extend(bytes);
    }

    pub(super) fn handle_acknowledgement(&mut self, now: Time, segment: &Segment<'_>) {
        let sent_at = self.epoch + Duration::from_millis(segment.time.into());
        if sent_at <= now {
            self.acknowledge(now, segment.number, Some(sent_at));
        }
    }

    pub(super) fn handle_receipt(&mut self, now: Time, Receipt { next, window }: Receipt) {
        if next >= self.first {
            self.window = window.min(MAX_SEGMENTS);
        }
        for number in self.first..next.min(self.next_number()) {
            self.acknowledge(now, number, None);
        }
        // A receiver that has stopped reading acknowledges segments without advancing `next`.
        while self.first < next && self.segments.pop_front().is_some() {
            self.first += 1;
        }
    }

    /// Hands over the segments that are due. Without `is_heard`, the other end is out of reach.
    pub(super) fn flush(
        &mut self,
        now: Time,
        (receipt, is_heard): (Receipt, bool),
        mut send: impl FnMut(Segment<'_>),
    ) {
        if self.backlog() == 0 {
            return self.release_memory();
        }
        if self.is_path_unknown(now) {
            self.congestion = Congestion::new(now, &self.round_trip);
        }
        self.detect_losses(now);
        self.judged_until = self.latest_delivered.0;
        self.congestion.update(now, self.latest_delivered.0, &self.round_trip);
        // A rate far above what the other end's window allows would only make bursts.
        let offered = usize::from(self.window.max(MIN_WINDOW)) * self.max_datagram;
        let usable = 1.25 * offered as f64 / self.round_trip.smoothed().as_secs_f64();
        self.congestion.limit_rate(usable.min(self.max_rate.into()));
        for number in self.poll_probe(now, is_heard) {
            send(self.transmit(now, number, (receipt, is_heard)));
        }
        self.is_pacing |= self.queue.len() > self.bytes_in(MAX_BURST);
        // The first rate is only a guess, so a path that has already emptied is not kept waiting.
        if self.in_flight == 0 && self.congestion.is_starting() {
            self.paced_until = Time::ZERO;
        }
        let window = self.congestion.window(&self.round_trip).max(2 * SMALL_DATAGRAM);
        while self.in_flight < window
            && self.paced_until <= now + self.congestion.time_for(BURST_AHEAD)
            && let Some(number) = self.lost.first().copied().or_else(|| self.cut_segment(now))
        {
            send(self.transmit(now, number, (receipt, is_heard)));
        }
        self.is_pacing = !self.queue.is_empty() || !self.lost.is_empty();
        // The segment that reopened the window may have been lost.
        if self.held == 0 && now.since(self.active_at) >= self.round_trip.timeout() {
            self.active_at = now;
            send(Segment { kind: Kind::WindowRequest, receipt, time: 0, number: 0, data: &[] });
        }
    }

    fn next_number(&self) -> u32 {
        self.first + self.segments.len() as u32
    }

    fn get(&self, number: u32) -> Option<&Sent> {
        self.segments.get(number.checked_sub(self.first)? as usize)?.as_ref()
    }

    fn oldest(&self) -> Option<&Sent> {
        self.segments.iter().flatten().next()
    }

    /// `sent_at` tells which of its transmissions arrived.
    fn acknowledge(&mut self, now: Time, number: u32, sent_at: Option<Time>) {
        let index = number.wrapping_sub(self.first) as usize;
        let Some(sent) = self.segments.get_mut(index).and_then(Option::take) else { return };
        self.held -= sent.data.len();
        if !self.lost.remove(&number) {
            self.in_flight -= sent.last.size;
        }
        let sample = sent_at.map(|at| now.since(at));
        sample.into_iter().for_each(|sample| self.round_trip.add(sample, sent.last.is_limited));
        if let Some(at) = sent_at {
            self.round_trip.add_reordering(self.judged_until.since(at));
        }
        let is_last = |at: Time| sent.last.sent_at.since(at) < Duration::from_millis(1);
        if is_last(sent_at.unwrap_or(sent.first_sent_at)) {
            self.latest_delivered = self.latest_delivered.max((sent.last.sent_at, number));
        }
        self.congestion.handle_delivery(now, sent.last, sample, &self.round_trip);
        (self.active_at, self.acknowledged_at) = (now, now);
    }

    /// After a pause or an outage, what was measured no longer holds.
    fn is_path_unknown(&self, now: Time) -> bool {
        match self.oldest() {
            None => now.since(self.active_at) >= IDLE_RESTART,
            Some(oldest) => {
                now.since(self.acknowledged_at.max(oldest.first_sent_at))
                    >= 2 * self.round_trip.timeout()
            }
        }
    }

    fn detect_losses(&mut self, now: Time) {
        // Probes that are never answered leave old entries behind one that stays.
        if self.order.len() > 2 * self.segments.len() {
            let mut order = std::mem::take(&mut self.order);
            order.retain(|&(at, number)| self.get(number).is_some_and(|it| it.last.sent_at == at));
            self.order = order;
        }
        while let Some(&(sent_at, number)) = self.order.front() {
            if let Some(&Sent { last, .. }) = self.get(number)
                && last.sent_at == sent_at
            {
                let is_overtaken = (sent_at, number) < self.latest_delivered;
                if !is_overtaken || now.since(sent_at) < self.round_trip.loss_delay() {
                    return;
                }
                if self.lost.insert(number) {
                    self.in_flight -= last.size;
                    self.congestion.handle_loss(last);
                }
            }
            self.order.pop_front();
        }
    }

    /// The oldest segment if its acknowledgement is overdue, and those that fit its datagram.
    fn poll_probe(&self, now: Time, is_heard: bool) -> Vec<u32> {
        let Some(Sent { last, first_sent_at, tries, .. }) = self.oldest() else {
            return Vec::new();
        };
        let timeout = self.round_trip.timeout();
        let wait = match tries {
            _ if !is_heard => timeout.max(last.sent_at.since(*first_sent_at)),
            ..=2 => timeout,
            _ => PROBE_INTERVAL.max(self.round_trip.smoothed() / 2).min(timeout),
        };
        // On a slow link the segment itself takes longer than a round trip of small ones did.
        let sending = self.congestion.time_for(last.size).min(PROBE_INTERVAL / 2);
        if now.since(last.sent_at) < wait + sending {
            return Vec::new();
        }
        let sent = (self.first..)
            .zip(&self.segments)
            .filter_map(|(number, it)| Some((number, it.as_ref()?)));
        let mut size = 0;
        let fitting = sent.take_while(|(_, it)| {
            let is_first = size == 0;
            size += HEAD + it.data.len();
            is_first || DATAGRAM_OVERHEAD + size <= SMALL_DATAGRAM
        });
        fitting.map(|(number, _)| number).collect()
    }

    /// Makes a segment of the queue's first bytes, if the other end has room for it.
    fn cut_segment(&mut self, now: Time) -> Option<u32> {
        let number = self.next_number();
        if self.queue.is_empty() || self.segments.len() >= self.window.into() {
            return None;
        }
        // Small segments would fill a small window before the rate is reached.
        let to_fill = self.congestion.window(&self.round_trip) / usize::from(self.window);
        let size =
            self.bytes_in(SEGMENT_TIME).max(to_fill).clamp(SMALL_DATAGRAM, self.max_datagram);
        let length = (size - DATAGRAM_OVERHEAD - HEAD).min(self.queue.len());
        let data: Vec<u8> = self.queue.drain(..length).collect();
        let last = Transmission { sent_at: now, size: 0, is_limited: false, was_paced: false };
        self.held += length;
        self.segments.push_back(Some(Sent { data, first_sent_at: now, last, tries: 0 }));
        Some(number)
    }

    fn transmit(
        &mut self,
        now: Time,
        number: u32,
        (receipt, is_heard): (Receipt, bool),
    ) -> Segment<'_> {
        let was_lost = self.lost.remove(&number);
        let is_limited = !self.queue.is_empty() || !self.lost.is_empty();
        let sent = self.segments[(number - self.first) as usize].as_mut();
        let sent = sent.expect("only a segment that is not acknowledged is sent");
        let size = DATAGRAM_OVERHEAD + HEAD + sent.data.len();
        self.in_flight = self.in_flight + size - if was_lost { 0 } else { sent.last.size };
        sent.last = Transmission { sent_at: now, size, is_limited, was_paced: self.is_pacing };
        sent.tries = sent.tries.saturating_add(is_heard.into());
        self.order.push_back((now, number));
        let earliest = Time::ZERO + now.since(Time::ZERO + MAX_BURST);
        self.paced_until = self.paced_until.max(earliest) + self.congestion.time_for(size);
        self.active_at = now;
        let time = now.since(self.epoch).as_millis().min(u128::from(NUMBER_LIMIT - 1)) as u32;
        Segment { kind: Kind::Data, receipt, time, number, data: &sent.data }
    }

    /// So that one snapshot does not hold memory for ever.
    fn release_memory(&mut self) {
        self.order.clear();
        self.order.shrink_to(1);
        self.segments.shrink_to(1);
        self.queue.shrink_to(64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probes_that_are_never_answered_do_not_pile_up() {
        let mut sender = Sender::new(Time::ZERO, 1200, u32::MAX);
        for step in 0..2000 {
            sender.push(if step < 30 { &[0; 10] } else { &[] });
            let now = Time::ZERO + Duration::from_millis(20 * step);
            sender.flush(now, (Receipt { next: 0, window: 128 }, true), |_| ());
        }
        assert!(sender.order.len() <= 3 * sender.segments.len(), "{}", sender.order.len());
    }
}
