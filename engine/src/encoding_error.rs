//! The error for a game's value that has no canonical bytes.

use framelock_protocol::codec::CodecError;

/// A game's state, assets, input or command that the engine cannot encode or decode.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EncodingError(pub(crate) String);

impl EncodingError {
    pub(crate) fn about(what: &str) -> impl FnOnce(CodecError) -> Self {
        move |error| Self(format!("{what}: {error}"))
    }
}
