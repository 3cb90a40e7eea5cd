//! Telling a caller why the text to replace was not found exactly once.

use memchr::memmem;

use super::diff::{common_end, common_start};
use super::format::line_at;
use crate::page::excerpt;

const LINES_NAMED: usize = 5;
/// Each costs a pass over the file.
const LINES_TRIED: usize = 8;
const LONGEST_CLUE: usize = 1024;
const LEAD_BYTES: usize = 60;

/// For an `old` that occurs more than once in `text`, perhaps overlapping itself.
pub(super) fn too_often(text: &str, old: &str) -> String {
    if old.is_empty() {
        return "is empty. To add text, repeat a line next to the place in old_text and new_text."
            .into();
    }
    let mut places = memmem::find_iter(text.as_bytes(), old);
    let first: Vec<_> = places.by_ref().take(LINES_NAMED).collect();
    let count = first.len() + places.count();
    let mut lines: Vec<_> = (first.iter())
        .map(|&place| line_at(text.as_bytes(), place).to_string())
        .collect();
    lines.dedup();
    format!(
        "matches {} times, at line {}{}. Add the text around it, so that it matches once.",
        count.max(2),
        lines.join(", "),
        if count > LINES_NAMED {
            " and later"
        } else {
            ""
        }
    )
}

/// For an `old` that does not occur in `text`.
pub(super) fn missing(text: &str, old: &str, new: &str) -> String {
    let mut message = match first_difference(text, old) {
        Some((in_text, in_old)) => format!(
            "was not found. It nearly matches at line {}, where the file has {} and old_text has {}.",
            line_at(text.as_bytes(), in_text),
            around(text, in_text),
            around(old, in_old)
        ),
        None => "was not found, nor anything near it. Read the file again.".into(),
    };
    if new.trim().len() >= 8
        && !old.contains(new)
        && let Some(place) = memmem::find(text.as_bytes(), new.as_bytes())
    {
        let line = line_at(text.as_bytes(), place);
        message += &format!(" The new_text is at line {line}, so the edit may be made already.");
    }
    message
}

/// Lines `old` up with `text` by its longest part that occurs there, and gives the place in each
/// where they stop agreeing.
fn first_difference(text: &str, old: &str) -> Option<(usize, usize)> {
    let (text, old) = (text.as_bytes(), old.as_bytes());
    let lengths: Vec<_> = (1..=old.len().min(LONGEST_CLUE)).collect();
    let occurs = |part: &[u8]| memmem::find(text, part).is_some();
    let start = lengths.partition_point(|&length| occurs(&old[..length]));
    let end = lengths.partition_point(|&length| occurs(&old[old.len() - length..]));
    let mut lines: Vec<_> = old
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii)
        .collect();
    lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
    let line = lines
        .into_iter()
        .take(LINES_TRIED)
        .find(|line| occurs(line));
    let weight = |part: &&[u8]| part.iter().filter(|it| !it.is_ascii_whitespace()).count();
    let clue = [
        line.unwrap_or_default(),
        &old[old.len() - end..],
        &old[..start],
    ]
    .into_iter()
    .max_by_key(weight)
    .filter(|clue| weight(clue) >= (weight(&old) / 2).clamp(1, 5))?;
    let (in_text, in_old) = (memmem::find(text, clue)?, memmem::find(old, clue)?);
    let back = common_end(&text[..in_text], &old[..in_old]);
    if back < in_old {
        return Some((in_text - back, in_old - back));
    }
    let on = common_start(&text[in_text..], &old[in_old..]);
    Some((in_text + on, in_old + on))
}

/// The line at `place`, or the part of it that is near. White space shows in the quotes.
fn around(text: &str, place: usize) -> String {
    let place = text.floor_char_boundary(place);
    let line_start = text[..place].rfind('\n').map_or(0, |end| end + 1);
    let start = text.floor_char_boundary(place.saturating_sub(LEAD_BYTES).max(line_start));
    let line = text[start..].split_inclusive('\n').next();
    excerpt(line.unwrap_or_default())
}
