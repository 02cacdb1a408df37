//! Desyncs whose evidence and snapshot take longer to transfer than any timeout of a repair.

use std::ops::Range;

use framelock_protocol::limits::MAX_SNAPSHOT;

use crate::colony::{Build, Colony};
use crate::story::*;

const SOUND: Range<u32> = 0..0;
const WRONG: Range<u32> = 100..101;
const FINDING: &str = "in one of the frames from 60 to 119 (tanks[3].health: 70, expected 75)";
/// Over [`slow_links`], a transfer of this size takes over half a minute.
const BALLAST: u32 = 700_000;

fn playing(build: Build, wrong_in: &[Range<u32>]) -> Story<Colony> {
    Story::of(build).with_builds(wrong_in, |_, join| join.desync_memory(0))
}

fn of_size(ballast_bytes: u32) -> Build {
    Build { ballast_bytes, ..Build::default() }
}

/// The players who have the right state can upload it only slowly.
fn slow_links(wrong_in: &[Range<u32>]) -> Story<Colony> {
    let story = playing(of_size(BALLAST), wrong_in);
    for donor in
        story.world.actors.iter().zip(wrong_in).filter(|(_, it)| it.is_empty()).map(|it| it.0)
    {
        donor.link().conditions = Conditions { bytes_per_second: Some(24_000), ..rtt(40) };
    }
    story
}

#[track_caller]
fn until_repaired(story: &mut Story<Colony>, client: usize) {
    let is_repaired = story.world.run_until(secs(400), |world| {
        let runner = &world.actors[client].runner;
        assert!(!runner.has_ended(), "{:?} at frame {}", runner.client.status(), runner.frames());
        runner.client.desyncs().iter().any(|desync| desync.is_repaired)
    });
    assert!(is_repaired, "{:?}", story.desyncs(client));
}

fn findings(story: &Story<Colony>) -> Vec<String> {
    story.reports().iter().map(|report| report.finding.to_string()).collect()
}

#[test]
fn a_repeating_desync_in_a_state_of_the_largest_size_is_named_and_repaired() {
    let mut story = playing(of_size(MAX_SNAPSHOT as u32 - 1000), &[SOUND, SOUND, WRONG]);
    until_repaired(&mut story, 2);
    let size = story.client(2).view().unwrap().confirmed.simulation.save().unwrap().len();
    assert!((MAX_SNAPSHOT - 1000..=MAX_SNAPSHOT).contains(&size), "{size}");
    story.run_for(secs(3));
    let last = FrameNumber(story.closed() + 60);
    (0..3).for_each(|client| _ = story.world.actors[client].runner.until(last));
    story.until(|world| world.is_over());
    let results = [0, 2].map(|client| story.world.actors[client].runner.result().unwrap());
    assert_eq!((results[0], findings(&story)), (results[1], vec![FINDING.into()]));
}

#[test]
fn players_with_the_same_wrong_build_share_the_evidence_and_are_both_repaired() {
    let mut story = slow_links(&[SOUND, SOUND, SOUND, WRONG, WRONG]);
    [3, 4].into_iter().for_each(|client| until_repaired(&mut story, client));
    story.finish();
    assert_eq!(findings(&story), [FINDING; 2]);
}

#[test]
fn a_reconnect_during_the_wait_for_evidence_still_names_the_field() {
    let mut story = slow_links(&[SOUND, SOUND, WRONG]);
    story.run_for(secs(15));
    story.client_mut(2).suspend();
    story.run_for(ms(200));
    story.client_mut(2).resume();
    until_repaired(&mut story, 2);
    story.finish();
    let [finding] = findings(&story).try_into().unwrap();
    assert!(finding.ends_with("(tanks[3].health: 70, expected 75)"), "{finding}");
}

#[test]
fn a_client_that_keeps_diverging_is_removed_although_each_repair_takes_over_a_minute() {
    let mut story = slow_links(&[SOUND, SOUND, 100..u32::MAX]);
    story.world.run_until(secs(600), |world| world.actors[2].runner.has_ended());
    assert_eq!(story.status(2), Status::Ended(Ending::KeptDiverging));
    let repairs = story.client(2).desyncs().iter().filter(|desync| desync.is_repaired).count();
    assert_eq!(repairs, 3);
}

#[test]
fn a_client_whose_state_is_over_the_limit_cannot_be_repaired_and_is_removed() {
    let mut story = playing(of_size(MAX_SNAPSHOT as u32), &[SOUND, SOUND, WRONG]);
    assert_eq!(story.ending(2), Ending::KeptDiverging);
}

fn false_victory() -> Story<Colony> {
    let build = Build { wrongly_wins: true, ..of_size(1_500_000) };
    let mut story = playing(build, &[SOUND, SOUND, WRONG]);
    story.until_status(2, &Status::Leaving);
    story
}

#[test]
fn a_false_victory_waits_for_its_repair() {
    let mut story = false_victory();
    until_repaired(&mut story, 2);
    story.until_status(2, &Status::Live);
    story.finish();
}

#[test]
fn a_false_victory_does_not_wait_for_a_repair_from_players_who_have_left() {
    let mut story = false_victory();
    story.run_for(secs(2));
    (0..2).for_each(|client| story.client_mut(client).leave());
    let waited = secs(2) + story.until(|world| world.is_over());
    // The relay ends the wait, once the repair has stood still for 10 s.
    assert!((secs(10)..secs(13)).contains(&waited), "{waited:?}");
}
