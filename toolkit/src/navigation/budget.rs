//! A limit on work that is the same on every machine.

/// The steps that searches may still take. Make one in each frame, and give it to all of them.
///
/// A limit on time would end a search at different points on different machines. A step is one
/// triangle of a mesh or one cell of a grid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    steps: u32,
}

impl Budget {
    /// A budget of so many steps.
    pub const fn new(steps: u32) -> Self {
        Self { steps }
    }

    /// More than any search can use.
    pub const fn unlimited() -> Self {
        Self::new(u32::MAX)
    }

    /// The steps that are left.
    pub const fn remaining(&self) -> u32 {
        self.steps
    }

    /// Takes one step, if one is left.
    #[inline]
    pub(super) fn spend(&mut self) -> bool {
        let had_one = self.steps > 0;
        self.steps -= u32::from(had_one);
        had_one
    }
}
