//! What a client asks for when it connects.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use framelock_protocol::Features;
use framelock_protocol::join::{JoinExtension, JoinRequest, Role};
use framelock_protocol::token::{Claims, Token};
use framelock_relay::DiskStore;

use super::saved_game::SavedGame;
use super::state_history::Retention;
use crate::replay::ReplayRunner;
use crate::rules::Rules;
use crate::{
    ConnectError, Drawing, EncodingError, Game, LocalPlayer, Pausers, Playback, Player,
    RoomSettings, Voting,
};

/// Which room to join and as whom, with the room to create if there is none.
///
/// ```
/// let join = framelock::Join::new("lobby", "ada").seats(4).predict(24);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Join {
    pub(super) room: String,
    pub(super) player: Player,
    /// `None` leaves it to the token.
    role: Option<Role>,
    token: Option<Token>,
    settings: RoomSettings,
    pub(super) origin: Option<SavedGame>,
    pub(super) takes_snapshots: bool,
    pub(super) retention: Retention,
    local_players: Vec<LocalPlayer>,
    substitute_wait: Option<Duration>,
    hz: Option<u16>,
    seed: Option<u64>,
    folder: Option<PathBuf>,
    #[cfg(feature = "host")]
    pub(super) ready_timeout: Option<Duration>,
    pub(super) drawing: Drawing,
    pub(super) waits_for_loading: bool,
    pub(super) connect_timeout: Duration,
    pub(super) catch_up_budget: Duration,
}

impl Join {
    /// Joins `room` as `name`. The same name takes its seat back, even from a new process.
    pub fn new(room: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            room: room.into(),
            player: Player { name: name.into(), ..Player::default() },
            settings: RoomSettings::default(),
            role: None,
            token: None,
            origin: None,
            takes_snapshots: true,
            retention: Retention { memory: 16 << 20, replay: Duration::ZERO },
            local_players: Vec::new(),
            substitute_wait: None,
            hz: None,
            seed: None,
            folder: None,
            #[cfg(feature = "host")]
            ready_timeout: None,
            drawing: Drawing::default(),
            waits_for_loading: false,
            connect_timeout: Duration::from_secs(30),
            catch_up_budget: Duration::from_millis(8),
        }
    }

    /// For a relay that has keys: a token from your backend, or a [ticket](crate::Client::ticket).
    /// Its name replaces the one given here, and it says whether the client plays or watches.
    pub fn token(mut self, token: impl AsRef<str>) -> Self {
        self.token = Some(Token(token.as_ref().trim().to_owned()));
        self
    }

    /// Watches without a seat. A spectator gives no input, has no vote and creates no room.
    pub fn spectate(mut self) -> Self {
        self.role = Some(Role::Spectator);
        self
    }

    /// Runs the game without a seat, as the room's authority: its hashes, snapshots and outcome
    /// are the true ones. A room has one referee at most.
    #[doc(alias = "authoritative")]
    pub fn referee(mut self) -> Self {
        self.role = Some(Role::Referee);
        self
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

    /// Adds a player on the same machine, with a seat, inputs and commands of their own. A client
    /// has up to 8. They are numbered in order, and the one named in [`new`](Self::new) is 0.
    ///
    /// They share one connection, and with it one vote on states and outcomes. Only player 0 can
    /// pause and send side messages.
    #[doc(alias("couch", "split screen"))]
    pub fn local_player(mut self, player: LocalPlayer) -> Self {
        self.local_players.push(player);
        self
    }

    /// Catches up by frames alone, however many there are. The client then gets every event of
    /// the match and trusts no other client's state, unless it desyncs.
    pub fn without_snapshots(mut self) -> Self {
        self.takes_snapshots = false;
        self
    }

    /// Bytes for the states of the last 8 s, beside the one a second that is always kept. If
    /// they do not all fit, a desync is traced to a range of frames. Default 16 MiB.
    pub fn desync_memory(mut self, bytes: usize) -> Self {
        self.retention.memory = bytes;
        self
    }

    /// Keeps enough for an [instant replay](crate::Client::instant_replay) of this length, up to a
    /// minute. Default 7 s. Each further second holds one saved state, up to 64 MiB in all.
    pub fn instant_replay(mut self, longest: Duration) -> Self {
        self.retention.replay = longest;
        self
    }

    /// Runs up to this many frames ahead of the confirmed ones: see [`Drawing::predict`].
    #[doc(alias = "rollback")]
    pub fn predict(mut self, frames: u8) -> Self {
        self.drawing.predict = frames;
        self
    }

    /// Draws the other players from the predicted timeline: see [`Drawing::dead_reckon`].
    pub fn dead_reckon(mut self) -> Self {
        self.drawing.dead_reckon = true;
        self
    }

    /// For a local client or a host: writes the match to `ROOM-MATCHID.flk` in this folder as it
    /// is played. Without it, the [recording](crate::Client::recording) is only in memory.
    pub fn record_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// For a host: how long to wait for the seats to fill, and again for the players to load,
    /// before starting without the rest. Default 30 s.
    #[cfg(feature = "host")]
    pub fn ready_timeout(mut self, timeout: Duration) -> Self {
        self.ready_timeout = Some(timeout);
        self
    }

    /// Stays in [`Status::Loading`](crate::Status) until [`Client::ready`](crate::Client::ready)
    /// is called. By default a client is ready as soon as it has the setup.
    pub fn wait_for_loading(mut self) -> Self {
        self.waits_for_loading = true;
        self
    }

    /// How long to keep trying a silent relay. Default 30 s.
    #[doc(alias = "timeout")]
    pub fn patience(mut self, patience: Duration) -> Self {
        self.connect_timeout = patience;
        self
    }

    /// How long one update may spend on fast-forwarding. Default 8 ms.
    pub fn catch_up_budget(mut self, budget: Duration) -> Self {
        self.catch_up_budget = budget;
        self
    }

    /// For a new room: how many players it is for, from 1 to 128. Default 2.
    pub fn seats(mut self, seats: u8) -> Self {
        self.settings.seats = seats;
        self
    }

    /// For a new room: logic frames a second, from 1 to 144. Default [`Game::TICK_RATE`].
    pub fn tick_rate(mut self, hz: u16) -> Self {
        self.hz = Some(hz);
        self
    }

    /// For a new room: the wait before frame 0, and again after a pause, up to a minute.
    pub fn countdown(mut self, countdown: Duration) -> Self {
        self.settings.countdown_ms = milliseconds(countdown);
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

    /// For a new room: frames to a datagram, in both directions, up to 200 ms' worth. More save
    /// traffic and add delay. Default 1.
    pub fn send_interval(mut self, frames: u8) -> Self {
        self.settings.send_interval = frames;
        self
    }

    /// For a new room: each frame waits for every live player's input, for 5 s at most. Nobody's
    /// input is then ever late, and anybody's lag stops everyone.
    pub fn strict(self) -> Self {
        self.strict_timeout(Duration::from_secs(5))
    }

    /// As [`strict`](Self::strict), with another timeout of up to a minute.
    pub fn strict_timeout(mut self, timeout: Duration) -> Self {
        self.settings.strict_ms = Some(milliseconds(timeout));
        self
    }

    /// For a new room: who may [pause](crate::Client::pause), and for how long each of them may
    /// in all. A pause counts as at least a second. By default nobody may.
    pub fn pausing(mut self, who: Pausers, each: Duration) -> Self {
        (self.settings.pausers, self.settings.pause_ms) = (who, milliseconds(each));
        self
    }

    /// For a new room: who decides when states or outcomes differ. Default the majority.
    pub fn voting(mut self, voting: Voting) -> Self {
        self.settings.voting = voting;
        self
    }

    /// For a new room: how many may watch at once, up to 1,000, which is the default.
    pub fn spectators(mut self, most: u16) -> Self {
        self.settings.spectators = most;
        self
    }

    /// For a new room: the game time by which the relay keeps spectators behind the players, up
    /// to 30 minutes. The match then cannot be downloaded until it ends.
    pub fn spectator_delay(mut self, delay: Duration) -> Self {
        self.settings.spectator_delay_ms = milliseconds(delay);
        self
    }

    /// For a new room: a new name may take a seat that was left. One that was left on purpose is
    /// free at once. Any other is kept for its player for `wait` of play after they time out.
    #[doc(alias("backfill", "drop-in"))]
    pub fn substitutes(mut self, wait: Duration) -> Self {
        self.substitute_wait = Some(wait);
        self
    }

    /// For a new room: the match goes on from the state at which `playback` stands, with its
    /// seats, tick rate and frame numbers. A name that had a seat there gets it again, and other
    /// names take the seats that are left. Only one client needs the recording.
    ///
    /// A room that exists, and does not go on from that state, refuses the join.
    #[doc(alias("resume", "saved game"))]
    pub fn continuing<G: Game>(self, playback: &Playback<G>) -> Result<Self, EncodingError> {
        self.continuing_untyped(playback.runner())
    }

    #[doc(hidden)]
    pub fn continuing_untyped(
        mut self,
        runner: &ReplayRunner<impl Rules>,
    ) -> Result<Self, EncodingError> {
        self.settings.options.clone_from(&runner.replay().header().settings.options);
        self.origin = Some(SavedGame::of(runner)?);
        Ok(self)
    }

    pub(super) fn request(&self, rules: &impl Rules) -> Result<JoinRequest, ConnectError> {
        let assets = rules.assets_hash()?;
        let mut settings = self.settings.clone();
        settings.tick_rate = self.hz.unwrap_or(rules.default_tick_rate()).try_into()?;
        if let Some(SavedGame { game, names, tick_rate, .. }) = &self.origin {
            if game != rules.id() {
                return Err(EncodingError(format!("the match to go on from is of {game:?}")).into());
            }
            (settings.seats, settings.tick_rate) = (names.len() as u8, *tick_rate);
        }
        let (mut player, mut role) = (self.player.clone(), self.role);
        if let Some(claims) = self.claims()? {
            claims.impose(&mut player).map_err(ConnectError::Token)?;
            role = role.or(claims.role.role());
        }
        let request = JoinRequest {
            role: role.unwrap_or_default(),
            token: self.token.clone(),
            origin: self.origin.as_ref().map(|save| (save.origin, save.names.clone())),
            pace: None,
            partial: None,
            room: self.room.clone(),
            player,
            game: rules.id().to_owned(),
            assets,
            settings,
            seed: self.seed,
            instance: [0; 8],
            resume: None,
            extension: JoinExtension {
                features: Features::ALL,
                extra_players: self
                    .local_players
                    .iter()
                    .map(LocalPlayer::request)
                    .collect::<Result<_, _>>()?,
                substitute_wait_ms: self.substitute_wait.map(milliseconds),
            },
        };
        request.check()?;
        Ok(request)
    }

    pub(super) fn players(&self) -> usize {
        1 + self.local_players.len()
    }

    pub(super) fn claims(&self) -> Result<Option<Claims>, ConnectError> {
        self.token.as_ref().map(Token::claims).transpose().map_err(ConnectError::Token)
    }

    /// Opens the folder to record in, if there is one, and calls `then` with it.
    pub(super) fn open_store<T>(
        &self,
        then: impl FnOnce(DiskStore) -> io::Result<T>,
    ) -> Result<Option<T>, ConnectError> {
        let Some(folder) = self.folder.clone() else { return Ok(None) };
        let opened = DiskStore::open(&folder).and_then(then);
        opened.map(Some).map_err(|cause| ConnectError::Folder { folder, cause })
    }
}

fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}
