//! Searching a value for types that differ between machines.
//!
//! Serde shows a `usize` as a `u64` and a `HashMap` as any map, but it hands each field over
//! with its type, and the type's name tells.

use std::any::type_name;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::ser::{self, Serialize};

const FLOAT: &str = "floats can round differently on another platform; use Fixed";
const SIZE: &str = "its width differs between platforms; use u32 or u64";
const CLOCK: &str = "clocks differ between machines; count frames";
const SUSPECTS: [(&str, &str); 7] = [
    ("HashMap", "its order differs between runs; use BTreeMap or Entities"),
    ("HashSet", "its order differs between runs; use BTreeSet"),
    ("f32", FLOAT),
    ("f64", FLOAT),
    ("usize", SIZE),
    ("isize", SIZE),
    ("SystemTime", CLOCK),
];
/// The bits of the floats in a set of suspects.
const F32: u8 = 1 << 2;
const F64: u8 = 1 << 3;

/// A set of suspects has one bit for each.
pub(super) struct Audit {
    findings: BTreeSet<String>,
    path: String,
    /// Those that are allowed, or have been reported for a value around the present one.
    ignored: u8,
    /// Those in each type's name, so that it is searched only once.
    by_type: BTreeMap<Name, u8>,
}

type Outcome = Result<(), fmt::Error>;

impl Audit {
    pub(super) fn new(allows_floats: bool) -> Self {
        let ignored = if allows_floats { F32 | F64 } else { 0 };
        Self { findings: BTreeSet::new(), path: String::new(), ignored, by_type: BTreeMap::new() }
    }

    /// Looks for suspect fields in `value`, which is called `name`.
    pub(super) fn search(&mut self, name: &str, value: &impl Serialize) {
        // A value that fails to serialize is reported when it is hashed.
        let _ = self.enter(format_args!("{name}"), value);
    }

    /// A line for each.
    pub(super) fn into_findings(self) -> BTreeSet<String> {
        self.findings
    }

    fn enter<T: Serialize + ?Sized>(&mut self, step: fmt::Arguments<'_>, value: &T) -> Outcome {
        let (outer_path, outer_ignored) = (self.path.len(), self.ignored);
        fmt::write(&mut self.path, step)?;
        let name = type_name::<T>();
        let named = *self.by_type.entry(name).or_insert_with(|| suspects_in(name));
        self.report(named)?;
        self.ignored |= named;
        let outcome = value.serialize(&mut *self);
        self.path.truncate(outer_path);
        self.ignored = outer_ignored;
        outcome
    }

    fn report(&mut self, suspects: u8) -> Outcome {
        for (bit, (suspect, advice)) in SUSPECTS.iter().enumerate() {
            if (suspects & !self.ignored) >> bit & 1 != 0 {
                self.findings.insert(format!("{} holds {suspect}: {advice}", self.path));
            }
        }
        Ok(())
    }
}

fn suspects_in(type_name: &str) -> u8 {
    let words = type_name.split(|c: char| !c.is_alphanumeric() && c != '_');
    let bits = words.filter_map(|word| SUSPECTS.iter().position(|(suspect, _)| word == *suspect));
    bits.fold(0, |set, bit| set | 1 << bit)
}

macro_rules! harmless {
    ($($method:ident($($argument:ty),*);)*) => {
        $(fn $method(self, $(_: $argument),*) -> Outcome { Ok(()) })*
    };
}

macro_rules! opens {
    ($($method:ident($($argument:ty),*) -> $kind:ident;)*) => {
        $(
            type $kind = Self;
            fn $method(self, $(_: $argument),*) -> Result<Self, fmt::Error> { Ok(self) }
        )*
    };
}

type Name = &'static str;

impl ser::Serializer for &mut Audit {
    type Ok = ();
    type Error = fmt::Error;

    harmless! {
        serialize_bool(bool); serialize_char(char); serialize_str(&str); serialize_bytes(&[u8]);
        serialize_i8(i8); serialize_i16(i16); serialize_i32(i32); serialize_i64(i64);
        serialize_u8(u8); serialize_u16(u16); serialize_u32(u32); serialize_u64(u64);
        serialize_i128(i128); serialize_u128(u128); serialize_none(); serialize_unit();
        serialize_unit_struct(Name); serialize_unit_variant(Name, u32, Name);
    }

    opens! {
        serialize_seq(Option<usize>) -> SerializeSeq;
        serialize_tuple(usize) -> SerializeTuple;
        serialize_tuple_struct(Name, usize) -> SerializeTupleStruct;
        serialize_tuple_variant(Name, u32, Name, usize) -> SerializeTupleVariant;
        serialize_map(Option<usize>) -> SerializeMap;
        serialize_struct(Name, usize) -> SerializeStruct;
        serialize_struct_variant(Name, u32, Name, usize) -> SerializeStructVariant;
    }

    fn serialize_f32(self, _: f32) -> Outcome {
        self.report(F32)
    }

    fn serialize_f64(self, _: f64) -> Outcome {
        self.report(F64)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        self.enter(format_args!(""), value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Outcome {
        self.enter(format_args!(""), value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> Outcome {
        self.enter(format_args!(".{variant}"), value)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// Items share one path, so that a list gives one finding.
macro_rules! compound {
    ($($kind:ident { $($method:ident($($key:ident)?) $step:literal;)* })*) => {
        $(impl ser::$kind for &mut Audit {
            type Ok = ();
            type Error = fmt::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: Name,)? value: &T) -> Outcome {
                self.enter(format_args!($step $(, $key)?), value)
            })*

            fn end(self) -> Outcome {
                Ok(())
            }
        })*
    };
}

compound! {
    SerializeSeq { serialize_element() "[]"; }
    SerializeTuple { serialize_element() "[]"; }
    SerializeTupleStruct { serialize_field() "[]"; }
    SerializeTupleVariant { serialize_field() "[]"; }
    SerializeMap { serialize_key() "[]"; serialize_value() "[]"; }
    SerializeStruct { serialize_field(key) ".{}"; }
    SerializeStructVariant { serialize_field(key) ".{}"; }
}
