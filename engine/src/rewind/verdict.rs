//! Why a shot missed, and whom: what a debug view says beyond the trace's own result.

use std::borrow::Cow;

use super::{Miss, Shot};
use crate::Seat;
use crate::math::{Angle, Fixed, OrientedBox, Ray, Vec2};

/// The tangent of the angle, about 18°, beyond which a shot was not meant for a target.
const WIDEST_MISS: Fixed = Fixed::from_ratio(1, 3);

/// What a shot was aimed at, as a debug view names it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The player in this seat.
    Seat(Seat),
    /// Anything else, as words that fit in a sentence, such as "a barrel".
    Named(Cow<'static, str>),
}

impl From<Seat> for Target {
    fn from(seat: Seat) -> Self {
        Self::Seat(seat)
    }
}

impl From<&'static str> for Target {
    fn from(name: &'static str) -> Self {
        Self::Named(name.into())
    }
}

impl From<String> for Target {
    fn from(name: String) -> Self {
        Self::Named(name.into())
    }
}

/// What came of a shot. Z is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It hit.
    Hit,
    /// Seen from above it crossed the target, but it was too high by this much.
    Over(Fixed),
    /// The same, too low.
    Under(Fixed),
    /// It passed to one side of the target, by this much.
    Wide(Fixed),
    /// A [wall](Shot::wall_at) stopped it short of the target.
    Blocked,
    /// Its range ended short of the target.
    OutOfRange,
    /// One of those two. The game gave only a [`max_distance`](Shot::max_distance), so it is not
    /// known which.
    OutOfReach,
    /// It would have hit, but the target's history had been [cleared](super::History::clear) since.
    Gone,
    /// No target was near its line at the view time.
    NoTarget,
    /// See [`Miss::TooOld`].
    TooOld,
    /// See [`Miss::Future`].
    Future,
}

/// How a ray that missed came by one target. Of several, the least is the one it was meant for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Approach {
    /// It meets a box of a target that is gone, at this distance.
    Met(Fixed),
    /// It crossed a box's footprint, or passed a box by less than the box's own size. The first
    /// number is the second, the gap, times the distance: what it came by first is the likelier aim.
    Near(Fixed, Fixed, Side),
    /// It would have, at this distance, if it had got so far.
    Short(Fixed),
    /// The tangent of the angle by which it was off, and the gap.
    Off(Fixed, Fixed),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    Over,
    Under,
    Beside,
}

impl Approach {
    /// `None` if the target is nowhere near the ray.
    pub(super) fn to(boxes: &[OrientedBox], shot: &Shot) -> Option<Self> {
        let all = boxes.iter().filter_map(|solid| Self::to_box(solid, &shot.ray, shot.reach()));
        // A ray that is drawn through one of the boxes needs that explained first.
        all.min_by_key(|&it| {
            (!matches!(it, Self::Met(_) | Self::Near(_, _, Side::Over | Side::Under)), it)
        })
    }

    fn to_box(solid: &OrientedBox, ray: &Ray, reach: Fixed) -> Option<Self> {
        if let Some(distance) = ray.hit_box(solid).filter(|&distance| distance <= reach) {
            return Some(Self::Met(distance));
        }
        let footprint = Footprint::of(solid);
        if let Some([enters, leaves]) = footprint.crossing(ray) {
            let [a, b] = [enters, leaves.min(reach)].map(|distance| ray.at(distance).z);
            return Some(match (a.min(b) - footprint.top, footprint.bottom - a.max(b)) {
                _ if enters > reach => Self::Short(enters),
                (over, _) if over > Fixed::ZERO => Self::Near(over * enters, over, Side::Over),
                (_, under) if under > Fixed::ZERO => Self::Near(under * enters, under, Side::Under),
                // A box that leans does not fill its footprint.
                _ => Self::Near(Fixed::ZERO, Fixed::ZERO, Side::Beside),
            });
        }
        let level = ray.direction().xy();
        let (heading, reach) = (level.normalize(), reach * level.length());
        let corners = solid.corners().map(|corner| (corner - ray.origin()).xy());
        let ahead = corners.iter().map(|&it| (it.dot(heading), it.cross(heading).abs()));
        let ahead = ahead.filter(|&(along, _)| along > Fixed::ZERO);
        let nearest = ahead.clone().map(|(along, _)| along).min()?;
        let (along, gap) = ahead.min_by_key(|&(_, aside)| aside)?;
        match gap <= footprint.half.length() {
            true if nearest <= reach => Some(Self::Near(gap * nearest, gap, Side::Beside)),
            true => Some(Self::Short(nearest)),
            false => (gap / along <= WIDEST_MISS).then_some(Self::Off(gap / along, gap)),
        }
    }

    /// The verdict on a shot that missed for this cause, and came by its target so.
    pub(super) fn verdict(approach: Option<Self>, miss: Miss, shot: &Shot) -> Verdict {
        match (miss, approach) {
            (Miss::TooOld, _) => Verdict::TooOld,
            (Miss::Future, _) => Verdict::Future,
            (_, None) => Verdict::NoTarget,
            (_, Some(Self::Met(_))) => Verdict::Gone,
            (_, Some(Self::Near(_, gap, Side::Over))) => Verdict::Over(gap),
            (_, Some(Self::Near(_, gap, Side::Under))) => Verdict::Under(gap),
            (_, Some(Self::Near(_, gap, Side::Beside) | Self::Off(_, gap))) => Verdict::Wide(gap),
            (_, Some(Self::Short(_))) => match shot.wall {
                Some(wall) if wall < shot.max_distance => Verdict::Blocked,
                Some(_) => Verdict::OutOfRange,
                None => Verdict::OutOfReach,
            },
        }
    }
}

/// A box from above, with its height. It is exact for an upright box, and encloses one that leans.
pub(super) struct Footprint {
    pub(super) center: Vec2,
    pub(super) half: Vec2,
    pub(super) angle: Angle,
    pub(super) bottom: Fixed,
    pub(super) top: Fixed,
}

impl Footprint {
    pub(super) fn of(solid: &OrientedBox) -> Self {
        let (angle, center) = (solid.rotation.yaw(), solid.center);
        let corners = solid.corners().map(|corner| corner - center);
        let widen = |half: Vec2, it: Vec2| Vec2::new(half.x.max(it.x), half.y.max(it.y));
        let half = corners.iter().map(|it| it.xy().rotate(-angle)).fold(Vec2::ZERO, widen);
        let up = corners.iter().map(|it| it.z).fold(Fixed::ZERO, Ord::max);
        Self { center: center.xy(), half, angle, bottom: center.z - up, top: center.z + up }
    }

    /// The distances along a ray of any length between which it is above, in or below the box.
    pub(super) fn crossing(&self, ray: &Ray) -> Option<[Fixed; 2]> {
        let [start, rate] = [ray.origin().xy() - self.center, ray.direction().xy()]
            .map(|it| it.rotate(-self.angle));
        let (mut enters, mut leaves) = (Fixed::ZERO, Fixed::MAX);
        for (start, rate, half) in [(start.x, rate.x, self.half.x), (start.y, rate.y, self.half.y)]
        {
            if rate != Fixed::ZERO {
                let [a, b] = [-half, half].map(|side| (side - start) / rate);
                (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
            } else if start.abs() > half {
                return None;
            }
        }
        (enters <= leaves).then_some([enters, leaves])
    }
}
