//! Turns the rules that a value breaks into a list that a model can act on.

use serde_json::Value;

use super::violation::Violation;
use super::walk::{items, kind_of};
use crate::error::Issue;

/// More would only confuse the model.
pub(crate) const MAX_ISSUES: usize = 100;
const MAX_LISTED_CHOICES: usize = 30;
/// Starts the name of a format that stands for a pattern in Rust's syntax.
pub(super) const RUST_PATTERN: &str = "pattern:";

/// The pattern that schemars gives to decimal types.
pub(crate) const DECIMAL_PATTERN: &str = r"^-?\d+(\.\d+)?([eE]\d+)?$";

/// Gives the rules that the value breaks in each branch of a choice.
type Branches<'a, 's> = dyn FnMut(&Violation<'_>) -> Vec<Vec<Violation<'s>>> + 'a;

pub(super) fn list<'s>(
    found: Vec<Violation<'s>>,
    value: &Value,
    branches: &mut Branches<'_, 's>,
) -> Vec<Issue> {
    let mut issues = Vec::new();
    // While a variant is wrong, its own keys count as unknown too, so those wait for the next try.
    let (unknown, others): (Vec<_>, Vec<_>) =
        (found.into_iter()).partition(|it| it.in_schema.ends_with("/unevaluatedProperties"));
    for violation in if others.is_empty() { unknown } else { others } {
        add(&violation, value, branches, &mut issues);
    }
    if issues.is_empty() {
        issues.push(Issue::new("", "does not fit the schema"));
    }
    issues
}

pub(crate) fn push_key(path: &mut String, key: &str) {
    if !path.is_empty() {
        path.push('.');
    }
    path.extend(key.chars().take(100));
}

fn add<'s>(
    violation: &Violation<'s>,
    root: &Value,
    branches: &mut Branches<'_, 's>,
    issues: &mut Vec<Issue>,
) {
    if issues.len() >= MAX_ISSUES {
        return;
    }
    let mut alike = Vec::new();
    if is_choice(violation) {
        let all = branches(violation);
        if let Some(branch) = intended_branch(violation, &all) {
            return branch.iter().for_each(|it| add(it, root, branches, issues));
        }
        alike = shared_faults(&all);
    }
    if alike.is_empty() {
        alike.push(violation.clone());
    }
    let (path, value) = locate(&alike[0].in_value, root);
    // A value of the wrong type breaks its other rules too, and one complaint is enough.
    if issues.iter().all(|issue| issue.path != path) {
        issues.push(Issue::new(path, describe(&alike, value, branches)));
    }
}

fn is_choice(violation: &Violation<'_>) -> bool {
    matches!(&*violation.keyword, "anyOf" | "oneOf")
}

/// A JSON pointer as a path such as `lines[0].text`, and the value there.
fn locate<'v>(pointer: &str, mut value: &'v Value) -> (String, &'v Value) {
    let mut path = String::new();
    for step in pointer.split('/').skip(1) {
        match step.parse::<usize>() {
            Ok(index) if value.is_array() => {
                path.push_str(&format!("[{index}]"));
                value = &value[index];
            }
            _ => {
                let key = step.replace("~1", "/").replace("~0", "~");
                push_key(&mut path, &key);
                value = &value[key];
            }
        }
    }
    (path, value)
}

/// Of the branches of a choice, the only one whose type and tag fit the value.
fn intended_branch<'a, 's>(
    choice: &Violation<'_>,
    branches: &'a [Vec<Violation<'s>>],
) -> Option<&'a [Violation<'s>]> {
    let rules_out = |violation: &Violation<'_>| match &*violation.keyword {
        "type" | "enum" => violation.in_value == choice.in_value,
        keyword => keyword == "const",
    };
    let fitting: Vec<_> = branches
        .iter()
        .filter(|it| !it.iter().any(rules_out))
        .collect();
    match fitting[..] {
        [only] if !only.is_empty() => Some(only),
        _ => None,
    }
}

/// A fault that every branch of a choice finds in one place, such as a wrong or missing tag.
fn shared_faults<'s>(branches: &[Vec<Violation<'s>>]) -> Vec<Violation<'s>> {
    let in_every_branch = |fault: &Violation<'_>| {
        let is_alike = |other: &&Violation<'_>| {
            (&other.keyword, &other.in_value) == (&fault.keyword, &fault.in_value)
        };
        branches
            .iter()
            .map(|branch| branch.iter().find(is_alike).cloned())
            .collect()
    };
    (branches.iter().take(1).flatten())
        .filter(|fault| matches!(&*fault.keyword, "required" | "const"))
        .find_map(in_every_branch)
        .unwrap_or_default()
}

/// `alike` is one fault, as each branch has it. The value is never repeated: it may be huge or secret.
fn describe<'s>(alike: &[Violation<'s>], value: &Value, branches: &mut Branches<'_, 's>) -> String {
    let Violation { keyword, rule, .. } = &alike[0];
    let count = |thing: &str| format!("{rule} {thing}{}", if **rule == 1 { "" } else { "s" });
    let text = rule.as_str().unwrap_or_default();
    match &**keyword {
        "" if alike[0].in_schema.ends_with("unevaluatedProperties") => {
            "does not go with the variant that was chosen".into()
        }
        "" if alike[0].in_schema.ends_with("Properties") => "is not a known field".into(),
        "" | "not" => "is not allowed".into(),
        "required" => "is required".into(),
        "dependentRequired" => "is required when another of these fields is given".into(),
        "minLength" if **rule == 1 => "must not be empty".into(),
        "minLength" => format!("must have at least {}", count("character")),
        "maxLength" => format!("must have at most {}", count("character")),
        "minItems" => format!("must have at least {}", count("item")),
        "maxItems" => format!("must have at most {}", count("item")),
        "minProperties" => format!("must have at least {}", count("field")),
        "maxProperties" => format!("must have at most {}", count("field")),
        "minimum" => format!("must be at least {rule}"),
        "maximum" => format!("must be at most {rule}"),
        "exclusiveMinimum" => format!("must be more than {rule}"),
        "exclusiveMaximum" => format!("must be less than {rule}"),
        "multipleOf" => format!("must be a multiple of {rule}"),
        "uniqueItems" => "must not have the same item twice".into(),
        "pattern" if text == DECIMAL_PATTERN => {
            r#"must be a decimal number such as "19.99""#.into()
        }
        "pattern" => format!("must match the pattern {text}"),
        "format" => describe_format(text),
        "type" | "enum" | "const" | "anyOf" | "oneOf" => describe_expected(alike, value, branches),
        keyword => format!(
            "breaks the schema's rule `{keyword}`: {:.300}",
            rule.to_string()
        ),
    }
}

fn describe_format(format: &str) -> String {
    match (form_of(format), format.strip_prefix(RUST_PATTERN)) {
        (Some(form), _) => format!("must be {form}"),
        (None, Some(pattern)) => format!("must match the pattern {pattern}"),
        (None, None) => format!("must be in the format {format}"),
    }
}

/// How a value of this `format` is written.
pub(crate) fn form_of(format: &str) -> Option<&'static str> {
    Some(match format {
        "date" => "a date such as 2026-01-31",
        "date-time" => "a date and time with an offset, such as 2026-01-31T09:30:00Z",
        "partial-date-time" => "a date and time with no offset, such as 2026-01-31T09:30:00",
        "zoned-date-time" => {
            "a date and time with a zone, such as 2026-01-31T09:30:00+01:00[Europe/Paris]"
        }
        "time" => "a time with an offset, such as 09:30:00Z",
        "partial-time" => "a time such as 09:30:00",
        "duration" => "a duration such as PT1H30M",
        "email" => "a valid email address",
        "ip" => "an IP address",
        "uri" => "a valid URL such as https://example.com/page",
        "uuid" => "a UUID such as 123e4567-e89b-42d3-a456-426614174000",
        _ => return None,
    })
}

fn describe_expected<'s>(
    alike: &[Violation<'s>],
    value: &Value,
    branches: &mut Branches<'_, 's>,
) -> String {
    let (mut choices, mut kinds) = (Vec::new(), Vec::new());
    let mut pending: Vec<_> = alike.iter().rev().cloned().collect();
    while let Some(violation) = pending.pop() {
        let rule = violation.rule;
        match &*violation.keyword {
            _ if violation.in_value != alike[0].in_value => {}
            "enum" => choices.extend(items(rule).iter().map(Value::to_string)),
            "const" => choices.push(rule.to_string()),
            "type" => kinds.extend(
                items(rule)
                    .iter()
                    .chain([rule])
                    .filter_map(|it| Some(it.as_str()?.to_owned())),
            ),
            _ if is_choice(&violation) => {
                pending.extend(branches(&violation).into_iter().flatten().rev())
            }
            _ => {}
        }
    }
    // Null is not offered in the menu, so it is not offered here.
    for expected in [&mut choices, &mut kinds] {
        expected.retain(|it| it != "null");
        expected.dedup();
    }
    let kind = kind_of(value);
    if !choices.is_empty() {
        let more = if choices.len() > MAX_LISTED_CHOICES {
            ", ..."
        } else {
            ""
        };
        choices.truncate(MAX_LISTED_CHOICES);
        format!("must be one of {}{more}", choices.join(", "))
    } else if !kinds.is_empty() && !kinds.iter().any(|it| it == kind) {
        format!("must be of type {}, not {kind}", kinds.join(" or "))
    } else if alike[0].keyword == "oneOf" {
        "must fit exactly one of the forms that the schema lists".into()
    } else {
        "must fit one of the forms that the schema lists".into()
    }
}
