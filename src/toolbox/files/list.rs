//! Listing a folder.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use cap_std::fs::{Dir, FileType};
use schemars::JsonSchema;
use serde::Serialize;

use super::Workspace;
use super::draft::is_draft;
use super::fault::unless_stopped;
use crate::{Result, Stop};

/// One entry of a folder.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(description = "")]
#[non_exhaustive]
pub struct Entry {
    /// Its name within the folder.
    #[schemars(description = "")]
    pub name: String,
    /// What it is.
    #[schemars(description = "")]
    pub kind: Kind,
    /// The size of a file; absent for other kinds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_bytes: Option<u64>,
}

/// What an entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A regular file.
    File,
    /// A folder.
    Directory,
    /// A symbolic link.
    Link,
    /// A pipe, socket or device.
    Other,
}

impl Kind {
    pub(super) fn of(kind: FileType) -> Self {
        match kind {
            _ if kind.is_file() => Self::File,
            _ if kind.is_dir() => Self::Directory,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Other,
        }
    }
}

impl Workspace {
    /// The entries of a folder that are in reach, sorted by name, after the first `skip`. Sizes are
    /// looked up as the iterator advances, so a page of a huge folder is cheap.
    ///
    /// # Errors
    /// The path is out of reach, missing or not a folder, or `stop` was set.
    pub fn list(
        &self,
        path: impl AsRef<Path>,
        skip: usize,
        stop: &Stop,
    ) -> Result<impl Iterator<Item = Entry>> {
        self.at(path.as_ref(), |root, resolved| {
            let dir = root.open_dir(resolved)?;
            let mut entries = self.entries(&dir, resolved, stop)?;
            entries.retain(|(name, kind)| {
                !root
                    .deny
                    .denies_entry(&resolved.join(name), *kind != Kind::File)
            });
            Ok(entries.into_iter().skip(skip).map(move |(name, kind)| {
                let metadata = (kind == Kind::File).then(|| dir.symlink_metadata(&name));
                Entry {
                    name: name.to_string_lossy().into_owned(),
                    kind,
                    size_bytes: metadata.and_then(|found| Some(found.ok()?.len())),
                }
            }))
        })
    }

    /// All that is in the folder `dir` at `path` but drafts, sorted by name.
    pub(super) fn entries(
        &self,
        dir: &Dir,
        path: &Path,
        stop: &Stop,
    ) -> io::Result<Vec<(OsString, Kind)>> {
        let mut entries = Vec::new();
        for entry in dir.entries()? {
            unless_stopped(stop)?;
            let entry = entry?;
            let kind = match Kind::of(entry.file_type()?) {
                // Some file systems give no kinds with their listings.
                Kind::Other => entry
                    .metadata()
                    .map_or(Kind::Other, |found| Kind::of(found.file_type())),
                kind => kind,
            };
            entries.push((entry.file_name(), kind));
        }
        if entries.extract_if(.., |(name, _)| is_draft(name)).count() > 0 {
            self.sweep(dir, path);
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }
}
