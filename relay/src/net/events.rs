//! How the answers of the disk get back to a worker from other threads.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Wake, Waker};

use framelock_protocol::link::ConnectionId;

use super::RoomKey;
use crate::store::{Append, lock};

pub(super) enum Event {
    /// A disk call has returned that was made for this room or download.
    Ready(Caller),
    Appended(RoomAppend),
}

#[derive(Clone, Copy)]
pub(super) enum Caller {
    Room(RoomKey),
    Download(ConnectionId),
}

/// It holds one event for each disk call under way, and those are limited where they are made.
#[derive(Default)]
pub(super) struct Events {
    queue: Mutex<Vec<Event>>,
    has_any: AtomicBool,
    /// Ends the worker's sleep.
    notify: OnceLock<Waker>,
}

/// An append that is out of its room's hands, so that running it needs no relay.
pub(crate) struct RoomAppend {
    room: RoomKey,
    append: Append,
}

struct CallerWaker(Arc<Events>, Caller);

impl Events {
    pub(super) fn set_notify(&self, waker: Waker) {
        _ = self.notify.set(waker);
    }

    pub(super) fn waker(self: &Arc<Self>, caller: Caller) -> Waker {
        Arc::new(CallerWaker(Arc::clone(self), caller)).into()
    }

    pub(super) fn has_any(&self) -> bool {
        self.has_any.load(Ordering::Acquire)
    }

    pub(super) fn take(&self) -> Vec<Event> {
        if !self.has_any() {
            return Vec::new();
        }
        let mut queue = lock(&self.queue);
        self.has_any.store(false, Ordering::Release);
        std::mem::take(&mut queue)
    }

    pub(super) fn push(&self, event: Event) {
        let mut queue = lock(&self.queue);
        queue.push(event);
        let is_first = !self.has_any.swap(true, Ordering::AcqRel);
        drop(queue);
        if is_first && let Some(waker) = self.notify.get() {
            waker.wake_by_ref();
        }
    }
}

impl RoomAppend {
    pub(super) fn new(room: RoomKey, append: Append) -> Self {
        Self { room, append }
    }

    /// Blocks for as long as the disk takes.
    pub(crate) fn run(&mut self) {
        self.append.run();
    }

    /// As [`run`](Self::run), unless it would have to wait for a read. False if it has not run.
    pub(crate) fn try_run(&mut self) -> bool {
        self.append.try_run()
    }

    pub(super) fn into_parts(self) -> (RoomKey, Append) {
        (self.room, self.append)
    }
}

impl Wake for CallerWaker {
    fn wake(self: Arc<Self>) {
        self.0.push(Event::Ready(self.1));
    }
}
