//! Values that mean the same in every table of the config file.

use std::time::Duration;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::{Error, Result};

/// The longest time that a call can be given.
pub const LONGEST_CALL: Duration = Duration::from_hours(24);

/// Seconds, or a text with units such as `"1m 30s"`.
#[derive(Clone, Copy)]
pub struct Timeout(pub Duration);

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let duration = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text
                .parse::<jiff::SignedDuration>()
                .ok()
                .and_then(|duration| duration.try_into().ok()),
            number => number
                .as_f64()
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        };
        let duration = duration.filter(|duration| !duration.is_zero() && *duration <= LONGEST_CALL);
        duration.map(Self).ok_or_else(|| {
            D::Error::custom(
                r#"expected a number of seconds or a time such as "500ms", up to a day"#,
            )
        })
    }
}

/// Reads one OAuth scope or a list of them, for serde's `deserialize_with`.
pub fn scopes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let scopes: Vec<String> = one_or_many(deserializer)?;
    if scopes.iter().any(|scope| {
        scope.is_empty()
            || scope.contains(|c: char| !c.is_ascii_graphic() || matches!(c, '"' | '\\'))
    }) {
        return Err(D::Error::custom(
            r#"list each scope by itself, such as ["tasks:read", "tasks:write"]"#,
        ));
    }
    Ok(scopes)
}

/// Reads a list, or a single value as a list of one, for serde's `deserialize_with`.
pub fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    struct OneOrMany<T>(std::marker::PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMany<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a text, a table or a list of them")
        }

        fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Vec<T>, E> {
            T::deserialize(StrDeserializer::new(text)).map(|one| vec![one])
        }

        fn visit_map<M: MapAccess<'de>>(self, table: M) -> Result<Vec<T>, M::Error> {
            T::deserialize(MapAccessDeserializer::new(table)).map(|one| vec![one])
        }

        fn visit_seq<S: SeqAccess<'de>>(self, list: S) -> Result<Vec<T>, S::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }
    }

    deserializer.deserialize_any(OneOrMany(std::marker::PhantomData))
}

/// The value of the environment variable `name`; the error for a missing or empty one names it.
pub fn env(name: &str) -> Result<String> {
    match std::env::var(name) {
        Ok(value) if !value.trim().is_empty() => Ok(value.trim().to_owned()),
        // Variable names are in upper case, so this is most likely the secret itself.
        _ if name.contains(char::is_lowercase) => Err(Error::refuse(
            "no environment variable has that name; give the variable's name, such as API_KEY, and not its value",
        )),
        _ => Err(Error::refuse(format!(
            "the environment variable {name} is not set, or is empty; set it and start again"
        ))),
    }
}
