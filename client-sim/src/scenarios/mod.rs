//! Stories of what breaks in the field, told to the real relay and clients in virtual time.

mod arena;
mod clocks;
mod commands;
mod cues;
mod determinism;
mod endings;
mod joining;
mod ledger;
mod links;
mod messages;
mod pausing;
mod playout;
mod prediction;
mod reconnecting;
mod replays;
mod rewinding;
mod smoothing;
mod storage;
mod story;
mod strict;
mod violations;
