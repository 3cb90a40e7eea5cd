//! The catalog at one moment: sorted entries, and their list responses, each serialised once.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde_json::{Map, Value};

use crate::error::{Cause, Error, Result};
use crate::handler::names::nearest;
use crate::handler::{Caller, Entry, Kind};
use crate::protocol::ids::fingerprint;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    fn key(self) -> &'static str {
        ["tools", "prompts", "resources", "resourceTemplates"][self as usize]
    }

    fn of(entry: &Entry) -> Self {
        match entry.kind {
            Kind::Tool => Self::Tools,
            Kind::Prompt => Self::Prompts,
            Kind::Resource if entry.is_template() => Self::Templates,
            Kind::Resource => Self::Resources,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Menu {
    /// An object with one key, such as `{"tools":[...]}`.
    pub json: Bytes,
    /// A quoted hash of `json`, the same on every replica.
    pub etag: Bytes,
}

#[derive(Default)]
pub(crate) struct Snapshot {
    /// Indexed by [`Kind`], and each sorted by name.
    entries: [Vec<Arc<Entry>>; 3],
    /// Indexed by [`List`]. These are the lists for a caller who may see everything.
    menus: [OnceLock<Menu>; 4],
    /// Whether what a caller sees depends on their scopes.
    has_scopes: bool,
}

impl Snapshot {
    pub(super) fn new(entries: impl Iterator<Item = Arc<Entry>>) -> Result<Self> {
        let mut snapshot = Self::default();
        for entry in entries {
            snapshot.has_scopes |= !entry.scopes.is_empty();
            snapshot.entries[entry.kind as usize].push(entry);
        }
        let uri = |entry: &Entry| entry.template().map(|uri| uri.as_str().to_owned());
        refuse_duplicates(
            &mut snapshot.entries[Kind::Resource as usize],
            "URI",
            |a, b| uri(a).cmp(&uri(b)),
        )?;
        for entries in &mut snapshot.entries {
            refuse_duplicates(entries, "name", |a, b| a.name.cmp(&b.name))?;
        }
        Ok(snapshot)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries.iter().flatten()
    }

    pub(crate) fn find(&self, kind: Kind, name: &str) -> Option<&Arc<Entry>> {
        let entries = &self.entries[kind as usize];
        entries
            .binary_search_by(|entry| entry.name.as_str().cmp(name))
            .ok()
            .map(|at| &entries[at])
    }

    /// As [`find`](Self::find), with an error that suggests the nearest name that `caller` may use.
    pub(crate) fn look_up(&self, kind: Kind, name: &str, caller: &Caller) -> Result<Arc<Entry>> {
        self.find(kind, name).cloned().ok_or_else(|| {
            let usable = self.entries[kind as usize]
                .iter()
                .filter(|it| caller.has_scopes(&it.scopes));
            let hint = match nearest(name, usable.map(|entry| entry.name.as_str())) {
                Some(meant) => format!("Did you mean `{meant}`?"),
                None => format!("List the {}s to see their names.", kind.name()),
            };
            Error(Cause::Unknown(format!(
                "Unknown {} `{name:.100}`. {hint}",
                kind.name()
            )))
        })
    }

    /// The resource at `uri`, and the variables in it. If several templates match, the one with the
    /// most literal text wins.
    pub(crate) fn resource_at(&self, uri: &str) -> Option<(Arc<Entry>, Map<String, Value>)> {
        let taken = |variables: &Map<String, Value>| -> usize {
            variables
                .values()
                .filter_map(Value::as_str)
                .map(str::len)
                .sum()
        };
        (self.entries[Kind::Resource as usize].iter())
            .filter_map(|entry| Some((entry.clone(), entry.template()?.read(uri)?)))
            .min_by_key(|(_, variables)| taken(variables))
    }

    pub(crate) fn listed(&self, list: List, caller: &Caller) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries().filter(move |entry| {
            entry.is_listed && List::of(entry) == list && caller.has_scopes(&entry.scopes)
        })
    }

    pub(crate) fn menu(&self, list: List, caller: &Caller) -> Cow<'_, Menu> {
        let serialise = || {
            let listings: Vec<_> = self
                .listed(list, caller)
                .map(|entry| entry.listing.as_str())
                .collect();
            let json = format!(r#"{{"{}":[{}]}}"#, list.key(), listings.join(","));
            Menu {
                etag: format!("\"{:016x}\"", fingerprint(&json)).into(),
                json: json.into(),
            }
        };
        if self.has_scopes && !self.entries().all(|entry| caller.has_scopes(&entry.scopes)) {
            return Cow::Owned(serialise());
        }
        Cow::Borrowed(self.menus[list as usize].get_or_init(serialise))
    }

    /// A hash that changes whenever one of the lists that this caller sees changes.
    pub(crate) fn hash(&self, caller: &Caller) -> u64 {
        fingerprint(
            List::ALL
                .map(|list| self.menu(list, caller).etag.clone())
                .concat(),
        )
    }
}

/// Sorts by `order`.
fn refuse_duplicates(
    entries: &mut [Arc<Entry>],
    what: &str,
    order: impl Fn(&Entry, &Entry) -> std::cmp::Ordering,
) -> Result<()> {
    entries.sort_by(|a, b| order(a, b));
    match entries.array_windows().find(|[a, b]| order(a, b).is_eq()) {
        Some([a, b]) => Err(Error::refuse(format!(
            "{} and {} have the same {what}; change one of them",
            describe(a),
            describe(b)
        ))),
        None => Ok(()),
    }
}

pub(super) fn describe(entry: &Entry) -> String {
    let source = entry
        .file
        .map(|file| format!(" in {file}"))
        .unwrap_or_default();
    format!(
        "the {} `{}`{source}",
        entry.kind.name(),
        entry.name.escape_debug()
    )
}
