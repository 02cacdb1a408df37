//! What an update of the client gives, as Bevy's messages.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use framelock::rewind::Review;
use framelock::{Event, SideMessage};

use crate::BevyGame;

/// An event of a confirmed frame. It is final, so use it for a death or a score.
#[derive(Message, Deref)]
pub struct GameEvent<G: BevyGame>(pub Event<G::Event>);

/// An event as soon as it is predicted, and only once. It may prove wrong, so use it for a flash or
/// a sound.
#[derive(Message, Deref)]
pub struct Cue<G: BevyGame>(pub Event<G::Event>);

/// An event of [the instant replay](crate::Session::instant_replay_mut) that is being shown. The
/// other messages go on telling of the match itself.
#[derive(Message, Deref)]
pub struct ReplayedEvent<G: BevyGame>(pub Event<G::Event>);

/// Chat, or another side message. Its bytes come from another player.
#[derive(Message, Deref)]
pub struct SideMessageReceived(pub SideMessage);

/// How a shot was judged, while [`review_shots`](framelock::Drawing::review_shots) is on.
#[derive(Message, Deref)]
pub struct ShotReviewed(pub Review);

/// A snapshot, a repair or a seek has replaced the state. Rebuild whatever you derive from events.
#[derive(Message)]
#[non_exhaustive]
pub struct StateJumped;

pub(crate) fn register<G: BevyGame>(app: &mut App) {
    app.add_message::<GameEvent<G>>()
        .add_message::<Cue<G>>()
        .add_message::<ReplayedEvent<G>>()
        .add_message::<SideMessageReceived>()
        .add_message::<ShotReviewed>()
        .add_message::<StateJumped>();
}

#[derive(SystemParam)]
pub(crate) struct Writers<'w, G: BevyGame> {
    events: MessageWriter<'w, GameEvent<G>>,
    cues: MessageWriter<'w, Cue<G>>,
    replayed: MessageWriter<'w, ReplayedEvent<G>>,
    side_messages: MessageWriter<'w, SideMessageReceived>,
    reviews: MessageWriter<'w, ShotReviewed>,
    jumps: MessageWriter<'w, StateJumped>,
}

impl<G: BevyGame> Writers<'_, G> {
    pub(crate) fn write(&mut self, update: &framelock::Update<'_, G>) {
        self.events.write_batch(update.events.iter().cloned().map(GameEvent));
        self.cues.write_batch(update.cues.iter().cloned().map(Cue));
        self.side_messages.write_batch(update.messages.iter().cloned().map(SideMessageReceived));
        self.reviews.write_batch(update.reviews.iter().cloned().map(ShotReviewed));
        self.jumps.write_batch(update.has_jumped.then_some(StateJumped));
    }

    pub(crate) fn write_replayed(&mut self, events: &[Event<G::Event>]) {
        self.replayed.write_batch(events.iter().cloned().map(ReplayedEvent));
    }
}
