//! Clients that have shaken hands, and then say anything at any time.

use std::net::SocketAddr;
use std::time::Duration;

use framelock::{FrameNumber, Hash, Pausers, Player, Replay, RoomSettings, Seat};
use framelock_protocol::join::{ExtraPlayer, JoinExtension, JoinRequest, Resume, Role};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{self, Answer, Dial, Link};
use framelock_protocol::live::{Inputs, Uplink, shared};
use framelock_protocol::message::{StateHash, ToClient, ToRelay};
use framelock_protocol::snapshot::{Found, Packer, Wanted};
use framelock_protocol::{Entropy, Features, Time, codec};
use framelock_relay::{Config, MemoryStore, Relay, Store};

const ROLES: [Role; 5] = [Role::Player, Role::Player, Role::Player, Role::Spectator, Role::Referee];
/// Each takes a moment, so one input gets only so many.
const MAX_HANDSHAKES: usize = 12;

struct Stage {
    store: MemoryStore,
    relay: Relay,
    now: Time,
    entropy: Entropy,
    links: [Option<Link>; 5],
    /// The last thing that each was asked for.
    wants: [Option<(u32, Wanted)>; 5],
    /// Whether each has two players.
    is_shared: [bool; 5],
    handshakes: usize,
}

pub(crate) fn address(client: usize) -> SocketAddr {
    ([127, 0, 0, 1], 1 + client as u16).into()
}

/// A relay's whole room. Whatever happens in it, the log must stay one that opens.
pub fn room(bytes: &[u8]) {
    let store = MemoryStore::default();
    let mut stage = Stage {
        relay: Relay::new(Config::default(), store.clone(), [0; 32], Duration::ZERO),
        store,
        now: Time::ZERO,
        entropy: Entropy::new([1; 32]),
        links: Default::default(),
        wants: Default::default(),
        is_shared: [false; 5],
        handshakes: 0,
    };
    (0..3).for_each(|client| stage.join(client, bytes.get(..1).unwrap_or_default()));
    for (kind, piece) in crate::pieces(bytes).take(200) {
        stage.act(usize::from(kind / 16) % ROLES.len(), kind % 16, piece);
        stage.exchange();
    }
    for file in stage.store.files() {
        Replay::from_bytes(file).expect("the relay writes only what can be read");
    }
}

impl Stage {
    fn act(&mut self, client: usize, kind: u8, piece: &[u8]) {
        let byte = |index: usize| piece.get(index).copied().unwrap_or_default();
        // A few states that clients can agree on, and give.
        let state = |frames: u8, which: u8| StateHash {
            frames: FrameNumber(frames.into()),
            hash: Hash::of_bytes(&[which % 3]),
        };
        match kind {
            0 => self.join(client, piece),
            1 => self.restart(byte(0)),
            2..=5 => self.play(byte(0) % 16, byte(1)),
            6 => self.send_live(client, piece),
            7 | 8 => self.say(client, &ToRelay::Hash(state(byte(0), byte(1)))),
            9 => (0..3).for_each(|it| self.say(it, &ToRelay::Hash(state(byte(0), byte(1 + it))))),
            10 => {
                let Some((ticket, wanted)) = self.wants[client].take() else { return };
                let state =
                    if let Wanted::State(state) = wanted { state } else { state(byte(0), byte(1)) };
                self.say(client, &ToRelay::Offer(ticket, Some(Found { state, same: None })));
                let pieces = Packer::new([byte(1) % 3]).into_iter().flatten();
                pieces.for_each(|piece| self.say(client, &ToRelay::Piece(ticket, piece)));
            }
            _ => codec::decode(piece).iter().for_each(|(message, _)| self.say(client, message)),
        }
    }

    /// Lets frames close, with the clients in the mask `silent` saying nothing.
    fn play(&mut self, ticks: u8, silent: u8) {
        let mut alive = Vec::new();
        Uplink { inputs: Some(Inputs::default()), ..Uplink::default() }.encode(&mut alive);
        let mut both = Vec::new();
        (0..2).for_each(|player| shared::push(&mut both, player, &alive));
        for _ in 0..=ticks {
            self.now = self.now + Duration::from_millis(if ticks == 15 { 3000 } else { 250 });
            (0..ROLES.len())
                .filter(|it| silent >> it & 1 == 0)
                .for_each(|it| self.send_live(it, if self.is_shared[it] { &both } else { &alive }));
            self.exchange();
        }
    }

    fn restart(&mut self, lost: u8) {
        self.relay =
            Relay::new(Config::default(), self.store.clone(), self.entropy.bytes(), Duration::ZERO);
        for (_, mut file) in self.store.unfinished().expect("memory never fails") {
            // The header stays whole.
            let size = file.size().saturating_sub(lost.into()).max(file.size().min(300));
            file.truncate(size).expect("memory never fails");
            self.relay.reopen(self.now, file).expect("a log that was cut short reopens");
        }
    }

    fn join(&mut self, client: usize, wishes: &[u8]) {
        self.handshakes += 1;
        if self.handshakes > MAX_HANDSHAKES {
            return;
        }
        let mut dial = Dial::new(link::route("r"), false, None, &mut self.entropy);
        for _ in 0..2 {
            self.relay.handle(self.now, address(client), dial.hello());
            self.relay.advance(self.now);
            let answer =
                self.relay.send(|all| all.filter_map(|it| dial.handle(self.now, it.1).ok()).last());
            if let Some(Answer::Accepted(link)) = answer {
                self.links[client] = Some(*link);
            }
        }
        let (&flags, rest) = wishes.split_first().unwrap_or((&0, &[]));
        let mut settings = RoomSettings::default();
        (settings.seats, settings.tick_rate) = (3, 4.try_into().expect("4 Hz is a rate"));
        (settings.pausers, settings.pause_ms) = (Pausers::Anyone, 2000);
        (settings.strict_ms, settings.spectator_delay_ms) =
            ((flags & 1 == 1).then_some(500), u32::from(flags & 2) * 1000);
        let (mut resume, pace, partial): (Option<Resume>, _, _) =
            codec::decode(rest).map(|(it, _)| it).unwrap_or_default();
        let latest = self.store.unfinished().expect("memory never fails").pop();
        if let Some((resume, (header, _))) = resume.as_mut().zip(latest) {
            resume.match_id = header.match_id;
        }
        // Other names make substitutes, and an extra player's may be another client's.
        let name = (client + usize::from(flags & 8)).to_string();
        let player = Player { name: (flags >> 4 & 3).to_string(), ..Player::default() };
        let extra = ExtraPlayer { player, token: None, seat: Some(Seat(flags >> 4 & 3)) };
        self.is_shared[client] = flags & 64 != 0;
        let request = JoinRequest {
            room: "r".into(),
            player: Player { name, team: client as u8 % 2, loadout: Vec::new() },
            role: ROLES[client],
            game: "g".into(),
            assets: Hash::of_bytes(&[]),
            settings,
            seed: None,
            origin: None,
            instance: [flags / 128; 8],
            resume,
            pace,
            partial,
            token: None,
            extension: JoinExtension {
                features: Features::ALL,
                extra_players: self.is_shared[client].then_some(extra).into_iter().collect(),
                substitute_wait_ms: (flags & 4 != 0).then_some(500),
            },
        };
        self.say(client, &ToRelay::Join(request.into()));
        self.exchange();
        (0..=client).for_each(|client| self.say(client, &ToRelay::Ready));
    }

    fn say(&mut self, client: usize, message: &ToRelay) {
        self.links[client].iter_mut().for_each(|link| link.send_message(message));
    }

    fn send_live(&mut self, client: usize, plaintext: &[u8]) {
        if let Some(link) = &mut self.links[client] {
            link.send_live(plaintext, |sealed| {
                self.relay.handle(self.now, address(client), sealed)
            });
        }
    }

    fn exchange(&mut self) {
        let Self { relay, links, wants, now, .. } = self;
        for (client, link) in links.iter_mut().enumerate() {
            link.iter_mut().for_each(|it| {
                it.flush(*now, |sealed| relay.handle(*now, address(client), sealed))
            });
        }
        relay.advance(*now);
        relay.send(|datagrams| {
            for (to, datagram) in datagrams {
                let client = usize::from(to.port() - 1);
                let Some(link) = &mut links[client] else { continue };
                drop(link.open(*now, datagram, &mut [0; MAX_DATAGRAM]));
                while let Ok(Some(message)) = link.next_message() {
                    if let ToClient::Want(ticket, wanted) = message {
                        wants[client] = wanted.map(|wanted| (ticket, wanted));
                    }
                }
            }
        });
    }
}
