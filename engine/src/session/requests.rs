//! What the client has said about starting and leaving. The relay forgets it with the link, so
//! each new link is told again.

use framelock_protocol::Time;
use framelock_protocol::message::ToRelay;

use crate::{FrameNumber, StepPanic};

#[derive(Default)]
pub(super) struct Requests {
    is_ready: bool,
    leave_at: Option<FrameNumber>,
    panic: Option<StepPanic>,
    goodbye: Option<Goodbye>,
}

struct Goodbye {
    message: ToRelay,
    /// Until then it waits for our commands to land.
    send_at: Time,
    is_sent: bool,
}

impl Requests {
    pub(super) fn ready(&mut self) -> ToRelay {
        self.is_ready = true;
        ToRelay::Ready
    }

    pub(super) fn leave_at(&mut self, frames: FrameNumber) -> ToRelay {
        self.leave_at = Some(frames);
        ToRelay::LeaveAt(frames)
    }

    /// The client has no use for a state after this one.
    pub(super) fn last_frame(&self) -> FrameNumber {
        self.leave_at.unwrap_or(FrameNumber(u32::MAX))
    }

    pub(super) fn report_panic(&mut self, panic: &StepPanic) -> ToRelay {
        ToRelay::Panic(self.panic.insert(panic.shortened()).clone())
    }

    pub(super) fn say_goodbye(&mut self, message: ToRelay, latest: Time) {
        self.goodbye = Some(Goodbye { message, send_at: latest, is_sent: false });
    }

    /// The goodbye, once on each link, when no commands are left or it can wait no longer.
    pub(super) fn poll_goodbye(&mut self, now: Time, has_commands: bool) -> Option<&ToRelay> {
        let is_due = |it: &&mut Goodbye| !it.is_sent && (!has_commands || now >= it.send_at);
        let goodbye = self.goodbye.as_mut().filter(is_due)?;
        goodbye.is_sent = true;
        Some(&goodbye.message)
    }

    /// The messages that follow the join.
    pub(super) fn handle_new_link(&mut self) -> impl Iterator<Item = ToRelay> + use<> {
        self.goodbye.iter_mut().for_each(|goodbye| goodbye.is_sent = false);
        let ready = self.is_ready.then_some(ToRelay::Ready);
        ready
            .into_iter()
            .chain(self.leave_at.map(ToRelay::LeaveAt))
            .chain(self.panic.clone().map(ToRelay::Panic))
    }
}
