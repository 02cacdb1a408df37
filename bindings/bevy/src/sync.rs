//! Entities that follow the game's state.

use std::hash::Hash;
use std::marker::PhantomData;
use std::time::Duration;

use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use framelock::{Seat, Smoother, Timeline, View};

use crate::{BevyGame, FramelockSystems, Session};

/// A component that names one thing in the game's state, such as a seat's hero or a unit's id.
///
/// Its [`SyncPlugin`] spawns an entity with it for each such thing, keeps the entity's `Transform`
/// up to date, and despawns it when the thing is gone. Give the entity its looks by `#[require]`, or
/// in an observer of `On<Add, Self>`.
///
/// A rollback can give a predicted id to another thing, so put all that decides the looks in it.
pub trait Synced: Component + Clone + Eq + Hash {
    /// The game whose state it is in.
    type Game: BevyGame;

    /// When a rollback moves it, it glides there, and the distance left halves in this time.
    const HALF_LIFE: Duration = Duration::from_millis(60);

    /// A move of more than this, in one logic frame or by one rollback, is shown at once. It is in
    /// the units of [`transform`](Self::transform).
    const TELEPORT: f32 = 5.0;

    /// All things of this kind in a state.
    fn all(game: &Self::Game) -> impl Iterator<Item = Self>;

    /// Where it is in a state; `None` if it is not there. It is also asked about the states before.
    fn transform(&self, game: &Self::Game) -> Option<Transform>;

    /// The seat that controls it. What a local player controls is drawn from the predicted
    /// timeline. It is asked only about a state that [has it](Self::all).
    fn seat(&self, _game: &Self::Game) -> Option<Seat> {
        None
    }
}

/// Keeps an entity for each `K` in the state. Add one for each kind, beside the
/// [`FramelockPlugin`](crate::FramelockPlugin).
pub struct SyncPlugin<K>(PhantomData<K>);

impl<K> Default for SyncPlugin<K> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<K: Synced> Plugin for SyncPlugin<K> {
    fn build(&self, app: &mut App) {
        app.add_systems(PreUpdate, sync::<K>.in_set(FramelockSystems::Sync));
    }
}

#[derive(Component)]
struct Smoothing {
    translation: Smoother<3>,
    /// Forward, up and the scale. Directions blend the short way round, which a quaternion's four
    /// numbers may not.
    shape: Smoother<9>,
}

impl Smoothing {
    fn new<K: Synced>() -> Self {
        Self {
            translation: Smoother::new(K::HALF_LIFE, K::TELEPORT),
            shape: Smoother::new(K::HALF_LIFE, f32::INFINITY),
        }
    }

    fn place<K: Synced>(&mut self, key: &K, timeline: Timeline<'_, K::Game>) -> Option<Transform> {
        let locate = |game: &K::Game| Some(key.transform(game)?.translation.to_array());
        let translation = self.translation.place(timeline, locate)?;
        let shape = self.shape.place(timeline, |game| {
            let it = key.transform(game)?;
            Some(Mat3::from_cols(*it.forward(), *it.up(), it.scale).to_cols_array())
        })?;
        let Mat3 { x_axis: forward, y_axis: up, z_axis: scale } = Mat3::from_cols_array(&shape);
        let placed = Transform::from_translation(translation.into()).with_scale(scale);
        Some(placed.looking_to(forward, up))
    }
}

/// Each thing to show, and the timeline that it is drawn from.
fn shown<'a, K: Synced>(
    (view, local_seats): (View<'a, K::Game>, &[Seat]),
) -> HashMap<K, Timeline<'a, K::Game>> {
    let (own, others) = (view.own(), view.others());
    let is_local = |key: &K, game| key.seat(game).is_some_and(|seat| local_seats.contains(&seat));
    let predicted = K::all(own.current).filter(|key| is_local(key, own.current));
    // A local player's thing goes as soon as the prediction says so.
    let is_gone = |key: &K| is_local(key, others.current) && key.transform(own.current).is_none();
    let rest = K::all(others.current).filter(|key| !is_gone(key));
    rest.map(|key| (key, others)).chain(predicted.map(|key| (key, own))).collect()
}

fn sync<K: Synced>(
    mut session: Option<ResMut<Session<K::Game>>>,
    mut entities: Query<(Entity, &K, &mut Transform, &mut Smoothing)>,
    mut commands: Commands,
) {
    let is_new = session.as_ref().is_some_and(|session| session.is_new());
    let has_jumped = session.as_ref().is_some_and(|session| session.has_jumped());
    let mut unplaced = session.as_mut().and_then(|it| it.shown()).map(shown).unwrap_or_default();
    for (entity, key, mut transform, mut smoothing) in &mut entities {
        if has_jumped {
            *smoothing = Smoothing::new::<K>();
        }
        let timeline = if is_new { None } else { unplaced.remove(key) };
        match timeline.and_then(|timeline| smoothing.place(key, timeline)) {
            Some(placed) => _ = transform.set_if_neq(placed),
            None => commands.entity(entity).try_despawn(),
        }
    }
    for (key, timeline) in unplaced {
        let mut smoothing = Smoothing::new::<K>();
        if let Some(transform) = smoothing.place::<K>(&key, timeline) {
            commands.spawn((key, transform, smoothing));
        }
    }
}
