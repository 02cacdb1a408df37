use framelock::math::{Angle, Fixed, OrientedBox, Rotation, Vec2, Vec3};
use framelock_toolkit::character::{Character, CharacterSettings, Level};

use crate::{at, between, fixed, for_seeds, point, restored};

fn settings() -> CharacterSettings {
    CharacterSettings {
        radius: fixed(0.4),
        height: fixed(1.8),
        step_height: fixed(0.3),
        max_slope: Angle::from_degrees(45),
        gravity: fixed(0.005),
    }
}

fn space(x: f64, y: f64, z: f64) -> Vec3 {
    at(x, y).with_z(fixed(z))
}

/// A box across the way along X, from one `x` and `z` to the other.
fn block(x: [f64; 2], z: [f64; 2]) -> OrientedBox {
    let [min, max] = [space(x[0], -20.0, z[0]), space(x[1], 20.0, z[1])];
    OrientedBox {
        center: (min + max) / 2,
        rotation: Rotation::IDENTITY,
        half_extents: (max - min) / 2,
    }
}

fn on_floor(blocks: impl IntoIterator<Item = OrientedBox>) -> Level {
    let blocks = blocks.into_iter().chain([block([-50.0, 50.0], [-1.0, 0.0])]);
    Level::new(blocks.flat_map(|it| Level::box_triangles(&it)))
}

/// It rises along X from `x`, and is made of many triangles.
fn ramp(x: f64, degrees: f64) -> Level {
    let corner = |i: i32, y: i32| {
        space(
            x + f64::from(i) * degrees.to_radians().cos().signum(),
            y.into(),
            f64::from(i) * degrees.to_radians().tan().abs(),
        )
    };
    let cells = (0..30).flat_map(|i| (-9..9).map(move |y| (i, y)));
    Level::new(cells.flat_map(|(i, y)| {
        [
            [corner(i, y), corner(i + 1, y), corner(i, y + 1)],
            [corner(i + 1, y), corner(i, y + 1), corner(i + 1, y + 1)],
        ]
    }))
}

/// Gives the frames that it spent in the air.
fn walk(character: &mut Character, walk: Vec2, frames: u32, levels: &[&Level]) -> usize {
    let airborne = (0..frames).filter(|_| {
        character.step(&settings(), walk, levels);
        character.ground().is_none()
    });
    airborne.count()
}

fn standing(levels: &[&Level]) -> Character {
    let mut character = Character::new(Vec3::ZERO);
    walk(&mut character, Vec2::ZERO, 1, levels);
    assert_eq!(character.ground(), Some(Vec3::Z));
    character
}

#[track_caller]
fn assert_near(character: &Character, x: f64, z: f64, within: f64) {
    assert!((character.position - space(x, 0.0, z)).is_within(fixed(within)), "{character:?}");
}

#[test]
fn it_falls_by_gravity_lands_and_jumps_until_its_head_hits() {
    let (floor, mut character) = (on_floor([]), Character::new(space(0.0, 0.0, 10.0)));
    assert_eq!(walk(&mut character, Vec2::ZERO, 40, &[&floor]), 40);
    assert_near(&character, 0.0, 10.0 - 0.005 * 40.0 * 41.0 / 2.0, 1e-6);
    assert_eq!(walk(&mut character, Vec2::ZERO, 40, &[&floor]), 22);
    assert_near(&character, 0.0, 0.0, 0.002);
    character.vertical_speed = fixed(0.102);
    assert_eq!(walk(&mut character, Vec2::ZERO, 60, &[&floor]), 39);
    character.vertical_speed = fixed(5.0);
    let ceiling = on_floor([block([-5.0, 5.0], [2.0, 2.01])]);
    walk(&mut character, Vec2::ZERO, 1, &[&ceiling]);
    assert_near(&character, 0.0, 0.2, 0.002);
    assert_eq!(character.vertical_speed, Fixed::ZERO);
    character.vertical_speed = Fixed::MIN;
    assert_eq!(walk(&mut character, Vec2::ZERO, 1, &[&ceiling]), 0);
    assert_near(&character, 0.0, 0.0, 0.002);
}

#[test]
fn it_climbs_a_step_at_any_speed_and_no_higher_ledge() {
    for speed in [0.01, 0.07, 0.3, 1.5] {
        for (height, x, z) in [(0.1, 6.0, 0.1), (0.3, 6.0, 0.3), (0.32, 1.6, 0.0), (0.6, 1.6, 0.0)]
        {
            let level = on_floor([block([2.0, 30.0], [0.0, height])]);
            let mut character = standing(&[&level]);
            assert_eq!(
                walk(&mut character, at(speed, 0.0), (6.0_f64 / speed).round() as u32, &[&level]),
                0
            );
            assert!(
                (character.position.x.to_f64() - x).abs() < 0.1
                    && (character.position.z.to_f64() - z).abs() < 0.002,
                "{speed} {height} {character:?}"
            );
        }
    }
}

#[test]
fn it_keeps_its_feet_on_stairs_both_ways_and_falls_from_a_cliff() {
    let stairs = on_floor(
        (0..10).map(|it| block([1.0 + f64::from(it) * 0.3, 6.0], [0.0, f64::from(it + 1) * 0.2])),
    );
    let mut character = standing(&[&stairs]);
    assert_eq!(walk(&mut character, at(0.1, 0.0), 50, &[&stairs]), 0);
    assert_near(&character, 5.0, 2.0, 0.1);
    assert_eq!(walk(&mut character.clone(), at(-0.1, 0.0), 50, &[&stairs]), 0);
    let mut runner = standing(&[&stairs]);
    assert_eq!(walk(&mut runner, at(1.0, 0.0), 5, &[&stairs]), 0);
    assert_near(&runner, 5.0, 2.0, 0.5);
    assert!(walk(&mut character, at(0.1, 0.0), 60, &[&stairs]) > 20);
    assert_near(&character, 11.0, 0.0, 0.15);
}

#[test]
fn it_walks_up_and_down_a_slope_at_full_speed_and_rests_on_it() {
    for degrees in [10.0_f64, 45.0] {
        let levels = [&on_floor([]), &ramp(2.0, degrees)];
        let mut character = standing(&levels);
        assert_eq!(walk(&mut character, at(0.1, 0.0), 150, &levels), 0);
        let (sin, cos) = degrees.to_radians().sin_cos();
        assert_near(&character, 15.0, 13.0 * sin / cos + 0.4 / cos - 0.4, 0.01);
        let rest = character.clone();
        walk(&mut character, Vec2::ZERO, 100, &levels);
        assert_eq!(character, rest);
        assert_eq!(walk(&mut character, at(-0.5, 0.0), 30, &levels), 0);
        assert_near(&character, 0.0, 0.0, 0.01);
    }
}

#[test]
fn a_steeper_slope_stops_it_even_when_it_jumps_and_it_slides_down_one() {
    let levels = [&on_floor([]), &ramp(2.0, 50.0)];
    let mut character = standing(&levels);
    walk(&mut character, at(0.1, 0.05), 100, &levels);
    assert!((character.position - space(1.81, 5.0, 0.0)).is_within(fixed(0.02)), "{character:?}");
    for _ in 0..500 {
        character.vertical_speed += character.ground().map_or(Fixed::ZERO, |_| fixed(0.1));
        walk(&mut character, at(0.1, 0.0), 1, &levels);
        assert!(character.position.z < Fixed::ONE, "{character:?}");
    }
    let mut dropped = Character::new(space(8.0, 0.0, 9.0));
    assert!(walk(&mut dropped, Vec2::ZERO, 200, &levels) > 50);
    assert_near(&dropped, 1.81, 0.0, 0.02);
}

#[test]
fn it_passes_under_a_lintel_that_clears_its_head_and_can_jump_out_of_a_crevice() {
    for (clearance, x) in [(1.81, 6.0), (1.2, 1.6)] {
        let door = on_floor([block([2.0, 3.0], [clearance, 4.0])]);
        let mut character = standing(&[&door]);
        walk(&mut character, at(0.1, 0.0), 60, &[&door]);
        assert_near(&character, x, 0.0, 0.01);
    }
    let mut character = Character::new(space(1.0, 0.0, 5.0));
    walk(&mut character, Vec2::ZERO, 200, &[&ramp(0.0, 70.0), &ramp(0.0, 110.0)]);
    assert!(
        character.ground().is_some() && character.vertical_speed == Fixed::ZERO,
        "{character:?}"
    );
}

/// The distance from the capsule to a box, by a search along its axis.
fn gap(feet: Vec3, solid: &OrientedBox) -> f64 {
    let from_axis = |height: f64| {
        let local = solid.rotation.inverse().rotate(feet + space(0.0, 0.0, height) - solid.center);
        (local - local.clamp(-solid.half_extents, solid.half_extents)).length().to_f64()
    };
    let (mut low, mut high) = (0.4, 1.4);
    for _ in 0..30 {
        let third = (high - low) / 3.0;
        if from_axis(low + third) < from_axis(high - third) { high -= third } else { low += third }
    }
    from_axis(low) - 0.4
}

#[test]
fn among_boxes_at_any_angle_it_never_enters_one_and_a_restore_changes_nothing() {
    let (mut touches, mut travelled) = (0, 0.0);
    for_seeds(40, |rng| {
        let mut boxes: Vec<_> = (0..30)
            .map(|_| OrientedBox {
                center: point(rng, 8.0).with_z(between(rng, 0.0, 3.0)),
                rotation: Rotation::from_yaw_pitch(rng.angle(), rng.angle() * rng.range(0..2)),
                half_extents: Vec3::new(
                    between(rng, 0.0, 2.0),
                    between(rng, 0.0, 2.0),
                    between(rng, 0.0, 0.5),
                ),
            })
            .collect();
        boxes.retain(|it| gap(Vec3::ZERO, it) > 0.01);
        let level = on_floor(boxes.clone());
        let (mut character, level_again) = (standing(&[&level]), restored(&level));
        let mut motion = Vec2::ZERO;
        for _ in 0..400 {
            if rng.chance(1, 15) {
                let speed = *rng.pick(&[0.02, 0.15, 0.15, 2.0]).unwrap();
                motion = point(rng, speed);
            }
            if rng.chance(1, 30) && character.ground().is_some() {
                character.vertical_speed = between(rng, 0.0, 0.25);
            }
            if !character.position.xy().is_within(fixed(9.0)) {
                motion = -character.position.xy() / 20;
            }
            let (before, mut again) = (character.position, restored(&character));
            character.step(&settings(), motion, &[&level]);
            again.step(&settings(), motion, &[&level_again]);
            let near =
                boxes.iter().filter(|it| (it.center - character.position).is_within(fixed(5.0)));
            let least = near.map(|it| gap(character.position, it)).fold(1.0, f64::min);
            assert!(
                least > 0.0 && character.position.z > Fixed::ZERO && again == character,
                "{least} {character:?}"
            );
            (touches, travelled) = (
                touches + u32::from(least < 0.002),
                travelled + before.distance(character.position).to_f64(),
            );
        }
    });
    assert!(touches > 2000 && travelled > 1000.0, "{touches} {travelled}");
}
