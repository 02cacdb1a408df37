//! One connection that has no place in a room, and what it came for.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

use framelock_protocol::join::JoinRequest;
use framelock_protocol::link::{Rejected, route};
use framelock_protocol::message::{Close, Refusal, ToClient, ToRelay};
use framelock_protocol::{MatchId, Time};

use super::Attempt;
use crate::LogFile;
use crate::authority::{Reader, authorize_fetch};
use crate::context::Context;
use crate::peer::Peer;

/// How long a closed connection still answers with its reason, in case that was lost.
const CLOSE_LINGER: Duration = Duration::from_secs(3);
const CLOSE_INTERVAL: Duration = Duration::from_millis(20);
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);
const DOWNLOAD_SWEEP_INTERVAL: Duration = Duration::from_millis(10);
const DOWNLOAD_CHUNK: u64 = 8 * 1024;
/// Downloads at once, so that they cannot take every guest's place. One more is refused.
const MAX_DOWNLOADS: usize = 256;
/// A download that takes no piece for this long is dropped, however much its client talks.
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Guest {
    pub(super) peer: Peer,
    pub(super) attempt: Option<Attempt>,
    pub(super) errand: Errand,
}

pub(super) enum Errand {
    /// It has until then to say what it wants.
    Unstated {
        until: Time,
    },
    Searching {
        lookup: Receiver<io::Result<Option<Box<dyn LogFile>>>>,
        from: u64,
        place: Arc<()>,
    },
    Downloading {
        file: Box<dyn LogFile>,
        sent: u64,
        until: Time,
        _place: Arc<()>,
    },
    Closed {
        reason: Close,
        until: Time,
        repeat_at: Time,
    },
}

pub(super) fn close(cx: &mut Context, peer: &mut Peer, reason: Close) -> Errand {
    cx.counters.refusals += u64::from(matches!(reason, Close::Refused(_)));
    peer.permit = None;
    peer.send_close(cx, &reason);
    Errand::Closed { reason, until: cx.now + CLOSE_LINGER, repeat_at: cx.now + CLOSE_INTERVAL }
}

impl Guest {
    /// Reacts to having been spoken to.
    pub(super) fn listen(
        &mut self,
        cx: &mut Context,
        downloads: &Arc<()>,
        check_reader: impl Fn(&str, Option<MatchId>, &Reader) -> Result<(), Refusal>,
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
            Ok(Some(ToRelay::Fetch { room, match_id, from, token })) => {
                let allowed = authorize_fetch(cx, &self.peer, token.as_ref(), (&room, match_id));
                let allowed =
                    allowed.and_then(|(id, who)| check_reader(&room, id, &who).map(|()| id));
                self.errand = match allowed {
                    Err(refusal) => close(cx, &mut self.peer, Close::Refused(refusal)),
                    Ok(_) if Arc::strong_count(downloads) > MAX_DOWNLOADS => {
                        close(cx, &mut self.peer, Close::Refused(Refusal::RelayFull))
                    }
                    Ok(match_id) => {
                        let (answer, lookup) = mpsc::channel();
                        // The client may be gone by the time of the answer.
                        cx.store.find(&room, match_id, Box::new(move |it| _ = answer.send(it)));
                        Errand::Searching { lookup, from, place: Arc::clone(downloads) }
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

    pub(super) fn serve(&mut self, cx: &mut Context) {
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
        if let Errand::Searching { lookup, from, place } = &self.errand {
            let file = match lookup.try_recv() {
                Ok(found) => found.map_err(unreadable)?.ok_or(Refusal::NoSuchMatch)?,
                Err(TryRecvError::Empty) => return Ok(()),
                Err(TryRecvError::Disconnected) => return Err(Refusal::RelayFull),
            };
            if *from >= file.size() {
                let size = file.size();
                self.peer.link.send_message(&ToClient::File { size, bytes: Vec::new() });
            }
            let (until, _place) = (cx.now + DOWNLOAD_PATIENCE, Arc::clone(place));
            self.errand = Errand::Downloading { file, sent: *from, until, _place };
        }
        let Errand::Downloading { file, sent, until, .. } = &mut self.errand else { return Ok(()) };
        let size = file.size();
        while *sent < size && self.peer.link.wants_bulk() && cx.bulk.is_open(cx.now) {
            let mut bytes = vec![0; DOWNLOAD_CHUNK.min(size - *sent) as usize];
            match file.read_at(*sent, &mut bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                read => read.map_err(unreadable)?,
            }
            *sent += bytes.len() as u64;
            *until = cx.now + DOWNLOAD_PATIENCE;
            cx.bulk.spend(cx.now, bytes.len());
            self.peer.link.send_message(&ToClient::File { size, bytes });
        }
        Ok(())
    }

    pub(super) fn has_expired(&self, cx: &Context) -> bool {
        match self.errand {
            Errand::Unstated { until } | Errand::Closed { until, .. } => cx.now >= until,
            Errand::Downloading { until, .. } if cx.now >= until => true,
            _ => self.peer.link.silence(cx.now) >= cx.config.heartbeat_timeout,
        }
    }

    pub(super) fn deadline(&self, now: Time) -> Time {
        match self.errand {
            Errand::Unstated { .. } | Errand::Closed { .. } => now + SWEEP_INTERVAL,
            _ => now + DOWNLOAD_SWEEP_INTERVAL,
        }
    }
}
