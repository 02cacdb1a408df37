//! `outcomes.jsonl`: one line for each match that has ended.
//!
//! It is only appended to, so an offset in it is a cursor that stays good. It holds nothing that
//! the logs do not, and whatever a crash kept out of it is added at the next start.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::time::Duration;

use framelock_protocol::MatchId;
use framelock_protocol::desync::SavedReport;
use framelock_protocol::frame::{Entries, Entry};
use framelock_protocol::log::Record;
use serde_json::{Value, json};

use super::{Api, pending};
use crate::store::scan::{header_of, scan};
use crate::store::{folder, reader};

const NAME: &str = "outcomes.jsonl";
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
/// Bytes that one request looks through. It then returns what it has, and says that there is more.
const MAX_SEARCH: u64 = 8 << 20;
/// Bytes in a line. No entry comes near it, and a longer one is passed over.
const MAX_LINE: u64 = 1 << 20;
/// Desync reports taken from one file. A relay writes no more.
const MAX_REPORTS: usize = 64;

pub(super) struct Summary {
    pub(super) entry: Value,
    pub(super) reports: Vec<SavedReport>,
    pub(super) has_ended: bool,
}

/// Adds each match to the catalog as it ends, for ever.
pub(super) async fn keep(api: Api) {
    loop {
        let updated = api.clone().run(|api| Ok(update(api)?)).await;
        let is_whole =
            updated.inspect_err(|it| tracing::error!(error = it.1, "cannot add to {NAME}")).is_ok();
        tokio::time::sleep(if is_whole { POLL_INTERVAL } else { RETRY_INTERVAL }).await;
    }
}

/// Adds the matches that have ended.
pub(super) fn update(api: &Api) -> io::Result<()> {
    let mut is_whole = api.is_feed_whole.lock().unwrap_or_else(PoisonError::into_inner);
    add(api, std::mem::take(&mut is_whole)).map(|()| *is_whole = true)
}

fn add(api: &Api, mut is_whole: bool) -> io::Result<()> {
    let mut logs = Vec::new();
    for worker in &*api.workers {
        let ended = worker.with_relay(|relay, _| relay.take_ended());
        is_whole &= !ended.has_overflowed;
        for (room, id) in &ended.matches {
            pending::forget(&pending::path(&api.folder, room, *id));
        }
        let named = ended.matches.iter().map(|(room, id)| (*id, folder::file_name(room, *id)));
        logs.extend(named.map(|(id, name)| (id, api.folder.join(name))));
    }
    if logs.is_empty() && is_whole {
        return Ok(());
    }
    let path = api.folder.join(NAME);
    let mut catalog = File::options().create(true).read(true).append(true).open(path)?;
    if !is_whole {
        logs = missing(api, &catalog)?;
    }
    let mut failure = Ok(());
    for (_, log) in logs {
        // An outcome that a backend has read must not be lost with the log's last second.
        let summary = File::open(&log).and_then(|file| {
            let _ = file.sync_data();
            summarize(file)
        });
        match summary {
            Ok(summary) if !summary.has_ended => {}
            Ok(summary) => catalog.write_all(format!("{}\n", summary.entry).as_bytes())?,
            // It never began, or somebody has moved it away.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(_) if log.is_dir() => {}
            // The system's errors can pass, and the next round finds what this one missed.
            Err(error) if error.raw_os_error().is_some() => failure = Err(error),
            Err(error) => {
                tracing::error!(path = log.to_str(), %error, "cannot read a match that has ended")
            }
        }
    }
    catalog.sync_data().and(failure)
}

/// The ended matches that the catalog lacks, oldest first. It cuts off a torn last line.
fn missing(api: &Api, catalog: &File) -> io::Result<Vec<(MatchId, PathBuf)>> {
    let (mut known, mut lines, mut whole) = (HashSet::new(), BufReader::new(catalog), 0);
    while let Some((entry, size)) = next_line(&mut lines)? {
        known.extend(entry["match_id"].as_str().and_then(|id| id.parse::<MatchId>().ok()));
        whole += size;
    }
    catalog.set_len(whole)?;
    let unknown = folder::matches(&api.folder)?.filter(|(id, _)| known.insert(*id));
    let mut logs = Vec::new();
    for (id, log) in unknown {
        // One that cannot be read is tried, so that its error counts.
        logs.extend((!matches!(folder::ended_ago(&log), Ok(None))).then_some((id, log)));
    }
    // One that ended during the search is still with its worker, and comes next time.
    for worker in &*api.workers {
        let pending = worker.with_relay(|relay, _| relay.room_table().unreported());
        logs.retain(|(id, _)| !pending.contains(id));
    }
    logs.sort();
    Ok(logs)
}

/// The next whole line and its size. One that is not JSON is `null`.
fn next_line(lines: &mut impl BufRead) -> io::Result<Option<(Value, u64)>> {
    let mut line = Vec::new();
    let size = lines.take(MAX_LINE).read_until(b'\n', &mut line)? as u64;
    let is_whole = line.ends_with(b"\n") || size == MAX_LINE;
    Ok(is_whole.then(|| (serde_json::from_slice(&line).unwrap_or_default(), size)))
}

/// Up to `limit` wanted entries from the cursor `after` on, the next cursor, and whether there may
/// be more already. `None` if `after` is no cursor.
pub(super) fn read(
    folder: &Path,
    after: u64,
    limit: usize,
    is_wanted: impl Fn(&Value) -> bool,
) -> io::Result<Option<(Vec<Value>, u64, bool)>> {
    let mut lines = match File::open(folder.join(NAME)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok((after == 0).then(|| (Vec::new(), 0, false)));
        }
        file => BufReader::new(file?),
    };
    if after > 0 {
        let mut last = [0];
        let read = lines.seek(SeekFrom::Start(after - 1)).and_then(|_| lines.read_exact(&mut last));
        if read.is_err() || last != *b"\n" {
            return Ok(None);
        }
    }
    let (mut entries, mut next) = (Vec::new(), after);
    while let Some((entry, size)) = next_line(&mut lines)? {
        if entries.len() == limit || next - after >= MAX_SEARCH {
            return Ok(Some((entries, next, true)));
        }
        next += size;
        entries.extend(Some(entry).filter(|entry| entry.is_object() && is_wanted(entry)));
    }
    Ok(Some((entries, next, false)))
}

pub(super) fn summarize(file: File) -> io::Result<Summary> {
    let mut file = reader(file)?;
    let (header, start) = header_of(&mut file)?;
    let (mut players, mut reports, mut end) = (header.players.clone(), Vec::new(), None);
    let last = scan(&mut file, start, |record, after| {
        match record {
            Record::Frame(frame) => {
                for entry in Entries::new(after.frames.back(1), header.settings.seats, frame) {
                    if let (seat, Entry::Join(player)) = entry? {
                        players[seat.index()] = Some(player);
                    }
                }
            }
            Record::Desync(report) if reports.len() < MAX_REPORTS => {
                reports.push(SavedReport::new(&header, report));
            }
            Record::End(last) => end = Some(last),
            _ => {}
        }
        Ok(())
    })?;
    let seated = players.iter().enumerate().filter_map(|(seat, player)| {
        player.as_ref().map(|it| json!({ "seat": seat, "name": it.name, "team": it.team }))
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
        "desync_reports": reports.len(),
        "started_unix_ms": header.started_unix_ms,
        "status": end.as_ref().map(|end| end.reason),
        "outcome": end.as_ref().and_then(|end| end.outcome.as_ref()).map(|(_, outcome)| outcome),
    });
    Ok(Summary { entry, reports, has_ended: end.is_some() })
}
