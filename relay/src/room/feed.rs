//! Which frames and snapshots one client gets next, and by which channel.
//!
//! The newest frames go in datagrams, each one several times. A gap that the client reports is
//! filled by one more datagram. Whatever is too long for that goes over the stream.

use std::collections::VecDeque;
use std::time::Duration;

use framelock_protocol::frame::FrameRun;
use framelock_protocol::join::Pace;
use framelock_protocol::link::Link;
use framelock_protocol::live::{MIN_COPIES, Uplink};
use framelock_protocol::log::Position;
use framelock_protocol::message::{StateHash, ToClient};
use framelock_protocol::snapshot::Purpose;
use framelock_protocol::{FrameNumber, Time};

use super::gallery::Outlook;
use super::journal::Journal;
use super::shelf::Snapshot;
use crate::context::Context;

/// A client with more frames than this still to be streamed has no use for the newest.
const FAR_BEHIND: u32 = 64;
const REPAIR_INTERVAL: Duration = Duration::from_millis(10);
/// The most bytes of recent frames to stream in one message without reading the log.
const RECENT_MESSAGE: usize = 16 * 1024;
const SNAPSHOT_MESSAGE: u32 = 4096;
/// The time that a smaller snapshot takes says more of the round trip than of the link's speed.
const TELLING_SIZE: u32 = 64 * 1024;
/// Snapshots waiting for one client: evidence, and a repair. One more replaces the oldest.
const MAX_PARCELS: usize = 2;

pub(super) struct Feed {
    /// The client has every frame before this.
    received: FrameNumber,
    /// Every frame before this was received, handed to the stream, or skipped by a snapshot.
    streamed: FrameNumber,
    /// The frames from `streamed` up to this wait for the stream.
    stream_until: FrameNumber,
    copies: u8,
    cursor: Position,
    repair_at: Time,
    /// False until a client that lacks the match's origin is sent a snapshot.
    pub(super) has_state: bool,
    /// What the client's join said; `None` if it wants no snapshot.
    pub(super) pace: Option<Pace>,
    /// Set while it is behind, and might be spared some frames.
    pub(super) wish: Option<Pace>,
    /// A snapshot of which it has the first bytes.
    pub(super) partial: Option<(StateHash, u32)>,
    /// The microseconds that a byte takes on its link: 1, or 8 Mbit/s, until a snapshot shows.
    pub(super) byte_micros: u64,
    parcels: VecDeque<Parcel>,
    /// Since when the log has not given what the client needs next.
    pub(super) unread_since: Option<Time>,
}

struct Parcel {
    snapshot: Snapshot,
    purpose: Purpose,
    /// Whether it stands for frames that were not sent, so that later ones are no use before it.
    is_blocking: bool,
    began: Option<Time>,
    sent: u32,
}

impl Feed {
    /// For a client that has the frames before `received`, of `closed`.
    pub(super) fn new(received: FrameNumber, closed: FrameNumber, pace: Option<Pace>) -> Self {
        Self {
            received,
            streamed: received,
            stream_until: closed,
            copies: MIN_COPIES,
            cursor: Position::default(),
            repair_at: Time::ZERO,
            has_state: true,
            pace,
            wish: pace,
            partial: None,
            byte_micros: 1,
            parcels: VecDeque::new(),
            unread_since: None,
        }
    }

    /// Takes an acknowledgement, and returns the frames to send at once to fill a gap.
    pub(super) fn acknowledge<'a>(
        &mut self,
        now: Time,
        uplink: &Uplink<'_>,
        Outlook { recent, closed, .. }: Outlook<'a>,
        room: usize,
    ) -> Option<FrameRun<'a>> {
        self.received = self.received.max(uplink.received.min(closed));
        self.copies = uplink.copies;
        let first = self.received.max(self.stream_until);
        let end = (uplink.received + uplink.missing).min(closed);
        if first >= end || now < self.repair_at {
            return None;
        }
        self.repair_at = now + REPAIR_INTERVAL;
        let run = recent.run(first, end, room);
        if run.is_none() {
            self.stream_up_to(end);
        }
        run
    }

    /// The frames for the next datagram, in at most `room` bytes.
    pub(super) fn newest<'a>(&mut self, outlook: Outlook<'a>, room: usize) -> FrameRun<'a> {
        let Outlook { recent, published: closed, send_interval, .. } = outlook;
        if self.has_frames() && closed.since(self.streamed) > FAR_BEHIND {
            self.stream_up_to(closed);
        }
        let repeated = u32::from(self.copies) * send_interval;
        let oldest = closed.back(repeated).max(self.received).max(self.stream_until);
        let mut runs =
            (oldest.0..closed.0).map(|first| recent.run(FrameNumber(first), closed, room));
        runs.find_map(|run| run).unwrap_or_else(|| {
            if oldest < closed {
                self.stream_up_to(closed);
            }
            FrameRun::default()
        })
    }

    /// Has the stream carry every frame before `end` that the client may lack.
    fn stream_up_to(&mut self, end: FrameNumber) {
        self.streamed = self.streamed.max(self.received);
        self.stream_until = self.stream_until.max(end);
    }

    pub(super) fn streamed(&self) -> FrameNumber {
        self.streamed.max(self.received)
    }

    fn has_frames(&self) -> bool {
        self.streamed < self.stream_until
    }

    pub(super) fn has_parcel(&self) -> bool {
        !self.parcels.is_empty()
    }

    pub(super) fn has_backlog(&self) -> bool {
        self.has_frames() || self.has_parcel()
    }

    fn is_blocked(&self) -> bool {
        self.parcels.iter().any(|parcel| parcel.is_blocking)
    }

    /// The client has caught up by frames, and a snapshot would come too late.
    pub(super) fn forgo_snapshot(&mut self) {
        self.wish = None;
        self.parcels.retain(|parcel| parcel.purpose != Purpose::Jump || parcel.is_blocking);
        if !self.has_backlog() {
            self.unread_since = None;
        }
    }

    /// Whether only a snapshot can help it, given the `oldest` frame that the log can give.
    pub(super) fn is_stranded(&self, oldest: FrameNumber) -> bool {
        !self.has_state || (self.has_frames() && self.streamed < oldest)
    }

    pub(super) fn send(&mut self, snapshot: Snapshot, purpose: Purpose) {
        let (mut sent, mut is_blocking) = (0, false);
        if purpose == Purpose::Jump {
            is_blocking =
                self.is_blocked() || !self.has_state || snapshot.frames() > self.streamed();
            let partial = self.partial.take().filter(|&(state, _)| state == snapshot.label.state);
            sent = partial.map_or(0, |(_, size)| size.min(snapshot.size));
            self.parcels.retain(|parcel| parcel.purpose != Purpose::Jump);
            self.streamed = self.streamed.max(snapshot.frames());
            self.stream_until = self.stream_until.max(self.streamed);
            (self.cursor, self.has_state) = (snapshot.position, true);
            // An old snapshot may leave it so far behind that a new one is worth having too.
            self.wish.iter_mut().for_each(|wish| wish.simulated = snapshot.frames());
        }
        if self.parcels.len() == MAX_PARCELS {
            self.parcels.pop_front();
        }
        self.parcels.push_back(Parcel { snapshot, purpose, is_blocking, began: None, sent });
    }

    /// Hands the stream as much as the link and the worker have room for, and the disk gives.
    pub(super) fn pump(&mut self, cx: &mut Context, journal: &mut Journal, link: &mut Link) {
        while self.has_state && self.has_backlog() && link.wants_bulk() && cx.bulk.is_open(cx.now) {
            let cost = match self.has_frames() && !self.is_blocked() {
                true => self.pump_frames(cx.now, journal, link),
                false => self.pump_parcel(cx.now, journal, link),
            };
            self.unread_since = cost.is_none().then(|| self.unread_since.unwrap_or(cx.now));
            let Some(cost) = cost else { return };
            cx.bulk.spend(cx.now, cost);
        }
    }

    fn pump_frames(&mut self, now: Time, journal: &mut Journal, link: &mut Link) -> Option<usize> {
        let (first, mut bytes) = (self.streamed, Vec::new());
        let cost = if let Some(run) = journal.recent.run(first, self.stream_until, RECENT_MESSAGE) {
            bytes.extend_from_slice(run.bytes);
            self.streamed = self.stream_until;
            bytes.len()
        } else {
            let read = journal.read(now, &mut self.cursor, first..self.stream_until, &mut bytes)?;
            self.streamed = first.max(self.cursor.frames);
            read
        };
        if !bytes.is_empty() {
            link.send_message(&ToClient::Frames { first, bytes });
        }
        Some(cost)
    }

    fn pump_parcel(&mut self, now: Time, journal: &mut Journal, link: &mut Link) -> Option<usize> {
        let Parcel { snapshot, purpose, began, sent, .. } = self.parcels.front_mut()?;
        let bytes = snapshot.read(now, journal, *sent, SNAPSHOT_MESSAGE)?;
        let (Snapshot { label, size, .. }, cost) = (&*snapshot, bytes.len());
        if began.is_none() {
            let (label, purpose, size, from) = (*label, *purpose, *size, *sent);
            link.send_message(&ToClient::Snapshot { label, purpose, size, from });
        }
        link.send_message(&ToClient::SnapshotBytes(bytes));
        *sent += cost as u32;
        let took = now.since(*began.get_or_insert(now));
        if sent == size {
            if *size >= TELLING_SIZE {
                self.byte_micros = (took.as_micros() as u64 / u64::from(*size)).max(1);
            }
            self.parcels.pop_front();
        }
        Some(cost)
    }
}
