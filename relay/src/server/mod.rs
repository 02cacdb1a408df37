//! A relay on real sockets: one port, and a thread for each worker.

#[cfg(target_os = "linux")]
mod batched;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(test)]
mod tests;
mod worker;

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::num::NonZero;
use std::thread::{self, JoinHandle};
use std::time::SystemTime;

use framelock_protocol::Time;
use socket2::{Domain, Socket, Type};
use tokio::sync::watch;

use crate::{Config, Counters, Relay, Store};
#[cfg(target_os = "linux")]
use batched as platform;
#[cfg(not(target_os = "linux"))]
use portable as platform;

/// What each socket asks for in each direction. The system may grant less.
const SOCKET_BUFFER: usize = 4 << 20;
/// A route is one byte, so more workers would get no rooms.
const MAX_WORKERS: usize = 256;

/// A running relay. Dropping it stops it.
pub struct Server {
    address: SocketAddr,
    stop: watch::Sender<()>,
    workers: Vec<JoinHandle<io::Result<Counters>>>,
}

impl Server {
    /// Binds `address` and starts `workers` threads, each the owner of a share of the rooms.
    ///
    /// Only Linux can steer datagrams to their room's worker; elsewhere there is one.
    pub fn start(
        address: SocketAddr,
        workers: NonZero<usize>,
        config: &Config,
        store: &(impl Store + Clone + 'static),
    ) -> io::Result<Self> {
        let unix_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut relays = Vec::new();
        for socket in platform::bind(address, workers.get().min(MAX_WORKERS))? {
            let mut seed = [0; 32];
            getrandom::fill(&mut seed).map_err(io::Error::other)?;
            relays.push((socket, Relay::new(config.clone(), store.clone(), seed, unix_time)));
        }
        Self::spawn(relays, Time::ZERO)
    }

    /// Binds `address` and runs a relay that already has rooms, with its clock going on from
    /// `now`. This moves a match from virtual time to a real socket.
    pub fn adopt(address: SocketAddr, relay: Relay, now: Time) -> io::Result<Self> {
        Self::spawn(vec![(bind_one(address, |_| Ok(()))?, relay)], now)
    }

    fn spawn(relays: Vec<(UdpSocket, Relay)>, now: Time) -> io::Result<Self> {
        let address = relays[0].0.local_addr()?;
        let mut server = Self { address, stop: watch::Sender::new(()), workers: Vec::new() };
        for (index, (socket, relay)) in relays.into_iter().enumerate() {
            let stop = server.stop.subscribe();
            let thread = thread::Builder::new().name(format!("worker-{index}"));
            server.workers.push(thread.spawn(move || worker::run(socket, relay, now, stop))?);
        }
        Ok(server)
    }

    /// The address that it is bound to, with the real port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Whether a worker has died. [`stop`](Self::stop) then says why.
    pub fn has_failed(&self) -> bool {
        self.workers.iter().any(JoinHandle::is_finished)
    }

    /// Stops the workers and returns their totals. Unfinished matches stay as they are on disk,
    /// except that a [host](Config::host)'s is ended first, which takes up to 2 s.
    pub fn stop(mut self) -> io::Result<Counters> {
        self.join()
    }

    fn join(&mut self) -> io::Result<Counters> {
        self.stop.send_replace(());
        let results: Vec<_> = self.workers.drain(..).map(JoinHandle::join).collect();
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
