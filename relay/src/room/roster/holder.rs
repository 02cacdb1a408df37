//! Whoever holds a place in a room. A seat's holder and the referee outlast any one connection.

use std::time::Duration;

use arrayvec::ArrayVec;
use framelock_protocol::frame::{LeaveReason, Presence};
use framelock_protocol::join::JoinRequest;
use framelock_protocol::limits::MAX_LOCAL_PLAYERS;
use framelock_protocol::link::WEAK_SIGNAL;
use framelock_protocol::live::Uplink;
use framelock_protocol::message::{Close, StateHash};
use framelock_protocol::{FrameNumber, Outcome, Player, Seat, Time};

use super::substitutes::Absence;
use crate::room::context::{Context, LinkId};

/// Datagrams may overtake each other by this much without changing a seat's presence.
const REORDERING: Duration = Duration::from_millis(200);

/// The further seats of a link, in the order of their players.
pub(in crate::room) type ExtraSeats = ArrayVec<Seat, { MAX_LOCAL_PLAYERS - 1 }>;

/// A client that has been given a place.
pub(crate) struct Arrival {
    pub(crate) link: LinkId,
    /// Rises with each handshake, so that a delayed join cannot displace a newer one.
    pub(crate) serial: u64,
    pub(crate) request: JoinRequest,
}

pub(in crate::room) struct Holder {
    attendance: Option<Attendance>,
    /// Why the place is empty. A client that quit may still be connected, for its last frames.
    /// Without a reason or a connection, it is expected back after a restart of the relay.
    left: Option<LeaveReason>,
    has_loaded: bool,
    /// Whether it said goodbye or was kicked, and so wants no more frames.
    is_done: bool,
    /// For an extra player: the first seat of its link, which has the link's one vote.
    first_seat: Option<Seat>,
    /// The latest state that it reported.
    reached: FrameNumber,
    /// Boxed, so that what each frame looks at lies close together.
    details: Box<Details>,
}

struct Details {
    player: Player,
    /// The client that holds the place, and the serial of its latest handshake. A relay that
    /// reopened the match does not know it.
    instance: Option<[u8; 8]>,
    serial: u64,
    result: Option<(StateHash, Outcome)>,
    /// The frame that showed it as left, if the last one still does.
    left_in: Option<FrameNumber>,
}

/// What a holder's present connection has told.
struct Attendance {
    link: LinkId,
    /// Empty unless this is the link's first seat.
    extra_seats: ExtraSeats,
    uplink_at: Time,
    /// `Time::NEVER` until it has sent inputs.
    inputs_at: Time,
    /// The frame from which the client has said that it will not play.
    leave_at: Option<FrameNumber>,
    /// That of the keys with which its ticket was made; 0 if it has none.
    key_generation: u32,
    /// Whether the client has gone to sleep. It will come back on another connection.
    is_suspended: bool,
    /// Whether the client brought the state that the match begins with.
    has_origin: bool,
    /// Whether it says that it has commands which no frame has shown it yet.
    has_commands: bool,
}

impl Holder {
    pub(super) fn new(player: Player) -> Self {
        Self {
            attendance: None,
            left: None,
            has_loaded: false,
            is_done: false,
            first_seat: None,
            reached: FrameNumber(0),
            details: Box::new(Details {
                player,
                instance: None,
                serial: 0,
                result: None,
                left_in: None,
            }),
        }
    }

    pub(in crate::room) fn player(&self) -> &Player {
        &self.details.player
    }

    pub(in crate::room) fn link(&self) -> Option<LinkId> {
        self.attendance.as_ref().map(|attendance| attendance.link)
    }

    /// For an extra player: the first seat of the link that it has, or last had.
    pub(in crate::room) fn first_seat(&self) -> Option<Seat> {
        self.first_seat
    }

    pub(super) fn extra_seats(&self) -> &[Seat] {
        self.attendance.as_ref().map_or(&[], |attendance| &attendance.extra_seats)
    }

    /// `None` unless it is gone. One who has reported an outcome keeps the seat and the vote.
    pub(super) fn absence(&self, frames: FrameNumber) -> Option<Absence> {
        let is_gone = self.has_left() && !self.is_connected() && self.result().is_none();
        let since = self.details.left_in.unwrap_or(frames);
        is_gone.then(|| {
            if self.has_quit() { Absence::ForGood } else { Absence::Frames(frames.since(since)) }
        })
    }

    pub(in crate::room) fn is_connected(&self) -> bool {
        self.attendance.is_some()
    }

    pub(in crate::room) fn has_left(&self) -> bool {
        self.left.is_some()
    }

    pub(in crate::room) fn has_loaded(&self) -> bool {
        self.has_loaded
    }

    /// Whether it said goodbye or was kicked.
    pub(in crate::room) fn is_done(&self) -> bool {
        self.is_done
    }

    /// Whether it is gone for good, on purpose or by a kick.
    pub(in crate::room) fn has_quit(&self) -> bool {
        self.left == Some(LeaveReason::Quit) || self.is_done
    }

    pub(in crate::room) fn is_playing(&self) -> bool {
        self.is_connected() && self.left.is_none()
    }

    /// Whether it is playing, and has not said that it is going to sleep.
    pub(in crate::room) fn is_attending(&self) -> bool {
        self.left.is_none() && self.attendance.as_ref().is_some_and(|it| !it.is_suspended)
    }

    pub(in crate::room) fn is_caught_up(&self) -> bool {
        self.attendance.as_ref().is_some_and(Attendance::is_caught_up)
    }

    pub(in crate::room) fn is_in_reach(&self, cx: &Context<'_>) -> bool {
        self.attendance.as_ref().is_some_and(|it| {
            !it.is_suspended && cx.now.since(cx.links.status(it.link).heard_at) < WEAK_SIGNAL
        })
    }

    pub(super) fn has_origin(&self) -> bool {
        self.attendance.as_ref().is_some_and(|attendance| attendance.has_origin)
    }

    /// The latest state that it reported.
    pub(in crate::room) fn reached(&self) -> FrameNumber {
        self.reached
    }

    /// The outcome that it reported, and the state in which the game finished for it.
    pub(in crate::room) fn result(&self) -> Option<&(StateHash, Outcome)> {
        self.details.result.as_ref()
    }

    pub(in crate::room) fn presence(&self, cx: &Context<'_>) -> Presence {
        match (&self.attendance, self.left) {
            (_, Some(reason)) => Presence::Left(reason),
            _ if !self.has_loaded => Presence::NotArrived,
            (Some(attendance), None) => attendance.presence(cx),
            (None, None) => Presence::Silent,
        }
    }

    pub(super) fn is_instance(&self, instance: [u8; 8]) -> bool {
        self.details.instance == Some(instance)
    }

    /// Whether `request` comes from another process than the one that held the place.
    pub(super) fn is_replaced_by(&self, request: &JoinRequest) -> bool {
        self.details.instance.map_or(request.resume.is_none(), |it| it != request.instance)
    }

    pub(super) fn is_returning(&self, request: &JoinRequest) -> bool {
        self.is_replaced_by(request) && self.left == Some(LeaveReason::Quit)
    }

    /// A client may take a place from another by joining, but not take it back by resuming.
    pub(super) fn check_successor(&self, arrival: &Arrival) -> Result<(), Close> {
        let (request, is_resuming) = (&arrival.request, arrival.request.resume.is_some());
        if arrival.serial < self.details.serial || (is_resuming && self.is_replaced_by(request)) {
            return Err(Close::Replaced);
        }
        match is_resuming && self.left == Some(LeaveReason::Diverged) {
            true => Err(Close::Diverged),
            false => Ok(()),
        }
    }

    /// A new process must load again only if the match has no frames to catch up with.
    pub(super) fn connect(
        &mut self,
        now: Time,
        (arrival, extra_seats): (&Arrival, ExtraSeats),
        has_origin: bool,
        has_frames: bool,
    ) {
        if self.is_replaced_by(&arrival.request) {
            (self.left, self.is_done) = (None, false);
            self.has_loaded &= has_frames;
        }
        self.left.take_if(|reason| *reason != LeaveReason::Quit);
        (self.details.instance, self.details.serial) =
            (Some(arrival.request.instance), arrival.serial);
        self.attendance = Some(Attendance {
            link: arrival.link,
            extra_seats,
            uplink_at: now,
            inputs_at: Time::NEVER,
            leave_at: None,
            key_generation: 0,
            is_suspended: false,
            has_origin,
            has_commands: false,
        });
    }

    pub(super) fn disconnect(&mut self, reason: LeaveReason) {
        self.attendance = None;
        self.left.get_or_insert(reason);
    }

    pub(super) fn rename(&mut self, player: Player) {
        self.details.player = player;
    }

    pub(super) fn handle_uplink(&mut self, now: Time, uplink: &Uplink<'_>) {
        if let Some(attendance) = &mut self.attendance {
            (attendance.uplink_at, attendance.has_commands) = (now, uplink.first_command.is_some());
            if uplink.inputs.is_some() {
                attendance.inputs_at = now;
            }
        }
    }

    pub(super) fn handle_ready(&mut self) {
        self.has_loaded = true;
    }

    pub(super) fn handle_leave_at(&mut self, frame: FrameNumber) {
        self.attendance.iter_mut().for_each(|attendance| attendance.leave_at = Some(frame));
    }

    pub(super) fn handle_suspend(&mut self) {
        self.attendance.iter_mut().for_each(|attendance| attendance.is_suspended = true);
    }

    /// One who has played on past their result has taken it back.
    pub(super) fn handle_state(&mut self, frames: FrameNumber) {
        self.details.result.take_if(|(finished, _)| finished.frames < frames);
        self.reached = self.reached.max(frames);
    }

    pub(super) fn set_result(&mut self, result: Option<(StateHash, Outcome)>) {
        self.details.result = result;
    }

    /// Lets the leave that it announced take effect, if that is due in frame `number`. One who is
    /// not live may be about to restart, and one with commands under way must not lose them.
    pub(super) fn leave_if_due(&mut self, cx: &Context<'_>, number: FrameNumber) {
        if self.attendance.as_ref().is_some_and(|it| {
            it.leave_at.is_some_and(|at| at <= number)
                && !it.has_commands
                && it.presence(cx) == Presence::Live
        }) {
            self.left = Some(LeaveReason::Quit);
        }
    }

    pub(super) fn time_out_if_absent(&mut self) {
        if !self.is_connected() {
            self.left.get_or_insert(LeaveReason::TimedOut);
        }
    }

    /// True if its connection has yet to get a ticket for this generation of the keys.
    pub(super) fn claim_ticket(&mut self, generation: u32) -> bool {
        let attendance = self.attendance.as_mut();
        attendance
            .is_some_and(|it| std::mem::replace(&mut it.key_generation, generation) != generation)
    }

    pub(super) fn apply_first_seat(&mut self, first_seat: Option<Seat>) {
        self.first_seat = first_seat;
    }

    pub(super) fn apply_presence(&mut self, number: FrameNumber, presence: Presence) {
        self.details.left_in = matches!(presence, Presence::Left(_)).then_some(number);
        if !self.is_done {
            self.left = if let Presence::Left(reason) = presence { Some(reason) } else { None };
        }
    }

    pub(super) fn apply_goodbye(&mut self, state: Option<StateHash>, outcome: Option<Outcome>) {
        self.reached = self.reached.max(state.map(|state| state.frames).unwrap_or_default());
        self.details.result = state.zip(outcome).or(self.details.result.take());
        (self.is_done, self.left) = (true, Some(LeaveReason::Quit));
    }

    pub(super) fn apply_return(&mut self) {
        (self.is_done, self.left) = (false, None);
    }

    /// What it reported no longer counts.
    pub(super) fn apply_kick(&mut self) {
        (self.left, self.is_done) = (Some(LeaveReason::Removed), true);
        (self.reached, self.details.result) = (FrameNumber(0), None);
    }

    /// After a restart, one who was playing is taken to have reached the last logged hash.
    pub(super) fn resume(&mut self, has_loaded: bool, hashed: FrameNumber) {
        self.has_loaded = has_loaded;
        if has_loaded && self.left.is_none() {
            self.reached = self.reached.max(hashed);
        }
    }
}

impl Attendance {
    fn presence(&self, cx: &Context<'_>) -> Presence {
        if self.is_suspended || cx.now.since(self.uplink_at) > cx.env.config.silence_timeout {
            Presence::Silent
        } else if self.is_caught_up() {
            Presence::Live
        } else {
            Presence::CatchingUp
        }
    }

    fn is_caught_up(&self) -> bool {
        self.inputs_at != Time::NEVER && self.uplink_at.since(self.inputs_at) < REORDERING
    }
}
