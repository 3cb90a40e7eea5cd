//! Waiting for files to be saved. `dev` and the sources of tools both do this.

use std::path::Path;
use std::time::Duration;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::mpsc;
use tokio::time::timeout;

/// One save is several events, and "save all" is several files.
const QUIET: Duration = Duration::from_millis(25);
/// A folder that is written all the time never falls quiet.
const LONGEST_SAVE: Duration = Duration::from_millis(500);

/// Reads are left out, or loading a file would count as a change to it. Linux can also report a write
/// only when its file is closed, so that a log in the same folder does not wake us for each line.
const EVENTS: EventKindMask = if cfg!(target_os = "linux") {
    EventKindMask::CORE
        .difference(EventKindMask::MODIFY_DATA)
        .union(EventKindMask::ACCESS_CLOSE)
} else {
    EventKindMask::CORE
};

pub(crate) struct Watcher {
    watcher: RecommendedWatcher,
    events: mpsc::UnboundedReceiver<notify::Result<Event>>,
    /// Kept here so that a wait which is cut short loses no change.
    has_changed: bool,
}

impl Watcher {
    pub(crate) fn new() -> notify::Result<Self> {
        let (sender, events) = mpsc::unbounded_channel();
        let watcher = RecommendedWatcher::new(
            move |event| drop(sender.send(event)),
            Config::default().with_event_kinds(EVENTS),
        )?;
        Ok(Self {
            watcher,
            events,
            has_changed: false,
        })
    }

    /// Watches a folder with all that is below it, or a file, which need not exist yet.
    pub(crate) fn watch(&mut self, path: &Path) -> notify::Result<()> {
        match path.parent() {
            _ if path.is_dir() => self.watcher.watch(path, RecursiveMode::Recursive),
            // Editors save by replacing a file, which would end a watch on the file itself.
            Some(folder) if folder.is_dir() => {
                self.watcher.watch(folder, RecursiveMode::NonRecursive)
            }
            _ => Ok(()),
        }
    }

    /// Waits until a path that `matters` has changed, and the writing has stopped.
    pub(crate) async fn changed(&mut self, matters: impl Fn(&Path) -> bool) {
        if !self.has_changed {
            self.next_change(&matters).await;
            self.has_changed = true;
        }
        let settled = async { while timeout(QUIET, self.next_change(&matters)).await.is_ok() {} };
        let _ = timeout(LONGEST_SAVE, settled).await;
        self.has_changed = false;
    }

    async fn next_change(&mut self, matters: &impl Fn(&Path) -> bool) {
        while let Some(event) = self.events.recv().await {
            // After an error or an overflow, anything may have changed.
            if event.map_or(true, |event| {
                event.need_rescan() || event.paths.iter().any(|it| matters(it))
            }) {
                return;
            }
        }
        std::future::pending().await
    }
}
