//! Who is sent which snapshot, and when a new one is asked for.

use std::time::Duration;

use framelock_protocol::join::Pace;
use framelock_protocol::limits::SNAPSHOT_RATE;
use framelock_protocol::log::Position;
use framelock_protocol::message::{StateHash, ToClient};
use framelock_protocol::snapshot::{Label, Purpose, Trust, Wanted};
use framelock_protocol::{FrameNumber, Time};

use super::Room;
use super::collector::{Aim, Collected};
use super::feed::Feed;
use super::member::{Member, Members, Place};
use super::play::Play;
use super::shelf::{Body, Snapshot};
use super::standing::Stage;
use crate::context::Context;

// Costs are in microseconds.
/// What a snapshot must save a client that has a state, and that would miss events by it.
const WORTH_A_JUMP: u64 = 100_000;
/// What a new snapshot must save, beside its own transfers, for a player to be asked for it.
const WORTH_ASKING: u64 = 250_000;
/// After a snapshot, those who only wish for a newer one wait this long, or longer for a large
/// one: they may cost the players this many bytes a second.
const WISH_INTERVAL: Duration = Duration::from_secs(5);
const WISH_RATE: u32 = 8 * 1024;
/// In a dispute, how long an inquiry waits for the other side, which may concede.
const CONCESSION_TIME: Duration = Duration::from_secs(2);

/// How badly a client needs a newer snapshot than the room has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    None,
    Wish,
    Must,
}

impl Room {
    pub(super) fn serve_snapshots(&mut self, cx: &mut Context) {
        let watched =
            self.play.as_mut().and_then(|it| it.collector.watch(cx.now, &mut self.members));
        self.take_collected(cx, watched);
        let Some(play) = &mut self.play else { return };
        play.seek_evidence(cx.now, &mut self.members);
        let mut need = Need::None;
        for (place, member) in self.members.everyone() {
            need = need.max(play.repair(cx.now, place, member));
            if let Some(connection) = &mut member.connection {
                if connection.is_caught_up() {
                    connection.feed.forgo_snapshot();
                }
                need = need.max(play.hasten(cx.now, place, connection));
            }
        }
        if play.collector.aim().is_some() {
            return;
        }
        match self.header.origin.filter(|_| play.shelf.lacks_origin()) {
            Some(origin) => play.seek_origin(cx.now, origin.state, &mut self.members),
            None => play.seek_snapshot(cx.now, need, &mut self.members),
        }
    }

    pub(super) fn take_collected(&mut self, cx: &mut Context, collected: Option<Collected>) {
        let Some((play, Collected { donor, aim, snapshot })) = self.play.as_mut().zip(collected)
        else {
            return;
        };
        cx.counters.snapshots += u64::from(snapshot.is_some());
        match (aim, snapshot) {
            (Aim::Shelf(label, position), Some((_, bytes))) => {
                let cost = Duration::from_secs(bytes.len() as u64) / WISH_RATE;
                play.wishes_from = cx.now + cost.max(WISH_INTERVAL);
                play.shelf.put(label, position, bytes, &mut play.journal, cx.config.log_buffer / 2);
            }
            (Aim::Shelf(..), None) => {}
            (Aim::Evidence(place), snapshot) => {
                let Some(Member { standing, connection, .. }) = self.members.get(place) else {
                    return;
                };
                let Some((case, connection)) = standing.case.as_mut().zip(connection.as_mut())
                else {
                    return;
                };
                case.witnesses.retain(|&witness| witness != donor);
                if let (Stage::Inquiring(_), Some((found, bytes))) = (&case.stage, snapshot) {
                    case.stage = Stage::Answered;
                    let label = Label { state: found.state, trust: Trust::Unverified };
                    let (size, body) = (bytes.len() as u32, Body::Memory(bytes.into()));
                    let evidence = Snapshot { label, size, body, position: Position::default() };
                    connection.feed.send(evidence, Purpose::Evidence { same: found.same });
                }
            }
        }
    }
}

impl Play {
    /// Puts one inquiry to a witness. It goes before any other upload, since the witness keeps
    /// its states for only a few seconds.
    fn seek_evidence(&mut self, now: Time, members: &mut Members) {
        if matches!(self.collector.aim(), Some(Aim::Evidence(_))) {
            return;
        }
        for place in members.places() {
            let Some(case) = members.get(place).and_then(|it| it.standing.case.as_ref()) else {
                continue;
            };
            let Stage::Inquiring(states) = &case.stage else { continue };
            let may_wait = !case.dissent.is_outvoted && now < case.opened + CONCESSION_TIME;
            let (states, witnesses) = (states.clone(), case.witnesses.clone());
            let may_concede = |witness: &Place| {
                let case = members.get(*witness).and_then(|it| it.standing.case.as_ref());
                case.is_some_and(|case| matches!(case.stage, Stage::Checking | Stage::Repairing))
            };
            if may_wait && witnesses.iter().any(may_concede) {
                continue;
            }
            if let Some(donor) = self.collector.choose(now, &witnesses, members) {
                let wanted = Wanted::FirstDifferent(states);
                return self.collector.ask(now, members, donor, Aim::Evidence(place), wanted);
            }
            if let Some(member) = members.get(place) {
                member.tell(&ToClient::NoWitness);
                member.standing.case.iter_mut().for_each(|case| case.stage = Stage::Answered);
            }
        }
    }

    fn seek_origin(&mut self, now: Time, state: StateHash, members: &mut Members) {
        let holders: Vec<Place> = members.origin_holders().collect();
        if let Some(donor) = self.collector.choose(now, &holders, members) {
            // Whoever creates a room chooses what it begins with, so nobody need vouch for it.
            let aim = Aim::Shelf(Label { state, trust: Trust::Refereed }, Position::default());
            self.collector.ask(now, members, donor, aim, Wanted::State(state));
        }
    }

    fn seek_snapshot(&mut self, now: Time, need: Need, members: &mut Members) {
        let Some(agreed) = &self.ballots.latest else { return };
        let Label { state, .. } = agreed.label;
        let newest = self.shelf.iter().next().map_or(self.journal.first_frame(), Snapshot::frames);
        let is_due = need == Need::Must
            || (need == Need::Wish && now >= self.wishes_from)
            || (state.frames >= self.shelf.keyframe_due && self.end_reason().is_none());
        if is_due
            && state.frames > newest
            && let Some(donor) = self.collector.choose(now, &agreed.backers, members)
        {
            let aim = Aim::Shelf(agreed.label, agreed.position);
            self.collector.ask(now, members, donor, aim, Wanted::State(state));
        }
    }

    /// The snapshots that a client may be sent, newest first.
    fn usable(&self, now: Time, place: Place) -> impl Iterator<Item = &Snapshot> {
        let frames = self.journal.oldest(now)..=self.outlook(now, place).closed;
        // A referee takes no player's word.
        let least = if place == Place::Referee { Trust::Refereed } else { Trust::Unverified };
        self.shelf.iter().filter(move |it| frames.contains(&it.frames()) && it.label.trust >= least)
    }

    fn repair(&self, now: Time, place: Place, member: &mut Member) -> Need {
        let Some((case, connection)) =
            member.standing.case.as_mut().zip(member.connection.as_mut())
        else {
            return Need::None;
        };
        if case.stage != Stage::Answered || !case.dissent.is_outvoted {
            return Need::None;
        }
        let is_right =
            |it: &&Snapshot| it.frames() >= case.dissent.at && it.label.trust > Trust::Unverified;
        match self.usable(now, place).find(is_right) {
            Some(snapshot) => connection.feed.send(snapshot.clone(), Purpose::Repair),
            None if place.is_spectator() && !self.spectator_delay.is_zero() => return Need::None,
            None if place.is_spectator() => return Need::Wish,
            None => return Need::Must,
        }
        case.stage = Stage::Repairing;
        Need::None
    }

    /// Spares a client that is behind some frames, if a snapshot is cheaper or it cannot do
    /// without one.
    fn hasten(&self, now: Time, place: Place, connection: &mut super::Connection) -> Need {
        let feed = &mut connection.feed;
        let is_stranded = feed.is_stranded(self.journal.oldest(now));
        if !is_stranded && (feed.wish.is_none() || feed.has_parcel()) {
            return Need::None;
        }
        let until = feed.wish.or(feed.pace).map_or(self.journal.first_frame(), |pace| pace.until);
        let mut usable = self.usable(now, place).filter(|it| it.frames() <= until).peekable();
        let newest = usable.peek().copied();
        let begun =
            usable.find(|it| feed.partial.is_some_and(|(state, _)| state == it.label.state));
        let is_cheaper = |snapshot: &&Snapshot| {
            is_stranded
                || self.saving(feed, snapshot.frames())
                    > u64::from(snapshot.size) * feed.byte_micros
        };
        let begun = begun.filter(|it| is_stranded || it.frames() > feed.streamed());
        if let Some(snapshot) = begun.or(newest.filter(is_cheaper)) {
            feed.send(snapshot.clone(), Purpose::Jump);
            return Need::None;
        }
        let closed = self.journal.frames();
        let size = self.shelf.iter().next().map_or(0, |it| u64::from(it.size));
        let transfers = size * (feed.byte_micros + u64::from(1_000_000 / SNAPSHOT_RATE));
        let could_use =
            place != Place::Referee && until >= closed && self.outlook(now, place).closed == closed;
        match could_use {
            true if is_stranded && !place.is_spectator() => Need::Must,
            true if is_stranded || self.saving(feed, closed) > WORTH_ASKING + transfers => {
                Need::Wish
            }
            _ => {
                feed.wish = None;
                Need::None
            }
        }
    }

    /// What the frames before `frames` would still cost a client.
    fn saving(&self, feed: &Feed, frames: FrameNumber) -> u64 {
        let Some(Pace { simulated, step_micros, .. }) = feed.wish else { return 0 };
        let steps = u64::from(frames.since(simulated)) * u64::from(step_micros);
        let cost = steps + self.journal.size_of(frames.since(feed.streamed())) * feed.byte_micros;
        cost.saturating_sub(if simulated > self.journal.first_frame() { WORTH_A_JUMP } else { 0 })
    }
}
