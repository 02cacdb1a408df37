use framelock::Rng;
use framelock::draw::{Canvas, Color};
use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::collision::{Ray2, Shape, ShapeError, Trigger, TriggerEvent};
use framelock_toolkit::draw::CanvasExt;
use framelock_toolkit::spatial::{Layers, SpatialIndex};

use crate::reference::{Solid, add, any_shape, distance, float};
use crate::{at, fixed, for_seeds, point, restored};

const CLOSE: f64 = 1e-7;

/// Two shapes near each other, anywhere in the world.
fn pair(rng: &mut Rng) -> [(Shape, Solid); 2] {
    let place = if rng.chance(1, 2) { Vec2::ZERO } else { point(rng, 900_000.0) };
    [(); 2].map(|()| {
        let center = place + point(rng, 4.0);
        any_shape(rng, center, 4.0)
    })
}

#[test]
fn overlaps_distances_and_contacts_agree_with_floats() {
    let mut overlaps = 0;
    for_seeds(20_000, |rng| {
        let [(a, solid_a), (b, solid_b)] = pair(rng);
        let (gap, contact) = (solid_a.gap(&solid_b), a.contact(&b));
        assert!((a.distance(&b).to_f64() - gap.max(0.0)).abs() < CLOSE, "{gap} {a:?} {b:?}");
        assert_eq!(contact.is_some(), a.overlaps(&b));
        assert!(gap.abs() < CLOSE || (a.overlaps(&b), b.overlaps(&a)) == (gap < 0.0, gap < 0.0));
        let Some(contact) = contact else { return };
        overlaps += 1;
        let depth = contact.depth.to_f64();
        assert!((depth + gap).abs() < CLOSE, "{contact:?} {gap}");
        let parted = solid_a.moved(add([0.0; 2], float(contact.normal), depth + 0.01));
        assert!((parted.gap(&solid_b) - 0.01).abs() < 1e-5, "{contact:?} {a:?} {b:?}");
        for solid in [solid_a, solid_b] {
            assert!(
                solid.gap_to(float(contact.point)) < depth / 2.0 + 1e-5,
                "{contact:?} {a:?} {b:?}"
            );
        }
    });
    assert!(overlaps > 3000, "{overlaps}");
}

#[test]
fn a_sweep_stops_at_the_first_touch_at_any_speed() {
    let mut hits = 0;
    for_seeds(10_000, |rng| {
        let [(a, solid_a), (b, solid_b)] = pair(rng);
        let way = if rng.chance(1, 3) {
            Vec2::from_ints(rng.range(-1..2), rng.range(-1..2))
        } else {
            point(rng, 1.0)
        };
        let back = way * *rng.pick(&[0, 10, 10_000]).unwrap();
        let (a, solid_a) = (a.at(a.position() - back), solid_a.moved(float(-back)));
        let motion = back + way * rng.range(0..20);
        let until = |length: f64| {
            add([0.0; 2], float(motion), length / distance([0.0; 2], float(motion)).max(1e-9))
        };
        let Some(hit) = a.sweep(motion, &b) else {
            return assert!(
                solid_a.swept(float(motion)).gap(&solid_b) > -CLOSE,
                "{a:?} {b:?} {motion:?}"
            );
        };
        let length = hit.distance.to_f64();
        if length == 0.0 {
            return assert!(solid_a.gap(&solid_b) < CLOSE);
        }
        hits += 1;
        let there = solid_a.moved(until(length));
        assert!(hit.distance <= motion.length() + Fixed::EPSILON);
        assert!(there.gap(&solid_b).abs() < CLOSE, "{hit:?} {a:?} {b:?} {motion:?}");
        assert!(
            solid_a.swept(until(length)).gap(&solid_b) > -CLOSE,
            "{hit:?} {a:?} {b:?} {motion:?}"
        );
        for solid in [&there, &solid_b] {
            assert!(solid.gap_to(float(hit.point)).abs() < 1e-4, "{hit:?} {a:?} {b:?} {motion:?}");
        }
        assert!(
            (there.moved(float(hit.normal)).gap(&solid_b) - 1.0).abs() < 1e-4,
            "{hit:?} {a:?} {b:?}"
        );
    });
    assert!(hits > 1000, "{hits}");
}

#[test]
fn a_ray_is_the_sweep_of_a_point_and_the_nearest_point_is_on_the_surface() {
    for_seeds(5000, |rng| {
        let ((shape, solid), from, to) =
            (any_shape(rng, Vec2::ZERO, 4.0), point(rng, 8.0), point(rng, 8.0));
        let swept = Shape::circle(from, Fixed::ZERO).sweep(to - from, &shape);
        assert_eq!(shape.raycast(&Ray2::between(from, to)), swept);
        let (nearest, gap) = (float(shape.nearest_point(from)), solid.gap_to(float(from)));
        assert!(
            (distance(nearest, float(from)) - gap.max(0.0)).abs() < CLOSE
                && solid.gap_to(nearest) < CLOSE
        );
        assert_eq!((shape.contains(from), restored(&shape)), (gap < 0.0, shape));
    });
}

#[test]
fn a_box_that_lies_on_another_touches_it_in_the_middle_of_what_they_share() {
    let floor = Shape::rectangle(at(0.0, -1.0), at(10.0, 1.0), Angle::ZERO);
    let contact =
        Shape::rectangle(at(10.0, 0.75), at(2.0, 1.0), Angle::ZERO).contact(&floor).unwrap();
    assert_eq!(
        (contact.point, contact.normal, contact.depth),
        (at(9.0, -0.125), Vec2::Y, fixed(0.25))
    );
}

#[test]
fn shapes_with_no_size_are_points_and_segments_and_touching_counts() {
    let dot = |x, y| Shape::circle(at(x, y), fixed(-3.0));
    let line = Shape::rectangle(Vec2::ZERO, at(2.0, 0.0), Angle::ZERO);
    assert_eq!(
        line,
        Shape::polygon(&[at(2.0, 0.0), at(-2.0, 0.0), Vec2::ZERO, Vec2::ZERO]).unwrap()
    );
    assert!(
        dot(1.0, 0.0).overlaps(&line)
            && dot(2.0, 0.0).overlaps(&line)
            && !dot(2.5, 0.0).overlaps(&line)
    );
    assert!(
        line.overlaps(&line.at(at(4.0, 0.0)))
            && line.distance(&line.at(at(5.0, 0.0))) == Fixed::ONE
    );
    assert_eq!(dot(9.0, 0.0).sweep(at(-20.0, 0.0), &line).unwrap().distance, fixed(7.0));
    assert_eq!(dot(1.0, 5.0).sweep(at(0.0, -1e9), &line).unwrap().point, at(1.0, 0.0));
    assert!(dot(1.0, 5.0).sweep(Vec2::ZERO, &line).is_none());
    assert!(line.raycast(&Ray2::new(at(-3.0, 0.0), Vec2::ZERO, Fixed::MAX)).is_none());

    let ball = Shape::circle(Vec2::ZERO, Fixed::ONE);
    let (same, touching) =
        (ball.contact(&ball).unwrap(), ball.contact(&ball.at(at(0.0, 2.0))).unwrap());
    assert_eq!((same.normal, same.depth), (Vec2::X, fixed(2.0)));
    assert_eq!((touching.point, touching.normal, touching.depth), (Vec2::Y, -Vec2::Y, Fixed::ZERO));
    assert_eq!(Shape::circle(at(2e9, 0.0), Fixed::MAX), Shape::circle(at(1e6, 0.0), fixed(1e6)));
}

#[test]
fn a_sliver_that_is_one_step_thick_is_hit_where_it_lies() {
    let sliver = Shape::rectangle(
        Vec2::ZERO,
        Vec2::new(fixed(5.0), Fixed::EPSILON),
        Angle::from_degrees(40),
    );
    for_seeds(2000, |rng| {
        let target = Vec2::from_angle(Angle::from_degrees(40)) * rng.range(-4..5);
        let from = target + Vec2::from_angle(Angle::from_degrees(rng.range(50..210))) * 9;
        let hit = sliver.raycast(&Ray2::new(from, target - from, fixed(20.0))).unwrap();
        assert!((hit.distance.to_f64() - 9.0).abs() < 1e-6, "{hit:?}");
    });
}

#[test]
fn a_polygon_must_be_convex_and_have_1_to_32_corners() {
    let dart = [at(0.0, 0.0), at(4.0, 2.0), at(0.0, 4.0), at(1.0, 2.0)];
    assert_eq!(Shape::polygon(&dart), Err(ShapeError::NotConvex(dart[3])));
    assert_eq!(Shape::polygon(&[]), Err(ShapeError::PointCount(0)));
    assert_eq!(Shape::polygon(&[Vec2::ZERO; 33]), Err(ShapeError::PointCount(33)));
    let turned = Shape::polygon(&dart[..3]).unwrap().rotated(Angle::QUARTER_TURN);
    assert_eq!(Ok(turned), Shape::polygon(&[at(0.0, 0.0), at(-2.0, 4.0), at(-4.0, 0.0)]));
}

#[test]
fn a_trigger_reports_each_entry_and_each_leaving_once_across_a_restore() {
    let (zone, mut trigger, mut seen) =
        (Shape::circle(Vec2::ZERO, fixed(2.0)), Trigger::new(), Vec::new());
    for frame in 0..10 {
        let walker = (1_u8, Shape::circle(Vec2::from_ints(frame - 5, 0), Fixed::HALF), Layers::ALL);
        let sitter = (frame < 8).then(|| (0, Shape::circle(Vec2::ZERO, Fixed::HALF), Layers::ALL));
        let bodies = SpatialIndex::new([walker].into_iter().chain(sitter));
        seen.extend(
            trigger
                .update(bodies.overlapping(&zone, Layers::ALL))
                .into_iter()
                .map(|it| (frame, it)),
        );
        trigger = restored(&trigger);
    }
    use TriggerEvent::{Entered, Left};
    assert_eq!(seen, [(0, Entered(0)), (3, Entered(1)), (8, Left(0)), (8, Left(1))]);
}

#[test]
fn a_drawn_shape_follows_its_surface() {
    for_seeds(300, |rng| {
        let ((shape, solid), mut canvas) = (any_shape(rng, Vec2::X, 9.0), Canvas::default());
        canvas.shape(&shape, Color::rgb(0));
        let drawn = serde_json::to_value(&canvas).unwrap();
        assert_eq!(drawn.as_array().unwrap().len(), 1);
        for corner in drawn[0][3].as_array().into_iter().flatten() {
            let gap = solid.gap_to([0, 1].map(|axis| corner[axis].as_f64().unwrap() / 256.0));
            assert!(gap.abs() < solid.radius / 60.0 + 0.01, "{gap} {shape:?}");
        }
    });
}
