use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::character::{SKIN, slide};
use framelock_toolkit::collision::Shape;
use framelock_toolkit::spatial::{Layers, SpatialIndex};

use crate::reference::{any_shape, float};
use crate::{at, fixed, for_seeds, point};

fn walls(shapes: impl IntoIterator<Item = Shape>) -> SpatialIndex<()> {
    SpatialIndex::new(shapes.into_iter().map(|shape| ((), shape, Layers::ALL)))
}

fn block(x: f64, y: f64, half: [f64; 2]) -> Shape {
    Shape::rectangle(at(x, y), at(half[0], half[1]), Angle::ZERO)
}

fn push(body: &Shape, motion: Vec2, frames: u32, walls: &SpatialIndex<()>) -> Vec2 {
    (0..frames)
        .fold(body.position(), |from, _| slide(&body.at(from), motion, walls, Layers::ALL).position)
}

#[test]
fn no_body_ends_in_a_wall_or_leaves_a_pen_of_thin_ones() {
    let (mut pressed, mut moved) = (0, 0.0);
    for_seeds(150, |rng| {
        let (body, solid) = any_shape(rng, Vec2::ZERO, 1.0);
        let mut others: Vec<_> = (0..25)
            .map(|_| {
                let center = point(rng, 12.0);
                any_shape(rng, center, 3.0)
            })
            .collect();
        others.retain(|(_, wall)| wall.gap(&solid) > 0.0);
        let pen = [at(-12.0, -12.0), at(12.0, -12.0), at(12.0, 12.0), at(-12.0, 12.0)];
        let fence = (0..4).map(|it| Shape::capsule(pen[it], pen[(it + 1) % 4], Fixed::ZERO));
        let index = walls(others.iter().map(|it| it.0.clone()).chain(fence));
        let (mut position, mut motion) = (Vec2::ZERO, Vec2::ZERO);
        for _ in 0..150 {
            if rng.chance(1, 8) {
                let speed = *rng.pick(&[0.001, 0.3, 1.0, 30.0, 1e8]).unwrap();
                motion = point(rng, speed);
            }
            let slid = slide(&body.at(position), motion, &index, Layers::ALL);
            assert!(slid.position.distance(position) <= motion.length() + SKIN * 2);
            (pressed, moved) =
                (pressed + slid.normals.len(), moved + slid.position.distance(position).to_f64());
            position = slid.position;
            let there = solid.moved(float(position));
            assert!(others.iter().all(|(_, wall)| wall.gap(&there) > 0.0), "{position:?} {body:?}");
            assert!(position.x.abs().max(position.y.abs()) < fixed(13.0), "{position:?}");
        }
    });
    assert!(pressed > 5000 && moved > 3000.0, "{pressed} {moved}");
}

#[test]
fn a_ball_and_a_box_keep_their_speed_along_a_wall_of_tiles() {
    let floor = walls((0..100).map(|x| block(f64::from(x), -1.0, [0.5, 0.5])));
    for body in [Shape::circle(Vec2::ZERO, fixed(0.4)), block(0.0, 0.0, [0.4, 0.4])] {
        let end = push(&body, at(0.37, -0.5), 200, &floor);
        assert!((end - at(74.0, -0.1)).is_within(fixed(0.1)), "{end:?}");
        assert_eq!(slide(&body.at(end), at(0.0, -1.0), &floor, Layers::ALL).normals, [Vec2::Y]);
        assert!(slide(&body.at(end), at(0.1, 1.0), &floor, Layers::ALL).normals.is_empty());
    }
}

#[test]
fn it_comes_to_rest_in_a_corner_of_any_angle() {
    for degrees in [2, 20, 45, 80] {
        let side = |sign: i32| {
            Shape::capsule(
                Vec2::ZERO,
                Vec2::from_angle(Angle::from_degrees(degrees * sign)) * 90,
                Fixed::ZERO,
            )
        };
        let (corner, body) =
            (walls([side(1), side(-1)]), Shape::circle(at(40.0, 0.3), Fixed::HALF));
        let rest = push(&body, at(-0.5, 0.01), 200, &corner);
        let depth = (0.5 + SKIN.to_f64()) / f64::from(degrees).to_radians().sin();
        assert!((rest - at(depth, 0.0)).is_within(fixed(1e-5)), "{degrees}: {rest:?}");
        assert_eq!(push(&body.at(rest), at(-0.5, 0.01), 1000, &corner), rest);
    }
}

#[test]
fn it_slides_round_a_corner_and_ignores_other_layers() {
    let (wall, body) = (block(3.0, -5.0, [1.0, 4.8]), Shape::circle(Vec2::ZERO, Fixed::HALF));
    let end = push(&body, at(0.1, 0.0), 80, &walls([wall.clone()]));
    assert!(end.x > fixed(7.0) && (end.y.to_f64() - 0.3).abs() < 0.02, "{end:?}");
    let ghost = SpatialIndex::new([((), wall, Layers::only(1))]);
    assert_eq!(slide(&body, at(8.0, 0.0), &ghost, Layers::only(0)).position, at(8.0, 0.0));
}

#[test]
fn one_that_begins_inside_is_pushed_out_if_there_is_room() {
    let body = Shape::circle(at(0.5, 0.0), Fixed::ONE);
    let pushed = push(&body, Vec2::ZERO, 1, &walls([block(0.0, 0.0, [2.0, 9.0])]));
    assert_eq!(pushed, at(3.0, 0.0) + Vec2::X * SKIN);
    let exactly_as_wide = walls([block(-1.5, 0.0, [1.0, 9.0]), block(2.5, 0.0, [1.0, 9.0])]);
    assert_eq!(push(&body, at(0.25, 0.5), 4, &exactly_as_wide), at(0.5, 2.0));
}
