//! Turns the findings of the schema into a list, in the caller's terms.

use std::fmt;

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Violation};
use serde_json::Value;

use super::shape::kind_of;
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

pub(super) fn push_key(path: &mut String, key: &str) {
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
