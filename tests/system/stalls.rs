//! A disk on which every call hangs, under a relay on real sockets.

use std::io;
use std::num::NonZero;
use std::sync::{Arc, RwLock};

use framelock::{Client, EndReason, FrameNumber, Header, Join, MatchId, Replay, Status};
use framelock_arena::{Arena, Map};
use framelock_relay::{Answer, Config, LogFile, MemoryStore, Server, Store};

use crate::process::wait_for;

/// Wraps a store or a file. Its calls hang while the lock is held for writing.
#[derive(Clone)]
struct Slow<T>(T, Arc<RwLock<()>>);

impl<T> Slow<T> {
    fn wait(&mut self) -> &mut T {
        drop(self.1.read());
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
        self.wait().read_at(offset, buffer)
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

#[test]
fn matches_begin_play_and_are_joined_while_the_disk_hangs_and_their_logs_end_whole() {
    let store = Slow(MemoryStore::default(), Arc::default());
    let (address, workers) = ("127.0.0.1:0".parse().unwrap(), NonZero::<usize>::MIN);
    let server = Server::start(address, workers, &Config::default(), &store).unwrap();
    let connect = |join: Join| {
        let join = join.seats(1).tick_rate(144);
        Client::connect(&server.address().to_string(), join, Map::standard()).unwrap()
    };
    let mut clients = vec![connect(Join::new("early", "ada"))];
    play(&mut clients, 300);

    // Twice, since the worker's two threads swap parts each time.
    for room in ["second", "third"] {
        let stall = store.1.write().unwrap();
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
