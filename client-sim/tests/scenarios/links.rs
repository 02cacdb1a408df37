//! Networks that misbehave.

use framelock::{Download, Rng};

use crate::story::*;

#[test]
fn a_new_address_costs_no_reconnect() {
    let mut story = Story::live(2, rtt(100));
    let address = story.world.new_address();
    story.world.actors[0].link().address = address;
    story.finish();
    let stats = story.client(0).stats();
    assert!(stats.reconnects == 0 && stats.longest_stall < ms(400), "{stats:?}");
}

#[test]
fn a_path_that_loses_big_datagrams_gets_small_ones() {
    for sender in [0, 1] {
        let mut story = Story::live(2, rtt(50));
        story.world.actors[0].link().conditions.max_datagram = Some(576);
        story.client_mut(sender).command(&padded(1, 5000)).unwrap();
        story.run_for(secs(30));
        story.finish();
        assert_eq!(story.commands(0, sender as u8), [1]);
        assert_eq!(story.client(0).stats().reconnects, 1);
    }
}

#[test]
fn after_its_own_stall_the_relay_slips_and_sends_no_burst() {
    let mut story = Story::live(2, rtt(50));
    story.run_for(secs(1));
    let before = story.closed();
    story.world.relay_frozen_until = story.world.now + secs(2);
    story.run_for(ms(2_010));
    assert_eq!((story.closed(), story.world.relay.counters().slips), (before + 1, 1));
    story.run_for(secs(10));
    assert_eq!(story.closed(), before + 601);
    story.finish();
}

#[test]
fn frames_do_not_drift_at_a_rate_that_does_not_divide_a_second() {
    let mut story = Story::new();
    story.join(player(0, 1).tick_rate(7), rtt(10));
    story.until(|world| world.relay.counters().frames == 1);
    story.world.actors[0].draw_at(10);
    story.run_for(secs(3600));
    assert_eq!(story.closed(), 1 + 7 * 3600);
    assert_eq!(story.presences(0, 0), [(0, Presence::Live)]);
}

#[test]
fn garbage_forgeries_and_recordings_are_counted_and_change_nothing() {
    let play = |is_attacked: bool| {
        let mut story = Story::live(2, rtt(40));
        let (mut rng, stranger) = (Rng::new(3, 3), story.world.new_address());
        for id in 0..200 {
            story.client_mut(0).command(&note(id)).unwrap();
            story.until(|world| world.actors[0].link().up.next_arrival() <= world.now + ms(19));
            let (now, address) = (story.world.now, story.world.actors[0].link().address);
            let real = story.world.actors[0].link().up.receive(now + ms(19)).unwrap();
            story.world.relay.handle(now, address, &real);
            if is_attacked {
                let mut altered = real.clone();
                altered[6 + rng.below(real.len() as u32 - 6) as usize] ^= 1;
                let noise: Vec<u8> = (0..rng.below(1500)).map(|_| rng.below(128) as u8).collect();
                for datagram in [&real, &altered, &noise] {
                    story.world.relay.handle(now, stranger, datagram);
                    story.world.actors[1].link().down.send(now, &rtt(0), datagram);
                }
            }
        }
        (story.finish(), story.world.relay.counters())
    };
    let ((calm, before), (attacked, after)) = (play(false), play(true));
    assert_eq!(calm, attacked);
    assert_eq!(after.duplicate - before.duplicate, 200);
    assert_eq!(after.unauthenticated - before.unauthenticated, 200);
    assert_eq!(after.malformed - before.malformed, 200);
}

#[test]
fn a_download_survives_loss_and_an_outage_and_equals_the_file() {
    let mut story = Story::live(1, rtt(10));
    (0..40).for_each(|id| story.client_mut(0).command(&padded(id, 8000)).unwrap());
    story.run_for(secs(25));
    story.finish();

    let mut fetch = |room: &str, cut: bool| {
        let wire = story.world.wire(lossy());
        let mut download = Download::new(wire.clone(), room, None).unwrap();
        let mut cut = cut;
        loop {
            story.run_for(ms(5));
            wire.state().now = story.world.now;
            if download.progress().0 > 100_000 && std::mem::take(&mut cut) {
                let address = story.world.new_address();
                wire.state().address = address;
                wire.state().cut_until(story.world.now + secs(2));
            }
            if let Some(result) = download.poll().transpose() {
                return result;
            }
        }
    };
    let (file, missing) = (fetch("room", true), fetch("other", false));
    assert_eq!(file.unwrap(), story.store.files()[0]);
    assert_eq!(missing, Err(Ending::Refused(Refusal::NoSuchMatch)));
}
