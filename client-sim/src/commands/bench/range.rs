//! A shooting range that reports what the netcode did with each input and shot.

use framelock::math::{Fixed, Ray, Rotation, Vec3};
use framelock::rewind::{History, Pose, Shot};
use framelock::{Events, Frame, FrameNumber, Game, Issued, Rng, Seat, Setup, Timeline, ViewTime};
use serde::{Deserialize, Serialize};

/// Units a second. A runner is one unit wide.
const SPEED: i32 = 10;
const LANE_WIDTH: i32 = 5;

/// Each player runs to and fro in a lane of their own.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Range {
    pub(super) runners: Vec<Runner>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Runner {
    pub(super) x: Fixed,
    serial: u32,
    history: History<1>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Stick {
    /// It counts the changes, so that each can be told from the others.
    pub(super) serial: u32,
    pub(super) is_rightward: bool,
}

/// Nothing is in its way: it is traced against its target alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fire {
    pub(super) target: Seat,
    pub(super) direction: Vec3,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Report {
    /// The seat's input changed to the one with this serial.
    Took(Seat, u32),
    Shot {
        by: Seat,
        hits: bool,
        hits_unrewound: bool,
    },
}

impl Game for Range {
    const ID: &'static str = "range/1";
    type Input = Stick;
    type Command = Fire;
    type Event = Report;
    type Assets = ();

    fn new(setup: &Setup<'_, Self>, _: &mut Rng) -> Self {
        let runner = |seat| {
            let mut history = History::new([Vec3::from_ints(1, 1, 1) / 2]);
            let pose = Pose::new(in_lane(seat, Fixed::ZERO), Rotation::IDENTITY);
            history.record(FrameNumber(0), [pose]);
            Runner { x: Fixed::ZERO, serial: 0, history }
        };
        Self { runners: setup.seats().map(runner).collect() }
    }

    fn step(&mut self, frame: &Frame<'_, Self>, _: &mut Rng, events: &mut Events<Self>) {
        for &Issued { seat, sight, ref command, .. } in frame.commands() {
            let (muzzle, now) = (self.place(seat, sight.own), frame.number());
            let target = self.runners.get(command.target.index()).map(|it| ((), &it.history));
            let hits_at = |time| {
                let shot =
                    muzzle.map(|from| Shot::new(Ray::new(from, command.direction), time, now));
                shot.is_some_and(|shot| shot.trace(target).result.is_ok())
            };
            let (hits, hits_unrewound) = (hits_at(sight.others), hits_at(ViewTime::new(now, 0)));
            events.emit(Report::Shot { by: seat, hits, hits_unrewound });
        }
        let stride = Fixed::from_ratio(SPEED, frame.tick_rate().hz().cast_signed());
        for (seat, runner) in frame.seats().zip(&mut self.runners) {
            let &Stick { serial, is_rightward } = frame.input(seat);
            if std::mem::replace(&mut runner.serial, serial) != serial {
                events.emit(Report::Took(seat, serial));
            }
            runner.x += if is_rightward { stride } else { -stride };
            let pose = Pose::new(in_lane(seat, runner.x), Rotation::IDENTITY);
            runner.history.record(frame.number() + 1, [pose]);
        }
    }
}

impl Range {
    /// Where a screen has a runner. It is not taken from the history that judges the shot.
    pub(super) fn drawn(timeline: Timeline<'_, Self>, seat: Seat) -> Vec3 {
        let [from, to] = [timeline.previous, timeline.current].map(|it| it.runners[seat.index()].x);
        in_lane(seat, from + (to - from) * timeline.alpha)
    }

    fn place(&self, seat: Seat, time: ViewTime) -> Option<Vec3> {
        self.runners[seat.index()].history.poses_at(time).map(|[pose]| pose.center)
    }
}

fn in_lane(seat: Seat, x: Fixed) -> Vec3 {
    Vec3::X * x + Vec3::Y * (LANE_WIDTH * i32::from(seat.0))
}
