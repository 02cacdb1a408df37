//! What a client needs to follow its match from one relay of a fleet to another.
//!
//! A relay that adopts a match has its log up to the old owner's last write to the database. The
//! players have the frames after that, which are the tail. The old owner sends a [`Tag`] with its
//! frames, so that the adopter can tell a true tail from a forged one.

use serde::{Deserialize, Serialize};

use crate::frame::FrameRun;
use crate::header::check_size;
use crate::join::Epoch;
use crate::{FrameNumber, InvalidValue, Malformed, MatchId};

/// Bytes in each of a relay's addresses. Both fit the smallest datagram.
pub const MAX_ADDRESS: usize = 200;
/// The other relays that a client is told of.
pub const MAX_FALLBACKS: usize = 3;
/// Bytes of frames in one [`TailPiece`].
pub const MAX_TAIL_PIECE: usize = 15 * 1024;
/// Bytes of frames that a client keeps for an adopter, and that an adopter takes from one client.
pub const MAX_TAIL: usize = 64 * 1024;

/// Where clients reach one relay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RelayAddress {
    /// `HOST:PORT`.
    pub udp: String,
    /// A `ws://` or `wss://` URL.
    pub websocket: Option<String>,
}

impl RelayAddress {
    /// Checks each address against its limit.
    pub fn check(&self) -> Result<(), InvalidValue> {
        let mut all = [&self.udp].into_iter().chain(&self.websocket);
        all.try_for_each(|address| check_size("a relay's address", address.len(), MAX_ADDRESS))
    }
}

/// The relays that a client should know of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    /// The one that has its room.
    pub owner: RelayAddress,
    /// Those to ask if the owner is silent, the most preferred first.
    pub fallbacks: Vec<RelayAddress>,
}

impl Route {
    /// Checks a route that came from a network.
    pub fn check(&self) -> Result<(), Malformed> {
        let mut all = self.fallbacks.iter().chain([&self.owner]);
        let is_sound = self.fallbacks.len() <= MAX_FALLBACKS && all.all(|it| it.check().is_ok());
        is_sound.then_some(()).ok_or(Malformed("a route is over its limits"))
    }
}

/// A message authentication code over an epoch's frames so far. The first is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag(pub(crate) [u8; 8]);

/// Makes and checks the tags of one epoch of one match.
pub struct TagKey([u8; 32]);

impl TagKey {
    /// `secret` is shared by the fleet's relays, and by nobody else.
    pub fn new(secret: &[u8; 32], match_id: MatchId, epoch: Epoch) -> Self {
        let context = format!("tail {match_id} {}", epoch.0);
        Self(blake3::keyed_hash(secret, context.as_bytes()).into())
    }

    /// The tag after frame `number`, given the one before it.
    pub fn next(&self, before: Tag, number: FrameNumber, frame: &[u8]) -> Tag {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        let hash = hasher.update(&before.0).update(&number.0.to_le_bytes()).update(frame);
        Tag(*hash.finalize().as_bytes().first_chunk().expect("a hash has 32 bytes"))
    }

    /// Whether this key's owner closed exactly these frames.
    ///
    /// The first tag need not be trusted: whatever it is, nobody else can compute the last.
    pub fn verifies(&self, piece: &TailPiece) -> bool {
        let mut frames = piece.run().frames();
        let last = frames.try_fold(piece.before, |tag, frame| {
            frame.map(|(number, bytes)| self.next(tag, number, bytes))
        });
        // One comparison of two words takes the same time wherever they differ.
        last.is_ok_and(|last| u64::from_le_bytes(last.0) == u64::from_le_bytes(piece.after.0))
    }
}

/// Consecutive frames, between two tags that a client was sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TailPiece {
    /// The number of the first frame.
    pub first: FrameNumber,
    /// The tag of the frames before it.
    pub before: Tag,
    /// The frames, as in a [`FrameRun`].
    pub bytes: Vec<u8>,
    /// The tag after the last frame.
    pub after: Tag,
}

impl TailPiece {
    /// Its frames.
    pub fn run(&self) -> FrameRun<'_> {
        FrameRun { first: self.first, bytes: &self.bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(secret: u8, id: u8, epoch: u64) -> TagKey {
        TagKey::new(&[secret; 32], format!("{id:032x}").parse().unwrap(), Epoch(epoch))
    }

    fn piece() -> TailPiece {
        let (first, before, mut bytes) = (FrameNumber(7), Tag([3; 8]), Vec::new());
        let mut after = before;
        for (number, frame) in (7..).zip([&b"one"[..], b"", b"three"]) {
            FrameRun::push(&mut bytes, frame);
            after = key(1, 1, 1).next(after, FrameNumber(number), frame);
        }
        TailPiece { first, before, bytes, after }
    }

    #[test]
    fn a_tail_verifies_only_for_its_own_fleet_match_and_epoch() {
        assert!(key(1, 1, 1).verifies(&piece()));
        for other in [key(2, 1, 1), key(1, 2, 1), key(1, 1, 2)] {
            assert!(!other.verifies(&piece()));
        }
    }

    #[test]
    fn no_change_to_a_tail_verifies() {
        let mut forged = vec![
            TailPiece { first: FrameNumber(8), ..piece() },
            TailPiece { before: Tag::default(), ..piece() },
            TailPiece { bytes: piece().bytes[..5].to_vec(), ..piece() },
            TailPiece { bytes: [piece().bytes, vec![0]].concat(), ..piece() },
        ];
        forged.extend((0..8 * piece().bytes.len()).map(|bit| {
            let mut piece = piece();
            piece.bytes[bit / 8] ^= 1 << (bit % 8);
            piece
        }));
        assert!(forged.iter().all(|piece| !key(1, 1, 1).verifies(piece)));
    }
}
