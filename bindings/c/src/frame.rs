//! What `create` and `step` are given.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_void};
use std::ptr;

use framelock::untyped::{EventLog, FrameData};
use framelock::{Header, LeaveReason, Player, Presence, Seat, Sight, ViewTime};

use crate::error::{Result, c_string, fl_result, guard, invalid};
use crate::pointers::{Out, null};
use crate::rules::{Block, Input};
use crate::scope::{self, Kind};

/// A moment on a screen, in 256ths of a frame.
pub type fl_time = u32;

/// What a player had on their screen, for hit rewind.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct fl_sight {
    /// The moment at which they saw the others.
    pub others: fl_time,
    /// The moment at which they saw themselves.
    pub own: fl_time,
}

/// Whether a person is driving a seat. Its input is all zeros unless it is live.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum fl_presence {
    /// The seat is open, or its player is loading.
    FL_PRESENCE_NOT_ARRIVED = 0,
    /// The player is caught up and sends input.
    FL_PRESENCE_LIVE = 1,
    /// The relay has not heard from the player for 0.5 s.
    FL_PRESENCE_SILENT = 2,
    /// The player is fast-forwarding.
    FL_PRESENCE_CATCHING_UP = 3,
    /// The player left on purpose.
    FL_PRESENCE_QUIT = 4,
    /// The player was silent for too long.
    FL_PRESENCE_TIMED_OUT = 5,
    /// The player was kicked, or broke the protocol.
    FL_PRESENCE_REMOVED = 6,
    /// The player kept desyncing.
    FL_PRESENCE_DIVERGED = 7,
}

/// Who has a seat.
#[repr(C)]
pub struct fl_player {
    /// Null for an open seat.
    pub name: *const c_char,
    /// Their team.
    pub team: u8,
    /// The bytes that they joined with.
    pub loadout: *const u8,
    /// How many.
    pub loadout_size: usize,
}

/// What a match begins with.
#[repr(C)]
pub struct fl_setup {
    /// sizeof(fl_setup).
    pub size: usize,
    /// Logic frames a second.
    pub tick_rate: u16,
    /// How many seats the match has, taken or open.
    pub seat_count: u8,
    /// One for each seat.
    pub players: *const fl_player,
    /// The bytes that the room's creator chose.
    pub options: *const u8,
    /// How many.
    pub options_size: usize,
}

/// One seat in one frame.
#[repr(C)]
pub struct fl_seat {
    /// What it holds.
    pub input: *const c_void,
    /// What it saw, for an input that is firing; else the present.
    pub sight: fl_sight,
    /// Whether a person is driving it.
    pub presence: fl_presence,
    /// Whether that changed in this frame.
    pub has_changed: bool,
    /// Whether a player took it in this frame.
    pub has_joined: bool,
    /// Whether that player replaced another.
    pub is_substitute: bool,
}

/// A command in a frame.
#[repr(C)]
pub struct fl_command {
    /// The game's struct.
    pub command: *const c_void,
    /// What its player saw.
    pub sight: fl_sight,
    /// Who gave it.
    pub seat: u8,
}

/// All that the players did in one frame. It lasts until `step` returns.
#[repr(C)]
pub struct fl_frame {
    /// sizeof(fl_frame).
    pub size: usize,
    /// Its step takes the state at this number to the state at the next.
    pub number: u32,
    /// Logic frames a second.
    pub tick_rate: u16,
    /// How many seats the match has.
    pub seat_count: u8,
    /// One for each seat.
    pub seats: *const fl_seat,
    /// By seat, and then in the order in which they were given.
    pub commands: *const fl_command,
    /// How many.
    pub command_count: usize,
    /// What your backend sent to this frame, or null.
    pub system_command: *const u8,
    /// Its length.
    pub system_command_size: usize,
}

/// C's pointer to the first field is also one to the whole.
#[repr(C)]
struct Step<'a> {
    frame: fl_frame,
    data: FrameData<'a, Input, Block>,
    events: *mut EventLog<Block>,
    event_size: usize,
    names: Cell<Vec<CString>>,
}

thread_local! {
    /// Kept to reuse their memory.
    static ARRAYS: Cell<(Vec<fl_seat>, Vec<fl_command>)> = Cell::default();
}

pub(crate) fn time_to_c(time: ViewTime) -> fl_time {
    time.frame().0 << 8 | u32::from(time.fraction())
}

impl From<Sight> for fl_sight {
    fn from(sight: Sight) -> Self {
        Self { others: time_to_c(sight.others), own: time_to_c(sight.own) }
    }
}

impl From<Presence> for fl_presence {
    fn from(presence: Presence) -> Self {
        match presence {
            Presence::Live => Self::FL_PRESENCE_LIVE,
            Presence::Silent => Self::FL_PRESENCE_SILENT,
            Presence::CatchingUp => Self::FL_PRESENCE_CATCHING_UP,
            Presence::Left(LeaveReason::Quit) => Self::FL_PRESENCE_QUIT,
            Presence::Left(LeaveReason::TimedOut) => Self::FL_PRESENCE_TIMED_OUT,
            Presence::Left(LeaveReason::Diverged) => Self::FL_PRESENCE_DIVERGED,
            Presence::Left(_) => Self::FL_PRESENCE_REMOVED,
            _ => Self::FL_PRESENCE_NOT_ARRIVED,
        }
    }
}

impl fl_player {
    /// It points into `player`, and into a name that it adds to `names`.
    pub(crate) fn new(player: Option<&Player>, names: &mut Vec<CString>) -> Self {
        let Some(Player { name, team, loadout }) = player else {
            return Self { name: ptr::null(), team: 0, loadout: ptr::null(), loadout_size: 0 };
        };
        names.push(c_string(name));
        let name = names[names.len() - 1].as_ptr();
        Self { name, team: *team, loadout: loadout.as_ptr(), loadout_size: loadout.len() }
    }
}

pub(crate) fn with_setup<T>(header: &Header, work: impl FnOnce(&fl_setup) -> T) -> T {
    let (mut names, options) = (Vec::new(), &header.settings.options);
    let players: Vec<_> =
        header.players.iter().map(|it| fl_player::new(it.as_ref(), &mut names)).collect();
    work(&fl_setup {
        size: size_of::<fl_setup>(),
        tick_rate: header.settings.tick_rate.hz() as u16,
        seat_count: players.len() as u8,
        players: players.as_ptr(),
        options: options.as_ptr(),
        options_size: options.len(),
    })
}

pub(crate) fn with_frame(
    data: FrameData<'_, Input, Block>,
    (events, event_size): (&mut EventLog<Block>, usize),
    callback: impl FnOnce(*const fl_frame),
) -> std::result::Result<(), String> {
    let FrameData { number, tick_rate, roster, changes, .. } = data;
    let (mut seats, mut commands) = ARRAYS.try_with(Cell::take).unwrap_or_default();
    let present = Sight::at(ViewTime::new(number, 0));
    seats.clear();
    seats.extend((0..roster.seats()).map(Seat).map(|seat| fl_seat {
        input: roster.input(seat).as_ptr(),
        sight: roster.sight(seat, number).unwrap_or(present).into(),
        presence: roster.presence(seat).into(),
        has_changed: false,
        has_joined: false,
        is_substitute: false,
    }));
    changes.presences.iter().for_each(|(seat, _)| seats[seat.index()].has_changed = true);
    changes.joins.iter().for_each(|seat| seats[seat.index()].has_joined = true);
    changes.substitutions.iter().for_each(|(seat, _)| seats[seat.index()].is_substitute = true);
    commands.clear();
    commands.extend(changes.commands.iter().map(|it| fl_command {
        command: it.command.as_ptr(),
        sight: it.sight.into(),
        seat: it.seat.0,
    }));
    let frame = fl_frame {
        size: size_of::<fl_frame>(),
        number: number.0,
        tick_rate: tick_rate.hz() as u16,
        seat_count: roster.seats(),
        seats: seats.as_ptr(),
        commands: commands.as_ptr(),
        command_count: commands.len(),
        system_command: changes.system.first().map_or(ptr::null(), Vec::as_ptr),
        system_command_size: changes.system.first().map_or(0, Vec::len),
    };
    let step = Step { frame, data, events, event_size, names: Cell::default() };
    let pointer = ptr::from_ref(&step).cast::<fl_frame>();
    let result = scope::call(Kind::Frame, pointer.cast_mut().cast(), || callback(pointer));
    _ = ARRAYS.try_with(|it| it.set((seats, commands)));
    result
}

fn step_of<'a>(frame: *const fl_frame) -> Result<&'a Step<'a>> {
    scope::check(Kind::Frame, frame.cast(), "frame").map(|()| unsafe { &*frame.cast() })
}

/// In `step`: reports something that happened. The library copies `event_size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_frame_emit(frame: *const fl_frame, event: *const c_void) -> fl_result {
    guard(|| {
        let step = step_of(frame)?;
        if event.is_null() {
            return Err(null("event"));
        }
        unsafe { (*step.events).emit(Block::copy_of(event, step.event_size)) };
        Ok(())
    })
}

/// In `step`: who has a seat. Its pointers last until `step` returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_frame_player(
    frame: *const fl_frame,
    seat: u8,
    player: *mut fl_player,
) -> fl_result {
    guard(|| {
        let (step, out) = (step_of(frame)?, unsafe { Out::new(player, "player") }?);
        let player = step.data.roster.players().get(usize::from(seat));
        let player = player.ok_or_else(|| invalid(format!("the match has no seat {seat}")))?;
        let mut names = step.names.take();
        let player = fl_player::new(player.as_ref(), &mut names);
        step.names.set(names);
        out.set(player)
    })
}

/// In `step`: whether the frame is predicted, so that its result is only drawn, and if so whether
/// `seat` is one of this client's. A big world may then step only what is near those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_frame_predicted_for(
    frame: *const fl_frame,
    seat: u8,
    is_predicted: *mut bool,
    is_own: *mut bool,
) -> fl_result {
    guard(|| unsafe {
        let (is_predicted, is_own) =
            (Out::new(is_predicted, "is_predicted")?, Out::new(is_own, "is_own")?);
        let seats = step_of(frame)?.data.prediction.map(|it| it.ask());
        is_predicted.set(seats.is_some())?;
        is_own.set(seats.is_some_and(|it| it.contains(&Seat(seat))))
    })
}
