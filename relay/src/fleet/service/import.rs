//! Copying a lone relay's data folder into a fleet.

use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use framelock_protocol::MatchId;
use serde_json::Value;

use super::postgres::Connection;
use super::postgres::catalog::{self, Location};
use super::storage::SharedStorage;
use crate::booking::record;
use crate::store::scan::header_of;
use crate::store::{BackendStore, DiskStore, Store, read_all, summarize};

/// Outcomes that are read at once.
const PAGE: usize = 256;

/// What an import did.
#[derive(Default)]
pub struct Imported {
    /// Matches that were added to the feed.
    pub ended: u64,
    /// Unfinished matches and bookings, which the fleet now takes up.
    pub open: u64,
    /// Those that the fleet had already, and bookings whose room's name is in use there.
    pub skipped: u64,
    /// What could not be read, each with the cause. The rest was imported.
    pub damaged: Vec<String>,
}

impl Imported {
    /// Only the database or the archive can stop an import.
    fn count(&mut self, what: &str, is_open: bool, is_new: io::Result<bool>) -> io::Result<()> {
        match is_new {
            Ok(true) if is_open => self.open += 1,
            Ok(true) => self.ended += 1,
            Ok(false) => self.skipped += 1,
            Err(error) if error.kind() == io::ErrorKind::NotConnected => return Err(error),
            Err(error) => self.damaged.push(format!("{what}: {error}")),
        }
        Ok(())
    }
}

/// Copies the matches in `folder`, which keeps them. It is safe to repeat.
pub fn import(folder: &Path, database: &str, archive: Option<&str>) -> io::Result<Imported> {
    let shared = SharedStorage::open(database, archive, folder.to_owned())?;
    let mut store = DiskStore::open(folder)?;
    let (local, mut database, mut counts) =
        (BackendStore::new(&store), shared.connection(), Imported::default());
    local.start_feed();
    for (header, mut file) in store.unfinished()? {
        let (id, room) = (header.match_id, &*header.room);
        let log = read_all(&mut *file).and_then(|log| Ok((log, summarize(file)?.has_ended)));
        if !matches!(log, Ok((_, true))) {
            let is_new =
                log.and_then(|it| catalog::import_open(&mut database, (id, room), None, &it.0));
            counts.count(&format!("the log of match {id}"), true, is_new)?;
        }
    }
    for stored in local.bookings() {
        let is_new = record::decode(&stored.bytes).and_then(|(it, _)| {
            catalog::import_open(&mut database, (it.match_id, &it.room), Some(&stored.bytes), &[])
        });
        counts.count(&format!("the booking {}", stored.name), true, is_new)?;
    }
    local.update_feed()?;
    let mut after = Some(0);
    while let Some(page) =
        after.map(|after| local.outcomes(after, PAGE, None)).transpose()?.flatten()
    {
        after = page.has_more.then_some(page.next);
        for line in page {
            let entry: Value = serde_json::from_slice(&line?).unwrap_or_default();
            let is_new = import_ended(&shared, &mut database, &local, &entry);
            counts.count(&format!("the outcome of match {}", entry["match_id"]), false, is_new)?;
        }
    }
    Ok(counts)
}

fn import_ended(
    shared: &SharedStorage,
    database: &mut Connection,
    local: &BackendStore,
    entry: &Value,
) -> io::Result<bool> {
    let text = |field: &str| entry[field].as_str().unwrap_or_default();
    let number = |field: &str| entry[field].as_u64().unwrap_or_default();
    let id: MatchId = text("match_id").parse().map_err(io::Error::other)?;
    if catalog::has_outcome(database, id, entry)? {
        return Ok(false);
    }
    let mut log = Vec::new();
    // Retention may have deleted it, and its id may then have been used again.
    if let Some(mut file) = local.open_in_room(text("room"), id)?
        && header_of(&mut *file)?.0.started_unix_ms == number("started_unix_ms")
    {
        log = read_all(&mut *file)?;
    }
    let location = match &shared.archive {
        _ if log.is_empty() => None,
        Some(archive) => {
            archive.put(id, std::mem::take(&mut log)).map(|()| Some(Location::Archive))?
        }
        None => Some(Location::Database),
    };
    // A log has no time of day but its start.
    let length = Duration::from_secs(number("frames") / number("tick_rate").max(1));
    let since_1970 = Duration::from_millis(number("started_unix_ms")).saturating_add(length);
    let now = SystemTime::now();
    let ended_at = SystemTime::UNIX_EPOCH.checked_add(since_1970).map_or(now, |at| at.min(now));
    catalog::import(database, (id, entry, ended_at), location, &log).map(|()| true)
}
