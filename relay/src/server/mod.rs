//! A relay on real sockets: one port, and a thread for each worker.

mod append_pool;
#[cfg(target_os = "linux")]
mod batched;
mod clock;
mod local_addresses;
mod poller;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod socket;
#[cfg(test)]
mod tests;
mod tunnel;
mod worker;

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::num::NonZero;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use framelock_protocol::{Header, Time, link};
use socket2::{Domain, SockRef, Socket, Type};

use crate::config::Config;
#[cfg(feature = "http")]
use crate::control::SavedBooking;
use crate::counters::Counters;
#[cfg(feature = "fleet")]
use crate::fleet::{Fleet, FleetAddresses};
use crate::net::{ConnectionLimits, Relay, RelayHandle, Relays};
use crate::store::{LogFile, Storage, Store};
use append_pool::ThreadPool;
#[cfg(target_os = "linux")]
use batched as platform;
use clock::Clock;
#[cfg(not(target_os = "linux"))]
use portable as platform;
#[cfg(feature = "http")]
pub(crate) use tunnel::Tunnel;
pub(crate) use worker::Worker;

/// What each socket asks for in each direction. The system may grant less.
const SOCKET_BUFFER: usize = 4 << 20;
/// A route is one byte, so more workers would get no rooms.
const MAX_WORKERS: usize = 256;

/// A running relay. Dropping it stops it.
pub struct Server {
    address: SocketAddr,
    pub(crate) workers: Vec<Arc<Worker>>,
    /// Shared by its workers.
    pub(crate) limits: ConnectionLimits,
    /// As it was at the start, so its keys may be old.
    pub(crate) config: Config,
    /// The two threads of each worker.
    threads: Vec<Vec<JoinHandle<io::Result<()>>>>,
}

impl Server {
    /// Binds `address` and starts `workers` threads, each the owner of a share of the rooms.
    /// It claims the store, and takes up its unfinished matches.
    ///
    /// Only Linux can steer datagrams to their room's worker; elsewhere there is one.
    pub fn start(
        address: SocketAddr,
        workers: NonZero<usize>,
        config: &Config,
        store: &(impl Store + Clone + 'static),
    ) -> io::Result<Self> {
        let sockets = platform::bind(address, workers.get().min(MAX_WORKERS))?;
        Self::start_on(sockets, config, store, |_| ())
    }

    /// As [`start`](Self::start), as a member of a fleet. `advertise` is given the bound address.
    #[cfg(feature = "fleet")]
    #[doc(hidden)]
    pub fn start_in_fleet(
        address: SocketAddr,
        workers: NonZero<usize>,
        config: &Config,
        (fleet, advertise): (&Fleet, impl FnOnce(SocketAddr) -> FleetAddresses),
    ) -> io::Result<Self> {
        let sockets = platform::bind(address, workers.get().min(MAX_WORKERS))?;
        fleet.register(advertise(sockets[0].local_addr()?), config.max_rooms)?;
        let server = Self::start_on(sockets, config, fleet.store(), |relay| fleet.prepare(relay))?;
        fleet.start(server.relays()).map(|()| server)
    }

    fn start_on(
        sockets: Vec<UdpSocket>,
        config: &Config,
        store: &(impl Store + Clone + 'static),
        prepare: impl Fn(&mut Relay),
    ) -> io::Result<Self> {
        if config.host.is_none() {
            warn_of_small_buffer(&sockets[0], SOCKET_BUFFER);
        }
        let mut unfinished =
            if config.host.is_none() { store.clone().unfinished()? } else { Vec::new() };
        #[cfg(feature = "http")]
        let mut bookings =
            store.as_disk().filter(|_| config.host.is_none()).map_or(Vec::new(), SavedBooking::all);
        let (limits, workers) = (ConnectionLimits::new(config), sockets.len());
        let mut server = Self::new(&sockets[0], &limits, config)?;
        let clock = Clock::new(Time::ZERO);
        let unix_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        for (index, socket) in sockets.into_iter().enumerate() {
            let mut seed = [0; 32];
            getrandom::fill(&mut seed).map_err(io::Error::other)?;
            let storage = Storage::background(store.clone(), ThreadPool);
            let mut relay =
                Relay::with_limits(limits.clone(), config.clone(), storage, seed, unix_time);
            prepare(&mut relay);
            let is_ours = |room: &str| usize::from(link::route(room)) % workers == index;
            let files: Vec<_> = unfinished.extract_if(.., |it| is_ours(&it.0.room)).collect();
            #[cfg(feature = "http")]
            let bookings: Vec<_> = bookings.extract_if(.., |it| is_ours(it.room())).collect();
            let worker = Worker::new((socket, server.address), relay, clock, !files.is_empty())?;
            server.spawn(worker, move |relay| {
                let mut clock = clock;
                files
                    .into_iter()
                    .for_each(|(header, file)| reopen(relay, clock.read().0, &header, file));
                #[cfg(feature = "http")]
                bookings.into_iter().for_each(|it| it.restore(relay, clock.read().0));
            })?;
        }
        Ok(server)
    }

    /// Binds `address` and runs a relay that already has rooms, with its clock going on from
    /// `now`. This moves a match from virtual time to a real socket.
    #[doc(hidden)]
    pub fn adopt(address: SocketAddr, relay: Relay, now: Time) -> io::Result<Self> {
        let socket = bind_one(address, |_| Ok(()))?;
        let mut server = Self::new(&socket, relay.limits(), relay.config())?;
        let worker = Worker::new((socket, server.address), relay, Clock::new(now), false)?;
        server.spawn(worker, |_| ()).map(|()| server)
    }

    fn new(socket: &UdpSocket, limits: &ConnectionLimits, config: &Config) -> io::Result<Self> {
        let (address, limits, config) = (socket.local_addr()?, limits.clone(), config.clone());
        Ok(Self { address, workers: Vec::new(), limits, config, threads: Vec::new() })
    }

    /// `prepare` runs on the worker's thread, before anyone else can use its relay.
    fn spawn(
        &mut self,
        worker: Worker,
        prepare: impl FnOnce(&mut Relay) + Send + 'static,
    ) -> io::Result<()> {
        let (worker, index) = (Arc::new(worker), self.workers.len());
        let named = |name: &str| thread::Builder::new().name(format!("{name}-{index}"));
        let ((first, second), (has_relay, wait)) =
            ((Arc::clone(&worker), Arc::clone(&worker)), mpsc::channel::<()>());
        let first = named("worker").spawn(move || {
            first.with_relay(|relay, _| {
                drop(has_relay);
                prepare(relay);
            });
            first.run(0)
        })?;
        self.workers.push(worker);
        self.threads.push(vec![first]);
        self.threads[index].push(named("standby").spawn(move || second.run(1))?);
        _ = wait.recv();
        Ok(())
    }

    pub(crate) fn relays(&self) -> Relays {
        Relays::new(self.workers.iter().map(|it| Arc::clone(it) as Arc<dyn RelayHandle>))
    }

    /// Changes the keys without dropping a connection. See [`Relay::set_keys`].
    #[cfg(feature = "keys")]
    pub fn set_keys(&self, keys: &crate::Keys) {
        self.workers.iter().for_each(|it| it.with_relay(|relay, _| relay.set_keys(keys.clone())));
    }

    /// From now on it refuses new rooms. Returns how many matches are ending or have a player.
    pub fn drain(&self) -> usize {
        self.workers.iter().map(|worker| worker.with_relay(|relay, _| relay.drain())).sum()
    }

    /// The totals of all its workers so far.
    pub fn counters(&self) -> Counters {
        let mut total = Counters::default();
        self.workers.iter().for_each(|worker| total += worker.counters());
        total
    }

    /// The address that it is bound to, with the real port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Whether a worker has died. [`stop`](Self::stop) then says why.
    pub fn has_failed(&self) -> bool {
        self.threads.iter().flatten().any(JoinHandle::is_finished)
    }

    /// Stops the workers and returns their totals. Unfinished matches stay on disk for the next
    /// relay, except that one in a player's process is ended first, which takes up to 2 s.
    ///
    /// # Errors
    /// If a worker has failed, or the disk has not taken all of a log within another 1.5 s. The
    /// error then names those matches.
    pub fn stop(mut self) -> io::Result<Counters> {
        self.join()
    }

    fn join(&mut self) -> io::Result<Counters> {
        self.workers.iter().for_each(|worker| worker.stop());
        let (mut result, mut incomplete) = (Ok(()), Vec::new());
        for (worker, threads) in self.workers.iter().zip(self.threads.drain(..)) {
            result = result.and(join_worker(worker, threads));
            incomplete.extend(worker.with_relay(|relay, _| relay.room_table().incomplete()));
        }
        result?;
        if incomplete.is_empty() {
            return Ok(self.counters());
        }
        let names: Vec<String> =
            incomplete.iter().map(|(room, id)| format!("{id} in room {room:?}")).collect();
        let names = names.join(", ");
        Err(io::Error::other(format!(
            "the disk has not taken the whole log of these matches: {names}"
        )))
    }
}

impl RelayHandle for Worker {
    fn lend(&self, work: &mut dyn FnMut(&mut Relay, Time)) {
        self.with_relay(work);
    }

    fn is_starting(&self) -> bool {
        self.is_starting()
    }

    fn totals(&self) -> Counters {
        self.counters()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Err(error) = self.join() {
            tracing::error!(%error, "a worker failed");
        }
    }
}

/// A thread that hangs in an append is left behind.
fn join_worker(worker: &Worker, threads: Vec<JoinHandle<io::Result<()>>>) -> io::Result<()> {
    while !threads.iter().any(JoinHandle::is_finished) {
        thread::sleep(Duration::from_millis(1));
    }
    worker.end_standby();
    threads.iter().for_each(|it| it.thread().unpark());
    let threads = threads.into_iter().enumerate();
    let mut threads =
        threads.filter(|(index, it)| it.is_finished() || !worker.is_appending(*index));
    threads.try_for_each(|(_, it)| it.join().map_err(|_| io::Error::other("a worker panicked"))?)
}

fn reopen(relay: &mut Relay, now: Time, header: &Header, file: Box<dyn LogFile>) {
    if let Err(error) = relay.reopen(now, file) {
        let Header { room, match_id, .. } = header;
        tracing::error!(room, %match_id, %error, "cannot reopen a match; its file is left as it is");
    }
}

/// True if it has warned.
fn warn_of_small_buffer(socket: &UdpSocket, wanted: usize) -> bool {
    // Linux reports twice what it has granted, for its own bookkeeping.
    let scale = if cfg!(target_os = "linux") { 2 } else { 1 };
    let granted = SockRef::from(socket).recv_buffer_size().map_or(wanted, |size| size / scale);
    if granted < wanted {
        tracing::warn!(
            granted,
            wanted,
            "the system caps the socket's receive buffer, so a burst may be dropped; on Linux, raise net.core.rmem_max"
        );
    }
    granted < wanted
}

/// A non-blocking socket; `prepare` sets options before it is bound.
fn bind_one(
    address: SocketAddr,
    prepare: impl FnOnce(&Socket) -> io::Result<()>,
) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    // These are wishes: the relay works without them.
    let _ = socket.set_recv_buffer_size(SOCKET_BUFFER);
    let _ = socket.set_send_buffer_size(SOCKET_BUFFER);
    if address.is_ipv6() {
        let _ = socket.set_only_v6(false);
    }
    prepare(&socket)?;
    socket.bind(&address.into())?;
    Ok(socket.into())
}
