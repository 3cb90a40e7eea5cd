//! A caller's regular expression, run in steps that are short enough to stop between.
//!
//! The library cannot be stopped within one search, whose cost can reach the size of the compiled
//! pattern times the length of the text. So it is given a limited amount of text at a time, and a
//! single line that is longer than that is searched in overlapping windows. If a match could be too
//! long for those, the line is followed through the pattern's states here.

use std::io;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, sinks};
use regex_automata::MatchKind;
use regex_automata::nfa::thompson::{self, NFA, State, WhichCaptures};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::primitives::StateID;
use regex_automata::util::syntax;

use super::fault::unless_stopped;
use crate::{Error, Result, Stop};

const MAX_COMPILED_BYTES: usize = 10 << 20;
/// The library's own limit is a gigabyte for each thread.
const MAX_CACHE_BYTES: usize = 4 << 20;
/// States times bytes in one step: at worst a fraction of a second.
const WORK_IN_A_STEP: usize = 1 << 24;

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    matcher: RegexMatcher,
    states: NFA,
    /// Finds where a match could start, much faster than running the NFA.
    starts: Option<Prefilter>,
    longest_match: Option<usize>,
}

impl Pattern {
    pub(super) fn new(pattern: &str) -> Result<Self> {
        let mut builder = RegexMatcherBuilder::new();
        builder
            .multi_line(true)
            .line_terminator(Some(b'\n'))
            .size_limit(MAX_COMPILED_BYTES)
            .dfa_size_limit(MAX_CACHE_BYTES);
        let matcher = builder
            .build(pattern)
            .map_err(|error| malformed(&error.to_string()))?;
        let config = thompson::Config::new()
            .utf8(false)
            .which_captures(WhichCaptures::None);
        let tree = syntax::parse_with(pattern, &syntax::Config::new().multi_line(true).utf8(false))
            .map_err(|error| malformed(&error.to_string()))?;
        let states = NFA::compiler()
            .configure(config.nfa_size_limit(Some(2 * MAX_COMPILED_BYTES)))
            .build_from_hir(&tree);
        Ok(Self {
            matcher,
            longest_match: tree.properties().maximum_len(),
            starts: Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &tree),
            states: states.map_err(|error| malformed(&error.to_string()))?,
        })
    }

    /// Calls `found` with the number, counted from 1, and the text of each line of `text` that
    /// matches, and with the place where the match starts, until `found` returns false.
    pub(super) fn each_line(
        &self,
        searcher: &mut Searcher,
        text: &str,
        stop: &Stop,
        mut found: impl FnMut(u64, &str, &dyn Fn() -> usize) -> bool,
    ) -> io::Result<()> {
        let step = (WORK_IN_A_STEP / self.states.states().len()).max(1);
        let (mut rest, mut lines_before, mut goes_on) = (text, 0, true);
        while goes_on && !rest.is_empty() {
            unless_stopped(stop)?;
            let bytes = rest.as_bytes();
            let short = match bytes.get(..step) {
                Some(start) => memchr::memrchr(b'\n', start).map(|end| end + 1),
                None => Some(bytes.len()),
            };
            let long = || memchr::memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1);
            let block;
            (block, rest) = rest.split_at(short.unwrap_or_else(long));
            if short.is_some() {
                let sink = sinks::UTF8(|number, line| {
                    let line = line.trim_end_matches('\n');
                    let start = || {
                        self.matcher
                            .find(line.as_bytes())
                            .ok()
                            .flatten()
                            .map_or(0, |it| it.start())
                    };
                    goes_on = found(lines_before + number, line, &start);
                    Ok(goes_on)
                });
                searcher.search_slice(&self.matcher, block.as_bytes(), sink)?;
            } else if let line = block.trim_end_matches('\n')
                && let Some(start) = self.find_in_long_line(line.as_bytes(), step, stop)?
            {
                goes_on = found(lines_before + 1, line, &|| start);
            }
            if !rest.is_empty() {
                lines_before += memchr::memchr_iter(b'\n', block.as_bytes()).count() as u64;
            }
        }
        Ok(())
    }

    fn find_in_long_line(
        &self,
        line: &[u8],
        step: usize,
        stop: &Stop,
    ) -> io::Result<Option<usize>> {
        let Some(longest) = self.longest_match.filter(|longest| *longest <= 4 * step) else {
            return self.follow(line, stop);
        };
        for start in (0..=line.len()).step_by(step) {
            unless_stopped(stop)?;
            // A match that starts within the step ends before the window's last character, so that
            // `$` and `\b` see what really follows it.
            let window = &line[..line.len().min(start + step + longest + char::MAX_LEN_UTF8)];
            let found = self.matcher.find_at(window, start).ok().flatten();
            if let Some(found) = found.filter(|found| found.start() < start + step) {
                return Ok(Some(found.start()));
            }
        }
        Ok(None)
    }

    /// Where a match in `line` starts, found by moving all live states a byte at a time.
    fn follow(&self, line: &[u8], stop: &Stop) -> io::Result<Option<usize>> {
        let nfa = &self.states;
        let mut entered_at = vec![usize::MAX; nfa.states().len()];
        // Each state has the place where its attempt started. The earliest are on top.
        let (mut live, mut next) = (Vec::new(), Vec::new());
        let mut at = 0;
        while at <= line.len() {
            unless_stopped(stop)?;
            if let Some(starts) = self.starts.as_ref().filter(|_| next.is_empty()) {
                match starts.find(line, (at..line.len()).into()) {
                    Some(found) => at = found.start,
                    None => break,
                }
            }
            live.push((nfa.start_anchored(), at));
            live.extend(next.drain(..).rev());
            let byte = line.get(at).copied();
            while let Some((id, start)) = live.pop() {
                if std::mem::replace(&mut entered_at[id.as_usize()], at) == at {
                    continue;
                }
                let mut enter = |id: &StateID| live.push((*id, start));
                let mut after_byte = None;
                match nfa.state(id) {
                    State::Match { .. } => return Ok(Some(start)),
                    State::ByteRange { trans } => {
                        after_byte = byte
                            .filter(|it| trans.matches_byte(*it))
                            .map(|_| trans.next)
                    }
                    State::Sparse(ranges) => {
                        after_byte = byte.and_then(|it| ranges.matches_byte(it))
                    }
                    State::Dense(table) => after_byte = byte.and_then(|it| table.matches_byte(it)),
                    State::Look { look, next } if nfa.look_matcher().matches(*look, line, at) => {
                        enter(next)
                    }
                    State::Union { alternates } => alternates.iter().for_each(enter),
                    State::BinaryUnion { alt1, alt2 } => [alt1, alt2].into_iter().for_each(enter),
                    State::Capture { next, .. } => enter(next),
                    State::Look { .. } | State::Fail => {}
                }
                next.extend(after_byte.map(|id| (id, start)));
            }
            at += 1;
        }
        Ok(None)
    }
}

fn malformed(error: &str) -> Error {
    // The lines before the last repeat the pattern, as the library rewrote it.
    let reason = error
        .lines()
        .last()
        .unwrap_or_default()
        .trim_start_matches("error: ");
    Error::invalid(
        "pattern",
        format!(
            "is not a regular expression for one line: {reason}. \
             To match a character such as ( or [ itself, put a backslash before it. \
             To find files by name, give a glob and no pattern."
        ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_through_a_long_line_agree_with_the_library() {
        let pieces = [
            r"\b",
            r"\B",
            "^",
            "$",
            "a",
            "é",
            ".",
            r"\w+",
            r"\d?",
            "(?i)É",
            "(a|b ){2}",
            r"[^a]*",
            r"\s",
        ];
        let (mut random, mut verdicts) = (fastrand::Rng::with_seed(2), [0, 0]);
        for _ in 0..150 {
            let source: String = (0..random.usize(1..5))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let pattern = Pattern::new(&source).unwrap();
            for _ in 0..20 {
                let line: String = (0..random.usize(..14))
                    .map(|_| ['a', 'b', 'é', ' ', '1'][random.usize(..5)])
                    .collect();
                let is_match = pattern.matcher.is_match(line.as_bytes()).unwrap();
                let followed = pattern.follow(line.as_bytes(), &Stop::default()).unwrap();
                assert_eq!(followed.is_some(), is_match, "{source} in {line:?}");
                let in_windows = pattern.find_in_long_line(line.as_bytes(), 3, &Stop::default());
                assert_eq!(
                    in_windows.unwrap().is_some(),
                    is_match,
                    "{source} in {line:?}"
                );
                verdicts[usize::from(is_match)] += 1;
            }
        }
        assert!(verdicts.iter().all(|count| *count > 500), "{verdicts:?}");
    }
}
