//! What a debug view is given. The tests in `web/` look at the pages.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::mem::discriminant;

use framelock::math::{Angle, Fixed, OrientedBox, Ray, Rotation, Vec2, Vec3};
use framelock::rewind::{Review, Target, Verdict};
use framelock::{FrameNumber, Join, Replay, Rng};
use framelock_arena::{Arena, ArenaBot, Happening, Map, Order};
use framelock_sim::testing::{Harness, Network};
use serde_json::json;

use crate::golden;
use crate::process::Desk;

#[test]
fn each_shot_has_a_review_that_agrees_with_the_game_and_only_when_it_is_asked_for() {
    let replay = Replay::open(golden::path("ten-players.flk")).unwrap();
    let mut playback = replay.play::<Arena>(Map::standard()).unwrap();
    while playback.step().unwrap() {
        assert!(playback.reviews().is_empty());
    }
    playback.review_shots(true);
    playback.seek(FrameNumber(10)).unwrap();
    let mut verdicts = [0; 2];
    while playback.step().unwrap() {
        let events = || playback.events().iter().map(|event| &event.what);
        let fired = events().filter_map(|event| match *event {
            Happening::Fired { shooter, from, to } => Some((shooter, [from, to])),
            _ => None,
        });
        assert!(fired.eq(playback.reviews().iter().map(|it| (it.shooter, it.ray))));
        for review in playback.reviews() {
            let is_its_hit = |it: &Happening| matches!(it, Happening::Hit { shooter, .. } if *shooter == review.shooter);
            assert_eq!(events().any(is_its_hit), review.miss.is_none());
            verdicts[usize::from(review.miss.is_none())] += 1;
            if review.miss.is_none() {
                assert!(
                    review.rewound.iter().any(|it| it.center.distance(review.ray[1]) < 2.into())
                );
                assert_eq!(review.history.last().unwrap().len(), 2);
            }
        }
    }
    assert!(verdicts[0] > 20 && verdicts[1] > 20, "{verdicts:?}");
}

/// Tests a verdict by moving the ray, with none of the code that gave it.
fn check_verdict(review: &Review, states: &VecDeque<Arena>, events: &[&Happening]) {
    let ([from, to], slack) = (review.ray, Fixed::from_ratio(1, 500));
    // What the shooter saw of a tank, which may have died since.
    let seen = |seat: usize| {
        states.iter().rev().find_map(|it| it.tanks[seat].history.boxes_at(review.time))
    };
    let in_line =
        (0..states[0].tanks.len()).filter(|&it| it != review.shooter.index()).filter(|&it| {
            let mut boxes = seen(it).into_iter().flatten();
            boxes.any(|it| {
                Ray::new(from, to - from).hit_box(&it).is_some_and(|at| at < from.distance(to))
            })
        });
    assert!(
        in_line.count() == 0 || matches!(review.verdict, Verdict::Hit | Verdict::Gone),
        "{review:?}"
    );
    let Some(Target::Seat(target)) = review.target else {
        return assert_eq!(review.verdict, Verdict::NoTarget);
    };
    let boxes = seen(target.index()).unwrap();
    let (length, ray) = (from.distance(to), Ray::new(from, to - from));
    let hits = |shift: Vec3, boxes: [OrientedBox; 2], reach: Fixed| {
        let moved = Ray::new(from + shift, to - from);
        boxes.iter().any(|it| moved.hit_box(it).is_some_and(|distance| distance <= reach))
    };
    let tall = boxes.map(|it| OrientedBox { half_extents: it.half_extents + Vec3::Z * 500, ..it });
    let misses_by = |gap: Fixed, way: Vec3, boxes, reach| {
        let nearly = way * (gap - slack).max(Fixed::ZERO);
        hits(way * (gap + slack), boxes, reach) && !hits(nearly, boxes, reach)
    };
    let left = Vec3::Z.cross(ray.direction()).normalize();
    let is_near = (-8..=8).any(|step| hits(left * step / 4, tall, Fixed::MAX));
    let is_short = is_near && !hits(Vec3::ZERO, tall, length);
    let is_dead =
        states.back().unwrap().tanks[target.index()].history.boxes_at(review.time).is_none();
    let is_true = match review.verdict {
        Verdict::Hit => events.iter().any(|it| {
            matches!(it, Happening::Hit { shooter, target: hit, part, .. } if (*shooter, *hit) == (review.shooter, target)
                && review.part.as_ref().unwrap().eq_ignore_ascii_case(&format!("{part:?}")))
        }),
        Verdict::Gone => is_dead && hits(Vec3::ZERO, boxes, length),
        Verdict::Over(gap) => misses_by(gap, -Vec3::Z, boxes, length),
        Verdict::Under(gap) => misses_by(gap, Vec3::Z, boxes, length),
        Verdict::Wide(gap) => [left, -left].iter().any(|&way| misses_by(gap, way, tall, Fixed::MAX)),
        Verdict::Blocked => {
            is_short && Map::standard().wall_on(ray).is_some_and(|it| (it - length).abs() < slack)
        }
        Verdict::OutOfRange => is_short && (length - 60.into()).abs() < slack,
        _ => false,
    };
    assert!(
        is_true,
        "{:?} in frame {}: {:?} at {boxes:?}",
        review.verdict, review.frame, review.ray
    );
}

fn check_verdicts(replay: &Replay, least_kinds: usize) {
    let mut playback = replay.play::<Arena>(Map::standard()).unwrap();
    playback.review_shots(true);
    let mut states = VecDeque::from([playback.simulation().game().clone()]);
    let mut kinds = HashSet::new();
    while playback.step().unwrap() {
        let events = Vec::from_iter(playback.events().iter().map(|event| &event.what));
        for review in playback.reviews() {
            check_verdict(review, &states, &events);
            kinds.insert(discriminant(&review.verdict));
        }
        states.push_back(playback.simulation().game().clone());
        states.drain(..states.len().saturating_sub(64));
    }
    assert!(kinds.len() >= least_kinds, "{kinds:?}");
}

#[test]
fn each_verdict_agrees_with_the_simulation() {
    check_verdicts(&Replay::open(golden::path("ten-players.flk")).unwrap(), 5);
}

#[test]
#[ignore = "it takes a while; `.ci/slow` runs it"]
fn each_verdict_of_twenty_minutes_agrees_with_the_simulation() {
    let mut game = Harness::<Arena>::new(Map::standard());
    for index in 0..10 {
        let join = Join::new("den", format!("bot-{index}")).seats(10).predict(index % 2 * 20);
        game.join_bot::<ArenaBot>(join, Network::new().round_trip_ms(150).loss(5.0));
    }
    for minute in 1..=20 {
        game.run_to_frame(minute * 3600);
    }
    check_verdicts(&game.replay(), 6);
}

#[test]
fn a_shot_from_above_hits_the_first_tank_that_it_is_drawn_through_wherever_the_click_was() {
    let (mut rng, mut crossings) = (Rng::new(1, 0), 0);
    let muzzle = Vec3::Z * Fixed::from_ratio(11, 8);
    for _ in 0..5000 {
        let hulls = [0, 1].map(|_| {
            let center =
                Vec2::new(rng.fixed(3.into()..58.into()), rng.fixed((-3).into()..3.into()));
            let rotation = Rotation::from_yaw(Angle::from_bits(rng.next_u32()));
            let half_extents = Vec3::from_ints(3, 2, 1) / 2;
            OrientedBox { center: center.with_z(Fixed::HALF), rotation, half_extents }
        });
        let click = Vec2::X * rng.fixed(Fixed::HALF..70.into());
        let direction = Order::fire_along(muzzle, click, hulls.into_iter()).direction();
        let first = |ray: Ray| (0..2).filter_map(|it| Some((ray.hit_box(&hulls[it])?, it))).min();
        let drawn = first(Ray::new(Vec3::Z * Fixed::HALF, direction.xy().with_z(Fixed::ZERO)));
        assert_eq!(first(Ray::new(muzzle, direction)).map(|it| it.1), drawn.map(|it| it.1));
        crossings += usize::from(drawn.is_some());
    }
    assert!(crossings > 2000, "{crossings}");
}

#[test]
fn a_state_and_its_changes_are_printed_as_the_game_has_them() {
    let (desk, file) = (Desk::new(), golden::path("ten-players.flk"));
    fs::copy(&file, desk.path("m.flk")).unwrap();
    let run = |line: &str| desk.run(&format!("framelock-sim replay {line}"));
    let mut playback = Replay::open(file).unwrap().play::<Arena>(Map::standard()).unwrap();
    let [before, after] = [600, 1200].map(|frame| {
        playback.seek(FrameNumber(frame)).unwrap();
        playback.simulation().clone()
    });
    let printed = run("state m.flk --at 600 --json").object();
    assert_eq!(
        serde_json::from_str(&run("state m.flk --at 600").text()).ok(),
        Some(printed.clone())
    );
    let (tank, shown) = (&before.game().tanks[3], &printed["state"]["tanks"][3]);
    assert_eq!(
        [&shown["health"], &shown["position"]],
        [&json!(tank.health), &json!(tank.position)]
    );
    assert_eq!(printed["hash"], before.hash().unwrap().to_string());
    assert_eq!(printed["state"]["score_limit"], json!(null));
    assert_eq!(printed["engine"]["seating"]["players"][0], json!(before.players()[0]));

    let changes = run("diff m.flk --at 600 --to 1200 --json").object()["changes"].take();
    for (index, (old, new)) in before.game().tanks.iter().zip(&after.game().tanks).enumerate() {
        let path = format!("tanks[{index}].kills");
        let found = changes.as_array().unwrap().iter().find(|it| it["path"] == path);
        let expected =
            json!({ "path": path, "from": old.kills.to_string(), "to": new.kills.to_string() });
        assert_eq!(found, Some(&expected).filter(|_| old.kills != new.kills));
    }
    assert_eq!(
        run("diff m.flk --at 9 --to 9").text().trim(),
        "0 fields differ between frames 9 and 9"
    );
    assert!(run("diff m.flk --at 601 --to 600").text().contains(".position.x: "));
    run("state m.flk --at 1801").fails(1, "the match has 1800 frames");
    run("diff m.flk --at 1800").fails(1, "cannot go to frame 1801");
}

#[test]
fn a_page_is_refused_a_bad_range_and_never_replaces_its_match() {
    let desk = Desk::new();
    let size = fs::copy(golden::path("cut-short.flk"), desk.path("m.flk")).unwrap();
    let view = |flags| desk.run(&format!("framelock-sim replay view m.flk --json {flags}"));
    view("--out ./m.flk").fails(1, "the match itself");
    view("--out p.html --from 200").fails(1, "the match has 154 frames");
    view("--out p.html --from 20 --to 10").fails(2, "--to 10 is before --from 20");
    assert_eq!(fs::metadata(desk.path("m.flk")).unwrap().len(), size);
    assert_eq!(view("--out p.html --from 154 --to 999").object()["to"], 154);
}
