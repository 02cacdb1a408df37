//! The states that the page's inspector has.

use framelock::draw::Canvas;
use framelock::untyped::Node;
use framelock::{Game, Hash, Simulation};

use crate::downsampled_list::DownsampledList;
use crate::series::{Item, Parts, Reference, Series};

/// Bytes of JSON.
const BUDGET: usize = 16 << 20;
/// A state with more values is left out, and the page says so.
const MAX_VALUES: usize = 1 << 18;
/// A longer list of bytes is most likely packed data, which nobody can read and nothing compresses.
const MAX_BYTES: usize = 64;

pub(crate) struct States(DownsampledList<Item>);

impl States {
    pub(crate) fn new() -> Self {
        Self(DownsampledList::new(BUDGET))
    }

    pub(crate) fn offer<G: Game>(&mut self, simulation: &Simulation<G>) {
        self.0.offer(|| item(simulation));
    }

    pub(crate) fn finish<G: Game>(self, last: &Simulation<G>, parts: &mut Parts) -> Series {
        let (step, items) = (self.0.step(), self.0.into_items().chain([item(last).0]));
        parts.add(items.collect(), step, Reference::PreviousItem)
    }
}

fn item<G: Game>(simulation: &Simulation<G>) -> (Item, usize) {
    let mut tree = simulation.trees(MAX_VALUES).map(|[game, engine]| {
        Node::Struct(vec![("state".into(), game), ("engine".into(), engine)])
    });
    tree.iter_mut().for_each(summarize_bytes);
    let (item, size) = Item::new(simulation.frames().0, &Canvas::default(), &tree);
    // Finding that a state is too large takes time, so it must thin the list too.
    (item, if tree.is_some() { size } else { MAX_VALUES })
}

fn summarize_bytes(node: &mut Node) {
    match node {
        Node::Bytes(bytes) if bytes.len() > MAX_BYTES => {
            let hash = Hash::of_bytes(bytes).to_string();
            *node = Node::Text(format!("{} bytes, hash {}", bytes.len(), &hash[..6]).into());
        }
        Node::List(items) => items.iter_mut().for_each(summarize_bytes),
        Node::Struct(fields) => fields.iter_mut().for_each(|(_, it)| summarize_bytes(it)),
        Node::Map(entries) => entries.iter_mut().for_each(|(_, it)| summarize_bytes(it)),
        Node::Variant(_, inner) => summarize_bytes(inner),
        _ => {}
    }
}
