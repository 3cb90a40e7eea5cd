//! How a JSON value is spelt in a path, query, header, cookie or form.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

const STRICT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// Some servers match `$filter` literally. Brackets are encoded, since Tomcat refuses raw ones.
const NAME: &AsciiSet = &STRICT.remove(b'$').remove(b':');

const SEGMENTS: &AsciiSet = &STRICT.remove(b'/');

/// `&`, `#` and `+` stay encoded: they would end the value, or change it.
const RESERVED_KEPT: &AsciiSet = &NAME
    .remove(b'/')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b';')
    .remove(b'=');

/// In a path it is `?` that would end the value, while `&` and `+` are plain characters.
const RESERVED_IN_PATH: &AsciiSet = &RESERVED_KEPT.add(b'?').remove(b'&').remove(b'+');

/// Servers do not agree on decoding cookies, so only what a cookie cannot hold is encoded.
const COOKIE: &AsciiSet = &percent_encoding::CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b',')
    .add(b';')
    .add(b'\\');

/// The part of a request that a parameter goes into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::sources::api) enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

/// OpenAPI's `style`, with Swagger's `collectionFormat` folded in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::sources::api) enum Style {
    /// `simple` and `form` with a comma; the delimited styles with their own separator.
    Delimited(char),
    Label,
    Matrix,
    DeepObject,
    /// JSON text, for a parameter with `content: application/json`.
    Json,
}

/// One named value of a request.
#[derive(Debug, Clone)]
pub(in crate::sources::api) struct Parameter {
    pub name: String,
    pub location: Location,
    pub style: Style,
    pub explode: bool,
    pub allow_reserved: bool,
    /// A path value that stands for several segments.
    pub keeps_slashes: bool,
}

type Escape<'a> = &'a dyn Fn(&str) -> String;

impl Location {
    pub fn parse(word: &str) -> Option<Self> {
        [Self::Path, Self::Query, Self::Header, Self::Cookie]
            .into_iter()
            .find(|location| location.word().eq_ignore_ascii_case(word))
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

impl Parameter {
    /// A parameter in the default style of its location.
    pub fn new(name: &str, location: Location) -> Self {
        Self {
            name: name.to_owned(),
            location,
            style: Style::Delimited(','),
            explode: matches!(location, Location::Query | Location::Cookie),
            allow_reserved: false,
            keeps_slashes: false,
        }
    }

    /// Fails if a member of `value` contains a separator, so that the API would split it wrongly.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        self.check_members(value, self.location != Location::Header)
    }

    /// As [`check`](Self::check). With `is_encoded`, a comma in a member differs from a separator.
    pub fn check_members(&self, value: &Value, is_encoded: bool) -> Result<(), String> {
        let repeats_name =
            self.explode && matches!(self.location, Location::Query | Location::Cookie);
        let separator = match self.style {
            Style::DeepObject if has_bracket_in_key(value) => {
                return Err("cannot have a key with a bracket; nest objects instead".to_owned());
            }
            Style::Delimited(separator) if !repeats_name && (separator != ',' || !is_encoded) => {
                separator
            }
            Style::Label if self.explode => '.',
            _ => return Ok(()),
        };
        let is_collection = value.is_array() || value.is_object();
        let members = || members(value, false, &str::to_owned);
        if is_collection && members().iter().any(|member| member.contains(separator)) {
            return Err(format!(
                "is sent with {separator:?} between its members, so no member can hold one"
            ));
        }
        Ok(())
    }

    /// Whether `value`, or a part of it, would be lost when encoded in a query, a cookie or a form.
    pub fn loses(&self, value: &Value) -> bool {
        let is_empty_list = |value: &Value| value.as_array().is_some_and(Vec::is_empty);
        let repeats_name = self.explode && !matches!(self.style, Style::Json | Style::DeepObject);
        repeats_name
            && matches!(self.location, Location::Query | Location::Cookie)
            && match value {
                Value::Object(fields) => fields.is_empty() || fields.values().any(is_empty_list),
                other => is_empty_list(other),
            }
    }

    /// The text that replaces the placeholder in a path, or that is a header's value.
    pub fn text(&self, value: &Value) -> String {
        let escape: Escape = match self.location {
            Location::Header => &str::to_owned,
            _ if self.allow_reserved => &|text| encode_once(text, RESERVED_IN_PATH),
            _ if self.keeps_slashes => &|text| encode(text, SEGMENTS),
            _ => &|text| encode(text, STRICT),
        };
        let name = escape(&self.name);
        let members = members(value, self.explode, escape);
        match (self.style, self.explode) {
            (Style::Json, _) => escape(&value.to_string()),
            (Style::Label, true) => format!(".{}", members.join(".")),
            (Style::Label, false) => format!(".{}", members.join(",")),
            (Style::Matrix, true) if value.is_object() => format!(";{}", members.join(";")),
            (Style::Matrix, true) => format!(";{name}={}", members.join(&format!(";{name}="))),
            (Style::Matrix, false) => format!(";{name}={}", members.join(",")),
            _ => members.join(&self.separator(escape)),
        }
    }

    /// The encoded `name=value` pairs of a query, cookie or URL-encoded form.
    pub fn encoded_pairs(&self, value: &Value) -> Vec<String> {
        let escape: Escape = match (self.location, self.allow_reserved) {
            (Location::Cookie, _) => &|text| encode(text, COOKIE),
            // A comma that separates members must differ from one inside a member.
            (_, true) if !self.explode && value.is_array() => {
                &|text| encode_once(text, RESERVED_KEPT).replace(',', "%2C")
            }
            (_, true) => &|text| encode_once(text, RESERVED_KEPT),
            (_, false) => &|text| encode(text, STRICT),
        };
        self.pairs(value, escape)
            .into_iter()
            .map(|(name, value)| match self.location {
                Location::Cookie => {
                    format!("{}={value}", encode(&name, COOKIE).replace('=', "%3D"))
                }
                _ => format!("{}={value}", encode(&name, NAME)),
            })
            .collect()
    }

    /// Plain names, each with a value whose members went through `escape`.
    pub fn pairs(&self, value: &Value, escape: Escape) -> Vec<(String, String)> {
        let pair = |name: &str, value: &Value| (name.to_owned(), escape(&scalar(value)));
        match (self.style, value) {
            (Style::Json, _) => vec![(self.name.clone(), escape(&value.to_string()))],
            (Style::DeepObject, _) => {
                let mut pairs = Vec::new();
                nest(self.name.clone(), value, escape, &mut pairs);
                pairs
            }
            (_, Value::Array(items)) if self.explode => {
                items.iter().map(|item| pair(&self.name, item)).collect()
            }
            (_, Value::Object(fields)) if self.explode => {
                let pairs = fields.iter().flat_map(|(key, field)| {
                    let items = field
                        .as_array()
                        .map_or(std::slice::from_ref(field), Vec::as_slice);
                    items.iter().map(|item| pair(key, item))
                });
                pairs.collect()
            }
            _ => vec![(
                self.name.clone(),
                members(value, false, escape).join(&self.separator(escape)),
            )],
        }
    }

    fn separator(&self, escape: Escape) -> String {
        match self.style {
            Style::Delimited(separator) if separator != ',' => escape(&separator.to_string()),
            _ => ",".to_owned(),
        }
    }
}

fn encode(text: &str, set: &'static AsciiSet) -> String {
    utf8_percent_encode(text, set).to_string()
}

/// As [`encode`], but a `%XX` that is already there stays as it is.
fn encode_once(text: &str, set: &'static AsciiSet) -> String {
    let mut pieces = text.split('%');
    let mut encoded = encode(pieces.next().unwrap_or_default(), set);
    for piece in pieces {
        let digits = piece.as_bytes().get(..2);
        let is_escape = digits.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
        encoded += if is_escape { "%" } else { "%25" };
        encoded += &encode(piece, set);
    }
    encoded
}

/// Any text as one component of a URL.
pub(in crate::sources::api) fn component(text: &str) -> String {
    encode(text, STRICT)
}

fn has_bracket_in_key(value: &Value) -> bool {
    match value {
        Value::Object(fields) => (fields.iter())
            .any(|(key, field)| key.contains(['[', ']']) || has_bracket_in_key(field)),
        Value::Array(items) => items.iter().any(has_bracket_in_key),
        _ => false,
    }
}

/// A string as it is, `null` as nothing, and anything else as JSON.
pub(in crate::sources::api) fn scalar(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        Value::Null => Cow::Borrowed(""),
        other => Cow::Owned(other.to_string()),
    }
}

fn members(value: &Value, explode: bool, escape: Escape) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().map(|item| escape(&scalar(item))).collect(),
        Value::Object(fields) => {
            let pairs = fields
                .iter()
                .map(|(key, item)| [escape(key), escape(&scalar(item))]);
            match explode {
                true => pairs.map(|pair| pair.join("=")).collect(),
                false => pairs.flatten().collect(),
            }
        }
        single => vec![escape(&scalar(single))],
    }
}

fn nest(name: String, value: &Value, escape: Escape, pairs: &mut Vec<(String, String)>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, item) in fields {
                nest(format!("{name}[{key}]"), item, escape, pairs);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                nest(format!("{name}[{index}]"), item, escape, pairs);
            }
        }
        // Brackets cannot spell an empty collection; an empty value is the convention for it.
        Value::Object(_) | Value::Array(_) => pairs.push((name, String::new())),
        single => pairs.push((name, escape(&scalar(single)))),
    }
}
