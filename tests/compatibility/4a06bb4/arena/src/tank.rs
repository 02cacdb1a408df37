//! One tank: how it drives, and the boxes in which it can be hit.

use framelock::math::{Angle, Fixed, Rotation, Vec2, Vec3};
use framelock::rewind::{DEFAULT_FRAMES, History, Pose};
use framelock::{FrameNumber, TickRate, ViewTime};
use serde::{Deserialize, Serialize};

use crate::Controls;

pub(crate) const FULL_HEALTH: i32 = 100;
/// The room that a tank needs, from its center.
pub(crate) const RADIUS: Fixed = Fixed::from_ratio(3, 2);

// Each of these is for one second, so the game feels the same at any tick rate.
const SPEED: Fixed = Fixed::from_int(10);
const HULL_DEGREES: Fixed = Fixed::from_int(150);
const TURRET_DEGREES: Fixed = Fixed::from_int(540);

pub(crate) const HULL_HALF: Vec3 = Vec3::new(Fixed::from_ratio(3, 2), Fixed::ONE, Fixed::HALF);
pub(crate) const TURRET_HALF: Vec3 =
    Vec3::new(Fixed::from_ratio(3, 4), Fixed::from_ratio(5, 8), Fixed::from_ratio(3, 8));
const TURRET_HEIGHT: Fixed = Fixed::from_ratio(11, 8);

/// A seat's tank and its score.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tank {
    /// Whether it is on the field.
    pub life: Life,
    /// Where it is.
    pub position: Vec2,
    /// Where its hull points.
    pub heading: Angle,
    /// Where its turret points.
    pub aim: Angle,
    /// From 100 down to 0.
    pub health: i32,
    /// The first frame in which it can fire again.
    pub loaded_at: FrameNumber,
    /// Tanks that it destroyed.
    pub kills: u32,
    /// Times that it was destroyed.
    pub deaths: u32,
    /// Its hull and turret in the last frames. Draw from this, and the screen shows exactly
    /// what a shot is judged against.
    pub history: History<2>,
}

/// Whether a tank is on the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Life {
    /// Off the field. It enters at this frame, or later once its player is live.
    Waiting(FrameNumber),
    /// On the field.
    Alive,
}

/// One of a tank's two boxes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The first box: easy to hit.
    Hull,
    /// The second: small, and it hurts more.
    Turret,
}

/// How far a tank gets in one frame at full stick.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    distance: Fixed,
    hull: Angle,
    turret: Angle,
}

impl Pace {
    pub(crate) fn at(rate: TickRate) -> Self {
        let hz = rate.hz().cast_signed();
        // An angle wraps, so more than half a turn in one frame would come out as less.
        let turn = |degrees: Fixed| Angle::from_fixed_degrees((degrees / hz).min(179.into()));
        Self { distance: SPEED / hz, hull: turn(HULL_DEGREES), turret: turn(TURRET_DEGREES) }
    }
}

impl Tank {
    pub(crate) fn new(rate: TickRate) -> Self {
        // At least a second, which covers a round trip of half a second and the buffers.
        let frames = DEFAULT_FRAMES.max(u16::from(rate).into());
        Self {
            life: Life::Waiting(FrameNumber(0)),
            position: Vec2::ZERO,
            heading: Angle::ZERO,
            aim: Angle::ZERO,
            health: 0,
            loaded_at: FrameNumber(0),
            kills: 0,
            deaths: 0,
            history: History::with_frames([HULL_HALF, TURRET_HALF], frames),
        }
    }

    /// Whether it is on the field.
    pub fn is_alive(&self) -> bool {
        self.life == Life::Alive
    }

    /// Where its shots started at `time`; `None` if it was not on the field then.
    pub fn muzzle_at(&self, time: ViewTime) -> Option<Vec3> {
        self.history.poses_at(time).map(|[_, turret]| turret.center)
    }

    pub(crate) fn enter(&mut self, position: Vec2, heading: Angle) {
        (self.life, self.health) = (Life::Alive, FULL_HEALTH);
        (self.position, self.heading, self.aim) = (position, heading, heading);
    }

    /// Clearing the history is what keeps a shot at this life from hurting the next.
    pub(crate) fn leave(&mut self, until: FrameNumber) {
        (self.life, self.health) = (Life::Waiting(until), 0);
        self.history.clear();
    }

    /// Turns the hull and the turret, and returns how the tank would like to move.
    pub(crate) fn steer(&mut self, controls: &Controls, pace: Pace) -> Vec2 {
        let stick = |value: i8| Fixed::from_ratio(value.max(-127).into(), 127);
        self.heading += pace.hull * stick(controls.steer);
        self.aim = self.aim.turn_toward(Angle::from_u16(controls.aim), pace.turret);
        Vec2::from_angle(self.heading) * (pace.distance * stick(controls.throttle))
    }

    pub(crate) fn record(&mut self, frames: FrameNumber) {
        let pose = |height, yaw| Pose::new(self.position.with_z(height), Rotation::from_yaw(yaw));
        self.history
            .record(frames, [pose(HULL_HALF.z, self.heading), pose(TURRET_HEIGHT, self.aim)]);
    }
}
