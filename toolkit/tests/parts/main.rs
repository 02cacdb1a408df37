//! Each part against brute force or `f64`, on seeded cases. `CASES=100` runs 100 times as many.

mod avoidance;
mod character;
mod collision;
mod data;
mod extremes;
mod flow_fields;
mod paths;
mod reference;
mod sliding;
mod spatial;
mod time;

use framelock::Rng;
use framelock::math::{Fixed, Vec2};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Runs a case for each seed, and names the seed of one that fails.
fn for_seeds(count: u64, mut case: impl FnMut(&mut Rng)) {
    struct Seed(u64);
    impl Drop for Seed {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("in the case with seed {}", self.0);
            }
        }
    }
    let times = std::env::var("CASES").map_or(1, |times| times.parse().unwrap());
    for seed in (0..count * times).map(Seed) {
        case(&mut Rng::new(seed.0, 0));
    }
}

fn fixed(value: f64) -> Fixed {
    Fixed::from_bits((value * 2f64.powi(32)).round() as i64)
}

fn at(x: f64, y: f64) -> Vec2 {
    Vec2::new(fixed(x), fixed(y))
}

fn between(rng: &mut Rng, low: f64, high: f64) -> Fixed {
    rng.fixed(fixed(low)..fixed(high))
}

fn point(rng: &mut Rng, reach: f64) -> Vec2 {
    Vec2::new(between(rng, -reach, reach), between(rng, -reach, reach))
}

fn saved(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).unwrap()
}

fn restored<T: Serialize + DeserializeOwned>(value: &T) -> T {
    bincode::serde::decode_from_slice(&saved(value), bincode::config::standard()).unwrap().0
}
