//! The relay and the clients of a test.

use std::sync::Arc;
use std::time::Duration;

use framelock::transport::Time;
use framelock::{
    Bot, Client, Ending, Event, FrameNumber, Game, Hash, Join, Refusal, Replay, Status, View,
};
use framelock_relay::{Config, MemoryStore};

use super::{Backend, Network};
use crate::commands::replay::verify;
use crate::runner::{Runner, Trace, bot};
use crate::world::World;

/// Virtual time after which a wait has failed, counted from the last frame for a wait for frames.
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);
/// The frames for which a match goes on once it is told to finish, so that commands can land.
const LAST_FRAMES: u32 = 150;

/// A relay and its clients, joined by simulated networks. Nothing happens until a `run` method
/// lets virtual time pass, and the same calls always give the same match.
///
/// Clients are numbered from 0 in the order in which they start. Each draws 60 frames a second.
/// A method that cannot do what it is asked panics with the reason, which fails the test.
pub struct Harness<G: Game> {
    #[doc(hidden)]
    pub world: World<G>,
    #[doc(hidden)]
    pub store: MemoryStore,
    seed: u64,
    /// The frames in which a desync was planted.
    planted: Vec<FrameNumber>,
    /// The clients that the test has crashed, and whose endings no longer matter.
    dismissed: Vec<usize>,
}

impl<G: Game> Harness<G> {
    /// A relay with default settings, and no clients.
    pub fn new(assets: impl Into<Arc<G::Assets>>) -> Self {
        Self::with_seed(assets, 1)
    }

    /// The same with another seed for the networks, the bots, and the matches that name none.
    pub fn with_seed(assets: impl Into<Arc<G::Assets>>, seed: u64) -> Self {
        let store = MemoryStore::default();
        Self {
            world: World::new(seed, assets.into(), store.clone()),
            store,
            seed,
            planted: Vec::new(),
            dismissed: Vec::new(),
        }
    }

    /// Restarts the relay with other settings.
    pub fn set_config(&mut self, config: Config) {
        self.world.config = config;
        self.restart_relay(Duration::ZERO);
    }

    /// Starts a client that holds the default input, and returns its number.
    #[track_caller]
    pub fn join(&mut self, join: Join, network: Network) -> usize {
        match self.world.start(join, network.0) {
            Ok(actor) => _ = actor.runner.enable_trace(),
            Err(error) => panic!("the client cannot start: {error}"),
        }
        self.world.actors.len() - 1
    }

    /// Starts a client with a bot for each of its players, and returns its number.
    #[track_caller]
    pub fn join_bot<B: Bot<Game = G>>(&mut self, join: Join, network: Network) -> usize {
        let (client, seed) = (self.join(join, network), self.seed);
        self.runner_mut(client).play(bot::<B>(seed, client as u64));
        client
    }

    /// Has `script` play a client, as [`Bot::act`] would. It is called for each of the client's
    /// players, whenever the client is live and shows a new frame.
    pub fn script(
        &mut self,
        client: usize,
        script: impl FnMut(&View<'_, G>, &mut Vec<G::Command>) -> G::Input + 'static,
    ) {
        self.runner_mut(client).play(Box::new(script));
    }

    /// Sets the input that a client's first player holds, until its bot or script gives another.
    pub fn hold(&mut self, client: usize, input: G::Input) {
        self.runner_mut(client).inputs[0] = input;
    }

    /// A client, as its last update left it.
    pub fn client(&self, client: usize) -> &Client<G> {
        &self.world.actors[client].runner.client
    }

    /// The same, to give a command, pause or leave. The harness calls its `update`.
    pub fn client_mut(&mut self, client: usize) -> &mut Client<G> {
        &mut self.runner_mut(client).client
    }

    /// A client's status.
    pub fn status(&self, client: usize) -> Status {
        self.client(client).status()
    }

    /// A client's confirmed state.
    #[track_caller]
    pub fn state(&self, client: usize) -> &G {
        match self.client(client).view() {
            Some(view) => view.confirmed.current,
            None => panic!("client {client} has no state yet: it is {:?}", self.status(client)),
        }
    }

    /// Every confirmed event that a client has had.
    pub fn events(&self, client: usize) -> &[Event<G::Event>] {
        self.trace(client).map_or(&[], |trace| &trace.events)
    }

    /// Every cue that a client has had.
    pub fn cues(&self, client: usize) -> &[Event<G::Event>] {
        self.trace(client).map_or(&[], |trace| &trace.cues)
    }

    /// The relay's log of its latest match, as far as that has got.
    #[track_caller]
    pub fn replay(&self) -> Replay {
        let file = self.store.files().pop().expect("no match has begun");
        Replay::from_bytes(file).expect("the relay's log is sound")
    }

    /// For booking rooms and giving orders.
    pub fn backend(&mut self) -> Backend<'_, G> {
        Backend { world: &mut self.world, store: &self.store }
    }

    /// The virtual time that has passed.
    pub fn elapsed(&self) -> Duration {
        self.world.now.since(Time::ZERO)
    }

    /// Lets time pass.
    pub fn run_for(&mut self, length: Duration) {
        self.world.run_until(length, |_| false);
    }

    /// Lets time pass until `done`, which is asked after everything that happens. That must be
    /// within 15 minutes. Returns how long it took.
    #[track_caller]
    pub fn run_until(&mut self, mut done: impl FnMut(&Self) -> bool) -> Duration {
        let (began, deadline) = (self.world.now, self.world.now + TIME_LIMIT);
        while !done(self) {
            assert!(self.world.now < deadline, "it did not happen in time: {}", self.describe());
            self.world.step(deadline);
        }
        self.world.now.since(began)
    }

    /// Lets time pass until every running client has reached `frame` or has ended. At least one
    /// must reach it.
    #[track_caller]
    pub fn run_to_frame(&mut self, frame: u32) {
        let least = |world: &World<G>| world.running().map(|(_, it)| it.frames()).min();
        while let Some(before) = least(&self.world).filter(|least| least.0 < frame) {
            self.world.run_until(TIME_LIMIT, |world| least(world).is_none_or(|it| it.0 >= frame));
            assert!(least(&self.world) != Some(before), "no frame comes: {}", self.describe());
        }
        let is_reached = self.world.actors.iter().any(|actor| actor.runner.frames().0 >= frame);
        assert!(is_reached, "nobody reached frame {frame}: {}", self.describe());
    }

    /// Changes a client's network from now on.
    pub fn set_network(&mut self, client: usize, network: Network) {
        self.world.actors[client].link().conditions = network.0;
    }

    /// A client's network loses everything, from now on for `length`.
    pub fn cut(&mut self, client: usize, length: Duration) {
        self.world.actors[client].link().cut_until(self.world.now + length);
    }

    /// A client's process does nothing, from now on for `length`.
    pub fn freeze(&mut self, client: usize, length: Duration) {
        let actor = &mut self.world.actors[client];
        actor.wake_at = actor.wake_at.max(self.world.now + length);
    }

    /// Kills a client's process. It says no goodbye.
    pub fn crash(&mut self, client: usize) {
        self.world.actors[client].kill();
        self.dismissed.push(client);
    }

    /// Starts a new process with the join, the network, and the bot or script of `client`, which
    /// has crashed or ended. Returns the new client's number.
    #[track_caller]
    pub fn rejoin(&mut self, client: usize) -> usize {
        let is_running = self.world.running().any(|(it, _)| it == client);
        assert!(!is_running, "client {client} is still running; crash it first");
        self.dismissed.push(client);
        let actor = &mut self.world.actors[client];
        let (join, network) = (actor.join.clone(), Network(actor.link().conditions));
        let controller = actor.runner.take_controller();
        let new = self.join(join, network);
        controller.into_iter().for_each(|it| _ = self.runner_mut(new).play(it));
        new
    }

    /// Kills the relay, lets `outage` pass, and starts another on the same logs.
    pub fn restart_relay(&mut self, outage: Duration) {
        self.world.kill_relay();
        self.run_for(outage);
        self.world.start_relay(self.store.clone()).expect("the relay's logs are sound");
    }

    /// As [`Client::plant_desync`]. [`finish`](Self::finish) then expects that one.
    pub fn plant_desync(&mut self, client: usize, frame: u32, change: fn(&mut G)) {
        self.planted.push(FrameNumber(frame));
        self.client_mut(client).plant_desync(FrameNumber(frame), change);
    }

    /// Plays on for 150 frames, or to the game's outcome, and has every running client leave there.
    /// Returns the hash of that state.
    ///
    /// It panics unless they and a fresh run of the log all have that state, no client has ever
    /// desynced, and none has ended with an error, such as a refusal. To accept a client's error,
    /// [`crash`](Self::crash) or [`rejoin`](Self::rejoin) it first.
    #[track_caller]
    pub fn finish(&mut self) -> Hash {
        let hash = self.finish_in_agreement();
        for (client, actor) in self.world.actors.iter().enumerate() {
            let it = &actor.runner.client;
            for desync in it.desyncs() {
                let frames = desync.finding.frame..=desync.finding.last_frame;
                let is_planted = self.planted.iter().any(|frame| frames.contains(frame));
                assert!(is_planted, "client {client} had {desync}");
            }
            actor.runner.check_game().unwrap_or_else(|error| panic!("client {client}: {error}"));
            if let Status::Ended(ending) = it.status()
                && !self.dismissed.contains(&client)
            {
                assert!(!is_failure(&ending), "client {client}: {ending}");
            }
        }
        hash
    }

    /// As [`finish`](Self::finish), whatever went wrong before.
    #[doc(hidden)]
    #[track_caller]
    pub fn finish_in_agreement(&mut self) -> Hash {
        if self.store.files().is_empty() {
            self.run_until(|it| it.world.is_over() || it.world.counters().frames > 0);
        }
        let closed = self.store.files().pop().and_then(|file| Replay::from_bytes(file).ok());
        let id = closed.as_ref().map(|it| it.header().match_id);
        // Others may have played an earlier match.
        let own: Vec<usize> = (0..self.world.actors.len())
            .filter(|&it| self.client(it).header().map(|it| it.match_id) == id)
            .collect();
        let reached = own.iter().map(|&it| self.client(it).stats().frames_received);
        let last = reached.chain(closed.map(|it| it.frames())).max().unwrap_or_default();
        let mut clients: Vec<usize> = self.world.running().map(|(client, _)| client).collect();
        clients.iter().for_each(|&client| _ = self.runner_mut(client).until(last + LAST_FRAMES));
        self.run_until(|it| it.world.is_over());
        if clients.is_empty() {
            let has_finished =
                |&it: &usize| matches!(self.status(it), Status::Ended(Ending::Finished(_)));
            clients.extend(own.into_iter().filter(has_finished));
        }
        let mut agreed = None;
        for client in clients {
            let result = self.world.actors[client].runner.result();
            let result = result.unwrap_or_else(|error| panic!("client {client}: {error:#}"));
            let logged = *agreed.get_or_insert_with(|| self.verify(result.0));
            assert_eq!(result, logged, "client {client} and the log end on different states");
        }
        agreed.unwrap_or_else(|| panic!("nobody is left to finish: {}", self.describe())).1
    }

    #[track_caller]
    fn verify(&self, frames: FrameNumber) -> (FrameNumber, Hash) {
        match verify::<G>(&self.replay(), &self.world.assets, Some(frames)) {
            Ok(verified) => (verified.frames, verified.hash),
            Err(error) => panic!("the log does not verify: {error:#}"),
        }
    }

    fn runner_mut(&mut self, client: usize) -> &mut Runner<G> {
        &mut self.world.actors[client].runner
    }

    fn trace(&self, client: usize) -> Option<&Trace<G>> {
        self.world.actors[client].runner.trace.as_ref()
    }

    fn describe(&self) -> String {
        let lines = self.world.actors.iter().enumerate().map(|(client, actor)| {
            let state = match actor.runner.client.status() {
                _ if actor.is_killed() => "has crashed".into(),
                Status::Ended(ending) => format!("has ended: {ending}"),
                status => format!("is {status:?}"),
            };
            format!("\n  client {client}, at frame {}, {state}", actor.runner.frames())
        });
        lines.collect()
    }
}

/// Whether it is none of the endings that a test brings about on purpose.
fn is_failure(ending: &Ending) -> bool {
    use Ending::{Finished, Left, MatchOver, Refused, Replaced};
    !matches!(ending, Left | Finished(_) | MatchOver(_) | Replaced | Refused(Refusal::Kicked))
}
