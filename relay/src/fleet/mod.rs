//! Several relays that share one database, so that a match outlives its machine.
//!
//! Each match has one owner, who holds a lease on it. No frame waits for the database: `member`
//! sends the new part of every log with each heartbeat. The `coordinator` does the rest, through
//! `routing`, `takeovers`, `drain` and `endings`. Neither has a thread, a clock or a socket:
//! `service` runs them on PostgreSQL, and `simulated` in virtual time.

mod adoption;
mod coordinator;
mod database;
mod drain;
mod endings;
mod leases;
mod member;
mod memory;
mod routing;
#[cfg(feature = "fleet")]
mod service;
mod simulated;
mod store;
mod takeovers;
mod turn;
mod view;

pub(crate) use database::{Database, Heartbeat, Lease, RelayId};
pub(crate) use leases::Stage;
pub(crate) use member::FleetStatus;
pub use memory::{DatabaseLink, MemoryDatabase};
#[cfg(feature = "fleet")]
pub(crate) use service::postgres::catalog;
#[cfg(feature = "fleet")]
pub use service::{Fleet, FleetAddresses, Imported, import};
pub use simulated::SimulatedMember;
