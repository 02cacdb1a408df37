//! The canonical bytes of a serde value. This is the only module that names `bincode`.

use std::io::Write;

use bincode::config::standard;
use bincode::error::{DecodeError, EncodeError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

/// A value that cannot be encoded, or bytes that do not decode as the expected type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CodecError(String);

impl CodecError {
    /// Whether the type can only be read from an encoding that names its fields.
    #[doc(hidden)]
    pub fn needs_field_names(&self) -> bool {
        self.0.ends_with(NO_NAMES)
    }
}

/// The most memory that one decoded message, input or command may allocate. Without a limit, nine
/// bytes can ask for a terabyte.
const MESSAGE_MEMORY: usize = 1 << 20;
/// The same limit for a game's whole state. A number encoded in one byte can take eight in memory.
const STATE_MEMORY: usize = 256 << 20;
/// Why bincode turns down a call that serde allows.
const NO_NAMES: &str = "the encoding has no field names, so `#[serde(tag = \"...\")]`, \
    `#[serde(untagged)]`, `#[serde(flatten)]` and `serde_json::Value` cannot work";

/// Writes the canonical bytes of `value`.
pub fn encode_into(value: &impl Serialize, out: &mut impl Write) -> Result<(), CodecError> {
    match bincode::serde::encode_into_std_write(value, out, standard()) {
        Ok(_) => Ok(()),
        Err(error @ EncodeError::Serde(_)) => Err(CodecError(format!("{error}; {NO_NAMES}"))),
        Err(error) => Err(CodecError(error.to_string())),
    }
}

/// The canonical bytes of `value`.
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, CodecError> {
    let mut bytes = Vec::new();
    encode_into(value, &mut bytes)?;
    Ok(bytes)
}

/// Appends one of this crate's own types, none of which can fail to encode.
pub(crate) fn put(out: &mut Vec<u8>, value: &impl Serialize) {
    encode_into(value, out).expect("plain data always encodes");
}

/// Reads a message, an input or a command, and returns the bytes that follow it.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), CodecError> {
    decode_within::<T, MESSAGE_MEMORY>(bytes)
}

/// Reads a game's whole state, and returns the bytes that follow it.
pub fn decode_state<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), CodecError> {
    decode_within::<T, STATE_MEMORY>(bytes)
}

/// Reads a message's last field, which an older peer does not send and does not read.
pub(crate) fn trailing<'de, T, D>(deserializer: D) -> Result<T, D::Error>
where
    T: Deserialize<'de> + Default,
    D: Deserializer<'de>,
{
    Ok(T::deserialize(deserializer).unwrap_or_default())
}

/// Whether such a field can be left out.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn decode_within<T: DeserializeOwned, const MEMORY: usize>(
    bytes: &[u8],
) -> Result<(T, &[u8]), CodecError> {
    match bincode::serde::decode_from_slice(bytes, standard().with_limit::<MEMORY>()) {
        Ok((value, used)) => Ok((value, &bytes[used..])),
        Err(error @ DecodeError::Serde(_)) => Err(CodecError(format!("{error}; {NO_NAMES}"))),
        Err(error) => Err(CodecError(error.to_string())),
    }
}
