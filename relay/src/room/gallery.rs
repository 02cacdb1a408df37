//! What spectators may see: the match as it was a delay ago.

use framelock_protocol::frame::FrameRun;
use framelock_protocol::live::Halt;
use framelock_protocol::log::{EndReason, Position};
use framelock_protocol::{FrameNumber, Header, TickRate, Time};

use super::journal::Journal;
use super::recent::Recent;
use super::schedule::Schedule;

/// Frames that are read from the log before their time, so that few frames need a read.
const READ_AHEAD: u32 = 32;
const READS_AT_ONCE: usize = 4;

/// A match as one client may know it.
#[derive(Clone, Copy)]
pub(super) struct Outlook<'a> {
    /// It may hold frames from `closed` on, which must not be sent.
    pub(super) recent: &'a Recent,
    pub(super) closed: FrameNumber,
    /// The closed frames whose time to be sent has come.
    pub(super) published: FrameNumber,
    pub(super) send_interval: u32,
    pub(super) match_time: Option<i64>,
    pub(super) halt: Option<Halt>,
    /// Set once `closed` is the match's length.
    pub(super) end: Option<EndReason>,
}

pub(super) struct Gallery {
    delay: u32,
    rate: TickRate,
    released: FrameNumber,
    published: FrameNumber,
    /// Filled from the log, so that a delay costs no memory.
    recent: Recent,
    cursor: Position,
    /// After the end, the last frames are released as if the match went on.
    run_out: Option<(Schedule, FrameNumber)>,
}

impl Gallery {
    /// `None` for a room without a delay.
    pub(super) fn new(header: &Header) -> Option<Self> {
        let (rate, first) = (header.settings.tick_rate, header.first_frame());
        let delay = header.settings.spectator_delay();
        (!delay.is_zero()).then(|| Self {
            delay: rate.frames_in(delay).max(1),
            rate,
            released: first,
            published: first,
            recent: Recent::new(first),
            cursor: Position::default(),
            run_out: None,
        })
    }

    /// When the next frame is released, if the match itself no longer sets the pace.
    pub(super) fn deadline(&self, closed: FrameNumber) -> Time {
        let running = self.run_out.filter(|_| self.released < closed);
        running.map_or(Time::NEVER, |(schedule, next)| schedule.closing(next))
    }

    pub(super) fn advance(
        &mut self,
        now: Time,
        journal: &mut Journal,
        live: Pulse,
        is_watched: bool,
    ) {
        let closed = journal.frames();
        if live.has_ended {
            let start = (Schedule::new(self.rate, closed, now), closed);
            let (schedule, next) = self.run_out.get_or_insert(start);
            while schedule.closing(*next) <= now && *next < closed + self.delay {
                *next = *next + 1;
            }
        }
        let present = self.run_out.map_or(closed, |(_, next)| next);
        self.released = present.back(self.delay).max(self.released);
        if self.released.since(self.published) >= live.send_interval || !live.is_ticking {
            self.published = self.released;
        }
        if !is_watched || self.released.since(self.recent.end()) > READ_AHEAD {
            self.recent.restart(self.released);
        }
        for _ in 0..READS_AT_ONCE {
            let (first, mut bytes) = (self.recent.end(), Vec::new());
            let frames = first..closed.min(self.released + READ_AHEAD);
            if first >= self.released
                || journal.read(now, &mut self.cursor, frames, &mut bytes).is_none()
            {
                break;
            }
            FrameRun { first, bytes: &bytes }
                .frames()
                .flatten()
                .for_each(|(_, it)| self.recent.push(it));
        }
    }

    pub(super) fn outlook<'a>(&'a self, now: Time, live: Outlook<'a>) -> Outlook<'a> {
        let is_over = self.released == live.closed && live.end.is_some();
        let run_out = self.run_out.filter(|_| !is_over).map(|(it, _)| it.match_time(now));
        let delay = self.rate.duration_of(self.delay).as_micros() as i64;
        Outlook {
            recent: &self.recent,
            closed: self.released,
            published: self.published,
            match_time: run_out.or(live.match_time).map(|time| time - delay),
            end: live.end.filter(|_| is_over),
            ..live
        }
    }
}

/// What a gallery must know of the live match beside its frames.
#[derive(Clone, Copy)]
pub(super) struct Pulse {
    pub(super) is_ticking: bool,
    pub(super) has_ended: bool,
    pub(super) send_interval: u32,
}
