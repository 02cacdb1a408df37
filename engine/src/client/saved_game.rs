//! A recorded match's state, for a new match to go on from.

use std::sync::Arc;

use framelock_protocol::limits::MAX_SNAPSHOT;
use framelock_protocol::message::StateHash;

use crate::{EncodingError, Game, Hash, Origin, Playback, TickRate};

#[derive(Clone, Debug)]
pub(super) struct SavedGame {
    pub(super) origin: Origin,
    pub(super) state: Arc<[u8]>,
    pub(super) game: String,
    /// Who had each seat.
    pub(super) names: Vec<Option<String>>,
    pub(super) tick_rate: TickRate,
}

impl SavedGame {
    pub(super) fn of<G: Game>(playback: &Playback<G>) -> Result<Self, EncodingError> {
        let simulation = playback.simulation();
        let state: Arc<[u8]> = simulation.save()?.into();
        if state.len() > MAX_SNAPSHOT {
            let size = state.len();
            return Err(EncodingError(format!(
                "the state is {size} bytes long; the limit is {MAX_SNAPSHOT}"
            )));
        }
        let at = StateHash { frames: simulation.frames(), hash: Hash::of_bytes(&state) };
        Ok(Self {
            origin: Origin { match_id: playback.replay().header().match_id, state: at },
            state,
            game: G::ID.to_owned(),
            names: simulation.players().iter().map(|it| Some(it.as_ref()?.name.clone())).collect(),
            tick_rate: simulation.tick_rate(),
        })
    }
}
