//! Reading a recorded match, and running it again.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use framelock_protocol::frame::Entries;
use framelock_protocol::log::{self, End, LogError, LogReader, Position, Record};
use framelock_protocol::message::StateHash;

use crate::simulation::hash_assets;
use crate::{
    EncodingError, EndReason, Event, Events, FrameNumber, Game, Hash, Header, Outcome, Simulation,
};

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
    start: Position,
    frames: FrameNumber,
    /// In frame order.
    hashes: Vec<StateHash>,
    end: Option<End>,
    torn: usize,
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
        let (start, mut hashes, mut end) = (reader.position(), Vec::new(), None);
        loop {
            let Position { frames: frame, offset, .. } = reader.position();
            let damaged = |cause| LogError::Damaged { frame, offset, cause };
            let state = match reader.next().transpose()? {
                None => break,
                Some(Record::Frame(entries)) => {
                    Entries::new(frame, header.settings.seats, entries)
                        .try_for_each(|entry| entry.map(drop))
                        .map_err(|malformed| damaged(malformed.0))?;
                    None
                }
                Some(Record::Hash(state)) => Some(state),
                Some(Record::End(last)) => {
                    end.insert(last).outcome.as_ref().map(|(state, _)| *state)
                }
                Some(_) => None,
            };
            if state.is_some_and(|state| state.frames > frame) {
                return Err(damaged("a hash comes before its frame").into());
            }
            hashes.extend(state);
        }
        hashes.sort_by_key(|state| state.frames);
        hashes.dedup();
        let (frames, torn) = (reader.position().frames, reader.unread());
        Ok(Self(Arc::new(Contents { bytes, header, start, frames, hashes, end, torn })))
    }

    /// The file's bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The match's setup, and where it came from.
    pub fn header(&self) -> &Header {
        &self.0.header
    }

    /// How many whole frames the file holds.
    pub fn frames(&self) -> FrameNumber {
        self.0.frames
    }

    /// Why the match ended; `None` if the file is incomplete.
    pub fn end_reason(&self) -> Option<EndReason> {
        self.0.end.as_ref().map(|end| end.reason)
    }

    /// The result that the players agreed on.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.0.end.as_ref()?.outcome.as_ref().map(|(_, outcome)| outcome)
    }

    /// The bytes at the end of the file that are not a whole record, and were left out.
    pub fn torn_bytes(&self) -> usize {
        self.0.torn
    }

    /// Starts running the match from frame 0.
    pub fn play<G: Game>(
        &self,
        assets: impl Into<Arc<G::Assets>>,
    ) -> Result<Playback<G>, ReplayError> {
        let (header, assets) = (self.header(), assets.into());
        if header.game != G::ID {
            return Err(ReplayError::OtherGame { recorded: header.game.clone(), ours: G::ID });
        }
        let ours = hash_assets::<G>(&assets)?;
        if header.assets != ours {
            return Err(ReplayError::OtherAssets { recorded: header.assets, ours });
        }
        Playback::start(self.clone(), assets)
    }
}

/// A recorded match being run. Each recorded hash is checked as its frame goes by.
pub struct Playback<G: Game> {
    replay: Replay,
    assets: Arc<G::Assets>,
    simulation: Simulation<G>,
    position: Position,
    hashes_checked: usize,
    events: Events<G>,
}

// Deriving it would ask the same of the assets.
impl<G: Game> Clone for Playback<G> {
    fn clone(&self) -> Self {
        Self {
            replay: self.replay.clone(),
            assets: Arc::clone(&self.assets),
            simulation: self.simulation.clone(),
            events: self.events.clone(),
            ..*self
        }
    }
}

impl<G: Game> Playback<G> {
    fn start(replay: Replay, assets: Arc<G::Assets>) -> Result<Self, ReplayError> {
        let mut playback = Self {
            simulation: Simulation::new(replay.header(), Arc::clone(&assets)),
            position: replay.0.start,
            replay,
            assets,
            hashes_checked: 0,
            events: Events::new(),
        };
        playback.check()?;
        Ok(playback)
    }

    /// The match as it stands.
    pub fn simulation(&self) -> &Simulation<G> {
        &self.simulation
    }

    /// The events of the last step.
    pub fn events(&self) -> &[Event<G::Event>] {
        &self.events.list
    }

    /// How many recorded hashes have been found right.
    pub fn hashes_checked(&self) -> usize {
        self.hashes_checked
    }

    /// Runs the next frame. False if there is none, or the game has finished.
    pub fn step(&mut self) -> Result<bool, ReplayError> {
        self.events.list.clear();
        if self.simulation.game().outcome().is_some() {
            // Frames go on until the relay hears of the result, but no later hash can be true.
            return match self.replay.0.hashes.get(self.hashes_checked) {
                Some(_) => Err(ReplayError::OtherOutcome(self.simulation.frames())),
                None => Ok(false),
            };
        }
        let rest = &self.replay.bytes()[self.position.offset as usize..];
        let mut reader = LogReader::new(self.position, rest);
        let Some(frame) = reader.find_map(|record| match record {
            Ok(Record::Frame(frame)) => Some(frame),
            _ => None,
        }) else {
            return Ok(false);
        };
        self.position = reader.position();
        self.simulation.step(frame, &mut self.events).expect("checked when the replay was read");
        self.check().map(|()| true)
    }

    /// Goes to the state at `frames`, or to the last one if the match is shorter.
    pub fn seek(&mut self, frames: FrameNumber) -> Result<(), ReplayError> {
        if frames < self.simulation.frames() {
            *self = Self::start(self.replay.clone(), Arc::clone(&self.assets))?;
        }
        while self.simulation.frames() < frames && self.step()? {}
        self.events.list.clear();
        Ok(())
    }

    /// Saves the state and goes on from the saved bytes, as a client that joins from a snapshot
    /// would. For a sound game this changes nothing.
    pub fn reload(&mut self) -> Result<(), EncodingError> {
        self.simulation.restore(&self.simulation.save()?)
    }

    fn check(&mut self) -> Result<(), ReplayError> {
        let Contents { hashes, end, .. } = &*self.replay.0;
        let frames = self.simulation.frames();
        while let Some(state) = hashes.get(self.hashes_checked).filter(|it| it.frames == frames) {
            let ours = self.simulation.hash()?;
            if ours != state.hash {
                return Err(ReplayError::Diverged { frames, recorded: state.hash, ours });
            }
            self.hashes_checked += 1;
        }
        match end.as_ref().and_then(|end| end.outcome.as_ref()) {
            Some((state, outcome))
                if state.frames == frames
                    && self.simulation.game().outcome().as_ref() != Some(outcome) =>
            {
                Err(ReplayError::OtherOutcome(frames))
            }
            _ => Ok(()),
        }
    }
}
