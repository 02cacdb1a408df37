//! One value of each type that a game can keep in its state.

use framelock::math::{Aabb, Angle, Fixed, OrientedBox, Ray, Rotation, Sphere, Vec3};
use framelock::rewind::{History, Pose, Shot};
use framelock::{Entities, FrameNumber, LeaveReason, Presence, Rng, Seat, Sight, ViewTime};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::wire::{decode, encode};

/// Its name, bytes and JSON. Both forms must also read back as what was written.
fn line<T: Serialize + DeserializeOwned>(name: &str, value: T) -> String {
    let (bytes, text) = (encode(&value), serde_json::to_string(&value).unwrap());
    assert_eq!(encode(&decode::<T>(&bytes)), bytes, "{name}");
    assert_eq!(encode(&serde_json::from_str::<T>(&text).unwrap()), bytes, "{name}");
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{name} {hex} {text}\n")
}

/// A line for each value, with its binary and its text form.
pub fn values() -> String {
    let mut rng = Rng::new(42, 54);
    let third = Fixed::from_ratio(1, 3);
    let edges = [Fixed::MIN, -Fixed::HALF, Fixed::EPSILON, third, Fixed::HALF * 5, Fixed::MAX];
    let (center, half_extents) = (Vec3::from_ints(5, 0, 1) * third, Vec3::from_ints(1, 2, 3));
    let rotation = Rotation::from_yaw_pitch(rng.angle(), Angle::from_degrees(10));
    let (ray, pose) = (Ray::new(Vec3::from_ints(-9, 0, 0), Vec3::X), Pose::new(center, rotation));
    let mut history = History::new([half_extents]);
    (0..3).for_each(|frame| history.record(FrameNumber(frame), [pose]));
    let time = ViewTime::new(FrameNumber(1), 128);
    let shot = |ray| Shot::new(ray, time, FrameNumber(2)).trace([(Seat(1), &history)]);
    let mut entities = Entities::new();
    let [first, second] = ['a', 'b'].map(|value| entities.insert(value));
    entities.remove(first);
    [
        line("Rng", rng),
        line("Fixed", edges),
        line("Fixed-rounded", edges.map(|it| [it.floor(), it.ceil(), it.round()])),
        line("Fixed-divided", edges.map(|it| [it / third, -third / it, it * -3])),
        line("Angle", [Angle::from_degrees(60), Angle::from_radians(third)]),
        line("Vec2", center.xy()),
        line("Vec3", center),
        line("Rotation", rotation),
        line("Ray", ray),
        line("Aabb", Aabb::around(center, half_extents)),
        line("OrientedBox", OrientedBox { center, rotation, half_extents }),
        line("Sphere", Sphere { center, radius: third }),
        line("Pose", pose),
        line("Trace", [shot(ray), shot(Ray::new(ray.origin(), Vec3::Y))]),
        line("History", history.clone()),
        line("EntityId", second),
        line("Entities", entities),
        line("Sight", Sight::at(time)),
        line("Presence", [Presence::Live, Presence::Left(LeaveReason::TimedOut)]),
    ]
    .concat()
}
