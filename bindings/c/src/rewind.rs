//! Hit rewind, or lag compensation.

use std::sync::Mutex;

use framelock::math::{Ray, Rotation, Vec3};
use framelock::rewind::{DEFAULT_FRAMES, Miss, Pose, Shot};
use framelock::{FrameNumber, ViewTime};
use framelock_foreign::{History, rotation_from_bits, rotation_to_bits};

use crate::error::{Result, fl_result, guard, invalid};
use crate::frame::fl_time;
use crate::handles::Handles;
use crate::math::{angle, fixed, fl_angle, fl_fixed, fl_vec3};
use crate::pointers::{Out, null, read, slice};

/// Where one target's hit boxes were in each recent frame. Keep it in the state: `copy` calls
/// fl_history_copy(), `serialize` fl_io_history(), and `destroy` fl_history_free().
pub type fl_history = u64;

pub(crate) static HISTORIES: Handles<Mutex<History>> = Handles::new("a history");

/// A rotation in space: a unit quaternion with 30 fractional bits. All zeros is no rotation.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct fl_rotation {
    /// W, X, Y and Z.
    pub parts: [i32; 4],
}

/// Where a box is and how it is turned.
#[repr(C)]
pub struct fl_pose {
    /// Its middle.
    pub center: fl_vec3,
    /// Its rotation.
    pub rotation: fl_rotation,
}

/// A ray to judge against the targets as its shooter saw them.
#[repr(C)]
pub struct fl_shot {
    /// Where it starts.
    pub origin: fl_vec3,
    /// It may have any length.
    pub direction: fl_vec3,
    /// A weapon's range, or the distance to a wall; INT64_MAX for no limit.
    pub max_distance: fl_fixed,
    /// The shooter's `sight.others`.
    pub time: fl_time,
    /// The frame's `number`.
    pub now: u32,
    /// The most frames to rewind by; UINT32_MAX for no limit.
    pub max_rewind: u32,
}

/// Whether a shot hit, and why not.
#[repr(C)]
pub enum fl_verdict {
    /// It hit.
    FL_VERDICT_HIT = 0,
    /// The ray met no box within its distance.
    FL_VERDICT_NOTHING_IN_PATH = 1,
    /// Its time is later than the present.
    FL_VERDICT_FUTURE = 2,
    /// Its time is older than its limit, or than any of the histories keeps.
    FL_VERDICT_TOO_OLD = 3,
}

/// The verdict on a shot. For a miss, the other fields are 0.
#[repr(C)]
pub struct fl_trace {
    /// Whether it hit.
    pub verdict: fl_verdict,
    /// The place in `targets` of the one that it hit.
    pub target: u32,
    /// Which of its boxes.
    pub box_index: u8,
    /// How far along the ray.
    pub distance: fl_fixed,
    /// The point there.
    pub point: fl_vec3,
}

impl From<Rotation> for fl_rotation {
    fn from(rotation: Rotation) -> Self {
        Self { parts: rotation_to_bits(rotation) }
    }
}

impl fl_rotation {
    fn read(self) -> Result<Rotation> {
        rotation_from_bits(self.parts).map_err(invalid)
    }
}

/// Replaces the history that `handle` names, or makes one if it is 0.
pub(crate) fn assign(handle: &mut fl_history, history: History) -> Result {
    if *handle == 0 {
        *handle = HISTORIES.insert(history.into());
        return Ok(());
    }
    change(*handle, |it| *it = history)
}

fn change(handle: fl_history, work: impl FnOnce(&mut History)) -> Result {
    HISTORIES.with(handle, |it| {
        work(it);
        Ok(())
    })
}

/// A turn about the vertical axis, which takes +X to the direction `yaw`.
#[unsafe(no_mangle)]
pub extern "C" fn fl_rotation_from_yaw(yaw: fl_angle) -> fl_rotation {
    Rotation::from_yaw(angle(yaw)).into()
}

/// A right-handed turn about an axis of any length.
#[unsafe(no_mangle)]
pub extern "C" fn fl_rotation_from_axis_angle(axis: fl_vec3, turn: fl_angle) -> fl_rotation {
    Rotation::from_axis_angle(axis.into(), angle(turn)).into()
}

/// Gives the rotation that applies `b` and then `a`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_rotation_mul(
    a: fl_rotation,
    b: fl_rotation,
    product: *mut fl_rotation,
) -> fl_result {
    guard(|| unsafe { Out::new(product, "product") }?.set((a.read()? * b.read()?).into()))
}

/// Gives `vector`, rotated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_rotation_rotate(
    rotation: fl_rotation,
    vector: fl_vec3,
    rotated: *mut fl_vec3,
) -> fl_result {
    guard(|| {
        unsafe { Out::new(rotated, "rotated") }?.set(rotation.read()?.rotate(vector.into()).into())
    })
}

/// Makes an empty history for 1 to 8 boxes of these half sizes. It keeps up to 1,024 `frames`; 0 for 64.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_history_new(
    half_extents: *const fl_vec3,
    box_count: usize,
    frames: u32,
    history: *mut fl_history,
) -> fl_result {
    guard(|| unsafe {
        let out = Out::new(history, "history")?;
        let sizes: Vec<Vec3> =
            slice(half_extents, box_count, "half_extents")?.iter().map(|&it| it.into()).collect();
        let made = History::new(&sizes, if frames == 0 { DEFAULT_FRAMES } else { frames })
            .map_err(invalid)?;
        out.set(HISTORIES.insert(made.into()))
    })
}

/// Makes `*to` equal to `from`. If `*to` is 0, it gets a new handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_history_copy(to: *mut fl_history, from: fl_history) -> fl_result {
    guard(|| {
        assign(
            unsafe { to.as_mut() }.ok_or_else(|| null("to"))?,
            HISTORIES.with(from, |it| Ok(it.clone()))?,
        )
    })
}

/// Records one pose for each box. Those of the state after N steps are frame N: record frame 0 in `create`,
/// and `number + 1` at the end of `step`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_history_record(
    history: fl_history,
    frame: u32,
    poses: *const fl_pose,
    count: usize,
) -> fl_result {
    guard(|| {
        let pose = |it: &fl_pose| Ok(Pose::new(it.center.into(), it.rotation.read()?));
        let poses = unsafe { slice(poses, count, "poses") }?
            .iter()
            .map(pose)
            .collect::<Result<Vec<_>>>()?;
        HISTORIES.with(history, |it| it.record(FrameNumber(frame), &poses).map_err(invalid))
    })
}

/// Says that the target jumps to the poses that are recorded next.
#[unsafe(no_mangle)]
pub extern "C" fn fl_history_teleport(history: fl_history) -> fl_result {
    guard(|| change(history, History::teleport))
}

/// Ends the target's life: it can no longer be hit at any time so far.
#[unsafe(no_mangle)]
pub extern "C" fn fl_history_clear(history: fl_history) -> fl_result {
    guard(|| change(history, History::clear))
}

/// Frees it.
#[unsafe(no_mangle)]
pub extern "C" fn fl_history_free(history: fl_history) -> fl_result {
    guard(|| HISTORIES.free_unless_busy(history))
}

/// Finds the nearest box in a shot's path. A target that is 0 is left out: use that for the shooter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_shot_trace(
    shot: *const fl_shot,
    targets: *const fl_history,
    count: usize,
    trace: *mut fl_trace,
) -> fl_result {
    guard(|| {
        let (it, out) = unsafe { (read(shot, "shot")?, Out::new(trace, "trace")?) };
        let time = ViewTime::new(FrameNumber(it.time >> 8), it.time as u8);
        let shot =
            Shot::new(Ray::new(it.origin.into(), it.direction.into()), time, FrameNumber(it.now))
                .max_distance(fixed(it.max_distance))
                .max_rewind(it.max_rewind);
        let targets =
            (0..).zip(unsafe { slice(targets, count, "targets") }?).filter(|it| *it.1 != 0);
        let each =
            targets.map(|(key, &target)| HISTORIES.with(target, |it| Ok(it.trace(&shot, key))));
        let missed = |verdict| fl_trace {
            verdict,
            target: 0,
            box_index: 0,
            distance: 0,
            point: fl_vec3::default(),
        };
        out.set(match History::nearest(&shot, each.collect::<Result<Vec<_>>>()?) {
            Ok(hit) => fl_trace {
                verdict: fl_verdict::FL_VERDICT_HIT,
                target: hit.key,
                box_index: hit.box_index,
                distance: hit.distance.to_bits(),
                point: hit.point.into(),
            },
            Err(Miss::Future) => missed(fl_verdict::FL_VERDICT_FUTURE),
            Err(Miss::TooOld) => missed(fl_verdict::FL_VERDICT_TOO_OLD),
            Err(_) => missed(fl_verdict::FL_VERDICT_NOTHING_IN_PATH),
        })
    })
}
