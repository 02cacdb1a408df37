//! A match on a relay, whether remote or hosted in this process.

mod desync_recovery;
mod final_state;
mod playout;
mod predictor;
mod slew;
mod state_sync;
mod status;
mod timelines;

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::message::ToRelay;

use super::context::UpdateContext;
use super::scene::Scene;
use super::state_history::StateHistory;
use crate::match_state::MatchState;
use crate::rules::Rules;
use crate::session::{Connector, Session, SessionEvent};
use crate::transport::Transport;
use crate::{
    Audience, CommandError, ConnectError, Desync, Drawing, EndReason, Ending, FrameNumber, Join,
    MessageError, PauseError, Sight, Stats, Status,
};
use final_state::FinalState;
use playout::UpdateBudget;
use state_sync::StateSync;
use status::playing_status;
use timelines::Timelines;

/// How long a leave waits for commands that are under way, beside a few round trips.
const LANDING_WAIT: Duration = Duration::from_secs(2);
/// How long it then waits for the relay's answer.
const GOODBYE_WAIT: Duration = Duration::from_secs(5);

pub(super) struct Online<R: Rules> {
    session: Session,
    sync: StateSync<R>,
    updated_at: Option<Time>,
    catch_up_budget: Duration,
    loading: Loading,
    last_frame: FrameNumber,
    final_state: FinalState,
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
    /// It ends this way when the relay answers, or at this time on the awake clock.
    Leaving(Ending, Time),
    Ended(Ending),
}

impl<R: Rules> Online<R> {
    pub(super) fn new(
        transport: Box<dyn Transport>,
        join: &Join,
        rules: R,
    ) -> Result<Self, ConnectError> {
        let request = join.request(&rules)?;
        request.check_size()?;
        let mut connector = Connector::new(transport, &join.room, join.connect_timeout);
        if let Some(claims) = join.claims()? {
            connector.pin_key(claims.relay_key().map_err(ConnectError::Token)?);
        }
        Ok(Self {
            session: Session::new(connector, request, join.takes_snapshots),
            sync: StateSync::new(join, rules),
            final_state: FinalState::default(),
            updated_at: None,
            catch_up_budget: join.catch_up_budget,
            loading: if join.waits_for_loading { Loading::InProgress } else { Loading::Finished },
            last_frame: FrameNumber(u32::MAX),
            phase: Phase::Playing,
        })
    }

    pub(super) fn update(&mut self, inputs: &[R::Input], cx: &mut UpdateContext<R>) {
        self.sync.timelines_mut().into_iter().for_each(Timelines::begin_update);
        if matches!(self.phase, Phase::Suspended | Phase::Ended(_)) {
            return;
        }
        let now = self.session.now();
        let elapsed = now.since(self.updated_at.replace(now).unwrap_or(now));
        if let Err(ending) = self.try_update(now, elapsed, inputs, cx) {
            self.sync.stop_predicting();
            self.phase = Phase::Ended(match (&self.phase, self.final_state.ending(), &ending) {
                // A client that was leaving keeps its reason, however the goodbye went.
                (Phase::Leaving(reason, _), ..)
                | (_, Some(reason), Ending::Unreachable(_) | Ending::Refused(_)) => reason.clone(),
                _ => ending,
            });
        }
        cx.messages.extend(self.session.take_side_messages());
    }

    pub(super) fn command(
        &mut self,
        player: usize,
        sight: Sight,
        payload: Vec<u8>,
    ) -> Result<(), CommandError> {
        // The relay takes nothing that is meant for after the frame at which we leave.
        let is_in_time = self.session.earliest_landing() <= self.last_frame
            && self.final_state.ending().is_none();
        match self.phase {
            _ if !self.session.holder().is_player() => Err(CommandError::NotAPlayer),
            Phase::Playing | Phase::Suspended if is_in_time => {
                self.session.command(player, sight, payload)
            }
            _ => Err(CommandError::NotPlaying),
        }
    }

    pub(super) fn say(&mut self, audience: Audience, bytes: &[u8]) -> Result<(), MessageError> {
        match self.phase {
            Phase::Playing => self.session.say(audience, bytes),
            _ => Err(MessageError::NotConnected),
        }
    }

    pub(super) fn set_paused(&mut self, is_paused: bool) -> Result<(), PauseError> {
        match self.phase {
            Phase::Playing => self.session.set_paused(is_paused),
            _ => Err(PauseError::NotPlaying),
        }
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

    pub(super) fn session(&self) -> &Session {
        &self.session
    }

    pub(super) fn scene(&self, drawing: Drawing) -> Option<Scene<'_, R>> {
        Some(self.sync.timelines()?.scene(drawing))
    }

    /// The recent past, and the confirmed state that it leads to.
    pub(super) fn history(&self) -> Option<(&StateHistory, &MatchState<R>)> {
        self.sync.timelines().map(|it| (it.playout().history(), it.playout().state()))
    }

    pub(super) fn stats(&self) -> Stats {
        let mut stats = self.session.stats();
        self.sync.add_stats(&mut stats);
        stats
    }

    pub(super) fn desyncs(&self) -> &[Desync] {
        self.sync.recovery().desyncs()
    }

    pub(super) fn status(&self) -> Status {
        match &self.phase {
            Phase::Playing if self.final_state.ending().is_some() => Status::Leaving,
            Phase::Playing => playing_status(
                self.updated_at.unwrap_or_default(),
                &self.session,
                self.sync.timelines().map(Timelines::playout),
                self.loading == Loading::InProgress,
            ),
            Phase::Suspended => Status::Suspended,
            Phase::Leaving(..) => Status::Leaving,
            Phase::Ended(ending) => Status::Ended(ending.clone()),
        }
    }

    fn try_update(
        &mut self,
        now: Time,
        elapsed: Duration,
        inputs: &[R::Input],
        cx: &mut UpdateContext<R>,
    ) -> Result<(), Ending> {
        let Self { session, sync, final_state, phase, .. } = self;
        session.receive(now, elapsed, |session, event| {
            match (&phase, &event) {
                (_, SessionEvent::StateWanted(..)) => {}
                // The goodbye has named our last state, so nothing may change it.
                (Phase::Leaving(..), _) => return Ok(()),
                (_, SessionEvent::Welcomed) => final_state.forget_report(),
                (_, &SessionEvent::Cleared(frames)) => final_state.handle_cleared(frames),
                _ => {}
            }
            sync.handle_event(session, event, cx)
        })?;
        if cx.has_jumped {
            final_state.forget_report();
        }
        let (is_worth_waiting, awake) = (self.is_worth_waiting(), self.session.awake());
        match &mut self.phase {
            Phase::Leaving(_, deadline) if is_worth_waiting => *deadline = awake + GOODBYE_WAIT,
            Phase::Leaving(ending, deadline) if awake >= *deadline => return Err(ending.clone()),
            Phase::Playing => match self.play(now, elapsed, inputs, cx) {
                Err(Ending::Panicked(panic)) => {
                    self.session.report_panic(&panic);
                    self.say_goodbye(Ending::Panicked(panic));
                }
                played => played?,
            },
            _ => {}
        }
        self.session.send(now);
        Ok(())
    }

    fn play(
        &mut self,
        now: Time,
        elapsed: Duration,
        inputs: &[R::Input],
        cx: &mut UpdateContext<R>,
    ) -> Result<(), Ending> {
        let session = &mut self.session;
        self.sync.begin(session)?;
        if self.sync.timelines().is_none() || self.loading == Loading::InProgress {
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
        let budget = UpdateBudget { now, elapsed, deadline: now + self.catch_up_budget, last };
        self.sync.advance(budget, session, cx)?;
        if cx.has_jumped {
            self.final_state.forget_report();
        }
        let Some(timelines) = self.sync.timelines_mut() else { return Ok(()) };
        session.set_caught_up(!timelines.playout().is_catching_up());

        let state = timelines.playout().state();
        if let Some(outcome) = state.checked_outcome()? {
            self.conclude(budget, Ending::Finished(outcome))
        } else if state.frames() < last {
            self.final_state = FinalState::default();
            timelines.take_input(budget, session, &cx.encode(inputs)?);
            timelines.predict(budget, session, cx)
        } else {
            self.conclude(budget, end.map_or(Ending::Left, |(_, reason)| Ending::MatchOver(reason)))
        }
    }

    /// Holds still at the last state, reports it, and says goodbye once the relay has cleared it.
    fn conclude(&mut self, budget: UpdateBudget, ending: Ending) -> Result<(), Ending> {
        let Some(timelines) = self.sync.timelines_mut() else { return Ok(()) };
        timelines.stop_predicting();
        timelines.take_input(budget, &mut self.session, &[]);
        if !self.final_state.is_reported() && self.session.is_seated() {
            let state = timelines.playout_mut().save_state()?;
            let outcome = timelines.playout().state().outcome();
            self.session.send_once(&ToRelay::Conclude { state, outcome });
            self.final_state.handle_reported(state.frames);
        }
        self.final_state.stop(self.session.awake(), ending.clone(), self.is_worth_waiting());
        if self.final_state.may_leave(self.session.awake(), self.sync.repair_transfer_time()) {
            self.say_goodbye(ending);
        }
        Ok(())
    }

    /// Whether the relay is out of reach, and may come back for the end of the match.
    fn is_worth_waiting(&self) -> bool {
        self.final_state.ending().is_some()
            && self.session.outage().is_some()
            && !matches!(self.session.frames().end(), Some((_, EndReason::HostLeft)))
    }

    fn say_goodbye(&mut self, ending: Ending) {
        self.sync.stop_predicting();
        let state = self.sync.timelines().and_then(|it| it.playout().state().state_hash().ok());
        let round_trip = self.session.timing().round_trip().unwrap_or_default();
        let (outcome, wait) = match &ending {
            Ending::Finished(outcome) => (Some(outcome.clone()), Duration::ZERO),
            Ending::Left => (None, LANDING_WAIT + 3 * round_trip),
            _ => (None, Duration::ZERO),
        };
        // A strict room need not wait for us meanwhile.
        if self.session.holder().is_player() {
            self.session.hold_inputs(&[], FrameNumber(u32::MAX >> 8));
        }
        let latest = self.session.awake() + wait;
        self.session.say_goodbye(state, outcome, latest);
        self.phase = Phase::Leaving(ending, latest + GOODBYE_WAIT);
    }
}

impl<R: Rules> Drop for Online<R> {
    fn drop(&mut self) {
        // A game that crashes has not left on purpose, and may want its match back.
        if !std::thread::panicking() {
            self.session.hang_up();
        }
    }
}
