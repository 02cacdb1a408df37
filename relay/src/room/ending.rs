//! When a match ends, and what its end record says.

use std::time::Duration;

use framelock_protocol::limits::MAX_MATCH_LENGTH;
use framelock_protocol::log::{End, EndReason, Record};
use framelock_protocol::snapshot::Trust;
use framelock_protocol::{FrameNumber, Time, Voting};

use super::Room;
use super::member::{Member, Members};
use super::play::Play;
use super::stage::Stage;
use crate::context::Context;

/// How long the end record waits for the players' last hashes, and for the report of a desync
/// that those show.
const LAST_HASHES: Duration = Duration::from_secs(2);
const LAST_REPORTS: Duration = Duration::from_secs(6);
/// How long a result waits for a referee that is behind, or cut off.
const LAST_REFEREE: Duration = Duration::from_secs(30);
/// How long an ended match still serves its frames to a client that has not said goodbye.
pub(crate) const LINGER: Duration = Duration::from_secs(60);

impl Play {
    pub(super) fn end_reason(&self) -> Option<EndReason> {
        match self.stage {
            Stage::Closing(reason, _) | Stage::Over(reason, _) => Some(reason),
            _ => None,
        }
    }

    /// Whether there is nothing left to do for anyone.
    pub(super) fn is_spent(&self, cx: &Context, members: &Members) -> bool {
        let Stage::Over(_, since) = self.stage else { return false };
        if !self.journal.is_written() && cx.now < since + cx.config.abandon_timeout {
            return false;
        }
        let is_done = members.iter().all(|member| member.is_done)
            && members.referee.as_ref().is_none_or(|referee| referee.connection.is_none())
            && !members.is_watched()
            && members.onlooker_lost_at.is_none_or(|at| cx.now >= at + LINGER);
        is_done || cx.now >= since + LINGER + self.spectator_delay
    }

    /// Returns whether the match has ended, now or before.
    pub(super) fn end_if_due(&mut self, cx: &Context, members: &Members) -> bool {
        if self.end_reason().is_some() {
            return true;
        }
        let Some(reason) = self.reason_to_end(cx, members) else { return false };
        self.close(cx, members, reason);
        true
    }

    /// There will be no more frames.
    pub(super) fn close(&mut self, cx: &Context, members: &Members, reason: EndReason) {
        self.stage = Stage::Closing(reason, cx.now);
        let roll = members.roll(|member| member.connection.as_ref().map(|_| None));
        self.ballots.open(cx.now, self.journal.end(), roll);
    }

    fn reason_to_end(&self, cx: &Context, members: &Members) -> Option<EndReason> {
        if self.journal.frames() >= FrameNumber(self.rate.frames_in(MAX_MATCH_LENGTH)) {
            return Some(EndReason::TimeLimit);
        }
        if members.referee.as_ref().is_some_and(|referee| referee.result.is_some()) {
            return Some(EndReason::Refereed);
        }
        let ticking = self.schedule().is_some();
        let cannot_begin = self.shelf.lacks_origin()
            && matches!(self.stage, Stage::Loading(until) if cx.now >= until);
        if cannot_begin || (!ticking && cx.now.since(self.active_at) >= cx.config.abandon_timeout) {
            return Some(EndReason::Abandoned);
        }
        if cx.has_host_left && !members.iter().all(Member::has_quit) {
            return Some(EndReason::HostLeft);
        }
        if members.iter().any(|it| it.left.is_none()) || (ticking && self.sequencer.has_commands())
        {
            return None;
        }
        let everyone_left = members.iter().all(Member::has_quit);
        match self.verdict(members, false) {
            Some(End { reason, outcome: Some(_) }) => Some(reason),
            Some(End { reason, .. }) => everyone_left.then_some(reason),
            None => everyone_left.then_some(EndReason::EveryoneLeft),
        }
    }

    /// What the reported results come to; `None` if there is neither a result nor a dispute.
    /// Whoever played to a result's frame or past it without reporting it is against it.
    fn verdict(&self, members: &Members, is_final: bool) -> Option<End> {
        let disputed = End { reason: EndReason::Disputed, outcome: None };
        let is_disputed = members.iter().any(|member| member.standing.is_disputing);
        let results = members.voters().filter_map(|(_, member)| member.result.as_ref());
        let results: Vec<_> = results.collect();
        let support = |result| results.iter().filter(|&other| other == result).count();
        let Some((commonest, _)) = results.iter().max_by_key(|&result| support(result)) else {
            return is_disputed.then_some(disputed);
        };
        let is_referee = |it| members.referee.as_ref().is_some_and(|ours| std::ptr::eq(ours, it));
        let roll = members.roll(|member| match &member.result {
            Some(result) => Some(Some(Some(result))),

            None if member.reached >= commonest.frames => Some(Some(None)),
            None => (is_referee(member) && member.is_playing()).then_some(None),
        });
        Some(match self.ballots.rule.decide(&roll, is_final) {
            Some((Some(result), Trust::Refereed)) => {
                End { reason: EndReason::Refereed, outcome: Some((*result).clone()) }
            }
            Some((Some(result), _)) if !is_disputed => {
                End { reason: EndReason::Agreed, outcome: Some((*result).clone()) }
            }
            _ => disputed,
        })
    }
}

impl Room {
    /// Writes the end record, once nobody has anything to add to it.
    pub(super) fn seal_if_due(&mut self, cx: &mut Context) {
        let Some(Play { stage: Stage::Closing(reason, since), .. }) = self.play else { return };
        let awaited = self.members.voters().filter(|(_, member)| member.connection.is_some());
        let waits = awaited.map(|(_, member)| match &member.standing.case {
            Some(case) if !case.is_reported && !cx.has_host_left => LAST_REPORTS,
            _ => LAST_HASHES,
        });
        let needs_referee = match &self.members.referee {
            Some(referee) => !referee.is_done,
            // A restarted relay does not know of it until it is back.
            None => self.header.settings.voting == Voting::Referee && cx.config.host.is_none(),
        };
        let has_result = self.members.iter().any(|member| member.result.is_some());
        let waits = waits.chain((needs_referee && has_result).then_some(LAST_REFEREE));
        if waits.max().is_some_and(|wait| cx.now < since + wait) {
            return;
        }
        self.settle(cx, Time::NEVER);
        self.members.places().for_each(|place| self.report(cx, place, None));
        let Some(play) = &mut self.play else { return };
        let end = play.verdict(&self.members, true).unwrap_or(End { reason, outcome: None });
        let winners = end.outcome.as_ref().map(|(_, it)| serde_json::json!(it.winners).to_string());
        tracing::info!(frames = play.journal.frames().0, reason = %end.reason, winners, "the match ended");
        play.stage = Stage::Over(end.reason, cx.now);
        play.journal.push(&Record::End(end));
    }
}
