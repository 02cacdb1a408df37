//! The client that a game holds.

mod actions;
mod cues;
mod errors;
#[cfg(feature = "host")]
mod host;
mod join;
mod offline;
mod online;
mod save;
mod screen;
mod smoother;
mod status;
mod view;

use std::sync::Arc;

pub use errors::{CommandError, ConnectError, MessageError, PauseError};
pub use join::Join;
pub use offline::ReplayControls;
pub use smoother::Smoother;
pub use status::{Ending, Stats, Status};
pub use view::{Correction, Drawing, Timeline, Update, View};

use crate::transport::{Transport, Usual};
use crate::{Desync, Game, Header, Replay, ReplayError, Seat};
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
    /// Starts joining a room on the relay, or the host, at `address`, given as `HOST:PORT`. In a
    /// browser it is the relay's WebSocket, such as `wss://relay.example/ws`.
    ///
    /// It blocks only to resolve the name. Whether the relay answers shows in the status.
    pub fn connect(
        address: &str,
        join: Join,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Self, ConnectError> {
        let unusable = |cause| ConnectError::Address { address: address.to_owned(), cause };
        Self::with_transport(Usual::new(address).map_err(unusable)?, join, assets)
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

    /// Plays alone, with no socket and no delay: in seat 0, or in the name's own when
    /// [continuing](Join::continuing) a match. Nobody arrives in any other seat.
    pub fn local(join: Join, assets: impl Into<Arc<G::Assets>>) -> Result<Self, ConnectError> {
        Ok(Self::new(Mode::Offline(Box::new(Offline::play(&join, assets.into())?)), join.drawing))
    }

    /// Shows a recorded match from seat 0, at its own pace or as its
    /// [controls](Self::replay_controls) say. Inputs, commands and side messages are ignored.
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
        self.screen.events.wants_reviews = self.drawing.review_shots;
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
            reviews: &self.screen.events.reviews,
            messages: &self.screen.messages,
            has_jumped: self.screen.has_jumped,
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

    /// The player's seat, once the relay has given one. A spectator or a referee has none.
    pub fn seat(&self) -> Option<Seat> {
        match &self.mode {
            Mode::Online(online) => online.session.seat().number(),
            Mode::Offline(_) => self.view().map(|view| view.seat),
        }
    }

    /// The match's setup and id, once the seats are filled.
    pub fn header(&self) -> Option<&Header> {
        match &self.mode {
            Mode::Online(online) => online.session.frames().header(),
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

    /// On a relay that has keys, once the match begins: a secret that gets this client its place
    /// back for as long as the match lasts. Save it whenever it changes, and after a restart of
    /// the game pass it to [`Join::token`].
    pub fn ticket(&self) -> Option<&str> {
        match &self.mode {
            Mode::Online(online) => online.session.holder().ticket(),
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
                self.host.as_mut()?.recording(online.session.frames().header()?)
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
}
