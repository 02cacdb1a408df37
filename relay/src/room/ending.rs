//! The three steps of a match's end: its last frame, its end record, and the room's removal.

use std::time::Duration;

use framelock_protocol::Voting;
use framelock_protocol::limits::MAX_MATCH_LENGTH;
use framelock_protocol::log::{End, EndReason};

use super::context::Context;
use super::parts::Parts;
use super::place::Place;
use super::roster::Holder;
use super::tick::Stage;
use crate::store::LINGER;

/// How long the end record waits for the players' last hashes, and for the report of a desync
/// that those show.
const LAST_HASHES: Duration = Duration::from_secs(2);
const LAST_REPORTS: Duration = Duration::from_secs(6);
/// How long a result waits for a referee that is behind, or cut off.
const LAST_REFEREE: Duration = Duration::from_secs(30);

/// Why the match should have no more frames, if it should not.
pub(super) fn reason_to_end(cx: &Context<'_>, parts: &Parts) -> Option<EndReason> {
    let Parts { log, roster, tick, desync, snapshots, .. } = parts;
    if log.frames().0 >= tick.rate().frames_in(MAX_MATCH_LENGTH) {
        return Some(EndReason::TimeLimit);
    }
    if roster.get(Place::Referee).is_some_and(|referee| referee.result().is_some()) {
        return Some(EndReason::Refereed);
    }
    let is_ticking = tick.schedule().is_some();
    let cannot_begin = matches!(tick.stage(), Stage::Loading(until) if cx.now >= until && snapshots.lacks_origin());
    if cannot_begin
        || (!is_ticking && cx.now.since(tick.active_at()) >= cx.env.config.abandon_timeout)
    {
        return Some(EndReason::Abandoned);
    }
    let everyone_quit = || roster.players().all(Holder::has_quit);
    if cx.env.has_host_left && !everyone_quit() {
        return Some(EndReason::HostLeft);
    }
    if !roster.players().all(Holder::has_left) || (is_ticking && tick.has_commands()) {
        return None;
    }
    match desync.verdict(roster, false) {
        Some(End { reason, outcome: Some(_) }) => Some(reason),
        Some(End { reason, .. }) => everyone_quit().then_some(reason),
        None => everyone_quit().then_some(EndReason::EveryoneLeft),
    }
}

/// Why the frames ended, if they have and nobody has anything to add to the end record.
pub(super) fn reason_to_seal(cx: &Context<'_>, parts: &Parts) -> Option<EndReason> {
    let Parts { header, roster, tick, desync, .. } = parts;
    let Stage::Closing(reason, since) = tick.stage() else { return None };
    let awaited = roster.voters().filter(|(_, holder)| holder.is_connected());
    let waits = awaited.map(|(place, _)| {
        match desync.cases().awaits_report(place) && !cx.env.has_host_left {
            true => LAST_REPORTS,
            false => LAST_HASHES,
        }
    });
    let needs_referee = match roster.get(Place::Referee) {
        Some(referee) => !referee.is_done(),
        // A restarted relay does not know of it until it is back.
        None => header.settings.voting == Voting::Referee && cx.env.config.host.is_none(),
    };
    let has_result = roster.players().any(|holder| holder.result().is_some());
    let mut waits = waits.chain((needs_referee && has_result).then_some(LAST_REFEREE));
    waits.all(|wait| cx.now >= since + wait).then_some(reason)
}

/// Whether there is nothing left to do for anyone.
pub(super) fn can_drop(cx: &Context<'_>, Parts { header, log, roster, tick, .. }: &Parts) -> bool {
    let Stage::Over(_, since) = tick.stage() else { return false };
    if !log.is_written() && cx.now < since + cx.env.config.abandon_timeout {
        return false;
    }
    let is_done = roster.players().all(Holder::is_done)
        && roster.link(Place::Referee).is_none()
        && roster.spectators().next().is_none()
        && roster.observer_lost_at().is_none_or(|at| cx.now >= at + LINGER);
    is_done || cx.now >= since + LINGER + header.settings.spectator_delay()
}
