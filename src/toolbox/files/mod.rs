//! The file sandbox: one folder, accessed only through its handle, with credential files blocked.
//!
//! A tool gets the server's sandbox with `ctx.state::<Workspace>()`. Its methods block, so call
//! them in [`Workspace::run`].

mod blocks;
mod deny;
mod diff;
mod draft;
mod edit;
mod fault;
mod format;
mod image;
mod line_ends;
mod list;
mod lock;
mod look_alike;
mod mismatch;
mod own_config;
mod paging;
mod pattern;
mod query;
mod read;
mod rearrange;
mod recent;
mod resolve;
mod search;
mod settings;
mod sight;
mod spelling;
mod walk;
mod write;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub use edit::Edit;
use fault::Fault;
pub use list::{Entry, Kind};
pub use query::Query;
use recent::Recent;
use resolve::Root;
pub use search::{Found, Match};
pub use settings::Settings;
pub use write::Written;

use crate::{Context, Error, Result, Stop};

/// Work on a file up to this size is too quick to be worth waiting for a free core.
const SMALL_FILE_BYTES: u64 = 256 << 10;
/// Threads are limited because each keeps its own memory for the allocation sizes that it has used.
const MAX_THREADS: usize = 16;

/// A folder that tools may work in. Cheap to clone.
///
/// Paths are relative to the root, or absolute and inside it. Every error is written for the
/// tool's caller, so pass it on with `?`.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The root, or why there is none.
    root: Arc<Result<Root, String>>,
    allow_write: bool,
    max_file_bytes: u64,
    own_config: Option<Arc<Path>>,
    config_name: Option<&'static str>,
    programs: crate::extend::Protected,
    recent: Arc<Recent>,
    threads: Arc<Semaphore>,
}

impl Workspace {
    /// Opens the root that `settings` name.
    ///
    /// With no root named, the current directory serves, unless it is `/`, holds the home
    /// directory, or the server `listens_publicly`. Then the workspace is off, and each method
    /// says why. The file `own_config` cannot be written.
    ///
    /// # Errors
    /// The root cannot be opened, or a deny pattern is malformed.
    pub fn open(
        settings: &Settings,
        listens_publicly: bool,
        own_config: Option<&Path>,
    ) -> Result<Self> {
        if settings.max_file_bytes == 0 {
            return Err(Error::refuse("MCP_MAX_FILE_BYTES must be at least 1"));
        }
        let chosen: Result<PathBuf, String> = match &settings.workspace_root {
            Some(given) => Ok(settings::expand_home(given)),
            None => settings::default_root(listens_publicly),
        };
        let root = match chosen {
            Ok(path) => Ok(Root::open(&path, &settings.deny_paths)?),
            Err(why) => Err(why),
        };
        let workspace = Self {
            root: Arc::new(root),
            allow_write: settings.allow_write,
            max_file_bytes: settings.max_file_bytes,
            own_config: own_config
                .map(std::path::absolute)
                .transpose()?
                .map(Arc::from),
            config_name: None,
            programs: Default::default(),
            recent: Arc::new(Recent::new()),
            threads: Semaphore::new(MAX_THREADS).into(),
        };
        if let Ok(root) = &*workspace.root {
            workspace.sweep(&root.dir, Path::new(""));
        }
        Ok(workspace)
    }

    /// Also keeps these folders from being written in, and these files from being reached.
    #[must_use]
    pub fn protecting(self, programs: crate::extend::Protected) -> Self {
        if let Ok(root) = &*self.root {
            root.deny.protected.get_or_init(|| programs.clone());
        }
        Self { programs, ..self }
    }

    /// Also keeps every file of this name from being written, since it could configure a later start.
    #[must_use]
    pub fn protecting_name(self, lower_case_name: &'static str) -> Self {
        Self {
            config_name: Some(lower_case_name),
            ..self
        }
    }

    /// Runs `work` with the server's workspace, on one of a few threads that all file work shares.
    ///
    /// # Errors
    /// Those of `work`.
    pub async fn run<T: Send + 'static>(
        context: &Context,
        work: impl FnOnce(&Self, &Stop) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let workspace = context.state::<Self>()?.clone();
        let thread = workspace.threads.clone().acquire_owned().await?;
        let work = move |stop: &Stop| {
            let _thread = thread;
            work(&workspace, stop)
        };
        context.blocking(work).await
    }

    /// The root as an absolute path with links resolved.
    ///
    /// # Errors
    /// The workspace is off; the message says how to turn it on.
    pub fn root(&self) -> Result<&Path> {
        Ok(&self.opened()?.real)
    }

    /// The size of the largest file that is read in pages or searched.
    pub fn max_file_bytes(&self) -> u64 {
        self.max_file_bytes
    }

    /// The size of the largest file that is written, edited or read whole, which takes memory.
    pub fn max_whole_bytes(&self) -> u64 {
        match self.max_file_bytes {
            settings::DEFAULT_MAX_FILE_BYTES => settings::DEFAULT_MAX_WHOLE_BYTES,
            chosen => chosen,
        }
    }

    /// Succeeds when files can be read.
    ///
    /// # Errors
    /// The workspace is off; the message says how to turn it on.
    pub fn check_readable(&self) -> Result<()> {
        self.opened().map(drop)
    }

    /// Succeeds when files can be written.
    ///
    /// # Errors
    /// Writing or the whole workspace is off; the message says how to turn it on.
    pub fn check_writable(&self) -> Result<()> {
        self.check_readable()?;
        if !self.allow_write {
            return Err(Error::refuse(
                "Writing is off. Set MCP_ALLOW_WRITE=true to turn it on.",
            ));
        }
        Ok(())
    }

    fn opened(&self) -> Result<&Root> {
        self.root.as_ref().as_ref().map_err(|why| {
            Error::refuse(format!(
                "The file tools are off: {why}. Set MCP_WORKSPACE_ROOT to a folder to turn them on."
            ))
        })
    }

    /// Resolves `path`, acts on it, and turns any failure into a message for the caller.
    fn at<'a, T>(
        &'a self,
        path: &Path,
        act: impl FnOnce(&'a Root, &Path) -> Result<T, Fault>,
    ) -> Result<T> {
        self.reach(path, Root::resolve, act)
    }

    /// As [`at`](Self::at), but a link at the end of `path` is not followed.
    fn at_entry<'a, T>(
        &'a self,
        path: &Path,
        act: impl FnOnce(&'a Root, &Path) -> Result<T, Fault>,
    ) -> Result<T> {
        self.reach(path, Root::resolve_entry, act)
    }

    /// Every access to a caller's path goes through here.
    fn reach<'a, T>(
        &'a self,
        path: &Path,
        resolve: fn(&Root, &Path) -> Result<PathBuf, Fault>,
        act: impl FnOnce(&'a Root, &Path) -> Result<T, Fault>,
    ) -> Result<T> {
        let root = self.opened()?;
        let outcome = root
            .expand(path)
            .and_then(|path| resolve(root, &path))
            .and_then(|resolved| {
                act(root, &resolved).map_err(|fault| match &fault {
                    Fault::Io(error) if error.kind() == ErrorKind::NotFound => {
                        look_alike::not_found(root, &resolved).unwrap_or(fault)
                    }
                    _ => fault,
                })
            });
        outcome.map_err(|fault| fault.explain(path, &root.real))
    }
}

/// Work on a large file waits for a free core, so that many calls at once need no more memory than
/// a few. Call this before taking a folder's lock, or the two could deadlock.
fn turn_for(length: u64, stop: &Stop) -> Result<Option<OwnedSemaphorePermit>, Fault> {
    Ok(if length > SMALL_FILE_BYTES {
        stop.turn()?
    } else {
        None
    })
}
