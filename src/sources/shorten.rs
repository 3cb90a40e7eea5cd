//! Keeping a listed schema small. Codex strips every description and all nesting from one that is
//! over 5,000 bytes, so we choose what goes: detail of the largest arguments first.

use serde_json::{Map, Value, json};

use super::words::plain;
use crate::extend::schema::{any_of, for_each_child, items};

pub(super) const MAX_BYTES: usize = 4_500;

/// How much of one argument is kept.
#[derive(Clone, Copy)]
struct Detail {
    depth: usize,
    own_text: usize,
    nested_text: usize,
    choices: usize,
}

const fn detail(depth: usize, own_text: usize, nested_text: usize, choices: usize) -> Detail {
    Detail {
        depth,
        own_text,
        nested_text,
        choices,
    }
}

const DETAILS: [Detail; 9] = [
    detail(6, 300, 80, 60),
    detail(4, 300, 0, 60),
    detail(3, 300, 0, 40),
    detail(2, 200, 0, 40),
    detail(1, 200, 0, 30),
    detail(0, 200, 0, 30),
    detail(0, 100, 0, 20),
    detail(0, 50, 0, 10),
    detail(0, 0, 0, 10),
];

fn size(schema: &Value) -> usize {
    schema.to_string().len()
}

/// A shorter schema that accepts all that `schema` does, unless that is short enough.
pub(super) fn shorten(schema: &Value) -> Option<Value> {
    if size(schema) <= MAX_BYTES {
        return None;
    }
    let mut short = schema.clone();
    // Whatever else the root has, such as definitions, is left to the whole schema.
    short
        .as_object_mut()?
        .retain(|keyword, _| ["type", "properties", "required"].contains(&keyword.as_str()));
    let mut no_fields = Map::new();
    let required = items(&schema["required"]);
    let mut total = size(&short);
    let fields = short
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .unwrap_or(&mut no_fields);
    let mut states: Vec<_> = fields
        .values_mut()
        .map(|field| (size(field), 0, field))
        .collect();
    states
        .iter_mut()
        .for_each(|(_, _, field)| drop_references(field));
    while total > MAX_BYTES
        && let Some((bytes, step, field)) = states
            .iter_mut()
            .filter(|it| it.1 < DETAILS.len())
            .max_by_key(|it| it.0)
    {
        cut(field, DETAILS[*step], 0, true);
        let after = size(field);
        (total, *bytes, *step) = (total + after - *bytes, after, *step + 1);
    }
    // With hundreds of arguments, the optional ones with the longest names go: those are mostly
    // variants of another, such as `name__iendswith`.
    let mut optional: Vec<_> = fields
        .keys()
        .filter(|name| !required.iter().any(|it| it == *name))
        .cloned()
        .collect();
    optional.sort_by_key(|name| {
        (
            name.starts_with("response_") || name == "offset",
            std::cmp::Reverse(name.len()),
        )
    });
    for name in optional {
        if total > MAX_BYTES
            && let Some(field) = fields.shift_remove(&name)
        {
            total -= size(&field) + name.len() + r#""":,"#.len();
        }
    }
    Some(short)
}

fn drop_references(schema: &mut Value) {
    if let Value::Object(keywords) = schema {
        keywords.shift_remove("$ref");
        for_each_child(keywords, drop_references);
    }
}

fn cut(schema: &mut Value, detail: Detail, depth: usize, is_argument: bool) {
    let Value::Object(keywords) = schema else {
        return;
    };
    let chars = if is_argument {
        detail.own_text
    } else {
        detail.nested_text
    };
    match keywords.get_mut("description") {
        Some(Value::String(text)) if chars > 0 => *text = plain(text, chars),
        _ => drop(keywords.shift_remove("description")),
    }
    if keywords
        .get("enum")
        .is_some_and(|choices| items(choices).len() > detail.choices)
    {
        keywords.shift_remove("enum");
    }
    if depth >= detail.depth {
        keywords.retain(|keyword, value| match keyword.as_str() {
            "type" | "description" | "enum" | "format" | "items" | "anyOf" | "x-mcp-header" => true,
            "default" | "minimum" | "maximum" => detail.own_text > 0 && size(value) < 40,
            _ => false,
        });
    }
    let inner = depth + usize::from(keywords.contains_key("properties"));
    for_each_child(keywords, |child| cut(child, detail, inner, false));
    // Branches that have lost their fields look alike.
    if let Some(Value::Array(branches)) = keywords.shift_remove("anyOf") {
        let mut distinct = Vec::new();
        for branch in branches {
            if !distinct.contains(&branch) {
                distinct.push(branch);
            }
        }
        for (keyword, value) in any_of(distinct)
            .as_object_mut()
            .map(std::mem::take)
            .unwrap_or_default()
        {
            keywords.entry(keyword).or_insert(value);
        }
    }
    if keywords.get("type") == Some(&json!("object")) && !keywords.contains_key("properties") {
        // Some model APIs take an object with no fields for one that must be empty.
        keywords
            .entry("additionalProperties")
            .or_insert(true.into());
    }
}
