//! What a game gives the library.

use std::ffi::{c_char, c_void};

use framelock::{Outcome, Seat};

use crate::frame::{fl_frame, fl_setup};
use crate::io::fl_io;
use crate::math::fl_rng;

/// The most seats that a match can have.
pub const FL_MAX_SEATS: usize = 128;
/// The most bytes that an input can take in memory. Encoded, it can take 64.
pub const FL_MAX_INPUT_SIZE: usize = 256;

/// One of a game's structs. The library keeps its values, aligned to 16 bytes and zeroed at first.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct fl_type {
    /// Its sizeof; 0 for an input or a command that has no fields.
    pub size: usize,
    /// Passes each field to one of the fl_io functions, in a fixed order. The one function writes,
    /// reads and describes. It is needed unless `size` is 0.
    pub serialize:
        Option<unsafe extern "C" fn(context: *mut c_void, io: *mut fl_io, value: *mut c_void)>,
}

/// A match's result.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct fl_outcome {
    /// How many of `winners` count; none for a draw.
    pub winner_count: usize,
    /// Their seats.
    pub winners: [u8; FL_MAX_SEATS],
    /// How many of `scores` count.
    pub score_count: usize,
    /// By seat.
    pub scores: [i64; FL_MAX_SEATS],
    /// Up to 4 KiB for your backend, or null. It is read after the callback has returned, so it must not be
    /// on its stack.
    pub details: *const c_char,
}

/// A game's rules. The library copies this struct. Each callback gets `context` first, runs on the
/// thread that called the library, and can fail with fl_fail(). A failure in reading an input or a command
/// counts as bad bytes from another player, and one in `is_firing` or `is_same_cue` as false.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct fl_game {
    /// sizeof(fl_game).
    pub size: usize,
    /// The game's name and rules version, such as "coins/1".
    pub id: *const c_char,
    /// Logic frames a second in a new room; 0 for 60.
    pub tick_rate: u16,
    /// For a game that calls fl_frame_predicted_for(): the confirmed frames after which its predicted
    /// state is rebuilt; 0 for 10.
    pub prediction_rebuild_frames: u32,
    /// Yours. Keep in it what never changes, such as the map.
    pub context: *mut c_void,
    /// All that `step` changes or depends on. About five are alive at once.
    pub state: fl_type,
    /// What a player holds. All zeros is the input of a player who is not live.
    pub input: fl_type,
    /// What a player does once.
    pub command: fl_type,
    /// The sizeof of what `step` tells the presentation.
    pub event_size: usize,
    /// Fills in the state at frame 0. It is needed.
    pub create: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            state: *mut c_void,
            setup: *const fl_setup,
            rng: *mut fl_rng,
        ),
    >,
    /// Advances the state by one frame. Any value of their types may arrive as an input or a command.
    /// It is needed.
    pub step: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            state: *mut c_void,
            frame: *const fl_frame,
            rng: *mut fl_rng,
        ),
    >,
    /// True, with `outcome` filled in, once the match is decided.
    pub outcome: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            state: *const c_void,
            outcome: *mut fl_outcome,
        ) -> bool,
    >,
    /// For a state that owns memory or handles: makes `to` equal to `from`. `to` is all zeros or an
    /// earlier state. Without it a state is copied by memcpy.
    pub copy:
        Option<unsafe extern "C" fn(context: *mut c_void, to: *mut c_void, from: *const c_void)>,
    /// Frees what such a state owns. The state may be one that was only partly made or read.
    pub destroy: Option<unsafe extern "C" fn(context: *mut c_void, state: *mut c_void)>,
    /// Writes the assets, so that a client with other ones is refused.
    pub write_assets: Option<unsafe extern "C" fn(context: *mut c_void, io: *mut fl_io)>,
    /// For held fire: whether this input shoots, and so needs its seat's `sight`.
    pub is_firing: Option<unsafe extern "C" fn(context: *mut c_void, input: *const c_void) -> bool>,
    /// Whether two events are one cue, before and after a rollback. Without it they are compared by
    /// memcmp, so zero their padding.
    pub is_same_cue: Option<
        unsafe extern "C" fn(context: *mut c_void, a: *const c_void, b: *const c_void) -> bool,
    >,
    /// Called last, once for each call that was given this struct, even one that failed.
    pub release: Option<unsafe extern "C" fn(context: *mut c_void)>,
}

impl fl_outcome {
    pub(crate) const EMPTY: Self = Self {
        winner_count: 0,
        winners: [0; FL_MAX_SEATS],
        score_count: 0,
        scores: [0; FL_MAX_SEATS],
        details: std::ptr::null(),
    };

    pub(crate) unsafe fn read(&self) -> Result<Outcome, String> {
        let too_many = || format!("an outcome has {FL_MAX_SEATS} winners and scores at most");
        let details = unsafe { crate::pointers::optional_text(self.details, "details") };
        Ok(Outcome {
            winners: self
                .winners
                .get(..self.winner_count)
                .ok_or_else(too_many)?
                .iter()
                .copied()
                .map(Seat)
                .collect(),
            scores: self.scores.get(..self.score_count).ok_or_else(too_many)?.to_vec(),
            details: details.map_err(|error| error.1)?.unwrap_or_default().into(),
        })
    }
}
