//! What a transport keeps for each address that a fleet has told it of.

/// More than a client uses at once. A further one takes the place of the longest unused.
const MAX_LEARNED: usize = 16;
/// The first one's index. Those before it are for the addresses that the game gave.
const FIRST: u8 = 128;

pub(super) struct Learned<T> {
    /// Each with its address, and the value of `uses` when it was last asked for.
    entries: Vec<(String, u64, T)>,
    uses: u64,
}

impl<T> Default for Learned<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), uses: 0 }
    }
}

impl<T> Learned<T> {
    /// The value for `address` and its index; `None` if it is new and `make` gives none.
    pub(super) fn entry(
        &mut self,
        address: &str,
        make: impl FnOnce() -> Option<T>,
    ) -> Option<(u8, &mut T)> {
        let index = match self.entries.iter().position(|(known, ..)| known == address) {
            Some(index) => index,
            None => self.insert((address.to_owned(), 0, make()?)),
        };
        self.uses += 1;
        let (_, used, value) = &mut self.entries[index];
        *used = self.uses;
        Some((FIRST + index as u8, value))
    }

    fn insert(&mut self, entry: (String, u64, T)) -> usize {
        let unused = (0..self.entries.len()).min_by_key(|&index| self.entries[index].1);
        if let Some(index) = unused.filter(|_| self.entries.len() == MAX_LEARNED) {
            self.entries[index] = entry;
            return index;
        }
        self.entries.push(entry);
        self.entries.len() - 1
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn get(&self, index: u8) -> Option<&T> {
        self.entries.get(usize::from(index.checked_sub(FIRST)?)).map(|(.., value)| value)
    }

    #[cfg(target_family = "wasm")]
    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (u8, &mut T)> {
        (FIRST..).zip(self.entries.iter_mut().map(|(.., value)| value))
    }
}
