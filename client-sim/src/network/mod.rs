//! A bad network, simulated: around a real socket, or wholly in virtual time.

mod impaired;
pub(crate) mod path;
pub(crate) mod wire;

pub(crate) use impaired::{CutHandle, Impaired, Impairment};
pub(crate) use path::Conditions;
pub(crate) use wire::{Wire, WireState};
