//! What a backend's orders look like from inside a game.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use framelock::{Audience, Client, Events, Frame, Game, Join, Pausers, Rng, Setup, Status};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::http::{Backend, token};
use crate::process::{Desk, wait_for};

#[derive(Clone, Serialize, Deserialize)]
struct Herald;

impl Game for Herald {
    const ID: &'static str = "herald/1";
    type Input = ();
    type Command = ();
    type Event = Vec<u8>;
    type Assets = ();

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, events: &mut Events<Self>) {
        frame.system_commands().for_each(|bytes| events.emit(bytes.to_vec()));
    }
}

#[test]
fn a_game_gets_each_system_command_and_a_muted_player_is_not_heard() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    let join = Join::new("r", "")
        .seats(1)
        .pausing(Pausers::Anyone, Duration::from_secs(60))
        .token(token(&desk, "--room r --name ada"));
    let mut client = Client::<Herald>::connect(&backend.relay.address, join, ()).unwrap();
    wait_for("the match", || (client.update(&()).status == Status::Live).then_some(()));
    let mut heard = Vec::new();
    for (text, muted) in [("one", true), ("two", false)] {
        backend.post("/v1/rooms/r/mute", json!({ "name": "ada", "muted": muted }));
        client.say(Audience::All, text).unwrap();
        // The stream is in order, so the message has been judged once this pause is seen.
        client.pause().unwrap();
        wait_for("the pause", || {
            let update = client.update(&());
            heard.extend(update.messages.iter().map(|it| it.bytes.clone()));
            matches!(update.status, Status::Paused { .. }).then_some(())
        });
        client.unpause().unwrap();
        backend.post("/v1/rooms/r/commands", json!({ "text": text }));
        let event = wait_for("the command", || {
            let update = client.update(&());
            heard.extend(update.messages.iter().map(|it| it.bytes.clone()));
            update.events.first().map(|it| it.what.clone())
        });
        assert_eq!(event, text.as_bytes());
    }
    assert_eq!(heard, [b"two"]);
}

#[test]
fn a_kick_that_empties_a_gathering_room_still_holds() {
    let desk = Desk::new();
    let backend = Backend::start(&desk, "127.0.0.1:0", "");
    let ada = desk.start(&backend.bot(&desk, "ada", ""));
    backend.room_when(|room| room["players"][0]["name"] == "ada");
    backend.post("/v1/rooms/r/kick", json!({ "name": "ada" }));
    ada.finish().fails(1, "kicked");
    desk.run(&backend.bot(&desk, "ada", "")).fails(1, "kicked");
}

#[test]
fn a_relay_with_no_key_takes_no_orders_from_a_web_page() {
    let desk = Desk::new();
    let relay =
        desk.start("framelock-relay serve --listen 127.0.0.1:0 --data d --http 127.0.0.1:0");
    let address = crate::http::address_of(&relay);
    for (head, status) in [
        ("host: localhost:80", "200"),
        ("host: [::1]", "200"),
        ("host: rebound.example", "403"),
        ("host: localhost\r\norigin: null", "403"),
    ] {
        let (mut stream, mut answer) = (TcpStream::connect(&address).unwrap(), String::new());
        write!(stream, "GET /v1/rooms HTTP/1.1\r\n{head}\r\nconnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert_eq!(&answer[9..12], status, "{head}");
    }
}
