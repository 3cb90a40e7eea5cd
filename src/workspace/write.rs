//! Replacing a file atomically.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::Workspace;
use super::fault::{Fault, unless_stopped};
use super::resolve::{Root, display, split};
use super::spelling::{as_windows_opens, fold_path};
use crate::{Result, Stop};

/// A file of this name would configure the next start, even if this one had none.
const DEFAULT_CONFIG: &str = "toolrack.toml";

/// What [`Workspace::write_text`] did.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Written {
    /// The file, relative to the workspace root.
    pub path: String,
    /// Its new size.
    pub size_bytes: u64,
    /// False when an existing file was replaced.
    pub created: bool,
}

impl Workspace {
    /// Creates or replaces a file, and any missing folders above it. A replaced file keeps its
    /// mode, and stays whole if the write fails.
    ///
    /// # Errors
    /// Writing is off, the path is out of reach or read-only, `text` is too large, or `stop` was set.
    pub fn write_text(&self, path: impl AsRef<Path>, text: &str, stop: &Stop) -> Result<Written> {
        self.check_writable()?;
        let path = path.as_ref();
        self.at(path, |root, resolved| {
            let (size_bytes, limit) = (text.len() as u64, self.max_file_bytes);
            if size_bytes > limit {
                return Err(Fault::TooLarge { limit });
            }
            if path.to_string_lossy().ends_with(std::path::is_separator) {
                return Err(Fault::Folder);
            }
            if self.is_own_config(root, resolved) {
                return Err(Fault::OwnConfig);
            }
            let (parent, name) = split(resolved)?;
            let dir = create_folders(root, parent)?;
            let old = match dir.symlink_metadata(name) {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                found => Some(found?),
            };
            if let Some(old) = &old {
                Fault::unless_file(old)?;
                // A rename would replace it all the same.
                if old.permissions().readonly() {
                    return Err(Fault::ReadOnly);
                }
                // A key that cannot be read must not be destroyed either.
                if let Err(Fault::Denied) = self.read_resolved(root, resolved) {
                    return Err(Fault::Denied);
                }
            }
            replace(&dir, name.as_ref(), old.as_ref(), text, stop)?;
            Ok(Written {
                path: display(resolved),
                size_bytes,
                created: old.is_none(),
            })
        })
    }

    fn is_own_config(&self, root: &Root, resolved: &Path) -> bool {
        let target = fold_path(resolved);
        let target = as_windows_opens(&target).unwrap_or(target);
        let leads_to_target = |config: &Path| {
            // It may not exist yet, and its folder may still be spelt through a link.
            let by_folder = || {
                Some(
                    config
                        .parent()?
                        .canonicalize()
                        .ok()?
                        .join(config.file_name()?),
                )
            };
            let real = config.canonicalize().ok().or_else(by_folder);
            root.resolve(real.as_deref().unwrap_or(config))
                .is_ok_and(|config| target.starts_with(fold_path(&config)))
        };
        target.iter().any(|name| name == DEFAULT_CONFIG)
            || self.own_config.as_deref().is_some_and(leads_to_target)
    }
}

fn create_folders(root: &Root, resolved: &Path) -> io::Result<Dir> {
    resolved
        .iter()
        .try_fold(root.dir.try_clone()?, |dir, name| {
            match dir.create_dir(name) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
                _ => dir.open_dir_nofollow(name),
            }
        })
}

fn replace(
    dir: &Dir,
    name: &Path,
    old: Option<&Metadata>,
    text: &str,
    stop: &Stop,
) -> io::Result<()> {
    let unique = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    let draft = format!(".toolrack-{unique:016x}.tmp");
    let mut options = OpenOptions::new();
    // The old file may be private, and whoever opens the draft keeps it open whatever its mode.
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::mode(&mut options, old.map_or(0o666, |_| 0o600));
    let mut file = dir.open_with(&draft, options.write(true).create_new(true))?;
    let outcome = old
        .map_or(Ok(()), |old| inherit(&file, old))
        .and_then(|()| file.write_all(text.as_bytes()))
        // Without this, a power cut could keep the new name and lose the new bytes.
        .and_then(|()| file.sync_all())
        .and_then(|()| unless_stopped(stop))
        .and_then(|()| dir.rename(&draft, dir, name));
    if outcome.is_err() {
        let _ = dir.remove_file(&draft);
    }
    outcome
}

fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use cap_std::fs::MetadataExt;
        use std::os::unix::fs::fchown;
        // Only root may give a file away; others can still keep its group.
        let _ = fchown(file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(file, None, Some(old.gid())));
    }
    file.set_permissions(old.permissions())
}
