//! Framelock's C interface. `include/framelock.h` is made from these files.
//!
//! # Safety
//!
//! Every function has the same contract: a pointer is null, or is valid for its type and count
//! during the call. A game's callbacks must return, and not unwind or jump out.

#![allow(non_camel_case_types, reason = "they are C's names")]
#![allow(clippy::missing_safety_doc, reason = "it is stated once, above")]

mod client;
mod clip;
mod error;
mod frame;
mod game;
mod handles;
mod inspect;
mod io;
mod join;
mod math;
mod navigation;
mod pointers;
mod queries;
mod replay;
mod rewind;
mod rules;
mod scope;
mod update;
