//! One argument of an operation, and where in the request it goes.

use serde_json::{Map, Value};

use super::body::Body;
use super::upstream::style::Parameter;
use crate::extend::schema::{add_sentence, for_each_child, is_unlisted, items};

#[derive(Debug, Clone)]
pub(super) enum Target {
    Parameter(Parameter),
    /// OpenAPI 3.2's `querystring`: one value that is the whole query, written like a body.
    WholeQuery(Box<Body>),
    BodyField(String),
    /// An object of body fields beyond the named ones.
    OtherBodyFields,
    WholeBody,
    Confirmation,
    Selection,
    Offset,
}

#[derive(Debug, Clone)]
pub(super) struct Input {
    pub name: String,
    pub schema: Value,
    pub required: bool,
    pub target: Target,
    /// Sent when the argument is left out. A description's defaults are the API's own and are not
    /// put here, since sending one in a PATCH would overwrite the stored value.
    pub default: Option<Value>,
    pub fields: Vec<Field>,
}

/// A field of an object argument, as the mapping file describes it.
#[derive(Debug, Clone)]
pub(super) struct Field {
    pub name: String,
    pub wire_name: String,
    pub default: Option<Value>,
    pub fields: Vec<Self>,
}

impl Input {
    pub fn new(name: &str, schema: Value, required: bool, target: Target) -> Self {
        Self {
            name: name.to_owned(),
            schema,
            required,
            target,
            default: None,
            fields: Vec::new(),
        }
    }

    /// Whether the argument is accepted but not shown in the tool's schema.
    pub fn is_unlisted(&self) -> bool {
        is_unlisted(&self.schema)
    }

    /// Says in prose where the body takes `null`, which the published schema cannot.
    pub fn explain_null(&mut self, method: &str, is_nested_too: bool) {
        if !matches!(self.target, Target::BodyField(_) | Target::WholeBody) {
            return;
        }
        let (own, nested) = match method {
            "PATCH" if !self.required => (
                "Send null to clear it; leave it out to keep it.",
                "null clears it.",
            ),
            "PATCH" | "PUT" => ("Send null to clear it.", "null clears it."),
            _ => ("May be null.", "May be null."),
        };
        if takes_null(&self.schema) {
            add_sentence(&mut self.schema, own);
        }
        if is_nested_too {
            explain_nested_nulls(&mut self.schema, nested);
        }
    }
}

fn takes_null(schema: &Value) -> bool {
    schema["type"] == "null"
        || items(&schema["type"]).iter().any(|kind| kind == "null")
        || items(&schema["enum"]).contains(&Value::Null)
        || items(&schema["anyOf"]).iter().any(takes_null)
}

fn explain_nested_nulls(schema: &mut Value, sentence: &str) {
    let Value::Object(keywords) = schema else {
        return;
    };
    let properties = keywords
        .get_mut("properties")
        .and_then(Value::as_object_mut);
    (properties.into_iter().flat_map(Map::values_mut))
        .filter(|field| takes_null(field))
        .for_each(|field| add_sentence(field, sentence));
    for_each_child(keywords, |child| explain_nested_nulls(child, sentence));
}

/// `value` with each of `fields` under its name on the wire, and with their defaults filled in.
pub(super) fn on_the_wire(value: &Value, fields: &[Field]) -> Value {
    match value {
        Value::Array(items) if !fields.is_empty() => {
            items.iter().map(|item| on_the_wire(item, fields)).collect()
        }
        Value::Object(given) if !fields.is_empty() => {
            let placed = fields.iter().filter_map(|field| {
                let value = given.get(&field.name).or(field.default.as_ref())?;
                Some((field.wire_name.clone(), on_the_wire(value, &field.fields)))
            });
            // A default in the mapping file can have keys that its `properties` do not name.
            let others = (given.iter()).filter(|(key, _)| fields.iter().all(|it| it.name != **key));
            placed
                .chain(others.map(|(key, value)| (key.clone(), value.clone())))
                .collect()
        }
        other => other.clone(),
    }
}
