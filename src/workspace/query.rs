//! What a search looks for: which files, and which of their lines.

use std::io;
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use grep_searcher::Searcher;

use super::pattern::Pattern;
use crate::page::split_chars;
use crate::{Error, Result, Stop};

const MAX_LINE_CHARS: usize = 300;
/// Shown before a match that lies deep in a long line.
const LEAD_BYTES: usize = 100;

/// A compiled search.
#[derive(Clone, Debug)]
pub struct Query {
    pattern: Pattern,
    glob: Option<Glob>,
}

#[derive(Clone, Debug)]
struct Glob {
    matcher: GlobMatcher,
    negated: bool,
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
            pattern: Pattern::new(pattern)?,
            glob: glob.map(Glob::new).transpose()?,
        })
    }

    /// A glob may be written from the root or from the folder being searched.
    pub(super) fn wants(&self, path: &Path, start: &Path) -> bool {
        self.glob.as_ref().is_none_or(|Glob { matcher, negated }| {
            let from_start = path.strip_prefix(start).unwrap_or(path);
            (matcher.is_match(path) || matcher.is_match(from_start)) != *negated
        })
    }

    /// The numbers and text of the first `most` lines of `text` that match.
    pub(super) fn lines(
        &self,
        searcher: &mut Searcher,
        text: &str,
        most: usize,
        stop: &Stop,
    ) -> io::Result<Vec<(u64, String)>> {
        let mut found = Vec::new();
        self.pattern
            .each_line(searcher, text, stop, |number, line, place| {
                found.push((number, shorten(line, place)));
                found.len() < most
            })?;
        Ok(found)
    }
}

/// The part of a long line that is around its match, which is at `place`.
fn shorten(line: &str, place: &dyn Fn() -> usize) -> String {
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
        let built = GlobBuilder::new(&anchored)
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
        })
    }
}
