//! What the frames so far say about each seat. Frames carry only changes; this adds them up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use framelock_protocol::frame::{Entries, Entry};
use framelock_protocol::{InputBytes, Malformed};
use serde::{Deserialize, Serialize};

use crate::{FrameNumber, Player, Presence, Seat, Sight, TickRate};

/// A command, with who gave it and what they saw.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "PlayerCommand")]
pub struct Issued<C> {
    /// Who gave it.
    pub seat: Seat,
    /// What was on their screen, for [hit rewind](crate::rewind).
    pub sight: Sight,
    /// The command.
    pub command: C,
}

/// What a step is given: every seat as it stands in one frame, and what happened in that frame.
pub struct FrameData<'a, I, C> {
    pub number: FrameNumber,
    pub tick_rate: TickRate,
    pub roster: &'a Roster<I>,
    pub changes: &'a FrameChanges<C>,
    /// `None` in a confirmed frame.
    pub prediction: Option<&'a Prediction>,
}

/// Whose prediction a frame is, and whether the game has made use of knowing that.
pub struct Prediction {
    seats: Vec<Seat>,
    /// Atomic only so that a `Frame` can be shared.
    was_asked: AtomicBool,
}

impl Prediction {
    pub(crate) fn new(seats: Vec<Seat>) -> Self {
        Self { seats, was_asked: AtomicBool::new(false) }
    }

    pub fn ask(&self) -> &[Seat] {
        self.was_asked.store(true, Ordering::Relaxed);
        &self.seats
    }

    /// Whether its states may differ from the confirmed ones although every guess was right.
    pub(crate) fn is_partial(&self) -> bool {
        self.was_asked.load(Ordering::Relaxed)
    }
}

// Deriving these would require `I: Copy` and `C: Copy`.
impl<I, C> Copy for FrameData<'_, I, C> {}
impl<I, C> Clone for FrameData<'_, I, C> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Turns a game's bytes into its inputs and commands. The bytes come from other machines.
pub trait Decoder {
    /// The default is the input of a seat that is not live.
    type Input: Clone + Default;
    type Command;

    /// Reads an input, and returns the bytes that follow it.
    fn decode_input<'a>(&self, bytes: &'a [u8]) -> Option<(Self::Input, &'a [u8])>;

    fn decode_command(&self, bytes: &[u8]) -> Option<Self::Command>;
}

/// The part of the roster that is saved and hashed with the game.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Seating {
    /// Shared, so that cloning a simulation copies no names.
    players: Arc<Vec<Option<Player>>>,
    seats: Vec<SeatState>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct SeatState {
    presence: Presence,
    input: InputBytes,
    /// The frame in which `input` last changed.
    input_since: FrameNumber,
    /// How many commands the seat has given, whether or not they decoded.
    commands: u32,
}

#[derive(Clone)]
pub struct Roster<I> {
    seating: Seating,
    /// Each seat's input, decoded.
    inputs: Vec<(I, Option<Sight>)>,
    neutral: I,
}

/// What happens once in a frame.
pub struct FrameChanges<C> {
    pub commands: Vec<Issued<C>>,
    pub presences: Vec<(Seat, Presence)>,
    pub joins: Vec<Seat>,
    pub substitutions: Vec<(Seat, Player)>,
    pub system: Vec<Vec<u8>>,
}

impl<C> FrameChanges<C> {
    pub(crate) fn new() -> Self {
        Self {
            commands: Vec::new(),
            presences: Vec::new(),
            joins: Vec::new(),
            substitutions: Vec::new(),
            system: Vec::new(),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.commands.clear();
        self.presences.clear();
        self.joins.clear();
        self.substitutions.clear();
        self.system.clear();
    }
}

impl Seating {
    pub(crate) fn new(players: &[Option<Player>]) -> Self {
        Self {
            players: Arc::new(players.to_vec()),
            seats: vec![SeatState::default(); players.len()],
        }
    }

    /// Hands the seats of a match's origin to the players of the new match. Its first frame
    /// states every presence, which also makes the inputs neutral.
    pub(crate) fn hand_over(&mut self, players: &[Option<Player>]) {
        self.players = Arc::new(players.to_vec());
        self.seats.iter_mut().for_each(|seat| seat.commands = 0);
    }

    pub(crate) fn has_seats(&self, seats: u8) -> bool {
        [self.players.len(), self.seats.len()] == [usize::from(seats); 2]
    }
}

impl<I: Default> Roster<I> {
    pub(crate) fn new(decoder: &impl Decoder<Input = I>, seating: Seating) -> Self {
        let inputs = seating.seats.iter().map(|seat| decode_input(decoder, &seat.input)).collect();
        Self { seating, inputs, neutral: I::default() }
    }

    /// Takes in frame `number`, and adds what happened once in it to `changes`.
    pub(crate) fn apply<D: Decoder<Input = I>>(
        &mut self,
        decoder: &D,
        number: FrameNumber,
        frame: &[u8],
        changes: &mut FrameChanges<D::Command>,
    ) -> Result<(), Malformed> {
        for entry in Entries::new(number, self.seats(), frame) {
            let (seat, entry) = entry?;
            let Some(state) = self.seating.seats.get_mut(seat.index()) else {
                if let Entry::System(payload) = entry {
                    changes.system.push(payload.to_vec());
                }
                continue;
            };
            match entry {
                Entry::System(_) => {}
                Entry::Join(player) => {
                    let earlier =
                        Arc::make_mut(&mut self.seating.players)[seat.index()].replace(player);
                    changes.substitutions.extend(earlier.map(|earlier| (seat, earlier)));
                    changes.joins.push(seat);
                }
                Entry::Presence(presence) => {
                    (state.presence, state.input) = (presence, InputBytes::default());
                    self.inputs[seat.index()] = (I::default(), None);
                    changes.presences.push((seat, presence));
                }
                Entry::Input(change) => {
                    state.input.apply(change);
                    state.input_since = number;
                    self.inputs[seat.index()] = decode_input(decoder, &state.input);
                }
                Entry::Command(sent) => {
                    state.commands = state.commands.wrapping_add(1);
                    if let Some(command) = decoder.decode_command(sent.payload) {
                        changes.commands.push(Issued { seat, sight: sent.sight, command });
                    }
                }
            }
        }
        Ok(())
    }

    pub(crate) fn seating(&self) -> &Seating {
        &self.seating
    }

    pub fn seats(&self) -> u8 {
        self.inputs.len() as u8
    }

    pub fn players(&self) -> &[Option<Player>] {
        &self.seating.players
    }

    pub fn presence(&self, seat: Seat) -> Presence {
        self.seating.seats.get(seat.index()).map(|state| state.presence).unwrap_or_default()
    }

    pub(crate) fn commands(&self, seat: Seat) -> u32 {
        self.seating.seats.get(seat.index()).map_or(0, |state| state.commands)
    }

    /// The bytes that the seat's next input entry is a change to.
    pub(crate) fn input_bytes(&self, seat: Seat) -> &InputBytes {
        &self.seating.seats[seat.index()].input
    }

    pub fn input(&self, seat: Seat) -> &I {
        self.inputs.get(seat.index()).map_or(&self.neutral, |(input, _)| input)
    }

    /// While an input is held, its stamp advances with the frames, as the player's screen does.
    pub fn sight(&self, seat: Seat, now: FrameNumber) -> Option<Sight> {
        let stamp = self.inputs.get(seat.index())?.1?;
        Some(stamp.later(now.since(self.seating.seats[seat.index()].input_since)))
    }
}

fn decode_input<D: Decoder>(decoder: &D, bytes: &[u8]) -> (D::Input, Option<Sight>) {
    match decoder.decode_input(bytes) {
        Some((input, [])) => (input, None),
        Some((input, stamp)) if stamp.len() == 8 => {
            (input, stamp.try_into().ok().map(Sight::from_stamp))
        }
        _ => (D::Input::default(), None),
    }
}
