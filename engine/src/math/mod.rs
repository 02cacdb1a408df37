//! Numbers and geometry that give the same bits on every machine and in every build.
//!
//! Everything is computed with integers. A result that does not fit saturates, as [`Fixed`]
//! describes, and nothing panics. Space is right-handed with Z up; angles run counterclockwise
//! from +X.

/// Implements a binary operator and its assigning form from one expression.
macro_rules! operator {
    (
        $Op:ident::$op:ident, $Assign:ident::$assign:ident,
        |$left:ident: $Left:ty, $right:ident: $Right:ty| $result:expr
    ) => {
        impl std::ops::$Op<$Right> for $Left {
            type Output = Self;

            #[inline]
            fn $op(self, $right: $Right) -> Self {
                let $left = self;
                $result
            }
        }

        impl std::ops::$Assign<$Right> for $Left {
            #[inline]
            fn $assign(&mut self, right: $Right) {
                *self = std::ops::$Op::$op(*self, right);
            }
        }
    };
}

mod angle;
mod number;
mod ray;
mod rotation;
mod shapes;
mod trig;
mod vector;
mod wide;

pub use angle::Angle;
pub use number::Fixed;
pub use ray::Ray;
pub use rotation::Rotation;
pub use shapes::{Aabb, OrientedBox, Sphere};
pub use vector::{Vec2, Vec3};
