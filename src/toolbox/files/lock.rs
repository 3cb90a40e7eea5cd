//! One writer at a time in a folder, among our threads and among servers on one workspace.

use std::fs::{File, TryLockError};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cap_std::fs::Dir;

use super::fault::unless_stopped;
use super::spelling::fold_path;
use crate::Stop;

/// Another program may lock the folder for its own reasons, and for as long as it likes. A write
/// that goes ahead without the lock still checks that the file has not changed.
const PATIENCE: Duration = Duration::from_secs(5);

/// Each folder maps to one of these mutexes, which also work on file systems that have no locks.
static AMONG_THREADS: [Mutex<()>; 64] = [const { Mutex::new(()) }; 64];

/// Held until it is dropped, or the process ends.
pub(super) struct Lock {
    _among_servers: Option<File>,
    _among_threads: MutexGuard<'static, ()>,
}

pub(super) fn wait_for(dir: &Dir, path: &Path, stop: &Stop) -> io::Result<Lock> {
    let guard = mutex_of(path)
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    let (file, since) = (open(dir), Instant::now());
    while file.as_ref().is_some_and(is_taken) && since.elapsed() < PATIENCE {
        unless_stopped(stop)?;
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(Lock {
        _among_servers: file,
        _among_threads: guard,
    })
}

pub(super) fn if_free(dir: &Dir, path: &Path) -> Option<Lock> {
    let (guard, file) = (mutex_of(path).try_lock().ok()?, open(dir));
    (!file.as_ref().is_some_and(is_taken)).then_some(Lock {
        _among_servers: file,
        _among_threads: guard,
    })
}

fn mutex_of(path: &Path) -> &'static Mutex<()> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(fold_path(path));
    &AMONG_THREADS[hash as usize % AMONG_THREADS.len()]
}

/// A `Dir` only names the folder, and cannot be locked itself.
fn open(dir: &Dir) -> Option<File> {
    Some(dir.open(".").ok()?.into_std())
}

/// Takes the lock, unless someone else has it.
fn is_taken(file: &File) -> bool {
    matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}
