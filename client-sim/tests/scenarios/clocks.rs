//! Keeping time with the relay.

use crate::story::*;

/// How far the confirmed and the predicted timeline are from the relay's frame.
fn distances(story: &mut Story, client: usize) -> [f64; 2] {
    let (closed, updates) = (story.closed(), story.world.actors[client].updates);
    story.until(|world| world.actors[client].updates > updates);
    let view = story.client(client).view().unwrap();
    [view.confirmed.time, view.predicted.time].map(|time| time.to_f64() - f64::from(closed))
}

#[test]
fn a_clock_that_runs_1_percent_fast_or_slow_stays_within_2_frames_for_30_minutes() {
    let mut story = Story::new();
    for (index, rate) in [1.0, 0.99, 1.01].into_iter().enumerate() {
        story.join(player(index, 3).predict(30), rtt(100));
        story.world.actors[index].link().clock_rate = rate;
    }
    story.run_for(secs(5));
    for _ in 0..600 {
        story.run_for(secs(3));
        let [true_clock, slow, fast] = [0, 1, 2].map(|client| distances(&mut story, client));
        for (own, right) in [slow, fast].into_iter().flatten().zip(true_clock.iter().cycle()) {
            assert!((own - right).abs() <= 2.0, "{true_clock:?} {slow:?} {fast:?}");
        }
    }
}

#[test]
fn the_lead_follows_the_link_by_running_a_little_fast_or_slow() {
    let mut story = Story::new().filled_with(1, rtt(40), |join| join.predict(60));
    let mut delays = Vec::new();
    for round_trip in [40, 200, 40] {
        story.world.actors[0].link().conditions = rtt(round_trip);
        let mut last = None;
        story.watch(0, secs(20), |runner| {
            let time = runner.client.view().unwrap().predicted.time.to_f64();
            let step = last.replace(time).map_or(1.0, |last| time - last);
            assert!((0.94..1.06).contains(&step), "{step}");
        });
        delays.push(story.client(0).stats().confirm_delay.as_millis() - u128::from(round_trip));
    }
    assert!(delays.iter().all(|beyond_the_link| (20..70).contains(beyond_the_link)), "{delays:?}");
}

#[test]
fn inputs_get_through_at_a_round_trip_of_seconds() {
    let mut story = Story::live(1, rtt(3000));
    story.run_for(secs(10));
    story.hold(0, note(5));
    story.run_for(secs(5));
    assert!(story.frame_of(0, &Line::Held(Seat(0), 5)).is_some());
}

#[test]
fn the_stats_tell_of_the_link() {
    let mut story = Story::new().filled_with(2, rtt(120), |join| join.predict(60));
    story.world.actors[1].link().conditions = Conditions::new(120, 0, 20.0);
    story.run_for(secs(9));
    let [clean, lossy] = [0, 1].map(|client| story.client(client).stats());
    assert!((ms(120)..ms(140)).contains(&clean.round_trip.unwrap()));
    assert!(clean.loss == 0.0 && (0.14..0.3).contains(&lossy.loss), "{lossy:?}");
    assert!(clean.input_delay.is_zero() && lossy.confirm_delay > clean.confirm_delay + ms(50));
}

#[test]
fn the_stats_show_a_new_lag_or_jitter_within_a_second_and_no_delay_that_was_not_felt() {
    let mut story = Story::live(2, rtt(10));
    story.run_for(secs(9));
    assert!(story.client(0).stats().jitter < ms(3));
    story.world.actors[0].link().conditions = Conditions::new(210, 0, 0.0);
    story.run_for(secs(1));
    assert!((ms(210)..ms(240)).contains(&story.client(0).stats().last_round_trip.unwrap()));
    story.run_for(secs(2));
    assert!(story.client(0).stats().jitter < ms(3));
    story.world.actors[0].link().conditions = Conditions::new(210, 80, 0.0);
    story.run_for(secs(1));
    let jitter = story.client(0).stats().jitter;
    assert!((ms(20)..ms(160)).contains(&jitter), "{jitter:?}");

    story.world.actors[0].runner.client.suspend();
    story.run_for(secs(8));
    story.world.actors[0].runner.client.resume();
    for _ in 0..600 {
        story.run_for(ms(5));
        assert!(story.client(0).stats().input_delay < secs(1), "{:?}", story.client(0).status());
    }
    assert_eq!(story.client(0).status(), Status::Live);
}

#[test]
fn a_send_interval_saves_datagrams_and_keeps_inputs_on_time_and_the_picture_smooth() {
    let play = |interval| {
        let change = |join: Join| join.send_interval(interval).predict(60);
        let mut story = Story::new().filled_with(2, Conditions::new(100, 10, 2.0), change);
        story.run_for(secs(5));
        let (mut times, rollbacks) = (Vec::new(), story.client(0).stats().rollbacks);
        story.watch(0, secs(60), |runner| {
            runner.inputs[0] = note(times.len() as u32 / 2 % 200);
            times.push(runner.client.view().unwrap().confirmed.time);
        });
        let stalls = times.windows(2).filter(|pair| pair[0] == pair[1]).count();
        // The other player is idle, so only a late input of its own makes a guess wrong.
        let late = story.client(0).stats().rollbacks - rollbacks;
        assert!(stalls < 36 && late < 18, "{stalls} stalls and {late} late at {interval}");
        story.finish();
        let link = story.world.actors[0].link();
        (link.down.bytes, link.up.bytes)
    };
    let ((down, up), (down_by_3, up_by_3)) = (play(1), play(3));
    assert!(down_by_3 < down * 2 / 3 && up_by_3 < up * 2 / 3, "{down} {up} {down_by_3} {up_by_3}");
}

/// How long after now its last input was late, of those in the next 10 s.
fn last_late_input(story: &mut Story) -> Duration {
    let (began, mut last, mut rollbacks) =
        (story.world.now, story.world.now, story.stats(0).rollbacks);
    for id in 0..200 {
        story.hold(0, note(id));
        story.run_for(ms(50));
        if std::mem::replace(&mut rollbacks, story.stats(0).rollbacks) < rollbacks {
            last = story.world.now;
        }
    }
    last.since(began)
}

#[test]
fn a_lasting_change_of_the_round_trip_is_followed_within_seconds_in_both_directions() {
    let mut story = Story::new().filled_with(1, rtt(40), |join| join.predict(120));
    last_late_input(&mut story);
    story.world.actors[0].link().conditions = rtt(840);
    // A late input shows a round trip after it was sent.
    let late = last_late_input(&mut story);
    assert!(late > ms(840) && late < secs(3) + ms(840), "{late:?}");
    assert!(story.stats(0).round_trip.unwrap() >= ms(840));

    story.world.actors[0].link().conditions = rtt(40);
    story.run_for(secs(4));
    assert!(story.stats(0).confirm_delay < ms(150), "{:?}", story.stats(0));
    story.finish();
}

#[test]
fn a_single_spike_of_the_round_trip_adds_no_delay() {
    let mut story = Story::new().filled_with(1, rtt(40), |join| join.predict(120));
    last_late_input(&mut story);
    let usual = story.stats(0).confirm_delay;
    story.world.actors[0].link().conditions = rtt(440);
    story.run_for(ms(100));
    story.world.actors[0].link().conditions = rtt(40);
    story.run_for(secs(3));
    let delay = story.stats(0).confirm_delay;
    assert!(delay < usual + ms(40), "{usual:?} {delay:?}");
}

#[test]
fn time_in_which_the_process_was_frozen_does_not_use_up_its_patience() {
    let mut story = Story::live(2, rtt(40));
    story.cut(0, secs(10));
    story.run_for(secs(2));
    story.freeze(0, secs(40));
    story.run_for(secs(45));
    assert_eq!(story.status(0), Status::Live);
    story.finish();
}
