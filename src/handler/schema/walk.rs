//! Finding one's way around a schema.

use serde_json::{Map, Value};

pub(crate) const BRANCHES: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Marks a property that is taken but not published.
pub const UNLISTED: &str = "x-toolrack-unlisted";
/// At the root, says that objects take keys which they do not name, as JSON Schema has it. Its
/// value is added to the refusal of an unknown argument.
pub const OPEN_OBJECTS: &str = "x-toolrack-open-objects";

/// Marks a schema whose `null` has a meaning of its own, and so is published.
pub(super) const KEEPS_NULL: &str = "x-toolrack-keeps-null";
/// Maps the other names of an enum's variants to the published ones.
pub(crate) const ALIASES: &str = "x-toolrack-aliases";

/// Calls `visit` on each schema directly inside `schema`, and never on data such as a `default`.
pub fn for_each_child(schema: &mut Map<String, Value>, mut visit: impl FnMut(&mut Value)) {
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                Value::Object(children),
            ) => children.values_mut().for_each(&mut visit),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(children)) => {
                children.iter_mut().for_each(&mut visit);
            }
            // Here a boolean is the usual spelling.
            ("additionalProperties" | "unevaluatedProperties", Value::Bool(_)) => {}
            (
                "items"
                | "additionalItems"
                | "unevaluatedItems"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames"
                | "contains"
                | "not"
                | "if"
                | "then"
                | "else",
                child,
            ) => visit(child),
            _ => {}
        }
    }
}

/// What the `$ref` of `schema` points at inside `root`.
pub(crate) fn referent<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    let pointer = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
    root.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8_lossy())
}

/// A derived schema, whose definitions are its recursive types, with the recursion cut off as it is
/// in the published one. A validator's work on a recursive choice grows exponentially with its depth.
pub(crate) fn without_recursion(root: &Value) -> Value {
    fn cut(schema: &mut Value, is_in_definition: bool) {
        let Some(keywords) = schema.as_object_mut() else {
            return;
        };
        if keywords
            .get("$ref")
            .is_some_and(|target| is_in_definition || target == "#")
        {
            keywords.shift_remove("$ref");
        }
        for_each_child(keywords, |child| cut(child, is_in_definition));
    }
    let mut schema = root.clone();
    cut(&mut schema, false);
    schema
        .get_mut("$defs")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
        .for_each(|(_, it)| cut(it, true));
    schema
}

/// The items of an array, and none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether a property is marked [`UNLISTED`].
pub fn is_unlisted(schema: &Value) -> bool {
    schema.get(UNLISTED).is_some()
}

/// The JSON Schema type of a value.
pub(crate) fn kind_of(value: &Value) -> &'static str {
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
