//! A game in JavaScript as the netcode's [`Rules`].

use std::ops::Range;
use std::rc::Rc;

use framelock::untyped::{Decoder, EventLog, FrameData, Node, Rules, encoding_error};
use framelock::{EncodingError, Hash, Header, Outcome, Presence, Rng, Seat, Sight, ViewTime};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// The class of that name in `rules.ts`. Whatever it throws is a string.
    pub type Adapter;
    #[wasm_bindgen(method, getter)]
    fn id(this: &Adapter) -> String;
    #[wasm_bindgen(method, getter, js_name = tickRate)]
    fn tick_rate(this: &Adapter) -> u16;
    #[wasm_bindgen(method, getter, js_name = rebuildFrames)]
    fn rebuild_frames(this: &Adapter) -> u32;
    #[wasm_bindgen(method, js_name = lendRng)]
    fn lend_rng(this: &Adapter, state: u64, increment: u64);
    #[wasm_bindgen(method, getter, js_name = rngState)]
    fn rng_state(this: &Adapter) -> u64;
    #[wasm_bindgen(method, catch)]
    fn assets(this: &Adapter) -> Result<Vec<u8>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn create(this: &Adapter, setup: &str) -> Result<JsValue, JsValue>;
    /// `values` are the inputs and then the commands. It returns the events.
    #[wasm_bindgen(method, catch)]
    fn step(
        this: &Adapter,
        state: &JsValue,
        frame: &str,
        players: &JsValue,
        values: Vec<JsValue>,
    ) -> Result<Vec<JsValue>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn outcome(this: &Adapter, state: &JsValue) -> Result<Option<String>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn copy(this: &Adapter, state: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn encode(this: &Adapter, kind: u8, value: &JsValue) -> Result<Vec<u8>, JsValue>;
    /// The value, and how many bytes it took.
    #[wasm_bindgen(method, catch)]
    fn decode(this: &Adapter, kind: u8, bytes: Vec<u8>) -> Result<Vec<JsValue>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn describe(this: &Adapter, kind: u8, value: &JsValue) -> Result<String, JsValue>;
    #[wasm_bindgen(method, catch, js_name = isFiring)]
    fn is_firing(this: &Adapter, input: &JsValue) -> Result<bool, JsValue>;
    #[wasm_bindgen(method, catch, js_name = isSameCue)]
    fn is_same_cue(this: &Adapter, a: &JsValue, b: &JsValue) -> Result<bool, JsValue>;
    /// The input, and then the commands.
    #[wasm_bindgen(method, catch, js_name = runBot)]
    fn run_bot(this: &Adapter, state: &JsValue, seat: u8) -> Result<Vec<JsValue>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn free(this: &Adapter, state: &JsValue) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch)]
    fn corrupt(this: &Adapter, state: &JsValue) -> Result<(), JsValue>;
}

/// Which of the game's schemas a value has.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    State,
    Input,
    Command,
}

#[derive(Clone)]
pub(crate) struct JsRules(Rc<Table>);

struct Table {
    game: Adapter,
    id: String,
    /// 0 unless the game wants to know which frames are predicted.
    rebuild_frames: u32,
}

pub(crate) struct State {
    rules: JsRules,
    /// Or why it could not be made.
    pub(crate) value: Result<JsValue, String>,
    outcome: Option<Outcome>,
    /// As JSON. They seldom change, so each step is given the same string.
    players: Option<JsValue>,
}

fn text(thrown: JsValue) -> String {
    thrown.as_string().unwrap_or_else(|| "the game returned a value of the wrong type".into())
}

fn to_node(value: Value) -> Node {
    match value {
        Value::Array(items) => Node::List(items.into_iter().map(to_node).collect()),
        Value::Object(fields) => {
            Node::Struct(fields.into_iter().map(|(name, it)| (name.into(), to_node(it))).collect())
        }
        Value::String(text) => Node::Text(text.into()),
        other => Node::Text(other.to_string().into()),
    }
}

pub(crate) fn presence_name(presence: Presence) -> String {
    camel_case(&match presence {
        Presence::Left(reason) => format!("{reason:?}"),
        other => format!("{other:?}"),
    })
}

/// The name of the variant that `Debug` has shown.
pub(crate) fn camel_case(shown: &str) -> String {
    let name = shown.chars().take_while(char::is_ascii_alphabetic).enumerate();
    name.map(|(index, letter)| if index == 0 { letter.to_ascii_lowercase() } else { letter })
        .collect()
}

fn sight_json(sight: Sight) -> Value {
    json!({ "others": sight.others.to_f64(), "own": sight.own.to_f64() })
}

impl JsRules {
    pub(crate) fn new(game: Adapter) -> Self {
        Self(Rc::new(Table { id: game.id(), rebuild_frames: game.rebuild_frames(), game }))
    }

    pub(crate) fn encode(
        &self,
        kind: Kind,
        value: &JsValue,
        out: &mut Vec<u8>,
    ) -> Result<(), EncodingError> {
        self.0
            .game
            .encode(kind as u8, value)
            .map(|bytes| out.extend(bytes))
            .map_err(|it| encoding_error(text(it)))
    }

    fn decode<'a>(&self, kind: Kind, bytes: &'a [u8]) -> Result<(JsValue, &'a [u8]), String> {
        let mut decoded = self.0.game.decode(kind as u8, bytes.to_vec()).map_err(text)?.into_iter();
        let (value, used) = (decoded.next(), decoded.next().and_then(|it| it.as_f64()));
        value
            .zip(used.and_then(|used| bytes.get(used as usize..)))
            .ok_or_else(|| "it read past the end".into())
    }

    fn node(&self, kind: Kind, value: &JsValue) -> Node {
        let json = self.0.game.describe(kind as u8, value).map_err(text);
        let json = json.and_then(|it| serde_json::from_str(&it).map_err(|error| error.to_string()));
        to_node(json.unwrap_or_else(Value::String))
    }

    fn with_rng<T>(
        &self,
        rng: &mut Rng,
        call: impl FnOnce(&Adapter) -> Result<T, JsValue>,
    ) -> Result<T, String> {
        let ([state, increment], game) = (rng.to_parts(), &self.0.game);
        game.lend_rng(state, increment);
        let result = call(game).map_err(text);
        *rng = Rng::from_parts([game.rng_state(), increment]);
        result
    }

    pub(crate) fn run_bot(
        &self,
        state: &State,
        seat: Seat,
        rng: &mut Rng,
    ) -> Result<Vec<JsValue>, String> {
        let value = state.value.clone()?;
        self.with_rng(rng, |game| game.run_bot(&value, seat.0))
    }

    fn outcome_of(&self, value: &JsValue) -> Result<Option<Outcome>, String> {
        let parse = |json: String| {
            serde_json::from_str(&json).map_err(|error| format!("the outcome is wrong: {error}"))
        };
        self.0.game.outcome(value).map_err(text)?.map(parse).transpose()
    }

    fn state(&self, value: Result<JsValue, String>) -> State {
        let outcome = value.clone().and_then(|it| self.outcome_of(&it));
        let value = outcome.clone().and(value);
        State { rules: self.clone(), value, outcome: outcome.unwrap_or_default(), players: None }
    }
}

impl State {
    pub(crate) fn corrupt(&mut self) {
        self.value.iter().for_each(|value| _ = self.rules.0.game.corrupt(value));
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.value.iter().for_each(|value| _ = self.rules.0.game.free(value));
    }
}

impl Clone for State {
    fn clone(&self) -> Self {
        let value = self.value.clone().and_then(|it| self.rules.0.game.copy(&it).map_err(text));
        Self {
            rules: self.rules.clone(),
            value,
            outcome: self.outcome.clone(),
            players: self.players.clone(),
        }
    }
}

impl Decoder for JsRules {
    /// `undefined` stands for the schema's zero.
    type Input = JsValue;
    type Command = JsValue;

    fn decode_input<'a>(&self, bytes: &'a [u8]) -> Option<(JsValue, &'a [u8])> {
        self.decode(Kind::Input, bytes).ok()
    }

    fn decode_command(&self, bytes: &[u8]) -> Option<JsValue> {
        self.decode(Kind::Command, bytes).ok().filter(|(_, rest)| rest.is_empty()).map(|(it, _)| it)
    }
}

impl Rules for JsRules {
    type State = State;
    type Event = JsValue;

    fn id(&self) -> &str {
        &self.0.id
    }

    fn default_tick_rate(&self) -> u16 {
        self.0.game.tick_rate()
    }

    fn prediction_rebuild_frames(&self) -> u32 {
        self.0.rebuild_frames.max(1)
    }

    fn assets_hash(&self) -> Result<Hash, EncodingError> {
        self.0
            .game
            .assets()
            .map(|bytes| Hash::of_bytes(&bytes))
            .map_err(|it| encoding_error(text(it)))
    }

    fn create(&self, Header { settings, players, .. }: &Header, rng: &mut Rng) -> State {
        let setup = json!({ "tickRate": settings.tick_rate.hz(), "players": players, "options": settings.options });
        self.state(self.with_rng(rng, |game| game.create(&setup.to_string())))
    }

    fn step(
        &self,
        state: &mut State,
        FrameData { number, tick_rate, roster, changes, prediction }: FrameData<
            '_,
            JsValue,
            JsValue,
        >,
        rng: &mut Rng,
        events: &mut EventLog<JsValue>,
    ) -> Result<(), String> {
        let (value, seats) = (state.value.clone()?, (0..roster.seats()).map(Seat));
        let sight = |seat| {
            sight_json(roster.sight(seat, number).unwrap_or(Sight::at(ViewTime::new(number, 0))))
        };
        let frame = json!({
            "number": number,
            "tickRate": tick_rate.hz(),
            "presences": Vec::from_iter(seats.clone().map(|seat| presence_name(roster.presence(seat)))),
            "sights": Vec::from_iter(seats.clone().map(sight)),
            "commands": Vec::from_iter(changes.commands.iter().map(|it| json!({ "seat": it.seat, "sight": sight_json(it.sight) }))),
            "presenceChanges": Vec::from_iter(changes.presences.iter().map(|it| it.0)),
            "joins": changes.joins,
            "substitutions": Vec::from_iter(changes.substitutions.iter().map(|it| it.0)),
            "systemCommands": changes.system,
            "predictedFor": prediction.filter(|_| self.0.rebuild_frames > 0).map(|it| it.ask()),
        });
        state.players.take_if(|_| !changes.joins.is_empty());
        let players =
            state.players.get_or_insert_with(|| json!(roster.players()).to_string().into());
        let values = seats
            .map(|seat| roster.input(seat))
            .chain(changes.commands.iter().map(|it| &it.command));
        let emitted = self.with_rng(rng, |game| {
            game.step(&value, &frame.to_string(), players, values.cloned().collect())
        })?;
        emitted.into_iter().for_each(|event| events.emit(event));
        self.outcome_of(&value).map(|outcome| state.outcome = outcome)
    }

    fn outcome(&self, state: &State) -> Option<Outcome> {
        state.outcome.clone()
    }

    fn save(&self, state: &State, out: &mut Vec<u8>) -> Result<(), EncodingError> {
        self.encode(Kind::State, &state.value.clone().map_err(encoding_error)?, out)
    }

    fn load<'a>(&self, bytes: &'a [u8]) -> Result<(State, &'a [u8]), EncodingError> {
        let (value, rest) = self.decode(Kind::State, bytes).map_err(encoding_error)?;
        Ok((self.state(Ok(value)), rest))
    }

    fn describe(&self, state: &State, _: Range<usize>) -> (Node, bool) {
        (
            state.value.as_ref().map_or_else(
                |cause| Node::Text(cause.as_str().into()),
                |it| self.node(Kind::State, it),
            ),
            false,
        )
    }

    fn describe_frame(
        &self,
        FrameData { roster, changes, .. }: FrameData<'_, JsValue, JsValue>,
    ) -> String {
        let commands = changes
            .commands
            .iter()
            .map(|it| format!("seat {} gave {}", it.seat, self.node(Kind::Command, &it.command)));
        let live =
            (0..roster.seats()).map(Seat).filter(|&seat| roster.presence(seat) == Presence::Live);
        let inputs = live
            .map(|seat| format!("seat {seat} held {}", self.node(Kind::Input, roster.input(seat))));
        commands.chain(inputs).collect::<Vec<_>>().join("; ")
    }

    fn encode_input(&self, input: &JsValue, out: &mut Vec<u8>) -> Result<(), EncodingError> {
        self.encode(Kind::Input, input, out)
    }

    fn is_firing(&self, input: &JsValue) -> bool {
        self.0.game.is_firing(input).unwrap_or(false)
    }

    fn is_same_cue(&self, a: &JsValue, b: &JsValue) -> bool {
        self.0.game.is_same_cue(a, b).unwrap_or(false)
    }
}
