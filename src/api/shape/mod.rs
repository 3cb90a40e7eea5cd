//! Turning an API's answer into a result that fits a page.

mod fit;
mod json;
mod select;

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;
use serde_json::value::RawValue;

use super::Response;
use crate::Result;
use crate::page::PAGE_CHARS;
use crate::tool::{Content, Reply};

/// The largest file whose base64 stays under the 1 MB at which clients refuse a result.
const MAX_FILE_BYTES: usize = 700_000;
const FAILURE_CHARS: usize = 4_000;
const HEADER_CHARS: usize = 4_000;
/// Kept free for the status and the note on what was cut.
const NOTE_CHARS: usize = 1_500;

/// The fields of a response that the caller asked for.
#[derive(Default)]
pub(super) struct Selection<'a> {
    /// The tool's argument that selects fields, if it has one.
    pub argument: Option<&'a str>,
    pub paths: Vec<&'a str>,
}

#[derive(Serialize)]
struct Envelope<'a> {
    status: u16,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<&'a str, String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Box<RawValue>>,
}

impl Response {
    /// The answer as a tool's result, as an imported operation gives it: JSON under `body` beside
    /// the status and paging headers, cut to fit a page; otherwise text, an image or a file.
    pub fn into_reply(self) -> Result<Reply> {
        reply(&self, &Selection::default())
    }
}

pub(super) fn reply(response: &Response, selection: &Selection) -> Result<Reply> {
    let headers = telling_headers(response);
    let header_chars: usize = headers
        .iter()
        .map(|(name, value)| name.len() + value.len() + 6)
        .sum();
    let room = PAGE_CHARS - NOTE_CHARS - header_chars;
    let mut envelope = Envelope {
        status: response.status(),
        headers,
        note: String::new(),
        body: None,
    };
    let media_type = response.media_type();
    let essence = media_type
        .as_ref()
        .map_or("application/octet-stream", |media_type| {
            media_type.essence_str()
        });
    let is_image = matches!(
        essence,
        "image/png" | "image/jpeg" | "image/gif" | "image/webp"
    );
    let is_text = response.is_declared_text()
        || (!is_image
            && essence != "application/pdf"
            && !response.body.contains(&0)
            && str::from_utf8(&response.body).is_ok());

    let content = if response.body.is_empty() {
        envelope.note = format!("{}. The response has no body.", response.status);
        None
    } else if is_text {
        let text = response.text();
        // APIs often mislabel JSON; but a text file that holds `42` is still text.
        let may_be_json = essence.ends_with("json")
            || (!selection.paths.is_empty() || media_type.is_none())
            || (text.len() > room && text.starts_with(['{', '[']));
        match may_be_json.then(|| json::compact(&text)).flatten() {
            Some(body) => {
                let body = shape_json(body, selection, room, &mut envelope.note);
                envelope.body = Some(RawValue::from_string(body)?);
                None
            }
            None => {
                let shown = prefix(&text, room);
                if shown.len() < text.len() {
                    envelope.note = format!(
                        "Cut to the first {room} of {} characters. {ASK_FOR_LESS}.",
                        text.chars().count()
                    );
                }
                Some(Content::text(shown))
            }
        }
    } else if response.body.len() > MAX_FILE_BYTES {
        envelope.note = format!(
            "The response is {} bytes of {}, left out because a result holds at most {MAX_FILE_BYTES}.",
            response.body.len(),
            prefix(essence, 100),
        );
        None
    } else if is_image {
        Some(Content::image(&response.body, essence))
    } else {
        Some(Content::blob(&response.url, &response.body, essence))
    };

    match content {
        None => Reply::json(&envelope),
        Some(content)
            if envelope.status == 200
                && envelope.headers.is_empty()
                && envelope.note.is_empty() =>
        {
            Ok(Reply::from(vec![content]))
        }
        Some(content) => Ok(Reply::from(vec![
            content,
            Content::text(serde_json::to_string(&envelope)?),
        ])),
    }
}

const ASK_FOR_LESS: &str = "To get less, use the operation's filters or paging";

fn shape_json(mut body: String, selection: &Selection, room: usize, note: &mut String) -> String {
    if !selection.paths.is_empty() {
        let (selected, missing) = select::select(&body, &selection.paths);
        if !missing.is_empty() {
            let (missing, known) = (missing.join(", "), select::outline(&body));
            let _ = write!(
                note,
                "No field matches {}. The response has: {}. ",
                prefix(&missing, 150),
                prefix(&known, 400)
            );
        }
        body = selected;
    }
    let (body, cuts) = fit::fit(body, room);
    if !cuts.is_empty() {
        let _ = write!(
            note,
            "Cut to fit: {}. {ASK_FOR_LESS}",
            prefix(&cuts.join("; "), 400)
        );
        if let Some(argument) = selection.argument {
            let _ = write!(note, ", or name the fields you need in `{argument}`");
        }
        note.push('.');
    }
    note.truncate(note.trim_end().len());
    body
}

/// The status, the telling headers and the body of a refusal, in the API's own words.
pub(super) fn describe_failure(response: &Response) -> String {
    let mut message = response.status.to_string();
    let text = response.text();
    match json::compact(&text) {
        Some(body) => drop(write!(message, ": {}", fit::fit(body, FAILURE_CHARS).0)),
        None if text.trim().is_empty() => message.push('.'),
        None => drop(write!(message, ": {}", prefix(text.trim(), FAILURE_CHARS))),
    }
    for (name, value) in telling_headers(response) {
        let _ = write!(message, "\n{name}: {value}");
    }
    message
}

/// The headers that say where a resource is, how to get the next page, or when to come back.
fn telling_headers(response: &Response) -> BTreeMap<&str, String> {
    const TELLING: [&str; 9] = [
        "link",
        "location",
        "retry-after",
        "total",
        "page",
        "pagination",
        "cursor",
        "continuation",
        "content-range",
    ];
    let mut headers = BTreeMap::<_, String>::new();
    let is_json = response
        .media_type()
        .is_some_and(|media_type| media_type.essence_str().ends_with("json"));
    let is_bare = response.body.is_empty() && response.status() == 200;
    let mut room = HEADER_CHARS;
    for (name, value) in response.headers() {
        let (name, value) = (name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        // `If-Match` takes only a strong tag; a HEAD has nothing but its headers to tell.
        let is_telling = name == "allow"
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
        if let Some(rest) = room
            .checked_sub(name.len() + value.len() + 8)
            .filter(|_| is_telling)
        {
            room = rest;
            headers
                .entry(name)
                .and_modify(|earlier| *earlier = format!("{earlier}, {value}"))
                .or_insert_with(|| value.into_owned());
        }
    }
    headers
}

/// The first `chars` characters of `text`.
pub(super) fn prefix(text: &str, chars: usize) -> &str {
    crate::page::split_chars(text, chars).0
}
