//! The one-pass parse of a flat input. It differs from serde's own in two ways: the arguments must
//! be an object, and an unknown key is a failure rather than skipped.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Error, MapAccess, Visitor};

use crate::protocol::Text;
use crate::protocol::json::read_object;

pub(super) fn parse<T: DeserializeOwned>(json: &str, keys: &[String]) -> Option<T> {
    read_object(
        json,
        Object {
            keys,
            input: PhantomData,
        },
    )
}

struct Object<'a, T> {
    keys: &'a [String],
    input: PhantomData<T>,
}

impl<'de, T: DeserializeOwned> Visitor<'de> for Object<'_, T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(KnownFields {
            keys: self.keys,
            fields,
        }))
    }
}

struct KnownFields<'a, A> {
    keys: &'a [String],
    fields: A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for KnownFields<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        match self.fields.next_key::<Text>()? {
            Some(key) if self.keys.iter().any(|known| **known == *key) => {
                seed.deserialize(StrDeserializer::new(&key)).map(Some)
            }
            Some(_) => Err(Error::custom("unknown key")),
            None => Ok(None),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.fields.next_value_seed(seed)
    }
}
