//! Puts into prose the facts about a value that the published schema has no keyword for.

use serde_json::Value;

use super::constraints::{as_type, choices};
use super::node::Node;
use super::view::View;
use crate::extend::schema::{add_sentence, is_standard_format, list_choices};

const LONGEST_EXAMPLE: usize = 120;
const LONGEST_PATTERN: usize = 200;
const SAMPLE_CHOICES: usize = 5;
/// These say no more than the type does.
const PLAIN_FORMATS: [&str; 11] = [
    "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float", "double",
    "binary",
];

/// Adds to the description of `schema` the details of `view` that were lost in conversion.
pub(super) fn add(schema: &mut Value, view: &View) {
    let text = |keyword| view.get(keyword).text().filter(|it| !it.is_empty());
    if let Some(format) =
        text("format").filter(|it| !is_standard_format(it) && !PLAIN_FORMATS.contains(it))
    {
        add_sentence(schema, &format!("Format: `{format:.40}`."));
    }
    // The validator cannot read every dialect of pattern.
    if let Some(pattern) = text("pattern").filter(|it| it.len() <= LONGEST_PATTERN)
        && schema["type"] == "string"
        && schema.get("pattern").is_none()
    {
        add_sentence(schema, &format!("Pattern: `{pattern}`."));
    }
    if view.get("enum").items().len() > SAMPLE_CHOICES
        && schema.get("enum").is_none()
        && schema.get("anyOf").is_none()
    {
        let all = choices(view, &view.types());
        if let Some(sample) = all.get(..SAMPLE_CHOICES) {
            add_sentence(
                schema,
                &format!(
                    "One of {} values, such as {:.200}.",
                    all.len(),
                    list_choices(sample)
                ),
            );
        }
    }
    for part in &view.parts {
        add_example(schema, part, view);
    }
}

/// Adds the example that `owner` has for a value of `view`, unless there is one already.
pub(super) fn add_example(schema: &mut Value, owner: &Node, view: &View) {
    let document = view.document;
    let listed = || match document.field(owner, "examples") {
        Node::List(examples) => examples.first(),
        named => {
            let example = document.resolve(named.entries().next()?.1).ok()?;
            example.get("value").or(example.get("dataValue"))
        }
    };
    let Some(example) = owner
        .get("example")
        .or(owner.get("x-example"))
        .or_else(listed)
    else {
        return;
    };
    let has_one = schema["description"]
        .as_str()
        .is_some_and(|it| it.contains("Example: "));
    let is_plain_to_see = schema.get("enum").is_some()
        || schema.get("properties").is_some()
        || schema["type"] == "boolean";
    if has_one || is_plain_to_see {
        return;
    }
    let example = as_type(example, &view.types()).map(|example| example.to_string());
    if let Some(example) = example.filter(|it| it.len() <= LONGEST_EXAMPLE) {
        add_sentence(schema, &format!("Example: {example}"));
    }
}
