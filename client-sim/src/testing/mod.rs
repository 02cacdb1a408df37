//! Whole matches in a test: the real relay and real clients, in virtual time, from one seed.
//!
//! ```
//! # use framelock_arena::{Arena, ArenaBot, Map};
//! use framelock::Join;
//! use framelock_sim::testing::{Harness, Network};
//!
//! let mut game = Harness::<Arena>::new(Map::standard());
//! let network = Network::new().round_trip_ms(200);
//! game.join_bot::<ArenaBot>(Join::new("duel", "ada"), network);
//! let bob = game.join_bot::<ArenaBot>(Join::new("duel", "bob"), network);
//! game.run_to_frame(300);
//! game.crash(bob);
//! game.rejoin(bob);
//! game.finish();
//! ```
#![warn(missing_docs)]

mod backend;
mod harness;
mod network;

pub use backend::Backend;
pub use framelock_relay::Config;
pub use harness::Harness;
pub use network::Network;
