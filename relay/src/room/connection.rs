//! A member's connection: what it has told us, and the datagrams that it gets.

use std::time::Duration;

use framelock_protocol::frame::Presence;
use framelock_protocol::link::WEAK_SIGNAL;
use framelock_protocol::live::{DOWNLINK_OVERHEAD, Downlink, MAX_COPIES, Report, Uplink};
use framelock_protocol::message::{Close, Refusal, ToClient};
use framelock_protocol::{FrameNumber, Time};

use super::feed::Feed;
use super::gallery::Outlook;
use super::journal::Journal;
use crate::context::Context;
use crate::peer::Peer;

/// The longest that a client goes without a datagram.
pub(super) const HEARTBEAT: Duration = Duration::from_millis(100);
/// A client silent for this long is sent nothing until it speaks. If only its uplink is dead,
/// that is how it finds out.
const GIVE_UP_SENDING: Duration = Duration::from_secs(1);
/// A client that needs old frames, and takes no snapshot, waits this long for a failing disk.
const GIVE_UP_READING: Duration = Duration::from_secs(20);
/// Datagrams may overtake each other by this much without changing a seat's presence.
const REORDERING: Duration = Duration::from_millis(200);

pub(super) struct Connection {
    pub(super) peer: Peer,
    pub(super) feed: Feed,
    /// The frame from which the client has said that it will not play.
    pub(super) leave_at: Option<FrameNumber>,
    /// Whether the client has gone to sleep. It will come back on another connection.
    pub(super) is_suspended: bool,
    /// Whether the client brought the state that the match begins with.
    pub(super) has_origin: bool,
    /// Whether it came with frames that the log has lost.
    pub(super) was_forked: bool,
    /// That of the keys with which its ticket was made; 0 if it has none.
    pub(super) key_generation: u32,
    knows_the_end: bool,
    /// Whether it says that it has commands which no frame has shown it yet.
    has_commands: bool,
    uplink_at: Time,
    inputs_at: Option<Time>,
    ping: Option<(u8, Time)>,
    transit_ms: Option<i16>,
    /// How many more datagrams must carry a report, because the schedule changed.
    reports_owed: u8,
    sent_at: Time,
    /// The frames that were closed when the last datagram was sent.
    sent_frames: FrameNumber,
}

impl Connection {
    pub(super) fn new(now: Time, peer: Peer, feed: Feed) -> Self {
        Self {
            peer,
            feed,
            leave_at: None,
            is_suspended: false,
            has_origin: false,
            was_forked: false,
            key_generation: 0,
            knows_the_end: false,
            has_commands: false,
            uplink_at: now,
            inputs_at: None,
            ping: None,
            transit_ms: None,
            reports_owed: MAX_COPIES,
            sent_at: Time::ZERO,
            sent_frames: FrameNumber(0),
        }
    }

    pub(super) fn presence(&self, cx: &Context) -> Presence {
        if self.is_suspended || cx.now.since(self.uplink_at) > cx.config.silence_timeout {
            Presence::Silent
        } else if self.is_caught_up() {
            Presence::Live
        } else {
            Presence::CatchingUp
        }
    }

    pub(super) fn is_caught_up(&self) -> bool {
        self.inputs_at.is_some_and(|at| self.uplink_at.since(at) < REORDERING)
    }

    pub(super) fn is_in_reach(&self, now: Time) -> bool {
        !self.is_suspended && self.peer.link.silence(now) < WEAK_SIGNAL
    }

    /// Whether the leave that it announced takes effect in frame `number`. One who is not live
    /// may be about to restart, and one with commands under way must not lose them.
    pub(super) fn is_leaving(&self, cx: &Context, number: FrameNumber) -> bool {
        self.leave_at.is_some_and(|at| at <= number)
            && !self.has_commands
            && self.presence(cx) == Presence::Live
    }

    /// Takes what an uplink says about the link, and fills any gap that it reports.
    pub(super) fn hear(
        &mut self,
        cx: &mut Context,
        uplink: &Uplink<'_>,
        outlook: Option<Outlook<'_>>,
    ) {
        self.uplink_at = cx.now;
        self.has_commands = uplink.first_command.is_some();
        if uplink.inputs.is_some() {
            self.inputs_at = Some(cx.now);
        }
        if let Some(ping) = uplink.ping {
            self.ping = Some((ping, cx.now));
        }
        let room = self.frame_room();
        let repair =
            outlook.and_then(|outlook| self.feed.acknowledge(cx.now, uplink, outlook, room));
        if let Some(frames) = repair {
            self.peer.send_live(cx, &Downlink { report: None, frames });
        }
    }

    /// Notes that inputs sent `lead_ms` before their frame closes had `left` microseconds to go.
    pub(super) fn time_inputs(&mut self, lead_ms: u16, left: i64) {
        let transit = (i64::from(lead_ms) - left / 1000).clamp(i16::MIN.into(), i16::MAX.into());
        self.transit_ms = self.transit_ms.max(Some(transit as i16));
    }

    pub(super) fn announce_schedule(&mut self) {
        self.reports_owed = MAX_COPIES;
    }

    /// Sends the newest frames, or a heartbeat if one is due.
    pub(super) fn send_live(&mut self, cx: &mut Context, outlook: Option<Outlook<'_>>) {
        if let Some(Outlook { closed: frames, end: Some(reason), .. }) = outlook
            && !std::mem::replace(&mut self.knows_the_end, true)
        {
            self.peer.link.send_message(&ToClient::Ended { frames, reason });
            self.announce_schedule();
        }
        let closed = outlook.map_or(FrameNumber(0), |outlook| outlook.published);
        let idle = closed == self.sent_frames;
        let news = self.ping.is_some() || self.reports_owed > 0;
        let due = !idle || news || cx.now.since(self.sent_at) >= HEARTBEAT;
        if !due || self.is_suspended || self.peer.link.silence(cx.now) >= GIVE_UP_SENDING {
            return;
        }
        let room = self.frame_room();
        let frames = outlook.map(|outlook| self.feed.newest(outlook, room)).unwrap_or_default();
        let report = (idle || news || frames.bytes.is_empty()).then(|| Report {
            clock: cx.now,
            match_time: outlook.and_then(|outlook| outlook.match_time),
            echo: self.ping.take().map(|(ping, at)| (ping, cx.now.since(at).as_micros() as u32)),
            transit_ms: self.transit_ms.take(),
            copies: self.peer.link.copies_wanted(),
            closed,
            loss: self.peer.link.loss(),
            halt: outlook.and_then(|outlook| outlook.halt),
        });
        self.peer.send_live(cx, &Downlink { report, frames });
        self.reports_owed = self.reports_owed.saturating_sub(1);
        (self.sent_at, self.sent_frames) = (cx.now, closed);
    }

    /// Moves the stream along.
    pub(super) fn send_stream(&mut self, cx: &mut Context, journal: Option<&mut Journal>) {
        if let Some(journal) = journal {
            self.feed.pump(cx, journal, &mut self.peer.link);
        }
        self.peer.flush(cx);
    }

    /// Why the connection should be closed, if it should.
    pub(super) fn failure(&self, cx: &Context) -> Option<Close> {
        let link = &self.peer.link;
        if link.silence(cx.now) >= cx.config.heartbeat_timeout {
            return Some(Close::TimedOut);
        }
        if self.feed.unread_since.is_some_and(|since| cx.now >= since + GIVE_UP_READING) {
            return Some(Close::Refused(Refusal::Storage));
        }
        link.is_stalled().then_some(Close::Stalled)
    }

    /// Whether it has more to send before the next heartbeat.
    pub(super) fn is_busy(&self, now: Time) -> bool {
        let link = &self.peer.link;
        let waiting = self.reports_owed > 0 || self.feed.has_backlog() || link.is_streaming();
        waiting && link.silence(now) < GIVE_UP_SENDING
    }

    fn frame_room(&self) -> usize {
        self.peer.link.capacity() - DOWNLINK_OVERHEAD
    }
}
