//! All that the page knows of a match. `viewer.js` has the same types.

use framelock::draw::{Canvas, Color, Draw};
use framelock::rewind::{Miss, Review};
use framelock::{
    FrameNumber, LeaveReason, Playback, Presence, Replay, ReplayError, Seat, Simulation,
};
use framelock_protocol::log::{LogReader, Record};
use serde::Serialize;

use crate::downsampled_list::DownsampledList;

// Bytes of JSON. The page takes about a seventh of their sum.
const PICTURE_BUDGET: usize = 32 << 20;
const SHOT_BUDGET: usize = 16 << 20;
/// Marks on the timeline. Later ones are left out, except desyncs, and the page says so.
const MAX_MARKS: usize = 20_000;

#[derive(Serialize)]
pub(crate) struct PageData {
    room: String,
    game: String,
    tick_rate: u32,
    first_frame: FrameNumber,
    pub(crate) last_frame: FrameNumber,
    is_excerpt: bool,
    is_complete: bool,
    pub(crate) fault: Option<String>,
    players: Vec<Option<(String, Color)>>,
    scenery: Canvas,
    pub(crate) pictures: DownsampledList,
    /// Downsampling may have skipped it.
    last_picture: Picture,
    pub(crate) shots: DownsampledList,
    marks: Vec<Mark>,
    marks_left_out: u32,
}

#[derive(Serialize)]
struct Picture {
    shapes: Canvas,
    /// Of the seats that have been taken by then.
    scores: Vec<(Seat, Option<i64>)>,
}

#[derive(Serialize)]
struct Shot {
    frame: FrameNumber,
    shooter: Seat,
    miss: Option<Miss>,
    rewound_frames: f64,
    shapes: Canvas,
}

#[derive(Serialize)]
struct Mark {
    frame: FrameNumber,
    kind: &'static str,
    text: String,
}

impl PageData {
    pub(crate) fn collect<G: Draw>(
        mut playback: Playback<G>,
        to: FrameNumber,
    ) -> Result<Self, ReplayError> {
        let mut data = Self::begin(&playback);
        let seats = || (0..playback.replay().header().settings.seats).map(Seat);
        let mut presences: Vec<_> =
            seats().map(|it| (it, playback.simulation().presence(it))).collect();
        playback.review_shots(true);
        loop {
            let now = playback.simulation();
            data.pictures.offer(|| Picture::of(now));
            data.last_frame = now.frames();
            if now.frames() >= to {
                data.is_excerpt |= to < playback.replay().frames();
                break;
            }
            match playback.step() {
                Ok(true) => {}
                Ok(false) => break,
                // This is the very match that someone wants to look at.
                Err(error @ (ReplayError::Diverged { .. } | ReplayError::OtherOutcome(_))) => {
                    data.fault = Some(error.to_string());
                    break;
                }
                Err(error) => return Err(error),
            }
            data.take_step(&playback, &mut presences);
        }
        data.last_picture = Picture::of(playback.simulation());
        let players = (0..).map(Seat).zip(playback.simulation().players());
        data.players =
            players.map(|(seat, it)| Some((it.as_ref()?.name.clone(), Color::of(seat)))).collect();
        data.mark_desyncs(playback.replay())?;
        Ok(data)
    }

    fn begin<G: Draw>(playback: &Playback<G>) -> Self {
        let (header, start) = (playback.replay().header(), playback.simulation());
        let mut scenery = Canvas::default();
        G::scenery(start.assets(), &mut scenery);
        Self {
            room: header.room.clone(),
            game: header.game.clone(),
            tick_rate: start.tick_rate().hz(),
            first_frame: start.frames(),
            last_frame: start.frames(),
            is_excerpt: start.frames() > header.first_frame(),
            is_complete: playback.replay().end_reason().is_some(),
            fault: None,
            players: Vec::new(),
            scenery,
            pictures: DownsampledList::new(PICTURE_BUDGET),
            last_picture: Picture::of(start),
            shots: DownsampledList::new(SHOT_BUDGET),
            marks: Vec::new(),
            marks_left_out: 0,
        }
    }

    fn take_step<G: Draw>(&mut self, playback: &Playback<G>, presences: &mut [(Seat, Presence)]) {
        let now = playback.simulation();
        let name = |seat: Seat| match now.players().get(seat.index()) {
            Some(Some(player)) => isolated(&player.name),
            _ => format!("seat {seat}"),
        };
        for review in playback.reviews() {
            self.shots.offer(|| Shot::of(review));
        }
        for text in playback.events().iter().filter_map(|event| G::caption(&event.what, &name)) {
            self.mark(now.frames(), "event", text);
        }
        for (seat, before) in presences {
            let after = now.presence(*seat);
            if let Some(change) = describe_change(std::mem::replace(before, after), after) {
                self.mark(now.frames(), "presence", format!("{} {change}", name(*seat)));
            }
        }
    }

    fn mark(&mut self, frame: FrameNumber, kind: &'static str, text: String) {
        match self.marks.len() < MAX_MARKS {
            true => self.marks.push(Mark { frame, kind, text }),
            false => self.marks_left_out += 1,
        }
    }

    fn mark_desyncs(&mut self, replay: &Replay) -> Result<(), ReplayError> {
        let reports = LogReader::open(replay.bytes())?.1.filter_map(|record| match record {
            Ok(Record::Desync(report)) => Some(report),
            _ => None,
        });
        let shown = self.first_frame..=self.last_frame;
        for report in reports.filter(|it| shown.contains(&it.finding.frame)).take(MAX_MARKS) {
            let text = format!("{} desyncs {}", isolated(&report.client), report.finding);
            self.marks.push(Mark { frame: report.finding.frame, kind: "desync", text });
        }
        self.marks.sort_by_key(|mark| mark.frame);
        Ok(())
    }
}

/// So that a name cannot turn the rest of its line around.
fn isolated(name: &str) -> String {
    format!("\u{2068}{name}\u{2069}")
}

fn describe_change(before: Presence, after: Presence) -> Option<&'static str> {
    Some(match (before, after) {
        _ if before == after => return None,
        (_, Presence::Left(LeaveReason::Quit)) => "leaves",
        (_, Presence::Left(LeaveReason::TimedOut)) => "times out",
        (_, Presence::Left(_)) => "is removed",
        (Presence::NotArrived, _) => "joins",
        (Presence::Left(_), _) => "is back",
        _ => return None,
    })
}

impl Picture {
    fn of<G: Draw>(simulation: &Simulation<G>) -> Self {
        let mut shapes = Canvas::default();
        simulation.game().draw(&mut shapes);
        let taken = (0..).map(Seat).zip(simulation.players()).filter(|(_, it)| it.is_some());
        let scores = taken.map(|(seat, _)| (seat, simulation.game().score(seat))).collect();
        Self { shapes, scores }
    }
}

impl Shot {
    fn of(review: &Review) -> Self {
        let mut shapes = Canvas::default();
        review.draw(&mut shapes);
        let &Review { frame, shooter, miss, time, .. } = review;
        Self { frame, shooter, miss, rewound_frames: f64::from(frame.0) - time.to_f64(), shapes }
    }
}
