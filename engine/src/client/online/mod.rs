//! A match on a relay, whether far away or in this process.

mod follower;
mod playout;
mod predictor;
mod timelines;

use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::live::Halt;
use framelock_protocol::message::StateHash;
use framelock_protocol::{InputBytes, Time};

use super::screen::Screen;
use crate::session::{Connector, Session};
use crate::simulation::hash_assets;
use crate::transport::Transport;
use crate::{
    CommandError, ConnectError, Drawing, EncodingError, Ending, FrameNumber, Game, Join, Sight,
    Simulation, Stats, Status, View,
};
use playout::Turn;
use timelines::Timelines;

/// How long a leave waits for commands that are under way, beside a few round trips.
const LANDING_WAIT: Duration = Duration::from_secs(2);
/// How long it then waits for the relay's answer.
const GOODBYE_WAIT: Duration = Duration::from_secs(5);
/// An outage after which "weak signal" becomes "reconnecting".
const RECONNECTING: Duration = Duration::from_millis(1600);
/// Frames by which the relay's clock must be short of its open frame to be counting down.
const COUNTING_DOWN: f64 = 2.0;

pub(super) struct Online<G: Game> {
    pub(super) session: Session,
    assets: Arc<G::Assets>,
    /// `None` until the header has come.
    timelines: Option<Timelines<G>>,
    updated_at: Option<Time>,
    catch_up_budget: Duration,
    loading: Loading,
    last_frame: FrameNumber,
    phase: Phase,
}

#[derive(PartialEq)]
enum Loading {
    InProgress,
    /// The relay is told once the header has come.
    Finished,
    Announced,
}

enum Phase {
    Playing,
    Suspended,
    /// It ends this way when the relay answers, or at this time.
    Leaving(Ending, Time),
    Ended(Ending),
}

impl<G: Game> Online<G> {
    pub(super) fn new(
        transport: Box<dyn Transport>,
        join: &Join,
        assets: Arc<G::Assets>,
    ) -> Result<Self, ConnectError> {
        let request = join.request::<G>(hash_assets::<G>(&assets)?)?;
        Ok(Self {
            session: Session::new(Connector::new(transport, &join.room, join.patience), request),
            assets,
            timelines: None,
            updated_at: None,
            catch_up_budget: join.catch_up_budget,
            loading: if join.loads_itself { Loading::InProgress } else { Loading::Finished },
            last_frame: FrameNumber(u32::MAX),
            phase: Phase::Playing,
        })
    }

    pub(super) fn update(&mut self, input: &G::Input, screen: &mut Screen<G>) {
        self.timelines.iter_mut().for_each(Timelines::begin_update);
        if matches!(self.phase, Phase::Suspended | Phase::Ended(_)) {
            return;
        }
        let now = self.session.now();
        let elapsed = now.since(self.updated_at.replace(now).unwrap_or(now));
        if let Err(ending) = self.work(now, elapsed, input, screen) {
            self.timelines.iter_mut().for_each(Timelines::stop_predicting);
            self.phase = Phase::Ended(match &self.phase {
                // However the goodbye went, the reason for it stands.
                Phase::Leaving(reason, _) => reason.clone(),
                _ => ending,
            });
        }
        screen.messages.append(&mut self.session.messages);
    }

    pub(super) fn command(&mut self, sight: Sight, payload: Vec<u8>) -> Result<(), CommandError> {
        // The relay takes nothing that is meant for after the frame at which we leave.
        let is_in_time = self.session.earliest_landing() <= self.last_frame;
        match self.phase {
            Phase::Playing | Phase::Suspended if is_in_time => self.session.command(sight, payload),
            _ => Err(CommandError::NotPlaying),
        }
    }

    pub(super) fn is_playing(&self) -> bool {
        matches!(self.phase, Phase::Playing)
    }

    pub(super) fn ready(&mut self) {
        if self.loading == Loading::InProgress {
            self.loading = Loading::Finished;
        }
    }

    pub(super) fn set_suspended(&mut self, is_suspended: bool) {
        match (&self.phase, is_suspended) {
            (Phase::Playing, true) => {
                self.session.suspend();
                self.phase = Phase::Suspended;
            }
            (Phase::Suspended, false) => (self.phase, self.updated_at) = (Phase::Playing, None),
            _ => {}
        }
    }

    pub(super) fn leave(&mut self) {
        self.set_suspended(false);
        match self.phase {
            Phase::Playing if self.session.has_connected() => self.say_goodbye(Ending::Left),
            Phase::Playing => self.phase = Phase::Ended(Ending::Left),
            _ => {}
        }
    }

    pub(super) fn leave_at(&mut self, frames: FrameNumber) {
        self.last_frame = frames;
        self.session.leave_at(frames);
    }

    pub(super) fn view(&self, drawing: Drawing) -> Option<View<'_, G>> {
        Some(self.timelines.as_ref()?.view(drawing))
    }

    pub(super) fn stats(&self) -> Stats {
        let mut stats = self.session.stats();
        self.timelines.iter().for_each(|timelines| timelines.add_stats(&mut stats));
        stats
    }

    pub(super) fn status(&self) -> Status {
        match &self.phase {
            Phase::Playing => self.playing_status(self.updated_at.unwrap_or_default()),
            Phase::Suspended => Status::Suspended,
            Phase::Leaving(..) => Status::Leaving,
            Phase::Ended(ending) => Status::Ended(ending.clone()),
        }
    }

    fn playing_status(&self, now: Time) -> Status {
        let (session, closed) = (&self.session, self.session.closed());
        let playout = match (session.outage(now), &self.timelines) {
            _ if session.seat().is_none() => return Status::Connecting,
            (Some(outage), _) if outage < RECONNECTING && session.is_seated() => {
                return Status::WeakSignal;
            }
            (Some(_), _) => return Status::Reconnecting,
            (None, None) => return Status::WaitingForPlayers,
            (None, Some(timelines)) => &timelines.playout,
        };
        let countdown = session.targets(now).map(|targets| f64::from(closed.0) - targets.relay);
        match (session.halt(), countdown) {
            _ if self.loading == Loading::InProgress => Status::Loading,
            _ if playout.is_catching_up() => {
                Status::CatchingUp { done: playout.simulation.frames(), total: closed }
            }
            (Some(Halt::Paused(by, ms)), _) => {
                Status::Paused { by, at_most: Some(Duration::from_millis(ms.into())) }
            }
            (Some(Halt::Awaiting(seat)), _) => Status::WaitingFor(seat),
            (None, Some(frames)) if frames > COUNTING_DOWN || closed.0 == 0 => {
                let seconds = frames / f64::from(playout.simulation.tick_rate().hz());
                Status::Starting(Duration::try_from_secs_f64(seconds).unwrap_or_default())
            }
            _ if closed.0 == 0 => Status::WaitingForPlayers,
            _ => Status::Live,
        }
    }

    fn work(
        &mut self,
        now: Time,
        elapsed: Duration,
        input: &G::Input,
        screen: &mut Screen<G>,
    ) -> Result<(), Ending> {
        self.session.receive(now, elapsed)?;
        match &self.phase {
            Phase::Leaving(ending, deadline) if now >= *deadline => return Err(ending.clone()),
            Phase::Playing => self.play(now, elapsed, input, screen)?,
            _ => {}
        }
        self.session.send(now);
        Ok(())
    }

    fn play(
        &mut self,
        now: Time,
        elapsed: Duration,
        input: &G::Input,
        screen: &mut Screen<G>,
    ) -> Result<(), Ending> {
        let session = &mut self.session;
        let Some((seat, header)) = session.seat().zip(session.header()) else { return Ok(()) };
        let timelines = self.timelines.get_or_insert_with(|| {
            Timelines::new(seat, Simulation::new(header, Arc::clone(&self.assets)))
        });
        match self.loading {
            Loading::InProgress => {
                if let Some((_, reason)) = session.end() {
                    self.say_goodbye(Ending::MatchOver(reason));
                }
                return Ok(());
            }
            Loading::Finished => session.ready(),
            Loading::Announced => {}
        }
        self.loading = Loading::Announced;

        let end = session.end().filter(|&(frames, _)| frames < self.last_frame);
        let last = end.map_or(self.last_frame, |(frames, _)| frames);
        let turn = Turn { now, elapsed, deadline: now + self.catch_up_budget, last };
        timelines.confirm(turn, session, screen)?;
        session.set_caught_up(!timelines.playout.is_catching_up());

        let simulation = &timelines.playout.simulation;
        if let Some(outcome) = simulation.game().outcome() {
            outcome.check().map_err(|invalid| EncodingError(invalid.to_string()))?;
            self.say_goodbye(Ending::Finished(outcome));
        } else if simulation.frames() < last {
            timelines.take_input(turn, session, &screen.encode(input)?);
            timelines.predict(turn, session, screen)?;
        } else {
            self.say_goodbye(end.map_or(Ending::Left, |(_, reason)| Ending::MatchOver(reason)));
        }
        Ok(())
    }

    fn say_goodbye(&mut self, ending: Ending) {
        let state = self.timelines.as_mut().and_then(|timelines| {
            timelines.stop_predicting();
            let simulation = &timelines.playout.simulation;
            Some(StateHash { frames: simulation.frames(), hash: simulation.hash().ok()? })
        });
        let round_trip = self.session.stats().round_trip.unwrap_or_default();
        let (outcome, wait) = match &ending {
            Ending::Finished(outcome) => (Some(outcome.clone()), Duration::ZERO),
            Ending::Left => (None, LANDING_WAIT + 3 * round_trip),
            _ => (None, Duration::ZERO),
        };
        // A strict room need not wait for us meanwhile.
        self.session.hold(&InputBytes::default(), FrameNumber(u32::MAX >> 8));
        let latest = self.session.now() + wait;
        self.session.say_goodbye(state, outcome, latest);
        self.phase = Phase::Leaving(ending, latest + GOODBYE_WAIT);
    }
}

impl<G: Game> Drop for Online<G> {
    fn drop(&mut self) {
        // A game that crashes has not left on purpose, and may want its match back.
        if !std::thread::panicking() {
            self.session.hang_up();
        }
    }
}
