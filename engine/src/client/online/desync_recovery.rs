//! Finding the frame and the fields of a desync, and repairing the state.
//!
//! All of it runs beside the confirmed timeline, within an update's budget, so the game plays on.

use std::time::Duration;

use framelock_protocol::desync::{Dissent, Finding};
use framelock_protocol::limits::SNAPSHOT_RATE;
use framelock_protocol::message::ToRelay;

use super::playout::{Playout, UpdateBudget};
use crate::client::state_history::{SavedState, StateHistory};
use crate::desync::with_fields;
use crate::event_log::EventLog;
use crate::match_state::MatchState;
use crate::rules::Rules;
use crate::session::Session;
use crate::{Desync, Ending, FrameNumber};

/// Desyncs that a client remembers. At the limit the oldest goes.
const MAX_DESYNCS: usize = 64;
/// A repair may wait for two states, the evidence and a snapshot, each to be uploaded and then
/// downloaded.
const TRANSFERS: usize = 4;
/// A repair hashes no checkpoint older than this many seconds, since its vote is long over.
const VOTE_SECONDS: u32 = 15;

pub(super) struct DesyncRecovery<R: Rules> {
    desyncs: Vec<Desync>,
    /// Whether the last of them is still the one that the relay is talking about.
    is_last_open: bool,
    open: Option<OpenDesync<R>>,
    /// Takes the events of frames that are run again, which the game has already had.
    events: EventLog<R::Event>,
}

struct OpenDesync<R: Rules> {
    dissent: Dissent,
    has_finding: bool,
    stage: Stage<R>,
}

enum Stage<R: Rules> {
    /// Running our own frames again. A transient fault will not happen twice.
    Checking {
        rerun: MatchState<R>,
        /// The last state in which the rerun and the history agreed.
        same: FrameNumber,
        found: Option<Finding>,
    },
    /// Waiting for the relay's evidence or snapshot.
    Waiting {
        /// Our states that the inquiry named. Large evidence comes after the history has dropped
        /// them.
        inquired: Vec<SavedState>,
    },
    /// Bringing a right state up to the confirmed timeline's frame.
    Repairing { rerun: MatchState<R>, previous: Option<R::State> },
}

/// What [`DesyncRecovery::advance`] has achieved.
pub(super) enum Repair<R: Rules> {
    /// A right state, with the game one step before it.
    State(MatchState<R>, Option<R::State>),
    /// The frames that a repair needs are gone.
    StartOver,
}

impl<R: Rules> DesyncRecovery<R> {
    pub(super) fn new() -> Self {
        Self { desyncs: Vec::new(), is_last_open: false, open: None, events: EventLog::new() }
    }

    pub(super) fn desyncs(&self) -> &[Desync] {
        &self.desyncs
    }

    /// The time that the transfers for a repair may take; `None` if no desync is open.
    pub(super) fn transfer_time(&self, history: &StateHistory) -> Option<Duration> {
        let bytes = if self.open.as_ref()?.dissent.is_outvoted { history.state_size() } else { 0 };
        Some(Duration::from_secs((bytes.saturating_mul(TRANSFERS) / SNAPSHOT_RATE as usize) as u64))
    }

    /// The first frame that a check or a repair may need.
    pub(super) fn pin(&self) -> Option<FrameNumber> {
        self.open.as_ref().map(|open| match &open.stage {
            Stage::Checking { rerun, .. } | Stage::Repairing { rerun, .. } => rerun.frames(),
            Stage::Waiting { .. } => open.dissent.at,
        })
    }

    pub(super) fn handle_dissent(
        &mut self,
        dissent: Dissent,
        playout: &Playout<R>,
        session: &mut Session,
    ) {
        if self.is_repairing() {
            return;
        }
        let base = playout.history().near(dissent.since).filter(|it| it.state.frames < dissent.at);
        let stage = match base.and_then(|saved| playout.state().restored(&saved.bytes).ok()) {
            Some(rerun) => Stage::Checking { same: rerun.frames(), rerun, found: None },
            None => inquire(&dissent, playout.history(), session),
        };
        self.open = Some(OpenDesync { dissent, has_finding: false, stage });
    }

    /// The relay has no objection to our states up to `up_to`.
    pub(super) fn handle_cleared(&mut self, up_to: FrameNumber) {
        if !self.is_repairing() && self.open.take_if(|open| open.dissent.at <= up_to).is_some() {
            self.is_last_open = false;
        }
    }

    /// On a new link the relay tells us again, if it must.
    pub(super) fn handle_new_link(&mut self) {
        if !self.is_repairing() {
            self.open = None;
        }
    }

    fn is_repairing(&self) -> bool {
        matches!(self.open, Some(OpenDesync { stage: Stage::Repairing { .. }, .. }))
    }

    /// Takes a witness's first state that differs from ours; `None` if there is none to be had.
    pub(super) fn handle_evidence(
        &mut self,
        evidence: Option<(MatchState<R>, Option<FrameNumber>)>,
        history: &StateHistory,
        session: &mut Session,
    ) {
        let Some(OpenDesync { dissent, stage: Stage::Waiting { inquired }, .. }) = &self.open
        else {
            return;
        };
        let finding = match evidence {
            Some((theirs, same)) => {
                let finding = Finding::between(same.unwrap_or(dissent.since), theirs.frames());
                compare(finding, &theirs, inquired, history)
            }
            // The snapshot that is to come can still show the fields.
            None if dissent.is_outvoted => return,
            None => Finding::between(dissent.since, dissent.at),
        };
        self.report(finding, false, session);
    }

    /// Takes an agreed state.
    pub(super) fn handle_repair(
        &mut self,
        rerun: MatchState<R>,
        history: &StateHistory,
        session: &mut Session,
    ) {
        let Some(OpenDesync { dissent, has_finding, stage: Stage::Waiting { inquired } }) =
            &self.open
        else {
            return;
        };
        if !has_finding {
            let finding = Finding::between(dissent.since, dissent.at);
            self.report(compare(finding, &rerun, inquired, history), false, session);
        }
        if let Some(open) = &mut self.open {
            open.stage = Stage::Repairing { rerun, previous: None };
        }
    }

    /// The confirmed timeline has been given a state from elsewhere.
    pub(super) fn handle_state_replaced(&mut self, session: &mut Session) {
        if self.open.take().is_some() {
            session.send_once(&ToRelay::Repaired);
        }
        if let Some(desync) = self.desyncs.last_mut().filter(|_| self.is_last_open) {
            desync.is_repaired = true;
        }
        self.is_last_open = false;
    }

    pub(super) fn advance(
        &mut self,
        budget: UpdateBudget,
        playout: &Playout<R>,
        session: &mut Session,
    ) -> Result<Option<Repair<R>>, Ending> {
        self.check(budget, playout.history(), session)?;
        let Some(OpenDesync { stage: Stage::Repairing { rerun, previous }, .. }) = &mut self.open
        else {
            return Ok(None);
        };
        let goal = playout.state().frames();
        loop {
            let frames = rerun.frames();
            // A vote that is corrected in time settles a dispute.
            let hz = rerun.tick_rate().hz();
            if frames.0.is_multiple_of(hz) && goal.since(frames) < VOTE_SECONDS * hz {
                session.send_once(&ToRelay::Hash(rerun.state_hash()?));
            }
            if frames >= goal || rerun.outcome().is_some() {
                return Ok(Some(Repair::State(rerun.clone(), previous.take())));
            }
            let Some(frame) = playout.history().frame(frames) else {
                return Ok(Some(Repair::StartOver));
            };
            *previous = (frames + 1 == goal).then(|| rerun.game().clone());
            rerun.step(frame, &mut self.events)?;
            self.events.clear();
            if session.now() >= budget.deadline && rerun.frames() < goal {
                return Ok(None);
            }
        }
    }

    fn check(
        &mut self,
        budget: UpdateBudget,
        history: &StateHistory,
        session: &mut Session,
    ) -> Result<(), Ending> {
        let Some(OpenDesync { dissent, stage, .. }) = &mut self.open else { return Ok(()) };
        let Stage::Checking { rerun, same, found } = stage else { return Ok(()) };
        while rerun.frames() < dissent.at
            && rerun.outcome().is_none()
            && let Some(frame) = history.frame(rerun.frames())
        {
            rerun.step(frame, &mut self.events)?;
            self.events.clear();
            match history.state(rerun.frames()).filter(|_| found.is_none()) {
                Some(live) if live.state.hash == rerun.hash()? => *same = rerun.frames(),
                Some(_) => {
                    let finding = Finding::between(*same, rerun.frames());
                    *found = Some(compare(finding, rerun, &[], history));
                }
                None => {}
            }
            if session.now() >= budget.deadline {
                return Ok(());
            }
        }
        let is_right = dissent.rivals.is_empty() || dissent.rivals.contains(&rerun.hash()?);
        match found.take().filter(|_| is_right) {
            Some(finding) => {
                *stage = Stage::Repairing { rerun: rerun.clone(), previous: None };
                self.report(finding, true, session);
            }
            None => *stage = inquire(dissent, history, session),
        }
        Ok(())
    }

    fn report(&mut self, finding: Finding, concedes: bool, session: &mut Session) {
        self.open.iter_mut().for_each(|open| open.has_finding = true);
        // The first look at a desync has the best evidence.
        if !std::mem::replace(&mut self.is_last_open, true) {
            tracing::warn!(%finding, "this client's state differs from the others'");
            if self.desyncs.len() == MAX_DESYNCS {
                self.desyncs.remove(0);
            }
            self.desyncs.push(Desync { finding, is_repaired: false });
        }
        if let Some(Desync { finding, .. }) = self.desyncs.last() {
            session.send_once(&ToRelay::Finding { finding: finding.clone(), concedes });
        }
    }
}

fn inquire<R: Rules>(dissent: &Dissent, history: &StateHistory, session: &mut Session) -> Stage<R> {
    let inquired = history.between(dissent.since, dissent.at);
    session.send_once(&ToRelay::Inquire(inquired.iter().map(|saved| saved.state).collect()));
    Stage::Waiting { inquired }
}

/// Adds the fields in which our state differed from `theirs`, if we still have it.
fn compare<R: Rules>(
    finding: Finding,
    theirs: &MatchState<R>,
    inquired: &[SavedState],
    history: &StateHistory,
) -> Finding {
    let ours = inquired.iter().find(|saved| saved.state.frames == theirs.frames());
    match ours
        .or(history.state(theirs.frames()))
        .and_then(|saved| theirs.restored(&saved.bytes).ok())
    {
        Some(ours) => with_fields(finding, &ours.describe(), &theirs.describe()),
        None => finding,
    }
}
