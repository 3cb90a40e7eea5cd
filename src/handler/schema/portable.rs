//! The one normaliser of published schemas. A single schema that a client dislikes can hide every
//! tool of a server, so only the plainest spelling of each idea is published.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::merge::merge_fields;
use super::prose;
use super::root_choice::describe_variants;
use super::validator::only_rust_reads;
use super::walk::{
    ALIASES, BRANCHES, KEEPS_NULL, OPEN_OBJECTS, for_each_child, is_unlisted, items, referent,
};

type Keywords = Map<String, Value>;

/// Inlining can grow a schema exponentially, so references are cut off past these bounds.
const MAX_INLINED_SCHEMAS: usize = 1000;
const MAX_REFERENCE_DEPTH: usize = 8;

/// Formats that JSON Schema defines. Strict validators refuse others, such as `uint32`.
const STANDARD_FORMATS: [&str; 12] = [
    "date",
    "date-time",
    "time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uri",
    "uri-reference",
    "uuid",
    "regex",
];

/// Whether JSON Schema defines this `format`.
pub fn is_standard_format(format: &str) -> bool {
    STANDARD_FORMATS.contains(&format)
}

/// An input schema as it is published. It has no references, no nulls and no choice at its root.
pub fn portable(schema: &Value) -> Value {
    let mut published = publish(schema, true);
    if let Some(root) = published.as_object_mut() {
        merge_branches(root);
        if root.get("type").is_some_and(|kind| kind == "object") {
            root.entry("properties").or_insert_with(|| json!({}));
        }
    }
    prose::restate_limits(&mut published);
    drop_rust_patterns(&mut published);
    published
}

/// A JavaScript client throws on a pattern such as `(?i)a`, so only the description has those.
fn drop_rust_patterns(schema: &mut Value) {
    if let Value::Object(keywords) = schema {
        keywords.retain(|keyword, value| {
            keyword != "pattern" || value.as_str().and_then(only_rust_reads).is_none()
        });
        for_each_child(keywords, drop_rust_patterns);
    }
}

/// An output schema as it is published. It keeps its nulls, since real results hold them.
pub(super) fn portable_output(schema: &Value) -> Value {
    publish(schema, false)
}

/// Inlines as deep as fits, so that every field gets the same depth rather than the first all of it.
fn publish(root: &Value, is_input: bool) -> Value {
    let mut bare = root.clone();
    if let Some(keywords) = bare.as_object_mut() {
        keywords.retain(|keyword, _| !matches!(keyword.as_str(), "$defs" | "definitions"));
    }
    let mut max_depth = MAX_REFERENCE_DEPTH;
    loop {
        let mut schema = bare.clone();
        let mut publisher = Publisher {
            root,
            is_input,
            max_depth,
            open: Vec::new(),
            inlined: 0,
        };
        publisher.normalise(&mut schema);
        if publisher.inlined <= MAX_INLINED_SCHEMAS || max_depth == 1 {
            return schema;
        }
        max_depth -= 1;
    }
}

struct Publisher<'a> {
    root: &'a Value,
    is_input: bool,
    max_depth: usize,
    /// The referents that are being inlined.
    open: Vec<&'a Value>,
    inlined: usize,
}

impl Publisher<'_> {
    fn normalise(&mut self, schema: &mut Value) {
        if let Value::Bool(allows_anything) = schema {
            *schema = if *allows_anything {
                json!({})
            } else {
                json!({ "not": {} })
            };
            return;
        }
        self.inlined += usize::from(!self.open.is_empty());
        let inlined = schema.get("$ref").is_some().then(|| self.inline(schema));
        let Some(keywords) = schema.as_object_mut() else {
            return;
        };
        keywords.retain(|keyword, value| match keyword.as_str() {
            "$schema" | "$id" | "$ref" | "$defs" | "definitions" | OPEN_OBJECTS | ALIASES => false,
            "format" => value.as_str().is_some_and(is_standard_format),
            "default" => !value.is_null(),
            "unevaluatedProperties" => value != false,
            _ => true,
        });
        drop_unlisted(keywords);
        for_each_child(keywords, |child| self.normalise(child));
        if let Some(inlined) = inlined {
            absorb(keywords, inlined);
        }
        let keeps_null = keywords.shift_remove(KEEPS_NULL).is_some();
        if self.is_input && !keeps_null {
            drop_null(keywords);
        }
        fold_branches(keywords);
        spell_out_types(keywords);
        single_items(keywords);
        if keeps_null
            && !schema["description"]
                .as_str()
                .is_some_and(|it| it.contains("null"))
        {
            prose::add_sentence(schema, "Can be null.");
        }
    }

    fn inline(&mut self, reference: &Value) -> Value {
        let Some(target) = referent(self.root, reference) else {
            return json!({});
        };
        let is_recursive = self
            .open
            .iter()
            .chain([&self.root])
            .any(|open| std::ptr::eq(*open, target));
        let is_too_big = self.inlined > MAX_INLINED_SCHEMAS && self.max_depth > 1;
        if is_recursive || is_too_big || self.open.len() >= self.max_depth {
            let mut stub = match target.get("type") {
                Some(kind) => json!({ "type": kind }),
                None if is_always_object(target) => json!({ "type": "object" }),
                None => json!({}),
            };
            self.normalise(&mut stub);
            return stub;
        }
        let mut schema = target.clone();
        self.open.push(target);
        self.normalise(&mut schema);
        self.open.pop();
        schema
    }
}

fn is_always_object(schema: &Value) -> bool {
    let mut branches = BRANCHES
        .iter()
        .flat_map(|keyword| items(&schema[keyword]))
        .peekable();
    schema["type"] == "object"
        || schema.get("properties").is_some()
        || (branches.peek().is_some() && branches.all(is_always_object))
}

/// Adds the keywords of `other`. Where both have one, the nearer schema's wins.
fn absorb(keywords: &mut Keywords, other: Value) {
    let Value::Object(other) = other else { return };
    for (keyword, value) in other {
        match (keyword.as_str(), keywords.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(own)), more) => absorb(own, more),
            ("required", Some(Value::Array(own)), Value::Array(more)) => add_missing(own, more),
            (_, Some(_), _) => {}
            (_, None, value) => drop(keywords.insert(keyword, value)),
        }
    }
}

fn add_missing(list: &mut Vec<Value>, more: impl IntoIterator<Item = Value>) {
    let mut seen: HashSet<_> = list.iter().cloned().collect();
    list.extend(more.into_iter().filter(|value| seen.insert(value.clone())));
}

/// An object that takes unlisted properties cannot also say that it takes no others.
fn drop_unlisted(keywords: &mut Keywords) {
    let Some(Value::Object(properties)) = keywords.get_mut("properties") else {
        return;
    };
    let all = properties.len();
    properties.retain(|_, property| !is_unlisted(property));
    if properties.len() < all && keywords.get("additionalProperties") == Some(&false.into()) {
        keywords.shift_remove("additionalProperties");
    }
}

/// An optional input is left out, so null need not be offered.
fn drop_null(keywords: &mut Keywords) {
    for (keyword, value) in keywords {
        let Some(choices) = value.as_array_mut().filter(|choices| choices.len() > 1) else {
            continue;
        };
        match keyword.as_str() {
            "type" => choices.retain(|kind| kind != "null"),
            "enum" => choices.retain(|choice| !choice.is_null()),
            "anyOf" | "oneOf" => choices.retain(|branch| {
                branch["type"] != "null" && items(&branch["enum"]) != [Value::Null]
            }),
            _ => {}
        }
    }
}

/// Lifts a lone branch, and turns a choice between constants into an `enum`.
fn fold_branches(keywords: &mut Keywords) {
    if let Some(constant) = keywords.shift_remove("const") {
        keywords.insert("enum".into(), json!([constant]));
    }
    for keyword in BRANCHES {
        let Some(Value::Array(branches)) = keywords.get_mut(keyword) else {
            continue;
        };
        if let Some(kind) = kind_of_constants(branches).filter(|_| keyword != "allOf") {
            let branches = std::mem::take(branches);
            keywords.shift_remove(keyword);
            keywords.insert("type".into(), kind.into());
            fold_enum(keywords, &branches);
        } else if branches.len() == 1 {
            let branch = branches.remove(0);
            keywords.shift_remove(keyword);
            absorb(keywords, branch);
        }
    }
}

/// The type of the branches, if they are all lists of strings or all lists of integers.
fn kind_of_constants(branches: &[Value]) -> Option<&'static str> {
    let are_all = |is_kind: fn(&Value) -> bool| {
        let is_list = |branch: &Value| {
            branch["enum"]
                .as_array()
                .is_some_and(|it| it.iter().all(is_kind))
        };
        !branches.is_empty() && branches.iter().all(is_list)
    };
    (are_all(Value::is_string).then_some("string")).or(are_all(Value::is_i64).then_some("integer"))
}

/// The variants' descriptions move into the enum's own.
fn fold_enum(keywords: &mut Keywords, branches: &[Value]) {
    let mut choices = Vec::new();
    add_missing(
        &mut choices,
        branches.iter().flat_map(|it| items(&it["enum"])).cloned(),
    );
    let own = keywords.get("description").and_then(Value::as_str);
    let mut lines: Vec<String> = own.map(str::to_owned).into_iter().collect();
    for branch in branches {
        let names = items(&branch["enum"]);
        match (
            names,
            branch["description"].as_str().or(branch["title"].as_str()),
        ) {
            ([Value::String(name)], Some(meaning)) => lines.push(format!("- {name}: {meaning}")),
            ([number], Some(meaning)) => lines.push(format!("- {number}: {meaning}")),
            (_, Some(text)) if own.is_none() => lines.push(text.to_owned()),
            (_, Some(text)) => lines.extend(
                text.lines()
                    .filter(|it| it.starts_with("- "))
                    .map(str::to_owned),
            ),
            (_, None) => {}
        }
    }
    keywords.insert("enum".into(), choices.into());
    if !lines.is_empty() {
        keywords.insert("description".into(), lines.join("\n").into());
    }
}

/// `type` is one word; several become a choice.
fn spell_out_types(keywords: &mut Keywords) {
    let Some(Value::Array(kinds)) = keywords.get_mut("type") else {
        return;
    };
    if let [kind] = kinds.as_mut_slice() {
        keywords["type"] = kind.take();
        return;
    }
    let branches: Value = kinds
        .iter()
        .map(|kind| match kind.as_str() {
            Some("array") => json!({ "type": kind, "items": {} }),
            _ => json!({ "type": kind }),
        })
        .collect();
    keywords.shift_remove("type");
    keywords.entry("anyOf").or_insert(branches);
}

/// Every array has exactly one `items` schema, tuples included.
fn single_items(keywords: &mut Keywords) {
    let is_tuple =
        keywords.contains_key("prefixItems") || keywords.get("items").is_some_and(Value::is_array);
    if is_tuple {
        let mut choices = Vec::new();
        for keyword in ["prefixItems", "items"] {
            match keywords.shift_remove(keyword) {
                Some(Value::Array(schemas)) => add_missing(&mut choices, schemas),
                schema => add_missing(&mut choices, schema.filter(|it| it.get("not").is_none())),
            }
        }
        let schema = match choices.len() {
            0 => json!({}),
            1 => choices.remove(0),
            _ => json!({ "anyOf": choices }),
        };
        keywords.insert("items".into(), schema);
    } else if keywords.get("type").is_some_and(|kind| kind == "array") {
        keywords.entry("items").or_insert_with(|| json!({}));
    }
}

/// Model APIs refuse a choice at the root, so it offers the fields of every branch instead.
fn merge_branches(root: &mut Keywords) {
    for keyword in BRANCHES {
        let Some(Value::Array(branches)) = root.shift_remove(keyword) else {
            continue;
        };
        let variants = (keyword != "allOf").then(|| describe_variants(&branches));
        let mut fields = Vec::new();
        let mut required: Option<Vec<Value>> = None;
        for mut branch in branches {
            branch.as_object_mut().map(merge_branches);
            let needs = items(&branch["required"]);
            match &mut required {
                Some(required) if keyword != "allOf" => {
                    required.retain(|name| needs.contains(name))
                }
                required => add_missing(required.get_or_insert_default(), needs.iter().cloned()),
            }
            fields.extend(
                branch["properties"]
                    .as_object()
                    .cloned()
                    .unwrap_or_default(),
            );
        }
        let mut properties = merge_fields(fields);
        (properties.values_mut().filter_map(Value::as_object_mut)).for_each(fold_branches);
        for (name, text) in variants.into_iter().flatten() {
            if let Some(field) = properties.get_mut(&name) {
                prose::add_sentence(field, &text);
            }
        }
        absorb(root, json!({ "type": "object", "properties": properties }));
        if let Some(required) = required.filter(|required| !required.is_empty()) {
            absorb(root, json!({ "required": required }));
        }
    }
}
