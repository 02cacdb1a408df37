//! The session itself, which passes each event to the parts that it concerns.

use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::frame::FrameRun;
use framelock_protocol::join::{JoinRequest, Welcome};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::Link;
use framelock_protocol::live::{Downlink, Halt, MAX_COPIES, Uplink};
use framelock_protocol::message::{Close, SideMessage, StateHash, ToClient, ToRelay};
use framelock_protocol::snapshot::Found;
use framelock_protocol::{Features, InputBytes, Malformed, Time};

use super::admission::Admission;
use super::connector::{Connector, MAX_DATAGRAMS, Received};
use super::event::SessionEvent;
use super::frames::FrameStream;
use super::holder::Holder;
use super::liveness::Liveness;
use super::pause::{PauseRequests, RoomStatus};
use super::requests::Requests;
use super::seats::{LocalSeats, Sending};
use super::send_schedule::SendSchedule;
use super::side_messages::SideMessages;
use super::snapshot_download::SnapshotDownload;
use super::snapshot_upload::SnapshotUpload;
use super::timing::Timing;
use crate::{
    Audience, CommandError, Ending, FrameNumber, Header, MessageError, Outcome, PauseError,
    Refusal, Seat, Sight, Stats, StepPanic,
};

pub(crate) struct Session {
    connector: Connector,
    admission: Admission,
    timing: Timing,
    schedule: SendSchedule,
    seats: LocalSeats,
    pauses: PauseRequests,
    holder: Holder,
    requests: Requests,
    side_messages: SideMessages,
    frames: FrameStream,
    liveness: Liveness,
    download: SnapshotDownload,
    upload: SnapshotUpload,
}

impl Session {
    pub(crate) fn new(
        mut connector: Connector,
        mut join: JoinRequest,
        takes_snapshots: bool,
    ) -> Self {
        join.extension.features = connector.features();
        Self {
            seats: LocalSeats::new(join.players().count()),
            holder: Holder::new(join, connector.entropy()),
            connector,
            admission: Admission::default(),
            timing: Timing::new(),
            schedule: SendSchedule::default(),
            pauses: PauseRequests::default(),
            requests: Requests::default(),
            side_messages: SideMessages::new(),
            frames: FrameStream::default(),
            liveness: Liveness::default(),
            download: SnapshotDownload::new(takes_snapshots),
            upload: SnapshotUpload::default(),
        }
    }

    // What the layer above reads.

    pub(crate) fn now(&self) -> Time {
        self.connector.now()
    }

    /// The clock for timeouts, as of this update. It stands still while the process is frozen.
    pub(crate) fn awake(&self) -> Time {
        self.connector.awake()
    }

    pub(crate) fn holder(&self) -> &Holder {
        &self.holder
    }

    pub(crate) fn seats(&self) -> &LocalSeats {
        &self.seats
    }

    pub(crate) fn frames(&self) -> &FrameStream {
        &self.frames
    }

    pub(crate) fn timing(&self) -> &Timing {
        &self.timing
    }

    /// Whether the relay has ever let it in.
    pub(crate) fn is_admitted(&self) -> bool {
        self.admission.was_ever_welcome()
    }

    /// Whether there is a link, and the relay has answered its join.
    pub(crate) fn is_seated(&self) -> bool {
        self.admission.is_welcome() && self.connector.link().is_some()
    }

    /// Whether the relay may know of us.
    pub(crate) fn has_connected(&self) -> bool {
        self.is_admitted() || self.connector.link().is_some()
    }

    /// How long the relay has been out of reach; `None` while it answers.
    pub(crate) fn outage(&self) -> Option<Duration> {
        self.connector.outage().or((!self.admission.is_welcome()).then_some(Duration::ZERO))
    }

    /// The bytes that have come of a snapshot that the game waits for, and its size.
    pub(crate) fn download(&self) -> Option<(u32, u32)> {
        self.download.progress(&self.frames)
    }

    /// The first frame in which a command given now could land. After a freeze, only the clock
    /// knows how far the match has gone.
    pub(crate) fn earliest_landing(&self) -> FrameNumber {
        let due = self.timing.targets(self.now()).map_or(0, |targets| targets.input as u32);
        self.seats.next_input().max(self.frames.closed()).max(FrameNumber(due))
    }

    pub(crate) fn stats(&self) -> Stats {
        Stats {
            loss: self.connector.downlink_loss().max(self.timing.uplink_loss()) as f32,
            frames_received: self.frames.received(),
            round_trip: self.timing.round_trip(),
            last_round_trip: self.timing.last_round_trip(),
            jitter: self.timing.jitter(),
            reconnects: self.admission.reconnects(),
            longest_stall: self.liveness.longest_stall(),
            transport: self.connector.kind(),
            ..Stats::default()
        }
    }

    // What the layer above does.

    /// The oldest frame that has not been taken yet. Its entries have been checked.
    pub(crate) fn take_frame(&mut self) -> Option<&[u8]> {
        self.frames.take()
    }

    pub(crate) fn take_side_messages(&mut self) -> impl Iterator<Item = SideMessage> {
        self.side_messages.take()
    }

    /// Gives the players' `inputs` to each frame before `end` that has none yet.
    pub(crate) fn hold_inputs(&mut self, inputs: &[InputBytes], end: FrameNumber) {
        if self.seats.hold_inputs(inputs, end) {
            self.schedule.repeat(self.timing.copies());
        }
    }

    pub(crate) fn command(
        &mut self,
        player: usize,
        sight: Sight,
        payload: Vec<u8>,
    ) -> Result<(), CommandError> {
        self.seats.queue_command(player, sight, payload)
    }

    pub(crate) fn set_caught_up(&mut self, is_caught_up: bool) {
        if self.liveness.set_caught_up(is_caught_up) {
            self.schedule.repeat(MAX_COPIES);
        }
    }

    /// Says that the game has loaded. The header must have come.
    pub(crate) fn ready(&mut self) {
        self.connector.send_message(&self.requests.ready());
    }

    pub(crate) fn leave_at(&mut self, frames: FrameNumber) {
        self.connector.send_message(&self.requests.leave_at(frames));
    }

    pub(crate) fn set_paused(&mut self, is_paused: bool) -> Result<(), PauseError> {
        let now = self.now();
        let room = RoomStatus {
            is_player: self.holder.is_player(),
            seat: self.seats.first().zip(self.frames.header().map(|header| &header.settings)),
            halt: self.timing.halt(),
            is_connected: self.outage().is_none(),
            is_ticking: self.timing.is_ticking(now),
        };
        self.connector.send_message(&self.pauses.request(is_paused, &room)?);
        Ok(())
    }

    pub(crate) fn say(&mut self, audience: Audience, bytes: &[u8]) -> Result<(), MessageError> {
        let now = self.now();
        let (is_player, is_connected) = (self.holder.is_player(), self.outage().is_none());
        let message = self.side_messages.say(now, audience, bytes, is_player, is_connected)?;
        self.connector.send_message(&message);
        Ok(())
    }

    /// Sends a message that is lost with the present link, or if the relay has not answered it.
    pub(crate) fn send_once(&mut self, message: &ToRelay) {
        if self.admission.is_welcome() {
            self.connector.send_message(message);
        }
    }

    pub(crate) fn set_step_cost(&mut self, micros: u32) {
        self.download.set_step_cost(micros);
    }

    /// Says that a snapshot would be welcome, unless the game wants none.
    pub(crate) fn ask_for_snapshot(&mut self) {
        if let Some(pace) = self.download.pace(&self.frames, self.requests.last_frame()) {
            self.send_once(&ToRelay::Behind(pace));
        }
    }

    /// Answers a [`SessionEvent::StateWanted`].
    pub(crate) fn offer_state(&mut self, ticket: u32, state: Option<(Found, Arc<[u8]>)>) {
        let offer = self.upload.begin(ticket, state);
        self.send_once(&offer);
    }

    /// Goes on from the state at `frames`, in which each seat has given so many `commands`.
    pub(crate) fn jump(
        &mut self,
        frames: FrameNumber,
        commands: impl Fn(Seat) -> u32,
    ) -> Result<(), Malformed> {
        self.download.forget_partial();
        self.frames.jump(frames, commands)
    }

    /// Takes no more snapshots, since one was of no use.
    pub(crate) fn refuse_snapshots(&mut self) {
        self.download.disable();
    }

    /// Forgets the frames, and asks for the match again on a new link.
    pub(crate) fn start_over(&mut self) {
        self.forget_frames();
        self.connector.redial();
        self.admission.handle_link_change();
    }

    pub(crate) fn report_panic(&mut self, panic: &StepPanic) {
        if self.admission.has(Features::PANIC_REPORTS) {
            self.connector.send_message(&self.requests.report_panic(panic));
        }
    }

    /// Leaves, once our commands have landed or at `latest` on the awake clock.
    pub(crate) fn say_goodbye(
        &mut self,
        state: Option<StateHash>,
        outcome: Option<Outcome>,
        latest: Time,
    ) {
        // Commands cannot land during our own pause.
        if let Some(unpause) = self.pauses.end_own(self.timing.halt(), self.seats.first()) {
            self.connector.send_message(&unpause);
        }
        self.requests.say_goodbye(ToRelay::Goodbye { state, outcome }, latest);
    }

    pub(crate) fn hang_up(&mut self) {
        self.connector.hang_up(&Close::Done);
    }

    pub(crate) fn suspend(&mut self) {
        self.connector.suspend();
        self.admission.handle_link_change();
        self.timing.handle_link_change();
        self.liveness.handle_suspension();
    }

    // What comes from the relay.

    /// Takes in all that has arrived. `elapsed` is the time since the last call.
    ///
    /// Each event goes to `handle` before the next message is read, since what follows a
    /// snapshot depends on whether it was taken.
    pub(crate) fn receive(
        &mut self,
        now: Time,
        elapsed: Duration,
        mut handle: impl FnMut(&mut Self, SessionEvent) -> Result<(), Ending>,
    ) -> Result<(), Ending> {
        self.connector.begin_update(now);
        self.timing.handle_update(now, elapsed, self.connector.kind());
        let first_new = self.frames.received();
        let mut plaintext = [0; MAX_DATAGRAM];
        for _ in 0..MAX_DATAGRAMS {
            match self.connector.receive(now, &mut plaintext)? {
                None => break,
                Some(Received::Other) if self.admission.is_welcome() => {}
                // Frames count only after the welcome, which may be the message before them.
                Some(Received::Other) => self.read_stream(&mut handle)?,
                Some(Received::Connected) => self.handle_new_link(),
                Some(Received::Live(bytes)) => self.handle_live(now, &Downlink::decode(bytes)?)?,
                Some(Received::Done) => return Err(Ending::Left),
            }
        }
        self.read_stream(&mut handle)?;
        self.seats.handle_frames(&self.frames);
        if self.connector.link().is_some_and(|link| !link.is_streaming()) {
            self.pauses.handle_acknowledgement();
        }
        let has_new_frames = self.frames.received() > first_new;
        if has_new_frames && self.liveness.is_caught_up() {
            self.timing.handle_frame(now, first_new);
        }
        let is_paused = matches!(self.timing.halt(), Some(Halt::Paused(..) | Halt::Held));
        self.liveness.handle_update(now, has_new_frames, is_paused);
        self.connector.keep_connected(now)
    }

    fn read_stream(
        &mut self,
        handle: &mut impl FnMut(&mut Self, SessionEvent) -> Result<(), Ending>,
    ) -> Result<(), Ending> {
        while !self.frames.is_full()
            && let Some(message) = self.connector.next_message()?
        {
            if let Some(event) = self.handle_message(message)? {
                handle(self, event)?;
            }
        }
        Ok(())
    }

    /// Tells a new link all that the relay needs to know of us.
    fn handle_new_link(&mut self) {
        self.admission.handle_link_change();
        self.timing.handle_link_change();
        self.upload.cancel();
        let join = self.holder.join(
            (self.frames.resume(self.seats.first(), self.admission.epoch()), self.seats.numbers()),
            self.download.pace(&self.frames, self.requests.last_frame()),
            self.download.handle_new_link(&self.frames),
        );
        let repeated = self.requests.handle_new_link().chain(self.pauses.unacknowledged());
        [join].into_iter().chain(repeated).for_each(|it| self.connector.send_message(&it));
    }

    fn handle_live(&mut self, now: Time, downlink: &Downlink<'_>) -> Result<(), Malformed> {
        let closed = self.frames.closed();
        if let Some(report) = &downlink.report {
            self.timing.handle_report(now, report);
            self.frames.handle_closed(report.closed);
        }
        if self.admission.is_welcome() && !self.frames.is_full() {
            if let Some(tag) = downlink.tag {
                self.frames.handle_tag(downlink.frames.end(), tag);
            }
            self.frames.handle_frames(downlink.frames)?;
        }
        if self.frames.closed() > closed {
            let has_loss = self.connector.downlink_loss() > 0.0;
            self.timing.handle_newest(now, self.frames.closed().back(1), has_loss);
        }
        Ok(())
    }

    fn handle_message(&mut self, message: ToClient) -> Result<Option<SessionEvent>, Ending> {
        match message {
            ToClient::Welcome(welcome) => return self.handle_welcome(&welcome).map(Some),
            ToClient::Header(header) => self.handle_header(*header)?,
            ToClient::Frames { first, bytes } => {
                self.frames.handle_frames(FrameRun { first, bytes: &bytes })?;
            }
            ToClient::Ended { frames, reason } => self.frames.handle_end(frames, reason),
            ToClient::PauseLeft(ms) => self.pauses.handle_time_left(ms),
            ToClient::Said(message) => self.side_messages.handle_message(message),
            ToClient::Ticket(ticket) => {
                self.connector.pin_key(self.holder.handle_ticket(0, ticket)?)
            }
            ToClient::ExtraTicket(player, ticket) => {
                _ = self.holder.handle_ticket(player, ticket)?
            }
            ToClient::File { .. } => Err(Malformed("the relay sent a file to a player"))?,
            ToClient::Snapshot { label, purpose, size, from } => {
                self.download.handle_start(label, purpose, (from, size), &self.frames)?;
            }
            ToClient::SnapshotBytes(bytes) => return Ok(self.download.handle_bytes(&bytes)?),
            ToClient::Want(ticket, wanted) => {
                self.upload.cancel();
                return Ok(wanted.map(|wanted| SessionEvent::StateWanted(ticket, wanted)));
            }
            ToClient::Dissent(dissent) => return Ok(Some(SessionEvent::Desync(dissent))),
            ToClient::NoWitness => return Ok(Some(SessionEvent::NoEvidence)),
            ToClient::Cleared(frames) => return Ok(Some(SessionEvent::Cleared(frames))),
            ToClient::Route(route) => self.connector.handle_route(route)?,
            ToClient::Moving(to) => self.connector.prepare_move(to),
            ToClient::Tag(frames, tag) => self.frames.handle_tag(frames, tag),
            ToClient::WantTail(from) => {
                let pieces = self.frames.tail(from).into_iter().map(Some).chain([None]);
                pieces.for_each(|piece| self.connector.send_message(&ToRelay::Tail(piece)));
            }
        }
        Ok(None)
    }

    fn handle_welcome(&mut self, welcome: &Welcome) -> Result<SessionEvent, Ending> {
        self.holder.check_relay(welcome.extension.features).map_err(|it| self.decline(it))?;
        self.seats.handle_welcome(welcome, self.holder.is_player(), &self.frames)?;
        self.connector.handle_admission();
        if self.admission.handle_welcome(welcome) {
            self.frames.handle_new_epoch();
        }
        self.frames.handle_welcome(welcome);
        self.schedule.repeat(self.timing.copies());
        if welcome.is_forked {
            self.forget_frames();
            return Ok(SessionEvent::StartOver);
        }
        Ok(SessionEvent::Welcomed)
    }

    fn handle_header(&mut self, header: Header) -> Result<(), Ending> {
        self.holder.check_origin(&header).map_err(|it| self.decline(it))?;
        let is_expected =
            self.admission.is_welcome() && self.holder.fits(&header) && self.seats.fit(&header);
        let has_first_state = self.holder.has_first_state(&header);
        self.timing.handle_header(self.frames.handle_header(
            header,
            is_expected,
            has_first_state,
        )?);
        Ok(())
    }

    /// Gives the seat back to a relay that should have refused us.
    fn decline(&mut self, refusal: Refusal) -> Ending {
        self.hang_up();
        Ending::Refused(refusal)
    }

    fn forget_frames(&mut self) {
        self.frames.forget();
        self.liveness.handle_start_over();
    }

    // What goes to the relay.

    /// Sends whatever is due.
    pub(crate) fn send(&mut self, now: Time) {
        let is_in_match = self.admission.is_welcome() && self.frames.header().is_some();
        if let Some(capacity) = self.connector.link().filter(|_| is_in_match).map(Link::capacity) {
            let copies = self.timing.copies();
            if self.liveness.is_caught_up() && self.seats.release_commands(now, &self.frames) {
                self.schedule.repeat(copies);
            }
            let send = |message: &_| self.connector.send_message(message);
            self.seats.route_commands(capacity, (copies, self.frames.received()), send);
        }
        if self.connector.link().is_some_and(Link::wants_bulk)
            && let Some(piece) = self.upload.poll_piece(now)
        {
            self.connector.send_message(&piece);
        }
        if let Some(goodbye) = self
            .requests
            .poll_goodbye(self.connector.awake(), self.seats.oldest_command().is_some())
        {
            self.connector.send_message(goodbye);
        }
        // Inputs go before bulk data, and after a few messages: the relay ignores a ping that
        // overtakes the join, and a command that overtakes the one before it.
        if !is_in_match || self.connector.link().is_some_and(|link| link.backlog() < MAX_DATAGRAM) {
            self.connector.flush(now);
        }
        let missing = if self.download().is_some() { 0 } else { self.frames.missing() };
        let missing = self.schedule.gap_to_report(now, &self.timing, missing);
        let is_awaited = self.seats.first().is_some() && self.timing.awaits_inputs(now);
        let (next_input, is_needed) = (self.seats.next_input(), missing > 0 || is_awaited);
        if self.schedule.is_due(now, &self.timing, (next_input, is_needed), self.connector.outage())
        {
            self.send_uplink(now, missing, is_in_match);
        }
        self.connector.flush(now);
    }

    fn send_uplink(&mut self, now: Time, missing: u32, is_in_match: bool) {
        let Some(link) = self.connector.link() else { return };
        let (copies, capacity) =
            (self.timing.copies_to_ask_for(now, link.copies_wanted()), link.capacity());
        let mut uplink = Uplink { copies, ping: self.timing.poll_ping(now), ..Uplink::default() };
        // Until it has answered, the relay may not have the frames that we have.
        if self.admission.is_welcome() {
            (uplink.received, uplink.missing) = (self.frames.received(), missing);
        }
        self.schedule.handle_sent(now, &self.timing, self.seats.next_input(), missing);
        let (timing, is_caught_up) = (&self.timing, self.liveness.is_caught_up());
        let sending = Sending { now, timing, is_caught_up, is_in_match, capacity };
        self.seats.send_uplinks(&uplink, sending, |bytes| self.connector.send_live(bytes));
    }
}
