//! A Rust [`Game`] as the netcode's [`Rules`].

use std::ops::Range;
use std::sync::Arc;

use framelock_protocol::codec;

use crate::desync::Node;
use crate::event_log::EventLog;
use crate::roster::{Decoder, FrameData};
use crate::rules::Rules;
use crate::{
    EncodingError, Events, Frame, Game, Hash, Header, Outcome, Presence, Rng, Setup, round_trip,
};

pub(crate) struct TypedRules<G: Game> {
    assets: Arc<G::Assets>,
}

impl<G: Game> TypedRules<G> {
    pub(crate) fn new(assets: impl Into<Arc<G::Assets>>) -> Self {
        Self { assets: assets.into() }
    }

    pub(crate) fn assets(&self) -> &G::Assets {
        &self.assets
    }
}

// Deriving it would require `G::Assets: Clone`.
impl<G: Game> Clone for TypedRules<G> {
    fn clone(&self) -> Self {
        Self { assets: Arc::clone(&self.assets) }
    }
}

impl<G: Game> Decoder for TypedRules<G> {
    type Input = G::Input;
    type Command = G::Command;

    fn decode_input<'a>(&self, bytes: &'a [u8]) -> Option<(G::Input, &'a [u8])> {
        codec::decode(bytes).ok()
    }

    fn decode_command(&self, bytes: &[u8]) -> Option<G::Command> {
        let (command, rest) = codec::decode(bytes).ok()?;
        rest.is_empty().then_some(command)
    }
}

impl<G: Game> Rules for TypedRules<G> {
    type State = G;
    type Event = G::Event;

    fn id(&self) -> &str {
        G::ID
    }

    fn default_tick_rate(&self) -> u16 {
        G::TICK_RATE
    }

    fn prediction_rebuild_frames(&self) -> u32 {
        G::PREDICTION_REBUILD_FRAMES
    }

    fn assets_hash(&self) -> Result<Hash, EncodingError> {
        crate::assets_hash(self.assets())
    }

    fn create(&self, header: &Header, rng: &mut Rng) -> G {
        let Header { settings, players, .. } = header;
        let (assets, tick_rate) = (self.assets(), settings.tick_rate);
        G::new(&Setup { assets, tick_rate, options: &settings.options, players }, rng)
    }

    fn step(
        &self,
        state: &mut G,
        frame: FrameData<'_, G::Input, G::Command>,
        rng: &mut Rng,
        events: &mut EventLog<G::Event>,
    ) -> Result<(), String> {
        state.step(&Frame::new(frame, self.assets()), rng, Events::from_log(events));
        Ok(())
    }

    fn outcome(&self, state: &G) -> Option<Outcome> {
        state.outcome()
    }

    fn save(&self, state: &G, out: &mut Vec<u8>) -> Result<(), EncodingError> {
        codec::encode_into(state, out).map_err(EncodingError::about("the state does not encode"))
    }

    fn load<'a>(&self, bytes: &'a [u8]) -> Result<(G, &'a [u8]), EncodingError> {
        codec::decode_state(bytes).map_err(EncodingError::about("the state does not decode"))
    }

    fn describe(&self, state: &G, window: Range<usize>) -> (Node, bool) {
        Node::within(state, window)
    }

    /// The likeliest causes come first, since a report may be cut short.
    fn describe_frame(&self, frame: FrameData<'_, G::Input, G::Command>) -> String {
        let (frame, mut parts) = (Frame::<G>::new(frame, self.assets()), Vec::new());
        parts.extend(
            frame.commands().iter().map(|it| format!("seat {} gave {:?}", it.seat, it.command)),
        );
        parts.extend(
            frame.system_commands().map(|it| format!("the backend sent \"{}\"", it.escape_ascii())),
        );
        parts.extend(frame.joins().iter().map(|seat| format!("seat {seat} was taken")));
        parts.extend(
            frame.presence_changes().iter().map(|(seat, it)| format!("seat {seat} turned {it:?}")),
        );
        let live = frame.seats().filter(|&seat| frame.presence(seat) == Presence::Live);
        parts.extend(live.map(|seat| format!("seat {seat} held {:?}", frame.input(seat))));
        if parts.is_empty() { "nobody was live".into() } else { parts.join("; ") }
    }

    fn encode_input(&self, input: &G::Input, out: &mut Vec<u8>) -> Result<(), EncodingError> {
        round_trip::encode("input", input, out)
    }

    fn is_firing(&self, input: &G::Input) -> bool {
        G::is_firing(input)
    }

    fn is_same_cue(&self, a: &G::Event, b: &G::Event) -> bool {
        G::is_same_cue(a, b)
    }
}
