//! Giving new text the line ends of the text that it replaces.

use similar::DiffTag;

use super::diff;
use super::format::{count_line_ends, crlf_places};

/// The line end in force at `place`: that of its line, or for a last line that of the one before.
pub(super) fn at(stored: &str, place: usize) -> &'static str {
    let bytes = stored.as_bytes();
    let next = memchr::memchr(b'\n', &bytes[place..]).map(|distance| place + distance);
    match next.or_else(|| memchr::memrchr(b'\n', bytes)) {
        Some(end) if bytes[..end].ends_with(b"\r") => "\r\n",
        _ => "\n",
    }
}

/// `new`, with the ends of the lines of `stored`. A line that stays keeps its end, a changed line
/// takes that of the line it replaces, and an added line that of its neighbour, or else `usual`.
/// A CRLF that is spelt out in `new` stays one.
pub(super) fn carry_over(stored: &str, new: &str, usual: &'static str) -> String {
    let crlf_count = crlf_places(stored).count();
    if crlf_count == 0 && usual == "\n" {
        return new.to_owned();
    }
    let is_all_crlf = usual == "\r\n" && crlf_count == count_line_ends(stored.as_bytes());
    if is_all_crlf && !new.contains('\r') {
        return new.replace('\n', "\r\n");
    }
    let (old_lines, old_ends): (Vec<_>, Vec<_>) = (stored.split_inclusive('\n'))
        .map(|line| match line.strip_suffix("\r\n") {
            Some(line) => (line, "\r\n"),
            None => (line.strip_suffix('\n')).map_or((line, usual), |line| (line, "\n")),
        })
        .unzip();
    let new_lines: Vec<_> = new.split_terminator('\n').collect();
    let mut text = String::with_capacity(new.len() + crlf_count);
    for step in diff::steps(&old_lines, &new_lines) {
        let (tag, old, added) = step.as_tag_tuple();
        for (rank, index) in added.enumerate() {
            let model = match tag {
                DiffTag::Insert => old.start.saturating_sub(1),
                _ => (old.start + rank).min(old.end - 1),
            };
            let line = new_lines[index];
            text += line;
            // A file can hold CR CR LF, which is shown as CRLF.
            let spells_crlf =
                line.ends_with('\r') && !old_lines.get(model).is_some_and(|it| it.ends_with('\r'));
            if index + 1 < new_lines.len() || new.ends_with('\n') {
                text += match old_ends.get(model) {
                    _ if spells_crlf => "\n",
                    Some(end) => end,
                    None => usual,
                };
            }
        }
    }
    text
}
