//! The input language: how the config file describes a tool's arguments.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Number, Value, json};

use super::problem::Problem;
use crate::extend::schema::Validator;

const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "object", "file"];

/// One argument. It is a table, or just its `type`: `"string"`, `"integer?"` if optional, `"string[]"` for a list.
#[derive(Default, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
pub struct Input {
    #[serde(rename = "type")]
    kind: Option<String>,
    description: Option<String>,
    optional: bool,
    nullable: bool,
    /// The value that stands in when the argument is left out.
    pub default: Option<Value>,
    #[serde(rename = "enum")]
    choices: Vec<Value>,
    minimum: Option<Number>,
    maximum: Option<Number>,
    min_length: Option<u64>,
    max_length: Option<u64>,
    pattern: Option<String>,
    format: Option<String>,
    /// The fields of an object.
    pub properties: BTreeMap<String, Input>,
    /// Where the source sends it, such as `query`.
    #[serde(rename = "in")]
    pub place: Option<String>,
    /// What the source calls it, if not the same as the tool does.
    pub name: Option<String>,
}

impl Input {
    /// The type of a single value, whether the input is a list of them, and whether it is optional.
    pub fn kind(&self) -> (String, bool, bool) {
        let implied = match self.choices.first().or(self.default.as_ref()) {
            _ if !self.properties.is_empty() => "object",
            Some(Value::Bool(_)) => "boolean",
            Some(Value::Number(number)) if number.is_f64() => "number",
            Some(Value::Number(_)) => "integer",
            _ => "string",
        };
        let written = self
            .kind
            .as_deref()
            .unwrap_or(implied)
            .trim()
            .to_ascii_lowercase();
        let required = written.trim_end_matches('?');
        let is_optional = self.optional || self.default.is_some() || required != written;
        (
            required.trim_end_matches("[]").to_owned(),
            required.ends_with("[]"),
            is_optional,
        )
    }

    /// The JSON Schema of the argument.
    ///
    /// # Errors
    /// An unknown type, a bad pattern, or a default or choice that breaks the other rules.
    pub fn schema(&self) -> Result<Value, Problem> {
        let (kind, is_list, _) = self.kind();
        if !TYPES.contains(&&*kind) {
            return Err(Problem::at(
                "type",
                format!(
                    "`{kind}` is not one of {}; add [] for a list and ? if it is optional",
                    TYPES.join(", ")
                ),
            ));
        }
        let mut schema = if kind == "file" {
            file_schema()
        } else {
            json!({ "type": kind })
        };
        let keywords = json!({
            "minimum": self.minimum, "maximum": self.maximum, "minLength": self.min_length,
            "maxLength": self.max_length, "pattern": self.pattern, "format": self.format,
        });
        extend(&mut schema, keywords);
        self.add_properties(&mut schema)?;
        check("pattern", &schema, &[])?;
        check("enum", &schema, &self.choices)?;
        if !self.choices.is_empty() {
            let null = (self.nullable && !is_list).then_some(Value::Null);
            schema["enum"] = self.choices.iter().cloned().chain(null).collect();
        }
        if is_list {
            schema = json!({ "type": "array", "items": schema });
        }
        if self.nullable {
            schema["type"] = json!([schema["type"], "null"]);
        }
        check("default", &schema, self.default.as_slice())?;
        extend(
            &mut schema,
            json!({ "description": self.description, "default": self.default }),
        );
        Ok(schema)
    }

    fn add_properties(&self, schema: &mut Value) -> Result<(), Problem> {
        let mut properties = Map::new();
        for (name, config) in &self.properties {
            properties.insert(
                name.clone(),
                config
                    .schema()
                    .map_err(|problem| problem.under(&["properties", name]))?,
            );
        }
        if !properties.is_empty() {
            let required = self
                .properties
                .iter()
                .filter(|(_, config)| !config.kind().2)
                .map(|(name, _)| name);
            extend(
                schema,
                json!({ "properties": properties, "required": required.collect::<Vec<_>>() }),
            );
        }
        Ok(())
    }
}

/// Adds the `keywords` that are not null.
fn extend(schema: &mut Value, keywords: Value) {
    if let (Value::Object(schema), Value::Object(keywords)) = (schema, keywords) {
        schema.extend(keywords.into_iter().filter(|(_, value)| !value.is_null()));
    }
}

/// Reports a problem at `key` if `schema` does not compile, or refuses one of `values`.
fn check(key: &str, schema: &Value, values: &[Value]) -> Result<(), Problem> {
    if values.is_empty() && schema.get("pattern").is_none() {
        return Ok(());
    }
    let validator = Validator::new(schema).map_err(|error| Problem::at(key, error))?;
    let fault = |value: &Value| Some((value.to_string(), validator.issues(value).pop()?));
    match values.iter().find_map(fault) {
        Some((value, issue)) => Err(Problem::at(
            key,
            format!(
                "{} {}",
                format!("{value} {}", issue.path).trim_end(),
                issue.message
            ),
        )),
        None => Ok(()),
    }
}

impl<'de> Deserialize<'de> for Input {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TypeOrTable)
    }
}

struct TypeOrTable;

impl<'de> Visitor<'de> for TypeOrTable {
    type Value = Input;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"a type such as "string", or a table such as { enum = ["a", "b"] }"#)
    }

    fn visit_str<E>(self, kind: &str) -> Result<Input, E> {
        Ok(Input {
            kind: Some(kind.to_owned()),
            ..Input::default()
        })
    }

    fn visit_map<M: MapAccess<'de>>(self, table: M) -> Result<Input, M::Error> {
        Input::deserialize(MapAccessDeserializer::new(table))
    }
}

/// The schema of an argument that is a file.
pub fn file_schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "content": { "type": "string", "description": "The file's content." },
            "encoding": {
                "type": "string",
                "enum": ["text", "base64"],
                "description": "How `content` is written; text by default.",
            },
            "filename": { "type": "string" },
            "content_type": {
                "type": "string",
                "pattern": r"^[\w.+-]+/[\w.+-]+(;|$)",
                "description": "By default it follows the file name.",
            },
        },
        "required": ["content"],
        "additionalProperties": false,
    })
}
