//! The floor: a loop that only receives and sends datagrams of our sizes, in batches.

use std::io::{IoSlice, IoSliceMut};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use framelock::transport::Time;
use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrIn, recvmmsg, sendmmsg};
use socket2::SockRef;

use super::load::{Input, Puppet, TICK};
use super::subject::{Served, Tally};

const BATCH: usize = 64;
const LONGEST: usize = 1200;
/// It never wakes for a datagram, and this often for frames: as seldom as the target for a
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

pub(super) fn serve(rooms: usize, seats: usize, [_, size]: Sizes) -> Result<Served> {
    let socket = bind()?;
    let address: SocketAddr = socket.local_addr()?;
    thread::spawn(move || {
        let mut headers = [(); 2].map(|()| MultiHeaders::<SockaddrIn>::preallocate(BATCH, None));
        let (mut buffers, frame) = (vec![[0; LONGEST]; BATCH], vec![0; size]);
        let frames = [[IoSlice::new(&frame)]; BATCH];
        let (mut clients, mut due) = (vec![None; rooms * seats], Vec::new());
        let (zero, mut closed) = (Instant::now(), 0);
        loop {
            while receive(&socket, &mut headers[0], &mut buffers, &mut clients) == BATCH {}
            // The rooms' ticks are spread evenly.
            let until = (zero.elapsed().as_nanos() * rooms as u128 / TICK.as_nanos()) as usize;
            for room in (closed.max(until.saturating_sub(rooms))..until).map(|it| it % rooms) {
                due.extend(clients[room * seats..][..seats].iter().filter(|it| it.is_some()));
            }
            for to in due.chunks(BATCH) {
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
            thread::sleep(SLEEP);
        }
    });
    Ok((address, Box::new(Tally::default)))
}

/// Takes one batch, and returns its size. A datagram begins with its sender's number.
fn receive(
    socket: &UdpSocket,
    headers: &mut MultiHeaders<SockaddrIn>,
    buffers: &mut [[u8; LONGEST]],
    clients: &mut [Option<SockaddrIn>],
) -> usize {
    let mut buffers = buffers.iter_mut();
    let mut slices: [_; BATCH] =
        std::array::from_fn(|_| [IoSliceMut::new(buffers.next().map_or(&mut [], |it| it))]);
    let messages = recvmmsg(socket.as_raw_fd(), headers, &mut slices, MsgFlags::empty(), None);
    let noted = messages.into_iter().flatten().map(|message| {
        let index = u32::from_le_bytes(*message.iovs().next()?.first_chunk()?);
        clients.get_mut(index as usize).map(|client| *client = message.address)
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
