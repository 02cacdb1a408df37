//! The two commands as a user runs them: real processes, on loopback sockets.

mod bad_input;
#[cfg(unix)]
mod fleet;
mod golden;
mod hosting;
mod http;
mod layers;
mod manual;
mod matches;
mod moba;
mod networks;
mod operating;
mod orders;
mod packages;
mod process;
mod recovery;
mod releases;
mod seats;
mod second_game;
mod stalls;
mod tools;
mod viewing;
mod webhook;
mod websocket;
