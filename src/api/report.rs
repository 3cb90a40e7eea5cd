//! What `toolrack check` prints.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use super::Settings;
use super::assemble::Api;
use super::sources::Sources;
use crate::catalog::{Catalog, List, ToolFilter};
use crate::tool::Caller;
use crate::{Error, Result};

/// Loads what `settings` name, as serving would, and gives an account of it.
pub(crate) async fn report(settings: &Settings) -> Result<String> {
    let menu = settings.load(&mut Sources::default()).await?;
    let menu = menu.ok_or_else(|| {
        Error::refuse("There is nothing to check; name an API with --openapi or --config.")
    })?;
    let catalog = Catalog::new(ToolFilter::new(&[], &[])?);
    catalog.replace(&[] as &[&str], menu.tools())?;

    let scopes = menu
        .apis
        .iter()
        .flat_map(Api::operations)
        .flat_map(|operation| operation.policy.scopes.clone());
    let everyone = Caller::from_token(String::new(), scopes.collect(), serde_json::Map::new());
    let (tools, bytes) = (
        catalog.tool_count(&everyone),
        catalog.snapshot().menu(List::Tools, &everyone).json.len(),
    );
    let mut text: String = menu.apis.iter().map(|api| format!("{api}\n")).collect();
    let plural = if tools == 1 { "" } else { "s" };
    text += &format!(
        "Menu: {tools} tool{plural}, {:.1} KB",
        bytes as f64 / 1000.0
    );
    if !menu.unlisted.is_empty() {
        text += &format!("; {} operations are found by search", menu.unlisted.len());
    }
    Ok(text)
}

impl Api {
    /// How many operations were found, and what became of them.
    pub(super) fn tally(&self) -> String {
        let (served, filtered, skipped) = (
            self.operations().count(),
            self.filtered + self.writes_held_back,
            self.skipped.len(),
        );
        let held_back = match self.writes_held_back {
            0 => String::new(),
            writes => format!(" ({writes} are writes: see --allow-writes)"),
        };
        format!(
            "{} found, {served} served, {filtered} filtered{held_back}, {skipped} skipped",
            served + filtered + skipped
        )
    }
}

impl Display for Api {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.title())?;
        let width = self
            .operations()
            .map(|operation| operation.heading.name.len())
            .max()
            .unwrap_or(0);
        for heading in self.operations().map(|operation| &operation.heading) {
            writeln!(
                f,
                "  {:width$}  {}",
                heading.name,
                heading.endpoint().escape_debug()
            )?;
        }
        for skipped in &self.skipped {
            writeln!(
                f,
                "  Skipped {}: {}",
                skipped.endpoint.escape_debug(),
                skipped.reason
            )?;
        }
        for problem in self
            .document
            .iter()
            .flat_map(|document| document.broken_references())
        {
            writeln!(f, "  Warning: {problem}")?;
        }
        for name in self
            .document
            .iter()
            .flat_map(|document| document.webhooks())
        {
            writeln!(
                f,
                "  Note: the webhook {name:?} is no tool, since the API is the one to send it"
            )?;
        }
        for summary in self
            .operations()
            .map(|operation| operation.upstream.summary())
            .collect::<BTreeSet<_>>()
        {
            writeln!(f, "  Calls {summary}")?;
        }
        writeln!(f, "  Operations: {}", self.tally())
    }
}
