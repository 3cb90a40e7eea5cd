//! Turns the findings of the schema and of garde into one list, in the caller's terms.

use std::fmt;

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Violation};
use serde_json::Value;

use super::repair::skeleton;
use super::shape::{Shape, kind_of};
use crate::tool::error::Issue;
use crate::tool::schema::items;

/// More would only bury the model.
pub(super) const MAX_ISSUES: usize = 100;
const MAX_LISTED_CHOICES: usize = 30;

/// A place in the arguments, written out only if something is wrong there.
pub(super) enum Path<'a> {
    Root,
    Key(&'a Self, &'a str),
    Index(&'a Self, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Key(Self::Root, key) => write!(f, "{key:.100}"),
            Self::Key(parent, key) => write!(f, "{parent}.{key:.100}"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

pub(super) fn is_within(path: &str, field: &str) -> bool {
    path.strip_prefix(field)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

fn push_key(path: &mut String, key: &str) {
    if !path.is_empty() {
        path.push('.');
    }
    path.extend(key.chars().take(100));
}

pub(super) fn add_violation(
    error: &ValidationError<'_>,
    arguments: &Value,
    issues: &mut Vec<Issue>,
) {
    if let Violation::AnyOf { context } | Violation::OneOfNotValid { context } = error.kind()
        && let Some(branch) = intended_branch(error, context)
    {
        return branch
            .iter()
            .for_each(|error| add_violation(error, arguments, issues));
    }
    let tags = match error.kind() {
        Violation::AnyOf { context } | Violation::OneOfNotValid { context } => {
            shared_faults(context)
        }
        // While a variant is wrong, its own keys count as strays too.
        Violation::UnevaluatedProperties { .. } if !issues.is_empty() => return,
        _ => Vec::new(),
    };
    let error = tags.first().copied().unwrap_or(error);
    let mut path = String::new();
    let mut value = arguments;
    for segment in error.instance_path().as_str().split('/').skip(1) {
        match segment.parse::<usize>() {
            Ok(index) if value.is_array() => {
                path.push_str(&format!("[{index}]"));
                value = &value[index];
            }
            _ => {
                let key = match segment.contains('~') {
                    true => &segment.replace("~1", "/").replace("~0", "~"),
                    false => segment,
                };
                push_key(&mut path, key);
                value = &value[key];
            }
        }
    }
    if let Violation::Required { property } = error.kind() {
        push_key(&mut path, property.as_str().unwrap_or_default());
    }
    // A value of the wrong type breaks its other rules too; one complaint is enough.
    if issues.last().is_none_or(|last| last.path != path) {
        issues.push(Issue::new(
            path,
            describe(error, tags.get(1..).unwrap_or_default()),
        ));
    }
}

/// Of the branches of a choice, the only one whose type and tag fit the value.
fn intended_branch<'a, 'e>(
    choice: &ValidationError<'_>,
    branches: &'a [Vec<ValidationError<'e>>],
) -> Option<&'a [ValidationError<'e>]> {
    let rules_out = |error: &ValidationError<'_>| match error.kind() {
        Violation::Type { .. } | Violation::Enum { .. } => {
            error.instance_path() == choice.instance_path()
        }
        Violation::Constant { .. } => true,
        _ => false,
    };
    let mut fitting = branches
        .iter()
        .filter(|errors| !errors.iter().any(rules_out));
    fitting
        .next()
        .filter(|_| fitting.next().is_none())
        .map(Vec::as_slice)
}

/// A fault that every branch of a choice finds in one place, such as a wrong or missing tag.
fn shared_faults<'a, 'e>(branches: &'a [Vec<ValidationError<'e>>]) -> Vec<&'a ValidationError<'e>> {
    let are_alike = |a: &ValidationError<'_>, b: &ValidationError<'_>| match (a.kind(), b.kind()) {
        _ if a.instance_path() != b.instance_path() => false,
        (Violation::Required { property: a }, Violation::Required { property: b }) => a == b,
        (a, b) => matches!(
            (a, b),
            (Violation::Constant { .. }, Violation::Constant { .. })
        ),
    };
    let in_every_branch = |fault| {
        branches
            .iter()
            .map(|errors| errors.iter().find(|it| are_alike(fault, it)))
            .collect()
    };
    branches
        .iter()
        .take(1)
        .flatten()
        .find_map(in_every_branch)
        .unwrap_or_default()
}

/// `alternatives` are the same fault in other branches. This never repeats the value, which may be
/// huge or secret.
fn describe(error: &ValidationError<'_>, alternatives: &[&ValidationError<'_>]) -> String {
    let count =
        |limit: u64, thing: &str| format!("{limit} {thing}{}", if limit == 1 { "" } else { "s" });
    match error.kind() {
        Violation::Required { .. } => "is required".into(),
        Violation::MinLength { limit: 1 } => "must not be empty".into(),
        Violation::MinLength { limit } => {
            format!("must have at least {}", count(*limit, "character"))
        }
        Violation::MaxLength { limit } => {
            format!("must have at most {}", count(*limit, "character"))
        }
        Violation::MinItems { limit } => format!("must have at least {}", count(*limit, "item")),
        Violation::MaxItems { limit } => format!("must have at most {}", count(*limit, "item")),
        Violation::Minimum { limit } => format!("must be at least {limit}"),
        Violation::Maximum { limit } => format!("must be at most {limit}"),
        Violation::Pattern { pattern } => format!("must match the pattern {pattern}"),
        _ => {
            let (mut choices, mut kinds) = (Vec::new(), Vec::new());
            for error in [error].iter().chain(alternatives) {
                gather_expected(error, &mut choices, &mut kinds);
            }
            if !choices.is_empty() {
                let more = if choices.len() > MAX_LISTED_CHOICES {
                    ", ..."
                } else {
                    ""
                };
                choices.truncate(MAX_LISTED_CHOICES);
                format!("must be one of {}{more}", choices.join(", "))
            } else if !kinds.is_empty() && !kinds.iter().any(|it| it == kind_of(error.instance())) {
                format!(
                    "must be of type {}, not {}",
                    kinds.join(" or "),
                    kind_of(error.instance())
                )
            } else {
                error.masked_with("the value").to_string()
            }
        }
    }
}

fn gather_expected(
    error: &ValidationError<'_>,
    choices: &mut Vec<String>,
    kinds: &mut Vec<String>,
) {
    match error.kind() {
        Violation::Enum { options } => choices.extend(items(options).iter().map(Value::to_string)),
        Violation::Constant { expected_value } => choices.push(expected_value.to_string()),
        Violation::Type {
            kind: TypeKind::Single(kind),
        } => kinds.push(kind.to_string()),
        Violation::Type {
            kind: TypeKind::Multiple(set),
        } => kinds.extend(set.iter().map(|it| it.to_string())),
        Violation::AnyOf { context } | Violation::OneOfNotValid { context } => {
            context
                .iter()
                .flatten()
                .for_each(|error| gather_expected(error, choices, kinds));
        }
        _ => {}
    }
    // Null is not offered in the menu, so it is not offered here.
    for expected in [choices, kinds] {
        expected.retain(|it| it != "null");
        expected.dedup();
    }
}

/// Makes the arguments readable as the input type, so that garde can look at the other fields.
pub(super) fn stand_in_for_bad_fields(arguments: &mut Value, root: &Shape<'_>, issues: &[Issue]) {
    for key in root
        .keys()
        .filter(|key| issues.iter().any(|issue| is_within(&issue.path, key)))
    {
        arguments[key] = root.field(key).stand_in(8);
    }
}

/// Adds what garde found and the schema did not.
pub(super) fn add_report(
    report: &garde::Report,
    root: &Shape<'_>,
    is_derived: bool,
    issues: &mut Vec<Issue>,
) {
    let from_schema = issues.len();
    for (path, error) in report.iter() {
        if issues.len() >= MAX_ISSUES {
            break;
        }
        let message = error.message();
        let (path, shape) = on_the_wire(&path.to_string(), root);
        let field = path.split(['.', '[']).next().unwrap_or_default();
        let schema_rules = [
            "length is",
            "lower than",
            "greater than",
            "does not match pattern",
        ];
        let is_known = match &shape {
            // Plain `length` counts bytes, but the menu promises characters.
            Some(shape)
                if is_derived
                    && message.starts_with("length is greater")
                    && shape.limits_characters() =>
            {
                true
            }
            Some(_) => issues[..from_schema]
                .iter()
                .any(|issue| is_within(&issue.path, field)),
            None => from_schema > 0 && schema_rules.iter().any(|rule| message.starts_with(rule)),
        };
        if !is_known {
            issues.push(Issue::new(path, message));
        }
    }
}

/// garde names fields as Rust does. This finds the name that serde gave each, and its shape.
fn on_the_wire<'a>(rust_path: &str, root: &Shape<'a>) -> (String, Option<Shape<'a>>) {
    let mut path = String::new();
    let mut here: Option<Shape<'a>> = None;
    for segment in rust_path.split('.').filter(|segment| !segment.is_empty()) {
        let parent = here.as_ref().unwrap_or(root);
        let (name, indexes) = segment.split_at(segment.find('[').unwrap_or(segment.len()));
        let name = name.strip_prefix("r#").unwrap_or(name);
        let respelt = || {
            let name = skeleton(name);
            parent.keys().find(|key| skeleton(key) == name)
        };
        let only_key = || parent.keys().next().filter(|_| parent.keys().count() == 1);
        let key = parent.keys().find(|key| *key == name);
        // A flattened struct has a name in Rust but none on the wire.
        let Some(key) = key.or_else(respelt).or_else(only_key) else {
            if rust_path.ends_with(segment) {
                push_key(&mut path, segment);
                return (path, None);
            }
            continue;
        };
        push_key(&mut path, key);
        path.push_str(indexes);
        here = Some(
            indexes
                .matches('[')
                .fold(parent.field(key), |shape, _| shape.item()),
        );
    }
    (path, here)
}
