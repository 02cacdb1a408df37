//! A saved state on its way to another machine, or into a log.
//!
//! It is cut into pieces that are compressed one by one. So no step of giving or checking a
//! snapshot takes long, however large the state is.

use std::time::Duration;

use miniz_oxide::{deflate, inflate};
use serde::{Deserialize, Serialize};

use crate::bytes::{Reader, put_blob};
use crate::limits::MAX_SNAPSHOT;
use crate::message::StateHash;
use crate::{FrameNumber, Hash, Malformed};

/// Bytes of the state in every piece but the last, which has fewer and may have none.
const PIECE: usize = 16_000;
/// Bytes in a compressed piece. Deflate stores what it cannot shrink, at a few bytes' cost.
const MAX_PACKED_PIECE: usize = PIECE + 100;
/// Bytes in a compressed snapshot.
pub const MAX_PACKED: usize = (MAX_SNAPSHOT / PIECE + 1) * (MAX_PACKED_PIECE + 2);
const DEFLATE_LEVEL: u8 = 4;

/// Game time before a match's first keyframe.
pub const FIRST_KEYFRAME: Duration = Duration::from_secs(5);

/// The game time from a keyframe of `size` bytes until the next.
///
/// Keyframes cost 200 bytes a second, and are 10 s apart at least. They are a minute apart at
/// most, unless that would cost over 4 KiB a second.
pub fn keyframe_interval(size: usize) -> Duration {
    Duration::from_secs((size / 200).clamp(10, (size / 4096).max(60)) as u64)
}

/// Who vouches for a state, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trust {
    /// One player, with nobody to compare with.
    Unverified,
    /// The room's voting rule, or its host.
    Agreed,
    /// A referee.
    Refereed,
}

/// Which state a snapshot holds, and who vouches for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// The state.
    pub state: StateHash,
    /// Who vouches for it.
    pub trust: Trust,
}

/// Why the relay sends a client a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// To be spared the frames before it. The frames after it follow.
    Jump,
    /// To replace a state that has diverged.
    Repair,
    /// To be compared with the client's own: it is a witness's first state that differs.
    Evidence {
        /// The last state that the two were found to share.
        same: Option<FrameNumber>,
    },
}

/// Which state the relay asks a client for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wanted {
    /// This one.
    State(StateHash),
    /// Its first that differs from these of another client's, which are in frame order.
    FirstDifferent(Vec<StateHash>),
}

/// The state that a client will give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    /// Which.
    pub state: StateHash,
    /// For [`Wanted::FirstDifferent`]: the last one before it that did not differ.
    pub same: Option<FrameNumber>,
}

/// Compresses a state, a piece at a time. The pieces end to end are the snapshot.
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
    /// For the state that hashes to `expected`.
    pub fn new(expected: Hash) -> Self {
        Self { expected, hasher: blake3::Hasher::new(), size: 0 }
    }

    /// Takes exactly one piece. True if it is the last, and the state is the right one.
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

/// The state in a whole snapshot, if it hashes to `expected`.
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
