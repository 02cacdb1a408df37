//! Showing the last seconds again while the match goes on.

use crate::story::*;

fn length(story: &Story, client: usize, wanted: Duration) -> Option<u32> {
    let frames = story.client(client).instant_replay(wanted)?.frames();
    Some(frames.end.since(frames.start))
}

#[test]
fn it_shows_what_happened_from_any_seat_at_any_speed_in_a_room_that_refuses_downloads() {
    let delayed = |join: Join| join.spectator_delay(secs(60)).predict(20);
    let mut story = Story::new().filled_with(2, lossy(), delayed);
    for id in 0..100 {
        story.client_mut(1).command(&note(id)).unwrap();
        story.run_for(ms(100));
    }
    let (end, hash) =
        (story.frames(0), story.client(0).view().unwrap().confirmed.simulation.hash());
    let mut replay = story.client(0).instant_replay(secs(5)).unwrap();
    assert_eq!(
        (replay.frames().start.0, replay.frames().end.0, replay.view().seat),
        (end - 300, end, Seat(0))
    );
    let lived = story.events(0).iter().filter(|it| it.frame.0 >= end - 300);
    let lived: Vec<_> = lived.cloned().collect();

    replay.set_seat(Seat(1));
    replay.set_speed(0.5);
    let (mut shown, mut updates) = (Vec::new(), 0);
    while !replay.is_over() {
        let before = replay.view().own().time;
        shown.extend_from_slice(replay.update(ms(10)));
        assert!(replay.view().own().time >= before && replay.view().seat == Seat(1));
        story.run_for(ms(10));
        updates += 1;
    }
    assert!((999..=1001).contains(&updates) && story.frames(0) > end + 590, "{updates}");
    assert!(shown == lived && shown.len() > 40);
    assert_eq!(replay.view().confirmed.simulation.hash(), hash);

    for (to, at) in [(end - 100, end - 100), (0, end - 300), (u32::MAX, end)] {
        replay.seek(FrameNumber(to));
        assert_eq!((replay.view().own().current.steps, replay.is_over()), (at, at == end));
    }
    story.finish();
}

#[test]
fn it_is_as_long_as_the_client_keeps_and_no_longer() {
    let mut story = Story::new();
    story.seat(player(0, 3).desync_memory(0), rtt(40));
    story.seat(player(1, 3).instant_replay(secs(30)), rtt(40));
    story.seat(player(2, 3).instant_replay(Duration::MAX), rtt(40));
    assert_eq!(length(&story, 0, secs(5)), None);
    story.run_to_frame(100 * 60 + 30);
    let seconds = |client, wanted| length(&story, client, wanted).unwrap() / 60;
    assert_eq!([0, 1, 2].map(|client| seconds(client, Duration::MAX)), [7, 30, 60]);
    assert_eq!([0, 1, 2].map(|client| seconds(client, secs(5))), [5; 3]);
}

#[test]
fn a_state_that_was_wrong_is_not_shown_after_its_repair() {
    let mut story = Story::live(3, rtt(40));
    story.plant_desync(0, 100, |it| it.steps += 1000);
    story.run_until(|it| it.client(0).desyncs().last().is_some_and(|it| it.is_repaired));
    story.run_for(secs(1));
    let mut replay = story.client(0).instant_replay(secs(7)).unwrap();
    while !replay.is_over() {
        replay.update(ms(20));
        assert!(replay.view().own().current.steps < 1000);
    }
}

#[test]
fn local_play_has_it_too_and_a_watched_replay_does_not() {
    let mut client = Client::<Ledger>::local(player(0, 1).tick_rate(144), 0).unwrap();
    while client.update(&note(3)).stats.frames_received.0 < 20 {
        std::thread::sleep(ms(2));
    }
    let mut replay = client.instant_replay(secs(5)).unwrap();
    assert!(replay.update(secs(5)).iter().any(|it| it.what == Line::Held(Seat(0), 3)));
    let hashes = [replay.view(), client.view().unwrap()].map(|it| it.confirmed.simulation.hash());
    assert_eq!(hashes[0], hashes[1]);
    let watcher = Client::<Ledger>::replay(&client.recording().unwrap(), 0).unwrap();
    assert!(watcher.instant_replay(secs(5)).is_none());
}
