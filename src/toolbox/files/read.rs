//! Reading the whole of a file.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use cap_std::fs::{Dir, Metadata};

use super::Workspace;
use super::fault::Fault;
use super::format::{decode, line_at, shown};
use super::recent::Stamp;
use super::resolve::{Root, open_entry, split};
use super::sight::Sight;
use crate::Result;

impl Workspace {
    /// Reads a text file in UTF-8, or UTF-16 with a BOM. The BOM is dropped and CRLF becomes LF.
    ///
    /// # Errors
    /// The path is out of reach, or the file is missing, not a regular file, not text or too large.
    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<String> {
        self.at(path.as_ref(), |root, resolved| {
            let (parent, name) = split(resolved)?;
            let stored = Stored::read(&root.open_dir(parent)?, name, self.max_whole_bytes())?;
            let text = stored.text(root, resolved)?;
            self.recent.saw(resolved, |_| Sight::of_whole(&text));
            Ok(shown(&text).into_owned())
        })
    }
}

/// A regular file as it was when it was read.
pub(super) struct Stored {
    pub(super) bytes: Vec<u8>,
    pub(super) metadata: Metadata,
}

impl Stored {
    pub(super) fn read(dir: &Dir, name: &OsStr, limit: u64) -> Result<Self, Fault> {
        let (file, metadata) = open_file(dir, name, limit)?;
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        // The file may grow while it is read.
        if file.take(limit.saturating_add(1)).read_to_end(&mut bytes)? as u64 > limit {
            return Err(Fault::TooLarge { limit });
        }
        Ok(Self { bytes, metadata })
    }

    /// The text with its own line ends.
    pub(super) fn text(&self, root: &Root, resolved: &Path) -> Result<Cow<'_, str>, Fault> {
        let (text, malformed) = decode(&self.bytes)?;
        if root.deny.denies_text(resolved, text.as_bytes()) {
            return Err(Fault::Denied);
        }
        if malformed {
            let place = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            let line = line_at(text.as_bytes(), place);
            return Err(Fault::Encoding { line });
        }
        Ok(text)
    }

    /// Whether the file is unchanged. Comparing bytes catches a change too quick for the timestamp,
    /// and the timestamp catches one made during the comparison.
    pub(super) fn is_still(&self, dir: &Dir, name: &OsStr) -> bool {
        Self::read(dir, name, self.bytes.len() as u64).is_ok_and(|now| now.bytes == self.bytes)
            && (dir.symlink_metadata(name))
                .is_ok_and(|now| Stamp::of(&now) == Stamp::of(&self.metadata))
    }
}

/// Opens an entry of `dir` that should be a regular file of at most `limit` bytes.
pub(super) fn open_file(dir: &Dir, name: &OsStr, limit: u64) -> Result<(File, Metadata), Fault> {
    // Merely opening a device or a FIFO can have effects.
    Fault::unless_file(&dir.symlink_metadata(name)?)?;
    open_listed_file(dir, name, limit)
}

/// As [`open_file`], for an entry that a listing has just shown to be a regular file.
pub(super) fn open_listed_file(
    dir: &Dir,
    name: &OsStr,
    limit: u64,
) -> Result<(File, Metadata), Fault> {
    let file = open_entry(dir, name)?;
    let metadata = file.metadata()?;
    Fault::unless_file(&metadata)?;
    if metadata.len() > limit {
        return Err(Fault::TooLarge { limit });
    }
    Ok((file.into_std(), metadata))
}
