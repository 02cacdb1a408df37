//! Our relay as a studio runs it, and a client that sends inputs, hashes and snapshots.
//!
//! The client plays no game, so that one core can drive thousands. It acts as if it were 100 ms
//! away: its inputs lead, and its acknowledgements lag.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use framelock::transport::Time;
use framelock::{FrameNumber, Hash, Player, Rng, RoomSettings};
use framelock_protocol::frame::FrameRun;
use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{self, Answer, Dial, Link, Packet};
use framelock_protocol::live::{Downlink, Inputs, MIN_COPIES, Uplink};
use framelock_protocol::message::{StateHash, ToClient, ToRelay};
use framelock_protocol::snapshot::{Found, Packer, Wanted};
use framelock_protocol::token::Token;
use framelock_protocol::{Entropy, InputBytes};
use framelock_relay::{Config, DiskStore, Http, Keys, Server};
use serde_json::json;

use super::load::{HZ, Input, Puppet, Work};
use super::subject::{Served, Tally};

// In ticks, as the engine has them.
const ROUND_TRIP: u32 = 6;
const LEAD: u32 = 2;
/// Changes are repeated until their frame is this far behind, which leaves four in a datagram.
const MARGIN: u32 = 1;
const IDLE_INTERVAL: u32 = 6;
const CLEAN_IDLE_INTERVAL: u32 = 9;
const PING_INTERVAL: u32 = 30;
const HELLO_INTERVAL: u32 = 15;

/// The hash and the snapshot of a state as large as the arena's.
static STATE: LazyLock<(Hash, Vec<Vec<u8>>)> = LazyLock::new(|| {
    let mut rng = Rng::new(0, 0);
    let state: Vec<u8> = (0..4800).map(|_| rng.below(16) as u8).collect();
    (Hash::of_bytes(&state), Packer::new(&state).into_iter().flatten().collect())
});

/// They guard nothing but a relay on loopback.
fn keys() -> Keys {
    Keys::generate([[1; 32], [2; 32]])
}

pub(super) fn config() -> Config {
    let mut config = Config::default();
    config.keys = Some(keys());
    config
}

/// With `http`, the address that it gives is that of its WebSockets.
pub(super) fn serve(workers: usize, http: bool) -> Result<Served> {
    // With a log, entering a room's span has its cost.
    tracing_subscriber::fmt().with_writer(std::io::sink).init();
    let (any, store) = ((Ipv4Addr::LOCALHOST, 0).into(), DiskStore::open(".")?);
    let server = Server::start(any, workers.try_into()?, &config(), &store)?;
    let mut address = server.address();
    if http {
        let (listener, http) = (TcpListener::bind(any)?, Http::new(&server, &store));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        address = listener.local_addr()?;
        std::thread::spawn(move || runtime.block_on(http.serve(listener)));
    }
    let tally = move || {
        let it = server.counters();
        Tally {
            lateness: it.lateness,
            datagrams: [it.datagrams_in, it.datagrams_out],
            bytes: [it.bytes_in, it.bytes_out],
        }
    };
    Ok((address, Box::new(tally)))
}

pub(super) struct Client {
    link: Option<Box<Link>>,
    /// Until there is a link.
    dial: Option<Box<(Dial, ToRelay)>>,
    is_player: bool,
    received: FrameNumber,
    /// One past the newest frame that it has seen.
    seen: FrameNumber,
    changes: VecDeque<(FrameNumber, InputBytes)>,
    ticks: u32,
    sent_at: u32,
    repeats: u8,
    /// As the relay last asked.
    copies: u8,
    plaintext: Vec<u8>,
}

impl Client {
    pub(super) fn new(work: Work, index: usize) -> Result<Self> {
        let (room, seat) = work.place(index);
        let (room, name) = (format!("room-{room}"), index.to_string());
        let (role, access) =
            if seat.is_some() { (Role::Player, "player") } else { (Role::Spectator, "spectator") };
        let claims = json!({ "sub": name, "room": room, "role": access, "exp": u32::MAX });
        let token = Token(keys().token(serde_json::from_value(claims)?));
        let mut rng = Rng::new(0, index as u64);
        let mut entropy = Entropy::new(std::array::from_fn(|_| rng.next_u32() as u8));
        let dial =
            Dial::new(link::route(&room), false, Some(&token.claims()?.relay_key()?), &mut entropy);
        let mut settings = RoomSettings::default();
        settings.seats = work.seats.try_into()?;
        let request = JoinRequest {
            room,
            player: Player { name, ..Player::default() },
            role,
            game: "bench/1".into(),
            assets: Hash::of_bytes(&[]),
            settings,
            seed: None,
            origin: None,
            instance: entropy.bytes(),
            resume: None,
            pace: None,
            partial: None,
            token: Some(token),
            extension: Default::default(),
        };
        Ok(Self {
            link: None,
            dial: Some((dial, ToRelay::Join(request.into())).into()),
            is_player: seat.is_some(),
            received: FrameNumber(0),
            seen: FrameNumber(0),
            changes: VecDeque::new(),
            ticks: 0,
            sent_at: 0,
            repeats: 1,
            copies: MIN_COPIES,
            plaintext: Vec::new(),
        })
    }

    fn shake_hands(&mut self, now: Time, datagram: &[u8]) -> Result<()> {
        let (dial, join) = &mut **self.dial.as_mut().context("there is no link and no dial")?;
        match dial.handle(now, datagram) {
            Ok(Answer::Challenged) => self.repeats = 1,
            Ok(Answer::Accepted(link)) => {
                self.link.insert(link).send_message(join);
                self.dial = None;
            }
            Ok(Answer::Refused(refusal)) => bail!(refusal),
            Err(_) => {}
        }
        Ok(())
    }

    fn take_frames(&mut self, run: FrameRun<'_>, link: &mut Link) {
        for (number, _) in run.frames().flatten() {
            self.seen = self.seen.max(number + 1);
            if number == self.received {
                self.received = number + 1;
                if self.received.0.is_multiple_of(HZ) {
                    link.send_message(&ToRelay::Hash(StateHash {
                        frames: self.received,
                        hash: STATE.0,
                    }));
                }
            }
        }
    }

    fn take_message(&mut self, message: ToClient, link: &mut Link) {
        match message {
            ToClient::Header(_) => link.send_message(&ToRelay::Ready),
            ToClient::Frames { first, bytes } => {
                self.take_frames(FrameRun { first, bytes: &bytes }, link)
            }
            ToClient::Want(ticket, Some(Wanted::State(state))) => {
                link.send_message(&ToRelay::Offer(ticket, Some(Found { state, same: None })));
                STATE
                    .1
                    .iter()
                    .for_each(|piece| link.send_message(&ToRelay::Piece(ticket, piece.clone())));
            }
            _ => {}
        }
    }

    fn hold(&mut self, input: Input) {
        let (from, input) = (self.seen + LEAD, InputBytes::new(&input).unwrap_or_default());
        if self.changes.back().is_none_or(|(last, held)| *held != input && *last < from) {
            self.changes.push_back((from, input));
            self.repeats = self.copies;
        }
        while self.changes.get(1).is_some_and(|(from, _)| *from <= self.seen.back(MARGIN)) {
            self.changes.pop_front();
        }
    }

    fn write_uplink(&mut self, pings: bool) {
        let missing = self.seen.since(self.received);
        let changes = self.changes.iter().cloned().collect();
        let uplink = Uplink {
            received: if missing > 0 { self.received } else { self.received.back(ROUND_TRIP) },
            missing,
            copies: self.link.as_ref().map_or(MIN_COPIES, |link| link.copies_wanted()),
            ping: pings.then_some(self.ticks as u8),
            inputs: Some(Inputs { through: self.seen + LEAD, lead_ms: 83, changes }),
            ..Uplink::default()
        };
        uplink.encode(&mut self.plaintext);
    }
}

impl Puppet for Client {
    fn receive(&mut self, now: Time, datagram: &[u8]) -> Result<()> {
        let Some(mut link) = self.link.take() else { return self.shake_hands(now, datagram) };
        match link.open(now, datagram, &mut [0; MAX_DATAGRAM]) {
            Ok(Packet::Live(bytes)) => {
                let Downlink { report, frames, .. } = Downlink::decode(bytes)?;
                self.copies = report.map_or(self.copies, |report| report.copies);
                self.take_frames(frames, &mut link);
            }
            Ok(Packet::Stream) => {
                while let Some(message) = link.next_message()? {
                    self.take_message(message, &mut link);
                }
            }
            Ok(Packet::Close(reason)) => bail!("the relay closed a link: {reason:?}"),
            _ => {}
        }
        self.link = Some(link);
        Ok(())
    }

    fn tick(&mut self, now: Time, input: Input, send: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.ticks += 1;
        if self.is_player && self.link.is_some() {
            self.hold(input);
        }
        let pings = self.ticks.is_multiple_of(PING_INTERVAL);
        let idle = if self.copies < MIN_COPIES { CLEAN_IDLE_INTERVAL } else { IDLE_INTERVAL };
        let is_due = match self.link {
            Some(_) => pings || self.seen > self.received || self.ticks - self.sent_at >= idle,
            None => self.ticks - self.sent_at >= HELLO_INTERVAL,
        };
        self.link.iter_mut().for_each(|link| link.flush(now, &mut *send));
        if is_due || self.repeats > 0 {
            (self.sent_at, self.repeats) = (self.ticks, self.repeats.saturating_sub(1));
            self.write_uplink(pings);
            self.dial.iter().for_each(|dial| send(dial.0.hello()));
            self.link.iter_mut().for_each(|link| link.send_live(&self.plaintext, &mut *send));
        }
        Ok(())
    }

    fn frames(&self) -> u32 {
        self.received.0
    }
}
