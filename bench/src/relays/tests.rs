//! The benchmark's clients with a relay in virtual time, which shows what the relay allocates.

use std::time::Duration;

use allocation_counter::{AllocationInfo, measure};
use framelock::transport::Time;
use framelock::{Replay, Rng};
use framelock_relay::{DiskStore, Relay};
use tempfile::TempDir;

use super::load::{HZ, Input, Puppet, TICK, Work};
use super::ours::{Client, config};

struct Stage {
    relay: Relay,
    clients: Vec<(Client, Input)>,
    work: Work,
    rng: Rng,
    now: Time,
    folder: TempDir,
}

impl Stage {
    fn new(work: Work) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = DiskStore::open(folder.path()).unwrap();
        Self {
            relay: Relay::new(config(), store, [0; 32], Duration::ZERO),
            clients: (0..work.clients())
                .map(|it| (Client::new(work, it).unwrap(), [0; 4]))
                .collect(),
            work,
            rng: Rng::new(0, 0),
            now: Time::ZERO,
            folder,
        }
    }

    /// Plays until the first client has `frames`, and returns what the relay alone allocated.
    fn play(&mut self, frames: u32) -> AllocationInfo {
        let mut allocated = AllocationInfo::default();
        while self.clients[0].0.frames() < frames {
            self.now = self.now + TICK;
            let Self { relay, clients, now, .. } = self;
            for (port, (client, input)) in (0..).zip(&mut *clients) {
                self.work.stir(input, &mut self.rng);
                let from = ([127, 0, 0, 1], port).into();
                client
                    .tick(*now, *input, &mut |it| {
                        allocated += measure(|| relay.handle(*now, from, it))
                    })
                    .unwrap();
            }
            allocated += measure(|| {
                relay.advance(*now);
                relay.send(|datagrams| {
                    for (to, datagram) in datagrams {
                        allocation_counter::opt_out(|| {
                            clients[usize::from(to.port())].0.receive(*now, datagram).unwrap()
                        });
                    }
                });
            });
        }
        allocated
    }
}

#[test]
fn the_relay_allocates_nothing_for_a_live_datagram_or_a_frame() {
    let mut stage = Stage::new(Work::busy(10));
    assert!(stage.play(20 * HZ + 5).count_total > 0);
    let before = stage.relay.counters();
    // Up to the next checkpoint, whose hashes come over the stream.
    assert_eq!(stage.play(21 * HZ - 1).count_total, 0);
    let after = stage.relay.counters();
    assert!(after.datagrams_in - before.datagrams_in >= 500);
    assert!(after.datagrams_out - before.datagrams_out >= 500);
}

#[test]
fn the_load_gives_the_relay_inputs_hashes_and_keyframes_as_real_players_do() {
    let mut stage = Stage::new(Work::calm(10));
    stage.play(60 * HZ);
    let counters = stage.relay.counters();
    assert_eq!((counters.malformed, counters.desyncs, counters.over_rate), (0, 0, 0));
    assert!(counters.snapshots >= 2);
    let file = stage.folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let size = Replay::open(file).unwrap().bytes().len();
    // The arena's bots leave about 48 KB a minute, with their shots.
    assert!((36_000..48_000).contains(&size), "{size}");
}
