//! One page of a JSON value. It is valid JSON itself, and one offset leads to the next page.
//!
//! The value is counted in steps. A member that fits a page is one step, so in a plain list the
//! offset counts items. A larger list or object is the steps of its members, and a larger string
//! is one step a character. The small fields beside a large one, such as a total, are on every
//! page and are no step. None of this depends on the page, so pages never overlap or leave a gap.

use super::json::{Member, members, unquote};
use crate::page::{PAGE_CHARS, Size, split_chars};

/// The least room that a page of the default size has.
pub(super) const LEAST_ROOM: usize = LARGEST_WHOLE + SMALL_FIELDS_CHARS + 500;
// These three shrink in proportion for a smaller page.
const LARGEST_WHOLE: usize = 16_000;
const SMALL_FIELD_CHARS: usize = 1_000;
const SMALL_FIELDS_CHARS: usize = 3_000;
/// Deeper than this, a large value is shown as its JSON text, which bounds time and stack.
const MAX_DEPTH: usize = 16;
const LONGEST_LABEL: usize = 1_000;

pub(super) struct Page {
    pub json: String,
    /// For each value that was cut, a note on which part is shown.
    pub cuts: Vec<String>,
    /// The offset of the next page, if there is one.
    pub next: Option<usize>,
}

/// The page of `json` that starts `offset` steps in. The error is the number of steps that it has.
pub(super) fn page(json: &str, offset: usize, room: usize, size: Size) -> Result<Page, usize> {
    let mut writer = Writer {
        skip: offset,
        room: room.max(scaled(LEAST_ROOM, size)),
        size,
        ..Writer::default()
    };
    if offset == 0 && fits(json, writer.room) {
        writer.out.push_str(json);
    } else if !writer.part(json, "body", 0, scaled(SMALL_FIELDS_CHARS, size)) {
        return Err(offset - writer.skip);
    }
    Ok(Page {
        json: writer.out,
        cuts: writer.cuts,
        next: writer.is_full.then_some(offset + writer.taken),
    })
}

#[derive(Default)]
struct Writer {
    out: String,
    cuts: Vec<String>,
    /// The steps that are still to be passed over, and those that were written.
    skip: usize,
    taken: usize,
    room: usize,
    size: Size,
    is_full: bool,
}

pub(super) fn scaled(chars: usize, size: Size) -> usize {
    chars * size.0.min(PAGE_CHARS) / PAGE_CHARS
}

fn fits(text: &str, chars: usize) -> bool {
    text.len() <= chars || (text.len() <= chars * 4 && text.chars().count() <= chars)
}

fn size(member: &Member) -> usize {
    member.label.chars().count() + member.value.chars().count() + 1
}

fn is_small(field: &Member, size: Size) -> bool {
    field.label.len() + field.value.len() <= scaled(SMALL_FIELD_CHARS, size)
}

impl Writer {
    /// Writes what belongs to this page of a large value, and says whether there was any.
    fn part(&mut self, json: &str, path: &str, depth: usize, small_room: usize) -> bool {
        let is_object = json.starts_with('{');
        let (mut small_chars, mut can_open) = (0, depth < MAX_DEPTH && json.len() > 2);
        for field in members(if is_object { json } else { "" }) {
            can_open &= field.label.len() <= LONGEST_LABEL;
            small_chars += if is_small(&field, self.size) {
                size(&field)
            } else {
                0
            };
        }
        if !can_open || !(is_object || json.starts_with('[')) {
            return self.text(json, path);
        }
        // A map of thousands of small entries is paged like a list.
        let repeated_chars = if small_chars <= small_room {
            small_chars
        } else {
            0
        };
        let (start, room) = (self.out.len(), self.room);
        self.out.push_str(&json[..1]);
        self.room = room.saturating_sub(repeated_chars + 2);
        let (mut count, mut shown, mut first) = (0, 0, None);
        for (index, member) in members(json).enumerate() {
            let before = self.out.len();
            if repeated_chars > 0 && is_small(&member, self.size) {
                self.out.extend([member.label, member.value, ","]);
            } else if !self.is_full
                && self.member(member, path, index, depth, small_room - repeated_chars)
            {
                first.get_or_insert(index);
            }
            (count, shown) = (count + 1, shown + usize::from(self.out.len() > before));
        }
        let Some(first) = first else {
            self.out.truncate(start);
            self.room = room;
            return false;
        };
        self.out.pop();
        self.out.push_str(&json[json.len() - 1..]);
        if shown < count && repeated_chars > 0 {
            self.cuts
                .push(format!("{path} shows {shown} of {count} fields"));
        } else if shown < count {
            self.note(
                path,
                first,
                shown,
                count,
                if is_object { "fields" } else { "items" },
            );
        }
        true
    }

    /// Writes what belongs to this page of one member, and says whether there was any.
    fn member(
        &mut self,
        member: Member,
        path: &str,
        index: usize,
        depth: usize,
        small_room: usize,
    ) -> bool {
        if fits(
            member.value,
            scaled(LARGEST_WHOLE, self.size).saturating_sub(member.label.len()),
        ) {
            if self.skip > 0 {
                self.skip -= 1;
                return false;
            }
            self.is_full = self.taken > 0 && size(&member) > self.room;
            if !self.is_full {
                self.out.extend([member.label, member.value, ","]);
                (self.room, self.taken) = (self.room.saturating_sub(size(&member)), self.taken + 1);
            }
            return !self.is_full;
        }
        let path = match member.label {
            "" => format!("{path}[{index}]"),
            _ => format!("{path}.{:.60}", member.name()),
        };
        let (start, room) = (self.out.len(), self.room);
        self.out.push_str(member.label);
        self.room = room.saturating_sub(member.label.len() + 1);
        let has_part = self.part(member.value, &path, depth + 1, small_room);
        if has_part {
            self.out.push(',');
        } else {
            self.out.truncate(start);
            self.room = room;
        }
        has_part
    }

    /// Writes this page's characters of a string, or of the JSON text of any other value.
    fn text(&mut self, json: &str, path: &str) -> bool {
        let is_string = json.starts_with('"');
        let text = if is_string {
            unquote(json)
        } else {
            json.into()
        };
        let count = text.chars().count();
        if self.skip >= count {
            self.skip -= count;
            return false;
        }
        let first = std::mem::take(&mut self.skip);
        let rest = split_chars(&text, first).1;
        let mut used = 2;
        let fitting = rest.chars().take_while(|character| {
            used += match character {
                '"' | '\\' | '\n' | '\r' | '\t' => 2,
                '\0'..' ' => 6,
                _ => 1,
            };
            used <= self.room
        });
        let shown = fitting.count().max(usize::from(self.taken == 0));
        self.is_full = first + shown < count;
        if shown > 0 {
            self.out += &serde_json::Value::from(split_chars(rest, shown).0).to_string();
            (self.room, self.taken) = (self.room.saturating_sub(used), self.taken + shown);
            let unit = if is_string {
                "characters"
            } else {
                "characters of its JSON text"
            };
            if shown < count || !is_string {
                self.note(path, first, shown, count, unit);
            }
        }
        shown > 0
    }

    fn note(&mut self, path: &str, first: usize, shown: usize, count: usize, unit: &str) {
        self.cuts.push(match first {
            0 => format!("{path} shows the first {shown} of {count} {unit}"),
            _ => format!(
                "{path} shows {unit} {} to {} of {count}",
                first + 1,
                first + shown
            ),
        });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Every leaf is a run of characters that occur nowhere else, in document order.
    fn arbitrary(rng: &mut fastrand::Rng, depth: usize, next: &mut u32) -> Value {
        let width = if rng.u8(..6) == 0 { 30 } else { 4 };
        match rng.u8(..if depth == 0 { 1 } else { 3 }) {
            0 => {
                let start = *next;
                *next += if rng.u8(..60) == 0 {
                    30_000
                } else {
                    rng.u32(1..300)
                };
                let marks = (start..*next).filter_map(char::from_u32);
                json!(marks.chain("\"\n\u{1}".chars()).collect::<String>())
            }
            1 => (0..rng.usize(..width))
                .map(|_| arbitrary(rng, depth - 1, next))
                .collect(),
            _ => (0..rng.usize(..width))
                .map(|key| (format!("k{key}"), arbitrary(rng, depth - 1, next)))
                .collect(),
        }
    }

    #[test]
    fn the_pages_of_any_value_are_valid_json_within_the_room_and_miss_nothing() {
        let mut rng = fastrand::Rng::with_seed(5);
        let marks = |json: &str| json.chars().filter(|it| !it.is_ascii()).collect::<Vec<_>>();
        let mut paged = 0;
        for _ in 0..60 {
            let whole = arbitrary(&mut rng, 3, &mut 0x1_0000).to_string();
            let (mut seen, mut offset) = (Vec::new(), Some(0));
            while let Some(at) = offset {
                let room = rng.usize(LEAST_ROOM..23_000);
                let page = page(&whole, at, room, Size::default()).unwrap();
                serde_json::from_str::<Value>(&page.json).unwrap();
                assert!(page.json.chars().count() <= room);
                assert_eq!(page.cuts.is_empty(), page.json == whole);
                seen.extend(marks(&page.json));
                offset = page.next;
                paged += usize::from(at > 0);
            }
            seen.sort_unstable();
            seen.dedup();
            assert!(seen == marks(&whole));
        }
        assert!(paged > 40, "{paged}");
    }

    #[test]
    fn nesting_without_end_is_shown_as_text() {
        let nested = format!("{}{}", "[".repeat(50_000), "]".repeat(50_000));
        let page = page(&nested, 0, 0, Size::default()).unwrap();
        assert!(page.next.is_some() && page.cuts[0].ends_with("of its JSON text"));
    }
}
