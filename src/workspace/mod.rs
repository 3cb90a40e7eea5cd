//! The file sandbox: one folder, reached only through its handle, with credentials out of reach.
//!
//! A tool gets the server's sandbox with `ctx.state::<Workspace>()`. Its methods block, so clone it
//! into `ctx.blocking`.

mod deny;
mod fault;
mod list;
mod pattern;
mod query;
mod read;
mod resolve;
mod search;
mod settings;
mod spelling;
mod walk;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fault::Fault;
pub use list::{Entry, Kind};
pub use query::Query;
use resolve::Root;
pub use search::{Found, Match};
pub use settings::Settings;
pub use write::Written;

use crate::{Error, Result};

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
        let chosen: Result<PathBuf, String> = match &settings.workspace_root {
            Some(given) => Ok(settings::expand_home(given)),
            None => settings::default_root(listens_publicly),
        };
        let root = match chosen {
            Ok(path) => Ok(Root::open(&path, &settings.deny_paths)?),
            Err(why) => Err(why),
        };
        Ok(Self {
            root: Arc::new(root),
            allow_write: settings.allow_write,
            max_file_bytes: settings.max_file_bytes,
            own_config: own_config
                .map(std::path::absolute)
                .transpose()?
                .map(Arc::from),
        })
    }

    /// The root as an absolute path with links resolved.
    ///
    /// # Errors
    /// The workspace is off; the message says how to turn it on.
    pub fn root(&self) -> Result<&Path> {
        Ok(&self.opened()?.real)
    }

    /// The size of the largest file that is read, searched or written.
    pub fn max_file_bytes(&self) -> u64 {
        self.max_file_bytes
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

    /// The one way in: resolves `path`, acts on it, and words any failure.
    fn at<'a, T>(
        &'a self,
        path: &Path,
        act: impl FnOnce(&'a Root, &Path) -> Result<T, Fault>,
    ) -> Result<T> {
        let root = self.opened()?;
        root.resolve(path)
            .and_then(|resolved| act(root, &resolved))
            .map_err(|fault| fault.explain(path, &root.real))
    }
}
