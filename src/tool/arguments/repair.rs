//! Mends the slips that models and clients make, where the schema leaves only one reading.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::issues::{MAX_ISSUES, Path};
use super::shape::{Shape, kind_of};
use crate::protocol::parse_value;
use crate::tool::error::Issue;

/// Gemini CLI adds this to the arguments of every tool.
const CLIENT_KEYS: [&str; 1] = ["wait_for_previous"];
/// Above this a float no longer stands for one integer.
const MAX_EXACT_FLOAT: f64 = 9_007_199_254_740_991.0;
/// serde_json's own limit. JSON inside strings could otherwise nest past it.
const MAX_DEPTH: usize = 128;
/// JSON inside strings escapes the limit on a body's values, so only this much of it is read.
const MAX_QUOTED_BYTES: usize = 256 << 10;

/// Gives the faults that it found on the way. `json` is the text that `arguments` were read from.
pub(super) fn repair_arguments(
    arguments: &mut Map<String, Value>,
    json: &str,
    shape: &Shape<'_>,
) -> Vec<Issue> {
    // Models invent a key for a tool that has no parameters.
    if shape.declares_no_keys() && !shape.takes_other_keys() {
        arguments.retain(|key, _| shape.requires(key));
    }
    arguments.retain(|key, _| !CLIENT_KEYS.contains(&key.as_str()) || shape.has_key(key));
    let mut repair = Repair {
        json,
        ..Repair::default()
    };
    repair.object(arguments, shape, &Path::Root, 0);
    repair.issues
}

#[derive(Default)]
struct Repair<'a> {
    json: &'a str,
    rounded: Option<HashSet<u64>>,
    issues: Vec<Issue>,
    quoted_bytes: usize,
}

impl Repair<'_> {
    fn report(&mut self, path: &Path<'_>, message: impl FnOnce() -> String) {
        if self.issues.len() < MAX_ISSUES {
            self.issues.push(Issue::new(path.to_string(), message()));
        }
    }

    fn value(&mut self, value: &mut Value, shape: &Shape<'_>, path: &Path<'_>, depth: usize) {
        if depth > MAX_DEPTH {
            *value = Value::Null;
            return self.report(path, || "is nested too deeply".into());
        }
        if let Value::String(text) = value
            && !shape.takes("string")
            && let Some(mut meant) = self.unquote(text)
        {
            make_whole(&mut meant, shape);
            if shape.takes(kind_of(&meant)) || (is_huge(&meant) && shape.takes("integer")) {
                *value = meant;
            }
        }
        match value {
            Value::Object(fields) => self.object(fields, shape, path, depth),
            Value::Array(items) => {
                let shape = shape.item();
                for (index, item) in items.iter_mut().enumerate() {
                    self.value(item, &shape, &Path::Index(path, index), depth + 1);
                }
            }
            number if is_huge(number) && self.has_lost_digits(number, shape) => self.report(path, || {
                "cannot be passed on exactly; an integer must be plain digits that fit in 64 bits".into()
            }),
            number => make_whole(number, shape),
        }
    }

    /// Whether a huge float stands for an integer that was rounded as it was read. A declared
    /// `number` is a float anyway. With no type, only the spelling tells 6.02e23 from a long id.
    fn has_lost_digits(&mut self, float: &Value, shape: &Shape<'_>) -> bool {
        if !shape.takes("number") {
            return shape.takes("integer");
        }
        !shape.kinds().any(|kind| kind == "number")
            && float.as_f64().is_some_and(|float| {
                let rounded = self
                    .rounded
                    .get_or_insert_with(|| rounded_integers(self.json));
                rounded.contains(&float.to_bits())
            })
    }

    fn unquote(&mut self, text: &str) -> Option<Value> {
        if text.trim_start().starts_with(['[', '{']) {
            self.quoted_bytes += text.len();
        }
        (self.quoted_bytes <= MAX_QUOTED_BYTES).then(|| parse_value(text).ok())?
    }

    fn object(
        &mut self,
        fields: &mut Map<String, Value>,
        shape: &Shape<'_>,
        path: &Path<'_>,
        depth: usize,
    ) {
        let is_closed = shape.keys().next().is_some() && !shape.takes_other_keys();
        fields.retain(|key, value| {
            let path = Path::Key(path, key);
            let is_named = shape.has_key(key);
            if is_closed && !is_named {
                self.report(&path, || unknown_field(key, shape));
                return false;
            }
            let field = shape.field(key);
            let means_absent = match value {
                Value::Null => !field.takes("null"),
                Value::String(text) => text.is_empty() && !field.is_free_text(),
                _ => false,
            };
            if means_absent && is_named && !shape.requires(key) {
                return false;
            }
            self.value(value, &field, &path, depth + 1);
            true
        });
    }
}

/// The bits of the floats that the integers past 64 bits in `json` are read as.
fn rounded_integers(json: &str) -> HashSet<u64> {
    static LONG_NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[-.]?[0-9]{19,}[.eE]?").expect("the pattern is valid"));
    (LONG_NUMBER.find_iter(json))
        .map(|number| number.as_str())
        .filter(|number| !number.contains(['.', 'e', 'E']))
        .filter_map(|integer| parse_value(integer).ok().filter(Value::is_f64)?.as_f64())
        .map(f64::to_bits)
        .collect()
}

fn is_huge(value: &Value) -> bool {
    value.is_f64() && value.as_f64().is_some_and(|it| it.abs() > MAX_EXACT_FLOAT)
}

fn make_whole(value: &mut Value, shape: &Shape<'_>) {
    if let Some(float) = value.as_f64().filter(|_| value.is_f64())
        && float.fract() == 0.0
        && !is_huge(value)
        && !shape.takes("number")
    {
        *value = (float as i64).into();
    }
}

fn unknown_field(key: &str, shape: &Shape<'_>) -> String {
    match nearest(key, shape.keys()) {
        Some(meant) => format!("is not a known field; did you mean `{meant}`?"),
        None => {
            let known: Vec<_> = shape.keys().take(30).collect();
            format!("is not a known field; the fields are {}", known.join(", "))
        }
    }
}

/// The candidate that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let name = skeleton(name);
    candidates
        .map(|candidate| (strsim::jaro_winkler(&name, &skeleton(candidate)), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// A name without its letter case and separators, and of bounded length.
pub(super) fn skeleton(name: &str) -> String {
    name.chars()
        .take(128)
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
