//! What a shot was tested against, for a debug view.

use super::{History, Miss, Shot};
use crate::draw::{Canvas, Color};
use crate::math::{Angle, Fixed, OrientedBox, Vec2, Vec3};
use crate::{FrameNumber, Seat, ViewTime};

/// How far the ray of a shot with no limit is shown, past its target if there is one.
const OVERSHOOT: Fixed = Fixed::from_int(20);
/// More of a history's frames would be drawn as a smear.
const DRAWN_FRAMES: usize = 12;
const HIT: Color = Color::rgb(0x3ddc84);
const MISS: Color = Color::rgb(0xff5c5c);
const HISTORY: Color = Color::rgb(0x8fa3bf).with_opacity(120);
const PRESENT: Color = Color::rgb(0xffffff);

/// A shot that [`Events::review`](crate::Events::review) was told of, with the boxes of one
/// target: the one that it hit, or else the nearest to its ray. With no target they are empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "ShotDebugInfo")]
pub struct Review {
    /// Whose shot it was.
    pub shooter: Seat,
    /// The frame whose step judged it.
    pub frame: FrameNumber,
    /// The moment that the shooter saw.
    pub time: ViewTime,
    /// Where the ray began and ended.
    pub ray: [Vec3; 2],
    /// Why it missed; `None` for a hit.
    pub miss: Option<Miss>,
    /// The target at that moment.
    pub rewound: Vec<OrientedBox>,
    /// The target in each recorded frame. The last is where it was when the shot was judged.
    pub history: Vec<Vec<OrientedBox>>,
}

impl Review {
    pub(crate) fn new<const BOXES: usize>(
        shooter: Seat,
        shot: &Shot,
        targets: Vec<&History<BOXES>>,
    ) -> Self {
        let Shot { ray, time, now, max_distance, .. } = *shot;
        let result = shot.trace(targets.iter().map(|&it| (it, it))).result;
        let along = |place: Vec3| (place - ray.origin()).dot(ray.direction()).max(Fixed::ZERO);
        let places = targets.iter().filter_map(|&target| {
            let boxes = target.boxes_at(time).or_else(|| Some(target.recorded().last()?.1))?;
            Some((target, boxes[0].center))
        });
        let nearest =
            places.min_by_key(|&(_, at)| at.distance(ray.at(along(at).min(max_distance))));
        let (target, length) = match result {
            Ok(hit) => (Some(hit.key), hit.distance),
            Err(_) if max_distance < Fixed::MAX => (nearest.map(|it| it.0), max_distance),
            Err(_) => {
                (nearest.map(|it| it.0), nearest.map_or(Fixed::ZERO, |it| along(it.1)) + OVERSHOOT)
            }
        };
        let rewound = shot.rewound(target.map(|it| ((), it))).flat_map(|(_, boxes)| boxes);
        let history = target.into_iter().flat_map(History::recorded);
        Self {
            shooter,
            frame: now,
            time,
            ray: [ray.origin(), ray.at(length)],
            miss: result.err(),
            rewound: rewound.collect(),
            history: history.map(|(_, boxes)| boxes.into()).collect(),
        }
    }

    /// Draws it from above: the history in gray, the rewound boxes and the ray in green for a hit
    /// and red for a miss, and in white where the target was by then.
    pub fn draw(&self, canvas: &mut Canvas) {
        let verdict = if self.miss.is_none() { HIT } else { MISS };
        let step = self.history.len().div_ceil(DRAWN_FRAMES).max(1);
        for (center, half, angle) in self.history.iter().step_by(step).flatten().map(footprint) {
            canvas.outline(center, half, angle, HISTORY);
        }
        for (center, half, angle) in self.history.last().into_iter().flatten().map(footprint) {
            canvas.outline(center, half, angle, PRESENT);
        }
        for (center, half, angle) in self.rewound.iter().map(footprint) {
            canvas.rectangle(center, half, angle, verdict.with_opacity(80));
            canvas.outline(center, half, angle, verdict);
        }
        canvas.line(self.ray[0].xy(), self.ray[1].xy(), Fixed::ZERO, verdict);
        canvas.circle(self.ray[0].xy(), self.ray[0].distance(self.ray[1]) / 100, verdict);
    }
}

/// Exact for an upright box, and a rectangle around one that leans.
fn footprint(solid: &OrientedBox) -> (Vec2, Vec2, Angle) {
    let angle = solid.rotation.yaw();
    let corners = solid.corners().map(|corner| (corner - solid.center).xy().rotate(-angle));
    let widen = |half: Vec2, it: Vec2| Vec2::new(half.x.max(it.x), half.y.max(it.y));
    (solid.center.xy(), corners.into_iter().fold(Vec2::ZERO, widen), angle)
}
