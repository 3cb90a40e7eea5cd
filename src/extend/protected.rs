//! The files and folders that the file tools must leave alone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

/// Optional parts add to it and the file sandbox obeys it. It is in the shared state, and only ever
/// grows.
#[derive(Debug, Clone, Default)]
pub struct Protected(Arc<RwLock<Paths>>);

#[derive(Debug, Default)]
struct Paths {
    folders: BTreeSet<PathBuf>,
    files: BTreeSet<PathBuf>,
}

impl Protected {
    /// Adds folders, by their absolute paths, that no tool may write in, since that would turn writing
    /// into running.
    pub fn add(&self, folders: impl IntoIterator<Item = PathBuf>) {
        self.0
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .folders
            .extend(folders);
    }

    /// All that were added.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .folders
            .iter()
            .cloned()
            .collect()
    }

    /// Adds a file that no tool may read or write.
    pub fn hide(&self, file: &Path) {
        let in_real_folder = std::path::absolute(file)
            .ok()
            .and_then(|it| Some(it.parent()?.canonicalize().ok()?.join(it.file_name()?)));
        let spellings = in_real_folder.into_iter().chain(file.canonicalize().ok());
        self.0
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .files
            .extend(spellings);
    }

    /// Whether `is_it` holds for any hidden file.
    pub fn hides(&self, is_it: impl Fn(&Path) -> bool) -> bool {
        self.0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .files
            .iter()
            .any(|file| is_it(file))
    }
}
