//! The three positions of a match on a relay: inputs ahead, the confirmed picture behind, and
//! the predicted one as near to the inputs as the player allows.

use std::time::Duration;

use framelock_protocol::InputBytes;

use super::follower::Follower;
use super::playout::{Playout, Turn};
use super::predictor::Predictor;
use crate::client::cues::Cues;
use crate::client::screen::Screen;
use crate::client::view::state_for;
use crate::session::Session;
use crate::{Drawing, EncodingError, Ending, FrameNumber, Game, Seat, Simulation, Stats, View};

/// How long after its confirmed frame a cue may still turn up late, and count as fired.
const CUE_GRACE: Duration = Duration::from_millis(250);

pub(super) struct Timelines<G: Game> {
    /// `None` for a spectator or a referee.
    seat: Option<Seat>,
    pub(super) playout: Playout<G>,
    predictor: Option<Predictor<G>>,
    /// The position, in frames, up to which inputs have been taken.
    input_position: f64,
    input_follower: Follower,
    rollbacks: u64,
    rollback_depth: u32,
    expiry: Expiry,
}

/// Once the confirmed timeline is `at` this frame, the cues from `before` that one were wrong.
#[derive(Default)]
struct Expiry {
    at: FrameNumber,
    before: FrameNumber,
}

impl<G: Game> Timelines<G> {
    /// `memory` is the trail's budget.
    pub(super) fn new(
        seat: Option<Seat>,
        simulation: Simulation<G>,
        memory: usize,
    ) -> Result<Self, EncodingError> {
        Ok(Self {
            seat,
            playout: Playout::new(simulation, memory)?,
            predictor: None,
            input_position: 0.0,
            input_follower: Follower::leaping(),
            rollbacks: 0,
            rollback_depth: 0,
            expiry: Expiry::default(),
        })
    }

    /// Gives the confirmed timeline another state, with the game one step before it if known.
    pub(super) fn replace(
        &mut self,
        simulation: Simulation<G>,
        previous: Option<G>,
    ) -> Result<(), EncodingError> {
        match &mut self.predictor {
            Some(it) if simulation.frames() == self.playout.simulation.frames() => it.doubt(),
            predictor => *predictor = None,
        }
        self.playout.replace(simulation, previous)
    }

    pub(super) fn view(&self, drawing: Drawing) -> View<'_, G> {
        let confirmed = self.playout.timeline(drawing);
        let predicted = self.predictor().map_or(confirmed, |it| it.timeline(drawing));
        View {
            seat: self.seat.unwrap_or_default(),
            confirmed,
            predicted,
            dead_reckon: drawing.dead_reckon,
        }
    }

    /// The predictor, unless a fast-forward has passed it.
    fn predictor(&self) -> Option<&Predictor<G>> {
        self.predictor.as_ref().filter(|predictor| predictor.position >= self.playout.position)
    }

    pub(super) fn add_stats(&self, stats: &mut Stats) {
        let hz = f64::from(self.playout.simulation.tick_rate().hz());
        let time = |frames: f64| Duration::try_from_secs_f64(frames / hz).unwrap_or_default();
        let own = self.predictor().map_or(self.playout.position, |predictor| predictor.position);
        stats.input_delay = time(self.input_position - own);
        stats.confirm_delay = time(self.input_position - self.playout.position);
        (stats.rollbacks, stats.rollback_depth) = (self.rollbacks, self.rollback_depth);
    }

    pub(super) fn begin_update(&mut self) {
        self.rollback_depth = 0;
        self.predictor.iter_mut().for_each(Predictor::forget_correction);
    }

    /// Runs the confirmed frames that are due.
    pub(super) fn confirm(
        &mut self,
        turn: Turn,
        session: &mut Session,
        screen: &mut Screen<G>,
    ) -> Result<(), Ending> {
        if let Some(predictor) = &mut self.predictor {
            predictor.check(self.playout.simulation.frames(), session);
        }
        self.playout.advance(turn, session, screen)?;
        screen.cue_events();
        Ok(())
    }

    /// Gives `input` to the frames whose time to be sent has come.
    pub(super) fn take_input(&mut self, turn: Turn, session: &mut Session, input: &InputBytes) {
        let Some(targets) = self.seat.and(session.timing().targets(turn.now)) else { return };
        let (pace, position) = (self.playout.pace(turn.elapsed), self.input_position);
        let followed = self.input_follower.follow(position, targets.input, targets.schedule, pace);
        // A relay that sends no frames may have stopped, and inputs cannot be taken back.
        let limit =
            f64::from(session.frames().closed().0) + targets.input - targets.playout + pace.slack;
        self.input_position = followed.min(limit).max(position);
        session.hold_input(input, state_for(self.input_position));
    }

    /// Runs the predicted frames that are due, after mending any wrong guess.
    pub(super) fn predict(
        &mut self,
        turn: Turn,
        session: &Session,
        screen: &mut Screen<G>,
    ) -> Result<(), Ending> {
        let (playout, Some(seat)) = (&self.playout, self.seat) else { return Ok(()) };
        if screen.drawing.predict == 0 {
            self.predictor = None;
        } else if !playout.is_catching_up() {
            let window = playout.position + f64::from(screen.drawing.predict);
            let position = self.input_position.min(window).min(turn.last.0.into());
            let predictor = self.predictor.get_or_insert_with(|| {
                screen.cues.roll_back();
                Predictor::new(playout)
            });
            let depth = predictor.advance(position, playout, (session, seat), &mut screen.cues)?;
            self.rollbacks += u64::from(depth.is_some());
            self.rollback_depth = depth.unwrap_or(0);
        }
        self.expire_cues(session, &mut screen.cues);
        Ok(())
    }

    /// A cue stays while its command may land, and until the frames that may hold it have run.
    fn expire_cues(&mut self, session: &Session, cues: &mut Cues<G>) {
        let (simulation, received) = (&self.playout.simulation, session.frames().received());
        if simulation.frames() >= self.expiry.at && !self.playout.is_catching_up() {
            cues.forget_before(self.expiry.before);
            let before = received.back(simulation.tick_rate().frames_in(CUE_GRACE));
            let before = session.seat().oldest_command().map_or(before, |frame| frame.min(before));
            self.expiry = Expiry { at: received, before };
        }
    }

    /// From here on the confirmed timeline is the only one, so that the last picture is true.
    pub(super) fn stop_predicting(&mut self) {
        self.predictor = None;
    }
}
