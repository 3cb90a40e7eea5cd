//! What a source of tools implements, and what it gives.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::heading::Heading;
use super::loader::Loader;
use super::problem::Problem;
use crate::{Entry, RawTool};

/// Turns tables of `toolrack.toml` into tools. Add one with [`Builder::source`](crate::Builder::source).
///
/// All sources load on one thread of their own, which lives as long as the server. A source may
/// start tasks there with `tokio::task::spawn_local`.
#[expect(async_fn_in_trait, reason = "the future stays on that thread")]
pub trait Source: Send + 'static {
    /// The first word of its tables: `api` for `[api.NAME]`.
    const TABLE: &'static str;
    /// One such table.
    type Config: DeserializeOwned;

    /// Gives the tools of the table `name`. It runs again after every change.
    ///
    /// # Errors
    /// A mistake in the table. It stops start-up, and on a reload the previous tools stay. Report
    /// something that may mend by itself as an [`outage`](Group::outage) instead.
    async fn load(
        &mut self,
        name: &str,
        config: &Self::Config,
        loader: &mut Loader,
    ) -> Result<Group, Problem>;

    /// The environment variables that a table needs, for `install` to pass on. Its relative paths start from
    /// `folder`.
    fn variables(_config: &Self::Config, _folder: &std::path::Path) -> Vec<String> {
        Vec::new()
    }

    /// A name and a table that the source's own settings stand for, to be served without a file.
    fn table_from_settings(&self) -> Option<(&'static str, Self::Config)> {
        None
    }

    /// The flag that stands for a key of that table, for error messages.
    fn flag_for(key: &str) -> String {
        format!("--{}", key.replace('_', "-"))
    }
}

/// The tools of one table, and its state.
#[derive(Default)]
#[non_exhaustive]
pub struct Group {
    /// What people call it. By default it is the table's name.
    pub title: String,
    /// Tools that were written by hand. They are the first to get a place in the tool list.
    pub written: Vec<Offer>,
    /// Tools that were imported in bulk. They are listed all together, or else found by search.
    pub imported: Vec<Offer>,
    /// Its prompts and resources. One whose name or URI is taken is left out.
    pub others: Vec<Entry>,
    /// What the model should know of its tools.
    pub instructions: String,
    /// Its tools are on their way, and the [`Notifier`](super::Notifier) will say when they are there.
    pub is_pending: bool,
    /// Kept for as long as this is what the table serves.
    pub kept: Option<Arc<dyn std::any::Any + Send + Sync>>,
    /// Why some tools are missing for now. The rest are served, and the table is tried again.
    pub outage: Option<String>,
    /// Why single tools were left out. They are logged as errors, and `check` fails.
    pub faults: Vec<String>,
    /// One line for the log.
    pub summary: String,
    /// More lines for the log.
    pub warnings: Vec<String>,
    /// The lines that `check` prints under the title. By default they name the tools.
    pub report: String,
    /// The table is just one tool, so the model needs no line about the table.
    pub(super) is_one_tool: bool,
}

/// One tool of a [`Group`].
pub struct Offer {
    pub(super) heading: Arc<Heading>,
    pub(super) tool: RawTool,
    pub(super) has_dry_run: bool,
}

/// A marker that is put in the shared state during `call --dry-run`.
#[derive(Debug, Clone, Copy)]
pub struct DryRun;

impl Offer {
    /// `heading` is what filters and search know of `tool`.
    pub fn new(tool: RawTool, heading: Arc<Heading>) -> Self {
        Self {
            heading,
            tool,
            has_dry_run: false,
        }
    }

    pub(super) fn needs_only(&self, scopes: &[String]) -> bool {
        self.tool
            .entry()
            .scopes()
            .iter()
            .all(|scope| scopes.contains(scope))
    }

    /// Promises that the handler only says what it would do while [`DryRun`] is in the shared state.
    #[must_use]
    pub fn with_dry_run(self) -> Self {
        Self {
            has_dry_run: true,
            ..self
        }
    }
}

/// Search then goes by the tool's name and description.
impl From<RawTool> for Offer {
    fn from(tool: RawTool) -> Self {
        let heading = Heading::of(tool.entry());
        Self::new(tool, heading.into())
    }
}

impl Group {
    pub(super) fn offers(&self) -> impl Iterator<Item = &Offer> {
        self.written.iter().chain(&self.imported)
    }
}

/// The scopes without which a caller could use none of `offers`. `None` if there are no offers.
pub(super) fn shared_scopes<'a>(offers: impl Iterator<Item = &'a Offer>) -> Option<Vec<String>> {
    let of_each = offers.map(|offer| offer.tool.entry().scopes().to_vec());
    of_each.reduce(|mut shared, scopes| {
        shared.retain(|scope| scopes.contains(scope));
        shared
    })
}
