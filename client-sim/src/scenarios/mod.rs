//! Stories of what breaks in the field, told to the real relay and clients in virtual time.

mod arena;
mod commands;
mod determinism;
mod endings;
mod joining;
mod ledger;
mod links;
mod playout;
mod reconnecting;
mod replays;
mod rewinding;
mod storage;
mod story;
mod violations;
