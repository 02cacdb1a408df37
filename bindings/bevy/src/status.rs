//! The client's status, as resources and as a state of the app.

use bevy::prelude::*;
use framelock::{Stats, Status};

use crate::{BevyGame, Session};

/// What to tell the player; `None` while there is no session. It counts as changed only when it has.
#[derive(Resource, Debug, Default, Deref, PartialEq, Eq)]
pub struct SessionStatus(Option<Status>);

/// Figures about the connection and the prediction.
#[derive(Resource, Debug, Default, Deref, PartialEq)]
pub struct SessionStats(Stats);

/// How far the session has come, for `OnEnter`, `in_state` and `DespawnOnExit`.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatchPhase {
    /// There is no session.
    #[default]
    Idle,
    /// Connecting, waiting for players, loading, counting down, or catching up for the first time.
    /// Each session begins here.
    Joining,
    /// In the match. It lasts through pauses and reconnects, which [`SessionStatus`] tells of.
    Playing,
    /// The status says why. The entities and the state stay until the session is removed.
    Ended,
}

impl MatchPhase {
    fn after(self, status: &Status) -> Self {
        match status {
            Status::Ended(_) => Self::Ended,
            Status::Live | Status::Paused { .. } | Status::Held | Status::WaitingFor(_) => {
                Self::Playing
            }
            // A seek makes a replay play on after its end.
            _ if self == Self::Ended => Self::Playing,
            _ => self,
        }
    }
}

pub(crate) fn publish<G: BevyGame>(
    mut session: Option<ResMut<Session<G>>>,
    (mut status, mut stats): (ResMut<SessionStatus>, ResMut<SessionStats>),
    (phase, mut next): (Res<State<MatchPhase>>, ResMut<NextState<MatchPhase>>),
) {
    let is_new = session.as_ref().is_some_and(|session| session.is_new());
    let client = session.as_mut().map(|session| &*session.client());
    status.set_if_neq(SessionStatus(client.map(|client| client.status())));
    stats.set_if_neq(SessionStats(client.map(|client| client.stats()).unwrap_or_default()));
    let reached = match &status.0 {
        None => MatchPhase::Idle,
        Some(_) if is_new => MatchPhase::Joining,
        Some(status) => phase.after(status),
    };
    if reached != *phase.get() {
        next.set(reached);
    }
}
