//! Putting the APIs' tools into the catalog, and again whenever one of their files is saved.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::Settings;
use super::menu::Menu;
use super::sources::Sources;
use crate::Result;
use crate::catalog::Catalog;

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(100);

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
    if watch && !reloader.sources.is_empty() {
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
