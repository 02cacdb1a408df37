//! A bounding volume hierarchy, built at once from all of its items.
//!
//! It only narrows a search down. Callers test what it finds exactly, and put that in an order of
//! their own, so no result depends on the tree's form.

use arrayvec::ArrayVec;
use framelock::math::{Fixed, Vec2};

use super::Layers;
use crate::collision::Ray2;
use crate::plane::Bounds;

const WIDTH: usize = 4;
/// A child with this bit is an item, and any other is a node.
const ITEM: u32 = 1 << 31;
/// Each of at most 16 levels leaves its other children waiting.
const STACK: usize = 16 * (WIDTH - 1) + 1;
/// Boxes are kept in 512ths of a unit, so that four compare in one instruction.
const COARSE_SHIFT: u32 = 23;

#[inline]
fn coarse(value: Fixed) -> i32 {
    (value.to_bits() >> COARSE_SHIFT).clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

/// Both ends are rounded down, which keeps every overlap.
#[derive(Clone, Copy)]
struct CoarseBox {
    min: [i32; 2],
    max: [i32; 2],
}

impl From<Bounds> for CoarseBox {
    #[inline]
    fn from(Bounds { min, max }: Bounds) -> Self {
        Self { min: [coarse(min.x), coarse(min.y)], max: [coarse(max.x), coarse(max.y)] }
    }
}

#[derive(Clone, Copy)]
struct Entry {
    bounds: CoarseBox,
    layers: u32,
    child: u32,
}

/// Its children's entries, field by field. A place that is not used has no layers.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    min: [[i32; WIDTH]; 2],
    max: [[i32; WIDTH]; 2],
    layers: [u32; WIDTH],
    children: [u32; WIDTH],
}

impl Node {
    /// The places whose boxes and layers meet these.
    #[inline]
    fn meeting(&self, area: &CoarseBox, layers: u32) -> impl Iterator<Item = usize> + use<> {
        let mut places = 0_u32;
        for place in 0..WIDTH {
            let meets = |axis: usize| {
                (self.min[axis][place] <= area.max[axis])
                    & (self.max[axis][place] >= area.min[axis])
            };
            places |= u32::from(meets(0) & meets(1) & (self.layers[place] & layers != 0)) << place;
        }
        std::iter::from_fn(move || {
            let place = (places != 0).then(|| places.trailing_zeros() as usize % WIDTH)?;
            places &= places - 1;
            Some(place)
        })
    }

    #[inline]
    fn bounds(&self, place: usize) -> CoarseBox {
        CoarseBox { min: self.min.map(|it| it[place]), max: self.max.map(|it| it[place]) }
    }
}

/// Items are known by their place in the order in which they were given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    /// The root is the last.
    nodes: Vec<Node>,
}

impl Tree {
    pub(crate) fn new(items: impl IntoIterator<Item = (Bounds, Layers)>) -> Self {
        let entry = |(index, (bounds, layers)): (u32, (Bounds, Layers))| Entry {
            bounds: bounds.into(),
            layers: layers.to_bits(),
            child: ITEM | index,
        };
        let mut entries: Vec<Entry> = (0..).zip(items).map(entry).collect();
        let mut tree = Self { nodes: Vec::with_capacity(entries.len() / 2 + 1) };
        tree.add_node(&mut entries);
        tree
    }

    fn add_node(&mut self, entries: &mut [Entry]) -> Entry {
        let mut node = Node::default();
        let mut whole = CoarseBox { min: [i32::MAX; 2], max: [i32::MIN; 2] };
        let quarters = halve(entries).map(halve).into_iter().flatten();
        for (place, quarter) in quarters.enumerate() {
            let Entry { bounds, layers, child } = match quarter {
                [] => continue,
                [item] => *item,
                several => self.add_node(several),
            };
            for axis in 0..2 {
                (node.min[axis][place], node.max[axis][place]) =
                    (bounds.min[axis], bounds.max[axis]);
                whole.min[axis] = whole.min[axis].min(bounds.min[axis]);
                whole.max[axis] = whole.max[axis].max(bounds.max[axis]);
            }
            (node.layers[place], node.children[place]) = (layers, child);
        }
        self.nodes.push(node);
        let layers = node.layers.iter().fold(0, |all, layers| all | layers);
        Entry { bounds: whole, layers, child: self.nodes.len() as u32 - 1 }
    }

    /// Visits every item whose box may overlap `area`, in no stated order.
    #[inline]
    pub(crate) fn visit(&self, area: Bounds, layers: Layers, mut visit: impl FnMut(u32)) {
        let area = CoarseBox::from(area);
        let mut waiting: ArrayVec<u32, STACK> = self.root().into_iter().collect();
        while let Some(node) = waiting.pop() {
            let node = &self.nodes[node as usize];
            for place in node.meeting(&area, layers.to_bits()) {
                match node.children[place] {
                    item @ ITEM.. => visit(item - ITEM),
                    child => waiting.push(child),
                }
            }
        }
    }

    /// The items whose boxes may overlap `area` and that pass `test`, in order.
    #[inline]
    pub(crate) fn find(
        &self,
        area: Bounds,
        layers: Layers,
        mut test: impl FnMut(u32) -> bool,
    ) -> Vec<u32> {
        let mut found = Vec::new();
        self.visit(area, layers, |item| {
            if test(item) {
                if found.is_empty() {
                    found.reserve(32);
                }
                found.push(item);
            }
        });
        found.sort_unstable();
        found
    }

    /// Visits the items within `range` of `point`, the nearer ones sooner. Each visit gives the range
    /// that is still of interest.
    #[inline]
    pub(crate) fn visit_near(
        &self,
        point: Vec2,
        range: Fixed,
        layers: Layers,
        mut visit: impl FnMut(u32) -> Fixed,
    ) {
        let at = [point.x, point.y].map(|axis| i64::from(coarse(axis)));
        let squared_distance = |bounds: CoarseBox| {
            let gap = |axis: usize| {
                let (min, max) = (i64::from(bounds.min[axis]), i64::from(bounds.max[axis]));
                ((min - at[axis]).max(at[axis] - max) - 1).clamp(0, i32::MAX.into())
            };
            Some(gap(0) * gap(0) + gap(1) * gap(1))
        };
        let squared = |range: Fixed| (i64::from(coarse(range)) + 1).pow(2);
        let area = Bounds::at(point).grown(range);
        self.search(area, layers, squared(range), squared_distance, |item| squared(visit(item)));
    }

    /// Visits the items that a box may touch as it follows `way`, the nearer ones sooner. Each
    /// visit gives the distance that is still of interest.
    #[inline]
    pub(crate) fn visit_along(
        &self,
        start: Bounds,
        way: &Ray2,
        layers: Layers,
        mut visit: impl FnMut(u32) -> Fixed,
    ) {
        /// The fractional bits of the direction.
        const BITS: u32 = 26;
        let (motion, direction) = (way.end() - way.origin, way.direction.to_vec2());
        let [dx, dy] = [direction.x, direction.y].map(|axis| axis.to_bits() >> (32 - BITS));
        // Coordinates are doubled, so that a box's middle and its half size are whole numbers.
        let middle_and_half = |CoarseBox { min, max }: CoarseBox| {
            let (min, max) = (min.map(i64::from), max.map(i64::from));
            ([min[0] + max[0], min[1] + max[1]], [max[0] - min[0], max[1] - min[1]])
        };
        let (origin, size) = middle_and_half(start.into());
        // It covers the rounding of both boxes, and of the direction over the whole way.
        let slack = 4 + (way.length.to_bits() >> (COARSE_SHIFT + BITS - 4));
        let least_distance = |bounds: CoarseBox| {
            let (middle, half) = middle_and_half(bounds);
            let [x, y] = [0, 1].map(|axis| middle[axis] - origin[axis]);
            let [width, height] = [0, 1].map(|axis| {
                let both = half[axis] + size[axis];
                both + slack + (both >> (BITS - 3))
            });
            let is_on_the_way = (dx * y - dy * x).abs() <= dx.abs() * height + dy.abs() * width;
            is_on_the_way.then(|| dx * x + dy * y - dx.abs() * width - dy.abs() * height)
        };
        let scaled = |distance: Fixed| (distance.to_bits() + 1) << (BITS + 1 - COARSE_SHIFT);
        let area = Bounds::of(start.min, [start.max, start.min + motion, start.max + motion]);
        let area = area.grown(Fixed::EPSILON * 4);
        self.search(area, layers, scaled(way.length), least_distance, |item| scaled(visit(item)));
    }

    /// Goes depth first, the cheapest child first, and passes over what costs more than `limit`.
    #[inline]
    fn search(
        &self,
        area: Bounds,
        layers: Layers,
        mut limit: i64,
        least_cost: impl Fn(CoarseBox) -> Option<i64>,
        mut visit: impl FnMut(u32) -> i64,
    ) {
        let area = CoarseBox::from(area);
        let mut waiting: ArrayVec<(i64, u32), STACK> = ArrayVec::new();
        waiting.extend(self.root().map(|root| (i64::MIN, root)));
        while let Some((cost, child)) = waiting.pop() {
            if cost > limit {
                continue;
            }
            if child >= ITEM {
                limit = visit(child - ITEM);
                continue;
            }
            let (node, first) = (&self.nodes[child as usize], waiting.len());
            for place in node.meeting(&area, layers.to_bits()) {
                let Some(cost) = least_cost(node.bounds(place)).filter(|&it| it <= limit) else {
                    continue;
                };
                let mut at = waiting.len();
                waiting.push((cost, node.children[place]));
                while at > first && waiting[at - 1].0 < cost {
                    waiting.swap(at - 1, at);
                    at -= 1;
                }
            }
        }
    }

    fn root(&self) -> Option<u32> {
        self.nodes.len().checked_sub(1).map(|last| last as u32)
    }
}

/// Splits entries across the axis on which their middles are spread the furthest.
fn halve(entries: &mut [Entry]) -> [&mut [Entry]; 2] {
    let middle =
        |entry: &Entry, axis: usize| entry.bounds.min[axis] / 2 + entry.bounds.max[axis] / 2;
    let count = entries.len();
    // Whole nodes at the bottom keep the tree small.
    let half =
        if count > WIDTH { (count / 2).next_multiple_of(WIDTH).min(count - 1) } else { count / 2 };
    if count > WIDTH {
        let spread = |axis: usize| {
            let middles = entries.iter().map(|entry| middle(entry, axis));
            let (low, high) =
                middles.fold((i32::MAX, i32::MIN), |(a, b), it| (a.min(it), b.max(it)));
            high.abs_diff(low)
        };
        let axis = usize::from(spread(1) > spread(0));
        entries.select_nth_unstable_by_key(half, |entry| middle(entry, axis));
    }
    let (low, high) = entries.split_at_mut(half);
    [low, high]
}
