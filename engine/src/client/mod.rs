//! The client that a game holds.

mod clip;
mod context;
mod cues;
mod drawing;
mod errors;
#[cfg(feature = "host")]
mod host;
mod instant_replay;
mod join;
mod local_player;
mod offline;
mod online;
mod replay_controls;
mod saved_game;
mod scene;
mod smoother;
mod state_history;
mod status;
mod view;

use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::limits::{MAX_COMMAND, MAX_SIDE_MESSAGE};

pub use drawing::Drawing;
pub use errors::{CommandError, ConnectError, MessageError, PauseError};
pub use instant_replay::InstantReplay;
pub use join::Join;
pub use local_player::LocalPlayer;
pub use replay_controls::ReplayControls;
pub use scene::Correction;
pub use smoother::Smoother;
pub use status::{Ending, Stats, Status};
pub use view::{Timeline, Update, View};

use crate::transport::{self, Transport};
use crate::typed_rules::TypedRules;
use crate::{Audience, Desync, FrameNumber, Game, Header, Replay, ReplayError, Seat, round_trip};
use clip::Clip;
use context::UpdateContext;
use offline::Offline;
use online::Online;
use scene::Scene;

/// One machine's place in a match. Call [`update`](Self::update) on every drawn frame.
///
/// Only the line that makes it differs between playing [online](Self::connect), as the host,
/// [alone](Self::local), and watching a [replay](Self::replay). It keeps time with the relay and
/// reconnects by itself, and an update never blocks. Dropping it leaves the match without
/// waiting for the relay's answer, if it has a link to say so on.
pub struct Client<G: Game> {
    mode: Mode<G>,
    context: UpdateContext<TypedRules<G>>,
    /// How many play on it.
    players: usize,
    /// What the game has asked for. It takes effect at the next update.
    drawing: Drawing,
    /// Dropped after `mode`, so that it receives our goodbye.
    #[cfg(feature = "host")]
    host: Option<host::Host>,
}

enum Mode<G: Game> {
    Online(Box<Online<TypedRules<G>>>),
    Offline(Box<Offline<TypedRules<G>>>),
}

impl<G: Game> Client<G> {
    /// Starts joining a room on the relay, or the host, at `address`. That is `HOST:PORT` for UDP,
    /// or the relay's WebSocket, such as `wss://relay.example/ws`. A browser has only the latter.
    ///
    /// It blocks only to resolve the name. Whether the relay answers shows in the status.
    pub fn connect(
        address: &str,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        #[cfg(not(target_family = "wasm"))]
        let transport = transport::Sockets::new([address])?;
        #[cfg(target_family = "wasm")]
        let transport = transport::WebSocket::new(address)
            .map_err(|cause| ConnectError::Address { address: address.to_owned(), cause })?;
        Self::with_transport(transport, join, assets)
    }

    /// As [`connect`](Self::connect), by whichever of several addresses works. It prefers UDP, and
    /// falls back to a WebSocket on a network that blocks UDP. See [`transport::Sockets`].
    #[cfg(not(target_family = "wasm"))]
    #[doc(alias("fallback", "happy eyeballs"))]
    pub fn connect_any(
        addresses: impl IntoIterator<Item: AsRef<str>>,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        Self::with_transport(transport::Sockets::new(addresses)?, join, assets)
    }

    /// As [`connect`](Self::connect), with another socket, clock and entropy than the system's.
    pub fn with_transport(
        transport: impl Transport + 'static,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        let rules = TypedRules::new(assets);
        let online = Online::new(Box::new(transport), &join, rules.clone())?;
        Ok(Self::new(Mode::Online(Box::new(online)), rules, join.drawing, join.players()))
    }

    /// Runs a relay for one match on a thread of this process, listening on `address`, and
    /// takes seat 0 in it. Others [`connect`](Self::connect) to it with the same room's name.
    ///
    /// Dropping the client ends the match, and waits up to 2 s for the others' last hashes.
    #[cfg(feature = "host")]
    pub fn host(
        address: &str,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        let host = host::Host::start(address, &join)?;
        let client = Self::connect(&host.own_address().to_string(), join, assets)?;
        Ok(Self { host: Some(host), ..client })
    }

    /// Plays alone, with no socket and no delay: in seat 0, or in the name's own when
    /// [continuing](Join::continuing) a match. Only its
    /// [local players](Join::local_player) arrive in other seats.
    pub fn local(join: Join, assets: impl Into<Arc<G::Assets>>) -> Result<Self, ConnectError> {
        let rules = TypedRules::new(assets);
        let offline = Offline::play(&join, &rules)?;
        Ok(Self::new(Mode::Offline(Box::new(offline)), rules, join.drawing, join.players()))
    }

    /// Shows a recorded match from seat 0, at its own pace or as its
    /// [controls](Self::replay_controls) say. Inputs, commands and side messages are ignored.
    pub fn replay(replay: &Replay, assets: impl Into<Arc<G::Assets>>) -> Result<Self, ReplayError> {
        let runner = replay.play(assets)?.into_runner();
        let rules = runner.state().rules().clone();
        Ok(Self::new(Mode::Offline(Box::new(Offline::watch(runner))), rules, Drawing::default(), 1))
    }

    fn new(mode: Mode<G>, rules: TypedRules<G>, drawing: Drawing, players: usize) -> Self {
        Self {
            mode,
            context: UpdateContext::new(rules, drawing),
            players,
            drawing,
            #[cfg(feature = "host")]
            host: None,
        }
    }

    /// Takes the input that the player holds now, talks to the relay, runs the frames that are
    /// due, and returns what to show.
    pub fn update(&mut self, input: &G::Input) -> Update<'_, G> {
        self.update_all(std::slice::from_ref(input))
    }

    /// As [`update`](Self::update), with an input for each [local player](Join::local_player) in
    /// order. A player who gets none holds the default, and inputs for nobody are ignored.
    pub fn update_all(&mut self, inputs: &[G::Input]) -> Update<'_, G> {
        let inputs = &inputs[..inputs.len().min(self.players)];
        self.context.begin(self.drawing);
        match &mut self.mode {
            Mode::Online(online) => online.update(inputs, &mut self.context),
            Mode::Offline(offline) => offline.update(inputs, &mut self.context),
        }
        self.context.sight = self.scene().map(|scene| scene.sight()).unwrap_or_default();
        Update {
            status: self.status(),
            stats: self.stats(),
            view: self.view(),
            events: self.context.events.events(),
            cues: self.context.cues.fired(),
            reviews: self.context.events.reviews(),
            messages: &self.context.messages,
            has_jumped: self.context.has_jumped,
        }
    }

    /// Prediction and interpolation. A change takes effect at the next update.
    pub fn drawing_mut(&mut self) -> &mut Drawing {
        &mut self.drawing
    }

    /// The client's status at the last update.
    pub fn status(&self) -> Status {
        match &self.mode {
            Mode::Online(online) => online.status(),
            Mode::Offline(offline) => offline.status(),
        }
    }

    /// What the last update gave to draw.
    pub fn view(&self) -> Option<View<'_, G>> {
        self.scene().map(View::new)
    }

    fn scene(&self) -> Option<Scene<'_, TypedRules<G>>> {
        match &self.mode {
            Mode::Online(online) => online.scene(self.context.drawing),
            Mode::Offline(offline) => Some(offline.scene(self.context.drawing)),
        }
    }

    /// The player's seat, once the relay has given one. A spectator or a referee has none.
    pub fn seat(&self) -> Option<Seat> {
        self.seats().first().copied()
    }

    /// The same for each [local player](Join::local_player), in order.
    pub fn seats(&self) -> &[Seat] {
        match &self.mode {
            Mode::Online(online) => online.session().seats().numbers(),
            Mode::Offline(offline) => offline.seats(),
        }
    }

    /// The last `length` of the match, up to the confirmed state, to be shown again while it goes
    /// on. It needs nothing from the relay.
    ///
    /// It may begin up to a second earlier, at a state that the client has kept. It is shorter if
    /// the client [keeps less](Join::instant_replay), or has just jumped or caught up. `None` if
    /// there is nothing to show, and in a replay, which can seek instead.
    #[doc(alias("kill cam", "killcam"))]
    pub fn instant_replay(&self, length: Duration) -> Option<InstantReplay<G>> {
        let (history, present) = match &self.mode {
            Mode::Online(online) => online.history(),
            Mode::Offline(offline) => offline.history(),
        }?;
        let clip = Clip::new(history, present, present.tick_rate().frames_in(length))?;
        Some(InstantReplay::new(clip, self.seat().unwrap_or_default(), self.drawing))
    }

    /// The match's setup and id, once the seats are filled.
    pub fn header(&self) -> Option<&Header> {
        match &self.mode {
            Mode::Online(online) => online.session().frames().header(),
            Mode::Offline(offline) => Some(offline.header()),
        }
    }

    /// Figures about the connection and the prediction.
    pub fn stats(&self) -> Stats {
        self.stats_of(0..self.players)
    }

    /// The same with the commands of one [local player](Join::local_player) alone.
    pub fn stats_for(&self, player: usize) -> Stats {
        self.stats_of([player])
    }

    fn stats_of(&self, players: impl IntoIterator<Item = usize>) -> Stats {
        let mut stats = match &self.mode {
            Mode::Online(online) => online.stats(),
            Mode::Offline(offline) => offline.stats(),
        };
        for player in players {
            let (sent, applied) = match &self.mode {
                Mode::Online(online) => online.session().seats().command_counts(player),
                Mode::Offline(offline) => offline.command_counts(player),
            };
            stats.commands_sent += sent;
            stats.commands_applied += applied;
        }
        stats
    }

    /// On a relay that has keys, once the match begins: a secret that gets this client its place
    /// back for as long as the match lasts. Save it whenever it changes, and after a restart of
    /// the game pass it to [`Join::token`].
    pub fn ticket(&self) -> Option<&str> {
        self.ticket_for(0)
    }

    /// The same for one [local player](Join::local_player).
    pub fn ticket_for(&self, player: usize) -> Option<&str> {
        match &self.mode {
            Mode::Online(online) => online.session().holder().ticket(player),
            Mode::Offline(_) => None,
        }
    }

    /// This client's own desyncs, oldest first: the last 64.
    pub fn desyncs(&self) -> &[Desync] {
        match &self.mode {
            Mode::Online(online) => online.desyncs(),
            Mode::Offline(_) => &[],
        }
    }

    /// The match so far, for a client that is local or the host. Anyone else's is with the
    /// relay: see [`Download`](crate::Download).
    pub fn recording(&mut self) -> Option<Replay> {
        match &self.mode {
            Mode::Offline(offline) => offline.recording(),
            #[cfg(feature = "host")]
            Mode::Online(online) => {
                self.host.as_mut()?.recording(online.session().frames().header()?)
            }
            #[cfg(not(feature = "host"))]
            Mode::Online(_) => None,
        }
    }

    /// For a host: the address that it listens on, with the real port.
    #[cfg(feature = "host")]
    pub fn host_address(&self) -> Option<std::net::SocketAddr> {
        self.host.as_ref().map(host::Host::address)
    }

    /// Queues a command, stamped with what the last update showed. It will happen exactly once,
    /// after those before it, unless the client ends first.
    pub fn command(&mut self, command: &G::Command) -> Result<(), CommandError> {
        self.command_for(0, command)
    }

    /// The same for one [local player](Join::local_player).
    pub fn command_for(&mut self, player: usize, command: &G::Command) -> Result<(), CommandError> {
        if player >= self.players {
            return Err(CommandError::NoSuchPlayer(player));
        }
        let mut payload = Vec::new();
        round_trip::encode("command", command, &mut payload)?;
        if payload.len() > MAX_COMMAND {
            return Err(CommandError::TooLarge(payload.len()));
        }
        match &mut self.mode {
            Mode::Online(online) => online.command(player, self.context.sight, payload),
            Mode::Offline(offline) => offline.command(player, self.context.sight, payload),
        }
    }

    /// Sends a side message of up to 1 KiB. It is outside the frames and the log, and flows
    /// while nothing ticks. Those who are connected get it once and in order.
    pub fn say(&mut self, audience: Audience, bytes: impl AsRef<[u8]>) -> Result<(), MessageError> {
        let bytes = bytes.as_ref();
        match &mut self.mode {
            _ if bytes.len() > MAX_SIDE_MESSAGE => Err(MessageError::TooLarge(bytes.len())),
            Mode::Online(online) => online.say(audience, bytes),
            Mode::Offline(offline) => offline.say(audience, bytes),
        }
    }

    /// Says that the game has loaded. It is needed only after [`Join::wait_for_loading`].
    pub fn ready(&mut self) {
        match &mut self.mode {
            Mode::Online(online) => online.ready(),
            Mode::Offline(offline) => offline.ready(),
        }
    }

    /// Asks to stop the match for everyone, as [`Join::pausing`] allows. The status says when it
    /// has. Alone and in a replay it is always allowed.
    pub fn pause(&mut self) -> Result<(), PauseError> {
        self.set_paused(true)
    }

    /// Ends this player's own pause. The match goes on after the room's countdown.
    pub fn unpause(&mut self) -> Result<(), PauseError> {
        self.set_paused(false)
    }

    fn set_paused(&mut self, is_paused: bool) -> Result<(), PauseError> {
        match &mut self.mode {
            Mode::Online(online) => online.set_paused(is_paused),
            Mode::Offline(offline) => offline.set_paused(is_paused),
        }
    }

    /// For an app that goes to the background: the seat turns silent at once, the socket is
    /// closed, and the client does nothing, and gives up on nothing, until it is resumed.
    pub fn suspend(&mut self) {
        self.set_suspended(true);
    }

    /// Undoes [`suspend`](Self::suspend): the client connects afresh and catches up.
    pub fn resume(&mut self) {
        self.set_suspended(false);
    }

    fn set_suspended(&mut self, is_suspended: bool) {
        match &mut self.mode {
            Mode::Online(online) => online.set_suspended(is_suspended),
            Mode::Offline(offline) => offline.set_suspended(is_suspended),
        }
    }

    /// Leaves the match once the queued commands have landed, for which it waits about 2 s at
    /// most. Keep updating until it has ended.
    pub fn leave(&mut self) {
        match &mut self.mode {
            Mode::Online(online) => online.leave(),
            Mode::Offline(offline) => offline.leave(),
        }
    }

    /// Plays until the state at `frames`, and then leaves. The relay is told ahead, so if all
    /// players do this the match is exactly that long.
    pub fn leave_at(&mut self, frames: FrameNumber) {
        match &mut self.mode {
            Mode::Online(online) => online.leave_at(frames),
            Mode::Offline(offline) => offline.leave_at(frames),
        }
    }

    /// For a replay: its position and speed.
    pub fn replay_controls(&mut self) -> Option<ReplayControls<'_, G>> {
        match &mut self.mode {
            Mode::Online(_) => None,
            Mode::Offline(offline) => ReplayControls::new(offline),
        }
    }

    /// For testing what a game does about a desync: calls `change` once, after this online
    /// client's step of `frame`.
    pub fn plant_desync(&mut self, frame: FrameNumber, change: fn(&mut G)) {
        self.context.fault = Some((frame, change));
    }
}
