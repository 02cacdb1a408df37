//! Players without a person, for tests and load.

use framelock_protocol::codec;

use crate::{Game, Rng, View};

/// Plays a game from outside, as a person does: it sees a view, and gives inputs and commands.
///
/// Writing one gives a game the whole `framelock-sim` command line.
pub trait Bot: 'static {
    /// The game that it plays.
    type Game: Game;

    /// How many teams the game has. The tools deal their bots out to them in turn.
    const TEAMS: u8 = 1;

    /// A bot with a generator of its own. The match's generator is out of its reach, because a
    /// view holds none:
    ///
    /// ```compile_fail,E0616
    /// fn cheat<G: framelock::Game>(view: &framelock::View<'_, G>) {
    ///     view.confirmed.simulation.state.rng.clone().next_u32();
    /// }
    /// ```
    fn new(rng: Rng) -> Self;

    /// Looks at the screen, adds any commands to `commands`, and returns the input to hold.
    /// It is called about once a logic frame.
    fn act(
        &mut self,
        view: &View<'_, Self::Game>,
        commands: &mut Vec<<Self::Game as Game>::Command>,
    ) -> <Self::Game as Game>::Input;

    /// Changes one field of a state, for the tools to [plant a desync](crate::Client::plant_desync)
    /// with. Choose one that the next steps do not overwrite.
    ///
    /// By default it changes the last byte of the saved state that can be changed.
    fn corrupt(game: &mut Self::Game) {
        let Ok(mut bytes) = codec::encode(game) else { return };
        for index in (0..bytes.len()).rev() {
            bytes[index] ^= 1;
            if let Ok((changed, [])) = codec::decode_state(&bytes) {
                return *game = changed;
            }
            bytes[index] ^= 1;
        }
    }
}
