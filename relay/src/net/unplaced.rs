//! One connection that has no place in a room: it is new, or downloading, or closed.

use std::net::SocketAddr;
use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::join::JoinRequest;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Packet, Rejected, route};
use framelock_protocol::message::{Close, ToRelay};

use super::admission::authorize_download;
use super::connection::Connection;
use super::context::NetContext;
use super::download::{Download, DownloadCount};
use super::rooms::RoomTable;

/// How long a closed connection still answers with its reason, in case that was lost.
const CLOSE_LINGER: Duration = Duration::from_secs(3);
const CLOSE_INTERVAL: Duration = Duration::from_millis(20);
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);
const DOWNLOAD_SWEEP_INTERVAL: Duration = Duration::from_millis(10);
const FAST_DOWNLOAD_SWEEP_INTERVAL: Duration = Duration::from_millis(4);

pub(super) struct Unplaced {
    connection: Connection,
    state: State,
}

enum State {
    /// It has until then to say what it wants.
    New {
        until: Time,
    },
    Downloading(Box<Download>),
    Closed {
        reason: Close,
        until: Time,
        repeat_at: Time,
    },
}

/// What a datagram has led to.
pub(super) enum Received {
    Nothing,
    Close,
    Join(Box<JoinRequest>),
}

impl Unplaced {
    pub(super) fn new(cx: &NetContext, connection: Connection) -> Self {
        Self { connection, state: State::New { until: cx.now + cx.env.config.heartbeat_timeout } }
    }

    /// Tells the client why it is closed.
    pub(super) fn closed(cx: &mut NetContext, connection: Connection, reason: Close) -> Self {
        let mut closed = Self::new(cx, connection);
        closed.close(cx, reason);
        closed
    }

    pub(super) fn connection(&self) -> &Connection {
        &self.connection
    }

    pub(super) fn into_connection(self) -> Connection {
        self.connection
    }

    pub(super) fn is_downloading(&self) -> bool {
        matches!(self.state, State::Downloading(_))
    }

    pub(super) fn has_expired(&self, cx: &NetContext) -> bool {
        match &self.state {
            State::New { until } | State::Closed { until, .. } => cx.now >= *until,
            State::Downloading(download) => {
                download.has_expired(cx.now)
                    || self.connection.link().silence(cx.now) >= cx.env.config.heartbeat_timeout
            }
        }
    }

    /// When to call [`advance`](Self::advance).
    pub(super) fn deadline(&self, now: Time) -> Time {
        now + match self.state {
            State::Downloading(_) if self.connection.link().is_fast() => {
                FAST_DOWNLOAD_SWEEP_INTERVAL
            }
            State::Downloading(_) => DOWNLOAD_SWEEP_INTERVAL,
            _ => SWEEP_INTERVAL,
        }
    }

    /// `None` for a bad datagram.
    pub(super) fn handle(
        &mut self,
        cx: &mut NetContext,
        datagram: (SocketAddr, &[u8]),
        (rooms, downloads): (&RoomTable, &DownloadCount),
    ) -> Option<Received> {
        match self.connection.receive(cx, datagram, &mut [0; MAX_DATAGRAM])? {
            Packet::Close(_) => return Some(Received::Close),
            // An empty downlink answers a download's keepalive.
            Packet::Live(_) if self.is_downloading() => {
                self.connection.send_live(&mut cx.outbox, &[0])
            }
            _ => {}
        }
        match &mut self.state {
            State::New { .. } => match self.read_request(cx, rooms, downloads) {
                Ok(Some(request)) => return Some(Received::Join(request)),
                Ok(None) => {}
                Err(reason) => self.close(cx, reason),
            },
            State::Closed { reason, repeat_at, .. } if cx.now >= *repeat_at => {
                *repeat_at = cx.now + CLOSE_INTERVAL;
                self.connection.send_close(&mut cx.outbox, reason);
            }
            _ => {}
        }
        self.advance(cx);
        Some(Received::Nothing)
    }

    /// Moves its stream along.
    pub(super) fn advance(&mut self, cx: &mut NetContext) {
        let progress = match &mut self.state {
            State::Closed { .. } => return,
            State::New { .. } => Ok(()),
            State::Downloading(download) => download.advance(cx, &mut self.connection),
        };
        match progress {
            Err(refusal) => self.close(cx, Close::Refused(refusal)),
            Ok(()) if self.connection.link().is_stalled() => self.close(cx, Close::Stalled),
            Ok(()) => self.connection.flush(cx.now, &mut cx.outbox),
        }
    }

    /// Returns its first message if that is a join, and starts a download if it asks for one.
    fn read_request(
        &mut self,
        cx: &mut NetContext,
        rooms: &RoomTable,
        downloads: &DownloadCount,
    ) -> Result<Option<Box<JoinRequest>>, Close> {
        let id = self.connection.link().id();
        let violation = match self.connection.link_mut().next_message() {
            Ok(None) => return Ok(None),
            Ok(Some(ToRelay::Join(request))) => return Ok(Some(request)),
            // Only the room's own worker knows whether its match may be fetched.
            Ok(Some(ToRelay::Fetch { room, .. })) if id.route() != route(&room) => {
                "the handshake's route is not the room's"
            }
            Ok(Some(ToRelay::Fetch { room, match_id, from, token })) => {
                let by = (&self.connection, token.as_ref());
                let download = authorize_download(cx, rooms, by, (&room, match_id))
                    .and_then(|it| Download::start(cx, (id, downloads), (&room, it), from));
                self.state = State::Downloading(Box::new(download.map_err(Close::Refused)?));
                return Ok(None);
            }
            Ok(Some(_)) => "the first message is neither a join nor a fetch",
            Err(malformed) => malformed.0,
        };
        cx.env.counters.reject(Rejected::Malformed);
        Err(Close::Violation(violation.into()))
    }

    fn close(&mut self, cx: &mut NetContext, reason: Close) {
        cx.env.counters.refusals += u64::from(matches!(reason, Close::Refused(_)));
        self.connection.send_close(&mut cx.outbox, &reason);
        let (until, repeat_at) = (cx.now + CLOSE_LINGER, cx.now + CLOSE_INTERVAL);
        self.state = State::Closed { reason, until, repeat_at };
    }
}
