//! From a caller's path to an open handle.
//!
//! Links are first resolved by hand, so that the deny list sees where a path really leads. The
//! result is then opened a step at a time without following links, so that a link swapped in
//! between the two fails the open rather than escapes the check.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, OpenOptions};

use super::deny::DenyList;
use super::draft::is_draft;
use super::fault::Fault;
use super::settings::expand_home;
use super::spelling::short_name;
use crate::page::excerpt;
use crate::{Error, Result};

pub(super) const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

/// The open root and its rules.
#[derive(Debug)]
pub(super) struct Root {
    pub(super) dir: Dir,
    /// With links resolved.
    pub(super) real: PathBuf,
    /// As it was given.
    spelt: PathBuf,
    pub(super) deny: DenyList,
}

impl Root {
    pub(super) fn open(path: &Path, deny_paths: &[String]) -> Result<Self> {
        let unusable = |error: io::Error| {
            Error::refuse(format!(
                "MCP_WORKSPACE_ROOT: cannot open the folder {}: {error}",
                path.display()
            ))
        };
        let real = path.canonicalize().map_err(unusable)?;
        Ok(Self {
            dir: Dir::open_ambient_dir(&real, ambient_authority()).map_err(unusable)?,
            spelt: std::path::absolute(path).map_err(unusable)?,
            deny: DenyList::new(&real, deny_paths)?,
            real,
        })
    }

    /// What a caller's `path` means. No shell has seen it, and taken as it stands, `~/notes.txt` would
    /// make a folder named `~`.
    pub(super) fn expand(&self, path: &Path) -> Result<PathBuf, Fault> {
        let text = path.to_string_lossy();
        let Some((start, _)) = text
            .split_once(['/', '\\'])
            .or((text == "~").then_some(("~", "")))
        else {
            return Ok(path.to_owned());
        };
        let is_variable = |name: &str| {
            name.trim_matches(['{', '}'])
                .bytes()
                .all(|it| it.is_ascii_uppercase() || it == b'_')
        };
        let is_shorthand = match start.as_bytes() {
            b"~" if let home = expand_home(path)
                && home.is_absolute() =>
            {
                return Ok(home);
            }
            [b'~', ..] | [b'%', _, .., b'%'] | b"file:" => true,
            [b'$', _, ..] => is_variable(&start[1..]),
            [drive, b':'] => drive.is_ascii_alphabetic() && path.is_relative(),
            _ => false,
        };
        if is_shorthand && self.dir.symlink_metadata(start).is_err() {
            return Err(Fault::Refused(format!(
                "starts with {}, which is not expanded. Use a path inside {}; \
                 for a folder that really has this name, put ./ before it.",
                excerpt(start),
                self.real.display()
            )));
        }
        Ok(path.to_owned())
    }

    /// As [`resolve`](Self::resolve), but a link at the end of `path` is not followed.
    pub(super) fn resolve_entry(&self, path: &Path) -> Result<PathBuf, Fault> {
        if let Ok((parent, name)) = split(self.strip_root(path)?)
            && let entry = self.resolve(parent)?.join(name)
            && self
                .dir
                .symlink_metadata(&entry)
                .is_ok_and(|it| it.is_symlink())
        {
            return self.check(&entry, true).map(|()| entry);
        }
        match self.resolve(path)? {
            root if root.as_os_str().is_empty() => Err(Fault::Refused(
                "is the workspace itself. Give the path of something in it.".into(),
            )),
            resolved => Ok(resolved),
        }
    }

    /// Where `path` leads: relative to the root, free of links, and in reach. It need not exist.
    pub(super) fn resolve(&self, path: &Path) -> Result<PathBuf, Fault> {
        if path.as_os_str().len() > MAX_PATH_BYTES {
            return Err(io::Error::from(ErrorKind::InvalidFilename).into());
        }
        let mut pending = path.to_owned();
        'restart: for _ in 0..MAX_LINKS {
            let mut resolved = PathBuf::new();
            let mut is_dir = true;
            let mut steps = self.strip_root(&pending)?.components();
            while let Some(step) = steps.next() {
                match step {
                    Component::Normal(name) => resolved.push(name),
                    Component::CurDir => continue,
                    Component::ParentDir if resolved.pop() => continue,
                    _ => return Err(Fault::Outside),
                }
                let rest = steps.as_path();
                let is_last = rest.as_os_str().is_empty();
                // An error here is ignored, and reported when the path is opened, after the deny
                // list is checked.
                let kind = self.dir.symlink_metadata(&resolved).map(|m| m.file_type());
                is_dir = kind.as_ref().map_or(!is_last, |kind| !kind.is_file());
                if kind.is_ok() && self.is_alias(&resolved) {
                    return Err(Fault::ShortName);
                }
                if kind.is_ok_and(|kind| kind.is_symlink()) {
                    // A rule may name the path as it is spelt rather than where it leads.
                    self.check(&resolved.iter().chain(rest).collect::<PathBuf>(), true)?;
                    let target = self.dir.read_link_contents(&resolved)?;
                    resolved.pop();
                    pending = resolved.join(target).join(rest);
                    continue 'restart;
                }
            }
            self.check(&resolved, is_dir)?;
            return Ok(resolved);
        }
        Err(Fault::LinkLoop)
    }

    /// Whether an existing entry was reached by its Windows short name, which no rule would know.
    fn is_alias(&self, resolved: &Path) -> bool {
        let Ok((parent, name)) = split(resolved) else {
            return false;
        };
        let is_listed = || {
            let mut entries = self
                .open_dir(parent)
                .and_then(|dir| dir.entries())
                .into_iter()
                .flatten()
                .flatten();
            entries.any(|entry| entry.file_name().eq_ignore_ascii_case(name))
        };
        name.to_str()
            .is_some_and(|name| short_name(name.trim_end_matches(['.', ' '])).is_some())
            && !is_listed()
    }

    fn check(&self, path: &Path, is_dir: bool) -> Result<(), Fault> {
        if self.deny.denies(path, is_dir) {
            return Err(Fault::Denied);
        }
        if path.iter().any(is_draft) {
            return Err(Fault::Refused(
                "has a name that is kept for this server's own drafts.".into(),
            ));
        }
        Ok(())
    }

    fn strip_root<'a>(&self, path: &'a Path) -> Result<&'a Path, Fault> {
        if path.is_relative() {
            return Ok(path);
        }
        path.strip_prefix(&self.spelt)
            .or_else(|_| path.strip_prefix(&self.real))
            .map_err(|_| Fault::Outside)
    }

    /// Opens the folder at a resolved path.
    pub(super) fn open_dir(&self, resolved: &Path) -> io::Result<Dir> {
        resolved
            .iter()
            .try_fold(self.dir.try_clone()?, |dir, name| {
                dir.open_dir_nofollow(name)
            })
    }
}

/// The folder and the name of a resolved path that should be a file.
pub(super) fn split(resolved: &Path) -> Result<(&Path, &OsStr), Fault> {
    resolved
        .parent()
        .zip(resolved.file_name())
        .ok_or(Fault::Folder)
}

/// Opens an entry of `dir`, neither following a link nor waiting for a FIFO's writer.
pub(super) fn open_entry(dir: &Dir, name: &OsStr) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    dir.open_with(name, &options)
}

/// A resolved path as callers see it.
pub(super) fn display(resolved: &Path) -> String {
    if resolved.as_os_str().is_empty() {
        return ".".into();
    }
    let text = resolved.to_string_lossy();
    text.replace(std::path::MAIN_SEPARATOR, "/")
}
