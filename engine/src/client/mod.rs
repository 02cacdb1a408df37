//! The client that a game holds.

#[allow(missing_docs, reason = "it is public only for the bindings")]
pub(crate) mod clip;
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
#[allow(missing_docs, reason = "it is public only for the bindings")]
pub(crate) mod scene;
mod smoother;
mod state_history;
mod status;
#[allow(missing_docs, reason = "it is public only for the bindings")]
pub(crate) mod untyped;
mod view;

use std::sync::Arc;
use std::time::Duration;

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

use crate::transport::Transport;
use crate::typed_rules::TypedRules;
use crate::{Audience, Desync, FrameNumber, Game, Header, Replay, ReplayError, Seat, round_trip};
use untyped::UntypedClient;

/// One machine's place in a match. Call [`update`](Self::update) on every drawn frame.
///
/// Only the line that makes it differs between playing [online](Self::connect), as the host,
/// [alone](Self::local), and watching a [replay](Self::replay). It keeps time with the relay and
/// reconnects by itself, and an update never blocks. Dropping it leaves the match without
/// waiting for the relay's answer, if it has a link to say so on.
pub struct Client<G: Game>(UntypedClient<TypedRules<G>>);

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
        UntypedClient::connect(address, join, TypedRules::new(assets)).map(Self)
    }

    /// As [`connect`](Self::connect), by whichever of several addresses works. It prefers UDP, and
    /// falls back to a WebSocket on a network that blocks UDP. See [`Sockets`](crate::transport::Sockets).
    #[cfg(not(target_family = "wasm"))]
    #[doc(alias("fallback", "happy eyeballs"))]
    pub fn connect_any(
        addresses: impl IntoIterator<Item: AsRef<str>>,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        Self::with_transport(crate::transport::Sockets::new(addresses)?, join, assets)
    }

    /// As [`connect`](Self::connect), with another socket, clock and entropy than the system's.
    pub fn with_transport(
        transport: impl Transport + 'static,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        UntypedClient::with_transport(Box::new(transport), join, TypedRules::new(assets)).map(Self)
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
        UntypedClient::host(address, join, TypedRules::new(assets)).map(Self)
    }

    /// Plays alone, with no socket and no delay: in seat 0, or in the name's own when
    /// [continuing](Join::continuing) a match. Only its
    /// [local players](Join::local_player) arrive in other seats.
    pub fn local(join: Join, assets: impl Into<Arc<G::Assets>>) -> Result<Self, ConnectError> {
        UntypedClient::local(join, TypedRules::new(assets)).map(Self)
    }

    /// Shows a recorded match from seat 0, at its own pace or as its
    /// [controls](Self::replay_controls) say. Inputs, commands and side messages are ignored.
    pub fn replay(replay: &Replay, assets: impl Into<Arc<G::Assets>>) -> Result<Self, ReplayError> {
        Ok(Self(UntypedClient::replay(replay.play::<G>(assets)?.into_runner())))
    }

    /// Takes the input that the player holds now, talks to the relay, runs the frames that are
    /// due, and returns what to show.
    pub fn update(&mut self, input: &G::Input) -> Update<'_, G> {
        self.update_all(std::slice::from_ref(input))
    }

    /// As [`update`](Self::update), with an input for each [local player](Join::local_player) in
    /// order. A player who gets none holds the default, and inputs for nobody are ignored.
    pub fn update_all(&mut self, inputs: &[G::Input]) -> Update<'_, G> {
        self.0.update(inputs);
        Update {
            status: self.status(),
            stats: self.stats(),
            view: self.view(),
            events: self.0.events().events(),
            cues: self.0.cues(),
            reviews: self.0.events().reviews(),
            messages: self.0.messages(),
            has_jumped: self.0.has_jumped(),
        }
    }

    /// Prediction and interpolation. A change takes effect at the next update.
    pub fn drawing_mut(&mut self) -> &mut Drawing {
        self.0.drawing_mut()
    }

    /// The client's status at the last update.
    pub fn status(&self) -> Status {
        self.0.status()
    }

    /// What the last update gave to draw.
    pub fn view(&self) -> Option<View<'_, G>> {
        self.0.scene().map(View::new)
    }

    /// The player's seat, once the relay has given one. A spectator or a referee has none.
    pub fn seat(&self) -> Option<Seat> {
        self.seats().first().copied()
    }

    /// The same for each [local player](Join::local_player), in order.
    pub fn seats(&self) -> &[Seat] {
        self.0.seats()
    }

    /// The last `length` of the match, up to the confirmed state, to be shown again while it goes
    /// on. It needs nothing from the relay.
    ///
    /// It may begin up to a second earlier, at a state that the client has kept. It is shorter if
    /// the client [keeps less](Join::instant_replay), or has just jumped or caught up. `None` if
    /// there is nothing to show, and in a replay, which can seek instead.
    #[doc(alias("kill cam", "killcam"))]
    pub fn instant_replay(&self, length: Duration) -> Option<InstantReplay<G>> {
        self.0.instant_replay(length).map(InstantReplay::new)
    }

    /// The match's setup and id, once the seats are filled.
    pub fn header(&self) -> Option<&Header> {
        self.0.header()
    }

    /// Figures about the connection and the prediction.
    pub fn stats(&self) -> Stats {
        self.0.stats(None)
    }

    /// The same with the commands of one [local player](Join::local_player) alone.
    pub fn stats_for(&self, player: usize) -> Stats {
        self.0.stats(Some(player))
    }

    /// On a relay that has keys, once the match begins: a secret that gets this client its place
    /// back for as long as the match lasts. Save it whenever it changes, and after a restart of
    /// the game pass it to [`Join::token`].
    pub fn ticket(&self) -> Option<&str> {
        self.ticket_for(0)
    }

    /// The same for one [local player](Join::local_player).
    pub fn ticket_for(&self, player: usize) -> Option<&str> {
        self.0.ticket(player)
    }

    /// This client's own desyncs, oldest first: the last 64.
    pub fn desyncs(&self) -> &[Desync] {
        self.0.desyncs()
    }

    /// The match so far, for a client that is local or the host. Anyone else's is with the
    /// relay: see [`Download`](crate::Download).
    pub fn recording(&mut self) -> Option<Replay> {
        self.0.recording()
    }

    /// For a host: the address that it listens on, with the real port.
    #[cfg(feature = "host")]
    pub fn host_address(&self) -> Option<std::net::SocketAddr> {
        self.0.host_address()
    }

    /// Queues a command, stamped with what the last update showed. It will happen exactly once,
    /// after those before it, unless the client ends first.
    pub fn command(&mut self, command: &G::Command) -> Result<(), CommandError> {
        self.command_for(0, command)
    }

    /// The same for one [local player](Join::local_player).
    pub fn command_for(&mut self, player: usize, command: &G::Command) -> Result<(), CommandError> {
        self.0.command(player, |payload| round_trip::encode("command", command, payload))
    }

    /// Sends a side message of up to 1 KiB. It is outside the frames and the log, and flows
    /// while nothing ticks. Those who are connected get it once and in order.
    pub fn say(&mut self, audience: Audience, bytes: impl AsRef<[u8]>) -> Result<(), MessageError> {
        self.0.say(audience, bytes.as_ref())
    }

    /// Says that the game has loaded. It is needed only after [`Join::wait_for_loading`].
    pub fn ready(&mut self) {
        self.0.ready();
    }

    /// Asks to stop the match for everyone, as [`Join::pausing`] allows. The status says when it
    /// has. Alone and in a replay it is always allowed.
    pub fn pause(&mut self) -> Result<(), PauseError> {
        self.0.set_paused(true)
    }

    /// Ends this player's own pause. The match goes on after the room's countdown.
    pub fn unpause(&mut self) -> Result<(), PauseError> {
        self.0.set_paused(false)
    }

    /// For an app that goes to the background: the seat turns silent at once, the socket is
    /// closed, and the client does nothing, and gives up on nothing, until it is resumed.
    pub fn suspend(&mut self) {
        self.0.set_suspended(true);
    }

    /// Undoes [`suspend`](Self::suspend): the client connects afresh and catches up.
    pub fn resume(&mut self) {
        self.0.set_suspended(false);
    }

    /// Leaves the match once the queued commands have landed, for which it waits about 2 s at
    /// most. Keep updating until it has ended.
    pub fn leave(&mut self) {
        self.0.leave();
    }

    /// Plays until the state at `frames`, and then leaves. The relay is told ahead, so if all
    /// players do this the match is exactly that long.
    pub fn leave_at(&mut self, frames: FrameNumber) {
        self.0.leave_at(frames);
    }

    /// For a replay: its position and speed.
    pub fn replay_controls(&mut self) -> Option<ReplayControls<'_, G>> {
        self.0.shown_replay().map(ReplayControls::new)
    }

    /// For testing what a game does about a desync: calls `change` once, after this online
    /// client's step of `frame`.
    pub fn plant_desync(&mut self, frame: FrameNumber, change: fn(&mut G)) {
        self.0.plant_desync(frame, change);
    }
}
