//! One thread's loop: receive, do what is due, send, sleep.

use std::io;
use std::net::UdpSocket;
use std::time::Duration;

use framelock_protocol::Time;
use tokio::io::Interest;
use tokio::sync::watch;
use tokio::time::Instant;

use super::platform::Batch;
use crate::{Counters, Relay};

/// Batches received between two looks at the frame timer, so that a flood cannot starve it.
const BATCHES_AT_ONCE: usize = 4;
/// Dropped datagrams are logged as totals, this often at most.
const REPORT_INTERVAL: Duration = Duration::from_secs(10);

pub(super) fn run(
    socket: UdpSocket,
    relay: Relay,
    began: Time,
    stop: watch::Receiver<()>,
) -> io::Result<Counters> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(serve(socket, relay, began, stop))
}

async fn serve(
    socket: UdpSocket,
    mut relay: Relay,
    began: Time,
    mut stop: watch::Receiver<()>,
) -> io::Result<Counters> {
    let readiness = tokio::net::UdpSocket::from_std(socket.try_clone()?)?;
    let zero = Instant::now();
    let clock = || began + zero.elapsed();
    let mut batch = Batch::new();
    let (mut refused, mut is_stopping) = (0, false);
    let mut report = DropReport { at: began + REPORT_INTERVAL, total: 0 };
    let timer = tokio::time::sleep_until(zero);
    let stopped = stop.changed();
    tokio::pin!(timer, stopped);
    loop {
        for _ in 0..BATCHES_AT_ONCE {
            let now = clock();
            let receive = || batch.receive(&socket, |from, bytes| relay.handle(now, from, bytes));
            match readiness.try_io(Interest::READABLE, receive) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                // Some systems report here that an earlier datagram found nobody listening.
                Err(error) => tracing::debug!(%error, "receiving failed"),
                Ok(()) => {}
            }
        }
        let now = clock();
        relay.advance(now);
        // A player's relay never comes back, so it leaves no match unfinished.
        let is_done = is_stopping && relay.wind_up(now);
        refused += relay.send(|datagrams| batch.send(&socket, datagrams));
        let mut counters = relay.counters();
        counters.overflow += refused;
        report.update(now, &counters);
        if is_done {
            return Ok(counters);
        }

        let deadline = zero + relay.deadline().min(report.at).since(began);
        if timer.deadline() != deadline {
            timer.as_mut().reset(deadline);
        }
        tokio::select! {
            biased;
            _ = &mut stopped, if !is_stopping => match relay.has_host() {
                true => is_stopping = true,
                false => return Ok(counters),
            },
            ready = readiness.readable() => ready?,
            () = &mut timer => {}
        }
    }
}

struct DropReport {
    at: Time,
    total: u64,
}

impl DropReport {
    fn update(&mut self, now: Time, counters: &Counters) {
        if now < self.at {
            return;
        }
        self.at = now + REPORT_INTERVAL;
        let Counters { malformed, unauthenticated, overflow, .. } = *counters;
        let total = malformed + unauthenticated + overflow;
        if std::mem::replace(&mut self.total, total) < total {
            tracing::warn!(malformed, unauthenticated, overflow, "datagrams dropped so far");
        }
    }
}
