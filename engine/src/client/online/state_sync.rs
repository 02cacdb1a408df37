//! Where a client's confirmed state comes from: the header, a snapshot, or a repair.

use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::snapshot::{Found, Label, Purpose, Trust, Wanted};
use framelock_protocol::{Malformed, Origin};

use super::desync_recovery::{DesyncRecovery, Repair};
use super::playout::UpdateBudget;
use super::timelines::Timelines;
use crate::client::context::UpdateContext;
use crate::client::state_history::Retention;
use crate::match_state::MatchState;
use crate::rules::Rules;
use crate::session::{Session, SessionEvent};
use crate::{Ending, FrameNumber, Join, Stats};

pub(super) struct StateSync<R: Rules> {
    rules: R,
    /// `None` until there is a state.
    timelines: Option<Timelines<R>>,
    recovery: DesyncRecovery<R>,
    /// The state that we brought for a new room to go on from.
    origin: Option<(Origin, Arc<[u8]>)>,
    retention: Retention,
    simulated_from: FrameNumber,
    is_unverified: bool,
}

impl<R: Rules> StateSync<R> {
    pub(super) fn new(join: &Join, rules: R) -> Self {
        Self {
            rules,
            timelines: None,
            recovery: DesyncRecovery::new(),
            origin: join.origin.as_ref().map(|it| (it.origin, Arc::clone(&it.state))),
            retention: join.retention,
            simulated_from: FrameNumber(0),
            is_unverified: false,
        }
    }

    pub(super) fn timelines(&self) -> Option<&Timelines<R>> {
        self.timelines.as_ref()
    }

    pub(super) fn timelines_mut(&mut self) -> Option<&mut Timelines<R>> {
        self.timelines.as_mut()
    }

    pub(super) fn recovery(&self) -> &DesyncRecovery<R> {
        &self.recovery
    }

    /// The time that the transfers for a repair may take; `None` if no desync is open.
    pub(super) fn repair_transfer_time(&self) -> Option<Duration> {
        self.recovery.transfer_time(self.timelines.as_ref()?.playout().history())
    }

    pub(super) fn stop_predicting(&mut self) {
        self.timelines.iter_mut().for_each(Timelines::stop_predicting);
    }

    pub(super) fn add_stats(&self, stats: &mut Stats) {
        (stats.simulated_from, stats.is_unverified) = (self.simulated_from, self.is_unverified);
        self.timelines.iter().for_each(|timelines| timelines.add_stats(stats));
    }

    /// Builds the match's first state, if there is none and the header is enough for that.
    pub(super) fn begin(&mut self, session: &Session) -> Result<(), Ending> {
        let Some(header) = session.frames().header().filter(|_| self.timelines.is_none()) else {
            return Ok(());
        };
        let first = header.first_frame();
        let state = match (header.origin, &self.origin) {
            (None, _) => MatchState::new(&self.rules, header),
            (Some(origin), Some((own, saved))) if origin == *own => {
                MatchState::load(&self.rules, header, first, saved)?
            }
            _ => return Ok(()),
        };
        self.timelines = Some(Timelines::new(session.seats().numbers(), state, self.retention)?);
        self.simulated_from = first;
        Ok(())
    }

    pub(super) fn handle_event(
        &mut self,
        session: &mut Session,
        event: SessionEvent,
        cx: &mut UpdateContext<R>,
    ) -> Result<(), Ending> {
        let playout = self.timelines.as_ref().map(Timelines::playout);
        match (event, playout) {
            (SessionEvent::Welcomed, _) => self.recovery.handle_new_link(),
            (SessionEvent::StartOver, _) => self.forget(session, cx),
            (SessionEvent::Snapshot(label, purpose, saved), _) => {
                let frames = label.state.frames;
                let state = session.frames().header().zip(saved).and_then(|(header, saved)| {
                    let loaded = MatchState::load(&self.rules, header, frames, &saved);
                    loaded
                        .inspect_err(|error| tracing::warn!(%error, "a snapshot is of no use"))
                        .ok()
                });
                return self.handle_snapshot(label, purpose, state, session, cx);
            }
            (SessionEvent::StateWanted(ticket, wanted), _) => {
                let origin =
                    self.origin.clone().filter(|(it, _)| wanted == Wanted::State(it.state));
                let origin =
                    origin.map(|(it, saved)| (Found { state: it.state, same: None }, saved));
                session.offer_state(ticket, origin.or_else(|| playout?.history().find(&wanted)));
            }
            (SessionEvent::Desync(dissent), Some(playout)) => {
                self.recovery.handle_dissent(dissent, playout, session)
            }
            (SessionEvent::NoEvidence, Some(playout)) => {
                self.recovery.handle_evidence(None, playout.history(), session)
            }
            (SessionEvent::Cleared(frames), _) => self.recovery.handle_cleared(frames),
            (SessionEvent::Desync(_) | SessionEvent::NoEvidence, None) => {}
        }
        Ok(())
    }

    fn handle_snapshot(
        &mut self,
        label: Label,
        purpose: Purpose,
        state: Option<MatchState<R>>,
        session: &mut Session,
        cx: &mut UpdateContext<R>,
    ) -> Result<(), Ending> {
        let playout = self.timelines.as_ref().map(Timelines::playout);
        match (purpose, state, playout) {
            (Purpose::Evidence { same }, theirs, Some(playout)) => {
                self.recovery.handle_evidence(
                    theirs.map(|it| (it, same)),
                    playout.history(),
                    session,
                );
            }
            (Purpose::Repair, Some(state), Some(playout)) => {
                self.recovery.handle_repair(state, playout.history(), session);
                self.is_unverified = label.trust == Trust::Unverified;
            }
            (Purpose::Jump, Some(_), Some(playout))
                if playout.state().frames() >= label.state.frames => {}
            (Purpose::Jump, Some(state), _) => {
                self.simulated_from = state.frames();
                self.is_unverified = label.trust == Trust::Unverified;
                self.jump(state, session, cx)?;
            }
            (Purpose::Jump, None, _)
                if session
                    .frames()
                    .header()
                    .is_some_and(|it| it.first_frame() == label.state.frames) =>
            {
                return Err(Malformed("the state that the match begins with does not load").into());
            }
            (Purpose::Jump | Purpose::Repair, None, _) => {
                session.refuse_snapshots();
                session.start_over();
                self.forget(session, cx);
            }
            (Purpose::Evidence { .. } | Purpose::Repair, _, None) => {}
        }
        Ok(())
    }

    /// Goes on from a state that is ahead of ours.
    fn jump(
        &mut self,
        state: MatchState<R>,
        session: &mut Session,
        cx: &mut UpdateContext<R>,
    ) -> Result<(), Ending> {
        session.jump(state.frames(), |seat| state.roster().commands(seat))?;
        match &mut self.timelines {
            Some(timelines) => timelines.replace(state, None)?,
            None => {
                self.timelines =
                    Some(Timelines::new(session.seats().numbers(), state, self.retention)?)
            }
        }
        self.handle_replaced(session, cx);
        Ok(())
    }

    fn forget(&mut self, session: &mut Session, cx: &mut UpdateContext<R>) {
        (self.timelines, self.is_unverified) = (None, false);
        cx.cues.forget_before(FrameNumber(u32::MAX));
        self.handle_replaced(session, cx);
    }

    fn handle_replaced(&mut self, session: &mut Session, cx: &mut UpdateContext<R>) {
        self.recovery.handle_state_replaced(session);
        cx.has_jumped = true;
    }

    /// Runs the confirmed frames that are due. Then it goes on with an open desync, and swaps the
    /// state once there is a right one.
    pub(super) fn advance(
        &mut self,
        budget: UpdateBudget,
        session: &mut Session,
        cx: &mut UpdateContext<R>,
    ) -> Result<(), Ending> {
        let Some(timelines) = &mut self.timelines else { return Ok(()) };
        timelines.playout_mut().pin_history(self.recovery.pin());
        timelines.confirm(budget, session, cx)?;
        match self.recovery.advance(budget, timelines.playout(), session)? {
            None => {}
            Some(Repair::State(state, _))
                if state.frames() > timelines.playout().state().frames() =>
            {
                self.jump(state, session, cx)?;
            }
            Some(Repair::State(state, previous)) => {
                timelines.replace(state, previous)?;
                self.handle_replaced(session, cx);
            }
            Some(Repair::StartOver) => {
                session.start_over();
                self.forget(session, cx);
            }
        }
        Ok(())
    }
}
