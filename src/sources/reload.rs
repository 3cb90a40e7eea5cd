//! Putting the sources' tools into the catalog, and again whenever a file is saved, a source says
//! that it has changed, or one that was down comes up.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::files::Files;
use super::keys::{self, Keys};
use super::loader::{Loader, Notifier};
use super::others::Others;
use super::restrictions::Restrictions;
use super::settings::{MenuMode, Settings};
use super::source::Group;
use super::status::{self, Status};
use super::tables::{AnySource, read_config};
use super::{introduction, menu, search};
use crate::extend::Protected;
use crate::watch::Watcher;
use crate::{Catalog, Entry, Kind, StartError, State};

/// How long one slow table may keep the others from being served.
const START_UP_PATIENCE: Duration = Duration::from_secs(5);
/// How long a command such as `list` waits for tools that are on their way.
const COMMAND_PATIENCE: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// As much as a main thread has, since descriptions nest deeply.
const STACK_BYTES: usize = 8 << 20;

/// The sources of one server. Their thread ends when this is dropped.
pub(crate) struct Running {
    /// Their state at start-up.
    pub status: Status,
    pub keys: Arc<Keys>,
    _alive: oneshot::Sender<()>,
}

struct Reloader {
    settings: Settings,
    sources: Vec<Box<dyn AnySource>>,
    loader: Loader,
    outages: usize,
    others: Others,
    keys: Arc<Keys>,
    restrictions: Restrictions,
    kept: Vec<Arc<dyn std::any::Any + Send + Sync>>,
    /// Until when clients wait for tools that are on their way.
    filled_by: Instant,
    /// The text that the config file has for the model.
    instructions: Option<String>,
}

/// Adds the tools of `sources` to the catalog, and keeps them current if `follows_changes`. Gives
/// `None` if nothing is configured.
pub(crate) async fn start(
    settings: &Settings,
    sources: Vec<Box<dyn AnySource>>,
    state: &State,
    follows_changes: bool,
) -> Result<Option<Running>, StartError> {
    if settings.config.is_none() && !sources.iter().any(|source| source.has_settings()) {
        return Ok(None);
    }
    let may_have_several = follows_changes && settings.config.is_some();
    let keys = Keys::new();
    let mut reloader = Reloader {
        settings: settings.clone(),
        sources,
        loader: Loader {
            catalog: state.get::<Catalog>()?.clone(),
            protected: state.get::<Protected>()?.clone(),
            files: Files::default(),
            notifier: Notifier::default(),
            folder: PathBuf::new(),
            taken: HashSet::new(),
            is_retry: false,
            patience: may_have_several.then_some(START_UP_PATIENCE),
            served: Vec::new(),
        },
        outages: 0,
        others: Others::default(),
        keys: keys.clone(),
        restrictions: Restrictions::default(),
        kept: Vec::new(),
        filled_by: Instant::now(),
        instructions: None,
    };
    let ((started, status), (_alive, dropped)) = (oneshot::channel(), oneshot::channel());
    // A dedicated thread works under any runtime, and a reload on it delays no call.
    let run = move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        tokio::task::LocalSet::new().block_on(&runtime, async {
            let status = reloader.load_first(follows_changes).await;
            if status.is_ok() && follows_changes {
                let (catalog, filled_by) = (reloader.loader.catalog.clone(), reloader.filled_by);
                tokio::task::spawn_local(async move {
                    tokio::time::sleep_until(filled_by).await;
                    catalog.set_filling(false);
                });
                tokio::task::spawn_local(reloader.follow());
            }
            let _ = (started.send(status), dropped.await);
        });
        std::io::Result::Ok(())
    };
    let thread = std::thread::Builder::new()
        .name("sources".into())
        .stack_size(STACK_BYTES);
    thread.spawn(run).map_err(StartError::new)?;
    let status = (status.await)
        .map_err(|_| StartError::new("a source of tools failed as it loaded; see the log"))??;
    Ok(Some(Running {
        status,
        keys,
        _alive,
    }))
}

impl Reloader {
    async fn load_first(&mut self, follows_changes: bool) -> Result<Status, StartError> {
        let is_all_down = |groups: &[Group]| {
            !groups.is_empty()
                && (groups.iter()).all(|it| it.outage.is_some() && it.offers().next().is_none())
        };
        let mut loaded = self.load().await?;
        if self.loader.patience.take().is_some() && is_all_down(&loaded.0) {
            loaded = self.load().await?;
        }
        if is_all_down(&loaded.0) {
            let outages: Vec<_> = loaded.0.into_iter().filter_map(|it| it.outage).collect();
            return Err(StartError::new(outages.join("\n")));
        }
        if follows_changes {
            self.filled_by = Instant::now() + START_UP_PATIENCE;
            return self.serve(loaded);
        }
        let (deadline, changed) = (
            Instant::now() + COMMAND_PATIENCE,
            self.loader.notifier.clone(),
        );
        self.loader.is_retry = true;
        while loaded.0.iter().any(|it| it.is_pending)
            && tokio::time::timeout_at(deadline, changed.wanted.notified())
                .await
                .is_ok()
        {
            loaded = self.load().await?;
        }
        for group in loaded.0.iter_mut().filter(|it| it.is_pending) {
            group.faults.push(format!(
                "the tools of {}, which did not come within {COMMAND_PATIENCE:?}",
                group.title
            ));
        }
        self.serve(loaded)
    }

    async fn load(&mut self) -> Result<(Vec<Group>, MenuMode), StartError> {
        self.loader.files.refresh();
        self.loader.taken.clear();
        let file = read_config(&self.settings, &self.sources, &mut self.loader.files)?;
        // Taking a right away must not wait for a slow table, nor fail with a broken one.
        self.keys.replace(keys::read(file.as_ref())?);
        self.restrictions
            .tighten(file.as_ref(), &self.loader.catalog)?;
        let mode_in_file = file.as_ref().map(|file| file.get("menu")).transpose()?;
        self.instructions = file
            .as_ref()
            .map(|file| file.get("instructions"))
            .transpose()?
            .flatten();
        let mut groups = Vec::new();
        for source in &mut self.sources {
            groups.extend(source.load_all(file.as_ref(), &mut self.loader).await?);
        }
        Ok((
            groups,
            self.settings
                .menu
                .or(mode_in_file.flatten())
                .unwrap_or_default(),
        ))
    }

    fn serve(&mut self, (mut groups, mode): (Vec<Group>, MenuMode)) -> Result<Status, StartError> {
        let (others, mut entries) = self.others.gather(&mut groups, &self.loader.catalog);
        let mut status = Status::of(&groups);
        let mut introduction = introduction::of(&groups);
        let built_in =
            self.loader.catalog.entries().into_iter().filter(|entry| {
                entry.kind() == Kind::Tool && self.loader.is_built_in(entry.name())
            });
        let tools;
        (tools, status.unlisted) = menu::arrange(&mut groups, &built_in.collect::<Vec<_>>(), mode);
        if status.unlisted > 0 {
            introduction
                .lines
                .push((search::HOW_TO_SEARCH.to_owned(), Vec::new()));
        }
        let mut names: Vec<_> = tools
            .iter()
            .map(|tool| tool.entry().name().to_owned())
            .collect();
        entries.extend(tools.into_iter().map(Entry::from));
        let is_old = |entry: &Entry| match entry.kind() {
            Kind::Tool => self.loader.has_served(entry.name()),
            _ => self.others.has(entry),
        };
        self.loader.catalog.replace_where(is_old, entries)?;
        self.others = others;
        let is_pending = groups.iter().any(|it| it.is_pending);
        for fault in self.restrictions.settle(&self.loader.catalog, is_pending) {
            status.add_fault(&fault);
        }
        self.kept = groups.iter().filter_map(|it| it.kept.clone()).collect();
        names.sort();
        introduction.replacement = self.instructions.take();
        self.loader.catalog.introduce(introduction);
        let is_filling = is_pending && Instant::now() < self.filled_by;
        self.loader.catalog.set_filling(is_filling);
        self.loader.notifier.done.notify_waiters();
        groups.iter().for_each(status::log);
        (self.loader.served, self.outages) = (names, status.outages);
        Ok(status)
    }

    async fn follow(mut self) {
        if let Err(error) = self.follow_until_failure().await {
            tracing::warn!("Saved changes will need a restart: {error}");
        }
    }

    async fn follow_until_failure(&mut self) -> notify::Result<()> {
        let (mut watcher, mut pause) = (Watcher::new()?, FIRST_RETRY);
        loop {
            let Loader {
                files, notifier, ..
            } = &self.loader;
            files.paths().try_for_each(|path| watcher.watch(path))?;
            let saved = async {
                // Checking first catches a save made before the watcher started. Any event in a
                // folder counts, since a deploy may swap a symlink that leads to the file.
                while !files.have_changed() {
                    watcher.changed(|_| true).await;
                }
            };
            let (is_retry, is_news) = tokio::select! {
                () = saved => (false, false),
                () = notifier.wanted.notified() => (false, true),
                () = tokio::time::sleep(pause), if self.outages > 0 => (true, false),
            };
            pause = if is_retry {
                LONGEST_RETRY.min(pause * 2)
            } else {
                FIRST_RETRY
            };
            if let Err(error) = self.reload(is_retry, is_news).await {
                tracing::error!("Keeping the previous tools: {error}");
            }
        }
    }

    /// A retry that fixes nothing leaves the tools unchanged, so clients are not notified.
    async fn reload(&mut self, is_retry: bool, is_news: bool) -> Result<(), StartError> {
        self.loader.is_retry = is_retry || (is_news && !self.loader.files.have_changed());
        let has_changed = !is_retry || self.loader.files.have_changed();
        let loaded = self.load().await?;
        if has_changed || loaded.0.iter().filter(|it| it.outage.is_some()).count() < self.outages {
            self.serve(loaded)?;
        }
        Ok(())
    }
}
