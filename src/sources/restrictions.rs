//! `[scopes]`: scopes for any tool, prompt or resource, by a pattern of its name or URI.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::config_file::ConfigFile;
use super::{values, words};
use crate::extend::{Pattern, Restriction};
use crate::{Catalog, StartError};

#[derive(Deserialize)]
#[serde(transparent)]
struct Scopes(#[serde(deserialize_with = "values::scopes")] Vec<String>);

/// Each with its pattern as it was written.
#[derive(Default)]
pub(super) struct Restrictions(Vec<(String, Restriction)>);

impl Restrictions {
    pub(super) fn read(file: Option<&ConfigFile>) -> Result<Self, StartError> {
        let table: BTreeMap<String, Scopes> = file
            .map(|it| it.get("scopes"))
            .transpose()?
            .flatten()
            .unwrap_or_default();
        let restriction = |(text, Scopes(scopes)): (String, _)| {
            (
                text.clone(),
                Restriction(Pattern::with_stars(&text), scopes),
            )
        };
        Ok(Self(table.into_iter().map(restriction).collect()))
    }

    pub(super) fn impose(&self, catalog: &Catalog) {
        catalog.restrict(self.0.iter().map(|it| it.1.clone()).collect());
    }

    /// A misspelt name would leave its tool open to all.
    pub(super) fn idle(&self, catalog: &Catalog) -> Vec<String> {
        let entries = catalog.entries();
        let idle = self
            .0
            .iter()
            .filter(|(_, restriction)| !entries.iter().any(|it| restriction.covers(it)));
        idle.map(|(text, _)| {
            format!(
                "[scopes]: `{text}` matches nothing that is served{}",
                words::suggestion(text, entries.iter().map(|it| it.name()))
            )
        })
        .collect()
    }
}
