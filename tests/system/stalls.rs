//! A disk on which calls hang, under a relay on real sockets.

use std::io;
use std::num::NonZero;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, RwLock};

use framelock::{Client, EndReason, FrameNumber, Header, Join, MatchId, Replay, Status};
use framelock_arena::{Arena, Map};
use framelock_relay::{Answer, Config, LogFile, MemoryStore, Server, Store};

use crate::process::wait_for;

/// Wraps a store or a file.
#[derive(Clone)]
struct Slow<T>(T, Arc<Gates>);

/// Calls hang while a lock is held for writing.
#[derive(Default)]
struct Gates {
    all: RwLock<()>,
    reads: RwLock<()>,
    reads_begun: AtomicU32,
}

impl<T> Slow<T> {
    fn wait(&mut self) -> &mut T {
        drop(self.1.all.read());
        &mut self.0
    }
}

impl Store for Slow<MemoryStore> {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        Ok(Box::new(Slow(self.wait().create(header, start)?, Arc::clone(&self.1))))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>, answer: Answer) {
        self.0.find(room, match_id, answer);
    }

    fn unfinished(&mut self) -> io::Result<Vec<(Header, Box<dyn LogFile>)>> {
        self.0.unfinished()
    }
}

impl LogFile for Slow<Box<dyn LogFile>> {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.wait().append(bytes)
    }

    fn truncate(&mut self, size: u64) -> io::Result<()> {
        self.wait().truncate(size)
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.1.reads_begun.fetch_add(1, Ordering::Relaxed);
        drop(self.1.reads.read());
        self.wait().read_at(offset, buffer)
    }

    fn reader(&self) -> Option<Box<dyn LogFile>> {
        Some(Box::new(Slow(self.0.reader()?, Arc::clone(&self.1))))
    }
}

/// Plays until each client is live and `frames` further than the first one is now.
fn play(clients: &mut [Client<Arena>], frames: u32) -> FrameNumber {
    let at = |client: &Client<Arena>| client.view().map(|it| it.confirmed.simulation.frames());
    let goal = at(&clients[0]).unwrap_or_default() + frames;
    wait_for("the match to go on", || {
        clients.iter_mut().for_each(|client| _ = client.update(&Default::default()));
        clients.iter().all(|it| it.status() == Status::Live && at(it) >= Some(goal)).then_some(goal)
    })
}

fn serve() -> (Server, Slow<MemoryStore>) {
    let store = Slow(MemoryStore::default(), Arc::default());
    let (address, workers) = ("127.0.0.1:0".parse().unwrap(), NonZero::<usize>::MIN);
    (Server::start(address, workers, &Config::default(), &store).unwrap(), store)
}

fn connect(server: &Server, join: Join) -> Client<Arena> {
    let join = join.seats(1).tick_rate(144);
    Client::connect(&server.address().to_string(), join, Map::standard()).unwrap()
}

#[test]
fn every_match_is_played_and_logged_while_a_read_for_a_latecomer_hangs() {
    let (server, store) = serve();
    let mut players = ["long", "other"].map(|room| connect(&server, Join::new(room, "ada")));
    play(&mut players, 600);
    let hang = store.1.reads.write().unwrap();
    let mut late = connect(&server, Join::new("long", "bo").spectate().without_snapshots());
    wait_for("the read", || {
        players.iter_mut().chain([&mut late]).for_each(|it| _ = it.update(&Default::default()));
        (store.1.reads_begun.load(Ordering::Relaxed) > 0).then_some(())
    });
    let played = play(&mut players, 100);
    let logged = || store.0.files().into_iter().map(|it| Replay::from_bytes(it).unwrap().frames());
    wait_for("the logs", || logged().all(|frames| frames >= played).then_some(()));
    drop(hang);
    let [first, _] = players;
    play(&mut [first, late], 1);
}

#[test]
fn a_server_stops_although_its_disk_hangs_and_names_the_match_that_is_incomplete() {
    let (server, store) = serve();
    let mut players = [connect(&server, Join::new("unlucky", "ada"))];
    play(&mut players, 10);
    let _hang = store.1.all.write().unwrap();
    play(&mut players, 20);
    let error = server.stop().unwrap_err().to_string();
    assert!(error.ends_with("in room \"unlucky\""), "{error}");
}

#[test]
fn matches_begin_play_and_are_joined_while_the_disk_hangs_and_their_logs_end_whole() {
    let (server, store) = serve();
    let connect = |join| connect(&server, join);
    let mut clients = vec![connect(Join::new("early", "ada"))];
    play(&mut clients, 300);

    // Twice, since the worker's two threads swap parts each time.
    for room in ["second", "third"] {
        let stall = store.1.all.write().unwrap();
        clients.push(connect(Join::new("early", room).spectate()));
        play(&mut clients, 150);
        play(&mut [connect(Join::new(room, "bo"))], 20);
        drop(stall);
        play(&mut clients, 50);
    }
    drop(clients);
    let ends =
        || store.0.files().into_iter().map(|it| Replay::from_bytes(it).unwrap().end_reason());
    wait_for("the logs", || ends().eq([Some(EndReason::EveryoneLeft); 3]).then_some(()));
}
