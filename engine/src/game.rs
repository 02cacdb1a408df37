//! What a game writes.

use std::fmt::Debug;

use ref_cast::{RefCastCustom, ref_cast_custom};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::event_log::EventLog;
use crate::math::Vec3;
use crate::rewind::{History, Review, Shot, Target, Verdict};
use crate::{Frame, Outcome, Player, Rng, Seat, TickRate};

/// A game's whole state, and the rules that take it from one frame to the next.
///
/// The engine saves, restores and hashes the state through `Clone` and serde, so everything that
/// affects [`step`](Self::step) must be in it. It may hold no floats, no `usize` and no
/// `HashMap`; `framelock-sim check` looks for such mistakes.
pub trait Game: Clone + Serialize + DeserializeOwned + 'static {
    /// The game's name and rules version, such as `"arena/1"`. Change it whenever the same
    /// frames would give another state: clients and replays with another id are refused.
    const ID: &'static str;

    /// Logic frames a second in a new room, unless its creator asks for another rate.
    const TICK_RATE: u16 = 60;

    /// Whether the game keeps floats in its state on purpose, so that `framelock-sim check` does
    /// not report them. It then answers for their being the same on every platform.
    const ALLOWS_FLOATS: bool = false;

    /// For a game that does less in a [predicted frame](Frame::predicted_for): after so many
    /// confirmed frames the predicted state is rebuilt from the confirmed one, even if every guess
    /// was right.
    const PREDICTION_REBUILD_FRAMES: u32 = 10;

    /// What a player holds: sticks, aim. When it is late, the last one is repeated, and the
    /// default stands in for a player who is not live. At most 64 bytes when encoded.
    type Input: Clone + Debug + Default + Serialize + DeserializeOwned;

    /// What a player does once: fire, buy. Each happens exactly once, in order. At most 8 KiB
    /// when encoded.
    type Command: Clone + Debug + Serialize + DeserializeOwned;

    /// What `step` tells the presentation: a hit, a death.
    type Event: Clone + Debug + PartialEq;

    /// What never changes in a match: the map, balance tables. Hashed once, and never sent.
    type Assets: Serialize + Send + Sync;

    /// The state at frame 0.
    fn new(setup: &Setup<'_, Self>, rng: &mut Rng) -> Self;

    /// Advances the state by one frame.
    ///
    /// Inputs and commands come from other people's machines, so any value of their types may
    /// arrive. This and `new` are the only places that can reach the match's generator.
    ///
    /// If it panics, the client [ends with the reason](crate::Ending::Panicked), unless the
    /// platform aborts on a panic.
    fn step(&mut self, frame: &Frame<'_, Self>, rng: &mut Rng, events: &mut Events<Self>);

    /// The result, once there is one. The match ends at the first state that has it.
    fn outcome(&self) -> Option<Outcome> {
        None
    }

    /// For a game with held fire: whether this input shoots. While it does, the engine spends
    /// 8 of the input's bytes to stamp it with [`Frame::sight`].
    fn is_firing(_input: &Self::Input) -> bool {
        false
    }

    /// Whether two events are one [cue](crate::Update::cues). A rollback emits a frame's events
    /// again, maybe with details corrected; compare only what says who did what.
    fn is_same_cue(a: &Self::Event, b: &Self::Event) -> bool {
        a == b
    }
}

/// What a match begins with.
#[non_exhaustive]
pub struct Setup<'a, G: Game> {
    /// The game's assets.
    pub assets: &'a G::Assets,
    /// Logic frames a second.
    pub tick_rate: TickRate,
    /// The bytes that the room's creator chose.
    pub options: &'a [u8],
    /// One item a seat. `None` is an open seat, whose player will come in [`Frame::joins`].
    pub players: &'a [Option<Player>],
}

impl<G: Game> Setup<'_, G> {
    /// Every seat, taken or open.
    pub fn seats(&self) -> impl Iterator<Item = Seat> + Clone + use<G> {
        (0..self.players.len() as u8).map(Seat)
    }
}

/// Where [`Game::step`] puts its events. It cannot read them back, so they cannot affect it.
#[derive(Clone, RefCastCustom)]
#[repr(transparent)]
pub struct Events<G: Game> {
    log: EventLog<G::Event>,
}

impl<G: Game> Events<G> {
    #[ref_cast_custom]
    pub(crate) fn from_log(log: &mut EventLog<G::Event>) -> &mut Self;

    /// Reports something that happened in this frame.
    pub fn emit(&mut self, what: G::Event) {
        self.log.emit(what);
    }

    /// Offers a shot to the rewind debug view, with the `targets` that it was traced through.
    /// It costs nothing unless somebody is looking.
    pub fn review<'a, K, const BOXES: usize>(
        &mut self,
        shooter: Seat,
        shot: &Shot,
        targets: impl IntoIterator<Item = (K, &'a History<BOXES>)>,
    ) {
        self.log.add_review(|_, recent_hits| {
            let targets = targets.into_iter().map(|(_, history)| ("a target".into(), history));
            Review::new(shooter, shot, &Vec::from_iter(targets), None, recent_hits)
        });
    }

    /// The same, so that the view can name the target by its key, and each of its boxes.
    pub fn review_named<'a, K: Into<Target>, const BOXES: usize>(
        &mut self,
        shooter: Seat,
        shot: &Shot,
        targets: impl IntoIterator<Item = (K, &'a History<BOXES>)>,
        parts: [&'static str; BOXES],
    ) {
        self.log.add_review(|_, recent_hits| {
            let targets = targets.into_iter().map(|(key, history)| (key.into(), history));
            Review::new(shooter, shot, &Vec::from_iter(targets), Some(parts), recent_hits)
        });
    }

    /// Offers the view a shot that the game judged without rewinding, such as a missile that ends
    /// in this frame. `path` is where it began and ended.
    pub fn review_projectile(
        &mut self,
        shooter: Seat,
        path: [Vec3; 2],
        target: Option<Target>,
        verdict: Verdict,
    ) {
        self.log.add_review(|frame, _| Review::reported((shooter, frame), path, target, verdict));
    }
}
