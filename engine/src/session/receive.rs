//! What a session does with all that the relay sends.

use std::time::Duration;

use framelock_protocol::frame::FrameRun;
use framelock_protocol::join::{JoinRequest, Resume, Welcome};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::live::{Downlink, Halt};
use framelock_protocol::message::{ToClient, ToRelay};
use framelock_protocol::{Malformed, Time};

use super::inbox::Inbox;
use super::inputs::InputLog;
use super::{Heard, Joined, MAX_DATAGRAMS, Notice, Session};
use crate::{Ending, Header};

impl Session {
    /// Takes in all that has arrived, and hands each notice to `heed` in its turn. `elapsed` is
    /// the time since the last call.
    pub(crate) fn receive(
        &mut self,
        now: Time,
        elapsed: Duration,
        mut heed: impl FnMut(&mut Self, Notice) -> Result<(), Ending>,
    ) -> Result<(), Ending> {
        self.timing.updated(now, elapsed);
        let before = self.received();
        let mut plaintext = [0; MAX_DATAGRAM];
        for _ in 0..MAX_DATAGRAMS {
            match self.connector.receive(now, &mut plaintext)? {
                None => break,
                // Frames count only after the welcome, which may be the message before them.
                Some(Heard::Nothing) if !self.is_welcome => self.read_stream(&mut heed)?,
                Some(Heard::Nothing) => {}
                Some(Heard::Connected) => self.introduce(),
                Some(Heard::Live(bytes)) => self.hear(now, &Downlink::decode(bytes)?)?,
                Some(Heard::Done) => return Err(Ending::Left),
            }
        }
        self.read_stream(&mut heed)?;
        if let Some(Joined { inbox, .. }) = &self.joined {
            self.commands.confirm(inbox.own_commands());
            self.inputs.forget_before(inbox.received());
        }
        if self.connector.link().is_some_and(|link| !link.is_streaming()) {
            self.pause_request = None;
        }
        // A pause is no stall.
        if let Some((at, Halt::Paused(..) | Halt::Held)) =
            self.frame_at.as_mut().zip(self.timing.clock.halt)
        {
            *at = now;
        }
        if self.received() > before {
            if self.is_caught_up {
                self.timing.frame_arrived(now, before);
            }
            if self.is_caught_up || self.frame_at.is_some() {
                let stall = self.frame_at.replace(now).map(|last| now.since(last));
                self.longest_stall = self.longest_stall.max(stall.unwrap_or_default());
            }
        }
        self.connector.keep_connected(now)
    }

    fn read_stream(
        &mut self,
        heed: &mut impl FnMut(&mut Self, Notice) -> Result<(), Ending>,
    ) -> Result<(), Ending> {
        while !self.is_inbox_full()
            && let Some(message) = self.connector.next_message()?
        {
            if let Some(notice) = self.read(message)? {
                heed(self, notice)?;
            }
        }
        Ok(())
    }

    /// Tells a new link all that the relay needs to know of us.
    fn introduce(&mut self) {
        self.is_welcome = false;
        self.timing.clock.reset();
        self.outgoing = None;
        let resume = self.joined.as_ref().map(|Joined { header, inbox, has_state }| Resume {
            match_id: header.match_id,
            seat: self.seat,
            epoch: self.epoch,
            received: has_state.then_some(inbox.received()),
        });
        let (pace, partial) = (self.pace(), self.keep_partial());
        let request = JoinRequest { resume, pace, partial, ..self.request.clone() };
        self.connector.send_message(&ToRelay::Join(request.into()));
        if self.is_ready {
            self.ready();
        }
        if let Some(frames) = self.leave_at {
            self.leave_at(frames);
        }
        if let Some(is_paused) = self.pause_request {
            self.ask_for_pause(is_paused);
        }
        if let Some(goodbye) = &mut self.goodbye {
            goodbye.is_sent = false;
        }
    }

    fn hear(&mut self, now: Time, downlink: &Downlink<'_>) -> Result<(), Malformed> {
        if let Some(report) = &downlink.report {
            self.timing.hear(now, report);
            self.closed = self.closed.max(report.closed);
        }
        match self.is_welcome && !self.is_inbox_full() {
            true => self.take_frames(downlink.frames),
            false => Ok(()),
        }
    }

    fn read(&mut self, message: ToClient) -> Result<Option<Notice>, Malformed> {
        match message {
            ToClient::Welcome(welcome) => return self.welcome(welcome).map(Some),
            ToClient::Header(header) => self.begin(*header)?,
            ToClient::Frames { first, bytes } => {
                self.take_frames(FrameRun { first, bytes: &bytes })?
            }
            ToClient::Ended { frames, reason } => {
                (self.end, self.closed) = (Some((frames, reason)), frames);
            }
            ToClient::PauseLeft(ms) => self.has_pause_time = ms > 0,
            ToClient::Said(message) => self.messages.push(message),
            ToClient::File { .. } => return Err(Malformed("the relay sent a file to a player")),
            ToClient::Snapshot { label, purpose, size, from } => {
                self.begin_snapshot(label, purpose, (from, size))?;
            }
            ToClient::SnapshotBytes(bytes) => return self.continue_snapshot(&bytes),
            ToClient::Want(ticket, wanted) => {
                self.outgoing = None;
                return Ok(wanted.map(|wanted| Notice::Want(ticket, wanted)));
            }
            ToClient::Dissent(dissent) => return Ok(Some(Notice::Dissent(dissent))),
            ToClient::Ticket(ticket) => {
                // It may name a newer key than the token did.
                let key = ticket.claims().and_then(|claims| claims.relay_key());
                self.connector.relay_key =
                    Some(key.map_err(|_| Malformed("a ticket does not decode"))?);
                (self.request.token, self.has_ticket) = (Some(ticket), true);
            }
            ToClient::NoWitness => return Ok(Some(Notice::NoWitness)),
            ToClient::Cleared(frames) => return Ok(Some(Notice::Cleared(frames))),
        }
        Ok(None)
    }

    fn welcome(&mut self, welcome: Welcome) -> Result<Notice, Malformed> {
        let Welcome { seat, next_command, closed, epoch, is_forked } = welcome;
        if (self.joined.is_some() && self.seat != seat) || seat.is_some() != self.is_player() {
            return Err(Malformed("the relay gave us a seat that cannot be ours"));
        }
        // A restarted relay may go on with a match that the last one had ended.
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.joined.iter_mut().for_each(|joined| joined.inbox.forget_early());
            self.end = None;
        }
        (self.seat, self.is_welcome, self.closed) = (seat, true, closed);
        self.welcomes += 1;
        self.commands.welcome(next_command);
        self.cadence.repeat(self.timing.copies);
        if is_forked {
            self.forget_frames();
            self.inputs = InputLog::default();
            self.commands.hasten();
        }
        Ok(if is_forked { Notice::StartOver } else { Notice::Welcomed })
    }

    fn begin(&mut self, header: Header) -> Result<(), Malformed> {
        let fits = self.is_welcome
            && self.joined.is_none()
            && (&header.game, header.assets) == (&self.request.game, self.request.assets)
            && self.seat.is_none_or(|seat| seat.0 < header.settings.seats)
            && header.check().is_ok();
        if !fits {
            return Err(Malformed("the relay sent a header that does not fit the join"));
        }
        self.timing.rate = header.settings.tick_rate;
        self.timing.send_interval = header.settings.send_interval.into();
        self.joined = Some(self.without_frames(header));
        Ok(())
    }

    pub(super) fn forget_frames(&mut self) {
        self.joined = self.joined.take().map(|joined| self.without_frames(joined.header));
        (self.is_caught_up, self.frame_at) = (false, None);
    }

    fn without_frames(&self, header: Header) -> Joined {
        let own_origin = self.request.origin.as_ref().map(|(origin, _)| *origin);
        Joined {
            inbox: Inbox::new(self.seat, header.settings.seats, header.first_frame()),
            has_state: header.origin.is_none() || header.origin == own_origin,
            header,
        }
    }

    fn take_frames(&mut self, run: FrameRun<'_>) -> Result<(), Malformed> {
        // Datagrams can overtake the header. Their frames will be asked for again.
        let Some(Joined { inbox, .. }) = &mut self.joined else { return Ok(()) };
        for frame in run.frames() {
            let (number, bytes) = frame?;
            inbox.insert(number, bytes)?;
            self.closed = self.closed.max(number + 1);
        }
        Ok(())
    }

    fn is_inbox_full(&self) -> bool {
        self.joined.as_ref().is_some_and(|joined| joined.inbox.is_full())
    }
}
