//! What only the server around a relay can reach. The scenarios have the rest.

use std::time::Duration;

use framelock_protocol::{Entropy, MatchId, RoomSettings, Time};

use super::Relay;
use crate::room::{Booking, Order};
use crate::{Config, MemoryStore, Store};

const DAY: Duration = Duration::from_secs(86_400);

fn booked(config: Config, store: &MemoryStore) -> Relay {
    let mut relay = Relay::new(config, store.clone(), [0; 32], DAY);
    let settings = RoomSettings::default();
    let (room, game, players) = ("r".into(), "g".into(), vec![None; settings.seats.into()]);
    let match_id = MatchId::new(0, &mut Entropy::new([1; 32]));
    let booking = Booking { room, match_id, game, assets: None, settings, seed: None, players };
    assert!(relay.book(Time::ZERO, booking).is_ok());
    relay
}

#[test]
fn a_match_is_dated_by_the_corrected_clock() {
    let (mut store, now) = (MemoryStore::default(), Time::ZERO + Duration::from_secs(5));
    let mut relay = booked(Config::default(), &store);
    relay.set_date(now, 3 * DAY);
    assert!(relay.order(now, "r", Order::End).is_ok());
    assert_eq!(store.unfinished().unwrap()[0].0.started_unix_ms, 3 * 86_400_000);
}

#[test]
fn the_feed_hears_once_of_a_match_whose_log_fell_behind_for_good() {
    let store = MemoryStore::default();
    let mut relay = booked(Config { log_buffer: 1, ..Config::default() }, &store);
    for order in [Order::Kick("ada".into()), Order::End] {
        assert!(relay.order(Time::ZERO, "r", order).is_ok());
    }
    assert!(relay.take_ended().matches.is_empty());
    (0..3).for_each(|_| relay.send(|_| ()));
    assert_eq!(relay.take_ended().matches.len(), 1);
    assert!(!store.files()[0].windows(3).any(|it| it == b"ada"));
}
