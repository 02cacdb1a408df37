//! The released handshake, sealing and stream, for a path that loses nothing.

use snow::{Builder, HandshakeState, StatelessTransportState};

use super::{Packet, Reader};

const MAX_DATAGRAM: usize = 1200;
const HELLO: u8 = 1;
const CHALLENGE: u8 = 2;
const ACCEPT: u8 = 3;
/// The magic and the protocol's version.
const MAGIC: &[u8] = b"FLCK\x01\x00";
const KEYED: u8 = 0x80;
const PROLOGUE: usize = 19;
const COOKIE: std::ops::Range<usize> = PROLOGUE..PROLOGUE + 16;
const STREAM: u8 = 0x80;
const CLOSE: u8 = 0x81;
const KCP_PUSH: u8 = 81;
const KCP_ACK: u8 = 82;
const KCP_WINDOW: u8 = 128;
const SEGMENT: usize = 1024;

/// A relay's X25519 key.
#[derive(Clone, Copy)]
pub(crate) struct RelayKey {
    pub(crate) public: [u8; 32],
    pub(crate) secret: [u8; 32],
}

/// `ephemeral` is fixed, so that a run repeats exactly.
fn noise<'a>(hello: &'a [u8], ephemeral: &'a [u8; 32]) -> Builder<'a> {
    let suite = hello[16];
    let pattern = if suite & KEYED == 0 { "NN" } else { "NK" };
    let cipher = match suite & !KEYED {
        1 => "ChaChaPoly",
        2 => "AESGCM",
        other => panic!("the release has no suite {other}"),
    };
    let builder = Builder::new(format!("Noise_{pattern}_25519_{cipher}_SHA256").parse().unwrap());
    builder.fixed_ephemeral_key_for_testing_only(ephemeral).prologue(&hello[..PROLOGUE]).unwrap()
}

/// A client's side of the handshake.
pub(crate) struct Dial {
    noise: HandshakeState,
    pub(crate) hello: Vec<u8>,
}

impl Dial {
    /// Attempts take the two ciphers in turn.
    pub(crate) fn new(route: u8, attempt: u8, key: Option<&RelayKey>) -> Self {
        let suite = (1 + attempt % 2) | key.map_or(0, |_| KEYED);
        let size = (MAX_DATAGRAM as u16).to_le_bytes();
        let head = [&[HELLO, route], MAGIC, &[attempt; 8], &[suite], &size, &[0; 16]].concat();
        let ephemeral = [attempt; 32];
        let mut builder = noise(&head, &ephemeral);
        if let Some(key) = key {
            builder = builder.remote_public_key(&key.public).unwrap();
        }
        let (mut noise, mut message) = (builder.build_initiator().unwrap(), [0; 64]);
        let size = noise.write_message(&[], &mut message).unwrap();
        let hint = key.map_or(&[][..], |key| &key.public[..4]);
        Self { noise, hello: [&head, &message[..size], hint].concat() }
    }

    /// Takes the relay's answer. After a challenge, the dial comes back to be sent again.
    pub(crate) fn handle(mut self, answer: &[u8]) -> Result<Link, Box<Self>> {
        assert_eq!(answer[2..10], self.hello[8..16], "the answer is to another attempt");
        match answer[0] {
            CHALLENGE => {
                self.hello[COOKIE].copy_from_slice(&answer[10..26]);
                Err(Box::new(self))
            }
            ACCEPT => {
                let mut id = [0; 64];
                self.noise.read_message(&answer[10..], &mut id).unwrap();
                Ok(Link::new(*id.first_chunk().unwrap(), self.noise))
            }
            _ => panic!("the relay refused a released hello: {answer:?}"),
        }
    }
}

/// A relay's side of the handshake: its answer to `hello`, and the link once there is one.
pub(crate) fn answer(hello: &[u8], key: Option<&RelayKey>) -> (Vec<u8>, Option<Link>) {
    let (route, attempt) = (hello[1], &hello[8..16]);
    let size = usize::from(u16::from_le_bytes([hello[17], hello[18]]));
    assert!(
        (hello[0], &hello[2..8], hello.len()) == (HELLO, MAGIC, key.map_or(67, |_| 87))
            && key.is_none_or(|key| hello.ends_with(&key.public[..4]))
            && (508..=MAX_DATAGRAM).contains(&size),
        "the release refuses this hello: {hello:?}"
    );
    let cookie = attempt.repeat(2);
    if hello[COOKIE] != cookie {
        return ([&[CHALLENGE, route], attempt, &cookie].concat(), None);
    }
    let mut builder = noise(hello, &[7; 32]);
    if let Some(key) = key {
        builder = builder.local_private_key(&key.secret).unwrap();
    }
    let (mut noise, mut message) = (builder.build_responder().unwrap(), [0; 64]);
    let first = &hello[COOKIE.end..hello.len() - key.map_or(0, |_| 4)];
    noise.read_message(first, &mut message).unwrap();
    let id = [0x80, route, attempt[0], attempt[1]];
    let size = noise.write_message(&id, &mut message).unwrap();
    ([&[ACCEPT, route], attempt, &message[..size]].concat(), Some(Link::new(id, noise)))
}

pub(crate) struct Link {
    id: [u8; 4],
    keys: StatelessTransportState,
    datagrams_sent: u16,
    segments_sent: u32,
    segments_received: u32,
    partial_message: Vec<u8>,
    /// Sealed datagrams, for the owner to deliver.
    pub(crate) outbox: Vec<Vec<u8>>,
}

impl Link {
    fn new(id: [u8; 4], noise: HandshakeState) -> Self {
        Self {
            id,
            keys: noise.into_stateless_transport_mode().unwrap(),
            datagrams_sent: 0,
            segments_sent: 0,
            segments_received: 0,
            partial_message: Vec::new(),
            outbox: Vec::new(),
        }
    }

    pub(crate) fn send(&mut self, packet: &Packet) {
        match packet {
            Packet::Connected => unreachable!("it makes a link, and travels on none"),
            Packet::Live(bytes) => self.seal(bytes),
            Packet::Close(reason) => self.seal(&[&[CLOSE], &reason[..]].concat()),
            Packet::Message(bytes) => {
                let framed = [&(bytes.len() as u32).to_le_bytes(), &bytes[..]].concat();
                for data in framed.chunks(SEGMENT) {
                    self.send_segment(KCP_PUSH, 0, self.segments_sent, data);
                    self.segments_sent += 1;
                }
            }
        }
    }

    pub(crate) fn open(&mut self, datagram: &[u8]) -> Vec<Packet> {
        assert!(datagram.len() <= MAX_DATAGRAM && datagram[..4] == self.id, "{datagram:?}");
        let number = u16::from_le_bytes([datagram[4], datagram[5]]).into();
        let mut plaintext = vec![0; MAX_DATAGRAM];
        let size = self.keys.read_message(number, &datagram[6..], &mut plaintext).unwrap();
        plaintext.truncate(size);
        match plaintext[0] {
            ..STREAM => vec![Packet::Live(plaintext)],
            STREAM => self.read_segments(Reader(&plaintext[1..])),
            CLOSE => vec![Packet::Close(plaintext[1..].to_vec())],
            // The release drops a kind that it does not know, and no story changes an address.
            _ => Vec::new(),
        }
    }

    fn read_segments(&mut self, mut reader: Reader<'_>) -> Vec<Packet> {
        while !reader.0.is_empty() {
            let (conversation, [command, fragment, ..]) =
                (reader.word(), reader.word().to_le_bytes());
            assert!(conversation == 0 && fragment == 0 && (81..=84).contains(&command), "not KCP");
            let [time, sequence, _, length] = [(); 4].map(|()| reader.word());
            let data = reader.take(length as usize);
            if command == KCP_PUSH && sequence == self.segments_received {
                self.partial_message.extend(data);
                self.segments_received += 1;
                self.send_segment(KCP_ACK, time, sequence, &[]);
            }
        }
        let mut messages = Vec::new();
        while let Some((length, rest)) = self.partial_message.split_first_chunk()
            && let Some(message) = rest.get(..u32::from_le_bytes(*length) as usize)
        {
            let end = 4 + message.len();
            messages.push(Packet::Message(self.partial_message.drain(..end).skip(4).collect()));
        }
        messages
    }

    fn send_segment(&mut self, command: u8, time: u32, sequence: u32, data: &[u8]) {
        let numbers = [time, sequence, self.segments_received, data.len() as u32];
        let head = [STREAM, 0, 0, 0, 0, command, 0, KCP_WINDOW, 0];
        self.seal(&[&head, numbers.map(u32::to_le_bytes).as_flattened(), data].concat());
    }

    fn seal(&mut self, plaintext: &[u8]) {
        let (number, mut sealed) = (self.datagrams_sent, [0; MAX_DATAGRAM]);
        let size = self.keys.write_message(number.into(), plaintext, &mut sealed).unwrap();
        self.outbox.push([&self.id[..], &number.to_le_bytes(), &sealed[..size]].concat());
        self.datagrams_sent += 1;
    }
}
