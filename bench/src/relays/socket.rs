//! How one client of the load reaches its relay.

use std::net::{Ipv4Addr, SocketAddr, TcpStream, UdpSocket};

use anyhow::{Result, anyhow};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};

/// Neither kind blocks.
pub(super) enum Socket {
    Udp(UdpSocket),
    WebSocket(Box<WebSocket<TcpStream>>),
}

impl Socket {
    pub(super) fn udp(relay: SocketAddr) -> Result<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.connect(relay)?;
        socket.set_nonblocking(true)?;
        Ok(Self::Udp(socket))
    }

    pub(super) fn websocket(relay: SocketAddr) -> Result<Self> {
        let config = WebSocketConfig::default().read_buffer_size(256).write_buffer_size(0);
        let (url, stream) = (format!("ws://{relay}/ws"), TcpStream::connect(relay)?);
        let opened = tungstenite::client::client_with_config(url, stream, Some(config));
        let (socket, _) = opened.map_err(|error| anyhow!("{error}"))?;
        socket.get_ref().set_nodelay(true)?;
        socket.get_ref().set_nonblocking(true)?;
        Ok(Self::WebSocket(Box::new(socket)))
    }

    pub(super) fn receive(&mut self, buffer: &mut [u8]) -> Option<usize> {
        match self {
            Self::Udp(socket) => socket.recv(buffer).ok(),
            Self::WebSocket(socket) => {
                let datagram = socket.read().ok()?.into_data();
                buffer.get_mut(..datagram.len())?.copy_from_slice(&datagram);
                Some(datagram.len())
            }
        }
    }

    /// One that the socket refuses is lost, as on any network.
    pub(super) fn send(&mut self, datagram: &[u8]) {
        match self {
            Self::Udp(socket) => _ = socket.send(datagram),
            Self::WebSocket(socket) => _ = socket.send(Message::binary(datagram.to_vec())),
        }
    }
}
