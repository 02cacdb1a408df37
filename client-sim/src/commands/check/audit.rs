//! Searching a value for types that differ between machines.
//!
//! Serde shows a `usize` as a `u64` and a `HashMap` as any map, but it hands each field over
//! with its type, and the type's name tells.

use std::any::type_name;
use std::collections::BTreeSet;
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

/// Adds a line to `findings` for each suspect field in `value`, which is called `name`.
pub(super) fn search(name: &str, value: &impl Serialize, findings: &mut BTreeSet<String>) {
    // A value that fails to serialize is reported when it is hashed.
    let _ = Audit { path: name.to_owned(), findings }.enter(format_args!(""), value);
}

struct Audit<'a> {
    path: String,
    findings: &'a mut BTreeSet<String>,
}

type Outcome = Result<(), fmt::Error>;

impl Audit<'_> {
    fn enter<T: Serialize + ?Sized>(&mut self, step: fmt::Arguments<'_>, value: &T) -> Outcome {
        let outer = self.path.len();
        fmt::write(&mut self.path, step)?;
        let words = || type_name::<T>().split(|c: char| !c.is_alphanumeric() && c != '_');
        let outcome =
            match SUSPECTS.iter().find(|(suspect, _)| words().any(|word| word == *suspect)) {
                Some((suspect, advice)) => self.report(suspect, advice),
                None => value.serialize(&mut *self),
            };
        self.path.truncate(outer);
        outcome
    }

    fn report(&mut self, suspect: &str, advice: &str) -> Outcome {
        self.findings.insert(format!("{} holds {suspect}: {advice}", self.path));
        Ok(())
    }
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

impl ser::Serializer for &mut Audit<'_> {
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
        self.report("f32", FLOAT)
    }

    fn serialize_f64(self, _: f64) -> Outcome {
        self.report("f64", FLOAT)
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
        $(impl ser::$kind for &mut Audit<'_> {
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
