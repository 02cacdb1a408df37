//! Sine, cosine and arctangent with 62 fractional bits.
//!
//! Each comes from a power series over a narrow range, where the terms left out are far below
//! the step of a `Fixed` or an `Angle`. The sine's is run at compile time, into a table.

pub(super) const FRACTION_BITS: u32 = 62;
/// 1 / 2π, rounded down like the two constants after it.
pub(super) const TURNS_PER_RADIAN: i64 = 0x0a2f_9836_e4e4_4152;
/// π / 2.
const RADIANS_PER_QUARTER: i64 = 0x6487_ed51_10b4_611a;
/// An angle's step in radians, 2π / 2³², with 64 fractional bits.
const RADIANS_PER_STEP: i64 = 0x0006_487e_d511;
const ONE: i64 = 1 << FRACTION_BITS;

const EIGHTH_TURN: u32 = 1 << 29;
const QUARTER_TURN: u32 = 1 << 30;
const HALF_TURN: u32 = 1 << 31;

/// The table has an entry every 2²² steps, which is 256 to the quarter turn.
const ENTRY_BITS: u32 = 22;
const ENTRIES_PER_QUARTER: usize = (QUARTER_TURN >> ENTRY_BITS) as usize;
/// Sines from 0° to 270°, which hold the cosines from 0° to 180° as well.
static SINES: [i64; 3 * ENTRIES_PER_QUARTER + 1] = sine_table();

const SINE: [i64; 6] = reciprocals([1, -6, 120, -5_040, 362_880, -39_916_800]);
const COSINE: [i64; 7] = reciprocals([1, -2, 24, -720, 40_320, -3_628_800, 479_001_600]);
const ARCTANGENT: [i64; 12] = reciprocals([1, -3, 5, -7, 9, -11, 13, -15, 17, -19, 21, -23]);

const fn reciprocals<const N: usize>(mut divisors: [i64; N]) -> [i64; N] {
    let mut term = 0;
    while term < N {
        divisors[term] = ONE / divisors[term];
        term += 1;
    }
    divisors
}

#[inline]
const fn multiply(a: i64, b: i64) -> i64 {
    ((a as i128 * b as i128) >> FRACTION_BITS) as i64
}

/// `value` times a `fraction` of 2⁶⁴, which is one machine instruction.
#[inline]
fn part_of(value: i64, fraction: i64) -> i64 {
    ((i128::from(value) * i128::from(fraction)) >> 64) as i64
}

/// The sum of `coefficients[n]` × x²ⁿ.
#[inline]
const fn even_series(mut coefficients: &[i64], x: i64) -> i64 {
    let square = multiply(x, x);
    let mut sum = 0;
    while let [lower @ .., highest] = coefficients {
        sum = *highest + multiply(sum, square);
        coefficients = lower;
    }
    sum
}

const fn sine_table() -> [i64; 3 * ENTRIES_PER_QUARTER + 1] {
    const QUARTER: usize = ENTRIES_PER_QUARTER;
    let mut table = [0; 3 * QUARTER + 1];
    let mut entry = 0;
    while entry <= QUARTER / 2 {
        let radians = RADIANS_PER_QUARTER / QUARTER as i64 * entry as i64;
        let sin = multiply(even_series(&SINE, radians), radians);
        let cos = even_series(&COSINE, radians);
        (table[entry], table[QUARTER - entry]) = (sin, cos);
        (table[2 * QUARTER - entry], table[QUARTER + entry]) = (sin, cos);
        (table[2 * QUARTER + entry], table[3 * QUARTER - entry]) = (-sin, -cos);
        entry += 1;
    }
    table
}

/// The sine and cosine of `angle`, which counts 2³² to the turn.
#[inline]
pub(super) fn sin_cos(angle: u32) -> (i64, i64) {
    // Working on the magnitude makes the sine exactly odd and the cosine exactly even.
    let signed = angle as i32;
    let magnitude = signed.unsigned_abs();
    let entry = (magnitude + (1 << (ENTRY_BITS - 1))) >> ENTRY_BITS;
    let (sin, cos) = (SINES[entry as usize], SINES[entry as usize + ENTRIES_PER_QUARTER]);

    // Turn from the entry by the rest r, for which sin r = r − r³/6 and cos r = 1 − r²/2.
    let rest = (i64::from(magnitude) - i64::from(entry << ENTRY_BITS)) * RADIANS_PER_STEP;
    let half_square = part_of(rest, rest / 2);
    let sin_rest = rest - part_of(half_square, rest / 3);
    (
        (sin - part_of(sin, half_square) + part_of(cos, sin_rest)) * i64::from(signed.signum()),
        cos - part_of(cos, half_square) - part_of(sin, sin_rest),
    )
}

/// Keeps `fraction_bits` of a result's fractional bits, rounding halves away from zero.
#[inline]
pub(super) fn round_to(value: i64, fraction_bits: u32) -> i64 {
    let dropped = FRACTION_BITS - fraction_bits;
    (value + (1 << (dropped - 1)) - i64::from(value < 0)) >> dropped
}

/// The direction of (`x`, `y`), counting 2³² to the turn; 0 for the origin.
pub(super) fn atan2(y: i64, x: i64) -> u32 {
    let (rise, run) = (i128::from(y).abs(), i128::from(x).abs());
    let acute = if rise > run {
        QUARTER_TURN - atan_in_first_octant(run, rise)
    } else {
        atan_in_first_octant(rise, run)
    };
    let upper = if x < 0 { HALF_TURN - acute } else { acute };
    if y < 0 { upper.wrapping_neg() } else { upper }
}

fn atan_in_first_octant(rise: i128, run: i128) -> u32 {
    if rise == 0 {
        0
    } else if rise * 12 > run * 5 {
        // The series is slow near a slope of 1, so past about 22.5° measure back from 45°.
        EIGHTH_TURN - atan_of_gentle_slope(run - rise, run + rise)
    } else {
        atan_of_gentle_slope(rise, run)
    }
}

fn atan_of_gentle_slope(rise: i128, run: i128) -> u32 {
    let slope = ((rise << FRACTION_BITS) / run) as i64;
    let radians = multiply(even_series(&ARCTANGENT, slope), slope);
    round_to(multiply(radians, TURNS_PER_RADIAN), 32) as u32
}
