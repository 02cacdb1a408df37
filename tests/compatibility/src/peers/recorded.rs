//! A release's side, which sends each recorded packet at its time.
//!
//! Where the release would repeat a value that the other side chose, so does this.

use std::collections::{BTreeMap, VecDeque};

use crate::network::{Direction, Sent, Side};
use crate::story::STARTS_MS;
use crate::wire::live::{Downlink, Uplink};
use crate::wire::messages::{MatchId, ToClient, ToRelay};
use crate::wire::{Packet, decode, encode};

fn only(direction: Direction, transcript: &[Sent]) -> impl Iterator<Item = Sent> {
    transcript.iter().filter(move |sent| sent.direction == direction).cloned()
}

pub(crate) struct RecordedClients {
    unsent: VecDeque<Sent>,
    match_id: MatchId,
    tickets: BTreeMap<usize, String>,
    /// The number of the relay's last request for a state.
    request: u32,
}

impl RecordedClients {
    pub(crate) fn new(transcript: &[Sent]) -> Self {
        let unsent = only(Direction::Up, transcript).collect();
        Self { unsent, match_id: MatchId::default(), tickets: BTreeMap::new(), request: 0 }
    }

    fn adapt(&self, client: usize, bytes: Vec<u8>) -> Vec<u8> {
        let mut message = decode(&bytes);
        let after = &bytes[encode(&message).len()..];
        match &mut message {
            ToRelay::Join(join) => {
                if let Some(resume) = &mut join.resume {
                    resume.match_id = self.match_id;
                    join.token = self.tickets.get(&client).cloned();
                }
            }
            ToRelay::Offer(request, _) | ToRelay::Piece(request, _) => *request = self.request,
            _ => {}
        }
        [&encode(&message), after].concat()
    }
}

impl Side for RecordedClients {
    fn step(&mut self, ms: u32, arrived: Vec<(usize, Packet)>) -> Vec<(usize, Packet)> {
        for (client, packet) in arrived {
            let Packet::Message(bytes) = packet else { continue };
            match decode(&bytes) {
                ToClient::Header(header) => self.match_id = header.match_id,
                ToClient::Ticket(ticket) => _ = self.tickets.insert(client, ticket),
                ToClient::Want(request, _) => self.request = request,
                _ => {}
            }
        }
        let mut sent = Vec::new();
        while let Some(Sent { client, packet, .. }) = self.unsent.pop_front_if(|it| it.ms <= ms) {
            sent.push(match packet {
                Packet::Message(bytes) => (client, Packet::Message(self.adapt(client, bytes))),
                packet => (client, packet),
            });
        }
        sent
    }
}

#[derive(Default)]
struct Connection {
    unsent: VecDeque<Sent>,
    links: u8,
    /// The last link on which the client has sent a message. A relay says nothing before that.
    introduced: u8,
    /// The last ping, and when it came.
    ping: Option<(u8, u32)>,
}

pub(crate) struct RecordedRelay([Connection; STARTS_MS.len()]);

impl RecordedRelay {
    pub(crate) fn new(transcript: &[Sent]) -> Self {
        Self(std::array::from_fn(|client| Connection {
            unsent: only(Direction::Down, transcript).filter(|it| it.client == client).collect(),
            ..Connection::default()
        }))
    }
}

impl Side for RecordedRelay {
    fn step(&mut self, ms: u32, arrived: Vec<(usize, Packet)>) -> Vec<(usize, Packet)> {
        for (client, packet) in arrived {
            let connection = &mut self.0[client];
            match packet {
                Packet::Connected => connection.links += 1,
                Packet::Message(_) => connection.introduced = connection.links,
                Packet::Live(bytes) => {
                    let ping = Uplink::decode(&bytes).ping;
                    connection.ping = ping.map(|ping| (ping, ms)).or(connection.ping);
                }
                Packet::Close(_) => {}
            }
        }
        let mut sent = Vec::new();
        for (client, Connection { unsent, introduced, ping, .. }) in self.0.iter_mut().enumerate() {
            while let Some(due) = unsent.pop_front_if(|it| it.ms <= ms && it.link <= *introduced) {
                let Packet::Live(bytes) = &due.packet else {
                    sent.push((client, due.packet));
                    continue;
                };
                let mut downlink = Downlink::decode(bytes);
                if let Some(report) = &mut downlink.report {
                    report.echo = ping.take().map(|(ping, at)| (ping, (ms - at) * 1000));
                }
                sent.push((client, Packet::Live(downlink.encode())));
            }
        }
        sent
    }
}
