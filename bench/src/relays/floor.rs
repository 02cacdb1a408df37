//! The floor: a loop that only receives and sends datagrams of our sizes, in batches.

use std::io::{IoSlice, IoSliceMut};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{array, thread};

use anyhow::Result;
use framelock::transport::Time;
use framelock_relay::Counters;
use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrIn, recvmmsg, sendmmsg};
use socket2::SockRef;

use super::duties::Duties;
use super::load::{Input, Puppet, TICK};
use super::subject::{Served, Tally};

const BATCH: usize = 64;
/// Ticks that it makes up after a stall, as our relay does.
const MADE_UP: usize = 3;
const LONGEST: usize = 1200;
/// It never wakes for a datagram, and at most this often for frames: as seldom as the target for a
/// frame's lateness lets a relay.
const SLEEP: Duration = Duration::from_millis(1);

/// Bytes in a datagram from a client, and in one to it.
pub(super) type Sizes = [usize; 2];

/// A socket with the buffers that our relay asks for.
pub(super) fn bind() -> Result<UdpSocket> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    socket.set_nonblocking(true)?;
    SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
    SockRef::from(&socket).set_send_buffer_size(4 << 20)?;
    Ok(socket)
}

/// With `duties` it also does what no encrypted, logged relay can leave out.
pub(super) fn serve(
    rooms: usize,
    seats: usize,
    [_, size]: Sizes,
    mut duties: Option<Duties>,
) -> Result<Served> {
    let socket = bind()?;
    let address: SocketAddr = socket.local_addr()?;
    let tally = Arc::<Mutex<Tally>>::default();
    let counted = Arc::clone(&tally);
    thread::spawn(move || {
        let mut headers = [(); 2].map(|()| MultiHeaders::<SockaddrIn>::preallocate(BATCH, None));
        let (mut buffers, mut frames) =
            (vec![[0; LONGEST]; BATCH], vec![0; MADE_UP * rooms * seats * size]);
        let (mut clients, mut due) = (vec![None; rooms * seats], Vec::new());
        let (zero, mut closed) = (Instant::now(), 0);
        loop {
            let mut take = |index: usize, from, datagram: &[u8]| {
                clients[index] = from;
                duties.iter_mut().for_each(|duties| duties.open(index, datagram));
            };
            while receive(&socket, &mut headers[0], &mut buffers, &mut take) == BATCH {}
            // The rooms' ticks are spread evenly.
            let now = zero.elapsed();
            let until = (now.as_nanos() * rooms as u128 / TICK.as_nanos()) as usize;
            if let Ok(mut tally) = counted.lock() {
                for late in (closed + 1..=until)
                    .map(|it| now.saturating_sub(TICK * it as u32 / rooms as u32))
                {
                    tally.lateness[Counters::LATENESS
                        .partition_point(|&most| most < late.as_micros() as u64)] += 1;
                }
            }
            for room in
                (closed.max(until.saturating_sub(MADE_UP * rooms))..until).map(|it| it % rooms)
            {
                duties.iter().for_each(|duties| duties.log(room));
                for index in (room * seats..).take(seats).filter(|&it| clients[it].is_some()) {
                    let frame = &mut frames[due.len() * size..][..size];
                    duties.iter().for_each(|duties| duties.seal(index, frame));
                    due.push(clients[index]);
                }
            }
            let mut frames = frames.chunks(size).map(|frame| [IoSlice::new(frame)]);
            for to in due.chunks(BATCH) {
                let frames: [_; BATCH] =
                    array::from_fn(|_| frames.next().unwrap_or([IoSlice::new(&[])]));
                let _ = sendmmsg(
                    socket.as_raw_fd(),
                    &mut headers[1],
                    &frames[..to.len()],
                    to,
                    [],
                    MsgFlags::empty(),
                );
            }
            due.clear();
            closed = until;
            let next = TICK * (closed + 1) as u32 / rooms as u32;
            thread::sleep(next.saturating_sub(zero.elapsed()).max(SLEEP));
        }
    });
    Ok((address, Box::new(move || tally.lock().map(|it| *it).unwrap_or_default())))
}

/// Takes one batch, and returns its size. A datagram begins with its sender's number.
fn receive(
    socket: &UdpSocket,
    headers: &mut MultiHeaders<SockaddrIn>,
    buffers: &mut [[u8; LONGEST]],
    take: &mut impl FnMut(usize, Option<SockaddrIn>, &[u8]),
) -> usize {
    let mut buffers = buffers.iter_mut();
    let mut slices: [_; BATCH] =
        array::from_fn(|_| [IoSliceMut::new(buffers.next().map_or(&mut [], |it| it))]);
    let messages = recvmmsg(socket.as_raw_fd(), headers, &mut slices, MsgFlags::empty(), None);
    let noted = messages.into_iter().flatten().map(|message| {
        let datagram = message.iovs().next()?;
        take(u32::from_le_bytes(*datagram.first_chunk()?) as usize, message.address, datagram);
        Some(())
    });
    noted.fold(0, |count, _| count + 1)
}

pub(super) struct Client {
    datagram: Vec<u8>,
    frames: u32,
}

impl Client {
    pub(super) fn new(index: usize, [size, _]: Sizes) -> Self {
        let mut datagram = (index as u32).to_le_bytes().to_vec();
        datagram.resize(size.max(4), 0);
        Self { datagram, frames: 0 }
    }
}

impl Puppet for Client {
    fn receive(&mut self, _: Time, _: &[u8]) -> Result<()> {
        self.frames += 1;
        Ok(())
    }

    fn tick(&mut self, _: Time, _: Input, send: &mut dyn FnMut(&[u8])) -> Result<()> {
        send(&self.datagram);
        Ok(())
    }

    fn frames(&self) -> u32 {
        self.frames
    }
}
