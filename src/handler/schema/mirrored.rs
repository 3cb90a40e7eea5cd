//! Finding the parameters that are marked `x-mcp-header`.

use serde_json::Value;

use super::walk::for_each_child;
use crate::protocol::MirroredParam;

const MARK: &str = "x-mcp-header";

/// The parameters of a tool that are marked `x-mcp-header`.
///
/// # Errors
/// A bad mark, for which clients would hide the tool.
pub fn mirrored_params(schema: &Value) -> Result<Vec<MirroredParam>, String> {
    let (mut rest, mut found) = (schema.clone(), Vec::new());
    take_marks(&mut rest, &[], &mut found)?;
    match find_mark(&mut rest) {
        Some(name) => Err(format!(
            "{MARK} {name} must mark a property that is not inside an array, a choice or a reference"
        )),
        None => Ok(found),
    }
}

/// Moves the marks that a chain of `properties` leads to from `schema` to `found`.
fn take_marks(
    schema: &mut Value,
    path: &[String],
    found: &mut Vec<MirroredParam>,
) -> Result<(), String> {
    let Some(keywords) = schema.as_object_mut() else {
        return Ok(());
    };
    if let Some(name) = keywords.shift_remove(MARK) {
        let header = header_for(&name, keywords.get("type"), found)
            .map_err(|fault| format!("{MARK} {name} {fault}"))?;
        found.push(MirroredParam {
            header,
            path: path.to_vec(),
        });
    }
    let properties = keywords
        .get_mut("properties")
        .and_then(Value::as_object_mut);
    properties
        .into_iter()
        .flatten()
        .try_for_each(|(name, property)| {
            take_marks(
                property,
                &[path, std::slice::from_ref(name)].concat(),
                found,
            )
        })
}

fn find_mark(schema: &mut Value) -> Option<Value> {
    let keywords = schema.as_object_mut()?;
    let mut found = keywords.get(MARK).cloned();
    for_each_child(keywords, |child| {
        found = found.take().or_else(|| find_mark(child))
    });
    found
}

fn header_for(
    name: &Value,
    kind: Option<&Value>,
    earlier: &[MirroredParam],
) -> Result<String, &'static str> {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    let token = name.as_str().unwrap_or_default();
    let header = format!("Mcp-Param-{token}");
    if token.is_empty() || !token.bytes().all(is_token) {
        Err("is not a legal header name")
    } else if earlier
        .iter()
        .any(|other| other.header.eq_ignore_ascii_case(&header))
    {
        Err("is used twice")
    } else if !matches!(
        kind.and_then(Value::as_str),
        Some("string" | "integer" | "boolean")
    ) {
        Err("must mark a string, an integer or a boolean")
    } else {
        Ok(header)
    }
}
