//! A room as its operator sees it.

use framelock_protocol::frame::{LeaveReason, Presence};
use framelock_protocol::{Origin, PanicReport, Player, Seat};
use serde_json::{Value, json};

use super::context::Context;
use super::parts::Parts;
use super::phase::Phase;
use super::place::Place;
use super::roster::{Holder, Play, Roster};
use super::tick::Stage;

/// `running` is `None` while the room fills.
pub(super) fn describe(cx: &Context<'_>, phase: &dyn Phase, running: Option<&Parts>) -> Value {
    let (header, roster) = (phase.header(), phase.roster());
    let state = match running.map(|it| it.tick.stage()) {
        None => "gathering",
        Some(Stage::Loading(_)) => "loading",
        Some(Stage::Ticking(_)) => "playing",
        Some(Stage::Paused(_) | Stage::Held) => "paused",
        Some(Stage::Idle | Stage::Resuming(_)) => "idle",
        Some(Stage::Closing(..) | Stage::Over(..)) => "ended",
    };
    let seating = roster.seating(header);
    let describe_seats = |play: Option<Play<'_>>| -> Vec<Value> {
        let describe = |seat| {
            let is_replaceable = play.is_some_and(|play| seating.absence(seat, play).is_some());
            Some(describe_seat(cx, (roster, running), seat, seating.owner(seat)?, is_replaceable))
        };
        (0..header.settings.seats).map(Seat).filter_map(describe).collect()
    };
    let players = running.map_or_else(|| describe_seats(None), |it| it.with_play(describe_seats));
    let referee = roster.get(Place::Referee).filter(|referee| referee.is_connected());
    let reserved = roster.substitutes().reservations();
    let reserved = reserved.map(|(seat, player)| json!({ "seat": seat, "name": player.name }));
    let panics = running.iter().flat_map(|it| it.desync.panics().reports());
    let mut room = json!({
        "room": header.room,
        "match_id": header.match_id.to_string(),
        "game": header.game,
        "state": state,
        "frames": running.map_or(0, |it| it.log.frames().0),
        "tick_rate": header.settings.tick_rate,
        "seats": header.settings.seats,
        "players": players,
        "substitutes": reserved.collect::<Vec<_>>(),
        "origin": header.origin.map(Origin::to_json),
        "panics": panics.map(PanicReport::to_json).collect::<Vec<_>>(),
        "referee": referee.map(|referee| &referee.player().name),
        "spectators": roster.spectators().count(),
        "desync_reports": running.map_or(0, |it| it.desync.cases().reports()),
        "system_commands": running.map_or(0, |it| it.tick.system_commands()),
        "durable": running.is_none_or(|it| it.log.is_durable()),
    });
    if let Some(address) = &cx.env.address {
        (room["relay"], room["relay_websocket"]) = (json!(address.udp), json!(address.websocket));
    }
    room
}

fn describe_seat(
    cx: &Context<'_>,
    (roster, running): (&Roster, Option<&Parts>),
    seat: Seat,
    player: &Player,
    is_replaceable: bool,
) -> Value {
    let place = Place::Seat(seat);
    let link = roster.link(place).map(|link| cx.links.quality(link));
    let (changes, late) = running.map_or((0, 0), |it| it.tick.seat(seat).punctuality());
    let presence = match roster.get(place).map(|it| it.presence(cx)).unwrap_or_default() {
        Presence::NotArrived if link.is_some() => "waiting",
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
        "replaceable": is_replaceable,
        "shares_link_of": roster.get(place).and_then(Holder::first_seat),
        "address": link.map(|link| link.address),
        "round_trip_ms": link.and_then(|link| link.round_trip_ms),
        "loss": link.map(|link| f64::from(link.loss) / 256.0),
        "input_changes": changes,
        "late_input_changes": late,
        "desyncs": running.map_or(0, |it| it.desync.cases().count(place)),
        "muted": roster.sanctions().is_muted(&player.name),
        "kicked": roster.sanctions().is_kicked(&player.name),
    })
}
