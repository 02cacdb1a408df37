//! Math, a step, a hash and the codecs, each alone: `cargo bench -p framelock-bench`.

use std::sync::LazyLock;

use divan::{Bencher, black_box};
use framelock::math::{Angle, Fixed, OrientedBox, Ray, Rotation, Vec3};
use framelock::{FrameNumber, Playback, Replay};
use framelock_arena::{Arena, Map};
use framelock_protocol::InputBytes;
use framelock_protocol::live::{Inputs, Uplink};

const FILE: &[u8] = include_bytes!("../../replays/ten-players.flk");

static REPLAY: LazyLock<Replay> =
    LazyLock::new(|| Replay::from_bytes(FILE.into()).expect("it is golden"));

fn main() {
    divan::main();
}

/// Ten tanks in a fight, just after a checkpoint.
fn fight() -> Playback<Arena> {
    let mut playback = REPLAY.play(Map::standard()).expect("it is the arena's");
    playback.seek(FrameNumber(600)).expect("it is golden");
    playback
}

mod math {
    use super::*;

    const A: Fixed = Fixed::from_ratio(355, 113);
    const B: Fixed = Fixed::from_ratio(-19, 7);

    #[divan::bench]
    fn multiply() -> Fixed {
        black_box(A) * black_box(B)
    }

    #[divan::bench]
    fn divide() -> Fixed {
        black_box(A) / black_box(B)
    }

    #[divan::bench]
    fn sqrt() -> Fixed {
        black_box(A).sqrt()
    }

    #[divan::bench]
    fn sin() -> Fixed {
        black_box(Angle::from_u16(12_345)).sin()
    }

    #[divan::bench]
    fn atan2() -> Angle {
        Angle::atan2(black_box(A), black_box(B))
    }

    #[divan::bench]
    fn ray_and_box(bencher: Bencher) {
        let (center, rotation) =
            (Vec3::from_ints(9, 1, 0), Rotation::from_yaw(Angle::from_u16(5000)));
        let target = OrientedBox { center, rotation, half_extents: Vec3::from_ints(2, 1, 1) };
        let ray = Ray::new(Vec3::ZERO, center);
        bencher.bench(|| black_box(ray).hit_box(black_box(&target)));
    }
}

mod state {
    use super::*;

    #[divan::bench]
    fn step_50_frames(bencher: Bencher) {
        let fight = fight();
        bencher
            .with_inputs(|| fight.clone())
            .bench_local_refs(|it| (0..50).try_for_each(|_| it.step().map(drop)));
    }

    #[divan::bench]
    fn clone(bencher: Bencher) {
        let fight = fight();
        bencher.bench_local(|| fight.simulation().clone());
    }

    #[divan::bench]
    fn hash(bencher: Bencher) {
        let fight = fight();
        bencher.bench_local(|| fight.simulation().hash());
    }

    #[divan::bench]
    fn save(bencher: Bencher) {
        let fight = fight();
        bencher.bench_local(|| fight.simulation().save());
    }
}

mod codec {
    use super::*;

    /// Eight changes, as from a player whose input never rests.
    fn uplink() -> Uplink<'static> {
        let change = |frame: u8| {
            (FrameNumber(frame.into()), InputBytes::new(&[1, 2, frame, !frame]).unwrap_or_default())
        };
        let inputs =
            Inputs { through: FrameNumber(8), lead_ms: 80, changes: (0..8).map(change).collect() };
        Uplink { inputs: Some(inputs), ..Uplink::default() }
    }

    #[divan::bench]
    fn encode_uplink(bencher: Bencher) {
        let (uplink, mut bytes) = (uplink(), Vec::new());
        bencher.bench_local(|| black_box(&uplink).encode(&mut bytes));
    }

    #[divan::bench]
    fn decode_uplink(bencher: Bencher) {
        let mut bytes = Vec::new();
        uplink().encode(&mut bytes);
        bencher.bench_local(|| black_box(&Uplink::decode(black_box(&bytes))).is_ok());
    }

    #[divan::bench]
    fn read_log(bencher: Bencher) {
        let frames = divan::counter::ItemsCount::new(REPLAY.frames().0);
        bencher.counter(frames).bench_local(|| Replay::from_bytes(FILE.into()).is_ok());
    }
}
