//! A list that keeps evenly spaced items, to stay within a size.

pub(crate) struct DownsampledList<T> {
    /// It has the first item that it was offered, and one in this many from there.
    step: u32,
    /// Each with its size.
    items: Vec<(T, usize)>,
    offered: u32,
    size: usize,
    budget: usize,
}

impl<T> DownsampledList<T> {
    pub(crate) fn new(budget: usize) -> Self {
        Self { step: 1, items: Vec::new(), offered: 0, size: 0, budget }
    }

    /// Calls `make` only for an item that it has a place for. That gives the item and its size.
    pub(crate) fn offer(&mut self, make: impl FnOnce() -> (T, usize)) {
        if self.offered.is_multiple_of(self.step) {
            let (item, size) = make();
            self.size += size;
            self.items.push((item, size));
        }
        self.offered += 1;
        while self.size > self.budget && self.items.len() > 1 {
            self.items = std::mem::take(&mut self.items).into_iter().step_by(2).collect();
            self.size = self.items.iter().map(|(_, size)| size).sum();
            self.step *= 2;
        }
    }

    pub(crate) fn step(&self) -> u32 {
        self.step
    }

    pub(crate) fn into_items(self) -> impl Iterator<Item = T> {
        self.items.into_iter().map(|(item, _)| item)
    }
}

#[test]
fn it_keeps_evenly_spaced_items_within_its_budget() {
    let mut list = DownsampledList::new(15);
    (100..130).for_each(|number| list.offer(|| (number, 3)));
    assert_eq!((list.step(), Vec::from_iter(list.into_items())), (8, vec![100, 108, 116, 124]));
}
