//! Configs in JSON, with the comments and trailing commas that editors allow.

use std::fmt;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};

use super::edit::{Document, Setting};

/// The parser's defaults would also accept syntax that no client can read.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) struct Config(CstRootNode);

impl Config {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        CstRootNode::parse(text, &SYNTAX)
            .map(Self)
            .map_err(|error| format!("it is not valid JSON: {error}"))
    }
}

impl Document for Config {
    fn members(&self, path: &[&str]) -> Vec<(String, Option<String>)> {
        let object = (self.0.object_value()).and_then(|root| {
            path.iter()
                .try_fold(root, |object, key| object.object_value(key))
        });
        let member = |property: CstObjectProp| {
            let text = property
                .value()
                .and_then(|value| value.as_string_lit()?.decoded_value().ok());
            Some((property.decoded_name()?, text))
        };
        object
            .iter()
            .flat_map(CstObject::properties)
            .filter_map(member)
            .collect()
    }

    fn put(
        &mut self,
        parents: &[&str],
        key: &str,
        value: Option<&Setting>,
    ) -> Result<bool, String> {
        let mut object = self
            .0
            .object_value_or_create()
            .ok_or("it is not a JSON object")?;
        for parent in parents {
            only(&object, parent)?;
            object = object
                .object_value_or_create(parent)
                .ok_or_else(|| format!("`{parent}` is not an object"))?;
        }
        match (only(&object, key)?, value) {
            (None, None) => return Ok(false),
            (None, Some(value)) => drop(object.append(key, input(value))),
            (Some(property), None) => property.remove(),
            (Some(property), Some(value)) => {
                if property.value().as_ref().and_then(setting).as_ref() == Some(value) {
                    return Ok(false);
                }
                property.set_value(input(value));
            }
        }
        Ok(true)
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// With a key given twice, we might edit the one that the client ignores.
fn only(object: &CstObject, key: &str) -> Result<Option<CstObjectProp>, String> {
    let mut found = object.properties();
    found.retain(|property| property.decoded_name().as_deref() == Some(key));
    match found.len() {
        0 | 1 => Ok(found.pop()),
        _ => Err(format!("`{key}` appears more than once")),
    }
}

fn setting(node: &CstNode) -> Option<Setting> {
    let text = |node: &CstNode| node.as_string_lit()?.decoded_value().ok();
    match node.as_array() {
        Some(array) => array
            .elements()
            .iter()
            .map(text)
            .collect::<Option<_>>()
            .map(Setting::List),
        None => text(node).map(Setting::Text),
    }
}

fn input(setting: &Setting) -> CstInputValue {
    match setting {
        Setting::Text(text) => text.as_str().into(),
        Setting::List(items) => {
            CstInputValue::Array(items.iter().map(|item| item.as_str().into()).collect())
        }
    }
}
