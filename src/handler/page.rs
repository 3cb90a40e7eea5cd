//! Long results come in pages.

use serde::Serialize;

use crate::error::{Error, Result};

/// The most characters that one result should hold by default; clients cut or refuse much more.
pub const PAGE_CHARS: usize = crate::settings::DEFAULT_PAGE_CHARS;

/// The characters in a page, as `MCP_PAGE_CHARS` sets them. Get it from
/// [`Context::page_size`](crate::Context::page_size). The functions of this module use the default.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size(pub usize);

impl Default for Size {
    fn default() -> Self {
        Self(PAGE_CHARS)
    }
}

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
    Size::default().chars(text, offset)
}

impl Size {
    /// As [`chars`], in pages of this size.
    ///
    /// # Errors
    /// `offset` is past the end.
    pub fn chars(self, text: &str, offset: usize) -> Result<String> {
        let total = text.chars().count();
        if offset > 0 && offset >= total {
            return Err(past_the_end("offset", "text", total, "characters"));
        }
        let rest = split_chars(text, offset).1;
        let (mut page, after) = split_chars(rest, self.0);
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

    /// As [`items`], in pages of this size.
    pub fn items<T: Serialize>(self, items: impl IntoIterator<Item = T>) -> (Vec<T>, bool) {
        let mut page = Vec::new();
        let mut used = 0;
        for item in items {
            used += serde_json::to_string(&item).map_or(0, |json| json.chars().count()) + 1;
            if used > self.0 && !page.is_empty() {
                return (page, true);
            }
            page.push(item);
        }
        (page, false)
    }
}

/// Up to `limit` lines of `text`, from line `offset` and character `column` of that line, both
/// counted from 1. Unless it reaches the end of the text, the page ends with a line that gives the
/// next `offset`, and a `column` if a single line was longer than a page.
///
/// # Errors
/// `offset` or `column` is past the end.
pub fn lines(text: &str, offset: usize, column: usize, limit: usize) -> Result<String> {
    let page = LinePage::new(offset, column, limit, text.lines().count(), Size::default())?;
    let start: usize = text
        .split_inclusive('\n')
        .take(page.first - 1)
        .map(str::len)
        .sum();
    let line = text[start..]
        .split_inclusive('\n')
        .next()
        .unwrap_or_default();
    let (skipped, rest) = split_chars(line, page.column - 1);
    if rest.is_empty() && page.column > 1 {
        return Err(past_the_line(line.chars().count()));
    }
    Ok(page.cut(&text[start + skipped.len()..]).0)
}

/// A line and a column, both counted from 1.
pub type Place = (usize, usize);

/// Where a page of lines starts, counted from 1, in a text of `total` lines.
pub struct LinePage {
    /// The line that the page starts in.
    pub first: usize,
    /// The character of that line that it starts at.
    pub column: usize,
    limit: usize,
    total: usize,
    /// The most characters that it holds.
    pub size: Size,
}

impl LinePage {
    /// A page of at most `limit` lines, for a text that is too large to give to [`lines`].
    ///
    /// # Errors
    /// `offset` is past the end.
    pub fn new(
        offset: usize,
        column: usize,
        limit: usize,
        total: usize,
        size: Size,
    ) -> Result<Self> {
        if offset > total.max(1) {
            return Err(past_the_end("offset", "file", total, "lines"));
        }
        Ok(Self {
            first: offset.max(1),
            column: column.max(1),
            limit,
            total,
            size,
        })
    }

    /// The page with its note, and where the next one starts. `rest` starts where the page does, and
    /// holds more than a page unless it reaches the end.
    pub fn cut(&self, rest: &str) -> (String, Option<Place>) {
        let Self { first, total, .. } = *self;
        let mut lines = rest.split_inclusive('\n');
        let (start, cut) = split_chars(lines.next().unwrap_or_default(), self.size.0);
        if !cut.is_empty() {
            let column = self.column + self.size.0;
            let page = format!(
                "{start}\n[Line {first} of {total} goes on. \
                 For more, call again with offset={first} and column={column}.]"
            );
            return (page, Some((first, column)));
        }
        let (mut used, mut length, mut last) = (start.chars().count(), start.len(), first);
        for line in lines.take(self.limit.saturating_sub(1)) {
            used += line.chars().count();
            if used > self.size.0 {
                break;
            }
            length += line.len();
            last += 1;
        }
        let (page, next) = (&rest[..length], last + 1);
        if last >= total {
            return (page.to_owned(), None);
        }
        let page = format!(
            "{page}\n[Lines {first} to {last} of {total}. For more, call again with offset={next}.]"
        );
        (page, Some((next, 1)))
    }
}

/// How many of the notes that end a page are in `text`.
pub fn count_notes(text: &str) -> usize {
    const WORDS: &str = ". For more, call again with offset=";
    let is_note = |&place: &usize| {
        let (before, after) = (&text[..place], &text[place + WORDS.len()..]);
        let opening = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == ' ');
        opening.ends_with('[') && after.starts_with(|c: char| c.is_ascii_digit())
    };
    memchr::memmem::find_iter(text.as_bytes(), WORDS)
        .filter(is_note)
        .count()
}

/// The leading `items` whose JSON fits a page (at least one), and whether any were left over.
pub fn items<T: Serialize>(items: impl IntoIterator<Item = T>) -> (Vec<T>, bool) {
    Size::default().items(items)
}

/// A caller's text as an error message repeats it: quoted, on one line and short.
pub fn excerpt(text: &str) -> String {
    match split_chars(text, 200) {
        (whole, "") => format!("{whole:?}"),
        (start, _) => format!("{start:?}…"),
    }
}

/// Splits after `count` characters, or at the end.
pub fn split_chars(text: &str, count: usize) -> (&str, &str) {
    let at = text.char_indices().nth(count);
    text.split_at(at.map_or(text.len(), |(index, _)| index))
}

/// The error for a column past the end of a line of `length` characters.
pub fn past_the_line(length: usize) -> Error {
    past_the_end("column", "line", length, "characters")
}

fn past_the_end(field: &str, whole: &str, total: usize, units: &str) -> Error {
    Error::invalid(
        field,
        format!("is past the end: the {whole} has {total} {units}"),
    )
}
