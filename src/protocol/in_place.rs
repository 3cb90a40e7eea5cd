//! Reading nested JSON objects into structs that are already in place.
//!
//! A derived `Deserialize` would copy each struct once for every level around it, and have its own
//! copy of the string parser. Together that is over a fifth of the time to parse a small message.
//! The readers here are kept out of line, so that every object shares one copy.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::text::Text;

pub(super) trait Object<'a> {
    fn read_members<A: MapAccess<'a>>(&mut self, members: A) -> Result<(), A::Error>;
}

/// Implements [`Object`] from lines of `"key" => reader(field)`. Any other key is skipped. One
/// that comes twice is refused, since a gateway may have acted on the other value.
macro_rules! members {
    ($object:ident { $($key:literal => $reader:ident($field:ident),)* }) => {
        impl<'a> $crate::protocol::in_place::Object<'a> for $object<'a> {
            fn read_members<A>(&mut self, mut members: A) -> Result<(), A::Error>
            where
                A: serde::de::MapAccess<'a>,
            {
                use $crate::protocol::in_place::{self, key, skip};
                $(let mut $field = Some(&mut self.$field);)*
                while let Some(key) = key(&mut members)? {
                    match &*key {
                        $($key => match $field.take() {
                            Some(field) => in_place::$reader(field, &mut members)?,
                            None => return Err(serde::de::Error::duplicate_field($key)),
                        },)*
                        _ => skip(&mut members)?,
                    }
                }
                Ok(())
            }
        }
    };
}
pub(super) use members;

#[inline(never)]
pub(super) fn key<'a, A: MapAccess<'a>>(members: &mut A) -> Result<Option<Text<'a>>, A::Error> {
    members.next_key()
}

#[inline(never)]
pub(super) fn skip<'a, A: MapAccess<'a>>(members: &mut A) -> Result<(), A::Error> {
    members.next_value().map(|IgnoredAny| ())
}

/// Null counts as absent.
#[inline(never)]
pub(super) fn optional<'a, A: MapAccess<'a>, T: Deserialize<'a>>(
    field: &mut Option<T>,
    members: &mut A,
) -> Result<(), A::Error> {
    members.next_value().map(|value| *field = value)
}

pub(super) fn even_if_null<'a, A: MapAccess<'a>, T: Deserialize<'a>>(
    field: &mut Option<T>,
    members: &mut A,
) -> Result<(), A::Error> {
    members.next_value().map(|value| *field = Some(value))
}

/// Null counts as empty.
pub(super) fn object<'a, A: MapAccess<'a>>(
    field: &mut impl Object<'a>,
    members: &mut A,
) -> Result<(), A::Error> {
    members.next_value_seed(InPlace(field))
}

pub(super) struct InPlace<'place, T>(pub &'place mut T);

impl<'a, T: Object<'a>> DeserializeSeed<'a> for InPlace<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'a, T: Object<'a>> Visitor<'a> for InPlace<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(self, members: A) -> Result<(), A::Error> {
        self.0.read_members(members)
    }
}
