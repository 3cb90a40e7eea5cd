//! What only the input type knows: the aliases of its fields, and which flattened field it cannot read.
//!
//! serde tells neither, so both are learnt by reading changed copies of arguments that have already
//! failed. No validation rule runs on a copy.

use std::collections::HashMap;

use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::shape::Shape;
use crate::error::Issue;
use crate::handler::schema::{form_of, push_key};

pub(super) type ReadError = serde_path_to_error::Error<serde_json::Error>;

/// The copies of one call's arguments add up to at most this many bytes.
const MAX_TRIAL_BYTES: usize = 4 << 20;
const MAX_TRIALS: usize = 256;

pub(super) struct Trials {
    read: fn(&Value) -> Option<ReadError>,
    left: usize,
    /// Aliases that were sent beside their own field, each with that field.
    repeated: Vec<(String, String)>,
}

/// The field that a key stands for, by the path to its object without indexes.
type Aliases = HashMap<(String, String), Option<String>>;

impl Trials {
    pub(super) fn new(read: fn(&Value) -> Option<ReadError>, json: &str) -> Self {
        Self {
            read,
            repeated: Vec::new(),
            left: MAX_TRIALS.min(MAX_TRIAL_BYTES / json.len().max(1)),
        }
    }

    /// Why the type cannot read `arguments` once the object at `pointer` is changed.
    fn fault(
        &mut self,
        arguments: &Value,
        pointer: &str,
        change: impl FnOnce(&mut Map<String, Value>),
    ) -> Option<String> {
        self.left = self.left.checked_sub(1)?;
        let mut copy = arguments.clone();
        change(copy.pointer_mut(pointer)?.as_object_mut()?);
        Some(
            (self.read)(&copy)
                .map(|error| error.inner().to_string())
                .unwrap_or_default(),
        )
    }

    /// Gives aliased keys in `sent` their published names, and says whether there were any. `repaired`
    /// is `sent` without its unknown keys.
    pub(super) fn resolve_aliases(
        &mut self,
        sent: &mut Value,
        repaired: &mut Value,
        root: &Shape<'_>,
    ) -> bool {
        let mut known = Aliases::new();
        self.rename(sent, root, ("", ""), repaired, &mut known);
        known.values().any(Option::is_some)
    }

    /// Rewords the refusal of an alias that was sent beside its own field.
    pub(super) fn explain_repeats(&self, issues: &mut [Issue]) {
        for issue in issues {
            let key = issue.path.rsplit('.').next().unwrap_or_default();
            if let Some((_, field)) = self.repeated.iter().find(|(alias, _)| alias == key) {
                issue.message = format!("is another name for `{field}`; give only one of them");
            }
        }
    }

    fn rename(
        &mut self,
        sent: &mut Value,
        shape: &Shape<'_>,
        (pointer, place): (&str, &str),
        repaired: &mut Value,
        known: &mut Aliases,
    ) {
        if let Value::Array(items) = sent {
            let shape = shape.item();
            for (index, item) in items
                .iter_mut()
                .enumerate()
                .filter(|(_, item)| item.is_object() || item.is_array())
            {
                self.rename(
                    item,
                    &shape,
                    (&format!("{pointer}/{index}"), place),
                    repaired,
                    known,
                );
            }
        }
        let Value::Object(fields) = sent else { return };
        let unknown: Vec<_> = fields
            .keys()
            .filter(|key| !shape.has_key(key))
            .take(MAX_TRIALS)
            .cloned()
            .collect();
        for key in unknown {
            let field = known
                .entry((place.to_owned(), key.clone()))
                .or_insert_with(|| {
                    // A field that is given too comes last, since that is a mistake.
                    let (given, unused): (Vec<_>, Vec<_>) =
                        shape.keys().partition(|field| fields.contains_key(*field));
                    let mut unused = unused.into_iter().chain(given);
                    unused
                        .find(|field| {
                            self.is_alias(repaired, pointer, shape, (&key, &fields[&key]), field)
                        })
                        .map(str::to_owned)
                });
            if let Some(field) = field.as_ref().filter(|field| fields.contains_key(*field))
                && self.repeated.len() < MAX_TRIALS
            {
                self.repeated.push((key.clone(), field.clone()));
            }
            if let Some(field) = field.clone().filter(|field| !fields.contains_key(field))
                && let Some(value) = fields.swap_remove(&key)
            {
                if let Some(Value::Object(twin)) = repaired.pointer_mut(pointer) {
                    twin.insert(field.clone(), value.clone());
                }
                fields.insert(field, value);
            }
        }
        for (key, value) in fields
            .iter_mut()
            .filter(|(_, value)| value.is_object() || value.is_array())
        {
            let step = key.replace('~', "~0").replace('/', "~1");
            self.rename(
                value,
                &shape.field(key),
                (&format!("{pointer}/{step}"), &format!("{place}/{step}")),
                repaired,
                known,
            );
        }
    }

    /// Given both a field and its alias, serde says that the field is there twice.
    fn is_alias(
        &mut self,
        arguments: &Value,
        pointer: &str,
        shape: &Shape<'_>,
        (key, value): (&str, &Value),
        field: &str,
    ) -> bool {
        let twice = <serde_json::Error as serde::de::Error>::duplicate_field("").to_string();
        let twice = twice.replace("``", &format!("`{field}`"));
        [value.clone(), shape.field(field).stand_in(1)]
            .into_iter()
            .any(|value| {
                let fault = self.fault(arguments, pointer, |fields| {
                    fields.shift_insert(0, key.to_owned(), value.clone());
                    fields.shift_insert(0, field.to_owned(), value);
                    // serde asks for a struct's own fields before it reads those that are flattened into it.
                    for required in shape.keys().filter(|it| shape.requires(it)) {
                        fields
                            .entry(required)
                            .or_insert_with(|| shape.field(required).stand_in(1));
                    }
                });
                fault.is_some_and(|fault| fault == twice)
            })
    }

    /// `error` as an issue that names its field, and the form of that field if it has one.
    pub(super) fn explain(
        &mut self,
        error: &ReadError,
        arguments: &Value,
        root: &Shape<'_>,
    ) -> Issue {
        let (mut path, mut pointer, mut inner) = (String::new(), String::new(), None);
        for segment in error.path() {
            let shape: &Shape<'_> = inner.as_ref().unwrap_or(root);
            inner = Some(match segment {
                Segment::Seq { index } => {
                    (path, pointer) = (format!("{path}[{index}]"), format!("{pointer}/{index}"));
                    shape.item()
                }
                Segment::Map { key } | Segment::Enum { variant: key } => {
                    push_key(&mut path, key);
                    pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                    shape.field(key)
                }
                Segment::Unknown => break,
            });
        }
        let message = error.inner().to_string();
        if let Some(key) = self.unreadable_key(arguments, &pointer, &message) {
            push_key(&mut path, key);
            inner = Some(inner.as_ref().unwrap_or(root).field(key));
        }
        match inner.and_then(|shape| form_of(shape.format()?)) {
            Some(form) => Issue::new(path, format!("must be {form} ({message})")),
            None => Issue::new(path, message),
        }
    }

    /// Without the bad key the fault changes. So it does without a key that is required earlier,
    /// but that fault then hides the bad key's.
    fn unreadable_key<'a>(
        &mut self,
        arguments: &'a Value,
        pointer: &str,
        message: &str,
    ) -> Option<&'a str> {
        let mut without = |keys: &[&str]| {
            self.fault(arguments, pointer, |fields| {
                fields.retain(|key, _| !keys.contains(&key.as_str()))
            })
        };
        let mut suspect: Option<(&str, String)> = None;
        for key in arguments.pointer(pointer)?.as_object()?.keys() {
            let fault = without(&[key])?;
            let is_later = match &suspect {
                _ if fault == message => false,
                Some((earlier, its_fault)) => without(&[earlier, key])? == *its_fault,
                None => true,
            };
            if is_later {
                suspect = Some((key, fault));
            }
        }
        suspect.map(|(key, _)| key)
    }
}
