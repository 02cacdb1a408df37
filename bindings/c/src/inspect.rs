//! Questions about a client.

use std::ffi::{CString, c_char};

use framelock::transport::TransportKind;
use framelock::untyped::{MatchState, UntypedClient};
use framelock::{Ending, FrameNumber, Hash, Seat, Status};

use crate::client::{CLIENTS, Client, fl_client};
use crate::error::{Result, c_string, fl_result, game_failed, guard, invalid, wrong_state};
use crate::frame::{fl_player, fl_presence};
use crate::game::fl_outcome;
use crate::pointers::{Buffer, Out};
use crate::rules::CRules;

/// Figures about a client's connection and prediction.
#[repr(C)]
pub struct fl_stats {
    /// sizeof(fl_stats).
    pub size: usize,
    /// Commands that it has queued, for all its players.
    pub commands_sent: u64,
    /// How many of them have come back in frames.
    pub commands_applied: u64,
    /// How many updates ran frames again because a guess was wrong.
    pub rollbacks: u64,
    /// How many frames the last update ran again.
    pub rollback_depth: u32,
    /// The best recent round trip; 0 until one is known.
    pub round_trip_us: u32,
    /// From an input being taken until the predicted timeline shows it.
    pub input_delay_us: u32,
    /// The same for the confirmed timeline.
    pub confirm_delay_us: u32,
    /// The longest wait between two frames since it was first live.
    pub longest_stall_us: u32,
    /// How many frames have arrived.
    pub frames_received: u32,
    /// How often it got its seat back on a new connection.
    pub reconnects: u32,
    /// The state from which it began to step: the match's first, or a snapshot's.
    pub simulated_from: u32,
    /// How many of its own desyncs it remembers: the last 64.
    pub desync_count: u32,
    /// The share of recent datagrams that were lost, from 0 to 1.
    pub loss: f32,
    /// Whether that snapshot came from one player, with no other to confirm it.
    pub is_unverified: bool,
    /// Whether it has a link to a relay.
    pub has_link: bool,
    /// Whether that is a WebSocket.
    pub is_websocket: bool,
}

/// A state's frame and hash.
#[repr(C)]
pub struct fl_state_hash {
    /// How many steps it has taken.
    pub frames: u32,
    /// In hexadecimal, with a final NUL.
    pub hash: [c_char; 65],
}

/// One of a client's own desyncs.
#[repr(C)]
pub struct fl_desync {
    /// The first frame that differed.
    pub frame: u32,
    /// The same, unless only a range is known.
    pub last_frame: u32,
    /// Whether the client has been given a right state.
    pub is_repaired: bool,
    /// One line for each field that differed, such as "runners[0].score: 4, expected 3".
    pub fields: *const c_char,
}

impl fl_state_hash {
    pub(crate) fn new((frames, hash): (FrameNumber, Hash)) -> Self {
        let text = hash.to_string();
        Self {
            frames: frames.0,
            hash: std::array::from_fn(|index| {
                text.as_bytes().get(index).map_or(0, |&it| it as c_char)
            }),
        }
    }

    pub(crate) fn of(state: &MatchState<CRules>) -> Result<Self> {
        Ok(Self::new((state.frames(), state.hash().map_err(game_failed)?)))
    }
}

fn keep(texts: &mut Vec<CString>, text: &str) -> *const c_char {
    *texts = vec![c_string(text)];
    texts[0].as_ptr()
}

fn confirmed(client: &UntypedClient<CRules>) -> Result<&MatchState<CRules>> {
    client
        .scene()
        .map(|it| it.confirmed.current)
        .ok_or_else(|| wrong_state("the match has not begun"))
}

unsafe fn ask_text(
    client: fl_client,
    (buffer, capacity, size): (*mut c_char, usize, *mut usize),
    ask: impl FnOnce(&UntypedClient<CRules>) -> Option<String>,
    absence: &str,
) -> fl_result {
    guard(|| {
        let buffer = unsafe { Buffer::new(buffer, capacity, size) }?;
        buffer.fill_text(
            &CLIENTS.with(client, |it| ask(&it.inner).ok_or_else(|| wrong_state(absence)))?,
        )
    })
}

/// Gives the figures as of the last update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_stats(client: fl_client, stats: *mut fl_stats) -> fl_result {
    guard(|| {
        let out = unsafe { Out::sized(stats, "stats") }?;
        let (it, desyncs) =
            CLIENTS.with(client, |it| Ok((it.inner.stats(None), it.inner.desyncs().len())))?;
        let us = |time: std::time::Duration| time.as_micros().try_into().unwrap_or(u32::MAX);
        out.set(fl_stats {
            size: size_of::<fl_stats>(),
            commands_sent: it.commands_sent,
            commands_applied: it.commands_applied,
            rollbacks: it.rollbacks,
            rollback_depth: it.rollback_depth,
            round_trip_us: it.round_trip.map_or(0, us),
            input_delay_us: us(it.input_delay),
            confirm_delay_us: us(it.confirm_delay),
            longest_stall_us: us(it.longest_stall),
            frames_received: it.frames_received.0,
            reconnects: it.reconnects,
            simulated_from: it.simulated_from.0,
            desync_count: desyncs as u32,
            loss: it.loss,
            is_unverified: it.is_unverified,
            has_link: it.transport.is_some(),
            is_websocket: it.transport == Some(TransportKind::WebSocket),
        })
    })
}

/// Gives the confirmed state's hash, which is the same on every machine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_hash(client: fl_client, hash: *mut fl_state_hash) -> fl_result {
    guard(|| {
        unsafe { Out::new(hash, "hash") }?
            .set(CLIENTS.with(client, |it| fl_state_hash::of(confirmed(&it.inner)?))?)
    })
}

/// Gives who has a seat in the confirmed state. Its pointers last until the next call on the client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_player(
    client: fl_client,
    seat: u8,
    player: *mut fl_player,
    presence: *mut fl_presence,
) -> fl_result {
    guard(|| {
        let (player, presence) =
            unsafe { (Out::new(player, "player")?, Out::new(presence, "presence")?) };
        CLIENTS.with(client, |Client { inner, texts, .. }| {
            let roster = confirmed(inner)?.roster();
            let found = roster.players().get(usize::from(seat));
            let found = found.ok_or_else(|| invalid(format!("the match has no seat {seat}")))?;
            texts.clear();
            player.set(fl_player::new(found.as_ref(), texts))?;
            presence.set(roster.presence(Seat(seat)).into())
        })
    })
}

/// Gives one of its desyncs, the oldest being 0. Its text lasts until the next call on the client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_desync(
    client: fl_client,
    index: u32,
    desync: *mut fl_desync,
) -> fl_result {
    guard(|| {
        let out = unsafe { Out::new(desync, "desync") }?;
        CLIENTS.with(client, |client| {
            let found = client.inner.desyncs().get(index as usize).cloned();
            let it =
                found.ok_or_else(|| invalid(format!("the client has no desync number {index}")))?;
            let fields: Vec<_> = it.finding.fields.iter().map(ToString::to_string).collect();
            let (frame, last_frame) = (it.finding.frame.0, it.finding.last_frame.0);
            out.set(fl_desync {
                frame,
                last_frame,
                is_repaired: it.is_repaired,
                fields: keep(&mut client.texts, &fields.join("\n")),
            })
        })
    })
}

/// After FL_ENDING_FINISHED: gives the result. Its details last until the next call on the client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_outcome(
    client: fl_client,
    outcome: *mut fl_outcome,
) -> fl_result {
    guard(|| {
        let out = unsafe { Out::new(outcome, "outcome") }?;
        CLIENTS.with(client, |client| {
            let Status::Ended(Ending::Finished(it)) = client.inner.status() else {
                return Err(wrong_state("the game has not finished"));
            };
            out.set(fl_outcome {
                winner_count: it.winners.len(),
                winners: std::array::from_fn(|index| it.winners.get(index).map_or(0, |it| it.0)),
                score_count: it.scores.len(),
                scores: std::array::from_fn(|index| {
                    it.scores.get(index).copied().unwrap_or_default()
                }),
                details: keep(&mut client.texts, &it.details),
            })
        })
    })
}

/// Gives why it ended, in words that can be shown. `*size` counts the final NUL, as in those below.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_ending(
    client: fl_client,
    buffer: *mut c_char,
    capacity: usize,
    size: *mut usize,
) -> fl_result {
    let ask = |it: &UntypedClient<_>| {
        if let Status::Ended(it) = it.status() { Some(it.to_string()) } else { None }
    };
    unsafe { ask_text(client, (buffer, capacity, size), ask, "the client has not ended") }
}

/// Gives the match's id, once its seats are filled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_match_id(
    client: fl_client,
    buffer: *mut c_char,
    capacity: usize,
    size: *mut usize,
) -> fl_result {
    let ask = |it: &UntypedClient<_>| it.header().map(|it| it.match_id.to_string());
    unsafe { ask_text(client, (buffer, capacity, size), ask, "the match has not begun") }
}

/// On a relay that has keys: gives a secret that gets a player here their seat back, as their token,
/// after a restart of the game. Save it whenever it changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_ticket(
    client: fl_client,
    player: u8,
    buffer: *mut c_char,
    capacity: usize,
    size: *mut usize,
) -> fl_result {
    let ask = |it: &UntypedClient<_>| it.ticket(player.into()).map(str::to_owned);
    unsafe { ask_text(client, (buffer, capacity, size), ask, "that player has no ticket") }
}

/// For a host: gives the address that it listens on, with the real port.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_host_address(
    client: fl_client,
    buffer: *mut c_char,
    capacity: usize,
    size: *mut usize,
) -> fl_result {
    let ask = |it: &UntypedClient<_>| it.host_address().map(|it| it.to_string());
    unsafe { ask_text(client, (buffer, capacity, size), ask, "the client is not a host") }
}

/// For a local client or a host: gives the match so far, as the bytes of a .flk file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_recording(
    client: fl_client,
    buffer: *mut u8,
    capacity: usize,
    size: *mut usize,
) -> fl_result {
    guard(|| {
        let buffer = unsafe { Buffer::new(buffer, capacity, size) }?;
        let replay = CLIENTS.with(client, |it| {
            it.inner.recording().ok_or_else(|| wrong_state("the client has no recording"))
        })?;
        buffer.fill(replay.bytes().iter().copied())
    })
}
