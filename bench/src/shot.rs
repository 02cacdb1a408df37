//! A rewound shot into a crowd.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use framelock::math::{Angle, Fixed, Ray, Rotation, Vec2, Vec3};
use framelock::rewind::{DEFAULT_FRAMES, History, Pose, Shot};
use framelock::{FrameNumber, Rng, ViewTime};
use framelock_sim::internals::{Row, Target, percentile};

const TARGETS: usize = 128;
const SHOTS: u32 = 10_000;
const ROUNDS: usize = 15;

/// Tanks of two boxes drive about a field 100 units wide. Each shot is from a random place and
/// time, at one of them.
pub(crate) fn row() -> Result<Row> {
    let (mut rng, now) = (Rng::new(1, 0), FrameNumber(DEFAULT_FRAMES - 1));
    let tanks: Vec<_> = (0..TARGETS).map(|_| tank(&mut rng)).collect();
    let aim = |_| {
        let time = ViewTime::new(FrameNumber(rng.below(now.0)), rng.below(256) as u8);
        let [hull, _] = tanks[rng.below(TARGETS as u32) as usize].poses_at(time)?;
        let muzzle = place(&mut rng).with_z(Fixed::ONE);
        Some(Shot::new(Ray::new(muzzle, hull.center - muzzle), time, now))
    };
    let shots: Vec<_> = (0..SHOTS).filter_map(aim).collect();
    let round = |_| {
        let began = Instant::now();
        let traces = shots.iter().map(|shot| black_box(shot).trace(tanks.iter().enumerate()));
        ensure!(traces.filter(|it| it.result.is_ok()).count() == SHOTS as usize, "a shot missed");
        Ok(began.elapsed().as_secs_f64() * 1e6 / f64::from(SHOTS))
    };
    let time = percentile((0..ROUNDS).map(round).collect::<Result<_>>()?, 50.0);
    Ok(Row::new("µs for a rewound shot", "128 targets of 2 boxes", time)
        .target(Target::AtMost(5.0)))
}

fn place(rng: &mut Rng) -> Vec2 {
    let across = Fixed::from_int(-50)..Fixed::from_int(50);
    Vec2::new(rng.fixed(across.clone()), rng.fixed(across))
}

fn tank(rng: &mut Rng) -> History<2> {
    let hull = Vec3::new(Fixed::from_ratio(3, 2), Fixed::ONE, Fixed::HALF);
    let mut history = History::new([hull, hull * Fixed::HALF]);
    let (mut position, mut heading) = (place(rng), Angle::from_u16(rng.next_u32() as u16));
    for frame in 0..DEFAULT_FRAMES {
        heading += Angle::from_u16(300);
        position += Vec2::from_angle(heading) * Fixed::from_ratio(1, 6);
        let pose = |height| Pose::new(position.with_z(height), Rotation::from_yaw(heading));
        history.record(FrameNumber(frame), [Fixed::HALF, Fixed::from_ratio(5, 4)].map(pose));
    }
    history
}
