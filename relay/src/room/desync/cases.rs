//! Each client's desync, from its first wrong hash to a report and a repair.
//!
//! The client is told, and first runs its frames again by itself. If that explains nothing it
//! inquires, gets a witness's first state that differs, and then a snapshot to repair it.

use std::time::Duration;

use framelock_protocol::desync::{Dissent, Finding, Report};
use framelock_protocol::log::{Memo, Record, Retraction};
use framelock_protocol::message::{Close, StateHash, ToClient};
use framelock_protocol::snapshot::Purpose;
use framelock_protocol::{FrameNumber, Header, Time};

use super::ballots::{Ballots, Objection, Ruling};
use super::status::{Case, Stage, SyncStatus};
use crate::room::action::Action;
use crate::room::context::Context;
use crate::room::log::Snapshot;
use crate::room::place::{Place, PlaceMap};
use crate::room::roster::{Holder, Roster};

/// Reports in one match. Later desyncs are still repaired. Spectators may use the first quarter.
const MAX_REPORTS: u32 = 64;
// The next three count from a case's last progress.
/// A client that has not said what it found by then is reported with what the hashes tell.
const FINDING_TIME: Duration = Duration::from_secs(20);
/// One that is not repaired by then has desynced again.
const REPAIR_TIME: Duration = Duration::from_secs(30);
/// One that has stopped at its last state is then told to wait no longer for a repair.
const STOPPED_TIME: Duration = Duration::from_secs(10);
/// In a dispute, how long an inquiry waits for the other side, which may concede.
const CONCESSION_TIME: Duration = Duration::from_secs(2);

pub(in crate::room) struct Cases {
    statuses: PlaceMap<SyncStatus>,
    first_frame: FrameNumber,
    /// How many the log has.
    reports: u32,
}

/// A desynced client's request for the first state in which a witness differs from it.
pub(in crate::room) struct Inquiry<'a> {
    pub(in crate::room) place: Place,
    pub(in crate::room) states: &'a [StateHash],
    pub(in crate::room) witnesses: &'a [Place],
}

/// What one step reads, and the actions that it has come to.
pub(super) struct Step<'a> {
    pub(super) roster: &'a Roster,
    pub(super) ballots: &'a Ballots,
    pub(super) actions: Vec<Action>,
}

impl Cases {
    pub(super) fn new(header: &Header) -> Self {
        let statuses = PlaceMap::new(header.settings.seats);
        Self { statuses, first_frame: header.first_frame(), reports: 0 }
    }

    pub(in crate::room) fn prefetch(&self) {
        self.statuses.prefetch_seats();
    }

    /// How many desync reports the log has.
    pub(in crate::room) fn reports(&self) -> u32 {
        self.reports
    }

    /// How often a client has desynced since the relay started.
    pub(in crate::room) fn count(&self, place: Place) -> u32 {
        self.statuses.get(place).map_or(0, |status| status.desyncs)
    }

    pub(in crate::room) fn awaits_report(&self, place: Place) -> bool {
        self.case(place).is_some_and(|case| !case.is_reported)
    }

    pub(in crate::room) fn is_inquiring(&self, place: Place) -> bool {
        self.case(place).is_some_and(|case| matches!(case.stage, Stage::Inquiring(_)))
    }

    /// The inquiries that should be put to a witness now.
    pub(in crate::room) fn inquiries(&self, now: Time) -> impl Iterator<Item = Inquiry<'_>> {
        let may_concede = |&witness: &Place| {
            self.case(witness)
                .is_some_and(|it| matches!(it.stage, Stage::Checking | Stage::Repairing))
        };
        self.open().filter_map(move |(place, case)| {
            let Stage::Inquiring(states) = &case.stage else { return None };
            let may_wait = !case.dissent.is_outvoted && now < case.opened + CONCESSION_TIME;
            let waits = may_wait && case.witnesses.iter().any(may_concede);
            (!waits).then_some(Inquiry { place, states, witnesses: &case.witnesses })
        })
    }

    /// Who needs a snapshot to repair it, and from which frame on one will do.
    pub(in crate::room) fn awaiting_repair(&self) -> impl Iterator<Item = (Place, FrameNumber)> {
        let waiting = |case: &Case| case.stage == Stage::Answered && case.dissent.is_outvoted;
        self.open().filter(move |(_, it)| waiting(it)).map(|(place, case)| (place, case.dissent.at))
    }

    pub(super) fn is_disputed(&self) -> bool {
        self.statuses.seats().any(|(_, status)| status.is_disputing)
    }

    fn open(&self) -> impl Iterator<Item = (Place, &Case)> {
        self.statuses.iter().filter_map(|(place, status)| Some((place, status.case.as_deref()?)))
    }

    fn case(&self, place: Place) -> Option<&Case> {
        self.statuses.get(place)?.case.as_deref()
    }

    fn case_mut(&mut self, place: Place) -> Option<&mut Case> {
        self.statuses.get_mut(place)?.case.as_deref_mut()
    }

    fn status(&mut self, place: Place) -> &mut SyncStatus {
        self.statuses.slot(place).get_or_insert_with(|| SyncStatus::new(self.first_frame))
    }

    pub(super) fn handle_join(&mut self, step: &mut Step<'_>, place: Place, is_takeover: bool) {
        if is_takeover {
            // What the last process voted says nothing of this one.
            self.close(step, place);
            self.status(place).repaired_at = step.reached(place);
        }
        if let Some(status) = self.statuses.get_mut(place) {
            status.concluding = None;
            status.case.iter_mut().for_each(|case| case.stage = Stage::Untold);
        }
    }

    pub(super) fn forget(&mut self, place: Place) {
        self.statuses.remove(place);
    }

    pub(super) fn handle_spectator_hash(&mut self, place: Place, state: StateHash) {
        self.status(place).unchecked.get_or_insert(state);
    }

    /// The client has stopped at this state. False if it had stopped already, or has a case.
    pub(super) fn handle_conclude(&mut self, place: Place, frames: FrameNumber) -> bool {
        let status = self.status(place);
        status.unchecked = None;
        status.concluding.replace(frames).is_none() && status.case.is_none()
    }

    /// A ruling for each spectator whose hash can now be compared with the players'.
    pub(super) fn check_spectators(&mut self, ballots: &Ballots) -> impl Iterator<Item = Ruling> {
        self.statuses.iter_mut().filter_map(|(place, status)| {
            let state = status.unchecked.take_if(|it| !ballots.is_undecided(it.frames))?;
            let agreed = ballots.agreed_at(state.frames)?;
            let objection = (agreed != state.hash).then(|| Objection {
                is_outvoted: true,
                rivals: vec![agreed],
                witnesses: Vec::new(),
            });
            Some(Ruling { place, state, winners: 0, objection })
        })
    }

    /// A client's hash stands, and `winners` voted for it.
    pub(super) fn uphold(
        &mut self,
        step: &mut Step<'_>,
        place: Place,
        state: StateHash,
        winners: usize,
    ) {
        let status = self.status(place);
        if status.case.as_ref().is_some_and(|it| it.dissent.at > state.frames) {
            return;
        }
        status.since = status.since.max(state.frames);
        // The other side has conceded. One who was outvoted goes on to find out why.
        if status.case.take_if(|it| !it.dissent.is_outvoted).is_some()
            && status.concluding.is_none()
        {
            step.actions.push(Action::Tell(place, ToClient::Cleared(state.frames)));
        }
        self.set_disputing(step, place, false);
        // Those who left in a dispute lose it if they would have been outvoted now.
        let others = self.statuses.seats().filter(|&(seat, _)| Place::Seat(seat) != place);
        let absent = others.filter(|(_, status)| status.is_disputing);
        let is_earlier =
            |it: &SyncStatus| it.case.as_ref().is_none_or(|it| it.dissent.at <= state.frames);
        if absent.clone().all(|(_, status)| is_earlier(status))
            && (place == Place::Referee || absent.clone().count() < winners)
        {
            step.actions.extend(absent.map(|(seat, _)| Memo::Disputing(seat, false).into()));
        }
    }

    /// A client's hash differs from others'.
    pub(super) fn object(
        &mut self,
        (cx, step): (&mut Context<'_>, &mut Step<'_>),
        place: Place,
        state: StateHash,
        Objection { is_outvoted, rivals, witnesses }: Objection,
    ) {
        if state.frames <= self.status(place).repaired_at {
            return;
        }
        self.set_disputing(step, place, !is_outvoted);
        let since = Some(self.status(place).since).filter(|&since| since < state.frames);
        let since = since.unwrap_or(self.first_frame);
        let dissent = Dissent { at: state.frames, since, rivals, is_outvoted };
        let tell = Action::Tell(place, ToClient::Dissent(dissent.clone()));
        if let Some(case) = self.case_mut(place) {
            // A delayed spectator must wait for a keyframe to come into its view.
            let is_overdue = cx.now >= case.progress_at + REPAIR_TIME && !place.is_spectator();
            if !is_outvoted || (case.dissent.is_outvoted && !is_overdue) {
                if case.stage == Stage::Untold && is_outvoted == case.dissent.is_outvoted {
                    (case.stage, case.witnesses, case.dissent) =
                        (Stage::Checking, witnesses, dissent);
                    step.actions.push(tell);
                }
                return;
            }
        }
        self.close(step, place);
        tracing::warn!(%place, frames = state.frames.0, is_outvoted, "a client's state differs");
        cx.env.counters.desyncs += 1;
        step.actions.extend(place.seat().map(|seat| Action::Commit(Record::Dissent(seat, state))));
        step.actions.push(tell);
        let (status, opened, stage) = (self.status(place), cx.now, Stage::Checking);
        status.desyncs += 1;
        status.case = Some(Box::new(Case {
            dissent,
            opened,
            progress_at: opened,
            witnesses,
            stage,
            is_reported: false,
        }));
        let is_repairable = !is_outvoted || status.count_fault(cx.now);
        self.retract(step, place);
        if !is_repairable {
            step.actions.push(Action::Disconnect(place, Close::Diverged));
        }
    }

    pub(super) fn handle_inquiry(&mut self, place: Place, states: Vec<StateHash>) {
        if let Some(case) = self.case_mut(place).filter(|case| case.stage == Stage::Checking) {
            case.stage = Stage::Inquiring(states);
        }
    }

    pub(super) fn handle_transfers(
        &mut self,
        now: Time,
        uploaded_at: Time,
        is_downloading: impl Fn(Place) -> bool,
    ) {
        for (place, status) in self.statuses.iter_mut().filter(|(_, it)| it.case.is_some()) {
            // No upload is for a spectator alone, so it may wait through many.
            let uploaded_at = if place.is_spectator() { Time::ZERO } else { uploaded_at };
            status.handle_transfers(now, uploaded_at, is_downloading(place));
        }
    }

    /// A witness has given its evidence, or has failed to. All who asked the same get the
    /// evidence, since the witness may no longer have it when their turn comes.
    pub(super) fn handle_answer(
        &mut self,
        place: Place,
        witness: Place,
        evidence: Option<(Snapshot, Purpose)>,
    ) -> Vec<Action> {
        let Some(case) = self.case_mut(place) else { return Vec::new() };
        case.witnesses.retain(|&it| it != witness);
        let (Stage::Inquiring(states), Some((snapshot, purpose))) = (&case.stage, evidence) else {
            return Vec::new();
        };
        let asked = Stage::Inquiring(states.clone());
        let answer = |(place, status): (Place, &mut SyncStatus)| {
            status.case.as_mut().filter(|case| case.stage == asked)?.stage = Stage::Answered;
            Some(Action::SendSnapshot(place, snapshot.clone(), purpose))
        };
        self.statuses.iter_mut().filter_map(answer).collect()
    }

    pub(super) fn set_stage(&mut self, place: Place, stage: Stage) {
        if let Some(case) = self.case_mut(place) {
            case.stage = stage;
        }
    }

    pub(super) fn handle_finding(
        &mut self,
        (now, step): (Time, &mut Step<'_>),
        place: Place,
        finding: Finding,
        concedes: bool,
    ) {
        let Some(case) = self.case_mut(place) else { return };
        // A concession counts as the vote would have.
        let is_new = concedes && !std::mem::replace(&mut case.dissent.is_outvoted, true);
        if concedes {
            case.stage = Stage::Repairing;
        }
        self.report(step, place, Some(finding));
        if is_new && !self.status(place).count_fault(now) {
            step.actions.push(Action::Disconnect(place, Close::Diverged));
        }
    }

    pub(super) fn handle_repaired(&mut self, step: &mut Step<'_>, place: Place) {
        if self.case(place).is_some_and(|case| case.dissent.is_outvoted) {
            self.close(step, place);
            let status = self.status(place);
            (status.repaired_at, status.unchecked) = (step.reached(place), None);
        }
    }

    /// Reports the cases whose finding is overdue. Clears the clients that have stopped, once
    /// nothing is left to tell them.
    pub(super) fn advance(&mut self, now: Time, step: &mut Step<'_>) {
        self.report_if(step, |case| now >= case.progress_at + FINDING_TIME);
        let is_over = |case: &Case| match case.dissent.is_outvoted {
            true => case.stage != Stage::Repairing && now >= case.progress_at + STOPPED_TIME,
            false => case.is_reported,
        };
        for (place, status) in self.statuses.iter_mut() {
            if let Some(frames) = status.concluding
                && status.case.as_deref().is_none_or(is_over)
                && status.unchecked.is_none()
                && !step.ballots.is_pending(place)
            {
                status.concluding = None;
                step.actions.push(Action::Tell(place, ToClient::Cleared(frames)));
            }
        }
    }

    pub(super) fn report_if(&mut self, step: &mut Step<'_>, is_due: impl Fn(&Case) -> bool) {
        let due = self.open().filter(|(_, case)| !case.is_reported && is_due(case));
        for place in due.map(|(place, _)| place).collect::<Vec<_>>() {
            self.report(step, place, None);
        }
    }

    /// Records a client's open case, unless that has been done.
    pub(super) fn report(&mut self, step: &mut Step<'_>, place: Place, finding: Option<Finding>) {
        let is_report = |action: &&Action| matches!(action, Action::Commit(Record::Desync(_)));
        let reports =
            self.reports.saturating_add(step.actions.iter().filter(is_report).count() as u32);
        let case = self.case_mut(place).filter(|case| !case.is_reported);
        let Some((case, holder)) = case.zip(step.roster.get(place)) else { return };
        case.is_reported = true;
        let Dissent { at, since, is_outvoted, .. } = case.dissent;
        if reports < if place.is_spectator() { MAX_REPORTS / 4 } else { MAX_REPORTS } {
            let finding = finding.unwrap_or_else(|| Finding::between(since, at));
            let client = holder.player().name.clone();
            tracing::warn!(player = client, finding = finding.to_string(), "desync");
            let report = Report { client, seat: place.seat(), is_at_fault: is_outvoted, finding };
            step.actions.push(Action::Commit(Record::Desync(report)));
        }
    }

    fn close(&mut self, step: &mut Step<'_>, place: Place) {
        self.report(step, place, None);
        self.retract(step, place);
        if let Some(status) = self.statuses.get_mut(place)
            && let Some(case) = status.case.take()
        {
            status.since = status.since.max(case.dissent.at);
        }
    }

    /// Takes back what a player who has proved wrong may have said while it was alone.
    fn retract(&self, step: &mut Step<'_>, place: Place) {
        if let Some(Case { dissent: Dissent { since, is_outvoted: true, .. }, .. }) =
            self.case(place)
            && place.seat().is_some()
            && step.ballots.unverified() > *since
        {
            let retraction = Retraction { after: *since, through: step.reached(place) };
            step.actions.push(Action::Commit(Record::Retraction(retraction)));
        }
    }

    fn set_disputing(&mut self, step: &mut Step<'_>, place: Place, is_disputing: bool) {
        if let Some(seat) = place.seat()
            && self.status(place).is_disputing != is_disputing
        {
            step.actions.push(Memo::Disputing(seat, is_disputing).into());
        }
    }

    pub(super) fn apply(&mut self, roster: &Roster, record: &Record<'_>) {
        match record {
            Record::Desync(_) => self.reports = self.reports.saturating_add(1),
            Record::Memo(Memo::Disputing(seat, is_disputing))
                if roster.get(Place::Seat(*seat)).is_some() =>
            {
                self.status(Place::Seat(*seat)).is_disputing = *is_disputing;
            }
            Record::Memo(Memo::Seated(seat, _)) => {
                self.statuses
                    .get_mut(Place::Seat(*seat))
                    .into_iter()
                    .for_each(SyncStatus::forget_faults);
            }
            Record::Memo(Memo::Kicked(name)) => {
                roster.places_of(name).for_each(|place| self.status(place).is_disputing = false);
            }
            _ => {}
        }
    }
}

impl Step<'_> {
    fn reached(&self, place: Place) -> FrameNumber {
        self.roster.get(place).map(Holder::reached).unwrap_or_default()
    }
}
