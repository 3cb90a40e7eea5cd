//! Reading a file as text.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use cap_std::fs::Dir;

use super::Workspace;
use super::fault::Fault;
use super::resolve::{Root, open_entry, split};
use crate::Result;

impl Workspace {
    /// Reads a text file in UTF-8, or UTF-16 with a BOM. The BOM is dropped and CRLF becomes LF.
    ///
    /// # Errors
    /// The path is out of reach, or the file is missing, not a regular file, not text or too large.
    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<String> {
        self.at(path.as_ref(), |root, resolved| {
            self.read_resolved(root, resolved)
        })
    }

    pub(super) fn read_resolved(&self, root: &Root, resolved: &Path) -> Result<String, Fault> {
        let (parent, name) = split(resolved)?;
        let dir = root.open_dir(parent)?;
        // Merely opening a device or a FIFO can have effects.
        Fault::unless_file(&dir.symlink_metadata(name)?)?;
        let mut bytes = Vec::new();
        read_entry(&dir, name, self.max_file_bytes, &mut bytes)?;
        let (text, malformed) = decode(&bytes)?;
        if root.deny.denies_text(resolved, &text) {
            return Err(Fault::Denied);
        }
        if malformed {
            let before = text.split(char::REPLACEMENT_CHARACTER).next();
            let line = before.unwrap_or_default().split('\n').count();
            return Err(Fault::Encoding { line });
        }
        Ok(text.into_owned())
    }
}

/// Replaces `bytes` with the contents of a regular file in `dir`.
pub(super) fn read_entry(
    dir: &Dir,
    name: &OsStr,
    limit: u64,
    bytes: &mut Vec<u8>,
) -> Result<(), Fault> {
    let file = open_entry(dir, name)?;
    let metadata = file.metadata()?;
    Fault::unless_file(&metadata)?;
    bytes.clear();
    if metadata.len() <= limit {
        bytes.reserve(metadata.len() as usize + 1);
        // The file may grow while it is read.
        let mut bounded = file.into_std().take(limit.saturating_add(1));
        if bounded.read_to_end(bytes)? as u64 <= limit {
            return Ok(());
        }
    }
    Err(Fault::TooLarge { limit })
}

/// The text with LF line ends, and whether malformed bytes were replaced in it.
pub(super) fn decode(bytes: &[u8]) -> Result<(Cow<'_, str>, bool), Fault> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(Fault::Binary);
    }
    if text.contains('\r') {
        return Ok((text.replace("\r\n", "\n").into(), malformed));
    }
    Ok((text, malformed))
}
