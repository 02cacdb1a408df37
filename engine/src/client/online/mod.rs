//! A match on a relay, whether far away or in this process.

mod doctor;
mod follower;
mod leaving;
mod playout;
mod predictor;
mod states;
mod timelines;
mod trail;

use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::live::Halt;

use super::screen::Screen;
use crate::session::{Connector, Session, SessionEvent};
use crate::simulation::hash_assets;
use crate::transport::Transport;
use crate::{
    CommandError, ConnectError, Desync, Drawing, EncodingError, Ending, FrameNumber, Game, Join,
    Sight, Stats, Status, View,
};
use playout::Turn;
use states::States;
use timelines::Timelines;

/// An outage after which "weak signal" becomes "reconnecting".
const RECONNECTING: Duration = Duration::from_millis(1600);
/// Frames by which the relay's clock must be short of its open frame to be counting down.
const COUNTING_DOWN: f64 = 2.0;

pub(super) struct Online<G: Game> {
    pub(super) session: Session,
    states: States<G>,
    updated_at: Option<Time>,
    catch_up_budget: Duration,
    loading: Loading,
    last_frame: FrameNumber,
    /// Since when it has stood at its last state with the relay in reach, and how it will end.
    concluding: Option<(Time, Ending)>,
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
        let mut connector = Connector::new(transport, &join.room, join.patience);
        if let Some(claims) = join.claims()? {
            connector.pin_key(claims.relay_key().map_err(ConnectError::Token)?);
        }
        Ok(Self {
            session: Session::new(connector, request, join.takes_snapshots),
            states: States::new(join, assets),
            concluding: None,
            updated_at: None,
            catch_up_budget: join.catch_up_budget,
            loading: if join.loads_itself { Loading::InProgress } else { Loading::Finished },
            last_frame: FrameNumber(u32::MAX),
            phase: Phase::Playing,
        })
    }

    pub(super) fn update(&mut self, input: &G::Input, screen: &mut Screen<G>) {
        self.states.timelines.iter_mut().for_each(Timelines::begin_update);
        if matches!(self.phase, Phase::Suspended | Phase::Ended(_)) {
            return;
        }
        let now = self.session.now();
        let elapsed = now.since(self.updated_at.replace(now).unwrap_or(now));
        if let Err(ending) = self.work(now, elapsed, input, screen) {
            self.states.timelines.iter_mut().for_each(Timelines::stop_predicting);
            self.phase = Phase::Ended(match (&self.phase, &self.concluding, &ending) {
                // However the goodbye went, the reason for it stands.
                (Phase::Leaving(reason, _), ..)
                | (_, Some((_, reason)), Ending::Unreachable(_) | Ending::Refused(_)) => {
                    reason.clone()
                }
                _ => ending,
            });
        }
        screen.messages.extend(self.session.take_side_messages());
    }

    pub(super) fn command(&mut self, sight: Sight, payload: Vec<u8>) -> Result<(), CommandError> {
        // The relay takes nothing that is meant for after the frame at which we leave.
        let is_in_time =
            self.session.earliest_landing() <= self.last_frame && self.concluding.is_none();
        match self.phase {
            _ if !self.session.holder().is_player() => Err(CommandError::NotAPlayer),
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

    pub(super) fn view(&self, drawing: Drawing) -> Option<View<'_, G>> {
        Some(self.states.timelines.as_ref()?.view(drawing))
    }

    pub(super) fn stats(&self) -> Stats {
        let States { simulated_from, is_unverified, .. } = self.states;
        let mut stats = Stats { simulated_from, is_unverified, ..self.session.stats() };
        self.states.timelines.iter().for_each(|timelines| timelines.add_stats(&mut stats));
        stats
    }

    pub(super) fn desyncs(&self) -> &[Desync] {
        &self.states.doctor.desyncs
    }

    pub(super) fn status(&self) -> Status {
        match &self.phase {
            Phase::Playing if self.concluding.is_some() => Status::Leaving,
            Phase::Playing => self.playing_status(self.updated_at.unwrap_or_default()),
            Phase::Suspended => Status::Suspended,
            Phase::Leaving(..) => Status::Leaving,
            Phase::Ended(ending) => Status::Ended(ending.clone()),
        }
    }

    fn playing_status(&self, now: Time) -> Status {
        let (session, closed) = (&self.session, self.session.frames().closed());
        if let (Some((done, total)), None) = (session.download(), session.outage(now)) {
            return Status::Downloading { done, total };
        }
        let has_begun = session.frames().has_begun();
        let playout = match (session.outage(now), &self.states.timelines) {
            _ if !session.is_admitted() => return Status::Connecting,
            (Some(outage), _) if outage < RECONNECTING && session.is_seated() => {
                return Status::WeakSignal;
            }
            (Some(_), _) => return Status::Reconnecting,
            (None, None) => return Status::WaitingForPlayers,
            (None, Some(timelines)) => &timelines.playout,
        };
        let countdown =
            session.timing().targets(now).map(|targets| f64::from(closed.0) - targets.relay);
        match (session.timing().halt(), countdown) {
            _ if self.loading == Loading::InProgress => Status::Loading,
            _ if playout.is_catching_up() => {
                Status::CatchingUp { done: playout.simulation.frames(), total: closed }
            }
            (Some(Halt::Paused(by, ms)), _) => {
                Status::Paused { by, at_most: Some(Duration::from_millis(ms.into())) }
            }
            (Some(Halt::Held), _) => Status::Held,
            (Some(Halt::Awaiting(seat)), _) => Status::WaitingFor(seat),
            (None, Some(frames)) if frames > COUNTING_DOWN || !has_begun => {
                let seconds = frames / f64::from(playout.simulation.tick_rate().hz());
                Status::Starting(Duration::try_from_secs_f64(seconds).unwrap_or_default())
            }
            _ if !has_begun => Status::WaitingForPlayers,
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
        let Self { session, states, phase, .. } = self;
        session.receive(now, elapsed, |session, event| match phase {
            // The state that the goodbye named is the last one.
            Phase::Leaving(..) if !matches!(event, SessionEvent::StateWanted(..)) => Ok(()),
            _ => states.handle_event(session, event, screen),
        })?;
        let is_worth_waiting = self.is_worth_waiting(now);
        match &mut self.phase {
            Phase::Leaving(_, deadline) if is_worth_waiting => {
                *deadline = now + leaving::GOODBYE_WAIT
            }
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
        self.states.begin(session)?;
        if self.states.timelines.is_none() || self.loading == Loading::InProgress {
            // Without a state, only a match that never began leaves nothing to wait for.
            let has_frames = session.frames().has_begun();
            match session.frames().end() {
                Some(_) if has_frames && self.loading != Loading::InProgress => {}
                Some((_, reason)) => self.say_goodbye(Ending::MatchOver(reason)),
                None => {}
            }
            return Ok(());
        }
        if std::mem::replace(&mut self.loading, Loading::Announced) == Loading::Finished {
            session.ready();
        }

        let end = session.frames().end().filter(|&(frames, _)| frames < self.last_frame);
        let last = end.map_or(self.last_frame, |(frames, _)| frames);
        let turn = Turn { now, elapsed, deadline: now + self.catch_up_budget, last };
        self.states.advance(turn, session, screen)?;
        let Some(timelines) = &mut self.states.timelines else { return Ok(()) };
        session.set_caught_up(!timelines.playout.is_catching_up());

        let simulation = &timelines.playout.simulation;
        if let Some(outcome) = simulation.game().outcome() {
            outcome.check().map_err(|invalid| EncodingError(invalid.to_string()))?;
            self.conclude(turn, Ending::Finished(outcome))
        } else if simulation.frames() < last {
            (self.concluding, self.states.conclusion) = (None, None);
            timelines.take_input(turn, session, &screen.encode(input)?);
            timelines.predict(turn, session, screen)
        } else {
            self.conclude(turn, end.map_or(Ending::Left, |(_, reason)| Ending::MatchOver(reason)))
        }
    }
}
