//! From the hashes that clients report to a ruling on each: it stands, or a case is opened.

use std::time::Duration;

use framelock_protocol::desync::Dissent;
use framelock_protocol::frame::Presence;
use framelock_protocol::log::{Memo, Record};
use framelock_protocol::message::{Close, StateHash, ToClient};
use framelock_protocol::{Outcome, Time};

use super::Room;
use super::ballots::{Claim, Objection, Ruling};
use super::member::{Member, Place};
use super::standing::{Case, Stage, Standing};
use crate::context::Context;

/// A client that has not said what it found by then is reported with what the hashes tell.
const FINDING_TIME: Duration = Duration::from_secs(20);
/// One that is not repaired by then, and is not being sent a snapshot, has desynced again.
const REPAIR_TIME: Duration = Duration::from_secs(30);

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
                rulings.push(Ruling { place, state, winners: 0, objection });
            }
        }
        for Ruling { place, state, winners, objection } in rulings {
            match objection {
                None => self.uphold(place, state, winners),
                Some(_) if place == Place::Referee => {}
                Some(objection) => self.object(cx, place, state, objection),
            }
        }
    }

    fn uphold(&mut self, place: Place, state: StateHash, winners: usize) {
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
        self.set_disputing(place, false);
        // Those who left in a dispute lose it if they would have been outvoted now.
        let disputing = self.members.iter().map(|it| &it.standing).filter(|it| it.is_disputing);
        let is_earlier =
            |it: &Standing| it.case.as_ref().is_none_or(|it| it.dissent.at <= state.frames);
        let (absent, are_earlier) = (disputing.clone().count(), { disputing }.all(is_earlier));
        if absent > 0 && are_earlier && (place == Place::Referee || absent < winners) {
            self.members.places().for_each(|it| self.set_disputing(it, false));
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
            // A delayed spectator must wait for a keyframe to come into its view.
            let is_overdue =
                cx.now >= case.opened + REPAIR_TIME && !is_sending && !place.is_spectator();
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
        tracing::warn!(%place, frames = state.frames.0, is_outvoted, "a client's state differs");
        cx.counters.desyncs += 1;
        let Some((play, member)) = self.play.as_mut().zip(self.members.get(place)) else { return };
        if let Some(seat) = place.seat() {
            play.journal.push(&Record::Dissent(seat, state));
        }
        member.standing.desyncs += 1;
        let is_repairable = !is_outvoted || member.standing.strike(cx.now);
        member.tell(&ToClient::Dissent(dissent.clone()));
        let (opened, stage) = (cx.now, Stage::Checking);
        member.standing.case =
            Some(Box::new(Case { dissent, opened, witnesses, stage, is_reported: false }));
        self.retract(place);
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
}
