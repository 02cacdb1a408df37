use super::*;

const NOW: FrameNumber = FrameNumber(100);

/// Two boxes that stand at these distances along the ray `across(0)`, in the current state only.
fn standing(distances: [i32; 2]) -> History<2> {
    let mut history = History::new([SMALL; 2]);
    history.record(NOW, distances.map(|y| Pose::new(Vec3::Y * y, Rotation::IDENTITY)));
    history
}

fn shot_now() -> Shot {
    Shot::new(across(0), time(NOW.0, 0), NOW)
}

#[test]
fn aiming_at_what_is_drawn_hits_at_any_latency() {
    let target = runner(NOW.0);
    for latency_ms in [0, 100, 200, 500] {
        for fraction in [0, 77, 128, 255] {
            // Even with no latency, the picture is blended from the frame before the newest.
            let frame = NOW.0 - 1 - latency_ms * 60 / 1000;
            let ray = across(lane(frame).blend(lane(frame + 1), fraction).center.x);
            let judged_at = |seen| verdict(Shot::new(ray, seen, NOW), &target);

            assert_eq!(judged_at(time(frame, fraction)), Ok(()));
            assert!(judged_at(time(frame - 1, fraction)).is_err());
            assert!(judged_at(time(frame + 1, fraction)).is_err());
            if latency_ms > 0 {
                assert_eq!(judged_at(time(NOW.0, 0)), Err(Miss::NothingInPath), "with no rewind");
            }
        }
    }
}

#[test]
fn a_view_time_in_the_future_is_a_miss() {
    // Even for a target that has already recorded the end of this step.
    let target = runner(101);
    assert_eq!(verdict(Shot::new(across(100), time(100, 0), NOW), &target), Ok(()));
    for seen in [time(100, 1), time(u32::MAX, 255)] {
        let shot = Shot::new(across(100), seen, NOW);
        assert_eq!(verdict(shot, &target), Err(Miss::Future));
        assert_eq!(shot.rewound([((), &target)]).count(), 0);
    }
}

#[test]
fn a_view_time_older_than_the_history_is_a_miss() {
    let judged_at = |seen| verdict(Shot::new(across(37), seen, NOW), &runner(NOW.0));
    assert_eq!(judged_at(time(37, 0)), Ok(()));
    assert_eq!(judged_at(time(36, 255)), Err(Miss::TooOld));
}

#[test]
fn a_game_can_cap_rewind_lower() {
    let judged_at = |seen| verdict(Shot::new(across(88), seen, NOW).max_rewind(12), &runner(NOW.0));
    assert_eq!(judged_at(time(88, 0)), Ok(()));
    assert_eq!(judged_at(time(87, 255)), Err(Miss::TooOld));
}

#[test]
fn the_nearest_box_wins_and_is_described() {
    let targets = [standing([9, 8]), standing([7, 5]), standing([6, -3])];
    let trace = shot_now().trace(["far", "near", "between"].into_iter().zip(&targets));
    let hit = trace.result.unwrap();
    let distance = Fixed::from_int(5) - QUARTER;
    assert_eq!((hit.key, hit.box_index), ("near", 1));
    assert_eq!((trace.ray, hit.distance, hit.point), (across(0), distance, Vec3::Y * distance));
    assert_eq!((hit.rewound.center, hit.rewound.half_extents), (Vec3::Y * 5, SMALL));
}

#[test]
fn a_tie_goes_to_the_earlier_target_and_box() {
    for distance in [0, 5] {
        let target = standing([distance; 2]);
        let hit = shot_now().trace([(2, &target), (1, &target)]).result.unwrap();
        assert_eq!((hit.key, hit.box_index), (2, 0));
    }
}

#[test]
fn a_shot_stops_at_its_maximum_distance() {
    let target = standing([5, 6]);
    let within = |distance| shot_now().max_distance(distance).trace([((), &target)]).result;
    let surface = Fixed::from_int(5) - QUARTER;
    assert!(within(surface).is_ok());
    assert_eq!(within(surface - Fixed::EPSILON), Err(Miss::NothingInPath));
}

#[test]
fn a_shot_with_no_targets_finds_nothing() {
    assert_eq!(shot_now().trace::<(), 1>([]).result, Err(Miss::NothingInPath));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_ray_that_clips_the_tip_of_a_rod_hits(seed: u64, scale in 2..14) {
        // A thin rod's tip lies on its bounding sphere, which a ray across the tip barely touches.
        let rng = &mut Rng::new(seed, 0);
        let thin = Fixed::from_ratio(1, 1000);
        let mut rod = History::new([Vec3::new(Fixed::ONE, thin, thin)]);
        rod.record(NOW, [Pose::new(random_point(rng, 100), Rotation::from_yaw(rng.angle()))]);

        let [pose] = rod.poses_at(time(NOW.0, 0)).unwrap();
        let tip = Vec3::X * (Fixed::ONE - thin);
        let eye = pose.transform(tip + Vec3::Y * (1 << scale));
        let shot = Shot::new(Ray::new(eye, pose.transform(tip) - eye), time(NOW.0, 0), NOW);
        prop_assert_eq!(verdict(shot, &rod), Ok(()));
    }

    #[test]
    fn a_trace_agrees_with_testing_every_rewound_box(seed: u64, fraction: u8, scale in 2..30) {
        let rng = &mut Rng::new(seed, 0);
        let targets = [(); 8].map(|()| {
            let mut history = History::new([Vec3::from_ints(3, 1, 1), SMALL]);
            for frame in [NOW.back(1), NOW] {
                history.record(frame, [random_pose(rng, 8), random_pose(rng, 8)]);
            }
            history
        });
        let seen = time(NOW.0 - 1, fraction);
        let corner = targets[0].boxes_at(seen).unwrap()[1].corners()[0];
        let eye = random_point(rng, 1 << scale);
        let (ray, reach) = (Ray::new(eye, corner - eye), eye.distance(corner) + Fixed::HALF);
        let shot = Shot::new(ray, seen, NOW).max_distance(reach);

        let expected = shot
            .rewound(targets.iter().enumerate())
            .flat_map(|(key, boxes)| (0..).zip(boxes).map(move |(index, b)| (key, index, b)))
            .filter_map(|(key, index, solid)| Some((ray.hit_box(&solid)?, key, index)))
            .filter(|&(distance, ..)| distance <= reach)
            .min();
        let hit = shot.trace(targets.iter().enumerate()).result.ok();
        prop_assert_eq!(hit.map(|hit| (hit.distance, hit.key, hit.box_index)), expected);
    }
}
