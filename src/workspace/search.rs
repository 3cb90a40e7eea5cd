//! Searching files on several threads, with the results of a search on one.

use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;

use grep_searcher::Searcher;
use schemars::JsonSchema;
use serde::Serialize;

use super::Workspace;
use super::fault::Fault;
use super::query::Query;
use super::read::{decode, read_entry};
use super::resolve::{Root, display};
use super::walk::{Folder, Step, Walk};
use crate::{Result, Stop};

/// A small tree is done before threads would have started.
const STEPS_BEFORE_THREADS: usize = 4;

static THREADS: LazyLock<usize> = LazyLock::new(|| {
    thread::available_parallelism()
        .map_or(1, NonZero::get)
        .min(8)
});

/// A line that matched.
#[derive(Debug, Serialize, JsonSchema)]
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
    /// The files and folders that were too large or unreadable, and so may hide matches.
    pub unsearched: Vec<String>,
}

impl Workspace {
    /// The first `most` lines that match `query` in the file or folder at `path`.
    ///
    /// Links, binary files and what `.gitignore` files name are passed over.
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
                // A file asked for by name is searched even if ignored, and its faults are told.
                let text = self.read_resolved(root, start)?;
                let lines = query.lines(&mut Searcher::new(), &text, most, stop)?;
                return Ok(Found {
                    matches: matches(start, lines).collect(),
                    ..Found::default()
                });
            }
            let search = Search {
                root,
                start,
                query,
                most,
                stop,
                max_file_bytes: self.max_file_bytes,
                walk: Mutex::new(Walk::new(root, Folder::at(root, start)?, stop)?.enumerate()),
                match_count: AtomicUsize::new(0),
            };
            Ok(search.run())
        });
        stop.check().and(found)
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
            if all.matches.len() >= self.most {
                break;
            }
            all.matches.extend(part.matches);
            all.unsearched.extend(part.unsearched);
        }
        all.matches.truncate(self.most);
        all
    }

    /// A helper goes on only while `rank` cores are idle, so that it takes no other call's turn.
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
            let room = self.most.saturating_sub(found.matches.len());
            if room == 0 || self.stop.is_set() {
                break;
            }
            let path = step.folder.path.join(name);
            if !query.wants(&path, self.start) || step.folder.passes_over(self.root, &path, false) {
                continue;
            }
            let lines =
                read_entry(&step.folder.dir, name, self.max_file_bytes, bytes).and_then(|()| {
                    let (text, _) = decode(bytes)?;
                    let lines = query.lines(searcher, &text, room, self.stop)?;
                    if !lines.is_empty() && self.root.deny.denies_text(&path, &text) {
                        return Err(Fault::Denied);
                    }
                    Ok(lines)
                });
            match lines {
                Ok(lines) => found.matches.extend(matches(&path, lines)),
                // Saying that a key matched would let a caller spell it out.
                Err(Fault::Binary | Fault::Denied) => {}
                Err(_) => found.unsearched.push(display(&path)),
            }
        }
        found
            .unsearched
            .extend(step.unreadable.as_deref().map(display));
        self.match_count.fetch_add(found.matches.len(), Relaxed);
        found
    }
}

fn matches(path: &Path, lines: Vec<(u64, String)>) -> impl Iterator<Item = Match> {
    lines.into_iter().map(|(line, text)| Match {
        path: display(path),
        line,
        text,
    })
}
