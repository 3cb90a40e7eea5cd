//! What a schema allows at one place in the arguments, seen through its references and branches.

use serde_json::{Map, Value};

use crate::tool::schema::{BRANCHES, items, referent};

/// Bounds the work on schemas that branch without end.
const MAX_VIEWS: usize = 512;

/// Every schema that may describe one value.
pub(super) struct Shape<'a> {
    root: &'a Value,
    views: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    pub(super) fn of(root: &'a Value) -> Self {
        Self::from_schemas(root, [root])
    }

    fn from_schemas(root: &'a Value, schemas: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut views: Vec<_> = schemas.into_iter().collect();
        let mut next = 0;
        while let Some(&view) = views.get(next).filter(|_| views.len() < MAX_VIEWS) {
            for (keyword, value) in view.as_object().into_iter().flatten() {
                match keyword.as_str() {
                    "allOf" | "anyOf" | "oneOf" => views.extend(items(value)),
                    "then" | "else" => views.push(value),
                    "dependentSchemas" => {
                        views.extend(value.as_object().into_iter().flat_map(Map::values))
                    }
                    "$ref" => {
                        let is_new =
                            |target: &&Value| !views.iter().any(|it| std::ptr::eq(*it, *target));
                        views.extend(referent(root, view).filter(is_new));
                    }
                    _ => {}
                }
            }
            next += 1;
        }
        Self { root, views }
    }

    fn keyword(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> {
        self.views
            .iter()
            .filter_map(move |view| keyword_of(view, keyword))
    }

    pub(super) fn field(&self, key: &str) -> Self {
        let schemas = self.views.iter().filter_map(|view| {
            let others = || keyword_of(view, "additionalProperties").filter(|it| it.is_object());
            keyword_of(view, "properties")
                .and_then(|it| it.get(key))
                .or_else(others)
        });
        Self::from_schemas(self.root, schemas)
    }

    pub(super) fn item(&self) -> Self {
        let tuple = self.keyword("prefixItems").flat_map(items);
        Self::from_schemas(self.root, self.keyword("items").chain(tuple))
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.keyword("properties")
            .filter_map(Value::as_object)
            .flat_map(Map::keys)
            .map(String::as_str)
    }

    /// An object with an empty `properties`. One with none at all says nothing about its keys.
    pub(super) fn declares_no_keys(&self) -> bool {
        self.keyword("properties").next().is_some() && self.keys().next().is_none()
    }

    pub(super) fn has_key(&self, key: &str) -> bool {
        self.keyword("properties").any(|it| it.get(key).is_some()) || self.requires(key)
    }

    pub(super) fn requires(&self, key: &str) -> bool {
        self.keyword("required")
            .flat_map(items)
            .any(|name| name == key)
    }

    /// Whether the schema invites keys that it does not name.
    pub(super) fn takes_other_keys(&self) -> bool {
        let mut invitations = [
            "additionalProperties",
            "unevaluatedProperties",
            "patternProperties",
        ]
        .into_iter()
        .flat_map(|keyword| self.keyword(keyword));
        let has_free_branch = self
            .keyword("anyOf")
            .chain(self.keyword("oneOf"))
            .flat_map(items)
            .any(|it| {
                let shape = Self::from_schemas(self.root, [it]);
                shape.takes("object")
                    && shape.keys().next().is_none()
                    && keyword_of(it, "required").is_none()
            });
        invitations.any(|it| it != false) || has_free_branch
    }

    /// The types that the schema names. One that names none takes any.
    pub(super) fn kinds(&self) -> impl Iterator<Item = &'a str> {
        self.views.iter().flat_map(|view| kinds_of(view))
    }

    /// Whether a value of this JSON Schema type can be valid. An integer is also a `number`.
    pub(super) fn takes(&self, kind: &str) -> bool {
        let mut kinds = self.kinds().peekable();
        kinds.peek().is_none()
            || kinds.any(|it| it == kind || (it, kind) == ("number", "integer"))
            || self.keyword("anyOf").flat_map(items).any(is_untyped)
    }

    /// Whether any text at all, the empty one included, is a value in its own right.
    pub(super) fn is_free_text(&self) -> bool {
        let mut strings = self
            .views
            .iter()
            .filter(|view| kinds_of(view).any(|it| it == "string"))
            .peekable();
        let is_free = |view: &&Value| {
            ["enum", "const", "format", "pattern"]
                .iter()
                .all(|it| keyword_of(view, it).is_none())
                || choices_of(view).iter().any(|choice| choice == "")
        };
        self.takes("string") && (strings.peek().is_none() || strings.any(is_free))
    }

    pub(super) fn is_flat(&self) -> bool {
        let is_scalar = |shape: &Self| !shape.takes("object") && !shape.takes("array");
        is_scalar(self) || (!self.takes("object") && is_scalar(&self.item()))
    }

    /// Whether the schema has a limit on the characters of a string here.
    pub(super) fn limits_characters(&self) -> bool {
        self.keyword("maxLength").next().is_some()
    }

    /// Some value that the input type can probably read.
    pub(super) fn stand_in(&self, depth: usize) -> Value {
        let choices = self.keyword("enum").flat_map(items);
        if let Some(choice) = self.keyword("const").chain(choices).next() {
            return choice.clone();
        }
        match self.kinds().next() {
            Some("string") => "".into(),
            Some("integer" | "number") => 1.into(),
            Some("boolean") => false.into(),
            Some("array") => Value::Array(Vec::new()),
            Some("object") if depth > 0 => (self.keys().filter(|key| self.requires(key)))
                .map(|key| (key, self.field(key).stand_in(depth - 1)))
                .collect(),
            _ => Value::Null,
        }
    }
}

/// A schema has few keywords, so a scan beats the map's own hashing.
fn keyword_of<'a>(schema: &'a Value, keyword: &str) -> Option<&'a Value> {
    schema
        .as_object()?
        .iter()
        .find(|(name, _)| *name == keyword)
        .map(|(_, value)| value)
}

fn choices_of(schema: &Value) -> &[Value] {
    keyword_of(schema, "enum").map_or(&[], items)
}

/// The types that one schema names, or else those of its constants.
fn kinds_of(schema: &Value) -> impl Iterator<Item = &str> {
    let declared = keyword_of(schema, "type");
    let named = declared
        .into_iter()
        .flat_map(|it| items(it).iter().chain([it]));
    let constants = keyword_of(schema, "const")
        .into_iter()
        .chain(choices_of(schema));
    named.filter_map(Value::as_str).chain(
        constants
            .filter(move |_| declared.is_none())
            .map(|it| -> &str { kind_of(it) }),
    )
}

fn is_untyped(schema: &Value) -> bool {
    let says_type = ["$ref", "required", "properties"]
        .iter()
        .chain(&BRANCHES)
        .any(|it| keyword_of(schema, it).is_some());
    !says_type && kinds_of(schema).next().is_none()
}

pub(super) fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
