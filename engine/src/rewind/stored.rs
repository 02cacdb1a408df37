//! A history's serialized form: oldest frame first, wherever the ring happens to start.

use std::collections::VecDeque;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::history::{History, MAX_FRAMES, Sample};
use super::pose::PackedPose;
use super::track;
use crate::FrameNumber;
use crate::math::Vec3;

#[derive(Serialize, Deserialize)]
#[serde(rename = "History")]
struct Stored {
    half_extents: Vec<Vec3>,
    capacity: u32,
    oldest: FrameNumber,
    frames: u32,
    /// The teleport marks, then each box's three center and four rotation coordinates.
    #[serde(with = "serde_bytes")]
    tracks: Vec<u8>,
}

impl<const BOXES: usize> Serialize for History<BOXES> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = Stored {
            half_extents: self.half_extents.to_vec(),
            capacity: self.capacity,
            oldest: self.oldest,
            frames: self.samples.len() as u32,
            tracks: write_samples(&self.samples),
        };
        stored.serialize(serializer)
    }
}

impl<'de, const BOXES: usize> Deserialize<'de> for History<BOXES> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        restore(Stored::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

fn restore<const BOXES: usize>(stored: Stored) -> Result<History<BOXES>, &'static str> {
    let Stored { half_extents, capacity, oldest, frames, tracks } = stored;
    let Ok(half_extents) = half_extents.try_into() else {
        return Err("a pose history has the wrong number of boxes");
    };
    if !(1..=MAX_FRAMES).contains(&capacity) || frames > capacity {
        return Err("a pose history has an impossible length");
    }
    let frames_exist = match frames {
        0 => oldest == FrameNumber(0),
        _ => oldest.0.checked_add(frames - 1).is_some(),
    };
    if !frames_exist {
        return Err("a pose history starts at an impossible frame");
    }
    let samples = read_samples(&tracks, frames as usize).ok_or("a pose history is damaged")?;
    Ok(History { oldest, samples, ..History::with_frames(half_extents, capacity) })
}

fn write_samples<const BOXES: usize>(samples: &VecDeque<Sample<BOXES>>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(8 * BOXES * samples.len());
    let mut values = Vec::with_capacity(samples.len());
    let mut write = |values: &mut Vec<i32>| {
        track::write(values, &mut bytes);
        values.clear();
    };
    values.extend(samples.iter().map(|sample| i32::from(sample.teleports)));
    write(&mut values);
    for index in 0..BOXES {
        let poses = || samples.iter().map(|sample| &sample.poses[index]);
        for axis in 0..3 {
            values.extend(poses().map(|pose| pose.center[axis]));
            write(&mut values);
        }
        for axis in 0..4 {
            values.extend(poses().map(|pose| i32::from(pose.rotation[axis])));
            write(&mut values);
        }
    }
    bytes
}

fn read_samples<const BOXES: usize>(
    mut bytes: &[u8],
    frames: usize,
) -> Option<VecDeque<Sample<BOXES>>> {
    let mut samples: VecDeque<_> = track::read(&mut bytes, frames)?
        .into_iter()
        .map(|mark| Sample { poses: [PackedPose::default(); BOXES], teleports: mark != 0 })
        .collect();
    for index in 0..BOXES {
        for axis in 0..3 {
            for (sample, value) in samples.iter_mut().zip(track::read(&mut bytes, frames)?) {
                sample.poses[index].center[axis] = value;
            }
        }
        for axis in 0..4 {
            for (sample, value) in samples.iter_mut().zip(track::read(&mut bytes, frames)?) {
                sample.poses[index].rotation[axis] = value.try_into().ok()?;
            }
        }
    }
    bytes.is_empty().then_some(samples)
}
