//! Finding out where our state went wrong, and getting a right one.
//!
//! All of it runs beside the confirmed timeline, within an update's budget, so the game plays on.

use framelock_protocol::desync::{Dissent, Finding};
use framelock_protocol::message::{StateHash, ToRelay};

use super::playout::{Playout, Turn};
use super::trail::Trail;
use crate::desync::with_fields;
use crate::session::Session;
use crate::{Desync, Ending, Events, FrameNumber, Game, Simulation};

/// Desyncs that a client remembers. At the limit the oldest goes.
const MAX_DESYNCS: usize = 64;

pub(super) struct Doctor<G: Game> {
    pub(super) desyncs: Vec<Desync>,
    /// Whether the last of them is still the one that the relay is talking about.
    is_last_open: bool,
    case: Option<Case<G>>,
    /// Those of frames that are run again. The game has had them.
    events: Events<G>,
}

struct Case<G: Game> {
    dissent: Dissent,
    has_finding: bool,
    work: Work<G>,
}

enum Work<G: Game> {
    /// Running our own frames again. A passing fault will not happen twice.
    Checking {
        rerun: Simulation<G>,
        /// The last state in which the rerun and the trail agreed.
        same: FrameNumber,
        found: Option<Finding>,
    },
    /// For the relay's evidence or snapshot.
    Waiting,
    /// Bringing a right state up to the confirmed timeline's frame.
    Repairing { rerun: Simulation<G>, previous: Option<G> },
}

/// What [`Doctor::work`] came to.
pub(super) enum Cure<G: Game> {
    /// A right state, with the game one step before it.
    State(Simulation<G>, Option<G>),
    /// The frames that a repair needs are gone.
    StartOver,
}

impl<G: Game> Doctor<G> {
    pub(super) fn new() -> Self {
        Self { desyncs: Vec::new(), is_last_open: false, case: None, events: Events::new() }
    }

    pub(super) fn has_case(&self) -> bool {
        self.case.is_some()
    }

    /// The first frame that a check or a repair may need.
    pub(super) fn pin(&self) -> Option<FrameNumber> {
        self.case.as_ref().map(|case| match &case.work {
            Work::Checking { rerun, .. } | Work::Repairing { rerun, .. } => rerun.frames(),
            Work::Waiting => case.dissent.at,
        })
    }

    pub(super) fn open(&mut self, dissent: Dissent, playout: &Playout<G>, session: &mut Session) {
        if self.is_repairing() {
            return;
        }
        let base = playout.trail.near(dissent.since).filter(|it| it.state.frames < dissent.at);
        let work = match base.and_then(|saved| playout.simulation.restored(&saved.bytes).ok()) {
            Some(rerun) => Work::Checking { same: rerun.frames(), rerun, found: None },
            None => inquire(&dissent, &playout.trail, session),
        };
        self.case = Some(Case { dissent, has_finding: false, work });
    }

    /// The relay no longer holds it against us.
    pub(super) fn dismiss(&mut self, up_to: FrameNumber) {
        if !self.is_repairing() && self.case.take_if(|case| case.dissent.at <= up_to).is_some() {
            self.is_last_open = false;
        }
    }

    /// On a new link the relay tells us again, if it must.
    pub(super) fn suspend(&mut self) {
        if !self.is_repairing() {
            self.case = None;
        }
    }

    fn is_repairing(&self) -> bool {
        matches!(self.case, Some(Case { work: Work::Repairing { .. }, .. }))
    }

    /// Takes a witness's first state that differs from ours; `None` if there is none to be had.
    pub(super) fn examine(
        &mut self,
        evidence: Option<(Simulation<G>, Option<FrameNumber>)>,
        trail: &Trail,
        session: &mut Session,
    ) {
        let Some(Case { dissent, work: Work::Waiting, .. }) = &self.case else { return };
        let finding = match evidence {
            Some((theirs, same)) => compare(
                Finding::between(same.unwrap_or(dissent.since), theirs.frames()),
                &theirs,
                trail,
            ),
            // The snapshot that is to come can still show the fields.
            None if dissent.is_outvoted => return,
            None => Finding::between(dissent.since, dissent.at),
        };
        self.report(finding, false, session);
    }

    /// Takes an agreed state.
    pub(super) fn repair(&mut self, rerun: Simulation<G>, trail: &Trail, session: &mut Session) {
        let Some(Case { dissent, has_finding, work: Work::Waiting }) = &self.case else { return };
        if !has_finding {
            self.report(
                compare(Finding::between(dissent.since, dissent.at), &rerun, trail),
                false,
                session,
            );
        }
        if let Some(case) = &mut self.case {
            case.work = Work::Repairing { rerun, previous: None };
        }
    }

    /// The confirmed timeline has been given a state from elsewhere.
    pub(super) fn discharge(&mut self, session: &mut Session) {
        if self.case.take().is_some() {
            session.send_once(&ToRelay::Repaired);
        }
        if let Some(desync) = self.desyncs.last_mut().filter(|_| self.is_last_open) {
            desync.is_repaired = true;
        }
        self.is_last_open = false;
    }

    pub(super) fn work(
        &mut self,
        turn: Turn,
        playout: &Playout<G>,
        session: &mut Session,
    ) -> Result<Option<Cure<G>>, Ending> {
        self.check(turn, &playout.trail, session)?;
        let Some(Case { work: Work::Repairing { rerun, previous }, .. }) = &mut self.case else {
            return Ok(None);
        };
        let goal = playout.simulation.frames();
        loop {
            let frames = rerun.frames();
            // A vote that is corrected in time settles a dispute.
            if frames.0.is_multiple_of(rerun.tick_rate().hz()) {
                session.send_once(&ToRelay::Hash(StateHash { frames, hash: rerun.hash()? }));
            }
            if frames >= goal || rerun.game().outcome().is_some() {
                return Ok(Some(Cure::State(rerun.clone(), previous.take())));
            }
            let Some(frame) = playout.trail.frame(frames) else { return Ok(Some(Cure::StartOver)) };
            *previous = (frames + 1 == goal).then(|| rerun.game().clone());
            rerun.step(frame, &mut self.events)?;
            self.events.list.clear();
            if session.now() >= turn.deadline && rerun.frames() < goal {
                return Ok(None);
            }
        }
    }

    fn check(&mut self, turn: Turn, trail: &Trail, session: &mut Session) -> Result<(), Ending> {
        let Some(Case { dissent, work, .. }) = &mut self.case else { return Ok(()) };
        let Work::Checking { rerun, same, found } = work else { return Ok(()) };
        while rerun.frames() < dissent.at
            && rerun.game().outcome().is_none()
            && let Some(frame) = trail.frame(rerun.frames())
        {
            rerun.step(frame, &mut self.events)?;
            self.events.list.clear();
            match trail.state(rerun.frames()).filter(|_| found.is_none()) {
                Some(live) if live.state.hash == rerun.hash()? => *same = rerun.frames(),
                Some(_) => {
                    *found = Some(compare(Finding::between(*same, rerun.frames()), rerun, trail))
                }
                None => {}
            }
            if session.now() >= turn.deadline {
                return Ok(());
            }
        }
        let is_right = dissent.rivals.is_empty() || dissent.rivals.contains(&rerun.hash()?);
        match found.take().filter(|_| is_right) {
            Some(finding) => {
                *work = Work::Repairing { rerun: rerun.clone(), previous: None };
                self.report(finding, true, session);
            }
            None => *work = inquire(dissent, trail, session),
        }
        Ok(())
    }

    fn report(&mut self, finding: Finding, concedes: bool, session: &mut Session) {
        self.case.iter_mut().for_each(|case| case.has_finding = true);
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

fn inquire<G: Game>(dissent: &Dissent, trail: &Trail, session: &mut Session) -> Work<G> {
    session.send_once(&ToRelay::Inquire(trail.hashes(dissent.since, dissent.at)));
    Work::Waiting
}

/// Adds the fields in which our state differed from `theirs`, if the trail still has it.
fn compare<G: Game>(finding: Finding, theirs: &Simulation<G>, trail: &Trail) -> Finding {
    match trail.state(theirs.frames()).and_then(|saved| theirs.restored(&saved.bytes).ok()) {
        Some(ours) => with_fields(finding, &ours, theirs),
        None => finding,
    }
}
