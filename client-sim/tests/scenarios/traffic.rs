//! What a clean link and an idle player cost, and that the saving makes no loss worse.

use crate::story::*;

/// A room in which client 0 is idle and the two others change their input in every frame.
fn busy_for(story: &mut Story, length: Duration) {
    story.world.run_until(length, |world| {
        for actor in &mut world.actors[1..] {
            actor.runner.inputs[0] = note(actor.updates as u32 * 7919);
        }
        false
    });
}

/// The bytes that client 0 gets in 5 s, and the datagrams that it sends.
fn cost(story: &mut Story) -> (u64, usize) {
    let before = story.world.actors[0].link().down.bytes;
    story.world.actors[0].link().up.capture = Some(Vec::new());
    busy_for(story, secs(5));
    let mut link = story.world.actors[0].link();
    (link.down.bytes - before, link.up.capture.take().unwrap().len())
}

fn clean_story(mut story: Story) -> Story {
    story = story.filled(3, rtt(100));
    busy_for(&mut story, secs(60));
    story
}

#[test]
fn a_clean_link_gets_fewer_copies_and_its_idle_player_sends_less_until_a_loss() {
    let mut story = clean_story(Story::new());
    let (clean_bytes, clean_datagrams) = cost(&mut story);
    story.cut(0, ms(200));
    busy_for(&mut story, secs(11));
    let (usual_bytes, usual_datagrams) = cost(&mut story);
    assert!(clean_bytes * 100 < usual_bytes * 85, "{clean_bytes} and {usual_bytes}");
    assert!(
        clean_datagrams * 100 < usual_datagrams * 75,
        "{clean_datagrams} and {usual_datagrams}"
    );
    assert_eq!(story.presences(1, 0), [(0, Presence::Live)]);
    story.finish();
}

#[test]
fn the_first_loss_on_a_clean_link_costs_one_tick() {
    let mut story = clean_story(Story::new());
    story.world.actors[0].link().down.cut_until = story.world.now + ms(16);
    let mut most_behind = 0;
    story.world.run_until(secs(1), |world| {
        let received = |client: usize| world.actors[client].runner.client.stats().frames_received;
        most_behind = most_behind.max(received(1).since(received(0)));
        false
    });
    // One more for the clients' updates, which are not in step. Asking for the frame would take 6.
    assert!((1..=2).contains(&most_behind), "{most_behind}");
}

#[test]
fn an_idle_player_on_a_clean_link_stays_live_when_two_keepalives_are_lost() {
    let mut story = clean_story(Story::new());
    story.world.actors[0].link().up.cut_until = story.world.now + ms(300);
    story.run_for(secs(1));
    assert_eq!(story.presences(1, 0), [(0, Presence::Live)]);
}

#[test]
fn a_relay_with_a_short_silence_timeout_gets_the_usual_keepalives() {
    let mut story = Story::new();
    story.world.config.silence_timeout = ms(130);
    story.restart_relay(ms(0));
    let story = clean_story(story);
    assert_eq!(story.presences(1, 0), [(0, Presence::Live)]);
}
