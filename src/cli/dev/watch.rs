//! Notices when the code changes. Nothing else is watched, so a tool's own writes start no build.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::cli::Result;
use crate::watch::Watcher;

pub(super) struct Sources {
    watcher: Watcher,
    /// Files, and folders with all that is in them.
    roots: BTreeSet<PathBuf>,
}

impl Sources {
    pub(super) fn new() -> Result<Self> {
        Ok(Self {
            watcher: Watcher::new()?,
            roots: BTreeSet::new(),
        })
    }

    /// Adds those of `paths` that exist and are not watched yet.
    pub(super) fn watch(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        for path in paths
            .into_iter()
            .filter_map(|path| path.canonicalize().ok())
        {
            if !covers(&self.roots, &path) {
                (self.watcher.watch(&path))
                    .map_err(|error| format!("cannot watch {}: {error}", path.display()))?;
                self.roots.insert(path);
            }
        }
        Ok(())
    }

    /// Waits for a change, which may have happened during the last build.
    pub(super) async fn changed(&mut self) {
        let is_code = |path: &Path| covers(&self.roots, path) && !is_scratch(path);
        self.watcher.changed(is_code).await;
    }
}

fn covers(roots: &BTreeSet<PathBuf>, path: &Path) -> bool {
    path.ancestors().any(|root| roots.contains(root))
}

/// The swap, lock and backup files of editors.
fn is_scratch(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#']) || name.ends_with('~')
}
