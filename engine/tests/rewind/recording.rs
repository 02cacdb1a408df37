use framelock::rewind::MAX_FRAMES;

use super::*;

fn frames<const BOXES: usize>(history: &History<BOXES>) -> Vec<u32> {
    history.recorded().map(|(frame, _)| frame.0).collect()
}

#[test]
fn a_turn_from_359_to_1_degree_passes_through_0() {
    let facing =
        |degrees| [Pose::new(Vec3::ZERO, Rotation::from_yaw(Angle::from_degrees(degrees)))];
    // The second pair straddles the yaw at which a quaternion changes its sign.
    for (from, to) in [(359, 1), (179, 181)] {
        let mut history = History::new([SMALL]);
        history.record(FrameNumber(0), facing(from));
        history.record(FrameNumber(1), facing(to));
        for fraction in 0..=255 {
            let [pose] = history.poses_at(time(0, fraction)).unwrap();
            let turned = Angle::from_degrees(2) * Fixed::from_ratio(fraction.into(), 256);
            let error = pose.rotation.yaw().distance(Angle::from_degrees(from) + turned);
            assert!(error.to_degrees() < Fixed::from_ratio(1, 100), "off by {error}");
        }
    }
}

#[test]
fn no_box_exists_between_the_ends_of_a_teleport() {
    let mut history = runner(5);
    history.teleport();
    history.record(FrameNumber(6), [lane(100)]);
    history.record(FrameNumber(7), [lane(102)]);

    for fraction in 0..=255 {
        let shot = |x| Shot::new(across(x), time(5, fraction), FrameNumber(7));
        assert_eq!(verdict(shot(5), &history), Ok(()));
        assert!((6..=100).all(|x| verdict(shot(x), &history) == Err(Miss::NothingInPath)));
    }
    assert_eq!(center_at(&history, time(4, 128)), Some(lane(4).center + Vec3::X / 2));
    assert_eq!(center_at(&history, time(6, 0)), Some(lane(100).center));
    assert_eq!(center_at(&history, time(6, 128)), Some(lane(101).center));
}

#[test]
fn a_shot_at_the_old_life_does_not_hurt_the_new() {
    let mut history = runner(20);
    let shot = |seen| Shot::new(across(20), seen, FrameNumber(21));
    assert_eq!(verdict(shot(time(20, 0)), &history), Ok(()));

    history.clear();
    assert_eq!(verdict(shot(time(20, 0)), &history), Err(Miss::NothingInPath));

    history.record(FrameNumber(21), [lane(20)]);
    assert_eq!(verdict(shot(time(20, 0)), &history), Err(Miss::NothingInPath));
    assert_eq!(verdict(shot(time(20, 255)), &history), Err(Miss::NothingInPath));
    assert_eq!(verdict(shot(time(21, 0)), &history), Ok(()));
}

#[test]
fn a_full_history_forgets_its_oldest_frame() {
    assert_eq!(frames(&runner(200)), Vec::from_iter(137..=200));
    for (asked, kept) in [(0, 1), (5, 5), (u32::MAX, MAX_FRAMES)] {
        let mut history = History::with_frames([SMALL], asked);
        (0..2000).for_each(|frame| history.record(FrameNumber(frame), [lane(frame)]));
        assert_eq!(frames(&history), Vec::from_iter(2000 - kept..2000));
        assert!(history.recorded().all(|(frame, [solid])| solid.center == lane(frame.0).center));
    }
}

#[test]
fn nothing_is_guessed_past_the_newest_frame() {
    assert_eq!(center_at(&runner(5), time(5, 0)), Some(lane(5).center));
    assert_eq!(center_at(&runner(5), time(5, 1)), None);
}

#[test]
fn repeating_a_frame_replaces_it_and_drops_those_after_it() {
    let mut history = runner(5);
    history.record(FrameNumber(3), [lane(40)]);
    assert_eq!(frames(&history), [0, 1, 2, 3]);
    assert_eq!(center_at(&history, time(2, 128)), Some(lane(21).center));
}

#[test]
fn a_teleport_outlasts_a_repeated_frame() {
    let mut history = runner(5);
    history.teleport();
    history.record(FrameNumber(5), [lane(100)]);
    assert_eq!(center_at(&history, time(4, 128)), Some(lane(4).center));
}

#[test]
fn skipping_a_frame_forgets_all_before_the_gap() {
    let mut history = runner(5);
    history.record(FrameNumber(7), [lane(7)]);
    assert_eq!(frames(&history), [7]);
    history.record(FrameNumber(2), [lane(2)]);
    assert_eq!(frames(&history), [2]);
}

#[test]
fn a_center_beyond_the_range_is_kept_at_its_edge() {
    let far = Pose::new(Vec3::new(Fixed::MIN, Fixed::MAX, Fixed::ZERO), Rotation::IDENTITY);
    let edge = Fixed::from_int(1 << 21);
    let kept = Vec3::new(-edge, edge - Fixed::from_ratio(1, 1024), Fixed::ZERO);
    assert_eq!(far.blend(far, 0).center, kept);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_recorded_pose_keeps_its_stated_precision(seed: u64) {
        let pose = random_pose(&mut Rng::new(seed, 0), 2_000_000);
        let kept = pose.blend(pose, 0);
        let Vec3 { x, y, z } = kept.center - pose.center;
        prop_assert!([x, y, z].iter().all(|error| error.abs() <= Fixed::from_ratio(1, 2048)));
        for axis in [Vec3::X, Vec3::Y, Vec3::Z] {
            let error = kept.rotation.rotate(axis).distance(pose.rotation.rotate(axis));
            prop_assert!(error.to_f64().to_degrees() <= 0.01);
        }
    }

    #[test]
    fn what_a_renderer_blends_is_what_is_judged(seed: u64, fraction: u8) {
        let rng = &mut Rng::new(seed, 0);
        let (before, after) = (random_pose(rng, 100), random_pose(rng, 100));
        let mut history = History::new([SMALL]);
        history.record(FrameNumber(8), [before]);
        history.record(FrameNumber(9), [after]);

        let drawn = before.blend(after, fraction);
        let near_corner = drawn.transform(SMALL * Fixed::from_ratio(999, 1000));
        let eye = random_point(rng, 2000);
        let shot = Shot::new(Ray::new(eye, near_corner - eye), time(8, fraction), FrameNumber(9));
        let judged = shot.trace([((), &history)]).result.unwrap().rewound;
        prop_assert_eq!(Pose::new(judged.center, judged.rotation), drawn);
    }
}
