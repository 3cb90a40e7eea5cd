//! Saves a file atomically: the bytes go to a temporary file, the draft, which is then renamed.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::fault::{Fault, unless_stopped};
use super::read::Stored;
use super::{Workspace, lock};
use crate::Stop;

const PREFIX: &str = ".toolrack-";
const SUFFIX: &str = ".tmp";

pub(super) fn is_draft(name: &OsStr) -> bool {
    let middle = (name.as_encoded_bytes().strip_prefix(PREFIX.as_bytes()))
        .and_then(|rest| rest.strip_suffix(SUFFIX.as_bytes()));
    middle.is_some_and(|unique| unique.len() == 16 && unique.iter().all(u8::is_ascii_hexdigit))
}

impl Workspace {
    /// Removes the drafts that a killed server left in a folder. A live draft's writer holds the lock.
    pub(super) fn sweep(&self, dir: &Dir, path: &Path) {
        if self.allow_write
            && let Some(_lock) = lock::if_free(dir, path)
        {
            let names = dir.entries().into_iter().flatten().flatten();
            for name in names
                .map(|entry| entry.file_name())
                .filter(|it| is_draft(it))
            {
                let _ = dir.remove_file(name);
            }
        }
    }

    /// A sweep lists the whole folder, which is too much for every write.
    pub(super) fn sweep_once(&self, dir: &Dir, path: &Path) {
        if self.recent.is_first_write_in(path) {
            self.sweep(dir, path);
        }
    }
}

/// Puts `bytes` in the place of `old`, or creates the file. The caller holds the folder's lock.
/// Fails with [`Fault::Changed`] if what has that name is no longer `old`.
pub(super) fn save(
    dir: &Dir,
    name: &OsStr,
    old: Option<&Stored>,
    bytes: &[u8],
    stop: &Stop,
) -> Result<(), Fault> {
    let unique = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    let draft = format!("{PREFIX}{unique:016x}{SUFFIX}");
    let mut options = OpenOptions::new();
    // The old file may be private, so the draft starts private: tightening its mode later would not
    // affect anyone who had already opened it.
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::mode(&mut options, old.map_or(0o666, |_| 0o600));
    let mut file = dir.open_with(&draft, options.write(true).create_new(true))?;
    let mut finish = || {
        old.map_or(Ok(()), |old| inherit(&file, &old.metadata))?;
        file.write_all(bytes)?;
        // Without this, a power cut could keep the new name and lose the new bytes.
        file.sync_all()?;
        unless_stopped(stop)?;
        match old {
            Some(old) if old.is_still(dir, name) => Ok(dir.rename(&draft, dir, name)?),
            Some(_) => Err(Fault::Changed),
            None => match rename_to_free_name(dir, draft.as_ref(), dir, name) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(Fault::Changed),
                renamed => Ok(renamed?),
            },
        }
    };
    finish().inspect_err(|_| drop(dir.remove_file(&draft)))
}

/// A rename that never replaces anything.
pub(super) fn rename_to_free_name(
    from_dir: &Dir,
    from: &OsStr,
    to_dir: &Dir,
    to: &OsStr,
) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(from_dir, from, to_dir, to, RenameFlags::NOREPLACE) {
            // Network file systems cannot do it in one step.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            renamed => return Ok(renamed?),
        }
    }
    if to_dir.symlink_metadata(to).is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    from_dir.rename(from, to_dir, to)
}

fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use cap_std::fs::MetadataExt;
        use std::os::unix::fs::fchown;
        // Only root may change a file's owner, but other users can still keep its group.
        let _ = fchown(file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(file, None, Some(old.gid())));
    }
    file.set_permissions(old.permissions())
}
