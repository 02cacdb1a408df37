//! Matches as `.flk` files in one folder. Whatever can block runs on a thread of its own.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use framelock_protocol::limits::MAX_MESSAGE_TO_CLIENT;
use framelock_protocol::{Header, MatchId, log};

use super::{LogFile, Lookup, Store};

const SYNC_INTERVAL: Duration = Duration::from_secs(1);
/// Searches waiting for the disk thread. One more is refused.
const MAX_SEARCHES: usize = 64;
/// Characters of a file's name that come from its room's name.
const MAX_SLUG: usize = 48;

/// A folder of matches, each named `ROOM-MATCHID.flk`. Its clones share one disk thread.
///
/// Appends reach the operating system at once, and the disk within about a second. Dropping
/// the last clone waits until all is on the disk.
#[derive(Clone)]
pub struct DiskStore {
    folder: PathBuf,
    // Declared before `_thread`: the thread ends when the last sender is gone.
    searches: SyncSender<Search>,
    /// Files that the disk thread has yet to hear of.
    created: Arc<Mutex<Vec<Arc<Shared>>>>,
    _thread: Arc<JoinOnDrop>,
}

struct Search {
    room: String,
    match_id: Option<MatchId>,
    answer: mpsc::Sender<io::Result<Option<Box<dyn LogFile>>>>,
}

struct JoinOnDrop(Option<JoinHandle<()>>);

/// What a match's writer shares with the disk thread.
struct Shared {
    file: File,
    is_dirty: AtomicBool,
}

struct DiskFile {
    shared: Arc<Shared>,
    size: u64,
    /// Whether the file's cursor is at `size`, which saves a seek for each frame.
    is_at_end: bool,
}

impl DiskStore {
    /// Opens `folder`, creating it if need be, and checks that it takes files.
    pub fn open(folder: impl Into<PathBuf>) -> io::Result<Self> {
        let folder = folder.into();
        fs::create_dir_all(&folder)?;
        let probe = folder.join(format!(".probe-{}", std::process::id()));
        fs::write(&probe, []).and_then(|()| fs::remove_file(&probe))?;
        let (searches, queue) = mpsc::sync_channel(MAX_SEARCHES);
        let created = Arc::default();
        let thread = thread::Builder::new().name("disk".into()).spawn({
            let (folder, created) = (folder.clone(), Arc::clone(&created));
            move || serve(&folder, &queue, &created)
        })?;
        Ok(Self { folder, searches, created, _thread: Arc::new(JoinOnDrop(Some(thread))) })
    }
}

impl Store for DiskStore {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        let path = self.folder.join(file_name(&header.room, header.match_id));
        let mut file = DiskFile::new(File::create_new(&path)?, 0);
        if let Err(error) = file.append(start) {
            // The error that matters is the first; an empty file left behind harms nothing.
            let _ = fs::remove_file(&path);
            return Err(error);
        }
        lock(&self.created).push(Arc::clone(&file.shared));
        Ok(Box::new(file))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>) -> Lookup {
        let (answer, lookup) = mpsc::channel();
        // A full queue drops the search, and with it `answer`, which is the refusal.
        let _ = self.searches.try_send(Search { room: room.to_owned(), match_id, answer });
        lookup
    }
}

impl DiskFile {
    fn new(file: File, size: u64) -> Self {
        let shared = Arc::new(Shared { file, is_dirty: AtomicBool::new(false) });
        Self { shared, size, is_at_end: false }
    }
}

impl LogFile for DiskFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut file = &self.shared.file;
        if !std::mem::take(&mut self.is_at_end) {
            file.seek(SeekFrom::Start(self.size))?;
        }
        if let Err(error) = file.write_all(bytes) {
            // If this fails too, the part is a torn tail, and the next append covers it.
            let _ = file.set_len(self.size);
            return Err(error);
        }
        self.size += bytes.len() as u64;
        self.is_at_end = true;
        self.shared.is_dirty.store(true, Ordering::Release);
        Ok(())
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.is_at_end = false;
        let mut file = &self.shared.file;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer)
    }
}

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        if self.0.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the disk thread panicked");
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The disk thread.
fn serve(folder: &Path, searches: &Receiver<Search>, created: &Mutex<Vec<Arc<Shared>>>) {
    let mut files = Vec::new();
    let mut sync_at = Instant::now() + SYNC_INTERVAL;
    loop {
        let received = searches.recv_timeout(sync_at.saturating_duration_since(Instant::now()));
        let is_last = matches!(received, Err(RecvTimeoutError::Disconnected));
        if let Ok(Search { room, match_id, answer }) = received {
            // The client may be gone by now.
            let _ = answer.send(search(folder, &room, match_id));
        }
        if is_last || Instant::now() >= sync_at {
            sync_at = Instant::now() + SYNC_INTERVAL;
            let known = files.len();
            files.append(&mut lock(created));
            // A new file's name must reach the disk too. Not every system can sync a folder.
            if files.len() > known {
                let _ = File::open(folder).and_then(|folder| folder.sync_all());
            }
            files.retain(sync);
        }
        if is_last {
            return;
        }
    }
}

/// Puts a file's appends on the disk, and returns whether more may come.
fn sync(shared: &Arc<Shared>) -> bool {
    let is_open = Arc::strong_count(shared) > 1;
    if shared.is_dirty.swap(false, Ordering::Acquire)
        && let Err(error) = shared.file.sync_data()
    {
        tracing::error!(%error, "cannot sync a match to the disk");
    }
    is_open
}

fn search(
    folder: &Path,
    room: &str,
    match_id: Option<MatchId>,
) -> io::Result<Option<Box<dyn LogFile>>> {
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
        // Long names share a slug, so the header decides. It fits a message, or was never sent.
        let mut start = Vec::new();
        (&file).take(MAX_MESSAGE_TO_CLIENT as u64).read_to_end(&mut start)?;
        if log::read_header(&start).is_ok_and(|(header, _)| header.room == room) {
            let size = file.metadata()?.len();
            return Ok(Some(Box::new(DiskFile::new(file, size))));
        }
    }
    Ok(None)
}

fn file_name(room: &str, match_id: MatchId) -> String {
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
