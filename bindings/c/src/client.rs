//! Making a client, updating it, and what a player can have it do.

use std::ffi::{CString, c_char, c_void};
use std::sync::Mutex;

use framelock::transport::Sockets;
use framelock::untyped::UntypedClient;
use framelock::{Audience, CommandError, FrameNumber, MessageError, Seat};
use framelock_protocol::limits::MAX_LOCAL_PLAYERS;

use crate::error::{Result, fl_result, game_failed, guard, invalid, wrong_state};
use crate::game::fl_game;
use crate::handles::Handles;
use crate::join::{self, fl_join};
use crate::pointers::{Out, null, slice, text};
use crate::rules::{CRules, Input, State};
use crate::scope::call_plain;
use crate::update::{Arrays, FL_AUDIENCE_ALL, FL_AUDIENCE_TEAM, fl_update};

/// One machine's place in a match. It keeps time with the relay and reconnects by itself.
pub type fl_client = u64;

pub(crate) static CLIENTS: Handles<Mutex<Client>> = Handles::new("a client");

pub(crate) struct Client {
    pub(crate) inner: UntypedClient<CRules>,
    /// What the answer to the last question points to.
    pub(crate) texts: Vec<CString>,
    rules: CRules,
    inputs: Vec<Input>,
    arrays: Arrays,
    /// Leaving frees the predicted states, to which the last update still points.
    leaves_at_next_update: bool,
}

unsafe fn start(
    game: *const fl_game,
    client: *mut fl_client,
    make: impl FnOnce(CRules) -> Result<UntypedClient<CRules>>,
) -> fl_result {
    guard(|| {
        let (rules, out) = unsafe { (CRules::new(game)?, Out::new(client, "client")?) };
        let (inner, (texts, inputs, arrays, leaves_at_next_update)) =
            (make(rules.clone())?, Default::default());
        out.set(
            CLIENTS.insert(
                Client { inner, texts, rules, inputs, arrays, leaves_at_next_update }.into(),
            ),
        )
    })
}

fn act(client: fl_client, work: impl FnOnce(&mut UntypedClient<CRules>)) -> fl_result {
    guard(|| {
        CLIENTS.with(client, |it| {
            work(&mut it.inner);
            Ok(())
        })
    })
}

/// Starts joining a room on a relay or a host. `addresses` is HOST:PORT for UDP or a ws:// URL, or
/// several with spaces between them, of which it uses one that works. It blocks only to resolve names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_connect(
    game: *const fl_game,
    addresses: *const c_char,
    join: *const fl_join,
    client: *mut fl_client,
) -> fl_result {
    unsafe {
        start(game, client, |rules| {
            let (addresses, join) = (text(addresses, "addresses")?, join::read(join, &rules)?);
            let sockets = Sockets::new(addresses.split_whitespace()).map_err(invalid)?;
            UntypedClient::with_transport(Box::new(sockets), join, rules).map_err(invalid)
        })
    }
}

/// Runs a relay for one match on a thread of this process, listening on `address`, and takes seat 0.
/// Freeing the client ends the match, and waits up to 2 s for the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_host(
    game: *const fl_game,
    address: *const c_char,
    join: *const fl_join,
    client: *mut fl_client,
) -> fl_result {
    unsafe {
        start(game, client, |rules| {
            UntypedClient::host(text(address, "address")?, join::read(join, &rules)?, rules)
                .map_err(invalid)
        })
    }
}

/// Plays on this machine alone, with no socket and no delay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_local(
    game: *const fl_game,
    join: *const fl_join,
    client: *mut fl_client,
) -> fl_result {
    unsafe {
        start(game, client, |rules| {
            UntypedClient::local(join::read(join, &rules)?, rules).map_err(invalid)
        })
    }
}

/// Shows the match in the bytes of a .flk file, which it copies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_replay(
    game: *const fl_game,
    bytes: *const u8,
    size: usize,
    client: *mut fl_client,
) -> fl_result {
    unsafe {
        start(game, client, |rules| {
            framelock_foreign::play(slice(bytes, size, "bytes")?, &rules)
                .map(UntypedClient::replay)
                .map_err(invalid)
        })
    }
}

/// Leaves the match without waiting for the relay's answer, and frees the client.
#[unsafe(no_mangle)]
pub extern "C" fn fl_client_free(client: fl_client) -> fl_result {
    guard(|| CLIENTS.free_unless_busy(client))
}

/// Call it on every drawn frame. It takes an array with what each player here holds, talks to the relay,
/// runs the frames that are due, and gives what to show. It never blocks. A player with no input in the
/// array holds all zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_update(
    client: fl_client,
    inputs: *const c_void,
    input_count: usize,
    update: *mut fl_update,
) -> fl_result {
    guard(|| {
        let out = unsafe { Out::sized(update, "update") }?;
        CLIENTS.with(client, |it| {
            let (size, count) = (it.rules.game().input.size, input_count.min(MAX_LOCAL_PLAYERS));
            let bytes = unsafe { slice(inputs.cast::<u8>(), size * count, "inputs") }?;
            it.inputs.resize(count, Input::default());
            for (input, bytes) in it.inputs.iter_mut().zip(bytes.chunks(size.max(1))) {
                unsafe { input.as_mut_ptr().copy_from_nonoverlapping(bytes.as_ptr().cast(), size) };
            }
            if std::mem::take(&mut it.leaves_at_next_update) {
                it.inner.leave();
            }
            it.inner.update(&it.inputs);
            let Client { inner, arrays, .. } = it;
            let shown = arrays.update(
                inner.scene(),
                [inner.events().events(), inner.cues()],
                inner.messages(),
            );
            out.set(fl_update {
                status: inner.status().into(),
                has_jumped: inner.has_jumped(),
                ..shown
            })
        })
    })
}

/// Queues a command of a player here, the first of whom is 0. It will happen exactly once, after those
/// before it, unless the client ends first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_command(
    client: fl_client,
    player: u8,
    command: *const c_void,
) -> fl_result {
    guard(|| {
        CLIENTS.with(client, |Client { inner, rules, .. }| {
            if command.is_null() && rules.game().command.size > 0 {
                return Err(null("command"));
            }
            let queued =
                inner.command(player.into(), |out| unsafe { rules.encode_command(command, out) });
            queued.map_err(|error| match error {
                CommandError::Encoding(_) => game_failed(error),
                CommandError::TooLarge(_) | CommandError::NoSuchPlayer(_) => invalid(error),
                _ => wrong_state(error),
            })
        })
    })
}

/// Sends a side message of up to 1 KiB, outside the frames, to FL_AUDIENCE_ALL, FL_AUDIENCE_TEAM or a seat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_say(
    client: fl_client,
    audience: i32,
    bytes: *const c_void,
    size: usize,
) -> fl_result {
    guard(|| {
        let audience = match audience {
            FL_AUDIENCE_ALL => Audience::All,
            FL_AUDIENCE_TEAM => Audience::Team,
            seat => Audience::Seat(Seat(
                seat.try_into().map_err(|_| invalid(format!("there is no seat {seat}")))?,
            )),
        };
        let bytes = unsafe { slice(bytes.cast(), size, "bytes") }?;
        CLIENTS.with(client, |it| {
            it.inner.say(audience, bytes).map_err(|error| match error {
                MessageError::TooLarge(_) => invalid(error),
                _ => wrong_state(error),
            })
        })
    })
}

/// Says that the game has loaded. It is needed only with `wait_for_loading`.
#[unsafe(no_mangle)]
pub extern "C" fn fl_client_ready(client: fl_client) -> fl_result {
    act(client, UntypedClient::ready)
}

/// Asks to stop the match for everyone, as the room allows, or ends this player's own pause.
#[unsafe(no_mangle)]
pub extern "C" fn fl_client_set_paused(client: fl_client, is_paused: bool) -> fl_result {
    guard(|| CLIENTS.with(client, |it| it.inner.set_paused(is_paused).map_err(wrong_state)))
}

/// For an app that goes to the background, or comes back. A suspended client gives up on nothing.
#[unsafe(no_mangle)]
pub extern "C" fn fl_client_set_suspended(client: fl_client, is_suspended: bool) -> fl_result {
    act(client, |it| it.set_suspended(is_suspended))
}

/// Changes the prediction, and whether the screen blends two states, from the next update on.
#[unsafe(no_mangle)]
pub extern "C" fn fl_client_set_drawing(
    client: fl_client,
    predict: u8,
    dead_reckon: bool,
    interpolate: bool,
) -> fl_result {
    act(client, |it| {
        let drawing = it.drawing_mut();
        (drawing.predict, drawing.dead_reckon, drawing.interpolate) =
            (predict, dead_reckon, interpolate);
    })
}

/// Leaves once the queued commands have landed. Keep updating until the client has ended.
#[unsafe(no_mangle)]
pub extern "C" fn fl_client_leave(client: fl_client) -> fl_result {
    guard(|| {
        CLIENTS.with(client, |it| {
            it.leaves_at_next_update = true;
            Ok(())
        })
    })
}

/// Plays until the state at `frames`, and then leaves.
#[unsafe(no_mangle)]
pub extern "C" fn fl_client_leave_at(client: fl_client, frames: u32) -> fl_result {
    act(client, |it| it.leave_at(FrameNumber(frames)))
}

const NO_REPLAY: &str = "the client does not show a replay";

/// In a replay: goes to the state at `frames`, or to the nearest that the match has.
#[unsafe(no_mangle)]
pub extern "C" fn fl_client_seek(client: fl_client, frames: u32) -> fl_result {
    guard(|| {
        let seek = |it: &mut Client| {
            it.inner.seek(FrameNumber(frames)).ok_or_else(|| wrong_state(NO_REPLAY))
        };
        CLIENTS.with(client, seek)?.map_err(game_failed)
    })
}

/// In a replay: sets the speed, from 0 to 64.
#[unsafe(no_mangle)]
pub extern "C" fn fl_client_set_speed(client: fl_client, speed: f64) -> fl_result {
    guard(|| {
        CLIENTS.with(client, |it| it.inner.set_speed(speed).ok_or_else(|| wrong_state(NO_REPLAY)))
    })
}

/// For testing what a game does about a desync: calls `change` once, after this online client's step of
/// `frame`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_plant_desync(
    client: fl_client,
    frame: u32,
    change: Option<unsafe extern "C" fn(context: *mut c_void, state: *mut c_void)>,
) -> fl_result {
    guard(|| {
        let change = change.ok_or_else(|| null("change"))?;
        CLIENTS.with(client, |it| {
            let rules = it.rules.clone();
            it.inner.plant_desync(FrameNumber(frame), move |state: &mut State| {
                _ = state
                    .change(|state| call_plain(|| unsafe { change(rules.game().context, state) }));
            });
            Ok(())
        })
    })
}
