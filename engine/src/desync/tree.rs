//! Any serde value as a tree with its field names, which its canonical bytes do not have.

use std::any::type_name;
use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use serde::ser::{self, Serialize};

use crate::Entities;
use crate::math::Angle;

#[derive(PartialEq)]
pub enum Node {
    None,
    Bool(bool),
    Byte(u8),
    Number(i128),
    /// A value as it is shown, such as a `Fixed`.
    Text(Box<str>),
    String(Box<str>),
    Bytes(Vec<u8>),
    List(Vec<Node>),
    Struct(Vec<(Cow<'static, str>, Node)>),
    /// Each key as it is shown.
    Map(Vec<(String, Node)>),
    Variant(Name, Box<Node>),
    /// In a list: this many items that come before the tree's window.
    Skipped(usize),
}

type Name = &'static str;
type Built = Result<Node, fmt::Error>;

impl Node {
    pub fn of(value: &impl Serialize) -> Self {
        Self::within(value, 0..usize::MAX).0
    }

    /// A tree takes far more memory than a value's bytes do, so a large value is described a part
    /// at a time. Its values are numbered in order, not counting bytes, and this gives those in
    /// `window` and whether there may be more.
    pub(crate) fn within(value: &impl Serialize, window: Range<usize>) -> (Self, bool) {
        let count = Cell::new(0);
        let node = Builder { window: &window, count: &count }.enter(value);
        (node.unwrap_or_else(|_| text("(does not serialize)")), count.get() >= window.end)
    }
}

fn text(value: impl fmt::Display) -> Node {
    Node::Text(value.to_string().into())
}

/// Whole, so that two keys are never shown alike.
fn shown_key(key: Node) -> String {
    match key {
        Node::String(string) => format!("\"{string}\""),
        Node::Bytes(bytes) => format!("{bytes:?}"),
        Node::List(items) => {
            format!("[{}]", Vec::from_iter(items.into_iter().map(shown_key)).join(", "))
        }
        other => other.to_string(),
    }
}

#[derive(Clone, Copy)]
struct Builder<'a> {
    window: &'a Range<usize>,
    /// The values that are complete.
    count: &'a Cell<usize>,
}

impl Builder<'_> {
    /// The engine's own types are shown as their users think of them.
    fn enter<T: Serialize + ?Sized>(self, value: &T) -> Built {
        let store = type_name::<Entities<()>>().trim_end_matches("()>");
        Ok(match value.serialize(self)? {
            Node::Number(bits) if type_name::<T>() == type_name::<Angle>() => {
                text(Angle::from_bits(bits as u32))
            }
            Node::Struct(fields) if type_name::<T>().starts_with(store) => by_id(fields),
            node => node,
        })
    }
}

/// An entity store as a map from ids, so that one missing entity does not shift all the others.
fn by_id(fields: Vec<(Cow<'static, str>, Node)>) -> Node {
    let mut map = Vec::new();
    for (name, field) in fields {
        let Node::List(entries) = field else {
            map.push((name.into_owned(), field));
            continue;
        };
        for entry in entries {
            if let Node::List(pair) = entry
                && let Ok([id, value]) = <[Node; 2]>::try_from(pair)
            {
                map.push((format!("#{id}"), value));
            }
        }
    }
    Node::Map(map)
}

macro_rules! leaves {
    ($make:expr => $($method:ident($kind:ty))*) => {
        $(fn $method(self, value: $kind) -> Built { Ok($make(value)) })*
    };
}

macro_rules! opens {
    ($($method:ident($($argument:ident: $type:ty),*) -> $kind:ident = $node:expr, $variant:expr;)*) => {
        $(
            type $kind = Compound<'a>;
            fn $method(self, $($argument: $type),*) -> Result<Compound<'a>, fmt::Error> {
                Ok(Compound { builder: self, node: $node(Vec::new()), variant: $variant })
            }
        )*
    };
}

impl<'a> ser::Serializer for Builder<'a> {
    type Ok = Node;
    type Error = fmt::Error;

    leaves!(Node::Bool => serialize_bool(bool));
    leaves!(|value: &str| Node::String(value.into()) => serialize_str(&str));
    leaves!(Node::Byte => serialize_u8(u8));
    leaves!(Node::Number => serialize_i128(i128));
    leaves!(|value| Node::Number(i128::from(value)) =>
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u16(u16) serialize_u32(u32) serialize_u64(u64));
    leaves!(text => serialize_u128(u128) serialize_unit_struct(Name));
    leaves!(|value| text(format_args!("{value:?}")) =>
        serialize_f32(f32) serialize_f64(f64) serialize_char(char));
    leaves!(|value: &[u8]| Node::Bytes(value.to_vec()) => serialize_bytes(&[u8]));

    opens! {
        serialize_seq(_n: Option<usize>) -> SerializeSeq = Node::List, None;
        serialize_tuple(_n: usize) -> SerializeTuple = Node::List, None;
        serialize_tuple_struct(_of: Name, _n: usize) -> SerializeTupleStruct = Node::List, None;
        serialize_map(_n: Option<usize>) -> SerializeMap = Node::Map, None;
        serialize_struct(_of: Name, _n: usize) -> SerializeStruct = Node::Struct, None;
        serialize_tuple_variant(_of: Name, _tag: u32, name: Name, _n: usize)
            -> SerializeTupleVariant = Node::List, Some(name);
        serialize_struct_variant(_of: Name, _tag: u32, name: Name, _n: usize)
            -> SerializeStructVariant = Node::Struct, Some(name);
    }

    /// A `Fixed` comes this way, and is no string to be quoted.
    fn collect_str<T: fmt::Display + ?Sized>(self, value: &T) -> Built {
        Ok(text(value))
    }

    fn serialize_none(self) -> Built {
        Ok(Node::None)
    }

    fn serialize_unit(self) -> Built {
        Ok(text("()"))
    }

    fn serialize_unit_variant(self, _: Name, _: u32, name: Name) -> Built {
        Ok(text(name))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Built {
        self.enter(value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Built {
        self.enter(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        name: Name,
        value: &T,
    ) -> Built {
        Ok(Node::Variant(name, self.enter(value)?.into()))
    }
}

struct Compound<'a> {
    builder: Builder<'a>,
    node: Node,
    variant: Option<Name>,
}

impl Compound<'_> {
    /// `name` is a field's; in a map it is empty for a key, and "value" for what follows.
    fn add<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> fmt::Result {
        let Builder { window, count } = self.builder;
        if count.get() >= window.end {
            return Ok(());
        }
        let node = self.builder.enter(value)?;
        let is_skipped = count.get() < window.start;
        match (&mut self.node, node) {
            (Node::Bytes(bytes), Node::Byte(byte)) => {
                bytes.push(byte);
                return Ok(());
            }
            (Node::List(items), Node::Byte(byte)) if items.is_empty() => {
                self.node = Node::Bytes(vec![byte]);
            }
            (Node::Bytes(bytes), node) => {
                self.node = Node::List(bytes.drain(..).map(Node::Byte).chain([node]).collect());
            }
            // A pair stays whole, since it may be an entity and its id.
            (Node::List(items), _) if is_skipped && items.len() >= 2 => match items.last_mut() {
                Some(Node::Skipped(skipped)) => *skipped += 1,
                _ => items.push(Node::Skipped(1)),
            },
            (Node::List(items), node) => items.push(node),
            (Node::Struct(fields), node) => fields.push((name.into(), node)),
            (Node::Map(map), key) if name.is_empty() => map.push((shown_key(key), text(""))),
            (Node::Map(map), _) if is_skipped => _ = map.pop(),
            (Node::Map(map), node) => map.last_mut().ok_or(fmt::Error)?.1 = node,
            _ => return Err(fmt::Error),
        }
        count.set(count.get() + 1);
        Ok(())
    }
}

macro_rules! compound {
    ($($kind:ident { $($method:ident($($key:ident)?) $name:expr;)* })*) => {
        $(impl ser::$kind for Compound<'_> {
            type Ok = Node;
            type Error = fmt::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: Name,)? value: &T) -> fmt::Result {
                self.add($name, value)
            })*

            fn end(self) -> Built {
                Ok(match self.variant {
                    Some(name) => Node::Variant(name, self.node.into()),
                    None => self.node,
                })
            }
        })*
    };
}

compound! {
    SerializeSeq { serialize_element() ""; }
    SerializeTuple { serialize_element() ""; }
    SerializeTupleStruct { serialize_field() ""; }
    SerializeTupleVariant { serialize_field() ""; }
    SerializeMap { serialize_key() ""; serialize_value() "value"; }
    SerializeStruct { serialize_field(key) key; }
    SerializeStructVariant { serialize_field(key) key; }
}

/// Only the first few items of each list are shown.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn items(all: impl Iterator<Item = String>) -> String {
            let mut items: Vec<String> = all.take(9).collect();
            items.iter_mut().skip(8).for_each(|ninth| "…".clone_into(ninth));
            items.join(", ")
        }
        match self {
            Self::None => f.write_str("None"),
            Self::Bool(value) => value.fmt(f),
            Self::String(string) => write!(f, "{string:?}"),
            Self::Byte(byte) => byte.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Bytes(all) => write!(f, "[{}]", items(all.iter().map(u8::to_string))),
            Self::List(all) => write!(f, "[{}]", items(all.iter().map(Self::to_string))),
            Self::Struct(all) => {
                write!(f, "{{{}}}", items(all.iter().map(|(k, v)| format!("{k}: {v}"))))
            }
            Self::Map(all) => {
                write!(f, "{{{}}}", items(all.iter().map(|(k, v)| format!("{k}: {v}"))))
            }
            Self::Variant(name, inner) => write!(f, "{name}({inner})"),
            Self::Skipped(_) => f.write_str("…"),
        }
    }
}

/// For JSON. An integer that a reader with doubles would round is a string, as a `Fixed` is.
impl Serialize for Node {
    fn serialize<S: ser::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fn unquoted(key: &str) -> &str {
            key.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(key)
        }
        match self {
            Self::None | Self::Skipped(_) => serializer.serialize_none(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Byte(byte) => byte.serialize(serializer),
            Self::Number(number) if number.unsigned_abs() < 1 << 53 => {
                serializer.serialize_i64(*number as i64)
            }
            Self::Number(number) => serializer.collect_str(number),
            Self::Text(text) | Self::String(text) => text.serialize(serializer),
            Self::Bytes(all) => all.serialize(serializer),
            Self::List(all) => all.serialize(serializer),
            Self::Struct(all) => serializer.collect_map(all.iter().map(|(name, it)| (name, it))),
            Self::Map(all) => {
                serializer.collect_map(all.iter().map(|(key, it)| (unquoted(key), it)))
            }
            Self::Variant(name, inner) => serializer.collect_map([(name, inner)]),
        }
    }
}

#[test]
fn as_json_it_keeps_keys_whole_and_rounds_no_number() {
    use std::collections::BTreeMap;
    let ids = BTreeMap::from([1, 2].map(|last| ([0, 0, 0, 0, 0, 0, 0, 0, 0, last as u8], last)));
    let value = (BTreeMap::from([("a\"b", "c\nd")]), ids, u64::MAX, true, None::<u8>);
    let expected = r#"[{"a\"b":"c\nd"},{"[0, 0, 0, 0, 0, 0, 0, 0, 0, 1]":1,"[0, 0, 0, 0, 0, 0, 0, 0, 0, 2]":2},"18446744073709551615",true,null]"#;
    assert_eq!(serde_json::to_string(&Node::of(&value)).unwrap(), expected);
}
