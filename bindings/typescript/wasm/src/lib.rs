//! The engine for the npm package. Only that package's own TypeScript calls it.
//!
//! States, inputs, commands and events stay JavaScript's values. What goes with them is JSON.

#![cfg(target_family = "wasm")]
#![allow(unreachable_pub, reason = "wasm-bindgen exports what is `pub`")]

mod client;
mod rewind;
mod rules;
mod update;

use wasm_bindgen::JsError;

fn error(cause: impl ToString) -> JsError {
    JsError::new(&cause.to_string())
}
