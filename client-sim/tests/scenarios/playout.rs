//! Fixed logic frames under any drawing rate.

use framelock::math::Fixed;

use crate::story::*;

/// The drawn time, in frames, at each of a client's drawn frames for `length`.
fn drawn_times(story: &mut Story, client: usize, length: Duration) -> Vec<f64> {
    let mut times = Vec::new();
    story.watch(client, length, |runner| {
        let drawn = runner.client.view().unwrap().confirmed;
        assert_eq!(drawn.previous.steps + 1, drawn.current.steps);
        assert!(drawn.alpha > Fixed::ZERO && drawn.alpha <= Fixed::ONE);
        assert_eq!(f64::from(drawn.previous.steps) + drawn.alpha.to_f64(), drawn.time.to_f64());
        times.push(drawn.time.to_f64());
    });
    times
}

#[test]
fn drawn_time_flows_evenly_at_any_drawing_rate_although_frames_arrive_unevenly() {
    for fps in [20, 60, 144] {
        let mut story = Story::live(1, Conditions::new(100, 20, 0.0));
        story.world.actors[0].draw_at(fps);
        story.run_for(secs(5));
        let times = drawn_times(&mut story, 0, secs(30));
        let even = 60.0 / f64::from(fps);
        for step in times.windows(2).map(|pair| pair[1] - pair[0]) {
            assert!((step / even - 1.0).abs() < 0.07, "a step of {step} frames at {fps} fps");
        }
    }
}

#[test]
fn the_buffer_grows_with_the_jitter_and_shrinks_again() {
    let mut story = Story::live(1, rtt(200));
    let mut lag_with = |jitter| {
        story.world.actors[0].link().conditions = Conditions::new(200, jitter, 0.0);
        story.run_for(secs(20));
        story.closed() - story.frames(0)
    };
    let [calm, rough, calm_again] = [0, 150, 0].map(&mut lag_with);
    assert!((6..=9).contains(&calm), "{calm}");
    assert!(rough >= calm + 2 && calm_again <= calm + 1, "{calm} {rough} {calm_again}");
}

#[test]
fn a_command_is_stamped_with_the_time_that_was_drawn() {
    let mut story = Story::live(1, lossy());
    story.run_for(secs(2));
    let drawn = story.client(0).view().unwrap().confirmed.time;
    story.client_mut(0).command(&note(1)).unwrap();
    story.finish();
    let stamped = Line::Command(Seat(0), 1, framelock::Sight::at(drawn));
    assert!(story.frame_of(0, &stamped) > Some(drawn.frame().0 + 6));
}
