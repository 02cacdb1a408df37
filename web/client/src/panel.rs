//! What the page shows beside the field. `panel.js` has the same types.

use framelock::draw::{Color, Draw};
use framelock::{Presence, Seat, Status, Update, View};
use framelock_arena::{Arena, Life};
use serde_json::{Value, json};

use crate::ending;

pub(crate) fn describe(update: &Update<'_, Arena>) -> Value {
    let (stats, view) = (&update.stats, update.view.as_ref());
    let simulation = view.map(|view| view.confirmed.simulation);
    let name = |seat: Seat| {
        let player = simulation.and_then(|it| it.players()[seat.index()].as_ref());
        // Isolated, so that a name cannot turn the rest of the line around.
        player
            .map(|it| format!("\u{2068}{}\u{2069}", it.name.replace('\u{2069}', "")))
            .unwrap_or_default()
    };
    let fresh = update.events.iter().filter(|event| !event.is_past);
    let has_ended = matches!(update.status, Status::Ended(_));
    json!({
        "status": words(&update.status),
        "is_live": update.status == Status::Live,
        "is_reconnecting": update.status == Status::Reconnecting,
        "ending": if let Status::Ended(it) = &update.status { ending::describe(it) } else { Value::Null },
        "own_tank": view.map(own_tank),
        "verdict": view.and_then(|view| {
            let own = update.reviews.iter().rfind(|review| review.shooter == view.seat)?;
            Some(own.describe(&name))
        }),
        "frames": simulation.map_or(0, |it| it.frames().0),
        "hash": simulation.filter(|_| has_ended).and_then(|it| Some(it.hash().ok()?.to_string())),
        "players": view.map(players).unwrap_or_default(),
        "news": fresh.filter_map(|event| Arena::caption(&event.what, &name)).collect::<Vec<_>>(),
        "round_trip_ms": stats.last_round_trip.map(|it| it.as_millis() as u32),
        "jitter_ms": stats.jitter.as_millis() as u32,
        "input_delay_ms": stats.input_delay.as_millis() as u32,
        "tick_rate": simulation.map_or(1, |it| it.tick_rate().hz()),
        "loss": stats.loss,
        "rollback_depth": stats.rollback_depth,
        "frames_received": stats.frames_received,
    })
}

fn own_tank(view: &View<'_, Arena>) -> Value {
    let own = view.own();
    let (tank, hz) = (&own.current.tanks[view.seat.index()], own.simulation.tick_rate().hz());
    let wait = match tank.life {
        Life::Waiting(until) => Some(until.since(own.simulation.frames()).div_ceil(hz)),
        Life::Alive => None,
    };
    json!({
        "place": tank.position.to_f32(),
        "heading": tank.heading.to_degrees().to_f64().to_radians(),
        "respawn_seconds": wait,
    })
}

fn players(view: &View<'_, Arena>) -> Vec<Value> {
    let simulation = view.confirmed.simulation;
    let seats = (0..).map(Seat).zip(simulation.players()).zip(&simulation.game().tanks);
    let row = seats.filter_map(|((seat, player), tank)| {
        Some(json!({
            "name": player.as_ref()?.name,
            "seat": seat,
            "color": Color::of(seat),
            "kills": tank.kills,
            "deaths": tank.deaths,
            "is_you": seat == view.seat,
            "is_away": simulation.presence(seat) != Presence::Live,
            "has_left": matches!(simulation.presence(seat), Presence::Left(_)),
        }))
    });
    row.collect()
}

fn words(status: &Status) -> String {
    match status {
        Status::Live => "Live".into(),
        Status::Connecting => "Connecting".into(),
        Status::WaitingForPlayers | Status::Loading | Status::WaitingFor(_) => {
            "Waiting for players".into()
        }
        Status::Starting(wait) => format!("Starting in {:.0} s", wait.as_secs_f32().ceil()),
        Status::Paused { .. } | Status::Held => "Paused".into(),
        Status::WeakSignal => "Weak signal".into(),
        Status::Reconnecting | Status::Suspended => "Reconnecting".into(),
        Status::Downloading { done, total } => format!("Downloading: {done} of {total} bytes"),
        Status::CatchingUp { done, total } => format!("Catching up: frame {done} of {total}"),
        Status::Leaving => "Leaving".into(),
        Status::Ended(_) => "Ended".into(),
        other => format!("{other:?}"),
    }
}
