//! This checkout's clients. Each one's socket leads to the relay's end of a released link.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use framelock::transport::{Time, Transport};
use framelock::{Client, Download, Ending, Hash, Refusal, Status};
use framelock_arena::{Arena, Map};

use crate::meaning::Facts;
use crate::network::Side;
use crate::story::{DOWNLOADER, Given, ROOM, ROUTE, STARTS_MS, Story};
use crate::wire::Packet;
use crate::wire::link::{self, Link, RelayKey};

#[derive(Default)]
struct Endpoint {
    ms: u32,
    key: Option<RelayKey>,
    link: Option<Link>,
    to_client: VecDeque<Vec<u8>>,
    from_client: Vec<Packet>,
}

#[derive(Clone)]
struct Socket {
    seed: u8,
    endpoint: Arc<Mutex<Endpoint>>,
}

impl Transport for Socket {
    fn now(&self) -> Time {
        super::time(self.endpoint.lock().unwrap().ms)
    }

    fn seed(&mut self) -> [u8; 32] {
        [self.seed; 32]
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let Endpoint { link, to_client, .. } = &mut *self.endpoint.lock().unwrap();
        to_client.extend(link.iter_mut().flat_map(|link| link.outbox.drain(..)));
        let datagram = to_client.pop_front()?;
        buffer[..datagram.len()].copy_from_slice(&datagram);
        Some(datagram.len())
    }

    fn send(&mut self, datagram: &[u8]) {
        assert_eq!(datagram[1], ROUTE, "a released relay would give this to another worker");
        let endpoint = &mut *self.endpoint.lock().unwrap();
        if datagram[0] >= 0x80 {
            return endpoint.from_client.extend(endpoint.link.as_mut().unwrap().open(datagram));
        }
        let (answer, link) = link::answer(datagram, endpoint.key.as_ref());
        endpoint.to_client.push_back(answer);
        if link.is_some() {
            endpoint.link = link;
            endpoint.from_client.push(Packet::Connected);
        }
    }
}

pub(crate) struct RealClients {
    story: Story,
    given: Given,
    sockets: Vec<Socket>,
    games: Vec<Client<Arena>>,
    download: Option<Download>,
    /// What the games were shown.
    pub(crate) shown: Facts,
}

impl RealClients {
    pub(crate) fn new(story: Story, given: &Given) -> Self {
        let socket = |seed| {
            let endpoint = Endpoint { key: given.relay_key(), ..Endpoint::default() };
            Socket { seed, endpoint: Arc::new(Mutex::new(endpoint)) }
        };
        let sockets = (0..STARTS_MS.len() as u8).map(socket).collect();
        let given = given.clone();
        Self { story, given, sockets, games: Vec::new(), download: None, shown: Facts::new() }
    }

    fn start(&mut self, client: usize) {
        let socket = self.sockets[client].clone();
        if client == DOWNLOADER {
            let download = Download::new(socket, ROOM, None).unwrap();
            self.download = Some(match self.given.tokens.get(client) {
                Some(token) => download.token(token).unwrap(),
                None => download,
            });
        } else {
            let join = self.story.join(client, &self.given);
            self.games.push(Client::with_transport(socket, join, Map::standard()).unwrap());
        }
    }

    fn update(&mut self, ms: u32) {
        for (client, game) in self.games.iter_mut().enumerate() {
            let input = self.story.act(ms, client, game);
            let update = game.update(&input);
            let mut show = |fact: String| self.shown.insert(format!("client {client} {fact}"));
            for message in update.messages {
                show(format!("hears {:?} from {}", message.bytes, message.name));
            }
            match (update.status, update.view) {
                (Status::Live, _) => show("is live".into()),
                (Status::Paused { by, .. }, _) => show(format!("is paused by seat {}", by.0)),
                (Status::WeakSignal, _) => show("has a weak signal".into()),
                (Status::Ended(Ending::Refused(Refusal::RoomFull { seats })), _) => {
                    show(format!("finds all {seats} seats taken"))
                }
                (Status::Ended(Ending::Left), Some(view)) => {
                    let state = view.confirmed.simulation;
                    show(format!("leaves at {} on {}", state.frames().0, state.hash().unwrap()))
                }
                (Status::Ended(ending), _) => panic!("client {client} ended: {ending}"),
                _ => false,
            };
        }
        if let Some(file) = self.download.as_mut().and_then(|it| it.poll().unwrap()) {
            self.shown.insert(format!("the download hashes to {}", Hash::of_bytes(&file)));
            self.download = None;
        }
    }
}

impl Side for RealClients {
    fn step(&mut self, ms: u32, arrived: Vec<(usize, Packet)>) -> Vec<(usize, Packet)> {
        self.sockets.iter().for_each(|socket| socket.endpoint.lock().unwrap().ms = ms);
        for (client, packet) in arrived {
            self.sockets[client].endpoint.lock().unwrap().link.as_mut().unwrap().send(&packet);
        }
        if let Some(client) = STARTS_MS.iter().position(|&start| start == ms) {
            self.start(client);
        }
        self.update(ms);
        let mut sent = Vec::new();
        for (client, socket) in self.sockets.iter().enumerate() {
            let packets = &mut socket.endpoint.lock().unwrap().from_client;
            sent.extend(packets.drain(..).map(|packet| (client, packet)));
        }
        sent
    }
}
