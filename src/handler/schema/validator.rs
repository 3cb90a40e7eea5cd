//! Checking values against a schema. This is the only module that runs the validation library.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use corvus_json_schema as corvus;
use corvus_json_schema::{CompileOptions, JsonSchemaResultsCollector, ResultsLevel, SchemaResult};
use serde_json::{Value, json};

use super::issues::{self, RUST_PATTERN};
use super::violation::{Violation, last_keyword, violations};
use super::walk::{for_each_child, items};
use crate::error::Issue;

const DRAFT_2020: &str = "https://json-schema.org/draft/2020-12/schema";

/// A compiled JSON Schema. It never fetches a reference to another document.
pub struct Validator {
    schema: Value,
    options: CompileOptions,
    compiled: corvus::Validator,
}

impl Validator {
    /// Compiles `schema`. As JSON Schema has it, a `format` only describes and is not enforced.
    ///
    /// # Errors
    /// If it has a bad pattern or reference.
    pub fn new(schema: &Value) -> Result<Self, String> {
        Self::compile(schema.clone(), false)
    }

    /// Compiles the schema of a Rust type. Its formats come from rules, so they are enforced.
    pub(crate) fn for_type(schema: Value) -> Result<Self, String> {
        Self::compile(schema, true)
    }

    fn compile(mut schema: Value, enforces_formats: bool) -> Result<Self, String> {
        let mut options = CompileOptions {
            assert_content: false,
            ..CompileOptions::default()
        };
        adapt(&mut schema, enforces_formats, &mut options);
        options.assert_format =
            Some(!options.formats.is_empty() || options.assert_format.is_some());
        let compiled =
            corvus::compile_with(&schema, &options).map_err(|error| error.to_string())?;
        Ok(Self {
            schema,
            options,
            compiled,
        })
    }

    /// Whether `value` obeys the schema.
    pub fn is_valid(&self, value: &Value) -> bool {
        self.compiled.is_valid(value)
    }

    pub(crate) fn is_valid_text(&self, json: &str) -> bool {
        self.compiled.validate_json(json) == Ok(true)
    }

    /// What is wrong with `value`, for up to 100 fields. No message repeats the value.
    pub fn issues(&self, value: &Value) -> Vec<Issue> {
        let rows = match self.compiled.try_validate(value) {
            Ok(true) => return Vec::new(),
            Ok(false) => evaluate(&self.compiled, value),
            Err(error) => return vec![Issue::new("", format!("could not be checked: {error}"))],
        };
        let mut compiled = HashMap::new();
        let mut branches = |choice: &Violation<'_>| {
            let part = value.pointer(&choice.in_value).unwrap_or(&Value::Null);
            let branch = |index| {
                let pointer = format!("{}/{index}", choice.in_schema);
                let branch = compiled
                    .entry(pointer)
                    .or_insert_with_key(|it| self.part(it));
                let rows = branch.as_ref().map(|branch| evaluate(branch, part));
                violations(rows.unwrap_or_default(), &self.schema, &choice.in_value)
            };
            (0..items(choice.rule).len()).map(branch).collect()
        };
        issues::list(violations(rows, &self.schema, ""), value, &mut branches)
    }

    /// The library says only that a choice failed, so its branches are compiled to learn why.
    fn part(&self, pointer: &str) -> Option<corvus::Validator> {
        let entry_point = Some(corvus::schema_location_fragment(pointer));
        corvus::compile_with(
            &self.schema,
            &CompileOptions {
                entry_point,
                ..self.options.clone()
            },
        )
        .ok()
    }
}

/// Checks that `schema` is itself a legal JSON Schema.
///
/// # Errors
/// The first keyword that is not.
pub fn check_schema(schema: &Value) -> Result<(), String> {
    static NEWEST: LazyLock<Result<corvus::Validator, String>> =
        LazyLock::new(|| meta_schema(DRAFT_2020));
    let meta = match schema["$schema"].as_str() {
        None | Some(DRAFT_2020) => NEWEST.clone()?,
        Some(other) => meta_schema(other)?,
    };
    if meta.is_valid(schema) {
        return Ok(());
    }
    let rows = evaluate(&meta, schema);
    let first =
        (rows.iter()).find(|row| !row.is_match && last_keyword(&row.evaluation_location).is_some());
    let place = first.map_or("", |row| &row.document_evaluation_location);
    Err(format!(
        "the value at `{place}` is not one that JSON Schema allows there"
    ))
}

fn meta_schema(uri: &str) -> Result<corvus::Validator, String> {
    corvus::compile_from_uri(uri, &CompileOptions::default()).map_err(|error| error.to_string())
}

fn evaluate(validator: &corvus::Validator, value: &Value) -> Vec<SchemaResult> {
    let mut results = JsonSchemaResultsCollector::new(ResultsLevel::Detailed);
    // If a limit cuts this short, the rows so far still tell what is wrong.
    let _ = validator.try_evaluate(value, &mut results);
    results.take_results()
}

/// Leaves only the formats that are enforced, and turns each pattern in Rust's syntax into one.
fn adapt(schema: &mut Value, enforces_formats: bool, options: &mut CompileOptions) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    for_each_child(keywords, |child| adapt(child, enforces_formats, options));
    let mut define = |name: &str, check| drop(options.formats.insert(name.to_owned(), check));
    if let Some(pattern) = keywords.get("pattern").and_then(Value::as_str)
        && let Some(regex) = only_rust_reads(pattern)
    {
        let name = format!("{RUST_PATTERN}{pattern}");
        define(&name, Arc::new(move |text: &str| regex.is_match(text)));
        keywords.shift_remove("pattern");
        if let Value::Array(rules) = keywords.entry("allOf").or_insert_with(|| json!([])) {
            rules.push(json!({ "format": name }));
        }
    }
    match keywords.get("format").and_then(Value::as_str) {
        // These two must agree with garde's rules of the same name.
        Some("email") if enforces_formats => define(
            "email",
            Arc::new(|text| garde::rules::email::parse_email(text).is_ok()),
        ),
        Some("uri") if enforces_formats => {
            define("uri", Arc::new(|text| url::Url::parse(text).is_ok()))
        }
        Some(format) if enforces_formats && super::portable::is_standard_format(format) => {
            options.assert_format = Some(true)
        }
        _ => drop(keywords.shift_remove("format")),
    }
}

/// JSON Schema's patterns are JavaScript's, where `(?i)`, `\z` and `[[:alpha:]]` are errors or mean
/// something else. garde's rules and many API descriptions use them all the same.
pub(super) fn only_rust_reads(pattern: &str) -> Option<regex::Regex> {
    static JAVASCRIPT: LazyLock<Option<corvus::Validator>> = LazyLock::new(|| {
        let options = CompileOptions {
            assert_format: Some(true),
            ..CompileOptions::default()
        };
        corvus::compile_with(&json!({ "format": "regex" }), &options).ok()
    });
    if JAVASCRIPT.as_ref()?.is_valid(&pattern.into()) {
        return None;
    }
    regex::Regex::new(pattern).ok()
}
