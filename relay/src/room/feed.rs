//! Which frames one client gets next, and by which channel.
//!
//! The newest frames go in datagrams, each one several times. A gap that the client reports is
//! filled by one more datagram. Whatever is too long for that goes over the stream.

use std::io;
use std::time::Duration;

use framelock_protocol::frame::FrameRun;
use framelock_protocol::link::Link;
use framelock_protocol::live::{MIN_COPIES, Uplink};
use framelock_protocol::log::Position;
use framelock_protocol::message::ToClient;
use framelock_protocol::{FrameNumber, Time};

use super::journal::Journal;
use super::play::Play;
use crate::context::Context;

/// A client with more frames than this still to be streamed has no use for the newest.
const FAR_BEHIND: u32 = 64;
const REPAIR_INTERVAL: Duration = Duration::from_millis(10);
/// The most bytes of recent frames to stream in one message without reading the log.
const RECENT_MESSAGE: usize = 16 * 1024;

pub(super) struct Feed {
    /// The client has every frame before this.
    received: FrameNumber,
    /// Every frame before this was received or handed to the stream.
    streamed: FrameNumber,
    /// The frames from `streamed` up to this wait for the stream.
    stream_until: FrameNumber,
    copies: u8,
    cursor: Position,
    repair_at: Time,
}

impl Feed {
    /// For a client that has the frames before `received`, of `closed`.
    pub(super) fn new(received: FrameNumber, closed: FrameNumber) -> Self {
        Self {
            received,
            streamed: received,
            stream_until: closed,
            copies: MIN_COPIES,
            cursor: Position::default(),
            repair_at: Time::ZERO,
        }
    }

    /// Takes an acknowledgement, and returns the frames to send at once to fill a gap.
    pub(super) fn acknowledge<'a>(
        &mut self,
        now: Time,
        uplink: &Uplink<'_>,
        journal: &'a Journal,
        room: usize,
    ) -> Option<FrameRun<'a>> {
        let closed = journal.frames();
        self.received = self.received.max(uplink.received.min(closed));
        self.copies = uplink.copies;
        let first = self.received.max(self.stream_until);
        let end = (uplink.received + uplink.missing).min(closed);
        if first >= end || now < self.repair_at {
            return None;
        }
        self.repair_at = now + REPAIR_INTERVAL;
        let run = journal.recent.run(first, end, room);
        if run.is_none() {
            self.stream_up_to(end);
        }
        run
    }

    /// The frames for the next datagram, in at most `room` bytes.
    pub(super) fn newest<'a>(&mut self, play: &'a Play, room: usize) -> FrameRun<'a> {
        let (journal, closed) = (&play.journal, play.published);
        if self.has_backlog() && closed.since(self.streamed) > FAR_BEHIND {
            self.stream_up_to(closed);
        }
        let repeated = u32::from(self.copies) * play.send_interval;
        let oldest = closed.back(repeated).max(self.received).max(self.stream_until);
        let mut runs =
            (oldest.0..closed.0).map(|first| journal.recent.run(FrameNumber(first), closed, room));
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

    pub(super) fn has_backlog(&self) -> bool {
        self.streamed < self.stream_until
    }

    /// Hands the stream as many frames as the link and the worker have room for.
    pub(super) fn pump(
        &mut self,
        cx: &mut Context,
        journal: &mut Journal,
        link: &mut Link,
    ) -> io::Result<()> {
        while self.has_backlog() && link.wants_bulk() && cx.bulk.is_open(cx.now) {
            let first = self.streamed;
            let mut bytes = Vec::new();
            if let Some(run) = journal.recent.run(first, self.stream_until, RECENT_MESSAGE) {
                bytes.extend_from_slice(run.bytes);
                cx.bulk.spend(cx.now, bytes.len());
                self.streamed = self.stream_until;
            } else {
                cx.bulk.spend(cx.now, journal.read(&mut self.cursor, first, &mut bytes)?);
                self.streamed = first.max(self.cursor.frames);
            }
            if !bytes.is_empty() {
                link.send_message(&ToClient::Frames { first, bytes });
            }
        }
        Ok(())
    }
}
