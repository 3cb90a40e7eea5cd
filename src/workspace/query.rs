//! What a search looks for: which files, and which of their lines.

use std::io::{self, Read};
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, sinks};

use crate::page::split_chars;
use crate::{Error, Result, Stop};

const MAX_COMPILED_BYTES: usize = 10 * 1024 * 1024;
const MAX_LINE_CHARS: usize = 300;
/// Shown before a match that lies deep in a long line.
const LEAD_BYTES: usize = 100;

/// A compiled search.
#[derive(Clone, Debug)]
pub struct Query {
    pattern: RegexMatcher,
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
            pattern: compile(pattern)?,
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
        let sink = sinks::UTF8(|number, line| {
            found.push((number, self.shorten(line.trim_end_matches('\n'))));
            Ok(found.len() < most)
        });
        searcher.search_reader(&self.pattern, UntilStopped(text.as_bytes(), stop), sink)?;
        Ok(found)
    }

    /// The part of a long line that is around its match.
    fn shorten(&self, line: &str) -> String {
        if split_chars(line, MAX_LINE_CHARS).1.is_empty() {
            return line.to_owned();
        }
        let found = self.pattern.find(line.as_bytes()).ok().flatten();
        let start = found.map_or(0, |found| found.start().saturating_sub(LEAD_BYTES));
        let (before, rest) = line.split_at(line.floor_char_boundary(start));
        let (shown, after) = split_chars(rest, MAX_LINE_CHARS);
        let mark = |cut: &str| if cut.is_empty() { "" } else { "…" };
        format!("{}{shown}{}", mark(before), mark(after))
    }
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

fn compile(pattern: &str) -> Result<RegexMatcher> {
    let mut builder = RegexMatcherBuilder::new();
    builder
        .multi_line(true)
        .line_terminator(Some(b'\n'))
        .size_limit(MAX_COMPILED_BYTES);
    builder.build(pattern).map_err(|error| {
        // The lines before the last repeat the pattern, as the library rewrote it.
        let error = error.to_string();
        let reason = error
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        Error::invalid(
            "pattern",
            format!(
                "is not a regular expression for one line: {reason}. \
                 To match a character such as ( or [ itself, put a backslash before it."
            ),
        )
    })
}

/// Ends early when the call does, since a costly pattern can take seconds over one file.
struct UntilStopped<'a>(&'a [u8], &'a Stop);

impl Read for UntilStopped<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_set() {
            return Ok(0);
        }
        self.0.read(buffer)
    }
}
