//! A tool that is written out in the mapping file.

use std::collections::BTreeMap;
use std::fmt;

use reqwest::Method;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Number, Value, json};

use super::{Problem, Timeout, scopes};
use crate::api::body::{Body, Encoding, file_schema};
use crate::api::input::{Field, Input, Target};
use crate::api::operation::{Heading, Policy};
use crate::api::plan::{Draft, Plan};
use crate::api::upstream::style::{Location, Parameter};
use crate::api::upstream::{Placeholder, placeholders};
use crate::api::words;

const METHODS: [&str; 8] = [
    "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "QUERY",
];
const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "object", "file"];

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with a description and an endpoint"
)]
pub(in crate::api) struct WrittenTool {
    description: String,
    endpoint: String,
    #[serde(default)]
    inputs: BTreeMap<String, InputConfig>,
    #[serde(default)]
    confirm: bool,
    #[serde(default)]
    additive: bool,
    #[serde(default, deserialize_with = "scopes")]
    scopes: Vec<String>,
    timeout: Option<Timeout>,
}

/// A table, or just its `type`: `"string"`, `"integer?"` if optional, `"string[]"` for a list.
#[derive(Default, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
struct InputConfig {
    #[serde(rename = "type")]
    kind: Option<String>,
    description: Option<String>,
    optional: bool,
    nullable: bool,
    default: Option<Value>,
    #[serde(rename = "enum")]
    choices: Vec<Value>,
    minimum: Option<Number>,
    maximum: Option<Number>,
    min_length: Option<u64>,
    max_length: Option<u64>,
    pattern: Option<String>,
    format: Option<String>,
    properties: BTreeMap<String, InputConfig>,
    #[serde(rename = "in")]
    place: Option<String>,
    /// What the API calls it, if not the same as the tool does.
    name: Option<String>,
}

impl WrittenTool {
    pub fn heading(&self, name: String) -> Result<Heading, Problem> {
        let parts = self.endpoint.trim().split_once(char::is_whitespace);
        let parts = parts.map(|(method, path)| (method.to_ascii_uppercase(), path.trim()));
        let (method, path) = parts
            .filter(|(method, path)| METHODS.contains(&&**method) && path.starts_with('/'))
            .and_then(|(method, path)| Some((method.parse::<Method>().ok()?, path.to_owned())))
            .ok_or_else(|| {
                Problem::at(
                    "endpoint",
                    r#"expected a method and a path, such as "GET /tasks/{task_id}""#,
                )
            })?;
        if path
            .split_once('?')
            .is_some_and(|(_, query)| query.contains('{'))
        {
            return Err(Problem::at(
                "endpoint",
                r#"a placeholder cannot stand in the query; take it out and give its input in = "query""#,
            ));
        }
        if let Some(input) = path
            .split('/')
            .filter_map(|segment| segment.strip_prefix(':'))
            .find(|name| self.inputs.contains_key(*name))
        {
            return Err(Problem::at(
                "endpoint",
                format!("write the placeholder as {{{input}}}, not :{input}"),
            ));
        }
        if self.description.trim().is_empty() {
            return Err(Problem::at(
                "description",
                "say what the tool does; the model has nothing else to go by",
            ));
        }
        let summary = words::first_sentence(&words::plain(&self.description, 140)).to_owned();
        let description = self.description.trim().replace("\r\n", "\n");
        Ok(Heading {
            name,
            method,
            path,
            summary,
            description,
            ..Heading::default()
        })
    }

    /// The API's policy, with this tool's own demands added.
    pub fn policy(&self, api: &Policy) -> Policy {
        Policy {
            scopes: [&api.scopes[..], &self.scopes].concat(),
            timeout: self.timeout.map(|timeout| timeout.0).or(api.timeout),
            confirm: self.confirm,
            additive: self.additive,
        }
    }

    pub fn plan(&self, heading: &Heading) -> Result<Plan, Problem> {
        let mut inputs = Vec::new();
        let mut body = Body::default();
        for (name, config) in &self.inputs {
            if name == "confirm" && self.confirm {
                return Err(Problem::at(
                    name,
                    "confirm = true adds this input by itself; take it out",
                )
                .under(&["inputs"]));
            }
            let mut input = config
                .input(name, heading)
                .map_err(|problem| problem.under(&["inputs", name]))?;
            if let Target::BodyField(field) = &input.target {
                body.sent_when_empty = true;
                if config.kind().0 == "file" {
                    body.files.push(field.clone());
                    body.encoding = Encoding::Multipart;
                }
            }
            input.explain_null(&heading.method, true);
            inputs.push(input);
        }
        let is_filled = |placeholder: &Placeholder| {
            inputs.iter().any(|input| matches!(&input.target, Target::Parameter(it) if it.location == Location::Path && placeholder.is_named(&it.name)))
        };
        if let Some(Placeholder { name, .. }) =
            placeholders(&heading.path).find(|it| !is_filled(it))
        {
            let hint = words::suggestion(name, self.inputs.keys().map(String::as_str));
            return Err(Problem::at(
                "endpoint",
                format!("no input fills {{{name}}}: add inputs.{name} = \"string\"{hint}"),
            ));
        }
        inputs.sort_by_key(|input| !input.required);
        let draft = Draft {
            inputs,
            body: Some(body),
            accept: Some("application/json, */*;q=0.1".to_owned()),
            ..Draft::default()
        };
        Ok(Plan::new(draft, heading, self.confirm))
    }
}

impl InputConfig {
    /// The type of a single value, whether the input is a list of them, and whether it is optional.
    fn kind(&self) -> (String, bool, bool) {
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

    fn input(&self, name: &str, heading: &Heading) -> Result<Input, Problem> {
        let wire_name = self.name.as_deref().unwrap_or(name);
        let is_placeholder =
            placeholders(&heading.path).any(|placeholder| placeholder.is_named(wire_name));
        let place = self.place.as_deref().map(str::to_ascii_lowercase);
        let location = match place.as_deref() {
            None | Some("path") if is_placeholder => Some(Location::Path),
            None if heading.reads() => Some(Location::Query),
            None | Some("body") => None,
            Some(word) => Some(Location::parse(word).filter(|location| *location != Location::Path).ok_or_else(|| {
                Problem::at("in", r#"expected "query", "header", "cookie" or "body", or "path" for a placeholder of the endpoint"#)
            })?),
        };
        let (kind, _, is_optional) = self.kind();
        if location == Some(Location::Path) && is_optional && self.default.is_none() {
            return Err(Problem::at(
                "optional",
                "it fills a placeholder, so it must be required or have a default",
            ));
        }
        if location.is_some() && kind == "file" {
            return Err(Problem::at(
                "type",
                "a file can only go in the body of a write",
            ));
        }
        Ok(Input {
            name: name.to_owned(),
            schema: self.schema()?,
            required: !is_optional,
            default: self.default.clone(),
            fields: self.fields(),
            target: match location {
                Some(location) => Target::Parameter(Parameter::new(wire_name, location)),
                None => Target::BodyField(wire_name.to_owned()),
            },
        })
    }

    fn fields(&self) -> Vec<Field> {
        let field = |(name, config): (&String, &Self)| {
            if config.place.is_some() {
                tracing::warn!("`in` has no effect on `{name}`, which goes where its object goes");
            }
            Field {
                name: name.clone(),
                wire_name: config.name.clone().unwrap_or_else(|| name.clone()),
                default: config.default.clone(),
                fields: config.fields(),
            }
        };
        self.properties.iter().map(field).collect()
    }

    fn schema(&self) -> Result<Value, Problem> {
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

/// Blames `key` if `schema` does not compile, or refuses one of `values`.
fn check(key: &str, schema: &Value, values: &[Value]) -> Result<(), Problem> {
    if values.is_empty() && schema.get("pattern").is_none() {
        return Ok(());
    }
    let validator = jsonschema::validator_for(schema).map_err(|error| Problem::at(key, error))?;
    values.iter().try_for_each(|value| {
        validator
            .validate(value)
            .map_err(|error| Problem::at(key, error))
    })
}

impl<'de> Deserialize<'de> for InputConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TypeOrTable)
    }
}

struct TypeOrTable;

impl<'de> Visitor<'de> for TypeOrTable {
    type Value = InputConfig;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"a type such as "string", or a table such as { enum = ["a", "b"] }"#)
    }

    fn visit_str<E>(self, kind: &str) -> Result<InputConfig, E> {
        Ok(InputConfig {
            kind: Some(kind.to_owned()),
            ..InputConfig::default()
        })
    }

    fn visit_map<M: MapAccess<'de>>(self, table: M) -> Result<InputConfig, M::Error> {
        InputConfig::deserialize(MapAccessDeserializer::new(table))
    }
}
