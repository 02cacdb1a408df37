//! A plain picture of a state, seen from above, for the replay viewer.

use serde::Serialize;

use crate::math::{Angle, Fixed, Vec2};
use crate::rewind::Target;
use crate::{Game, Presence, Seat};

/// What a game adds to get `replay view`. X points right and Y up, in the game's own units.
pub trait Draw: Game {
    /// Draws the state, over the scenery.
    fn draw(&self, canvas: &mut Canvas);

    /// Draws what never changes: the map.
    fn scenery(_assets: &Self::Assets, _canvas: &mut Canvas) {}

    /// A seat's number on the scoreboard.
    fn score(&self, _seat: Seat) -> Option<i64> {
        None
    }

    /// The name of a seat's team, for a game that makes its own teams. Otherwise the scoreboard goes
    /// by [`Player::team`](crate::Player::team).
    fn team(&self, _seat: Seat) -> Option<String> {
        None
    }

    /// Whether the game's own AI plays a seat that has this presence.
    fn is_played_by_ai(&self, _seat: Seat, _presence: Presence) -> bool {
        false
    }

    /// Words for an event that belongs on the timeline: a kill, a goal. `name` gives a player's.
    fn caption(_event: &Self::Event, _name: &dyn Fn(Seat) -> String) -> Option<String> {
        None
    }

    /// For an event that is a kill: who killed whom. Its caption then leads to that frame's
    /// [reviewed](crate::Events::review) hit, if there is one.
    fn kill(_event: &Self::Event) -> Option<(Seat, Target)> {
        None
    }
}

/// A color, which may be see-through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Color(u32);

impl Color {
    /// From `0xRRGGBB`.
    pub const fn rgb(hex: u32) -> Self {
        Self(hex << 8 | 0xff)
    }

    /// The one that marks a seat on the scoreboard. They repeat after ten.
    pub const fn of(seat: Seat) -> Self {
        const PALETTE: [u32; 10] = [
            0x5ab0ff, 0xffa94d, 0xc792ff, 0xffe066, 0x3bd6d0, 0xff8cc6, 0xb5c4d6, 0xc0e862,
            0x8c8cff, 0xd9a17c,
        ];
        Self::rgb(PALETTE[seat.0 as usize % PALETTE.len()])
    }

    /// The same, from 0 for unseen to 255 for solid.
    #[must_use]
    pub const fn with_opacity(self, opacity: u8) -> Self {
        Self(self.0 & !0xff | opacity as u32)
    }
}

/// Shapes, each over those before it. What it serializes to is for our pages, and may change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Canvas(Vec<Shape>);

/// Its numbers count 256ths of a unit, or of a degree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct Shape(u8, Color, [i64; 5], #[serde(skip_serializing_if = "Option::is_none")] Option<Detail>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
enum Detail {
    Text(String),
    Corners(Vec<[i64; 2]>),
}

fn in_256ths(number: Fixed) -> i64 {
    number.to_bits() >> 24
}

/// In the order that `canvas.js` knows.
enum Kind {
    Rectangle,
    Outline,
    Circle,
    Line,
    Name,
    Text,
    Polygon,
}

impl Canvas {
    /// A filled rectangle that reaches `half` each way from `center`, turned by `angle`.
    pub fn rectangle(&mut self, center: Vec2, half: Vec2, angle: Angle, color: Color) {
        self.add(Kind::Rectangle, color, [center.x, center.y, half.x, half.y, angle.to_degrees()]);
    }

    /// The edge of such a rectangle.
    pub fn outline(&mut self, center: Vec2, half: Vec2, angle: Angle, color: Color) {
        self.add(Kind::Outline, color, [center.x, center.y, half.x, half.y, angle.to_degrees()]);
    }

    /// A filled circle.
    pub fn circle(&mut self, center: Vec2, radius: Fixed, color: Color) {
        self.add(Kind::Circle, color, [center.x, center.y, radius]);
    }

    /// A filled polygon, whose corners go round it in either direction.
    pub fn polygon(&mut self, corners: impl IntoIterator<Item = Vec2>, color: Color) {
        let corners = corners.into_iter().map(|corner| [corner.x, corner.y].map(in_256ths));
        self.add(Kind::Polygon, color, []).3 = Some(Detail::Corners(corners.collect()));
    }

    /// A line. However thin it is, it shows.
    pub fn line(&mut self, from: Vec2, to: Vec2, width: Fixed, color: Color) {
        self.add(Kind::Line, color, [from.x, from.y, to.x, to.y, width]);
    }

    /// The name of a seat's player, in its color, just above `at`.
    pub fn name(&mut self, at: Vec2, seat: Seat) {
        self.add(Kind::Name, Color::of(seat), [at.x, at.y, Fixed::from_int(seat.0.into())]);
    }

    /// Any text, just above `at`.
    pub fn text(&mut self, at: Vec2, text: impl Into<String>, color: Color) {
        self.add(Kind::Text, color, [at.x, at.y]).3 = Some(Detail::Text(text.into()));
    }

    fn add<const N: usize>(&mut self, kind: Kind, color: Color, numbers: [Fixed; N]) -> &mut Shape {
        let numbers = std::array::from_fn(|at| numbers.get(at).copied().map_or(0, in_256ths));
        let index = self.0.len();
        self.0.push(Shape(kind as u8, color, numbers, None));
        &mut self.0[index]
    }
}
