//! What a game draws.

use super::scene::{Blend, Correction, Scene};
use crate::math::Fixed;
use crate::rewind::Review;
use crate::typed_rules::TypedRules;
use crate::{Event, Game, Seat, SideMessage, Simulation, Stats, Status, ViewTime};

/// The result of [`Client::update`](crate::Client::update).
#[non_exhaustive]
pub struct Update<'a, G: Game> {
    /// The client's status.
    pub status: Status,
    /// Figures to show beside the status.
    pub stats: Stats,
    /// What to draw; `None` until the match's setup has come.
    pub view: Option<View<'a, G>>,
    /// The events of the confirmed frames that this update ran. They are final, so use them for
    /// what must not be undone, such as a death.
    pub events: &'a [Event<G::Event>],
    /// Each event as soon as any timeline has it, and once however often its frame is run
    /// again. A cue may prove wrong, so use it for effects such as a muzzle flash. A fast-forward
    /// gives none.
    #[doc(alias = "predicted events")]
    pub cues: &'a [Event<G::Event>],
    /// The shots of those confirmed frames, while [`review_shots`](crate::Drawing::review_shots) is
    /// on.
    pub reviews: &'a [Review],
    /// The side messages that came since the last update.
    pub messages: &'a [SideMessage],
    /// Whether this update replaced the confirmed state: by a snapshot, a repair or a seek. The
    /// events in between were skipped or are untrue, so rebuild from the state whatever you
    /// derive from them.
    pub has_jumped: bool,
}

/// The match on one screen. Draw each body from [`of`](Self::of), and shots are stamped with
/// the very moments that were drawn.
#[non_exhaustive]
pub struct View<'a, G: Game> {
    /// The player's own seat, or the first player's on a client that has several. For a spectator,
    /// a referee or a replay, seat 0.
    pub seat: Seat,
    /// What has really happened, a moment ago.
    pub confirmed: Timeline<'a, G>,
    /// A guess at the present, with the player's newest inputs in it. Without prediction it is
    /// the confirmed timeline.
    pub predicted: Timeline<'a, G>,
    /// The seats that are drawn from the predicted timeline, beside `seat`.
    local_seats: &'a [Seat],
    dead_reckon: bool,
}

impl<'a, G: Game> View<'a, G> {
    pub(super) fn new(scene: Scene<'a, TypedRules<G>>) -> Self {
        let Scene { seats, confirmed, predicted, dead_reckon } = scene;
        let (confirmed, predicted) = (Timeline::new(confirmed), Timeline::new(predicted));
        let seat = seats.first().copied().unwrap_or_default();
        Self { seat, confirmed, predicted, local_seats: seats, dead_reckon }
    }

    /// The view for one [local player's](crate::Join::local_player) part of a split screen. Only
    /// `seat` is its own, so the other local players are drawn where its shots will find them.
    #[must_use]
    pub fn for_seat(&self, seat: Seat) -> Self {
        Self { seat, local_seats: &[], ..*self }
    }

    /// The timeline to draw the player's own body from: the predicted one.
    pub fn own(&self) -> Timeline<'a, G> {
        self.predicted
    }

    /// The timeline to draw everyone else from: the confirmed one, unless the client
    /// [dead-reckons](crate::Drawing::dead_reckon).
    pub fn others(&self) -> Timeline<'a, G> {
        if self.dead_reckon { self.predicted } else { self.confirmed }
    }

    /// [`own`](Self::own) or [`others`](Self::others), as fits what belongs to `seat`. Every local
    /// player's seat is the client's own.
    pub fn of(&self, seat: Seat) -> Timeline<'a, G> {
        if seat == self.seat || self.local_seats.contains(&seat) {
            self.own()
        } else {
            self.others()
        }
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

// Deriving these would require `G: Copy`.
impl<G: Game> Copy for Timeline<'_, G> {}
impl<G: Game> Clone for Timeline<'_, G> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<'a, G: Game> Timeline<'a, G> {
    fn new(blend: Blend<'a, TypedRules<G>>) -> Self {
        let (alpha, Blend { previous, current, time, correction }) = (blend.alpha(), blend);
        let simulation = Simulation::from_state(current);
        Self { previous, current: current.game(), alpha, time, simulation, correction }
    }
}
