//! A list that keeps evenly spaced items, to stay within a size.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

#[derive(Serialize)]
pub(crate) struct DownsampledList {
    /// It has the first item that it was offered, and one in this many from there.
    pub(crate) step: u32,
    items: Vec<Box<RawValue>>,
    offered: u32,
    #[serde(skip)]
    size: usize,
    #[serde(skip)]
    budget: usize,
}

impl DownsampledList {
    /// `budget` is in bytes of JSON.
    pub(crate) fn new(budget: usize) -> Self {
        Self { step: 1, items: Vec::new(), offered: 0, size: 0, budget }
    }

    /// Calls `make` only for an item that it has a place for.
    pub(crate) fn offer<T: Serialize>(&mut self, make: impl FnOnce() -> T) {
        if self.offered.is_multiple_of(self.step) {
            let item = to_raw_value(&make()).expect("it holds only numbers and text");
            self.size += item.get().len();
            self.items.push(item);
        }
        self.offered += 1;
        while self.size > self.budget && self.items.len() > 1 {
            self.items = std::mem::take(&mut self.items).into_iter().step_by(2).collect();
            self.size = self.items.iter().map(|item| item.get().len()).sum();
            self.step *= 2;
        }
    }
}

#[test]
fn it_keeps_evenly_spaced_items_within_its_budget() {
    let mut list = DownsampledList::new(15);
    (100..130).for_each(|number| list.offer(|| number));
    let json = serde_json::to_string(&list).unwrap();
    assert_eq!(json, r#"{"step":8,"items":[100,108,116,124],"offered":30}"#);
}
