//! Narrow links: bulk data shares them with live frames, and wastes little.

use framelock_sim::internals::{download, link};

use crate::story::*;

#[test]
fn a_download_wastes_little_and_fills_links_from_narrow_to_long() {
    for (kilobits, queue, round_trip) in
        [(64, 50, 400), (64, 2000, 1500), (512, 250, 20), (4000, 50, 400), (4000, 2000, 100)]
    {
        let it = download(link(kilobits, queue, round_trip), 1.0).unwrap();
        assert!(
            it.overhead <= 1.3 && it.utilization >= 70.0,
            "{kilobits} {queue} {round_trip} {it:?}"
        );
    }
}

#[test]
fn a_long_fast_path_gets_more_than_128_segments_in_a_round_trip() {
    let it = download(link(20_000, 250, 400), 0.5).unwrap();
    assert!(it.utilization >= 70.0, "{it:?}");
}

/// A match in which seat 0 gives about 1 KB of commands a second.
fn play_on(story: &mut Story, length: Duration, mut done: impl FnMut(&Story) -> bool) -> Duration {
    let began = story.world.now;
    while story.world.now.since(began) < length && !done(story) {
        let id = story.closed();
        story.client_mut(0).command(&padded(id, 80)).unwrap();
        story.run_for(ms(100));
    }
    story.world.now.since(began)
}

#[test]
fn a_crashed_player_rejoins_over_64_kilobits_without_a_flood() {
    let mut story = Story::new().filled_with(2, rtt(40), |join| join.tick_rate(20));
    play_on(&mut story, secs(20), |_| false);
    story.crash(1);
    let before = story.world.actors[0].link().down.bytes;
    let backlog = story.store.files()[0].len() as u64;
    let back = story.join(player(1, 2).without_snapshots(), link(64, 250, 100));
    let took = play_on(&mut story, secs(60), |story| story.status(back) == Status::Live);
    let live = story.world.actors[0].link().down.bytes - before;
    let sent = story.world.actors[back].link().down.bytes;
    assert!(backlog > 19_000 && took <= secs(6), "{backlog} bytes in {took:?}");
    assert!(sent * 10 <= (backlog + live) * 13, "{sent} for {backlog} and {live}");
    story.finish();
}

#[test]
fn a_long_rejoin_fills_a_fast_link_with_a_short_queue() {
    let mut story = Story::live(1, rtt(10));
    (0..375).for_each(|id| story.client_mut(0).command(&padded(id, 8000)).unwrap());
    story.until(|world| world.actors[0].runner.client.stats().commands_applied >= 200);
    story.until(|world| world.actors[0].runner.client.stats().commands_applied == 375);
    story.crash(0);
    let back = story.join(player(0, 1).without_snapshots(), link(20_000, 50, 100));
    // Three round trips to get in, ten to find the rate, and 3 MB at 70 % of it.
    let took = story.until_status(back, &Status::Live);
    let sent = story.world.actors[back].link().down.bytes;
    assert!(took < ms(1300 + 1715) && sent < 3_900_000, "{sent} bytes in {took:?}");
}

#[test]
fn live_frames_are_hardly_delayed_by_bulk_in_a_deep_queue() {
    let mut story = Story::live(2, rtt(40));
    story.world.actors[1].link().conditions = link(512, 2000, 40);
    story.run_for(secs(3));
    (0..30).for_each(|id| story.client_mut(1).command(&padded(id, 8000)).unwrap());
    let mut longest = Duration::ZERO;
    story.world.run_until(secs(15), |world| {
        longest = longest.max(world.actors[1].link().up.queued(world.now));
        false
    });
    assert!(longest < ms(200), "{longest:?}");
    story.finish();
    assert_eq!(story.commands(0, 1), (0..30).collect::<Vec<_>>());
}

#[test]
fn redundancy_backs_off_when_the_link_itself_is_full() {
    let mut story = Story::live(6, rtt(60));
    let busy_for = |story: &mut Story, length| {
        story.world.run_until(length, |world| {
            for actor in &mut world.actors[1..] {
                actor.runner.inputs[0] = note(actor.updates as u32 * 7919);
            }
            false
        });
    };
    // Three copies just overflow this link, and two fit.
    busy_for(&mut story, secs(3));
    let before = story.world.actors[0].link().down.bytes;
    busy_for(&mut story, secs(1));
    let needed = story.world.actors[0].link().down.bytes - before + 60 * 28;
    story.world.actors[0].link().conditions = link(needed as u32 * 9 / 10 / 125, 250, 60);
    busy_for(&mut story, secs(8));
    let mut most_behind = 0;
    for _ in 0..30 {
        busy_for(&mut story, ms(100));
        most_behind = most_behind.max(story.closed() - story.stats(0).frames_received.0);
    }
    assert!(most_behind <= 8, "{most_behind}");
    story.finish();
}

#[test]
fn loss_in_bursts_has_the_stated_rate_and_length() {
    let conditions = Conditions { loss_burst: Some(8.0), ..Conditions::new(0, 0, 10.0) };
    let mut path = framelock_sim::internals::Path::new(framelock::Rng::new(1, 1));
    let now = framelock::transport::Time::ZERO;
    let lost: Vec<bool> = (0..200_000)
        .map(|_| {
            path.send(now, &conditions, &[0]);
            path.receive(now).is_none()
        })
        .collect();
    let total = lost.iter().filter(|&&it| it).count();
    let bursts = lost.windows(2).filter(|pair| *pair == [false, true]).count();
    assert!(
        (18_500..21_500).contains(&total) && (7..=8).contains(&(total / bursts)),
        "{total} {bursts}"
    );
}
