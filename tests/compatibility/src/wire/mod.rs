//! The wire protocol as release 4a06bb4 reads it. It panics where that release would give up.
//!
//! It shares no code with `framelock-protocol`, so a change there cannot change both sides.

pub(crate) mod link;
pub(crate) mod live;
pub(crate) mod messages;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// What a link carries, without its encryption and acknowledgements.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Packet {
    /// The client has made a new link.
    Connected,
    Live(Vec<u8>),
    Message(Vec<u8>),
    Close(Vec<u8>),
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).unwrap()
}

/// Bytes after the value are ignored, as the release ignores them after a message.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    Reader(bytes).value()
}

pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn take(&mut self, count: usize) -> &'a [u8] {
        self.0.split_off(..count).expect("the bytes end inside a field")
    }

    pub(crate) fn byte(&mut self) -> u8 {
        self.take(1)[0]
    }

    pub(crate) fn word(&mut self) -> u32 {
        u32::from_le_bytes(self.take(4).try_into().unwrap())
    }

    pub(crate) fn varint(&mut self) -> u64 {
        match self.byte() {
            byte @ ..0x80 => byte.into(),
            byte => u64::from(byte & 0x7f) | self.varint() << 7,
        }
    }

    /// A number that was written as its zigzag difference from `base`.
    pub(crate) fn difference(&mut self, base: u32) -> u32 {
        let zigzag = self.varint() as u32;
        base.wrapping_add((zigzag >> 1) ^ (zigzag & 1).wrapping_neg())
    }

    pub(crate) fn blob(&mut self) -> &'a [u8] {
        let length = self.varint() as usize;
        self.take(length)
    }

    pub(crate) fn blobs(mut self) -> impl Iterator<Item = &'a [u8]> {
        std::iter::from_fn(move || (!self.0.is_empty()).then(|| self.blob()))
    }

    pub(crate) fn value<T: DeserializeOwned>(&mut self) -> T {
        let config = bincode::config::standard().with_limit::<{ 1 << 24 }>();
        let (value, used) = bincode::serde::decode_from_slice(self.0, config)
            .unwrap_or_else(|error| panic!("the release cannot decode {:?}: {error}", self.0));
        self.take(used);
        value
    }
}
