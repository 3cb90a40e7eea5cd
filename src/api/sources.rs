//! What APIs were loaded from: the files and whether they have changed since, and the downloads.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use url::Url;

use super::openapi::Document;

pub(super) const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Sources {
    /// The files that were read, each as it was just before.
    files: BTreeMap<PathBuf, Option<Stamp>>,
    pub downloads: HashMap<Url, Arc<Document>>,
    /// Whether this load fetches only the descriptions that are still missing.
    pub keeps_downloads: bool,
    /// How long this load waits for one description, if less long than usual.
    pub patience: Option<Duration>,
}

#[derive(PartialEq)]
struct Stamp {
    real_path: PathBuf,
    modified: SystemTime,
    size: u64,
}

impl Sources {
    /// The bytes of a file, which is watched from then on.
    pub fn read(&mut self, path: &Path) -> Result<Vec<u8>, String> {
        self.note(path);
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read it: {error}"))?;
        if bytes.len() > MAX_BYTES {
            return Err(format!("it is larger than {} MB", MAX_BYTES >> 20));
        }
        Ok(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    fn note(&mut self, path: &Path) {
        // A pipe cannot be read twice.
        if path.is_file() || !path.exists() {
            self.files.insert(
                std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
                stamp(path),
            );
        }
    }

    /// Files stay known after a failed load, which may have stopped before it came to them.
    pub fn refresh(&mut self) {
        self.files
            .iter_mut()
            .for_each(|(path, known)| *known = stamp(path));
    }

    pub fn have_changed(&self) -> bool {
        self.files.iter().any(|(path, known)| stamp(path) != *known)
    }

    /// Folders are watched, since an editor or a deploy replaces a file rather than writing to it.
    pub fn watch(&self, watcher: &mut RecommendedWatcher) -> notify::Result<()> {
        let real = self.files.values().flatten().map(|stamp| &stamp.real_path);
        let folders: BTreeSet<_> = self
            .files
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
