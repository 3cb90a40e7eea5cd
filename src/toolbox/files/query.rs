//! What a search looks for: which files, and which of their lines.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use grep_searcher::Searcher;

use super::blocks::Blocks;
use super::fault::Fault;
use super::format::{count_line_ends, shown};
use super::look_alike::appearance;
use super::pattern::Pattern;
use crate::page::split_chars;
use crate::{Error, Result, Stop};

const MAX_LINE_CHARS: usize = 300;
/// Shown before a match that lies deep in a long line.
const LEAD_BYTES: usize = 100;

/// A compiled search.
#[derive(Clone, Debug)]
pub struct Query {
    /// `None` when files are found by name alone.
    pattern: Option<Pattern>,
    glob: Option<Glob>,
}

#[derive(Clone, Debug)]
struct Glob {
    matcher: GlobMatcher,
    negated: bool,
    may_be_absolute: bool,
}

impl Query {
    /// Lines that match the regular expression `pattern`, in files that match `glob`.
    ///
    /// A glob ignores letter case. With no `/` it matches names at any depth, and a leading `!`
    /// turns it round.
    ///
    /// # Errors
    /// Either is malformed.
    pub fn new(pattern: &str, glob: Option<&str>) -> Result<Self> {
        let glob = glob.filter(|glob| !glob.is_empty());
        Ok(Self {
            pattern: Some(Pattern::new(pattern)?),
            glob: glob.map(Glob::new).transpose()?,
        })
    }

    /// The files that match `glob`, whatever is in them.
    ///
    /// # Errors
    /// The glob is malformed.
    pub fn files(glob: &str) -> Result<Self> {
        Ok(Self {
            pattern: None,
            glob: Some(Glob::new(glob)?),
        })
    }

    pub(super) fn is_by_name(&self) -> bool {
        self.pattern.is_none()
    }

    /// A glob may be written from the root, from the folder being searched, or as an absolute path.
    pub(super) fn wants(&self, path: &Path, start: &Path, root: &Path) -> bool {
        self.glob.as_ref().is_none_or(
            |Glob {
                 matcher,
                 negated,
                 may_be_absolute,
             }| {
                let from_start = path.strip_prefix(start).unwrap_or(path);
                let is_match =
                    |path: &Path| matcher.is_match(&*appearance(&path.to_string_lossy()));
                let from_top = || root.iter().skip(1).chain(path).collect::<PathBuf>();
                (is_match(path)
                    || (from_start != path && is_match(from_start))
                    || (*may_be_absolute && is_match(&from_top())))
                    != *negated
            },
        )
    }

    /// The first `most` lines of a file that match.
    pub(super) fn lines(
        &self,
        searcher: &mut Searcher,
        mut blocks: Blocks,
        most: usize,
        stop: &Stop,
    ) -> Result<Lines, Fault> {
        let mut lines = Lines::default();
        let Some(pattern) = &self.pattern else {
            return Ok(lines);
        };
        let (mut lines_before, mut is_line_open) = (0, false);
        while lines.found.len() < most
            && let Some(block) = blocks.next()?
        {
            lines.has_cut_line |= is_line_open;
            let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(block);
            pattern.each_line(searcher, &shown(&text), stop, |number, line, place| {
                let number = lines_before + number;
                // Each piece of a very long line can match.
                if lines.found.last().is_none_or(|(last, _)| *last < number) {
                    lines.found.push((number, shorten(line, place)));
                }
                lines.found.len() < most
            })?;
            lines_before += count_line_ends(block) as u64;
            is_line_open = !block.ends_with(b"\n");
        }
        blocks.finish()?;
        Ok(lines)
    }
}

/// What one file gave.
#[derive(Default)]
pub(super) struct Lines {
    /// Each with its number.
    pub(super) found: Vec<(u64, String)>,
    /// A line was searched in pieces, so a match across a cut was missed.
    pub(super) has_cut_line: bool,
}

/// The part of a long line that is around its match, which is at `place`.
pub(super) fn shorten(line: &str, place: &dyn Fn() -> usize) -> String {
    if split_chars(line, MAX_LINE_CHARS).1.is_empty() {
        return line.to_owned();
    }
    let (before, rest) =
        line.split_at(line.floor_char_boundary(place().saturating_sub(LEAD_BYTES)));
    let (shown, after) = split_chars(rest, MAX_LINE_CHARS);
    let mark = |cut: &str| if cut.is_empty() { "" } else { "…" };
    format!("{}{shown}{}", mark(before), mark(after))
}

impl Glob {
    fn new(glob: &str) -> Result<Self> {
        let body = glob.strip_prefix('!').unwrap_or(glob);
        let anchored = if body.contains('/') {
            body.trim_start_matches("./")
                .trim_start_matches('/')
                .to_owned()
        } else {
            format!("**/{body}")
        };
        let built = GlobBuilder::new(&appearance(&anchored))
            .literal_separator(true)
            .case_insensitive(true)
            .build();
        let built = built.map_err(|error| {
            Error::invalid(
                "glob",
                format!("is not a glob such as *.rs: {}", error.kind()),
            )
        })?;
        Ok(Self {
            matcher: built.compile_matcher(),
            negated: glob.starts_with('!'),
            may_be_absolute: body.starts_with('/'),
        })
    }
}
