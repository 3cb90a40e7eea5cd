//! JSON handled as text, one member at a time: numbers keep every digit, and a large response is
//! never held as a tree.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::extend::string_end;

/// Returns `text` without extra white space if it is JSON, and otherwise unchanged as the error.
pub(super) fn compact(text: String) -> Result<String, String> {
    if serde_json::from_str::<IgnoredAny>(&text).is_err() {
        return Err(text);
    }
    let mut bytes = text.into_bytes();
    let (mut read, mut written) = (0, 0);
    while let Some(&byte) = bytes.get(read) {
        if byte == b'"' {
            let end = string_end(&bytes, read);
            if read != written {
                bytes.copy_within(read..end, written);
            }
            (written, read) = (written + end - read, end);
        } else {
            bytes[written] = byte;
            (written, read) = (written + usize::from(byte > b' '), read + 1);
        }
    }
    bytes.truncate(written);
    Ok(String::from_utf8(bytes).expect("only white space was removed"))
}

/// One item of a list, or one field of an object.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    /// With its quotes and colon, and empty in a list.
    pub label: &'a str,
    pub value: &'a str,
}

impl<'a> Member<'a> {
    pub(super) fn name(&self) -> Cow<'a, str> {
        unquote(self.label.trim_end_matches(':'))
    }
}

/// The members of `json`, which is compact and valid. A scalar has none.
pub(super) fn members(json: &str) -> impl Iterator<Item = Member<'_>> + Clone {
    let is_object = json.starts_with('{');
    let mut rest = if is_object || json.starts_with('[') {
        &json[1..json.len() - 1]
    } else {
        ""
    };
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let label_bytes = if is_object {
            string_end(rest.as_bytes(), 0) + 1
        } else {
            0
        };
        let (label, tail) = rest.split_at(label_bytes);
        let (value, after) = tail.split_at(value_end(tail.as_bytes()));
        rest = after.get(1..).unwrap_or_default();
        Some(Member { label, value })
    })
}

/// The position of the first comma that is outside all strings and brackets, or else the end.
fn value_end(json: &[u8]) -> usize {
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(byte) = json.get(at) {
        match byte {
            b'"' => at = string_end(json, at) - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b',' if depth == 0 => break,
            _ => {}
        }
        at += 1;
    }
    at
}

/// The text of a JSON string. One with half of a surrogate pair keeps its escapes.
pub(super) fn unquote(json: &str) -> Cow<'_, str> {
    let inner = json.get(1..json.len().max(1) - 1).unwrap_or_default();
    if !inner.contains('\\') {
        return Cow::Borrowed(inner);
    }
    serde_json::from_str(json).map_or(Cow::Borrowed(inner), Cow::Owned)
}
