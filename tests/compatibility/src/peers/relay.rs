//! This checkout's relay, reached through the client's end of released links.

use std::net::{Ipv4Addr, SocketAddr};

use framelock::Replay;
use framelock_arena::{Arena, Map};
use framelock_relay::{Config, Keys, MemoryStore, Relay};

use crate::meaning::Facts;
use crate::network::Side;
use crate::story::{Given, ROUTE, UNIX_TIME};
use crate::wire::Packet;
use crate::wire::link::{Dial, Link, RelayKey};

/// Exchanges within one step. A handshake takes two, and its first messages two more.
const ROUNDS: usize = 4;

struct Connection {
    client: usize,
    dial: Option<Dial>,
    link: Option<Link>,
    /// What the client has said that waits for the link.
    waiting: Vec<Packet>,
}

pub(crate) struct RealRelay {
    relay: Relay,
    store: MemoryStore,
    key: Option<RelayKey>,
    /// Each has the port after its index.
    connections: Vec<Connection>,
}

impl RealRelay {
    pub(crate) fn new(given: &Given) -> Self {
        let (mut config, store) = (Config::default(), MemoryStore::default());
        config.keys = given.key_file.as_ref().map(|file| Keys::parse(file).unwrap());
        let relay = Relay::new(config, store.clone(), [9; 32], UNIX_TIME);
        Self { relay, store, key: given.relay_key(), connections: Vec::new() }
    }

    pub(crate) fn log(&self) -> Vec<u8> {
        let [log] = self.store.files().try_into().expect("a story has one match");
        log
    }

    /// What comes of running its log, which checks each hash that the clients reported.
    pub(crate) fn logged(&self) -> Facts {
        let replay = Replay::from_bytes(self.log()).unwrap();
        let mut playback = replay.play::<Arena>(Map::standard()).unwrap();
        while playback.step().unwrap() {}
        let (frames, hash) = (replay.frames().0, playback.simulation().hash().unwrap());
        Facts::from([
            format!("the log has {frames} frames and ends on {hash}"),
            format!("the log has {} hashes", playback.hashes_checked()),
            format!("the match ends as {}", serde_json::json!(replay.end_reason())),
        ])
    }

    fn exchange(&mut self, ms: u32, sent: &mut Vec<(usize, Packet)>) {
        let now = super::time(ms);
        for (port, connection) in (1..).zip(&mut self.connections) {
            let from = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
            if let Some(dial) = &connection.dial {
                self.relay.handle(now, from, &dial.hello);
            }
            if let Some(link) = &mut connection.link {
                connection.waiting.drain(..).for_each(|packet| link.send(&packet));
                link.outbox.drain(..).for_each(|datagram| self.relay.handle(now, from, &datagram));
            }
        }
        self.relay.advance(now);
        self.relay.send(|datagrams| {
            for (to, datagram) in datagrams {
                let (Connection { client, dial, link, .. }, later) =
                    self.connections[usize::from(to.port()) - 1..].split_first_mut().unwrap();
                if later.iter().any(|it| it.client == *client) {
                    continue;
                }
                if let Some(link) = link.as_mut().filter(|_| datagram[0] >= 0x80) {
                    sent.extend(link.open(datagram).into_iter().map(|packet| (*client, packet)));
                } else if let Some(answered) = dial.take() {
                    match answered.handle(datagram) {
                        Ok(accepted) => *link = Some(accepted),
                        Err(challenged) => *dial = Some(*challenged),
                    }
                }
            }
        });
    }
}

impl Side for RealRelay {
    fn step(&mut self, ms: u32, arrived: Vec<(usize, Packet)>) -> Vec<(usize, Packet)> {
        for (client, packet) in arrived {
            if let Packet::Connected = packet {
                let attempt = self.connections.len() as u8 + 1;
                let dial = Some(Dial::new(ROUTE, attempt, self.key.as_ref()));
                self.connections.push(Connection { client, dial, link: None, waiting: Vec::new() });
            } else {
                let newest = self.connections.iter_mut().rfind(|it| it.client == client);
                newest.unwrap().waiting.push(packet);
            }
        }
        let mut sent = Vec::new();
        (0..ROUNDS).for_each(|_| self.exchange(ms, &mut sent));
        sent
    }
}
