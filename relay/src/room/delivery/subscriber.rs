//! The datagrams that one connection gets: frames, heartbeats, and reports on its timing.

use std::time::Duration;

use framelock_protocol::frame::FrameRun;
use framelock_protocol::live::{
    DOWNLINK_OVERHEAD, Downlink, MAX_COPIES, MIN_COPIES, Report, TAG_SIZE, Uplink,
};
use framelock_protocol::message::{Close, Refusal, ToClient};
use framelock_protocol::{FrameNumber, Time};

use super::feed::Feed;
use super::view::MatchView;
use crate::room::context::{Context, LinkId};
use crate::room::log::Log;

/// The longest that a client goes without a datagram.
pub(super) const HEARTBEAT: Duration = Duration::from_millis(100);
/// How often a room wakes between frames while a stream is busy. At 60 Hz the frames suffice.
pub(in crate::room) const BUSY_INTERVAL: Duration = Duration::from_millis(20);
/// The same while bulk data flows fast.
const FAST_INTERVAL: Duration = Duration::from_millis(5);
/// A client silent for this long is sent nothing until it speaks. If only its uplink is dead,
/// that is how it finds out.
const GIVE_UP_SENDING: Duration = Duration::from_secs(1);
/// A client that is told that its link is clean sends fewer keepalives. With a shorter silence or
/// heartbeat timeout than this, none is told.
const CLEAN_SILENCE: Duration = Duration::from_millis(500);

pub(super) struct Subscriber {
    link: LinkId,
    /// The bytes of frames that fit one of its datagrams.
    capacity: u16,
    feed: Feed,
    /// Whether it came with frames that the log has lost.
    was_forked: bool,
    is_suspended: bool,
    knows_the_end: bool,
    /// Whether it has yet to be sent a tag from which its tail can begin.
    needs_first_tag: bool,
    ping: Option<(u8, Time)>,
    transit_ms: Option<i16>,
    /// How many more datagrams must carry a report, because the schedule changed.
    reports_owed: u8,
    sent_at: Time,
    /// The frames that were closed when the last datagram was sent.
    sent_frames: FrameNumber,
}

impl Subscriber {
    pub(super) fn new(cx: &Context<'_>, link: LinkId, feed: Feed, was_forked: bool) -> Self {
        let overhead = DOWNLINK_OVERHEAD + if feed.is_tagged() { TAG_SIZE } else { 0 };
        Self {
            link,
            capacity: (cx.links.capacity(link) - overhead) as u16,
            needs_first_tag: feed.is_tagged(),
            feed,
            was_forked,
            is_suspended: false,
            knows_the_end: false,
            ping: None,
            transit_ms: None,
            reports_owed: MAX_COPIES,
            sent_at: Time::ZERO,
            sent_frames: FrameNumber(0),
        }
    }

    pub(super) fn link(&self) -> LinkId {
        self.link
    }

    pub(super) fn feed(&self) -> &Feed {
        &self.feed
    }

    pub(super) fn feed_mut(&mut self) -> &mut Feed {
        &mut self.feed
    }

    /// Whether the client sent this before it heard of a fork. Its inputs are then for frames far
    /// ahead of the log.
    pub(super) fn predates_fork(&self, uplink: &Uplink<'_>) -> bool {
        self.was_forked && uplink.received == FrameNumber(0) && uplink.inputs.is_some()
    }

    /// Why the connection should be closed, if it should.
    pub(super) fn failure(&self, cx: &Context<'_>) -> Option<Close> {
        let status = cx.links.status(self.link);
        if cx.now.since(status.heard_at) >= cx.env.config.heartbeat_timeout {
            Some(Close::TimedOut)
        } else if self.feed.has_given_up_reading(cx.now) {
            Some(Close::Refused(Refusal::Storage))
        } else {
            status.is_stalled.then_some(Close::Stalled)
        }
    }

    /// Takes what an uplink says about the link, and fills any gap that it reports.
    pub(super) fn handle_uplink(
        &mut self,
        cx: &mut Context<'_>,
        uplink: &Uplink<'_>,
        view: Option<MatchView<'_>>,
    ) {
        if let Some(ping) = uplink.ping {
            self.ping = Some((ping, cx.now));
        }
        let capacity = self.capacity.into();
        if let Some(frames) =
            view.and_then(|it| self.feed.handle_uplink(cx.now, uplink, it, capacity))
        {
            self.send_downlink(cx, view.as_ref(), None, frames);
        }
    }

    /// Its inputs were under way for so long. The next report gives the longest.
    pub(super) fn handle_transit(&mut self, transit_ms: i16) {
        self.transit_ms = self.transit_ms.max(Some(transit_ms));
    }

    pub(super) fn handle_suspend(&mut self) {
        self.is_suspended = true;
    }

    pub(super) fn announce_schedule(&mut self) {
        self.reports_owed = MAX_COPIES;
    }

    /// Sends the newest frames, or a heartbeat if one is due.
    pub(super) fn send_live(&mut self, cx: &mut Context<'_>, view: Option<&MatchView<'_>>) {
        if let Some(&MatchView { closed: frames, end: Some(reason), .. }) = view
            && !std::mem::replace(&mut self.knows_the_end, true)
        {
            cx.links.send_message(self.link, &ToClient::Ended { frames, reason });
            self.announce_schedule();
        }
        if let Some(view) = view
            && std::mem::take(&mut self.needs_first_tag)
            && let Some(tag) = self.feed.tag(view.tags, view.closed)
        {
            cx.links.send_message(self.link, &ToClient::Tag(view.closed, tag));
        }
        let closed = view.map_or(FrameNumber(0), |view| view.published);
        let is_idle = closed == self.sent_frames;
        let has_news = self.ping.is_some() || self.reports_owed > 0;
        let is_due = !is_idle || has_news || cx.now.since(self.sent_at) >= HEARTBEAT;
        if !is_due || self.is_suspended || !self.is_heard(cx) {
            return;
        }
        let delivered = cx.links.is_reliable(self.link).then_some(self.sent_frames);
        let frames = view.map(|it| self.feed.newest(it, delivered, self.capacity.into()));
        let frames = frames.unwrap_or_default();
        // A client that is catching up has better use for its link.
        let is_recent = cx.now.since(self.sent_at) < HEARTBEAT;
        if frames.bytes.is_empty() && self.feed.has_backlog() && is_recent && !has_news {
            return;
        }
        let report = (is_idle || has_news || frames.bytes.is_empty()).then(|| {
            let (quality, config) = (cx.links.quality(self.link), &cx.env.config);
            let echo = |(ping, at)| (ping, cx.now.since(at).as_micros() as u32);
            Report {
                // A client takes a freeze for a slip of the schedule.
                clock: cx.now + cx.env.frozen,
                match_time: view.and_then(|view| view.match_time),
                echo: self.ping.take().map(echo),
                transit_ms: self.transit_ms.take(),
                copies: match config.silence_timeout.min(config.heartbeat_timeout) < CLEAN_SILENCE {
                    true => quality.copies_wanted.max(MIN_COPIES),
                    false => quality.copies_wanted,
                },
                closed,
                loss: quality.loss,
                halt: view.and_then(|view| view.halt),
            }
        });
        self.send_downlink(cx, view, report, frames);
        self.reports_owed = self.reports_owed.saturating_sub(1);
        (self.sent_at, self.sent_frames) = (cx.now, closed);
    }

    fn send_downlink(
        &self,
        cx: &mut Context<'_>,
        view: Option<&MatchView<'_>>,
        report: Option<Report>,
        frames: FrameRun<'_>,
    ) {
        let tags = view.and_then(|view| view.tags).filter(|_| !frames.bytes.is_empty());
        let tag = tags.and_then(|_| self.feed.tag(tags, frames.end()));
        cx.links.send_live(self.link, &Downlink { report, frames, tag });
    }

    /// Moves the stream along. Returns how soon to do so again.
    pub(super) fn send_stream(&mut self, cx: &mut Context<'_>, log: Option<&mut Log>) -> Duration {
        if let Some(log) = log {
            self.feed.fill_stream(cx, log, self.link);
        }
        cx.links.flush(self.link);
        let is_waiting = self.reports_owed > 0 || self.feed.has_backlog();
        match cx.links.status(self.link) {
            status if !(is_waiting || status.is_streaming) || !self.is_heard(cx) => HEARTBEAT,
            status if status.is_fast => FAST_INTERVAL,
            _ => BUSY_INTERVAL,
        }
    }

    fn is_heard(&self, cx: &Context<'_>) -> bool {
        cx.now.since(cx.links.status(self.link).heard_at) < GIVE_UP_SENDING
    }
}
