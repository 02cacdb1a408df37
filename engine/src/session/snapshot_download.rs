//! A snapshot on its way in. A download that a lost link interrupted goes on where it stopped.

use framelock_protocol::Malformed;
use framelock_protocol::join::Pace;
use framelock_protocol::message::StateHash;
use framelock_protocol::snapshot::{self, Label, MAX_PACKED, Purpose};

use super::event::SessionEvent;
use super::frames::FrameStream;
use crate::FrameNumber;

/// What a step is taken to cost until one has been timed.
const USUAL_STEP_MICROS: u32 = 16;

pub(super) struct SnapshotDownload {
    current: Option<Transfer>,
    /// What an earlier link brought of a snapshot.
    partial: Option<Transfer>,
    /// What a step costs; `None` if the game wants no snapshots.
    step_micros: Option<u32>,
}

struct Transfer {
    label: Label,
    purpose: Purpose,
    size: u32,
    bytes: Vec<u8>,
}

impl SnapshotDownload {
    pub(super) fn new(is_enabled: bool) -> Self {
        Self { current: None, partial: None, step_micros: is_enabled.then_some(USUAL_STEP_MICROS) }
    }

    /// The bytes that have come of a snapshot that the game waits for, and its size.
    pub(super) fn progress(&self, frames: &FrameStream) -> Option<(u32, u32)> {
        let Transfer { label, purpose, size, bytes } = self.current.as_ref()?;
        let is_awaited = *purpose == Purpose::Jump && frames.lacks_state(label.state.frames);
        is_awaited.then_some((bytes.len() as u32, *size))
    }

    /// What the relay needs to choose between frames and a snapshot; `None` if we want none.
    pub(super) fn pace(&self, frames: &FrameStream, until: FrameNumber) -> Option<Pace> {
        self.step_micros.map(|step_micros| Pace { simulated: frames.taken(), step_micros, until })
    }

    pub(super) fn set_step_cost(&mut self, micros: u32) {
        self.step_micros = self.step_micros.and(Some(micros));
    }

    pub(super) fn disable(&mut self) {
        self.step_micros = None;
    }

    pub(super) fn forget_partial(&mut self) {
        self.partial = None;
    }

    /// Sets aside what the last link brought of a snapshot, and returns which it is and how much.
    pub(super) fn handle_new_link(&mut self, frames: &FrameStream) -> Option<(StateHash, u32)> {
        let is_needed = self.progress(frames).is_some();
        self.partial = self.current.take().filter(|_| is_needed).or(self.partial.take());
        self.partial.as_ref().map(|it| (it.label.state, it.bytes.len() as u32))
    }

    /// A snapshot of `size` bytes follows, from byte `from` on.
    pub(super) fn handle_start(
        &mut self,
        label: Label,
        purpose: Purpose,
        (from, size): (u32, u32),
        frames: &FrameStream,
    ) -> Result<(), Malformed> {
        let begun = self.partial.take().filter(|it| it.label.state == label.state);
        let mut bytes = begun.map(|it| it.bytes).unwrap_or_default();
        if size as usize > MAX_PACKED || from as usize > bytes.len() || frames.header().is_none() {
            return Err(Malformed("the relay sent a snapshot that cannot be taken"));
        }
        bytes.truncate(from as usize);
        self.current = Some(Transfer { label, purpose, size, bytes });
        Ok(())
    }

    /// Returns the snapshot once it is whole.
    pub(super) fn handle_bytes(&mut self, bytes: &[u8]) -> Result<Option<SessionEvent>, Malformed> {
        let fits = |it: &&mut Transfer| it.bytes.len() + bytes.len() <= it.size as usize;
        let transfer = self.current.as_mut().filter(fits);
        transfer.ok_or(Malformed("the relay sent bytes of no snapshot"))?.bytes.extend(bytes);
        let whole = self.current.take_if(|it| it.bytes.len() == it.size as usize);
        Ok(whole.map(|Transfer { label, purpose, bytes, .. }| {
            SessionEvent::Snapshot(label, purpose, snapshot::unpack(&bytes, label.state.hash).ok())
        }))
    }
}
