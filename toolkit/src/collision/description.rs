//! A shape as a data file or a saved state holds it.

use framelock::math::{Angle, Fixed, Vec2};
use serde::{Deserialize, Serialize};

use super::{Shape, ShapeError};

/// Every shape is saved as a circle or a polygon. The other two are easier to type.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Shape")]
pub(super) enum Description {
    #[serde(alias = "circle")]
    Circle { center: Vec2, radius: Fixed },
    #[serde(alias = "polygon")]
    Polygon {
        corners: Vec<Vec2>,
        #[serde(default)]
        position: Vec2,
        #[serde(default)]
        radius: Fixed,
    },
    #[serde(alias = "capsule")]
    Capsule { from: Vec2, to: Vec2, radius: Fixed },
    #[serde(alias = "rectangle")]
    Rectangle {
        center: Vec2,
        half: Vec2,
        #[serde(default)]
        angle: Angle,
    },
}

impl From<Shape> for Description {
    fn from(shape: Shape) -> Self {
        let (position, radius) = (shape.position(), shape.radius());
        match shape.is_circle() {
            true => Self::Circle { center: position, radius },
            false => Self::Polygon { corners: shape.core().collect(), position, radius },
        }
    }
}

impl TryFrom<Description> for Shape {
    type Error = ShapeError;

    fn try_from(description: Description) -> Result<Self, ShapeError> {
        Ok(match description {
            Description::Circle { center, radius } => Self::circle(center, radius),
            Description::Polygon { corners, position, radius } => {
                Self::polygon(&corners)?.at(position).grown(radius)
            }
            Description::Capsule { from, to, radius } => Self::capsule(from, to, radius),
            Description::Rectangle { center, half, angle } => Self::rectangle(center, half, angle),
        })
    }
}
