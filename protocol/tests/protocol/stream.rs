//! Reliable messages over bad paths.

use std::time::Duration;

use framelock_protocol::limits::{MAX_MESSAGE_TO_CLIENT, MAX_MESSAGE_TO_RELAY, SMALL_DATAGRAM};

use crate::network::{Network, Path, connect, ms};

const MINUTE: Duration = Duration::from_secs(60);
const CHUNK: usize = 8 * 1024;

/// Bytes that differ from one message to the next and along each.
fn message(number: usize, size: usize) -> Vec<u8> {
    (0..size).map(|at| (number + at / 3) as u8).collect()
}

/// Sends chunks to the client as a bulk sender does, and returns the time taken.
fn download(network: &mut Network, chunks: usize) -> Duration {
    let mut sent = 0;
    let took = network.run_until(20 * MINUTE, |network| {
        while sent < chunks && network.relay.link.wants_bulk() {
            network.relay.link.send_message(&message(sent, CHUNK));
            sent += 1;
        }
        network.client.received.len() == chunks
    });
    assert!(network.client.received.drain(..).eq((0..chunks).map(|n| message(n, CHUNK))));
    took.unwrap()
}

#[test]
fn messages_arrive_once_and_in_order_under_loss_duplication_and_reordering() {
    let path = Path { loss: 0.2, duplication: 0.2, jitter: ms(150), ..Path::CLEAN };
    let sent: Vec<_> = (0..200).map(|n| message(n, [0, 1, 40, 1152, 5000][n % 5])).collect();
    for seed in 0..10 {
        let mut network = Network::between(connect(seed, seed % 2 == 1), seed, path);
        for message in &sent {
            network.client.link.send_message(message);
            network.relay.link.send_message(message);
            network.run_for(ms(100));
        }
        network.run_for(2 * MINUTE);
        assert!(network.client.received == sent && network.relay.received == sent, "seed {seed}");
        assert!(!network.client.link.is_streaming() && !network.relay.link.is_streaming());
    }
}

#[test]
fn a_message_on_a_clean_path_takes_one_trip_and_is_sent_once() {
    let mut network = Network::new(1, Path::CLEAN);
    network.run_for(ms(200));
    network.client.link.send_message(&message(0, 900));
    assert!(network.run_until(ms(70), |network| network.relay.received.len() == 1).is_some());
    network.run_for(ms(1000));
    assert!(network.client.bytes_sent() < 2000);
}

#[test]
fn a_megabyte_crosses_a_slow_link_with_a_small_queue_in_near_the_ideal_time() {
    let roomy = [(8_000, 20, 1.25), (8_000, 100, 1.25), (64_000, 100, 1.25)];
    let tight = [(4_000, 100, 1.35), (8_000, 300, 1.35)];
    for (queue, round_trip, slack) in roomy.into_iter().chain(tight) {
        let round_trip = ms(round_trip);
        let path = Path { bytes_per_second: 20_000, queue, round_trip, ..Path::CLEAN };
        let mut network = Network::new(1, path);
        let took = download(&mut network, 128);
        let ideal = Duration::from_secs(128 * CHUNK as u64) / path.bytes_per_second;
        assert!(took < ideal.mul_f64(slack), "{took:?} behind {queue} bytes at {round_trip:?}");
        assert!(!network.has_stalled());
    }
}

#[test]
fn a_fast_link_is_soon_used_to_the_full_window() {
    assert!(download(&mut Network::new(1, Path::CLEAN), 128) < ms(1500));
}

#[test]
fn a_longer_route_is_not_taken_for_congestion() {
    let mut network = Network::new(1, Path { bytes_per_second: 200_000, ..Path::CLEAN });
    download(&mut network, 64);
    network.path.round_trip = ms(250);
    // The link itself takes 11 s.
    let took = download(&mut network, 256);
    assert!(took < ms(15_000), "{took:?}");
}

#[test]
fn the_stream_resumes_promptly_after_a_blackout() {
    let mut network = Network::new(1, Path::CLEAN);
    download(&mut network, 4);
    network.path.loss = 1.0;
    network.client.link.send_message(&message(0, 5000));
    network.relay.link.send_message(&message(1, 5000));
    network.run_for(ms(25_000));
    network.path.loss = 0.0;
    let have_both = |it: &mut Network| it.client.received.len() + it.relay.received.len() == 2;
    assert!(network.run_until(ms(750), have_both).is_some());
    assert!(!network.has_stalled());
}

#[test]
fn a_path_that_drops_big_datagrams_is_called_stalled_and_carries_small_ones() {
    let path = Path { largest: SMALL_DATAGRAM, ..Path::CLEAN };
    let mut network = Network::new(1, path);
    // The first segments of a stream are small.
    network.relay.link.send_message(&message(0, 50_000));
    assert!(network.run_until(ms(6000), |network| network.relay.has_stalled).is_some());
    assert!(!network.client.has_stalled);

    let mut network = Network::between(connect(1, true), 1, path);
    download(&mut network, 8);
    assert!(!network.has_stalled());
}

#[test]
fn small_messages_that_get_through_do_not_hide_a_stall() {
    let mut network = Network::new(1, Path { largest: SMALL_DATAGRAM, ..Path::CLEAN });
    network.client.link.send_message(&message(0, 16_000));
    for number in 0..60 {
        network.run_for(ms(100));
        network.client.link.send_message(&message(number, 40));
    }
    assert!(network.client.has_stalled);
}

#[test]
fn heavy_loss_on_a_long_path_is_not_called_stalled() {
    let path = Path { loss: 0.3, round_trip: ms(500), ..Path::CLEAN };
    let has_stalled = |&seed: &u8| {
        let mut network = Network::new(seed, path);
        // A lone message is the hard case: no other acknowledgement can stand in for its own.
        for number in 0..10 {
            network.relay.link.send_message(&message(number, 1000));
            network.run_until(10 * MINUTE, |it| !it.relay.link.is_streaming()).unwrap();
        }
        network.client.received.clear();
        download(&mut network, 8);
        network.has_stalled()
    };
    assert_eq!((0..100).filter(has_stalled).collect::<Vec<_>>(), [0_u8; 0]);
}

#[test]
fn a_reader_that_pauses_holds_the_sender_back_and_loses_nothing() {
    let mut network = Network::new(1, Path::CLEAN);
    network.client.is_reading = false;
    let mut sent = Vec::new();
    network.run_until(ms(20_000), |network| {
        while network.relay.link.wants_bulk() {
            sent.push(message(sent.len(), CHUNK));
            network.relay.link.send_message(&sent[sent.len() - 1]);
        }
        false
    });
    assert!(sent.len() * CHUNK < 3 << 20);
    assert!(!network.relay.link.wants_bulk() && !network.has_stalled());
    network.client.is_reading = true;
    assert!(
        network
            .run_until(ms(5000), |network| network.client.received.len() == sent.len())
            .is_some()
    );
    assert!(network.client.received == sent);
}

#[test]
fn a_message_at_the_size_limit_arrives_and_one_past_it_is_an_error() {
    for (excess, fits) in [(0, true), (1, false)] {
        let mut network = Network::between(connect(1, true), 1, Path::CLEAN);
        (network.client.is_reading, network.relay.is_reading) = (false, false);
        // The lengths of these two vectors take 3 and 5 bytes.
        network.client.link.send_message(&message(0, MAX_MESSAGE_TO_RELAY - 3 + excess));
        network.relay.link.send_message(&message(0, MAX_MESSAGE_TO_CLIENT - 5 + excess));
        let mut verdicts = [None; 2];
        network.run_until(MINUTE, |it| {
            for (verdict, end) in verdicts.iter_mut().zip([&mut it.client, &mut it.relay]) {
                let read = end.link.next_message::<Vec<u8>>().transpose();
                *verdict = verdict.or(read.map(|read| read.is_ok()));
            }
            verdicts.iter().all(Option::is_some)
        });
        assert_eq!(verdicts, [Some(fits); 2]);
    }
}

#[test]
fn a_backlog_that_is_never_acknowledged_becomes_an_error() {
    let (_, mut relay) = connect(1, false);
    let failed_at = (0..1000).find(|&number| {
        relay.send_message(&message(number, CHUNK));
        relay.next_message::<Vec<u8>>().is_err()
    });
    assert!((1 << 20..2 << 20).contains(&(failed_at.unwrap() * CHUNK)));
}
