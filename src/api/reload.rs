//! Putting the APIs' tools into the catalog, and again whenever one of their files is saved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::Settings;
use super::menu::Menu;
use crate::Result;
use crate::catalog::Catalog;

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(100);

/// The files that were read, each as it was just before.
#[derive(Default)]
pub(super) struct Sources(BTreeMap<PathBuf, Option<Stamp>>);

#[derive(PartialEq)]
struct Stamp {
    real_path: PathBuf,
    modified: SystemTime,
    size: u64,
}

struct Reloader {
    settings: Settings,
    catalog: Catalog,
    names: Vec<String>,
    sources: Sources,
}

/// Adds the tools that `settings` name to `catalog`. With `watch`, a local task keeps them current.
pub(crate) async fn mount(settings: &Settings, catalog: &Catalog, watch: bool) -> Result<()> {
    let mut reloader = Reloader {
        settings: settings.clone(),
        catalog: catalog.clone(),
        names: Vec::new(),
        sources: Sources::default(),
    };
    reloader.load().await?;
    if watch && !reloader.sources.0.is_empty() {
        tokio::task::spawn_local(async move {
            if let Err(error) = reloader.follow().await {
                tracing::warn!("Saved changes to the APIs will need a restart: {error}");
            }
        });
    }
    Ok(())
}

impl Reloader {
    async fn load(&mut self) -> Result<()> {
        self.sources.refresh();
        let Some(menu) = self.settings.load(&mut self.sources).await? else {
            return Ok(());
        };
        self.catalog.replace(&self.names, menu.tools())?;
        self.names = menu.names();
        log(&menu);
        Ok(())
    }

    async fn follow(mut self) -> notify::Result<()> {
        let touched = Arc::new(Notify::new());
        let signal = Arc::clone(&touched);
        let mut watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if !event.is_ok_and(|event| event.kind.is_access()) {
                    signal.notify_one();
                }
            })?;
        loop {
            self.sources.watch(&mut watcher)?;
            // Looking first catches a save that came before the watch did.
            while !self.sources.have_changed() {
                touched.notified().await;
                tokio::time::sleep(SETTLE).await;
            }
            if let Err(error) = self.load().await {
                tracing::error!("Keeping the previous tools: {error}");
            }
        }
    }
}

fn log(menu: &Menu) {
    for api in &menu.apis {
        tracing::info!("Operations of {}: {}", api.title(), api.tally());
        for skipped in &api.skipped {
            tracing::warn!("Skipped {}: {}", skipped.endpoint, skipped.reason);
        }
        let mut broken = api
            .document
            .iter()
            .flat_map(|document| document.broken_references());
        if let Some(first) = broken.next() {
            tracing::warn!(
                "In {}, {first}; `toolrack check` lists every such reference",
                api.title()
            );
        }
    }
}

impl Sources {
    pub fn note(&mut self, path: &Path) {
        // A pipe cannot be read twice.
        if path.is_file() || !path.exists() {
            self.0.insert(
                std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
                stamp(path),
            );
        }
    }

    /// Files stay known after a failed load, which may have stopped before it came to them.
    fn refresh(&mut self) {
        self.0
            .iter_mut()
            .for_each(|(path, known)| *known = stamp(path));
    }

    fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, known)| stamp(path) != *known)
    }

    /// Folders are watched, since an editor or a deploy replaces a file rather than writing to it.
    fn watch(&self, watcher: &mut RecommendedWatcher) -> notify::Result<()> {
        let real = self.0.values().flatten().map(|stamp| &stamp.real_path);
        let folders: BTreeSet<_> = self
            .0
            .keys()
            .chain(real)
            .filter_map(|path| path.parent())
            .collect();
        let mut existing = folders.into_iter().filter(|folder| folder.is_dir());
        existing.try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive))
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok()?;
    Some(Stamp {
        real_path: path.canonicalize().ok()?,
        modified: metadata.modified().ok()?,
        size: metadata.len(),
    })
}
