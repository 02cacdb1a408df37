//! What the frames so far say about each seat. Frames carry only changes; this adds them up.

use std::sync::Arc;

use framelock_protocol::frame::{Entries, Entry};
use framelock_protocol::{InputBytes, Malformed, codec};
use serde::{Deserialize, Serialize};

use crate::{FrameNumber, Game, Issued, Player, Presence, Seat, Sight};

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
pub(crate) struct Roster<G: Game> {
    pub(crate) seating: Seating,
    /// Each seat's input, decoded.
    inputs: Vec<(G::Input, Option<Sight>)>,
    neutral: G::Input,
}

/// What happens once in a frame. It is kept between frames only to reuse its memory.
pub(crate) struct News<G: Game> {
    pub(crate) commands: Vec<Issued<G::Command>>,
    pub(crate) presences: Vec<(Seat, Presence)>,
    pub(crate) joins: Vec<Seat>,
    pub(crate) system: Vec<Vec<u8>>,
}

impl<G: Game> News<G> {
    pub(crate) fn new() -> Self {
        Self { commands: Vec::new(), presences: Vec::new(), joins: Vec::new(), system: Vec::new() }
    }

    pub(crate) fn clear(&mut self) {
        self.commands.clear();
        self.presences.clear();
        self.joins.clear();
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

impl<G: Game> Roster<G> {
    pub(crate) fn new(seating: Seating) -> Self {
        let inputs = seating.seats.iter().map(|seat| decode_input::<G>(&seat.input)).collect();
        Self { seating, inputs, neutral: G::Input::default() }
    }

    /// Takes in frame `number`, and adds what happened once in it to `news`.
    pub(crate) fn apply(
        &mut self,
        number: FrameNumber,
        frame: &[u8],
        news: &mut News<G>,
    ) -> Result<(), Malformed> {
        for entry in Entries::new(number, self.seats(), frame) {
            let (seat, entry) = entry?;
            let Some(state) = self.seating.seats.get_mut(seat.index()) else {
                if let Entry::System(payload) = entry {
                    news.system.push(payload.to_vec());
                }
                continue;
            };
            match entry {
                Entry::System(_) => {}
                Entry::Join(player) => {
                    Arc::make_mut(&mut self.seating.players)[seat.index()] = Some(player);
                    news.joins.push(seat);
                }
                Entry::Presence(presence) => {
                    (state.presence, state.input) = (presence, InputBytes::default());
                    self.inputs[seat.index()] = (G::Input::default(), None);
                    news.presences.push((seat, presence));
                }
                Entry::Input(change) => {
                    state.input.apply(change);
                    state.input_since = number;
                    self.inputs[seat.index()] = decode_input::<G>(&state.input);
                }
                Entry::Command(sent) => {
                    state.commands = state.commands.wrapping_add(1);
                    if let Ok((command, [])) = codec::decode(sent.payload) {
                        news.commands.push(Issued { seat, sight: sent.sight, command });
                    }
                }
            }
        }
        Ok(())
    }

    pub(crate) fn seats(&self) -> u8 {
        self.inputs.len() as u8
    }

    pub(crate) fn players(&self) -> &[Option<Player>] {
        &self.seating.players
    }

    pub(crate) fn presence(&self, seat: Seat) -> Presence {
        self.seating.seats.get(seat.index()).map(|state| state.presence).unwrap_or_default()
    }

    pub(crate) fn commands(&self, seat: Seat) -> u32 {
        self.seating.seats.get(seat.index()).map_or(0, |state| state.commands)
    }

    /// The bytes that the seat's next input entry is a change to.
    pub(crate) fn input_bytes(&self, seat: Seat) -> &InputBytes {
        &self.seating.seats[seat.index()].input
    }

    pub(crate) fn input(&self, seat: Seat) -> &G::Input {
        self.inputs.get(seat.index()).map_or(&self.neutral, |(input, _)| input)
    }

    /// A stamp that is held ages with the frames, as the holder's screen does.
    pub(crate) fn sight(&self, seat: Seat, now: FrameNumber) -> Option<Sight> {
        let stamp = self.inputs.get(seat.index())?.1?;
        Some(stamp.later(now.since(self.seating.seats[seat.index()].input_since)))
    }
}

fn decode_input<G: Game>(bytes: &[u8]) -> (G::Input, Option<Sight>) {
    match codec::decode(bytes) {
        Ok((input, [])) => (input, None),
        Ok((input, stamp)) if stamp.len() == 8 => {
            (input, stamp.try_into().ok().map(Sight::from_stamp))
        }
        _ => (G::Input::default(), None),
    }
}
