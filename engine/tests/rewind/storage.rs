use serde_json::{Value, json};

use super::*;

fn save<const BOXES: usize>(history: &History<BOXES>) -> Vec<u8> {
    bincode::serde::encode_to_vec(history, bincode::config::standard()).unwrap()
}

fn load<const BOXES: usize>(bytes: &[u8]) -> Option<History<BOXES>> {
    let format = bincode::config::standard().with_limit::<{ 1 << 20 }>();
    bincode::serde::decode_from_slice(bytes, format).ok().map(|(history, _)| history)
}

/// A history after random play: rests, jumps of any size, teleports, deaths and irregular frames.
fn eventful(rng: &mut Rng) -> History<2> {
    let mut history = History::with_frames([SMALL, Vec3::from_ints(2, 1, 1)], rng.below(80));
    let mut frame = FrameNumber(rng.below(1000));
    let mut poses = [Pose::default(); 2];
    for _ in 0..rng.below(150) {
        match rng.below(100) {
            0 => history.clear(),
            1 => frame = frame.back(rng.below(4)),
            2..6 => history.teleport(),
            6..15 => {
                let reach = 1 << rng.below(24);
                poses = [random_pose(rng, reach), random_pose(rng, reach)];
            }
            _ => {
                frame = frame + 1;
                history.record(frame, poses);
            }
        }
    }
    history
}

#[test]
fn equal_content_gives_equal_bytes_wherever_the_ring_starts() {
    let mut late = History::new([SMALL]);
    (137..=200).for_each(|frame| late.record(FrameNumber(frame), [lane(frame)]));
    assert_eq!(save(&late), save(&runner(200)));

    late.clear();
    assert_eq!(save(&late), save(&History::new([SMALL])));
}

#[test]
fn the_serialized_form_is_pinned() {
    let mut history = runner(2);
    history.teleport();
    let size = [252, 0, 0, 0, 128].repeat(3);
    let tracks: [&[u8]; 8] =
        [&[1, 33], &[0, 159, 16, 0], &[159, 160, 1, 1], &[2], &[159, 128, 2, 1], &[2], &[2], &[2]];
    assert_eq!(save(&history), [&[1], &size[..], &[64, 0, 3, 18], &tracks.concat()].concat());
}

#[test]
fn verdicts_on_random_histories_are_pinned() {
    let rng = &mut Rng::new(7, 0);
    let (mut hits, mut checksum) = (0, 0_i64);
    for _ in 0..100 {
        let history = eventful(rng);
        for (frame, [solid, _]) in history.recorded() {
            let eye = solid.center + random_point(rng, 50);
            let seen = time(frame.0, rng.next_u32() as u8);
            let shot = Shot::new(Ray::new(eye, solid.center - eye), seen, frame + 1);
            if let Ok(hit) = shot.trace([((), &history)]).result {
                hits += 1;
                checksum = checksum.rotate_left(7) ^ hit.distance.to_bits();
            }
        }
    }
    assert_eq!(format!("{hits} {checksum:016x}"), "2070 cadfaa16e9cd7635");
}

#[test]
fn steady_motion_takes_under_a_byte_a_frame() {
    assert!(save(&runner(200)).len() < 64);
}

#[test]
fn an_impossible_history_is_refused_with_its_fault() {
    let refusal = |field: &str, value: Value| {
        let mut stored = serde_json::to_value(runner(5)).unwrap();
        stored[field] = value;
        serde_json::from_value::<History<1>>(stored).unwrap_err().to_string()
    };
    assert!(refusal("half_extents", json!([])).contains("number of boxes"));
    assert!(refusal("capacity", json!(0)).contains("length"));
    assert!(refusal("capacity", json!(u32::MAX)).contains("length"));
    assert!(refusal("frames", json!(65)).contains("length"));
    assert!(refusal("oldest", json!(u32::MAX)).contains("frame"));
    for tracks in [vec![], vec![5; 9], vec![6; 8], vec![255; 40]] {
        assert!(refusal("tracks", json!(tracks)).contains("damaged"));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_history_survives_a_round_trip(seed: u64) {
        let history = eventful(&mut Rng::new(seed, 0));
        prop_assert_eq!(load(&save(&history)), Some(history));
    }

    #[test]
    fn damaged_bytes_give_an_error_or_a_history_that_works(seed: u64) {
        let rng = &mut Rng::new(seed, 0);
        let intact = save(&eventful(rng));
        prop_assert_eq!(load::<2>(&intact[..rng.below(intact.len() as u32) as usize]), None);

        for _ in 0..8 {
            let mut bytes = intact.clone();
            bytes[rng.below(intact.len() as u32) as usize] = rng.next_u32() as u8;
            let Some(mut history) = load::<2>(&bytes) else { continue };
            let mut next = FrameNumber(0);
            for (frame, [solid, _]) in history.recorded() {
                let shot = Shot::new(Ray::new(Vec3::Z, solid.center), time(frame.0, 99), frame + 1);
                let hit = shot.trace([((), &history)]).result;
                prop_assert!(hit.is_err() || hit.is_ok_and(|hit| hit.distance >= Fixed::ZERO));
                next = frame + 1;
            }
            history.record(next, [lane(1); 2]);
            prop_assert_eq!(load(&save(&history)), Some(history));
        }
    }
}
