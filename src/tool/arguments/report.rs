//! Adds garde's findings to the schema's. garde names fields as Rust does, so each must be traced to
//! the name that serde gave it.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::ReadInput;
use super::issues::{MAX_ISSUES, is_within, push_key};
use super::shape::Shape;
use super::spelling::skeleton;
use crate::tool::error::Issue;

/// Each trial reads all of the arguments again, so their number and their bytes are limited.
const MAX_TRIALS: usize = 64;
const MAX_TRIED_BYTES: usize = 8 << 20;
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

/// Adds what garde found and the schema did not.
pub(super) fn add_report(
    report: &garde::Report,
    mut names: WireNames<'_, '_>,
    is_derived: bool,
    issues: &mut Vec<Issue>,
) {
    let from_schema = issues.len();
    for (path, error) in report.iter() {
        if issues.len() >= MAX_ISSUES {
            break;
        }
        let message = error.message();
        let (path, shape) = names.locate(path, error);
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
            _ if (issues[..from_schema].iter()).any(|issue| is_within(&issue.path, field)) => true,
            Some(_) => false,
            None => from_schema > 0 && schema_rules.iter().any(|rule| message.starts_with(rule)),
        };
        if !is_known {
            issues.push(Issue::new(path, message));
        }
    }
}

/// A Rust path without its indexes, and a depth in that path.
type Place = (String, usize);

pub(super) struct WireNames<'schema, 'call> {
    root: &'call Shape<'schema>,
    arguments: &'call mut Value,
    read: &'call mut ReadInput<'call>,
    trials_left: usize,
    tried: HashMap<Place, Option<&'schema str>>,
}

impl<'schema, 'call> WireNames<'schema, 'call> {
    pub(super) fn new(
        root: &'call Shape<'schema>,
        arguments: &'call mut Value,
        bytes: usize,
        read: &'call mut ReadInput<'call>,
    ) -> Self {
        Self {
            root,
            arguments,
            read,
            trials_left: MAX_TRIALS.min(MAX_TRIED_BYTES / bytes.max(1)),
            tried: HashMap::new(),
        }
    }

    /// Where a fault is on the wire and, if that could be found, the shape there.
    fn locate(
        &mut self,
        at: &garde::Path,
        fault: &garde::Error,
    ) -> (String, Option<Shape<'schema>>) {
        let rust_path = at.to_string();
        let segments: Vec<_> = (rust_path.split('.'))
            .filter(|segment| !segment.is_empty())
            .map(|segment| segment.strip_prefix("r#").unwrap_or(segment))
            .collect();
        let (fields, indexes): (Vec<_>, Vec<_>) = (segments.iter())
            .map(|segment| segment.split_at(segment.find('[').unwrap_or(segment.len())))
            .unzip();
        let (mut path, mut pointer) = (String::new(), String::new());
        let mut here: Option<Shape<'schema>> = None;
        for (depth, (name, indexes)) in fields.iter().zip(indexes).enumerate() {
            let parent = here.as_ref().unwrap_or(self.root);
            if !parent.takes("object") {
                break;
            }
            let next = fields.get(depth + 1);
            let key = spelt_like(name, parent).or_else(|| {
                self.renamed_key((fields.join("."), depth), parent, &pointer, at, fault)
                    // A flattened struct has a name in Rust but none on the wire.
                    .filter(|key| next.is_none_or(|next| skeleton(next) != skeleton(key)))
            });
            let Some(key) = key else {
                if next.is_some() && indexes.is_empty() {
                    continue;
                }
                (segments[depth..].iter()).for_each(|segment| push_key(&mut path, segment));
                return (path, None);
            };
            push_key(&mut path, key);
            path.push_str(indexes);
            pointer += &format!("/{}", key.replace('~', "~0").replace('/', "~1"));
            pointer += &indexes.replace('[', "/").replace(']', "");
            let items = indexes.matches('[');
            here = Some(items.fold(parent.field(key), |shape, _| shape.item()));
        }
        (path, here)
    }

    /// The key of a field that is not spelt like its name. Trials run once for each `place`.
    fn renamed_key(
        &mut self,
        place: Place,
        object: &Shape<'schema>,
        pointer: &str,
        at: &garde::Path,
        fault: &garde::Error,
    ) -> Option<&'schema str> {
        if object.keys().count() == 1 {
            return object.keys().next();
        }
        if let Some(key) = self.tried.get(&place) {
            return *key;
        }
        let key = self.find_by_trial(object, pointer, at, fault);
        self.tried.insert(place, key);
        key
    }

    /// The one key of the object at `pointer` for which another value makes the fault go or change.
    fn find_by_trial(
        &mut self,
        object: &Shape<'schema>,
        pointer: &str,
        at: &garde::Path,
        fault: &garde::Error,
    ) -> Option<&'schema str> {
        let sent = self.arguments.pointer(pointer)?.as_object()?;
        // The branches of a choice may share a key.
        let keys: BTreeSet<_> = object
            .keys()
            .filter(|key| sent.contains_key(*key))
            .collect();
        self.trials_left = self.trials_left.checked_sub(keys.len())?;
        let mut culprits = Vec::new();
        for key in keys {
            let place = &mut self.arguments.pointer_mut(pointer)?[key];
            let other = match object.field(key) {
                field if field.takes("null") => Value::Null,
                _ if *place == "" => "a".into(),
                field => field.stand_in(STAND_IN_DEPTH),
            };
            let sent = std::mem::replace(place, other);
            let outcome = (self.read)(self.arguments);
            self.arguments.pointer_mut(pointer)?[key] = sent;
            let has_fault = |report: garde::Report| {
                (report.iter()).any(|(path, error)| path == at && error == fault)
            };
            if outcome.is_ok_and(|report| !report.is_some_and(has_fault)) {
                culprits.push(key);
            }
        }
        culprits.pop().filter(|_| culprits.is_empty())
    }
}

fn spelt_like<'a>(name: &str, object: &Shape<'a>) -> Option<&'a str> {
    object.keys().find(|key| *key == name).or_else(|| {
        let name = skeleton(name);
        object.keys().find(|key| skeleton(key) == name)
    })
}
