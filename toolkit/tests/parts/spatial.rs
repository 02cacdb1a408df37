use framelock::Rng;
use framelock::math::{Angle, Fixed, Vec2};
use framelock_toolkit::collision::{Ray2, Shape};
use framelock_toolkit::spatial::{Cone, Layers, SpatialIndex};

use crate::reference::{Solid, any_shape};
use crate::{at, between, fixed, for_seeds, point};

struct Scene {
    index: SpatialIndex<u32>,
    /// Those on the layers that are asked for.
    seen: Vec<(u32, Shape, Solid)>,
    layers: Layers,
    middle: Vec2,
    size: f64,
}

impl Scene {
    fn new(rng: &mut Rng) -> Self {
        let size = *rng.pick(&[0.01, 3.0, 3.0, 30_000.0]).unwrap();
        let (middle, count) = (point(rng, 500_000.0) * rng.range(0..2), 1 << rng.below(9));
        let layers = *rng.pick(&[Layers::ALL, Layers::only(31), !Layers::only(0)]).unwrap();
        let (mut bodies, mut seen) = (Vec::new(), Vec::new());
        for key in 0..rng.below(count + 1) {
            let center = middle + point(rng, size * 6.0);
            let ((shape, solid), own) =
                (any_shape(rng, center, size), Layers::only([0, 7, 31][key as usize % 3]));
            bodies.push((key, shape.clone(), own));
            seen.extend((own & layers != Layers::NONE).then_some((key, shape, solid)));
        }
        Self { index: SpatialIndex::new(bodies), seen, layers, middle, size }
    }

    fn place(&self, rng: &mut Rng) -> Vec2 {
        let place = self.middle + point(rng, self.size * 8.0);
        if rng.chance(1, 3) { Vec2::new(place.x.round(), place.y.round()) } else { place }
    }

    fn each<T>(&self, find: impl Fn(&Shape) -> Option<T>) -> Vec<(u32, T)> {
        self.seen.iter().filter_map(|(key, shape, _)| Some((*key, find(shape)?))).collect()
    }

    fn keys(&self, test: impl Fn(&Shape) -> bool) -> Vec<u32> {
        self.each(|shape| test(shape).then_some(())).into_iter().map(|it| it.0).collect()
    }
}

#[test]
fn every_query_finds_what_asking_each_body_finds_in_the_stated_order() {
    let mut found = [0; 5];
    for_seeds(1500, |rng| {
        let scene @ Scene { index, layers, size, .. } = &Scene::new(rng);
        let (from, to, range) = (scene.place(rng), scene.place(rng), between(rng, 0.0, size * 6.0));
        let (disc, (probe, _)) = (Shape::circle(from, range), any_shape(rng, from, *size));
        assert_eq!(index.in_radius(from, range, *layers), scene.keys(|it| disc.overlaps(it)));
        let area =
            Shape::polygon(&[from, Vec2::new(from.x, to.y), to, Vec2::new(to.x, from.y)]).unwrap();
        let in_box = index.in_box(from, to, *layers);
        assert_eq!(in_box, scene.keys(|it| area.overlaps(it)));
        assert_eq!(index.overlapping(&probe, *layers), scene.keys(|it| probe.overlaps(it)));
        let contacts = index.contacts(&probe, *layers);
        assert_eq!(contacts, scene.each(|it| probe.contact(it)));

        let (count, range) =
            (rng.below(12) as usize, if rng.chance(1, 2) { Fixed::MAX } else { range });
        let mut nearest = scene.each(|it| {
            Some(Shape::circle(from, Fixed::ZERO).distance(it)).filter(|&it| it <= range)
        });
        nearest.sort_by_key(|it| it.1);
        nearest.truncate(count);
        assert_eq!(index.nearest(from, count, range, *layers), nearest);

        let ray = Ray2::between(from, to);
        let [mut pierced, mut swept] =
            [scene.each(|it| it.raycast(&ray)), scene.each(|it| probe.sweep(to - from, it))];
        pierced.sort_by_key(|it| it.1.distance);
        swept.sort_by_key(|it| it.1.distance);
        assert_eq!(index.raycast_all(&ray, *layers), pierced);
        assert_eq!(index.raycast(&ray, *layers), pierced.first().copied());
        assert_eq!(index.sweep_all(&probe, to - from, *layers), swept);
        assert_eq!(index.sweep(&probe, to - from, *layers), swept.first().copied());
        for (sum, count) in found.iter_mut().zip([
            in_box.len(),
            contacts.len(),
            nearest.len(),
            pierced.len(),
            swept.len(),
        ]) {
            *sum += count;
        }
    });
    assert!(found.iter().all(|&sum| sum > 200), "{found:?}");
}

#[test]
fn a_cone_finds_the_bodies_that_overlap_the_thin_triangles_that_fill_it() {
    let mut verdicts = [0; 2];
    for_seeds(150, |rng| {
        let scene = Scene::new(rng);
        let (half_angle, range) =
            (Angle::from_degrees(rng.range(0..14) * 15), between(rng, 0.0, scene.size * 9.0));
        let cone = Cone { apex: scene.place(rng), facing: rng.angle(), half_angle, range };
        let half = half_angle.min(Angle::HALF_TURN).to_degrees();
        let rim = |slice: i32| {
            cone.apex
                + Vec2::from_angle(cone.facing + Angle::from_fixed_degrees(half * slice / 20))
                    * range
        };
        let slices: Vec<_> = (-20..20)
            .map(|it| Solid::new(&[cone.apex, rim(it), rim(it + 1)], Fixed::ZERO))
            .collect();
        let found = scene.index.in_cone(&cone, scene.layers);
        for (key, _, solid) in &scene.seen {
            let gap = slices.iter().map(|it| it.gap(solid)).fold(f64::MAX, f64::min);
            if !(-1e-4..range.to_f64() * 0.004 + 1e-4).contains(&gap) {
                assert_eq!(found.contains(key), gap < 0.0, "{gap} {cone:?} {solid:?}");
                verdicts[usize::from(gap < 0.0)] += 1;
            }
        }
    });
    assert!(verdicts[0] > 200 && verdicts[1] > 200, "{verdicts:?}");
}

#[test]
fn ties_go_to_the_body_that_was_given_first_and_a_cone_with_no_width_sees_only_ahead() {
    let ball = |key, x| (key, Shape::circle(at(x, 0.0), Fixed::ONE), Layers::ALL);
    let index =
        SpatialIndex::new((0..40).map(|key| ball(key, if key % 2 == 0 { 5.0 } else { -5.0 })));
    assert_eq!(
        index.nearest(Vec2::ZERO, 3, Fixed::MAX, Layers::ALL),
        [0, 1, 2].map(|it| (it, fixed(4.0)))
    );
    assert_eq!(
        index.raycast(&Ray2::new(Vec2::ZERO, -Vec2::X, Fixed::MAX), Layers::ALL).unwrap().0,
        1
    );
    let line =
        Cone { apex: Vec2::ZERO, facing: Angle::ZERO, half_angle: Angle::ZERO, range: fixed(9.0) };
    assert!(index.in_cone(&line, Layers::ALL).into_iter().eq((0..40).step_by(2)));
    assert_eq!(index.nearest(Vec2::ZERO, usize::MAX, Fixed::MAX, Layers::ALL).len(), 40);
    assert!(index.in_radius(Vec2::ZERO, Fixed::MAX, Layers::only(32)).is_empty());
}
