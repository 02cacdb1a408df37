//! The relay's WebSocket. The tests in `web/` bring a real browser.

use std::io::ErrorKind;
use std::net::TcpStream;
use std::time::Instant;

use framelock::transport::{Time, Transport};
use framelock::{Client, Ending, FrameNumber, Join, Refusal, Status};
use framelock_arena::{Arena, Controls, Map};
use framelock_protocol::Entropy;
use framelock_protocol::link::Dial;
use tungstenite::client::IntoClientRequest;
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::{Data, OpCode};
use tungstenite::{Error, HandshakeError, Message, WebSocket};

use crate::http::{Backend, address_of, token};
use crate::process::{Desk, wait_for};

struct Socket(WebSocket<TcpStream>, Instant);

impl Socket {
    /// The error is the status with which it was refused.
    fn open(http: &str, headers: &[(&'static str, &str)]) -> Result<Self, u16> {
        let mut request = format!("ws://{http}/ws").into_client_request().unwrap();
        for &(name, value) in headers {
            request.headers_mut().insert(name, value.parse().unwrap());
        }
        match tungstenite::client(request, TcpStream::connect(http).unwrap()) {
            Ok((socket, _)) => {
                socket.get_ref().set_nodelay(true).unwrap();
                socket.get_ref().set_nonblocking(true).unwrap();
                Ok(Self(socket, Instant::now()))
            }
            Err(HandshakeError::Failure(Error::Http(answer))) => Err(answer.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    fn is_closed(&mut self) -> bool {
        matches!(self.0.read(), Err(error) if !matches!(&error, Error::Io(it) if it.kind() == ErrorKind::WouldBlock))
    }
}

impl Transport for Socket {
    fn now(&self) -> Time {
        Time::ZERO + self.1.elapsed()
    }

    fn seed(&mut self) -> [u8; 32] {
        [1; 32]
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let datagram = self.0.read().ok()?.into_data();
        buffer[..datagram.len()].copy_from_slice(&datagram);
        Some(datagram.len())
    }

    fn send(&mut self, datagram: &[u8]) {
        let _ = self.0.send(Message::binary(datagram.to_vec()));
    }
}

fn play(backend: &Backend, join: Join) -> (Client<Arena>, Ending) {
    let socket = Socket::open(&backend.http, &[("origin", "https://game.example")]).unwrap();
    let mut client = Client::<Arena>::with_transport(socket, join, Map::standard()).unwrap();
    client.leave_at(FrameNumber(240));
    let ending = wait_for("the client", || {
        match client.update(&Controls { throttle: 127, steer: 40, aim: 0 }).status {
            Status::Ended(ending) => Some(ending),
            _ => None,
        }
    });
    (client, ending)
}

#[test]
fn it_demands_the_same_tokens_and_shares_a_room_with_udp_beside_a_socket_that_never_reads() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "--workers 2");
    assert_eq!(play(&backend, Join::new("r", "eve")).1, Ending::Refused(Refusal::TokenRequired));

    // Each hello is answered, and the answers are never read.
    let mut deaf = Socket::open(&backend.http, &[]).unwrap();
    socket2::SockRef::from(deaf.0.get_ref()).set_recv_buffer_size(1).unwrap();
    let route = framelock_protocol::link::route("r");
    let hello = Dial::new(route, false, None, &mut Entropy::new([0; 32]));
    (0..20_000).for_each(|_| deaf.send(hello.hello()));

    let bot = desk.start(&backend.bot(&desk, "ada", "--frames 240"));
    let join = Join::new("r", "").token(token(&desk, "--room r --name bo"));
    let (client, ending) = play(&backend, join);
    let hash = client.view().unwrap().confirmed.simulation.hash().unwrap().to_string();
    assert_eq!((ending, bot.finish().object()["hash"].as_str()), (Ending::Left, Some(&*hash)));
}

#[test]
fn a_socket_that_is_silent_or_sends_what_is_no_datagram_is_closed() {
    let desk = Desk::new();
    let hello = Dial::new(0, false, None, &mut Entropy::new([0; 32])).hello().to_vec();
    let patient = Backend::start(&desk, "127.0.0.1:0", "--heartbeat-timeout 1000");
    for message in [Message::text("hello"), Message::binary(vec![0; 1201])] {
        let mut socket = Socket::open(&patient.http, &[]).unwrap();
        socket.send(&hello);
        wait_for("the challenge", || socket.receive(&mut [0; 1200]));
        socket.0.send(message).unwrap();
        wait_for("the close", || socket.is_closed().then_some(()));
    }
    let mut socket = Socket::open(&patient.http, &[]).unwrap();
    for kind in [Data::Binary].into_iter().chain([Data::Continue; 10_000]) {
        let _ =
            socket.0.write(Message::Frame(Frame::message(Vec::new(), OpCode::Data(kind), false)));
    }
    wait_for("the close", || {
        let _ = socket.0.flush();
        socket.is_closed().then_some(())
    });
    drop(patient);

    let hasty = Backend::start(&desk, "127.0.0.1:0", "--heartbeat-timeout 0.5");
    for garbage in [None, Some(vec![0xff; 40]), Some(hello)] {
        let mut socket = Socket::open(&hasty.http, &[]).unwrap();
        wait_for("the close", || {
            garbage.iter().for_each(|it| socket.send(it));
            while socket.receive(&mut [0; 1200]).is_some() {}
            socket.is_closed().then_some(())
        });
    }
}

#[test]
fn behind_a_proxy_the_limits_are_for_the_address_that_the_proxy_added() {
    let desk = Desk::new();
    let flags = "--behind-proxy --max-connections-per-address 1 --heartbeat-timeout 1000";
    let backend = Backend::start(&desk, "127.0.0.1:0", flags);
    let from = |list| Socket::open(&backend.http, &[("x-forwarded-for", list)]);
    let (first, _second) = (from("192.0.2.1").unwrap(), from("192.0.2.1, 192.0.2.2:99").unwrap());
    assert_eq!([from("192.0.2.3, 192.0.2.1").err(), from("me").err()], [Some(429), Some(400)]);
    drop(first);
    wait_for("its place", || from("192.0.2.1").ok());
}

#[test]
fn behind_two_proxies_players_do_not_count_as_the_address_that_the_second_added() {
    let desk = Desk::new();
    let flags = "--trusted-proxies 2 --max-connections-per-address 1 --heartbeat-timeout 1000";
    let backend = Backend::start(&desk, "127.0.0.1:0", flags);
    let from = |list| Socket::open(&backend.http, &[("x-forwarded-for", list)]);
    let _open = ["192.0.2.1, 192.0.2.9", "192.0.2.2, 192.0.2.9"].map(|list| from(list).unwrap());
    let refused = ["192.0.2.3, 192.0.2.1, 192.0.2.9", "192.0.2.9"].map(|list| from(list).err());
    assert_eq!(refused, [Some(429), Some(400)]);
}

#[test]
fn a_relay_with_no_key_takes_only_pages_on_its_own_machine() {
    let desk = Desk::new();
    let relay = desk.relay("--http 127.0.0.1:0");
    let from = |origin| Socket::open(&address_of(&relay.process), &[("origin", origin)]).err();
    let origins = ["http://localhost:80", "http://[::1]:9", "https://localhost.example", "null"];
    assert_eq!(origins.map(from), [None, None, Some(403), Some(403)]);
}
