//! A client, and the bot or script that controls it.

use std::time::Duration;

use anyhow::{Result, bail};
use framelock::transport::TransportKind;
use framelock::{
    Bot, Client, EndReason, Ending, Event, FrameNumber, Game, Hash, Rng, SideMessage, Status, View,
};

/// A bot stops giving commands this long before its last frame, plus three round trips.
const LANDING_TIME: Duration = Duration::from_millis(600);
/// How long a loop over real sockets sleeps between two updates.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(3);

type Commands<G> = Vec<<G as Game>::Command>;
/// Chooses the input and the commands from what is on screen.
pub(crate) type Controller<G> =
    Box<dyn FnMut(&View<'_, G>, &mut Commands<G>) -> <G as Game>::Input>;

/// Bot `B` as a controller.
pub(crate) fn bot<B: Bot>(seed: u64, stream: u64) -> Controller<B::Game> {
    let mut bot = B::new(Rng::new(seed, stream));
    Box::new(move |view, commands| bot.act(view, commands))
}

pub(crate) struct Runner<G: Game> {
    pub(crate) client: Client<G>,
    pub(crate) input: G::Input,
    /// If set, it records the commands that the client accepts and all that its updates return.
    pub(crate) trace: Option<Trace<G>>,
    /// What carried its link when it was last live.
    pub(crate) transport: Option<TransportKind>,
    controller: Option<Controller<G>>,
    acted_at: Option<FrameNumber>,
    last_frame: FrameNumber,
}

pub(crate) struct Trace<G: Game> {
    pub(crate) commands: Commands<G>,
    pub(crate) events: Vec<Event<G::Event>>,
    pub(crate) cues: Vec<Event<G::Event>>,
    pub(crate) messages: Vec<SideMessage>,
    /// Updates that replaced the state.
    pub(crate) jumps: u32,
}

impl<G: Game> Runner<G> {
    pub(crate) fn new(client: Client<G>) -> Self {
        let last_frame = FrameNumber(u32::MAX);
        Self {
            client,
            input: Default::default(),
            trace: None,
            transport: None,
            controller: None,
            acted_at: None,
            last_frame,
        }
    }

    pub(crate) fn play(&mut self, controller: Controller<G>) -> &mut Self {
        self.controller = Some(controller);
        self
    }

    pub(crate) fn until(&mut self, frames: FrameNumber) -> &mut Self {
        self.last_frame = frames;
        self.client.leave_at(frames);
        self
    }

    pub(crate) fn enable_trace(&mut self) -> &mut Self {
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
    pub(crate) fn update(&mut self) -> Status {
        let update = self.client.update(&self.input);
        let round_trip = update.stats.round_trip.unwrap_or(LANDING_TIME);
        if let Some(trace) = &mut self.trace {
            trace.events.extend_from_slice(update.events);
            trace.cues.extend_from_slice(update.cues);
            trace.messages.extend_from_slice(update.messages);
            trace.jumps += u32::from(update.has_jumped);
        }
        let status = update.status;
        if status == Status::Live {
            self.transport = update.stats.transport;
        }
        let mut commands = Vec::new();
        if let Some((view, controller)) = update.view.zip(self.controller.as_mut())
            && let frames = view.confirmed.simulation.frames()
            && status == Status::Live
            && self.acted_at.replace(frames) != Some(frames)
        {
            self.input = controller(&view, &mut commands);
            let margin =
                view.confirmed.simulation.tick_rate().frames_in(LANDING_TIME + 3 * round_trip) + 4;
            let lead = view.confirmed.simulation.tick_rate().frames_in(update.stats.confirm_delay);
            if frames + margin.max(lead + 4) >= self.last_frame {
                commands.clear();
            }
        }
        for command in commands {
            match (self.client.command(&command), &mut self.trace) {
                (Ok(()), Some(trace)) => trace.commands.push(command),
                (Ok(()), None) => {}
                (Err(error), _) => tracing::warn!(%error, "a bot's command was not taken"),
            }
        }
        status
    }

    /// How many frames it has simulated.
    pub(crate) fn frames(&self) -> FrameNumber {
        self.client.view().map(|view| view.confirmed.simulation.frames()).unwrap_or_default()
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.client.status(), Status::Ended(_))
    }

    /// The state in which it ended, if it played for as long as there was a match to play.
    pub(crate) fn result(&self) -> Result<(FrameNumber, Hash)> {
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
