//! Who is sent which snapshot, and when a client is asked for a new one.

mod cache;
mod catch_up;
mod collector;

use std::time::Duration;

use framelock_protocol::log::{Position, Record};
use framelock_protocol::snapshot::{Found, Label, Purpose, Trust, Wanted};
use framelock_protocol::{Header, Malformed, Time};

use super::action::Action;
use super::context::Context;
use super::delivery::{Delivery, Feed};
use super::desync::{Desync, Inquiry};
use super::log::{Log, Snapshot};
use super::place::Place;
use super::roster::Roster;
use super::tick::Tick;
use cache::SnapshotCache;
use collector::{Aim, Collected, Collector};

/// After a snapshot, those who could do without a newer one wait this long, or longer for a large
/// one: they may cost the players this many bytes a second.
const OPTIONAL_INTERVAL: Duration = Duration::from_secs(5);
const OPTIONAL_RATE: u32 = 8 * 1024;

pub(super) struct Snapshots {
    cache: SnapshotCache,
    collector: Collector,
    /// No snapshot is asked for before then only because it would speed someone up.
    optional_from: Time,
    has_spectator_delay: bool,
}

/// The other parts, which this one only reads.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub(super) log: &'a Log,
    pub(super) roster: &'a Roster,
    pub(super) tick: &'a Tick,
    pub(super) delivery: &'a Delivery,
    pub(super) desync: &'a Desync,
}

/// How badly a client needs a newer snapshot than the room has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    None,
    Optional,
    Required,
}

impl Snapshots {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            cache: SnapshotCache::new(header),
            collector: Collector::new(header.settings.seats),
            optional_from: Time::ZERO,
            has_spectator_delay: !header.settings.spectator_delay().is_zero(),
        }
    }

    /// Whether the match has an origin that has not been given yet.
    pub(super) fn lacks_origin(&self) -> bool {
        self.cache.missing_origin().is_some()
    }

    /// When a donor's last piece came.
    pub(super) fn uploaded_at(&self) -> Time {
        self.collector.uploaded_at()
    }

    pub(super) fn handle_offer(
        &mut self,
        cx: &mut Context<'_>,
        log: &Log,
        from: (Place, u32),
        found: Option<Found>,
    ) -> Vec<Action> {
        let collected = self.collector.handle_offer(cx.now, from, found);
        self.handle_collected(cx, log, collected)
    }

    pub(super) fn handle_piece(
        &mut self,
        cx: &mut Context<'_>,
        log: &Log,
        from: (Place, u32),
        piece: &[u8],
    ) -> Vec<Action> {
        let collected = self.collector.handle_piece(cx.now, from, piece);
        self.handle_collected(cx, log, collected)
    }

    /// Gives up on a donor that has left or is too slow.
    pub(super) fn check_donor(&mut self, cx: &mut Context<'_>, room: Sources<'_>) -> Vec<Action> {
        let collected = self.collector.check_donor(cx.now, room.roster);
        self.handle_collected(cx, room.log, collected)
    }

    /// Puts one inquiry to a witness. It goes before any other upload, since the witness keeps
    /// its states for only a few seconds.
    pub(super) fn seek_evidence(&mut self, cx: &mut Context<'_>, room: Sources<'_>) -> Vec<Action> {
        let mut actions = match self.collector.aim() {
            Some(Aim::Evidence(place)) if room.desync.cases().is_inquiring(place) => {
                return Vec::new();
            }
            // A client that has reconnected asks again, about newer states.
            Some(Aim::Evidence(_)) => self.collector.cancel(),
            _ => Vec::new(),
        };
        for Inquiry { place, states, witnesses } in room.desync.cases().inquiries(cx.now) {
            let Some(donor) = self.collector.choose(cx, room.roster, witnesses) else {
                actions.push(Action::DropInquiry(place));
                continue;
            };
            let (aim, wanted) = (Aim::Evidence(place), Wanted::FirstDifferent(states.to_vec()));
            actions.extend(self.collector.ask(cx.now, (room.roster, donor), aim, wanted));
            break;
        }
        actions
    }

    /// Sends each desynced client a snapshot that others vouch for, if the room has one.
    pub(super) fn repair(&mut self, cx: &mut Context<'_>, room: Sources<'_>) -> Vec<Action> {
        let repair = |(place, from)| {
            let is_right =
                |it: &&Snapshot| it.frames() >= from && it.label().trust > Trust::Unverified;
            let snapshot =
                room.roster.link(place).and(self.usable(cx.now, room, place).find(is_right))?;
            Some(Action::SendSnapshot(place, snapshot.clone(), Purpose::Repair))
        };
        room.desync.cases().awaiting_repair().filter_map(repair).collect()
    }

    /// Speeds up those who are behind, and asks for a new snapshot if one is needed.
    pub(super) fn serve(&mut self, cx: &mut Context<'_>, room: Sources<'_>) -> Vec<Action> {
        let (mut need, mut actions) = (Need::None, Vec::new());
        for (place, _) in room.desync.cases().awaiting_repair() {
            need = need.max(match place {
                _ if room.roster.link(place).is_none() => Need::None,
                Place::Spectator(_) if self.has_spectator_delay => Need::None,
                Place::Spectator(_) => Need::Optional,
                _ => Need::Required,
            });
        }
        let oldest = room.log.oldest(cx.now);
        for (place, feed) in room.delivery.feeds() {
            let must_jump = feed.needs_snapshot(oldest);
            if must_jump || (feed.wish().is_some() && !feed.is_sending_snapshot()) {
                match self.speed_up(cx.now, room, (place, feed), must_jump) {
                    Ok(action) => actions.push(action),
                    Err(unmet) => need = need.max(unmet),
                }
            }
        }
        if self.collector.aim().is_none() {
            actions.extend(self.ask_if_due(cx, room, need).unwrap_or_default());
        }
        actions
    }

    pub(super) fn apply(
        &mut self,
        record: &Record<'_>,
        after: Position,
    ) -> Result<Vec<Action>, Malformed> {
        match *record {
            Record::Keyframe(label, _) if label.state.frames > after.frames => {
                return Err(Malformed("a keyframe comes before its frame"));
            }
            Record::Keyframe(label, bytes) => self.cache.apply_keyframe(label, bytes, after),
            Record::Retraction(retraction) => {
                self.cache.apply_retraction(retraction);
                if matches!(self.collector.aim(), Some(Aim::Cache(it, _)) if retraction.voids(it)) {
                    return Ok(self.collector.cancel());
                }
            }
            _ => {}
        }
        Ok(Vec::new())
    }

    fn handle_collected(
        &mut self,
        cx: &mut Context<'_>,
        log: &Log,
        collected: Option<Collected>,
    ) -> Vec<Action> {
        let Some(Collected { donor, aim, snapshot, mut actions }) = collected else {
            return Vec::new();
        };
        cx.env.counters.snapshots += u64::from(snapshot.is_some());
        match (aim, snapshot) {
            (Aim::Cache(label, position), Some((_, bytes))) => {
                let cost = Duration::from_secs(bytes.len() as u64) / OPTIONAL_RATE;
                self.optional_from = cx.now + cost.max(OPTIONAL_INTERVAL);
                let largest = (!log.is_sealed()).then_some(cx.env.config.log_buffer / 2);
                actions.extend(self.cache.put((label, position), bytes, largest));
            }
            (Aim::Cache(..), None) => {}
            (Aim::Evidence(place), snapshot) => {
                let evidence = snapshot.map(|(Found { state, same }, bytes)| {
                    let label = Label { state, trust: Trust::Unverified };
                    (
                        Snapshot::in_memory(label, bytes, Position::default()),
                        Purpose::Evidence { same },
                    )
                });
                actions.push(Action::AnswerInquiry { place, witness: donor, evidence });
            }
        }
        actions
    }

    /// The snapshots that a client may be sent, newest first.
    fn usable(
        &self,
        now: Time,
        room: Sources<'_>,
        place: Place,
    ) -> impl Iterator<Item = &Snapshot> {
        let frames = room.log.oldest(now)..=room.delivery.visible(room.log, place);
        // A referee takes no player's word.
        let least = if place == Place::Referee { Trust::Refereed } else { Trust::Unverified };
        self.cache
            .iter()
            .filter(move |it| frames.contains(&it.frames()) && it.label().trust >= least)
    }

    /// What to do for a client that is behind, or how badly it needs a newer snapshot.
    fn speed_up(
        &self,
        now: Time,
        room @ Sources { log, delivery, .. }: Sources<'_>,
        (place, feed): (Place, &Feed),
        must_jump: bool,
    ) -> Result<Action, Need> {
        let (until, closed) = (feed.jump_limit().unwrap_or(log.first_frame()), log.frames());
        let usable = self.usable(now, room, place).filter(|snapshot| snapshot.frames() <= until);
        if let Some(snapshot) = catch_up::choose((log, feed), usable, must_jump) {
            return Ok(Action::SendSnapshot(place, snapshot.clone(), Purpose::Jump));
        }
        let size = self.cache.iter().next().map_or(0, Snapshot::size);
        let could_use =
            place != Place::Referee && until >= closed && delivery.visible(log, place) == closed;
        match could_use {
            true if must_jump && !place.is_spectator() => Err(Need::Required),
            true if must_jump || catch_up::is_worth_asking(log, feed, size) => Err(Need::Optional),
            _ => Ok(Action::DeclineSnapshot(place)),
        }
    }

    fn ask_if_due(
        &mut self,
        cx: &Context<'_>,
        room: Sources<'_>,
        need: Need,
    ) -> Option<Vec<Action>> {
        let (donor, label, position) = if let Some(state) = self.cache.missing_origin() {
            let holders: Vec<Place> = room.roster.origin_holders().collect();
            // Whoever creates a room chooses what it begins with, so nobody need vouch for it.
            let label = Label { state, trust: Trust::Refereed };
            (self.collector.choose(cx, room.roster, &holders)?, label, Position::default())
        } else {
            let agreed = room.desync.agreement()?;
            let frames = agreed.label.state.frames;
            let is_due = need == Need::Required
                || (need == Need::Optional && cx.now >= self.optional_from)
                || (self.cache.is_keyframe_due(frames) && room.tick.end_reason().is_none());
            let newest =
                || self.cache.iter().next().map_or(room.log.first_frame(), Snapshot::frames);
            if !is_due || frames <= newest() {
                return None;
            }
            (
                self.collector.choose(cx, room.roster, &agreed.backers)?,
                agreed.label,
                agreed.position,
            )
        };
        let (aim, wanted) = (Aim::Cache(label, position), Wanted::State(label.state));
        Some(self.collector.ask(cx.now, (room.roster, donor), aim, wanted))
    }
}
