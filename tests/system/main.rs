//! The two commands as a user runs them: real processes, on loopback sockets.

mod bad_input;
mod golden;
mod manual;
mod matches;
mod process;
mod tools;
