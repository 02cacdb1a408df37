//! Getting a state from a client, its donor: one at a time, and checked piece by piece.

use std::time::Duration;

use framelock_protocol::limits::MAX_MESSAGE_TO_RELAY;
use framelock_protocol::log::Position;
use framelock_protocol::message::ToClient;
use framelock_protocol::snapshot::{Checker, Found, Label, Wanted};
use framelock_protocol::{Malformed, Time};

use crate::room::action::Action;
use crate::room::context::{Context, LinkId};
use crate::room::place::{Place, PlaceMap};
use crate::room::roster::Roster;

/// What a donor has for its first piece. Each byte then earns it more time, and so does each
/// piece, since a client compresses only one in each drawn frame.
const GRACE: Duration = Duration::from_secs(2);
const PIECE_TIME: Duration = Duration::from_millis(50);
/// The bytes a second that a donor must keep up. Each slow one halves it, down to the least, so
/// that a room of slow links still gets its snapshots.
const FIRST_RATE: u32 = 32 * 1024;
const LEAST_RATE: u32 = 2 * 1024;
/// How long a client is not asked again after it was slow, and after it lacked the state. One
/// that sent wrong bytes is never asked again.
const SLOW_BACKOFF: Duration = Duration::from_secs(10);
const LACKING_BACKOFF: Duration = Duration::from_secs(2);

pub(super) struct Collector {
    upload: Option<Box<Upload>>,
    request: u32,
    rate: u32,
    /// When a donor's last piece came.
    uploaded_at: Time,
    /// When each client that failed may be asked again.
    backoffs: PlaceMap<Time>,
}

/// What an upload is for.
#[derive(Clone, Copy)]
pub(super) enum Aim {
    /// A snapshot to hand out, with a position in the log at its frame or before.
    Cache(Label, Position),
    /// Evidence for this client.
    Evidence(Place),
}

struct Upload {
    donor: Place,
    /// The connection that was asked.
    link: Option<LinkId>,
    aim: Aim,
    /// The time by which its next piece must have come.
    until: Time,
    offered: Option<(Found, Checker)>,
    bytes: Vec<u8>,
}

/// An upload that has ended.
pub(super) struct Collected {
    pub(super) donor: Place,
    pub(super) aim: Aim,
    /// `None` if the donor failed.
    pub(super) snapshot: Option<(Found, Vec<u8>)>,
    /// They tell the donor to stop.
    pub(super) actions: Vec<Action>,
}

impl Collector {
    pub(super) fn new(seats: u8) -> Self {
        Self {
            upload: None,
            request: 0,
            rate: FIRST_RATE,
            uploaded_at: Time::ZERO,
            backoffs: PlaceMap::new(seats),
        }
    }

    pub(super) fn aim(&self) -> Option<Aim> {
        self.upload.as_ref().map(|upload| upload.aim)
    }

    pub(super) fn uploaded_at(&self) -> Time {
        self.uploaded_at
    }

    /// Picks one who can be asked: the referee, or else each player in turn.
    pub(super) fn choose(
        &self,
        cx: &Context<'_>,
        roster: &Roster,
        candidates: &[Place],
    ) -> Option<Place> {
        let is_able = |&place: &Place| {
            self.backoffs.get(place).is_none_or(|&until| cx.now >= until)
                && roster.get(place).is_some_and(|holder| holder.is_in_reach(cx))
        };
        let referee = candidates.iter().copied().find(|it| *it == Place::Referee && is_able(it));
        let (last, first) = candidates.split_at(self.request as usize % candidates.len().max(1));
        referee.or_else(|| first.iter().chain(last).copied().find(is_able))
    }

    /// Asks `donor`, in place of whoever was asked before.
    pub(super) fn ask(
        &mut self,
        now: Time,
        (roster, donor): (&Roster, Place),
        aim: Aim,
        wanted: Wanted,
    ) -> Vec<Action> {
        let mut actions = self.cancel();
        self.request = self.request.wrapping_add(1);
        actions.push(Action::Tell(donor, ToClient::Want(self.request, Some(wanted))));
        actions.push(Action::ExpectUpload(donor, true));
        // A piece counts only once it is whole, so the time for one is given ahead.
        let (link, until) = (roster.link(donor), now + GRACE + self.time_for(MAX_MESSAGE_TO_RELAY));
        let upload = Upload { donor, link, aim, until, offered: None, bytes: Vec::new() };
        self.upload = Some(Box::new(upload));
        actions
    }

    pub(super) fn cancel(&mut self) -> Vec<Action> {
        self.end(None).map(|collected| collected.actions).unwrap_or_default()
    }

    /// Gives up on a donor that has left or is too slow.
    pub(super) fn check_donor(&mut self, now: Time, roster: &Roster) -> Option<Collected> {
        let upload = self.upload.as_ref()?;
        if roster.link(upload.donor) != upload.link {
            return self.fail(now);
        }
        if now < upload.until {
            return None;
        }
        self.rate = (self.rate / 2).max(LEAST_RATE);
        tracing::info!(donor = %upload.donor, "a snapshot's donor is too slow");
        self.fail(now + SLOW_BACKOFF)
    }

    pub(super) fn handle_offer(
        &mut self,
        now: Time,
        from: (Place, u32),
        found: Option<Found>,
    ) -> Option<Collected> {
        let upload = self.upload_of(from).filter(|upload| upload.offered.is_none())?;
        match (found, upload.aim) {
            (None, _) => self.fail(now + LACKING_BACKOFF),
            (Some(found), Aim::Cache(label, _)) if found.state != label.state => {
                self.distrust(Malformed("another state was offered than the one wanted"))
            }
            (Some(found), _) => {
                upload.offered = Some((found, Checker::new(found.state.hash)));
                None
            }
        }
    }

    pub(super) fn handle_piece(
        &mut self,
        now: Time,
        from: (Place, u32),
        piece: &[u8],
    ) -> Option<Collected> {
        let earned = self.time_for(piece.len()).max(PIECE_TIME);
        let upload = self.upload_of(from)?;
        upload.until = upload.until + earned;
        let (found, checker) = upload.offered.as_mut()?;
        let (found, checked) = (*found, checker.check(piece));
        upload.bytes.extend_from_slice(piece);
        self.uploaded_at = now;
        match checked {
            Ok(false) => None,
            Ok(true) => self.end(Some(found)),
            Err(malformed) => self.distrust(malformed),
        }
    }

    fn time_for(&self, bytes: usize) -> Duration {
        Duration::from_secs(bytes as u64) / self.rate
    }

    /// What comes under an older number was under way when its request was cancelled.
    fn upload_of(&mut self, (place, request): (Place, u32)) -> Option<&mut Upload> {
        self.upload.as_deref_mut().filter(|it| it.donor == place && request == self.request)
    }

    fn distrust(&mut self, cause: Malformed) -> Option<Collected> {
        tracing::warn!(donor = %self.upload.as_ref()?.donor, %cause, "a snapshot is wrong");
        self.fail(Time::NEVER)
    }

    fn fail(&mut self, backoff_until: Time) -> Option<Collected> {
        self.end(None).inspect(|it| *self.backoffs.slot(it.donor) = Some(backoff_until))
    }

    fn end(&mut self, found: Option<Found>) -> Option<Collected> {
        let Upload { donor, aim, bytes, .. } = *self.upload.take()?;
        let stop = Action::Tell(donor, ToClient::Want(self.request, None));
        let actions = vec![stop, Action::ExpectUpload(donor, false)];
        Some(Collected { donor, aim, snapshot: found.map(|found| (found, bytes)), actions })
    }
}
