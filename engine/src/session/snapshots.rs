//! Snapshots on their way in and out, and the relay's other words about states.

use std::sync::Arc;

use framelock_protocol::desync::Dissent;
use framelock_protocol::join::Pace;
use framelock_protocol::limits::SNAPSHOT_RATE;
use framelock_protocol::message::{StateHash, ToRelay};
use framelock_protocol::snapshot::{self, Found, Label, MAX_PACKED, Packer, Purpose, Wanted};
use framelock_protocol::{Allowance, Malformed, Time};

use super::{Joined, Session};
use crate::FrameNumber;

/// What a step is taken to cost until one has been timed.
pub(super) const USUAL_STEP_MICROS: u32 = 16;

/// What only the layer that knows the game can act on.
pub(crate) enum Notice {
    /// There is a new link, and the relay has forgotten what was said on the last.
    Welcomed,
    /// The frames so far may not be the match's. They come again from the first.
    StartOver,
    /// `None` if the bytes are not the state that the label names.
    Snapshot(Label, Purpose, Option<Vec<u8>>),
    Want(u32, Wanted),
    Dissent(Dissent),
    NoWitness,
    Cleared(FrameNumber),
}

pub(super) struct Incoming {
    label: Label,
    purpose: Purpose,
    size: u32,
    bytes: Vec<u8>,
}

pub(super) struct Outgoing {
    ticket: u32,
    packer: Packer<Arc<[u8]>>,
    allowance: Allowance,
}

impl Session {
    /// The bytes that have come of a snapshot that the game waits for, and its size.
    pub(crate) fn download(&self) -> Option<(u32, u32)> {
        let Joined { inbox, has_state, .. } = self.joined.as_ref()?;
        let is_ahead = |it: &Incoming| it.label.state.frames > inbox.received() || !has_state;
        let incoming =
            self.incoming.as_ref().filter(|it| it.purpose == Purpose::Jump && is_ahead(it))?;
        Some((incoming.bytes.len() as u32, incoming.size))
    }

    /// Sets aside what a lost link brought of a snapshot, and returns which it is and how much.
    pub(super) fn keep_partial(&mut self) -> Option<(StateHash, u32)> {
        let is_needed = self.download().is_some();
        self.partial = self.incoming.take().filter(|_| is_needed).or(self.partial.take());
        self.partial.as_ref().map(|it| (it.label.state, it.bytes.len() as u32))
    }

    pub(super) fn pace(&self) -> Option<Pace> {
        let simulated = self.joined.as_ref().map(|it| it.inbox.taken()).unwrap_or_default();
        let until = self.leave_at.unwrap_or(FrameNumber(u32::MAX));
        self.step_micros.map(|step_micros| Pace { simulated, step_micros, until })
    }

    pub(crate) fn time_steps(&mut self, micros: u32) {
        self.step_micros = self.step_micros.and(Some(micros));
    }

    /// Says that a snapshot would be welcome, unless the game wants none.
    pub(crate) fn ask_for_snapshot(&mut self) {
        if let Some(pace) = self.pace() {
            self.tell(&ToRelay::Behind(pace));
        }
    }

    pub(super) fn begin_snapshot(
        &mut self,
        label: Label,
        purpose: Purpose,
        (from, size): (u32, u32),
    ) -> Result<(), Malformed> {
        let begun = self.partial.take().filter(|it| it.label.state == label.state);
        let mut bytes = begun.map(|it| it.bytes).unwrap_or_default();
        if size as usize > MAX_PACKED || from as usize > bytes.len() || self.joined.is_none() {
            return Err(Malformed("the relay sent a snapshot that cannot be taken"));
        }
        bytes.truncate(from as usize);
        self.incoming = Some(Incoming { label, purpose, size, bytes });
        Ok(())
    }

    pub(super) fn continue_snapshot(&mut self, bytes: &[u8]) -> Result<Option<Notice>, Malformed> {
        let fits = |it: &&mut Incoming| it.bytes.len() + bytes.len() <= it.size as usize;
        let incoming = self.incoming.as_mut().filter(fits);
        incoming.ok_or(Malformed("the relay sent bytes of no snapshot"))?.bytes.extend(bytes);
        let whole = self.incoming.take_if(|it| it.bytes.len() == it.size as usize);
        Ok(whole.map(|Incoming { label, purpose, bytes, .. }| {
            Notice::Snapshot(label, purpose, snapshot::unpack(&bytes, label.state.hash).ok())
        }))
    }

    /// Answers a [`Notice::Want`].
    pub(crate) fn give(&mut self, ticket: u32, state: Option<(Found, Arc<[u8]>)>) {
        let (found, packer) = state.and_then(|(found, it)| Some((found, Packer::new(it)?))).unzip();
        self.tell(&ToRelay::Offer(ticket, found));
        let allowance = Allowance::new(SNAPSHOT_RATE, 1);
        self.outgoing = packer.map(|packer| Outgoing { ticket, packer, allowance });
    }

    /// One piece in each update at most, so that the game never stutters for it.
    pub(super) fn send_piece(&mut self, now: Time) {
        let has_room = self.connector.link().is_some_and(|link| link.wants_bulk());
        let outgoing = self.outgoing.as_mut().filter(|it| has_room && it.allowance.is_open(now));
        let Some(Outgoing { ticket, packer, allowance }) = outgoing else { return };
        match packer.next() {
            Some(piece) => {
                allowance.spend(now, piece.len());
                self.connector.send_message(&ToRelay::Piece(*ticket, piece));
            }
            None => self.outgoing = None,
        }
    }

    /// Goes on from the state at `frames`, in which our seat has given `own_commands`.
    pub(crate) fn jump(&mut self, frames: FrameNumber, own_commands: u32) -> Result<(), Malformed> {
        let Some(joined) = &mut self.joined else { return Ok(()) };
        (joined.has_state, self.partial) = (true, None);
        joined.inbox.jump(frames, own_commands)
    }

    /// Forgets the state, and asks for the match again on a new link. With `is_wary` it takes no
    /// more snapshots, since one was of no use.
    pub(crate) fn start_over(&mut self, is_wary: bool) {
        self.step_micros.take_if(|_| is_wary);
        self.forget_frames();
        self.connector.redial();
        self.is_welcome = false;
    }
}
