//! Who is near whom in a crowd, in time that grows only as the crowd does.

use std::ops::Range;

use framelock::math::{Fixed, Vec2};

use crate::plane::{dot, offset, product};

/// Members of one size that a member looks at. It bounds the work when all stand on one spot.
const MAX_LOOKS: usize = 256;

#[derive(Clone, Copy, Default)]
pub(super) struct Member {
    pub(super) position: Vec2,
    pub(super) radius: Fixed,
    /// Its place among those that were given.
    pub(super) index: u32,
}

/// A spatial hash for each size of member, within a factor of two. A member's slot is its place in
/// [`members`](Self::members).
pub(super) struct Neighbors {
    members: Vec<Member>,
    classes: Vec<SizeClass>,
}

impl Neighbors {
    pub(super) fn new(members: impl Iterator<Item = Member>) -> Self {
        let mut neighbors = Self { members: Vec::new(), classes: Vec::new() };
        let mut by_size: [Vec<Member>; 64] = std::array::from_fn(|_| Vec::new());
        for member in members {
            match member.radius.to_bits().checked_ilog2() {
                Some(class) => by_size[class as usize].push(member),
                None => neighbors.members.push(member),
            }
        }
        for class in by_size.iter().filter(|it| !it.is_empty()) {
            neighbors.classes.push(SizeClass::new(class, &mut neighbors.members));
        }
        neighbors
    }

    /// The smaller sizes come first, and those that stand together mostly come together.
    pub(super) fn members(&self) -> &[Member] {
        &self.members
    }

    /// Visits once each pair that is within twice the distance at which the two would touch: their
    /// slots, and the way from the first to the second. Members with no radius are in no pair.
    #[inline]
    pub(super) fn visit_pairs(&self, mut visit: impl FnMut([u32; 2], Vec2)) {
        let mut found = [0; MAX_LOOKS];
        for (number, own) in self.classes.iter().enumerate() {
            for slot in own.slots() {
                let member = &self.members[slot as usize];
                for class in &self.classes[number..] {
                    let (column, row) = class.cell(member.position);
                    let beside = |row: i64| class.row(column - 1, column + 1, row);
                    let count = if std::ptr::eq(class, own) {
                        // Here it looks only onward. The rest look at it.
                        let ([run, wrapped], [above, wrapped_above]) =
                            (own.row(column, column + 1, row), beside(row + 1));
                        self.gather(
                            member,
                            [slot + 1..run.end, wrapped, above, wrapped_above],
                            &mut found,
                        )
                    } else {
                        self.gather(member, (row - 1..=row + 1).flat_map(beside), &mut found)
                    };
                    for &other in &found[..count] {
                        visit(
                            [slot, other],
                            offset(member.position, self.members[other as usize].position),
                        );
                    }
                }
            }
        }
    }

    /// Puts into `found` those of the slots that are in range of `member`, and counts them.
    #[inline]
    fn gather(
        &self,
        member: &Member,
        runs: impl IntoIterator<Item = Range<u32>>,
        found: &mut [u32; MAX_LOOKS],
    ) -> usize {
        let (mut count, mut looks) = (0, MAX_LOOKS);
        for run in runs {
            let others = &self.members[run.start as usize..][..run.len().min(looks)];
            looks -= others.len();
            for (other, slot) in others.iter().zip(run.start..) {
                let way = offset(member.position, other.position);
                let range =
                    Fixed::from_bits(2 * (member.radius.to_bits() + other.radius.to_bits()));
                // A branch here would be mispredicted half of the time.
                found[count % MAX_LOOKS] = slot;
                count += usize::from(dot(way, way) < product(range, range));
            }
        }
        count
    }
}

/// Cells wrap around a table with about one bucket for each member, so any extent fits. A row's
/// cells have consecutive buckets.
struct SizeClass {
    /// The largest radius. A cell is four times as wide.
    largest: Fixed,
    /// Buckets from one row to the next.
    stride: i64,
    /// The slot at which each bucket begins, and last that at which the class ends.
    starts: Vec<u32>,
}

impl SizeClass {
    /// Adds the `members` to `slots`, bucket by bucket.
    fn new(members: &[Member], slots: &mut Vec<Member>) -> Self {
        // With fewer, one search could come to a bucket twice.
        let buckets = members.len().next_power_of_two().max(64);
        let mut class = Self {
            largest: members.iter().map(|it| it.radius).max().unwrap_or(Fixed::ONE),
            stride: buckets.isqrt() as i64 | 1,
            starts: vec![0; buckets + 1],
        };
        let homes: Vec<usize> =
            members.iter().map(|it| class.bucket(class.cell(it.position))).collect();
        class.starts[0] = slots.len() as u32;
        homes.iter().for_each(|&bucket| class.starts[bucket] += 1);
        for bucket in 0..buckets {
            class.starts[bucket + 1] += class.starts[bucket];
        }
        slots.resize(slots.len() + members.len(), Member::default());
        for (member, &bucket) in members.iter().zip(&homes).rev() {
            class.starts[bucket] -= 1;
            slots[class.starts[bucket] as usize] = *member;
        }
        class
    }

    #[inline]
    fn cell(&self, point: Vec2) -> (i64, i64) {
        let size = 4 * self.largest.to_bits();
        (point.x.to_bits().div_euclid(size), point.y.to_bits().div_euclid(size))
    }

    #[inline]
    fn bucket(&self, (column, row): (i64, i64)) -> usize {
        (row.wrapping_mul(self.stride).wrapping_add(column) & (self.starts.len() as i64 - 2))
            as usize
    }

    fn slots(&self) -> Range<u32> {
        self.starts[0]..self.starts[self.starts.len() - 1]
    }

    /// The slots of a row's cells from one column to another. The second run is empty unless the
    /// table wraps there.
    #[inline]
    fn row(&self, first: i64, last: i64, row: i64) -> [Range<u32>; 2] {
        let (first, last) = (self.bucket((first, row)), self.bucket((last, row)));
        let (start, end, all) = (self.starts[first], self.starts[last + 1], self.slots());
        if first <= last { [start..end, 0..0] } else { [start..all.end, all.start..end] }
    }
}
