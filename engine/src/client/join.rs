//! What a client asks for when it connects.

use std::io;
use std::time::Duration;

use framelock_protocol::message::JoinRequest;

use crate::{EncodingError, Hash, InvalidValue, Player, RoomSettings, TickRate};

/// Which room to join and as whom, with the room to create if there is none.
///
/// ```
/// let join = framelock::Join::new("lobby", "ada").seats(4).tick_rate(30);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Join {
    pub(super) room: String,
    player: Player,
    settings: RoomSettings,
    hz: u16,
    seed: Option<u64>,
    pub(super) loads_itself: bool,
    pub(super) patience: Duration,
    pub(super) catch_up_budget: Duration,
}

/// Why a client could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The address does not resolve, or no socket could be opened.
    #[error("cannot use the address {address:?}: {cause}")]
    Address {
        /// The address as it was given.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A name or setting is outside its limits.
    #[error(transparent)]
    Invalid(#[from] InvalidValue),
    /// The assets cannot be hashed.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
}

impl Join {
    /// Joins `room` as `name`. The same name takes its seat back, even from a new process.
    pub fn new(room: impl Into<String>, name: impl Into<String>) -> Self {
        let tick_rate = TickRate::default();
        Self {
            room: room.into(),
            player: Player { name: name.into(), ..Player::default() },
            settings: RoomSettings { seats: 2, tick_rate, countdown_ms: 0, options: Vec::new() },
            hz: tick_rate.into(),
            seed: None,
            loads_itself: false,
            patience: Duration::from_secs(30),
            catch_up_budget: Duration::from_millis(8),
        }
    }

    /// The player's team. Default 0.
    pub fn team(mut self, team: u8) -> Self {
        self.player.team = team;
        self
    }

    /// Up to 128 bytes that the game finds in the player's [`Player::loadout`].
    pub fn loadout(mut self, loadout: impl Into<Vec<u8>>) -> Self {
        self.player.loadout = loadout.into();
        self
    }

    /// For a new room: how many players it is for, from 1 to 128. Default 2.
    pub fn seats(mut self, seats: u8) -> Self {
        self.settings.seats = seats;
        self
    }

    /// For a new room: logic frames a second, from 1 to 144. Default 60.
    pub fn tick_rate(mut self, hz: u16) -> Self {
        self.hz = hz;
        self
    }

    /// For a new room: the wait between everyone being ready and frame 0, up to a minute.
    pub fn countdown(mut self, countdown: Duration) -> Self {
        self.settings.countdown_ms = countdown.as_millis().try_into().unwrap_or(u32::MAX);
        self
    }

    /// For a new room: up to 4 KiB that the game finds in [`Setup::options`](crate::Setup).
    pub fn options(mut self, options: impl Into<Vec<u8>>) -> Self {
        self.settings.options = options.into();
        self
    }

    /// For a new room: the seed of its generator. By default the relay draws one.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Stays in [`Status::Loading`](crate::Status) until [`Client::ready`](crate::Client::ready)
    /// is called. By default a client is ready as soon as it has the setup.
    pub fn wait_for_loading(mut self) -> Self {
        self.loads_itself = true;
        self
    }

    /// How long to keep trying a silent relay. Default 30 s.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// How long one update may spend on fast-forwarding. Default 8 ms.
    pub fn catch_up_budget(mut self, budget: Duration) -> Self {
        self.catch_up_budget = budget;
        self
    }

    pub(super) fn request(&self, game: &str, assets: Hash) -> Result<JoinRequest, InvalidValue> {
        let request = JoinRequest {
            room: self.room.clone(),
            player: self.player.clone(),
            game: game.to_owned(),
            assets,
            settings: RoomSettings { tick_rate: self.hz.try_into()?, ..self.settings.clone() },
            seed: self.seed,
            instance: [0; 8],
            resume: None,
        };
        request.check().map(|()| request)
    }
}
