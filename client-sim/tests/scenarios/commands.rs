//! Held inputs, and commands that happen exactly once.

use framelock::CommandError;

use crate::story::*;

fn ids(count: u32) -> Vec<u32> {
    (0..count).collect()
}

#[test]
fn a_hundred_taps_are_a_hundred_commands_at_any_drawing_rate() {
    for fps in [144, 20] {
        let mut story = Story::live(2, lossy());
        story.world.actors[0].draw_at(fps);
        for id in 0..100 {
            story.client_mut(0).command(&note(id)).unwrap();
            story.run_for(ms(9));
        }
        story.finish();
        assert_eq!(story.commands(1, 0), ids(100), "{fps} fps");
        assert_eq!(story.client(0).stats().commands_applied, 100);
    }
}

#[test]
fn commands_land_once_and_in_order_while_the_delay_moves() {
    let mut story = Story::live(2, rtt(66));
    for (batch, frames_one_way) in [(0..60, 2), (60..140, 6), (140..200, 1)] {
        story.world.actors[0].link().conditions = rtt(33 * frames_one_way);
        for id in batch {
            story.client_mut(0).command(&note(id)).unwrap();
            story.run_for(ms(150));
        }
    }
    story.finish();
    assert_eq!(story.commands(1, 0), ids(200));
}

#[test]
fn a_backlog_after_a_stall_arrives_paced_and_holds_up_nobody() {
    let mut story = Story::live(3, rtt(100));
    story.freeze(0, secs(3));
    (0..400).for_each(|id| story.client_mut(0).command(&note(id)).unwrap());
    story.run_for(secs(5));
    story.finish();

    assert_eq!(story.commands(1, 0), ids(400));
    let landings = story.events(1).iter().filter(|event| matches!(event.what, Line::Command(..)));
    let frames: Vec<_> = landings.map(|event| event.frame).collect();
    let most_in_a_frame = frames.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap();
    assert!(most_in_a_frame <= 32, "{most_in_a_frame}");
    for other in [1, 2] {
        let stats = story.client(other).stats();
        assert!(stats.longest_stall < ms(35) && stats.reconnects == 0, "{stats:?}");
    }
}

#[test]
fn nothing_happens_when_frame_and_packet_numbers_pass_65536() {
    let mut story = Story::live(1, lossy());
    // An input that changes in every frame keeps the uplink's numbers rising too.
    story.world.actors[0].runner.play(Box::new(|view, commands| {
        let steps = view.confirmed.simulation.game().steps;
        if steps % 7 == 0 {
            commands.push(note(steps));
        }
        note(steps)
    }));
    story.world.actors[0].draw_at(120);
    story.run_for(secs(70_000 / 60));
    story.finish();

    let given = &story.world.actors[0].runner.trace.as_ref().unwrap().commands;
    assert!(given.last().unwrap().1.id > 69_000);
    assert_eq!(story.commands(0, 0), given.iter().map(|(_, note)| note.id).collect::<Vec<_>>());
    assert_eq!(story.client(0).stats().reconnects, 0);
}

#[test]
fn large_and_small_commands_keep_one_order_across_a_reconnect() {
    let mut story = Story::live(2, Conditions::new(100, 20, 15.0));
    for id in 0..60 {
        story.client_mut(0).command(&padded(id, [0, 8000, 3, 300][id as usize % 4])).unwrap();
        story.run_for(ms(50));
        if id == 30 {
            story.cut(0, secs(11));
        }
    }
    story.run_for(secs(25));
    story.finish();
    assert_eq!(story.commands(1, 0), ids(60));
    assert_eq!(story.client(0).stats().reconnects, 1);
}

#[test]
fn commands_over_a_frames_budget_spill_fairly_into_the_next() {
    let mut story = Story::live(16, rtt(20));
    for client in 0..16 {
        (0..4).for_each(|id| story.client_mut(client).command(&padded(id, 200)).unwrap());
    }
    story.finish();

    let landings: Vec<_> =
        story.events(0).iter().filter(|it| matches!(it.what, Line::Command(..))).collect();
    assert!(landings.chunk_by(|a, b| a.frame == b.frame).all(|frame| frame.len() <= 4));
    assert!((0..16).all(|seat| story.commands(0, seat) == ids(4)));
    let last_first = landings.iter().rposition(|it| matches!(it.what, Line::Command(_, 0, _)));
    assert!(last_first.unwrap() < 48, "a seat waited for the others to finish");
}

#[test]
fn a_command_past_a_limit_is_refused_and_one_just_inside_lands() {
    let mut story = Story::live(1, rtt(20));
    // The id and the length take 4 bytes.
    assert_eq!(story.client_mut(0).command(&padded(0, 8189)), Err(CommandError::TooLarge(8193)));
    story.client_mut(0).command(&padded(0, 8188)).unwrap();
    (1..1024).for_each(|id| story.client_mut(0).command(&note(id)).unwrap());
    assert_eq!(story.client_mut(0).command(&note(1024)), Err(CommandError::QueueFull));
    story.run_for(secs(3));
    story.finish();
    assert_eq!(story.commands(0, 0), ids(1024));
    assert_eq!(story.client_mut(0).command(&note(0)), Err(CommandError::NotPlaying));
}

#[test]
fn an_input_of_64_bytes_works_and_one_of_65_names_the_limit() {
    let mut story = Story::live(1, rtt(20));
    story.hold(0, padded(5, 62));
    story.run_for(secs(1));
    assert!(story.frame_of(0, &Line::Held(Seat(0), 5)).is_some());
    story.hold(0, padded(6, 63));
    assert_eq!(story.ending(0).to_string(), "the input is 65 bytes long; the limit is 64");
}

#[test]
fn a_late_input_is_repeated_and_then_turns_neutral_and_a_command_is_not_repeated() {
    let mut story = Story::live(2, rtt(40));
    story.hold(0, note(9));
    story.run_for(secs(1));
    story.client_mut(0).command(&note(1)).unwrap();
    story.run_for(ms(40));
    let cut_at = story.closed();
    story.cut(0, secs(2));
    story.run_for(secs(4));

    let neutral_at = story.frame_of(1, &Line::Held(Seat(0), 0)).unwrap();
    assert!((cut_at + 28..cut_at + 36).contains(&neutral_at), "{cut_at} {neutral_at}");
    assert_eq!(story.presences(1, 0)[1], (neutral_at, Presence::Silent));
    let held = story.events(1).iter().filter(|event| event.what == Line::Held(Seat(0), 9));
    assert_eq!(held.count(), 2, "it holds again once it is heard again");
    assert_eq!(story.commands(1, 0), [1]);
}

#[test]
fn an_idle_client_speaks_rarely_and_never_looks_silent() {
    let mut story = Story::live(2, Conditions::new(100, 20, 5.0));
    story.run_for(secs(60));
    assert_eq!(story.presences(1, 0), [(0, Presence::Live)]);
    assert!(story.world.actors[0].link().up.bytes < 60 * 700);
}

#[test]
fn leaving_waits_for_the_last_commands() {
    let mut story = Story::live(2, lossy());
    (0..50).for_each(|id| story.client_mut(0).command(&note(id)).unwrap());
    story.client_mut(0).leave();
    assert_eq!(story.ending(0), Ending::Left);
    story.finish();
    assert_eq!(story.commands(1, 0), ids(50));
}

#[test]
fn a_command_given_before_a_long_outage_lands_although_the_last_frame_has_passed() {
    let mut story = Story::live(2, rtt(200));
    story.cut(0, secs(12));
    story.client_mut(0).command(&padded(1, 2000)).unwrap();
    story.finish();
    assert_eq!(story.client(0).stats().commands_applied, 1);
}

#[test]
fn a_command_that_could_not_land_before_the_leave_is_refused() {
    let mut story = Story::live(1, rtt(400));
    story.client_mut(0).leave_at(FrameNumber(300));
    let mut taken = Vec::new();
    story.watch(0, secs(8), |runner| {
        let id = taken.len() as u32;
        taken.extend(runner.client.command(&note(id)).map(|()| id));
    });
    assert_eq!(story.client(0).stats().commands_applied as usize, taken.len());
    assert!(taken.len() > 250 && taken.len() < 290, "{}", taken.len());
}

#[test]
fn rapid_fire_over_a_long_lossy_link_is_never_held_up_by_a_resend() {
    let mut story = Story::live(1, Conditions::new(500, 0, 5.0));
    story.run_for(secs(5));
    for id in 0..600 {
        story.client_mut(0).command(&padded(id, 25)).unwrap();
        story.run_for(ms(50));
    }
    story.finish();
    for event in story.events(0) {
        if let Line::Command(_, id, sight) = event.what {
            assert!(event.frame.since(sight.others.frame()) < 45, "command {id}");
        }
    }
}

#[test]
fn a_client_that_was_frozen_past_its_last_frame_takes_no_command_that_cannot_land() {
    let mut story = Story::live(2, rtt(50));
    let last = FrameNumber(story.closed() + 300);
    (0..2).for_each(|client| story.client_mut(client).leave_at(last));
    story.run_for(secs(1));
    story.freeze(0, secs(6));
    story.run_for(ms(6020));
    assert!(story.frames(0) < last.0);
    assert_eq!(story.client_mut(0).command(&note(1)), Err(framelock::CommandError::NotPlaying));
}
