//! The match as the relay has sent it so far: its header, its frames and its end.

use framelock_protocol::Malformed;
use framelock_protocol::fleet::{Tag, TailPiece};
use framelock_protocol::frame::FrameRun;
use framelock_protocol::join::{Epoch, Resume, Welcome};

use super::frame_queue::FrameQueue;
use crate::{EndReason, FrameNumber, Header, Seat};

#[derive(Default)]
pub(crate) struct FrameStream {
    started: Option<Started>,
    closed: FrameNumber,
    end: Option<(FrameNumber, EndReason)>,
}

/// What exists once the header has come.
struct Started {
    header: Header,
    queue: FrameQueue,
    has_first_state: bool,
    /// Whether there is a state to apply frames to: the first, or a snapshot's.
    has_state: bool,
}

impl Started {
    fn new(header: Header, has_first_state: bool) -> Self {
        let queue = FrameQueue::new(header.settings.seats, header.first_frame());
        Self { header, queue, has_first_state, has_state: has_first_state }
    }
}

impl FrameStream {
    pub(crate) fn header(&self) -> Option<&Header> {
        self.started.as_ref().map(|started| &started.header)
    }

    /// Every frame before this one has arrived.
    pub(crate) fn received(&self) -> FrameNumber {
        self.queue().map(FrameQueue::received).unwrap_or_default()
    }

    /// The most frames that the relay is known to have closed.
    pub(crate) fn closed(&self) -> FrameNumber {
        self.closed
    }

    /// Whether the relay has closed the match's first frame.
    pub(crate) fn has_begun(&self) -> bool {
        self.header().is_some_and(|header| self.closed > header.first_frame())
    }

    /// The match's length and why it ended, once the relay has said so.
    pub(crate) fn end(&self) -> Option<(FrameNumber, EndReason)> {
        self.end
    }

    /// The frames that have arrived and have not been taken, oldest first.
    pub(crate) fn waiting(&self) -> impl Iterator<Item = &[u8]> {
        self.queue().into_iter().flat_map(FrameQueue::waiting)
    }

    /// Every frame before this one has been taken to be simulated.
    pub(super) fn taken(&self) -> FrameNumber {
        self.queue().map(FrameQueue::taken).unwrap_or_default()
    }

    /// The length of the first gap in the frames.
    pub(super) fn missing(&self) -> u32 {
        self.queue().map_or(0, |queue| queue.missing(self.closed))
    }

    /// How many of a seat's commands the received frames hold.
    pub(super) fn commands(&self, seat: Seat) -> u32 {
        self.queue().map_or(0, |queue| queue.commands(seat))
    }

    pub(super) fn is_full(&self) -> bool {
        self.queue().is_some_and(FrameQueue::is_full)
    }

    /// Whether the state at `frames` cannot be reached from what we have.
    pub(super) fn lacks_state(&self, frames: FrameNumber) -> bool {
        self.started.as_ref().is_some_and(|it| frames > it.queue.received() || !it.has_state)
    }

    /// What a new link's relay must know to send only the rest.
    pub(super) fn resume(&self, seat: Option<Seat>, epoch: Epoch) -> Option<Resume> {
        let Started { header, queue, has_state, .. } = self.started.as_ref()?;
        let received = has_state.then_some(queue.received());
        Some(Resume { match_id: header.match_id, seat, epoch, received })
    }

    pub(super) fn take(&mut self) -> Option<&[u8]> {
        self.started.as_mut()?.queue.pop()
    }

    pub(super) fn handle_welcome(&mut self, welcome: &Welcome) {
        self.closed = welcome.closed;
    }

    /// A restarted relay may have lost frames, and may go on with a match that had ended.
    pub(super) fn handle_new_epoch(&mut self) {
        self.started.iter_mut().for_each(|started| started.queue.handle_new_epoch());
        self.end = None;
    }

    /// Takes the one header of the match. `is_expected` says whether it fits our join and seat.
    pub(super) fn handle_header(
        &mut self,
        header: Header,
        is_expected: bool,
        has_first_state: bool,
    ) -> Result<&Header, Malformed> {
        if !is_expected || self.started.is_some() || header.check().is_err() {
            return Err(Malformed("the relay sent a header that does not fit the join"));
        }
        Ok(&self.started.insert(Started::new(header, has_first_state)).header)
    }

    pub(super) fn handle_closed(&mut self, closed: FrameNumber) {
        self.closed = self.closed.max(closed);
    }

    pub(super) fn handle_frames(&mut self, run: FrameRun<'_>) -> Result<(), Malformed> {
        // Datagrams can overtake the header. Their frames will be asked for again.
        let Some(Started { queue, .. }) = &mut self.started else { return Ok(()) };
        for frame in run.frames() {
            let (number, bytes) = frame?;
            queue.insert(number, bytes)?;
            self.closed = self.closed.max(number + 1);
        }
        Ok(())
    }

    /// Takes the tag of the frames before `frames`.
    pub(super) fn handle_tag(&mut self, frames: FrameNumber, tag: Tag) {
        self.started.iter_mut().for_each(|it| it.queue.tail().handle_tag(frames, tag));
    }

    /// The frames from `from` on, for a relay that is adopting the match.
    pub(super) fn tail(&mut self, from: FrameNumber) -> Vec<TailPiece> {
        self.started.as_mut().map(|it| it.queue.tail().pieces(from)).unwrap_or_default()
    }

    pub(super) fn handle_end(&mut self, frames: FrameNumber, reason: EndReason) {
        (self.end, self.closed) = (Some((frames, reason)), frames);
    }

    /// Goes on from the state at `frames`, in which each seat has given so many `commands`.
    pub(super) fn jump(
        &mut self,
        frames: FrameNumber,
        commands: impl Fn(Seat) -> u32,
    ) -> Result<(), Malformed> {
        let Some(started) = &mut self.started else { return Ok(()) };
        started.has_state = true;
        started.queue.jump(frames, commands)
    }

    /// Goes back to having only the header.
    pub(super) fn forget(&mut self) {
        self.started = self.started.take().map(|it| Started::new(it.header, it.has_first_state));
    }

    fn queue(&self) -> Option<&FrameQueue> {
        self.started.as_ref().map(|started| &started.queue)
    }
}
