//! Merging the branches of a choice into one set of fields.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::walk::{is_unlisted, items};

/// A schema for what any of `schemas` accepts, under the first description that they have.
fn union(mut schemas: Vec<Value>) -> Value {
    if schemas.iter().all(is_unlisted) {
        schemas.truncate(1);
    } else {
        schemas.retain(|schema| !is_unlisted(schema));
    }
    let (mut branches, mut seen, mut description) = (Vec::new(), HashSet::new(), None);
    for mut schema in schemas {
        let own = schema
            .as_object_mut()
            .and_then(|schema| schema.shift_remove("description"));
        description = description.or(own);
        let inner = schema
            .get("anyOf")
            .map_or(std::slice::from_ref(&schema), items);
        branches.extend(
            inner
                .iter()
                .filter(|branch| seen.insert(branch.to_string()))
                .cloned(),
        );
    }
    let mut schema = any_of(branches);
    if let Some(description) = description {
        schema["description"] = description;
    }
    schema
}

/// Each name in the order of its first appearance, with a schema that accepts what any of its
/// schemas does.
pub fn merge_fields(fields: impl IntoIterator<Item = (String, Value)>) -> Map<String, Value> {
    let mut grouped = Map::new();
    for (name, field) in fields {
        if let Value::Array(schemas) = grouped.entry(name).or_insert_with(|| json!([])) {
            schemas.push(field);
        }
    }
    for schemas in grouped.values_mut() {
        *schemas = union(
            schemas
                .as_array_mut()
                .map(std::mem::take)
                .unwrap_or_default(),
        );
    }
    grouped
}

/// A schema that accepts what any of `branches` does.
pub fn any_of(mut branches: Vec<Value>) -> Value {
    match branches.len() {
        0 => json!({}),
        1 => branches.remove(0),
        _ => json!({ "anyOf": branches }),
    }
}
