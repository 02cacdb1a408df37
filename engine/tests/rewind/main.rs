//! Hit rewind, from recording poses to the verdict on a shot.

mod recording;
mod shots;
mod storage;
mod verdicts;

use framelock::math::{Angle, Fixed, Ray, Rotation, Vec3};
use framelock::rewind::{History, Miss, Pose, Shot};
use framelock::{FrameNumber, Rng, ViewTime};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const QUARTER: Fixed = Fixed::from_ratio(1, 4);
/// A cube 0.5 wide.
const SMALL: Vec3 = Vec3::new(QUARTER, QUARTER, QUARTER);

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn time(frame: u32, fraction: u8) -> ViewTime {
    ViewTime::new(FrameNumber(frame), fraction)
}

/// A place on the lane that runs along X, 10 units from the shooters.
fn lane(x: u32) -> Pose {
    Pose::new(Vec3::from_ints(x as i32, 10, 0), Rotation::IDENTITY)
}

/// A target that has moved along the lane at 1 unit a frame, up to the state at `now`.
fn runner(now: u32) -> History<1> {
    let mut history = History::new([SMALL]);
    (0..=now).for_each(|frame| history.record(FrameNumber(frame), [lane(frame)]));
    history
}

/// A ray straight across the lane.
fn across(x: impl Into<Fixed>) -> Ray {
    Ray::new(Vec3::X * x.into(), Vec3::Y)
}

fn verdict(shot: Shot, target: &History<1>) -> Result<(), Miss> {
    shot.trace([((), target)]).result.map(|hit| hit.key)
}

fn center_at(history: &History<1>, time: ViewTime) -> Option<Vec3> {
    history.poses_at(time).map(|[pose]| pose.center)
}

fn random_point(rng: &mut Rng, reach: i32) -> Vec3 {
    let [x, y, z] = [(); 3].map(|()| rng.fixed((-reach).into()..reach.into()));
    Vec3::new(x, y, z)
}

fn random_pose(rng: &mut Rng, reach: i32) -> Pose {
    Pose::new(
        random_point(rng, reach),
        Rotation::from_axis_angle(random_point(rng, 1), rng.angle()),
    )
}
