//! Local play: the room of a relay, inside its only client's process.
//!
//! The client owns the time. Each call to [`LocalRoom::close_frame`] moves the room's clock to
//! the next frame, so an input has no delay, and a paused game is just a room that is not called.

mod driver;
mod link;

use std::sync::Arc;
use std::time::Duration;

use framelock_protocol::frame::Command;
use framelock_protocol::join::{JoinRequest, Role};
use framelock_protocol::limits::{COMMAND_OVERHEAD, FRAME_COMMAND_BUDGET};
use framelock_protocol::live::{Inputs, Uplink, shared};
use framelock_protocol::log::{self, EndReason, LogReader, Position, Record};
use framelock_protocol::message::{StateHash, ToClient, ToRelay};
use framelock_protocol::snapshot::{Found, Packer, Wanted};
use framelock_protocol::{Header, InputBytes, Outcome, Seat, StepPanic};

use crate::store::MemoryStore;
use driver::Driver;

/// A keyframe gets a piece in each frame, so that the game never stutters for it. At a low tick
/// rate it gets this many a second, or the room would find its donor too slow.
const PIECES_A_SECOND: u32 = 20;

/// A match with one client, whose log is in memory. It is for the engine, and no part of the API.
pub struct LocalRoom {
    driver: Driver,
    store: MemoryStore,
    header: Header,
    /// How far the log has been read for frames, and the last that it had.
    position: Position,
    frame: Vec<u8>,
    /// For each player.
    next_commands: Vec<u32>,
    /// For encoding one uplink, and the datagram of all of them.
    scratch: (Vec<u8>, Vec<u8>),
    /// The state that the room may ask for: the origin, and later the last checkpoint.
    state: Option<(StateHash, Arc<[u8]>)>,
    /// The number of the room's request, and the pieces that it has yet to get.
    upload: Option<(u32, Packer<Arc<[u8]>>)>,
    end: Option<EndReason>,
}

impl LocalRoom {
    /// Begins the match of a `request` that has been checked, and has seats for its players. If it
    /// names an origin, `origin_state` is its saved state, in which each player gets their own
    /// seat.
    pub fn new(
        mut request: JoinRequest,
        origin_state: Option<Arc<[u8]>>,
        seed: [u8; 32],
        unix_time: Duration,
    ) -> Self {
        request.role = Role::Player;
        // No seat is kept for another name.
        let own: Vec<String> = request.players().map(|player| player.name.clone()).collect();
        for name in request.origin.iter_mut().flat_map(|(_, names)| names) {
            name.take_if(|name| !own.contains(name));
        }
        let store = MemoryStore::default();
        let mut driver = Driver::new(request, store.clone(), seed, unix_time);
        let (header, position) = loop {
            match store.read_newest(log::read_header) {
                Ok(start) => break start,
                Err(_) => driver.wait(&[]),
            }
        };
        let state = header.origin.map(|origin| origin.state).zip(origin_state);
        let ((frame, scratch, upload, end), next_commands) =
            (Default::default(), vec![0; own.len()]);
        let mut room = Self {
            driver,
            store,
            header,
            position,
            frame,
            next_commands,
            scratch,
            state,
            upload,
            end,
        };
        room.handle_messages();
        room.upload_pieces(u32::MAX);
        room.driver.send(ToRelay::Ready);
        room
    }

    /// The match's setup.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The players' seats.
    pub fn seats(&self) -> &[Seat] {
        self.driver.seats()
    }

    /// Calls `read` with the whole log so far.
    pub fn read_log<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        self.store.read_newest(read)
    }

    /// Closes the next frame with each player's input, and as many of their `commands` as fit.
    /// Returns the frame and how many those are, or why the match has no more frames.
    pub fn close_frame<'a>(
        &mut self,
        inputs: &[InputBytes],
        commands: impl Iterator<Item = (usize, Command<'a>)>,
    ) -> Result<(&[u8], usize), EndReason> {
        self.upload_pieces(PIECES_A_SECOND.div_ceil(self.header.settings.tick_rate.hz()));
        // The room gets no more than lands at once, since it would not end while any waited.
        let (frame, mut spent, mut landed) = (self.position.frames, 0, 0);
        let (mut first_player, mut is_mixed) = (None, false);
        for (player, Command { sight, payload }) in commands {
            let cost = payload.len() + COMMAND_OVERHEAD;
            is_mixed |= *first_player.get_or_insert(player) != player;
            // The room may take the seats in any order, and stops at the command that fills a
            // frame.
            if spent + if is_mixed { cost } else { 0 } >= FRAME_COMMAND_BUDGET {
                break;
            }
            let (number, payload) = (self.next_commands[player], payload.to_vec());
            self.driver.send(ToRelay::command(player, number, (frame, sight), payload));
            self.next_commands[player] = number.wrapping_add(1);
            (spent, landed) = (spent + cost, landed + 1);
        }
        self.wait_for_frame(inputs).map(|()| (&self.frame[..], landed))
    }

    /// Logs a panic of the game.
    pub fn report_panic(&mut self, panic: &StepPanic) {
        self.driver.send(ToRelay::Panic(panic.shortened()));
    }

    /// Takes the saved state after the last frame. Call it once a second of game time.
    pub fn report_state(&mut self, state: StateHash, saved: Arc<[u8]>) {
        self.state = Some((state, saved));
        self.driver.send(ToRelay::Hash(state));
        self.driver.advance();
        self.handle_messages();
    }

    /// Ends the match after its last frame, and completes the log. Call nothing else after it but
    /// what reads.
    pub fn leave(&mut self, state: Option<StateHash>, outcome: Option<Outcome>) {
        self.driver.send(ToRelay::LeaveAt(self.position.frames));
        let waited = self.wait_for_frame(&[]);
        debug_assert!(waited.is_err(), "a frame closed after its only client left");
        self.driver.send(ToRelay::Goodbye { state, outcome });
    }

    /// A player without an input is neutral.
    fn wait_for_frame(&mut self, inputs: &[InputBytes]) -> Result<(), EndReason> {
        let (open, players) = (self.position.frames, self.next_commands.len());
        let (uplink, datagram) = &mut self.scratch;
        datagram.clear();
        for player in 0..players {
            let input = inputs.get(player).cloned().unwrap_or_default();
            let changes = [(open, input)].into_iter().collect();
            let inputs = Some(Inputs { through: open, lead_ms: 0, changes });
            Uplink { received: open, inputs, ..Uplink::default() }.encode(uplink);
            match players {
                1 => datagram.clone_from(uplink),
                _ => shared::push(datagram, player, uplink),
            }
        }
        while !self.read_frame() {
            self.end.map_or(Ok(()), Err)?;
            self.driver.wait(&self.scratch.1);
            self.handle_messages();
        }
        Ok(())
    }

    /// False if the log has no new frame.
    fn read_frame(&mut self) -> bool {
        self.store.read_newest(|log| {
            let mut reader = LogReader::new(self.position, &log[self.position.offset as usize..]);
            let frame = reader.find_map(|record| match record {
                Ok(Record::Frame(frame)) => Some(frame),
                _ => None,
            });
            self.position = reader.position();
            frame.map(|frame| frame.clone_into(&mut self.frame)).is_some()
        })
    }

    fn handle_messages(&mut self) {
        while let Some(message) = self.driver.receive() {
            match message {
                ToClient::Ended { reason, .. } => self.end = Some(reason),
                ToClient::Want(request, Some(wanted)) => self.offer_state(request, &wanted),
                ToClient::Want(_, None) => self.upload = None,
                _ => {}
            }
        }
    }

    fn offer_state(&mut self, request: u32, wanted: &Wanted) {
        let held = self.state.clone().filter(|(state, _)| *wanted == Wanted::State(*state));
        let offer = held
            .and_then(|(state, saved)| Some((Found { state, same: None }, Packer::new(saved)?)));
        let (found, packer) = offer.unzip();
        self.upload = packer.map(|packer| (request, packer));
        self.driver.send(ToRelay::Offer(request, found));
    }

    fn upload_pieces(&mut self, most: u32) {
        if let Some((request, packer)) = &mut self.upload {
            for piece in packer.take(most as usize) {
                self.driver.send(ToRelay::Piece(*request, piece));
            }
        }
    }
}
