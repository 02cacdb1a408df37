//! Matches as `.flk` files in one folder. Whatever can block runs on a thread of its own.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use framelock_protocol::desync::Report;
use framelock_protocol::{Header, MatchId};

use super::{Answer, LogFile, Store, folder};

const SYNC_INTERVAL: Duration = Duration::from_secs(1);
/// Jobs waiting for the disk thread. One more search is refused, and one more report is only in
/// its log.
const MAX_JOBS: usize = 64;

/// A folder of matches, each named `ROOM-MATCHID.flk`, with their desync reports beside them as
/// `ROOM-MATCHID.desync-N.json`. Its clones share one disk thread.
///
/// Appends reach the operating system at once, and the disk within about a second. Dropping
/// the last clone waits until all is on the disk.
#[derive(Clone)]
pub struct DiskStore {
    pub(crate) folder: PathBuf,
    // Declared before `_thread`: the thread ends when the last sender is gone.
    jobs: SyncSender<Job>,
    /// Files that the disk thread has yet to hear of.
    created: Arc<Mutex<Vec<Arc<Shared>>>>,
    _thread: Arc<JoinOnDrop>,
    claim: Arc<OnceLock<File>>,
}

enum Job {
    Search { room: String, match_id: Option<MatchId>, answer: Answer },
    Save(Box<(Header, Report)>),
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
    /// Whether a failed append may have left bytes after `size`.
    has_litter: bool,
}

impl DiskStore {
    /// Opens `folder`, creating it if need be, and checks that it takes files.
    pub fn open(folder: impl Into<PathBuf>) -> io::Result<Self> {
        let folder = folder.into();
        fs::create_dir_all(&folder)?;
        let probe = folder.join(format!(".probe-{}", std::process::id()));
        fs::write(&probe, []).and_then(|()| fs::remove_file(&probe))?;
        let (jobs, queue) = mpsc::sync_channel(MAX_JOBS);
        let created = Arc::default();
        let thread = thread::Builder::new().name("disk".into()).spawn({
            let (folder, created) = (folder.clone(), Arc::clone(&created));
            move || serve(&folder, &queue, &created)
        })?;
        let _thread = Arc::new(JoinOnDrop(Some(thread)));
        Ok(Self { folder, jobs, created, _thread, claim: Arc::default() })
    }

    /// Deletes the matches that ended over `age` ago, with their desync reports, and returns how
    /// many. It reads the whole folder, so call it from a thread that may block.
    pub fn delete_older_than(&self, age: Duration) -> io::Result<usize> {
        folder::delete_older_than(&self.folder, age)
    }

    fn synced(&self, file: DiskFile) -> Box<dyn LogFile> {
        lock(&self.created).push(Arc::clone(&file.shared));
        Box::new(file)
    }
}

impl Store for DiskStore {
    fn create(&mut self, header: &Header, start: &[u8]) -> io::Result<Box<dyn LogFile>> {
        let path = self.folder.join(folder::file_name(&header.room, header.match_id));
        let mut file = DiskFile::new(File::create_new(&path)?, 0);
        if let Err(error) = file.append(start) {
            // The error that matters is the first; an empty file left behind harms nothing.
            let _ = fs::remove_file(&path);
            return Err(error);
        }
        Ok(self.synced(file))
    }

    fn find(&mut self, room: &str, match_id: Option<MatchId>, answer: Answer) {
        // A full queue drops the search, and with it `answer`, which is the refusal.
        let _ = self.jobs.try_send(Job::Search { room: room.to_owned(), match_id, answer });
    }

    fn unfinished(&mut self) -> io::Result<Vec<(Header, Box<dyn LogFile>)>> {
        let claim = folder::claim(&self.folder)?;
        self.claim.get_or_init(|| claim);
        let found = folder::unfinished(&self.folder)?.into_iter();
        found.map(|(header, file)| Ok((header, self.synced(DiskFile::whole(file)?)))).collect()
    }

    fn save_report(&mut self, header: &Header, report: &Report) {
        let _ = self.jobs.try_send(Job::Save((header.clone(), report.clone()).into()));
    }

    fn folder(&self) -> Option<&Path> {
        Some(&self.folder)
    }
}

impl DiskFile {
    fn new(file: File, size: u64) -> Self {
        let shared = Arc::new(Shared { file, is_dirty: AtomicBool::new(false) });
        Self { shared, size, is_at_end: false, has_litter: false }
    }

    fn whole(file: File) -> io::Result<Self> {
        let size = file.metadata()?.len();
        Ok(Self::new(file, size))
    }
}

impl LogFile for DiskFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.has_litter {
            self.truncate(self.size)?;
        }
        let mut file = &self.shared.file;
        if !std::mem::take(&mut self.is_at_end) {
            file.seek(SeekFrom::Start(self.size))?;
        }
        if let Err(error) = file.write_all(bytes) {
            // If this fails too, the part is a torn tail until the next append.
            self.has_litter = file.set_len(self.size).is_err();
            return Err(error);
        }
        self.size += bytes.len() as u64;
        self.is_at_end = true;
        self.shared.is_dirty.store(true, Ordering::Release);
        Ok(())
    }

    fn truncate(&mut self, size: u64) -> io::Result<()> {
        self.shared.file.set_len(size)?;
        (self.size, self.is_at_end, self.has_litter) = (size, false, false);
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
fn serve(folder: &Path, jobs: &Receiver<Job>, created: &Mutex<Vec<Arc<Shared>>>) {
    let mut files = Vec::new();
    let mut sync_at = Instant::now() + SYNC_INTERVAL;
    loop {
        let received = jobs.recv_timeout(sync_at.saturating_duration_since(Instant::now()));
        let is_last = matches!(received, Err(RecvTimeoutError::Disconnected));
        match received {
            Ok(Job::Search { room, match_id, answer }) => answer(search(folder, &room, match_id)),
            Ok(Job::Save(job)) => {
                let (header, report) = *job;
                if let Err(error) = folder::save_report(folder, &header, report) {
                    tracing::error!(match_id = %header.match_id, %error, "cannot save a desync report");
                }
            }
            Err(_) => {}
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

fn search(folder: &Path, room: &str, id: Option<MatchId>) -> io::Result<Option<Box<dyn LogFile>>> {
    let Some(file) = folder::search(folder, room, id)? else { return Ok(None) };
    Ok(Some(Box::new(DiskFile::whole(file)?)))
}

/// A match's file, to be read by a thread that may block.
#[cfg(feature = "http")]
pub(crate) fn reader(file: File) -> io::Result<impl LogFile> {
    DiskFile::whole(file)
}
