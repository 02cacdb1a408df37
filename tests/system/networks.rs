//! Native clients on networks that block UDP, and a relay whose process is frozen.

use std::net::UdpSocket;

use crate::http::address_of;
use crate::process::Desk;

#[test]
fn bots_fall_back_to_a_websocket_and_return_and_so_does_a_download() {
    let desk = Desk::new();
    let relay = desk.relay("--http 127.0.0.1:0 --workers 2");
    let websocket = format!("--relay ws://{}/ws", address_of(&relay.process));
    let bot = |flags| {
        desk.start(
            &relay.bots(&format!("{websocket} --room r --players 3 --bots 1 --frames 420 {flags}")),
        )
    };
    let bots = ["", "--block-udp", "--block-udp 0-2 --rtt 20 --bandwidth 512 --queue 100"].map(bot);
    let results = bots.map(|bot| bot.finish().object());
    assert_eq!(
        results.each_ref().map(|it| it["transport"].as_str().unwrap()),
        ["udp", "websocket", "udp"]
    );
    assert!(results.iter().all(|it| it["hash"] == results[0]["hash"]), "{results:?}");

    let name = desk.match_when(|replay| replay.end_reason().is_some());
    let deaf = UdpSocket::bind("127.0.0.1:0").unwrap();
    let deaf = deaf.local_addr().unwrap();
    desk.run(&format!(
        "framelock-sim replay fetch --relay {deaf} {websocket} --room r --out got.flk"
    ))
    .text();
    assert!(
        std::fs::read(desk.path("got.flk")).unwrap() == std::fs::read(desk.path(name)).unwrap()
    );
}

#[test]
fn a_bad_address_or_network_flag_is_named() {
    let desk = Desk::new();
    for (flags, code, cause) in [
        ("--relay http://127.0.0.1:1/ws", 2, "must begin with ws:// or wss://"),
        ("--relay 127.0.0.1:1 --relay ws://127.0.0.1:99999/ws", 1, "its port is not a number"),
        ("--relay 127.0.0.1:1 --block-udp 5-2", 2, "UNTIL must be after FROM"),
        ("--relay 127.0.0.1:1 --rtt-change 800", 2, "expected SECONDS:MS"),
        ("--relay 127.0.0.1:1 --queue 50", 2, "--bandwidth"),
    ] {
        desk.run(&format!("framelock-sim bots --room r {flags}")).fails(code, cause);
    }
}

#[test]
#[cfg(unix)]
fn time_in_which_the_relay_was_frozen_counts_against_no_timeout() {
    use nix::sys::signal::Signal;

    let desk = Desk::new();
    let relay = desk.relay("--heartbeat-timeout 2.5");
    let bot = desk.start(&relay.bots("--room r --players 1 --frames 150"));
    desk.wait_for_frame(10);
    // As when a phone that hosts a match sleeps: nothing waits in the socket when it wakes.
    bot.signal(Signal::SIGSTOP);
    std::thread::sleep(std::time::Duration::from_millis(100));
    relay.process.signal(Signal::SIGSTOP);
    std::thread::sleep(std::time::Duration::from_secs(3));
    relay.process.signal(Signal::SIGCONT);
    std::thread::sleep(std::time::Duration::from_millis(100));
    bot.signal(Signal::SIGCONT);
    bot.finish().object();
    let name = desk.match_when(|replay| replay.end_reason().is_some());
    let log = std::fs::read(desk.path(name)).unwrap();
    let has = |note: &str| String::from_utf8_lossy(&log).contains(note);
    assert!(has("disconnected: Done") && !has("disconnected: TimedOut"));
}

/// Only on Linux can a test name the system's roots, by `SSL_CERT_FILE`.
#[cfg(target_os = "linux")]
pub(crate) mod tls {
    use std::io::{self, Read, Write};
    use std::net::{TcpListener, TcpStream};
    use std::sync::Arc;
    use std::thread;
    use std::time::Duration;

    use rustls::pki_types::PrivateKeyDer;
    use rustls::{ServerConfig, ServerConnection, StreamOwned};

    use super::*;
    use crate::process::{Process, wait_for};

    /// Ends TLS in front of `http`, as a load balancer does. Returns its port and certificate.
    pub(crate) fn proxy(http: String) -> (u16, String) {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "it is the provider that the client uses")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.unwrap().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(vec![made.cert.der().clone()], key).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        thread::spawn(move || {
            for outer in listener.incoming().take(50).flatten() {
                let (tls, inner) =
                    (ServerConnection::new(config.clone()), TcpStream::connect(&http));
                thread::spawn(move || forward(StreamOwned::new(tls.unwrap(), outer), inner?));
            }
        });
        (port, made.cert.pem())
    }

    fn forward(
        mut outer: StreamOwned<ServerConnection, TcpStream>,
        mut inner: TcpStream,
    ) -> io::Result<()> {
        for socket in [&outer.sock, &inner] {
            socket.set_nodelay(true)?;
            socket.set_read_timeout(Some(Duration::from_millis(1)))?;
        }
        loop {
            pass(&mut outer, &mut inner)?;
            pass(&mut inner, &mut outer)?;
        }
    }

    fn pass(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
        let mut buffer = [0; 4096];
        match from.read(&mut buffer) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(size) => to.write_all(&buffer[..size]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
            Err(error) => Err(error),
        }
    }

    #[test]
    fn wss_works_with_a_certificate_that_the_system_trusts_and_only_for_its_name() {
        let desk = Desk::new();
        let relay = desk.relay("--http 127.0.0.1:0");
        let (port, certificate) = proxy(address_of(&relay.process));
        std::fs::write(desk.path("trusted.pem"), certificate).unwrap();
        std::fs::write(desk.path("other.pem"), proxy(String::new()).1).unwrap();
        let bot = |host: &str, roots: &str| {
            let line = format!(
                "framelock-sim bots --json --relay wss://{host}:{port}/ws --room r --players 1 --frames 30"
            );
            Process::start(
                desk.command(&line).env("SSL_CERT_FILE", roots).env_remove("SSL_CERT_DIR"),
            )
        };
        for (host, roots) in [("localhost", "other.pem"), ("127.0.0.1", "trusted.pem")] {
            let bot = bot(host, roots);
            wait_for("the warning", || {
                bot.read("err").contains("invalid peer certificate").then_some(())
            });
        }
        assert_eq!(bot("localhost", "trusted.pem").finish().object()["transport"], "websocket");
    }
}
