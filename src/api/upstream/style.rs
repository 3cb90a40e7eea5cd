//! How a JSON value is spelt in a path, query, header, cookie or form.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

const STRICT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// Names come from the API's description, which means `page[size]` and `$filter` literally.
const NAME: &AsciiSet = &STRICT.remove(b'[').remove(b']').remove(b'$').remove(b':');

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

/// Servers do not agree on decoding cookies, so only what a cookie cannot hold is encoded.
const COOKIE: &AsciiSet = &percent_encoding::CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b',')
    .add(b';')
    .add(b'\\');

/// The part of a request that a parameter goes into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::api) enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

/// OpenAPI's `style`, with Swagger's `collectionFormat` folded in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::api) enum Style {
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
pub(in crate::api) struct Parameter {
    pub name: String,
    pub location: Location,
    pub style: Style,
    pub explode: bool,
    pub allow_reserved: bool,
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
        }
    }

    /// The text that replaces the placeholder in a path, or that is a header's value.
    pub fn text(&self, value: &Value) -> String {
        let escape: Escape = match self.location {
            Location::Header => &str::to_owned,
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
        let set = match (self.location, self.allow_reserved) {
            (Location::Cookie, _) => COOKIE,
            (_, true) => RESERVED_KEPT,
            (_, false) => STRICT,
        };
        self.pairs(value, &|text| encode(text, set))
            .into_iter()
            .map(|(name, value)| format!("{}={value}", encode(&name, NAME)))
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
                fields.iter().map(|(key, item)| pair(key, item)).collect()
            }
            _ => vec![(
                self.name.clone(),
                members(value, false, escape).join(&self.separator(escape)),
            )],
        }
    }

    fn separator(&self, escape: Escape) -> String {
        match self.style {
            Style::Delimited(blank @ (' ' | '\t')) => escape(&blank.to_string()),
            Style::Delimited(separator) => separator.to_string(),
            _ => ",".to_owned(),
        }
    }
}

fn encode(text: &str, set: &'static AsciiSet) -> String {
    utf8_percent_encode(text, set).to_string()
}

/// A string as it is, `null` as nothing, and anything else as JSON.
pub(in crate::api) fn scalar(value: &Value) -> Cow<'_, str> {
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
