//! A room's settings.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::header::check_size;
use crate::limits::{
    MAX_COUNTDOWN, MAX_MATCH_LENGTH, MAX_OPTIONS, MAX_SEATS, MAX_SEND_INTERVAL,
    MAX_SPECTATOR_DELAY, MAX_SPECTATORS, MAX_STRICT_TIMEOUT,
};
use crate::{InvalidValue, Seat, TickRate};

/// The settings that a room's creator chooses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RoomSettings {
    /// How many players the match is for.
    pub seats: u8,
    /// Logic frames per second.
    pub tick_rate: TickRate,
    /// Milliseconds between everyone being ready and frame 0, and again after a pause.
    pub countdown_ms: u32,
    /// Bytes for the game: a mode, a score limit.
    pub options: Vec<u8>,
    /// How many frames are sent in each datagram.
    pub send_interval: u8,
    /// Makes the room strict: each frame waits up to this many milliseconds for a player's input.
    pub strict_ms: Option<u32>,
    /// Who may pause.
    pub pausers: Pausers,
    /// The total milliseconds for which each of them may pause.
    pub pause_ms: u32,
    /// Whose state is right when the players' states differ.
    pub voting: Voting,
    /// How many spectators may watch at once.
    pub spectators: u16,
    /// The milliseconds of play by which spectators are kept behind.
    pub spectator_delay_ms: u32,
}

/// The rule that decides which state, and which outcome, is correct when clients disagree.
///
/// Under every rule a connected referee wins. In a hosted match, the host wins where the rule
/// cannot decide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "quorum")]
pub enum Voting {
    /// More than half of the players.
    #[default]
    Majority,
    /// More than half of the players, including at least half of each of two teams. One team then
    /// cannot force a forged state on the other.
    Teams,
    /// Only a referee. The players' votes decide nothing.
    Referee,
}

/// Who may pause a match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "PausePolicy")]
pub enum Pausers {
    /// No player.
    #[default]
    Nobody,
    /// Every player.
    Anyone,
    /// The player in this seat. Whoever creates a room gets seat 0.
    Only(Seat),
}

impl Pausers {
    /// Whether the player in `seat` may pause.
    pub fn includes(self, seat: Seat) -> bool {
        self == Self::Anyone || self == Self::Only(seat)
    }
}

impl Default for RoomSettings {
    /// A timed room for two at 60 Hz, which nobody may pause.
    fn default() -> Self {
        Self {
            seats: 2,
            tick_rate: TickRate::default(),
            countdown_ms: 0,
            options: Vec::new(),
            send_interval: 1,
            strict_ms: None,
            pausers: Pausers::Nobody,
            pause_ms: 0,
            voting: Voting::Majority,
            spectators: MAX_SPECTATORS,
            spectator_delay_ms: 0,
        }
    }
}

impl RoomSettings {
    /// Checks each field against its limit.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), InvalidValue> {
        let Self { seats, tick_rate, send_interval, .. } = *self;
        if !(1..=MAX_SEATS).contains(&seats) {
            return Err(InvalidValue(format!("a room has 1 to {MAX_SEATS} seats, not {seats}")));
        }
        let most = longest_send_interval(tick_rate);
        if !(1..=most).contains(&send_interval.into()) {
            return Err(InvalidValue(format!(
                "the send interval at {tick_rate} is 1 to {most} frames, not {send_interval}"
            )));
        }
        if matches!(self.pausers, Pausers::Only(seat) if seat.0 >= seats) {
            return Err(InvalidValue("the seat that may pause is not in the room".into()));
        }
        if self.spectators > MAX_SPECTATORS {
            return Err(InvalidValue(format!("a room has at most {MAX_SPECTATORS} spectators")));
        }
        for (what, length, limit) in [
            ("spectators' delay", self.spectator_delay(), MAX_SPECTATOR_DELAY),
            ("countdown", self.countdown(), MAX_COUNTDOWN),
            ("strict timeout", self.strict_timeout().unwrap_or_default(), MAX_STRICT_TIMEOUT),
            ("time for pauses", self.pause_time(), MAX_MATCH_LENGTH),
        ] {
            if length > limit {
                return Err(InvalidValue(format!("the {what} is over {limit:?}")));
            }
        }
        check_size("the options field", self.options.len(), MAX_OPTIONS)
    }

    /// Changes the tick rate, and shortens a send interval that would be too long at it.
    #[doc(hidden)]
    pub fn set_tick_rate(&mut self, rate: TickRate) {
        self.tick_rate = rate;
        self.send_interval = u32::from(self.send_interval).min(longest_send_interval(rate)) as u8;
    }

    /// The countdown as a duration.
    pub fn countdown(&self) -> Duration {
        Duration::from_millis(self.countdown_ms.into())
    }

    /// How long a frame waits for an input; `None` in a timed room.
    pub fn strict_timeout(&self) -> Option<Duration> {
        self.strict_ms.map(|ms| Duration::from_millis(ms.into()))
    }

    /// How far the spectators are kept behind.
    pub fn spectator_delay(&self) -> Duration {
        Duration::from_millis(self.spectator_delay_ms.into())
    }

    /// The total time for which each player who may pause can do so.
    pub fn pause_time(&self) -> Duration {
        Duration::from_millis(self.pause_ms.into())
    }
}

fn longest_send_interval(rate: TickRate) -> u32 {
    rate.frames_in(MAX_SEND_INTERVAL).max(1)
}
