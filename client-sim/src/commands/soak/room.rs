//! A trial's room: its settings, and how it comes to exist.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use framelock::{Bot, FrameNumber, Game, Join, Pausers, Replay, Rng, Voting};
use framelock_protocol::token::to_base64;
use framelock_relay::MemoryStore;
use serde_json::json;

use super::substitution::Method;
use crate::Assets;
use crate::network::Conditions;
use crate::runner::bot;
use crate::world::World;

pub(super) const ROOM: &str = "soak";
const PAUSE_TIME: Duration = Duration::from_secs(8);
/// Longer than any fault, so that the room's rule frees only the seat that the trial means it to.
const SUBSTITUTE_WAIT: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(super) struct Room {
    pub(super) seed: u64,
    pub(super) seats: u8,
    pub(super) hz: u16,
    pub(super) send_interval: u8,
    /// For a strict room.
    pub(super) strict_timeout: Option<Duration>,
    pub(super) voting: Voting,
    pub(super) spectator_delay: Duration,
    /// Set if a player is to be replaced.
    pub(super) substitution: Option<Method>,
}

impl Room {
    /// The join with which `name` would create it.
    pub(super) fn join(&self, name: &str) -> Join {
        let mut join = Join::new(ROOM, name)
            .seats(self.seats)
            .seed(self.seed)
            .tick_rate(self.hz)
            .send_interval(self.send_interval)
            .pausing(Pausers::Anyone, PAUSE_TIME)
            .voting(self.voting)
            .spectator_delay(self.spectator_delay);
        if let Some(timeout) = self.strict_timeout {
            join = join.strict_timeout(timeout);
        }
        self.substitute_wait().into_iter().fold(join, Join::substitutes)
    }

    /// Books it to go on from a short match of its own. Returns the first frame, which is 0 if that
    /// match left nothing to go on from.
    pub(super) fn book_saved_game<B: Bot>(
        &self,
        (world, store): (&mut World<B::Game>, &MemoryStore),
        rng: &mut Rng,
    ) -> Result<FrameNumber> {
        let Some(saved) = self.saved_game::<B>(&world.assets, rng)? else {
            return Ok(FrameNumber(0));
        };
        let ms = |time: Duration| time.as_millis() as u32;
        let booking = json!({
            "room": ROOM,
            "game": <B::Game as Game>::ID,
            "origin": { "file": to_base64(saved.bytes()) },
            "send_interval": self.send_interval,
            "strict_ms": self.strict_timeout.map(ms),
            "pause_ms": ms(PAUSE_TIME),
            "voting": if self.voting == Voting::Teams { "teams" } else { "majority" },
            "spectator_delay_ms": ms(self.spectator_delay),
            "substitute_wait_ms": self.substitute_wait().map(ms),
        });
        world.book(&booking.to_string(), store).map_err(|cause| anyhow!("the booking: {cause}"))?;
        Ok(saved.frames())
    }

    fn saved_game<B: Bot>(&self, assets: &Assets<B>, rng: &mut Rng) -> Result<Option<Replay>> {
        let store = MemoryStore::default();
        let mut world = World::<B::Game>::new(self.seed, Arc::clone(assets), store.clone());
        let frames = FrameNumber(1 + rng.below(5 * u32::from(self.hz)));
        for index in 0..self.seats {
            let actor = world.start(self.join(&format!("bot-{index}")), Conditions::default())?;
            actor.runner.play(bot::<B>(self.seed, index.into())).until(frames);
        }
        world.run_until(Duration::from_secs(60), |world| world.is_over());
        world.actors.iter().try_for_each(|actor| actor.runner.result().map(drop))?;
        let replay = Replay::from_bytes(store.files().remove(0))?;
        let mut playback = replay.play::<B::Game>(Arc::clone(assets))?;
        playback.seek(frames)?;
        let is_over = playback.simulation().game().outcome().is_some();
        Ok((!is_over).then(|| playback.saved_game()).transpose()?)
    }

    fn substitute_wait(&self) -> Option<Duration> {
        (self.substitution == Some(Method::Rule)).then_some(SUBSTITUTE_WAIT)
    }
}
