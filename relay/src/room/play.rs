//! A match, from loading to its end record.

use std::time::Duration;

use framelock_protocol::frame::{LeaveReason, Presence};
use framelock_protocol::limits::MAX_MATCH_LENGTH;
use framelock_protocol::live::Halt;
use framelock_protocol::log::{End, EndReason, Record};
use framelock_protocol::message::ToClient;
use framelock_protocol::{FrameNumber, RoomSettings, Seat, TickRate, Time};

use super::ballots::Ballots;
use super::barrier::Barrier;
use super::connection::Connection;
use super::journal::Journal;
use super::member::{Member, Members};
use super::pauses::{Pause, Pauses};
use super::schedule::Schedule;
use super::sequencer::Sequencer;
use crate::context::Context;

/// The least notice of the first frame, so that every client knows the instant beforehand.
const START_NOTICE: Duration = Duration::from_millis(250);
/// How long the end record waits for the players' last hashes.
const LAST_REPORTS: Duration = Duration::from_secs(2);
/// How long an ended match still serves its frames to a player who has not said goodbye.
const LINGER: Duration = Duration::from_secs(60);

pub(super) struct Play {
    pub(super) journal: Journal,
    pub(super) sequencer: Sequencer,
    pub(super) ballots: Ballots,
    pub(super) barrier: Barrier,
    pub(super) pauses: Pauses,
    /// The closed frames whose time to be sent has come.
    pub(super) published: FrameNumber,
    pub(super) send_interval: u32,
    /// The last time that the match ticked or someone joined it.
    pub(super) active_at: Time,
    rate: TickRate,
    countdown: Duration,
    stage: Stage,
    /// The schedule that the clients were last told of.
    announced: Option<Schedule>,
}

#[derive(Clone, Copy)]
enum Stage {
    /// Waiting for the players to load, until then at the latest.
    Loading(Time),
    Ticking(Schedule),
    Paused(Pause),
    /// Nobody is connected, or nobody who has caught up.
    Idle,
    /// No more frames. The end record is written by then at the latest.
    Closing(EndReason, Time),
    /// The log is complete. The room is kept until then at the latest.
    Over(EndReason, Time),
}

impl Play {
    pub(super) fn new(cx: &Context, settings: &RoomSettings, journal: Journal) -> Self {
        Self {
            journal,
            sequencer: Sequencer::new(settings.seats),
            ballots: Ballots::default(),
            barrier: Barrier::new(settings.strict_timeout()),
            pauses: Pauses::new(settings),
            published: FrameNumber(0),
            send_interval: settings.send_interval.into(),
            active_at: cx.now,
            rate: settings.tick_rate,
            countdown: settings.countdown().max(START_NOTICE),
            stage: Stage::Loading(cx.now + cx.config.ready_timeout),
            announced: None,
        }
    }

    pub(super) fn schedule(&self) -> Option<Schedule> {
        match self.stage {
            Stage::Ticking(schedule) => Some(schedule),
            _ => None,
        }
    }

    /// When the open frame closes by the timer alone.
    pub(super) fn next_closing(&self) -> Time {
        let schedule = self.schedule().filter(|_| self.barrier.awaited().is_none());
        schedule.map_or(Time::NEVER, |schedule| schedule.closing(self.journal.frames()))
    }

    pub(super) fn halt(&self, now: Time) -> Option<Halt> {
        match self.stage {
            Stage::Paused(pause) => Some(pause.halt(now)),
            _ => self.barrier.halt(now),
        }
    }

    /// Does what a player asks, if the rule allows it. Only whoever paused can end the pause.
    pub(super) fn set_paused(&mut self, now: Time, seat: Seat, is_paused: bool) {
        match &mut self.stage {
            Stage::Ticking(_) if is_paused => {
                if let Some(pause) = self.pauses.begin(now, seat) {
                    self.journal.note(seat, "paused".into());
                    self.stage = Stage::Paused(pause);
                }
            }
            Stage::Paused(pause) if pause.by == seat => {
                pause.until = if is_paused { self.pauses.latest_end(*pause) } else { now };
            }
            _ => {}
        }
    }

    pub(super) fn end_reason(&self) -> Option<EndReason> {
        match self.stage {
            Stage::Closing(reason, _) | Stage::Over(reason, _) => Some(reason),
            _ => None,
        }
    }

    /// Whether the log is complete, and takes no more records.
    pub(super) fn is_sealed(&self) -> bool {
        matches!(self.stage, Stage::Over(..))
    }

    /// Whether there is nothing left to do for anyone.
    pub(super) fn is_spent(&self, now: Time, members: &Members) -> bool {
        let Stage::Over(_, until) = self.stage else { return false };
        now >= until || (self.journal.is_written() && members.iter().all(|member| member.is_done))
    }

    /// Closes the frames that are due, moves to the next stage if it is time, and writes the
    /// log. Nothing is sent before this returns, so no client sees a frame that is not written.
    pub(super) fn advance(&mut self, cx: &mut Context, members: &mut Members) {
        if let Stage::Ticking(schedule) = &mut self.stage
            && schedule.slip(cx.now, self.journal.frames())
            && self.barrier.awaited().is_none()
        {
            cx.counters.slips += 1;
        }
        self.change_stage(cx, members);
        while let number = self.journal.frames()
            && self.schedule().is_some_and(|schedule| schedule.closing(number) <= cx.now)
            && self.barrier.opens(cx, number, members, &mut self.sequencer)
        {
            self.close_frame(cx, members);
        }
        let (schedule, closed) = (self.schedule(), self.journal.frames());
        if schedule.is_none() {
            self.barrier.stop_waiting();
        }
        if std::mem::replace(&mut self.announced, schedule) != schedule {
            members.connections().for_each(Connection::announce_schedule);
        }
        if closed.since(self.published) >= self.send_interval || self.next_closing() == Time::NEVER
        {
            self.published = closed;
        }
        self.ballots.settle(cx.now, &mut self.journal);
        self.seal_if_due(cx.now, members);
        self.journal.flush(cx.now);
    }

    /// Tells a connection that the match has ended, if it has.
    pub(super) fn announce_end(&self, connection: &mut Connection) {
        if let Some(reason) = self.end_reason() {
            let frames = self.journal.frames();
            connection.peer.link.send_message(&ToClient::Ended { frames, reason });
        }
    }

    fn change_stage(&mut self, cx: &Context, members: &mut Members) {
        if self.end_if_due(cx, members) {
            return;
        }
        let start = |at| Stage::Ticking(Schedule::new(self.rate, self.journal.frames(), at));
        let any = |is_so: &dyn Fn(&Member) -> bool| members.iter().any(is_so);
        self.stage = match self.stage {
            Stage::Loading(until)
                if any(&|member| member.is_playing() && member.has_loaded)
                    && (cx.now >= until
                        || !any(&|member| !member.has_loaded && !member.has_quit())) =>
            {
                start(cx.now + self.countdown)
            }
            Stage::Idle if any(&|member| member.presence(cx) == Presence::Live) => {
                start(cx.now + START_NOTICE)
            }
            Stage::Ticking(_) if any(&Member::is_playing) || self.sequencer.has_commands() => {
                self.active_at = cx.now;
                return;
            }
            Stage::Ticking(_) => Stage::Idle,
            Stage::Paused(pause)
                if cx.now >= pause.until
                    || members.0[pause.by.index()].as_ref().is_some_and(Member::has_quit) =>
            {
                self.pauses.charge(cx.now, pause);
                if let Some((connection, balance)) =
                    members.connection(pause.by).zip(self.pauses.balance(pause.by))
                {
                    connection.peer.link.send_message(&balance);
                }
                start(cx.now + self.countdown)
            }
            Stage::Paused(_) if any(&Member::is_playing) => {
                self.active_at = cx.now;
                return;
            }
            _ => return,
        };
    }

    fn close_frame(&mut self, cx: &mut Context, members: &mut Members) {
        let number = self.journal.frames();
        for (seat, member) in members.seated() {
            if member.connection.as_ref().is_some_and(|it| it.is_leaving(cx, number)) {
                member.left = Some(LeaveReason::Quit);
            }
            // A leave follows the seat's last command.
            let lane = self.sequencer.lane(seat);
            if !(member.has_quit() && lane.has_commands()) {
                lane.presence = match member.presence(cx) {
                    Presence::Live if lane.is_given_up => Presence::Silent,
                    presence => presence,
                };
            }
        }
        if self.end_if_due(cx, members) {
            return;
        }
        self.sequencer.close(cx.now, number, &mut cx.scratch);
        self.journal.push(&Record::Frame(&cx.scratch));
        cx.counters.frames += 1;
        let frames = number + 1;
        if frames.0.is_multiple_of(self.rate.hz()) {
            self.ballots.open(cx.now, frames, self.sequencer.live_seats());
        }
    }

    /// Returns whether the match has ended, now or before.
    fn end_if_due(&mut self, cx: &Context, members: &mut Members) -> bool {
        if self.end_reason().is_some() {
            return true;
        }
        let Some(reason) = self.reason_to_end(cx, members) else { return false };
        self.stage = Stage::Closing(reason, cx.now + LAST_REPORTS);
        self.ballots.open(cx.now, self.journal.frames(), members.connections().count());
        members.connections().for_each(|connection| self.announce_end(connection));
        true
    }

    fn reason_to_end(&self, cx: &Context, members: &Members) -> Option<EndReason> {
        if self.journal.frames() >= FrameNumber(self.rate.frames_in(MAX_MATCH_LENGTH)) {
            return Some(EndReason::TimeLimit);
        }
        if self.journal.is_overflowing() {
            return Some(EndReason::StorageFailed);
        }
        let ticking = self.schedule().is_some();
        if !ticking && cx.now.since(self.active_at) >= cx.config.abandon_timeout {
            return Some(EndReason::Abandoned);
        }
        if cx.has_host_left && !members.iter().all(Member::has_quit) {
            return Some(EndReason::HostLeft);
        }
        if members.iter().any(Member::is_playing) || (ticking && self.sequencer.has_commands()) {
            return None;
        }
        let everyone_left = members.iter().all(Member::has_quit);
        match members.verdict() {
            Some((_, true)) => Some(EndReason::Agreed),
            Some((_, false)) => everyone_left.then_some(EndReason::Disputed),
            None => everyone_left.then_some(EndReason::EveryoneLeft),
        }
    }

    fn seal_if_due(&mut self, now: Time, members: &mut Members) {
        let Stage::Closing(reason, until) = self.stage else { return };
        if now < until && members.connections().next().is_some() {
            return;
        }
        let end = match members.verdict() {
            Some((result, true)) => {
                End { reason: EndReason::Agreed, outcome: Some(result.clone()) }
            }
            Some((_, false)) => End { reason: EndReason::Disputed, outcome: None },
            None => End { reason, outcome: None },
        };
        tracing::info!(frames = %self.journal.frames(), reason = %end.reason, "the match ended");
        self.stage = Stage::Over(end.reason, now + LINGER);
        self.ballots.settle(Time::NEVER, &mut self.journal);
        self.journal.push(&Record::End(end));
    }
}
