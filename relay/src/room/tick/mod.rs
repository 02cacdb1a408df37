//! When frames close and what goes into them: the match's stage, its schedule and its inputs.

mod barrier;
mod pauses;
mod schedule;
mod seat_queue;
mod sequencer;
mod system;

use std::time::Duration;

use framelock_protocol::frame::{Command, Entry, Presence};
use framelock_protocol::live::{Halt, Inputs};
use framelock_protocol::log::{EndReason, Memo, Position, Record};
use framelock_protocol::message::ToClient;
use framelock_protocol::{FrameNumber, Header, Malformed, Seat, TickRate, Time};

pub(super) use schedule::Schedule;

use super::action::Action;
use super::context::Context;
use super::place::Place;
use super::roster::{Holder, Roster};
use barrier::Barrier;
use pauses::{Pause, Pauses};
use seat_queue::SeatQueue;
use sequencer::Sequencer;

/// The least notice of the first frame, so that every client knows the instant beforehand.
const START_NOTICE: Duration = Duration::from_millis(250);
/// After a restart, how long the first player who is back waits for the rest. They dial 250 ms
/// apart at most, and the notice covers the remainder.
const RESUME_WAIT: Duration = Duration::from_millis(150);
const RESUME_NOTICE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// Waiting for the players to load, until then at the latest.
    Loading(Time),
    Ticking(Schedule),
    /// By a player.
    Paused(Pause),
    /// Paused by the operator.
    Held,
    /// Nobody is connected, or nobody who has caught up.
    Idle,
    /// Someone has caught up. Those who are expected back have until then.
    Resuming(Time),
    /// No more frames since then. The end record waits for the last hashes.
    Closing(EndReason, Time),
    /// The log has had its end record since then.
    Over(EndReason, Time),
}

pub(super) struct Tick {
    stage: Stage,
    rate: TickRate,
    /// The number of the open frame.
    open: FrameNumber,
    /// A frame and its closing time before any slip, to measure the relay's lateness by.
    due: (FrameNumber, Time),
    /// The last time that the match ticked or a player joined it.
    active_at: Time,
    /// Whether the operator wants it to stand still.
    is_held: bool,
    countdown: Duration,
    barrier: Barrier,
    sequencer: Sequencer,
    pauses: Pauses,
}

impl Tick {
    pub(super) fn new(cx: &Context<'_>, header: &Header) -> Self {
        let settings = &header.settings;
        Self {
            stage: Stage::Loading(cx.now + cx.env.config.ready_timeout),
            rate: settings.tick_rate,
            open: header.first_frame(),
            due: (header.first_frame(), Time::NEVER),
            active_at: cx.now,
            is_held: false,
            countdown: settings.countdown().max(START_NOTICE),
            barrier: Barrier::new(settings.strict_timeout()),
            sequencer: Sequencer::new(header, &cx.env.command_limit),
            pauses: Pauses::new(settings),
        }
    }

    pub(super) fn prefetch(&self) {
        self.sequencer.prefetch();
    }

    pub(super) fn stage(&self) -> Stage {
        self.stage
    }

    pub(super) fn rate(&self) -> TickRate {
        self.rate
    }

    pub(super) fn seats(&self) -> u8 {
        self.sequencer.seats()
    }

    pub(super) fn schedule(&self) -> Option<Schedule> {
        match self.stage {
            Stage::Ticking(schedule) => Some(schedule),
            _ => None,
        }
    }

    pub(super) fn end_reason(&self) -> Option<EndReason> {
        match self.stage {
            Stage::Closing(reason, _) | Stage::Over(reason, _) => Some(reason),
            _ => None,
        }
    }

    pub(super) fn halt(&self, now: Time) -> Option<Halt> {
        match self.stage {
            Stage::Paused(pause) => Some(pause.halt(now)),
            Stage::Held => Some(Halt::Held),
            _ => self.barrier.halt(now),
        }
    }

    pub(super) fn active_at(&self) -> Time {
        self.active_at
    }

    pub(super) fn seat(&self, seat: Seat) -> &SeatQueue {
        self.sequencer.seat(seat)
    }

    /// Whether any player's commands have yet to land.
    pub(super) fn has_commands(&self) -> bool {
        self.sequencer.has_commands()
    }

    pub(super) fn system_commands(&self) -> u32 {
        self.sequencer.system().landed()
    }

    /// When the open frame closes by the timer alone.
    pub(super) fn next_closing(&self) -> Time {
        let schedule = self.schedule().filter(|_| self.barrier.awaited().is_none());
        schedule.map_or(Time::NEVER, |schedule| schedule.closing(self.open))
    }

    pub(super) fn deadline(&self) -> Time {
        match self.stage {
            Stage::Resuming(until) => until,
            _ => self.next_closing(),
        }
    }

    /// Whether the open frame is overdue, and waits for some seat's input.
    pub(super) fn awaits_input(&self) -> bool {
        self.barrier.awaited().is_some()
    }

    /// Whether the open frame was waiting for this seat's input, which has now come.
    pub(super) fn is_unblocked_by(&self, seat: Seat) -> bool {
        self.barrier.awaited() == Some(seat) && self.seat(seat).has_input(self.open)
    }

    /// A seat that has paused before is told how much time it has left for that.
    pub(super) fn handle_connect(&mut self, now: Time, seat: Seat) -> Option<Action> {
        self.sequencer.seat_mut(seat).handle_reconnect();
        self.active_at = now;
        self.pauses.balance(seat).map(|message| Action::Tell(Place::Seat(seat), message))
    }

    /// Returns the milliseconds that the inputs were under way, if that can be told.
    pub(super) fn handle_inputs(&mut self, now: Time, seat: Seat, inputs: &Inputs) -> Option<i16> {
        let is_news = self.sequencer.seat_mut(seat).handle_inputs(inputs);
        let schedule = self.schedule().filter(|_| is_news && inputs.lead_ms > 0)?;
        let transit = i64::from(inputs.lead_ms) - schedule.time_left(now, inputs.through) / 1000;
        Some(transit.clamp(i16::MIN.into(), i16::MAX.into()) as i16)
    }

    /// Takes the command with this number, meant for this frame. False if an earlier one is
    /// missing. One that comes after its sender has left, or after the end, is ignored.
    pub(super) fn handle_command(
        &mut self,
        (seat, roster): (Seat, &Roster),
        (number, frame): (u32, FrameNumber),
        command: Command<'_>,
    ) -> Result<bool, Malformed> {
        let is_playing = roster.get(Place::Seat(seat)).is_some_and(Holder::is_playing);
        if !is_playing || self.end_reason().is_some() {
            return Ok(true);
        }
        let queue = self.sequencer.seat_mut(seat);
        queue.handle_command(self.open, (number, frame), command)?;
        Ok(queue.next_command() >= number)
    }

    /// Does what a player asks, if the rule allows it. Only whoever paused can end the pause.
    pub(super) fn handle_pause(
        &mut self,
        now: Time,
        (seat, roster): (Seat, &Roster),
        is_paused: bool,
    ) -> Option<Memo> {
        match &mut self.stage {
            _ if !roster.get(Place::Seat(seat)).is_some_and(Holder::is_playing) => {}
            Stage::Ticking(_) if is_paused => {
                return self.pauses.begin(now, seat).map(|_| Memo::Paused(seat));
            }
            Stage::Paused(pause) if pause.by() == seat => pause.set_paused(now, is_paused),
            _ => {}
        }
        None
    }

    /// The memo for the operator's pause or resume, unless the match is so already.
    pub(super) fn hold(&self, is_held: bool) -> Option<Memo> {
        (is_held != self.is_held).then_some(Memo::Held(is_held))
    }

    /// The memo for the operator's command, unless it is a repeat.
    pub(super) fn system_command(
        &self,
        number: Option<u32>,
        payload: Vec<u8>,
    ) -> Result<Option<Memo>, &'static str> {
        Ok(self.sequencer.system().check(number, &payload)?.then_some(Memo::Ordered(payload)))
    }

    /// There will be no more frames.
    pub(super) fn close(&mut self, now: Time, reason: EndReason) {
        self.stage = Stage::Closing(reason, now);
    }

    /// Moves the schedule if the relay is too late to make the time up.
    pub(super) fn slip_if_late(&mut self, cx: &mut Context<'_>) {
        self.due = (self.open, self.next_closing());
        if let Stage::Ticking(schedule) = &mut self.stage
            && schedule.slip(cx.now, self.open)
            && self.barrier.awaited().is_none()
        {
            cx.env.counters.slips += 1;
        }
    }

    /// Moves to the next stage if it is time.
    pub(super) fn change_stage(
        &mut self,
        cx: &Context<'_>,
        roster: &Roster,
        lacks_origin: bool,
    ) -> Vec<Action> {
        let now = cx.now;
        let any = |is_so: &dyn Fn(&Holder) -> bool| roster.players().any(is_so);
        let is_expected = |it: &Holder| !it.has_left() && it.presence(cx) != Presence::Live;
        let has_quit = |seat| roster.get(Place::Seat(seat)).is_some_and(Holder::has_quit);
        match self.stage {
            // The time for loading begins when there is something to load.
            Stage::Loading(_) if lacks_origin && roster.origin_holders().next().is_some() => {
                self.stage = Stage::Loading(now + cx.env.config.ready_timeout);
            }
            Stage::Loading(_) if lacks_origin => {}
            Stage::Loading(until)
                if any(&|it| it.is_playing() && it.has_loaded())
                    && (now >= until || !any(&|it| !it.has_loaded() && !it.has_quit())) =>
            {
                self.start(now + self.countdown);
            }
            Stage::Idle if !any(&|it| it.presence(cx) == Presence::Live) => {}
            Stage::Idle if any(&is_expected) => self.stage = Stage::Resuming(now + RESUME_WAIT),
            Stage::Resuming(until) if any(&is_expected) && now < until => {}
            Stage::Idle | Stage::Resuming(_) => self.start(now + RESUME_NOTICE),
            Stage::Ticking(_) if self.is_held => self.stage = Stage::Held,
            Stage::Held if !self.is_held => self.start(now + self.countdown),
            Stage::Ticking(_) if any(&Holder::is_playing) || self.has_commands() => {
                self.active_at = now;
            }
            Stage::Ticking(_) => self.stage = Stage::Idle,
            Stage::Paused(pause) if pause.is_over(now) || has_quit(pause.by()) => {
                let (seat, left) = (pause.by(), pause.time_left(now));
                let tell = Action::Tell(Place::Seat(seat), ToClient::PauseLeft(left));
                return vec![Memo::Unpaused(seat, left).into(), tell];
            }
            Stage::Paused(_) | Stage::Held if any(&Holder::is_playing) => self.active_at = now,
            _ => {}
        }
        Vec::new()
    }

    fn start(&mut self, at: Time) {
        self.stage = Stage::Ticking(Schedule::new(self.rate, self.open, at));
    }

    /// Whether the open frame should close now.
    pub(super) fn is_frame_due(&mut self, cx: &Context<'_>, roster: &Roster) -> bool {
        let Some(schedule) = self.schedule() else {
            self.barrier.stop_waiting();
            return false;
        };
        schedule.closing(self.open) <= cx.now
            && self.barrier.opens(cx, self.open, roster, &self.sequencer)
    }

    /// Writes the open frame to `out`. It is closed once it has been applied.
    pub(super) fn write_frame(&mut self, cx: &mut Context<'_>, roster: &Roster, out: &mut Vec<u8>) {
        let presence = |seat, queue: &SeatQueue| match roster.get(Place::Seat(seat)) {
            // A leave follows the seat's last command.
            Some(holder) if !(holder.has_quit() && queue.has_commands()) => {
                match holder.presence(cx) {
                    Presence::Live if self.barrier.has_given_up(seat) => Presence::Silent,
                    presence => presence,
                }
            }
            _ => queue.presence(),
        };
        self.sequencer.write_frame((cx.now, self.open), presence, out);
        cx.env.counters.frames += 1;
        let (first, due) = self.due;
        if due <= cx.now {
            let due = due + self.rate.duration_of(self.open.since(first));
            cx.env.counters.time_frame(cx.now.since(due));
        }
    }

    pub(super) fn apply_entry(&mut self, seat: Seat, entry: &Entry<'_>) {
        self.sequencer.apply_entry(seat, entry);
    }

    pub(super) fn apply(
        &mut self,
        now: Time,
        record: &Record<'_>,
        after: Position,
    ) -> Result<(), Malformed> {
        self.open = after.frames;
        match record {
            Record::End(end) => self.stage = Stage::Over(end.reason, now),
            Record::Memo(Memo::Stopped) => self.close(now, EndReason::Stopped),
            Record::Memo(Memo::Held(is_held)) => self.is_held = *is_held,
            Record::Memo(Memo::Paused(seat)) if self.end_reason().is_none() => {
                self.stage = self.pauses.begin(now, *seat).map_or(self.stage, Stage::Paused);
            }
            Record::Memo(Memo::Unpaused(seat, left)) if self.end_reason().is_none() => {
                self.pauses.apply_time_left(*seat, *left);
                self.start(now + self.countdown);
            }
            Record::Memo(memo) => self.sequencer.apply_memo(memo)?,
            _ => {}
        }
        Ok(())
    }

    /// After a restart, once the log has been applied: a match that was running waits for its
    /// players.
    pub(super) fn resume(&mut self, cx: &Context<'_>, has_frames: bool) {
        if let Stage::Loading(_) | Stage::Ticking(_) = self.stage {
            self.stage = match has_frames {
                true => Stage::Idle,
                false => Stage::Loading(cx.now + cx.env.config.ready_timeout),
            };
        }
    }
}
