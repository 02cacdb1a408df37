//! What a session does with all that the relay sends.

use std::time::Duration;

use framelock_protocol::frame::FrameRun;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::live::{Downlink, Halt};
use framelock_protocol::message::{JoinRequest, ToClient, ToRelay};
use framelock_protocol::{Malformed, Time};

use super::inbox::Inbox;
use super::{Heard, Joined, MAX_DATAGRAMS, Session};
use crate::{Ending, Header};

impl Session {
    /// Takes in all that has arrived. `elapsed` is the time since the last call.
    pub(crate) fn receive(&mut self, now: Time, elapsed: Duration) -> Result<(), Ending> {
        self.timing.updated(now, elapsed);
        let before = self.received();
        let mut plaintext = [0; MAX_DATAGRAM];
        for _ in 0..MAX_DATAGRAMS {
            match self.connector.receive(now, &mut plaintext)? {
                None => break,
                Some(Heard::Nothing) => {}
                Some(Heard::Connected) => self.introduce(),
                Some(Heard::Live(bytes)) => self.hear(now, &Downlink::decode(bytes)?)?,
                Some(Heard::Done) => return Err(Ending::Left),
            }
        }
        while !self.is_inbox_full()
            && let Some(message) = self.connector.next_message()?
        {
            self.read(message)?;
        }
        if let Some(Joined { inbox, .. }) = &self.joined {
            self.commands.confirm(inbox.own_commands());
            self.inputs.forget_before(inbox.received());
        }
        if self.connector.link().is_some_and(|link| !link.is_streaming()) {
            self.pause_request = None;
        }
        // A pause is no stall.
        if let Some((at, Halt::Paused(..))) = self.frame_at.as_mut().zip(self.timing.clock.halt) {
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

    /// Tells a new link all that the relay needs to know of us.
    fn introduce(&mut self) {
        self.is_welcome = false;
        self.timing.clock.reset();
        let resume = self.header().map(|header| (header.match_id, self.received()));
        let request = JoinRequest { resume, ..self.request.clone() };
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
        if self.is_inbox_full() { Ok(()) } else { self.take_frames(downlink.frames) }
    }

    fn read(&mut self, message: ToClient) -> Result<(), Malformed> {
        match message {
            ToClient::Welcome { seat, .. } if self.joined.is_some() && self.seat != Some(seat) => {
                return Err(Malformed("the relay changed our seat in the middle of a match"));
            }
            ToClient::Welcome { seat, next_command, closed } => {
                (self.seat, self.is_welcome, self.closed) = (Some(seat), true, closed);
                self.welcomes += 1;
                self.commands.welcome(next_command);
                self.cadence.repeat(self.timing.copies);
            }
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
        }
        Ok(())
    }

    fn begin(&mut self, header: Header) -> Result<(), Malformed> {
        let is_ours = header.game == self.request.game && header.assets == self.request.assets;
        let seats = header.settings.seats;
        match self.seat {
            Some(seat)
                if seat.0 < seats && is_ours && self.joined.is_none() && header.check().is_ok() =>
            {
                self.timing.rate = header.settings.tick_rate;
                self.timing.send_interval = header.settings.send_interval.into();
                self.joined = Some(Joined { header, inbox: Inbox::new(seat, seats) });
                Ok(())
            }
            _ => Err(Malformed("the relay sent a header that does not fit the join")),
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
