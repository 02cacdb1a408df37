//! `/healthz`, `/readyz` and `/metrics`. They need no token, so they hold nothing of any user's.

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use super::Api;
use super::reply::Failure;
use super::scheduler::Work;
use crate::control::{Health, Status};
use crate::counters::Counters;

const DRAINING: &str = "the relay is shutting down";

/// A bad disk does not fail it, since a restart would lose the matches that play on from memory.
pub(super) async fn health(api: State<Api>) -> Result<String, Failure> {
    match api.run(Work::Probe, |control| control.health()).await? {
        Health::Starting => Ok("starting\n".into()),
        Health::Ready => Ok("ok\n".into()),
        Health::Degraded(fault) => Ok(format!("degraded: {fault}\n")),
        Health::Draining => Err(Failure::unavailable(DRAINING)),
    }
}

pub(super) async fn readiness(api: State<Api>) -> Result<&'static str, Failure> {
    match api.run(Work::Probe, |control| control.health()).await? {
        Health::Starting => Err(Failure::unavailable("the relay is reopening its matches")),
        Health::Ready => Ok("ok\n"),
        Health::Degraded(fault) => Err(Failure::unavailable(fault)),
        Health::Draining => Err(Failure::unavailable(DRAINING)),
    }
}

pub(super) async fn metrics(api: State<Api>) -> Result<impl IntoResponse, Failure> {
    let status = api.run(Work::Probe, |control| control.status()).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text(&status)))
}

fn text(Status { counters: totals, gauges, store, fleet }: &Status) -> String {
    let mut text = String::new();
    let mut add = |kind: &str, name: &str, help: &str, samples: &[(String, f64)]| {
        text += &format!("# HELP framelock_{name} {help}\n# TYPE framelock_{name} {kind}\n");
        text.extend(
            samples.iter().map(|(suffix, value)| format!("framelock_{name}{suffix} {value}\n")),
        );
    };
    let by = |label: &str, counts: &[(&str, u64)]| -> Vec<_> {
        counts
            .iter()
            .map(|(name, count)| (format!("{{{label}=\"{name}\"}}"), *count as f64))
            .collect()
    };
    for (name, help, value) in [
        ("rooms", "Rooms whose match has not ended.", gauges.rooms),
        ("connections", "Players, referees and spectators who are connected.", gauges.connections),
        ("undurable_rooms", "Rooms whose log is not reaching the disk.", gauges.undurable),
        (
            "disk_fault",
            "1 while the disk is full, failing or stalled.",
            store.fault.is_some().into(),
        ),
        ("index_complete", "1 once every ended match is indexed.", store.is_index_complete.into()),
    ] {
        add("gauge", name, help, &[(String::new(), value as f64)]);
    }
    let help =
        "How long after it was due the slowest recent fsync of a log returned, or has yet to.";
    add("gauge", "log_sync_lag_seconds", help, &[(String::new(), store.syncs.lag.as_secs_f64())]);
    let syncs = by("result", &[("ok", store.syncs.succeeded), ("failed", store.syncs.failed)]);
    add("counter", "log_syncs_total", "Calls of fsync on a log.", &syncs);
    if let Some(fleet) = fleet {
        for (name, help, value) in [
            (
                "fleet_database_up",
                "1 if the last heartbeat reached the database.",
                fleet.has_database.into(),
            ),
            (
                "fleet_relays",
                "Relays that were alive at that time, with this one.",
                fleet.relays as u64,
            ),
            (
                "fleet_backlog_bytes",
                "Bytes of logs that the database does not have yet.",
                fleet.backlog,
            ),
            (
                "fleet_unarchived_matches",
                "Ended matches that wait for the archive or the webhook.",
                fleet.unarchived as u64,
            ),
        ] {
            add("gauge", name, help, &[(String::new(), value as f64)]);
        }
        let moves = [
            ("adopted", fleet.moves.adopted),
            ("handed_over", fleet.moves.handed_over),
            ("lost", fleet.moves.lost),
        ];
        add("counter", "fleet_moves_total", "Matches that changed owners.", &by("kind", &moves));
    }
    let webhook = store.webhook;
    let posts = by("result", &[("ok", webhook.accepted), ("failed", webhook.failed)]);
    add("counter", "webhook_posts_total", "Tries to post an event to the webhook.", &posts);
    let help = "Matches whose last post to the webhook failed.";
    add("gauge", "webhook_retrying_matches", help, &[(String::new(), webhook.retrying as f64)]);
    for (name, help, value) in [
        (
            "webhook_abandoned_matches_total",
            "Matches deleted or damaged before the webhook had all their events.",
            webhook.abandoned,
        ),
        ("frames_total", "Frames closed.", totals.frames),
        ("slips_total", "Times that the relay was so late that it moved a schedule.", totals.slips),
        ("handshakes_total", "Handshakes completed.", totals.handshakes),
        ("refusals_total", "Clients turned away with a reason.", totals.refusals),
        ("reconnects_total", "Places taken back in a match under way.", totals.reconnects),
        ("desyncs_total", "Times that a client's state was found to differ.", totals.desyncs),
        ("snapshots_total", "States that clients gave.", totals.snapshots),
        ("reopened_matches_total", "Matches taken up at the start.", totals.reopened),
        ("failed_writes_total", "Appends that the disk refused.", totals.failed_writes),
    ] {
        add("counter", name, help, &[(String::new(), value as f64)]);
    }
    let traffic = |inward, outward| by("direction", &[("in", inward), ("out", outward)]);
    add(
        "counter",
        "datagrams_total",
        "UDP datagrams.",
        &traffic(totals.datagrams_in, totals.datagrams_out),
    );
    add("counter", "bytes_total", "UDP payload.", &traffic(totals.bytes_in, totals.bytes_out));
    let drops = [
        ("malformed", totals.malformed),
        ("unauthenticated", totals.unauthenticated),
        ("duplicate", totals.duplicate),
        ("over_rate", totals.over_rate),
        ("overflow", totals.overflow),
        ("socket_buffer", totals.socket_drops),
    ];
    add("counter", "dropped_total", "Datagrams and side messages dropped.", &by("reason", &drops));
    add(
        "histogram",
        "tick_lateness_seconds",
        "How long after its time a frame closed.",
        &lateness(totals),
    );
    text
}

fn lateness(totals: &Counters) -> Vec<(String, f64)> {
    let bounds = Counters::LATENESS.iter().map(|&micros| (micros as f64 / 1e6).to_string());
    let (mut samples, mut count) = (Vec::new(), 0.0);
    for (bound, frames) in bounds.chain(["+Inf".into()]).zip(totals.lateness) {
        count += frames as f64;
        samples.push((format!("_bucket{{le=\"{bound}\"}}"), count));
    }
    samples
        .extend([("_sum".into(), totals.lateness_micros as f64 / 1e6), ("_count".into(), count)]);
    samples
}
