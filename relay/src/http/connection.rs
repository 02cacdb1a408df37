//! One HTTP connection, and how long it may take over each phase of a request.
//!
//! hyper has one timeout for both the wait for a request and its head. The first must outlast a
//! load balancer's, or the balancer sends a request into a connection that is closing. The second
//! must be short.

use std::convert::Infallible;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::Request;
use axum::response::Response;
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::service::{Service, service_fn};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::MAX_BODY;

#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    /// For the first byte of a request.
    idle: Duration,
    /// From then to the end of its head. While the relay is crowded it is the idle time too.
    head: Duration,
    /// From then to the end of its reply, however slowly the client sends or reads.
    request: Duration,
}

impl Timeouts {
    pub(super) fn new(idle: Duration) -> Self {
        Self { idle, head: Duration::from_secs(10), request: Duration::from_secs(600) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Idle,
    Head,
    Request,
}

/// Returns when the connection has closed, or has become a WebSocket. `is_crowded` says whether
/// other connections need its place.
pub(super) async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: impl Service<Request<Incoming>, Response = Response, Error = Infallible>,
    timeouts: Timeouts,
    is_crowded: impl Fn() -> bool,
) {
    let (phase, mut changes) = watch::channel(Phase::Idle);
    let stream = TokioIo::new(WatchedStream { stream, phase: phase.clone() });
    let service = service_fn(move |request| {
        phase.send_replace(Phase::Request);
        let (reply, phase) = (routes.call(request), phase.clone());
        async move { reply.await.map(|reply| reply.map(|body| WatchedBody { body, phase })) }
    });
    let mut http = hyper::server::conn::http1::Builder::new();
    http.header_read_timeout(None).max_buf_size(MAX_BODY);
    let mut connection = pin!(http.serve_connection(stream, service).with_upgrades());
    loop {
        let phase = *changes.borrow_and_update();
        let crowding = async {
            sleep(timeouts.head).await;
            while !is_crowded() {
                sleep(timeouts.head).await;
            }
        };
        tokio::select! {
            biased;
            _ = &mut connection => return,
            _ = changes.changed() => {}
            () = sleep(timeouts.head), if phase == Phase::Head => return,
            () = sleep(timeouts.request), if phase == Phase::Request => return,
            _ = timeout(timeouts.idle, crowding), if phase == Phase::Idle => break,
        }
    }
    // The end of the last reply may still wait for a slow reader.
    connection.as_mut().graceful_shutdown();
    let _ = timeout(timeouts.request, connection).await;
}

/// The socket of a connection that has become a WebSocket, and what was already read from it.
pub(super) fn into_tcp(upgraded: Upgraded) -> Option<(TcpStream, Bytes)> {
    let parts = upgraded.downcast::<TokioIo<WatchedStream<TcpStream>>>().ok()?;
    Some((parts.io.into_inner().stream, parts.read_buf))
}

/// Reports the first byte of a request.
struct WatchedStream<S> {
    stream: S,
    phase: watch::Sender<Phase>,
}

impl<S: AsyncRead + Unpin> AsyncRead for WatchedStream<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        if *self.phase.borrow() == Phase::Idle {
            self.phase.send_replace(Phase::Head);
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for WatchedStream<S> {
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

/// Reports the end of a reply: hyper drops a body once it has taken all of it.
struct WatchedBody {
    body: Body,
    phase: watch::Sender<Phase>,
}

impl HttpBody for WatchedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for WatchedBody {
    fn drop(&mut self) {
        self.phase.send_replace(Phase::Idle);
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};
    use std::thread;

    use axum::Router;
    use axum::routing::get;
    use hyper_util::service::TowerToHyperService;

    use super::*;

    const SHORT: Duration = Duration::from_millis(200);
    const NEVER: Duration = Duration::from_secs(3600);

    /// Each reply takes twice [`SHORT`].
    fn connect([idle, head, request]: [Duration; 3], is_crowded: bool) -> TcpStream {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        client.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let (stream, _) = listener.accept().unwrap();
        stream.set_nonblocking(true).unwrap();
        let router = Router::new().route("/", get(async || sleep(2 * SHORT).await));
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let stream = tokio::net::TcpStream::from_std(stream).unwrap();
                serve(
                    stream,
                    TowerToHyperService::new(router),
                    Timeouts { idle, head, request },
                    || is_crowded,
                )
                .await;
            });
        });
        client
    }

    fn is_answered(client: &mut TcpStream) -> bool {
        client.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        !is_closed(client)
    }

    fn is_closed(client: &mut TcpStream) -> bool {
        client.read(&mut [0; 1024]).unwrap() == 0
    }

    #[test]
    fn a_connection_may_idle_for_longer_than_a_head_may_take() {
        let mut client = connect([NEVER, SHORT, NEVER], false);
        for _ in 0..2 {
            thread::sleep(3 * SHORT);
            assert!(is_answered(&mut client));
        }
        client.write_all(b"GET / HT").unwrap();
        assert!(is_closed(&mut client));
    }

    #[test]
    fn an_idle_connection_is_closed_at_its_timeout_or_when_its_place_is_needed() {
        assert!(is_closed(&mut connect([SHORT, NEVER, NEVER], false)));
        assert!(is_closed(&mut connect([NEVER, SHORT, NEVER], true)));
    }

    #[test]
    fn each_request_has_the_whole_time_however_old_its_connection_is() {
        let mut client = connect([NEVER, NEVER, 10 * SHORT], false);
        assert!((0..6).all(|_| is_answered(&mut client)));
        assert!(!is_answered(&mut connect([NEVER, NEVER, SHORT], false)));
    }
}
