//! The keywords that limit a single value, in JSON Schema 2020-12 whatever the source's dialect.
//! One that is malformed is left out: it would make the whole schema invalid.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::node::Node;
use super::view::View;

/// Adds to `schema` the limits that apply to its `types`.
pub(super) fn add(view: &View, types: &[&str], schema: &mut Map<String, Value>) {
    let applies = |kind: &str| types.is_empty() || types.contains(&kind);
    let mut set = |keyword: &str, value: Option<Value>| {
        schema.extend(value.map(|value| (keyword.to_owned(), value)))
    };
    let count = |keyword: &str| view.get(keyword).number()?.as_u64().map(Value::from);

    if applies("string") {
        set("format", view.get("format").text().map(Value::from));
        set("minLength", count("minLength"));
        set("maxLength", count("maxLength"));
        set(
            "pattern",
            view.get("pattern")
                .text()
                .map(without_slashes)
                .filter(|pattern| view.document.can_enforce(pattern))
                .map(Value::from),
        );
    }
    if applies("integer") || applies("number") {
        for (bound, exclusive) in [
            ("minimum", "exclusiveMinimum"),
            ("maximum", "exclusiveMaximum"),
        ] {
            // Before OpenAPI 3.1 the exclusive keyword is a flag on the other one.
            let keyword = if view.get(exclusive).is_true() {
                exclusive
            } else {
                bound
            };
            set(keyword, view.get(bound).number().map(Value::from));
            set(exclusive, view.get(exclusive).number().map(Value::from));
        }
        let step = view
            .get("multipleOf")
            .number()
            .filter(|step| step.as_f64().is_some_and(|step| step > 0.0));
        set("multipleOf", step.map(Value::from));
    }
    if applies("array") {
        set("minItems", count("minItems"));
        set("maxItems", count("maxItems"));
    }
    let choices = choices(view, types);
    let default = view
        .all("default")
        .next()
        .and_then(|default| as_type(default, types));
    set(
        "default",
        default.filter(|default| choices.is_empty() || choices.contains(default)),
    );
    set("enum", (!choices.is_empty()).then_some(choices.into()));
}

/// The allowed values; where several parts list some, those that all of them allow.
pub(super) fn choices(view: &View, types: &[&str]) -> Vec<Value> {
    let constants = view.all("const").map(std::slice::from_ref);
    let lists = constants.chain(
        view.all("enum")
            .filter_map(|list| Some(view.document.resolve(list).ok()?.items())),
    );
    let lists = lists.map(|list| {
        list.iter()
            .filter_map(|choice| as_type(choice, types))
            .collect::<Vec<_>>()
    });
    let mut common = lists
        .filter(|list| !list.is_empty())
        .reduce(|mut common, list| {
            let allowed: HashSet<_> = list.iter().collect();
            common.retain(|choice| allowed.contains(choice));
            common
        })
        .unwrap_or_default();
    let mut seen = HashSet::new();
    common.retain(|choice| seen.insert(choice.clone()));
    common
}

/// `literal` as a value of one of `types`. YAML authors often get the quotes wrong.
pub(super) fn as_type(literal: &Node, types: &[&str]) -> Option<Value> {
    let as_written = literal.to_value();
    let exact = |kind: &&str| match &as_written {
        Value::Null => false,
        Value::Bool(_) => *kind == "boolean",
        Value::Number(number) => *kind == "number" || (*kind == "integer" && !number.is_f64()),
        Value::String(_) => *kind == "string",
        Value::Array(_) => *kind == "array",
        Value::Object(_) => *kind == "object",
    };
    if types.iter().any(exact) || (types.is_empty() && !as_written.is_null()) {
        return Some(as_written);
    }
    types.iter().find_map(|kind| match *kind {
        "string" => literal.name().map(Value::from),
        "integer" => literal
            .number()
            .filter(|number| !number.is_f64())
            .map(Value::from),
        "number" => literal.number().map(Value::from),
        "boolean" => literal.flag().map(Value::from),
        _ => None,
    })
}

/// `/^a+$/` is a JavaScript literal, and as a pattern would match nothing.
pub(super) fn without_slashes(pattern: &str) -> &str {
    let inner = pattern
        .strip_prefix('/')
        .and_then(|rest| rest.strip_suffix('/'));
    inner
        .filter(|inner| inner.starts_with('^') || inner.ends_with('$'))
        .unwrap_or(pattern)
}
