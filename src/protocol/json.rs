//! Reading and writing JSON text. This is the only module that names the SIMD libraries, which are
//! several times quicker than serde_json on long strings.

use std::borrow::Cow;
use std::ops::Deref;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// A string that is copied only if it holds an escape. (`Option<Cow>` would always copy.)
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Any JSON value, checked but left as text. Only [`parse`] can read one.
#[derive(Clone)]
pub struct Raw<'a>(Cow<'a, str>);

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

/// Reads JSON, borrowing from `text`.
///
/// # Errors
/// What is wrong with it, without quoting it.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    sonic_rs::from_str(text).map_err(first_line)
}

/// Gives the members of the object in `text` to `visitor`.
pub(crate) fn read_object<'a, V: Visitor<'a>>(text: &'a str, visitor: V) -> Option<V::Value> {
    let mut parser = sonic_rs::Deserializer::from_str(text);
    let value = parser.deserialize_map(visitor).ok()?;
    parser.end().ok().map(|()| value)
}

/// The members of an object, in order, with each value left as text.
pub type Members<'a> = Vec<(Text<'a>, Raw<'a>)>;

/// `None` unless `text` is a JSON object.
pub fn members(text: &str) -> Option<Members<'_>> {
    struct Collect;

    impl<'a> Visitor<'a> for Collect {
        type Value = Members<'a>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| object.next_entry().transpose()).collect()
        }
    }
    read_object(text, Collect)
}

/// Adds a member to those that `out` holds. `value` is JSON text.
pub fn push_member(out: &mut String, key: &str, value: &str) {
    if !out.is_empty() && !out.ends_with('{') {
        out.push(',');
    }
    out.push_str(&json_escape_simd::escape(key));
    out.push(':');
    // In valid JSON a line break is only white space, and it would end a message on stdio.
    match memchr::memchr2(b'\n', b'\r', value.as_bytes()) {
        Some(_) => out.push_str(&value.replace(['\n', '\r'], " ")),
        None => out.push_str(value),
    }
}

/// Serialises with no control character, as a stream of events needs.
pub(crate) fn to_text(value: &(impl Serialize + ?Sized)) -> Result<String, serde_json::Error> {
    match sonic_rs::to_string(value) {
        // sonic-rs does not know serde_json's `RawValue`, and writes it as a struct with a private
        // key.
        Ok(json) if !json.contains("$serde_json::") => Ok(json),
        // Only the white space of a `RawValue` can hold a control character.
        _ => Ok(serde_json::to_string(value)?.replace(['\n', '\r', '\t'], " ")),
    }
}

/// Appends `text` as a quoted JSON string.
pub(crate) fn push_json_string(out: &mut Vec<u8>, text: &str) {
    json_escape_simd::escape_into(text, out);
}

/// Keeps only the first line of the error. The rest quotes the caller's input, which may be secret.
fn first_line(error: sonic_rs::Error) -> String {
    error.to_string().lines().take(1).collect()
}

/// The position just after the JSON string that opens at `start`.
pub fn string_end(json: &[u8], start: usize) -> usize {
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
