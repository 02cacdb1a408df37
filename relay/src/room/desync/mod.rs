//! Desync detection: ballots on the hashes that clients report, and a case for each client whose
//! hash differs.

mod ballots;
mod cases;
mod outcome;
mod panics;
mod status;
mod voting;

use std::time::Duration;

use framelock_protocol::desync::Finding;
use framelock_protocol::frame::Presence;
use framelock_protocol::log::{End, Position, Record};
use framelock_protocol::message::{StateHash, ToClient};
use framelock_protocol::snapshot::Purpose;
use framelock_protocol::{FrameNumber, Header, Seat, Time};

pub(super) use ballots::{Agreement, Ruling};
pub(super) use cases::Inquiry;

use super::action::Action;
use super::context::Context;
use super::log::Snapshot;
use super::place::Place;
use super::roster::{Holder, Roster};
use ballots::{Ballots, Claim};
use cases::{Cases, Step};
use panics::Panics;
use status::Stage;
use voting::{Roll, Rule};

/// How far a spectator's hash may be behind what it could see, and still be checked.
const SPECTATOR_LAG: Duration = Duration::from_secs(8);

pub(super) struct Desync {
    ballots: Ballots,
    cases: Cases,
    panics: Panics,
    /// Clients report a hash every so many frames: once a second.
    interval: u32,
}

impl Desync {
    pub(super) fn new(cx: &Context<'_>, header: &Header) -> Self {
        let (settings, rate) = (&header.settings, header.settings.tick_rate);
        let mut seats = (0..settings.seats).map(Seat).zip(&header.players);
        let host = seats.find(|(_, it)| it.as_ref().is_some_and(|it| cx.env.is_host(&it.name)));
        let rule = Rule { voting: settings.voting, host: host.map(|(seat, _)| seat) };
        let memory = rate.frames_in(settings.spectator_delay() + SPECTATOR_LAG);
        Self {
            ballots: Ballots::new(rule, memory),
            cases: Cases::new(header),
            panics: Panics::default(),
            interval: rate.hz(),
        }
    }

    pub(super) fn cases(&self) -> &Cases {
        &self.cases
    }

    pub(super) fn panics(&self) -> &Panics {
        &self.panics
    }

    /// The newest agreed state.
    pub(super) fn agreement(&self) -> Option<&Agreement> {
        self.ballots.latest()
    }

    /// The last state that the log has a hash of.
    pub(super) fn hashed(&self) -> FrameNumber {
        self.ballots.hashed()
    }

    /// How the match ends by the results so far; `None` if there is no result and no dispute.
    pub(super) fn verdict(&self, roster: &Roster, is_final: bool) -> Option<End> {
        outcome::verdict(self.ballots.rule(), roster, self.cases.is_disputed(), is_final)
    }

    /// A frame has closed, and the log now ends at `end`.
    pub(super) fn handle_frame(&mut self, cx: &Context<'_>, roster: &Roster, end: Position) {
        if end.frames.0.is_multiple_of(self.interval) {
            self.ballots.open(cx.now, end, Roll::of(roster, |_, it| expect_if_live(cx, it)));
        }
    }

    /// There will be no more frames, so whoever is connected votes on the last state.
    pub(super) fn handle_last_frame(&mut self, now: Time, roster: &Roster, end: Position) {
        self.ballots.open(now, end, Roll::of(roster, |_, it| it.is_connected().then_some(None)));
    }

    pub(super) fn handle_join(
        &mut self,
        roster: &Roster,
        place: Place,
        is_takeover: bool,
    ) -> Vec<Action> {
        self.step(roster, |cases, step| cases.handle_join(step, place, is_takeover))
    }

    /// The client will not say what it found, so its open case is reported as it stands.
    pub(super) fn handle_leave(&mut self, roster: &Roster, place: Place) -> Vec<Action> {
        let actions = self.step(roster, |cases, step| cases.report(step, place, None));
        if place.is_spectator() {
            self.cases.forget(place);
        }
        actions
    }

    pub(super) fn handle_hash(&mut self, roster: &Roster, place: Place, state: StateHash) {
        match roster.get(place) {
            Some(_) if place.is_spectator() => self.cases.handle_spectator_hash(place, state),
            Some(holder) => self.ballots.vote(place, holder.player().team, state),
            None => {}
        }
    }

    /// The client has stopped after this many frames. The roster has its result, if it gave one.
    pub(super) fn handle_conclude(
        &mut self,
        cx: &Context<'_>,
        roster: &Roster,
        place: Place,
        frames: FrameNumber,
    ) {
        let has_result = roster.get(place).is_some_and(|holder| holder.result().is_some());
        if self.cases.handle_conclude(place, frames) && has_result {
            let roll = Roll::of(roster, |_, holder| match holder.reached() > frames {
                true => Some(Some(Claim::PlayedOn)),
                false => expect_if_live(cx, holder),
            });
            self.ballots.open_on_outcome(cx.now, frames, roll);
        }
    }

    pub(super) fn handle_inquiry(&mut self, place: Place, states: Vec<StateHash>) {
        self.cases.handle_inquiry(place, states);
    }

    pub(super) fn handle_answer(
        &mut self,
        roster: &Roster,
        (place, witness): (Place, Place),
        evidence: Option<(Snapshot, Purpose)>,
    ) -> Vec<Action> {
        let answer = |_| self.cases.handle_answer(place, witness, evidence);
        roster.link(place).map(answer).unwrap_or_default()
    }

    /// `uploaded_at` is when a donor's last piece came, and `is_downloading` says who is being
    /// sent a snapshot.
    pub(super) fn handle_transfers(
        &mut self,
        now: Time,
        uploaded_at: Time,
        is_downloading: impl Fn(Place) -> bool,
    ) {
        self.cases.handle_transfers(now, uploaded_at, is_downloading);
    }

    pub(super) fn handle_no_witness(&mut self, place: Place) -> Action {
        self.cases.set_stage(place, Stage::Answered);
        Action::Tell(place, ToClient::NoWitness)
    }

    pub(super) fn handle_repair_sent(&mut self, place: Place) {
        self.cases.set_stage(place, Stage::Repairing);
    }

    pub(super) fn handle_finding(
        &mut self,
        now: Time,
        (roster, place): (&Roster, Place),
        finding: Finding,
        concedes: bool,
    ) -> Vec<Action> {
        self.step(roster, |cases, step| cases.handle_finding((now, step), place, finding, concedes))
    }

    pub(super) fn handle_repaired(&mut self, roster: &Roster, place: Place) -> Vec<Action> {
        self.step(roster, |cases, step| cases.handle_repaired(step, place))
    }

    /// The hashes to log for the ballots that can be decided by `time`, and their rulings.
    pub(super) fn settle(&mut self, time: Time) -> (Vec<Action>, Vec<Ruling>) {
        self.ballots.settle(time)
    }

    /// The rulings on spectators' hashes, which are compared with those in the log.
    pub(super) fn check_spectators(&mut self) -> impl Iterator<Item = Ruling> {
        self.cases.check_spectators(&self.ballots)
    }

    pub(super) fn handle_ruling(
        &mut self,
        cx: &mut Context<'_>,
        roster: &Roster,
        Ruling { place, state, winners, objection }: Ruling,
    ) -> Vec<Action> {
        self.step(roster, |cases, step| match objection {
            _ if roster.get(place).is_none() => {}
            None => cases.uphold(step, place, state, winners),
            Some(_) if place == Place::Referee => {}
            Some(it) => cases.object((cx, step), place, state, it),
        })
    }

    pub(super) fn advance(&mut self, now: Time, roster: &Roster) -> Vec<Action> {
        self.step(roster, |cases, step| cases.advance(now, step))
    }

    /// Reports every open case, since the log is about to get its end record.
    pub(super) fn report_all(&mut self, roster: &Roster) -> Vec<Action> {
        self.step(roster, |cases, step| cases.report_if(step, |_| true))
    }

    pub(super) fn apply(&mut self, roster: &Roster, record: &Record<'_>) {
        match record {
            Record::Hash(label) => self.ballots.apply_hash(*label),
            Record::Retraction(retraction) => self.ballots.apply_retraction(*retraction),
            Record::Panic(report) => self.panics.apply(report),
            _ => self.cases.apply(roster, record),
        }
    }

    fn step(
        &mut self,
        roster: &Roster,
        run: impl FnOnce(&mut Cases, &mut Step<'_>),
    ) -> Vec<Action> {
        let mut step = Step { roster, ballots: &self.ballots, actions: Vec::new() };
        run(&mut self.cases, &mut step);
        step.actions
    }
}

/// A roll's entry for one whose vote is expected if they are live.
fn expect_if_live(cx: &Context<'_>, holder: &Holder) -> Option<Option<Claim>> {
    (holder.presence(cx) == Presence::Live).then_some(None)
}
