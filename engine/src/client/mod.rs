//! The client that a game holds.

mod cues;
mod errors;
#[cfg(feature = "host")]
mod host;
mod join;
mod offline;
mod online;
mod screen;
mod smoother;
mod status;
mod view;

use std::sync::Arc;

use framelock_protocol::codec;
use framelock_protocol::limits::{MAX_COMMAND, MAX_SIDE_MESSAGE};

pub use errors::{CommandError, ConnectError, MessageError, PauseError};
pub use join::Join;
pub use smoother::Smoother;
pub use status::{Ending, Stats, Status};
pub use view::{Correction, Drawing, Timeline, Update, View};

use crate::transport::{Transport, Udp};
use crate::{Audience, EncodingError, FrameNumber, Game, Header, Replay, ReplayError, Seat};
use offline::Offline;
use online::Online;
use screen::Screen;

/// One player's place in a match. Call [`update`](Self::update) on every drawn frame.
///
/// Only the line that makes it differs between playing [online](Self::connect), as the host,
/// [alone](Self::local), and watching a [replay](Self::replay). It keeps time with the relay and
/// reconnects by itself, and an update never blocks. Dropping it leaves the match without
/// waiting for the relay's answer, if it has a link to say so on.
pub struct Client<G: Game> {
    mode: Mode<G>,
    screen: Screen<G>,
    /// What the game has asked for. It takes effect at the next update.
    drawing: Drawing,
    /// Dropped after `mode`, so that it hears our goodbye.
    #[cfg(feature = "host")]
    host: Option<host::Host>,
}

enum Mode<G: Game> {
    Online(Box<Online<G>>),
    Offline(Box<Offline<G>>),
}

impl<G: Game> Client<G> {
    /// Starts joining a room on the relay, or the host, at `address`, given as `HOST:PORT`.
    ///
    /// It blocks only to resolve the name. Whether the relay answers shows in the status.
    pub fn connect(
        address: &str,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        let unusable = |cause| ConnectError::Address { address: address.to_owned(), cause };
        Self::with_transport(Udp::new(address).map_err(unusable)?, join, assets)
    }

    /// As [`connect`](Self::connect), with another socket, clock and entropy than the system's.
    pub fn with_transport(
        transport: impl Transport + 'static,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        let online = Online::new(Box::new(transport), &join, assets.into())?;
        Ok(Self::new(Mode::Online(Box::new(online)), join.drawing))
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

    /// Plays alone in seat 0, with no socket and no delay. Nobody arrives in any other seat.
    pub fn local(join: Join, assets: impl Into<Arc<G::Assets>>) -> Result<Self, ConnectError> {
        Ok(Self::new(Mode::Offline(Box::new(Offline::play(&join, assets.into())?)), join.drawing))
    }

    /// Shows a recorded match at its own pace, from seat 0. Inputs, commands and side messages
    /// are taken and ignored.
    pub fn replay(replay: &Replay, assets: impl Into<Arc<G::Assets>>) -> Result<Self, ReplayError> {
        let offline = Offline::watch(replay, assets.into())?;
        Ok(Self::new(Mode::Offline(Box::new(offline)), Drawing::default()))
    }

    fn new(mode: Mode<G>, drawing: Drawing) -> Self {
        Self {
            mode,
            screen: Screen::new(drawing),
            drawing,
            #[cfg(feature = "host")]
            host: None,
        }
    }

    /// Takes the input that the player holds now, talks to the relay, runs the frames that are
    /// due, and returns what to show.
    pub fn update(&mut self, input: &G::Input) -> Update<'_, G> {
        self.screen.clear();
        self.screen.drawing = self.drawing;
        match &mut self.mode {
            Mode::Online(online) => online.update(input, &mut self.screen),
            Mode::Offline(offline) => offline.update(input, &mut self.screen),
        }
        self.screen.sight = self.view().map(|view| view.sight()).unwrap_or_default();
        Update {
            status: self.status(),
            stats: self.stats(),
            view: self.view(),
            events: &self.screen.events.list,
            cues: &self.screen.cues.fired,
            messages: &self.screen.messages,
        }
    }

    /// Queues a command, stamped with what the last update showed. It will happen exactly once,
    /// after those before it, unless the client ends first.
    pub fn command(&mut self, command: &G::Command) -> Result<(), CommandError> {
        let payload =
            codec::encode(command).map_err(EncodingError::about("the command does not encode"))?;
        if payload.len() > MAX_COMMAND {
            return Err(CommandError::TooLarge(payload.len()));
        }
        match &mut self.mode {
            Mode::Online(online) => online.command(self.screen.sight, payload),
            Mode::Offline(offline) => offline.command(self.screen.sight, payload),
        }
    }

    /// Sends a side message of up to 1 KiB. It is outside the frames and the log, and flows
    /// while nothing ticks. Those who are connected get it once and in order.
    pub fn say(&mut self, audience: Audience, bytes: impl AsRef<[u8]>) -> Result<(), MessageError> {
        let bytes = bytes.as_ref();
        match &mut self.mode {
            _ if bytes.len() > MAX_SIDE_MESSAGE => Err(MessageError::TooLarge(bytes.len())),
            Mode::Online(online) if online.is_playing() => online.session.say(audience, bytes),
            Mode::Offline(offline) if offline.is_playing() => {
                offline.say(audience, bytes);
                Ok(())
            }
            _ => Err(MessageError::NotConnected),
        }
    }

    /// Says that the game has loaded. It is needed only after [`Join::wait_for_loading`].
    pub fn ready(&mut self) {
        match &mut self.mode {
            Mode::Online(online) => online.ready(),
            Mode::Offline(offline) => offline.is_loading = false,
        }
    }

    /// Asks to stop the match for everyone, as [`Join::pausing`] allows. The status says when
    /// it has. Alone and in a replay it is always allowed.
    pub fn pause(&mut self) -> Result<(), PauseError> {
        self.set_paused(true)
    }

    /// Ends this player's own pause. The match goes on after the room's countdown.
    pub fn unpause(&mut self) -> Result<(), PauseError> {
        self.set_paused(false)
    }

    fn set_paused(&mut self, is_paused: bool) -> Result<(), PauseError> {
        match &mut self.mode {
            Mode::Online(online) if online.is_playing() => online.session.set_paused(is_paused),
            Mode::Offline(offline) if offline.is_playing() => {
                offline.set_paused(is_paused);
                Ok(())
            }
            _ => Err(PauseError::NotPlaying),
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
            Mode::Offline(offline) => offline.last_frame = frames,
        }
    }

    /// Prediction and interpolation. A change takes effect at the next update.
    pub fn drawing_mut(&mut self) -> &mut Drawing {
        &mut self.drawing
    }

    /// Where the client stood at the last update.
    pub fn status(&self) -> Status {
        match &self.mode {
            Mode::Online(online) => online.status(),
            Mode::Offline(offline) => offline.status(),
        }
    }

    /// What the last update gave to draw.
    pub fn view(&self) -> Option<View<'_, G>> {
        match &self.mode {
            Mode::Online(online) => online.view(self.screen.drawing),
            Mode::Offline(offline) => Some(offline.view(self.screen.drawing)),
        }
    }

    /// The player's seat, once the relay has given one.
    pub fn seat(&self) -> Option<Seat> {
        match &self.mode {
            Mode::Online(online) => online.session.seat(),
            Mode::Offline(_) => self.view().map(|view| view.seat),
        }
    }

    /// The match's setup and id, once the seats are filled.
    pub fn header(&self) -> Option<&Header> {
        match &self.mode {
            Mode::Online(online) => online.session.header(),
            Mode::Offline(offline) => Some(offline.header()),
        }
    }

    /// Figures about the connection and the prediction.
    pub fn stats(&self) -> Stats {
        match &self.mode {
            Mode::Online(online) => online.stats(),
            Mode::Offline(offline) => offline.stats(),
        }
    }

    /// The match so far, for a client that is local or the host. Anyone else's is with the
    /// relay: see [`Download`](crate::Download).
    pub fn recording(&mut self) -> Option<Replay> {
        match &self.mode {
            Mode::Offline(offline) => offline.recording(),
            #[cfg(feature = "host")]
            Mode::Online(online) => self.host.as_mut()?.recording(online.session.header()?),
            #[cfg(not(feature = "host"))]
            Mode::Online(_) => None,
        }
    }

    /// For a host: the address that it listens on, with the real port.
    #[cfg(feature = "host")]
    pub fn host_address(&self) -> Option<std::net::SocketAddr> {
        self.host.as_ref().map(host::Host::address)
    }
}
