//! Results as bytes, and one number for them all.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// FNV-1a over serialized values.
pub(crate) struct Checksum(u64);

impl Checksum {
    pub(crate) fn new() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }

    pub(crate) fn add(&mut self, value: impl Serialize) {
        for byte in saved(&value) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }

    pub(crate) fn expect(self, pinned: u64, part: &str) -> Result<(), String> {
        match self.0 == pinned {
            true => Ok(()),
            false => Err(format!("{part} sums to {:#018x}", self.0)),
        }
    }
}

pub(crate) fn saved(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).expect("state encodes")
}

pub(crate) fn restored<T: Serialize + DeserializeOwned>(value: &T) -> T {
    let loaded = bincode::serde::decode_from_slice(&saved(value), bincode::config::standard());
    loaded.expect("saved state decodes").0
}
