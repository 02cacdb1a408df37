//! What a shot was tested against, for a debug view.

use std::borrow::Cow;

use super::verdict::{Approach, Footprint};
use super::{History, Miss, RecentHits, Shot, Target, Verdict};
use crate::draw::{Canvas, Color};
use crate::math::{Angle, Fixed, OrientedBox, Ray, Vec2, Vec3};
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
/// target: the one that it hit, or else the one that it came nearest to. With no target they are
/// empty.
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
    /// The trace's cause for a miss; `None` for a hit.
    pub miss: Option<Miss>,
    /// That cause in detail.
    pub verdict: Verdict,
    /// The target, if there is one. It is "a target" unless the game
    /// [names it](crate::Events::review_named).
    pub target: Option<Target>,
    /// The name of the box that it hit, if the target has several or the game names it.
    pub part: Option<Cow<'static, str>>,
    /// The target at that moment.
    pub rewound: Vec<OrientedBox>,
    /// The target in each recorded frame. The last is where it was when the shot was judged.
    pub history: Vec<Vec<OrientedBox>>,
}

impl Review {
    pub(crate) fn new<const BOXES: usize>(
        shooter: Seat,
        shot: &Shot,
        targets: &[(Target, &History<BOXES>)],
        parts: Option<[&'static str; BOXES]>,
        recent_hits: &mut RecentHits,
    ) -> Self {
        let result = shot.trace(targets.iter().map(|it| (it, it.1))).result;
        let seen = |(name, history): &(Target, &History<BOXES>)| {
            let boxes = history.boxes_at(shot.time).map(Vec::from);
            boxes.or_else(|| recent_hits.boxes_at(name, shot.time))
        };
        let (target, verdict) = match result {
            Ok(hit) => (Some(hit.key), Verdict::Hit),
            Err(miss) => {
                let approaches = targets.iter().filter_map(|target| {
                    // For a view time that was refused, the present must do to guess the target.
                    let newest =
                        || target.1.recorded().last().filter(|_| miss != Miss::NothingInPath);
                    let boxes = seen(target).or_else(|| Some(newest()?.1.into()))?;
                    Some((Approach::to(&boxes, shot)?, target))
                });
                let (approach, target) = approaches.min_by_key(|&(approach, _)| approach).unzip();
                (target, Approach::verdict(approach, miss, shot))
            }
        };
        let is_refused = matches!(verdict, Verdict::TooOld | Verdict::Future);
        let rewound = target.filter(|_| !is_refused).and_then(seen).unwrap_or_default();
        let recorded = target.into_iter().flat_map(|(_, history)| history.recorded());
        let origin = shot.ray.origin();
        let length = match result {
            Ok(hit) => hit.distance,
            Err(_) if shot.reach() < Fixed::MAX => shot.reach(),
            Err(_) => {
                rewound.first().map_or(Fixed::ZERO, |it| it.center.distance(origin)) + OVERSHOOT
            }
        };
        let part = result.ok().and_then(|hit| match parts {
            Some(parts) => {
                recent_hits.add(&hit.key.0, hit.key.1);
                Some(parts[usize::from(hit.box_index)].into())
            }
            None => (BOXES > 1).then(|| format!("box {}", hit.box_index).into()),
        });
        Self {
            shooter,
            frame: shot.now,
            time: shot.time,
            ray: [origin, shot.ray.at(length)],
            miss: result.err(),
            verdict,
            target: target.map(|(name, _)| name.clone()),
            part,
            rewound,
            history: recorded.map(|(_, boxes)| boxes.into()).collect(),
        }
    }

    /// A shot that the game judged by itself, in the present.
    pub(crate) fn reported(
        (shooter, frame): (Seat, FrameNumber),
        ray: [Vec3; 2],
        target: Option<Target>,
        verdict: Verdict,
    ) -> Self {
        let miss = match verdict {
            Verdict::Hit => None,
            Verdict::TooOld => Some(Miss::TooOld),
            Verdict::Future => Some(Miss::Future),
            _ => Some(Miss::NothingInPath),
        };
        let (time, (part, rewound, history)) = (ViewTime::new(frame, 0), Default::default());
        Self { shooter, frame, time, ray, miss, verdict, target, part, rewound, history }
    }

    /// The verdict as a sentence with no full stop, such as "ada shoots over bo, by 0.25". `name`
    /// gives a player's.
    pub fn describe(&self, name: &dyn Fn(Seat) -> String) -> String {
        let target = self.target.as_ref().map(|target| match target {
            Target::Seat(seat) => name(*seat),
            Target::Named(words) => words.to_string(),
        });
        let at = target.as_ref().map_or(String::new(), |it| format!(" at {it}"));
        let whom = target.as_deref().unwrap_or("a target");
        let by = |gap: Fixed| match gap.to_f64() {
            ..0.01 => "by less than 0.01".to_owned(),
            gap => format!("by {gap:.2}"),
        };
        let rest = match (self.verdict, &self.part) {
            (Verdict::Hit, Some(part)) => format!("hits {whom} ({part})"),
            (Verdict::Hit, None) => format!("hits {whom}"),
            (Verdict::Over(gap), _) => format!("shoots over {whom}, {}", by(gap)),
            (Verdict::Under(gap), _) => format!("shoots under {whom}, {}", by(gap)),
            (Verdict::Wide(gap), _) => format!("shoots wide of {whom}, {}", by(gap)),
            (Verdict::Blocked, _) => format!("shoots{at}, and a wall stops the shot"),
            (Verdict::OutOfRange, _) => format!("shoots{at}, and the shot runs out of range"),
            (Verdict::OutOfReach, _) => {
                format!("shoots{at}, and a wall or the range ends the shot")
            }
            (Verdict::Gone, _) => {
                format!("shoots{at}, who has died since the moment that they saw")
            }
            (Verdict::NoTarget, _) => "shoots where nobody is".to_owned(),
            (Verdict::TooOld, _) => {
                format!("shoots{at}, but what they saw is too old to rewind to")
            }
            (Verdict::Future, _) => format!("shoots{at}, but the view time is in the future"),
        };
        format!("{} {rest}", name(self.shooter))
    }

    /// Draws it from above: the history in gray, the rewound boxes and the ray in green for a hit
    /// and red for a miss, and in white where the target was by then.
    pub fn draw(&self, canvas: &mut Canvas) {
        let step = self.history.len().div_ceil(DRAWN_FRAMES).max(1);
        for it in self.history.iter().step_by(step).flatten().map(Footprint::of) {
            canvas.outline(it.center, it.half, it.angle, HISTORY);
        }
        for it in self.history.last().into_iter().flatten().map(Footprint::of) {
            canvas.outline(it.center, it.half, it.angle, PRESENT);
        }
        for it in self.rewound.iter().map(Footprint::of) {
            self.draw_box(canvas, it.center, it.half, it.angle);
        }
        canvas.line(self.ray[0].xy(), self.ray[1].xy(), Fixed::ZERO, self.color());
        canvas.circle(self.ray[0].xy(), self.ray[0].distance(self.ray[1]) / 100, self.color());
    }

    /// Draws it from the side, if height decided it: a cut through the rewound boxes along the ray,
    /// which comes from the left. Y is the height.
    pub fn draw_from_side(&self, canvas: &mut Canvas) {
        let (Verdict::Over(_) | Verdict::Under(_), [from, to]) = (self.verdict, self.ray) else {
            return;
        };
        let ray = Ray::new(from, to - from);
        let point = |distance: Fixed| {
            Vec2::new((ray.at(distance) - from).xy().length(), ray.at(distance).z)
        };
        let (mut first, mut last) = (Fixed::MAX, Fixed::ZERO);
        for it in self.rewound.iter().map(Footprint::of) {
            let Some([enters, leaves]) = it.crossing(&ray) else { continue };
            let margin = it.half.length();
            (first, last) = (first.min(enters - margin), last.max(leaves + margin));
            let low = Vec2::new(point(enters).x, it.bottom);
            let half = (Vec2::new(point(leaves).x, it.top) - low) * Fixed::HALF;
            self.draw_box(canvas, low + half, half, Angle::ZERO);
        }
        let ends = [first, last].map(|it| point(it.clamp(Fixed::ZERO, from.distance(to))));
        canvas.line(ends[0], ends[1], Fixed::ZERO, self.color());
    }

    fn draw_box(&self, canvas: &mut Canvas, center: Vec2, half: Vec2, angle: Angle) {
        canvas.rectangle(center, half, angle, self.color().with_opacity(80));
        canvas.outline(center, half, angle, self.color());
    }

    fn color(&self) -> Color {
        if self.miss.is_none() { HIT } else { MISS }
    }
}
