//! A game as the netcode sees it. Nothing below the typed API names [`Game`](crate::Game).
//!
//! Every operation takes `&self`, so an implementation may be a table of functions with its own
//! context, and need not be known at compile time.

use std::ops::Range;

use crate::desync::Node;
use crate::event_log::EventLog;
use crate::roster::{Decoder, FrameData};
use crate::{EncodingError, Hash, Header, Outcome, Rng};

/// One game with its assets. Every state holds a clone, so cloning must be cheap.
pub trait Rules: Decoder + Clone {
    /// The game's state. `Clone` copies it and `Drop` frees it. About five are alive at once.
    type State: Clone;
    type Event: Clone;

    /// The game's name and rules version.
    fn id(&self) -> &str;

    /// Logic frames a second, unless a room's creator asks for another rate.
    fn default_tick_rate(&self) -> u16;

    /// The confirmed frames after which a partial prediction is rebuilt.
    fn prediction_rebuild_frames(&self) -> u32;

    fn assets_hash(&self) -> Result<Hash, EncodingError>;

    /// The state at frame 0.
    fn create(&self, header: &Header, rng: &mut Rng) -> Self::State;

    /// An error is why it failed, for a language whose failures are not panics.
    fn step(
        &self,
        state: &mut Self::State,
        frame: FrameData<'_, Self::Input, Self::Command>,
        rng: &mut Rng,
        events: &mut EventLog<Self::Event>,
    ) -> Result<(), String>;

    fn outcome(&self, state: &Self::State) -> Option<Outcome>;

    /// Appends bytes that are the same on every platform.
    fn save(&self, state: &Self::State, out: &mut Vec<u8>) -> Result<(), EncodingError>;

    /// Reads a saved state, and returns the bytes that follow it.
    fn load<'a>(&self, bytes: &'a [u8]) -> Result<(Self::State, &'a [u8]), EncodingError>;

    /// The state's fields by name, for a desync report. See `Node::within`.
    fn describe(&self, state: &Self::State, window: Range<usize>) -> (Node, bool);

    /// What the players did in a frame, as text, for the report of a panic.
    fn describe_frame(&self, frame: FrameData<'_, Self::Input, Self::Command>) -> String;

    /// Appends bytes that decode to the same input.
    fn encode_input(&self, input: &Self::Input, out: &mut Vec<u8>) -> Result<(), EncodingError>;

    /// Whether the input must be stamped with what its player sees.
    fn is_firing(&self, input: &Self::Input) -> bool;

    /// Whether two events are one cue, emitted before and after a rollback.
    fn is_same_cue(&self, a: &Self::Event, b: &Self::Event) -> bool;
}
