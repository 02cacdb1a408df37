//! A room as its operator sees it.

use framelock_protocol::frame::{LeaveReason, Presence};
use framelock_protocol::{Player, Seat};
use serde_json::{Value, json};

use super::Room;
use super::stage::Stage;
use crate::context::Context;

impl Room {
    /// Whether a seat is this name's, or is reserved for it.
    pub(crate) fn seats(&self, name: &str) -> bool {
        (0..self.header.settings.seats)
            .any(|seat| self.owner(Seat(seat)).is_some_and(|it| it.name == name))
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.play.is_some()
    }

    /// Whether its file has all that it will get.
    pub(crate) fn is_written(&self) -> bool {
        self.play.as_ref().is_some_and(|play| play.journal.is_written())
    }

    pub(crate) fn is_durable(&self) -> bool {
        self.play.as_ref().is_none_or(|play| play.journal.is_durable())
    }

    pub(crate) fn describe(&self, cx: &Context) -> Value {
        let (header, play) = (&self.header, self.play.as_ref());
        let state = match play.map(|play| play.stage) {
            None => "gathering",
            Some(Stage::Loading(_)) => "loading",
            Some(Stage::Ticking(_)) => "playing",
            Some(Stage::Paused(_) | Stage::Held) => "paused",
            Some(Stage::Idle | Stage::Rallying(_)) => "idle",
            Some(Stage::Closing(..) | Stage::Over(..)) => "ended",
        };
        let seats = (0..header.settings.seats).map(Seat);
        let players =
            seats.filter_map(|seat| Some(self.describe_seat(cx, seat, self.owner(seat)?)));
        let referee = self.members.referee.as_ref().filter(|it| it.connection.is_some());
        json!({
            "room": header.room,
            "match_id": header.match_id.to_string(),
            "game": header.game,
            "state": state,
            "frames": play.map_or(0, |play| play.journal.frames().0),
            "tick_rate": header.settings.tick_rate,
            "seats": header.settings.seats,
            "players": players.collect::<Vec<_>>(),
            "referee": referee.map(|it| &it.player.name),
            "spectators": self.members.spectators.iter().flatten().count(),
            "desync_reports": play.map_or(0, |play| play.reports),
            "system_commands": play.map_or(0, |play| play.sequencer.system.landed),
            "durable": self.is_durable(),
        })
    }

    fn describe_seat(&self, cx: &Context, seat: Seat, player: &Player) -> Value {
        let member = self.members.seats[seat.index()].as_ref();
        let peer = member.and_then(|it| it.connection.as_ref()).map(|it| &it.peer);
        let (changes, late) =
            self.play.as_ref().map_or((0, 0), |play| play.sequencer.punctuality(seat));
        let presence = match member.map(|it| it.presence(cx)).unwrap_or_default() {
            Presence::NotArrived if peer.is_some() => "waiting",
            Presence::NotArrived => "not_arrived",
            Presence::Live => "live",
            Presence::Silent => "silent",
            Presence::CatchingUp => "catching_up",
            Presence::Left(LeaveReason::Quit) => "quit",
            Presence::Left(LeaveReason::TimedOut) => "timed_out",
            Presence::Left(LeaveReason::Diverged) => "diverged",
            Presence::Left(_) => "removed",
        };
        json!({
            "seat": seat,
            "name": player.name,
            "team": player.team,
            "presence": presence,
            "address": peer.map(|peer| peer.address()),
            "round_trip_ms": peer.and_then(|peer| peer.link.round_trip_ms()),
            "loss": peer.map(|peer| f64::from(peer.link.loss()) / 256.0),
            "input_changes": changes,
            "late_input_changes": late,
            "desyncs": member.map_or(0, |it| it.standing.desyncs),
            "muted": self.sanctions.muted.contains(&player.name),
            "kicked": self.sanctions.kicked.contains(&player.name),
        })
    }
}
