//! A fleet's relay on real threads, with PostgreSQL and an archive.

mod archive;
mod archiver;
mod folder;
mod import;
mod node;
pub(crate) mod postgres;
mod storage;
mod wakeup;

pub use import::{Imported, import};
pub use node::{Fleet, FleetAddresses};
