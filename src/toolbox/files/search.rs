//! Searches files on several threads, with the same results as a single-threaded search.

use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;

use grep_searcher::Searcher;
use schemars::JsonSchema;
use serde::Serialize;

use super::Workspace;
use super::blocks::Blocks;
use super::fault::Fault;
use super::query::{Lines, Query};
use super::read::{open_file, open_listed_file};
use super::resolve::{Root, display, split};
use super::walk::{Folder, Step, Walk};
use crate::{Result, Stop};

/// The search starts on one thread, since a small tree is done before more would have started.
const STEPS_BEFORE_THREADS: usize = 4;

static THREADS: LazyLock<usize> = LazyLock::new(|| {
    thread::available_parallelism()
        .map_or(1, NonZero::get)
        .min(8)
});

/// A line that matched.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(description = "")]
#[non_exhaustive]
pub struct Match {
    /// The file, relative to the workspace root.
    pub path: String,
    /// The line's number, from 1.
    pub line: u64,
    /// The line; a long one is cut to the part around the match.
    pub text: String,
}

/// What a search found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Found {
    /// In order of path and line.
    pub matches: Vec<Match>,
    /// What a [`Query::files`] found, in order of path.
    pub files: Vec<String>,
    /// The files and folders that were too large or unreadable, or have a line of many megabytes,
    /// and so may hide matches.
    pub unsearched: Vec<String>,
    /// False if the glob left no file to look at.
    pub saw_a_file: bool,
}

impl Found {
    /// How many lines or files were found.
    pub fn count(&self) -> usize {
        self.matches.len() + self.files.len()
    }

    fn add_lines(&mut self, path: &Path, lines: Lines) {
        self.unsearched
            .extend(lines.has_cut_line.then(|| display(path)));
        self.matches
            .extend(lines.found.into_iter().map(|(line, text)| Match {
                path: display(path),
                line,
                text,
            }));
    }
}

impl Workspace {
    /// The first `most` lines or files that match `query` in the file or folder at `path`.
    ///
    /// Links and what `.gitignore` files name are passed over, and so are the lines of binary files.
    ///
    /// # Errors
    /// The path is out of reach or missing, or `stop` was set.
    pub fn search(
        &self,
        path: impl AsRef<Path>,
        query: &Query,
        most: usize,
        stop: &Stop,
    ) -> Result<Found> {
        let path = path.as_ref();
        let found = self.at(path, |root, start| {
            if !start.as_os_str().is_empty() && !root.dir.symlink_metadata(start)?.is_dir() {
                return self.search_file(root, start, query, most, stop);
            }
            let search = Search {
                root,
                start,
                query,
                most,
                stop,
                max_file_bytes: self.max_file_bytes,
                walk: Mutex::new(
                    Walk::new(self, root, Folder::at(root, start)?, stop)?.enumerate(),
                ),
                match_count: AtomicUsize::new(0),
            };
            Ok(search.run())
        });
        stop.check().and(found)
    }

    /// A file that is named directly is searched even if `.gitignore` lists it, and its errors are
    /// reported.
    fn search_file(
        &self,
        root: &Root,
        path: &Path,
        query: &Query,
        most: usize,
        stop: &Stop,
    ) -> Result<Found, Fault> {
        let mut found = Found::default();
        let (parent, name) = split(path)?;
        found.saw_a_file = !query.is_by_name() || query.wants(path, parent, &root.real);
        if query.is_by_name() {
            found.files.extend(found.saw_a_file.then(|| display(path)));
        } else {
            let (file, _) = open_file(&root.open_dir(parent)?, name, self.max_file_bytes)?;
            let mut buffer = Vec::new();
            let blocks = Blocks::new(&file, path, &root.deny, stop, &mut buffer);
            found.add_lines(path, query.lines(&mut Searcher::new(), blocks, most, stop)?);
        }
        Ok(found)
    }
}

struct Search<'a> {
    root: &'a Root,
    start: &'a Path,
    query: &'a Query,
    most: usize,
    stop: &'a Stop,
    max_file_bytes: u64,
    walk: Mutex<std::iter::Enumerate<Walk<'a>>>,
    match_count: AtomicUsize,
}

impl Search<'_> {
    /// Steps are handed out in order and each is finished, so the steps done are always the first
    /// ones of the walk, and sorting them gives the same answer every time.
    fn run(&self) -> Found {
        let mut parts = self.work(STEPS_BEFORE_THREADS, 0);
        if parts.len() == STEPS_BEFORE_THREADS {
            thread::scope(|scope| {
                let spawn = |rank| {
                    thread::Builder::new().spawn_scoped(scope, move || self.work(usize::MAX, rank))
                };
                // With fewer threads than hoped for, the work still gets done.
                let helpers: Vec<_> = (1..*THREADS)
                    .take(self.stop.idle_cores())
                    .flat_map(spawn)
                    .collect();
                parts.extend(self.work(usize::MAX, 0));
                for helper in helpers {
                    parts.extend(
                        helper
                            .join()
                            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                    );
                }
            });
        }
        parts.sort_unstable_by_key(|(order, _)| *order);
        let mut all = Found::default();
        for (_, part) in parts {
            if all.count() >= self.most {
                break;
            }
            all.matches.extend(part.matches);
            all.files.extend(part.files);
            all.saw_a_file |= part.saw_a_file;
            all.unsearched.extend(part.unsearched);
        }
        all.matches.truncate(self.most);
        all.files.truncate(self.most);
        all
    }

    /// An extra thread continues only while `rank` cores are idle, so that it does not delay other
    /// calls.
    fn work(&self, steps: usize, rank: usize) -> Vec<(usize, Found)> {
        // A clone has a match cache of its own, which threads would otherwise contend for.
        let query = self.query.clone();
        let (mut searcher, mut bytes) = (Searcher::new(), Vec::new());
        std::iter::from_fn(|| (self.stop.idle_cores() >= rank).then(|| self.next_step())?)
            .take(steps)
            .map(|(order, step)| {
                (
                    order,
                    self.search_step(step, &query, &mut searcher, &mut bytes),
                )
            })
            .collect()
    }

    fn next_step(&self) -> Option<(usize, Step)> {
        if self.stop.is_set() || self.match_count.load(Relaxed) >= self.most {
            return None;
        }
        self.walk
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .next()
    }

    fn search_step(
        &self,
        step: Step,
        query: &Query,
        searcher: &mut Searcher,
        bytes: &mut Vec<u8>,
    ) -> Found {
        let mut found = Found::default();
        for name in &step.names {
            let room = self.most.saturating_sub(found.count());
            if room == 0 || self.stop.is_set() {
                break;
            }
            let path = step.folder.path.join(name);
            if !query.wants(&path, self.start, &self.root.real)
                || step.folder.passes_over(self.root, &path, false)
            {
                continue;
            }
            found.saw_a_file = true;
            if query.is_by_name() {
                found.files.push(display(&path));
                continue;
            }
            let lines = open_listed_file(&step.folder.dir, name, self.max_file_bytes).and_then(
                |(file, _)| {
                    let blocks = Blocks::new(&file, &path, &self.root.deny, self.stop, bytes);
                    query.lines(searcher, blocks, room, self.stop)
                },
            );
            match lines {
                Ok(lines) => found.add_lines(&path, lines),
                // Reporting a match in a private key would let a caller guess it one character at a
                // time.
                Err(Fault::Binary | Fault::Denied) => {}
                Err(_) => found.unsearched.push(display(&path)),
            }
        }
        found
            .unsearched
            .extend(step.unreadable.as_deref().map(display));
        self.match_count.fetch_add(found.count(), Relaxed);
        found
    }
}
