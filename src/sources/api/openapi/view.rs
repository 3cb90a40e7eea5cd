//! A schema seen together with everything that it refers to or inherits by `allOf`.

use std::collections::HashMap;
use std::ptr;

use super::Document;
use super::node::Node;

const MAX_PARTS: usize = 64;
const STRUCTURE: [&str; 5] = [
    "properties",
    "items",
    "additionalProperties",
    "oneOf",
    "anyOf",
];

/// One field of an object, with all the schemas that declare it.
pub(super) struct Property<'d> {
    pub name: &'d str,
    pub schemas: Vec<&'d Node>,
    /// How many of them say `readOnly`. A subtype can declare a field again to make it writable.
    pub read_only: usize,
}

/// The schemas that all describe one value, nearest first.
pub(super) struct View<'d> {
    pub document: &'d Document,
    pub parts: Vec<&'d Node>,
}

impl<'d> View<'d> {
    /// A reference that cannot be followed adds nothing, so that anything is accepted in its place.
    pub fn new(document: &'d Document, schemas: &[&'d Node]) -> Self {
        let mut parts: Vec<&Node> = Vec::new();
        let mut pending: Vec<_> = schemas.iter().rev().copied().collect();
        while let Some(part) = pending.pop().filter(|_| parts.len() < MAX_PARTS) {
            if !part.is_map() || parts.iter().any(|known| ptr::eq(*known, part)) {
                continue;
            }
            parts.push(part);
            pending.extend(
                document
                    .field(part, "allOf")
                    .items()
                    .iter()
                    .take(MAX_PARTS)
                    .rev(),
            );
            pending.extend(
                part.at("$ref")
                    .text()
                    .and_then(|reference| document.target(reference).ok()),
            );
        }
        Self { document, parts }
    }

    /// Every part's value for `keyword`, as written.
    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'d Node> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// The nearest value of a `keyword` whose value is not a schema.
    pub fn get(&self, keyword: &str) -> &'d Node {
        self.all(keyword)
            .find_map(|value| self.document.resolve(value).ok())
            .unwrap_or(&Node::Null)
    }

    /// A key for recognising this schema when recursion reaches it again.
    pub fn identity(&self) -> Vec<*const Node> {
        let has_structure =
            |part: &&&Node| STRUCTURE.iter().any(|keyword| part.get(keyword).is_some());
        self.parts
            .iter()
            .filter(has_structure)
            .map(|part| ptr::from_ref(*part))
            .collect()
    }

    /// The JSON Schema types, without null; inferred when none is stated.
    pub fn types(&self) -> Vec<&'static str> {
        let mut types: Vec<_> = self
            .get("type")
            .items()
            .iter()
            .filter_map(|name| json_type(name.text()?))
            .collect();
        types.sort_unstable();
        types.dedup();
        let has = |keyword| self.all(keyword).any(Node::is_map);
        match types.is_empty() {
            true if has("properties") || has("additionalProperties") || has("then") => {
                vec!["object"]
            }
            true if self.all("items").next().is_some() => vec!["array"],
            _ => types,
        }
    }

    pub fn is_nullable(&self) -> bool {
        self.get("nullable").is_true()
            || self.get("x-nullable").is_true()
            || self.get("type").items().iter().any(is_null_type)
            || self
                .get("enum")
                .items()
                .iter()
                .any(|choice| matches!(choice, Node::Null))
    }

    pub fn is_only_null(&self) -> bool {
        let types = self.get("type").items();
        let choices = self.get("enum").items();
        (!types.is_empty() && types.iter().all(is_null_type))
            || self.all("type").any(|name| matches!(name, Node::Null))
            || self.all("const").any(|choice| matches!(choice, Node::Null))
            || (!choices.is_empty() && choices.iter().all(|choice| matches!(choice, Node::Null)))
    }

    /// Whether the value is raw bytes, in any version's spelling.
    pub fn is_file(&self) -> bool {
        let encoding = self.get("contentEncoding").text();
        let media_type = self.get("contentMediaType").text();
        self.get("type").text() == Some("file")
            || matches!(self.get("format").text(), Some("binary" | "file"))
            || encoding == Some("binary")
            || (encoding.is_none()
                && media_type.is_some_and(|media_type| !media_type.ends_with("json")))
    }

    /// The properties in document order.
    pub fn properties(&self) -> Vec<Property<'d>> {
        let mut properties: Vec<(_, Vec<_>)> = Vec::new();
        let mut positions = HashMap::new();
        for (name, schema) in self
            .parts
            .iter()
            .flat_map(|part| self.document.field(part, "properties").entries())
        {
            let position = *positions.entry(name).or_insert(properties.len());
            match properties.get_mut(position) {
                Some((_, schemas)) => schemas.push(schema),
                None => properties.push((name, vec![schema])),
            }
        }
        let is_read_only = |schema: &&&'d Node| {
            Self::new(self.document, &[schema])
                .get("readOnly")
                .is_true()
        };
        let property = |(name, schemas): (_, Vec<_>)| Property {
            name,
            read_only: schemas.iter().filter(is_read_only).count(),
            schemas,
        };
        properties.into_iter().map(property).collect()
    }

    pub fn has(&self, part: *const Node) -> bool {
        self.parts.iter().any(|own| ptr::eq(*own, part))
    }

    pub fn required(&self) -> impl Iterator<Item = &'d str> {
        self.all("required")
            .filter(|list| list.flag().is_none())
            .flat_map(Node::items)
            .filter_map(Node::text)
    }

    /// The `oneOf` and `anyOf` lists.
    pub fn choices(&self) -> impl Iterator<Item = &'d Node> {
        let lists = self.all("oneOf").chain(self.all("anyOf"));
        lists
            .filter_map(|list| self.document.resolve(list).ok())
            .filter(|list| !list.items().is_empty())
    }
}

fn is_null_type(name: &Node) -> bool {
    matches!(name, Node::Null) || name.text() == Some("null")
}

/// Real descriptions also use the type names of the language that they were generated from.
fn json_type(name: &str) -> Option<&'static str> {
    Some(match name.to_ascii_lowercase().as_str() {
        "string" | "str" | "file" | "date" | "datetime" | "uuid" => "string",
        "integer" | "int" | "long" | "int32" | "int64" => "integer",
        "number" | "float" | "double" | "decimal" => "number",
        "boolean" | "bool" => "boolean",
        "array" | "list" => "array",
        "object" | "map" | "dict" => "object",
        _ => return None,
    })
}
