//! Where the control API keeps bookings and finds matches: a data folder, or a fleet's database.

use std::io;

use framelock_protocol::MatchId;
use tokio::sync::watch;

use super::error::ControlError;
use crate::fleet::FleetStatus;
use crate::store::{BackendStore, LogFile, StoreStatus};

/// A page of the feed.
pub(crate) struct OutcomePage {
    /// Each is JSON, and may be read only when it is asked for.
    pub(crate) outcomes: Box<dyn Iterator<Item = io::Result<Vec<u8>>> + Send>,
    /// The cursor of the next page.
    pub(crate) next: u64,
    /// Whether the next page can be asked for at once.
    pub(crate) has_more: bool,
    /// Whether the feed has nothing to give from its cursor on.
    pub(crate) is_empty: bool,
}

/// A call may block, unless it says that it does not.
pub(crate) trait Records: Send + Sync {
    /// Stores a booking, and then has `make_room` run. It is undone if that returns false.
    fn book(
        &self,
        room: &str,
        id: MatchId,
        bytes: &[u8],
        make_room: &mut dyn FnMut() -> bool,
    ) -> Result<(), ControlError>;

    /// A room that its players made has no booking, and gets none.
    fn extend_booking(&self, room: &str, id: MatchId, bytes: &[u8]) -> io::Result<()>;

    /// A match's log is complete, or it will get none. It does not block.
    fn handle_ended(&self, room: &str, id: MatchId);

    /// Whether such a match is on its way into the feed. It does not block.
    fn is_adding_to_feed(&self, room: &str, id: MatchId) -> bool;

    /// Up to `limit` outcomes from the cursor `after` on; `None` if `after` is no cursor.
    fn outcomes(
        &self,
        after: u64,
        limit: usize,
        player: Option<&str>,
    ) -> io::Result<Option<OutcomePage>>;

    /// It changes whenever the feed grows. It does not block.
    fn watch_feed(&self) -> watch::Receiver<()>;

    /// A match's log, as far as it has got.
    fn open_log(&self, id: MatchId) -> io::Result<Option<Box<dyn LogFile>>>;

    /// Returns once the feed has every ended match that is known.
    fn update_feed(&self) -> io::Result<()>;

    /// It does not block.
    fn status(&self) -> (StoreStatus, Option<FleetStatus>);
}

impl Records for BackendStore {
    fn book(
        &self,
        room: &str,
        id: MatchId,
        bytes: &[u8],
        make_room: &mut dyn FnMut() -> bool,
    ) -> Result<(), ControlError> {
        self.save_booking(room, id, bytes)?;
        if !make_room() {
            self.cancel_booking(room, id);
        }
        Ok(())
    }

    fn extend_booking(&self, room: &str, id: MatchId, bytes: &[u8]) -> io::Result<()> {
        self.extend_booking(room, id, bytes)
    }

    fn handle_ended(&self, room: &str, id: MatchId) {
        self.handle_ended(room, id);
    }

    fn is_adding_to_feed(&self, room: &str, id: MatchId) -> bool {
        self.is_adding_to_feed(room, id)
    }

    fn outcomes(
        &self,
        after: u64,
        limit: usize,
        player: Option<&str>,
    ) -> io::Result<Option<OutcomePage>> {
        Ok(self.outcomes(after, limit, player)?.map(|page| OutcomePage {
            next: page.next,
            has_more: page.has_more,
            is_empty: page.is_empty(),
            outcomes: Box::new(page),
        }))
    }

    fn watch_feed(&self) -> watch::Receiver<()> {
        self.watch_feed()
    }

    fn open_log(&self, id: MatchId) -> io::Result<Option<Box<dyn LogFile>>> {
        self.open_log(id)
    }

    fn update_feed(&self) -> io::Result<()> {
        self.update_feed()
    }

    fn status(&self) -> (StoreStatus, Option<FleetStatus>) {
        (self.status(), None)
    }
}
