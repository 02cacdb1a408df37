//! Opening a WebSocket: TCP, then TLS, then the HTTP upgrade. It blocks, so it runs on a thread.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use framelock_protocol::limits::MAX_DATAGRAM;
use tungstenite::http::Uri;
use tungstenite::protocol::WebSocketConfig;

use super::tls::Tls;

/// For the TCP handshake, and again for the rest.
const TIMEOUT: Duration = Duration::from_secs(8);
/// Bytes that wait for the network, in the library and again in the system. More are dropped,
/// since they would arrive too late.
pub(super) const MAX_UNSENT: usize = 16 * 1024;
const READ_BUFFER: usize = 4096;
/// Reads of the socket for one message, so that a flood of empty fragments cannot freeze the game.
const MAX_READS: u32 = 16;

/// A `ws://` or `wss://` URL.
#[derive(Clone)]
pub(in crate::transport) struct Url {
    uri: Uri,
    tls: Option<Tls>,
}

/// A stream whose reads can be limited. It is `Sync` because the public `Udp` is.
pub(super) trait Stream: Read + Write + Send + Sync {
    fn tcp(&mut self) -> &mut Tcp;
}

pub(super) type Socket = tungstenite::WebSocket<Box<dyn Stream>>;

pub(super) struct Tcp {
    stream: TcpStream,
    limit: Limit,
}

enum Limit {
    Until(Instant),
    Reads(u32),
}

impl Url {
    pub(in crate::transport) fn parse(text: &str) -> io::Result<Self> {
        let invalid = |cause: &str| io::Error::new(io::ErrorKind::InvalidInput, cause);
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase();
        if scheme != "ws" && scheme != "wss" {
            return Err(invalid("a URL must begin with ws:// or wss://"));
        }
        let uri = Uri::try_from(format!("{scheme}://{rest}"));
        let uri = uri.map_err(|error| invalid(&error.to_string()))?;
        let (host, authority) = uri.host().zip(uri.authority()).ok_or(invalid("it has no host"))?;
        if uri.port_u16().is_none() && !authority.as_str().ends_with(host) {
            return Err(invalid("its port is not a number up to 65535"));
        }
        let tls = (scheme == "wss").then(|| Tls::new(host.trim_matches(['[', ']']))).transpose();
        Ok(Self { tls: tls.map_err(|cause| invalid(&cause))?, uri })
    }

    /// As `HOST:PORT`.
    pub(in crate::transport) fn name(&self) -> String {
        let usual_port = if self.tls.is_some() { 443 } else { 80 };
        let host = self.uri.host().unwrap_or_default();
        format!("{host}:{}", self.uri.port_u16().unwrap_or(usual_port))
    }

    /// The socket that it returns does not block.
    pub(super) fn connect(self, address: SocketAddr) -> io::Result<Socket> {
        let stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        stream.set_write_timeout(Some(TIMEOUT))?;
        #[cfg(any(target_os = "linux", target_os = "android"))]
        let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(MAX_UNSENT as u32);
        let tcp = Tcp { stream, limit: Limit::Until(Instant::now() + TIMEOUT) };
        let stream = match self.tls {
            Some(tls) => tls.wrap(tcp)?,
            None => Box::new(tcp),
        };
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .write_buffer_size(0)
            .max_write_buffer_size(MAX_UNSENT)
            .max_message_size(Some(MAX_DATAGRAM))
            .max_frame_size(Some(MAX_DATAGRAM));
        let opened = tungstenite::client::client_with_config(self.uri, stream, Some(config));
        let (mut socket, _) = opened.map_err(|error| io::Error::other(error.to_string()))?;
        socket.get_mut().tcp().stream.set_nonblocking(true)?;
        Ok(socket)
    }
}

impl Tcp {
    /// Call it before reading each message.
    pub(super) fn allow_reads(&mut self) {
        self.limit = Limit::Reads(MAX_READS);
    }
}

impl Read for Tcp {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.limit {
            Limit::Until(end) if Instant::now() >= *end => {
                return Err(io::ErrorKind::TimedOut.into());
            }
            Limit::Until(_) => {}
            Limit::Reads(0) => return Err(io::ErrorKind::WouldBlock.into()),
            Limit::Reads(left) => *left -= 1,
        }
        self.stream.read(buffer)
    }
}

impl Write for Tcp {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

impl Stream for Tcp {
    fn tcp(&mut self) -> &mut Tcp {
        self
    }
}
