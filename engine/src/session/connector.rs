//! Connecting to the relay, and reconnecting whenever the link is lost.

use std::time::Duration;

use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{self, Answer, ConnectionId, Dial, Link, Packet, WEAK_SIGNAL};
use framelock_protocol::live::{MIN_COPIES, Uplink};
use framelock_protocol::message::{Close, Refusal, ToClient, ToRelay};
use framelock_protocol::{Entropy, Time};

use crate::Ending;
use crate::transport::Transport;

/// Between hellos to a relay that has not answered.
const DIAL_INTERVAL: Duration = Duration::from_millis(250);
/// The first hellos follow each other faster, since one that got no answer was most likely lost.
const QUICK_DIALS: u32 = 6;
const QUICK_DIAL_INTERVAL: Duration = Duration::from_millis(80);
/// The most that a new link's first answer may take beyond [`WEAK_SIGNAL`].
const MAX_GRACE: Duration = Duration::from_secs(2);
/// Datagrams read in one update, so that a flood cannot freeze the game.
pub(crate) const MAX_DATAGRAMS: usize = 1024;

pub(crate) struct Connector {
    transport: Box<dyn Transport>,
    entropy: Entropy,
    route: u8,
    /// If set, only a relay with this public key is accepted.
    relay_key: Option<[u8; 32]>,
    link: Option<Link>,
    has_had_a_link: bool,
    /// Extra silence allowed to a link that has had no answer yet: a slow path is not a dead one.
    grace: Duration,
    /// Runs beside a silent link. Whichever is answered first wins.
    dialing: Option<Dialing>,
    small_datagrams: bool,
    trying_since: Option<Time>,
    timeout: Duration,
    /// Kept to reuse its memory.
    plaintext: Vec<u8>,
}

struct Dialing {
    dial: Dial,
    began: Time,
    next_at: Time,
    sent: u32,
}

/// What a datagram turned out to be.
pub(crate) enum Received<'a> {
    /// A part of the stream or of a handshake, or a datagram that is ignored.
    Other,
    /// There is a new link, which knows nothing of the old one.
    Connected,
    Live(&'a [u8]),
    /// The relay closed the link because its work is done.
    Done,
}

impl Connector {
    pub(crate) fn new(mut transport: Box<dyn Transport>, room: &str, timeout: Duration) -> Self {
        Self {
            entropy: Entropy::new(transport.seed()),
            transport,
            route: link::route(room),
            relay_key: None,
            link: None,
            has_had_a_link: false,
            grace: Duration::ZERO,
            dialing: None,
            small_datagrams: false,
            trying_since: None,
            timeout,
            plaintext: Vec::new(),
        }
    }

    pub(crate) fn now(&self) -> Time {
        self.transport.now()
    }

    pub(crate) fn entropy(&mut self) -> &mut Entropy {
        &mut self.entropy
    }

    /// From now on only a relay with this public key is accepted.
    pub(crate) fn pin_key(&mut self, key: [u8; 32]) {
        self.relay_key = Some(key);
    }

    /// The share of the relay's recent datagrams that were lost.
    pub(crate) fn downlink_loss(&self) -> f64 {
        self.link.as_ref().map_or(0.0, |link| f64::from(link.loss()) / 256.0)
    }

    pub(crate) fn link(&self) -> Option<&Link> {
        self.link.as_ref()
    }

    /// How long the relay has been sought; `None` while it answers.
    pub(crate) fn outage(&self, now: Time) -> Option<Duration> {
        self.trying_since.map(|since| now.since(since))
    }

    /// Takes the next datagram; `None` if none is waiting.
    pub(crate) fn receive<'a>(
        &mut self,
        now: Time,
        plaintext: &'a mut [u8; MAX_DATAGRAM],
    ) -> Result<Option<Received<'a>>, Ending> {
        let mut buffer = [0; MAX_DATAGRAM + 1];
        let Some(size) = self.transport.receive(&mut buffer) else { return Ok(None) };
        let datagram = &buffer[..size.min(buffer.len())];
        match ConnectionId::of(datagram) {
            Some(_) => self.receive_sealed(now, datagram, plaintext).map(Some),
            None => self.receive_answer(now, datagram).map(Some),
        }
    }

    fn receive_answer(&mut self, now: Time, datagram: &[u8]) -> Result<Received<'static>, Ending> {
        let Some(dialing) = &mut self.dialing else { return Ok(Received::Other) };
        match dialing.dial.handle(now, datagram) {
            Ok(Answer::Challenged) => (dialing.next_at, dialing.sent) = (now, 0),
            Ok(Answer::Accepted(link)) => {
                self.grace = now.since(dialing.began).min(MAX_GRACE);
                (self.link, self.dialing) = (Some(*link), None);
                self.has_had_a_link = true;
                self.transport.connected();
                return Ok(Received::Connected);
            }
            // Our own last link may be what is in the way, and will time out.
            Ok(Answer::Refused(Refusal::RelayFull | Refusal::TooManyConnections))
                if self.has_had_a_link => {}
            Ok(Answer::Refused(refusal)) => return Err(Ending::Refused(refusal)),
            Err(_) => {}
        }
        Ok(Received::Other)
    }

    fn receive_sealed<'a>(
        &mut self,
        now: Time,
        datagram: &[u8],
        plaintext: &'a mut [u8; MAX_DATAGRAM],
    ) -> Result<Received<'a>, Ending> {
        let Some(link) = &mut self.link else { return Ok(Received::Other) };
        let received = match link.open(now, datagram, plaintext) {
            Ok(Packet::Live(bytes)) => Received::Live(bytes),
            Ok(Packet::Stream) => Received::Other,
            Ok(Packet::Probe(token)) => {
                link.send_probe_reply(token, |sealed| self.transport.send(sealed));
                Received::Other
            }
            Ok(Packet::Close(reason)) => return self.handle_close(reason),
            Ok(Packet::ProbeReply(_)) | Err(_) => return Ok(Received::Other),
        };
        (self.dialing, self.trying_since, self.grace) = (None, None, Duration::ZERO);
        Ok(received)
    }

    fn handle_close(&mut self, reason: Close) -> Result<Received<'static>, Ending> {
        self.link = None;
        match reason {
            Close::TimedOut | Close::Suspended => {}
            Close::Stalled => self.small_datagrams = true,
            Close::Done => return Ok(Received::Done),
            Close::Replaced => return Err(Ending::Replaced),
            Close::Diverged => return Err(Ending::KeptDiverging),
            Close::Refused(refusal) => return Err(Ending::Refused(refusal)),
            Close::Violation(cause) => {
                return Err(Ending::Protocol(cause.replace(char::is_control, " ")));
            }
        }
        Ok(Received::Other)
    }

    /// Dials if the link is gone or silent. Call it after receiving, so that a game that was
    /// itself frozen does not blame the relay.
    pub(crate) fn keep_connected(&mut self, now: Time) -> Result<(), Ending> {
        if self.link.take_if(|link| link.is_stalled()).is_some() {
            self.small_datagrams = true;
        }
        if self.link.as_ref().is_some_and(|link| link.silence(now) < WEAK_SIGNAL + self.grace) {
            return Ok(());
        }
        if now.since(*self.trying_since.get_or_insert(now)) >= self.timeout {
            return Err(Ending::Unreachable(self.timeout));
        }
        let dialing = self.dialing.get_or_insert_with(|| Dialing {
            dial: Dial::new(
                self.route,
                self.small_datagrams,
                self.relay_key.as_ref(),
                &mut self.entropy,
            ),
            began: now,
            next_at: now,
            sent: 0,
        });
        if now >= dialing.next_at {
            dialing.sent += 1;
            let quick = dialing.sent < QUICK_DIALS;
            dialing.next_at = now + if quick { QUICK_DIAL_INTERVAL } else { DIAL_INTERVAL };
            self.transport.dial(dialing.dial.hello());
        }
        Ok(())
    }

    pub(crate) fn next_message(&mut self) -> Result<Option<ToClient>, Ending> {
        Ok(self.link.as_mut().map(Link::next_message).transpose()?.flatten())
    }

    /// Queues a message on the present link. It is lost with that link, or if there is none.
    pub(crate) fn send_message(&mut self, message: &ToRelay) {
        if let Some(link) = &mut self.link {
            link.send_message(message);
        }
    }

    pub(crate) fn flush(&mut self, now: Time) {
        if let Some(link) = &mut self.link {
            link.flush(now, |sealed| self.transport.send(sealed));
        }
    }

    pub(crate) fn send_uplink(&mut self, uplink: &Uplink<'_>) {
        if let Some(link) = &mut self.link {
            uplink.encode(&mut self.plaintext);
            link.send_live(&self.plaintext, |sealed| self.transport.send(sealed));
        }
    }

    /// Tells the relay why we are gone, without waiting for an acknowledgement.
    pub(crate) fn hang_up(&mut self, reason: &Close) {
        if let Some(mut link) = self.link.take() {
            // Nothing will be sent again, so the last messages go as often as the close does.
            let copies = link.copies_wanted().max(MIN_COPIES);
            link.flush(self.now(), |sealed| (0..copies).for_each(|_| self.transport.send(sealed)));
            for _ in 0..copies {
                link.send_close(reason, |sealed| self.transport.send(sealed));
            }
        }
        (self.dialing, self.trying_since) = (None, None);
    }

    /// Drops the link without telling the relay. The next call to `keep_connected` dials afresh.
    pub(crate) fn redial(&mut self) {
        self.link = None;
    }

    /// Lets go of the link and the socket. The next call to `keep_connected` dials afresh.
    pub(crate) fn suspend(&mut self) {
        self.hang_up(&Close::Suspended);
        self.transport.suspend();
    }
}
