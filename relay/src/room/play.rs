//! A match, from loading until its last frame.

use std::time::Duration;

use framelock_protocol::frame::{LeaveReason, Presence};
use framelock_protocol::live::Halt;
use framelock_protocol::log::{Memo, Record};
use framelock_protocol::{FrameNumber, Header, Seat, TickRate, Time};

use super::ballots::Ballots;
use super::barrier::Barrier;
use super::collector::Collector;
use super::epochs::Epochs;
use super::gallery::{Gallery, Outlook, Pulse};
use super::journal::Journal;
use super::member::{Members, Place};
use super::pauses::Pauses;
use super::schedule::Schedule;
use super::sequencer::Sequencer;
use super::shelf::Shelf;
use super::stage::Stage;
use super::voting::Rule;
use crate::context::Context;

/// The least notice of the first frame, so that every client knows the instant beforehand.
const START_NOTICE: Duration = Duration::from_millis(250);
/// How far a spectator's hash may be behind what it could see, and still be checked.
const SPECTATOR_LAG: Duration = Duration::from_secs(8);

pub(super) struct Play {
    pub(super) journal: Journal,
    pub(super) sequencer: Sequencer,
    pub(super) ballots: Ballots,
    pub(super) barrier: Barrier,
    pub(super) pauses: Pauses,
    pub(super) shelf: Shelf,
    pub(super) collector: Collector,
    pub(super) epochs: Epochs,
    /// No snapshot is asked for before then only because someone wishes for one.
    pub(super) wishes_from: Time,
    /// How many desync reports it has.
    pub(super) reports: u32,
    /// The last time that the match ticked or a player joined it.
    pub(super) active_at: Time,
    pub(super) rate: TickRate,
    pub(super) stage: Stage,
    /// Whether the operator wants it to stand still.
    pub(super) is_held: bool,
    pub(super) spectator_delay: Duration,
    gallery: Option<Gallery>,
    /// The closed frames whose time to be sent has come.
    published: FrameNumber,
    send_interval: u32,
    pub(super) countdown: Duration,
    /// The schedule that the clients were last told of.
    announced: Option<Schedule>,
}

/// What a match's log adds up to, beside its members. A new match's is empty.
pub(super) struct Past {
    pub(super) sequencer: Sequencer,
    pub(super) pauses: Pauses,
    pub(super) shelf: Shelf,
    pub(super) epochs: Epochs,
    pub(super) reports: u32,
}

impl Past {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            sequencer: Sequencer::new(header),
            pauses: Pauses::new(&header.settings),
            shelf: Shelf::new(header),
            epochs: Epochs::new(),
            reports: 0,
        }
    }
}

impl Play {
    pub(super) fn new(cx: &Context, header: &Header, journal: Journal, past: Past) -> Self {
        let Past { sequencer, pauses, shelf, epochs, reports } = past;
        let (settings, rate) = (&header.settings, header.settings.tick_rate);
        let mut seats = (0..).map(Seat).zip(&header.players);
        let host = seats.find(|(_, it)| it.as_ref().is_some_and(|it| cx.is_host(&it.name)));
        let rule = Rule { voting: settings.voting, host: host.map(|(seat, _)| seat) };
        Self {
            sequencer,
            ballots: Ballots::new(rule, rate.frames_in(settings.spectator_delay() + SPECTATOR_LAG)),
            barrier: Barrier::new(settings.strict_timeout()),
            pauses,
            shelf,
            collector: Collector::new(),
            epochs,
            wishes_from: Time::ZERO,
            reports,
            active_at: cx.now,
            rate,
            stage: Stage::Loading(cx.now + cx.config.ready_timeout),
            is_held: false,
            spectator_delay: settings.spectator_delay(),
            gallery: Gallery::new(header),
            published: journal.frames(),
            send_interval: settings.send_interval.into(),
            countdown: settings.countdown().max(START_NOTICE),
            announced: None,
            journal,
        }
    }

    pub(super) fn schedule(&self) -> Option<Schedule> {
        match self.stage {
            Stage::Ticking(schedule) => Some(schedule),
            _ => None,
        }
    }

    /// When the open frame closes by the timer alone.
    fn next_closing(&self) -> Time {
        let schedule = self.schedule().filter(|_| self.barrier.awaited().is_none());
        schedule.map_or(Time::NEVER, |schedule| schedule.closing(self.journal.frames()))
    }

    /// When anyone is next due a frame.
    pub(super) fn deadline(&self) -> Time {
        if let Stage::Rallying(until) = self.stage {
            return until;
        }
        let gallery = self.gallery.as_ref().map(|it| it.deadline(self.journal.frames()));
        self.next_closing().min(gallery.unwrap_or(Time::NEVER))
    }

    pub(super) fn outlook(&self, now: Time, place: Place) -> Outlook<'_> {
        let live = Outlook {
            recent: &self.journal.recent,
            closed: self.journal.frames(),
            published: self.published,
            send_interval: self.send_interval,
            match_time: self.schedule().map(|schedule| schedule.match_time(now)),
            halt: self.halt(now),
            end: self.end_reason(),
        };
        let gallery = self.gallery.as_ref().filter(|_| place.is_spectator());
        gallery.map_or(live, |gallery| gallery.outlook(now, live))
    }

    fn halt(&self, now: Time) -> Option<Halt> {
        match self.stage {
            Stage::Paused(pause) => Some(pause.halt(now)),
            Stage::Held => Some(Halt::Held),
            _ => self.barrier.halt(now),
        }
    }

    /// Does what a player asks, if the rule allows it. Only whoever paused can end the pause.
    pub(super) fn set_paused(&mut self, now: Time, seat: Seat, is_paused: bool) {
        match &mut self.stage {
            Stage::Ticking(_) if is_paused => {
                if let Some(pause) = self.pauses.begin(now, seat) {
                    self.journal.memo(Memo::Paused(seat));
                    self.stage = Stage::Paused(pause);
                }
            }
            Stage::Paused(pause) if pause.by == seat => {
                pause.until = if is_paused { self.pauses.latest_end(*pause) } else { now };
            }
            _ => {}
        }
    }

    /// Closes the frames that are due, and moves to the next stage if it is time.
    pub(super) fn advance(&mut self, cx: &mut Context, members: &mut Members) {
        let (due, before) = (self.next_closing(), self.journal.frames());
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
        if due <= cx.now {
            let frames = 0..closed.since(before);
            frames.for_each(|it| {
                cx.counters.time_frame(cx.now.since(due + self.rate.duration_of(it)))
            });
        }
        if schedule.is_none() {
            self.barrier.stop_waiting();
        }
        if std::mem::replace(&mut self.announced, schedule) != schedule {
            members.connections().for_each(|(_, connection)| connection.announce_schedule());
        }
        if closed.since(self.published) >= self.send_interval || self.next_closing() == Time::NEVER
        {
            self.published = closed;
        }
        let pulse = Pulse {
            is_ticking: self.next_closing() != Time::NEVER,
            has_ended: self.end_reason().is_some(),
            send_interval: self.send_interval,
        };
        if let Some(gallery) = &mut self.gallery {
            gallery.advance(cx.now, &mut self.journal, pulse, members.is_watched());
        }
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
        if (number + 1).0.is_multiple_of(self.rate.hz()) {
            let roll = members.roll(|it| (it.presence(cx) == Presence::Live).then_some(None));
            self.ballots.open(cx.now, self.journal.end(), roll);
        }
    }
}
