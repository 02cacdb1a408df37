//! Reading a recorded match.

mod playback;
#[allow(missing_docs, reason = "it is public only for the bindings")]
mod runner;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use framelock_protocol::frame::Entries;
use framelock_protocol::log::{
    self, End, LONG_TAIL, LogError, LogReader, Position, Record, Retraction, SeatHolders,
};
use framelock_protocol::message::StateHash;
use framelock_protocol::snapshot::{Label, Trust};

pub use playback::Playback;
pub use runner::ReplayRunner;

use crate::typed_rules::TypedRules;
use crate::{
    EncodingError, EndReason, FrameNumber, Game, Hash, Header, Outcome, SeatHolder, StepPanic,
};

/// Frames between two places that a seek can read from.
const STRIDE: u32 = 256;

/// Why a recorded match cannot be read or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The file cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The bytes are not a match, or are damaged.
    #[error(transparent)]
    Log(#[from] LogError),
    /// It was played with other rules.
    #[error("the match was played with {recorded:?}, and this build plays {ours:?}")]
    OtherGame {
        /// The game id in the file.
        recorded: String,
        /// This build's.
        ours: &'static str,
    },
    /// It was played with other assets.
    #[error("the match was played with assets that hash to {recorded}, and these hash to {ours}")]
    OtherAssets {
        /// The hash in the file.
        recorded: Hash,
        /// The hash of the assets given.
        ours: Hash,
    },
    /// Running it gave another state than its players had.
    #[error("the state at frame {frames} hashes to {ours}, and the players recorded {recorded}")]
    Diverged {
        /// The first recorded state that differs.
        frames: FrameNumber,
        /// The hash in the file.
        recorded: Hash,
        /// The hash that running it gave.
        ours: Hash,
    },
    /// Running it gave another result than its players reported.
    #[error("the outcome at frame {0} is not the one that the players reported")]
    OtherOutcome(FrameNumber),
    /// It goes on from another match, and does not hold the state that it begins with.
    #[error("the match goes on from frame {0} of another, and the file lacks that state")]
    NoOrigin(FrameNumber),
    /// The game's `step` panicked. Seeking to an earlier frame still works.
    #[error(transparent)]
    Panicked(StepPanic),
    /// The game's own types are at fault.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
}

/// A recorded match whose every record has been checked. Cloning it is cheap.
#[derive(Clone)]
pub struct Replay(Arc<Contents>);

struct Contents {
    bytes: Vec<u8>,
    header: Header,
    /// The place of the first frame, and of every `STRIDE`th after it.
    places: Vec<Position>,
    frames: FrameNumber,
    /// In frame order, as are the keyframes.
    hashes: Vec<StateHash>,
    keyframes: Vec<Keyframe>,
    holders: SeatHolders,
    end: Option<End>,
    torn: usize,
}

struct Keyframe {
    label: Label,
    /// Where its snapshot is in the file.
    snapshot: Range<usize>,
}

impl Replay {
    /// Reads a `.flk` file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReplayError> {
        let mut file = File::open(path)?;
        // The signature first, so that a huge file of another kind is not read whole.
        let mut bytes = Vec::new();
        (&mut file).take(16).read_to_end(&mut bytes)?;
        if log::read_header(&bytes) == Err(LogError::HeaderCutShort) {
            file.read_to_end(&mut bytes)?;
        }
        Self::from_bytes(bytes)
    }

    /// Reads the bytes of a `.flk` file. One that was cut short is fine; one with damage is not.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, ReplayError> {
        let (header, mut reader) = LogReader::open(&bytes)?;
        let (mut places, first) = (vec![reader.position()], header.first_frame());
        let (mut labels, mut keyframes, mut end) = (Vec::new(), Vec::new(), None);
        let (mut retracted, mut holders) = (Retracted::default(), SeatHolders::new(&header));
        loop {
            let Position { frames: frame, offset, .. } = reader.position();
            let damaged = |cause| LogError::Damaged { frame, offset, cause };
            let label = match reader.next().transpose()? {
                None => break,
                Some(Record::Frame(entries)) => {
                    Entries::new(frame, header.settings.seats, entries)
                        .try_for_each(|entry| {
                            entry.map(|(seat, entry)| holders.apply(frame, seat, entry))
                        })
                        .map_err(|malformed| damaged(malformed.0))?;
                    if (frame + 1).since(first).is_multiple_of(STRIDE) {
                        places.push(reader.position());
                    }
                    continue;
                }
                Some(Record::Keyframe(label, snapshot)) => {
                    let end = reader.position().offset as usize - LONG_TAIL;
                    keyframes.push(Keyframe { label, snapshot: end - snapshot.len()..end });
                    // An origin is a state of the other match.
                    Some(label)
                        .filter(|it| header.origin.is_none_or(|origin| origin.state != it.state))
                }
                Some(Record::Hash(label)) => Some(label),
                Some(Record::End(last)) => {
                    let outcome = end.insert(last).outcome.as_ref();
                    outcome.map(|&(state, _)| Label { state, trust: Trust::Agreed })
                }
                Some(Record::Retraction(retraction)) => {
                    retracted.0.push(retraction);
                    continue;
                }
                Some(_) => continue,
            };
            if label.is_some_and(|it| !(first..=frame).contains(&it.state.frames)) {
                return Err(damaged("a hash is of a frame that the file does not have").into());
            }
            labels.extend(label);
        }
        retracted.merge();
        let valid = labels.into_iter().filter(|&label| !retracted.voids(label));
        let mut hashes: Vec<StateHash> = valid.map(|label| label.state).collect();
        hashes.sort_by_key(|state| state.frames);
        hashes.dedup();
        keyframes.retain(|keyframe| !retracted.voids(keyframe.label));
        keyframes.sort_by_key(|keyframe| keyframe.label.state.frames);
        let (frames, torn) = (reader.position().frames, reader.unread());
        Ok(Self(Arc::new(Contents {
            bytes,
            header,
            places,
            frames,
            hashes,
            keyframes,
            holders,
            end,
            torn,
        })))
    }

    /// The file's bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The match's setup, and where it came from.
    pub fn header(&self) -> &Header {
        &self.0.header
    }

    /// How many whole frames the file holds, with those before its [origin](Header::origin).
    pub fn frames(&self) -> FrameNumber {
        self.0.frames
    }

    /// Who held which seat when, in the order in which they came.
    #[doc(alias = "substitutes")]
    pub fn holders(&self) -> &[SeatHolder] {
        self.0.holders.all()
    }

    /// Why the match ended; `None` if the file is incomplete.
    pub fn end_reason(&self) -> Option<EndReason> {
        self.0.end.as_ref().map(|end| end.reason)
    }

    /// The result that the players agreed on, or that a referee reported.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.0.end.as_ref()?.outcome.as_ref().map(|(_, outcome)| outcome)
    }

    /// The bytes at the end of the file that are not a whole record, and were left out.
    pub fn torn_bytes(&self) -> usize {
        self.0.torn
    }

    /// Starts running the match from its first frame.
    pub fn play<G: Game>(
        &self,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Playback<G>, ReplayError> {
        let (header, rules) = (self.header(), TypedRules::<G>::new(assets));
        if header.game != G::ID {
            return Err(ReplayError::OtherGame { recorded: header.game.clone(), ours: G::ID });
        }
        ReplayRunner::new(self.clone(), &rules).map(Playback::new)
    }
}

/// A file's retractions. Merged, they can be searched, however many a file has.
#[derive(Default)]
struct Retracted(Vec<Retraction>);

impl Retracted {
    fn merge(&mut self) {
        self.0.sort_by_key(|retraction| retraction.after);
        let mut reach = FrameNumber(0);
        for retraction in &mut self.0 {
            reach = reach.max(retraction.through);
            retraction.through = reach;
        }
    }

    fn voids(&self, label: Label) -> bool {
        let begun = self.0.partition_point(|retraction| retraction.after < label.state.frames);
        self.0[..begun].last().is_some_and(|retraction| retraction.voids(label))
    }
}
