//! A room with one client and no network, in a time that moves only when it is told to.

use std::task::Waker;
use std::time::Duration;

use framelock_protocol::join::JoinRequest;
use framelock_protocol::message::{ToClient, ToRelay};
use framelock_protocol::snapshot::MAX_PACKED;
use framelock_protocol::{Entropy, Seat, Time, TokenBucket};

use super::link::LocalLink;
use crate::config::Config;
use crate::room::{Arrival, Context, Environment, LinkId, Place, Room};
use crate::store::{MemoryStore, Storage};

/// Nobody else will come, so the match begins as soon as it can.
const READY_TIMEOUT: Duration = Duration::from_micros(1);

pub(super) struct Driver {
    room: Room,
    place: Place,
    /// One for each of the client's players.
    seats: Vec<Seat>,
    env: Environment,
    link: LocalLink,
    now: Time,
}

impl Driver {
    /// Creates the room that a player's `request` asks for, and joins it.
    pub(super) fn new(
        request: JoinRequest,
        store: MemoryStore,
        seed: [u8; 32],
        unix_time: Duration,
    ) -> Self {
        let config = Config {
            ready_timeout: READY_TIMEOUT,
            // A keyframe may take half of it.
            log_buffer: 2 * MAX_PACKED,
            // A host's hashes and outcome stand under every voting rule.
            host: Some((request.room.clone(), request.player.name.clone())),
            ..Config::default()
        };
        let mut env =
            Environment::new(config, Storage::inline(store), Entropy::new(seed), unix_time);
        // That limit protects other players, and there are none.
        env.command_limit = TokenBucket::new(u32::MAX, u32::MAX);
        let (mut link, now) = (LocalLink::default(), Time::ZERO);
        let cx = &mut Context { now, env: &mut env, links: &mut link, waker: Waker::noop() };
        let mut room = Room::create(cx, &request, None);
        let place = room.handle_join(cx, &Arrival { link: LinkId::default(), serial: 0, request });
        let place = place.expect("a new room has seats for its creator's players");
        let Some(ToClient::Welcome(welcome)) = link.receive() else {
            unreachable!("a join is answered by a welcome")
        };
        let extras = welcome.extension.extra_seats.into_iter().map(|(seat, _)| seat);
        let seats = welcome.seat.into_iter().chain(extras).collect();
        Self { room, place, seats, env, link, now }
    }

    pub(super) fn seats(&self) -> &[Seat] {
        &self.seats
    }

    pub(super) fn receive(&mut self) -> Option<ToClient> {
        self.link.receive()
    }

    pub(super) fn send(&mut self, message: ToRelay) {
        self.link.send(message);
        self.call(|room, cx, place| room.handle_stream(cx, place));
    }

    /// Lets the room act on what it was sent, with no time passing.
    pub(super) fn advance(&mut self) {
        self.call(|room, cx, _| room.advance(cx));
    }

    /// Moves to the room's next deadline, at which a live `datagram` arrives.
    pub(super) fn wait(&mut self, datagram: &[u8]) {
        let deadline = self.room.deadline().expect("a room lasts until its player has left");
        self.now = self.now.max(deadline);
        if !datagram.is_empty() {
            self.call(|room, cx, place| room.handle_live(cx, place, datagram));
        }
        self.advance();
    }

    /// Calls the room, and writes what that adds to its log.
    fn call(&mut self, call: impl FnOnce(&mut Room, &mut Context<'_>, Place)) {
        let Self { room, place, env, link, now, .. } = self;
        let cx = &mut Context { now: *now, env, links: link, waker: Waker::noop() };
        call(room, cx, *place);
        while let Some(mut append) = room.take_append(cx.now) {
            append.run();
            room.finish_append(cx, append);
        }
    }
}
