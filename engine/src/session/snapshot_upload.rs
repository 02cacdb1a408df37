//! A state that the relay has asked for, on its way out.

use std::sync::Arc;

use framelock_protocol::limits::SNAPSHOT_RATE;
use framelock_protocol::message::ToRelay;
use framelock_protocol::snapshot::{Found, Packer};
use framelock_protocol::{Time, TokenBucket};

#[derive(Default)]
pub(super) struct SnapshotUpload {
    current: Option<Transfer>,
}

struct Transfer {
    ticket: u32,
    packer: Packer<Arc<[u8]>>,
    rate_limit: TokenBucket,
}

impl SnapshotUpload {
    /// Returns the answer to the relay's request, which says whether a state follows.
    pub(super) fn begin(&mut self, ticket: u32, state: Option<(Found, Arc<[u8]>)>) -> ToRelay {
        let (found, packer) = state.and_then(|(found, it)| Some((found, Packer::new(it)?))).unzip();
        let rate_limit = TokenBucket::new(SNAPSHOT_RATE, 1);
        self.current = packer.map(|packer| Transfer { ticket, packer, rate_limit });
        ToRelay::Offer(ticket, found)
    }

    pub(super) fn cancel(&mut self) {
        self.current = None;
    }

    /// Compresses the next piece. Call it once an update, so that the game never stutters for it.
    pub(super) fn poll_piece(&mut self, now: Time) -> Option<ToRelay> {
        let transfer = self.current.as_mut().filter(|it| it.rate_limit.is_open(now))?;
        let Some(piece) = transfer.packer.next() else {
            self.current = None;
            return None;
        };
        transfer.rate_limit.spend(now, piece.len());
        Some(ToRelay::Piece(transfer.ticket, piece))
    }
}
