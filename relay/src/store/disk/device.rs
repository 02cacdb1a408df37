//! The store's calls to the file system. Tests can count them, and make them slow, fail or hang.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, Read};
#[cfg(unix)]
use std::os::unix::fs::FileExt;
#[cfg(windows)]
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Windows opens a folder only with this.
#[cfg(windows)]
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;

/// A kind of call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    /// Opening a file, or asking for its metadata.
    Open,
    Read,
    Write,
    Sync,
    /// Reading one entry of a folder.
    List,
    Remove,
}

/// Runs before each call. An error is returned in the call's place.
#[cfg(test)]
pub(crate) type Hook = std::sync::Arc<dyn Fn(Call, &Path) -> io::Result<()> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Device {
    #[cfg(test)]
    pub(crate) hook: Option<Hook>,
}

/// An open file. Each read and write names its offset, so threads can share it.
pub(super) struct Handle {
    file: File,
    path: PathBuf,
    device: Device,
}

impl Device {
    /// Announces a call to the hook, which only tests have.
    pub(super) fn announce(&self, _call: Call, _path: &Path) -> io::Result<()> {
        #[cfg(test)]
        self.hook.iter().try_for_each(|hook| hook(_call, _path))?;
        Ok(())
    }

    pub(super) fn open(&self, path: PathBuf) -> io::Result<Handle> {
        self.open_with(File::options().read(true), path)
    }

    pub(super) fn open_to_write(&self, path: PathBuf) -> io::Result<Handle> {
        self.open_with(File::options().read(true).write(true), path)
    }

    pub(super) fn open_or_create(&self, path: PathBuf) -> io::Result<Handle> {
        self.open_with(File::options().read(true).write(true).create(true), path)
    }

    pub(super) fn create_new(&self, path: PathBuf) -> io::Result<Handle> {
        self.open_with(File::options().read(true).write(true).create_new(true), path)
    }

    fn open_with(&self, options: &OpenOptions, path: PathBuf) -> io::Result<Handle> {
        self.announce(Call::Open, &path)?;
        Ok(Handle { file: options.open(&path)?, path, device: self.clone() })
    }

    /// Creates or replaces a file. After an error there is none.
    pub(super) fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let written = self.announce(Call::Write, path).and_then(|()| fs::write(path, bytes));
        written.inspect_err(|_| _ = fs::remove_file(path))
    }

    /// `None` if there is no such file.
    pub(super) fn metadata(&self, path: &Path) -> io::Result<Option<Metadata>> {
        self.announce(Call::Open, path)?;
        Ok(if_found(fs::metadata(path))?.filter(Metadata::is_file))
    }

    /// A file that does not exist is no error.
    pub(super) fn remove(&self, path: &Path) -> io::Result<()> {
        self.announce(Call::Remove, path)?;
        if_found(fs::remove_file(path)).map(drop)
    }

    pub(super) fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.announce(Call::Sync, folder)?;
        let mut options = File::options();
        // Windows syncs only a handle that may write, and Unix opens no folder that way.
        #[cfg(windows)]
        options.write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
        options.read(true).open(folder)?.sync_all()
    }

    /// The names in a folder that are UTF-8, as all of ours are.
    pub(super) fn list(
        &self,
        folder: &Path,
    ) -> io::Result<impl Iterator<Item = io::Result<String>>> {
        Ok(fs::read_dir(folder)?.filter_map(move |entry| {
            let name = self.announce(Call::List, folder).and(entry).map(|it| it.file_name());
            name.map(|name| name.into_string().ok()).transpose()
        }))
    }
}

impl Handle {
    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn metadata(&self) -> io::Result<Metadata> {
        self.file.metadata()
    }

    pub(super) fn try_lock(&self) -> Result<(), TryLockError> {
        self.file.try_lock()
    }

    pub(super) fn unlock(&self) -> io::Result<()> {
        self.file.unlock()
    }

    /// Reads the file from `offset` on.
    pub(super) fn reader(&self, offset: u64) -> impl Read {
        Reader { handle: self, offset }
    }

    /// Up to `most` bytes from `offset` on.
    pub(super) fn read_up_to(&self, offset: u64, most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(most.min(8 * 1024) as usize);
        self.reader(offset).take(most).read_to_end(&mut bytes).map(|_| bytes)
    }

    pub(super) fn write_all_at(&self, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
        self.device.announce(Call::Write, &self.path)?;
        while !bytes.is_empty() {
            match write_at(&self.file, bytes, offset) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(size) => (offset, bytes) = (offset + size as u64, &bytes[size..]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub(super) fn truncate(&self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        self.device.announce(Call::Sync, &self.path)?;
        // Windows runs one call on a handle at a time, so an append would wait for the sync. Any
        // handle syncs the whole file.
        #[cfg(windows)]
        if let Ok(second) = File::options().write(true).open(&self.path) {
            return second.sync_data();
        }
        self.file.sync_data()
    }
}

struct Reader<'a> {
    handle: &'a Handle,
    offset: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Handle { file, path, device } = self.handle;
        device.announce(Call::Read, path)?;
        read_at(file, buffer, self.offset).inspect(|&size| self.offset += size as u64)
    }
}

/// Turns "not found" into `None`.
pub(super) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Whether deleting files would help.
pub(super) fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

fn read_at(_file: &File, _buffer: &mut [u8], _offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return _file.read_at(_buffer, _offset);
    #[cfg(windows)]
    return _file.seek_read(_buffer, _offset);
    #[cfg(not(any(unix, windows)))]
    Err(io::ErrorKind::Unsupported.into())
}

fn write_at(_file: &File, _bytes: &[u8], _offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return _file.write_at(_bytes, _offset);
    #[cfg(windows)]
    return _file.seek_write(_bytes, _offset);
    #[cfg(not(any(unix, windows)))]
    Err(io::ErrorKind::Unsupported.into())
}
