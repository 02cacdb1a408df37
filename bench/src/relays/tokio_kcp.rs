//! What a user would otherwise write: `tokio_kcp`, a task for each client and one for each room.
//! It has no encryption and no log.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::thread;

use anyhow::Result;
use framelock::transport::Time;
use tokio::sync::broadcast;
use tokio::task::{LocalSet, spawn_local};
use tokio_kcp::{KcpConfig, KcpListener, KcpNoDelayConfig, KcpStream};

use super::floor::bind;
use super::load::{Input, Puppet, TICK, Work};
use super::subject::{Served, Tally};
use crate::plain_kcp::PlainKcp;

/// Frames that wait for one client's task. One that is further behind is dropped.
const MAX_WAITING: usize = 64;

struct Room {
    /// Each seat's latest input, end to end.
    inputs: RefCell<Vec<u8>>,
    frames: broadcast::Sender<Rc<[u8]>>,
}

pub(super) fn serve(interval: i32) -> Result<Served> {
    let socket = bind()?;
    let address = socket.local_addr()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    thread::spawn(move || LocalSet::new().block_on(&runtime, listen(socket, interval)));
    Ok((address, Box::new(Tally::default)))
}

async fn listen(socket: std::net::UdpSocket, interval: i32) -> Result<()> {
    // A frame leaves at once, with any acknowledgements that the timer has not sent.
    let nodelay = KcpNoDelayConfig { interval, ..KcpNoDelayConfig::fastest() };
    let config = KcpConfig { nodelay, flush_write: true, ..KcpConfig::default() };
    let mut listener = KcpListener::from_socket(config, socket.try_into()?).await?;
    let rooms = Rc::default();
    loop {
        spawn_local(serve_client(listener.accept().await?.0, Rc::clone(&rooms)));
    }
}

/// A message is a room's number, a seat and an input.
async fn serve_client(
    mut stream: KcpStream,
    rooms: Rc<RefCell<HashMap<[u8; 2], Rc<Room>>>>,
) -> Result<()> {
    let mut message = [0; 7];
    stream.recv(&mut message).await?;
    let room =
        Rc::clone(rooms.borrow_mut().entry([message[0], message[1]]).or_insert_with(open_room));
    let (mut frames, end) = (room.frames.subscribe(), 4 * (usize::from(message[2]) + 1));
    let size = room.inputs.borrow().len().max(end);
    room.inputs.borrow_mut().resize(size, 0);
    loop {
        tokio::select! {
            frame = frames.recv() => { stream.send(&frame?).await?; }
            size = stream.recv(&mut message) => match size? {
                0 => return Ok(()),
                _ => room.inputs.borrow_mut()[end - 4..end].copy_from_slice(&message[3..]),
            },
        }
    }
}

fn open_room() -> Rc<Room> {
    let room =
        Rc::new(Room { inputs: RefCell::default(), frames: broadcast::Sender::new(MAX_WAITING) });
    let ticking = Rc::clone(&room);
    spawn_local(async move {
        let mut timer = tokio::time::interval(TICK);
        loop {
            timer.tick().await;
            let _ = ticking.frames.send(ticking.inputs.borrow()[..].into());
        }
    });
    room
}

/// It sends one datagram a tick, with its acknowledgements in it.
pub(super) struct Client {
    kcp: PlainKcp,
    place: [u8; 3],
    frames: u32,
}

impl Client {
    pub(super) fn new(work: Work, index: usize) -> Self {
        let (room, seat) = work.place(index);
        let [low, high] = (room as u16).to_le_bytes();
        Self {
            kcp: PlainKcp::new(index as u32 + 1),
            place: [low, high, seat.unwrap_or(0) as u8],
            frames: 0,
        }
    }
}

impl Puppet for Client {
    fn receive(&mut self, _: Time, datagram: &[u8]) -> Result<()> {
        self.frames += self.kcp.receive(datagram)?;
        Ok(())
    }

    fn tick(&mut self, now: Time, input: Input, send: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.kcp.send(now, Some(&[&self.place[..], &input].concat()), send)
    }

    fn frames(&self) -> u32 {
        self.frames
    }
}
