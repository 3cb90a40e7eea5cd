//! JSON values that borrow from the request's text.

use std::borrow::Cow;
use std::ops::Deref;

use serde::{Deserialize, Deserializer};

/// A string that is copied only if it holds an escape. (`Option<Cow>` would always copy.)
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Any JSON value, checked but left as text.
#[derive(Clone)]
pub(crate) struct Raw<'a>(Cow<'a, str>);

impl Deref for Raw<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        sonic_rs::LazyValue::deserialize(from).map(|value| Self(value.as_raw_cow()))
    }
}

/// Parses with SIMD: several times quicker than serde_json on long strings.
pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    sonic_rs::from_str(text).map_err(first_line)
}

/// The lines after the first quote the input, which is the caller's own and may be secret.
pub(super) fn first_line(error: sonic_rs::Error) -> String {
    error.to_string().lines().take(1).collect()
}

/// The position just after the JSON string that opens at `start`.
pub(crate) fn string_end(json: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(found) = json
        .get(at..)
        .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        at += found + 1;
        if json[at - 1] == b'"' {
            return at;
        }
        at += 1;
    }
    json.len()
}
