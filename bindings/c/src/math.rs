//! Fixed-point numbers, vectors, angles and the generator. `docs/math.md` has their rules.

use framelock::Rng;
use framelock::math::{Angle, Fixed, Vec2, Vec3};

/// A number from -2^31 to just under 2^31, times 2^32. Compare these as integers. For arithmetic use
/// the functions, which saturate and round toward zero.
pub type fl_fixed = i64;

/// An angle in 2^32 steps to the turn, counterclockwise from +X. Add and subtract these as integers.
pub type fl_angle = u32;

/// 1 as an fl_fixed.
#[allow(dead_code, reason = "it is for the header")]
pub const FL_ONE: fl_fixed = 4_294_967_296;

/// A point or a direction on the ground plane.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct fl_vec2 {
    /// Along the direction 0.
    pub x: fl_fixed,
    /// A quarter turn from that.
    pub y: fl_fixed,
}

/// A point or a direction in space.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct fl_vec3 {
    /// Along the direction 0.
    pub x: fl_fixed,
    /// A quarter turn from that.
    pub y: fl_fixed,
    /// Up.
    pub z: fl_fixed,
}

/// A seeded generator (PCG32). It is not for secrets. Drawing from null gives 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct fl_rng {
    /// Changed by each draw.
    pub state: u64,
    /// Its stream.
    pub increment: u64,
}

impl From<Vec2> for fl_vec2 {
    fn from(it: Vec2) -> Self {
        Self { x: it.x.to_bits(), y: it.y.to_bits() }
    }
}

impl From<fl_vec2> for Vec2 {
    fn from(it: fl_vec2) -> Self {
        Self::new(fixed(it.x), fixed(it.y))
    }
}

impl From<Vec3> for fl_vec3 {
    fn from(it: Vec3) -> Self {
        Self { x: it.x.to_bits(), y: it.y.to_bits(), z: it.z.to_bits() }
    }
}

impl From<fl_vec3> for Vec3 {
    fn from(it: fl_vec3) -> Self {
        Self::new(fixed(it.x), fixed(it.y), fixed(it.z))
    }
}

impl From<Rng> for fl_rng {
    fn from(rng: Rng) -> Self {
        let [state, increment] = rng.to_parts();
        Self { state, increment }
    }
}

impl From<fl_rng> for Rng {
    fn from(it: fl_rng) -> Self {
        Self::from_parts([it.state, it.increment])
    }
}

impl fl_rng {
    pub(crate) fn lend<T>(rng: &mut Rng, work: impl FnOnce(*mut Self) -> T) -> T {
        let mut lent = Self::from(rng.clone());
        let result = work(&mut lent);
        *rng = lent.into();
        result
    }
}

pub(crate) fn fixed(bits: fl_fixed) -> Fixed {
    Fixed::from_bits(bits)
}

pub(crate) fn angle(bits: fl_angle) -> Angle {
    Angle::from_bits(bits)
}

unsafe fn draw<T: Default>(rng: *mut fl_rng, draw: impl FnOnce(&mut Rng) -> T) -> T {
    let Some(theirs) = (unsafe { rng.as_mut() }) else { return T::default() };
    let mut rng = Rng::from(*theirs);
    let drawn = draw(&mut rng);
    *theirs = rng.into();
    drawn
}

/// A whole number, exactly.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_from_int(value: i32) -> fl_fixed {
    Fixed::from_int(value).to_bits()
}

/// A quotient of whole numbers.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_from_ratio(numerator: i32, denominator: i32) -> fl_fixed {
    Fixed::from_ratio(numerator, denominator).to_bits()
}

/// The floor, as an integer.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_to_int(a: fl_fixed) -> i32 {
    fixed(a).to_int()
}

/// The nearest double, for drawing.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_to_double(a: fl_fixed) -> f64 {
    fixed(a).to_f64()
}

/// a + b.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_add(a: fl_fixed, b: fl_fixed) -> fl_fixed {
    (fixed(a) + fixed(b)).to_bits()
}

/// a - b.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_sub(a: fl_fixed, b: fl_fixed) -> fl_fixed {
    (fixed(a) - fixed(b)).to_bits()
}

/// a * b.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_mul(a: fl_fixed, b: fl_fixed) -> fl_fixed {
    (fixed(a) * fixed(b)).to_bits()
}

/// a / b. Dividing by 0 saturates, and 0 / 0 is 0.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_div(a: fl_fixed, b: fl_fixed) -> fl_fixed {
    (fixed(a) / fixed(b)).to_bits()
}

/// -a.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_neg(a: fl_fixed) -> fl_fixed {
    (-fixed(a)).to_bits()
}

/// The magnitude.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_abs(a: fl_fixed) -> fl_fixed {
    fixed(a).abs().to_bits()
}

/// The largest whole number that is not above it.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_floor(a: fl_fixed) -> fl_fixed {
    fixed(a).floor().to_bits()
}

/// The smallest whole number that is not below it.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_ceil(a: fl_fixed) -> fl_fixed {
    fixed(a).ceil().to_bits()
}

/// The nearest whole number, halves away from zero.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_round(a: fl_fixed) -> fl_fixed {
    fixed(a).round().to_bits()
}

/// The square root, rounded down; 0 for a negative number.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_sqrt(a: fl_fixed) -> fl_fixed {
    fixed(a).sqrt().to_bits()
}

/// The point `t` of the way from `a` to `b`.
#[unsafe(no_mangle)]
pub extern "C" fn fl_fixed_lerp(a: fl_fixed, b: fl_fixed, t: fl_fixed) -> fl_fixed {
    fixed(a).lerp(fixed(b), fixed(t)).to_bits()
}

/// The nearest angle to so many degrees.
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_from_degrees(degrees: fl_fixed) -> fl_angle {
    Angle::from_fixed_degrees(fixed(degrees)).to_bits()
}

/// The nearest angle to so many radians.
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_from_radians(radians: fl_fixed) -> fl_angle {
    Angle::from_radians(fixed(radians)).to_bits()
}

/// Degrees, from 0 up to 360.
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_to_degrees(a: fl_angle) -> fl_fixed {
    angle(a).to_degrees().to_bits()
}

/// The sine.
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_sin(a: fl_angle) -> fl_fixed {
    angle(a).sin().to_bits()
}

/// The cosine.
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_cos(a: fl_angle) -> fl_fixed {
    angle(a).cos().to_bits()
}

/// The tangent.
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_tan(a: fl_angle) -> fl_fixed {
    angle(a).tan().to_bits()
}

/// The direction of the point (x, y); 0 for (0, 0).
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_atan2(y: fl_fixed, x: fl_fixed) -> fl_angle {
    Angle::atan2(fixed(y), fixed(x)).to_bits()
}

/// The angle from -90 to 90 degrees with this sine.
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_asin(sine: fl_fixed) -> fl_angle {
    Angle::asin(fixed(sine)).to_bits()
}

/// The angle from 0 to 180 degrees with this cosine.
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_acos(cosine: fl_fixed) -> fl_angle {
    Angle::acos(fixed(cosine)).to_bits()
}

/// The angle `t` of the way from `a` to `b`, by the shorter turn.
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_lerp(a: fl_angle, b: fl_angle, t: fl_fixed) -> fl_angle {
    angle(a).lerp(angle(b), fixed(t)).to_bits()
}

/// Turns `a` toward `b` the shorter way, by `most` at most.
#[unsafe(no_mangle)]
pub extern "C" fn fl_angle_turn_toward(a: fl_angle, b: fl_angle, most: fl_angle) -> fl_angle {
    angle(a).turn_toward(angle(b), angle(most)).to_bits()
}

/// a + b.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_add(a: fl_vec2, b: fl_vec2) -> fl_vec2 {
    (Vec2::from(a) + Vec2::from(b)).into()
}

/// a - b.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_sub(a: fl_vec2, b: fl_vec2) -> fl_vec2 {
    (Vec2::from(a) - Vec2::from(b)).into()
}

/// Each axis times `by`.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_mul(a: fl_vec2, by: fl_fixed) -> fl_vec2 {
    (Vec2::from(a) * fixed(by)).into()
}

/// Each axis divided by `by`.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_div(a: fl_vec2, by: fl_fixed) -> fl_vec2 {
    (Vec2::from(a) / fixed(by)).into()
}

/// The dot product, rounded once.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_dot(a: fl_vec2, b: fl_vec2) -> fl_fixed {
    Vec2::from(a).dot(Vec2::from(b)).to_bits()
}

/// The cross product's Z: positive if `b` points to the left of `a`.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_cross(a: fl_vec2, b: fl_vec2) -> fl_fixed {
    Vec2::from(a).cross(Vec2::from(b)).to_bits()
}

/// The length, rounded down.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_length(a: fl_vec2) -> fl_fixed {
    Vec2::from(a).length().to_bits()
}

/// The same direction with length 1; zero for zero.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_normalize(a: fl_vec2) -> fl_vec2 {
    Vec2::from(a).normalize().into()
}

/// The vector, shortened to `most` if it is longer.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_clamp_length(a: fl_vec2, most: fl_fixed) -> fl_vec2 {
    Vec2::from(a).clamp_length(fixed(most)).into()
}

/// Whether the length is at most `radius`, exactly.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_is_within(a: fl_vec2, radius: fl_fixed) -> bool {
    Vec2::from(a).is_within(fixed(radius))
}

/// The point `t` of the way from `a` to `b`.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_lerp(a: fl_vec2, b: fl_vec2, t: fl_fixed) -> fl_vec2 {
    Vec2::from(a).lerp(Vec2::from(b), fixed(t)).into()
}

/// a + b.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_add(a: fl_vec3, b: fl_vec3) -> fl_vec3 {
    (Vec3::from(a) + Vec3::from(b)).into()
}

/// a - b.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_sub(a: fl_vec3, b: fl_vec3) -> fl_vec3 {
    (Vec3::from(a) - Vec3::from(b)).into()
}

/// Each axis times `by`.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_mul(a: fl_vec3, by: fl_fixed) -> fl_vec3 {
    (Vec3::from(a) * fixed(by)).into()
}

/// Each axis divided by `by`.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_div(a: fl_vec3, by: fl_fixed) -> fl_vec3 {
    (Vec3::from(a) / fixed(by)).into()
}

/// The dot product, rounded once.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_dot(a: fl_vec3, b: fl_vec3) -> fl_fixed {
    Vec3::from(a).dot(Vec3::from(b)).to_bits()
}

/// The cross product.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_cross(a: fl_vec3, b: fl_vec3) -> fl_vec3 {
    Vec3::from(a).cross(Vec3::from(b)).into()
}

/// The length, rounded down.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_length(a: fl_vec3) -> fl_fixed {
    Vec3::from(a).length().to_bits()
}

/// The same direction with length 1; zero for zero.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_normalize(a: fl_vec3) -> fl_vec3 {
    Vec3::from(a).normalize().into()
}

/// The vector, shortened to `most` if it is longer.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_clamp_length(a: fl_vec3, most: fl_fixed) -> fl_vec3 {
    Vec3::from(a).clamp_length(fixed(most)).into()
}

/// Whether the length is at most `radius`, exactly.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_is_within(a: fl_vec3, radius: fl_fixed) -> bool {
    Vec3::from(a).is_within(fixed(radius))
}

/// The point `t` of the way from `a` to `b`.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec3_lerp(a: fl_vec3, b: fl_vec3, t: fl_fixed) -> fl_vec3 {
    Vec3::from(a).lerp(Vec3::from(b), fixed(t)).into()
}

/// The vector, turned counterclockwise.
#[unsafe(no_mangle)]
pub extern "C" fn fl_vec2_rotate(a: fl_vec2, by: fl_angle) -> fl_vec2 {
    Vec2::from(a).rotate(angle(by)).into()
}

/// A generator for `seed`. Each `stream` gives that seed another sequence.
#[unsafe(no_mangle)]
pub extern "C" fn fl_rng_new(seed: u64, stream: u64) -> fl_rng {
    Rng::new(seed, stream).into()
}

/// The next 32 random bits, which are also a random angle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_rng_next(rng: *mut fl_rng) -> u32 {
    unsafe { draw(rng, Rng::next_u32) }
}

/// A number from 0 up to but not including `bound`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_rng_below(rng: *mut fl_rng, bound: u32) -> u32 {
    unsafe { draw(rng, |it| it.below(bound)) }
}

/// A whole number from `start` up to but not including `end`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_rng_range(rng: *mut fl_rng, start: i32, end: i32) -> i32 {
    unsafe { draw(rng, |it| it.range(start..end)) }
}

/// The same for an fl_fixed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_rng_fixed(
    rng: *mut fl_rng,
    start: fl_fixed,
    end: fl_fixed,
) -> fl_fixed {
    unsafe { draw(rng, |it| it.fixed(fixed(start)..fixed(end)).to_bits()) }
}

/// True `times` times in `out_of`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_rng_chance(rng: *mut fl_rng, times: u32, out_of: u32) -> bool {
    unsafe { draw(rng, |it| it.chance(times, out_of)) }
}
