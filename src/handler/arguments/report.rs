//! Adds garde's findings to the schema's. garde names fields as Rust does, so each is traced to the
//! key that is spelt like it.

use serde_json::Value;

use super::path::is_within;
use super::shape::Shape;
use crate::error::Issue;
use crate::handler::names::skeleton;
use crate::handler::schema::{MAX_ISSUES, push_key};

/// Ends the stand-in for a recursive type.
const STAND_IN_DEPTH: usize = 8;

/// Makes the arguments readable as the input type, so that garde can look at the other fields.
pub(super) fn stand_in_for_bad_fields(arguments: &mut Value, root: &Shape<'_>, issues: &[Issue]) {
    for key in root
        .keys()
        .filter(|key| issues.iter().any(|issue| is_within(&issue.path, key)))
    {
        arguments[key] = root.field(key).stand_in(STAND_IN_DEPTH);
    }
}

/// Adds what garde found in the fields that the schema had no complaint about.
pub(super) fn add_report(report: &garde::Report, root: &Shape<'_>, issues: &mut Vec<Issue>) {
    let from_schema = issues.len();
    for (path, error) in report.iter() {
        if issues.len() >= MAX_ISSUES {
            break;
        }
        let path = path_on_the_wire(path, root);
        let field = path.split(['.', '[']).next().unwrap_or_default();
        // A field that was not traced may be one that holds a stand-in.
        let is_reported = from_schema > 0 && !field.is_empty() && !root.has_key(field)
            || issues[..from_schema]
                .iter()
                .any(|issue| is_within(&issue.path, field));
        if !is_reported {
            issues.push(Issue::new(path, error.message()));
        }
    }
}

/// From the first field that is spelt like no key, the path keeps its Rust names.
fn path_on_the_wire(at: &garde::Path, root: &Shape<'_>) -> String {
    let rust_path = at.to_string();
    let steps: Vec<_> = (rust_path.split('.'))
        .filter(|step| !step.is_empty())
        .map(|step| step.strip_prefix("r#").unwrap_or(step))
        .collect();
    let (mut path, mut here) = (String::new(), None);
    for (depth, step) in steps.iter().enumerate() {
        let (name, indexes) = step.split_at(step.find('[').unwrap_or(step.len()));
        let parent: &Shape<'_> = here.as_ref().unwrap_or(root);
        if !parent.takes("object") {
            break;
        }
        let Some(key) = spelt_like(name, parent) else {
            // A flattened struct has a name in Rust but none on the wire.
            if depth + 1 < steps.len() && indexes.is_empty() {
                continue;
            }
            steps[depth..]
                .iter()
                .for_each(|step| push_key(&mut path, step));
            break;
        };
        push_key(&mut path, key);
        path.push_str(indexes);
        here = Some(
            indexes
                .matches('[')
                .fold(parent.field(key), |shape, _| shape.item()),
        );
    }
    path
}

fn spelt_like<'a>(name: &str, object: &Shape<'a>) -> Option<&'a str> {
    object.keys().find(|key| *key == name).or_else(|| {
        let name = skeleton(name);
        object.keys().find(|key| skeleton(key) == name)
    })
}
