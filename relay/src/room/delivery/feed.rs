//! Which frames and snapshots one client gets next, and by which channel.
//!
//! The newest frames go in datagrams, each one several times. A gap that the client reports is
//! filled by one more datagram. Whatever is too long for that goes over the stream.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use framelock_protocol::fleet::Tag;
use framelock_protocol::frame::FrameRun;
use framelock_protocol::join::Pace;
use framelock_protocol::live::{CLEAN_COPIES, MIN_COPIES, Uplink};
use framelock_protocol::log::Position;
use framelock_protocol::message::{StateHash, ToClient};
use framelock_protocol::snapshot::Purpose;
use framelock_protocol::{FrameNumber, Time};

use super::view::MatchView;
use crate::room::context::{Context, LinkId};
use crate::room::log::{Log, Reader, Snapshot, Tags, Unread};

/// A client with more frames than this still to be streamed has no use for the newest.
const FAR_BEHIND: u32 = 64;
const RESEND_INTERVAL: Duration = Duration::from_millis(10);
/// The most bytes of recent frames to stream in one message without reading the log.
const RECENT_MESSAGE: usize = 16 * 1024;
const SNAPSHOT_MESSAGE: u32 = 4096;
/// A smaller snapshot's time says more of the round trip than of the link's speed.
const MIN_TIMED_SIZE: u32 = 64 * 1024;
/// Snapshots waiting for one client: evidence, and a repair. One more replaces the oldest.
const MAX_TRANSFERS: usize = 2;
/// A client that needs old frames, and takes no snapshot, waits this long for a failing disk.
const GIVE_UP_READING: Duration = Duration::from_secs(20);

pub(in crate::room) struct Feed {
    /// The client has every frame before this.
    received: FrameNumber,
    /// Every frame before this was received, handed to the stream, or skipped by a snapshot.
    streamed: FrameNumber,
    /// The frames from `streamed` up to this wait for the stream.
    stream_until: FrameNumber,
    copies: u8,
    /// Whether it has lost frames since it last called its link clean.
    has_lost: bool,
    /// False until a client that lacks the match's origin is sent a snapshot.
    has_state: bool,
    /// Whether it is sent the tags of its frames.
    is_tagged: bool,
    /// Set while it is behind, and might be spared some frames.
    wish: Option<Pace>,
    transfers: VecDeque<Transfer>,
    /// Since when the log has not given what the client needs next; or `Time::NEVER`.
    unread_since: Time,
    /// Boxed, since a client that keeps up has no use for it.
    catch_up: Box<CatchUp>,
}

struct CatchUp {
    /// What the client's join said; `None` if it wants no snapshot.
    pace: Option<Pace>,
    /// A snapshot of which it has the first bytes.
    partial: Option<(StateHash, u32)>,
    /// The microseconds that a byte takes on its link: 1, or 8 Mbit/s, until a snapshot shows.
    byte_micros: u64,
    resend_at: Time,
    cursor: Position,
    reader: Reader,
}

/// A snapshot on its way.
struct Transfer {
    snapshot: Snapshot,
    purpose: Purpose,
    /// Whether it stands for frames that were not sent, so that later ones are no use before it.
    is_blocking: bool,
    began: Option<Time>,
    sent: u32,
}

impl Feed {
    /// For a client that lacks the frames in `missing`.
    pub(super) fn new(
        missing: Range<FrameNumber>,
        (has_state, is_tagged): (bool, bool),
        pace: Option<Pace>,
        partial: Option<(StateHash, u32)>,
    ) -> Self {
        Self {
            received: missing.start,
            streamed: missing.start,
            stream_until: missing.end,
            copies: MIN_COPIES,
            has_lost: false,
            has_state,
            is_tagged,
            wish: pace,
            transfers: VecDeque::new(),
            unread_since: Time::NEVER,
            catch_up: Box::new(CatchUp {
                pace,
                partial,
                byte_micros: 1,
                resend_at: Time::ZERO,
                cursor: Position::default(),
                reader: Reader::default(),
            }),
        }
    }

    /// The first frame that the client has not been sent on its stream, and may lack.
    pub(in crate::room) fn streamed(&self) -> FrameNumber {
        self.streamed.max(self.received)
    }

    /// How fast the client catches up, if it is behind and would take a snapshot.
    pub(in crate::room) fn wish(&self) -> Option<Pace> {
        self.wish
    }

    /// The latest frame that it would jump to; `None` if it wants no snapshot.
    pub(in crate::room) fn jump_limit(&self) -> Option<FrameNumber> {
        self.wish.or(self.catch_up.pace).map(|pace| pace.until)
    }

    /// Whether it has the first bytes of this state's snapshot.
    pub(in crate::room) fn has_begun(&self, state: StateHash) -> bool {
        self.catch_up.partial.is_some_and(|(begun, _)| begun == state)
    }

    /// The microseconds that a byte takes on its link.
    pub(in crate::room) fn byte_micros(&self) -> u64 {
        self.catch_up.byte_micros
    }

    pub(in crate::room) fn is_sending_snapshot(&self) -> bool {
        !self.transfers.is_empty()
    }

    /// Whether only a snapshot can help it, given the `oldest` frame that the log can give.
    pub(in crate::room) fn needs_snapshot(&self, oldest: FrameNumber) -> bool {
        !self.has_state || (self.has_frames() && self.streamed < oldest)
    }

    pub(super) fn is_tagged(&self) -> bool {
        self.is_tagged
    }

    /// The tag of the frames before `frames`, if the client is to have it.
    pub(super) fn tag(&self, tags: Option<&Tags>, frames: FrameNumber) -> Option<Tag> {
        tags.filter(|_| self.is_tagged)?.before(frames)
    }

    pub(super) fn has_backlog(&self) -> bool {
        self.has_frames() || self.is_sending_snapshot()
    }

    pub(super) fn has_given_up_reading(&self, now: Time) -> bool {
        now.since(self.unread_since) >= GIVE_UP_READING
    }

    fn has_frames(&self) -> bool {
        self.streamed < self.stream_until
    }

    fn is_blocked(&self) -> bool {
        self.transfers.iter().any(|transfer| transfer.is_blocking)
    }

    /// Takes an acknowledgement, and returns the frames to send at once to fill a gap.
    pub(super) fn handle_uplink<'a>(
        &mut self,
        now: Time,
        uplink: &Uplink<'_>,
        MatchView { recent, closed, .. }: MatchView<'a>,
        capacity: usize,
    ) -> Option<FrameRun<'a>> {
        self.received = self.received.max(uplink.received.min(closed));
        self.copies = uplink.copies;
        let first = self.received.max(self.stream_until);
        let end = (uplink.received + uplink.missing).min(closed);
        self.has_lost = first < end || (self.has_lost && uplink.copies > CLEAN_COPIES);
        if first >= end || now < self.catch_up.resend_at {
            return None;
        }
        self.catch_up.resend_at = now + RESEND_INTERVAL;
        let run = recent.run(first, end, capacity);
        if run.is_none() {
            self.stream_up_to(end);
        }
        run
    }

    /// The frames for the next datagram, in at most `capacity` bytes. On a reliable link, those
    /// before `delivered` are not repeated, unless the client loses frames all the same.
    pub(super) fn newest<'a>(
        &mut self,
        view: &MatchView<'a>,
        delivered: Option<FrameNumber>,
        capacity: usize,
    ) -> FrameRun<'a> {
        let MatchView { recent, published, send_interval, .. } = *view;
        if self.has_frames() && published.since(self.streamed) > FAR_BEHIND {
            self.stream_up_to(published);
        }
        let repeated = u32::from(self.copies) * send_interval;
        let oldest = match delivered.filter(|_| !self.has_lost) {
            Some(delivered) => published.back(FAR_BEHIND).max(delivered),
            None => published.back(repeated),
        };
        let oldest = oldest.max(self.received).max(self.stream_until);
        let run_from = |first| recent.run(FrameNumber(first), published, capacity);
        (oldest.0..published.0).find_map(run_from).unwrap_or_else(|| {
            if oldest < published {
                self.stream_up_to(published);
            }
            FrameRun::default()
        })
    }

    /// Has the stream carry every frame before `end` that the client may lack.
    fn stream_up_to(&mut self, end: FrameNumber) {
        self.streamed = self.streamed.max(self.received);
        self.stream_until = self.stream_until.max(end);
    }

    pub(super) fn set_wish(&mut self, wish: Option<Pace>) {
        self.wish = wish;
    }

    /// The client has caught up by frames, and a snapshot would come too late.
    pub(super) fn handle_caught_up(&mut self) {
        self.wish = None;
        self.transfers.retain(|it| it.purpose != Purpose::Jump || it.is_blocking);
        if !self.has_backlog() {
            self.unread_since = Time::NEVER;
        }
    }

    pub(super) fn queue_snapshot(&mut self, snapshot: Snapshot, purpose: Purpose) {
        let (mut sent, mut is_blocking) = (0, false);
        if purpose == Purpose::Jump {
            is_blocking =
                self.is_blocked() || !self.has_state || snapshot.frames() > self.streamed();
            let partial = self.catch_up.partial.take().filter(|it| it.0 == snapshot.label().state);
            sent = partial.map_or(0, |(_, size)| size.min(snapshot.size()));
            self.transfers.retain(|transfer| transfer.purpose != Purpose::Jump);
            self.streamed = self.streamed.max(snapshot.frames());
            self.stream_until = self.stream_until.max(self.streamed);
            (self.catch_up.cursor, self.has_state) = (snapshot.position(), true);
            // An old snapshot may leave it so far behind that a new one is worth having too.
            self.wish.iter_mut().for_each(|wish| wish.simulated = snapshot.frames());
        }
        if self.transfers.len() == MAX_TRANSFERS {
            self.transfers.pop_front();
        }
        self.transfers.push_back(Transfer { snapshot, purpose, is_blocking, began: None, sent });
    }

    /// Hands the stream as much as the link and the worker have room for, and the disk gives.
    pub(super) fn fill_stream(&mut self, cx: &mut Context<'_>, log: &mut Log, link: LinkId) {
        while self.has_state
            && self.has_backlog()
            && cx.links.wants_bulk(link)
            && cx.env.bulk.is_open(cx.now)
        {
            let sent = match self.has_frames() && !self.is_blocked() {
                true => self.stream_frames(cx, log, link),
                false => self.stream_snapshot(cx, log, link),
            };
            match sent {
                Ok(cost) => cx.env.bulk.spend(cx.now, cost),
                Err(Unread::Pending) => return,
                Err(Unread::Failed) => return self.unread_since = self.unread_since.min(cx.now),
            }
            self.unread_since = Time::NEVER;
            if !self.has_backlog() {
                (self.catch_up.reader, self.transfers) = Default::default();
            }
        }
    }

    fn stream_frames(
        &mut self,
        cx: &mut Context<'_>,
        log: &mut Log,
        link: LinkId,
    ) -> Result<usize, Unread> {
        let (first, until, mut bytes) = (self.streamed, self.stream_until, Vec::new());
        let cost = if let Some(run) = log.recent().run(first, until, RECENT_MESSAGE) {
            bytes.extend_from_slice(run.bytes);
            self.streamed = until;
            bytes.len()
        } else {
            let CatchUp { reader, cursor, .. } = &mut *self.catch_up;
            let read = log.read_frames(cx, (reader, cursor), first..until, &mut bytes)?;
            self.streamed = first.max(cursor.frames);
            read
        };
        if !bytes.is_empty() {
            if let Some(tag) = self.tag(log.tags(), self.streamed) {
                cx.links.send_message(link, &ToClient::Tag(self.streamed, tag));
            }
            cx.links.send_message(link, &ToClient::Frames { first, bytes });
        }
        Ok(cost)
    }

    fn stream_snapshot(
        &mut self,
        cx: &mut Context<'_>,
        log: &mut Log,
        link: LinkId,
    ) -> Result<usize, Unread> {
        let Transfer { snapshot, purpose, began, sent, .. } = &mut self.transfers[0];
        let (size, range) = (snapshot.size(), *sent..sent.saturating_add(SNAPSHOT_MESSAGE));
        let bytes = log.read_snapshot(cx, &mut self.catch_up.reader, snapshot, range)?;
        if began.is_none() {
            let (label, purpose, from) = (snapshot.label(), *purpose, *sent);
            cx.links.send_message(link, &ToClient::Snapshot { label, purpose, size, from });
        }
        let cost = bytes.len();
        cx.links.send_message(link, &ToClient::SnapshotBytes(bytes));
        *sent += cost as u32;
        let took = cx.now.since(*began.get_or_insert(cx.now));
        if *sent == size {
            if size >= MIN_TIMED_SIZE {
                self.catch_up.byte_micros = (took.as_micros() as u64 / u64::from(size)).max(1);
            }
            self.transfers.pop_front();
        }
        Ok(cost)
    }
}
