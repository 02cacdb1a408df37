//! What happened when: a lane for each seat, and marks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use framelock::draw::Color;
use framelock::{
    FrameNumber, Game, LeaveReason, Presence, Replay, ReplayError, Seat, Simulation, StateHash,
};
use framelock_protocol::desync::Report;
use framelock_protocol::log::{LogReader, Memo, Record};
use serde::Serialize;

/// Marks of one kind. Later ones are left out, and the page says so. The lanes end with the marks
/// of presence.
const MAX_MARKS: usize = 20_000;

#[derive(Serialize)]
pub(crate) struct Timeline {
    lanes: Vec<Lane>,
    marks: Vec<Mark>,
    left_out: usize,
    #[serde(skip)]
    counts: [usize; 5],
    #[serde(skip)]
    marked_frames: BTreeSet<FrameNumber>,
    /// By the frames of their states.
    #[serde(skip)]
    dissents: BTreeMap<FrameNumber, Vec<Dissent>>,
}

/// A hash that differed from another player's. Running the match shows whether it was wrong.
struct Dissent {
    state: StateHash,
    name: String,
    /// The index of the mark of its client's report.
    mark: Option<usize>,
}

/// Each list has the frames at which something changed, with the new value.
#[derive(Serialize)]
struct Lane {
    color: Color,
    holders: Vec<(FrameNumber, String)>,
    presences: Vec<(FrameNumber, &'static str)>,
    /// As they are now. The lists may have ended.
    #[serde(skip)]
    holder: Option<String>,
    #[serde(skip)]
    presence: Presence,
}

#[derive(Serialize)]
struct Mark {
    frame: FrameNumber,
    kind: Kind,
    text: String,
    /// The number of the shot that it leads to.
    shot: Option<usize>,
    report: Option<Report>,
    /// Whether the reporting client had the state that running the match gives, if that is known.
    is_reproduced: Option<bool>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Event,
    Presence,
    Pause,
    Restart,
    Desync,
}

impl Timeline {
    /// With the seats as they are at `start`, and the marks that are in the log but in no frame.
    pub(crate) fn new<G: Game>(
        replay: &Replay,
        start: &Simulation<G>,
        to: FrameNumber,
    ) -> Result<Self, ReplayError> {
        let frame = start.frames();
        let lanes = (0..).map(Seat).zip(start.players()).map(|(seat, player)| Lane {
            color: Color::of(seat),
            holders: player.iter().map(|it| (frame, it.name.clone())).collect(),
            presences: vec![(frame, presence_name(start.presence(seat)))],
            holder: player.as_ref().map(|it| it.name.clone()),
            presence: start.presence(seat),
        });
        let (marks, left_out, counts, marked_frames, dissents) = Default::default();
        let mut timeline =
            Self { lanes: lanes.collect(), marks, left_out, counts, marked_frames, dissents };
        timeline.mark_records(replay, frame..=to)?;
        Ok(timeline)
    }

    pub(crate) fn is_marked(&self, frame: FrameNumber) -> bool {
        self.marked_frames.contains(&frame)
    }

    pub(crate) fn mark_event(&mut self, frame: FrameNumber, text: String, shot: Option<usize>) {
        self.mark(Mark { shot, ..Mark::new(frame, Kind::Event, text) });
    }

    /// Judges the hashes that players disagreed on at this state.
    pub(crate) fn judge_dissents<G: Game>(&mut self, now: &Simulation<G>) {
        let Some(dissents) = self.dissents.remove(&now.frames()) else { return };
        let Ok(hash) = now.hash() else { return };
        for Dissent { state, name, mark } in dissents {
            match mark {
                Some(index) => self.marks[index].is_reproduced = Some(state.hash == hash),
                None if state.hash == hash => {}
                None => {
                    let text = format!("{name} has desynced by now, and sends no report");
                    self.mark(Mark::new(now.frames(), Kind::Desync, text));
                }
            }
        }
    }

    /// Notes what has changed in the seats.
    pub(crate) fn follow_seats<G: Game>(&mut self, now: &Simulation<G>) {
        for (seat, player) in (0..).map(Seat).zip(now.players()) {
            let (Some(player), lane) = (player, &mut self.lanes[seat.index()]) else { continue };
            let (before, after) = (lane.presence, now.presence(seat));
            let former = lane.holder.as_deref();
            let change = match former {
                Some(former) if former != player.name => format!("replaces {}", isolated(former)),
                None => "joins".into(),
                Some(_) if before == after => continue,
                Some(_) => describe_change(before, after).into(),
            };
            let is_new = former != Some(&player.name);
            (lane.holder, lane.presence) = (Some(player.name.clone()), after);
            let text = format!("{} {change}", isolated(&player.name));
            if self.mark(Mark::new(now.frames(), Kind::Presence, text)) {
                let lane = &mut self.lanes[seat.index()];
                lane.holders.extend(is_new.then(|| (now.frames(), player.name.clone())));
                lane.presences.push((now.frames(), presence_name(after)));
            }
        }
    }

    /// The log goes on for a moment after a game's end, and what it says then is marked at the end.
    pub(crate) fn finish(&mut self, last: FrameNumber, is_whole: bool) {
        self.marks.retain(|mark| is_whole || mark.frame <= last);
        self.marks.iter_mut().for_each(|mark| mark.frame = mark.frame.min(last));
        self.marks.sort_by_key(|mark| mark.frame);
    }

    /// False if there is no room for it.
    fn mark(&mut self, mark: Mark) -> bool {
        let count = &mut self.counts[mark.kind as usize];
        if *count == MAX_MARKS {
            self.left_out += 1;
            return false;
        }
        *count += 1;
        self.marked_frames.insert(mark.frame);
        self.marks.push(mark);
        true
    }

    fn mark_records(
        &mut self,
        replay: &Replay,
        shown: RangeInclusive<FrameNumber>,
    ) -> Result<(), ReplayError> {
        let mut reader = LogReader::open(replay.bytes())?.1;
        let holders = replay.holders().iter().map(|it| ((it.seat, it.from), &it.player.name));
        let holders = BTreeMap::from_iter(holders);
        let mut unreported = BTreeMap::<Seat, Dissent>::new();
        while let Some(record) = reader.next().transpose()? {
            let frame = reader.position().frames;
            let name = |seat: Seat| {
                let holder = holders.range((seat, FrameNumber(0))..=(seat, frame)).next_back();
                holder.map_or(format!("seat {seat}"), |(_, name)| isolated(name))
            };
            let pause = |text: String| Mark::new(frame, Kind::Pause, text);
            let mark = match record {
                Record::Memo(Memo::Paused(seat)) => {
                    pause(format!("{} pauses the match", name(seat)))
                }
                Record::Memo(Memo::Held(true)) => pause("The backend pauses the match".into()),
                Record::Memo(Memo::Reopened(_)) => Mark::new(
                    frame,
                    Kind::Restart,
                    "The relay restarts, or another takes over".into(),
                ),
                Record::Panic(it) => {
                    let text = format!(
                        "The game panics for {}: {}",
                        isolated(&it.client),
                        it.panic.message
                    );
                    Mark::new(it.panic.frame, Kind::Desync, text)
                }
                Record::Dissent(seat, state) => {
                    let earlier =
                        unreported.insert(seat, Dissent { state, name: name(seat), mark: None });
                    self.keep(earlier);
                    continue;
                }
                Record::Desync(report) => Mark::of_report(report, *shown.start()),
                _ => continue,
            };
            let dissent = mark.report.as_ref().and_then(|it| unreported.remove(&it.seat?));
            if shown.contains(&mark.frame) && self.mark(mark) {
                self.keep(dissent.map(|it| Dissent { mark: Some(self.marks.len() - 1), ..it }));
            }
        }
        self.keep(unreported.into_values());
        Ok(())
    }

    fn keep(&mut self, dissents: impl IntoIterator<Item = Dissent>) {
        for dissent in dissents {
            self.dissents.entry(dissent.state.frames).or_default().push(dissent);
        }
    }
}

impl Mark {
    fn new(frame: FrameNumber, kind: Kind, text: String) -> Self {
        Self { frame, kind, text, shot: None, report: None, is_reproduced: None }
    }

    /// If the desync may have begun before the page's `first` frame or after it, it is marked there.
    fn of_report(report: Report, first: FrameNumber) -> Self {
        let what = match report.is_at_fault {
            true => "desyncs, and is at fault",
            false => "and others differ, and the vote cannot say who is right",
        };
        let text = format!("{} {what}", isolated(&report.client));
        let mark = Self::new(
            first.min(report.finding.last_frame).max(report.finding.frame),
            Kind::Desync,
            text,
        );
        Self { report: Some(report), ..mark }
    }
}

/// So that a name cannot turn the rest of its line around, nor end the isolation itself.
pub(crate) fn isolated(name: &str) -> String {
    format!("\u{2068}{}\u{2069}", name.replace(|it| ('\u{2066}'..='\u{2069}').contains(&it), ""))
}

/// As the page shows it.
pub(crate) fn presence_name(presence: Presence) -> &'static str {
    match presence {
        Presence::NotArrived => "not arrived",
        Presence::Live => "live",
        Presence::Silent => "silent",
        Presence::CatchingUp => "catching up",
        Presence::Left(_) => "gone",
    }
}

fn describe_change(before: Presence, after: Presence) -> &'static str {
    match (before, after) {
        (_, Presence::Left(LeaveReason::Quit)) => "leaves",
        (_, Presence::Left(LeaveReason::TimedOut)) => "times out",
        (_, Presence::Left(LeaveReason::Diverged)) => "is removed, because they keep desyncing",
        (_, Presence::Left(_)) => "is removed",
        (_, Presence::Silent) => "goes silent",
        (_, Presence::CatchingUp) => "is catching up",
        (_, Presence::NotArrived) => "has not arrived",
        (Presence::NotArrived, _) => "begins to play",
        (Presence::CatchingUp, _) => "has caught up",
        _ => "is back",
    }
}
