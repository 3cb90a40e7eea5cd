//! What `toolrack check` prints.

use std::fmt::{self, Display, Formatter};
use std::rc::Rc;
use std::sync::Arc;

use super::Upstream;
use super::assemble::Api;
use super::menu::Menu;
use super::operation::Operation;
use crate::catalog::{Catalog, List};
use crate::tool::Caller;

/// An account of the APIs that were mounted.
pub(crate) struct Report(pub(super) Rc<Menu>);

impl Report {
    /// Whether every description could be had.
    pub(crate) fn is_complete(&self) -> bool {
        self.0.outages().next().is_none()
    }

    pub(crate) fn text(&self, catalog: &Catalog) -> String {
        let (menu, everyone) = (&self.0, Caller::default());
        let tools = catalog.tool_count(&everyone);
        let bytes = catalog.snapshot().menu(List::Tools, &everyone).json.len();
        let mut text: String = menu.apis.iter().map(|api| format!("{api}\n")).collect();
        let plural = if tools == 1 { "" } else { "s" };
        text += &format!(
            "Menu: {tools} tool{plural}, {:.1} KB",
            bytes as f64 / 1000.0
        );
        if !menu.unlisted.is_empty() {
            text += &format!("; {} operations are found by search", menu.unlisted.len());
        }
        text
    }
}

impl Api {
    /// The operations, grouped by where they go and with which credentials.
    pub(super) fn destinations(&self) -> Vec<(&Arc<Upstream>, Vec<&Operation>)> {
        let mut groups: Vec<(&Arc<Upstream>, Vec<&Operation>)> = Vec::new();
        for operation in self.operations() {
            match groups
                .iter_mut()
                .find(|(upstream, _)| Arc::ptr_eq(upstream, &operation.upstream))
            {
                Some((_, group)) => group.push(operation),
                None => groups.push((&operation.upstream, vec![operation])),
            }
        }
        groups
    }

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
        if let Some(outage) = &self.outage {
            writeln!(f, "  Missing: {outage}")?;
        }
        for (upstream, operations) in self.destinations() {
            writeln!(f, "  Calls {}", upstream.summary())?;
            for remark in &upstream.remarks {
                writeln!(f, "  Warning: {remark}")?;
            }
            for heading in operations.iter().map(|operation| &operation.heading) {
                writeln!(
                    f,
                    "    {:width$}  {}",
                    heading.name,
                    heading.endpoint().escape_debug()
                )?;
            }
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
        writeln!(f, "  Operations: {}", self.tally())
    }
}
