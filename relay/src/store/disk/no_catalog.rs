//! The catalog of a build without the `http` feature. It has no feed and no index.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use framelock_protocol::MatchId;

use super::folder::Folder;
use super::live::LiveMatches;
use super::name::LogName;

pub(super) struct Catalog(Arc<Folder>);

impl Catalog {
    pub(super) fn new(folder: Arc<Folder>, _: Arc<LiveMatches>) -> Self {
        Self(folder)
    }

    /// For the index of a later relay that has one.
    pub(super) fn handle_missed_match(&self) {
        self.0.lock_file().inspect(|it| it.outdate_index());
    }

    pub(super) fn known_to_have_ended(&self) -> HashSet<MatchId> {
        HashSet::new()
    }

    pub(super) fn add_to_feed(&self, _: &LogName) -> io::Result<bool> {
        Ok(false)
    }

    pub(super) fn update(&self, _is_stopping: &dyn Fn() -> bool) -> io::Result<()> {
        Ok(())
    }

    pub(super) fn latest_logs(&self, _: &str, _: Option<MatchId>) -> Option<Vec<LogName>> {
        None
    }

    pub(super) fn delete(&self, logs: &[LogName], delete: impl FnMut(&LogName)) -> io::Result<()> {
        logs.iter().for_each(delete);
        Ok(())
    }
}
