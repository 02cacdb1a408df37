//! The relay's side of the handshake.

use std::net::{IpAddr, SocketAddr};

use arrayvec::ArrayVec;

use super::handshake::{
    ACCEPT, CHALLENGE, COOKIE, HELLO, HELLO_SIZE, HINT, KEYED, KEYED_HELLO_SIZE, MAGIC, NOISE_ROOM,
    PROLOGUE, PROTOCOL_VERSION, REFUSALS, REFUSED, VERSIONS,
};
use super::noise::Suite;
use super::{ConnectionId, Link, ROUTE_OFFSET, Rejected, Side};
use crate::bytes::Reader;
use crate::limits::{MAX_DATAGRAM, SMALL_DATAGRAM};
use crate::message::Refusal;
use crate::{Entropy, Malformed, Time};

/// A cookie is valid in the period in which it was made, and in the next.
const COOKIE_PERIOD_MICROS: u64 = 10_000_000;

/// The relay's side of the handshake: checks each hello and turns it into a [`Link`].
#[doc(alias("ServerHandshake", "Acceptor"))]
pub struct Gate {
    cookie_key: [u8; 32],
    entropy: Entropy,
}

/// What to do about a hello.
pub enum Screened {
    /// Send this datagram back, and keep no state.
    Reply(Vec<u8>),
    /// The sender has proved its address. Pass it to [`Gate::accept`] when there is time.
    Proven(Hello),
}

/// A hello with a valid cookie.
#[derive(Clone)]
pub struct Hello {
    /// The datagram, without the key hint at its end.
    bytes: ArrayVec<u8, KEYED_HELLO_SIZE>,
    hint: Option<[u8; HINT]>,
    attempt: [u8; 8],
    suite: Suite,
    max_datagram: usize,
}

impl Hello {
    /// The handshake's random id. Retransmissions share it, and should all get the same answer.
    pub fn attempt(&self) -> [u8; 8] {
        self.attempt
    }

    /// The first bytes of the public key that the client expects, if it expects one.
    pub fn key_hint(&self) -> Option<[u8; HINT]> {
        self.hint
    }

    /// The datagram that refuses this hello. It can say that the key is unknown or that the address
    /// has too many connections. Any other `refusal` is sent as "the relay is full".
    pub fn refuse(&self, refusal: &Refusal) -> Vec<u8> {
        let code = REFUSALS.iter().position(|it| it == refusal).unwrap_or(REFUSALS.len() - 1);
        [&[REFUSED, self.bytes[ROUTE_OFFSET]], &self.attempt[..], &[code as u8]].concat()
    }
}

impl Gate {
    /// A gate with a fresh cookie key.
    pub fn new(mut entropy: Entropy) -> Self {
        Self { cookie_key: entropy.bytes(), entropy }
    }

    /// The cheap half of the handshake: checks an unencrypted datagram's format and cookie.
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
        let code = reader.byte()?;
        let suite = Suite::from_code(code & !KEYED).ok_or(BAD)?;
        let (bytes, hint) = match (code & KEYED, datagram.len(), datagram.split_last_chunk()) {
            (0, HELLO_SIZE, _) => (datagram, None),
            (KEYED, KEYED_HELLO_SIZE, Some((bytes, hint))) => (bytes, Some(*hint)),
            _ => return Err(BAD),
        };
        let max_datagram = u16::from_le_bytes(reader.array()?).into();
        if !(SMALL_DATAGRAM..=MAX_DATAGRAM).contains(&max_datagram) {
            return Err(BAD);
        }
        let presented = reader.take(COOKIE)?;
        let period = now.as_micros() / COOKIE_PERIOD_MICROS;
        let cookie = |period| self.cookie(period, from, &datagram[..PROLOGUE]);
        let current = cookie(period);
        if same(presented, &current) || same(presented, &cookie(period.wrapping_sub(1))) {
            let bytes = bytes.iter().copied().collect();
            return Ok(Screened::Proven(Hello { bytes, hint, attempt, suite, max_datagram }));
        }
        Ok(reply(CHALLENGE, &current))
    }

    /// The expensive half of the handshake: runs Noise, and returns the link and the datagram that
    /// answers the hello.
    ///
    /// `secret` is the private key that matches the hello's key hint. `is_free` says whether a
    /// connection id is unused.
    pub fn accept(
        &mut self,
        now: Time,
        hello: &Hello,
        secret: Option<&[u8; 32]>,
        is_free: impl Fn(ConnectionId) -> bool,
    ) -> Result<(Link, Vec<u8>), Rejected> {
        let route = hello.bytes[ROUTE_OFFSET];
        let id = loop {
            let [a, b, c] = self.entropy.bytes();
            let id = ConnectionId([a | 0x80, route, b, c]);
            if is_free(id) {
                break id;
            }
        };
        let mut noise = hello.suite.responder(&hello.bytes[..PROLOGUE], secret, &mut self.entropy);
        let mut message = [0; NOISE_ROOM];
        let size = noise
            .read_message(&hello.bytes[PROLOGUE + COOKIE..], &mut message)
            .and_then(|_| noise.write_message(&id.0, &mut message))
            .map_err(|_| Rejected::Forged)?;
        let keys = super::cipher::split(hello.suite, noise).ok_or(Rejected::Forged)?;
        let link = Link::new(now, id, keys, hello.max_datagram, Side::Relay);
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
