//! The handshake that opens a [`Link`]: hello, challenge, hello again, accept.
//!
//! The challenge is stateless and shorter than the hello. A spoofed source address therefore costs
//! the relay no memory, and cannot be used to amplify traffic.

use snow::HandshakeState;

use super::noise::Suite;
use super::{ConnectionId, Link, Rejected, Side};
use crate::bytes::Reader;
use crate::limits::{MAX_DATAGRAM, SMALL_DATAGRAM};
use crate::message::Refusal;
use crate::{Entropy, Time};

/// The version of the wire protocol that this crate speaks.
pub const PROTOCOL_VERSION: u16 = 1;

pub(super) const HELLO: u8 = 1;
pub(super) const CHALLENGE: u8 = 2;
pub(super) const ACCEPT: u8 = 3;
pub(super) const VERSIONS: u8 = 4;
pub(super) const REFUSED: u8 = 5;
/// The refusals that a handshake can carry. The byte on the wire is an index into this list.
pub(super) const REFUSALS: [Refusal; 3] =
    [Refusal::UnknownKey, Refusal::TooManyConnections, Refusal::RelayFull];
pub(super) const MAGIC: [u8; 4] = *b"FLCK";

/// The length of the Noise prologue, which is the part of a hello before the cookie.
pub(super) const PROLOGUE: usize = 19;
pub(super) const COOKIE: usize = 16;
pub(super) const KEY: usize = 32;
pub(super) const HELLO_SIZE: usize = PROLOGUE + COOKIE + KEY;
/// Added to the suite's code when the client knows the relay's public key. The hello then ends with
/// Noise's tag and a hint: the first bytes of that key, which say which of its keys the relay
/// should use.
pub(super) const KEYED: u8 = 0x80;
pub(super) const HINT: usize = 4;
pub(super) const KEYED_HELLO_SIZE: usize = HELLO_SIZE + 16 + HINT;
/// The buffer size that `snow` needs to write either Noise message.
pub(super) const NOISE_ROOM: usize = 64;

/// A client's side of the handshake.
#[doc(alias = "ClientHandshake")]
pub struct Dial {
    suite: Suite,
    noise: Option<HandshakeState>,
    hello: Vec<u8>,
    attempt: [u8; 8],
    max_datagram: usize,
}

/// The relay's answer to a [`Dial`].
pub enum Answer {
    /// The relay wants proof of our address: send the hello again at once.
    Challenged,
    /// The link is up.
    Accepted(Box<Link>),
    /// The relay refuses the handshake. This answer is not authenticated.
    Refused(Refusal),
}

impl Dial {
    /// Begins a handshake for the room with this [`route`](super::route). `small` asks for
    /// datagrams of at most [`SMALL_DATAGRAM`] bytes. With a public `key`, only a relay that holds
    /// the matching private key can accept.
    pub fn new(route: u8, small: bool, key: Option<&[u8; 32]>, entropy: &mut Entropy) -> Self {
        Self::with_suite(Suite::fastest_here(), route, small, key, entropy)
    }

    pub(super) fn with_suite(
        suite: Suite,
        route: u8,
        small: bool,
        key: Option<&[u8; 32]>,
        entropy: &mut Entropy,
    ) -> Self {
        let max_datagram = if small { SMALL_DATAGRAM } else { MAX_DATAGRAM };
        let attempt = entropy.bytes();
        let mut hello = vec![HELLO, route];
        hello.extend(MAGIC);
        hello.extend(PROTOCOL_VERSION.to_le_bytes());
        hello.extend(attempt);
        hello.push(suite as u8 | key.map_or(0, |_| KEYED));
        hello.extend((max_datagram as u16).to_le_bytes());
        let mut noise = suite.initiator(&hello, key, entropy);
        let mut message = [0; NOISE_ROOM];
        let size = noise.write_message(&[], &mut message).expect("the initiator speaks first");
        hello.extend([0; COOKIE]);
        hello.extend(&message[..size]);
        hello.extend(key.iter().flat_map(|key| &key[..HINT]));
        Self { suite, noise: Some(noise), hello, attempt, max_datagram }
    }

    /// The datagram to send, and to resend until there is an answer.
    pub fn hello(&self) -> &[u8] {
        &self.hello
    }

    /// Handles a handshake datagram from the relay.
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
            REFUSED => {
                let refusal = REFUSALS.into_iter().nth(reader.byte()?.into());
                refusal.map(Answer::Refused).ok_or(Rejected::Malformed)
            }
            _ => Err(Rejected::Malformed),
        }
    }

    fn finish(&mut self, now: Time, message: &[u8]) -> Result<Answer, Rejected> {
        let mut payload = [0; NOISE_ROOM];
        let noise = self.noise.as_mut().ok_or(Rejected::Duplicate)?;
        // `snow` rolls its state back after a failure, so a forgery does not break the handshake.
        let size = noise.read_message(message, &mut payload).map_err(|_| Rejected::Forged)?;
        let keys = self.noise.take().and_then(|noise| super::cipher::split(self.suite, noise));
        let (keys, id) = keys.zip(ConnectionId::of(&payload[..size])).ok_or(Rejected::Malformed)?;
        let link = Link::new(now, id, keys, self.max_datagram, Side::Client);
        Ok(Answer::Accepted(Box::new(link)))
    }
}
