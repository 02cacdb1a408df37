//! A recorded match's state, for a new match to go on from.

use std::sync::Arc;

use crate::replay::ReplayRunner;
use crate::rules::Rules;
use crate::{EncodingError, Origin, TickRate};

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
    pub(super) fn of(runner: &ReplayRunner<impl Rules>) -> Result<Self, EncodingError> {
        let (simulation, (at, state)) = (runner.state(), runner.save()?);
        Ok(Self {
            origin: Origin { match_id: runner.replay().header().match_id, state: at },
            state: state.into(),
            game: simulation.rules().id().to_owned(),
            names: simulation
                .roster()
                .players()
                .iter()
                .map(|it| Some(it.as_ref()?.name.clone()))
                .collect(),
            tick_rate: simulation.tick_rate(),
        })
    }
}
