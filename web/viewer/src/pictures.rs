//! What the page shows of one frame: the field, the scoreboard, and what happened in its step.

use std::cell::LazyCell;
use std::fmt::Debug;

use framelock::draw::{Canvas, Draw};
use framelock::{FrameNumber, Game, Playback, Presence, Seat, Simulation};
use framelock_protocol::codec;
use framelock_protocol::frame::{Entries, Entry};
use serde::Serialize;

use crate::downsampled_list::DownsampledList;
use crate::series::{Item, Parts, Reference, Series};
use crate::timeline::presence_name;

// Bytes of JSON.
const REGULAR_BUDGET: usize = 32 << 20;
const MARKED_BUDGET: usize = 12 << 20;
const SHOT_BUDGET: usize = 96 << 20;
/// Commands, and events, that are listed for one frame. A last line counts the rest.
const MAX_LINES: usize = 100;
/// The bytes of one. The rest is cut.
const MAX_LINE: usize = 400;

/// The pictures of evenly spaced frames, and of those that a mark or a shot leads to.
pub(crate) struct Pictures {
    regular: DownsampledList<Item>,
    marked: DownsampledList<Item>,
    with_shots: DownsampledList<Item>,
}

pub(crate) struct Picture {
    frame: FrameNumber,
    shapes: Canvas,
    rows: Vec<Row>,
}

/// A seat, its score, its team, its presence, and whether the AI plays it.
type Row = (Seat, Option<i64>, Option<String>, &'static str, bool);

/// A frame's step, as `Debug` shows its values.
#[derive(Serialize)]
pub(crate) struct Step {
    inputs: Vec<(Seat, String)>,
    /// The backend's have no seat.
    commands: Vec<(Option<Seat>, String)>,
    events: Vec<(Option<Seat>, String)>,
}

impl Pictures {
    pub(crate) fn new() -> Self {
        Self {
            regular: DownsampledList::new(REGULAR_BUDGET),
            marked: DownsampledList::new(MARKED_BUDGET),
            with_shots: DownsampledList::new(SHOT_BUDGET),
        }
    }

    pub(crate) fn offer(
        &mut self,
        picture: &Picture,
        step: impl FnOnce() -> Step,
        is_marked: bool,
        has_shots: bool,
    ) {
        let item = LazyCell::new(|| picture.to_item(Some(step())));
        self.regular.offer(|| item.clone());
        if is_marked {
            self.marked.offer(|| item.clone());
        }
        if has_shots {
            self.with_shots.offer(|| item.clone());
        }
    }

    pub(crate) fn finish(self, last: &Picture, parts: &mut Parts) -> Series {
        let step = self.regular.step();
        let kept = [self.regular, self.marked, self.with_shots].map(DownsampledList::into_items);
        let items = kept.into_iter().flatten().chain([last.to_item(None).0]);
        parts.add(items.collect(), step, Reference::PreviousItem)
    }
}

impl Picture {
    /// `has_teams` says whether the players' team numbers differ.
    pub(crate) fn of<G: Draw>(simulation: &Simulation<G>, has_teams: bool) -> Self {
        let (game, mut shapes) = (simulation.game(), Canvas::default());
        game.draw(&mut shapes);
        let rows = (0..).map(Seat).zip(simulation.players()).filter_map(|(seat, player)| {
            let presence = simulation.presence(seat);
            let is_ai = game.is_played_by_ai(seat, presence);
            let number =
                || player.as_ref().filter(|_| has_teams).map(|it| format!("Team {}", it.team));
            (player.is_some() || is_ai).then(|| {
                (
                    seat,
                    game.score(seat),
                    game.team(seat).or_else(number),
                    presence_name(presence),
                    is_ai,
                )
            })
        });
        Self { frame: simulation.frames(), shapes, rows: rows.collect() }
    }

    fn to_item(&self, step: Option<Step>) -> (Item, usize) {
        Item::new(self.frame.0, &self.shapes, &(&self.rows, step))
    }
}

impl Step {
    /// The one that `playback` has just taken, from the bytes of its frame.
    pub(crate) fn of<G: Game>(playback: &Playback<G>, frame: &[u8]) -> Self {
        let now = playback.simulation();
        let seats = now.players().len() as u8;
        let live = (0..seats).map(Seat).filter(|&seat| now.presence(seat) == Presence::Live);
        let entries = Entries::new(now.frames().back(1), seats, frame).flatten();
        let commands = entries.filter_map(|(seat, entry)| match entry {
            Entry::System(bytes) => Some((None, cut(format!("\"{}\"", bytes.escape_ascii())))),
            Entry::Command(sent) => Some(match codec::decode::<G::Command>(sent.payload) {
                Ok((command, [])) => (Some(seat), line(&command)),
                _ => (Some(seat), "(it does not decode, and is skipped)".into()),
            }),
            _ => None,
        });
        Self {
            inputs: live.map(|seat| (seat, line(now.input(seat)))).collect(),
            commands: limited(commands),
            events: limited(playback.events().iter().map(|event| (None, line(&event.what)))),
        }
    }
}

fn line(value: &impl Debug) -> String {
    cut(format!("{value:?}"))
}

fn cut(mut text: String) -> String {
    if text.len() > MAX_LINE {
        text.truncate(text.floor_char_boundary(MAX_LINE));
        text.push('…');
    }
    text
}

fn limited(mut lines: impl Iterator<Item = (Option<Seat>, String)>) -> Vec<(Option<Seat>, String)> {
    let mut kept: Vec<_> = lines.by_ref().take(MAX_LINES).collect();
    let more = lines.count();
    kept.extend((more > 0).then(|| (None, format!("… and {more} more"))));
    kept
}
