//! The opponents.

use std::net::SocketAddr;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use framelock::{Bot, Client, FrameNumber, Join, Rng, Status};
use framelock_arena::{Arena, ArenaBot, Controls, Map};

use crate::room;

const INTERVAL: Duration = Duration::from_millis(4);

/// They play until it is dropped, and then leave.
pub(crate) struct Bots(Option<(Sender<()>, JoinHandle<()>)>);

struct Opponent {
    client: Client<Arena>,
    bot: ArenaBot,
    controls: Controls,
    acted_at: FrameNumber,
}

impl Bots {
    pub(crate) fn start(relay: SocketAddr, count: u8) -> Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let opponents = (0..count).map(|index| {
            let join = Join::new(room::NAME, room::bot_name(index));
            // The page asks for the same, in case it is the first.
            let join = join.seats(room::seats(count)).substitutes(Duration::ZERO);
            let client = Client::connect(&relay.to_string(), join, Map::standard())?;
            let (bot, (controls, acted_at)) =
                (ArenaBot::new(Rng::new(1, index.into())), Default::default());
            Ok(Opponent { client, bot, controls, acted_at })
        });
        let mut opponents = opponents.collect::<Result<Vec<_>>>()?;
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                opponents.iter_mut().for_each(Opponent::update);
            }
        });
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for Bots {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Opponent {
    fn update(&mut self) {
        let (update, mut orders) = (self.client.update(&self.controls), Vec::new());
        if let Some(view) = update.view.filter(|_| update.status == Status::Live)
            && let frames = view.confirmed.simulation.frames()
            && std::mem::replace(&mut self.acted_at, frames) != frames
        {
            self.controls = self.bot.act(&view, &mut orders);
        }
        // A shot that the client has no room for is one that nobody misses.
        orders.iter().for_each(|order| _ = self.client.command(order));
    }
}
