//! What a game draws.

use crate::math::Fixed;
use crate::{Event, Game, Seat, Simulation, Status, ViewTime};

/// The result of [`Client::update`](crate::Client::update).
#[non_exhaustive]
pub struct Update<'a, G: Game> {
    /// Where the client stands.
    pub status: Status,
    /// The events of the frames that this update ran. They are final.
    pub events: &'a [Event<G::Event>],
    /// What to draw; `None` until the match's setup has come.
    pub view: Option<View<'a, G>>,
}

/// Two states in a row, and how far between them the screen is.
#[non_exhaustive]
pub struct View<'a, G: Game> {
    /// The player's own seat.
    pub seat: Seat,
    /// The state one step before `current`.
    pub previous: &'a G,
    /// The newest state.
    pub current: &'a G,
    /// Draw `previous` blended toward `current` by this much, from 0 to 1.
    pub alpha: Fixed,
    /// The moment that this blend shows. Commands are stamped with it.
    pub time: ViewTime,
    /// What goes with `current`: the assets, the players and their presence.
    pub simulation: &'a Simulation<G>,
}
