//! Running ahead of the confirmed timeline on guessed frames, and mending wrong guesses.
//!
//! The guess is that nobody else does anything new. It is written as the relay would write that
//! frame, so it was right exactly when the real frame has the same bytes.

use std::collections::VecDeque;

use super::playout::Playout;
use crate::client::cues::Cues;
use crate::client::view::state_for;
use crate::session::Session;
use crate::{Correction, Drawing, Ending, Events, FrameNumber, Game, Seat, Simulation, Timeline};

pub(super) struct Predictor<G: Game> {
    simulation: Simulation<G>,
    previous: G,
    /// The drawn time in frames. The simulation is at the next whole frame.
    pub(super) position: f64,
    /// The simulation's last frames, as far as they have not arrived.
    guesses: VecDeque<Vec<u8>>,
    is_wrong: bool,
    /// The simulation that the last rollback replaced. Its memory serves the next one.
    discarded: Simulation<G>,
    /// If this update rolled back: where the new state at the discarded one's frame is.
    corrected: Option<Place<G>>,
    events: Events<G>,
}

enum Place<G> {
    Current,
    Previous,
    Earlier(G),
}

impl<G: Game> Predictor<G> {
    pub(super) fn new(playout: &Playout<G>) -> Self {
        Self {
            simulation: playout.simulation.clone(),
            previous: playout.previous.clone(),
            position: playout.position,
            guesses: VecDeque::new(),
            is_wrong: false,
            discarded: playout.simulation.clone(),
            corrected: None,
            events: Events::new(),
        }
    }

    pub(super) fn timeline(&self, drawing: Drawing) -> Timeline<'_, G> {
        let correction = self.corrected.as_ref().map(|place| Correction {
            before: self.discarded.game(),
            after: match place {
                Place::Current => self.simulation.game(),
                Place::Previous => &self.previous,
                Place::Earlier(state) => state,
            },
        });
        Timeline {
            correction,
            ..Timeline::new(&self.previous, &self.simulation, self.position, drawing)
        }
    }

    /// The confirmed state was replaced, so whatever was built on it is wrong.
    pub(super) fn doubt(&mut self) {
        self.is_wrong = true;
    }

    pub(super) fn forget_correction(&mut self) {
        self.corrected = None;
    }

    /// Compares the guesses with the frames that have arrived, before the confirmed timeline,
    /// which is at `confirmed`, takes them.
    pub(super) fn check(&mut self, confirmed: FrameNumber, session: &Session) {
        let first_guess = self.simulation.frames().back(self.guesses.len() as u32);
        for frame in session.frames().waiting().skip(first_guess.since(confirmed) as usize) {
            let Some(guess) = self.guesses.pop_front() else { break };
            self.is_wrong |= guess != frame;
        }
    }

    /// Goes on to `position`. Returns how many frames it ran again, if a guess was wrong.
    pub(super) fn advance(
        &mut self,
        position: f64,
        playout: &Playout<G>,
        (session, seat): (&Session, Seat),
        cues: &mut Cues<G>,
    ) -> Result<Option<u32>, Ending> {
        let (confirmed, reached) = (playout.simulation.frames(), self.simulation.frames());
        self.position = position.max(self.position).max(playout.position);
        let goal = state_for(self.position);
        let was_wrong = std::mem::take(&mut self.is_wrong);
        if was_wrong || reached < confirmed {
            std::mem::swap(&mut self.simulation, &mut self.discarded);
            self.simulation.clone_from(&playout.simulation);
            if goal == confirmed {
                self.previous.clone_from(&playout.previous);
            }
            self.guesses.clear();
            cues.roll_back();
        }

        let ahead = self.simulation.frames().since(confirmed);
        let mut arrived = session.frames().waiting().skip(ahead as usize);
        loop {
            let frames = self.simulation.frames();
            let is_over = self.simulation.game().outcome().is_some();
            if was_wrong && frames == reached {
                self.corrected = Some(match goal.since(frames) {
                    0 => Place::Current,
                    1 if !is_over => Place::Previous,
                    _ => Place::Earlier(self.simulation.game().clone()),
                });
            }
            if frames >= goal {
                break;
            }
            if is_over || frames + 1 == goal {
                self.previous.clone_from(self.simulation.game());
            }
            if is_over {
                self.position = frames.0.into();
                break;
            }
            self.step(arrived.next(), session, seat)?;
            self.events.list.drain(..).for_each(|event| cues.predict(event));
        }
        Ok(was_wrong.then_some(reached.since(confirmed)))
    }

    fn step(&mut self, frame: Option<&[u8]>, session: &Session, seat: Seat) -> Result<(), Ending> {
        let simulation = &mut self.simulation;
        if let Some(frame) = frame {
            return Ok(simulation.step(frame, &mut self.events)?);
        }
        let (input, commands) =
            session.seat().given(simulation.frames(), simulation.commands(seat));
        let mut guess = Vec::new();
        // Whoever predicts has caught up, though no frame may have said so yet.
        simulation.write_frame(seat, input, commands, &mut guess);
        simulation.step(&guess, &mut self.events)?;
        self.guesses.push_back(guess);
        Ok(())
    }
}
