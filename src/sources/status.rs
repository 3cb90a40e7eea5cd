//! The state of the sources: what the log says of it, and what `toolrack check` prints.

use std::collections::HashSet;
use std::fmt::Write;

use super::search;
use super::source::Group;
use crate::{Caller, Catalog};

/// The state of the sources after one load.
#[derive(Default)]
pub(crate) struct Status {
    reports: String,
    /// The tools whose handlers honour `--dry-run`.
    with_dry_run: HashSet<String>,
    pub(super) unlisted: usize,
    pub(super) outages: usize,
    has_faults: bool,
}

impl Status {
    pub(super) fn of(groups: &[Group]) -> Self {
        let mut status = Self::default();
        for group in groups {
            let _ = writeln!(status.reports, "{}", group.title);
            if let Some(outage) = &group.outage {
                let _ = writeln!(status.reports, "  Missing: {outage}");
                status.outages += 1;
            }
            for fault in &group.faults {
                let _ = writeln!(status.reports, "  Left out: {fault}");
                status.has_faults = true;
            }
            for warning in group.warnings.iter().filter(|_| group.report.is_empty()) {
                let _ = writeln!(status.reports, "  Note: {warning}");
            }
            let names = group
                .offers()
                .map(|it| format!("    {}\n", it.heading.name));
            let lines = if group.report.is_empty() {
                &names.collect()
            } else {
                &group.report
            };
            let _ = writeln!(status.reports, "{}\n", lines.trim_end());
            let honouring = group.offers().filter(|offer| offer.has_dry_run);
            (status.with_dry_run).extend(honouring.map(|offer| offer.heading.name.clone()));
        }
        status
    }

    /// A mistake that is no table's.
    pub(super) fn add_fault(&mut self, fault: &str) {
        tracing::error!("{fault}");
        let _ = writeln!(self.reports, "{fault}\n");
        self.has_faults = true;
    }

    /// Whether no tool is missing.
    pub(crate) fn is_complete(&self) -> bool {
        self.outages == 0 && !self.has_faults
    }

    /// Whether calling `tool` with `arguments` would honour `--dry-run`.
    pub(crate) fn has_dry_run(&self, tool: &str, arguments: &str) -> bool {
        let called = (self.unlisted > 0).then(|| search::called_through(tool, arguments));
        self.with_dry_run
            .contains(called.flatten().as_deref().unwrap_or(tool))
    }

    pub(crate) fn report(&self, catalog: &Catalog) -> String {
        let everyone = Caller::default();
        let (tools, bytes) = (catalog.tool_count(&everyone), catalog.menu_bytes(&everyone));
        let plural = if tools == 1 { "" } else { "s" };
        let mut text = format!(
            "{}Menu: {tools} tool{plural}, {:.1} KB",
            self.reports,
            bytes as f64 / 1000.0
        );
        if self.unlisted > 0 {
            let _ = write!(text, "; {} operations are found by search", self.unlisted);
        }
        text
    }
}

pub(super) fn log(group: &Group) {
    for fault in &group.faults {
        tracing::error!("Left out: {fault}");
    }
    if let Some(outage) = &group.outage {
        tracing::error!(
            "The operations of {} are missing, and will be tried again: {outage}",
            group.title
        );
        return;
    }
    if !group.summary.is_empty() {
        tracing::info!("{}", group.summary);
    }
    for warning in &group.warnings {
        tracing::warn!("{warning}");
    }
}
