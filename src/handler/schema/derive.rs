//! Schemas from Rust types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::issues::form_of;
use super::portable::{is_standard_format, portable_output};
use super::probe;
use super::prose::add_sentence;
use super::walk::{BRANCHES, for_each_child};

type Generate = fn(SchemaGenerator) -> Schema;

/// The formats of the number types that JavaScript holds exactly.
const NARROW_NUMBERS: [&str; 8] = [
    "int8", "uint8", "int16", "uint16", "int32", "uint32", "float", "double",
];

/// What garde's rules become. Nothing holds a result to them, and a client throws away one that breaks them.
const RULES: [&str; 7] = [
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "pattern",
];
const RULE_FORMATS: [&str; 4] = ["email", "uri", "ipv4", "ipv6"];

/// The exact schema of what `T` reads, with references and nulls intact.
pub(crate) fn input_schema<T: JsonSchema + DeserializeOwned>() -> Value {
    let mut schema = form_schema::<T>();
    probe::annotate(&mut schema, &mut Vec::new(), probe::look::<T>);
    schema
}

/// The same for a form, which cannot offer a null.
pub(crate) fn form_schema<T: JsonSchema>() -> Value {
    generate(
        SchemaSettings::draft2020_12(),
        SchemaGenerator::into_root_schema_for::<T>,
    )
}

/// MCP wants an object at the root of a structured result.
pub(crate) enum OutputShape {
    Object(Value),
    /// Results go under `result`, and so does the type's schema.
    Wrapped(Value),
    Anything,
}

impl OutputShape {
    pub(crate) fn of<T: JsonSchema>() -> Self {
        Self::generated(SchemaGenerator::into_root_schema_for::<T>)
    }

    fn generated(by: Generate) -> Self {
        let schema = portable_output(&generate(
            SchemaSettings::draft2020_12().for_serialize(),
            by,
        ));
        if schema["type"] == "object" {
            Self::Object(schema)
        } else if schema == json!({}) {
            Self::Anything
        } else {
            let properties = json!({ "result": schema });
            Self::Wrapped(
                json!({ "type": "object", "properties": properties, "required": ["result"] }),
            )
        }
    }
}

fn generate(settings: SchemaSettings, by: Generate) -> Value {
    let is_input = settings.contract.is_deserialize();
    let settings = settings.with(|settings| settings.inline_subschemas = true);
    let mut schema = by(settings.into_generator()).to_value();
    if let Some(root) = schema.as_object_mut() {
        root.shift_remove("title");
    }
    refine(&mut schema, is_input, false);
    if is_input && schema["type"] == "object" && schema.get("properties").is_none() {
        schema["properties"] = json!({});
    }
    schema
}

/// Adds what schemars leaves unsaid. `is_part` marks a branch that shares its object with others.
fn refine(schema: &mut Value, is_input: bool, is_part: bool) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    if let Some(Value::String(description)) = keywords.get_mut("description") {
        *description = unwrap_lines(description);
    }
    let bounds = match keywords.get("format").and_then(Value::as_str) {
        Some("int32") => Some((json!(i32::MIN), json!(i32::MAX))),
        Some("uint32") => Some((json!(0), json!(u32::MAX))),
        // serde would read a larger number as infinity.
        Some("float") => Some((json!(-3.402_823_5e38), json!(3.402_823_5e38))),
        _ => None,
    };
    if !is_input {
        keywords.retain(|keyword, value| {
            !RULES.contains(&keyword.as_str())
                && (keyword != "format" || RULE_FORMATS.iter().all(|it| value != it))
        });
    } else if let Some((minimum, maximum)) = bounds {
        keywords.entry("minimum").or_insert(minimum);
        keywords.entry("maximum").or_insert(maximum);
    }
    let format = keywords.get("format").and_then(Value::as_str);
    let is_narrow = format.is_some_and(|format| NARROW_NUMBERS.contains(&format));
    // serde_json writes NaN and the infinities as null.
    if !is_input && keywords.get("type").is_some_and(|kind| kind == "number") {
        keywords["type"] = json!(["number", "null"]);
    }
    if !is_input && !is_narrow && !keywords.contains_key("enum") && !keywords.contains_key("const")
    {
        allow_quoted_integer(keywords);
    }
    // Unknown keys are refused, so the schema says so.
    let has_parts = BRANCHES
        .iter()
        .chain(&["$ref"])
        .any(|keyword| keywords.contains_key(*keyword));
    if is_input && !is_part && !has_parts && keywords.contains_key("properties") {
        keywords
            .entry("additionalProperties")
            .or_insert(false.into());
    }
    // A key of another variant of a flattened enum would otherwise be dropped in silence.
    let is_flattened = has_parts && keywords.contains_key("properties");
    if is_input && !is_part && is_flattened && !json!(keywords).to_string().contains(r#""$ref":"#) {
        keywords
            .entry("unevaluatedProperties")
            .or_insert(false.into());
    }
    let shares_object = has_parts && (is_part || keywords.contains_key("type"));
    for_each_child(keywords, |child| refine(child, is_input, shares_object));
    // A format that JSON Schema lacks is not published, so it is put into words.
    let format = schema["format"]
        .as_str()
        .filter(|it| is_input && !is_standard_format(it));
    if let Some(form) = format.and_then(form_of) {
        add_sentence(schema, &format!("Give {form}."));
    }
}

/// An integer past 2^53 is a string in `structuredContent`, where JavaScript would round it.
fn allow_quoted_integer(keywords: &mut Map<String, Value>) {
    let Some(declared) = keywords.get_mut("type") else {
        return;
    };
    let mut kinds = declared
        .as_array()
        .cloned()
        .unwrap_or_else(|| vec![declared.clone()]);
    if kinds
        .iter()
        .any(|kind| kind == "integer" || kind == "number")
        && !kinds.contains(&"string".into())
    {
        kinds.push("string".into());
        *declared = kinds.into();
    }
}

/// Joins the lines of a hard-wrapped doc comment, keeping paragraphs, lists and code as they are.
fn unwrap_lines(comment: &str) -> String {
    let is_prose = |line: &str| !line.is_empty() && !line.starts_with(['-', '*', ' ', '|', '#']);
    let is_numbered = |line: &str| {
        line.split_once(". ")
            .is_some_and(|(n, _)| n.parse::<u8>().is_ok())
    };
    if comment.contains("```") {
        return comment.to_owned();
    }
    let mut text = String::with_capacity(comment.len());
    let mut previous = None;
    for line in comment.lines() {
        match previous.replace(line) {
            Some(previous) if is_prose(previous) && is_prose(line) && !is_numbered(line) => {
                text.push(' ')
            }
            Some(_) => text.push('\n'),
            None => {}
        }
        text.push_str(line);
    }
    text
}
