//! Scopes that the operator puts on entries, beside those that the entries name themselves.

use std::sync::Arc;

use super::{Catalog, Change, Pattern};
use crate::handler::{Entry, Kind};

/// The entries whose name or URI fits a pattern need these scopes too.
#[derive(Clone)]
pub struct Restriction(pub Pattern, pub Vec<String>);

impl Restriction {
    /// Whether it is about that entry.
    pub fn covers(&self, entry: &Entry) -> bool {
        self.0.matches(&entry.name) || entry.uri().is_some_and(|uri| self.0.matches(uri))
    }
}

impl Catalog {
    /// Replaces the restrictions. They hold for entries that come later too.
    pub fn restrict(&self, restrictions: Vec<Restriction>) {
        let scopes = || {
            self.snapshot()
                .entries()
                .map(|it| it.scopes.clone())
                .collect::<Vec<_>>()
        };
        let before = scopes();
        self.0.restrictions.store(restrictions.into());
        // An edit that adds nothing cannot fail.
        let _ = self.edit(|_| false, Vec::new());
        if scopes() != before {
            Kind::ALL
                .into_iter()
                .for_each(|kind| self.announce(Change::List(kind)));
        }
    }
}

pub(super) fn apply(mut entry: Arc<Entry>, restrictions: &[Restriction]) -> Arc<Entry> {
    let own = entry.scopes.len() - entry.added_scopes;
    let mut scopes = entry.scopes[..own].to_vec();
    for scope in restrictions
        .iter()
        .filter(|it| it.covers(&entry))
        .flat_map(|it| &it.1)
    {
        if !scopes.contains(scope) {
            scopes.push(scope.clone());
        }
    }
    if scopes != entry.scopes {
        let entry = Arc::make_mut(&mut entry);
        (entry.added_scopes, entry.scopes) = (scopes.len() - own, scopes);
    }
    entry
}
