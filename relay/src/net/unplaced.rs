//! One connection that has no place in a room: it is new, waiting for the fleet, downloading, or
//! closed.

use std::net::SocketAddr;
use std::time::Duration;

use framelock_protocol::join::{Epoch, JoinRequest};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{Packet, Rejected, route};
use framelock_protocol::message::{Close, ToRelay};
use framelock_protocol::{FrameNumber, Time};

use super::admission::{Scope, authorize_download};
use super::connection::Connection;
use super::context::NetContext;
use super::download::{Download, DownloadCount, Fetch};
use super::lookup::{Lookup, Purpose, Request, Resolution, Tails, Waiting};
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
    Waiting(Box<Waiting>),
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

    /// One whose join needs an answer from the fleet.
    pub(super) fn waiting(
        cx: &NetContext,
        connection: Connection,
        join: (Lookup, JoinRequest),
    ) -> Self {
        let mut waiting = Self::new(cx, connection);
        waiting.wait(cx, join.0, Request::Join(Box::new(join.1)));
        waiting
    }

    fn wait(&mut self, cx: &NetContext, lookup: Lookup, request: Request) {
        self.state = State::Waiting(Box::new(Waiting::new(cx.now, lookup, request)));
        cx.fleet.iter().for_each(|fleet| fleet.waker.wake_by_ref());
    }

    /// What it waits for the fleet to answer.
    pub(super) fn lookup(&self) -> Option<&Lookup> {
        match &self.state {
            State::Waiting(waiting) => Some(waiting.lookup()),
            _ => None,
        }
    }

    /// See [`Waiting::poll_tail`].
    pub(super) fn poll_tail(
        &mut self,
        cx: &mut NetContext,
        end: (Epoch, FrameNumber),
        tails: &mut Tails,
    ) {
        if let State::Waiting(waiting) = &mut self.state
            && let Err(violation) = waiting.poll_tail(&mut self.connection, end, tails)
        {
            self.close(cx, Close::Violation(violation.0.into()));
        }
        self.advance(cx);
    }

    /// Acts on the fleet's answer. Returns a join that can now be handled here.
    pub(super) fn resolve(
        &mut self,
        cx: &mut NetContext,
        resolution: &Resolution,
        tables: (&RoomTable, &DownloadCount),
    ) -> Option<Box<JoinRequest>> {
        let State::Waiting(waiting) =
            std::mem::replace(&mut self.state, State::New { until: cx.now })
        else {
            return None;
        };
        let outcome = match (resolution, waiting.into_request()) {
            (Resolution::Elsewhere(to), _) => Err(Close::Moved(to.clone())),
            (Resolution::Unavailable, request) => Err(request.unavailable()),
            (_, Request::Join(request)) => return Some(request),
            (_, Request::Fetch(fetch)) => self.download(cx, fetch, tables, Scope::Resolved(None)),
        };
        outcome.unwrap_or_else(|reason| self.close(cx, reason));
        None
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
            State::Waiting(_) => false,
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
            State::Downloading(_) | State::Waiting(_) => DOWNLOAD_SWEEP_INTERVAL,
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
            // An empty downlink answers a keepalive.
            Packet::Live(_) if self.is_downloading() || self.lookup().is_some() => {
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
            State::Waiting(waiting) => waiting.timeout(cx.now).map_or(Ok(()), Err),
            State::Downloading(download) => {
                download.advance(cx, &mut self.connection).map_err(Close::Refused)
            }
        };
        match progress {
            Err(reason) => self.close(cx, reason),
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
            Ok(Some(ToRelay::Fetch { room, match_id, from, token, features })) => {
                self.connection.set_features(features);
                let fetch = Fetch { room, match_id, from, token, features };
                return self.download(cx, fetch, (rooms, downloads), Scope::of(cx)).map(|()| None);
            }
            Ok(Some(_)) => "the first message is neither a join nor a fetch",
            Err(malformed) => malformed.0,
        };
        cx.env.counters.reject(Rejected::Malformed);
        Err(Close::Violation(violation.into()))
    }

    fn download(
        &mut self,
        cx: &mut NetContext,
        fetch: Fetch,
        (rooms, downloads): (&RoomTable, &DownloadCount),
        scope: Scope,
    ) -> Result<(), Close> {
        let (room, by) = (&fetch.room, (&self.connection, fetch.token.as_ref()));
        let match_id =
            authorize_download(cx, rooms, by, (room, fetch.match_id)).map_err(Close::Refused)?;
        let is_here = match_id.map_or(rooms.by_name(room), |id| rooms.by_match(id)).is_some();
        // Only the owner of a match in play knows who may have it.
        if scope == Scope::Fleet && !is_here {
            let lookup = Lookup { room: room.clone(), match_id, purpose: Purpose::Download };
            self.wait(cx, lookup, Request::Fetch(fetch));
            return Ok(());
        }
        let id = self.connection.link().id();
        let download = Download::start(cx, (id, downloads), (room, match_id), fetch.from);
        self.state = State::Downloading(Box::new(download.map_err(Close::Refused)?));
        Ok(())
    }

    fn close(&mut self, cx: &mut NetContext, reason: Close) {
        cx.env.counters.refusals += u64::from(matches!(reason, Close::Refused(_)));
        self.connection.send_close(&mut cx.outbox, &reason);
        let (until, repeat_at) = (cx.now + CLOSE_LINGER, cx.now + CLOSE_INTERVAL);
        self.state = State::Closed { reason, until, repeat_at };
    }
}
