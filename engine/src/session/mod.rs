//! A client's side of the protocol, on bytes: it knows seats and frames, and no game.

mod clock;
mod commands;
mod connector;
mod inbox;
mod inputs;
mod own;
mod peaks;
mod receive;
mod requests;
mod send;
mod snapshots;
mod timing;

use std::time::Duration;

use framelock_protocol::join::{Epoch, JoinRequest, Role};
use framelock_protocol::limits::{SIDE_MESSAGE_BURST, SIDE_MESSAGE_RATE};
use framelock_protocol::live::{Halt, MAX_COPIES};
use framelock_protocol::message::{Close, SideMessage, StateHash, ToRelay};
use framelock_protocol::{Allowance, Time};

pub(crate) use commands::MAX_QUEUED;
pub(crate) use connector::{Connector, Heard, MAX_DATAGRAMS};
pub(crate) use snapshots::Notice;
pub(crate) use timing::Targets;

use crate::{EndReason, FrameNumber, Header, Outcome, Seat, Stats};
use commands::Commands;
use inbox::Inbox;
use inputs::InputLog;
use send::Cadence;
use snapshots::{Incoming, Outgoing, USUAL_STEP_MICROS};
use timing::Timing;

pub(crate) struct Session {
    connector: Connector,
    request: JoinRequest,
    seat: Option<Seat>,
    /// Whether the relay has answered the present link's join.
    is_welcome: bool,
    /// Whether the request's token is one that the relay gave.
    has_ticket: bool,
    epoch: Epoch,
    joined: Option<Joined>,
    incoming: Option<Incoming>,
    /// What an earlier link brought of a snapshot.
    partial: Option<Incoming>,
    outgoing: Option<Outgoing>,
    /// What a step costs; `None` if the game wants no snapshots.
    step_micros: Option<u32>,
    /// The most frames that the relay is known to have closed.
    closed: FrameNumber,
    end: Option<(FrameNumber, EndReason)>,
    timing: Timing,
    inputs: InputLog,
    commands: Commands,
    cadence: Cadence,
    /// Whether the game is at the present, so that its inputs count.
    is_caught_up: bool,
    // What each new link must be told.
    is_ready: bool,
    leave_at: Option<FrameNumber>,
    /// Until the relay has acknowledged it.
    pause_request: Option<bool>,
    goodbye: Option<Goodbye>,
    welcomes: u32,
    has_pause_time: bool,
    side_allowance: Allowance,
    /// The side messages that have come. Whoever calls `receive` takes them.
    pub(crate) messages: Vec<SideMessage>,
    /// When a frame last arrived, once the game has been live.
    frame_at: Option<Time>,
    longest_stall: Duration,
}

/// What exists once the header has come.
struct Joined {
    header: Header,
    inbox: Inbox,
    /// False while it lacks the match's origin, or any later state.
    has_state: bool,
}

struct Goodbye {
    message: ToRelay,
    /// Until then it waits for our commands to land.
    send_at: Time,
    is_sent: bool,
}

impl Session {
    pub(crate) fn new(
        mut connector: Connector,
        mut request: JoinRequest,
        takes_snapshots: bool,
    ) -> Self {
        request.instance = connector.entropy().bytes();
        Self {
            connector,
            request,
            seat: None,
            is_welcome: false,
            has_ticket: false,
            epoch: Epoch::default(),
            joined: None,
            incoming: None,
            partial: None,
            outgoing: None,
            step_micros: takes_snapshots.then_some(USUAL_STEP_MICROS),
            closed: FrameNumber(0),
            end: None,
            timing: Timing::new(),
            inputs: InputLog::default(),
            commands: Commands::new(),
            cadence: Cadence::default(),
            is_caught_up: false,
            is_ready: false,
            leave_at: None,
            pause_request: None,
            goodbye: None,
            welcomes: 0,
            has_pause_time: true,
            side_allowance: Allowance::new(SIDE_MESSAGE_RATE, SIDE_MESSAGE_BURST),
            messages: Vec::new(),
            frame_at: None,
            longest_stall: Duration::ZERO,
        }
    }

    pub(crate) fn now(&self) -> Time {
        self.connector.now()
    }

    pub(crate) fn seat(&self) -> Option<Seat> {
        self.seat
    }

    pub(crate) fn ticket(&self) -> Option<&str> {
        self.request.token.as_ref().filter(|_| self.has_ticket).map(|ticket| ticket.0.as_str())
    }

    pub(crate) fn is_player(&self) -> bool {
        self.request.role == Role::Player
    }

    /// Whether the relay has ever let it in.
    pub(crate) fn is_admitted(&self) -> bool {
        self.welcomes > 0
    }

    pub(crate) fn header(&self) -> Option<&Header> {
        self.joined.as_ref().map(|joined| &joined.header)
    }

    /// How long the relay has been out of reach; `None` while it is heard.
    pub(crate) fn outage(&self, now: Time) -> Option<Duration> {
        self.connector.outage(now).or((!self.is_welcome).then_some(Duration::ZERO))
    }

    /// Whether there is a link, and the relay has answered its join.
    pub(crate) fn is_seated(&self) -> bool {
        self.is_welcome && self.connector.link().is_some()
    }

    /// Whether the relay may know of us.
    pub(crate) fn has_connected(&self) -> bool {
        self.is_admitted() || self.connector.link().is_some()
    }

    /// Every frame before this one has arrived.
    pub(crate) fn received(&self) -> FrameNumber {
        self.joined.as_ref().map_or(FrameNumber(0), |joined| joined.inbox.received())
    }

    /// The most frames that the relay is known to have closed.
    pub(crate) fn closed(&self) -> FrameNumber {
        self.closed
    }

    /// The match's length and why it ended, once the relay has said so.
    pub(crate) fn end(&self) -> Option<(FrameNumber, EndReason)> {
        self.end
    }

    /// The oldest frame that has not been taken yet. Its entries have been checked.
    pub(crate) fn next_frame(&mut self) -> Option<&[u8]> {
        self.joined.as_mut()?.inbox.pop()
    }

    /// The frames that have arrived and have not been taken, oldest first.
    pub(crate) fn waiting_frames(&self) -> impl Iterator<Item = &[u8]> {
        self.joined.iter().flat_map(|joined| joined.inbox.waiting())
    }

    pub(crate) fn halt(&self) -> Option<Halt> {
        self.timing.clock.halt
    }

    /// `None` while the room does not tick, or its clock is not yet known.
    pub(crate) fn targets(&self, now: Time) -> Option<Targets> {
        self.timing.targets(now)
    }

    pub(crate) fn set_caught_up(&mut self, is_caught_up: bool) {
        if is_caught_up != self.is_caught_up {
            self.cadence.repeat(MAX_COPIES);
        }
        self.is_caught_up = is_caught_up;
    }

    /// Says that the game has loaded. The header must have come.
    pub(crate) fn ready(&mut self) {
        self.is_ready = true;
        self.connector.send_message(&ToRelay::Ready);
    }

    pub(crate) fn leave_at(&mut self, frames: FrameNumber) {
        self.leave_at = Some(frames);
        self.connector.send_message(&ToRelay::LeaveAt(frames));
    }

    /// Sends a message that is lost with the present link, or if the relay has not answered it.
    pub(crate) fn tell(&mut self, message: &ToRelay) {
        if self.is_welcome {
            self.connector.send_message(message);
        }
    }

    /// Leaves, once our commands have landed or at `latest`.
    pub(crate) fn say_goodbye(
        &mut self,
        state: Option<StateHash>,
        outcome: Option<Outcome>,
        latest: Time,
    ) {
        // They cannot land during our own pause.
        if matches!(self.halt(), Some(Halt::Paused(by, _)) if Some(by) == self.seat) {
            self.ask_for_pause(false);
        }
        let message = ToRelay::Goodbye { state, outcome };
        self.goodbye = Some(Goodbye { message, send_at: latest, is_sent: false });
    }

    pub(crate) fn hang_up(&mut self) {
        self.connector.hang_up(&Close::Done);
    }

    pub(crate) fn suspend(&mut self) {
        self.connector.suspend();
        (self.is_welcome, self.frame_at) = (false, None);
        self.timing.clock.reset();
    }

    pub(crate) fn stats(&self) -> Stats {
        let downlink_loss = self.connector.link().map_or(0.0, |it| f64::from(it.loss()) / 256.0);
        Stats {
            loss: downlink_loss.max(self.timing.uplink_loss) as f32,
            frames_received: self.received(),
            round_trip: self.timing.clock.round_trip().map(Duration::from_secs_f64),
            reconnects: self.welcomes.saturating_sub(1),
            longest_stall: self.longest_stall,
            commands_sent: self.commands.issued,
            commands_applied: self.commands.applied,
            ..Stats::default()
        }
    }
}
