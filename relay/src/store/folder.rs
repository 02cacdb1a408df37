//! What is where in a data folder. All of it may block.

use std::fmt::Write as _;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use framelock_protocol::desync::{Report, SavedReport};
use framelock_protocol::limits::MAX_MESSAGE_TO_CLIENT;
use framelock_protocol::{Header, MatchId, log};

use super::LINGER;

/// The extension of the file in which a booking waits for its match.
pub(crate) const BOOKING: &str = "booking";
/// Characters of a file's name that come from its room's name.
const MAX_SLUG: usize = 48;
/// More than any end record takes.
const TAIL: u64 = 8 * 1024;

/// Takes the lock that keeps two relays from writing to one match. It lasts while the file is open.
pub(super) fn claim(folder: &Path) -> io::Result<File> {
    let file = File::options().create(true).append(true).open(folder.join(".lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(io::Error::new(io::ErrorKind::ResourceBusy, "another relay is using the folder"))
        }
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// The match of `room` with this id, or else its latest.
pub(super) fn search(
    folder: &Path,
    room: &str,
    match_id: Option<MatchId>,
) -> io::Result<Option<File>> {
    let prefix = format!("{}-", slug(room));
    let mut ids = Vec::from_iter(match_id);
    if match_id.is_none() {
        for entry in fs::read_dir(folder)? {
            let name = entry?.file_name();
            let id =
                name.to_str().and_then(|name| name.strip_prefix(&prefix)?.strip_suffix(".flk"));
            ids.extend(id.and_then(|id| id.parse::<MatchId>().ok()));
        }
    }
    ids.sort_unstable();
    for &id in ids.iter().rev() {
        let file = match File::open(folder.join(file_name(room, id))) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened?,
        };
        // Long names share a slug, so the header decides.
        if read_header(&file)?.is_ok_and(|header| header.room == room) {
            return Ok(Some(file));
        }
    }
    Ok(None)
}

/// The matches with no end record, and those that ended so lately that a client may still want
/// their last frames. A file that cannot be used is logged and passed over.
pub(super) fn unfinished(folder: &Path) -> io::Result<Vec<(Header, File)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == "flk") && path.is_file() {
            match open_if_unfinished(&path) {
                Ok(opened) => found.extend(opened),
                Err(error) => {
                    tracing::error!(path = path.to_str(), %error, "cannot reopen a match")
                }
            }
        }
    }
    Ok(found)
}

fn open_if_unfinished(path: &Path) -> io::Result<Option<(Header, File)>> {
    let age = ended_ago(path)?;
    let has_end = age.is_some();
    if age >= Some(LINGER) {
        return Ok(None);
    }
    let file = File::options().read(true).write(!has_end).open(path)?;
    let header = read_header(&file)?.map_err(io::Error::other)?;
    // A copy under another name is somebody's replay, and must not be played on or ended.
    let name = file_name(&header.room, header.match_id);
    if !path.ends_with(&name) {
        if !has_end {
            tracing::warn!(
                path = path.to_str(),
                name,
                "passing over a match that is not under its own name"
            );
        }
        return Ok(None);
    }
    Ok(Some((header, file)))
}

/// How long ago a match's file got its end record; `None` if it has none.
pub(crate) fn ended_ago(path: &Path) -> io::Result<Option<Duration>> {
    let mut file = File::open(path)?;
    let (metadata, mut tail) = (file.metadata()?, Vec::new());
    file.seek(SeekFrom::Start(metadata.len().saturating_sub(TAIL)))?;
    file.take(TAIL).read_to_end(&mut tail)?;
    let age = metadata.modified()?.elapsed().unwrap_or_default();
    Ok(log::has_end(&tail).then_some(age))
}

/// Each file that is named as a relay names a match, with the id in its name.
pub(crate) fn matches(folder: &Path) -> io::Result<impl Iterator<Item = (MatchId, PathBuf)>> {
    Ok(fs::read_dir(folder)?.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let id = name.strip_suffix(".flk")?.rsplit_once('-')?.1.parse().ok()?;
        Some((id, entry.path()))
    }))
}

pub(super) fn delete_older_than(folder: &Path, age: Duration) -> io::Result<usize> {
    let mut deleted = 0;
    for (_, log) in matches(folder)? {
        if ended_ago(&log).is_ok_and(|ago| ago > Some(age)) {
            let _ = fs::remove_file(log.with_extension(BOOKING));
            // The log goes last, so that a failure leaves nothing behind for good.
            let reports: Vec<_> = reports_of(&log).take_while(|path| path.exists()).collect();
            match reports.iter().rev().chain([&log]).try_for_each(fs::remove_file) {
                Ok(()) => deleted += 1,
                Err(error) => {
                    tracing::error!(path = log.to_str(), %error, "cannot delete an old match")
                }
            }
        }
    }
    Ok(deleted)
}

fn reports_of(log: &Path) -> impl Iterator<Item = PathBuf> {
    (1..=u16::MAX).map(|number| log.with_extension(format!("desync-{number}.json")))
}

/// A header fits a message, or was never sent.
fn read_header(file: &File) -> io::Result<Result<Header, log::LogError>> {
    let mut start = Vec::new();
    file.take(MAX_MESSAGE_TO_CLIENT as u64).read_to_end(&mut start)?;
    Ok(log::read_header(&start).map(|(header, _)| header))
}

/// Under the first free number, and whole or not at all, since whoever watches the folder may
/// read it at once.
pub(super) fn save_report(folder: &Path, header: &Header, report: Report) -> io::Result<()> {
    let log = folder.join(file_name(&header.room, header.match_id));
    let path = reports_of(&log).find(|path| !path.exists()).ok_or(io::ErrorKind::AlreadyExists)?;
    let text = serde_json::to_string_pretty(&SavedReport::new(header, report))? + "\n";
    let draft = path.with_extension("part");
    let saved = fs::write(&draft, text).and_then(|()| fs::rename(&draft, path));
    saved.inspect_err(|_| _ = fs::remove_file(&draft))
}

pub(crate) fn file_name(room: &str, match_id: MatchId) -> String {
    format!("{}-{match_id}.flk", slug(room))
}

/// A room's name with nothing that a file system or a shell gives a meaning to.
fn slug(room: &str) -> String {
    let mut slug = String::new();
    for byte in room.bytes() {
        if slug.len() + 3 > MAX_SLUG {
            break;
        }
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => slug.push(byte.into()),
            b'-' if !slug.is_empty() => slug.push('-'),
            _ => write!(slug, "%{byte:02X}").expect("writing to a string cannot fail"),
        }
    }
    slug
}
