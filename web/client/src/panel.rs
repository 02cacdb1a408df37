//! What the page shows beside the field. `arena.js` has the same types.

use framelock::draw::{Color, Draw};
use framelock::{Ending, Presence, Seat, Status, Update, View};
use framelock_arena::Arena;
use serde_json::{Value, json};

pub(crate) fn describe(update: &Update<'_, Arena>) -> Value {
    let (stats, view) = (&update.stats, update.view.as_ref());
    let simulation = view.map(|view| view.confirmed.simulation);
    let name = |seat: Seat| {
        let player = simulation.and_then(|it| it.players()[seat.index()].as_ref());
        // Isolated, so that a name cannot turn the rest of the line around.
        player.map(|it| format!("\u{2068}{}\u{2069}", it.name)).unwrap_or_default()
    };
    let fresh = update.events.iter().filter(|event| !event.is_past);
    let has_ended = matches!(update.status, Status::Ended(_));
    json!({
        "status": words(&update.status),
        "is_live": update.status == Status::Live,
        "is_over": has_ended && !matches!(update.status, Status::Ended(Ending::Unreachable(_))),
        "frames": simulation.map_or(0, |it| it.frames().0),
        "hash": simulation.filter(|_| has_ended).and_then(|it| Some(it.hash().ok()?.to_string())),
        "players": view.map(players).unwrap_or_default(),
        "news": fresh.filter_map(|event| Arena::caption(&event.what, &name)).collect::<Vec<_>>(),
        "round_trip_ms": stats.round_trip.map(|it| it.as_millis() as u32),
        "input_delay_ms": stats.input_delay.as_millis() as u32,
        "tick_rate": simulation.map_or(1, |it| it.tick_rate().hz()),
        "loss": stats.loss,
        "rollback_depth": stats.rollback_depth,
        "frames_received": stats.frames_received,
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
        Status::Ended(ending) => format!("Ended: {ending}"),
        other => format!("{other:?}"),
    }
}
