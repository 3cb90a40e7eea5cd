//! Putting the APIs' tools into the catalog, and again whenever one of their files is saved or a
//! description that was down comes up.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::Settings;
use super::menu::Menu;
use super::report::Report;
use super::sources::Sources;
use crate::catalog::Catalog;
use crate::{Error, Result};

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(100);
/// How long one slow description may keep the other APIs from being served.
const START_UP_PATIENCE: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

struct Reloader {
    settings: Settings,
    catalog: Catalog,
    sources: Sources,
    served: Option<Rc<Menu>>,
}

/// Adds the tools that `settings` name to `catalog`, and gives an account of them if there are any.
/// With `watch`, a local task keeps them current.
pub(crate) async fn mount(
    settings: &Settings,
    catalog: &Catalog,
    watch: bool,
) -> Result<Option<Report>> {
    let mut reloader = Reloader {
        settings: settings.clone(),
        catalog: catalog.clone(),
        sources: Sources::default(),
        served: None,
    };
    let may_have_several = watch && settings.config_file().is_some();
    reloader.sources.patience = may_have_several.then_some(START_UP_PATIENCE);
    let mut menu = reloader.load().await?;
    if reloader.sources.patience.take().is_some() && menu.as_ref().is_some_and(Menu::is_all_down) {
        menu = reloader.load().await?;
    }
    let Some(menu) = menu else {
        return Ok(None);
    };
    if menu.is_all_down() {
        return Err(Error::refuse(menu.outages().collect::<Vec<_>>().join("\n")));
    }
    reloader.serve(menu)?;
    let report = reloader.served.clone().map(Report);
    if watch && !reloader.sources.is_empty() {
        tokio::task::spawn_local(async move {
            if let Err(error) = reloader.follow().await {
                tracing::warn!("Saved changes to the APIs will need a restart: {error}");
            }
        });
    }
    Ok(report)
}

impl Reloader {
    async fn load(&mut self) -> Result<Option<Menu>> {
        self.sources.refresh();
        self.settings
            .load(self.catalog.filter(), &mut self.sources)
            .await
    }

    fn serve(&mut self, menu: Menu) -> Result<()> {
        let old = self.served.as_deref().map(Menu::names).unwrap_or_default();
        self.catalog.replace(&old, menu.tools())?;
        log(&menu);
        self.served = Some(Rc::new(menu));
        Ok(())
    }

    fn outages(&self) -> usize {
        self.served
            .as_ref()
            .map_or(0, |menu| menu.outages().count())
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
        let mut pause = FIRST_RETRY;
        loop {
            self.sources.watch(&mut watcher)?;
            let saved = async {
                // Looking first catches a save that came before the watch did.
                while !self.sources.have_changed() {
                    touched.notified().await;
                    tokio::time::sleep(SETTLE).await;
                }
            };
            let is_retry = tokio::select! {
                () = saved => false,
                () = tokio::time::sleep(pause), if self.outages() > 0 => true,
            };
            pause = if is_retry {
                LONGEST_RETRY.min(pause * 2)
            } else {
                FIRST_RETRY
            };
            if let Err(error) = self.reload(is_retry).await {
                tracing::error!("Keeping the previous tools: {error}");
            }
        }
    }

    /// A retry that mends nothing changes nothing, so clients are not told of it.
    async fn reload(&mut self, is_retry: bool) -> Result<()> {
        self.sources.keeps_downloads = is_retry;
        let is_saved = !is_retry || self.sources.have_changed();
        match self.load().await? {
            Some(menu) if is_saved || menu.outages().count() < self.outages() => self.serve(menu),
            _ => Ok(()),
        }
    }
}

fn log(menu: &Menu) {
    for api in &menu.apis {
        if let Some(outage) = &api.outage {
            tracing::error!(
                "The operations of {} are missing, and will be tried again: {outage}",
                api.name
            );
            continue;
        }
        tracing::info!("Operations of {}: {}", api.title(), api.tally());
        for skipped in &api.skipped {
            tracing::warn!("Skipped {}: {}", skipped.endpoint, skipped.reason);
        }
        for (upstream, operations) in api.destinations() {
            for remark in &upstream.remarks {
                let name = &operations[0].heading.name;
                let others = if operations.len() > 1 {
                    " and others"
                } else {
                    ""
                };
                tracing::warn!("In {}, for {name}{others}: {remark}", api.title());
            }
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
