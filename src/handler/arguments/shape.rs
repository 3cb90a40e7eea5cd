//! What a schema allows at one place in the arguments, seen through its references and branches.

use serde_json::{Map, Value};

use crate::handler::schema::{
    ALIASES, BRANCHES, DECIMAL_PATTERN, UNLISTED, items, kind_of, referent,
};

/// Bounds the work on schemas that branch without end.
const MAX_VIEWS: usize = 512;
/// Formats that the empty text does not have. Some APIs read an empty filter as "everything".
const NEVER_EMPTY: [&str; 11] = [
    "date",
    "date-time",
    "time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uri",
    "uuid",
    "guid",
];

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
            || (self.keyword("anyOf").chain(self.keyword("oneOf")))
                .flat_map(items)
                .any(is_untyped)
    }

    /// Whether every branch that names keys also forbids the others.
    pub(super) fn forbids_other_keys(&self) -> bool {
        (self.views.iter())
            .filter(|view| keyword_of(view, "properties").is_some())
            .all(|view| keyword_of(view, "additionalProperties").is_some_and(|it| it == false))
    }

    pub(super) fn format(&self) -> Option<&'a str> {
        self.keyword("format").find_map(Value::as_str)
    }

    /// The published name of the variant that `text` is an alias of.
    pub(super) fn variant_for(&self, text: &str) -> Option<&'a Value> {
        self.keyword(ALIASES).find_map(|aliases| aliases.get(text))
    }

    pub(super) fn is_decimal(&self) -> bool {
        self.keyword("pattern")
            .any(|pattern| pattern == DECIMAL_PATTERN)
    }

    pub(super) fn is_unlisted(&self) -> bool {
        self.keyword(UNLISTED).next().is_some()
    }

    fn text_views(&self) -> impl Iterator<Item = &'a Value> {
        (self.views.iter().copied()).filter(|view| kinds_of(view).any(|it| it == "string"))
    }

    /// Whether the empty text is valid. `matches_empty` judges a pattern.
    pub(super) fn takes_empty_text(&self, matches_empty: &mut dyn FnMut(&str) -> bool) -> bool {
        let takes_it = |view: &Value| {
            keyword_of(view, "minLength").is_none_or(|least| least == 0)
                && keyword_of(view, "const").is_none_or(|only| only == "")
                && keyword_of(view, "enum").is_none_or(|all| items(all).iter().any(|it| it == ""))
                && (keyword_of(view, "pattern").and_then(Value::as_str))
                    .is_none_or(&mut *matches_empty)
        };
        let mut views = self.text_views().peekable();
        self.takes("string") && (views.peek().is_none() || views.any(takes_it))
    }

    /// Whether a format rules out the empty text, and no pattern or choice has the last word.
    pub(super) fn format_needs_text(&self) -> bool {
        let needs_text = |view: &Value| {
            keyword_of(view, "format")
                .is_some_and(|format| NEVER_EMPTY.iter().any(|it| format == it))
                && ["pattern", "enum"]
                    .iter()
                    .all(|it| keyword_of(view, it).is_none())
        };
        let mut views = self.text_views().peekable();
        views.peek().is_some() && views.all(needs_text)
    }

    pub(super) fn is_flat(&self) -> bool {
        let is_scalar = |shape: &Self| !shape.takes("object") && !shape.takes("array");
        is_scalar(self) || (!self.takes("object") && is_scalar(&self.item()))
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
