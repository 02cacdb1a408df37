//! Sending a match's file to a client that asked for it.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::task::{Poll, Waker};
use std::time::Duration;

use framelock_protocol::link::ConnectionId;
use framelock_protocol::message::{Refusal, ToClient};
use framelock_protocol::token::Token;
use framelock_protocol::{Features, MatchId, Time};

use super::connection::Connection;
use super::context::NetContext;
use super::events::Caller;
use crate::store::{LogFile, ReadAhead, SharedFile};

const CHUNK: u64 = 8 * 1024;
/// Downloads at once, so that they cannot crowd out handshakes. One more is refused.
const MAX_DOWNLOADS: usize = 256;
/// A download that takes no piece for this long is dropped, however much its client talks.
const TIMEOUT: Duration = Duration::from_secs(60);

/// A client's request for a file.
pub(super) struct Fetch {
    pub(super) room: String,
    pub(super) match_id: Option<MatchId>,
    pub(super) from: u64,
    pub(super) token: Option<Token>,
    pub(super) features: Features,
}

/// Counts a worker's downloads: each holds a clone.
#[derive(Clone, Default)]
pub(super) struct DownloadCount(Arc<()>);

pub(super) struct Download {
    source: Source,
    /// The offset of the next piece.
    sent: u64,
    expires_at: Time,
    waker: Waker,
    _count: DownloadCount,
}

enum Source {
    Searching(Receiver<io::Result<Option<Box<dyn LogFile>>>>),
    Open { file: SharedFile, size: u64, read_ahead: ReadAhead },
}

impl Download {
    /// Asks the store for the file, of which connection `id` wants the bytes `from` on.
    pub(super) fn start(
        cx: &mut NetContext,
        (id, count): (ConnectionId, &DownloadCount),
        (room, match_id): (&str, Option<MatchId>),
        from: u64,
    ) -> Result<Self, Refusal> {
        if Arc::strong_count(&count.0) > MAX_DOWNLOADS {
            return Err(Refusal::RelayFull);
        }
        let (answer, lookup) = mpsc::channel();
        // The client may be gone by the time of the answer.
        cx.env.storage.find(room, match_id, Box::new(move |found| _ = answer.send(found)));
        Ok(Self {
            source: Source::Searching(lookup),
            sent: from,
            expires_at: cx.now + TIMEOUT,
            waker: cx.events.waker(Caller::Download(id)),
            _count: count.clone(),
        })
    }

    pub(super) fn has_expired(&self, now: Time) -> bool {
        now >= self.expires_at
    }

    /// Queues as much of the file on `connection` as that has room for, and the disk has given.
    pub(super) fn advance(
        &mut self,
        cx: &mut NetContext,
        connection: &mut Connection,
    ) -> Result<(), Refusal> {
        if let Source::Searching(lookup) = &self.source {
            let file = match lookup.try_recv() {
                Ok(found) => found.map_err(unreadable)?.ok_or(Refusal::NoSuchMatch)?,
                Err(TryRecvError::Empty) => return Ok(()),
                Err(TryRecvError::Disconnected) => return Err(Refusal::RelayFull),
            };
            let (size, read_ahead) = (file.size(), ReadAhead::default());
            if self.sent >= size {
                connection.link_mut().send_message(&ToClient::File { size, bytes: Vec::new() });
            }
            self.source = Source::Open { file: SharedFile::read_only(file), size, read_ahead };
        }
        let Source::Open { file, size, read_ahead } = &mut self.source else { return Ok(()) };
        while self.sent < *size && connection.wants_bulk() && cx.env.bulk.is_open(cx.now) {
            let range = self.sent..(*size).min(self.sent + CHUNK);
            let read = read_ahead.read((&cx.env.storage, &self.waker), (file, *size), range);
            let bytes = match read {
                Poll::Ready(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => break,
                Poll::Ready(read) => read.map_err(unreadable)?,
                Poll::Pending => break,
            };
            self.sent += bytes.len() as u64;
            self.expires_at = cx.now + TIMEOUT;
            cx.env.bulk.spend(cx.now, bytes.len());
            connection.link_mut().send_message(&ToClient::File { size: *size, bytes });
        }
        Ok(())
    }
}

fn unreadable(error: io::Error) -> Refusal {
    tracing::warn!(%error, "cannot read a match for download");
    Refusal::Storage
}
