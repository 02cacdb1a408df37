//! Reading a file in small pieces, with few trips to the disk and no waiting.

use std::io;
use std::ops::Range;
use std::task::{Poll, Waker};

use super::{SharedFile, Storage, Task};

/// The bytes that are read at once, unless more are asked for. It is all that a reader holds.
const BLOCK: usize = 32 * 1024;

/// One reader's block of a file.
#[derive(Default)]
pub(crate) struct ReadAhead {
    offset: u64,
    block: Vec<u8>,
    /// Whether the block reached the end of the file, as that was then.
    is_last: bool,
    /// The read that will give the block.
    pending: Option<Task<io::Result<Vec<u8>>>>,
}

impl ReadAhead {
    /// The bytes in `range` of a file that has `file_size`. It may give fewer, ending where the
    /// file ended a moment ago, so that a reader can follow a file that grows.
    ///
    /// After `Pending`, ask again when `waker` is woken, or a little later.
    pub(crate) fn read(
        &mut self,
        (storage, waker): (&Storage, &Waker),
        (file, file_size): (&SharedFile, u64),
        range: Range<u64>,
    ) -> Poll<io::Result<Vec<u8>>> {
        let wanted = (range.end - range.start) as usize;
        if storage.executor().is_none() {
            return Poll::Ready(file.read(range.start, wanted));
        }
        if let Some(task) = &self.pending {
            let Some(result) = task.take() else { return Poll::Pending };
            self.pending = None;
            self.block = result?;
        }
        let skipped = range.start.checked_sub(self.offset).and_then(|it| usize::try_from(it).ok());
        match skipped.and_then(|skipped| self.block.get(skipped..)).unwrap_or_default() {
            rest if rest.len() >= wanted => return Poll::Ready(Ok(rest[..wanted].to_vec())),
            rest if self.is_last && !rest.is_empty() => return Poll::Ready(Ok(rest.to_vec())),
            _ => {}
        }
        let end = file_size.min(range.start + wanted.max(BLOCK) as u64);
        *self = Self {
            offset: range.start,
            block: Vec::new(),
            is_last: end == file_size,
            pending: storage.read(waker, file, (range.start, (end - range.start) as usize)),
        };
        Poll::Pending
    }
}
