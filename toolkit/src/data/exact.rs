//! A layer between a format and the game's types. It gives `Fixed` and `Angle` the digits that were
//! typed, and refuses unknown fields, repeated keys and surplus items. All else passes through it unchanged.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt::{self, Write};
use std::ops::RangeInclusive;

use framelock::math::{Angle, Fixed};
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};
use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, Error, IntoDeserializer, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use super::format::Format;

const DECIMAL: (RangeInclusive<Fixed>, &str) =
    (Fixed::MIN..=Fixed::MAX, "a decimal number between -2147483648 and 2147483648");
const DEGREES: (RangeInclusive<Fixed>, &str) =
    (Fixed::from_int(-360)..=Fixed::from_int(360), "degrees from -360 to 360");

/// What the wrappers of one file share.
pub(super) struct Reader<'a> {
    format: Format,
    text: &'a str,
    /// While a key is being read, its text so far.
    key: RefCell<Option<String>>,
    last_key: RefCell<String>,
    bad_number: Cell<Option<usize>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(format: Format, text: &'a str) -> Self {
        Self {
            format,
            text,
            key: RefCell::default(),
            last_key: RefCell::default(),
            bad_number: Cell::default(),
        }
    }

    /// Where the number that was refused begins in the text.
    pub(super) fn bad_number(&self) -> Option<usize> {
        self.bad_number.get()
    }

    pub(super) fn wrap<T>(&'a self, inner: T) -> Exact<'a, T> {
        Exact { reader: self, inner }
    }

    fn note(&self, part: impl fmt::Debug) {
        if let Some(key) = self.key.borrow_mut().as_mut() {
            let _ = write!(key, "{}{part:?}", if key.is_empty() { "" } else { ", " });
        }
    }

    /// A decimal within the `range` of `what` it is. It may be in quotes, as `Fixed` writes it.
    fn number<'de, D: Deserializer<'de>>(
        &self,
        deserializer: D,
        (range, what): (RangeInclusive<Fixed>, &str),
    ) -> Result<Fixed, D::Error> {
        let span = self.format.literal(self.text, deserializer)?;
        let literal = self.text.get(span.clone()).unwrap_or_default();
        let digits = literal.trim_matches(['"', '\'']).replace('_', "");
        let number = Fixed::deserialize(StrDeserializer::<value::Error>::new(&digits)).ok();
        let number = number.filter(|number| range.contains(number)).ok_or_else(|| {
            self.bad_number.set(Some(span.start));
            let shown: String =
                literal.lines().next().unwrap_or_default().chars().take(40).collect();
            D::Error::custom(format_args!("expected {what}, such as 1.5, and found `{shown}`"))
        })?;
        self.note(number);
        Ok(number)
    }
}

/// Any part of serde's reading, with all that it leads to wrapped in turn.
pub(super) struct Exact<'a, T> {
    reader: &'a Reader<'a>,
    inner: T,
}

macro_rules! pass_on {
    ($($method:ident($($argument:ident: $Type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $Type,)* visitor: V) -> Result<V::Value, Self::Error> {
            self.inner.$method($($argument,)* self.reader.wrap(visitor))
        }
    )*};
}

type Name = &'static str;

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Exact<'_, D> {
    type Error = D::Error;

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        match typeid::of::<V::Value>() == TypeId::of::<Fixed>() {
            true => visitor.visit_str(&self.reader.number(self.inner, DECIMAL)?.to_string()),
            false => self.inner.deserialize_string(self.reader.wrap(visitor)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: Name,
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        if typeid::of::<V::Value>() != TypeId::of::<Angle>() {
            return self.inner.deserialize_newtype_struct(name, self.reader.wrap(visitor));
        }
        let degrees = self.reader.number(self.inner, DEGREES)?;
        visitor
            .visit_newtype_struct(Angle::from_fixed_degrees(degrees).to_bits().into_deserializer())
    }

    /// Serde skips the value of a field that it does not know, which hides a mistyped name.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, D::Error> {
        Err(D::Error::custom(format_args!(
            "unknown field `{}`",
            self.reader.last_key.borrow().trim_matches('"')
        )))
    }

    pass_on! {
        deserialize_any() deserialize_bool() deserialize_char() deserialize_str()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_bytes() deserialize_byte_buf()
        deserialize_option() deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_identifier() deserialize_unit_struct(name: Name) deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: Name, length: usize)
        deserialize_struct(name: Name, fields: &'static [Name])
        deserialize_enum(name: Name, variants: &'static [Name])
    }
}

macro_rules! note_and_pass_on {
    ($($method:ident($Type:ty))*) => {$(
        fn $method<E: de::Error>(self, value: $Type) -> Result<V::Value, E> {
            self.reader.note(&value);
            self.inner.$method(value)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Exact<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    note_and_pass_on! {
        visit_bool(bool) visit_char(char) visit_i64(i64) visit_i128(i128) visit_u64(u64)
        visit_u128(u128) visit_f32(f32) visit_f64(f64) visit_str(&str) visit_borrowed_str(&'de str)
        visit_bytes(&[u8])
    }

    fn visit_none<E: de::Error>(self) -> Result<V::Value, E> {
        self.reader.note(None::<()>);
        self.inner.visit_none()
    }

    fn visit_unit<E: de::Error>(self) -> Result<V::Value, E> {
        self.inner.visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.inner.visit_some(self.reader.wrap(inner))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.inner.visit_newtype_struct(self.reader.wrap(inner))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut inner: A) -> Result<V::Value, A::Error> {
        let value = self.inner.visit_seq(self.reader.wrap(&mut inner))?;
        // The other formats refuse what is left of a list by themselves.
        if matches!(self.reader.format, Format::Toml)
            && inner.next_element::<de::IgnoredAny>()?.is_some()
        {
            return Err(A::Error::custom("this list has too many items"));
        }
        Ok(value)
    }

    fn visit_map<A: MapAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(self.reader.wrap((inner, BTreeSet::new())))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.inner.visit_enum(self.reader.wrap(inner))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Exact<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(self.reader.wrap(deserializer))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Exact<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(self.reader.wrap(seed))
    }
}

/// With the keys that the map has had.
impl<'de, A: MapAccess<'de>> MapAccess<'de> for Exact<'_, (A, BTreeSet<String>)> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        let (reader, (map, keys)) = (self.reader, &mut self.inner);
        // A key may itself be a struct, which has keys.
        let outer = reader.key.replace(Some(String::new()));
        let key = map.next_key_seed(reader.wrap(seed));
        let text = reader.key.replace(outer).unwrap_or_default();
        if matches!(key, Ok(Some(_))) && !keys.insert(text.clone()) {
            return Err(A::Error::custom(format_args!("{text} is given twice")));
        }
        reader.last_key.replace(text);
        key
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.0.next_value_seed(self.reader.wrap(seed))
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Exact<'a, A> {
    type Error = A::Error;
    type Variant = Exact<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        let (name, variant) = self.inner.variant_seed(self.reader.wrap(seed))?;
        Ok((name, self.reader.wrap(variant)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Exact<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.newtype_variant_seed(self.reader.wrap(seed))
    }

    pass_on! {
        tuple_variant(length: usize) struct_variant(fields: &'static [Name])
    }
}
