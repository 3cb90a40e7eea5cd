//! JSON handled as text, one level at a time: numbers keep every digit, and a large response is
//! never held as a tree.

use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// One level of a JSON value. Keys and members are slices of the text, keys with their quotes.
pub(super) enum Level<'a> {
    Array(Vec<&'a str>),
    Object(Vec<(&'a str, &'a str)>),
    Scalar,
}

/// `text` without its layout, if it is JSON.
pub(super) fn compact(text: &str) -> Option<String> {
    serde_json::from_str::<IgnoredAny>(text).ok()?;
    let (mut in_string, mut escaped) = (false, false);
    let mut bytes = text.as_bytes().to_vec();
    bytes.retain(|&byte| {
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        in_string || !byte.is_ascii_whitespace()
    });
    String::from_utf8(bytes).ok()
}

/// The members of `json`, which is compact and valid.
pub(super) fn split(json: &str) -> Level<'_> {
    let level = match json.as_bytes().first() {
        Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(json)
            .map(|items| Level::Array(items.into_iter().map(RawValue::get).collect())),
        Some(b'{') => serde_json::Deserializer::from_str(json)
            .deserialize_map(Fields)
            .map(Level::Object),
        _ => Ok(Level::Scalar),
    };
    level.unwrap_or(Level::Scalar)
}

/// The text of a JSON string.
pub(super) fn unquote(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.trim_matches('"').to_owned())
}

struct Fields;

impl<'a> Visitor<'a> for Fields {
    type Value = Vec<(&'a str, &'a str)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut fields = Vec::new();
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            fields.push((key.get(), value.get()));
        }
        Ok(fields)
    }
}
