//! What changed between two texts, short enough to read.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use super::format::{count_line_ends, line_at, shown};
use super::query::shorten;

const CONTEXT_LINES: usize = 2;
const MAX_BYTES: usize = 4000;
/// A long run of added or removed lines shows only this many, so that later changes show too.
const MAX_RUN_LINES: usize = 20;
/// After this time the diff is still correct, but may not be minimal.
const MAX_TIME: Duration = Duration::from_secs(1);

pub(super) fn steps(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + MAX_TIME);
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
}

/// How many bytes `a` and `b` have in common at their starts.
pub(super) fn common_start(a: &[u8], b: &[u8]) -> usize {
    let whole = (a.chunks_exact(64).zip(b.chunks_exact(64))).take_while(|(a, b)| a == b);
    let whole = whole.count() * 64;
    let rest = a[whole..].iter().zip(&b[whole..]);
    whole + rest.take_while(|(a, b)| a == b).count()
}

/// How many bytes `a` and `b` have in common at their ends.
pub(super) fn common_end(a: &[u8], b: &[u8]) -> usize {
    let whole = (a.rchunks_exact(64).zip(b.rchunks_exact(64))).take_while(|(a, b)| a == b);
    let whole = whole.count() * 64;
    let rest = (a[..a.len() - whole].iter().rev()).zip(b[..b.len() - whole].iter().rev());
    whole + rest.take_while(|(a, b)| a == b).count()
}

/// The hunks of a unified diff of two texts as they are stored. Each of `cuts` is a place in both where
/// an unchanged line starts. Comparing the pieces between them spares a list of all the lines.
pub(super) fn unified(old: &str, new: &str, cuts: &[[usize; 2]]) -> String {
    let (mut text, mut start, mut lines_before) = (String::new(), [0, 0], [0, 0]);
    for &end in cuts.iter().chain([&[old.len(), new.len()]]) {
        let (old, new) = (&old[start[0]..end[0]], &new[start[1]..end[1]]);
        if !write_hunks(&mut text, old, new, lines_before) {
            return text + "… and more changes\n";
        }
        lines_before[0] += count_line_ends(old.as_bytes());
        lines_before[1] += count_line_ends(new.as_bytes());
        start = end;
    }
    text
}

/// False if there was no room for all of them.
fn write_hunks(text: &mut String, old: &str, new: &str, lines_before: [usize; 2]) -> bool {
    let (same_lines, old, new) = without_common_lines(old, new);
    let both = [old, new].map(shown);
    let [old, new] = both
        .each_ref()
        .map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let hunks = similar::group_diff_ops(steps(&old, &new), CONTEXT_LINES);
    for hunk in &hunks {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else {
            continue;
        };
        if text.len() > MAX_BYTES {
            return false;
        }
        let span = |side: usize, start: usize, end: usize| {
            let number = lines_before[side] + same_lines + start + usize::from(end > start);
            format!("{number},{}", end - start)
        };
        let removed = span(0, first.old_range().start, last.old_range().end);
        let added = span(1, first.new_range().start, last.new_range().end);
        let _ = writeln!(text, "@@ -{removed} +{added} @@");
        for step in hunk {
            if text.len() > 2 * MAX_BYTES {
                return false;
            }
            let (tag, removed, added) = step.as_tag_tuple();
            let (removed, added) = (&old[removed], &new[added]);
            if tag == DiffTag::Equal {
                write_run(text, ' ', removed, &[]);
            } else {
                write_run(text, '-', removed, added);
                write_run(text, '+', added, removed);
            }
        }
    }
    true
}

/// Most of a file is the same before and after, and comparing bytes is far quicker than a diff.
fn without_common_lines<'a>(old: &'a str, new: &'a str) -> (usize, &'a str, &'a str) {
    let bytes = old.as_bytes();
    let same_start = common_start(bytes, new.as_bytes());
    let same_end = common_end(&bytes[same_start..], &new.as_bytes()[same_start..]);
    let start = memchr::memrchr_iter(b'\n', &bytes[..same_start]).nth(CONTEXT_LINES);
    let start = start.map_or(0, |end| end + 1);
    let end = memchr::memchr_iter(b'\n', &bytes[bytes.len() - same_end..]).nth(CONTEXT_LINES);
    let after = end.map_or(0, |end| same_end - end - 1);
    (
        line_at(bytes, start) - 1,
        &old[start..old.len() - after],
        &new[start..new.len() - after],
    )
}

/// A long line is cut to where it differs from its counterpart in `others`.
fn write_run(text: &mut String, mark: char, lines: &[&str], others: &[&str]) {
    for (index, line) in lines.iter().take(MAX_RUN_LINES).enumerate() {
        let other = others.get(index).copied().unwrap_or_default();
        let place = || common_start(line.as_bytes(), other.as_bytes());
        let _ = writeln!(
            text,
            "{mark}{}",
            shorten(line.trim_end_matches('\n'), &place)
        );
        if mark != ' ' && !line.ends_with('\n') {
            *text += "\\ No newline at end of file\n";
        }
    }
    if lines.len() > MAX_RUN_LINES {
        let _ = writeln!(
            text,
            "{mark}… and {} more lines",
            lines.len() - MAX_RUN_LINES
        );
    }
}
