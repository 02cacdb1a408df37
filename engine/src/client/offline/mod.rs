//! A match with no network: played alone, or watched from a recording. Time is the client's own.

mod local;
mod replay_file;
#[cfg(test)]
mod tests;

use std::time::Duration;

use web_time::Instant;

use super::context::UpdateContext;
use super::scene::{Blend, Scene, state_for};
use super::state_history::StateHistory;
use crate::match_state::MatchState;
use crate::replay::ReplayRunner;
use crate::rules::Rules;
use crate::{
    Audience, CommandError, ConnectError, Drawing, Ending, FrameNumber, Header, Join, MessageError,
    PauseError, Replay, ReplayError, Seat, SideMessage, Sight, Stats, Status,
};
use local::LocalMatch;

/// The most time that one update makes up. After a longer hitch the match was simply stopped.
const MAX_ELAPSED: Duration = Duration::from_millis(250);

pub(super) struct Offline<R: Rules> {
    source: Source<R>,
    previous: R::State,
    /// The drawn time in frames.
    position: f64,
    speed: f64,
    /// Whether there was a seek since the last update.
    has_jumped: bool,
    /// What is left of the countdown.
    countdown: Duration,
    updated_at: Option<Instant>,
    last_frame: FrameNumber,
    is_loading: bool,
    is_paused: bool,
    is_suspended: bool,
    is_leaving: bool,
    ending: Option<Ending>,
    /// What the player said, on its way back to them.
    messages: Vec<SideMessage>,
}

enum Source<R: Rules> {
    Played(Box<LocalMatch<R>>),
    Recorded(Box<ReplayRunner<R>>),
}

impl<R: Rules> Source<R> {
    fn state(&self) -> &MatchState<R> {
        match self {
            Self::Played(local) => local.state(),
            Self::Recorded(runner) => runner.state(),
        }
    }

    fn seats(&self) -> &[Seat] {
        match self {
            Self::Played(local) => local.seats(),
            Self::Recorded(_) => &[Seat(0)],
        }
    }

    fn step(&mut self, cx: &mut UpdateContext<R>) -> Result<(), Ending> {
        let runner = match self {
            Self::Played(local) => return local.step(&mut cx.events),
            Self::Recorded(runner) => runner,
        };
        runner.review_shots(cx.events.wants_reviews());
        let stepped = runner.step();
        cx.events.extend_from(runner.events());
        match stepped {
            Ok(true) => Ok(()),
            Ok(false) => {
                Err(runner.replay().end_reason().map_or(Ending::CutShort, Ending::MatchOver))
            }
            Err(ReplayError::Encoding(error)) => Err(error.into()),
            Err(ReplayError::Panicked(panic)) => Err(Ending::Panicked(panic)),
            Err(_) => Err(Ending::Diverged(runner.state().frames())),
        }
    }
}

impl<R: Rules> Offline<R> {
    pub(super) fn play(join: &Join, rules: &R) -> Result<Self, ConnectError> {
        let local = LocalMatch::new(join, rules)?;
        let countdown = local.header().settings.countdown();
        let mut offline = Self::new(Source::Played(Box::new(local)));
        (offline.countdown, offline.is_loading) = (countdown, join.waits_for_loading);
        Ok(offline)
    }

    pub(super) fn watch(runner: ReplayRunner<R>) -> Self {
        Self::new(Source::Recorded(Box::new(runner)))
    }

    fn new(source: Source<R>) -> Self {
        Self {
            previous: source.state().game().clone(),
            position: source.state().frames().0.into(),
            source,
            speed: 1.0,
            has_jumped: false,
            countdown: Duration::ZERO,
            updated_at: None,
            last_frame: FrameNumber(u32::MAX),
            is_loading: false,
            is_paused: false,
            is_suspended: false,
            is_leaving: false,
            ending: None,
            messages: Vec::new(),
        }
    }

    pub(super) fn update(&mut self, inputs: &[R::Input], cx: &mut UpdateContext<R>) {
        let now = Instant::now();
        let elapsed = now - self.updated_at.replace(now).unwrap_or(now);
        self.advance(elapsed, inputs, cx);
    }

    fn advance(&mut self, elapsed: Duration, inputs: &[R::Input], cx: &mut UpdateContext<R>) {
        cx.messages.append(&mut self.messages);
        cx.has_jumped = std::mem::take(&mut self.has_jumped);
        if self.ending.is_none()
            && let Err(ending) = self.run(elapsed.min(MAX_ELAPSED), inputs, cx)
        {
            self.end(ending);
        }
        cx.cue_events();
    }

    fn run(
        &mut self,
        elapsed: Duration,
        inputs: &[R::Input],
        cx: &mut UpdateContext<R>,
    ) -> Result<(), Ending> {
        if !(self.is_loading || self.is_paused || self.is_suspended) {
            self.position +=
                elapsed.saturating_sub(self.countdown).as_secs_f64() * self.hz() * self.speed;
            self.countdown = self.countdown.saturating_sub(elapsed);
        }
        if let Source::Played(local) = &mut self.source {
            local.hold_inputs(cx.encode(inputs)?);
        }
        let goal = state_for(self.position);
        loop {
            let state = self.source.state();
            if let Some(outcome) = state.checked_outcome()? {
                return Err(Ending::Finished(outcome));
            }
            let frames = state.frames();
            let has_commands = matches!(&self.source, Source::Played(it) if it.has_commands());
            if frames >= self.last_frame || (self.is_leaving && !has_commands) {
                return Err(Ending::Left);
            }
            if frames >= goal && !self.is_leaving {
                return Ok(());
            }
            if frames + 1 == goal {
                self.previous.clone_from(state.game());
            }
            self.source.step(cx)?;
        }
    }

    fn end(&mut self, ending: Ending) {
        if let Source::Played(local) = &mut self.source {
            local.finish(&ending);
            // A half-stepped game must not be drawn.
            if let Ending::Panicked(_) = ending {
                local.game_mut().clone_from(&self.previous);
            }
        }
        let state = self.source.state();
        self.previous.clone_from(state.game());
        (self.position, self.ending) = (state.frames().0.into(), Some(ending));
    }

    fn is_playing(&self) -> bool {
        !self.is_leaving && self.ending.is_none()
    }

    pub(super) fn ready(&mut self) {
        self.is_loading = false;
    }

    pub(super) fn set_paused(&mut self, is_paused: bool) -> Result<(), PauseError> {
        if !self.is_playing() {
            return Err(PauseError::NotPlaying);
        }
        if let (Source::Played(local), true) = (&self.source, is_paused) {
            self.countdown = local.header().settings.countdown();
        }
        self.is_paused = is_paused;
        Ok(())
    }

    pub(super) fn set_suspended(&mut self, is_suspended: bool) {
        if std::mem::replace(&mut self.is_suspended, is_suspended) {
            self.updated_at = None;
        }
    }

    pub(super) fn leave(&mut self) {
        self.is_leaving = true;
    }

    pub(super) fn leave_at(&mut self, frames: FrameNumber) {
        self.last_frame = frames;
    }

    pub(super) fn is_replay(&self) -> bool {
        matches!(self.source, Source::Recorded(_))
    }

    pub(super) fn seek(&mut self, frames: FrameNumber) -> Result<(), ReplayError> {
        let Source::Recorded(runner) = &mut self.source else { return Ok(()) };
        let sought = runner.seek(frames);
        self.previous.clone_from(runner.state().game());
        self.position = runner.state().frames().0.into();
        (self.ending, self.is_leaving, self.has_jumped) = (None, false, true);
        // The time that the seek took must not be played.
        self.updated_at = None;
        sought
    }

    pub(super) fn speed(&self) -> f64 {
        self.speed
    }

    pub(super) fn set_speed(&mut self, speed: f64) {
        self.speed = speed;
    }

    pub(super) fn command(
        &mut self,
        player: usize,
        sight: Sight,
        payload: Vec<u8>,
    ) -> Result<(), CommandError> {
        let is_playing = self.is_playing() && self.source.state().frames() < self.last_frame;
        match &mut self.source {
            _ if !is_playing => Err(CommandError::NotPlaying),
            Source::Played(local) => local.command(player, sight, payload),
            Source::Recorded(..) => Ok(()),
        }
    }

    pub(super) fn say(&mut self, audience: Audience, bytes: &[u8]) -> Result<(), MessageError> {
        if !self.is_playing() {
            return Err(MessageError::NotConnected);
        }
        if let Source::Played(local) = &self.source
            && let seat = local.seats()[0]
            && let Some(player) = &local.header().players[seat.index()]
            && local.seats().iter().any(|&to| audience.includes(to, true))
        {
            let (name, bytes) = (player.name.clone(), bytes.to_vec());
            self.messages.push(SideMessage { seat, name, audience, bytes });
        }
        Ok(())
    }

    pub(super) fn status(&self) -> Status {
        match &self.ending {
            Some(ending) => Status::Ended(ending.clone()),
            None if self.is_leaving => Status::Leaving,
            None if self.is_suspended => Status::Suspended,
            None if self.is_loading => Status::Loading,
            None if self.is_paused => Status::Paused { by: self.seats()[0], at_most: None },
            None if !self.countdown.is_zero() => Status::Starting(self.countdown),
            None => Status::Live,
        }
    }

    pub(super) fn scene(&self, drawing: Drawing) -> Scene<'_, R> {
        let blend = || Blend::new(&self.previous, self.source.state(), self.position, drawing);
        Scene { seats: self.seats(), confirmed: blend(), predicted: blend(), dead_reckon: false }
    }

    pub(super) fn seats(&self) -> &[Seat] {
        self.source.seats()
    }

    /// The recent past of a match that is played, and the state that it leads to.
    pub(super) fn history(&self) -> Option<(&StateHistory, &MatchState<R>)> {
        let Source::Played(local) = &self.source else { return None };
        Some((local.history(), local.state()))
    }

    pub(super) fn command_counts(&self, player: usize) -> (u64, u64) {
        if let Source::Played(local) = &self.source { local.command_counts(player) } else { (0, 0) }
    }

    pub(super) fn header(&self) -> &Header {
        match &self.source {
            Source::Played(local) => local.header(),
            Source::Recorded(runner) => runner.replay().header(),
        }
    }

    pub(super) fn stats(&self) -> Stats {
        let simulated_from = match &self.source {
            Source::Played(local) => local.header().first_frame(),
            Source::Recorded(runner) => runner.simulated_from(),
        };
        Stats { frames_received: self.source.state().frames(), simulated_from, ..Stats::default() }
    }

    pub(super) fn recording(&self) -> Option<Replay> {
        match &self.source {
            Source::Played(local) => local.recording(),
            Source::Recorded(runner) => Some(runner.replay().clone()),
        }
    }

    fn hz(&self) -> f64 {
        self.source.state().tick_rate().hz().into()
    }
}

impl<R: Rules> Drop for Offline<R> {
    fn drop(&mut self) {
        // After a panic the state may be half stepped, and its hash would be false.
        if self.ending.is_none() && !std::thread::panicking() {
            self.end(Ending::Left);
        }
    }
}
