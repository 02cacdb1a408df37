//! Linux's socket calls: many datagrams at a time, steered to their worker by the kernel.

use std::array;
use std::io::{self, IoSlice, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;

use arrayvec::ArrayVec;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::ROUTE_OFFSET;
use nix::errno::Errno;
use nix::libc::{self, sock_filter, sock_fprog};
use nix::sys::socket::{self, MsgFlags, MultiHeaders, SockaddrStorage, sockopt};

use super::bind_one;

const BATCH: usize = 64;

/// A socket for each worker, all on one port; or a single one if the kernel will not steer.
pub(super) fn bind(address: SocketAddr, workers: usize) -> io::Result<Vec<UdpSocket>> {
    // A shared bind would quietly join another relay's port, so try for it alone first.
    let alone = bind_one(address, |_| Ok(()))?;
    if workers == 1 {
        return Ok(vec![alone]);
    }
    let address = alone.local_addr()?;
    drop(alone);
    let shared = |_| bind_one(address, |socket| socket.set_reuse_port(true));
    let mut sockets = (0..workers).map(shared).collect::<io::Result<Vec<_>>>()?;
    if let Err(error) = steer(&sockets[0], workers as u32) {
        tracing::warn!(%error, "the kernel will not steer datagrams; using one worker");
        sockets.truncate(1);
    }
    Ok(sockets)
}

/// Has the kernel pick socket `route % workers`. By itself it would pick by source address,
/// and scatter a room's players over the workers.
fn steer(socket: &UdpSocket, workers: u32) -> nix::Result<()> {
    let instruction = |code: u32, k| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let mut program = [
        instruction(libc::BPF_LD | libc::BPF_B | libc::BPF_ABS, ROUTE_OFFSET as u32),
        instruction(libc::BPF_ALU | libc::BPF_MOD | libc::BPF_K, workers),
        instruction(libc::BPF_RET | libc::BPF_A, 0),
    ];
    let program = sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    socket::setsockopt(socket, sockopt::AttachReusePortCbpf, &program)
}

pub(super) struct Batch {
    /// One byte over the limit, so that a longer datagram shows as too long.
    buffers: Box<[[u8; MAX_DATAGRAM + 1]; BATCH]>,
    receiving: MultiHeaders<SockaddrStorage>,
    sending: MultiHeaders<SockaddrStorage>,
    destinations: Vec<Option<SockaddrStorage>>,
}

impl Batch {
    pub(super) fn new() -> Self {
        Self {
            buffers: Box::new([[0; MAX_DATAGRAM + 1]; BATCH]),
            receiving: MultiHeaders::preallocate(BATCH, None),
            sending: MultiHeaders::preallocate(BATCH, None),
            destinations: Vec::with_capacity(BATCH),
        }
    }

    /// Receives one batch. `WouldBlock` means that it emptied the socket.
    pub(super) fn receive(
        &mut self,
        socket: &UdpSocket,
        handle: impl FnOnce(&[(SocketAddr, &[u8])]),
    ) -> io::Result<()> {
        let mut slices = self.buffers.each_mut().map(|buffer| [IoSliceMut::new(buffer)]);
        let (fd, flags) = (socket.as_raw_fd(), MsgFlags::MSG_DONTWAIT);
        let (mut count, mut received) = (0, ArrayVec::<_, BATCH>::new());
        for message in socket::recvmmsg(fd, &mut self.receiving, &mut slices, flags, None)? {
            count += 1;
            if let Some(from) = message.address.as_ref().and_then(to_std) {
                received.push((from, message.iovs().next().unwrap_or_default()));
            }
        }
        handle(&received);
        if count < BATCH { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(()) }
    }

    /// Sends the datagrams, and returns how many the socket refused.
    pub(super) fn send(
        &mut self,
        socket: &UdpSocket,
        datagrams: &mut dyn Iterator<Item = (SocketAddr, &[u8])>,
    ) -> u64 {
        let mut refused = 0;
        let mut datagrams = datagrams.peekable();
        while datagrams.peek().is_some() {
            self.destinations.clear();
            let mut slices: [_; BATCH] = array::from_fn(|_| [IoSlice::new(&[])]);
            for (slice, (to, bytes)) in slices.iter_mut().zip(&mut datagrams) {
                *slice = [IoSlice::new(bytes)];
                self.destinations.push(Some(to.into()));
            }
            let (mut done, count) = (0, self.destinations.len());
            while done < count {
                let (slices, to) = (&slices[done..count], &self.destinations[done..]);
                let flags = MsgFlags::MSG_DONTWAIT;
                match socket::sendmmsg(socket.as_raw_fd(), &mut self.sending, slices, to, [], flags)
                {
                    Ok(sent) => done += sent.count(),
                    Err(Errno::EINTR) => {}
                    // One unreachable address must not cost the others their frame.
                    Err(_) => (done, refused) = (done + 1, refused + 1),
                }
            }
        }
        refused
    }
}

fn to_std(address: &SockaddrStorage) -> Option<SocketAddr> {
    let v4 = address.as_sockaddr_in().map(|&address| SocketAddr::V4(address.into()));
    v4.or_else(|| address.as_sockaddr_in6().map(|&address| SocketAddr::V6(address.into())))
}
