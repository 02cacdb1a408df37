//! Finding the live matches when a relay starts.

use std::collections::{BTreeSet, HashSet};
use std::io;

use framelock_protocol::log::{LogReader, MAX_RECORD, write_header};
use framelock_protocol::{Header, MatchId};

use super::device::Handle;
use super::folder::{self, Folder};
use super::live::{Ended, LiveMatches, Stage};
use super::name::LogName;
use crate::store::LINGER;

/// A log that the relay should take up.
pub(super) struct Recovered {
    pub(super) name: LogName,
    pub(super) header: Header,
    pub(super) file: Handle,
}

/// Claims the folder and fills `live`. Returns the matches with no end record, and those that
/// ended so lately that a client may still want their last frames.
///
/// It reads only the markers, unless someone else has changed the folder. It then also opens each
/// log that is not among `known_to_have_ended`.
pub(super) fn recover(
    folder: &Folder,
    live: &LiveMatches,
    known_to_have_ended: impl FnOnce() -> HashSet<MatchId>,
) -> io::Result<Vec<Recovered>> {
    let lock_file = folder.claim()?;
    let revision = lock_file.revision();
    let marked = live.read_markers()?;
    let is_trusted = lock_file.is_trusted() && marked.is_some();
    let marked = BTreeSet::from_iter(marked.into_iter().flatten());
    let (mut recovered, mut is_whole) = (Vec::new(), true);
    let mut visit = |name: &LogName, has_marker: bool| {
        let (stage, log) = examine(folder, name, has_marker).unwrap_or_else(|error| {
            let path = folder.log(name);
            tracing::error!(path = folder::show(&path), %error, "cannot reopen a match");
            (Some(Stage::Open), None)
        });
        match stage {
            Some(stage) if live.insert(name, stage) => {
                is_whole &= has_marker || live.write_marker(name).is_ok();
                recovered.extend(log);
            }
            None if has_marker => live.remove(name),
            _ => {}
        }
    };
    marked.iter().for_each(|name| visit(name, true));
    if !is_trusted {
        tracing::info!("looking through the whole data folder, which is new or was changed");
        for name in candidates(folder, &known_to_have_ended())? {
            let name = name?;
            if !marked.contains(&name) {
                visit(&name, false);
            }
        }
        if is_whole && live.create_folder().is_ok() {
            lock_file.trust_at(revision);
        }
    }
    Ok(recovered)
}

/// Each match that has a booking, or a log that may not have ended. An id that was booked again
/// is among `ended`, but keeps its booking until it ends.
fn candidates(
    folder: &Folder,
    ended: &HashSet<MatchId>,
) -> io::Result<impl Iterator<Item = io::Result<LogName>>> {
    let select = move |file: String| match file.rsplit_once('.')? {
        (stem, "flk") => LogName::parse(stem).filter(|name| !ended.contains(&name.id)),
        (stem, "booking") => LogName::parse(stem).or_else(|| {
            tracing::error!(file, "cannot restore a booking: it is not under its own name");
            None
        }),
        _ => None,
    };
    Ok(folder.device.list(&folder.path)?.filter_map(move |file| file.map(select).transpose()))
}

/// The match's stage if it is live, and its log if that is to be taken up.
fn examine(
    folder: &Folder,
    name: &LogName,
    has_marker: bool,
) -> io::Result<(Option<Stage>, Option<Recovered>)> {
    let is_booked = folder.device.metadata(&folder.booking(name))?.is_some();
    let Some(file) = folder.open_log(name)? else {
        return Ok((is_booked.then_some(Stage::Open), None));
    };
    if is_booked && (file.metadata()?.len() == 0 || lacks_origin(&file)?) {
        // The relay died while it made the log. The booking has all that it would hold.
        folder.change(|| folder.device.remove(file.path()))?;
        return Ok((Some(Stage::Open), None));
    }
    let (stage, file) = match folder::ended_at(&file)? {
        None => (Stage::Open, folder.device.open_to_write(folder.log(name))?),
        Some(at) => {
            folder.remove_booking(name);
            let stage = Stage::Ended(Ended { at, is_in_feed: false, is_indexed: false });
            if at.elapsed().is_ok_and(|age| age >= LINGER) {
                return Ok((has_marker.then_some(stage), None));
            }
            (stage, file)
        }
    };
    let header = folder::read_header(&file)?.map_err(io::Error::other)?;
    // A copy under another name is somebody's replay, and must not be played on or ended.
    if LogName::new(&header.room, header.match_id) != *name {
        let path = folder::show(file.path());
        tracing::warn!(path, "passing over a match that is not under its own name");
        return Ok((None, None));
    }
    Ok((Some(stage), Some(Recovered { name: name.clone(), header, file })))
}

/// Whether a log ends before the end of the state that its match begins with.
fn lacks_origin(log: &Handle) -> io::Result<bool> {
    let Ok(header @ Header { origin: Some(_), .. }) = folder::read_header(log)? else {
        return Ok(false);
    };
    let start = write_header(&header, &mut Vec::new());
    let first = log.read_up_to(start.offset, MAX_RECORD as u64)?;
    Ok(LogReader::new(start, &first).next().is_none())
}
