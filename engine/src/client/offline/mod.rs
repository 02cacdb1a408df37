//! A match with no relay: played alone, or watched from a recording. Time is the client's own.

mod controls;
mod solo;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;

use super::screen::Screen;
use super::view::state_for;
use crate::{
    Audience, CommandError, ConnectError, Drawing, EncodingError, Ending, FrameNumber, Game,
    Header, Join, Playback, Replay, ReplayError, Seat, SideMessage, Sight, Simulation, Stats,
    Status, Timeline, View,
};
pub use controls::ReplayControls;
use solo::Solo;

/// The most time that one update makes up. After a longer hitch the match was simply stopped.
const MAX_ELAPSED: Duration = Duration::from_millis(250);

pub(super) struct Offline<G: Game> {
    source: Source<G>,
    previous: G,
    /// The drawn time in frames.
    position: f64,
    speed: f64,
    /// Whether there was a seek since the last update.
    has_jumped: bool,
    /// What is left of the countdown.
    countdown: Duration,
    updated_at: Option<Instant>,
    pub(super) last_frame: FrameNumber,
    pub(super) is_loading: bool,
    is_paused: bool,
    is_suspended: bool,
    is_leaving: bool,
    ending: Option<Ending>,
    /// What the player said, on its way back to them.
    messages: Vec<SideMessage>,
}

enum Source<G: Game> {
    Played(Box<Solo<G>>),
    Recorded(Box<Playback<G>>),
}

impl<G: Game> Source<G> {
    fn simulation(&self) -> &Simulation<G> {
        match self {
            Self::Played(solo) => &solo.simulation,
            Self::Recorded(playback) => playback.simulation(),
        }
    }

    fn seat(&self) -> Seat {
        match self {
            Self::Played(solo) => solo.seat,
            Self::Recorded(_) => Seat(0),
        }
    }

    fn step(&mut self, screen: &mut Screen<G>) -> Result<(), Ending> {
        let playback = match self {
            Self::Played(solo) => return solo.step(&mut screen.events),
            Self::Recorded(playback) => playback,
        };
        playback.review_shots(screen.events.wants_reviews);
        let stepped = playback.step();
        screen.events.list.extend_from_slice(playback.events());
        screen.events.reviews.extend_from_slice(playback.reviews());
        match stepped {
            Ok(true) => Ok(()),
            Ok(false) => {
                Err(playback.replay().end_reason().map_or(Ending::CutShort, Ending::MatchOver))
            }
            Err(ReplayError::Encoding(error)) => Err(error.into()),
            Err(_) => Err(Ending::Diverged(playback.simulation().frames())),
        }
    }
}

impl<G: Game> Offline<G> {
    pub(super) fn play(join: &Join, assets: Arc<G::Assets>) -> Result<Self, ConnectError> {
        let solo = Solo::new(join, assets)?;
        let countdown = solo.header.settings.countdown();
        let mut offline = Self::new(Source::Played(Box::new(solo)));
        (offline.countdown, offline.is_loading) = (countdown, join.loads_itself);
        Ok(offline)
    }

    pub(super) fn watch(replay: &Replay, assets: Arc<G::Assets>) -> Result<Self, ReplayError> {
        Ok(Self::new(Source::Recorded(Box::new(replay.play(assets)?))))
    }

    fn new(source: Source<G>) -> Self {
        Self {
            previous: source.simulation().game().clone(),
            position: source.simulation().frames().0.into(),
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

    pub(super) fn update(&mut self, input: &G::Input, screen: &mut Screen<G>) {
        let now = Instant::now();
        let elapsed = now - self.updated_at.replace(now).unwrap_or(now);
        self.pass(elapsed, input, screen);
    }

    fn pass(&mut self, elapsed: Duration, input: &G::Input, screen: &mut Screen<G>) {
        screen.messages.append(&mut self.messages);
        screen.has_jumped = std::mem::take(&mut self.has_jumped);
        if self.ending.is_none()
            && let Err(ending) = self.run(elapsed.min(MAX_ELAPSED), input, screen)
        {
            self.end(ending);
        }
        screen.cue_events();
    }

    fn run(
        &mut self,
        elapsed: Duration,
        input: &G::Input,
        screen: &mut Screen<G>,
    ) -> Result<(), Ending> {
        if !(self.is_loading || self.is_paused || self.is_suspended) {
            self.position +=
                elapsed.saturating_sub(self.countdown).as_secs_f64() * self.hz() * self.speed;
            self.countdown = self.countdown.saturating_sub(elapsed);
        }
        if let Source::Played(solo) = &mut self.source {
            solo.input = screen.encode(input)?;
        }
        let goal = state_for(self.position);
        loop {
            let simulation = self.source.simulation();
            if let Some(outcome) = simulation.game().outcome() {
                outcome.check().map_err(|invalid| EncodingError(invalid.to_string()))?;
                return Err(Ending::Finished(outcome));
            }
            let frames = simulation.frames();
            let has_commands =
                matches!(&self.source, Source::Played(it) if !it.commands.is_empty());
            if frames >= self.last_frame || (self.is_leaving && !has_commands) {
                return Err(Ending::Left);
            }
            if frames >= goal && !self.is_leaving {
                return Ok(());
            }
            if frames + 1 == goal {
                self.previous.clone_from(simulation.game());
            }
            self.source.step(screen)?;
        }
    }

    fn end(&mut self, ending: Ending) {
        if let Source::Played(solo) = &mut self.source {
            solo.finish(&ending);
        }
        let simulation = self.source.simulation();
        self.previous.clone_from(simulation.game());
        (self.position, self.ending) = (simulation.frames().0.into(), Some(ending));
    }

    pub(super) fn is_playing(&self) -> bool {
        !self.is_leaving && self.ending.is_none()
    }

    pub(super) fn set_paused(&mut self, is_paused: bool) {
        if let (Source::Played(solo), true) = (&self.source, is_paused) {
            self.countdown = solo.header.settings.countdown();
        }
        self.is_paused = is_paused;
    }

    pub(super) fn set_suspended(&mut self, is_suspended: bool) {
        if std::mem::replace(&mut self.is_suspended, is_suspended) {
            self.updated_at = None;
        }
    }

    pub(super) fn leave(&mut self) {
        self.is_leaving = true;
    }

    pub(super) fn command(&mut self, sight: Sight, payload: Vec<u8>) -> Result<(), CommandError> {
        let is_playing = self.is_playing() && self.source.simulation().frames() < self.last_frame;
        match &mut self.source {
            _ if !is_playing => Err(CommandError::NotPlaying),
            Source::Played(solo) => solo.command(sight, payload),
            Source::Recorded(..) => Ok(()),
        }
    }

    pub(super) fn say(&mut self, audience: Audience, bytes: &[u8]) {
        if let Source::Played(solo) = &self.source
            && let Some(player) = &solo.header.players[solo.seat.index()]
            && audience.includes(solo.seat, true)
        {
            let (name, bytes) = (player.name.clone(), bytes.to_vec());
            self.messages.push(SideMessage { seat: solo.seat, name, audience, bytes });
        }
    }

    pub(super) fn status(&self) -> Status {
        match &self.ending {
            Some(ending) => Status::Ended(ending.clone()),
            None if self.is_leaving => Status::Leaving,
            None if self.is_suspended => Status::Suspended,
            None if self.is_loading => Status::Loading,
            None if self.is_paused => Status::Paused { by: self.source.seat(), at_most: None },
            None if !self.countdown.is_zero() => Status::Starting(self.countdown),
            None => Status::Live,
        }
    }

    pub(super) fn view(&self, drawing: Drawing) -> View<'_, G> {
        let timeline =
            Timeline::new(&self.previous, self.source.simulation(), self.position, drawing);
        View {
            seat: self.source.seat(),
            confirmed: timeline,
            predicted: timeline,
            dead_reckon: false,
        }
    }

    pub(super) fn header(&self) -> &Header {
        match &self.source {
            Source::Played(solo) => &solo.header,
            Source::Recorded(playback) => playback.replay().header(),
        }
    }

    pub(super) fn stats(&self) -> Stats {
        let simulation = self.source.simulation();
        let mut stats = Stats { frames_received: simulation.frames(), ..Stats::default() };
        match &self.source {
            Source::Played(solo) => {
                stats.commands_applied = simulation.commands(solo.seat).into();
                stats.commands_sent = stats.commands_applied + solo.commands.len() as u64;
                stats.simulated_from = solo.header.first_frame();
            }
            Source::Recorded(playback) => stats.simulated_from = playback.simulated_from(),
        }
        stats
    }

    pub(super) fn recording(&self) -> Option<Replay> {
        match &self.source {
            Source::Played(solo) => Replay::from_bytes(solo.log.clone()).ok(),
            Source::Recorded(playback) => Some(playback.replay().clone()),
        }
    }

    fn hz(&self) -> f64 {
        self.source.simulation().tick_rate().hz().into()
    }
}

impl<G: Game> Drop for Offline<G> {
    fn drop(&mut self) {
        // After a panic the state may be half stepped, and its hash would be false.
        if self.ending.is_none() && !std::thread::panicking() {
            self.end(Ending::Left);
        }
    }
}
