//! Collide and slide, in 2D and in 3D.

use framelock::math::{Fixed, Vec3};

/// The gap that a controller keeps between a body and what it touches: 1/1024 of a unit.
pub const SKIN: Fixed = Fixed::from_ratio(1, 1024);
/// The furthest that a controller moves a body in one call. A longer motion is shortened.
pub const MAX_MOTION: Fixed = Fixed::from_int(1024);

/// A body this near to a surface touches it. The excess over the skin covers rounding.
const TOUCHING: Fixed = Fixed::from_bits(SKIN.to_bits() + 32);
/// Surfaces that one motion may meet. The body stops at the last.
const MAX_SLIDES: usize = 8;
/// Surfaces that steer a motion at once. Further ones still stop it.
const MAX_NORMALS: usize = 16;
/// Tries to leave what the body overlaps.
const MAX_PUSHES: usize = 8;
/// Steps toward one solid. The body stops where the last one ends, which is short of it.
const MAX_APPROACHES: usize = 32;

/// How far a body is from a solid, and the direction away from it.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    /// Negative if they overlap.
    pub(super) distance: Fixed,
    pub(super) normal: Vec3,
}

impl Gap {
    pub(super) fn is_touching(self) -> bool {
        self.distance <= TOUCHING
    }
}

/// Something convex in a body's way.
pub(super) trait Solid {
    /// The gap when the body is at `position`.
    fn gap(&self, position: Vec3) -> Gap;
}

/// Moves a body out of what it overlaps. Where there is no room, it stays as it is.
pub(super) fn push_out(solids: &[impl Solid], start: Vec3) -> Vec3 {
    let (mut position, mut best) = (start, (Fixed::MIN, start));
    for _ in 0..=MAX_PUSHES {
        let gaps = solids.iter().map(|solid| solid.gap(position));
        let Some(worst) = gaps.min_by_key(|gap| gap.distance).filter(|it| it.distance < SKIN / 2)
        else {
            return position;
        };
        if worst.distance > best.0 {
            best = (worst.distance, position);
        }
        position += worst.normal * (SKIN - worst.distance);
    }
    best.1
}

/// Moves a body by `motion` until it touches something. Also gives the share of the motion that
/// is left.
pub(super) fn advance(solids: &[impl Solid], from: Vec3, motion: Vec3) -> (Vec3, Fixed) {
    if motion == Vec3::ZERO {
        return (from, Fixed::ZERO);
    }
    let (direction, length) = (motion.normalize(), motion.length());
    let mut free = length;
    for solid in solids {
        free = free_distance(solid, from, (motion, direction), free);
    }
    match free < length {
        true => (from + direction * free, (length - free) / length),
        false => (from + motion, Fixed::ZERO),
    }
}

/// Newton's method on the gap. Along a line, the gap to a convex solid is a convex function, so a
/// step can never pass the first touch.
fn free_distance(
    solid: &impl Solid,
    from: Vec3,
    (motion, direction): (Vec3, Vec3),
    limit: Fixed,
) -> Fixed {
    let mut travelled = Fixed::ZERO;
    for _ in 0..MAX_APPROACHES {
        let gap = solid.gap(from + direction * travelled);
        if !enters(motion, gap.normal) {
            return limit;
        }
        if gap.is_touching() {
            break;
        }
        travelled += (gap.distance - SKIN) / (-gap.normal.dot(direction)).max(Fixed::EPSILON);
        if travelled >= limit {
            return limit;
        }
    }
    travelled
}

/// Moves a body by `motion`. Wherever it touches surfaces, `redirect` is given their normals and
/// what is left of the motion, and gives the motion to go on with.
pub(super) fn slide(
    solids: &[impl Solid],
    from: Vec3,
    motion: Vec3,
    mut redirect: impl FnMut(Vec3, &mut Vec<Vec3>) -> Vec3,
) -> Vec3 {
    let (mut position, mut wanted, mut normals) = (from, motion, Vec::new());
    for _ in 0..MAX_SLIDES {
        if wanted == Vec3::ZERO {
            break;
        }
        normals.clear();
        for gap in solids.iter().map(|it| it.gap(position)).filter(|it| it.is_touching()) {
            if normals.len() < MAX_NORMALS && !normals.contains(&gap.normal) {
                normals.push(gap.normal);
            }
        }
        let left;
        (position, left) = advance(solids, position, redirect(wanted, &mut normals));
        wanted *= left;
    }
    position
}

/// What is left of `motion` along the surfaces with these normals: along one of them, along the
/// crease of two, or nothing.
pub(super) fn clip(motion: Vec3, normals: &[Vec3]) -> Vec3 {
    let is_free = |motion: &Vec3| !normals.iter().any(|&normal| enters(*motion, normal));
    if is_free(&motion) {
        return motion;
    }
    let blocking = normals.iter().filter(|&&normal| enters(motion, normal));
    let mut along_one = blocking.map(|&normal| motion - normal * motion.dot(normal));
    along_one.find(is_free).unwrap_or_else(|| {
        let pairs =
            (0..normals.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        let creases =
            pairs.map(|(first, second)| normals[first].cross(normals[second]).normalize());
        let along_two = creases.map(|crease| crease * motion.dot(crease)).filter(is_free);
        along_two.max_by_key(|along| along.dot(motion)).unwrap_or_default()
    })
}

/// Whether `motion` leads into a surface by more than the rounding of a clipped motion can.
pub(super) fn enters(motion: Vec3, normal: Vec3) -> bool {
    let size = motion.x.abs() + motion.y.abs() + motion.z.abs();
    motion.dot(normal) < -Fixed::from_bits(16 + (size.to_bits() >> 29))
}
