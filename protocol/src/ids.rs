//! Identifiers for seats, matches and states.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::codec::{self, CodecError};
use crate::{Entropy, InvalidValue};

/// A player's slot in a match, numbered from 0. It stays theirs through any reconnect.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[doc(alias("PlayerSlot", "PlayerIndex"))]
pub struct Seat(pub u8);

impl Seat {
    /// The seat as an index into a list with one item for each seat.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl fmt::Display for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A match's unique id, shown as 32 hex digits. Later matches sort later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MatchId([u8; 16]);

impl MatchId {
    /// A new id: 48 bits of the wall clock, then 80 random ones.
    #[doc(hidden)]
    pub fn new(unix_ms: u64, entropy: &mut Entropy) -> Self {
        let mut bytes = entropy.bytes::<16>();
        bytes[..6].copy_from_slice(&unix_ms.to_be_bytes()[2..]);
        Self(bytes)
    }

    #[doc(hidden)]
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    #[doc(hidden)]
    pub fn to_bytes(self) -> [u8; 16] {
        self.0
    }
}

impl fmt::Display for MatchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for MatchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for MatchId {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let whole = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        match u128::from_str_radix(text, 16) {
            Ok(number) if whole => Ok(Self(number.to_be_bytes())),
            _ => Err(InvalidValue("a match id is 32 hex digits".into())),
        }
    }
}

/// The BLAKE3 hash of a state or of a game's assets, shown in lowercase hex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hash(pub(crate) [u8; 32]);

impl Hash {
    /// The hash of a value's canonical bytes.
    pub fn of(value: &impl Serialize) -> Result<Self, CodecError> {
        // BLAKE3 is several times faster on one slice than on serde's many small writes.
        Ok(Self::of_bytes(&codec::encode(value)?))
    }

    /// The hash of bytes that are already canonical.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl FromStr for Hash {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let hash = blake3::Hash::from_hex(text).map(|hash| Self(hash.into()));
        hash.map_err(|_| InvalidValue("a hash is 64 hex digits".into()))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from_bytes(self.0).fmt(f)
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
