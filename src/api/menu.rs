//! Which operations are listed, and which are found by search.

use std::sync::Arc;

use serde::Deserialize;

use super::assemble::Api;
use super::operation::Operation;
use super::search;
use crate::tool::RawTool;

/// Models choose worse among more tools than this.
const MAX_LISTED: usize = 40;
const MAX_LISTED_BYTES: usize = 100_000;
/// A listing's keys and annotations.
const LISTING_OVERHEAD: usize = 150;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum MenuMode {
    /// List up to 40 operations and 100 KB; past that, offer search
    #[default]
    Auto,
    /// List every operation
    All,
    /// List only the tools that search, describe and call operations
    Search,
}

pub(super) struct Menu {
    pub apis: Vec<Api>,
    pub listed: Vec<Arc<Operation>>,
    pub unlisted: Vec<Arc<Operation>>,
}

impl Menu {
    /// A description is listed whole or not at all, since a model takes a list to be complete.
    /// Written tools go first and then the smallest, so a large API does not hide the others.
    pub fn new(apis: Vec<Api>, mode: MenuMode) -> Self {
        let mut groups: Vec<_> = apis
            .iter()
            .flat_map(|api| [(false, &api.written), (true, &api.imported)])
            .collect();
        groups.sort_by_key(|(is_imported, group)| (*is_imported, group.len()));
        let (mut listed, mut unlisted, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (_, group) in groups {
            let fits = match mode {
                MenuMode::Auto if listed.len() + group.len() <= MAX_LISTED => {
                    let total = group.iter().try_fold(bytes, |total, operation| {
                        Some(total + listing_bytes(operation))
                            .filter(|total| *total <= MAX_LISTED_BYTES)
                    });
                    total.inspect(|total| bytes = *total).is_some()
                }
                mode => mode == MenuMode::All,
            };
            if fits { &mut listed } else { &mut unlisted }.extend(group.iter().cloned());
        }
        Self {
            apis,
            listed,
            unlisted,
        }
    }

    /// Why each description that could not be fetched is missing.
    pub fn outages(&self) -> impl Iterator<Item = &str> {
        self.apis.iter().filter_map(|api| api.outage.as_deref())
    }

    /// Whether outages have left no API with anything to serve.
    pub fn is_all_down(&self) -> bool {
        (self.apis.iter()).all(|api| api.outage.is_some() && api.written.is_empty())
    }

    pub fn tools(&self) -> Vec<RawTool> {
        let listed = self.listed.iter().map(Operation::tool);
        let unlisted = self
            .unlisted
            .iter()
            .map(|operation| operation.tool().unlisted());
        let search = (!self.unlisted.is_empty()).then(|| search::tools(&self.apis));
        listed
            .chain(unlisted)
            .chain(search.into_iter().flatten().map(RawTool::gateway))
            .collect()
    }

    /// The names of [`tools`](Self::tools), and perhaps of search tools that are not among them.
    pub fn names(&self) -> Vec<String> {
        let operations = self
            .listed
            .iter()
            .chain(&self.unlisted)
            .map(|operation| &*operation.heading.name);
        let search = search::TOOL_NAMES
            .into_iter()
            .filter(|_| !self.unlisted.is_empty());
        operations.chain(search).map(str::to_owned).collect()
    }
}

fn listing_bytes(operation: &Operation) -> usize {
    let heading = &operation.heading;
    heading.name.len()
        + heading.description.len()
        + operation.published_schema().to_string().len()
        + LISTING_OVERHEAD
}
