//! A client, and the bot or script that controls it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use framelock::transport::TransportKind;
use framelock::{
    Bot, Client, CommandError, EndReason, Ending, Event, FrameNumber, Game, Hash, Rng, SideMessage,
    Stats, Status, View,
};

/// A bot stops giving commands this long before its last frame, plus three round trips.
const LANDING_TIME: Duration = Duration::from_millis(600);
/// How long a loop over real sockets sleeps between two updates.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(3);

type Commands<G> = Vec<<G as Game>::Command>;
/// Chooses one player's input and commands from what is on their screen.
pub type Controller<G> = Box<dyn FnMut(&View<'_, G>, &mut Commands<G>) -> <G as Game>::Input>;

/// A controller with a bot `B` for each seat.
pub fn bot<B: Bot>(seed: u64, stream: u64) -> Controller<B::Game> {
    let mut bots = BTreeMap::new();
    Box::new(move |view, commands| {
        let stream = stream + ((bots.len() as u64) << 32);
        bots.entry(view.seat).or_insert_with(|| B::new(Rng::new(seed, stream))).act(view, commands)
    })
}

pub struct Runner<G: Game> {
    pub client: Client<G>,
    /// One for each of its players.
    pub inputs: Vec<G::Input>,
    /// If set, it records the commands that the client accepts and all that its updates return.
    pub trace: Option<Trace<G>>,
    /// What carried its link when it was last live.
    pub transport: Option<TransportKind>,
    /// If set, it records how long each update takes.
    pub(crate) update_times: Option<Vec<Duration>>,
    /// The first command that could never have been taken.
    failure: Option<CommandError>,
    controller: Option<Controller<G>>,
    acted_at: Option<FrameNumber>,
    last_frame: FrameNumber,
}

pub struct Trace<G: Game> {
    /// Each with the number of its player.
    pub commands: Vec<(usize, G::Command)>,
    pub events: Vec<Event<G::Event>>,
    pub cues: Vec<Event<G::Event>>,
    pub messages: Vec<SideMessage>,
    /// Updates that replaced the state.
    pub jumps: u32,
}

impl<G: Game> Runner<G> {
    pub fn new(client: Client<G>) -> Self {
        let last_frame = FrameNumber(u32::MAX);
        Self {
            client,
            inputs: vec![G::Input::default()],
            update_times: None,
            failure: None,
            trace: None,
            transport: None,
            controller: None,
            acted_at: None,
            last_frame,
        }
    }

    pub fn play(&mut self, controller: Controller<G>) -> &mut Self {
        self.controller = Some(controller);
        self
    }

    pub(crate) fn take_controller(&mut self) -> Option<Controller<G>> {
        self.controller.take()
    }

    pub fn until(&mut self, frames: FrameNumber) -> &mut Self {
        self.last_frame = frames;
        self.client.leave_at(frames);
        self
    }

    pub fn enable_trace(&mut self) -> &mut Self {
        self.trace = Some(Trace {
            commands: Vec::new(),
            events: Vec::new(),
            cues: Vec::new(),
            messages: Vec::new(),
            jumps: 0,
        });
        self
    }

    /// One drawn frame. The controller acts if it shows a new logic frame.
    pub fn update(&mut self) -> Status {
        let began = self.update_times.is_some().then(Instant::now);
        let update = self.client.update_all(&self.inputs);
        self.update_times.iter_mut().for_each(|times| times.extend(began.map(|it| it.elapsed())));
        if let Some(trace) = &mut self.trace {
            trace.events.extend_from_slice(update.events);
            trace.cues.extend_from_slice(update.cues);
            trace.messages.extend_from_slice(update.messages);
            trace.jumps += u32::from(update.has_jumped);
        }
        let (status, stats) = (update.status, update.stats);
        if status == Status::Live {
            self.transport = stats.transport;
            self.act(&stats).into_iter().for_each(|(player, command)| self.give(player, command));
        }
        status
    }

    /// Sets each player's input, and returns their commands.
    fn act(&mut self, stats: &Stats) -> Vec<(usize, G::Command)> {
        let mut given = Vec::new();
        let Some((controller, view)) = self.controller.as_mut().zip(self.client.view()) else {
            return given;
        };
        let (frames, rate) =
            (view.confirmed.simulation.frames(), view.confirmed.simulation.tick_rate());
        if self.acted_at.replace(frames) == Some(frames) {
            return given;
        }
        self.inputs.clear();
        for (player, &seat) in self.client.seats().iter().enumerate() {
            let mut commands = Vec::new();
            self.inputs.push(controller(&view.for_seat(seat), &mut commands));
            given.extend(commands.into_iter().map(|command| (player, command)));
        }
        self.inputs.resize(self.inputs.len().max(1), G::Input::default());
        let landing = LANDING_TIME + 3 * stats.round_trip.unwrap_or(LANDING_TIME);
        if frames + rate.frames_in(landing.max(stats.confirm_delay)) + 4 >= self.last_frame {
            given.clear();
        }
        given
    }

    fn give(&mut self, player: usize, command: G::Command) {
        match (self.client.command_for(player, &command), &mut self.trace) {
            (Ok(()), Some(trace)) => trace.commands.push((player, command)),
            (Ok(()), None) => {}
            (Err(error @ (CommandError::Encoding(_) | CommandError::TooLarge(_))), _) => {
                self.failure.get_or_insert(error);
                self.client.leave();
            }
            (Err(error), _) => tracing::warn!(%error, "a bot's command was not taken"),
        }
    }

    /// How many frames it has simulated.
    pub fn frames(&self) -> FrameNumber {
        self.client.view().map(|view| view.confirmed.simulation.frames()).unwrap_or_default()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.client.status(), Status::Ended(_))
    }

    /// An error if the game's own code has failed.
    pub(crate) fn check_game(&self) -> Result<()> {
        match (&self.failure, self.client.status()) {
            (Some(error), _) => Err(error.clone().into()),
            (_, Status::Ended(it @ (Ending::Panicked(_) | Ending::Encoding(_)))) => Err(it.into()),
            _ => Ok(()),
        }
    }

    /// The state in which it ended, if it played for as long as there was a match to play.
    pub fn result(&self) -> Result<(FrameNumber, Hash)> {
        self.check_game()?;
        match (self.client.status(), self.client.view()) {
            (
                Status::Ended(
                    Ending::Left | Ending::Finished(_) | Ending::MatchOver(EndReason::HostLeft),
                ),
                Some(view),
            ) => Ok((view.confirmed.simulation.frames(), view.confirmed.simulation.hash()?)),
            // With no frame to reach, it stays for as long as the match lasts.
            (Status::Ended(Ending::MatchOver(_)), Some(view))
                if self.last_frame == FrameNumber(u32::MAX) =>
            {
                Ok((view.confirmed.simulation.frames(), view.confirmed.simulation.hash()?))
            }
            (Status::Ended(ending), _) => Err(ending.into()),
            (status, _) => bail!("it never ended: it is {status:?} at frame {}", self.frames()),
        }
    }
}
