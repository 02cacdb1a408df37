//! From a hash that differs to a report and a repair.
//!
//! The client is told, and first runs its frames again by itself. If that explains nothing it
//! inquires, gets a witness's first state that differs, and then a snapshot to repair it.

use std::time::Duration;

use framelock_protocol::desync::{Dissent, Finding, Report};
use framelock_protocol::frame::Presence;
use framelock_protocol::limits::MAX_INQUIRY;
use framelock_protocol::log::{Memo, Record};
use framelock_protocol::message::{Close, StateHash, ToClient};
use framelock_protocol::{Malformed, Outcome, Time};

use super::Room;
use super::ballots::{Claim, Objection, Ruling};
use super::member::{Member, Place};
use super::standing::{Case, Stage};
use crate::context::Context;

/// A client that has not said what it found by then is reported with what the hashes tell.
const FINDING_TIME: Duration = Duration::from_secs(20);
/// One that is not repaired by then, and is not being sent a snapshot, has desynced again.
const REPAIR_TIME: Duration = Duration::from_secs(30);
/// Reports in one match. Later desyncs are still repaired. Spectators may use the first quarter.
const MAX_REPORTS: u32 = 64;

impl Room {
    pub(super) fn vote(&mut self, now: Time, place: Place, state: StateHash) {
        let Some((play, member)) = self.play.as_mut().zip(self.members.get(place)) else { return };
        if state.frames > play.outlook(now, place).closed {
            return;
        }
        member.result.take_if(|(finished, _)| finished.frames < state.frames);
        member.reached = member.reached.max(state.frames);
        match place {
            Place::Spectator(_) => _ = member.standing.unchecked.get_or_insert(state),
            _ => play.ballots.vote(place, member.player.team, state),
        }
    }

    pub(super) fn conclude(
        &mut self,
        cx: &Context,
        place: Place,
        state: StateHash,
        outcome: Option<Outcome>,
    ) {
        let Some((play, member)) = self.play.as_mut().zip(self.members.get(place)) else { return };
        let was_free = member.standing.concluding.replace(state.frames).is_none()
            && member.standing.case.is_none();
        member.standing.unchecked = None;
        // Already now, since a game may drop its client as soon as it shows the outcome.
        let counts = !place.is_spectator() && state.frames <= play.journal.frames();
        member.result = outcome.filter(|_| counts).map(|outcome| (state, outcome));
        if member.result.is_some() && was_free {
            let roll = self.members.roll(|member| match member.reached > state.frames {
                true => Some(Some(Claim::PlayedOn)),
                false => (member.presence(cx) == Presence::Live).then_some(None),
            });
            play.ballots.open_on_outcome(cx.now, state.frames, roll);
        }
        self.vote(cx.now, place, state);
    }

    pub(super) fn take_inquiry(
        &mut self,
        place: Place,
        states: Vec<StateHash>,
    ) -> Result<(), Malformed> {
        if states.len() > MAX_INQUIRY {
            return Err(Malformed("an inquiry lists too many states"));
        }
        if let Some(case) = self.case_of(place).filter(|case| case.stage == Stage::Checking) {
            case.stage = Stage::Inquiring(states);
        }
        Ok(())
    }

    pub(super) fn take_finding(
        &mut self,
        cx: &mut Context,
        place: Place,
        finding: Finding,
        concedes: bool,
    ) -> Result<(), Malformed> {
        finding.check().map_err(|_| Malformed("a finding is over its limits"))?;
        let Some(case) = self.case_of(place) else { return Ok(()) };
        // A concession counts as the vote would have.
        let is_new = concedes && !std::mem::replace(&mut case.dissent.is_outvoted, true);
        if concedes {
            case.stage = Stage::Repairing;
        }
        self.report(cx, place, Some(finding));
        if is_new && self.members.get(place).is_some_and(|it| !it.standing.strike(cx.now)) {
            self.disconnect(cx, place, Close::Diverged);
        }
        Ok(())
    }

    pub(super) fn take_repair(&mut self, cx: &mut Context, place: Place) {
        if self.case_of(place).is_some_and(|case| case.dissent.is_outvoted) {
            self.close_case(cx, place);
            if let Some(Member { standing, reached, .. }) = self.members.get(place) {
                (standing.pardoned, standing.unchecked) = (*reached, None);
            }
        }
    }

    /// Acts on the hashes that have come.
    pub(super) fn judge(&mut self, cx: &mut Context) {
        self.settle(cx, cx.now);
        for place in self.members.places() {
            if self.case_of(place).is_some_and(|case| cx.now >= case.opened + FINDING_TIME) {
                self.report(cx, place, None);
            }
            self.clear(place);
        }
    }

    /// Settles the ballots that can be by `time`.
    pub(super) fn settle(&mut self, cx: &mut Context, time: Time) {
        let Some(play) = &mut self.play else { return };
        let mut rulings = Vec::new();
        play.ballots.settle(time, &mut play.journal, &mut rulings);
        for (place, Member { standing, .. }) in self.members.everyone() {
            if let Some(state) =
                standing.unchecked.take_if(|it| !play.ballots.is_undecided(it.frames))
                && let Some(agreed) = play.ballots.agreed_at(state.frames)
            {
                let objection = (agreed != state.hash).then(|| Objection {
                    is_outvoted: true,
                    rivals: vec![agreed],
                    witnesses: Vec::new(),
                });
                rulings.push(Ruling { place, state, objection });
            }
        }
        for Ruling { place, state, objection } in rulings {
            match objection {
                None => self.uphold(place, state),
                Some(_) if place == Place::Referee => {}
                Some(objection) => self.object(cx, place, state, objection),
            }
        }
    }

    fn uphold(&mut self, place: Place, state: StateHash) {
        let Some(member) = self.members.get(place) else { return };
        let standing = &mut member.standing;
        if standing.case.as_ref().is_some_and(|it| it.dissent.at > state.frames) {
            return;
        }
        standing.since = standing.since.max(state.frames);
        // The other side has conceded. One who was outvoted goes on to find out why.
        if standing.case.take_if(|case| !case.dissent.is_outvoted).is_some()
            && standing.concluding.is_none()
        {
            member.tell(&ToClient::Cleared(state.frames));
        }
        match place {
            Place::Referee => self.members.places().for_each(|it| self.set_disputing(it, false)),
            _ => self.set_disputing(place, false),
        }
    }

    fn object(&mut self, cx: &mut Context, place: Place, state: StateHash, objection: Objection) {
        let Objection { is_outvoted, rivals, witnesses } = objection;
        if self.members.get(place).is_none_or(|it| state.frames <= it.standing.pardoned) {
            return;
        }
        self.set_disputing(place, !is_outvoted);
        let Some(member) = self.members.get(place) else { return };
        let since = Some(member.standing.since).filter(|&since| since < state.frames);
        let since = since.unwrap_or(self.header.first_frame());
        let dissent = Dissent { at: state.frames, since, rivals, is_outvoted };
        let is_sending = member.connection.as_ref().is_some_and(|it| it.feed.has_parcel());
        if let Some(case) = &mut member.standing.case {
            let is_overdue = cx.now >= case.opened + REPAIR_TIME && !is_sending;
            if !is_outvoted || (case.dissent.is_outvoted && !is_overdue) {
                if case.stage == Stage::Untold && is_outvoted == case.dissent.is_outvoted {
                    (case.stage, case.witnesses) = (Stage::Checking, witnesses);
                    case.dissent = dissent.clone();
                    member.tell(&ToClient::Dissent(dissent));
                }
                return;
            }
        }
        self.close_case(cx, place);
        tracing::warn!(%place, frames = %state.frames, is_outvoted, "a client's state differs");
        cx.counters.desyncs += 1;
        let Some((play, member)) = self.play.as_mut().zip(self.members.get(place)) else { return };
        if let Some(seat) = place.seat() {
            play.journal.push(&Record::Dissent(seat, state));
        }
        let is_repairable = !is_outvoted || member.standing.strike(cx.now);
        member.tell(&ToClient::Dissent(dissent.clone()));
        let (opened, stage) = (cx.now, Stage::Checking);
        member.standing.case =
            Some(Box::new(Case { dissent, opened, witnesses, stage, is_reported: false }));
        if !is_repairable {
            self.disconnect(cx, place, Close::Diverged);
        }
    }

    /// Lets a client that has stopped go, once nothing is left to tell it.
    fn clear(&mut self, place: Place) {
        let Some((play, member)) = self.play.as_ref().zip(self.members.get(place)) else { return };
        let standing = &mut member.standing;
        if let Some(frames) = standing.concluding
            && standing.case.as_ref().is_none_or(|it| it.is_reported && !it.dissent.is_outvoted)
            && standing.unchecked.is_none()
            && !play.ballots.is_pending(place)
        {
            standing.concluding = None;
            member.tell(&ToClient::Cleared(frames));
        }
    }

    fn set_disputing(&mut self, place: Place, is_disputing: bool) {
        if let (Place::Seat(seat), Some(play), Some(member)) =
            (place, &mut self.play, self.members.get(place))
            && std::mem::replace(&mut member.standing.is_disputing, is_disputing) != is_disputing
        {
            play.journal.memo(Memo::Disputing(seat, is_disputing));
        }
    }

    pub(super) fn case_of(&mut self, place: Place) -> Option<&mut Case> {
        self.members.get(place)?.standing.case.as_deref_mut()
    }

    pub(super) fn close_case(&mut self, cx: &mut Context, place: Place) {
        self.report(cx, place, None);
        if let Some(member) = self.members.get(place)
            && let Some(case) = member.standing.case.take()
        {
            member.standing.since = member.standing.since.max(case.dissent.at);
        }
    }

    /// Records a client's open case, unless that has been done.
    pub(super) fn report(&mut self, cx: &mut Context, place: Place, finding: Option<Finding>) {
        let Some((play, member)) = self.play.as_mut().zip(self.members.get(place)) else { return };
        let Some(case) = member.standing.case.as_mut().filter(|case| !case.is_reported) else {
            return;
        };
        case.is_reported = true;
        let Dissent { at, since, is_outvoted, .. } = case.dissent;
        let finding = finding.unwrap_or_else(|| Finding::between(since, at));
        let client = member.player.name.clone();
        if play.reports < if place.is_spectator() { MAX_REPORTS / 4 } else { MAX_REPORTS } {
            let span = &self.span;
            tracing::warn!(parent: span, ?client, finding = ?finding.to_string(), "desync");
            let report = Report { client, seat: place.seat(), is_at_fault: is_outvoted, finding };
            play.reports += 1;
            cx.store.save_report(&self.header, play.reports, &report);
            play.journal.push(&Record::Desync(report));
        }
    }
}
