//! Tool names for imported operations.
//!
//! A name depends on its own operation alone, unless two operations ask for the same one. Then
//! neither gets it, so that no edit to a description makes a known name mean another operation.

use std::collections::HashMap;

use crate::extend::names::{MAX_PORTABLE_CHARS as MAX_NAME, is_portable_char};
use crate::sources::{Heading, SEARCH_TOOL_NAMES, words};

/// Leaves room for `_` and six digits of a hash.
const MAX_STEM: usize = MAX_NAME - 7;

/// Replaces each heading's operation id, which may be empty, with its tool name.
pub(super) fn assign(headings: &mut [&mut Heading], prefix: &str) {
    let mut claims: HashMap<_, _> = SEARCH_TOOL_NAMES
        .iter()
        .map(|name| ((*name).to_owned(), 1))
        .collect();
    for heading in headings.iter_mut() {
        heading.name = format!("{prefix}{}", wanted(heading));
        *claims.entry(heading.name.clone()).or_insert(0) += 1;
    }
    for heading in headings {
        let is_contested = claims[&heading.name] > 1;
        if is_contested && let Some(tag) = heading.tags.first() {
            let tagged = legal(&format!("{}_{tag}", heading.name));
            if tagged.len() <= MAX_STEM {
                heading.name = tagged;
            }
        }
        if is_contested || heading.name.len() > MAX_NAME {
            let stem = shorten(&heading.name, MAX_STEM);
            heading.name = format!("{stem}_{:06x}", hash(&heading.endpoint()) & 0xff_ffff);
        }
    }
}

/// The operation's id, or else its method and path: `get_users_by_id`.
fn wanted(heading: &Heading) -> String {
    let id = legal(&heading.name);
    if id.contains(|character: char| character.is_ascii_alphanumeric()) {
        return id;
    }
    legal(&format!(
        "{}/{}",
        heading.method.as_str().to_lowercase(),
        heading.path.replace('{', "/by/")
    ))
}

fn legal(text: &str) -> String {
    text.split(|character| !is_portable_char(character))
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

/// Drops whole words from the middle, since the verb comes first and the most specific words last.
fn shorten(name: &str, limit: usize) -> String {
    if name.len() <= limit {
        return name.to_owned();
    }
    let starts: Vec<_> = words::split(name)
        .iter()
        .map(|word| word.as_ptr().addr() - name.as_ptr().addr())
        .collect();
    let longest_head = limit * 2 / 5;
    let head = starts
        .iter()
        .copied()
        .rfind(|start| (1..=longest_head).contains(start))
        .unwrap_or(longest_head);
    let earliest = name.len() - (limit - head);
    let tail = starts
        .iter()
        .copied()
        .find(|start| *start >= earliest)
        .unwrap_or(earliest);
    format!("{}{}", &name[..head], &name[tail..])
}

/// FNV-1a, since names must not change with the compiler's hasher.
fn hash(text: &str) -> u32 {
    let hash = text.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    });
    hash ^ (hash >> 24)
}
