//! The response headers that a model is shown.

use std::collections::BTreeMap;

use crate::sources::api::Response;
use crate::sources::api::upstream::is_credential_header;

/// A continuation token can be many kilobytes, and is useless when cut.
const HEADER_CHARS: usize = 20_000;
/// Words in the names of headers that say where a resource is, how to get the next page, or when
/// to come back.
const TELLING: [&str; 10] = [
    "link",
    "location",
    "retry-after",
    "total",
    "page",
    "pagination",
    "cursor",
    "next",
    "marker",
    "content-range",
];

#[derive(Default)]
pub(super) struct Shown {
    pub headers: BTreeMap<String, String>,
    /// Which headers were held back, and why.
    pub note: Option<String>,
}

/// The headers that the API's description declares, and those that are known to matter.
pub(super) fn shown(response: &Response, declared: &[String]) -> Shown {
    let is_json = (response.media_type()).is_some_and(|it| it.essence.ends_with("json"));
    let is_bare = response.body.is_empty() && response.status() == 200;
    let (mut shown, mut room, mut held_back) = (Shown::default(), HEADER_CHARS, Vec::new());
    for (name, value) in response.headers() {
        let (name, value) = (name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        // `If-Match` accepts only a strong ETag, and the response to a HEAD request has only its
        // headers to show.
        let is_telling = name == "allow"
            || name.contains("continuation")
            || (name == "etag"
                && !value.starts_with("W/")
                && (is_json || response.body.is_empty()))
            || (is_bare && matches!(name, "content-length" | "content-type" | "last-modified"))
            || TELLING.iter().any(|word| {
                name == *word
                    || name
                        .split('-')
                        .any(|part| part.trim_end_matches('s') == *word)
            });
        if !is_telling && !declared.iter().any(|it| it.eq_ignore_ascii_case(name)) {
            continue;
        }
        if is_credential_header(name) {
            held_back.push(format!("{name:.60} (a credential)"));
        } else if let Some(rest) = room.checked_sub(name.len() + value.len() + 8) {
            room = rest;
            (shown.headers.entry(name.to_owned()))
                .and_modify(|earlier| *earlier = format!("{earlier}, {value}"))
                .or_insert_with(|| value.into_owned());
        } else {
            held_back.push(format!("{name:.60} (too long)"));
        }
    }
    held_back.dedup();
    if !held_back.is_empty() {
        shown.note = Some(format!("Headers not shown: {:.300}.", held_back.join(", ")));
    }
    shown
}
