//! Getting a state from a client: one at a time, and checked piece by piece.

use std::time::Duration;

use framelock_protocol::limits::MAX_MESSAGE_TO_RELAY;
use framelock_protocol::log::Position;
use framelock_protocol::message::ToClient;
use framelock_protocol::snapshot::{Checker, Found, Label, Wanted};
use framelock_protocol::{Malformed, Time};

use super::member::{Members, Place};

/// What a donor has for its first piece. Each byte then earns it more time, and so does each
/// piece, since a client compresses only one in each drawn frame.
const GRACE: Duration = Duration::from_secs(2);
const PIECE_TIME: Duration = Duration::from_millis(50);
/// The bytes a second that a donor must keep up. Each slow one halves it, down to the least, so
/// that a room of slow links still gets its snapshots.
const FIRST_RATE: u32 = 32 * 1024;
const LEAST_RATE: u32 = 2 * 1024;
/// How long a client is left alone after it was slow, and after it lacked the state. One that
/// sent wrong bytes is never asked again.
const SLOW_EXCUSE: Duration = Duration::from_secs(10);
const LACKING_EXCUSE: Duration = Duration::from_secs(2);

pub(super) struct Collector {
    upload: Option<Upload>,
    ticket: u32,
    rate: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Aim {
    /// A snapshot to hand out, with a place in the log at its frame or before.
    Shelf(Label, Position),
    /// Evidence for this client.
    Evidence(Place),
}

struct Upload {
    donor: Place,
    /// That of the connection which was asked.
    serial: u64,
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
}

impl Collector {
    pub(super) fn new() -> Self {
        Self { upload: None, ticket: 0, rate: FIRST_RATE }
    }

    pub(super) fn aim(&self) -> Option<Aim> {
        self.upload.as_ref().map(|upload| upload.aim)
    }

    /// Picks one who can be asked: the referee, or else each player in turn.
    pub(super) fn choose(
        &self,
        now: Time,
        candidates: &[Place],
        members: &mut Members,
    ) -> Option<Place> {
        let mut is_able = |place: &Place| {
            members.get(*place).is_some_and(|member| {
                now >= member.excused_until
                    && member.connection.as_ref().is_some_and(|it| it.is_in_reach(now))
            })
        };
        let referee = candidates.iter().copied().find(|&it| it == Place::Referee && is_able(&it));
        let (last, first) = candidates.split_at(self.ticket as usize % candidates.len().max(1));
        referee.or_else(|| first.iter().chain(last).copied().find(is_able))
    }

    /// Asks `donor`, in place of whoever was asked before.
    pub(super) fn ask(
        &mut self,
        now: Time,
        members: &mut Members,
        donor: Place,
        aim: Aim,
        wanted: Wanted,
    ) {
        self.cancel(members);
        let Some(member) = members.get(donor) else { return };
        self.ticket = self.ticket.wrapping_add(1);
        member.tell(&ToClient::Want(self.ticket, Some(wanted)));
        member.expect_snapshot(true);
        // A piece counts only once it is whole, so the time for one is given ahead.
        let (serial, until) = (member.serial, now + GRACE + self.time_for(MAX_MESSAGE_TO_RELAY));
        self.upload = Some(Upload { donor, serial, aim, until, offered: None, bytes: Vec::new() });
    }

    /// Gives up on a donor that has left or is too slow.
    pub(super) fn watch(&mut self, now: Time, members: &mut Members) -> Option<Collected> {
        let upload = self.upload.as_ref()?;
        let donor = members.get(upload.donor).filter(|it| it.serial == upload.serial);
        if donor.is_none_or(|donor| donor.connection.is_none()) {
            return self.fail(members, now);
        }
        if now < upload.until {
            return None;
        }
        self.rate = (self.rate / 2).max(LEAST_RATE);
        tracing::info!(donor = %upload.donor, "a snapshot's donor is too slow");
        self.fail(members, now + SLOW_EXCUSE)
    }

    pub(super) fn take_offer(
        &mut self,
        now: Time,
        members: &mut Members,
        from: (Place, u32),
        found: Option<Found>,
    ) -> Option<Collected> {
        let upload = self.upload_of(from).filter(|upload| upload.offered.is_none())?;
        match (found, upload.aim) {
            (None, _) => self.fail(members, now + LACKING_EXCUSE),
            (Some(found), Aim::Shelf(label, _)) if found.state != label.state => {
                self.distrust(members, Malformed("another state was offered than the one wanted"))
            }
            (Some(found), _) => {
                upload.offered = Some((found, Checker::new(found.state.hash)));
                None
            }
        }
    }

    pub(super) fn take_piece(
        &mut self,
        members: &mut Members,
        from: (Place, u32),
        piece: &[u8],
    ) -> Option<Collected> {
        let earned = self.time_for(piece.len()).max(PIECE_TIME);
        let upload = self.upload_of(from)?;
        upload.until = upload.until + earned;
        let (found, checker) = upload.offered.as_mut()?;
        let (found, checked) = (*found, checker.check(piece));
        upload.bytes.extend_from_slice(piece);
        match checked {
            Ok(false) => None,
            Ok(true) => self.cancel(members).map(|Upload { donor, aim, bytes, .. }| Collected {
                donor,
                aim,
                snapshot: Some((found, bytes)),
            }),
            Err(malformed) => self.distrust(members, malformed),
        }
    }

    fn time_for(&self, bytes: usize) -> Duration {
        Duration::from_secs(bytes as u64) / self.rate
    }

    /// What comes under an older ticket was under way when it was cancelled.
    fn upload_of(&mut self, (place, ticket): (Place, u32)) -> Option<&mut Upload> {
        self.upload.as_mut().filter(|upload| upload.donor == place && ticket == self.ticket)
    }

    fn distrust(&mut self, members: &mut Members, cause: Malformed) -> Option<Collected> {
        tracing::warn!(donor = %self.upload.as_ref()?.donor, %cause, "a snapshot is wrong");
        self.fail(members, Time::NEVER)
    }

    fn fail(&mut self, members: &mut Members, excused_until: Time) -> Option<Collected> {
        let Upload { donor, aim, .. } = self.cancel(members)?;
        if let Some(member) = members.get(donor) {
            member.excused_until = excused_until;
        }
        Some(Collected { donor, aim, snapshot: None })
    }

    pub(super) fn cancel_if(&mut self, members: &mut Members, is_void: impl Fn(Label) -> bool) {
        if matches!(self.aim(), Some(Aim::Shelf(label, _)) if is_void(label)) {
            self.cancel(members);
        }
    }

    fn cancel(&mut self, members: &mut Members) -> Option<Upload> {
        let upload = self.upload.take()?;
        if let Some(member) = members.get(upload.donor) {
            member.tell(&ToClient::Want(self.ticket, None));
            member.expect_snapshot(false);
        }
        Some(upload)
    }
}
