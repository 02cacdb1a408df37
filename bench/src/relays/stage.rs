//! The benchmark's clients with a relay in virtual time: no socket, and nothing else in the cache.

use std::time::{Duration, Instant};

use anyhow::Result;
use framelock::Rng;
use framelock::transport::Time;
use framelock_relay::{MemoryStore, Relay, Store};

use super::load::{HZ, Input, Puppet, TICK, Work};
use super::ours::{Client, config};

pub(super) struct Stage {
    pub(super) relay: Relay,
    clients: Vec<(Client, Input)>,
    work: Work,
    rng: Rng,
    now: Time,
}

impl Stage {
    pub(super) fn new(work: Work, store: impl Store + 'static) -> Result<Self> {
        let clients = (0..work.clients()).map(|it| Ok((Client::new(work, it)?, [0; 4])));
        Ok(Self {
            relay: Relay::new(config(), store, [0; 32], Duration::ZERO),
            clients: clients.collect::<Result<_>>()?,
            work,
            rng: Rng::new(0, 0),
            now: Time::ZERO,
        })
    }

    /// Plays until the first client has `frames`. The relay's part of each tick runs in `watch`.
    pub(super) fn play(
        &mut self,
        frames: u32,
        mut watch: impl FnMut(&mut dyn FnMut()),
    ) -> Result<()> {
        while self.clients[0].0.frames() < frames {
            self.now = self.now + TICK;
            let Self { relay, clients, now, .. } = self;
            let mut sent = Vec::new();
            for (port, (client, input)) in (0..).zip(&mut *clients) {
                self.work.stir(input, &mut self.rng);
                client.tick(*now, *input, &mut |it| sent.push((port, it.to_vec())))?;
            }
            let (mut bytes, mut ends) = (Vec::with_capacity(1 << 16), Vec::with_capacity(256));
            watch(&mut || {
                sent.iter()
                    .for_each(|(port, it)| relay.handle(*now, ([127, 0, 0, 1], *port).into(), it));
                relay.advance(*now);
                relay.send(|datagrams| {
                    for (to, datagram) in datagrams {
                        ends.push((to.port(), bytes.len()..bytes.len() + datagram.len()));
                        bytes.extend_from_slice(datagram);
                    }
                });
            });
            for (port, range) in ends {
                clients[usize::from(port)].0.receive(*now, &bytes[range])?;
            }
        }
        Ok(())
    }
}

/// Microseconds for a player and frame in one room, which is all that our own code has to do.
pub(super) fn warm_cost() -> Result<f64> {
    let (work, frames, mut spent) = (Work::busy(10), 60 * HZ, Duration::ZERO);
    let mut stage = Stage::new(work, MemoryStore::default())?;
    stage.play(frames, |work| work())?;
    stage.play(2 * frames, |work| {
        let began = Instant::now();
        work();
        spent += began.elapsed();
    })?;
    Ok(spent.as_secs_f64() * 1e6 / f64::from(frames) / work.clients() as f64)
}
