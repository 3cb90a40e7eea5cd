//! The files that tools were loaded from, and whether they have changed since.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The size of the largest file that a source can read.
pub const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct Files {
    /// The files that were read, each with its metadata from just before the read.
    files: BTreeMap<PathBuf, Option<Stamp>>,
}

#[derive(PartialEq)]
struct Stamp {
    real_path: PathBuf,
    modified: SystemTime,
    size: u64,
}

impl Files {
    /// The bytes of a file, which is watched from then on.
    pub fn read(&mut self, path: &Path) -> Result<Vec<u8>, String> {
        self.note(path);
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read it: {error}"))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(format!("it is larger than {} MB", MAX_FILE_BYTES >> 20));
        }
        Ok(bytes)
    }

    pub fn note(&mut self, path: &Path) {
        // A pipe cannot be read twice.
        if path.is_file() || path.is_dir() || !path.exists() {
            self.files.insert(
                std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
                stamp(path),
            );
        }
    }

    /// Files stay watched after a failed load, which may have stopped before it read them.
    pub fn refresh(&mut self) {
        self.files
            .iter_mut()
            .for_each(|(path, known)| *known = stamp(path));
    }

    pub fn have_changed(&self) -> bool {
        self.files.iter().any(|(path, known)| stamp(path) != *known)
    }

    /// Each file as it was named, and with its links resolved.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let real = self.files.values().flatten().map(|stamp| &stamp.real_path);
        self.files.keys().chain(real).map(PathBuf::as_path)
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
