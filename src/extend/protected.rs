//! The folders whose files the server runs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

/// Folders that no tool may write in, since that would turn writing into running. Sources of tools
/// add to it and the file sandbox obeys it. It is in the shared state, and only ever grows.
#[derive(Debug, Clone, Default)]
pub struct Protected(Arc<RwLock<BTreeSet<PathBuf>>>);

impl Protected {
    /// Adds folders, by their absolute paths.
    pub fn add(&self, folders: impl IntoIterator<Item = PathBuf>) {
        self.0
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(folders);
    }

    /// All that were added.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .cloned()
            .collect()
    }
}
