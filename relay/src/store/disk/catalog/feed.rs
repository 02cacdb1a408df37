//! The feed, `outcomes.jsonl`: one line for each match that has ended.
//!
//! It is only appended to, so an offset in it is a cursor that stays valid. Its lines outlive the
//! logs that they were made from.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex};

use framelock_protocol::MatchId;
use tokio::sync::watch;

use crate::store::disk::device::{Handle, if_found};
use crate::store::disk::folder::Folder;
use crate::store::lock;

const NAME: &str = "outcomes.jsonl";
/// Bytes in a line. No outcome comes near it, and a longer line is passed over.
const MAX_LINE: u64 = 1 << 20;
/// Lines that wait in memory for a full disk. Retention then keeps further logs.
const MAX_HELD: usize = 4096;

pub(super) struct Feed {
    folder: Arc<Folder>,
    /// Lines whose logs were deleted to make room for them. It is locked for each append.
    held: Mutex<VecDeque<String>>,
    growth: watch::Sender<()>,
}

/// The feed, opened for reading. One that does not exist reads as empty.
pub(super) struct FeedReader(Option<Handle>);

pub(super) struct Line {
    pub(super) offset: u64,
    pub(super) bytes: Vec<u8>,
}

impl Feed {
    pub(super) fn new(folder: Arc<Folder>) -> Self {
        Self { folder, held: Mutex::default(), growth: watch::Sender::default() }
    }

    /// It changes whenever a line has been added.
    pub(super) fn watch(&self) -> watch::Receiver<()> {
        self.growth.subscribe()
    }

    pub(super) fn reader(&self) -> io::Result<FeedReader> {
        if_found(self.folder.device.open(self.folder.path.join(NAME))).map(FeedReader)
    }

    /// Appends the lines that are held, and then `line`. It creates the file if need be.
    pub(super) fn append(&self, line: Option<&str>) -> io::Result<Handle> {
        let mut held = lock(&self.held);
        let (device, path) = (&self.folder.device, self.folder.path.join(NAME));
        let file = match if_found(device.open_to_write(path.clone()))? {
            Some(file) => file,
            None => self.folder.change(|| device.open_or_create(path))?,
        };
        let mut end = cut_torn_line(&file)?;
        let mut write = |line: &str| {
            file.write_all_at(end, format!("{line}\n").as_bytes())?;
            end += line.len() as u64 + 1;
            self.growth.send_replace(());
            io::Result::Ok(())
        };
        while let Some(line) = held.front() {
            write(line)?;
            held.pop_front();
        }
        line.map_or(Ok(()), write)?;
        Ok(file)
    }

    /// Keeps a line for the next append. False if too many are held.
    pub(super) fn hold(&self, line: &str) -> bool {
        let mut held = lock(&self.held);
        let has_room = held.len() < MAX_HELD;
        held.extend(has_room.then(|| line.to_owned()));
        has_room
    }

    pub(super) fn write_held(&self) -> io::Result<()> {
        let is_empty = lock(&self.held).is_empty();
        if is_empty { Ok(()) } else { self.append(None)?.sync() }
    }
}

/// Removes what a crash or a full disk left of a last line. Returns the file's size.
fn cut_torn_line(file: &Handle) -> io::Result<u64> {
    let size = file.metadata()?.len();
    if size == 0 || file.read_up_to(size - 1, 1)? == b"\n" {
        return Ok(size);
    }
    let start = size.saturating_sub(MAX_LINE);
    let end = match file.read_up_to(start, MAX_LINE)?.iter().rposition(|&byte| byte == b'\n') {
        Some(newline) => start + newline as u64 + 1,
        None if start == 0 => 0,
        // Readers have passed over it already, so it stays.
        None => return file.write_all_at(size, b"\n").map(|()| size + 1),
    };
    file.truncate(end).map(|()| end)
}

impl FeedReader {
    pub(super) fn size(&self) -> io::Result<u64> {
        self.0.as_ref().map_or(Ok(0), |file| Ok(file.metadata()?.len()))
    }

    /// Whether the bytes before offset `end` are `expected`.
    pub(super) fn has_before(&self, end: u64, expected: &[u8]) -> io::Result<bool> {
        let size = expected.len() as u64;
        match (&self.0, end.checked_sub(size)) {
            (Some(file), Some(start)) if end <= self.size()? => {
                Ok(file.read_up_to(start, size)? == expected)
            }
            _ => Ok(end == 0),
        }
    }

    pub(super) fn read(&self, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let (file, mut bytes) = (self.0.as_ref().ok_or(io::ErrorKind::NotFound)?, vec![0; size]);
        file.reader(offset).read_exact(&mut bytes).map(|()| bytes)
    }

    /// The whole lines from `offset` on.
    pub(super) fn lines(&self, mut offset: u64) -> impl Iterator<Item = io::Result<Line>> {
        let mut reader = self.0.as_ref().map(|file| BufReader::new(file.reader(offset)));
        std::iter::from_fn(move || {
            let mut line = Line { offset, bytes: Vec::with_capacity(512) };
            let read = reader.as_mut()?.take(MAX_LINE).read_until(b'\n', &mut line.bytes);
            offset = line.end();
            let is_whole = line.bytes.ends_with(b"\n") || line.bytes.len() as u64 == MAX_LINE;
            read.map(|_| is_whole.then_some(line)).transpose()
        })
        .fuse()
    }
}

impl Line {
    /// The offset of the next line.
    pub(super) fn end(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }

    /// Found without parsing the line, since a whole feed is read for these. No name can imitate
    /// the key, because quotes in a name are escaped.
    pub(super) fn match_id(&self) -> Option<MatchId> {
        let (_, rest) = str::from_utf8(&self.bytes).ok()?.split_once(r#""match_id":""#)?;
        rest.get(..32)?.parse().ok()
    }

    /// `None` if the line is damaged.
    pub(super) fn outcome(&self) -> Option<serde_json::Value> {
        serde_json::from_slice(&self.bytes).ok().filter(serde_json::Value::is_object)
    }
}
