//! A match's events, as a function of its log. So each has the same number and body on every try.
//!
//! Cursors count these events. A release that adds a kind of event must keep the old numbers.

use std::collections::VecDeque;
use std::io;
use std::ops::ControlFlow;

use framelock_protocol::frame::{Entries, Entry, LeaveReason, Presence};
use framelock_protocol::log::{Memo, Position, Record};
use framelock_protocol::{FrameNumber, Header, Malformed, Player, Seat};
use serde_json::{Value, json};

use crate::store::scan::{header_of, scan_until};
use crate::store::{LogFile, summarize};

pub(super) struct Event {
    /// It counts from 0 in each match.
    pub(super) number: u64,
    pub(super) id: String,
    pub(super) body: String,
    pub(super) is_last: bool,
}

/// Follows a log as it grows. After an error it must be dropped.
pub(super) struct EventReader {
    position: Position,
    state: MatchState,
}

struct MatchState {
    header: Header,
    seats: Vec<SeatState>,
    /// The number of the next frame.
    frame: FrameNumber,
    has_ended: bool,
    /// The events of the last record that have not been taken.
    queue: VecDeque<Event>,
    count: u64,
}

struct SeatState {
    player: Option<Player>,
    /// Whether its last event was a join.
    is_joined: bool,
    /// What the frames last said.
    presence: Presence,
}

impl EventReader {
    pub(super) fn new(log: &mut dyn LogFile) -> io::Result<Self> {
        let (header, position) = header_of(log)?;
        let seats = header.players.iter().map(|it| SeatState {
            player: it.clone(),
            is_joined: false,
            presence: Presence::NotArrived,
        });
        let (seats, frame, queue) = (seats.collect(), position.frames, VecDeque::new());
        Ok(Self {
            position,
            state: MatchState { header, seats, frame, has_ended: false, queue, count: 0 },
        })
    }

    /// The next event, if `log` has one yet.
    pub(super) fn next(&mut self, mut log: Box<dyn LogFile>) -> io::Result<Option<Event>> {
        let Self { position, state } = self;
        if state.queue.is_empty() && !state.has_ended && position.offset < log.size() {
            *position = scan_until(&mut *log, *position, |record, after| {
                state.apply(record)?;
                state.frame = after.frames;
                Ok(if state.queue.is_empty() {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            })?;
        }
        if state.queue.is_empty() && state.has_ended {
            let event = state.event("match.ended", summarize(log)?.entry);
            return Ok(Some(Event { is_last: true, ..event }));
        }
        Ok(state.queue.pop_front())
    }
}

impl MatchState {
    fn apply(&mut self, record: Record<'_>) -> Result<(), Malformed> {
        match record {
            Record::Frame(frame) => {
                if self.frame == self.header.first_frame() {
                    self.start();
                }
                for entry in Entries::new(self.frame, self.header.settings.seats, frame) {
                    entry.map(|(seat, entry)| self.apply_entry(seat, entry))?;
                }
            }
            // When the last player goes, no frame follows to say so.
            Record::Memo(Memo::Goodbye { seat: Some(seat), .. }) => self.leave(seat, "quit"),
            // If no frame saw them go, as in a pause, none will see them come back.
            Record::Memo(Memo::Returned(seat)) => {
                if let Some(presence) = self.seats.get(seat.index()).map(|it| it.presence) {
                    self.apply_presence(seat, presence);
                }
            }
            Record::Memo(Memo::Kicked(name)) => {
                let kicked = self.players().find(|(_, player)| player.name == name);
                kicked.map(|(seat, _)| seat).into_iter().for_each(|it| self.leave(it, "removed"));
            }
            Record::Desync(report) => self.push("match.desynced", json!({ "desync": report })),
            Record::End(_) => {
                (0..self.header.settings.seats).for_each(|it| self.leave(Seat(it), "match_ended"));
                self.has_ended = true;
            }
            _ => {}
        }
        Ok(())
    }

    fn apply_entry(&mut self, seat: Seat, entry: Entry<'_>) {
        match entry {
            Entry::Join(player) => {
                self.leave(seat, "replaced");
                self.seats[seat.index()].player = Some(player);
            }
            Entry::Presence(presence) => self.apply_presence(seat, presence),
            _ => {}
        }
    }

    fn apply_presence(&mut self, seat: Seat, presence: Presence) {
        self.seats[seat.index()].presence = presence;
        match presence {
            Presence::Live | Presence::CatchingUp => {
                if let Some(player) = self.set_joined(seat, true) {
                    self.push("player.joined", player);
                }
            }
            Presence::Left(LeaveReason::Quit) => self.leave(seat, "quit"),
            Presence::Left(LeaveReason::TimedOut) => self.leave(seat, "timed_out"),
            Presence::Left(LeaveReason::Diverged) => self.leave(seat, "diverged"),
            Presence::Left(_) => self.leave(seat, "removed"),
            Presence::NotArrived | Presence::Silent => {}
        }
    }

    fn start(&mut self) {
        let Header { settings, started_unix_ms, .. } = &self.header;
        let fields = json!({
            "tick_rate": settings.tick_rate,
            "seats": settings.seats,
            "started_unix_ms": started_unix_ms,
            "players": self.players().map(describe).collect::<Vec<_>>(),
        });
        self.push("match.started", fields);
    }

    fn leave(&mut self, seat: Seat, reason: &str) {
        if let Some(mut player) = self.set_joined(seat, false) {
            player["reason"] = reason.into();
            self.push("player.left", player);
        }
    }

    /// Describes the seat's player, if that is a change.
    fn set_joined(&mut self, seat: Seat, is_joined: bool) -> Option<Value> {
        let state = self.seats.get_mut(seat.index()).filter(|it| it.is_joined != is_joined)?;
        let player = describe((seat, state.player.as_ref()?));
        state.is_joined = is_joined;
        Some(player)
    }

    fn players(&self) -> impl Iterator<Item = (Seat, &Player)> {
        (0..=u8::MAX)
            .zip(&self.seats)
            .filter_map(|(seat, it)| Some((Seat(seat), it.player.as_ref()?)))
    }

    fn push(&mut self, kind: &str, fields: Value) {
        let event = self.event(kind, fields);
        self.queue.push_back(event);
        self.count += 1;
    }

    fn event(&self, kind: &str, mut body: Value) -> Event {
        let (Header { match_id, room, game, started_unix_ms, .. }, number) =
            (&self.header, self.count);
        body["type"] = kind.into();
        body["match_id"] = match_id.to_string().into();
        body["room"] = room.as_str().into();
        body["game"] = game.as_str().into();
        body["number"] = number.into();
        body["frame"] = self.frame.0.into();
        Event {
            number,
            // A match's id can be booked again after retention.
            id: format!("msg_{match_id}_{started_unix_ms}_{number}"),
            body: body.to_string(),
            is_last: false,
        }
    }
}

fn describe((seat, player): (Seat, &Player)) -> Value {
    json!({ "seat": seat, "name": player.name, "team": player.team })
}
