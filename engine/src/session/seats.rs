//! The seats of all the client's players. They share one link.

use framelock_protocol::join::Welcome;
use framelock_protocol::live::{MIN_COPIES, Uplink, shared};
use framelock_protocol::message::ToRelay;
use framelock_protocol::{InputBytes, Malformed, Time};

use super::frames::FrameStream;
use super::seat::LocalSeat;
use super::timing::Timing;
use crate::{CommandError, FrameNumber, Header, Seat, Sight};

pub(crate) struct LocalSeats {
    /// One for each player, in the order of the join. A spectator or a referee has one too, which
    /// gives nothing.
    seats: Vec<LocalSeat>,
    /// Their numbers; empty before the first welcome, and for a spectator or a referee.
    numbers: Vec<Seat>,
    /// For encoding one uplink, and the datagram that it goes in.
    scratch: (Vec<u8>, Vec<u8>),
}

/// What decides whose inputs and commands an uplink carries.
#[derive(Clone, Copy)]
pub(super) struct Sending<'a> {
    pub(super) now: Time,
    pub(super) timing: &'a Timing,
    pub(super) is_caught_up: bool,
    pub(super) is_in_match: bool,
    /// The bytes that fit a datagram.
    pub(super) capacity: usize,
}

impl LocalSeats {
    pub(super) fn new(players: usize) -> Self {
        let seats = (0..players).map(|_| LocalSeat::new()).collect();
        Self { seats, numbers: Vec::new(), scratch: Default::default() }
    }

    pub(crate) fn numbers(&self) -> &[Seat] {
        &self.numbers
    }

    pub(crate) fn first(&self) -> Option<Seat> {
        self.numbers.first().copied()
    }

    /// In rising order of their numbers, as a frame has them.
    pub(crate) fn in_order(&self) -> impl Iterator<Item = (Seat, &LocalSeat)> {
        let after = |last: Option<Seat>| {
            let seats = self.numbers.iter().copied().zip(&self.seats);
            seats.filter(|&(seat, _)| Some(seat) > last).min_by_key(|&(seat, _)| seat)
        };
        std::iter::successors(after(None), move |&(seat, _)| after(Some(seat)))
    }

    /// The frame that the oldest command which has not come back was meant for.
    pub(crate) fn oldest_command(&self) -> Option<FrameNumber> {
        self.seats.iter().filter_map(LocalSeat::oldest_command).min()
    }

    /// How many commands a player has queued, and how many of them have come back in frames.
    pub(crate) fn command_counts(&self, player: usize) -> (u64, u64) {
        self.seats.get(player).map(LocalSeat::command_counts).unwrap_or_default()
    }

    /// The first frame that has no inputs yet.
    pub(super) fn next_input(&self) -> FrameNumber {
        self.seats[0].next_input()
    }

    /// Whether the match has these seats.
    pub(super) fn fit(&self, header: &Header) -> bool {
        self.numbers.iter().all(|seat| seat.0 < header.settings.seats)
    }

    /// Gives each player's input to the frames before `end` that have none. One who has no input
    /// is neutral. True if any is a change.
    pub(super) fn hold_inputs(&mut self, inputs: &[InputBytes], end: FrameNumber) -> bool {
        let (neutral, mut is_change) = (InputBytes::default(), false);
        for (player, seat) in self.seats.iter_mut().enumerate() {
            is_change |= seat.hold_input(inputs.get(player).unwrap_or(&neutral), end);
        }
        is_change
    }

    pub(super) fn queue_command(
        &mut self,
        player: usize,
        sight: Sight,
        payload: Vec<u8>,
    ) -> Result<(), CommandError> {
        self.seats[player].queue_command(sight, payload)
    }

    /// Takes the seats that a welcome names. Once the header has come, they cannot change.
    pub(super) fn handle_welcome(
        &mut self,
        welcome: &Welcome,
        is_player: bool,
        frames: &FrameStream,
    ) -> Result<(), Malformed> {
        let first = welcome.seat.map(|seat| (seat, welcome.next_command));
        let given = first.into_iter().chain(welcome.extension.extra_seats.iter().copied());
        let numbers: Vec<Seat> = given.clone().map(|(seat, _)| seat).collect();
        let is_repeated = |(index, seat)| numbers[..index].contains(seat);
        if numbers.len() != if is_player { self.seats.len() } else { 0 }
            || (frames.header().is_some() && numbers != self.numbers)
            || numbers.iter().enumerate().any(is_repeated)
        {
            return Err(Malformed("the relay gave us a seat that cannot be ours"));
        }
        self.numbers = numbers;
        for (seat, (_, next_command)) in self.seats.iter_mut().zip(given) {
            seat.handle_welcome(next_command, welcome.is_forked);
        }
        Ok(())
    }

    /// Forgets the inputs and commands that the received frames have settled.
    pub(super) fn handle_frames(&mut self, frames: &FrameStream) {
        for (seat, &number) in self.seats.iter_mut().zip(&self.numbers) {
            seat.handle_frames(frames.received(), frames.commands(number));
        }
    }

    /// Puts more commands in flight, as the windows and the rates allow. True if there were any.
    pub(super) fn release_commands(&mut self, now: Time, frames: &FrameStream) -> bool {
        let mut has_any = false;
        for (seat, &number) in self.seats.iter_mut().zip(&self.numbers) {
            has_any |= seat.release_commands(now, frames.commands(number));
        }
        has_any
    }

    /// Chooses the commands for datagrams of `capacity` bytes, and gives `send` those that must
    /// go by the stream.
    pub(super) fn route_commands(
        &mut self,
        capacity: usize,
        (copies, received): (u8, FrameNumber),
        mut send: impl FnMut(&ToRelay),
    ) {
        let capacity = capacity - if self.seats.len() > 1 { shared::TRAILER } else { 0 };
        for (player, seat) in self.seats.iter_mut().enumerate() {
            seat.route_commands(capacity, copies, received, |number, times, payload| {
                send(&ToRelay::command(player, number, times, payload));
            });
        }
    }

    /// Gives `send` the plaintexts of every player's uplink, in as few datagrams as hold them.
    /// Only the first player's says what `link` does about the link itself.
    pub(super) fn send_uplinks(
        &mut self,
        link: &Uplink<'_>,
        sending: Sending<'_>,
        mut send: impl FnMut(&[u8]),
    ) {
        let (is_shared, (bytes, datagram)) = (self.seats.len() > 1, &mut self.scratch);
        datagram.clear();
        for (player, seat) in self.seats.iter_mut().enumerate() {
            let mut uplink =
                Uplink { received: link.received, copies: MIN_COPIES, ..Uplink::default() };
            if player == 0 {
                (uplink.missing, uplink.copies, uplink.ping) =
                    (link.missing, link.copies, link.ping);
            }
            if sending.is_caught_up {
                uplink.inputs = Some(seat.inputs_to_send(sending.now, sending.timing));
            }
            seat.add_commands(&mut uplink, sending.is_in_match);
            uplink.encode(bytes);
            if !is_shared {
                return send(bytes);
            }
            if player > 0 && datagram.len() + bytes.len() + shared::TRAILER > sending.capacity {
                send(datagram);
                datagram.clear();
            }
            shared::push(datagram, player, bytes);
        }
        send(datagram);
    }
}
