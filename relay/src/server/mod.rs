//! A relay on real sockets: one port, and a thread for each worker.

mod alarm;
#[cfg(target_os = "linux")]
mod batched;
mod patient;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(test)]
mod tests;
#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP opens one"))]
mod tunnel;
mod worker;

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::num::NonZero;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Instant, SystemTime};

use framelock_protocol::{Header, Time, link};
use socket2::{Domain, Socket, Type};

use crate::census::Census;
use crate::{Config, Counters, LogFile, Relay, Store};
#[cfg(target_os = "linux")]
use batched as platform;
use patient::Patient;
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
    threads: Vec<JoinHandle<io::Result<Counters>>>,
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
        let mut unfinished =
            if config.host.is_none() { store.clone().unfinished()? } else { Vec::new() };
        #[cfg(feature = "http")]
        let mut bookings = match store.folder().filter(|_| config.host.is_none()) {
            Some(folder) => crate::http::Pending::all(folder)?,
            None => Vec::new(),
        };
        let (mut server, workers) = (Self::new(&sockets[0])?, sockets.len());
        let (census, clock) = (Census::new(config), (Instant::now(), Time::ZERO));
        let unix_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        for (index, socket) in sockets.into_iter().enumerate() {
            let mut seed = [0; 32];
            getrandom::fill(&mut seed).map_err(io::Error::other)?;
            let store = Patient::new(store.clone())?;
            let relay = Relay::beside(
                census.clone(),
                config.clone(),
                Box::new(store.clone()),
                seed,
                unix_time,
            );
            let is_ours = |room: &str| usize::from(link::route(room)) % workers == index;
            let files: Vec<_> = unfinished.extract_if(.., |it| is_ours(&it.0.room)).collect();
            #[cfg(feature = "http")]
            let bookings: Vec<_> =
                bookings.extract_if(.., |it| is_ours(&it.booking.room)).collect();
            server.spawn(socket, relay, clock, move |relay, now| {
                files
                    .into_iter()
                    .for_each(|(header, file)| reopen(relay, now(), &header, store.wrap(file)));
                #[cfg(feature = "http")]
                bookings.into_iter().for_each(|it| it.restore(relay, now()));
                store.start_serving();
            })?;
        }
        Ok(server)
    }

    /// Binds `address` and runs a relay that already has rooms, with its clock going on from
    /// `now`. This moves a match from virtual time to a real socket.
    #[doc(hidden)]
    pub fn adopt(address: SocketAddr, relay: Relay, now: Time) -> io::Result<Self> {
        let socket = bind_one(address, |_| Ok(()))?;
        let mut server = Self::new(&socket)?;
        server.spawn(socket, relay, (Instant::now(), now), |_, _| ()).map(|()| server)
    }

    fn new(socket: &UdpSocket) -> io::Result<Self> {
        Ok(Self { address: socket.local_addr()?, workers: Vec::new(), threads: Vec::new() })
    }

    /// `prepare` runs on the worker's thread, before anyone else can use its relay.
    fn spawn(
        &mut self,
        socket: UdpSocket,
        relay: Relay,
        (zero, began): (Instant, Time),
        prepare: impl FnOnce(&mut Relay, &dyn Fn() -> Time) + Send + 'static,
    ) -> io::Result<()> {
        let worker = Arc::new(Worker::new(socket, relay, (zero, began))?);
        let thread = thread::Builder::new().name(format!("worker-{}", self.workers.len()));
        self.workers.push(Arc::clone(&worker));
        let (has_relay, wait) = std::sync::mpsc::channel::<()>();
        self.threads.push(thread.spawn(move || {
            worker.with_relay(|relay, _| {
                drop(has_relay);
                prepare(relay, &|| began + zero.elapsed());
            });
            worker.run()
        })?);
        let _ = wait.recv();
        Ok(())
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
        self.threads.iter().any(JoinHandle::is_finished)
    }

    /// Stops the workers and returns their totals. Unfinished matches stay on disk for the next
    /// relay, except that one in a player's process is ended first, which takes up to 2 s.
    pub fn stop(mut self) -> io::Result<Counters> {
        self.join()
    }

    fn join(&mut self) -> io::Result<Counters> {
        self.workers.iter().for_each(|worker| worker.stop());
        let results: Vec<_> = self.threads.drain(..).map(JoinHandle::join).collect();
        let mut total = Counters::default();
        for result in results {
            total += result.map_err(|_| io::Error::other("a worker panicked"))??;
        }
        Ok(total)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Err(error) = self.join() {
            tracing::error!(%error, "a worker failed");
        }
    }
}

fn reopen(relay: &mut Relay, now: Time, header: &Header, file: Box<dyn LogFile>) {
    if let Err(error) = relay.reopen(now, file) {
        let Header { room, match_id, .. } = header;
        tracing::error!(room, %match_id, %error, "cannot reopen a match; its file is left as it is");
    }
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
