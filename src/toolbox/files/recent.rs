//! What the workspace remembers of the files that it has lately read or written.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use cap_std::fs::Metadata;
use lru::LruCache;

use super::paging::Survey;
use super::sight::Sight;

const FILES: NonZero<usize> = NonZero::new(16_384).unwrap();
const LARGE_FILES: NonZero<usize> = NonZero::new(64).unwrap();

#[derive(Debug)]
pub(super) struct Recent {
    seen: Cache<Sight>,
    surveys: Cache<(Stamp, Arc<Survey>)>,
    written_folders: Cache<()>,
}

#[derive(Debug)]
struct Cache<T>(Mutex<LruCache<PathBuf, T>>);

/// Differs after any change to a file, unless that came within a tick of the file system's clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stamp {
    length: u64,
    pub(super) modified: Option<SystemTime>,
    #[cfg(unix)]
    identity: (u64, i64, i64),
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use cap_std::fs::MetadataExt;
        Self {
            length: metadata.len(),
            modified: metadata.modified().ok().map(|time| time.into_std()),
            #[cfg(unix)]
            identity: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

impl<T> Cache<T> {
    fn new(size: NonZero<usize>) -> Self {
        // Started this way, it takes no memory until it is used.
        let mut cache = LruCache::unbounded();
        cache.resize(size);
        Self(Mutex::new(cache))
    }

    fn lock(&self) -> MutexGuard<'_, LruCache<PathBuf, T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Recent {
    pub(super) fn new() -> Self {
        Self {
            seen: Cache::new(FILES),
            surveys: Cache::new(LARGE_FILES),
            written_folders: Cache::new(FILES),
        }
    }

    pub(super) fn sight(&self, path: &Path) -> Option<Sight> {
        self.seen.lock().peek(path).copied()
    }

    pub(super) fn saw(&self, path: &Path, update: impl FnOnce(Option<Sight>) -> Sight) {
        let mut seen = self.seen.lock();
        let sight = update(seen.peek(path).copied());
        seen.put(path.to_owned(), sight);
    }

    /// Moves the record of what was read of a file, or of a folder's files, to the new path, if
    /// there is one.
    pub(super) fn follow_move(&self, from: &Path, to: Option<&Path>) {
        let mut seen = self.seen.lock();
        let paths = seen.iter().map(|(path, _)| path);
        let moved: Vec<_> = paths
            .filter(|path| path.starts_with(from))
            .cloned()
            .collect();
        if let Some(to) = to {
            seen.pop(to);
        }
        for path in moved {
            if let (Some(sight), Some(to), Ok(rest)) =
                (seen.pop(&path), to, path.strip_prefix(from))
            {
                seen.put(to.iter().chain(rest).collect(), sight);
            }
        }
    }

    pub(super) fn survey(&self, path: &Path, stamp: Stamp) -> Option<Arc<Survey>> {
        let mut surveys = self.surveys.lock();
        let (_, survey) = surveys.get(path).filter(|(known, _)| *known == stamp)?;
        Some(survey.clone())
    }

    pub(super) fn keep_survey(&self, path: &Path, stamp: Stamp, survey: Arc<Survey>) {
        self.surveys.lock().put(path.to_owned(), (stamp, survey));
    }

    pub(super) fn is_first_write_in(&self, folder: &Path) -> bool {
        self.written_folders
            .lock()
            .put(folder.to_owned(), ())
            .is_none()
    }
}
