//! Serializes a value with one bit pattern for every NaN. Processors disagree on the sign and the
//! payload of a NaN that they compute, so its own bits must not reach a state's hash.

use serde::ser::{self, Serialize, Serializer};

const NAN_32: f32 = f32::from_bits(0x7fc0_0000);
const NAN_64: f64 = f64::from_bits(0x7ff8_0000_0000_0000);

/// It wraps the value, and in turn the serializer and each part of the value.
pub(crate) struct CanonicalNan<T>(pub(crate) T);

impl<T: Serialize> Serialize for CanonicalNan<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(CanonicalNan(serializer))
    }
}

type Text = &'static str;

macro_rules! forward_leaves {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        fn $method(self, $($name: $type),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($name),*)
        }
    )*};
}

macro_rules! forward_wrappers {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $($name: $type,)* value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($name,)* &CanonicalNan(value))
        }
    )*};
}

macro_rules! forward_compounds {
    ($($method:ident($($name:ident: $type:ty),*) -> $compound:ident;)*) => {$(
        type $compound = CanonicalNan<S::$compound>;

        fn $method(self, $($name: $type),*) -> Result<Self::$compound, S::Error> {
            self.0.$method($($name),*).map(CanonicalNan)
        }
    )*};
}

impl<S: Serializer> Serializer for CanonicalNan<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    fn serialize_f32(self, value: f32) -> Result<S::Ok, S::Error> {
        self.0.serialize_f32(if value.is_nan() { NAN_32 } else { value })
    }

    fn serialize_f64(self, value: f64) -> Result<S::Ok, S::Error> {
        self.0.serialize_f64(if value.is_nan() { NAN_64 } else { value })
    }

    fn is_human_readable(&self) -> bool {
        self.0.is_human_readable()
    }

    forward_leaves! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_i128(value: i128);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_u128(value: u128);
        serialize_char(value: char);
        serialize_str(value: &str);
        serialize_bytes(value: &[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: Text);
        serialize_unit_variant(name: Text, index: u32, variant: Text);
    }

    forward_wrappers! {
        serialize_some();
        serialize_newtype_struct(name: Text);
        serialize_newtype_variant(name: Text, index: u32, variant: Text);
    }

    forward_compounds! {
        serialize_seq(len: Option<usize>) -> SerializeSeq;
        serialize_tuple(len: usize) -> SerializeTuple;
        serialize_tuple_struct(name: Text, len: usize) -> SerializeTupleStruct;
        serialize_tuple_variant(name: Text, index: u32, variant: Text, len: usize) -> SerializeTupleVariant;
        serialize_map(len: Option<usize>) -> SerializeMap;
        serialize_struct(name: Text, len: usize) -> SerializeStruct;
        serialize_struct_variant(name: Text, index: u32, variant: Text, len: usize) -> SerializeStructVariant;
    }
}

macro_rules! forward_parts {
    ($($compound:ident: $($method:ident($($key:ident)?)),*;)*) => {$(
        impl<S: ser::$compound> ser::$compound for CanonicalNan<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: Text,)? value: &T) -> Result<(), S::Error> {
                self.0.$method($($key,)? &CanonicalNan(value))
            })*

            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }
        }
    )*};
}

forward_parts! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(key);
    SerializeStructVariant: serialize_field(key);
}
