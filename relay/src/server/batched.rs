//! Linux's socket calls: many datagrams at a time, steered to their worker by the kernel.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::{array, fs};

use arrayvec::ArrayVec;
use framelock_protocol::limits::MAX_DATAGRAM;
use framelock_protocol::link::ROUTE_OFFSET;
use nix::errno::Errno;
use nix::libc::{self, in_addr, in_pktinfo, in6_addr, in6_pktinfo, sock_filter, sock_fprog};
use nix::sys::socket::{
    self, ControlMessage, ControlMessageOwned, MsgFlags, MultiHeaders, RecvMsg, SockaddrStorage,
    sockopt,
};

use super::bind_one;
use super::local_addresses::LocalAddresses;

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

/// Gives a way to read how many datagrams the kernel has dropped for want of room in the socket.
pub(super) fn dropped_by_system(socket: &UdpSocket) -> impl Fn() -> u64 + use<> {
    let inode = fs::metadata(format!("/proc/self/fd/{}", socket.as_raw_fd())).map(|it| it.ino());
    let inode = inode.unwrap_or_default().to_string();
    let is_ipv6 = socket.local_addr().is_ok_and(|it| it.is_ipv6());
    move || {
        let table = fs::read_to_string(if is_ipv6 { "/proc/net/udp6" } else { "/proc/net/udp" });
        let table = table.unwrap_or_default();
        let line = table.lines().find(|line| line.split_whitespace().nth(9) == Some(&inode));
        line.and_then(|line| line.split_whitespace().nth(12)?.parse().ok()).unwrap_or(0)
    }
}

pub(super) struct Batch {
    /// One byte over the limit, so that a longer datagram shows as too long.
    buffers: Box<[[u8; MAX_DATAGRAM + 1]; BATCH]>,
    receiving: MultiHeaders<SockaddrStorage>,
    /// Without room for a source address, and with it.
    sending: [MultiHeaders<SockaddrStorage>; 2],
    destinations: Vec<Option<SockaddrStorage>>,
}

impl Batch {
    pub(super) fn new(socket: &UdpSocket, locals: &LocalAddresses) -> io::Result<Self> {
        let room = match socket.local_addr()? {
            _ if !locals.is_wildcard() => None,
            SocketAddr::V4(_) => {
                socket::setsockopt(socket, sockopt::Ipv4PacketInfo, &true)?;
                Some(socket::cmsg_space::<in_pktinfo>())
            }
            // It also tells of IPv4 datagrams, with mapped addresses.
            SocketAddr::V6(_) => {
                socket::setsockopt(socket, sockopt::Ipv6RecvPacketInfo, &true)?;
                Some(socket::cmsg_space::<in6_pktinfo>())
            }
        };
        let headers =
            |room: Option<usize>| MultiHeaders::preallocate(BATCH, room.map(|it| vec![0; it]));
        Ok(Self {
            buffers: Box::new([[0; MAX_DATAGRAM + 1]; BATCH]),
            receiving: headers(room),
            sending: [headers(None), headers(room)],
            destinations: Vec::with_capacity(BATCH),
        })
    }

    /// Receives one batch. `WouldBlock` means that it emptied the socket.
    pub(super) fn receive(
        &mut self,
        (socket, locals): (&UdpSocket, &mut LocalAddresses),
        handle: impl FnOnce(&[(SocketAddr, &[u8])]),
    ) -> io::Result<()> {
        let mut slices = self.buffers.each_mut().map(|buffer| [IoSliceMut::new(buffer)]);
        let (fd, flags) = (socket.as_raw_fd(), MsgFlags::MSG_DONTWAIT);
        let (mut count, mut received) = (0, ArrayVec::<_, BATCH>::new());
        for message in socket::recvmmsg(fd, &mut self.receiving, &mut slices, flags, None)? {
            count += 1;
            if let Some(from) = message.address.as_ref().and_then(to_std) {
                let from = locals.mark(from, called_address(&message));
                received.push((from, message.iovs().next().unwrap_or_default()));
            }
        }
        handle(&received);
        if count < BATCH { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(()) }
    }

    /// Sends the datagrams, and returns how many the socket refused.
    pub(super) fn send(
        &mut self,
        (socket, locals): (&UdpSocket, &LocalAddresses),
        datagrams: &mut dyn Iterator<Item = (SocketAddr, &[u8])>,
    ) -> u64 {
        let mut refused = 0;
        let mut datagrams = datagrams.map(|(to, bytes)| (locals.resolve(to), bytes)).peekable();
        // One call takes one source address.
        while let Some(&((_, source), _)) = datagrams.peek() {
            self.destinations.clear();
            let mut slices: [_; BATCH] = array::from_fn(|_| [IoSlice::new(&[])]);
            for slice in &mut slices {
                let Some(((to, _), bytes)) = datagrams.next_if(|it| it.0.1 == source) else {
                    break;
                };
                *slice = [IoSlice::new(bytes)];
                self.destinations.push(Some(to.into()));
            }
            refused += self.send_from(socket, source, &slices[..self.destinations.len()]);
        }
        refused
    }

    fn send_from(
        &mut self,
        socket: &UdpSocket,
        source: Option<IpAddr>,
        slices: &[[IoSlice<'_>; 1]],
    ) -> u64 {
        let (v4, v6);
        let control = match source {
            None => None,
            Some(IpAddr::V4(ip)) => {
                let ipi_spec_dst = in_addr { s_addr: u32::from_ne_bytes(ip.octets()) };
                v4 = in_pktinfo { ipi_ifindex: 0, ipi_spec_dst, ipi_addr: in_addr { s_addr: 0 } };
                Some(ControlMessage::Ipv4PacketInfo(&v4))
            }
            Some(IpAddr::V6(ip)) => {
                v6 = in6_pktinfo { ipi6_addr: in6_addr { s6_addr: ip.octets() }, ipi6_ifindex: 0 };
                Some(ControlMessage::Ipv6PacketInfo(&v6))
            }
        };
        let (headers, flags) =
            (&mut self.sending[usize::from(source.is_some())], MsgFlags::MSG_DONTWAIT);
        let (mut done, mut refused) = (0, 0);
        while done < slices.len() {
            let (slices, to) = (&slices[done..], &self.destinations[done..]);
            match socket::sendmmsg(
                socket.as_raw_fd(),
                headers,
                slices,
                to,
                control.as_slice(),
                flags,
            ) {
                Ok(sent) => done += sent.count(),
                Err(Errno::EINTR) => {}
                // One unreachable address must not cost the others their frame.
                Err(_) => (done, refused) = (done + 1, refused + 1),
            }
        }
        refused
    }
}

fn called_address(message: &RecvMsg<'_, '_, SockaddrStorage>) -> Option<IpAddr> {
    match message.cmsgs().ok()?.next()? {
        ControlMessageOwned::Ipv4PacketInfo(info) => {
            Some(Ipv4Addr::from(info.ipi_spec_dst.s_addr.to_ne_bytes()).into())
        }
        ControlMessageOwned::Ipv6PacketInfo(info) => Some(info.ipi6_addr.s6_addr.into()),
        _ => None,
    }
}

fn to_std(address: &SockaddrStorage) -> Option<SocketAddr> {
    let v4 = address.as_sockaddr_in().map(|&address| SocketAddr::V4(address.into()));
    v4.or_else(|| address.as_sockaddr_in6().map(|&address| SocketAddr::V6(address.into())))
}
