//! What a side's packets tell a released peer, apart from how they were cut, repeated and timed.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use framelock::Hash;

use crate::network::{Direction, Sent};
use crate::story::{DOWNLOADER, STARTS_MS, Story};
use crate::wire::live::{Downlink, Halt, Report, Uplink};
use crate::wire::messages::{Close, ToClient, ToRelay};
use crate::wire::{Packet, Reader, decode};

/// The shortest `--silence-timeout` that a released relay takes.
const RELAYS_PATIENCE_MS: u32 = 200;
/// The silence after which a released client shows a weak signal and dials again.
const CLIENTS_PATIENCE_MS: u32 = 400;
/// A released client counts on this many datagrams with a frame that it has not acknowledged.
const COPIES: u8 = 3;
const FRAME_MICROS: i64 = 50_000;

/// Statements about a run, in words, so that a failure shows which one changed.
pub type Facts = BTreeSet<String>;

/// Panics with the facts that only one of the two has.
#[track_caller]
pub fn assert_same(released: &Facts, today: &Facts) {
    let lost: Vec<_> = released.difference(today).take(20).collect();
    let new: Vec<_> = today.difference(released).take(20).collect();
    assert!(released == today, "only in the release: {lost:#?}\nonly today: {new:#?}");
}

/// What one client, or the relay on its behalf, has been told.
#[derive(Default)]
struct Listener {
    facts: Facts,
    snapshot: Vec<u8>,
    file_size: u64,
    /// For each frame: how many lost datagrams held it.
    lost_copies: BTreeMap<u32, u8>,
    /// For each report: whether its time agreed with its count of frames.
    clock_readings: Vec<bool>,
    /// The last frame of each uplink's inputs.
    input_frames: BTreeSet<u32>,
}

pub(crate) fn of(story: Story, transcript: &[Sent], direction: Direction) -> Facts {
    let mut facts = Facts::new();
    for client in 0..STARTS_MS.len() {
        let is_wanted = |sent: &&Sent| (sent.client, sent.direction) == (client, direction);
        let sent: Vec<_> = transcript.iter().filter(is_wanted).collect();
        let mut listener = Listener::default();
        sent.iter().for_each(|sent| listener.hear(sent));
        if client != DOWNLOADER {
            listener.check_silences(&sent);
        }
        if story == Story::Keyed {
            listener.check_strict_inputs();
        }
        facts.extend(listener.finish().map(|fact| format!("{direction:?} {client}: {fact}")));
    }
    facts
}

impl Listener {
    fn note(&mut self, fact: impl Into<String>) {
        self.facts.insert(fact.into());
    }

    fn hear(&mut self, sent: &Sent) {
        match (&sent.packet, sent.direction) {
            (Packet::Connected, _) => self.note(format!("link {}", sent.link)),
            (Packet::Close(bytes), _) => self.note(format!("close: {:?}", decode::<Close>(bytes))),
            (Packet::Message(bytes), Direction::Up) => self.hear_client(decode(bytes)),
            (Packet::Message(bytes), Direction::Down) => self.hear_relay(decode(bytes)),
            (Packet::Live(bytes), Direction::Up) => self.hear_uplink(&Uplink::decode(bytes)),
            (Packet::Live(bytes), Direction::Down) => {
                let downlink = Downlink::decode(bytes);
                for (number, frame) in downlink.frames() {
                    match sent.is_lost {
                        true => *self.lost_copies.entry(number).or_default() += 1,
                        false => self.note_frame(number, frame),
                    }
                }
                downlink.report.iter().for_each(|report| self.hear_report(report));
            }
        }
    }

    fn hear_uplink(&mut self, uplink: &Uplink) {
        for (_, input) in &uplink.inputs {
            self.note(format!("input {input:?}"));
        }
        for (number, _, payload) in &uplink.commands {
            self.note(format!("command {number} is {payload:?}"));
        }
        if uplink.missing > 1 {
            self.note("asks for lost frames");
        }
        self.input_frames.extend(uplink.through);
    }

    fn hear_client(&mut self, mut message: ToRelay) {
        match &mut message {
            ToRelay::Join(join) => {
                (join.instance, join.pace) = ([0; 8], join.pace.map(|_| (0, 0, 0)));
                join.resume.iter_mut().for_each(|it| it.received = it.received.map(|_| 0));
            }
            ToRelay::Command { number, payload, .. } => {
                return self.note(format!("command {number} is {payload:?}"));
            }
            ToRelay::Piece(_, piece) => return self.snapshot.append(piece),
            ToRelay::Behind(_) => return,
            _ => {}
        }
        self.note(format!("{message:?}"));
    }

    fn hear_report(&mut self, report: &Report) {
        if let Some(Halt::Paused(seat, _)) = report.halt {
            self.note(format!("seat {seat} pauses"));
        }
        if report.echo.is_some() {
            self.note("echoes a ping");
        }
        if report.transit_ms.is_some() {
            self.note("says how long inputs take");
        }
        if let Some(time @ 0..) = report.match_time.filter(|_| report.halt.is_none()) {
            self.clock_readings.push((time / FRAME_MICROS).abs_diff(report.closed.into()) <= 1);
        }
    }

    fn hear_relay(&mut self, mut message: ToClient) {
        match &mut message {
            ToClient::Welcome { closed, .. } => *closed = 0,
            ToClient::Header(header) => (header.match_id, header.started_unix_ms) = ([0; 16], 0),
            ToClient::PauseLeft(ms) => *ms = u32::from(*ms > 0),
            ToClient::Want(request, Some(_)) => *request = 0,
            ToClient::Want(_, None) => return,
            ToClient::SnapshotBytes(bytes) => return self.snapshot.append(bytes),
            ToClient::Frames { first, bytes } => {
                let frames = (*first..).zip(Reader(bytes).blobs());
                return frames.for_each(|(number, frame)| self.note_frame(number, frame));
            }
            ToClient::File { size, bytes } => {
                self.file_size += bytes.len() as u64;
                return self.facts.extend((self.file_size == *size).then(|| "a whole file".into()));
            }
            ToClient::Ticket(ticket) => {
                let claims = BASE64_URL_SAFE_NO_PAD.decode(ticket.split('.').nth(1).unwrap());
                let claims: serde_json::Value = serde_json::from_slice(&claims.unwrap()).unwrap();
                let read = ["sub", "room", "role", "relay_key"].map(|name| claims[name].as_str());
                return self.note(format!("a ticket for {read:?}"));
            }
            _ => {}
        }
        self.note(format!("{message:?}"));
    }

    fn note_frame(&mut self, number: u32, frame: &[u8]) {
        self.note(format!("frame {number:03} is {frame:?}"));
    }

    fn check_silences(&mut self, sent: &[&Sent]) {
        let is_open = |sent: &Sent| !matches!(sent.packet, Packet::Close(_));
        for pair in sent.windows(2).filter(|it| it[0].link == it[1].link && is_open(it[0])) {
            let patience = match pair[0].direction {
                Direction::Up => RELAYS_PATIENCE_MS,
                Direction::Down => CLIENTS_PATIENCE_MS,
            };
            if pair[1].ms - pair[0].ms >= patience {
                self.note(format!("is silent from {} to {} ms", pair[0].ms, pair[1].ms));
            }
        }
    }

    /// A strict room waits for each frame's input, even one that has not changed.
    fn check_strict_inputs(&mut self) {
        let frames = &self.input_frames;
        let skips = frames.iter().filter(|&frame| !frames.contains(&(frame + 1))).count();
        if skips * 10 < frames.len() {
            self.note("sends its input for nearly every frame");
        }
    }

    fn finish(mut self) -> impl Iterator<Item = String> {
        if !self.snapshot.is_empty() {
            let inflate = |piece| miniz_oxide::inflate::decompress_to_vec(piece).unwrap();
            let state: Vec<_> = Reader(&self.snapshot).blobs().flat_map(inflate).collect();
            self.note(format!("a snapshot of state {}", Hash::of_bytes(&state)));
        }
        if self.lost_copies.values().any(|&copies| copies >= COPIES) {
            self.note(format!("sends a frame in {COPIES} datagrams"));
        }
        // They differ around a pause, a wait and the end.
        if self.clock_readings.iter().filter(|&&it| it).count() * 2 > self.clock_readings.len() {
            self.note("reports a time that agrees with its frames");
        }
        self.facts.into_iter()
    }
}
