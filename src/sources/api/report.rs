//! What the log and `toolrack check` say of an API.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use super::assemble::Api;
use super::operation::Operation;
use super::upstream::Upstream;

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

    pub(super) fn warnings(&self) -> Vec<String> {
        let title = self.title();
        let skipped = self.skipped.iter();
        let mut warnings: Vec<_> = skipped
            .map(|it| format!("Skipped {}: {}", it.endpoint, it.reason))
            .collect();
        for (upstream, operations) in self.destinations() {
            let name = &operations[0].heading.name;
            let others = if operations.len() > 1 {
                " and others"
            } else {
                ""
            };
            let remarks = upstream.remarks.iter();
            warnings
                .extend(remarks.map(|remark| format!("In {title}, for {name}{others}: {remark}")));
        }
        let mut broken = self.document.iter().flat_map(|it| it.broken_references());
        if let Some(first) = broken.next() {
            warnings.push(format!(
                "In {title}, {first}; `toolrack check` lists every such reference"
            ));
        }
        warnings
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
        let width = self
            .operations()
            .map(|operation| operation.heading.name.len())
            .max()
            .unwrap_or(0);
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
