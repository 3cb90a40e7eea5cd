//! Mends the slips that models and clients make, where the schema leaves only one reading. A valid
//! value is never changed, and nothing is dropped from a call that writes.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::path::Path;
use super::shape::Shape;
use crate::error::Issue;
use crate::handler::names::{mistyped, nearest};
use crate::handler::schema::{MAX_ISSUES, Validator, kind_of};
use crate::protocol::parse_value;

/// Gemini CLI adds this to the arguments of every tool.
const GEMINI_KEY: &str = "wait_for_previous";
/// Cursor adds this for a tool that has no parameters.
const CURSOR_KEY: &str = "random_string";
/// Above this a float no longer stands for one integer.
const MAX_EXACT_FLOAT: f64 = 9_007_199_254_740_991.0;
/// What rust_decimal always holds exactly.
const DECIMAL_DIGITS: usize = 28;
/// serde_json's own limit. JSON inside strings could otherwise nest past it.
const MAX_DEPTH: usize = 128;
/// JSON inside strings escapes the limit on a body's values, so only this much of it is read.
const MAX_QUOTED_BYTES: usize = 256 << 10;

/// How far the repairs of one call may go.
#[derive(Default)]
pub(super) struct Leeway<'a> {
    /// The entry wants no repairs, so only a value that cannot be passed on whole is reported.
    pub is_exact: bool,
    /// A Rust type reads the arguments, and would skip a key that it does not know.
    pub is_for_a_type: bool,
    /// The call changes nothing, so a blank that its schema refuses may count as left out.
    pub only_reads: bool,
    /// Objects take keys that they do not name, unless their schema forbids it.
    pub has_open_objects: bool,
    /// The schema accepts the arguments as they are.
    pub is_valid: bool,
    /// Added to the refusal of an unknown argument.
    pub unknown_key_hint: &'a str,
}

/// Gives the faults that it found on the way. `json` is the text that `arguments` were read from.
pub(super) fn repair_arguments(
    arguments: &mut Map<String, Value>,
    json: &str,
    shape: &Shape<'_>,
    leeway: Leeway<'_>,
) -> Vec<Issue> {
    // Models invent a key for a tool that has no parameters.
    if !leeway.is_exact && shape.declares_no_keys() && !shape.takes_other_keys() {
        arguments.retain(|key, _| shape.requires(key) || !(leeway.only_reads || key == CURSOR_KEY));
    }
    if !leeway.is_exact && !shape.has_key(GEMINI_KEY) {
        arguments.shift_remove(GEMINI_KEY);
    }
    let mut repair = Repair {
        json,
        leeway,
        ..Repair::default()
    };
    repair.object(arguments, shape, &Path::Root, 0);
    repair.issues
}

#[derive(Default)]
struct Repair<'a> {
    json: &'a str,
    leeway: Leeway<'a>,
    rounded: Option<HashSet<u64>>,
    long_floats: Option<HashSet<u64>>,
    /// Whether each pattern that was tried matches the empty text.
    patterns: HashMap<String, bool>,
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
        if !self.leeway.is_valid && !self.leeway.is_exact {
            self.convert(value, shape);
        }
        match value {
            Value::Object(fields) => self.object(fields, shape, path, depth),
            Value::Array(items) => {
                let shape = shape.item();
                for (index, item) in items.iter_mut().enumerate() {
                    self.value(item, &shape, &Path::Index(path, index), depth + 1);
                }
            }
            Value::String(_) | Value::Number(_) if shape.is_decimal() && !fits_a_decimal(value) => {
                self.report(path, || format!("must be a decimal number of at most {DECIMAL_DIGITS} digits, such as \"19.99\""));
            }
            Value::String(text) => {
                if let Some(variant) = shape.variant_for(text) {
                    *value = variant.clone();
                }
            }
            number if number.is_f64() && shape.is_decimal() && self.was_rounded(number) => self.report(path, || {
                "has more digits than a JSON number keeps; send it as a string".into()
            }),
            number if is_huge(number) && self.has_lost_digits(number, shape) => self.report(path, || {
                "cannot be passed on exactly; an integer must be plain digits that fit in 64 bits".into()
            }),
            _ if self.leeway.is_exact && !self.leeway.is_for_a_type => {}
            number => make_whole(number, shape),
        }
    }

    /// Reads JSON out of a text, or writes a whole number as text, if only that fits the type.
    fn convert(&mut self, value: &mut Value, shape: &Shape<'_>) {
        match value {
            Value::String(text) if !shape.takes("string") => {
                let Some(mut meant) = self.unquote(text) else {
                    return;
                };
                make_whole(&mut meant, shape);
                if shape.takes(kind_of(&meant)) || (is_huge(&meant) && shape.takes("integer")) {
                    *value = meant;
                }
            }
            Value::Number(number)
                if !number.is_f64() && !shape.takes("integer") && shape.takes("string") =>
            {
                *value = number.to_string().into();
            }
            _ => {}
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

    fn was_rounded(&mut self, float: &Value) -> bool {
        let long = self
            .long_floats
            .get_or_insert_with(|| long_floats(self.json));
        float
            .as_f64()
            .is_some_and(|float| long.contains(&float.to_bits()))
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
        if self.leeway.is_exact {
            if self.leeway.is_for_a_type {
                self.refuse_unknown_keys(fields, shape, path);
            }
            return fields.iter_mut().for_each(|(key, value)| {
                self.value(value, &shape.field(key), &Path::Key(path, key), depth + 1);
            });
        }
        self.refuse_unknown_keys(fields, shape, path);
        fields.retain(|key, value| {
            let (path, field) = (Path::Key(path, key), shape.field(key));
            if self.is_bad_blank(value, &field) && shape.has_key(key) && !shape.requires(key) {
                if !self.leeway.only_reads {
                    self.report(&path, || {
                        format!("cannot be {value}; give a value, or leave the field out")
                    });
                }
                return false;
            }
            if *value == "" && !self.leeway.only_reads && field.format_needs_text() {
                self.report(&path, || "must not be empty".into());
            }
            self.value(value, &field, &path, depth + 1);
            true
        });
    }

    /// Whether `value` is a `null` or an empty text that its schema does not allow.
    fn is_bad_blank(&mut self, value: &Value, shape: &Shape<'_>) -> bool {
        let mut matches_empty = |pattern: &str| {
            *(self.patterns.entry(pattern.to_owned())).or_insert_with(|| {
                Validator::new(&json!({ "pattern": pattern }))
                    .is_ok_and(|validator| validator.is_valid(&"".into()))
            })
        };
        match value {
            Value::Null => !self.leeway.is_valid && !shape.takes("null"),
            Value::String(text) if text.is_empty() => {
                shape.format_needs_text()
                    || (!self.leeway.is_valid && !shape.takes_empty_text(&mut matches_empty))
            }
            _ => false,
        }
    }

    /// Reports and removes the keys that the object does not take.
    fn refuse_unknown_keys(
        &mut self,
        fields: &mut Map<String, Value>,
        shape: &Shape<'_>,
        path: &Path<'_>,
    ) {
        if fields.keys().all(|key| shape.has_key(key)) || shape.takes_other_keys() {
            return;
        }
        let is_root = matches!(path, Path::Root);
        let names_keys = shape.keys().next().is_some() || (is_root && shape.declares_no_keys());
        let is_closed = names_keys && (!self.leeway.has_open_objects || shape.forbids_other_keys());
        // A name that was given too cannot be the one that was mistyped.
        let unused: Vec<_> = (shape.keys().filter(|key| !fields.contains_key(*key))).collect();
        let hint = if is_root {
            self.leeway.unknown_key_hint
        } else {
            ""
        };
        fields.retain(|key, _| {
            let is_taken = shape.has_key(key) || (!is_closed && mistyped(key, &unused).is_none());
            if !is_taken {
                self.report(&Path::Key(path, key), || unknown_field(key, shape) + hint);
            }
            is_taken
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

/// The bits of the floats in `json` that are written with more digits than a float always keeps.
fn long_floats(json: &str) -> HashSet<u64> {
    let is_long = |number: &&str| {
        let digits = number
            .split(['e', 'E'])
            .next()
            .unwrap_or_default()
            .replace(['-', '.'], "");
        digits.trim_matches('0').len() > f64::DIGITS as usize
    };
    (json
        .split(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c))
        .filter(is_long))
    .filter_map(|number| number.parse().ok().map(f64::to_bits))
    .collect()
}

/// Whether the number, written out, has few enough digits that a decimal type will not round it.
fn fits_a_decimal(value: &Value) -> bool {
    let text = match value.as_f64() {
        Some(float) if value.is_f64() => float.to_string(),
        _ => value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned),
    };
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    whole.trim_start_matches(['-', '0']).len() + fraction.trim_end_matches('0').len()
        <= DECIMAL_DIGITS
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
    if let Some(meant) = nearest(key, shape.keys()) {
        return format!("is not a known field; did you mean `{meant}`?");
    }
    let listed = shape.keys().filter(|key| !shape.field(key).is_unlisted());
    match listed.take(30).collect::<Vec<_>>().join(", ").as_str() {
        "" => "is not a known field; this tool takes no arguments".to_owned(),
        known => format!("is not a known field; the fields are {known}"),
    }
}
