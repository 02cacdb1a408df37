//! Framelock's relay: it seats players, closes frames on a timer, logs them and sends them on.
//! It never runs a game, so one relay serves them all.
//!
//! [`Relay`] is the logic, with no socket, clock or entropy of its own. `Server` runs one on
//! each core behind a single UDP port.

// Much of `net` and `store` is there for the server, for HTTP, the webhook and a fleet.
#![cfg_attr(not(feature = "fleet"), allow(dead_code, unused_imports))]

mod authority;
#[cfg(feature = "server")]
mod backend;
#[cfg(feature = "server")]
mod booking;
mod config;
#[cfg(feature = "http")]
mod control;
mod counters;
#[cfg(feature = "server")]
mod fleet;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "keys")]
mod keys;
mod local;
mod net;
mod room;
#[cfg(feature = "server")]
mod server;
mod store;
#[cfg(feature = "webhook")]
mod tls;
#[cfg(feature = "webhook")]
mod webhook;

#[cfg(feature = "server")]
#[doc(hidden)]
pub use backend::Backend;
pub use config::{AddressLimits, Config};
pub use counters::Counters;
#[cfg(feature = "server")]
#[doc(hidden)]
pub use fleet::{DatabaseLink, MemoryDatabase, SimulatedMember};
#[cfg(feature = "fleet")]
#[doc(hidden)]
pub use fleet::{Fleet, FleetAddresses, Imported, import};
pub use framelock_protocol::desync::Report;
#[cfg(feature = "keys")]
pub use framelock_protocol::token::{Access, Claims};
pub use framelock_protocol::{Header, MatchId, Time};
#[cfg(feature = "http")]
pub use http::Http;
#[cfg(feature = "keys")]
pub use keys::{KeyError, Keys};
#[doc(hidden)]
pub use local::LocalRoom;
pub use net::Relay;
#[doc(hidden)]
pub use net::tunnel_address;
#[cfg(feature = "server")]
pub use server::Server;
pub use store::{Answer, DiskStore, LogFile, MemoryStore, Store};
#[doc(hidden)]
pub use store::{Executor, Job};
#[cfg(feature = "webhook")]
pub use webhook::{Webhook, WebhookError, WebhookSecrets};
