//! The toolkit's shapes, and spatial queries over them.

use framelock::math::Vec2;
use framelock_toolkit::collision::{Hit, Ray2, Shape};
use framelock_toolkit::spatial::{Cone, Layers, SpatialIndex};

use crate::error::{Result, fl_result, guard, invalid};
use crate::handles::Handles;
use crate::math::{angle, fixed, fl_angle, fl_fixed, fl_vec2};
use crate::pointers::{Buffer, Out, read, slice};

/// A circle of `radius` around `a`.
pub const FL_SHAPE_CIRCLE: u8 = 0;
/// A capsule of `radius` from `a` to `b`.
pub const FL_SHAPE_CAPSULE: u8 = 1;
/// A box around `a`, with the half sizes `b`, turned by `angle`.
pub const FL_SHAPE_BOX: u8 = 2;
/// The convex polygon with these `corners`.
pub const FL_SHAPE_POLYGON: u8 = 3;

/// Every layer. A query sees a body if the two share a bit.
pub const FL_ALL_LAYERS: u32 = 4_294_967_295;

/// Bodies that can be asked about. It does not change, so make one in each frame, and keep none in the
/// state. Any number of threads may use it at once.
pub type fl_index = u64;

static INDEXES: Handles<SpatialIndex<u32>> = Handles::new("an index");

/// A shape in the plane.
#[repr(C)]
pub struct fl_shape {
    /// One of FL_SHAPE_*, which says which fields count.
    pub kind: u8,
    /// A box's turn.
    pub angle: fl_angle,
    /// The center, or a capsule's first end.
    pub a: fl_vec2,
    /// A capsule's second end, or a box's half sizes.
    pub b: fl_vec2,
    /// A circle's or a capsule's.
    pub radius: fl_fixed,
    /// A polygon's.
    pub corners: *const fl_vec2,
    /// How many.
    pub corner_count: usize,
}

/// Something in an index.
#[repr(C)]
pub struct fl_body {
    /// Yours. Queries give it back.
    pub key: u32,
    /// One bit for each layer that it is on.
    pub layers: u32,
    /// Where it is.
    pub shape: fl_shape,
}

/// Where a ray or a moving shape first touches a body.
#[repr(C)]
#[derive(Default)]
pub struct fl_hit {
    /// Whether it does. If not, the rest is 0.
    pub is_hit: bool,
    /// The body's.
    pub key: u32,
    /// How far it got.
    pub distance: fl_fixed,
    /// Where they touch.
    pub point: fl_vec2,
    /// The direction out of the body.
    pub normal: fl_vec2,
}

/// How a shape overlaps a body.
#[repr(C)]
pub struct fl_contact {
    /// The body's.
    pub key: u32,
    /// The length of the shortest move that takes the shape out of it.
    pub depth: fl_fixed,
    /// The middle of where they touch.
    pub point: fl_vec2,
    /// The direction of that move.
    pub normal: fl_vec2,
}

impl fl_shape {
    pub(crate) unsafe fn read(&self) -> Result<Shape> {
        let (a, b, radius) = (self.a.into(), self.b.into(), fixed(self.radius));
        match self.kind {
            FL_SHAPE_CIRCLE => Ok(Shape::circle(a, radius)),
            FL_SHAPE_CAPSULE => Ok(Shape::capsule(a, b, radius)),
            FL_SHAPE_BOX => Ok(Shape::rectangle(a, b, angle(self.angle))),
            FL_SHAPE_POLYGON => {
                let corners = unsafe { slice(self.corners, self.corner_count, "corners") }?;
                Shape::polygon(&corners.iter().map(|&it| it.into()).collect::<Vec<Vec2>>())
                    .map_err(invalid)
            }
            other => Err(invalid(format!("a shape's kind cannot be {other}"))),
        }
    }
}

impl From<Option<(u32, Hit)>> for fl_hit {
    fn from(found: Option<(u32, Hit)>) -> Self {
        let Some((key, Hit { distance, point, normal, .. })) = found else {
            return Self::default();
        };
        Self {
            is_hit: true,
            key,
            distance: distance.to_bits(),
            point: point.into(),
            normal: normal.into(),
        }
    }
}

fn layers_of(mut bits: u32) -> Layers {
    let mut layers = Layers::NONE;
    while bits != 0 && bits != FL_ALL_LAYERS {
        layers = layers.union(Layers::only(bits.trailing_zeros() as u8));
        bits &= bits - 1;
    }
    if bits == 0 { layers } else { Layers::ALL }
}

unsafe fn find<T>(
    index: fl_index,
    (items, capacity, count): (*mut T, usize, *mut usize),
    ask: impl FnOnce(&SpatialIndex<u32>) -> Result<Vec<T>>,
) -> fl_result {
    guard(|| {
        unsafe { Buffer::new(items, capacity, count) }?
            .fill(ask(&*INDEXES.get(index)?)?.into_iter())
    })
}

/// Makes an index of these bodies. Queries give them in this order, unless they say otherwise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_index_new(
    bodies: *const fl_body,
    count: usize,
    index: *mut fl_index,
) -> fl_result {
    guard(|| unsafe {
        let out = Out::new(index, "index")?;
        let bodies = slice(bodies, count, "bodies")?
            .iter()
            .map(|it| Ok((it.key, it.shape.read()?, layers_of(it.layers))));
        out.set(INDEXES.insert(SpatialIndex::new(bodies.collect::<Result<Vec<_>>>()?)))
    })
}

/// Frees it.
#[unsafe(no_mangle)]
pub extern "C" fn fl_index_free(index: fl_index) -> fl_result {
    guard(|| INDEXES.free(index))
}

/// Gives the keys of the bodies that touch a shape: those in a radius, or in a box.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_index_overlapping(
    index: fl_index,
    shape: *const fl_shape,
    layers: u32,
    keys: *mut u32,
    capacity: usize,
    count: *mut usize,
) -> fl_result {
    unsafe {
        find(index, (keys, capacity, count), |it| {
            Ok(it.overlapping(&read(shape, "shape")?.read()?, layers_of(layers)))
        })
    }
}

/// The same, with how they overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_index_contacts(
    index: fl_index,
    shape: *const fl_shape,
    layers: u32,
    contacts: *mut fl_contact,
    capacity: usize,
    count: *mut usize,
) -> fl_result {
    unsafe {
        find(index, (contacts, capacity, count), |it| {
            let all = it.contacts(&read(shape, "shape")?.read()?, layers_of(layers)).into_iter();
            Ok(all
                .map(|(key, it)| fl_contact {
                    key,
                    depth: it.depth.to_bits(),
                    point: it.point.into(),
                    normal: it.normal.into(),
                })
                .collect())
        })
    }
}

/// Gives the keys of the bodies in a slice of a disc, which opens by `half_angle` to each side.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_index_in_cone(
    index: fl_index,
    apex: fl_vec2,
    facing: fl_angle,
    half_angle: fl_angle,
    range: fl_fixed,
    layers: u32,
    keys: *mut u32,
    capacity: usize,
    count: *mut usize,
) -> fl_result {
    let cone = Cone {
        apex: apex.into(),
        facing: angle(facing),
        half_angle: angle(half_angle),
        range: fixed(range),
    };
    unsafe { find(index, (keys, capacity, count), |it| Ok(it.in_cone(&cone, layers_of(layers)))) }
}

/// Gives the keys of up to `capacity` bodies within `range` of a point, the nearest first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_index_nearest(
    index: fl_index,
    point: fl_vec2,
    range: fl_fixed,
    layers: u32,
    keys: *mut u32,
    capacity: usize,
    count: *mut usize,
) -> fl_result {
    let ask =
        |it: &SpatialIndex<_>| it.nearest(point.into(), capacity, fixed(range), layers_of(layers));
    unsafe {
        find(index, (keys, capacity, count), |it| {
            Ok(ask(it).into_iter().map(|(key, _)| key).collect())
        })
    }
}

/// Gives the first body along a ray.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_index_raycast(
    index: fl_index,
    origin: fl_vec2,
    direction: fl_vec2,
    length: fl_fixed,
    layers: u32,
    hit: *mut fl_hit,
) -> fl_result {
    guard(|| {
        let ray = Ray2::new(origin.into(), direction.into(), fixed(length));
        unsafe { Out::new(hit, "hit") }?
            .set(INDEXES.get(index)?.raycast(&ray, layers_of(layers)).into())
    })
}

/// Gives the first body that a shape touches as it moves by `motion`. It never tunnels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_index_sweep(
    index: fl_index,
    shape: *const fl_shape,
    motion: fl_vec2,
    layers: u32,
    hit: *mut fl_hit,
) -> fl_result {
    guard(|| unsafe {
        let (shape, out) = (read(shape, "shape")?.read()?, Out::new(hit, "hit")?);
        out.set(INDEXES.get(index)?.sweep(&shape, motion.into(), layers_of(layers)).into())
    })
}
