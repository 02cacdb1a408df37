//! The client and the game's state, as resources.

use std::time::Duration;

use bevy::platform::cell::SyncCell;
use bevy::prelude::*;
use framelock::{Client, InstantReplay, Seat, Simulation, View};

use crate::BevyGame;
use crate::messages::Writers;

/// The app's place in a match. Insert it to begin one. Removing it leaves the match at once, and
/// despawns the [synced](crate::Synced) entities.
#[derive(Resource)]
pub struct Session<G: BevyGame> {
    client: SyncCell<Client<G>>,
    inputs: Vec<G::Input>,
    instant_replay: Option<InstantReplay<G>>,
    updates: u64,
    /// Whether what the last update gave to draw does not follow from the one before.
    has_jumped: bool,
    is_showing_replay: bool,
}

impl<G: BevyGame> Session<G> {
    /// Takes a client of any kind: online, the host, local or a replay.
    pub fn new(client: Client<G>) -> Self {
        Self {
            client: SyncCell::new(client),
            inputs: Vec::new(),
            instant_replay: None,
            updates: 0,
            has_jumped: false,
            is_showing_replay: false,
        }
    }

    /// For commands, chat, pauses, the view and all else. Leave its `update` to the plugin.
    pub fn client(&mut self) -> &mut Client<G> {
        self.client.get()
    }

    /// Sets what the player holds, until it is set again.
    pub fn set_input(&mut self, input: G::Input) {
        self.set_inputs([input]);
    }

    /// The same for each [local player](framelock::Join::local_player), in order.
    pub fn set_inputs(&mut self, inputs: impl IntoIterator<Item = G::Input>) {
        self.inputs.clear();
        self.inputs.extend(inputs);
    }

    /// While this holds [an instant replay](Client::instant_replay), the synced entities show that,
    /// and the match goes on unseen. It is set to `None` when the replay is over.
    pub fn instant_replay_mut(&mut self) -> &mut Option<InstantReplay<G>> {
        &mut self.instant_replay
    }

    pub(crate) fn is_new(&self) -> bool {
        self.updates == 1
    }

    pub(crate) fn has_jumped(&self) -> bool {
        self.has_jumped
    }

    /// What the entities show, and the seats whose entities are predicted.
    pub(crate) fn shown(&mut self) -> Option<(View<'_, G>, &[Seat])> {
        let client = &*self.client.get();
        match &self.instant_replay {
            Some(replay) => Some((replay.view(), &[])),
            None => Some((client.view()?, client.seats())),
        }
    }

    fn update(&mut self, elapsed: Duration, writers: &mut Writers<'_, G>) {
        let update = self.client.get().update_all(&self.inputs);
        writers.write(&update);
        self.instant_replay.take_if(|replay| replay.is_over());
        if let Some(replay) = &mut self.instant_replay {
            writers.write_replayed(replay.update(elapsed));
        }
        let was_showing_replay = self.is_showing_replay;
        self.is_showing_replay = self.instant_replay.is_some();
        self.has_jumped = update.has_jumped || was_showing_replay != self.is_showing_replay;
        self.updates += 1;
    }
}

/// The newest confirmed state, with its players: a copy, which changes when a frame has run. It
/// exists from when the match's setup has come until the session is removed.
#[derive(Resource, Deref)]
pub struct Confirmed<G: BevyGame>(Simulation<G>);

pub(crate) fn update<G: BevyGame>(
    session: Option<ResMut<Session<G>>>,
    time: Res<Time<Real>>,
    mut writers: Writers<G>,
) {
    if let Some(mut session) = session {
        session.update(time.delta(), &mut writers);
    }
}

pub(crate) fn publish_state<G: BevyGame>(
    mut session: Option<ResMut<Session<G>>>,
    published: Option<ResMut<Confirmed<G>>>,
    mut commands: Commands,
) {
    let is_replaced = session.as_ref().is_some_and(|it| it.is_new() || it.has_jumped());
    let view = session.as_mut().and_then(|session| session.client().view());
    match (view.map(|view| view.confirmed.simulation), published) {
        (Some(now), None) => commands.insert_resource(Confirmed(now.clone())),
        (Some(now), Some(mut published)) if is_replaced || now.frames() != published.frames() => {
            published.0.clone_from(now);
        }
        (None, Some(_)) => commands.remove_resource::<Confirmed<G>>(),
        _ => {}
    }
}
