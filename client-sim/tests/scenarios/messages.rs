//! Side messages.

use framelock::{Audience, MessageError};

use crate::story::*;

fn received(story: &Story, client: usize) -> Vec<String> {
    let messages = story.world.actors[client].runner.trace.iter().flat_map(|trace| &trace.messages);
    messages.map(|it| format!("{}: {}", it.name, String::from_utf8_lossy(&it.bytes))).collect()
}

#[test]
fn they_reach_all_a_team_or_a_seat_before_anything_ticks_and_are_not_logged() {
    let mut story = Story::new();
    for (index, team) in [0, 1, 0].into_iter().enumerate() {
        story.seat(player(index, 4).team(team), lossy());
    }
    let whispers = [Audience::Seat(Seat(1)), Audience::Seat(Seat(200))].map(|to| (to, "psst"));
    for (audience, text) in
        [(Audience::All, "hello"), (Audience::Team, "plan")].into_iter().chain(whispers)
    {
        story.client_mut(0).say(audience, text).unwrap();
    }
    story.run_for(secs(2));
    assert_eq!(story.closed(), 0);
    assert_eq!(received(&story, 0), ["p0: hello", "p0: plan"]);
    assert_eq!(received(&story, 1), ["p0: hello", "p0: psst"]);
    assert_eq!(received(&story, 2), received(&story, 0));

    story.until_status(0, &Status::Live);
    story.client_mut(1).say(Audience::All, "hello").unwrap();
    story.finish();
    assert_eq!(received(&story, 2).last().unwrap(), "p1: hello");
    assert!(!story.replay().bytes().windows(5).any(|bytes| bytes == b"hello"));
}

#[test]
fn a_talker_is_told_of_the_limits_and_all_that_it_was_allowed_arrives_in_order() {
    let mut story = Story::new();
    let early = story.join(player(0, 2), lossy());
    assert_eq!(story.client_mut(early).say(Audience::All, "hi"), Err(MessageError::NotConnected));
    story.seat(player(1, 2), lossy());
    story.until_status(0, &Status::Live);
    assert_eq!(
        story.client_mut(0).say(Audience::All, [0; 1025]),
        Err(MessageError::TooLarge(1025))
    );

    let mut sent = Vec::new();
    story.watch(0, secs(20), |runner| {
        let text = format!("{:1024}", sent.len());
        match runner.client.say(Audience::All, &text) {
            Ok(()) => sent.push(format!("p0: {text}")),
            Err(error) => assert_eq!(error, MessageError::TooFast),
        }
    });
    story.finish();
    assert!((36..=42).contains(&sent.len()) && received(&story, 1) == sent, "{}", sent.len());
}
