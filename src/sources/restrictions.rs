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

/// By the pattern as it was written.
type Table = BTreeMap<String, Restriction>;

#[derive(Default)]
pub(super) struct Restrictions {
    written: Table,
    /// Those of the last sound file. They hold too until this one is known to be sound.
    previous: Option<Table>,
}

impl Restrictions {
    pub(super) fn tighten(
        &mut self,
        file: Option<&ConfigFile>,
        catalog: &Catalog,
    ) -> Result<(), StartError> {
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
        self.written = table.into_iter().map(restriction).collect();
        self.impose(catalog);
        Ok(())
    }

    /// Gives the faults. A misspelt pattern would open its tool to all, so a new one that matches
    /// nothing lifts no restriction.
    pub(super) fn settle(&mut self, catalog: &Catalog, is_pending: bool) -> Vec<String> {
        let entries = catalog.entries();
        let is_idle = |text: &&String| !entries.iter().any(|it| self.written[*text].covers(it));
        let idle: Vec<_> = self.written.keys().filter(is_idle).cloned().collect();
        let is_sound = self
            .previous
            .as_ref()
            .is_none_or(|previous| idle.iter().all(|text| previous.contains_key(text)));
        if is_sound {
            self.previous = Some(self.written.clone());
            self.impose(catalog);
        }
        let fault = |text: &String| {
            let hint = words::suggestion(text, entries.iter().map(|it| it.name()));
            let held = if is_sound {
                ""
            } else {
                " (until that is mended, the previous scopes hold too)"
            };
            format!("[scopes]: `{text}` matches nothing that is served{hint}{held}")
        };
        idle.iter().filter(|_| !is_pending).map(fault).collect()
    }

    fn impose(&self, catalog: &Catalog) {
        catalog.restrict(
            self.written
                .values()
                .chain(self.previous.iter().flat_map(Table::values))
                .cloned()
                .collect(),
        );
    }
}
