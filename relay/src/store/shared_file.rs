//! A match's file, used by more than one thread.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::{LogFile, lock};

type Handle = Mutex<Box<dyn LogFile>>;

#[derive(Clone)]
pub(crate) struct SharedFile(Arc<Handles>);

struct Handles {
    writer: Handle,
    /// Asked for at the first read. Without one, reads and appends take turns on `writer`.
    reader: OnceLock<Option<Handle>>,
    is_reading: AtomicBool,
    reads: AtomicU64,
}

/// Bytes on their way to the end of a file.
pub(crate) struct Append {
    file: SharedFile,
    bytes: Vec<u8>,
    result: Option<io::Result<()>>,
}

impl SharedFile {
    pub(crate) fn new(file: Box<dyn LogFile>) -> Self {
        Self::with_reader(file, OnceLock::new())
    }

    /// For a file that is only read, and so needs no second handle.
    pub(crate) fn read_only(file: Box<dyn LogFile>) -> Self {
        Self::with_reader(file, None.into())
    }

    fn with_reader(file: Box<dyn LogFile>, reader: OnceLock<Option<Handle>>) -> Self {
        let (is_reading, reads) = Default::default();
        Self(Arc::new(Handles { writer: Mutex::new(file), reader, is_reading, reads }))
    }

    /// How many reads of it have returned.
    pub(crate) fn reads(&self) -> u64 {
        self.0.reads.load(Ordering::Relaxed)
    }

    /// False if a read is under way. Otherwise the caller must [`read`](Self::read).
    pub(super) fn begin_read(&self) -> bool {
        !self.0.is_reading.swap(true, Ordering::AcqRel)
    }

    pub(crate) fn append(&self, bytes: Vec<u8>) -> Append {
        Append { file: self.clone(), bytes, result: None }
    }

    /// See [`LogFile::is_syncing`]. `None` if another thread is using the file.
    pub(crate) fn is_syncing(&self) -> Option<bool> {
        self.0.writer.try_lock().ok().map(|file| file.is_syncing())
    }

    /// Blocks for as long as the disk takes.
    pub(super) fn read(&self, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let Handles { writer, reader, is_reading, reads } = &*self.0;
        let reader = reader.get_or_init(|| lock(writer).reader().map(Mutex::new));
        let mut bytes = vec![0; size];
        let result = lock(reader.as_ref().unwrap_or(writer)).read_at(offset, &mut bytes);
        reads.fetch_add(1, Ordering::Relaxed);
        is_reading.store(false, Ordering::Release);
        result.map(|()| bytes)
    }
}

impl Append {
    /// Blocks for as long as the disk takes.
    pub(crate) fn run(&mut self) {
        self.result = Some(lock(&self.file.0.writer).append(&self.bytes));
    }

    /// As [`run`](Self::run), unless it would have to wait for a read. False if it has not run.
    pub(crate) fn try_run(&mut self) -> bool {
        if let Ok(mut file) = self.file.0.writer.try_lock() {
            self.result = Some(file.append(&self.bytes));
        }
        self.result.is_some()
    }

    /// Its result, and its buffer to use again.
    pub(crate) fn finish(self) -> (io::Result<()>, Vec<u8>) {
        (self.result.unwrap_or_else(|| Err(io::ErrorKind::WouldBlock.into())), self.bytes)
    }
}
