//! Notices when a source changes. Nothing else is watched, so a tool's own writes start no build.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::{Error, Result};

/// One save is several events, and "save all" is several files.
const QUIET: Duration = Duration::from_millis(25);

pub(super) struct Sources {
    watcher: RecommendedWatcher,
    events: mpsc::UnboundedReceiver<notify::Result<Event>>,
    /// Files, and folders with all that is in them.
    roots: BTreeSet<PathBuf>,
    /// Kept here so that a wait which is cut short loses no change.
    has_changed: bool,
}

impl Sources {
    pub(super) fn new() -> Result<Self> {
        let (sender, events) = mpsc::unbounded_channel();
        let watcher = RecommendedWatcher::new(
            move |event| drop(sender.send(event)),
            // Without reads, or the compiler itself would start the next build.
            Config::default().with_event_kinds(EventKindMask::CORE),
        )?;
        Ok(Self {
            watcher,
            events,
            roots: BTreeSet::new(),
            has_changed: false,
        })
    }

    /// Adds those of `paths` that exist and are not watched yet.
    pub(super) fn watch(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        for path in paths
            .into_iter()
            .filter_map(|path| path.canonicalize().ok())
        {
            if self.covers(&path) {
                continue;
            }
            // Editors save by replacing a file, which would end a watch on the file itself.
            let watched = match path.parent() {
                Some(folder) if path.is_file() => {
                    self.watcher.watch(folder, RecursiveMode::NonRecursive)
                }
                _ => self.watcher.watch(&path, RecursiveMode::Recursive),
            };
            watched.map_err(|error| {
                Error::refuse(format!("cannot watch {}: {error}", path.display()))
            })?;
            self.roots.insert(path);
        }
        Ok(())
    }

    /// Waits for a change, which may have happened during the last build.
    pub(super) async fn changed(&mut self) {
        if !self.has_changed {
            self.next_change().await;
            self.has_changed = true;
        }
        while timeout(QUIET, self.next_change()).await.is_ok() {}
        self.has_changed = false;
    }

    async fn next_change(&mut self) {
        while let Some(event) = self.events.recv().await {
            let is_source = |path: &PathBuf| self.covers(path) && !is_scratch(path);
            // After an error or an overflow, anything may have changed.
            if event.map_or(true, |event| {
                event.need_rescan() || event.paths.iter().any(is_source)
            }) {
                return;
            }
        }
        std::future::pending().await
    }

    fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|root| self.roots.contains(root))
    }
}

/// The swap, lock and backup files of editors.
fn is_scratch(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#']) || name.ends_with('~')
}
