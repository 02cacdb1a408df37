//! Where a client's confirmed state comes from: the header, a snapshot, or a repair.

use std::sync::Arc;

use framelock_protocol::snapshot::{Found, Label, Purpose, Trust, Wanted};
use framelock_protocol::{Malformed, Origin};

use super::doctor::{Cure, Doctor};
use super::playout::Turn;
use super::timelines::Timelines;
use crate::client::screen::Screen;
use crate::session::{Session, SessionEvent};
use crate::{Ending, FrameNumber, Game, Join, Simulation};

pub(super) struct States<G: Game> {
    assets: Arc<G::Assets>,
    /// `None` until there is a state.
    pub(super) timelines: Option<Timelines<G>>,
    pub(super) doctor: Doctor<G>,
    /// The state that we brought for a new room to go on from.
    origin: Option<(Origin, Arc<[u8]>)>,
    desync_memory: usize,
    pub(super) simulated_from: FrameNumber,
    pub(super) is_unverified: bool,
    /// `None` again on a new link or after a repair, when the relay must be told afresh.
    pub(super) conclusion: Option<Conclusion>,
}

/// A state at which we have stopped, and told the relay so.
#[derive(Clone, Copy)]
pub(super) struct Conclusion {
    pub(super) frames: FrameNumber,
    pub(super) is_cleared: bool,
}

impl<G: Game> States<G> {
    pub(super) fn new(join: &Join, assets: Arc<G::Assets>) -> Self {
        Self {
            assets,
            timelines: None,
            doctor: Doctor::new(),
            origin: join.origin.as_ref().map(|it| (it.origin, Arc::clone(&it.state))),
            desync_memory: join.desync_memory,
            simulated_from: FrameNumber(0),
            is_unverified: false,
            conclusion: None,
        }
    }

    /// Builds the match's first state, if there is none and the header is enough for that.
    pub(super) fn begin(&mut self, session: &Session) -> Result<(), Ending> {
        let Some(header) = session.frames().header().filter(|_| self.timelines.is_none()) else {
            return Ok(());
        };
        let (assets, first) = (Arc::clone(&self.assets), header.first_frame());
        let simulation = match (header.origin, &self.origin) {
            (None, _) => Simulation::new(header, assets),
            (Some(origin), Some((own, saved))) if origin == *own => {
                Simulation::load(header, assets, (first, saved))?
            }
            _ => return Ok(()),
        };
        self.timelines =
            Some(Timelines::new(session.seat().number(), simulation, self.desync_memory)?);
        self.simulated_from = first;
        Ok(())
    }

    pub(super) fn handle_event(
        &mut self,
        session: &mut Session,
        event: SessionEvent,
        screen: &mut Screen<G>,
    ) -> Result<(), Ending> {
        let playout = self.timelines.as_ref().map(|timelines| &timelines.playout);
        match (event, playout) {
            (SessionEvent::Welcomed, _) => {
                self.doctor.suspend();
                self.conclusion = None;
            }
            (SessionEvent::StartOver, _) => self.forget(session, screen),
            (SessionEvent::Snapshot(label, purpose, saved), _) => {
                let frames = label.state.frames;
                let simulation =
                    session.frames().header().zip(saved).and_then(|(header, saved)| {
                        let loaded =
                            Simulation::load(header, Arc::clone(&self.assets), (frames, &saved));
                        loaded
                            .inspect_err(|error| tracing::warn!(%error, "a snapshot is of no use"))
                            .ok()
                    });
                return self.take_snapshot(label, purpose, simulation, session, screen);
            }
            (SessionEvent::StateWanted(ticket, wanted), _) => {
                let origin =
                    self.origin.clone().filter(|(it, _)| wanted == Wanted::State(it.state));
                let origin =
                    origin.map(|(it, saved)| (Found { state: it.state, same: None }, saved));
                session.offer_state(ticket, origin.or_else(|| playout?.trail.find(&wanted)));
            }
            (SessionEvent::Desync(dissent), Some(playout)) => {
                self.doctor.open(dissent, playout, session)
            }
            (SessionEvent::NoEvidence, Some(playout)) => {
                self.doctor.examine(None, &playout.trail, session)
            }
            (SessionEvent::Cleared(frames), _) => {
                self.doctor.dismiss(frames);
                self.conclusion.iter_mut().for_each(|it| it.is_cleared |= it.frames == frames);
            }
            (SessionEvent::Desync(_) | SessionEvent::NoEvidence, None) => {}
        }
        Ok(())
    }

    fn take_snapshot(
        &mut self,
        label: Label,
        purpose: Purpose,
        simulation: Option<Simulation<G>>,
        session: &mut Session,
        screen: &mut Screen<G>,
    ) -> Result<(), Ending> {
        let playout = self.timelines.as_ref().map(|timelines| &timelines.playout);
        match (purpose, simulation, playout) {
            (Purpose::Evidence { same }, theirs, Some(playout)) => {
                self.doctor.examine(theirs.map(|it| (it, same)), &playout.trail, session);
            }
            (Purpose::Repair, Some(simulation), Some(playout)) => {
                self.doctor.repair(simulation, &playout.trail, session);
                self.is_unverified = label.trust == Trust::Unverified;
            }
            (Purpose::Jump, Some(_), Some(playout))
                if playout.simulation.frames() >= label.state.frames => {}
            (Purpose::Jump, Some(simulation), _) => {
                self.simulated_from = simulation.frames();
                self.is_unverified = label.trust == Trust::Unverified;
                self.jump(simulation, session, screen)?;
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
                self.forget(session, screen);
            }
            (Purpose::Evidence { .. } | Purpose::Repair, _, None) => {}
        }
        Ok(())
    }

    /// Goes on from a state that is ahead of ours.
    fn jump(
        &mut self,
        simulation: Simulation<G>,
        session: &mut Session,
        screen: &mut Screen<G>,
    ) -> Result<(), Ending> {
        session.jump(simulation.frames(), |seat| simulation.commands(seat))?;
        match &mut self.timelines {
            Some(timelines) => timelines.replace(simulation, None)?,
            None => {
                self.timelines =
                    Some(Timelines::new(session.seat().number(), simulation, self.desync_memory)?)
            }
        }
        self.replaced(session, screen);
        Ok(())
    }

    fn forget(&mut self, session: &mut Session, screen: &mut Screen<G>) {
        (self.timelines, self.is_unverified) = (None, false);
        screen.cues.forget_before(FrameNumber(u32::MAX));
        self.replaced(session, screen);
    }

    fn replaced(&mut self, session: &mut Session, screen: &mut Screen<G>) {
        self.doctor.discharge(session);
        (self.conclusion, screen.has_jumped) = (None, true);
    }

    /// Runs the confirmed frames that are due. Then it goes on with an open desync, and swaps the
    /// state once there is a right one.
    pub(super) fn advance(
        &mut self,
        turn: Turn,
        session: &mut Session,
        screen: &mut Screen<G>,
    ) -> Result<(), Ending> {
        let Some(timelines) = &mut self.timelines else { return Ok(()) };
        timelines.playout.trail.pin = self.doctor.pin();
        timelines.confirm(turn, session, screen)?;
        match self.doctor.work(turn, &timelines.playout, session)? {
            None => {}
            Some(Cure::State(simulation, _))
                if simulation.frames() > timelines.playout.simulation.frames() =>
            {
                self.jump(simulation, session, screen)?;
            }
            Some(Cure::State(simulation, previous)) => {
                timelines.replace(simulation, previous)?;
                self.replaced(session, screen);
            }
            Some(Cure::StartOver) => {
                session.start_over();
                self.forget(session, screen);
            }
        }
        Ok(())
    }
}
