//! Connecting to the relay, and reconnecting whenever the link is lost.

use std::time::Duration;

use framelock_protocol::fleet::{RelayAddress, Route};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{self, ConnectionId, Dial, Link, Packet, WEAK_SIGNAL};
use framelock_protocol::live::MIN_COPIES;
use framelock_protocol::message::{Close, Refusal, ToClient, ToRelay};
use framelock_protocol::{Entropy, Features, Malformed, Time};

use super::awake::AwakeClock;
use super::dialer::{Dialer, Outcome};
use super::endpoints::EndpointChoice;
use super::fleet_route::FleetRoute;
use super::standby::{OpenLink, Standby};
use super::udp_trials::UdpTrials;
use crate::Ending;
use crate::transport::{Endpoint, Transport, TransportKind};

/// The most that a new link's first answer may take beyond [`WEAK_SIGNAL`].
const MAX_GRACE: Duration = Duration::from_secs(2);
/// How long a WebSocket is still read after its link has moved to UDP.
const HANDOVER: Duration = Duration::from_secs(2);
/// Datagrams read in one update, so that a flood cannot freeze the game.
pub(crate) const MAX_DATAGRAMS: usize = 1024;

pub(crate) struct Connector {
    transport: Box<dyn Transport>,
    entropy: Entropy,
    awake: AwakeClock,
    route: u8,
    /// If set, only a relay with this public key is accepted.
    relay_key: Option<[u8; 32]>,
    link: Option<Link>,
    /// Where the link sends, or the last one did.
    endpoint: Endpoint,
    /// What was dialled for it. A relay may answer from another address.
    dialled: Endpoint,
    has_had_a_link: bool,
    /// Extra silence allowed to a link that has had no answer yet: a slow path is not a dead one.
    grace: Duration,
    /// Runs beside a silent link. Whichever is answered first wins.
    dialer: Option<Dialer>,
    choice: EndpointChoice,
    fleet: FleetRoute,
    standby: Option<Box<Standby>>,
    udp_trials: UdpTrials,
    /// When to close the connections to other endpoints.
    close_others_at: Time,
    small_datagrams: bool,
    /// On the awake clock.
    trying_since: Option<Time>,
    timeout: Duration,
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
            awake: AwakeClock::default(),
            route: link::route(room),
            relay_key: None,
            link: None,
            endpoint: Endpoint::CUSTOM,
            dialled: Endpoint::CUSTOM,
            has_had_a_link: false,
            grace: Duration::ZERO,
            dialer: None,
            choice: EndpointChoice::default(),
            fleet: FleetRoute::default(),
            standby: None,
            udp_trials: UdpTrials::new(),
            close_others_at: Time::NEVER,
            small_datagrams: false,
            trying_since: None,
            timeout,
        }
    }

    pub(crate) fn now(&self) -> Time {
        self.transport.now()
    }

    /// Call it first in each update.
    pub(crate) fn begin_update(&mut self, now: Time) {
        self.awake.update(now);
    }

    /// The clock for timeouts, as of this update. It stands still while the process is frozen.
    pub(crate) fn awake(&self) -> Time {
        self.awake.now()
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

    /// What carries the present link.
    pub(crate) fn kind(&self) -> Option<TransportKind> {
        self.link.as_ref().map(|_| self.endpoint.kind)
    }

    /// How long the relay has been sought; `None` while it answers.
    pub(crate) fn outage(&self) -> Option<Duration> {
        self.trying_since.map(|since| self.awake().since(since))
    }

    /// The present link's relay has let the client in, so it is the one to come back to.
    pub(crate) fn handle_admission(&mut self) {
        self.choice.handle_admission(self.dialled);
        self.fleet.handle_admission();
    }

    /// What to tell a relay that the client can do.
    pub(crate) fn features(&self) -> Features {
        match self.transport.follows_fleets() {
            true => Features::ALL,
            false => Features::ALL.without(Features::FLEET),
        }
    }

    pub(crate) fn handle_route(&mut self, route: Route) -> Result<(), Malformed> {
        route.check().map(|()| self.fleet.handle_route(route))
    }

    /// The room is about to move to this relay.
    pub(crate) fn prepare_move(&mut self, to: RelayAddress) {
        self.standby = Some(Box::new(Standby::new(self.now(), to)));
    }

    /// Takes the next datagram; `None` if none is waiting.
    pub(crate) fn receive<'a>(
        &mut self,
        now: Time,
        plaintext: &'a mut [u8; MAX_DATAGRAM],
    ) -> Result<Option<Received<'a>>, Ending> {
        let mut buffer = [0; MAX_DATAGRAM + 1];
        let Some((size, from)) = self.transport.receive_from(&mut buffer) else { return Ok(None) };
        let datagram = &buffer[..size.min(buffer.len())];
        match ConnectionId::of(datagram) {
            Some(_) => self.receive_sealed(now, (from, datagram), plaintext).map(Some),
            None => self.receive_answer(now, (from, datagram)).map(Some),
        }
    }

    fn receive_answer(
        &mut self,
        now: Time,
        (from, datagram): (Endpoint, &[u8]),
    ) -> Result<Received<'static>, Ending> {
        if let Some(standby) = &mut self.standby
            && standby.handle_answer(now, &mut *self.transport, (from, datagram))
        {
            self.send_message(&ToRelay::ReadyToMove);
        }
        match self.dialer.as_mut().and_then(|dialer| dialer.handle_answer(now, datagram)) {
            Some(Outcome::Accepted(dialled, link, grace)) => {
                return Ok(self.use_link(now, OpenLink { link: *link, dialled, from, grace }));
            }
            // Our own last link may be what is in the way, and will time out.
            Some(Outcome::Refused(_, Refusal::RelayFull | Refusal::TooManyConnections))
                if self.has_had_a_link => {}
            Some(Outcome::Refused(at, refusal)) => self.handle_refusal(at, refusal)?,
            None => {}
        }
        Ok(Received::Other)
    }

    fn use_link(&mut self, now: Time, open: OpenLink) -> Received<'static> {
        let OpenLink { link, dialled, from, grace } = open;
        // A standby link has been silent because it was not used.
        self.grace = grace.min(MAX_GRACE) + link.silence(now);
        (self.link, self.dialled, self.endpoint) = (Some(link), dialled, from);
        (self.dialer, self.standby) = (None, None);
        (self.close_others_at, self.has_had_a_link) = (now, true);
        if from.is_reliable() {
            self.udp_trials.handle_fallback(now);
        }
        self.transport.connected();
        Received::Connected
    }

    fn receive_sealed<'a>(
        &mut self,
        now: Time,
        (from, datagram): (Endpoint, &[u8]),
        plaintext: &'a mut [u8; MAX_DATAGRAM],
    ) -> Result<Received<'a>, Ending> {
        let Some(link) = &mut self.link else { return Ok(Received::Other) };
        let is_udp_back = self.endpoint.is_reliable() && !from.is_reliable();
        let received = match link.open(now, datagram, plaintext) {
            Ok(Packet::Live(bytes)) => Received::Live(bytes),
            Ok(Packet::Stream) => Received::Other,
            Ok(Packet::Probe(token)) => {
                let to = if is_udp_back { from } else { self.endpoint };
                link.send_probe_reply(token, |sealed| self.transport.send_to(to, sealed));
                Received::Other
            }
            Ok(Packet::Close(reason)) => return self.handle_close(now, reason),
            Ok(Packet::ProbeReply(_)) | Err(_) => return Ok(Received::Other),
        };
        // Frames by UDP show that the relay has moved the link.
        if is_udp_back && matches!(received, Received::Live(_)) {
            (self.endpoint, self.dialled, self.close_others_at) = (from, from, now + HANDOVER);
            self.udp_trials.handle_return(now);
            self.handle_admission();
        }
        if self.dialer.take().is_some() {
            self.close_others_at = now;
        }
        (self.trying_since, self.grace) = (None, Duration::ZERO);
        Ok(received)
    }

    fn handle_close(&mut self, now: Time, reason: Close) -> Result<Received<'static>, Ending> {
        self.link = None;
        match reason {
            Close::TimedOut => self.fleet.handle_timeout(self.awake()),
            Close::Suspended => {}
            Close::Stalled => self.small_datagrams = true,
            Close::Done => return Ok(Received::Done),
            Close::Replaced => return Err(Ending::Replaced),
            Close::Diverged => return Err(Ending::KeptDiverging),
            Close::Refused(refusal) => self.handle_refusal(self.dialled, refusal)?,
            Close::Moved(to) => return self.follow(now, to),
            Close::Violation(cause) => {
                return Err(Ending::Protocol(cause.replace(char::is_control, " ")));
            }
        }
        Ok(Received::Other)
    }

    /// Goes to the relay that has the room.
    fn follow(&mut self, now: Time, to: RelayAddress) -> Result<Received<'static>, Ending> {
        if to.check().is_err() || self.transport.endpoints_of(&to).is_none() {
            let cause = "the room is on a relay that has no address which this client can use";
            return Err(Ending::Refused(Refusal::Invalid(cause.into())));
        }
        let open = self.standby.take().and_then(|standby| standby.into_link(&to));
        (self.choice, self.dialer) = (EndpointChoice::default(), None);
        self.fleet.handle_redirect(self.awake(), to);
        Ok(open.map_or(Received::Other, |open| self.use_link(now, open)))
    }

    fn handle_refusal(&mut self, at: Endpoint, refusal: Refusal) -> Result<(), Ending> {
        self.choice.handle_refusal(at, refusal.clone()).map_err(Ending::Refused)?;
        let all = self.fleet.endpoints(&mut *self.transport, (Time::NEVER, Time::ZERO));
        match self.choice.order(all).is_empty() {
            true => Err(Ending::Refused(refusal)),
            false => Ok(()),
        }
    }

    /// Dials if the link is gone or silent. Call it after receiving, so that a game that was
    /// itself frozen does not blame the relay.
    pub(crate) fn keep_connected(&mut self, now: Time) -> Result<(), Ending> {
        if self.link.take_if(|link| link.is_stalled()).is_some() {
            self.small_datagrams = true;
        }
        self.standby.take_if(|standby| standby.has_expired(now));
        let key = self.relay_key.as_ref();
        let mut new_dial = || Dial::new(self.route, self.small_datagrams, key, &mut self.entropy);
        if let Some(standby) = &mut self.standby {
            standby.advance(now, (&mut *self.transport, self.endpoint), &mut new_dial);
        }
        if self.link.as_ref().is_some_and(|link| link.silence(now) < WEAK_SIGNAL + self.grace) {
            self.prefer_udp(now);
            return Ok(());
        }
        let awake = self.awake.now();
        let since = *self.trying_since.get_or_insert(awake);
        let offered = self.fleet.endpoints(&mut *self.transport, (awake, since));
        let (endpoints, dialer) = (self.choice.order(offered), self.dialer.get_or_insert_default());
        dialer.advance(now, &endpoints, new_dial, |to, hello| self.transport.dial_to(to, hello));
        let since = self.fleet.unseated_since().map_or(since, |it| it.min(since));
        let is_over = awake.since(since) >= self.timeout;
        match self.choice.refusal() {
            Some(refusal) if is_over || (!self.choice.awaits_home() && dialer.is_hopeless(now)) => {
                Err(Ending::Refused(refusal.clone()))
            }
            _ if is_over => Err(Ending::Unreachable(self.timeout)),
            _ => Ok(()),
        }
    }

    fn prefer_udp(&mut self, now: Time) {
        if now >= self.close_others_at && self.standby.is_none() {
            self.close_others_at = Time::NEVER;
            self.transport.close_all_but(self.endpoint);
        }
        if let Some(link) = &mut self.link
            && self.endpoint.is_reliable()
            && let endpoints @ [_, ..] = self.udp_trials.poll(now, || {
                self.fleet.endpoints(&mut *self.transport, (self.awake.now(), self.awake.now()))
            })
        {
            // Only the link's own relay can open it, and a reply to no probe has no other effect.
            link.send_probe_reply([0; 4], |sealed| {
                endpoints.iter().for_each(|&to| self.transport.send_to(to, sealed));
            });
        }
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
            link.flush(now, |sealed| self.transport.send_to(self.endpoint, sealed));
        }
    }

    pub(crate) fn send_live(&mut self, plaintext: &[u8]) {
        if let Some(link) = &mut self.link {
            link.send_live(plaintext, |sealed| self.transport.send_to(self.endpoint, sealed));
        }
    }

    /// Tells the relay why we are gone, without waiting for an acknowledgement.
    pub(crate) fn hang_up(&mut self, reason: &Close) {
        if let Some(mut link) = self.link.take() {
            // Nothing will be sent again, so the last messages go as often as the close does.
            let copies = link.copies_wanted().max(MIN_COPIES);
            link.flush(self.now(), |sealed| {
                (0..copies).for_each(|_| self.transport.send_to(self.endpoint, sealed))
            });
            for _ in 0..copies {
                link.send_close(reason, |sealed| self.transport.send_to(self.endpoint, sealed));
            }
        }
        (self.dialer, self.standby, self.trying_since) = (None, None, None);
        self.fleet.handle_admission();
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
