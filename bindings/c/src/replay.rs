//! Running whole matches at once, to test a game.

use std::ffi::c_void;

use framelock::{Rng, Seat};
use framelock_foreign::{Action, SelfTest};

use crate::error::{fl_result, game_failed, guard, invalid};
use crate::game::fl_game;
use crate::inspect::fl_state_hash;
use crate::math::fl_rng;
use crate::pointers::{Out, null, slice};
use crate::rules::{Block, CRules, Input, State};
use crate::scope::call_plain;

/// A player without a person. It fills in `input`, and returns true if it has filled in `command` too.
pub type fl_bot = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        state: *const c_void,
        seat: u8,
        rng: *mut fl_rng,
        input: *mut c_void,
        command: *mut c_void,
    ) -> bool,
>;

/// Runs the bytes of a .flk file to their end, checks each hash that its players had, and gives the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_verify(
    game: *const fl_game,
    bytes: *const u8,
    size: usize,
    last: *mut fl_state_hash,
) -> fl_result {
    guard(|| unsafe {
        let (rules, out) = (CRules::new(game)?, Out::new(last, "last")?);
        let runner =
            framelock_foreign::verify(slice(bytes, size, "bytes")?, &rules).map_err(invalid)?;
        out.set(fl_state_hash::of(runner.state())?)
    })
}

/// Tests that the game is deterministic. Bots play up to `frames` frames, each of which is also run a
/// second time, on a copy, and on a state that was saved and loaded. FL_ERROR_GAME names the first frame
/// and field that differ. Compare `last` between your platforms.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_self_test(
    game: *const fl_game,
    bot: fl_bot,
    seats: u8,
    frames: u32,
    seed: u64,
    last: *mut fl_state_hash,
) -> fl_result {
    guard(|| {
        let (rules, out) = unsafe { (CRules::new(game)?, Out::new(last, "last")?) };
        let (bot, game) = (bot.ok_or_else(|| null("bot"))?, rules.game());
        let act = |state: &State, Seat(seat), rng: &mut Rng| {
            state.check()?;
            let (mut input, mut command) = (Input::default(), Block::zeroed(game.command.size));
            let gives = fl_rng::lend(rng, |rng| {
                call_plain(|| unsafe {
                    bot(
                        game.context,
                        state.as_ptr(),
                        seat,
                        rng,
                        input.as_mut_ptr(),
                        command.as_mut_ptr(),
                    )
                })
            })?;
            let mut commands = Vec::from_iter(gives.then(Vec::new));
            for payload in &mut commands {
                unsafe { rules.encode_command(command.as_ptr(), payload) }
                    .map_err(|error| error.to_string())?;
            }
            Ok(Action { input, commands })
        };
        out.set(fl_state_hash::new(
            SelfTest { seats, frames, seed }.run(&rules, act).map_err(game_failed)?,
        ))
    })
}
