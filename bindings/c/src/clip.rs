//! Showing the last seconds again while the match goes on.

use std::sync::Mutex;
use std::time::Duration;

use framelock::untyped::Clip;
use framelock::{Ending, FrameNumber, Seat, Status};

use crate::client::{CLIENTS, fl_client};
use crate::error::{fl_result, guard, wrong_state};
use crate::handles::Handles;
use crate::pointers::Out;
use crate::rules::CRules;
use crate::update::{Arrays, fl_update};

/// A copy of a match's last seconds, with its own clock. It may outlive its client.
pub type fl_instant_replay = u64;

static CLIPS: Handles<Mutex<(Clip<CRules>, Arrays)>> = Handles::new("an instant replay");

fn act(replay: fl_instant_replay, work: impl FnOnce(&mut Clip<CRules>)) -> fl_result {
    guard(|| {
        CLIPS.with(replay, |(clip, _)| {
            work(clip);
            Ok(())
        })
    })
}

/// Copies about the last `milliseconds` of the match, for a kill-cam. It may begin up to a second earlier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_client_instant_replay(
    client: fl_client,
    milliseconds: u32,
    replay: *mut fl_instant_replay,
) -> fl_result {
    guard(|| {
        let out = unsafe { Out::new(replay, "replay") }?;
        let clip = CLIENTS.with(client, |it| {
            Ok(it.inner.instant_replay(Duration::from_millis(milliseconds.into())))
        })?;
        let clip = clip.ok_or_else(|| wrong_state("there is nothing to show again"))?;
        out.set(CLIPS.insert((clip, Arrays::default()).into()))
    })
}

/// Moves on by so many microseconds at its speed, and gives what to show. The status is FL_STATUS_LIVE
/// until it has reached its last state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_instant_replay_update(
    replay: fl_instant_replay,
    elapsed_us: u32,
    update: *mut fl_update,
) -> fl_result {
    guard(|| {
        let out = unsafe { Out::sized(update, "update") }?;
        CLIPS.with(replay, |(clip, arrays)| {
            clip.advance(Duration::from_micros(elapsed_us.into()));
            let status =
                if clip.is_over() { Status::Ended(Ending::CutShort) } else { Status::Live };
            let shown = arrays.update(Some(clip.scene()), [clip.events().events(); 2], &[]);
            out.set(fl_update { status: status.into(), ..shown })
        })
    })
}

/// Makes `seat` the view's own. At first that is the client's.
#[unsafe(no_mangle)]
pub extern "C" fn fl_instant_replay_set_seat(replay: fl_instant_replay, seat: u8) -> fl_result {
    act(replay, |it| it.set_seat(Seat(seat)))
}

/// Sets its speed, from 0 to 64.
#[unsafe(no_mangle)]
pub extern "C" fn fl_instant_replay_set_speed(replay: fl_instant_replay, speed: f64) -> fl_result {
    act(replay, |it| it.set_speed(speed))
}

/// Goes to the state at `frames`, or to the nearest that it has.
#[unsafe(no_mangle)]
pub extern "C" fn fl_instant_replay_seek(replay: fl_instant_replay, frames: u32) -> fl_result {
    act(replay, |it| it.seek(FrameNumber(frames)))
}

/// Frees it.
#[unsafe(no_mangle)]
pub extern "C" fn fl_instant_replay_free(replay: fl_instant_replay) -> fl_result {
    guard(|| CLIPS.free_unless_busy(replay))
}
