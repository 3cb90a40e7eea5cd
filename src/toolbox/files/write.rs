//! Creating a file, or replacing all of its text.

use std::io::{self, ErrorKind};
use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;

use super::fault::Fault;
use super::format::{Format, count_line_ends, shown};
use super::read::Stored;
use super::resolve::{Root, display, split};
use super::sight::Sight;
use super::{Workspace, draft, line_ends, lock, look_alike};
use crate::{Result, Stop, page};

/// A write that leaves a file this many lines shorter says so.
const LINES_WORTH_A_NOTE: usize = 50;

/// What was written.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
#[schemars(description = "")]
#[non_exhaustive]
pub struct Written {
    /// The file, relative to the workspace root.
    pub path: String,
    /// Its new size.
    #[schemars(description = "")]
    pub size_bytes: u64,
    /// False when an existing file was replaced.
    pub created: bool,
    /// What the caller may not expect.
    #[schemars(description = "")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Workspace {
    /// Creates a file in UTF-8, and any missing folders above it, or replaces a file's text. A
    /// replaced file keeps its mode, encoding, BOM and line ends, and stays whole if the write fails.
    ///
    /// # Errors
    /// Writing is off; the path is out of reach or read-only; the file is not text, or has changed
    /// since it was last read; `text` is too large or holds a paging note; or `stop` was set.
    pub fn write_text(&self, path: impl AsRef<Path>, text: &str, stop: &Stop) -> Result<Written> {
        self.check_writable()?;
        let path = path.as_ref();
        self.at(path, |root, resolved| {
            self.refuse_too_large(text.len())?;
            if path.to_string_lossy().ends_with(std::path::is_separator) {
                return Err(Fault::Folder);
            }
            self.refuse_own_config(root, resolved)?;
            let (parent, name) = split(resolved)?;
            let old_length = root.dir.symlink_metadata(resolved).map(|old| old.len());
            if old_length.is_err() {
                look_alike::refuse_twin(root, resolved)?;
                refuse_paging_notes("", text)?;
            }
            let _turn = super::turn_for(old_length.unwrap_or(0), stop)?;
            let dir = create_folders(root, parent)?;
            self.sweep_once(&dir, parent);
            let _lock = lock::wait_for(&dir, parent, stop)?;
            let stored = match Stored::read(&dir, name, self.max_whole_bytes()) {
                Err(Fault::Io(error)) if error.kind() == ErrorKind::NotFound => None,
                found => Some(found?),
            };
            let (new, note) = match &stored {
                Some(stored) => self.in_place_of(stored, root, resolved, text)?,
                None => (text.to_owned(), None),
            };
            let old_bytes = stored.as_ref().map(|stored| &stored.bytes[..]);
            let format = Format::of(old_bytes.unwrap_or_default());
            let bytes = format.encode(&new);
            self.refuse_too_large(bytes.len())?;
            if old_bytes != Some(&bytes) {
                draft::save(&dir, name, stored.as_ref(), &bytes, stop)?;
            }
            // A BOM that the caller sent is not part of the text when that is read back.
            let sent_bom = new
                .strip_prefix('\u{feff}')
                .filter(|_| format.bom_bytes == 0);
            self.recent
                .saw(resolved, |_| Sight::of_whole(sent_bom.unwrap_or(&new)));
            Ok(Written {
                path: display(resolved),
                size_bytes: bytes.len() as u64,
                created: stored.is_none(),
                note,
            })
        })
    }

    /// `text` with the line ends of the file that it replaces, and a note for the caller.
    fn in_place_of(
        &self,
        stored: &Stored,
        root: &Root,
        resolved: &Path,
        text: &str,
    ) -> Result<(String, Option<String>), Fault> {
        let old = stored.text(root, resolved).map_err(|fault| match fault {
            Fault::Binary | Fault::Encoding { .. } => Fault::Refused(
                "is not UTF-8 or UTF-16 text, so writing would lose its encoding. \
                 To replace it all the same, use delete_file first."
                    .into(),
            ),
            other => other,
        })?;
        Fault::if_read_only(&stored.metadata)?;
        if shown(&old) == text {
            return Ok((old.into_owned(), None));
        }
        refuse_paging_notes(&old, text)?;
        if let Some(sight) = self.recent.sight(resolved) {
            sight.check_write(&old, text)?;
        }
        let has_bom = Format::of(&stored.bytes).bom_bytes > 0 && !old.starts_with('\u{feff}');
        let text = text
            .strip_prefix('\u{feff}')
            .filter(|_| has_bom)
            .unwrap_or(text);
        let [old_lines, new_lines] = [&old, text].map(|text| count_line_ends(text.as_bytes()));
        let mut notes = Vec::new();
        let new = if old_lines > 0 && !old.contains("\r\n") && text.contains("\r\n") {
            notes.push("CRLF was written as LF, which this file uses.".to_owned());
            shown(text).into_owned()
        } else {
            line_ends::carry_over(&old, text, line_ends::at(&old, old.len()))
        };
        if old_lines >= new_lines + LINES_WORTH_A_NOTE {
            notes.push(format!(
                "The file had {old_lines} lines, and now has {new_lines}."
            ));
        }
        Ok((new, (!notes.is_empty()).then(|| notes.join(" "))))
    }

    pub(super) fn refuse_too_large(&self, length: usize) -> Result<(), Fault> {
        match self.max_whole_bytes() {
            limit if length as u64 > limit => Err(Fault::TooLarge { limit }),
            _ => Ok(()),
        }
    }
}

/// Refuses text that adds a paging note. A file that already quotes one can still be changed.
pub(super) fn refuse_paging_notes(old: &str, new: &str) -> Result<(), Fault> {
    match page::count_notes(new) {
        count if count > 0 && count > page::count_notes(old) => Err(Fault::Refused(
            "was not written: the text holds a paging note (\"For more, call again with offset=…\"), \
             so it is only one page of something longer. To change part of a file, use \
             edit_text_file; to copy one, join all of its pages without their notes."
                .into(),
        )),
        _ => Ok(()),
    }
}

pub(super) fn create_folders(root: &Root, resolved: &Path) -> io::Result<Dir> {
    resolved
        .iter()
        .try_fold(root.dir.try_clone()?, |dir, name| {
            match dir.create_dir(name) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
                _ => dir.open_dir_nofollow(name),
            }
        })
}
