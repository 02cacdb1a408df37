//! A client's UDP sockets.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use socket2::{Domain, Socket, Type};

/// Room for a window of catch-up between two drawn frames. The system may grant less.
const RECEIVE_BUFFER: usize = 2 << 20;
/// Errors passed over in one receive. Windows reports each unanswered datagram as one.
const MAX_ERRORS: usize = 16;
/// `EBADF`, which has no `ErrorKind`.
const BAD_DESCRIPTOR: i32 = 9;

/// One for IPv4 and one for IPv6, each opened when it is first needed.
#[derive(Default)]
pub(super) struct UdpSockets([Option<UdpSocket>; 2]);

impl UdpSockets {
    /// Fails only if there can be no socket for any of these addresses.
    pub(super) fn open_for(&mut self, addresses: &[SocketAddr]) -> io::Result<()> {
        let opened = addresses.iter().map(|&to| self.socket(to).map(drop));
        opened.reduce(Result::or).unwrap_or(Ok(()))
    }

    pub(super) fn send(&mut self, to: SocketAddr, datagram: &[u8]) {
        // To the client, a network that is down is one more way of losing a datagram.
        if let Err(error) = self.socket(to).and_then(|socket| socket.send_to(datagram, to)) {
            tracing::debug!(%to, %error, "cannot send");
            // iOS takes sockets back from an app in the background. The next send opens another.
            let is_taken_back = cfg!(unix) && error.raw_os_error() == Some(BAD_DESCRIPTOR);
            if is_taken_back
                || matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::NotConnected)
            {
                self.0[usize::from(to.is_ipv6())] = None;
            }
        }
    }

    pub(super) fn receive(&mut self, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
        self.0.iter().flatten().find_map(|socket| {
            for _ in 0..MAX_ERRORS {
                match socket.recv_from(buffer) {
                    Ok(received) => return Some(received),
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                    Err(_) => {}
                }
            }
            None
        })
    }

    fn socket(&mut self, to: SocketAddr) -> io::Result<&UdpSocket> {
        match &mut self.0[usize::from(to.is_ipv6())] {
            Some(socket) => Ok(socket),
            empty => Ok(empty.insert(open(to)?)),
        }
    }
}

fn open(to: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(to), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    // Best effort: without it, catching up is only slower.
    let _ = socket.set_recv_buffer_size(RECEIVE_BUFFER);
    let any = match to {
        SocketAddr::V4(_) => SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0)),
        SocketAddr::V6(_) => SocketAddr::from((Ipv6Addr::UNSPECIFIED, 0)),
    };
    socket.bind(&any.into())?;
    Ok(socket.into())
}
