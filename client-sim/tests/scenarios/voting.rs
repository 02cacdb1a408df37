//! Who is right when states differ, under each rule, and what the log says of the outcome.

use std::ops::Range;

use framelock::Voting;

use crate::colony::{Colony, hurt};
use crate::story::*;

const SOUND: Range<u32> = 0..0;
const WRONG: Range<u32> = 100..101;

/// Someone wins. Returns what the log says: why it ended, and the health that is the score.
fn play_out(story: &mut Story<Colony>) -> (EndReason, Option<i64>) {
    story.until_frame(400);
    story.client_mut(0).command(&()).unwrap();
    story.until(|world| world.is_over());
    story.run_for(secs(31));
    let replay = story.replay();
    (replay.end_reason().unwrap(), replay.outcome().map(|outcome| outcome.scores[0]))
}

fn repaired(story: &Story<Colony>) -> Vec<usize> {
    let is_repaired = |&it: &usize| story.desyncs(it).iter().any(|it| it.ends_with("), repaired"));
    (0..story.world.actors.len()).filter(is_repaired).collect()
}

fn with_referee(builds: &[Range<u32>], voting: Voting) -> Story<Colony> {
    let mut story = Story::of_builds(builds, |_, join| join.voting(voting));
    story.join(Join::new("room", "referee").referee(), rtt(10));
    story
}

#[test]
fn the_majority_decides_by_default_even_if_it_is_wrong() {
    let mut story = Story::of_builds(&[WRONG, WRONG, SOUND], |_, join| join);
    assert_eq!((play_out(&mut story), repaired(&story)), ((EndReason::Agreed, Some(70)), vec![2]));
    // Running the frames shows it up, although the keyframes agree with the forged state.
    let mut playback = story.replay().play::<Colony>(story.assets.clone()).unwrap();
    let error = std::iter::repeat_with(|| playback.step()).find_map(Result::err).unwrap();
    assert!(error.to_string().starts_with("the state at frame 120 hashes to"), "{error}");
}

#[test]
fn under_the_teams_rule_one_team_cannot_outvote_the_other() {
    let teams = |index: usize, join: Join| join.voting(Voting::Teams).team(u8::from(index > 2));
    let mut story = Story::of_builds(&[WRONG, WRONG, WRONG, SOUND, SOUND], teams);
    assert_eq!((play_out(&mut story), repaired(&story)), ((EndReason::Disputed, None), vec![]));

    let mut story = Story::of_builds(&[SOUND, SOUND, SOUND, WRONG, SOUND], teams);
    assert_eq!((play_out(&mut story), repaired(&story)), ((EndReason::Agreed, Some(75)), vec![3]));
}

#[test]
fn a_referee_wins_against_every_player_under_every_rule() {
    for voting in [Voting::Majority, Voting::Teams, Voting::Referee] {
        let mut story = with_referee(&[WRONG, WRONG], voting);
        let expected = ((EndReason::Refereed, Some(75)), vec![0, 1]);
        assert_eq!((play_out(&mut story), repaired(&story)), expected);
        assert!(story.reports().iter().all(|it| it.finding.frame.0 == 100 && it.is_at_fault));
    }
}

#[test]
fn under_the_referee_rule_the_players_alone_settle_nothing() {
    let mut story = Story::of_builds(&[SOUND, SOUND], |_, join| join.voting(Voting::Referee));
    assert_eq!(play_out(&mut story), (EndReason::Disputed, None));
    assert!(
        story
            .records(|it| matches!(it, Record::Hash(_) | Record::Keyframe(..)).then_some(()))
            .is_empty()
    );
    assert!(story.reports().is_empty());
}

#[test]
fn a_referee_that_comes_late_takes_no_players_snapshot() {
    let mut story = Story::of_builds(&[WRONG, WRONG], |_, join| join);
    story.until_frame(2000);
    let referee = story.join(Join::new("room", "referee").referee(), rtt(10));
    story.run_for(secs(5));
    assert_eq!(story.stats(referee).simulated_from, FrameNumber(0));
    assert_eq!(
        (play_out(&mut story), repaired(&story)),
        ((EndReason::Refereed, Some(75)), vec![0, 1])
    );
}

#[test]
fn a_referee_may_create_the_room_and_a_second_one_is_refused() {
    let mut story = Story::colony(0);
    story.join(Join::new("room", "referee").referee().seats(1).tick_rate(20), rtt(10));
    story.run_for(secs(40));
    let [player, second] =
        [player(0, 5), Join::new("room", "other").referee()].map(|it| story.join(it, rtt(10)));
    assert_eq!(story.ending(second), Ending::Refused(Refusal::NoMoreReferees));
    story.until_status(player, &Status::Live);
    assert_eq!(story.client(player).header().unwrap().settings.tick_rate.hz(), 20);
    story.finish();
}

#[test]
fn in_a_room_of_two_the_one_whose_fault_was_passing_finds_that_out_and_concedes() {
    for faulty in [0, 1] {
        let mut story = Story::of_builds(&[SOUND, SOUND], |_, join| join);
        story.client_mut(faulty).plant_desync(FrameNumber(100), hurt);
        assert_eq!(
            (play_out(&mut story), repaired(&story)),
            ((EndReason::Agreed, Some(75)), vec![faulty])
        );
        assert_eq!((story.reports().len(), story.desyncs(1 - faulty).len()), (1, 0));
    }
}

#[test]
fn a_room_of_two_that_really_disagrees_reports_both_sides_plays_on_and_is_marked_disputed() {
    let mut story = Story::of_builds(&[SOUND, WRONG], |_, join| join);
    assert_eq!(play_out(&mut story), (EndReason::Disputed, None));
    for (client, values) in [(0, "75, expected 70"), (1, "70, expected 75")] {
        let expected = format!("a desync in frame 100 (tanks[3].health: {values}), not repaired");
        assert_eq!(story.desyncs(client), [expected]);
    }
    assert_eq!(story.reports().iter().map(|it| it.is_at_fault).collect::<Vec<_>>(), [false; 2]);
}

#[test]
fn a_dispute_outlasts_its_losers_leaving_and_a_restart_of_the_relay() {
    let mut story = Story::of_builds(&[WRONG, SOUND], |_, join| join);
    story.until_frame(300);
    story.client_mut(1).leave();
    story.ending(1);
    story.restart_relay(ms(100));
    assert_eq!(play_out(&mut story), (EndReason::Disputed, None));
}

#[test]
fn the_host_settles_a_room_of_two() {
    let mut story = Story::colony(0);
    story.world.config.host = Some(("room".into(), "p0".into()));
    story.restart_relay(ms(0));
    let mut story = story.with_builds(&[SOUND, WRONG], |_, join| join);
    assert_eq!((play_out(&mut story), repaired(&story)), ((EndReason::Agreed, Some(75)), vec![1]));
}

#[test]
fn one_who_desyncs_just_after_a_restart_of_the_relay_can_still_concede() {
    let mut story = Story::of_builds(&[SOUND, SOUND], |_, join| join);
    story.until_frame(600);
    story.restart_relay(ms(100));
    let frame = FrameNumber(story.closed());
    story.client_mut(1).plant_desync(frame, hurt);
    story.run_for(secs(5));
    assert_eq!((play_out(&mut story), repaired(&story)), ((EndReason::Agreed, Some(75)), vec![1]));
}

#[test]
fn one_who_left_in_a_dispute_loses_it_once_a_majority_agrees_without_them() {
    let mut story = Story::of_builds(&[SOUND, WRONG, SOUND], |_, join| join);
    story.until_frame(60);
    story.freeze(2, secs(7));
    story.until(|world| world.counters().desyncs == 2);
    story.crash(1);
    story.run_for(secs(15));
    assert_eq!(play_out(&mut story), (EndReason::Agreed, Some(75)));

    let mut story = Story::of_builds(&[SOUND, WRONG, SOUND, WRONG], |_, join| join);
    story.until(|world| world.counters().desyncs == 4);
    [1, 3].iter().for_each(|&client| story.client_mut(client).leave());
    story.run_for(secs(15));
    assert_eq!(play_out(&mut story), (EndReason::Disputed, None));
}

#[test]
fn a_result_waits_for_a_referee_that_is_cut_off_at_the_end() {
    for is_restarted in [false, true] {
        let mut story = with_referee(&[SOUND, SOUND], Voting::Referee);
        story.until_frame(390);
        story.cut(2, secs(15));
        if is_restarted {
            story.restart_relay(ms(100));
        }
        assert_eq!(play_out(&mut story), (EndReason::Refereed, Some(75)));
    }
}
