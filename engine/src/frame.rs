//! A frame as a game sees it.

use crate::roster::{News, Roster};
use crate::{FrameNumber, Game, Player, Presence, Seat, Sight, TickRate, ViewTime};

/// Everything that the players did in one frame. It is the same on every machine.
///
/// Asking about a seat that the match does not have is safe: nobody has arrived in it.
pub struct Frame<'a, G: Game> {
    pub(crate) number: FrameNumber,
    pub(crate) tick_rate: TickRate,
    pub(crate) assets: &'a G::Assets,
    pub(crate) roster: &'a Roster<G>,
    pub(crate) news: &'a News<G>,
}

/// A command, with who gave it and what they saw.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Issued<C> {
    /// Who gave it.
    pub seat: Seat,
    /// What was on their screen, for [hit rewind](crate::rewind).
    pub sight: Sight,
    /// The command.
    pub command: C,
}

impl<'a, G: Game> Frame<'a, G> {
    /// This frame's number. Its step takes the state at this number to the state at the next.
    pub fn number(&self) -> FrameNumber {
        self.number
    }

    /// Logic frames a second.
    pub fn tick_rate(&self) -> TickRate {
        self.tick_rate
    }

    /// The game's assets.
    pub fn assets(&self) -> &'a G::Assets {
        self.assets
    }

    /// Every seat, taken or open.
    pub fn seats(&self) -> impl Iterator<Item = Seat> + Clone + use<G> {
        (0..self.roster.seats()).map(Seat)
    }

    /// What the seat holds; the default unless it is [`Presence::Live`].
    pub fn input(&self, seat: Seat) -> &'a G::Input {
        self.roster.input(seat)
    }

    /// What was on the seat's screen, for an input that [is firing](Game::is_firing). For any
    /// other input it is the present.
    pub fn sight(&self, seat: Seat) -> Sight {
        self.roster.sight(seat, self.number).unwrap_or(Sight::at(ViewTime::new(self.number, 0)))
    }

    /// This frame's commands, by seat, and then in the order in which they were given.
    pub fn commands(&self) -> &'a [Issued<G::Command>] {
        &self.news.commands
    }

    /// What your backend sent to this frame over the relay's HTTP interface. No player can.
    pub fn system_commands(&self) -> impl Iterator<Item = &'a [u8]> + use<'a, G> {
        self.news.system.iter().map(Vec::as_slice)
    }

    /// Whether a person is driving the seat.
    pub fn presence(&self, seat: Seat) -> Presence {
        self.roster.presence(seat)
    }

    /// The seats whose presence changed in this frame, each with its new one.
    pub fn presence_changes(&self) -> &'a [(Seat, Presence)] {
        &self.news.presences
    }

    /// Who owns the seat.
    pub fn player(&self, seat: Seat) -> Option<&'a Player> {
        self.roster.players().get(seat.index())?.as_ref()
    }

    /// The open seats that a [`player`](Self::player) took in this frame.
    pub fn joins(&self) -> &'a [Seat] {
        &self.news.joins
    }
}
