//! The context that a source gets while it loads.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::files::Files;
use super::search::TOOL_NAMES;
use crate::Catalog;
use crate::extend::{Protected, names};

/// The context that a [`Source`](super::Source) gets while it loads one table.
pub struct Loader {
    pub(super) catalog: Catalog,
    pub(super) protected: Protected,
    pub(super) files: Files,
    pub(super) notifier: Notifier,
    pub(super) folder: PathBuf,
    pub(super) taken: HashSet<String>,
    /// The tools that the last load put into the catalog, sorted.
    pub(super) served: Vec<String>,
    pub(super) is_retry: bool,
    pub(super) patience: Option<Duration>,
}

/// Lets a source say that its tools have changed for a reason other than a saved file.
#[derive(Clone, Default)]
pub struct Notifier {
    pub(super) wanted: Arc<Notify>,
    pub(super) done: Arc<Notify>,
}

impl Notifier {
    /// Reloads every table.
    pub fn changed(&self) {
        self.wanted.notify_one();
    }

    /// As [`changed`](Self::changed), and waits for the end of a reload. A command that ends after one
    /// call never reloads, so give this a time limit.
    pub async fn reload(&self) {
        let done = self.done.notified();
        self.changed();
        done.await;
    }
}

impl Loader {
    /// The folder that relative paths in the table start from.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The bytes of a file. Saving it loads the tools again.
    ///
    /// # Errors
    /// Why it cannot be read, without its name.
    pub fn read(&mut self, path: &Path) -> Result<Vec<u8>, String> {
        self.files.read(path)
    }

    /// Loads the tools again when this file changes, or when a file comes into or leaves this folder.
    pub fn depend_on(&mut self, path: &Path) {
        self.files.note(path);
    }

    /// Keeps the file tools from writing in these folders, because programs there are run.
    pub fn protect(&self, folders: impl IntoIterator<Item = PathBuf>) {
        self.protected.add(folders);
    }

    /// Keeps the file tools from reading or writing this file, because it holds a secret.
    pub fn hide(&self, file: &Path) {
        self.protected.hide(file);
    }

    /// Checks that a tool of this table can have the name.
    ///
    /// # Errors
    /// Why it cannot.
    pub fn check_name(&self, name: &str) -> Result<(), String> {
        names::check(name, false)
            .map_err(|rule| format!("{name:?} cannot be a tool's name; {rule}"))?;
        if TOOL_NAMES.contains(&name)
            || name == "wait_for_job"
            || self.is_built_in(name)
            || self.is_taken(name)
        {
            return Err(format!("two tools are named `{name}`; rename one"));
        }
        Ok(())
    }

    /// A handle that the source can keep, to say later that its tools have changed.
    pub fn notifier(&self) -> Notifier {
        self.notifier.clone()
    }

    /// Whether `MCP_TOOLS` and `MCP_EXCLUDE_TOOLS` let a tool of this name be served.
    pub fn is_chosen(&self, name: &str) -> bool {
        self.catalog.admits(name)
    }

    /// Whether an earlier table has a tool of this name.
    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    /// Whether the program itself has a tool of this name.
    pub(super) fn is_built_in(&self, name: &str) -> bool {
        self.catalog.tool(name).is_some() && !self.has_served(name)
    }

    pub(super) fn has_served(&self, name: &str) -> bool {
        self.served
            .binary_search_by(|it| it.as_str().cmp(name))
            .is_ok()
    }

    /// A function that tells clients that the resource at a URI has changed.
    pub fn resource_announcer(&self) -> Arc<dyn Fn(&str) + Send + Sync> {
        self.catalog.resource_announcer()
    }

    /// Whether this load is only for what was [down](super::Group::outage), or for a source that
    /// said it had changed. Any other can then reuse what it already has.
    pub fn is_retry(&self) -> bool {
        self.is_retry
    }

    /// How long to wait for something slow before reporting it as down, if other tables are waiting.
    pub fn patience(&self) -> Option<Duration> {
        self.patience
    }
}
