//! The bulk of a page, in compressed parts that it unpacks only when it needs them. `data.js` reads
//! them.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use framelock::draw::Canvas;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

const COMPRESSION: u8 = 6;
/// Bytes of JSON after which a part is closed. One takes a few milliseconds to unpack.
const PART_SIZE: usize = 256 << 10;

/// A picture, a shot or a state.
#[derive(Clone)]
pub(crate) struct Item {
    /// Its frame, or a shot's number.
    pub(crate) key: u32,
    /// As JSON, which takes far less memory than a `Canvas` does.
    shapes: Box<RawValue>,
    rest: Box<RawValue>,
}

impl Item {
    /// Also gives its size.
    pub(crate) fn new(key: u32, shapes: &Canvas, rest: &impl Serialize) -> (Self, usize) {
        let item = Self { key, shapes: json(shapes), rest: json(rest) };
        let size = item.size();
        (item, size)
    }

    /// Only the larger half counts, so that what goes with a picture does not thin the pictures.
    fn size(&self) -> usize {
        self.shapes.get().len().max(self.rest.get().len())
    }
}

/// Where the page finds the items of one kind.
#[derive(Serialize)]
pub(crate) struct Series {
    pub(crate) step: u32,
    /// In rising order.
    keys: Vec<u32>,
    /// For each of its parts: the part's number, and the index of its first item.
    parts: Vec<(usize, usize)>,
    reference: Reference,
}

/// A shape's numbers are stored as differences from those of another with its kind and color, which
/// compress far better.
#[derive(Clone, Copy, Serialize)]
pub(crate) enum Reference {
    /// The one that had its place among those, in the item before.
    PreviousItem,
    /// The one before it in the same item.
    PreviousShape,
}

/// What a `Canvas` serializes a shape to.
#[derive(Deserialize)]
struct Shape<'a>(u8, u32, [i64; 5], #[serde(borrow, default)] Option<&'a RawValue>);

/// A shape's kind and color.
type Style = (u8, u32);

/// Each field but the first has one entry for each item, so that what is alike stands together.
#[derive(Default, Serialize)]
struct Part<'a> {
    styles: Vec<Style>,
    /// For each shape, its place in `styles`.
    shapes: Vec<Vec<usize>>,
    /// For each shape, without the zeros at the end.
    differences: Vec<Vec<Vec<i64>>>,
    /// The texts and corners, with their shapes' indices.
    details: Vec<Vec<(usize, &'a RawValue)>>,
    rest: Vec<&'a RawValue>,
}

impl<'a> Part<'a> {
    fn new(items: &'a [Item], reference: Reference) -> Self {
        let (mut part, mut places) = (Self::default(), BTreeMap::<Style, usize>::new());
        let mut before = BTreeMap::<usize, Vec<[i64; 5]>>::new();
        for item in items {
            let shapes: Vec<Shape<'a>> =
                serde_json::from_str(item.shapes.get()).expect("a canvas wrote it");
            let (mut now, mut styles, mut differences) = (BTreeMap::new(), Vec::new(), Vec::new());
            for &Shape(kind, color, numbers, _) in &shapes {
                let style = *places.entry((kind, color)).or_insert_with(|| {
                    part.styles.push((kind, color));
                    part.styles.len() - 1
                });
                let alike: &mut Vec<_> = now.entry(style).or_default();
                let base = match reference {
                    Reference::PreviousItem => {
                        before.get(&style).and_then(|it| it.get(alike.len()))
                    }
                    Reference::PreviousShape => alike.last(),
                };
                differences.push(difference(numbers, base.copied().unwrap_or_default()));
                styles.push(style);
                alike.push(numbers);
            }
            let details = shapes.iter().enumerate().filter_map(|(index, it)| Some((index, it.3?)));
            part.shapes.push(styles);
            part.differences.push(differences);
            part.details.push(details.collect());
            part.rest.push(&item.rest);
            before = now;
        }
        part
    }
}

fn difference(numbers: [i64; 5], base: [i64; 5]) -> Vec<i64> {
    let mut differences: Vec<_> = numbers.iter().zip(base).map(|(it, base)| it - base).collect();
    while differences.pop_if(|it| *it == 0).is_some() {}
    differences
}

/// The elements that hold a page's data.
#[derive(Default)]
pub(crate) struct Parts {
    html: String,
    count: usize,
}

impl Parts {
    /// `items` may be in any order, and of those with one key only the first is kept.
    pub(crate) fn add(&mut self, mut items: Vec<Item>, step: u32, reference: Reference) -> Series {
        items.sort_by_key(|item| item.key);
        items.dedup_by_key(|item| item.key);
        let (mut parts, mut first, mut size) = (Vec::new(), 0, 0);
        for (index, item) in items.iter().enumerate() {
            size += item.size();
            if size >= PART_SIZE || index + 1 == items.len() {
                parts.push((self.count, first));
                self.push(
                    &format!("part-{}", self.count),
                    &Part::new(&items[first..=index], reference),
                );
                (first, size) = (index + 1, 0);
            }
        }
        Series { step, keys: items.iter().map(|item| item.key).collect(), parts, reference }
    }

    /// The index comes last, so a page that has it was not cut short.
    pub(crate) fn into_html(mut self, index: &impl Serialize) -> String {
        self.push("index", index);
        self.html
    }

    fn push(&mut self, id: &str, value: &impl Serialize) {
        let packed =
            miniz_oxide::deflate::compress_to_vec_zlib(json(value).get().as_bytes(), COMPRESSION);
        // As base64, no name can end the element that holds it.
        let text = STANDARD.encode(packed);
        self.html += &format!("<script id=\"{id}\" type=\"text/plain\">{text}</script>\n");
        self.count += 1;
    }
}

fn json(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("it holds only numbers and text")
}
