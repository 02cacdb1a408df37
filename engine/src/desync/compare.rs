//! The fields in which two trees differ, by path.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use framelock_protocol::desync::Field;
use framelock_protocol::limits::MAX_FIELD_TEXT;

use super::tree::Node;

/// A list of bytes that differs in more places is most likely packed data, and is one field.
const FEW_BYTES: usize = 3;
const ABSENT: &str = "absent";
/// Windows of one value that are compared. Fields after those are not named.
const MAX_WINDOWS: usize = 16;

pub(super) struct Differences {
    pub(super) fields: Vec<Field>,
    /// How many did not fit.
    pub(super) more: u32,
    most: usize,
}

impl Differences {
    pub(super) fn new(most: usize) -> Self {
        Self { fields: Vec::new(), more: 0, most }
    }

    /// Compares two values `size` nodes at a time, up to the first window in which they differ.
    pub(super) fn add_in_windows(
        &mut self,
        size: usize,
        describe: impl Fn(Range<usize>) -> [(Node, bool); 2],
    ) {
        for start in (0..MAX_WINDOWS).map(|index| index * size) {
            let [(ours, has_more), (theirs, _)] = describe(start..start + size);
            self.add("", &ours, &theirs);
            if !self.fields.is_empty() || !has_more {
                return;
            }
        }
    }

    pub(super) fn add(&mut self, path: &str, ours: &Node, theirs: &Node) {
        let field =
            |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        match (ours, theirs) {
            _ if ours == theirs => {}
            (Node::Variant(name, ours), Node::Variant(other, theirs)) if name == other => {
                self.add(&field(name), ours, theirs);
            }
            (Node::Struct(ours), Node::Struct(theirs))
                if ours.iter().map(|it| &it.0).eq(theirs.iter().map(|it| &it.0)) =>
            {
                for ((name, ours), (_, theirs)) in ours.iter().zip(theirs) {
                    self.add(&field(name), ours, theirs);
                }
            }
            (Node::List(ours), Node::List(theirs)) => {
                // Skipped items come before any difference, so both lists lack the same ones.
                let skipped = ours.iter().find_map(|it| match it {
                    Node::Skipped(count) => Some(count - 1),
                    _ => None,
                });
                let skipped = skipped.unwrap_or(0);
                if ours.len() != theirs.len() {
                    self.note(&field("len()"), ours.len() + skipped, theirs.len() + skipped);
                }
                for (index, (ours, theirs)) in differing(ours, theirs) {
                    self.add(&format!("{path}[{}]", index + skipped), ours, theirs);
                }
            }
            (Node::Bytes(ours), Node::Bytes(theirs)) => self.add_bytes(path, ours, theirs),
            (Node::Map(ours), Node::Map(theirs)) => self.add_maps(path, ours, theirs),
            _ => self.note(path, ours, theirs),
        }
    }

    fn add_bytes(&mut self, path: &str, ours: &[u8], theirs: &[u8]) {
        if ours.len() == theirs.len() && differing(ours, theirs).count() <= FEW_BYTES {
            return differing(ours, theirs).for_each(|(index, (ours, theirs))| {
                self.note(&format!("{path}[{index}]"), ours, theirs)
            });
        }
        let from = differing(ours, theirs).next().map_or(ours.len().min(theirs.len()), |it| it.0);
        let rest = |bytes: &[u8]| Node::Bytes(bytes[from..].iter().take(9).copied().collect());
        self.note(&format!("{path}[{from}..]"), rest(ours), rest(theirs));
    }

    fn add_maps(&mut self, path: &str, ours: &[(String, Node)], theirs: &[(String, Node)]) {
        let before = (self.fields.len(), self.more);
        let mut unmatched: BTreeMap<_, _> = theirs.iter().map(|(key, node)| (key, node)).collect();
        for (key, node) in ours {
            match unmatched.remove(key) {
                Some(other) if node == other => {}
                Some(other) => self.add(&format!("{path}[{key}]"), node, other),
                None => self.note(&format!("{path}[{key}]"), node, ABSENT),
            }
        }
        for (key, node) in unmatched {
            self.note(&format!("{path}[{key}]"), ABSENT, node);
        }
        // The same entries in another order: the mark of a hash map.
        if (self.fields.len(), self.more) == before
            && let Some((index, (ours, theirs))) = differing(ours, theirs).next()
        {
            self.note(&format!("{path}.keys()[{index}]"), &ours.0, &theirs.0);
        }
    }

    fn note(&mut self, path: &str, value: impl Display, expected: impl Display) {
        if self.fields.len() == self.most {
            return self.more = self.more.saturating_add(1);
        }
        let path = if path.is_empty() { "(state)" } else { path };
        self.fields.push(Field {
            path: fitted(path),
            value: fitted(value),
            expected: fitted(expected),
        });
    }
}

fn differing<'a, T: PartialEq>(
    ours: &'a [T],
    theirs: &'a [T],
) -> impl Iterator<Item = (usize, (&'a T, &'a T))> {
    ours.iter().zip(theirs).enumerate().filter(|(_, (ours, theirs))| ours != theirs)
}

/// One line that the relay will take.
fn fitted(text: impl Display) -> String {
    let mut text = text.to_string().replace(char::is_control, " ");
    if text.len() > MAX_FIELD_TEXT {
        text.truncate(text.floor_char_boundary(MAX_FIELD_TEXT - '…'.len_utf8()));
        text.push('…');
    }
    text
}

#[cfg(test)]
mod tests {
    use serde::Serialize;

    use super::*;
    use crate::Entities;
    use crate::math::{Angle, Fixed, Vec2};

    fn differences<T: Serialize + Clone>(theirs: &T, change: impl FnOnce(&mut T)) -> Vec<String> {
        in_windows(1000, theirs, change)
    }

    fn in_windows<T: Serialize + Clone>(
        size: usize,
        theirs: &T,
        change: impl FnOnce(&mut T),
    ) -> Vec<String> {
        let (mut ours, mut found) = (theirs.clone(), Differences::new(3));
        change(&mut ours);
        found.add_in_windows(size, |window| {
            [&ours, theirs].map(|it| Node::within(it, window.clone()))
        });
        let more = (found.more > 0).then(|| format!("{} more", found.more));
        found.fields.iter().map(Field::to_string).chain(more).collect()
    }

    #[derive(Clone, Serialize)]
    enum Life {
        Dead,
        Alive { health: i32 },
    }

    #[derive(Clone, Serialize)]
    struct World {
        lives: Vec<Life>,
        at: Vec2,
        aim: Option<Angle>,
        name: String,
        grid: Vec<u8>,
        gold: BTreeMap<String, u32>,
        units: Entities<(u8, u16)>,
    }

    fn world() -> World {
        let mut units = Entities::new();
        (0..3).for_each(|index| _ = units.insert((index, 9)));
        World {
            lives: vec![Life::Dead, Life::Alive { health: 75 }],
            at: Vec2::ZERO,
            aim: Some(Angle::ZERO),
            name: "a".into(),
            grid: vec![0; 100],
            gold: [("ann".into(), 1)].into(),
            units,
        }
    }

    #[test]
    fn each_kind_of_field_is_named_by_its_path_with_both_values() {
        type Change = fn(&mut World);
        let cases: [(Change, &str); 11] = [
            (
                |it| it.lives[1] = Life::Alive { health: 70 },
                "lives[1].Alive.health: 70, expected 75",
            ),
            (|it| it.lives[1] = Life::Dead, "lives[1]: Dead, expected Alive({health: 75})"),
            (|it| it.lives.truncate(1), "lives.len(): 1, expected 2"),
            (|it| it.at.y = Fixed::HALF, "at.y: 0.5, expected 0"),
            (|it| it.aim = Some(Angle::from_degrees(90)), "aim: 90°, expected 0°"),
            (|it| it.aim = None, "aim: None, expected 0°"),
            (|it| it.name = "b\n".into(), r#"name: "b\n", expected "a""#),
            (|it| it.grid[7] = 1, "grid[7]: 1, expected 0"),
            (|it| it.grid[96..].fill(1), "grid[96..]: [1, 1, 1, 1], expected [0, 0, 0, 0]"),
            (|it| _ = it.gold.insert("bo".into(), 2), r#"gold["bo"]: 2, expected absent"#),
            (|it| it.units.retain(|_, unit| unit.0 > 0), "units[#0]: absent, expected [0, 9]"),
        ];
        for (change, expected) in cases {
            assert_eq!(differences(&world(), change), [expected]);
        }
        assert!(differences(&world(), |_| {}).is_empty());
    }

    #[test]
    fn a_field_is_named_in_whichever_window_of_a_large_value_it_is() {
        type Large = (Vec<u32>, BTreeMap<u32, u32>, Entities<(u8, u16)>);
        let mut large: Large =
            (vec![0; 40], (0..20).map(|key| (key, 0)).collect(), Entities::new());
        let ids: Vec<_> = (0..20).map(|_| large.2.insert((0, 0))).collect();
        for (size, at) in (13..20).flat_map(|size| (0..20).map(move |at| (size, at))) {
            let found = [
                in_windows(size, &large, |it| it.0[2 * at] = 1),
                in_windows(size, &large, |it| _ = it.1.insert(at as u32, 1)),
                in_windows(size, &large, |it| it.2.get_mut(ids[at]).unwrap().1 = 1),
            ];
            let paths =
                [format!("[0][{}]", 2 * at), format!("[1][{at}]"), format!("[2][#{at}][1]")];
            assert_eq!(found, paths.map(|path| vec![format!("{path}: 1, expected 0")]), "{size}");
        }
        let (Node::List(items), true) = Node::within(&large.0, 30..35) else { panic!() };
        assert_eq!(items.len(), 3 + 5, "a window holds only its own items");
    }

    #[test]
    fn fields_past_the_limit_are_counted_and_long_values_are_cut() {
        let found = differences(&vec![String::new(); 10], |all| all.fill("é".repeat(500)));
        assert_eq!((found.len(), &*found[3]), (4, "7 more"));
        assert!(found[0].len() < MAX_FIELD_TEXT + 20 && found[0].contains("é…"), "{}", found[0]);
    }

    #[test]
    fn a_map_that_differs_only_in_its_order_is_found() {
        let map = |keys: [&str; 2]| Node::Map(keys.map(|key| (key.into(), Node::Byte(0))).into());
        let mut found = Differences::new(3);
        found.add("gold", &map(["a", "b"]), &map(["b", "a"]));
        assert_eq!(found.fields[0].to_string(), "gold.keys()[0]: a, expected b");
    }
}
