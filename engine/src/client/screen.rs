//! What passes between a game and its client in one update, in whichever mode.

use framelock_protocol::limits::MAX_INPUT;
use framelock_protocol::{InputBytes, codec};

use super::cues::Cues;
use crate::{Drawing, EncodingError, Events, FrameNumber, Game, SideMessage, Sight};

pub(super) struct Screen<G: Game> {
    pub(super) drawing: Drawing,
    /// What the update before this one showed. Inputs and commands are answers to it.
    pub(super) sight: Sight,
    pub(super) events: Events<G>,
    pub(super) cues: Cues<G>,
    pub(super) messages: Vec<SideMessage>,
    pub(super) has_jumped: bool,
    /// A desync to plant.
    pub(super) fault: Option<Fault<G>>,
    input: Vec<u8>,
}

/// A change to make after this frame's step.
type Fault<G> = (FrameNumber, fn(&mut G));

impl<G: Game> Screen<G> {
    pub(super) fn new(drawing: Drawing) -> Self {
        Self {
            drawing,
            sight: Sight::default(),
            events: Events::new(),
            cues: Cues::new(),
            messages: Vec::new(),
            has_jumped: false,
            fault: None,
            input: Vec::new(),
        }
    }

    pub(super) fn clear(&mut self) {
        self.events.clear();
        self.cues.fired.clear();
        self.messages.clear();
        self.has_jumped = false;
    }

    /// Fires the cues of this update's confirmed events, unless prediction already has.
    pub(super) fn cue_events(&mut self) {
        self.events.list.iter().for_each(|event| self.cues.confirm(event));
    }

    pub(super) fn encode(&mut self, input: &G::Input) -> Result<InputBytes, EncodingError> {
        self.input.clear();
        codec::encode_into(input, &mut self.input)
            .map_err(EncodingError::about("the input does not encode"))?;
        if G::is_firing(input) {
            self.input.extend(self.sight.to_stamp());
        }
        InputBytes::new(&self.input).ok_or_else(|| {
            let size = self.input.len();
            EncodingError(format!("the input is {size} bytes long; the limit is {MAX_INPUT}"))
        })
    }
}
