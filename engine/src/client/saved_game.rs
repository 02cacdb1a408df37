//! A recorded match's state, for a new match to go on from.

use std::sync::Arc;

use crate::{EncodingError, Game, Origin, Playback, TickRate};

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
        let (simulation, (at, state)) = (playback.simulation(), playback.save()?);
        Ok(Self {
            origin: Origin { match_id: playback.replay().header().match_id, state: at },
            state: state.into(),
            game: G::ID.to_owned(),
            names: simulation.players().iter().map(|it| Some(it.as_ref()?.name.clone())).collect(),
            tick_rate: simulation.tick_rate(),
        })
    }
}
