//! The fleet's database on PostgreSQL.
//!
//! Every change but a migration is one statement, so a relay that freezes holds no lock.

pub(crate) mod catalog;
mod connection;
mod ownership;
mod schema;
mod url;

pub(crate) use connection::Connection;
pub(super) use connection::{Connections, Target};
pub(super) use schema::migrate;
