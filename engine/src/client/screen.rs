//! What passes between a game and its client in one update, in whichever mode.

use framelock_protocol::limits::MAX_INPUT;
use framelock_protocol::{InputBytes, codec};

use super::cues::Cues;
use crate::{Drawing, EncodingError, Events, Game, SideMessage, Sight};

pub(super) struct Screen<G: Game> {
    pub(super) drawing: Drawing,
    /// What the update before this one showed. Inputs and commands are answers to it.
    pub(super) sight: Sight,
    pub(super) events: Events<G>,
    pub(super) cues: Cues<G>,
    pub(super) messages: Vec<SideMessage>,
    input: Vec<u8>,
}

impl<G: Game> Screen<G> {
    pub(super) fn new(drawing: Drawing) -> Self {
        Self {
            drawing,
            sight: Sight::default(),
            events: Events::new(),
            cues: Cues::new(),
            messages: Vec::new(),
            input: Vec::new(),
        }
    }

    pub(super) fn clear(&mut self) {
        self.events.list.clear();
        self.cues.fired.clear();
        self.messages.clear();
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
