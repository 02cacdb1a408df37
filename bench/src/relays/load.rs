//! The load: one thread that gives each client its socket and its turn in every tick.

use std::fmt;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use framelock::Rng;
use framelock::transport::Time;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::socket::Socket;
use super::subject::{pin, thread_cpu};

pub(super) const HZ: u32 = 60;
pub(super) const TICK: Duration = Duration::from_nanos(1_000_000_000 / HZ as u64);
/// Clients arrive this far apart, which is within a relay's usual limit on handshakes.
const ARRIVAL_INTERVAL: Duration = Duration::from_micros(1300);
/// Spectators come later, since they cannot create the room.
const SPECTATORS_AFTER: Duration = Duration::from_secs(1);
/// From the last arrival until everyone must have a frame.
const PATIENCE: Duration = Duration::from_secs(10);
/// A client's turn is taken this much early sooner than the thread sleeps for it.
const SHORTEST_SLEEP: Duration = Duration::from_micros(100);

pub(super) type Input = [u8; 4];

#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub(super) rooms: usize,
    pub(super) seats: usize,
    /// All in the first room.
    pub(super) spectators: usize,
    /// An input changes in one frame of this many.
    pub(super) odds: u32,
}

/// A client that speaks a relay's protocol and runs no game.
pub(super) trait Puppet {
    fn receive(&mut self, now: Time, datagram: &[u8]) -> Result<()>;

    fn tick(&mut self, now: Time, input: Input, send: &mut dyn FnMut(&[u8])) -> Result<()>;

    /// How many it has received.
    fn frames(&self) -> u32;
}

/// Dropping it stops it.
pub(super) struct Load {
    asks: Option<Sender<()>>,
    looks: Receiver<Look>,
    thread: Option<JoinHandle<Result<()>>>,
}

/// The load's totals between two ticks.
pub(super) struct Look {
    pub(super) at: Instant,
    pub(super) ticks: u32,
    pub(super) frames: Vec<u32>,
    pub(super) cpu: f64,
}

struct Client {
    puppet: Box<dyn Puppet>,
    socket: Socket,
    input: Input,
    arrival: Duration,
}

impl Work {
    /// Every input changes in every frame, so every client sends in every tick.
    pub(super) fn busy(players: usize) -> Self {
        Self { rooms: players / 10, seats: 10, spectators: 0, odds: 1 }
    }

    pub(super) fn calm(players: usize) -> Self {
        Self { odds: 10, ..Self::busy(players) }
    }

    pub(super) fn clients(self) -> usize {
        self.rooms * self.seats + self.spectators
    }

    /// The room of client `index`, and its seat unless it watches.
    pub(super) fn place(self, index: usize) -> (usize, Option<usize>) {
        match index < self.rooms * self.seats {
            true => (index / self.seats, Some(index % self.seats)),
            false => (0, None),
        }
    }

    /// Moves the last two bytes, as the arena's bots move their aim.
    pub(super) fn stir(self, input: &mut Input, rng: &mut Rng) {
        if rng.chance(1, self.odds) {
            input[2..].copy_from_slice(&(rng.next_u32() as u16).to_le_bytes());
        }
    }

    fn arrival(self, index: usize) -> Duration {
        let wait = if self.place(index).1.is_none() { SPECTATORS_AFTER } else { Duration::ZERO };
        ARRIVAL_INTERVAL * index as u32 + wait
    }
}

impl Load {
    /// Returns once every client has a frame.
    pub(super) fn start(
        work: Work,
        connect: impl Fn() -> Result<Socket> + Send + 'static,
        puppet: impl Fn(usize) -> Result<Box<dyn Puppet>> + Send + 'static,
    ) -> Result<Self> {
        let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
        let ((asks, asked), (answers, looks)) = (mpsc::channel(), mpsc::channel());
        let thread = thread::spawn(move || {
            pin(1)?;
            let clients = (0..work.clients())
                .map(|index| Ok(Client::new(connect()?, puppet(index)?, work.arrival(index))));
            drive(clients.collect::<Result<_>>()?, work, &asked, &answers)
        });
        let mut load = Self { asks: Some(asks), looks, thread: Some(thread) };
        let deadline = load.look()?.at + work.arrival(work.clients() - 1) + PATIENCE;
        while load.look()?.frames.contains(&0) {
            ensure!(Instant::now() < deadline, "not every one of {work} got a frame");
            thread::sleep(5 * TICK);
        }
        Ok(load)
    }

    pub(super) fn look(&mut self) -> Result<Look> {
        self.asks.iter().for_each(|asks| _ = asks.send(()));
        self.looks.recv().or_else(|_| {
            let ended = self.thread.take().context("the load has stopped")?.join();
            Err(ended.ok().and_then(Result::err).unwrap_or_else(|| anyhow!("the load panicked")))
        })
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.asks = None;
        self.thread.take().map(JoinHandle::join);
    }
}

/// The turns are spread over the tick in a random order, as real players' datagrams are.
fn drive(
    mut clients: Vec<Client>,
    work: Work,
    asked: &Receiver<()>,
    answers: &Sender<Look>,
) -> Result<()> {
    let mut rng = Rng::new(1, 0);
    clients.sort_by_cached_key(|_| rng.next_u32());
    let (zero, gap) = (Instant::now(), TICK / clients.len() as u32);
    let mut due = Duration::ZERO;
    for ticks in 0.. {
        match asked.try_recv() {
            Ok(()) => {
                let frames = clients.iter().map(|client| client.puppet.frames()).collect();
                let (_, cpu) = thread_cpu("/proc/thread-self".as_ref())?;
                answers.send(Look { at: Instant::now(), ticks, frames, cpu })?;
            }
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => break,
        }
        for (turn, client) in (0..).zip(&mut clients) {
            let now = zero.elapsed();
            if let Some(early) =
                (due + gap * turn).checked_sub(now).filter(|&it| it > SHORTEST_SLEEP)
            {
                thread::sleep(early);
            }
            if now >= client.arrival {
                work.stir(&mut client.input, &mut rng);
                client.take_turn(Time::ZERO + now)?;
            }
        }
        // Ticks that it has lost by much are given up, so that it never floods.
        due = (due + TICK).max(zero.elapsed().saturating_sub(6 * TICK));
    }
    Ok(())
}

impl Client {
    fn new(socket: Socket, puppet: Box<dyn Puppet>, arrival: Duration) -> Self {
        Self { puppet, socket, input: [127, 0, 0, 0], arrival }
    }

    fn take_turn(&mut self, now: Time) -> Result<()> {
        let mut buffer = [0; 1500];
        while let Some(size) = self.socket.receive(&mut buffer) {
            self.puppet.receive(now, &buffer[..size])?;
        }
        self.puppet.tick(now, self.input, &mut |datagram| self.socket.send(datagram))
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} players", self.clients(), if self.odds == 1 { "busy" } else { "calm" })
    }
}
