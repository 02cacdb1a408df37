//! A polygon around a shape, for what cannot work with curves.

use framelock::math::{Angle, Fixed, Vec2};

use super::Shape;

/// How many sides may stand for a full circle.
const SIDES: [u64; 6] = [4, 8, 12, 24, 48, 96];

/// The corners, counterclockwise, of a polygon that holds all within `margin` of `shape`.
///
/// Its sides touch the curves from outside. Its corners stand off by at most `tolerance`, or by a
/// 1,800th of the curve's radius if that is more.
pub(crate) fn around(shape: &Shape, margin: Fixed, tolerance: Fixed) -> Vec<Vec2> {
    let radius = shape.radius() + margin;
    let half_turn = |arc: u64, sides: u64| Angle::from_bits((arc / (2 * sides)) as u32);
    let is_close = |sides: &u64| radius / half_turn(1 << 32, *sides).cos() - radius <= tolerance;
    let in_circle = SIDES.into_iter().find(is_close).unwrap_or(SIDES[SIDES.len() - 1]);

    let corners = shape.corners();
    let mut outline = Vec::new();
    let mut before = corners[corners.len() - 1].normal.to_vec2().angle();
    for corner in corners {
        let after = corner.normal.to_vec2().angle();
        let arc = match u64::from((after - before).to_bits()) {
            _ if corners.len() == 1 => 1 << 32,
            // Rounding can make the slightest turn seem to go backward.
            arc if arc > 3 << 30 => 0,
            arc => arc,
        };
        // A right angle that is a step too wide gets no further side.
        let sides = (arc.saturating_sub(16) * in_circle).div_ceil(1 << 32).max(1);
        let half = half_turn(arc, sides);
        let reach = radius / half.cos();
        outline.extend((0..sides as i32).map(|side| {
            shape.position()
                + corner.point
                + Vec2::from_angle(before + half * (2 * side + 1)) * reach
        }));
        before = after;
    }
    outline
}
