//! The settings with which a join creates its room, if there is none.

use std::time::Duration;

use super::{Join, Save};
use crate::{EncodingError, Game, Pausers, Playback, Voting};

impl Join {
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

    /// For a new room: the match goes on from the state at which `playback` stands, with its
    /// seats, tick rate and frame numbers. A name that had a seat there gets it again, and other
    /// names take the seats that are left. Only one client needs the recording.
    pub fn continuing<G: Game>(mut self, playback: &Playback<G>) -> Result<Self, EncodingError> {
        self.settings.options.clone_from(&playback.replay().header().settings.options);
        self.origin = Some(Save::of(playback)?);
        Ok(self)
    }
}

fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}
