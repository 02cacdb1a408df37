//! A table of C functions as the netcode's [`Rules`].

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use framelock::untyped::{Decoder, EventLog, FrameData, Node, Rules, encoding_error};
use framelock::{EncodingError, Hash, Header, Outcome, Presence, Rng, Seat};

use crate::error::{self, invalid};
use crate::frame;
use crate::game::{FL_MAX_INPUT_SIZE, fl_game, fl_outcome, fl_type};
use crate::io::{self, fl_io};
use crate::math::fl_rng;
use crate::pointers::{null, read_sized, text};
use crate::scope::call_plain;

/// Far more than a state that can be saved needs.
const MAX_SIZE: usize = 1 << 30;

#[derive(Clone)]
pub(crate) struct CRules(Arc<Table>);

struct Table {
    game: fl_game,
    id: String,
}

// The header says that callbacks run on whichever thread calls the library.
unsafe impl Send for Table {}
unsafe impl Sync for Table {}

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C, align(16))]
struct Aligned([u8; 16]);

/// Memory for one of the game's structs.
#[derive(Clone, PartialEq)]
pub(crate) struct Block(Box<[Aligned]>);

#[derive(Clone, Default)]
pub(crate) struct Input([Aligned; FL_MAX_INPUT_SIZE / 16]);

pub(crate) struct State {
    rules: CRules,
    block: Block,
    /// Asked for once after each change.
    outcome: Option<Outcome>,
    /// Why it is of no use, since making or copying one cannot return an error.
    failure: Option<String>,
}

impl Block {
    /// It is never empty, so that its address is a real one.
    pub(crate) fn zeroed(size: usize) -> Self {
        Self(vec![Aligned::default(); size.div_ceil(16).max(1)].into())
    }

    pub(crate) unsafe fn copy_of(value: *const c_void, size: usize) -> Self {
        let mut block = Self::zeroed(size);
        unsafe { block.as_mut_ptr().copy_from_nonoverlapping(value, size) };
        block
    }

    pub(crate) fn as_ptr(&self) -> *const c_void {
        self.0.as_ptr().cast()
    }

    pub(crate) fn as_mut_ptr(&mut self) -> *mut c_void {
        self.0.as_mut_ptr().cast()
    }
}

impl Input {
    pub(crate) fn as_ptr(&self) -> *const c_void {
        self.0.as_ptr().cast()
    }

    pub(crate) fn as_mut_ptr(&mut self) -> *mut c_void {
        self.0.as_mut_ptr().cast()
    }
}

impl CRules {
    /// Call it first, so that the game is released whatever else fails.
    pub(crate) unsafe fn new(game: *const fl_game) -> error::Result<Self> {
        let mut table = Table { game: *unsafe { read_sized(game, "game") }?, id: String::new() };
        table.id = unsafe { text(table.game.id, "game->id") }?.into();
        let fl_game { state, input, command, event_size, create, step, copy, destroy, .. } =
            table.game;
        let lacks = |it: fl_type| it.size > 0 && it.serialize.is_none();
        let missing = [
            ("game->create", create.is_none()),
            ("game->step", step.is_none()),
            ("game->state.serialize", lacks(state)),
            ("game->input.serialize", lacks(input)),
            ("game->command.serialize", lacks(command)),
            // A memcpy would have two states free the same memory.
            ("game->copy", destroy.is_some() && copy.is_none()),
        ];
        match missing.iter().find(|it| it.1) {
            Some((name, _)) => Err(null(name)),
            None if input.size > FL_MAX_INPUT_SIZE => Err(invalid(format!(
                "the input takes {} bytes; the limit is {FL_MAX_INPUT_SIZE}",
                input.size
            ))),
            None if state.size.max(command.size).max(event_size) > MAX_SIZE => {
                Err(invalid("one of the game's structs is over 1 GiB"))
            }
            None => Ok(Self(Arc::new(table))),
        }
    }

    pub(crate) fn game(&self) -> &fl_game {
        &self.0.game
    }

    /// The callback for one value of `kind`. Only reading changes the value.
    fn visitor(&self, kind: fl_type, value: *const c_void) -> impl for<'a> FnOnce(*mut fl_io<'a>) {
        let context = self.game().context;
        move |io| {
            kind.serialize.into_iter().for_each(|it| unsafe { it(context, io, value.cast_mut()) })
        }
    }

    pub(crate) unsafe fn encode_command(
        &self,
        command: *const c_void,
        out: &mut Vec<u8>,
    ) -> Result<(), EncodingError> {
        io::write(out, self.visitor(self.game().command, command))
            .map_err(about("the command does not encode"))
    }

    fn blank(&self) -> State {
        let block = Block::zeroed(self.game().state.size);
        State { rules: self.clone(), block, outcome: None, failure: None }
    }
}

fn about(what: &str) -> impl Fn(String) -> EncodingError {
    move |cause| encoding_error(format!("{what}: {cause}"))
}

impl Drop for Table {
    fn drop(&mut self) {
        _ = call_plain(|| self.game.release.map(|it| unsafe { it(self.game.context) }));
    }
}

impl State {
    /// Null if it could not be made.
    pub(crate) fn as_ptr(&self) -> *const c_void {
        if self.failure.is_some() { std::ptr::null() } else { self.block.as_ptr() }
    }

    /// Lets a callback change it.
    pub(crate) fn change(
        &mut self,
        work: impl FnOnce(*mut c_void) -> Result<(), String>,
    ) -> Result<(), String> {
        self.check()?;
        work(self.block.as_mut_ptr())?;
        let fl_game { outcome: Some(outcome), context, .. } = *self.rules.game() else {
            return Ok(());
        };
        let mut given = fl_outcome::EMPTY;
        let is_decided =
            call_plain(|| unsafe { outcome(context, self.block.as_ptr(), &mut given) })?;
        self.outcome = is_decided.then(|| unsafe { given.read() }).transpose()?;
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        self.failure.clone().map_or(Ok(()), Err)
    }
}

impl Clone for State {
    fn clone(&self) -> Self {
        let mut state = self.rules.blank();
        state.clone_from(self);
        state
    }

    fn clone_from(&mut self, source: &Self) {
        self.outcome.clone_from(&source.outcome);
        self.failure.clone_from(&source.failure);
        match *self.rules.game() {
            _ if source.failure.is_some() => {}
            fl_game { copy: Some(copy), context, .. } => {
                let copied = call_plain(|| unsafe {
                    copy(context, self.block.as_mut_ptr(), source.block.as_ptr())
                });
                self.failure =
                    copied.err().map(|cause| format!("copying the state failed: {cause}"));
            }
            _ => self.block.0.copy_from_slice(&source.block.0),
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let fl_game { destroy: Some(destroy), context, .. } = *self.rules.game() {
            _ = call_plain(|| unsafe { destroy(context, self.block.as_mut_ptr()) });
        }
    }
}

impl Decoder for CRules {
    type Input = Input;
    type Command = Block;

    fn decode_input<'a>(&self, bytes: &'a [u8]) -> Option<(Input, &'a [u8])> {
        let mut input = Input::default();
        let rest = io::read(bytes, self.visitor(self.game().input, input.as_mut_ptr())).ok()?;
        Some((input, rest))
    }

    fn decode_command(&self, bytes: &[u8]) -> Option<Block> {
        let mut command = Block::zeroed(self.game().command.size);
        let rest = io::read(bytes, self.visitor(self.game().command, command.as_mut_ptr())).ok()?;
        rest.is_empty().then_some(command)
    }
}

impl Rules for CRules {
    type State = State;
    type Event = Block;

    fn id(&self) -> &str {
        &self.0.id
    }

    fn default_tick_rate(&self) -> u16 {
        Some(self.game().tick_rate).filter(|&it| it > 0).unwrap_or(60)
    }

    fn prediction_rebuild_frames(&self) -> u32 {
        Some(self.game().prediction_rebuild_frames).filter(|&it| it > 0).unwrap_or(10)
    }

    fn assets_hash(&self) -> Result<Hash, EncodingError> {
        let (game, mut bytes) = (self.game(), Vec::new());
        let write = |io: *mut fl_io<'_>| {
            game.write_assets.into_iter().for_each(|it| unsafe { it(game.context, io) })
        };
        io::write(&mut bytes, write).map_err(about("the assets do not encode"))?;
        Ok(Hash::of_bytes(&bytes))
    }

    fn create(&self, header: &Header, rng: &mut Rng) -> State {
        let (game, mut state) = (self.game(), self.blank());
        let create = |state| {
            frame::with_setup(header, |setup| {
                fl_rng::lend(rng, |rng| {
                    call_plain(|| {
                        game.create.map_or((), |it| unsafe { it(game.context, state, setup, rng) })
                    })
                })
            })
        };
        state.failure =
            state.change(create).err().map(|cause| format!("creating the state failed: {cause}"));
        state
    }

    fn step(
        &self,
        state: &mut State,
        data: FrameData<'_, Input, Block>,
        rng: &mut Rng,
        events: &mut EventLog<Block>,
    ) -> Result<(), String> {
        let game = self.game();
        state.change(|state| {
            fl_rng::lend(rng, |rng| {
                frame::with_frame(data, (events, game.event_size), |frame| {
                    game.step.map_or((), |it| unsafe { it(game.context, state, frame, rng) })
                })
            })
        })
    }

    fn outcome(&self, state: &State) -> Option<Outcome> {
        state.outcome.clone()
    }

    fn save(&self, state: &State, out: &mut Vec<u8>) -> Result<(), EncodingError> {
        state.check().map_err(encoding_error)?;
        io::write(out, self.visitor(self.game().state, state.as_ptr()))
            .map_err(about("the state does not encode"))
    }

    fn load<'a>(&self, bytes: &'a [u8]) -> Result<(State, &'a [u8]), EncodingError> {
        let (mut state, mut rest) = (self.blank(), bytes);
        let read = |state: *mut c_void| {
            io::read(bytes, self.visitor(self.game().state, state)).map(|it| rest = it)
        };
        state.change(read).map_err(about("the state does not decode"))?;
        Ok((state, rest))
    }

    fn describe(&self, state: &State, _: Range<usize>) -> (Node, bool) {
        let node = state
            .check()
            .and_then(|()| io::describe(self.visitor(self.game().state, state.as_ptr())));
        (node.unwrap_or_else(|cause| Node::Text(cause.into())), false)
    }

    fn describe_frame(&self, frame: FrameData<'_, Input, Block>) -> String {
        let show = |kind, value| {
            io::describe(self.visitor(kind, value)).map_or_else(|cause| cause, |it| it.to_string())
        };
        let commands = frame.changes.commands.iter();
        let commands = commands.map(|it| {
            format!("seat {} gave {}", it.seat, show(self.game().command, it.command.as_ptr()))
        });
        let live = (0..frame.roster.seats())
            .map(Seat)
            .filter(|&it| frame.roster.presence(it) == Presence::Live);
        let inputs = live.map(|it| {
            format!("seat {it} held {}", show(self.game().input, frame.roster.input(it).as_ptr()))
        });
        commands.chain(inputs).collect::<Vec<_>>().join("; ")
    }

    fn encode_input(&self, input: &Input, out: &mut Vec<u8>) -> Result<(), EncodingError> {
        io::write(out, self.visitor(self.game().input, input.as_ptr()))
            .map_err(about("the input does not encode"))
    }

    fn is_firing(&self, input: &Input) -> bool {
        let game = self.game();
        game.is_firing.is_some_and(|it| {
            call_plain(|| unsafe { it(game.context, input.as_ptr()) }) == Ok(true)
        })
    }

    fn is_same_cue(&self, a: &Block, b: &Block) -> bool {
        let game = self.game();
        let ask = |it: unsafe extern "C" fn(_, _, _) -> bool| {
            call_plain(|| unsafe { it(game.context, a.as_ptr(), b.as_ptr()) })
        };
        game.is_same_cue.map_or_else(|| a == b, |it| ask(it) == Ok(true))
    }
}
