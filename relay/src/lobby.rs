//! Connections that have no seat: handshakes, newcomers, downloads, and closed ones.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::net::SocketAddr;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

use framelock_protocol::join::JoinRequest;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{ConnectionId, Gate, Hello, Packet, Rejected, Screened, route};
use framelock_protocol::message::{Close, Refusal, ToClient, ToRelay};
use framelock_protocol::{MatchId, Time};

use crate::LogFile;
use crate::context::Context;
use crate::peer::Peer;

/// Proven hellos waiting for their turn. More are dropped, and their senders try again.
const MAX_HELLOS: usize = 1024;
/// Connections without a seat. At the limit, hellos are dropped and closes are not repeated.
const MAX_GUESTS: usize = 4096;
/// Handshakes between two looks at the frame timer. Each takes a fraction of a millisecond.
const HANDSHAKES_AT_ONCE: usize = 2;
/// How long a closed connection still answers with its reason, in case that was lost.
const CLOSE_LINGER: Duration = Duration::from_secs(3);
const CLOSE_INTERVAL: Duration = Duration::from_millis(20);
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);
const DOWNLOAD_SWEEP_INTERVAL: Duration = Duration::from_millis(10);
const DOWNLOAD_CHUNK: u64 = 8 * 1024;

type Attempt = (SocketAddr, [u8; 8]);

pub(crate) struct Lobby {
    gate: Gate,
    hellos: VecDeque<(SocketAddr, Hello)>,
    /// The accept that was sent to each newcomer, to send again if its hello is repeated.
    accepts: HashMap<Attempt, Vec<u8>>,
    guests: BTreeMap<ConnectionId, Guest>,
    handshakes: u64,
    sweep_at: Time,
}

struct Guest {
    peer: Peer,
    attempt: Option<Attempt>,
    errand: Errand,
}

enum Errand {
    /// It has until then to say what it wants.
    Unstated {
        until: Time,
    },
    Searching {
        lookup: Receiver<io::Result<Option<Box<dyn LogFile>>>>,
        from: u64,
    },
    Downloading {
        file: Box<dyn LogFile>,
        sent: u64,
    },
    Closed {
        reason: Close,
        until: Time,
        repeat_at: Time,
    },
}

impl Lobby {
    pub(crate) fn new(gate: Gate) -> Self {
        Self {
            gate,
            hellos: VecDeque::new(),
            accepts: HashMap::new(),
            guests: BTreeMap::new(),
            handshakes: 0,
            sweep_at: Time::NEVER,
        }
    }

    pub(crate) fn deadline(&self) -> Time {
        if self.hellos.is_empty() { self.sweep_at } else { Time::ZERO }
    }

    pub(crate) fn handle_unsealed(&mut self, cx: &mut Context, from: SocketAddr, datagram: &[u8]) {
        match self.gate.screen(cx.now, from, datagram) {
            Err(_) => cx.counters.reject(Rejected::Malformed),
            Ok(Screened::Reply(reply)) => cx.outbox.push(from, &reply),
            Ok(Screened::Proven(_)) if self.hellos.len() >= MAX_HELLOS => cx.counters.overflow += 1,
            Ok(Screened::Proven(hello)) => self.hellos.push_back((from, hello)),
        }
    }

    /// Returns the guest if it asks for a place. `is_secret` tells which matches it may not fetch.
    pub(crate) fn handle_sealed(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        (from, datagram): (SocketAddr, &[u8]),
        is_secret: impl Fn(&str, Option<MatchId>) -> bool,
    ) -> Option<(Peer, Box<JoinRequest>)> {
        let Some(guest) = self.guests.get_mut(&id) else {
            cx.counters.reject(Rejected::Forged);
            return None;
        };
        let mut plaintext = [0; MAX_DATAGRAM];
        if let Packet::Close(_) = guest.peer.receive(cx, from, datagram, &mut plaintext)? {
            self.remove(id);
            return None;
        }
        if let Some(request) = guest.listen(cx, is_secret) {
            return self.remove(id).map(|peer| (peer, request));
        }
        guest.serve(cx);
        self.sweep_at = self.sweep_at.min(guest.deadline(cx.now));
        None
    }

    /// Tells a connection why it is closed.
    pub(crate) fn dismiss(&mut self, cx: &mut Context, mut peer: Peer, reason: Close) {
        let errand = close(cx, &mut peer, reason);
        if self.guests.len() < MAX_GUESTS {
            self.admit(cx.now, Guest { peer, attempt: None, errand });
        }
    }

    /// `is_seated` tells which ids are in use in rooms.
    pub(crate) fn advance(&mut self, cx: &mut Context, is_seated: impl Fn(ConnectionId) -> bool) {
        for _ in 0..HANDSHAKES_AT_ONCE {
            if let Some((from, hello)) = self.hellos.pop_front() {
                self.shake_hands(cx, from, &hello, &is_seated);
            }
        }
        if cx.now < self.sweep_at {
            return;
        }
        self.sweep_at = Time::NEVER;
        let mut expired = Vec::new();
        for (&id, guest) in &mut self.guests {
            if guest.has_expired(cx) {
                expired.push(id);
            } else {
                guest.serve(cx);
                self.sweep_at = self.sweep_at.min(guest.deadline(cx.now));
            }
        }
        for id in expired {
            self.remove(id);
        }
    }

    fn shake_hands(
        &mut self,
        cx: &mut Context,
        from: SocketAddr,
        hello: &Hello,
        is_seated: impl Fn(ConnectionId) -> bool,
    ) {
        let attempt = (from, hello.attempt());
        if let Some(accept) = self.accepts.get(&attempt) {
            return cx.outbox.push(from, accept);
        }
        if self.guests.len() >= MAX_GUESTS {
            return cx.counters.overflow += 1;
        }
        let is_free = |id| !is_seated(id) && !self.guests.contains_key(&id);
        let (link, accept) = match self.gate.accept(cx.now, hello, is_free) {
            Ok(accepted) => accepted,
            Err(reason) => return cx.counters.reject(reason),
        };
        cx.outbox.push(from, &accept);
        self.accepts.insert(attempt, accept);
        self.handshakes += 1;
        let peer = Peer::new(link, from, self.handshakes);
        let errand = Errand::Unstated { until: cx.now + cx.config.heartbeat_timeout };
        self.admit(cx.now, Guest { peer, attempt: Some(attempt), errand });
    }

    fn admit(&mut self, now: Time, guest: Guest) {
        self.sweep_at = self.sweep_at.min(guest.deadline(now));
        self.guests.insert(guest.peer.link.id(), guest);
    }

    fn remove(&mut self, id: ConnectionId) -> Option<Peer> {
        let guest = self.guests.remove(&id)?;
        if let Some(attempt) = guest.attempt {
            self.accepts.remove(&attempt);
        }
        Some(guest.peer)
    }
}

fn close(cx: &mut Context, peer: &mut Peer, reason: Close) -> Errand {
    peer.send_close(cx, &reason);
    Errand::Closed { reason, until: cx.now + CLOSE_LINGER, repeat_at: cx.now + CLOSE_INTERVAL }
}

impl Guest {
    /// Reacts to having been spoken to.
    fn listen(
        &mut self,
        cx: &mut Context,
        is_secret: impl Fn(&str, Option<MatchId>) -> bool,
    ) -> Option<Box<JoinRequest>> {
        match &mut self.errand {
            Errand::Unstated { .. } => {}
            Errand::Closed { reason, repeat_at, .. } if cx.now >= *repeat_at => {
                *repeat_at = cx.now + CLOSE_INTERVAL;
                self.peer.send_close(cx, reason);
                return None;
            }
            _ => return None,
        }
        let violation = match self.peer.link.next_message() {
            Ok(None) => return None,
            Ok(Some(ToRelay::Join(request))) => return Some(request),
            // Only the room's own worker knows whether its match may be fetched.
            Ok(Some(ToRelay::Fetch { room, .. }))
                if self.peer.link.id().route() != route(&room) =>
            {
                "the handshake's route is not the room's"
            }
            Ok(Some(ToRelay::Fetch { room, match_id, from })) => {
                self.errand = match is_secret(&room, match_id) {
                    true => close(cx, &mut self.peer, Close::Refused(Refusal::Delayed)),
                    false => {
                        let (answer, lookup) = mpsc::channel();
                        // The client may be gone by the time of the answer.
                        cx.store.find(&room, match_id, Box::new(move |it| _ = answer.send(it)));
                        Errand::Searching { lookup, from }
                    }
                };
                return None;
            }
            Ok(Some(_)) => "the first message is neither a join nor a fetch",
            Err(malformed) => malformed.0,
        };
        cx.counters.reject(Rejected::Malformed);
        self.errand = close(cx, &mut self.peer, Close::Violation(violation.into()));
        None
    }

    fn serve(&mut self, cx: &mut Context) {
        match self.download(cx) {
            Ok(()) if matches!(self.errand, Errand::Closed { .. }) => {}
            Ok(()) if self.peer.link.is_stalled() => {
                self.errand = close(cx, &mut self.peer, Close::Stalled);
            }
            Ok(()) => self.peer.flush(cx),
            Err(refusal) => self.errand = close(cx, &mut self.peer, Close::Refused(refusal)),
        }
    }

    fn download(&mut self, cx: &mut Context) -> Result<(), Refusal> {
        let unreadable = |error: io::Error| {
            tracing::warn!(%error, "cannot read a match for download");
            Refusal::Storage
        };
        if let Errand::Searching { lookup, from } = &self.errand {
            let file = match lookup.try_recv() {
                Ok(found) => found.map_err(unreadable)?.ok_or(Refusal::NoSuchMatch)?,
                Err(TryRecvError::Empty) => return Ok(()),
                Err(TryRecvError::Disconnected) => return Err(Refusal::RelayFull),
            };
            if *from >= file.size() {
                let size = file.size();
                self.peer.link.send_message(&ToClient::File { size, bytes: Vec::new() });
            }
            self.errand = Errand::Downloading { file, sent: *from };
        }
        let Errand::Downloading { file, sent } = &mut self.errand else { return Ok(()) };
        let size = file.size();
        while *sent < size && self.peer.link.wants_bulk() && cx.bulk.is_open(cx.now) {
            let mut bytes = vec![0; DOWNLOAD_CHUNK.min(size - *sent) as usize];
            match file.read_at(*sent, &mut bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                read => read.map_err(unreadable)?,
            }
            *sent += bytes.len() as u64;
            cx.bulk.spend(cx.now, bytes.len());
            self.peer.link.send_message(&ToClient::File { size, bytes });
        }
        Ok(())
    }

    fn has_expired(&self, cx: &Context) -> bool {
        match self.errand {
            Errand::Unstated { until } | Errand::Closed { until, .. } => cx.now >= until,
            _ => self.peer.link.silence(cx.now) >= cx.config.heartbeat_timeout,
        }
    }

    fn deadline(&self, now: Time) -> Time {
        match self.errand {
            Errand::Unstated { .. } | Errand::Closed { .. } => now + SWEEP_INTERVAL,
            _ => now + DOWNLOAD_SWEEP_INTERVAL,
        }
    }
}
