//! What spectators may see: the match as it was a delay ago.

use framelock_protocol::frame::FrameRun;
use framelock_protocol::log::Position;
use framelock_protocol::{FrameNumber, Header, TickRate, Time};

use super::view::MatchView;
use crate::room::context::Context;
use crate::room::log::{Log, Reader, RecentFrames, Unread};
use crate::room::tick::{Schedule, Tick};

/// Frames that are read from the log before their time, so that few frames need a read.
const READ_AHEAD: u32 = 32;
const READS_AT_ONCE: usize = 4;

pub(super) struct SpectatorDelay {
    delay: u32,
    rate: TickRate,
    send_interval: u32,
    released: FrameNumber,
    published: FrameNumber,
    /// Filled from the log, so that a delay costs no memory.
    recent: RecentFrames,
    reader: Reader,
    cursor: Position,
    /// After the end, the last frames are released as if the match went on.
    run_out: Option<(Schedule, FrameNumber)>,
}

impl SpectatorDelay {
    /// `None` for a room without a delay.
    pub(super) fn new(header: &Header) -> Option<Self> {
        let (rate, first) = (header.settings.tick_rate, header.first_frame());
        let delay = header.settings.spectator_delay();
        (!delay.is_zero()).then(|| Self {
            delay: rate.frames_in(delay).max(1),
            rate,
            send_interval: header.settings.send_interval.into(),
            released: first,
            published: first,
            recent: RecentFrames::new(first),
            reader: Reader::default(),
            cursor: Position::default(),
            run_out: None,
        })
    }

    /// The frames that spectators may see.
    pub(super) fn released(&self) -> FrameNumber {
        self.released
    }

    /// When the next frame is released, if the match itself no longer sets the pace.
    pub(super) fn deadline(&self, closed: FrameNumber) -> Time {
        let running = self.run_out.filter(|_| self.released < closed);
        running.map_or(Time::NEVER, |(schedule, next)| schedule.closing(next))
    }

    pub(super) fn advance(
        &mut self,
        cx: &Context<'_>,
        log: &mut Log,
        tick: &Tick,
        is_watched: bool,
    ) {
        let closed = log.frames();
        if tick.end_reason().is_some() {
            let start = (Schedule::new(self.rate, closed, cx.now), closed);
            let (schedule, next) = self.run_out.get_or_insert(start);
            while schedule.closing(*next) <= cx.now && *next < closed + self.delay {
                *next = *next + 1;
            }
        }
        let present = self.run_out.map_or(closed, |(_, next)| next);
        self.released = present.back(self.delay).max(self.released);
        if !is_watched {
            self.reader = Reader::default();
        }
        if !is_watched || self.released.since(self.recent.end()) > READ_AHEAD {
            self.recent.restart(self.released);
        }
        // Published now, these frames would have to be streamed to every spectator.
        let is_pending = self.read(cx, log) == Err(Unread::Pending);
        let is_due = self.released.since(self.published) >= self.send_interval
            || tick.next_closing() == Time::NEVER;
        if is_due && !is_pending {
            self.published = self.released;
        }
    }

    fn read(&mut self, cx: &Context<'_>, log: &mut Log) -> Result<(), Unread> {
        for _ in 0..READS_AT_ONCE {
            let (first, mut bytes) = (self.recent.end(), Vec::new());
            if first >= self.released {
                break;
            }
            let frames = first..log.frames().min(self.released + READ_AHEAD);
            log.read_frames(cx, (&mut self.reader, &mut self.cursor), frames, &mut bytes)?;
            let run = FrameRun { first, bytes: &bytes };
            run.frames().flatten().for_each(|(_, frame)| self.recent.push(frame));
        }
        Ok(())
    }

    pub(super) fn view<'a>(&'a self, now: Time, live: MatchView<'a>) -> MatchView<'a> {
        let is_over = self.released == live.closed && live.end.is_some();
        let run_out = self.run_out.filter(|_| !is_over).map(|(it, _)| it.match_time(now));
        let delay = self.rate.duration_of(self.delay).as_micros() as i64;
        MatchView {
            recent: &self.recent,
            closed: self.released,
            published: self.published,
            match_time: run_out.or(live.match_time).map(|time| time - delay),
            end: live.end.filter(|_| is_over),
            ..live
        }
    }
}
