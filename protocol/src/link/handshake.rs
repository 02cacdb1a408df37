//! From nothing to a [`Link`]: hello, challenge, hello again, accept.
//!
//! The challenge is stateless and shorter than the hello, so a forged source address costs the
//! relay no memory and gains its sender no amplification.

use std::net::{IpAddr, SocketAddr};

use snow::HandshakeState;

use super::noise::Suite;
use super::{ConnectionId, Link, Rejected};
use crate::bytes::Reader;
use crate::limits::{MAX_DATAGRAM, MAX_MESSAGE_TO_CLIENT, MAX_MESSAGE_TO_RELAY, SMALL_DATAGRAM};
use crate::message::Refusal;
use crate::{Entropy, Malformed, Time};

/// The version of the wire protocol that this crate speaks.
pub const PROTOCOL_VERSION: u16 = 1;

const HELLO: u8 = 1;
const CHALLENGE: u8 = 2;
const ACCEPT: u8 = 3;
const VERSIONS: u8 = 4;
const MAGIC: [u8; 4] = *b"FLCK";

/// The bytes of a hello that Noise authenticates as its prologue: all before the cookie.
const PROLOGUE: usize = 19;
const COOKIE: usize = 16;
const KEY: usize = 32;
const HELLO_SIZE: usize = PROLOGUE + COOKIE + KEY;
/// Room for `snow` to write either Noise message.
const NOISE_ROOM: usize = 64;
/// A cookie is good in the period that it was made in and in the next.
const COOKIE_PERIOD_MICROS: u64 = 10_000_000;

/// A client's side of the handshake.
pub struct Dial {
    noise: Option<HandshakeState>,
    hello: Vec<u8>,
    attempt: [u8; 8],
    max_datagram: usize,
}

/// What the relay said to a [`Dial`].
pub enum Answer {
    /// It wants proof of our address: send the hello again at once.
    Challenged,
    /// The link is up.
    Accepted(Box<Link>),
    /// It does not speak our version.
    Refused(Refusal),
}

impl Dial {
    /// Begins a handshake for the room with this [`route`](super::route). `small` asks for
    /// datagrams of at most [`SMALL_DATAGRAM`] bytes.
    pub fn new(route: u8, small: bool, entropy: &mut Entropy) -> Self {
        Self::with_suite(Suite::fastest_here(), route, small, entropy)
    }

    pub(super) fn with_suite(suite: Suite, route: u8, small: bool, entropy: &mut Entropy) -> Self {
        let max_datagram = if small { SMALL_DATAGRAM } else { MAX_DATAGRAM };
        let attempt = entropy.bytes();
        let mut hello = vec![HELLO, route];
        hello.extend(MAGIC);
        hello.extend(PROTOCOL_VERSION.to_le_bytes());
        hello.extend(attempt);
        hello.push(suite as u8);
        hello.extend((max_datagram as u16).to_le_bytes());
        let mut noise = suite.initiator(&hello, entropy);
        let mut key = [0; NOISE_ROOM];
        noise.write_message(&[], &mut key).expect("the initiator speaks first");
        hello.extend([0; COOKIE]);
        hello.extend(&key[..KEY]);
        Self { noise: Some(noise), hello, attempt, max_datagram }
    }

    /// The datagram to send, and to send again until there is an answer.
    pub fn hello(&self) -> &[u8] {
        &self.hello
    }

    /// Reads a datagram that is not sealed.
    pub fn handle(&mut self, now: Time, datagram: &[u8]) -> Result<Answer, Rejected> {
        let mut reader = Reader::new(datagram);
        let [kind, _route] = reader.array()?;
        if reader.array()? != self.attempt {
            return Err(Rejected::Forged);
        }
        match kind {
            CHALLENGE => {
                let (cookie, place) = (reader.take(COOKIE)?, PROLOGUE..PROLOGUE + COOKIE);
                if self.hello[place.clone()] == *cookie {
                    return Err(Rejected::Duplicate);
                }
                self.hello[place].copy_from_slice(cookie);
                Ok(Answer::Challenged)
            }
            ACCEPT => self.finish(now, reader.rest()),
            VERSIONS => Ok(Answer::Refused(Refusal::OtherProtocol {
                client: PROTOCOL_VERSION,
                oldest: u16::from_le_bytes(reader.array()?),
                newest: u16::from_le_bytes(reader.array()?),
            })),
            _ => Err(Rejected::Malformed),
        }
    }

    fn finish(&mut self, now: Time, message: &[u8]) -> Result<Answer, Rejected> {
        let mut payload = [0; NOISE_ROOM];
        let noise = self.noise.as_mut().ok_or(Rejected::Duplicate)?;
        // `snow` rolls its state back after a failure, so a forgery does not spoil the dial.
        let size = noise.read_message(message, &mut payload).map_err(|_| Rejected::Forged)?;
        let keys = self.noise.take().and_then(|noise| noise.into_stateless_transport_mode().ok());
        let (keys, id) = keys.zip(ConnectionId::of(&payload[..size])).ok_or(Rejected::Malformed)?;
        let link = Link::new(now, id, keys, self.max_datagram, MAX_MESSAGE_TO_CLIENT);
        Ok(Answer::Accepted(Box::new(link)))
    }
}

/// The relay's side of the handshake.
pub struct Gate {
    cookie_key: [u8; 32],
    entropy: Entropy,
}

/// What to do about a hello.
pub enum Screened {
    /// Send this back, and remember nothing.
    Reply(Vec<u8>),
    /// Its sender has proved its address: [`Gate::accept`] it when there is time.
    Proven(Hello),
}

/// A hello with a good cookie.
#[derive(Clone)]
pub struct Hello {
    bytes: [u8; HELLO_SIZE],
    attempt: [u8; 8],
    suite: Suite,
    max_datagram: usize,
}

impl Hello {
    /// The same in every copy of one hello, which should all get the same answer.
    pub fn attempt(&self) -> [u8; 8] {
        self.attempt
    }
}

impl Gate {
    /// A gate with a fresh cookie key.
    pub fn new(mut entropy: Entropy) -> Self {
        Self { cookie_key: entropy.bytes(), entropy }
    }

    /// The cheap half: checks a datagram that is not sealed.
    pub fn screen(
        &self,
        now: Time,
        from: SocketAddr,
        datagram: &[u8],
    ) -> Result<Screened, Malformed> {
        const BAD: Malformed = Malformed("not a hello");
        let mut reader = Reader::new(datagram);
        let [kind, route] = reader.array()?;
        if kind != HELLO || reader.array()? != MAGIC {
            return Err(BAD);
        }
        let version = u16::from_le_bytes(reader.array()?);
        let attempt: [u8; 8] = reader.array()?;
        let reply =
            |kind, body: &[u8]| Screened::Reply([&[kind, route], &attempt[..], body].concat());
        if version != PROTOCOL_VERSION {
            return Ok(reply(VERSIONS, [PROTOCOL_VERSION.to_le_bytes(); 2].as_flattened()));
        }
        let bytes = datagram.try_into().map_err(|_| BAD)?;
        let suite = Suite::from_code(reader.byte()?).ok_or(BAD)?;
        let max_datagram = u16::from_le_bytes(reader.array()?).into();
        if !(SMALL_DATAGRAM..=MAX_DATAGRAM).contains(&max_datagram) {
            return Err(BAD);
        }
        let presented = reader.take(COOKIE)?;
        let period = now.as_micros() / COOKIE_PERIOD_MICROS;
        let cookie = |period| self.cookie(period, from, &datagram[..PROLOGUE]);
        let current = cookie(period);
        if same(presented, &current) || same(presented, &cookie(period.wrapping_sub(1))) {
            return Ok(Screened::Proven(Hello { bytes, attempt, suite, max_datagram }));
        }
        Ok(reply(CHALLENGE, &current))
    }

    /// The costly half: runs Noise, and returns the link and the datagram that answers the
    /// hello. `is_free` tells whether an id is unused.
    pub fn accept(
        &mut self,
        now: Time,
        hello: &Hello,
        is_free: impl Fn(ConnectionId) -> bool,
    ) -> Result<(Link, Vec<u8>), Rejected> {
        let route = hello.bytes[super::ROUTE_OFFSET];
        let id = loop {
            let [a, b, c] = self.entropy.bytes();
            let id = ConnectionId([a | 0x80, route, b, c]);
            if is_free(id) {
                break id;
            }
        };
        let mut noise = hello.suite.responder(&hello.bytes[..PROLOGUE], &mut self.entropy);
        let mut message = [0; NOISE_ROOM];
        let (size, keys) = noise
            .read_message(&hello.bytes[PROLOGUE + COOKIE..], &mut message)
            .and_then(|_| noise.write_message(&id.0, &mut message))
            .and_then(|size| Ok((size, noise.into_stateless_transport_mode()?)))
            .map_err(|_| Rejected::Forged)?;
        let link = Link::new(now, id, keys, hello.max_datagram, MAX_MESSAGE_TO_RELAY);
        Ok((link, [&[ACCEPT, route], &hello.attempt[..], &message[..size]].concat()))
    }

    fn cookie(&self, period: u64, from: SocketAddr, prologue: &[u8]) -> [u8; COOKIE] {
        let ip = match from.ip() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        let mut cookie = [0; COOKIE];
        blake3::Hasher::new_keyed(&self.cookie_key)
            .update(&period.to_le_bytes())
            .update(&ip.octets())
            .update(&from.port().to_le_bytes())
            .update(prologue)
            .finalize_xof()
            .fill(&mut cookie);
        cookie
    }
}

fn same(presented: &[u8], expected: &[u8]) -> bool {
    constant_time_eq::constant_time_eq(presented, expected)
}
