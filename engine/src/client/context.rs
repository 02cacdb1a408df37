//! What passes between a game and its client in one update, in every mode.

use arrayvec::ArrayVec;
use framelock_protocol::InputBytes;
use framelock_protocol::limits::{MAX_INPUT, MAX_LOCAL_PLAYERS};

use super::cues::Cues;
use super::drawing::Drawing;
use crate::event_log::EventLog;
use crate::rules::Rules;
use crate::{EncodingError, FrameNumber, SideMessage, Sight};

pub(super) struct UpdateContext<R: Rules> {
    pub(super) drawing: Drawing,
    /// What the previous update showed. Inputs and commands are stamped with it.
    pub(super) sight: Sight,
    pub(super) events: EventLog<R::Event>,
    pub(super) cues: Cues<R>,
    pub(super) messages: Vec<SideMessage>,
    /// Whether this update has replaced the confirmed state.
    pub(super) has_jumped: bool,
    /// A desync to plant.
    pub(super) fault: Option<Fault<R::State>>,
    rules: R,
    /// Kept to reuse its memory.
    input: Vec<u8>,
}

/// One for each of the client's players, or for the first few.
pub(super) type Inputs = ArrayVec<InputBytes, MAX_LOCAL_PLAYERS>;

/// A change to make after this frame's step.
type Fault<S> = (FrameNumber, Box<dyn FnOnce(&mut S) + Send + Sync>);

impl<R: Rules> UpdateContext<R> {
    pub(super) fn new(rules: R, drawing: Drawing) -> Self {
        Self {
            drawing,
            sight: Sight::default(),
            events: EventLog::new(),
            cues: Cues::new(rules.clone()),
            messages: Vec::new(),
            has_jumped: false,
            fault: None,
            rules,
            input: Vec::new(),
        }
    }

    /// Forgets the results of the previous update.
    pub(super) fn begin(&mut self, drawing: Drawing) {
        self.events.clear();
        self.events.set_wants_reviews(drawing.review_shots);
        self.cues.clear_fired();
        self.messages.clear();
        (self.drawing, self.has_jumped) = (drawing, false);
    }

    /// Fires the cues of this update's confirmed events, unless prediction already has.
    pub(super) fn cue_events(&mut self) {
        self.events.events().iter().for_each(|event| self.cues.confirm(event));
    }

    pub(super) fn encode(&mut self, inputs: &[R::Input]) -> Result<Inputs, EncodingError> {
        inputs.iter().map(|input| self.encode_one(input)).collect()
    }

    fn encode_one(&mut self, input: &R::Input) -> Result<InputBytes, EncodingError> {
        self.input.clear();
        self.rules.encode_input(input, &mut self.input)?;
        if self.rules.is_firing(input) {
            self.input.extend(self.sight.to_stamp());
        }
        InputBytes::new(&self.input).ok_or_else(|| {
            let size = self.input.len();
            EncodingError(format!("the input is {size} bytes long; the limit is {MAX_INPUT}"))
        })
    }
}
