//! What the feed and a lookup say about a match, read from its log.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use framelock_protocol::desync::SavedReport;
use framelock_protocol::frame::Entries;
use framelock_protocol::limits::MAX_PANIC_REPORTS;
use framelock_protocol::log::{LogReader, Position, Record, SeatHolder, SeatHolders};
use framelock_protocol::{Header, Origin};
use serde_json::{Value, json};

use crate::store::LogFile;
use crate::store::disk::file::DiskFile;
use crate::store::disk::folder::Folder;
use crate::store::disk::name::LogName;
use crate::store::scan::{header_of, scan};

/// Desync reports taken from one file. A relay writes no more.
const MAX_REPORTS: usize = 64;
/// The system has written a log that has not changed for this long.
const WRITE_BACK_TIME: Duration = Duration::from_secs(600);

pub(crate) struct Summary {
    /// The `Match` of `openapi.json`.
    pub(crate) entry: Value,
    pub(crate) reports: DesyncReports,
    pub(crate) has_ended: bool,
}

/// An iterator over a match's desync reports. It reads each when it is asked to.
pub(crate) struct DesyncReports {
    log: Box<dyn LogFile>,
    header: Header,
    /// The start and the size of each record that is left.
    records: VecDeque<(Position, usize)>,
}

impl Iterator for DesyncReports {
    type Item = io::Result<SavedReport>;

    fn next(&mut self) -> Option<Self::Item> {
        let (start, size) = self.records.pop_front()?;
        let mut bytes = vec![0; size];
        Some(self.log.read_at(start.offset, &mut bytes).and_then(|()| {
            match LogReader::new(start, &bytes).next() {
                Some(Ok(Record::Desync(report))) => Ok(SavedReport::new(&self.header, report)),
                _ => Err(io::Error::other("the log changed while it was read")),
            }
        }))
    }
}

/// An ended match's line for the feed. `None` if its log is gone, unfinished or damaged, and an
/// error only if it is the system's, which can pass.
pub(super) fn outcome_of(folder: &Folder, name: &LogName) -> io::Result<Option<Value>> {
    let Some(log) = folder.open_log(name)? else { return Ok(None) };
    // An outcome that a backend has read must not be lost with the log's last second. If the sync
    // fails, the outcome is all the more worth having.
    if !log.metadata()?.modified()?.elapsed().is_ok_and(|age| age > WRITE_BACK_TIME) {
        let _ = log.sync();
    }
    match summarize(Box::new(DiskFile::existing(log)?)) {
        Ok(summary) => Ok(summary.has_ended.then_some(summary.entry)),
        Err(error) if error.raw_os_error().is_some() => Err(error),
        Err(error) => {
            tracing::error!(%name, %error, "cannot read a match that has ended");
            Ok(None)
        }
    }
}

pub(crate) fn summarize(mut log: Box<dyn LogFile>) -> io::Result<Summary> {
    let (header, start) = header_of(&mut *log)?;
    let (mut holders, mut records, mut end) = (SeatHolders::new(&header), VecDeque::new(), None);
    let (mut before, mut panics) = (start, Vec::new());
    let last = scan(&mut *log, start, |record, after| {
        match record {
            Record::Frame(frame) => {
                for entry in Entries::new(before.frames, header.settings.seats, frame) {
                    entry.map(|(seat, entry)| holders.apply(before.frames, seat, entry))?;
                }
            }
            Record::Panic(report) if panics.len() < MAX_PANIC_REPORTS => {
                panics.push(report.to_json());
            }
            Record::Desync(_) if records.len() < MAX_REPORTS => {
                records.push_back((before, (after.offset - before.offset) as usize));
            }
            Record::End(last) => end = Some(last),
            _ => {}
        }
        before = after;
        Ok(())
    })?;
    let seated = holders.last().flatten().map(|SeatHolder { seat, player, has_played, .. }| {
        json!({ "seat": seat, "name": player.name, "team": player.team, "played": has_played })
    });
    let entry = json!({
        "room": header.room,
        "match_id": header.match_id.to_string(),
        "game": header.game,
        "state": if end.is_some() { "ended" } else { "unfinished" },
        "frames": last.frames,
        "tick_rate": header.settings.tick_rate,
        "seats": header.settings.seats,
        "players": seated.collect::<Vec<_>>(),
        "holders": holders.all().iter().map(SeatHolder::to_json).collect::<Vec<_>>(),
        "assets": header.assets.to_string(),
        "origin": header.origin.map(Origin::to_json),
        "panics": panics,
        "desync_reports": records.len(),
        "started_unix_ms": header.started_unix_ms,
        "status": end.as_ref().map(|end| end.reason),
        "outcome": end.as_ref().and_then(|end| end.outcome.as_ref()).map(|(_, outcome)| outcome),
    });
    Ok(Summary { entry, reports: DesyncReports { log, header, records }, has_ended: end.is_some() })
}
