//! One client's desync, from its first wrong hash to a report and a repair.
//!
//! The client is told, and first runs its frames again by itself. If that explains nothing it
//! inquires, gets a witness's first state that differs, and then a snapshot to repair it.

use framelock_protocol::Malformed;
use framelock_protocol::desync::{Dissent, Finding, Report};
use framelock_protocol::limits::MAX_INQUIRY;
use framelock_protocol::log::{Record, Retraction};
use framelock_protocol::message::{Close, StateHash};

use super::Room;
use super::member::{Member, Place};
use super::standing::{Case, Stage};
use crate::context::Context;

/// Reports in one match. Later desyncs are still repaired. Spectators may use the first quarter.
const MAX_REPORTS: u32 = 64;

impl Room {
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

    pub(super) fn case_of(&mut self, place: Place) -> Option<&mut Case> {
        self.members.get(place)?.standing.case.as_deref_mut()
    }

    pub(super) fn close_case(&mut self, cx: &mut Context, place: Place) {
        self.report(cx, place, None);
        self.retract(place);
        if let Some(member) = self.members.get(place)
            && let Some(case) = member.standing.case.take()
        {
            member.standing.since = member.standing.since.max(case.dissent.at);
        }
    }

    /// Takes back what a player who has proved wrong may have said while it was alone.
    pub(super) fn retract(&mut self, place: Place) {
        let Some((play, member)) = self.play.as_mut().zip(self.members.get(place)) else { return };
        let case = member.standing.case.as_ref().filter(|case| case.dissent.is_outvoted);
        let Some(after) = case.map(|case| case.dissent.since) else { return };
        if place.seat().is_some() && play.ballots.unverified > after {
            let retraction = Retraction { after, through: member.reached };
            play.journal.push(&Record::Retraction(retraction));
            play.ballots.retract(retraction);
            play.shelf.retract(retraction);
            play.collector.cancel_if(&mut self.members, |label| retraction.voids(label));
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
            tracing::warn!(parent: span, player = client, finding = finding.to_string(), "desync");
            let report = Report { client, seat: place.seat(), is_at_fault: is_outvoted, finding };
            play.reports += 1;
            cx.store.save_report(&self.header, &report);
            play.journal.push(&Record::Desync(report));
        }
    }
}
