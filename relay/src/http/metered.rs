//! A TCP connection with a limit on how far it is read, so that a WebSocket cannot keep the
//! relay busy with frames that never make a message.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Bytes that the system holds for a slow reader. Its own limit would be seconds of old frames.
#[cfg(target_os = "linux")]
const MAX_UNSENT: u32 = 16 * 1024;

pub(super) struct MeteredStream {
    stream: TcpStream,
    pub(super) credit: Credit,
}

/// How many more bytes may be read. There is no limit until it is first [set](Self::set).
#[derive(Clone)]
pub(super) struct Credit(Arc<AtomicUsize>);

impl Credit {
    pub(super) fn set(&self, bytes: usize) {
        self.0.store(bytes, Ordering::Relaxed);
    }

    pub(super) fn left(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

impl MeteredStream {
    pub(super) fn new(stream: TcpStream) -> Self {
        // It works without these options.
        let _ = stream.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(MAX_UNSENT);
        Self { stream, credit: Credit(Arc::new(usize::MAX.into())) }
    }
}

impl AsyncRead for MeteredStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        let left = self.credit.left().checked_sub(buffer.filled().len() - before);
        Poll::Ready(left.map(|it| self.credit.set(it)).ok_or(io::ErrorKind::QuotaExceeded.into()))
    }
}

impl AsyncWrite for MeteredStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
