//! Long results come in pages.

use std::fmt::Write;

use serde::Serialize;

use crate::{Error, Result};

/// The most characters that one result should hold; clients cut or refuse much more.
pub const PAGE_CHARS: usize = 25_000;

/// The page of `text` that starts `offset` characters in. Unless it is the last, it ends with a
/// line that gives the next `offset`.
///
/// ```
/// let text = "word\n".repeat(6_000);
/// let first = toolrack::page::chars(&text, 0).unwrap();
/// assert!(first.ends_with("call again with offset=25000.]"));
/// assert_eq!(toolrack::page::chars(&text, 25_000).unwrap().len(), 5_000);
/// ```
///
/// # Errors
/// `offset` is past the end.
pub fn chars(text: &str, offset: usize) -> Result<String> {
    let total = text.chars().count();
    if offset > 0 && offset >= total {
        return Err(past_the_end("offset", "text", total, "characters"));
    }
    let rest = split_chars(text, offset).1;
    let (mut page, after) = split_chars(rest, PAGE_CHARS);
    if after.is_empty() {
        return Ok(page.to_owned());
    }
    if let Some(line_end) = page.rfind('\n').filter(|&end| end > page.len() / 2) {
        page = &page[..=line_end];
    }
    let next = offset + page.chars().count();
    Ok(format!(
        "{page}\n[Characters {offset} to {next} of {total}. For more, call again with offset={next}.]"
    ))
}

/// Up to `limit` lines of `text`, from line `offset` and character `column` of that line, both
/// counted from 1. Unless it reaches the end of the text, the page ends with a line that gives the
/// next `offset`, and a `column` if a single line was longer than a page.
///
/// # Errors
/// `offset` or `column` is past the end.
pub fn lines(text: &str, offset: usize, column: usize, limit: usize) -> Result<String> {
    let (first, column) = (offset.max(1), column.max(1));
    let total = text.lines().count();
    if first > total.max(1) {
        return Err(past_the_end("offset", "file", total, "lines"));
    }
    let mut lines = text.split_inclusive('\n').skip(first - 1);
    let line = lines.next().unwrap_or_default();
    let rest = split_chars(line, column - 1).1;
    if rest.is_empty() && column > 1 {
        let length = line.chars().count();
        return Err(past_the_end("column", "line", length, "characters"));
    }
    let (start, cut) = split_chars(rest, PAGE_CHARS);
    if !cut.is_empty() {
        let column = column + PAGE_CHARS;
        return Ok(format!(
            "{start}\n[Line {first} of {total} goes on. \
             For more, call again with offset={first} and column={column}.]"
        ));
    }
    let mut page = start.to_owned();
    let (mut used, mut last) = (start.chars().count(), first);
    for line in lines.take(limit.saturating_sub(1)) {
        used += line.chars().count();
        if used > PAGE_CHARS {
            break;
        }
        page.push_str(line);
        last += 1;
    }
    if last < total {
        let next = last + 1;
        write!(
            page,
            "\n[Lines {first} to {last} of {total}. For more, call again with offset={next}.]"
        )?;
    }
    Ok(page)
}

/// The leading `items` whose JSON fits a page (at least one), and whether any were left over.
pub fn items<T: Serialize>(items: impl IntoIterator<Item = T>) -> (Vec<T>, bool) {
    let mut page = Vec::new();
    let mut used = 0;
    for item in items {
        used += serde_json::to_string(&item).map_or(0, |json| json.chars().count()) + 1;
        if used > PAGE_CHARS && !page.is_empty() {
            return (page, true);
        }
        page.push(item);
    }
    (page, false)
}

/// A caller's text as an error message repeats it: quoted, on one line and short.
pub(crate) fn excerpt(text: &str) -> String {
    match split_chars(text, 200) {
        (whole, "") => format!("{whole:?}"),
        (start, _) => format!("{start:?}…"),
    }
}

/// Splits after `count` characters, or at the end.
pub(crate) fn split_chars(text: &str, count: usize) -> (&str, &str) {
    let at = text.char_indices().nth(count);
    text.split_at(at.map_or(text.len(), |(index, _)| index))
}

fn past_the_end(field: &str, whole: &str, total: usize, units: &str) -> Error {
    Error::invalid(
        field,
        format!("is past the end: the {whole} has {total} {units}"),
    )
}
