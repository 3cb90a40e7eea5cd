//! Reading the validator's flat list of results as the rules that a value breaks.

use corvus_json_schema::SchemaResult;
use serde_json::Value;

/// The keywords that are followed by a name or an index on the way to an inner schema.
const HOLDS_SEVERAL: [&str; 7] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "allOf",
    "anyOf",
    "oneOf",
    "prefixItems",
];
/// The keywords that fail only because a schema inside them does, which is reported by itself.
const ONLY_APPLIES: [&str; 12] = [
    "$ref",
    "$dynamicRef",
    "$recursiveRef",
    "allOf",
    "then",
    "else",
    "items",
    "additionalItems",
    "additionalProperties",
    "dependentSchemas",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// One broken rule.
#[derive(Clone)]
pub(super) struct Violation<'s> {
    /// The keyword that failed. It is empty if the schema is `false`, which allows nothing.
    pub keyword: String,
    /// That keyword's value in the schema.
    pub rule: &'s Value,
    /// JSON pointers to the keyword and to the value.
    pub in_schema: String,
    pub in_value: String,
}

/// `within` points at the part of the value that was checked.
pub(super) fn violations<'s>(
    mut rows: Vec<SchemaResult>,
    schema: &'s Value,
    within: &str,
) -> Vec<Violation<'s>> {
    let parent = |row: &SchemaResult| {
        row.evaluation_location
            .rfind('/')
            .map(|end| row.evaluation_location[..end].to_owned())
    };
    rows.retain(|row| !row.is_match);
    let mut found: Vec<_> = (rows.into_iter())
        .filter_map(|row| Some((parent(&row), violation(row, schema, within)?)))
        .collect();
    // The validator lists the keywords of one schema last to first.
    let are_of_one_schema =
        |(a, first): &(_, Violation), (b, _): &(_, Violation)| a == b && !first.keyword.is_empty();
    found
        .chunk_by_mut(are_of_one_schema)
        .for_each(<[_]>::reverse);
    found.into_iter().map(|(_, violation)| violation).collect()
}

fn violation<'s>(row: SchemaResult, schema: &'s Value, within: &str) -> Option<Violation<'s>> {
    let rule = schema
        .pointer(&row.schema_evaluation_location)
        .unwrap_or(&Value::Null);
    // A `false` schema has several rows. The one with a message points at the value.
    let keyword = if *rule == false && !row.message.is_empty() {
        ""
    } else {
        last_keyword(&row.evaluation_location).filter(|keyword| {
            !ONLY_APPLIES.contains(keyword) && keyword.parse::<usize>().is_err()
        })?
    };
    Some(Violation {
        keyword: keyword.to_owned(),
        rule,
        in_value: format!("{within}{}", row.document_evaluation_location),
        in_schema: row.schema_evaluation_location,
    })
}

/// The keyword that a path through a schema ends in, unless it ends in a name or an index.
pub(super) fn last_keyword(path: &str) -> Option<&str> {
    let (mut steps, mut last) = (path.split('/').skip(1), None);
    while let Some(step) = steps.next() {
        let is_followed = HOLDS_SEVERAL.contains(&step) && steps.next().is_some();
        last = (!is_followed).then_some(step);
    }
    last
}
