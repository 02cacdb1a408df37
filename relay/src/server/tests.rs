use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use framelock_protocol::limits::MAX_DATAGRAM;

const ANY_PORT: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);

/// Polls until `done`, for five seconds at most.
fn eventually(mut done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !done() {
        assert!(began.elapsed() < Duration::from_secs(5), "the datagrams did not arrive");
        std::thread::sleep(Duration::from_millis(1));
    }
}

macro_rules! socket_tests {
    ($platform:ident) => {
        mod $platform {
            use super::super::$platform::{Batch, bind};
            use super::*;

            #[test]
            fn more_than_a_batch_arrives_in_order_past_a_datagram_that_is_refused() {
                let [a, b] = [(); 2].map(|()| bind(ANY_PORT.into(), 1).unwrap().remove(0));
                let (from, to) = (a.local_addr().unwrap(), b.local_addr().unwrap());
                let sent: Vec<Vec<u8>> = (0..150).map(|n| vec![n; 1 + n as usize]).collect();
                let mut datagrams: Vec<_> = sent.iter().map(|bytes| (to, &bytes[..])).collect();
                datagrams.insert(70, (to, &[0; 70_000]));

                let mut batch = Batch::new();
                assert_eq!(batch.send(&a, &mut datagrams.into_iter()), 1);
                let mut received = Vec::new();
                eventually(|| {
                    let _ = batch.receive(&b, |all| {
                        assert!(all.iter().all(|&(sender, _)| sender == from));
                        received.extend(all.iter().map(|(_, bytes)| bytes.to_vec()));
                    });
                    received.len() >= sent.len()
                });
                assert_eq!(received, sent);
            }

            #[test]
            fn an_oversized_datagram_is_not_cut_to_a_legal_size() {
                let socket = bind(ANY_PORT.into(), 1).unwrap().remove(0);
                let sender = UdpSocket::bind(ANY_PORT).unwrap();
                sender.send_to(&[7; 5000], socket.local_addr().unwrap()).unwrap();
                let (mut batch, mut size) = (Batch::new(), 0);
                eventually(|| {
                    let _ = batch.receive(&socket, |all| size = all[0].1.len());
                    size > 0
                });
                assert!(size > MAX_DATAGRAM);
            }

            #[test]
            fn a_port_that_another_relay_holds_is_refused() {
                let first = bind(ANY_PORT.into(), 2).unwrap();
                let taken: SocketAddr = first[0].local_addr().unwrap();
                assert_eq!(bind(taken, 2).unwrap_err().kind(), std::io::ErrorKind::AddrInUse);
            }
        }
    };
}

socket_tests!(portable);
#[cfg(target_os = "linux")]
socket_tests!(batched);

#[test]
#[cfg(target_os = "linux")]
fn the_route_and_not_the_sender_picks_the_worker() {
    let sockets = super::batched::bind(ANY_PORT.into(), 3).unwrap();
    assert_eq!(sockets.len(), 3);
    for route in 0..30 {
        let sender = UdpSocket::bind(ANY_PORT).unwrap();
        sender.send_to(&[0x80, route], sockets[0].local_addr().unwrap()).unwrap();
        let mut buffer = [0; 2];
        eventually(|| sockets[usize::from(route) % 3].recv(&mut buffer).is_ok());
        assert_eq!(buffer[1], route);
    }
}
