//! Frames that have arrived and are not yet simulated.

use std::collections::{BTreeMap, VecDeque};

use framelock_protocol::Malformed;
use framelock_protocol::frame::{Entries, Entry};

use super::tail::Tail;
use crate::{FrameNumber, Seat};

/// Bytes waiting to be simulated. At the limit the stream is not read, which holds the relay
/// back, and frames in datagrams are dropped, to be asked for later.
const MAX_WAITING: usize = 16 << 20;
/// Frames kept from beyond a gap. Later ones are dropped, to be asked for later.
const MAX_EARLY: usize = 512;

pub(super) struct FrameQueue {
    seats: u8,
    /// The waiting frames end to end, from `consumed` on.
    bytes: Vec<u8>,
    consumed: usize,
    sizes: VecDeque<u32>,
    received: FrameNumber,
    early: BTreeMap<FrameNumber, Vec<u8>>,
    /// How many commands of each seat the received frames hold.
    commands: Vec<u32>,
    tail: Tail,
}

impl FrameQueue {
    pub(super) fn new(seats: u8, first: FrameNumber) -> Self {
        Self {
            seats,
            bytes: Vec::new(),
            consumed: 0,
            sizes: VecDeque::new(),
            received: first,
            early: BTreeMap::new(),
            commands: vec![0; seats.into()],
            tail: Tail::default(),
        }
    }

    /// Every frame before this one has arrived.
    pub(super) fn received(&self) -> FrameNumber {
        self.received
    }

    /// Every frame before this one has been taken to be simulated.
    pub(super) fn taken(&self) -> FrameNumber {
        self.received.back(self.sizes.len() as u32)
    }

    /// The length of the first gap, given that the relay has closed `closed` frames.
    pub(super) fn missing(&self, closed: FrameNumber) -> u32 {
        let next = self.early.first_key_value().map_or(closed, |(&frame, _)| frame);
        if self.is_full() { 0 } else { next.since(self.received) }
    }

    /// How many of a seat's commands the received frames hold.
    pub(super) fn commands(&self, seat: Seat) -> u32 {
        self.commands.get(seat.index()).copied().unwrap_or(0)
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes.len() - self.consumed + 4 * self.sizes.len() >= MAX_WAITING
    }

    /// Takes a frame, in any order and any number of times.
    pub(super) fn insert(&mut self, number: FrameNumber, frame: &[u8]) -> Result<(), Malformed> {
        if number == self.received {
            self.append(frame)?;
            self.append_early()?;
        } else if number > self.received && self.early.len() < MAX_EARLY {
            self.early.entry(number).or_insert_with(|| frame.to_vec());
        }
        Ok(())
    }

    /// Passes over the frames before `frames`, which hold so many `commands` of each seat.
    pub(super) fn jump(
        &mut self,
        frames: FrameNumber,
        commands: impl Fn(Seat) -> u32,
    ) -> Result<(), Malformed> {
        while self.taken() < frames && self.pop().is_some() {}
        if frames > self.received {
            self.received = frames;
            self.commands = (0..self.seats).map(Seat).map(commands).collect();
            self.early = self.early.split_off(&frames);
        }
        self.append_early()
    }

    /// Frames from beyond a gap may be among those that a restarted relay has lost, and the tags
    /// hold for one epoch.
    pub(super) fn handle_new_epoch(&mut self) {
        self.early.clear();
        self.tail = Tail::default();
    }

    pub(super) fn tail(&mut self) -> &mut Tail {
        &mut self.tail
    }

    fn append_early(&mut self) -> Result<(), Malformed> {
        while let Some(frame) = self.early.remove(&self.received) {
            self.append(&frame)?;
        }
        Ok(())
    }

    /// The oldest frame not yet simulated.
    pub(super) fn pop(&mut self) -> Option<&[u8]> {
        let size = self.sizes.pop_front()? as usize;
        self.consumed += size;
        Some(&self.bytes[self.consumed - size..self.consumed])
    }

    /// The frames not yet simulated, oldest first.
    pub(super) fn waiting(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.bytes[self.consumed..];
        self.sizes.iter().filter_map(move |&size| rest.split_off(..size as usize))
    }

    fn append(&mut self, frame: &[u8]) -> Result<(), Malformed> {
        for entry in Entries::new(self.received, self.seats, frame) {
            if let (seat, Entry::Command(_)) = entry?
                && let Some(count) = self.commands.get_mut(seat.index())
            {
                *count = count.saturating_add(1);
            }
        }
        if self.consumed > self.bytes.len() / 2 {
            self.bytes.drain(..std::mem::take(&mut self.consumed));
        }
        self.tail.push(self.received, frame);
        self.bytes.extend_from_slice(frame);
        self.sizes.push_back(frame.len() as u32);
        self.received = self.received + 1;
        Ok(())
    }
}
