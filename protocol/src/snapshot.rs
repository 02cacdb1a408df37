//! Snapshots: serialized states that are sent to another machine or stored in a log.
//!
//! A snapshot is cut into pieces that are compressed separately. Each step of sending or checking
//! one is therefore short, however large the state is.

use std::time::Duration;

use miniz_oxide::{deflate, inflate};
use serde::{Deserialize, Serialize};

use crate::bytes::{Reader, put_blob};
use crate::limits::MAX_SNAPSHOT;
use crate::message::StateHash;
use crate::{FrameNumber, Hash, Malformed};

/// Bytes of the state in every piece but the last, which has fewer and may have none.
const PIECE: usize = 16_000;
/// The most bytes in a compressed piece. Deflate adds a few to data that it cannot shrink.
const MAX_PACKED_PIECE: usize = PIECE + 100;
/// The most bytes in a compressed snapshot.
pub const MAX_PACKED: usize = (MAX_SNAPSHOT / PIECE + 1) * (MAX_PACKED_PIECE + 2);
const DEFLATE_LEVEL: u8 = 4;

/// Game time before a match's first keyframe.
pub const FIRST_KEYFRAME: Duration = Duration::from_secs(5);

/// The game time from a keyframe of `size` bytes until the next.
///
/// The interval is chosen so that keyframes cost 200 bytes a second. It is at least 10 s. It is at
/// most a minute, unless that would cost over 4 KiB a second.
pub fn keyframe_interval(size: usize) -> Duration {
    Duration::from_secs((size / 200).clamp(10, (size / 4096).max(60)) as u64)
}

/// How well a state is verified, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trust {
    /// Reported by one player, with nobody to compare with.
    Unverified,
    /// Decided by the room's voting rule, or by its host.
    Agreed,
    /// Reported by a referee.
    Refereed,
}

/// A snapshot's metadata: which state it holds, and how well that state is verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "SnapshotMetadata")]
pub struct Label {
    /// The state's frame and hash.
    pub state: StateHash,
    /// How well it is verified.
    pub trust: Trust,
}

/// Why the relay sends a client a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// To let the client skip the frames before it. The frames after it follow.
    Jump,
    /// To replace a state that has desynced.
    Repair,
    /// To diagnose a desync: it is another client's first state that differs from this client's.
    Evidence {
        /// The last state that the two clients were found to have in common.
        same: Option<FrameNumber>,
    },
}

/// Which state the relay asks a client for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wanted {
    /// The state with this frame and hash.
    State(StateHash),
    /// The client's first state that differs from another client's, whose hashes are given in frame
    /// order.
    FirstDifferent(Vec<StateHash>),
}

/// The state that a client offers in answer to a [`Wanted`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    /// The state's frame and hash.
    pub state: StateHash,
    /// For [`Wanted::FirstDifferent`]: the last state before it that did not differ.
    pub same: Option<FrameNumber>,
}

/// Compresses a state one piece at a time. The snapshot is the pieces, concatenated.
pub struct Packer<S> {
    state: S,
    /// `None` after the last piece.
    next: Option<usize>,
}

impl<S: AsRef<[u8]>> Packer<S> {
    /// `None` if the state is over [`MAX_SNAPSHOT`].
    pub fn new(state: S) -> Option<Self> {
        (state.as_ref().len() <= MAX_SNAPSHOT).then_some(Self { state, next: Some(0) })
    }
}

impl<S: AsRef<[u8]>> Iterator for Packer<S> {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        let start = self.next?;
        let rest = &self.state.as_ref()[start..];
        self.next = (rest.len() >= PIECE).then_some(start + PIECE);
        let mut piece = Vec::new();
        put_blob(
            &mut piece,
            &deflate::compress_to_vec(&rest[..rest.len().min(PIECE)], DEFLATE_LEVEL),
        );
        Some(piece)
    }
}

/// Checks a snapshot against its hash as its pieces arrive, without keeping the state.
pub struct Checker {
    expected: Hash,
    hasher: blake3::Hasher,
    size: usize,
}

impl Checker {
    /// A checker for the state that hashes to `expected`.
    pub fn new(expected: Hash) -> Self {
        Self { expected, hasher: blake3::Hasher::new(), size: 0 }
    }

    /// Checks exactly one piece. Returns true if it was the last and the state has the right hash.
    pub fn check(&mut self, piece: &[u8]) -> Result<bool, Malformed> {
        let mut reader = Reader::new(piece);
        let part = self.read(&mut reader)?;
        match reader.is_empty() {
            true => Ok(part.len() < PIECE),
            false => Err(Malformed("bytes follow a snapshot's piece")),
        }
    }

    fn read(&mut self, reader: &mut Reader<'_>) -> Result<Vec<u8>, Malformed> {
        let part = inflate::decompress_to_vec_with_limit(reader.blob(MAX_PACKED_PIECE)?, PIECE)
            .map_err(|_| Malformed("a snapshot does not decompress"))?;
        self.size += part.len();
        self.hasher.update(&part);
        if self.size > MAX_SNAPSHOT {
            return Err(Malformed("a snapshot is over the size limit"));
        }
        if part.len() < PIECE && Hash(self.hasher.finalize().into()) != self.expected {
            return Err(Malformed("a snapshot does not hash to its state"));
        }
        Ok(part)
    }
}

/// Decompresses a whole snapshot, and checks that the state hashes to `expected`.
pub fn unpack(snapshot: &[u8], expected: Hash) -> Result<Vec<u8>, Malformed> {
    let (mut reader, mut checker) = (Reader::new(snapshot), Checker::new(expected));
    let mut state = Vec::new();
    loop {
        let part = checker.read(&mut reader)?;
        state.extend_from_slice(&part);
        match (part.len() < PIECE, reader.is_empty()) {
            (true, true) => return Ok(state),
            (true, false) => return Err(Malformed("bytes follow a snapshot's last piece")),
            (false, _) => {}
        }
    }
}
