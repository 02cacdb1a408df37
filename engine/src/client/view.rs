//! What a game draws.

use crate::math::Fixed;
use crate::rewind::Review;
use crate::{
    Event, FrameNumber, Game, Seat, SideMessage, Sight, Simulation, Stats, Status, ViewTime,
};

/// The result of [`Client::update`](crate::Client::update).
#[non_exhaustive]
pub struct Update<'a, G: Game> {
    /// Where the client stands.
    pub status: Status,
    /// Figures to show beside the status.
    pub stats: Stats,
    /// What to draw; `None` until the match's setup has come.
    pub view: Option<View<'a, G>>,
    /// The events of the confirmed frames that this update ran. They are final: a death.
    pub events: &'a [Event<G::Event>],
    /// Each event as soon as any timeline has it, and once however often its frame is run
    /// again. It may prove wrong: a muzzle flash. A fast-forward gives none.
    pub cues: &'a [Event<G::Event>],
    /// The shots of those confirmed frames, while [`Drawing::review_shots`] is on.
    pub reviews: &'a [Review],
    /// The side messages that came since the last update.
    pub messages: &'a [SideMessage],
    /// Whether this update replaced the confirmed state: by a snapshot, a repair or a seek. The
    /// events in between were skipped or are untrue, so rebuild from the state whatever you
    /// derive from them.
    pub has_jumped: bool,
}

/// How a client draws. Each player chooses for themselves, and may change it at any time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drawing {
    /// The most frames by which the predicted timeline runs ahead of the confirmed one. 0, the
    /// default, is pure lockstep. What the round trip needs beyond this is felt as input delay.
    pub predict: u8,
    /// Whether [`View::others`] is the predicted timeline. Default false.
    pub dead_reckon: bool,
    /// Whether the screen blends two states; if not, `alpha` is always 1. Default true.
    pub interpolate: bool,
    /// Whether updates give [`reviews`](Update::reviews), for a debug overlay. Default false.
    pub review_shots: bool,
}

impl Default for Drawing {
    fn default() -> Self {
        Self { predict: 0, dead_reckon: false, interpolate: true, review_shots: false }
    }
}

/// The match on one screen. Draw each body from [`of`](Self::of), and shots are stamped with
/// the very moments that were drawn.
#[non_exhaustive]
pub struct View<'a, G: Game> {
    /// The player's own seat. For a spectator, a referee or a replay, seat 0.
    pub seat: Seat,
    /// What has really happened, a moment ago.
    pub confirmed: Timeline<'a, G>,
    /// A guess at the present, with the player's newest inputs in it. Without prediction it is
    /// the confirmed timeline.
    pub predicted: Timeline<'a, G>,
    pub(super) dead_reckon: bool,
}

impl<'a, G: Game> View<'a, G> {
    /// The timeline to draw the player's own body from: the predicted one.
    pub fn own(&self) -> Timeline<'a, G> {
        self.predicted
    }

    /// The timeline to draw everyone else from: the confirmed one, unless the client
    /// [dead-reckons](Drawing::dead_reckon).
    pub fn others(&self) -> Timeline<'a, G> {
        if self.dead_reckon { self.predicted } else { self.confirmed }
    }

    /// [`own`](Self::own) or [`others`](Self::others), as fits what belongs to `seat`.
    pub fn of(&self, seat: Seat) -> Timeline<'a, G> {
        if seat == self.seat { self.own() } else { self.others() }
    }

    pub(super) fn sight(&self) -> Sight {
        Sight { others: self.others().time, own: self.own().time }
    }
}

/// Two states in a row, and how far between them the screen is.
#[non_exhaustive]
pub struct Timeline<'a, G: Game> {
    /// The state one step before `current`.
    pub previous: &'a G,
    /// The newest state.
    pub current: &'a G,
    /// Draw `previous` blended toward `current` by this much, from 0 to 1.
    pub alpha: Fixed,
    /// The moment that this blend shows.
    pub time: ViewTime,
    /// What goes with `current`: the assets, the players and their presence.
    pub simulation: &'a Simulation<G>,
    /// If the last update replaced a wrong guess, what that changed. A
    /// [`Smoother`](crate::Smoother) hides it.
    pub correction: Option<Correction<'a, G>>,
}

/// The state at one frame, as it was predicted before a rollback and after it.
#[non_exhaustive]
pub struct Correction<'a, G> {
    /// With the wrong guess.
    pub before: &'a G,
    /// With what has arrived since.
    pub after: &'a G,
}

// Deriving these would ask the same of the game.
impl<G: Game> Copy for Timeline<'_, G> {}
impl<G: Game> Clone for Timeline<'_, G> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<G> Copy for Correction<'_, G> {}
impl<G> Clone for Correction<'_, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, G: Game> Timeline<'a, G> {
    /// The blend at `position`, whose [`state_for`] is `simulation`.
    pub(super) fn new(
        previous: &'a G,
        simulation: &'a Simulation<G>,
        position: f64,
        drawing: Drawing,
    ) -> Self {
        let time = match drawing.interpolate {
            true => time_at(position),
            false => ViewTime::new(simulation.frames(), 0),
        };
        let alpha = match time.fraction() {
            0 => Fixed::ONE,
            fraction => Fixed::from_ratio(fraction.into(), 256),
        };
        Self { previous, current: simulation.game(), alpha, time, simulation, correction: None }
    }
}

fn time_at(position: f64) -> ViewTime {
    let parts = (position * 256.0) as u64;
    ViewTime::new(FrameNumber((parts >> 8) as u32), parts as u8)
}

/// The later of the two states that a position in frames blends.
pub(super) fn state_for(position: f64) -> FrameNumber {
    let time = time_at(position);
    time.frame() + u32::from(time.fraction() > 0)
}
