//! Runs the match, and gathers what the page reads when it opens. `data.js` has the same types.

use framelock::draw::{Canvas, Draw};
use framelock::{FrameNumber, Playback, ReplayError, Seat};
use framelock_protocol::log::{LogReader, Record};
use serde::Serialize;

use crate::pictures::{Picture, Pictures, Step};
use crate::series::{Parts, Series};
use crate::shots::{self, ShotList, Shots};
use crate::states::States;
use crate::timeline::{Timeline, isolated};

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
    scenery: Canvas,
    timeline: Timeline,
    shots: ShotList,
    pub(crate) pictures: Series,
    pub(crate) shot_drawings: Series,
    pub(crate) states: Series,
}

impl PageData {
    pub(crate) fn collect<G: Draw>(
        mut playback: Playback<G>,
        to: FrameNumber,
        parts: &mut Parts,
    ) -> Result<Self, ReplayError> {
        let (replay, first_frame) = (playback.replay().clone(), playback.simulation().frames());
        let (header, holders) = (replay.header(), replay.holders());
        let has_teams = holders.iter().any(|it| it.player.team != holders[0].player.team);
        let mut frames = LogReader::open(replay.bytes())?
            .1
            .filter_map(|it| if let Ok(Record::Frame(frame)) = it { Some(frame) } else { None })
            .skip(first_frame.since(header.first_frame()) as usize);
        let mut timeline = Timeline::new(&replay, playback.simulation(), to)?;
        let (mut pictures, mut shots, mut states) = (Pictures::new(), Shots::new(), States::new());
        let mut fault = None;

        playback.review_shots(true);
        while playback.simulation().frames() < to {
            let (before, frame) = (playback.simulation(), playback.simulation().frames());
            let picture = Picture::of(before, has_teams);
            states.offer(before);
            match playback.step() {
                Ok(_) => {}
                // This is the very match that someone wants to look at.
                Err(
                    error @ (ReplayError::Diverged { .. }
                    | ReplayError::OtherOutcome(_)
                    | ReplayError::Panicked(_)),
                ) => fault = Some(error.to_string()),
                Err(error) => return Err(error),
            }
            if fault.is_some() && playback.simulation().frames() > frame {
                // The page ends with the last state that is not known to be wrong.
                playback.seek(frame)?;
            }
            if playback.simulation().frames() == frame {
                break;
            }
            note_step(&playback, &mut shots, &mut timeline);
            let (bytes, has_shots) =
                (frames.next().unwrap_or_default(), !playback.reviews().is_empty());
            pictures.offer(
                &picture,
                || Step::of(&playback, bytes),
                timeline.is_marked(frame),
                has_shots,
            );
        }

        let (last, mut scenery) = (playback.simulation(), Canvas::default());
        G::scenery(last.assets(), &mut scenery);
        let stops_early = last.frames() >= to && to < replay.frames();
        timeline.finish(last.frames(), !stops_early && fault.is_none());
        let (shots, shot_drawings) = shots.finish(parts);
        Ok(Self {
            room: header.room.clone(),
            game: header.game.clone(),
            tick_rate: last.tick_rate().hz(),
            first_frame,
            last_frame: last.frames(),
            is_excerpt: first_frame > header.first_frame() || stops_early,
            is_complete: replay.end_reason().is_some(),
            fault,
            scenery,
            timeline,
            shots,
            pictures: pictures.finish(&Picture::of(last, has_teams), parts),
            shot_drawings,
            states: states.finish(last, parts),
        })
    }
}

/// Takes in the shots, events and changes of seats of the last step.
fn note_step<G: Draw>(playback: &Playback<G>, shots: &mut Shots, timeline: &mut Timeline) {
    let (now, reviews) = (playback.simulation(), playback.reviews());
    let name = |seat: Seat| match now.players().get(seat.index()) {
        Some(Some(player)) => isolated(&player.name),
        _ => format!("seat {seat}"),
    };
    let numbers = shots.add(reviews, &name);
    for event in playback.events() {
        if let Some(text) = G::caption(&event.what, &name) {
            let index = G::kill(&event.what).and_then(|kill| shots::fatal_shot(reviews, kill));
            timeline.mark_event(event.frame, text, index.and_then(|it| numbers.clone().nth(it)));
        }
    }
    timeline.follow_seats(now);
    timeline.judge_dissents(now);
}
