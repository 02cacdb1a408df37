//! A frame as a game sees it.

use crate::roster::{FrameData, Prediction};
use crate::{FrameNumber, Game, Issued, Player, Presence, Seat, Sight, TickRate, ViewTime};

/// Everything that the players did in one frame. A confirmed frame is the same on every
/// machine.
///
/// Asking about a seat that the match does not have is safe: nobody has arrived in it.
pub struct Frame<'a, G: Game> {
    data: FrameData<'a, G::Input, G::Command>,
    assets: &'a G::Assets,
}

impl<'a, G: Game> Frame<'a, G> {
    pub(crate) fn new(data: FrameData<'a, G::Input, G::Command>, assets: &'a G::Assets) -> Self {
        Self { data, assets }
    }

    /// This frame's number. Its step takes the state at this number to the state at the next.
    pub fn number(&self) -> FrameNumber {
        self.data.number
    }

    /// Logic frames a second.
    pub fn tick_rate(&self) -> TickRate {
        self.data.tick_rate
    }

    /// The game's assets.
    pub fn assets(&self) -> &'a G::Assets {
        self.assets
    }

    /// Every seat, taken or open.
    pub fn seats(&self) -> impl Iterator<Item = Seat> + Clone + use<G> {
        (0..self.data.roster.seats()).map(Seat)
    }

    /// What the seat holds; the default unless it is [`Presence::Live`].
    pub fn input(&self, seat: Seat) -> &'a G::Input {
        self.data.roster.input(seat)
    }

    /// What was on the seat's screen, for an input that [is firing](Game::is_firing). For any
    /// other input it is the present.
    pub fn sight(&self, seat: Seat) -> Sight {
        let FrameData { roster, number, .. } = self.data;
        roster.sight(seat, number).unwrap_or(Sight::at(ViewTime::new(number, 0)))
    }

    /// This frame's commands, by seat, and then in the order in which they were given.
    pub fn commands(&self) -> &'a [Issued<G::Command>] {
        &self.data.changes.commands
    }

    /// What your backend sent to this frame over the relay's HTTP interface. No player can.
    pub fn system_commands(&self) -> impl Iterator<Item = &'a [u8]> + use<'a, G> {
        self.data.changes.system.iter().map(Vec::as_slice)
    }

    /// Whether a person is driving the seat.
    pub fn presence(&self, seat: Seat) -> Presence {
        self.data.roster.presence(seat)
    }

    /// The seats whose presence changed in this frame, each with its new one.
    pub fn presence_changes(&self) -> &'a [(Seat, Presence)] {
        &self.data.changes.presences
    }

    /// Who owns the seat.
    pub fn player(&self, seat: Seat) -> Option<&'a Player> {
        self.data.roster.players().get(seat.index())?.as_ref()
    }

    /// The seats that a [`player`](Self::player) took in this frame: open ones, and those in
    /// [`substitutions`](Self::substitutions).
    pub fn joins(&self) -> &'a [Seat] {
        &self.data.changes.joins
    }

    /// The seats that a substitute took over in this frame, each with the player who had it before.
    pub fn substitutions(&self) -> &'a [(Seat, Player)] {
        &self.data.changes.substitutions
    }

    /// `None` in a confirmed frame. In a predicted one, whose result is only drawn and then thrown
    /// away, it gives the seats of this client's players.
    ///
    /// A big world may then step only what is near them. Once a game asks, its predicted state is
    /// rebuilt at [an interval](Game::PREDICTION_REBUILD_FRAMES).
    #[doc(alias("prediction culling", "is_predicted", "is_verified"))]
    pub fn predicted_for(&self) -> Option<&'a [Seat]> {
        self.data.prediction.map(Prediction::ask)
    }
}
