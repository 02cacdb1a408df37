//! Hit rewind. Vectors and rotations travel as their bits; `rewind.ts` documents the rest.

use framelock::math::{Angle, Fixed, Ray, Rotation, Vec3};
use framelock::rewind::{self, Hit, Miss, Pose};
use framelock::{FrameNumber, ViewTime};
use framelock_foreign::{rotation_from_bits, rotation_to_bits};
use wasm_bindgen::prelude::*;

use crate::error;
use crate::rules::camel_case;

#[wasm_bindgen]
pub struct History(framelock_foreign::History);

/// A shot, with its verdicts on the targets so far.
#[wasm_bindgen]
pub struct Shot(rewind::Shot, Vec<Result<Hit<u32>, Miss>>);

fn vectors(bits: &[i64]) -> impl Iterator<Item = Vec3> {
    bits.as_chunks()
        .0
        .iter()
        .map(|it: &[i64; 3]| it.map(Fixed::from_bits))
        .map(|[x, y, z]| Vec3::new(x, y, z))
}

fn vector(bits: &[i64]) -> Vec3 {
    vectors(bits).next().unwrap_or_default()
}

fn rotation(bits: &[i32]) -> Result<Rotation, JsError> {
    rotation_from_bits(bits.try_into()?).map_err(error)
}

#[wasm_bindgen]
impl History {
    pub fn create(half_extents: &[i64], frames: u32) -> Result<Self, JsError> {
        framelock_foreign::History::new(&Vec::from_iter(vectors(half_extents)), frames)
            .map(Self)
            .map_err(error)
    }

    /// It takes as many bytes as `encode` gives.
    pub fn decode(bytes: &[u8]) -> Result<Self, JsError> {
        let (read, rest) = framelock_foreign::History::decode(bytes)
            .ok_or_else(|| error("a history is damaged"))?;
        let read = Self(read);
        (read.encode().len() + rest.len() == bytes.len())
            .then_some(read)
            .ok_or_else(|| error("a history is damaged"))
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.encode(&mut bytes);
        bytes
    }

    pub fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn record(
        &mut self,
        frame: u32,
        centers: &[i64],
        rotations: &[i32],
    ) -> Result<(), JsError> {
        let poses = vectors(centers)
            .zip(rotations.chunks(4))
            .map(|(center, it)| Ok(Pose::new(center, rotation(it)?)));
        self.0
            .record(FrameNumber(frame), &poses.collect::<Result<Vec<_>, JsError>>()?)
            .map_err(error)
    }

    pub fn teleport(&mut self) {
        self.0.teleport();
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[wasm_bindgen]
impl Shot {
    pub fn create(
        origin: &[i64],
        direction: &[i64],
        time: u32,
        now: u32,
        range: i64,
        max_rewind: u32,
    ) -> Self {
        let (ray, time) = (
            Ray::new(vector(origin), vector(direction)),
            ViewTime::new(FrameNumber(time >> 8), time as u8),
        );
        Self(
            rewind::Shot::new(ray, time, FrameNumber(now))
                .max_distance(Fixed::from_bits(range))
                .max_rewind(max_rewind),
            Vec::new(),
        )
    }

    pub fn add_target(&mut self, target: &History, key: u32) {
        self.1.push(target.0.trace(&self.0, key));
    }

    /// Why it missed; or else the target, the box, the distance and the point.
    pub fn finish(self) -> Vec<JsValue> {
        match framelock_foreign::History::nearest(&self.0, self.1) {
            Ok(Hit { key, box_index, distance, point, .. }) => {
                let numbers = [distance, point.x, point.y, point.z].map(|it| it.to_bits().into());
                [key.into(), box_index.into()].into_iter().chain(numbers).collect()
            }
            Err(miss) => vec![camel_case(&format!("{miss:?}")).into()],
        }
    }
}

#[wasm_bindgen]
pub fn rotation_from_yaw(yaw: u32) -> Vec<i32> {
    rotation_to_bits(Rotation::from_yaw(Angle::from_bits(yaw))).into()
}

#[wasm_bindgen]
pub fn rotation_from_axis_angle(axis: &[i64], turn: u32) -> Vec<i32> {
    rotation_to_bits(Rotation::from_axis_angle(vector(axis), Angle::from_bits(turn))).into()
}

#[wasm_bindgen]
pub fn rotation_mul(a: &[i32], b: &[i32]) -> Result<Vec<i32>, JsError> {
    Ok(rotation_to_bits(rotation(a)? * rotation(b)?).into())
}

#[wasm_bindgen]
pub fn rotation_rotate(by: &[i32], bits: &[i64]) -> Result<Vec<i64>, JsError> {
    let Vec3 { x, y, z } = rotation(by)?.rotate(vector(bits));
    Ok([x, y, z].map(Fixed::to_bits).into())
}
