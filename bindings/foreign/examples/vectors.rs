//! Prints what the math gives for edge values and random ones, for each binding's to be held to.
//!
//! A line is a function's name, its arguments, `=` and its results, each as its bits in decimal.

use std::io::{self, Write};

use framelock::Rng;
use framelock::math::{Angle, Fixed, Vec2, Vec3};

const CASES: usize = 4000;
const ONE: i64 = 1 << 32;
const EDGES: [i64; 14] = [
    0,
    1,
    2,
    ONE / 2 - 1,
    ONE / 2,
    ONE - 1,
    ONE,
    ONE + 1,
    3 * ONE / 2,
    46_341 * ONE,
    1 << 61,
    1 << 62,
    i64::MAX - ONE / 2,
    i64::MAX,
];

/// A type whose values are lists of numbers.
trait Bits: Sized {
    fn draw(rng: &mut Rng) -> Self;
    fn bits(&self) -> Vec<i64>;
}

fn number(rng: &mut Rng) -> i64 {
    let any = (u64::from(rng.next_u32()) << 32 | u64::from(rng.next_u32())) as i64;
    let edge = EDGES[rng.below(EDGES.len() as u32) as usize];
    match rng.below(8) {
        0 | 1 => edge,
        2 => -edge,
        3 => !edge,
        4 => any >> 26,
        _ => any >> rng.below(64),
    }
}

macro_rules! bits {
    ($($Type:ty: |$rng:ident| $draw:expr, |$it:ident| $bits:expr;)*) => {
        $(impl Bits for $Type {
            fn draw($rng: &mut Rng) -> Self {
                $draw
            }

            fn bits(&self) -> Vec<i64> {
                let $it = *self;
                $bits.into()
            }
        })*
    };
}

bits! {
    bool: |rng| rng.chance(1, 2), |it| [it.into()];
    i32: |rng| (number(rng) >> (32 * rng.below(2))) as i32, |it| [it.into()];
    u32: |rng| i32::draw(rng) as u32, |it| [it.into()];
    Fixed: |rng| Fixed::from_bits(number(rng)), |it| [it.to_bits()];
    Angle: |rng| Angle::from_bits((rng.below(8) << 29).wrapping_add(u32::draw(rng))), |it| [it.to_bits().into()];
    Vec2: |rng| Vec2::new(Fixed::draw(rng), Fixed::draw(rng)), |it| [it.x, it.y].map(Fixed::to_bits);
    Vec3: |rng| Vec2::draw(rng).with_z(Fixed::draw(rng)), |it| [it.x, it.y, it.z].map(Fixed::to_bits);
}

fn generator(seed: Fixed, stream: Fixed) -> Rng {
    Rng::new(seed.to_bits() as u64, stream.to_bits() as u64)
}

fn main() -> io::Result<()> {
    let (mut out, mut rng) = (io::BufWriter::new(io::stdout()), Rng::new(1, 0));
    let words =
        |bits: Vec<i64>| bits.iter().map(|it| format!(" {it}")).collect::<Vec<_>>().concat();
    macro_rules! print_cases {
        ($prefix:literal; $($name:ident($($argument:ident: $Type:ty),*) $result:expr;)*) => {
            $(for _ in 0..CASES {
                $(let $argument = <$Type>::draw(&mut rng);)*
                let (arguments, results) = (words([$($argument.bits()),*].concat()), words($result.bits()));
                writeln!(out, "{}_{}{arguments} ={results}", $prefix, stringify!($name))?;
            })*
        };
    }
    macro_rules! print_vector_cases {
        ($prefix:literal, $Vector:ty) => {
            print_cases! { $prefix;
                add(a: $Vector, b: $Vector) a + b;
                sub(a: $Vector, b: $Vector) a - b;
                mul(a: $Vector, b: Fixed) a * b;
                div(a: $Vector, b: Fixed) a / b;
                dot(a: $Vector, b: $Vector) a.dot(b);
                cross(a: $Vector, b: $Vector) a.cross(b);
                length(a: $Vector) a.length();
                normalize(a: $Vector) a.normalize();
                clamp_length(a: $Vector, b: Fixed) a.clamp_length(b);
                is_within(a: $Vector, b: Fixed) a.is_within(b);
                lerp(a: $Vector, b: $Vector, t: Fixed) a.lerp(b, t);
            }
        };
    }
    print_cases! { "fixed";
        from_ratio(a: i32, b: i32) Fixed::from_ratio(a, b);
        to_int(a: Fixed) a.to_int();
        add(a: Fixed, b: Fixed) a + b;
        sub(a: Fixed, b: Fixed) a - b;
        mul(a: Fixed, b: Fixed) a * b;
        div(a: Fixed, b: Fixed) a / b;
        neg(a: Fixed) -a;
        abs(a: Fixed) a.abs();
        floor(a: Fixed) a.floor();
        ceil(a: Fixed) a.ceil();
        round(a: Fixed) a.round();
        sqrt(a: Fixed) a.sqrt();
        lerp(a: Fixed, b: Fixed, t: Fixed) a.lerp(b, t);
    }
    print_cases! { "angle";
        from_degrees(a: Fixed) Angle::from_fixed_degrees(a);
        from_radians(a: Fixed) Angle::from_radians(a);
        to_degrees(a: Angle) a.to_degrees();
        sin(a: Angle) a.sin();
        cos(a: Angle) a.cos();
        tan(a: Angle) a.tan();
        atan2(y: Fixed, x: Fixed) Angle::atan2(y, x);
        asin(a: Fixed) Angle::asin(a);
        acos(a: Fixed) Angle::acos(a);
        lerp(a: Angle, b: Angle, t: Fixed) a.lerp(b, t);
        turn_toward(a: Angle, b: Angle, most: Angle) a.turn_toward(b, most);
    }
    print_vector_cases!("vec2", Vec2);
    print_vector_cases!("vec3", Vec3);
    print_cases! { "vec2"; rotate(a: Vec2, by: Angle) a.rotate(by); }
    print_cases! { "rng";
        next(seed: Fixed, stream: Fixed) generator(seed, stream).next_u32();
        below(seed: Fixed, stream: Fixed, a: u32) generator(seed, stream).below(a);
        range(seed: Fixed, stream: Fixed, a: i32, b: i32) generator(seed, stream).range(a..b);
        fixed(seed: Fixed, stream: Fixed, a: Fixed, b: Fixed) generator(seed, stream).fixed(a..b);
        chance(seed: Fixed, stream: Fixed, a: u32, b: u32) generator(seed, stream).chance(a, b);
    }
    out.flush()
}
