//! What an update gives to show.

use std::ffi::{CString, c_char, c_void};
use std::ptr;

use framelock::untyped::{Blend, Scene};
use framelock::{Audience, Ending, Event, Seat, SideMessage, Status};

use crate::error::c_string;
use crate::frame::{fl_time, time_to_c};
use crate::math::fl_fixed;
use crate::rules::{Block, CRules};

/// A side message is for everyone. A number from 0 up is one seat.
pub const FL_AUDIENCE_ALL: i32 = -1;
/// It is for the sender's team.
pub const FL_AUDIENCE_TEAM: i32 = -2;

/// What a client is doing. Later versions may add more.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub enum fl_status_kind {
    /// Looking for the relay.
    #[default]
    FL_STATUS_CONNECTING = 0,
    /// Seated, while other players arrive or load.
    FL_STATUS_WAITING_FOR_PLAYERS = 1,
    /// The game has yet to call fl_client_ready().
    FL_STATUS_LOADING = 2,
    /// The match starts, or goes on, in `milliseconds`.
    FL_STATUS_STARTING = 3,
    /// Playing.
    FL_STATUS_LIVE = 4,
    /// The player in `seat` has paused, for `milliseconds` more at most.
    FL_STATUS_PAUSED = 5,
    /// The relay's operator has stopped the match.
    FL_STATUS_HELD = 6,
    /// A strict room waits for the input of `seat`.
    FL_STATUS_WAITING_FOR = 7,
    /// The game has suspended the client.
    FL_STATUS_SUSPENDED = 8,
    /// The relay has been silent for 400 ms.
    FL_STATUS_WEAK_SIGNAL = 9,
    /// The relay has been silent for over 2 s.
    FL_STATUS_RECONNECTING = 10,
    /// `done` of a snapshot's `total` bytes have come.
    FL_STATUS_DOWNLOADING = 11,
    /// Fast-forwarding: `done` of `total` frames.
    FL_STATUS_CATCHING_UP = 12,
    /// Waiting for the relay to confirm its goodbye.
    FL_STATUS_LEAVING = 13,
    /// Nothing more will happen; see `ending`.
    FL_STATUS_ENDED = 14,
}

/// Why a client stopped. fl_client_ending() gives it in words. Later versions may add more.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub enum fl_ending {
    /// It has not.
    #[default]
    FL_ENDING_NONE = 0,
    /// It left on purpose.
    FL_ENDING_LEFT = 1,
    /// The game reached its outcome.
    FL_ENDING_FINISHED = 2,
    /// The relay ended the match.
    FL_ENDING_MATCH_OVER = 3,
    /// The relay would not let it in.
    FL_ENDING_REFUSED = 4,
    /// Another client with the same name took the seat.
    FL_ENDING_REPLACED = 5,
    /// The relay was silent for too long.
    FL_ENDING_UNREACHABLE = 6,
    /// The match runs faster than this machine or its link.
    FL_ENDING_TOO_SLOW = 7,
    /// Its state kept differing from the others', or from a recording's.
    FL_ENDING_DIVERGED = 8,
    /// The recording stops before the match's end.
    FL_ENDING_CUT_SHORT = 9,
    /// One end broke the protocol.
    FL_ENDING_PROTOCOL = 10,
    /// One of the game's callbacks failed.
    FL_ENDING_GAME_FAILED = 11,
}

/// A client's status, with the figures that its kind has.
#[repr(C)]
#[derive(Default)]
pub struct fl_status {
    /// What it is doing.
    pub kind: fl_status_kind,
    /// Why it has ended.
    pub ending: fl_ending,
    /// UINT32_MAX for a pause with no limit.
    pub milliseconds: u32,
    /// How far it has got.
    pub done: u32,
    /// Out of how much.
    pub total: u32,
    /// Who is waited for.
    pub seat: u8,
}

/// Two states in a row, and how far between them the screen is.
#[repr(C)]
pub struct fl_timeline {
    /// The state one step before `current`.
    pub previous: *const c_void,
    /// The newest state.
    pub current: *const c_void,
    /// If this update replaced a wrong guess: one frame's state with that guess, or else null.
    pub before_correction: *const c_void,
    /// The same frame's state with what has arrived since.
    pub after_correction: *const c_void,
    /// Draw `previous` blended toward `current` by this much, from 0 to 1.
    pub alpha: fl_fixed,
    /// The moment that this blend shows.
    pub time: fl_time,
    /// How many steps `current` has taken.
    pub frames: u32,
}

/// One of the game's events.
#[repr(C)]
pub struct fl_event {
    /// The game's struct.
    pub event: *const c_void,
    /// The frame whose step emitted it.
    pub frame: u32,
    /// Whether it came from a fast-forward: count it, but play no sound for it.
    pub is_past: bool,
}

/// A side message, such as a line of chat.
#[repr(C)]
pub struct fl_message {
    /// The sender's name.
    pub name: *const c_char,
    /// What they sent. It may be any bytes.
    pub bytes: *const u8,
    /// How many.
    pub size: usize,
    /// FL_AUDIENCE_ALL, FL_AUDIENCE_TEAM or a seat.
    pub audience: i32,
    /// The sender's seat.
    pub seat: u8,
}

/// What to show. Its pointers last until that handle is next updated, made to seek, or freed.
#[repr(C)]
pub struct fl_update {
    /// sizeof(fl_update).
    pub size: usize,
    /// What the client is doing.
    pub status: fl_status,
    /// Whether there are states to draw. There are none until the match's setup has come.
    pub has_view: bool,
    /// Whether the confirmed state was replaced, so that events were skipped or are untrue.
    pub has_jumped: bool,
    /// Whether the other players are drawn from the predicted timeline.
    pub dead_reckon: bool,
    /// How many players here have a seat; none for a spectator or a referee.
    pub seat_count: u8,
    /// Their seats, in order.
    pub seats: [u8; 8],
    /// What has really happened, a moment ago.
    pub confirmed: fl_timeline,
    /// A guess at the present. Without prediction it is the confirmed timeline.
    pub predicted: fl_timeline,
    /// Those of the confirmed frames that this update ran. They are final.
    pub events: *const fl_event,
    /// How many.
    pub event_count: usize,
    /// Each event once, as soon as any timeline has it. One may prove wrong, so use them for effects.
    pub cues: *const fl_event,
    /// How many.
    pub cue_count: usize,
    /// Those that came since the last update.
    pub messages: *const fl_message,
    /// How many.
    pub message_count: usize,
}

/// The arrays that an `fl_update` points to.
#[derive(Default)]
pub(crate) struct Arrays {
    /// The events, and then the cues.
    events: Vec<fl_event>,
    messages: Vec<fl_message>,
    names: Vec<CString>,
}

// They point only into the client or the clip that they are kept with.
unsafe impl Send for Arrays {}

impl Arrays {
    pub(crate) fn update(
        &mut self,
        scene: Option<Scene<'_, CRules>>,
        [events, cues]: [&[Event<Block>]; 2],
        messages: &[SideMessage],
    ) -> fl_update {
        let event = |it: &Event<Block>| fl_event {
            event: it.what.as_ptr(),
            frame: it.frame.0,
            is_past: it.is_past,
        };
        self.events.clear();
        self.events.extend(events.iter().chain(cues).map(event));
        self.names = messages.iter().map(|it| c_string(&it.name)).collect();
        self.messages = messages.iter().zip(&self.names).map(message).collect();
        let own = scene.as_ref().map_or(&[][..], |it| it.seats);
        let confirmed = timeline(scene.as_ref().map(|it| &it.confirmed));
        let predicted = timeline(scene.as_ref().map(|it| &it.predicted));
        fl_update {
            size: size_of::<fl_update>(),
            status: fl_status::default(),
            has_view: [&confirmed, &predicted]
                .iter()
                .all(|it| !it.previous.is_null() && !it.current.is_null()),
            has_jumped: false,
            dead_reckon: scene.as_ref().is_some_and(|it| it.dead_reckon),
            seat_count: own.len() as u8,
            seats: std::array::from_fn(|index| own.get(index).map_or(0, |it| it.0)),
            confirmed,
            predicted,
            events: self.events.as_ptr(),
            event_count: events.len(),
            cues: self.events[events.len()..].as_ptr(),
            cue_count: cues.len(),
            messages: self.messages.as_ptr(),
            message_count: messages.len(),
        }
    }
}

fn message((it, name): (&SideMessage, &CString)) -> fl_message {
    let audience = match it.audience {
        Audience::Team => FL_AUDIENCE_TEAM,
        Audience::Seat(seat) => seat.0.into(),
        _ => FL_AUDIENCE_ALL,
    };
    fl_message {
        name: name.as_ptr(),
        bytes: it.bytes.as_ptr(),
        size: it.bytes.len(),
        audience,
        seat: it.seat.0,
    }
}

fn timeline(blend: Option<&Blend<'_, CRules>>) -> fl_timeline {
    let correction =
        blend.and_then(|it| it.correction).map(|it| [it.before.as_ptr(), it.after.as_ptr()]);
    let [before_correction, after_correction] =
        correction.filter(|both| !both.contains(&ptr::null())).unwrap_or([ptr::null(); 2]);
    fl_timeline {
        previous: blend.map_or(ptr::null(), |it| it.previous.as_ptr()),
        current: blend.map_or(ptr::null(), |it| it.current.game().as_ptr()),
        before_correction,
        after_correction,
        alpha: blend.map_or(0, |it| it.alpha().to_bits()),
        time: blend.map_or(0, |it| time_to_c(it.time)),
        frames: blend.map_or(0, |it| it.current.frames().0),
    }
}

impl From<Status> for fl_status {
    fn from(status: Status) -> Self {
        use fl_status_kind::*;
        let of = |kind| Self { kind, ..Self::default() };
        let ms = |time: std::time::Duration| time.as_millis() as u32;
        match status {
            Status::WaitingForPlayers => of(FL_STATUS_WAITING_FOR_PLAYERS),
            Status::Loading => of(FL_STATUS_LOADING),
            Status::Starting(time) => Self { milliseconds: ms(time), ..of(FL_STATUS_STARTING) },
            Status::Live => of(FL_STATUS_LIVE),
            Status::Paused { by: Seat(seat), at_most } => {
                Self { seat, milliseconds: at_most.map_or(u32::MAX, ms), ..of(FL_STATUS_PAUSED) }
            }
            Status::Held => of(FL_STATUS_HELD),
            Status::WaitingFor(Seat(seat)) => Self { seat, ..of(FL_STATUS_WAITING_FOR) },
            Status::Suspended => of(FL_STATUS_SUSPENDED),
            Status::WeakSignal => of(FL_STATUS_WEAK_SIGNAL),
            Status::Reconnecting => of(FL_STATUS_RECONNECTING),
            Status::Downloading { done, total } => {
                Self { done, total, ..of(FL_STATUS_DOWNLOADING) }
            }
            Status::CatchingUp { done, total } => {
                Self { done: done.0, total: total.0, ..of(FL_STATUS_CATCHING_UP) }
            }
            Status::Leaving => of(FL_STATUS_LEAVING),
            Status::Ended(ending) => Self { ending: ending.into(), ..of(FL_STATUS_ENDED) },
            _ => of(FL_STATUS_CONNECTING),
        }
    }
}

impl From<Ending> for fl_ending {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Left => Self::FL_ENDING_LEFT,
            Ending::Finished(_) => Self::FL_ENDING_FINISHED,
            Ending::MatchOver(_) => Self::FL_ENDING_MATCH_OVER,
            Ending::Refused(_) => Self::FL_ENDING_REFUSED,
            Ending::Replaced => Self::FL_ENDING_REPLACED,
            Ending::Unreachable(_) => Self::FL_ENDING_UNREACHABLE,
            Ending::TooSlow => Self::FL_ENDING_TOO_SLOW,
            Ending::KeptDiverging | Ending::Diverged(_) => Self::FL_ENDING_DIVERGED,
            Ending::CutShort => Self::FL_ENDING_CUT_SHORT,
            Ending::Panicked(_) | Ending::Encoding(_) => Self::FL_ENDING_GAME_FAILED,
            _ => Self::FL_ENDING_PROTOCOL,
        }
    }
}

/// The timeline to draw what belongs to `seat` from: the predicted one for this client's own players.
/// Shots are stamped with the moments that it shows. It is null if there is no view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_update_timeline(
    update: *const fl_update,
    seat: u8,
) -> *const fl_timeline {
    let Some(it) = unsafe { update.as_ref() }.filter(|it| it.has_view) else { return ptr::null() };
    let is_own = it.seats.iter().take(it.seat_count.max(1).into()).any(|&own| own == seat);
    if is_own || it.dead_reckon { &it.predicted } else { &it.confirmed }
}
