//! The tools, prompts and resources that the server offers now, and notifications when they change.

mod filling;
mod filter;
mod instructions;
mod restrictions;
mod snapshot;

use std::sync::{Arc, Mutex, PoisonError};

use arc_swap::{ArcSwap, Guard};
use tokio::sync::broadcast;

pub use self::filter::Pattern;
pub(crate) use self::filter::ToolFilter;
pub use self::instructions::Introduction;
pub use self::restrictions::Restriction;
pub(crate) use self::snapshot::{List, Snapshot};
use crate::error::{Error, Result};
use crate::handler::jobs::{WAIT_FOR_JOB, wait_for_job};
use crate::handler::{Caller, Entry, Kind};

/// A stream that falls further behind than this is told that everything has changed.
const CHANGES_KEPT: usize = 256;

/// The tools, prompts and resources of a server. Changing it tells the connected clients.
///
/// Get it from [`Server::catalog`](crate::Server::catalog), or in a handler from
/// `context.state::<Catalog>()`. Clones share one catalog.
#[derive(Clone)]
pub struct Catalog(Arc<Shared>);

struct Shared {
    current: ArcSwap<Snapshot>,
    /// Writers take turns; readers never wait.
    writing: Mutex<()>,
    changes: broadcast::Sender<Change>,
    filter: ToolFilter,
    introduction: ArcSwap<Introduction>,
    filling: filling::Filling,
    restrictions: ArcSwap<Vec<Restriction>>,
}

#[derive(Debug, Clone)]
pub(crate) enum Change {
    List(Kind),
    Resource(Arc<str>),
}

impl Catalog {
    pub(crate) fn new(filter: ToolFilter) -> Self {
        let changes = broadcast::Sender::new(CHANGES_KEPT);
        Self(Arc::new(Shared {
            current: ArcSwap::default(),
            writing: Mutex::default(),
            changes,
            filter,
            introduction: ArcSwap::default(),
            filling: Default::default(),
            restrictions: ArcSwap::default(),
        }))
    }

    /// Adds a [`RawTool`](crate::RawTool) or an [`Entry`].
    ///
    /// # Errors
    /// If its name is illegal or taken, or it has no description or a bad schema.
    pub fn add(&self, entry: impl Into<Entry>) -> Result<()> {
        self.edit(|_| false, vec![entry.into()]).map(drop)
    }

    /// Removes the entry of that kind and name, and says whether there was one. Calls that are
    /// running finish.
    pub fn remove(&self, kind: Kind, name: &str) -> bool {
        self.edit(|entry| entry.kind == kind && entry.name == name, Vec::new())
            .unwrap_or(false)
    }

    /// Removes the tools named `old` and adds `new`, as one change.
    ///
    /// # Errors
    /// As [`add`](Self::add); nothing has changed then.
    pub fn replace(&self, old: &[impl AsRef<str>], new: Vec<impl Into<Entry>>) -> Result<()> {
        let old: std::collections::HashSet<_> = old.iter().map(AsRef::as_ref).collect();
        let is_old = |entry: &Entry| entry.kind == Kind::Tool && old.contains(entry.name.as_str());
        self.replace_where(is_old, new.into_iter().map(Into::into).collect())
    }

    /// As [`replace`](Self::replace), for entries of any kind.
    ///
    /// # Errors
    /// As [`add`](Self::add); nothing has changed then.
    pub fn replace_where(&self, is_old: impl Fn(&Entry) -> bool, new: Vec<Entry>) -> Result<()> {
        self.edit(is_old, new).map(drop)
    }

    /// [`resource_changed`](Self::resource_changed) for an entry to keep. With a whole `Catalog` in
    /// it, neither would ever be dropped.
    pub fn resource_announcer(&self) -> Arc<dyn Fn(&str) + Send + Sync> {
        let changes = self.0.changes.clone();
        Arc::new(move |uri| _ = changes.send(Change::Resource(uri.into())))
    }

    /// Tells the clients that watch the resource at `uri` to read it again.
    pub fn resource_changed(&self, uri: &str) {
        self.announce(Change::Resource(uri.into()));
    }

    /// The number of tools that `tools/list` shows to `caller`.
    pub fn tool_count(&self, caller: &Caller) -> usize {
        self.snapshot().listed(List::Tools, caller).count()
    }

    /// Their names.
    pub fn tool_names(&self, caller: &Caller) -> Vec<String> {
        (self.snapshot().listed(List::Tools, caller))
            .map(|tool| tool.name.clone())
            .collect()
    }

    /// Whether the tool is served and `caller` may call it.
    pub fn allows(&self, name: &str, caller: &Caller) -> bool {
        self.snapshot()
            .find(Kind::Tool, name)
            .is_some_and(|tool| caller.has_scopes(&tool.scopes))
    }

    /// The size in bytes of the tool list that `caller` sees.
    pub fn menu_bytes(&self, caller: &Caller) -> usize {
        self.snapshot().menu(List::Tools, caller).json.len()
    }

    /// The tool of that name, whether it is listed or not.
    pub fn tool(&self, name: &str) -> Option<Arc<Entry>> {
        self.snapshot().find(Kind::Tool, name).cloned()
    }

    /// Every tool, prompt and resource, whoever may see it.
    pub fn entries(&self) -> Vec<Arc<Entry>> {
        self.snapshot().entries().cloned().collect()
    }

    /// Whether `MCP_TOOLS` and `MCP_EXCLUDE_TOOLS` let a tool of that name be served.
    pub fn admits(&self, name: &str) -> bool {
        self.0.filter.admits(name, false)
    }

    pub(crate) fn snapshot(&self) -> Guard<Arc<Snapshot>> {
        self.0.current.load()
    }

    pub(crate) fn changes(&self) -> broadcast::Receiver<Change> {
        self.0.changes.subscribe()
    }

    pub(crate) fn filter(&self) -> &ToolFilter {
        &self.0.filter
    }

    fn announce(&self, change: Change) {
        // An error only means that nobody is listening.
        let _ = self.0.changes.send(change);
    }

    /// Lists `wait_for_job` while some tool is long-running. After that it stays callable, for the jobs
    /// that are left.
    fn offer_waiting(&self, entries: &mut Vec<Arc<Entry>>) -> Result<()> {
        let (is_needed, before) = (entries.iter().any(|it| it.is_long_running), entries.len());
        entries.retain(|entry| !(entry.is_gateway && entry.name == WAIT_FOR_JOB));
        if is_needed || entries.len() < before {
            let mut tool = Entry {
                is_listed: is_needed,
                ..wait_for_job()
            };
            tool.vet().map_err(Error::unexpected)?;
            entries.extend(self.0.filter.admits_entry(&tool).then(|| tool.into()));
        }
        Ok(())
    }

    /// Says whether anything changed.
    fn edit(&self, is_removed: impl Fn(&Entry) -> bool, mut added: Vec<Entry>) -> Result<bool> {
        for entry in &mut added {
            entry
                .vet()
                .map_err(|fault| Error::refuse(format!("{} {fault}", snapshot::describe(entry))))?;
        }
        added.retain(|entry| self.0.filter.admits_entry(entry));

        let _turn = self
            .0
            .writing
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let before = self.0.current.load_full();
        let (removed, kept): (Vec<_>, Vec<_>) =
            before.entries().cloned().partition(|it| is_removed(it));
        // Search can find other tools than before even if their listings are the same.
        let is_touched = |kind| {
            let [old, new] = [
                removed.iter().map(Arc::as_ref).collect(),
                Vec::from_iter(&added),
            ]
            .map(|entries: Vec<&Entry>| {
                let of_kind = entries.into_iter().filter(|entry| entry.kind == kind);
                of_kind
                    .map(|it| {
                        (
                            &it.name,
                            &it.listing,
                            &it.scopes[..it.scopes.len() - it.added_scopes],
                        )
                    })
                    .collect::<std::collections::BTreeSet<_>>()
            });
            old != new || (kind == Kind::Tool && !old.is_empty())
        };
        let changed: Vec<_> = Kind::ALL
            .into_iter()
            .filter(|kind| is_touched(*kind))
            .collect();
        let mut entries: Vec<_> = kept
            .into_iter()
            .chain(added.into_iter().map(Arc::new))
            .collect();
        self.offer_waiting(&mut entries)?;
        let restrictions = self.0.restrictions.load();
        let after = Snapshot::new(
            entries
                .into_iter()
                .map(|entry| restrictions::apply(entry, &restrictions)),
        )?;
        self.0.current.store(Arc::new(after));
        changed
            .iter()
            .for_each(|kind| self.announce(Change::List(*kind)));
        Ok(!changed.is_empty())
    }
}
