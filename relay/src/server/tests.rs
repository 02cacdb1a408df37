use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use framelock_protocol::limits::MAX_DATAGRAM;

use super::local_addresses::LocalAddresses;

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

                let mut locals = LocalAddresses::new(to.ip());
                let mut batch = Batch::new(&b, &locals).unwrap();
                assert_eq!(batch.send((&a, &locals), &mut datagrams.into_iter()), 1);
                let mut received = Vec::new();
                eventually(|| {
                    let _ = batch.receive((&b, &mut locals), |all| {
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
                let mut locals = LocalAddresses::new(ANY_PORT.0.into());
                let (mut batch, mut size) = (Batch::new(&socket, &locals).unwrap(), 0);
                eventually(|| {
                    let _ = batch.receive((&socket, &mut locals), |all| size = all[0].1.len());
                    size > 0
                });
                assert!(size > MAX_DATAGRAM);
            }

            /// Only Linux has all of 127.0.0.0/8 on its loopback.
            #[test]
            #[cfg(target_os = "linux")]
            fn an_answer_leaves_from_the_address_that_was_called() {
                let v4 = ["127.0.0.1", "127.0.0.2", "127.0.0.3"];
                for (any, called) in [("0.0.0.0:0", &v4[..]), ("[::]:0", &[v4[1], "::1", v4[2]])] {
                    let relay = bind(any.parse().unwrap(), 1).unwrap().remove(0);
                    let (bound, mut senders) = (relay.local_addr().unwrap(), Vec::new());
                    let mut locals = LocalAddresses::new(bound.ip());
                    let mut batch = Batch::new(&relay, &locals).unwrap();
                    // As a NAT does, a connected socket drops what comes from elsewhere.
                    let call = |&ip: &&str| {
                        let own = if ip == "::1" { ip } else { "127.0.0.1" };
                        let client = UdpSocket::bind((own, 0)).unwrap();
                        client.connect((ip, bound.port())).unwrap();
                        client.set_nonblocking(true).unwrap();
                        client.send(&[1]).unwrap();
                        client
                    };
                    let clients: Vec<UdpSocket> = called.iter().map(call).collect();
                    eventually(|| {
                        let _ = batch.receive((&relay, &mut locals), |all| {
                            senders.extend(all.iter().map(|it| it.0))
                        });
                        senders.len() == clients.len()
                    });
                    let mut answers = senders.into_iter().map(|to| (to, &[2_u8][..]));
                    assert_eq!(batch.send((&relay, &locals), &mut answers), 0);
                    clients.iter().for_each(|it| eventually(|| it.recv(&mut [0]).is_ok()));
                }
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

#[test]
#[cfg(target_os = "linux")]
fn a_capped_buffer_is_warned_of_and_its_drops_are_counted() {
    let socket = UdpSocket::bind(ANY_PORT).unwrap();
    socket2::SockRef::from(&socket).set_recv_buffer_size(4096).unwrap();
    assert!(
        super::warn_of_small_buffer(&socket, 4097) && !super::warn_of_small_buffer(&socket, 4096)
    );

    let (dropped, sender) =
        (super::batched::dropped_by_system(&socket), UdpSocket::bind(ANY_PORT).unwrap());
    assert_eq!(dropped(), 0);
    (0..100).for_each(|_| _ = sender.send_to(&[0; 1000], socket.local_addr().unwrap()).unwrap());
    socket.set_nonblocking(true).unwrap();
    let mut received = 0;
    eventually(|| {
        received += u64::from(socket.recv(&mut [0]).is_ok());
        received + dropped() == 100
    });
    assert!(received < 50);
}

/// A TCP socket with no connection fails each read as a socket does that iOS has taken back.
#[test]
#[cfg(unix)]
fn a_socket_that_the_system_takes_back_is_bound_again_without_spinning() {
    use framelock_protocol::Time;
    use socket2::{Domain, Type};

    let dead = socket2::Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    dead.bind(&SocketAddr::from(ANY_PORT).into()).unwrap();
    let (dead, holder) = (UdpSocket::from(dead), UdpSocket::bind(ANY_PORT).unwrap());
    let address = holder.local_addr().unwrap();
    let mut poller = super::poller::Poller::new(&dead).unwrap().0;
    let mut socket = super::socket::Socket::new(dead, address);
    let (mut batch, mut now) = (socket.batch().unwrap(), Time::ZERO);
    // While the port is taken, each try leaves time for the frames.
    for _ in 0..3 {
        assert!(socket.receive(now, (&mut batch, &mut poller), |_| ()));
        assert!(now < socket.deadline() && socket.deadline() < Time::NEVER);
        now = socket.deadline();
    }
    drop(holder);
    let (sender, mut has_received) = (UdpSocket::bind(ANY_PORT).unwrap(), false);
    eventually(|| {
        sender.send_to(&[1], address).unwrap();
        socket.receive(now, (&mut batch, &mut poller), |all| has_received |= !all.is_empty());
        has_received
    });
}
