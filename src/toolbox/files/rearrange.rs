//! Moving and deleting. Both act on a link itself, and not on what it leads to.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;

use super::blocks::Blocks;
use super::fault::Fault;
use super::list::Kind;
use super::read::open_listed_file;
use super::resolve::{Root, display, split};
use super::walk::MAX_DEPTH;
use super::write::create_folders;
use super::{Workspace, draft, lock, look_alike};
use crate::{Result, Stop};

impl Workspace {
    /// Moves or renames a file or a folder, and makes any missing folders above `to`. Gives the new
    /// path, relative to the root.
    ///
    /// # Errors
    /// Writing is off, `from` is missing, `to` exists, either of them or anything in a moved folder
    /// is out of reach, or `stop` was set.
    pub fn rename(
        &self,
        from: impl AsRef<Path>,
        to: impl AsRef<Path>,
        stop: &Stop,
    ) -> Result<String> {
        self.check_writable()?;
        let (from, to) = (from.as_ref(), to.as_ref());
        let (source, kind) = self.at_entry(from, |root, source| {
            self.refuse_own_config(root, source)?;
            Ok((
                source.to_owned(),
                Kind::of(root.dir.symlink_metadata(source)?.file_type()),
            ))
        })?;
        let target = self.at_entry(to, |root, target| {
            let names_folder = to.to_string_lossy().ends_with(std::path::is_separator);
            self.check_target(root, &source, kind, target, names_folder)?;
            Ok(target.to_owned())
        })?;
        self.at_entry(from, |root, _| {
            let ((parent, name), (new_parent, new_name)) = (split(&source)?, split(&target)?);
            let dir = root.open_dir(parent)?;
            let length = dir.symlink_metadata(name)?.len();
            let _turn = super::turn_for(
                if kind == Kind::Directory {
                    u64::MAX
                } else {
                    length
                },
                stop,
            )?;
            let check = Check {
                workspace: self,
                root,
                stop,
            };
            check.entry(&dir, kind, [&source, &target], &mut Vec::new())?;
            let _lock = lock::wait_for(&dir, parent, stop)?;
            draft::rename_to_free_name(&dir, name, &create_folders(root, new_parent)?, new_name)?;
            self.recent.follow_move(&source, Some(&target));
            Ok(display(&target))
        })
    }

    fn check_target(
        &self,
        root: &Root,
        source: &Path,
        kind: Kind,
        target: &Path,
        names_folder: bool,
    ) -> Result<(), Fault> {
        let existing = root.dir.symlink_metadata(target);
        let is_folder = existing.as_ref().is_ok_and(|found| found.is_dir());
        if is_folder || (names_folder && kind != Kind::Directory) {
            let example = display(&target.join(split(source)?.1));
            return Err(Fault::Refused(format!(
                "{}. Give the whole new path, such as {example:?}.",
                if is_folder {
                    "already exists, as a folder"
                } else {
                    "names a folder"
                }
            )));
        }
        self.refuse_own_config(root, target)?;
        if existing.is_ok() {
            return Err(Fault::Refused("already exists, and a move never replaces anything. Choose another name, or use delete_file first.".into()));
        }
        if target.starts_with(source) {
            return Err(Fault::Refused("is inside what would be moved.".into()));
        }
        // A rename is the way to give a file the usual spelling of its name.
        let is_rename = source.parent() == target.parent() && look_alike::are_twins(source, target);
        if is_rename {
            Ok(())
        } else {
            look_alike::refuse_twin(root, target)
        }
    }

    /// Deletes one file, link or empty folder. Gives its path, relative to the root.
    ///
    /// # Errors
    /// Writing is off, the path is missing, out of reach or read-only, the folder is not empty, or
    /// `stop` was set.
    pub fn delete(&self, path: impl AsRef<Path>, stop: &Stop) -> Result<String> {
        self.check_writable()?;
        self.at_entry(path.as_ref(), |root, resolved| {
            self.refuse_own_config(root, resolved)?;
            let (parent, name) = split(resolved)?;
            let dir = root.open_dir(parent)?;
            let metadata = dir.symlink_metadata(name)?;
            if metadata.is_dir() {
                self.sweep(&dir.open_dir_nofollow(name)?, resolved);
                dir.remove_dir(name).map_err(|error| match error.kind() {
                    ErrorKind::DirectoryNotEmpty => Fault::Refused(
                        "is a folder that is not empty. Delete what is in it first.".into(),
                    ),
                    _ => error.into(),
                })?;
                return Ok(display(resolved));
            }
            let _turn = super::turn_for(metadata.len(), stop)?;
            if !metadata.is_symlink() {
                Fault::unless_file(&metadata)?;
                refuse_key(root, &dir, name, resolved, stop, &mut Vec::new())?;
                Fault::if_read_only(&metadata)?;
            }
            let _lock = lock::wait_for(&dir, parent, stop)?;
            dir.remove_file_or_symlink(name)?;
            self.recent.follow_move(resolved, None);
            Ok(display(resolved))
        })
    }
}

/// Checks that everything being moved is allowed, at both its old and its new path.
struct Check<'a> {
    workspace: &'a Workspace,
    root: &'a Root,
    stop: &'a Stop,
}

impl Check<'_> {
    fn entry(
        &self,
        dir: &Dir,
        kind: Kind,
        [from, to]: [&Path; 2],
        buffer: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        for path in [from, to] {
            if self.root.deny.denies_entry(path, kind != Kind::File) {
                return Err(Fault::Denied);
            }
            self.workspace.refuse_own_config(self.root, path)?;
        }
        let name = split(from)?.1;
        match kind {
            Kind::File => refuse_key(self.root, dir, name, from, self.stop, buffer),
            Kind::Directory if from.iter().count() > MAX_DEPTH => {
                Err(Fault::Refused("is nested too deeply to be checked.".into()))
            }
            Kind::Directory => {
                let dir = dir.open_dir_nofollow(name)?;
                for (name, kind) in self.workspace.entries(&dir, from, self.stop)? {
                    let paths: [PathBuf; 2] = [from, to].map(|path| path.join(&name));
                    self.entry(&dir, kind, [&paths[0], &paths[1]], buffer).map_err(|fault| match fault {
                        Fault::Denied | Fault::OwnConfig => Fault::Refused(
                            "was not moved: something in it is out of reach, or would be at the new \
                             place, as it may hold credentials or this server's config. Move the other files one by one."
                                .into(),
                        ),
                        other => other,
                    })?;
                }
                Ok(())
            }
            Kind::Link | Kind::Other => Ok(()),
        }
    }
}

/// A private key, which tools may not read, must not be moved or deleted either.
fn refuse_key(
    root: &Root,
    dir: &Dir,
    name: &OsStr,
    path: &Path,
    stop: &Stop,
    buffer: &mut Vec<u8>,
) -> Result<(), Fault> {
    let (file, _) = open_listed_file(dir, name, u64::MAX)?;
    match Blocks::new(&file, path, &root.deny, stop, buffer).finish() {
        Err(Fault::Binary) => Ok(()),
        outcome => outcome,
    }
}
