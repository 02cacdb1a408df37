//! One player on the shooting range, which also takes measurements through the public API.

use std::collections::BTreeMap;

use framelock::{FrameNumber, Rng, Seat, Status, ViewTime};

use super::range::{Fire, Range, Report, Stick};
use crate::runner::Runner;

/// It turns in one logic frame of this many.
const TURN_ODDS: u32 = 10;
const FIRE_ODDS: u32 = 4;
/// Beyond this far from the middle it turns back.
const LANE_LENGTH: i32 = 15;

/// What one or more players saw.
#[derive(Clone, Default)]
pub(super) struct Samples {
    /// For each input: the logic frames from when it was given until it was on screen.
    pub(super) frames_to_screen: Vec<f64>,
    /// For each frame: by how many frames it arrived later than the path's delay alone.
    pub(super) lateness: Vec<f64>,
    pub(super) rollback_depths: Vec<f64>,
    pub(super) on_time: Share,
    /// Drawn frames in which both timelines moved on.
    pub(super) advancing: Share,
    pub(super) backward_steps: u32,
    pub(super) hits: Share,
    pub(super) hits_unrewound: Share,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    pub(super) yes: u32,
    pub(super) of: u32,
}

impl Share {
    fn count(&mut self, is_so: bool) {
        (self.yes, self.of) = (self.yes + u32::from(is_so), self.of + 1);
    }
}

impl Samples {
    pub(super) fn merged<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for samples in all {
            sum.frames_to_screen.extend(&samples.frames_to_screen);
            sum.lateness.extend(&samples.lateness);
            sum.rollback_depths.extend(&samples.rollback_depths);
            sum.backward_steps += samples.backward_steps;
            for (sum, share) in [
                (&mut sum.on_time, samples.on_time),
                (&mut sum.advancing, samples.advancing),
                (&mut sum.hits, samples.hits),
                (&mut sum.hits_unrewound, samples.hits_unrewound),
            ] {
                (sum.yes, sum.of) = (sum.yes + share.yes, sum.of + share.of);
            }
        }
        sum
    }
}

pub(super) struct Observer {
    pub(super) samples: Samples,
    rng: Rng,
    shoots: bool,
    /// The logic frame on screen when each input that has not shown yet was given.
    given: BTreeMap<u32, FrameNumber>,
    /// The frame in which each unconfirmed input first showed.
    shown: BTreeMap<u32, FrameNumber>,
    drawn: Option<[ViewTime; 2]>,
    acted_at: FrameNumber,
}

impl Observer {
    pub(super) fn new(rng: Rng, shoots: bool) -> Self {
        Self {
            samples: Samples::default(),
            rng,
            shoots,
            given: BTreeMap::new(),
            shown: BTreeMap::new(),
            drawn: None,
            acted_at: FrameNumber(0),
        }
    }

    /// To be called after each of the client's updates.
    pub(super) fn observe(&mut self, runner: &mut Runner<Range>) {
        let Some(view) = runner.client.view() else { return };
        let (seat, times) = (view.seat, [view.confirmed.time, view.predicted.time]);
        if times[0] == ViewTime::default() {
            return;
        }
        if let Some(before) = self.drawn.replace(times) {
            self.samples.advancing.count(times[0] > before[0] && times[1] > before[1]);
            self.samples.backward_steps += u32::from(times[0] < before[0] || times[1] < before[1]);
        }
        if let depth @ 1.. = runner.client.stats().rollback_depth {
            self.samples.rollback_depths.push(depth.into());
        }
        self.read_events(runner, seat);
        if runner.client.status() == Status::Live {
            self.act(runner);
        }
    }

    fn read_events(&mut self, runner: &mut Runner<Range>, seat: Seat) {
        let trace = runner.trace.as_mut().expect("an observed client keeps a trace");
        for cue in trace.cues.drain(..) {
            if let Report::Took(by, serial) = cue.what
                && by == seat
            {
                // One that never showed counts until the one that replaced it does.
                for (serial, given) in self.given.extract_if(..=serial, |_, _| true) {
                    self.samples.frames_to_screen.push(f64::from(cue.frame.since(given) + 1));
                    self.shown.insert(serial, cue.frame);
                }
            }
        }
        for event in trace.events.drain(..) {
            match event.what {
                Report::Took(by, landed) if by == seat => {
                    // One that a later input overtook never landed at all.
                    for (serial, meant) in self.shown.extract_if(..=landed, |_, _| true) {
                        self.samples.on_time.count((serial, meant) == (landed, event.frame));
                    }
                }
                Report::Shot { by, hits, hits_unrewound } if by == seat => {
                    self.samples.hits.count(hits);
                    self.samples.hits_unrewound.count(hits_unrewound);
                }
                _ => {}
            }
        }
    }

    fn act(&mut self, runner: &mut Runner<Range>) {
        let Some(view) = runner.client.view() else { return };
        let (own, others) = (view.own(), view.others());
        let frames = own.simulation.frames();
        if std::mem::replace(&mut self.acted_at, frames) == frames {
            return;
        }
        if self.rng.chance(1, TURN_ODDS) {
            let x = own.current.runners[view.seat.index()].x.to_int();
            let is_rightward =
                if x.abs() > LANE_LENGTH { x < 0 } else { !runner.inputs[0].is_rightward };
            runner.inputs[0] = Stick { serial: runner.inputs[0].serial + 1, is_rightward };
            self.given.insert(runner.inputs[0].serial, frames);
        }
        let seats = own.current.runners.len() as u32;
        let target = Seat(((u32::from(view.seat.0) + 1 + self.rng.below(seats - 1)) % seats) as u8);
        if self.shoots
            && self.rng.chance(1, FIRE_ODDS)
            && let direction = Range::drawn(others, target) - Range::drawn(own, view.seat)
            && let Err(error) = runner.client.command(&Fire { target, direction })
        {
            tracing::warn!(%error, "a shot was not taken");
        }
    }
}
