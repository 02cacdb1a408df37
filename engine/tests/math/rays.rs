use framelock::math::{Aabb, OrientedBox, Ray, Sphere};

use super::*;

const HALF: Vec3 = Vec3::new(Fixed::HALF, Fixed::HALF, Fixed::HALF);

/// The distances to a cube, the same cube as an oriented box, and the sphere inside it.
fn hits(center: Vec3, half: Fixed, ray: Ray) -> [Option<Fixed>; 3] {
    let half_extents = Vec3::new(half, half, half);
    [
        ray.hit_aabb(&Aabb::around(center, half_extents)),
        ray.hit_box(&OrientedBox { center, rotation: Rotation::IDENTITY, half_extents }),
        ray.hit_sphere(&Sphere { center, radius: half }),
    ]
}

fn hits_at_origin(from: Vec3, direction: Vec3) -> [Option<Fixed>; 3] {
    hits(Vec3::ZERO, Fixed::HALF, Ray::new(from, direction))
}

#[test]
fn a_ray_2000_units_long_hits_a_unit_box_at_the_origin() {
    let distances = hits_at_origin(Vec3::from_ints(-1000, 0, 0), Vec3::from_ints(2000, 0, 0));
    assert_eq!(distances, [Some(int(1000) - Fixed::HALF); 3]);

    let slanted = Vec3::from_ints(1200, -1600, 3);
    for distance in hits_at_origin(slanted, -slanted) {
        assert_eq!(distance.map(Fixed::to_int), Some(1999));
    }
}

#[test]
fn a_ray_that_starts_inside_hits_at_zero() {
    assert_eq!(hits_at_origin(HALF / 2, Vec3::X), [Some(Fixed::ZERO); 3]);
}

#[test]
fn a_ray_that_points_away_or_nowhere_misses() {
    assert_eq!(hits_at_origin(Vec3::X, Vec3::X), [None; 3]);
    assert_eq!(hits_at_origin(Vec3::ZERO, Vec3::ZERO), [None; 3]);
}

#[test]
fn grazing_the_surface_hits_and_one_step_outside_misses() {
    let beside = |y| hits_at_origin(Vec3::new(int(-3), y, Fixed::ZERO), Vec3::X);
    assert!(beside(Fixed::HALF).iter().all(Option::is_some));
    assert_eq!(beside(Fixed::HALF + Fixed::EPSILON), [None; 3]);
}

#[test]
fn a_solid_of_negative_size_is_empty() {
    assert_eq!(hits(Vec3::ZERO, int(-1), Ray::new(-Vec3::X * 3, Vec3::X)), [None; 3]);
}

#[test]
fn a_solid_beyond_the_range_of_distances_is_not_hit() {
    let far = Vec3::X * 2_000_000_000;
    assert_eq!(hits(far, int(1), Ray::new(-far, Vec3::X)), [None; 3]);
}

#[test]
fn a_turned_box_shows_its_corner() {
    let rotation = Rotation::from_yaw(degrees(45));
    let solid = OrientedBox { center: Vec3::X * 10, rotation, half_extents: HALF };
    let distance = Ray::new(Vec3::ZERO, Vec3::X).hit_box(&solid).unwrap();
    let corner = 10.0 - 0.5_f64.sqrt();
    assert!((distance.to_f64() - corner).abs() < 1e-7);
    assert!(gap(floats(solid.corners()[0b110]), [corner, 0.0, 0.5]) < 1e-7);
}

/// How far `point` is outside the box on its worst axis; negative inside.
fn outside_by(solid: &OrientedBox, point: Vec3) -> f64 {
    let offset = floats(point - solid.center);
    let axes = [Vec3::X, Vec3::Y, Vec3::Z].map(|axis| floats(solid.rotation.rotate(axis)));
    let excess = axes.iter().zip(floats(solid.half_extents));
    excess.map(|(&axis, half)| dot(offset, axis).abs() - half).fold(f64::MIN, f64::max)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_ray_enters_a_box_on_its_surface(
        center in vec3_in(-1000, 1000), rotation in any_rotation(), half_extents in vec3_in(1, 4),
        from in vec3_in(-1000, 1000), aim in vec3_in(-5, 5),
    ) {
        let solid = OrientedBox { center, rotation, half_extents };
        let (target, range) = (center + aim, from.distance(center + aim));
        let ray = Ray::new(from, target - from);
        let bound = 2e-8 * (range.to_f64() + 10.0);
        prop_assert_eq!(solid.contains(target), outside_by(&solid, target) <= 0.0);
        if let Some(distance) = ray.hit_box(&solid) {
            prop_assert!(outside_by(&solid, ray.at(distance)).abs() <= bound);
            prop_assert!(outside_by(&solid, ray.at(distance - Fixed::HALF)) > 0.0);
        } else {
            for step in -60..60 {
                prop_assert!(outside_by(&solid, ray.at(range + int(step) / 4)) > -bound);
            }
        }
    }

    #[test]
    fn a_ray_enters_a_sphere_on_its_surface(
        center in vec3_in(-1000, 1000), radius in fixed_in(1, 6),
        from in vec3_in(-1000, 1000), aim in vec3_in(-5, 5),
    ) {
        let ray = Ray::new(from, center + aim - from);
        let (offset, direction) = (floats(center - from), floats(ray.direction()));
        let along = dot(offset, direction);
        let bound = 2e-8 * (along + 10.0);
        if let Some(distance) = ray.hit_sphere(&Sphere { center, radius }) {
            let from_center = gap(floats(ray.at(distance)), floats(center));
            prop_assert!((from_center - radius.to_f64()).abs() <= bound);
            prop_assert!(distance.to_f64() <= along + bound);
        } else {
            prop_assert!(gap(offset, direction.map(|c| c * along)) > radius.to_f64() - bound);
        }
    }

    #[test]
    fn extreme_rays_give_a_miss_or_a_distance_ahead(
        from in any_vec3(), direction in any_vec3(), center in any_vec3(), half in any_fixed(),
        rotation in any_rotation(),
    ) {
        let text = serde_json::json!({ "origin": from, "direction": direction });
        let forged: Ray = serde_json::from_value(text).unwrap();
        for ray in [Ray::new(from, direction), forged] {
            let turned = ray.hit_box(&OrientedBox { center, rotation, half_extents: direction });
            for distance in hits(center, half, ray).into_iter().chain([turned]).flatten() {
                prop_assert!(distance >= Fixed::ZERO);
            }
        }
    }
}
