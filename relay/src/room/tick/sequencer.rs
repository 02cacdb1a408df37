//! Turning what the seats and the backend have sent into frames.

use framelock_protocol::cache::prefetch;
use framelock_protocol::frame::{Entry, FrameWriter, Presence};
use framelock_protocol::limits::FRAME_COMMAND_BUDGET;
use framelock_protocol::log::Memo;
use framelock_protocol::{FrameNumber, Header, Malformed, Seat, Time, TokenBucket};

use super::seat_queue::SeatQueue;
use super::system::SystemCommands;

pub(super) struct Sequencer {
    seats: Vec<SeatQueue>,
    system: SystemCommands,
    /// Whose commands are looked at first. It moves on whenever the budget runs out.
    first_served: usize,
}

impl Sequencer {
    pub(super) fn new(header: &Header, command_limit: &TokenBucket) -> Self {
        let presence = header.origin.is_none().then_some(Presence::NotArrived);
        Self {
            seats: header
                .players
                .iter()
                .map(|_| SeatQueue::new(presence, command_limit.clone()))
                .collect(),
            system: SystemCommands::default(),
            first_served: 0,
        }
    }

    pub(super) fn prefetch(&self) {
        prefetch(&self.seats[..]);
        self.seats.iter().for_each(SeatQueue::prefetch_inputs);
    }

    pub(super) fn seats(&self) -> u8 {
        self.seats.len() as u8
    }

    pub(super) fn seat(&self, seat: Seat) -> &SeatQueue {
        &self.seats[seat.index()]
    }

    pub(super) fn seat_mut(&mut self, seat: Seat) -> &mut SeatQueue {
        &mut self.seats[seat.index()]
    }

    pub(super) fn system(&self) -> &SystemCommands {
        &self.system
    }

    pub(super) fn has_commands(&self) -> bool {
        self.seats.iter().any(SeatQueue::has_commands)
    }

    /// Writes frame `number` to `out` from whatever has arrived. It waits for nothing.
    pub(super) fn write_frame(
        &mut self,
        (now, number): (Time, FrameNumber),
        presence: impl Fn(Seat, &SeatQueue) -> Presence,
        out: &mut Vec<u8>,
    ) {
        self.choose_commands(now, number);
        let mut frame = FrameWriter::new(number, out);
        for (seat, queue) in (0..).map(Seat).zip(&mut self.seats) {
            queue.write((seat, number), presence(seat, queue), &mut frame);
        }
        if let Some(payload) = self.system.next() {
            frame.system(payload);
        }
    }

    fn choose_commands(&mut self, now: Time, number: FrameNumber) {
        let (seats, mut spent) = (self.seats.len(), 0);
        for index in (self.first_served..seats).chain(0..self.first_served) {
            while let Some(cost) = self.seats[index].choose_command(now, number) {
                spent += cost;
                if spent >= FRAME_COMMAND_BUDGET {
                    return self.first_served = (index + 1) % seats;
                }
            }
        }
    }

    pub(super) fn apply_entry(&mut self, seat: Seat, entry: &Entry<'_>) {
        match entry {
            Entry::System(_) => self.system.apply_landed(),
            _ => self.seats[seat.index()].apply_entry(entry),
        }
    }

    pub(super) fn apply_memo(&mut self, memo: &Memo) -> Result<(), Malformed> {
        match memo {
            Memo::Ordered(payload) => self.system.apply_ordered(payload).map_err(Malformed)?,
            Memo::Seated(seat, player) => {
                self.seats.get_mut(seat.index()).into_iter().for_each(|it| it.apply_seated(player));
            }
            _ => {}
        }
        Ok(())
    }
}
