//! Correcting a crowd's motions so that they fit together, by projected Gauss-Seidel.

use std::num::Wrapping;

use framelock::math::{Fixed, Vec2};

use crate::plane::Direction;

/// Rounds of corrections. Each carries a hold-up one agent further back.
const ROUNDS: usize = 6;

/// The bits of a `Fixed`. Products wrap only for motions of over 10,000 units, and the caller limits
/// what comes out.
type Bits = Wrapping<i64>;

/// A limit on how far a motion may go in one direction.
struct Limit {
    /// With 16 fractional bits.
    direction: [i32; 2],
    /// Negative if it must go back.
    room: Bits,
}

impl Limit {
    #[inline]
    fn new(direction: Direction, room: Fixed) -> Self {
        Self { direction: direction.coarse(), room: Wrapping(room.to_bits()) }
    }

    /// The part of `motion` that goes too far.
    #[inline]
    fn excess(&self, motion: [Bits; 2]) -> [Bits; 2] {
        let direction = self.direction.map(|axis| Wrapping(i64::from(axis)));
        let along = (direction[0] * motion[0] + direction[1] * motion[1]) >> 16;
        direction.map(|axis| (axis * (along - self.room).max(Wrapping(0))) >> 16)
    }
}

/// Agents are known by their slots, which are the places of their motions.
pub(super) struct Solver {
    motions: Vec<[Bits; 2]>,
    /// Each limits the first one's motion relative to the second's.
    pairs: Vec<([u32; 2], Limit, u8)>,
    walls: Vec<((u32, u32), Limit)>,
}

impl Solver {
    pub(super) fn new(agents: usize) -> Self {
        Self {
            motions: Vec::with_capacity(agents),
            pairs: Vec::with_capacity(4 * agents),
            walls: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn add_motion(&mut self, motion: Vec2) {
        self.motions.push([motion.x, motion.y].map(|axis| Wrapping(axis.to_bits())));
    }

    /// The first of the two makes `share` quarters of each correction.
    #[inline]
    pub(super) fn add_pair(
        &mut self,
        slots: [u32; 2],
        direction: Direction,
        room: Fixed,
        share: u8,
    ) {
        self.pairs.push((slots, Limit::new(direction, room), share));
    }

    /// An agent's walls take their turns by `order`.
    pub(super) fn add_wall(&mut self, slot: u32, order: u32, direction: Direction, room: Fixed) {
        self.walls.push(((slot, order), Limit::new(direction, room)));
    }

    pub(super) fn solve(self) -> impl Iterator<Item = Vec2> {
        let Self { mut motions, pairs, mut walls } = self;
        walls.sort_unstable_by_key(|wall| wall.0);
        for _ in 0..ROUNDS {
            for (slots, limit, share) in &pairs {
                let [a, b] = slots.map(|slot| motions[slot as usize]);
                let excess = limit.excess([a[0] - b[0], a[1] - b[1]]);
                let own = excess.map(|axis| (axis * Wrapping(i64::from(*share))) >> 2);
                motions[slots[0] as usize] = [0, 1].map(|axis| a[axis] - own[axis]);
                motions[slots[1] as usize] = [0, 1].map(|axis| b[axis] + excess[axis] - own[axis]);
            }
            for ((slot, _), limit) in &walls {
                let motion = &mut motions[*slot as usize];
                let excess = limit.excess(*motion);
                *motion = [0, 1].map(|axis| motion[axis] - excess[axis]);
            }
        }
        motions.into_iter().map(|[x, y]| Vec2::new(Fixed::from_bits(x.0), Fixed::from_bits(y.0)))
    }
}
