//! What a debug view is told of a shot.

use framelock::draw::Canvas;
use framelock::math::{Fixed, Ray, Rotation, Vec3};
use framelock::rewind::{History, Pose, Review, Shot};
use framelock::{Client, Events, Frame, FrameNumber, Game, Join, Rng, Seat, Setup, ViewTime};
use serde::{Deserialize, Serialize};

/// Its assets are one shot, which it judges in every frame, both with names and without.
#[derive(Clone, Serialize, Deserialize)]
struct Range;

#[derive(Serialize)]
struct Case {
    #[serde(skip)]
    shot: Shot,
}

/// Two units wide and high, on the floor, with a head above that is half as large.
fn dummy(x: i32, y: i32) -> History<2> {
    let mut history = History::with_frames([1, 2].map(|by| Vec3::from_ints(1, 1, 1) / by), 4);
    let pose = |z| Pose::new(Vec3::new(x.into(), y.into(), z), Rotation::IDENTITY);
    let poses = [Fixed::ONE, Fixed::from_ratio(5, 2)].map(pose);
    (7..=10).for_each(|frame| history.record(FrameNumber(frame), poses));
    history
}

impl Game for Range {
    const ID: &'static str = "range/1";
    type Input = ();
    type Command = ();
    type Event = ();
    type Assets = Case;

    fn new(_: &Setup<Self>, _: &mut Rng) -> Self {
        Self
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, events: &mut Events<Self>) {
        let (near, far, aside) = (dummy(10, 0), dummy(40, 2), dummy(20, 30));
        let targets = [("far", &far), ("near", &near), ("aside", &aside)];
        events.review_named(Seat(0), &frame.assets().shot, targets, ["body", "head"]);
        events.review(Seat(0), &frame.assets().shot, targets);
    }
}

fn reviews(shot: Shot) -> [Review; 2] {
    let mut client = Client::<Range>::local(Join::new("range", "ada"), Case { shot }).unwrap();
    client.drawing_mut().review_shots = true;
    let mut updates = (0..30_000).map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        client.update(&()).reviews.first_chunk().cloned()
    });
    updates.find_map(|it| it).unwrap()
}

/// From a place in hundredths, at a view time, judged in frame 10.
fn shot([y, z]: [i32; 2], direction: Vec3, seen: u32) -> Shot {
    let origin = Vec3::from_ints(0, y, z) / 100;
    Shot::new(Ray::new(origin, direction), ViewTime::new(FrameNumber(seen), 0), FrameNumber(10))
}

#[test]
fn each_verdict_names_its_target_and_its_cause() {
    let level = |from| shot(from, Vec3::X, 9);
    let (range, wall) = (Fixed::from_int(8), Some(Fixed::from_int(5)));
    let cases = [
        (level([0, 100]), "hits near (body)"),
        (level([0, 250]), "hits near (head)"),
        (level([0, 325]), "shoots over near, by 0.25"),
        (level([75, 250]), "shoots over near, by 0.50"),
        (level([0, -50]), "shoots under near, by 0.50"),
        (level([-125, 100]), "shoots wide of near, by 0.25"),
        (level([800, 100]), "shoots wide of far, by 5.00"),
        // It would have hit the far one, but what it came close to is the likelier aim.
        (level([150, 100]).wall_at(Some(20.into())), "shoots wide of near, by 0.50"),
        (
            level([0, 100]).max_distance(range).wall_at(wall),
            "shoots at near, and a wall stops the shot",
        ),
        (level([0, 325]).wall_at(wall), "shoots at near, and a wall stops the shot"),
        (
            level([0, 100]).max_distance(range).wall_at(None),
            "shoots at near, and the shot runs out of range",
        ),
        (
            level([0, 100]).wall_at(wall).max_distance(4.into()),
            "shoots at near, and the shot runs out of range",
        ),
        (
            level([0, 100]).max_distance(range),
            "shoots at near, and a wall or the range ends the shot",
        ),
        // It passes under the far one too, by more.
        (shot([110, 100], Vec3::from_ints(20, 0, -1), 9), "shoots wide of near, by 0.10"),
        (level([800, 100]).wall_at(wall), "shoots wide of far, by 5.00"),
        (shot([0, 100], Vec3::Y, 9).wall_at(wall), "shoots where nobody is"),
        (shot([0, 100], -Vec3::X, 9), "shoots where nobody is"),
        (shot([0, 100], Vec3::Z, 9), "shoots where nobody is"),
        (shot([0, 100], Vec3::ZERO, 9), "shoots where nobody is"),
        (shot([0, 100], Vec3::X, 2), "shoots at near, but what they saw is too old to rewind to"),
        (shot([0, 100], Vec3::X, 11), "shoots at near, but the view time is in the future"),
    ];
    for (shot, expected) in cases {
        let [review, _] = reviews(shot);
        assert_eq!(review.describe(&|_| "ada".into()), format!("ada {expected}"));
        let mut side = Canvas::default();
        review.draw_from_side(&mut side);
        assert_eq!(
            side != Canvas::default(),
            expected.contains("over") || expected.contains("under")
        );
    }
    let [_, unnamed] = reviews(level([0, 250]));
    assert_eq!(unnamed.describe(&|_| "ada".into()), "ada hits a target (box 1)");
}
