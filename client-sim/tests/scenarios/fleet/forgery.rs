//! A player who gives an adopter frames of their own making.

use framelock::transport::{Endpoint, Transport};
use framelock_protocol::fleet::{Tag, TailPiece};
use framelock_protocol::frame::{Command, FrameRun, FrameWriter};
use framelock_protocol::join::{Epoch, Resume};
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::{self, Answer, Dial, Link};
use framelock_protocol::message::{ToClient, ToRelay};
use framelock_protocol::{Entropy, Features, Sight, codec};

use super::world::{Fleet, Socket, address, commands};
use super::{give, jumps};
use crate::raw_client::request;
use crate::story::*;

fn connect(fleet: &mut Fleet, socket: &mut Socket) -> Link {
    let mut dial = Dial::new(link::route("room"), false, None, &mut Entropy::new([9; 32]));
    loop {
        socket.dial_to(Endpoint::udp(address(1)), dial.hello());
        fleet.run_for(ms(6));
        let mut answer = [0; MAX_DATAGRAM];
        let size = socket.receive(&mut answer).unwrap();
        if let Answer::Accepted(link) = dial.handle(fleet.now, &answer[..size]).unwrap() {
            return *link;
        }
    }
}

/// Frames from `first` on, in each of which seat 2 gives a command.
fn forge(first: FrameNumber) -> TailPiece {
    let (mut bytes, payload) = (Vec::new(), codec::encode(&note(666)).unwrap());
    for number in (first.0..first.0 + 100).map(FrameNumber) {
        let (mut frame, command) =
            (Vec::new(), Command { sight: Sight::default(), payload: &payload });
        FrameWriter::new(number, &mut frame).command(Seat(2), command);
        FrameRun::push(&mut bytes, &frame);
    }
    TailPiece { first, before: Tag::default(), bytes, after: Tag::default() }
}

#[test]
fn a_forged_tail_is_not_believed_although_it_comes_first_and_is_the_longest() {
    let mut fleet = Fleet::live(1, 3, rtt(100));
    (fleet.relays[2].member, fleet.clients[2].is_killed) = (None, true);
    fleet.run_for(secs(2));
    give(&mut fleet, 0..20);
    fleet.relays[0].member = None;
    // Any sooner, it would be sent to the owner.
    fleet.run_for(ms(700));
    let mut socket = fleet.socket(1, rtt(0));
    let mut link = connect(&mut fleet, &mut socket);
    let (mut join, match_id) = (request(3), fleet.client(0).header().unwrap().match_id);
    let received = Some(FrameNumber(9999));
    join.resume = Some(Resume { match_id, seat: Some(Seat(2)), epoch: Epoch(0), received });
    (join.player.name, join.extension.features) = ("p2".into(), Features::ALL);
    link.send_message(&ToRelay::Join(join.into()));
    let (mut was_asked, mut datagram) = (false, [0; MAX_DATAGRAM]);
    for _ in 0..1500 {
        link.flush(fleet.now, |sealed| socket.send(sealed));
        fleet.run_for(ms(2));
        while let Some(size) = socket.receive(&mut datagram) {
            _ = link.open(fleet.now, &datagram[..size], &mut [0; MAX_DATAGRAM]);
        }
        if let Ok(Some(ToClient::WantTail(from))) = link.next_message() {
            link.send_message(&ToRelay::Tail(Some(forge(from))));
            link.send_message(&ToRelay::Tail(None));
            was_asked = true;
        }
    }
    let replay = fleet.finish(1).remove(0);
    assert!(was_asked);
    assert_eq!((commands(&replay, 2), jumps(&fleet)), (vec![], 0));
    assert_eq!(commands(&replay, 0), Vec::from_iter(0..20));
}
