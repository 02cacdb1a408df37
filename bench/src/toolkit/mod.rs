//! The toolkit beside float libraries, on the same scenes and the same questions.

pub(crate) mod crowd;
mod paths;
mod queries;
mod shapes;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use framelock::Rng;
use framelock::math::{Fixed, Vec2};
use framelock_sim::internals::{Row, Target, percentile};

use crate::report::Report;

const ROUNDS: u32 = 15;
/// Each side runs for so long in each round.
const ROUND: Duration = Duration::from_millis(40);
/// The share by which the two sides' answers may differ.
const AGREEMENT: f64 = 0.02;

pub(crate) fn measure(report: &mut Report) -> Result<()> {
    shapes::measure(report)?;
    queries::measure(report)?;
    paths::measure(report)
}

/// Times two answers to the same `count` questions in turns, and reports the median of the ratios.
/// Each side sums its answers, and the sums must agree.
fn compare(
    report: &mut Report,
    (figure, peer): (&'static str, &str),
    count: usize,
    mut ours: impl FnMut() -> f64,
    mut theirs: impl FnMut() -> f64,
) -> Result<()> {
    let (our_sum, their_sum) = (ours(), theirs());
    ensure!(
        (our_sum - their_sum).abs() < AGREEMENT * their_sum.abs(),
        "{figure}: our answers sum to {our_sum}, and those of {peer} to {their_sum}"
    );
    let length = report.scaled(ROUND);
    let rounds: Vec<[f64; 2]> = (0..report.scaled_count(ROUNDS))
        .map(|_| [time(length, &mut ours), time(length, &mut theirs)])
        .collect();
    let median = |of: fn(&[f64; 2]) -> f64| percentile(rounds.iter().map(of).collect(), 50.0);
    let [ours, theirs] = [median(|it| it[0]), median(|it| it[1])].map(|it| it.value / count as f64);
    let setting = format!("{ours:.0} ns, {peer} {theirs:.0}");
    report.add([Row::new(figure, &setting, median(|it| it[0] / it[1])).target(Target::AtMost(1.5))])
}

/// Nanoseconds for one call of `work`, which is repeated for at least `length`.
fn time<T>(length: Duration, work: &mut impl FnMut() -> T) -> f64 {
    let (start, mut calls) = (Instant::now(), 0_u32);
    while calls == 0 || start.elapsed() < length {
        black_box(work());
        calls += 1;
    }
    start.elapsed().as_secs_f64() * 1e9 / f64::from(calls)
}

/// The bounds are in tenths.
fn number(rng: &mut Rng, low: i32, high: i32) -> Fixed {
    rng.fixed(Fixed::from_ratio(low, 10)..Fixed::from_ratio(high, 10))
}

fn point(rng: &mut Rng, reach: i32) -> Vec2 {
    Vec2::new(number(rng, -10 * reach, 10 * reach), number(rng, -10 * reach, 10 * reach))
}

/// A rough sum that is as cheap for us as a cast is for the floats.
fn float(value: Fixed) -> f64 {
    value.to_bits() as f64 / 2f64.powi(32)
}
