//! Walks a tree through handles, in a fixed order, skipping what is ignored or denied.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::vec;

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Workspace;
use super::format::decode;
use super::list::Kind;
use super::read::Stored;
use super::resolve::Root;
use crate::Stop;

const BATCH_FILES: usize = 64;
/// Each level holds a handle open.
pub(super) const MAX_DEPTH: usize = 100;
const MAX_IGNORE_FILE_BYTES: u64 = 1024 * 1024;

/// A folder, and the `.gitignore` rules in force in it.
pub(super) struct Folder {
    pub(super) dir: Dir,
    pub(super) path: PathBuf,
    /// Outermost first.
    rules: Vec<Arc<Gitignore>>,
}

impl Folder {
    /// The folder at a resolved path, with the rules of those above it.
    pub(super) fn at(root: &Root, resolved: &Path) -> io::Result<Self> {
        let top = Self::new(root.dir.try_clone()?, PathBuf::new(), Vec::new());
        resolved
            .iter()
            .try_fold(top, |folder, name| folder.child(name.as_ref()))
    }

    fn child(&self, name: &Path) -> io::Result<Self> {
        let dir = self.dir.open_dir_nofollow(name)?;
        Ok(Self::new(dir, self.path.join(name), self.rules.clone()))
    }

    fn new(dir: Dir, path: PathBuf, mut rules: Vec<Arc<Gitignore>>) -> Self {
        rules.extend(read_rules(&dir, &path).map(Arc::new));
        Self { dir, path, rules }
    }

    /// Whether a search passes over the entry at `path`, which is in this folder.
    pub(super) fn passes_over(&self, root: &Root, path: &Path, is_dir: bool) -> bool {
        let mut verdicts = self
            .rules
            .iter()
            .rev()
            .map(|rules| rules.matched(path, is_dir));
        let nearest = verdicts.find(|verdict| !verdict.is_none());
        nearest.is_some_and(|verdict| verdict.is_ignore()) || root.deny.denies_entry(path, is_dir)
    }
}

fn read_rules(dir: &Dir, path: &Path) -> Option<Gitignore> {
    let stored = Stored::read(dir, ".gitignore".as_ref(), MAX_IGNORE_FILE_BYTES).ok()?;
    let mut builder = GitignoreBuilder::new(path);
    for line in decode(&stored.bytes).ok()?.0.lines() {
        // Git, too, passes over a malformed line.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}

/// One step of a walk.
pub(super) struct Step {
    pub(super) folder: Arc<Folder>,
    /// Regular files that follow each other in the folder. They are not yet filtered, so that
    /// threads can share that work.
    pub(super) names: Vec<OsString>,
    /// The folder after them, if it could not be entered.
    pub(super) unreadable: Option<PathBuf>,
}

type Unvisited = vec::IntoIter<(OsString, Kind)>;

/// Depth first, by name. Links are not followed.
pub(super) struct Walk<'a> {
    workspace: &'a Workspace,
    root: &'a Root,
    stop: &'a Stop,
    open: Vec<(Arc<Folder>, Unvisited)>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        root: &'a Root,
        start: Folder,
        stop: &'a Stop,
    ) -> io::Result<Self> {
        let mut walk = Self {
            workspace,
            root,
            stop,
            open: Vec::new(),
        };
        walk.enter(start)?;
        Ok(walk)
    }

    fn enter(&mut self, folder: Folder) -> io::Result<()> {
        if self.open.len() >= MAX_DEPTH {
            return Err(io::Error::other("too deep"));
        }
        let entries = self
            .workspace
            .entries(&folder.dir, &folder.path, self.stop)?;
        self.open.push((Arc::new(folder), entries.into_iter()));
        Ok(())
    }
}

impl Iterator for Walk<'_> {
    type Item = Step;

    /// Returns after each folder, with no files if need be, so that the caller can stop.
    fn next(&mut self) -> Option<Step> {
        let (folder, entries) = self.open.last_mut()?;
        let folder = Arc::clone(folder);
        let mut names = Vec::new();
        while names.len() < BATCH_FILES {
            match entries.next() {
                Some((name, Kind::File)) => names.push(name),
                Some((name, Kind::Directory)) => {
                    let path = folder.path.join(&name);
                    if folder.passes_over(self.root, &path, true) {
                        continue;
                    }
                    let entered = folder
                        .child(name.as_ref())
                        .and_then(|child| self.enter(child));
                    let unreadable = entered.err().map(|_| path);
                    return Some(Step {
                        folder,
                        names,
                        unreadable,
                    });
                }
                Some(_) => {}
                None => {
                    self.open.pop();
                    break;
                }
            }
        }
        Some(Step {
            folder,
            names,
            unreadable: None,
        })
    }
}
