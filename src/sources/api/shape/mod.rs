//! Turning an API's answer into a result that fits a page, and says how to get the rest.

mod headers;
mod json;
mod select;
mod window;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

use super::Response;
use crate::page::{Size, split_chars};
use crate::{Content, Reply};
use crate::{Error, Result};

/// The largest file whose base64 stays under the 1 MB at which clients refuse a result.
const MAX_FILE_BYTES: usize = 700_000;
const FAILURE_CHARS: usize = 4_000;
/// Kept free for the status and the note on what was cut.
const NOTE_CHARS: usize = 1_500;

/// The part of an answer that the caller asked for.
#[derive(Default)]
pub(super) struct Selection {
    /// The tool's arguments that select fields and a page, if it has them.
    pub fields_argument: Option<String>,
    pub offset_argument: Option<String>,
    pub paths: Vec<String>,
    pub offset: usize,
    /// Whether asking for another page would repeat a write.
    pub is_write: bool,
    /// The response headers that the API's description declares.
    pub declared_headers: Arc<[String]>,
}

#[derive(Serialize)]
struct Envelope {
    #[serde(skip)]
    page_size: Size,
    status: u16,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Box<RawValue>>,
}

impl Response {
    /// The answer as a tool's result, as an imported operation gives it: JSON under `body` beside
    /// the status and paging headers, cut to fit a page; otherwise text, an image or a file.
    pub fn into_reply(self) -> Result<Reply> {
        reply(self, &Selection::default())
    }

    /// As [`into_reply`](Self::into_reply), for a tool that has an `offset` argument: the page that
    /// starts there. A result that is cut gives the model the next `offset`.
    ///
    /// # Errors
    /// `offset` is past the end.
    pub fn into_page(self, offset: usize) -> Result<Reply> {
        let selection = Selection {
            offset_argument: Some("offset".to_owned()),
            offset,
            ..Selection::default()
        };
        reply(self, &selection)
    }
}

pub(super) fn reply(response: Response, selection: &Selection) -> Result<Reply> {
    let shown = headers::shown(&response, &selection.declared_headers);
    let mut envelope = Envelope {
        page_size: response.page_size,
        status: response.status(),
        headers: shown.headers,
        note: response.notice.trim().to_owned(),
        body: None,
    };
    envelope.say(&shown.note.unwrap_or_default());
    let stated = response.media_type().map(|media_type| media_type.essence);
    let essence = stated.as_deref().unwrap_or("application/octet-stream");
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
        envelope.say(&format!("{}. The response has no body.", response.status));
        None
    } else if is_text {
        let text = envelope.decode(response.body);
        // APIs often mislabel JSON; but a text file that holds `42` is still text.
        let may_be_json = essence.ends_with("json")
            || (!selection.paths.is_empty() || stated.is_none())
            || (text.len() > window::scaled(window::LEAST_ROOM, envelope.page_size)
                && text.starts_with(['{', '[']));
        match if may_be_json {
            json::compact(text)
        } else {
            Err(text)
        } {
            Ok(json) => envelope.show_json(json, selection).map(|()| None)?,
            Err(text) => Some(envelope.show_text(&text, selection)?),
        }
    } else if response.body.len() > MAX_FILE_BYTES {
        envelope.say(&format!(
            "The response is {} bytes of {essence:.100}, left out because a result holds at most {MAX_FILE_BYTES}. It can be downloaded from {}.",
            response.body.len(),
            response.url,
        ));
        None
    } else if is_image {
        Some(Content::image(&response.body, essence))
    } else {
        Some(Content::blob(&response.url, &response.body, essence))
    };

    match content {
        None => Reply::json_text(&envelope),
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

impl Envelope {
    fn say(&mut self, sentence: &str) {
        if !self.note.is_empty() && !sentence.is_empty() {
            self.note.push(' ');
        }
        self.note.push_str(sentence);
    }

    /// The characters that are left for the body.
    fn room(&self) -> usize {
        let headers = self.headers.iter();
        let used: usize = headers
            .map(|(name, value)| name.len() + value.len() + 6)
            .sum();
        (self.page_size.0.saturating_sub(NOTE_CHARS + used))
            .max(window::scaled(window::LEAST_ROOM, self.page_size))
    }

    /// Valid UTF-8 is taken over without a copy.
    fn decode(&mut self, body: Vec<u8>) -> String {
        let mut text = String::from_utf8(body).unwrap_or_else(|error| {
            let (text, _, has_faults) = encoding_rs::UTF_8.decode(error.as_bytes());
            if has_faults {
                self.say("Some bytes are not UTF-8, and are shown as \u{fffd}.");
            }
            text.into_owned()
        });
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        text
    }

    fn show_json(&mut self, mut json: String, selection: &Selection) -> Result<()> {
        if !selection.paths.is_empty() {
            let (selected, missing) = select::select(&json, &selection.paths);
            if !missing.is_empty() {
                let (missing, known) = (missing.join(", "), select::outline(&json));
                self.say(&format!(
                    "No field matches {missing:.150}. The response has: {known:.400}."
                ));
            }
            // A write cannot be repeated to see its response, so keep all of it if no field
            // matched.
            if missing.len() < selection.paths.len() || !selection.is_write {
                json = selected;
            }
        }
        let page = match window::page(&json, selection.offset, self.room(), self.page_size) {
            Ok(page) => page,
            Err(steps) => {
                self.say(selection.past_the_end(steps)?);
                window::page(&json, 0, self.room(), self.page_size)
                    .map_err(|_| Error::unexpected("a value has a first page"))?
            }
        };
        if !page.cuts.is_empty() {
            self.say(&format!("Cut to fit: {:.400}.", page.cuts.join("; ")));
        }
        if let Some(next) = page.next {
            self.say(&selection.way_to(next));
            self.say("Get that before you follow a next link, cursor or page number: those start after all that was cut.");
            if let Some(argument) = &selection.fields_argument {
                self.say(&format!("To fit more on a page, start again and name the fields you need in `{argument}`."));
            }
        }
        self.body = Some(RawValue::from_string(page.json)?);
        Ok(())
    }

    fn show_text(&mut self, text: &str, selection: &Selection) -> Result<Content> {
        if !selection.paths.is_empty() {
            self.say("The response is not JSON, so no fields were selected.");
        }
        let (mut page, mut note) = text_page(text, selection.offset, self.room(), selection);
        if page.is_empty() && selection.offset > 0 {
            self.say(selection.past_the_end(text.chars().count())?);
            (page, note) = text_page(text, 0, self.room(), selection);
        }
        self.say(&note.unwrap_or_default());
        Ok(Content::text(page))
    }
}

/// The page of `text` that begins at `start`, and what to say if that is not all of it.
fn text_page<'a>(
    text: &'a str,
    start: usize,
    room: usize,
    selection: &Selection,
) -> (&'a str, Option<String>) {
    let (page, rest) = split_chars(split_chars(text, start).1, room);
    if page.len() == text.len() {
        return (page, None);
    }
    let (end, total) = (start + page.chars().count(), text.chars().count());
    let mut note = format!("Cut to characters {start} to {end} of {total} characters.");
    if !rest.is_empty() {
        let _ = write!(note, " {}", selection.way_to(end));
    }
    (page, Some(note))
}

impl Selection {
    fn way_to(&self, offset: usize) -> String {
        match &self.offset_argument {
            Some(argument) if self.is_write => format!(
                "Calling again with {argument}={offset} gives the next part, but sends the request again: do that only if it is safe to repeat, as a search is, and otherwise use an operation that reads."
            ),
            Some(argument) => format!(
                "For the next part, call again with the same arguments and {argument}={offset}."
            ),
            None => "For the rest, ask for less at a time.".to_owned(),
        }
    }

    /// An offset past the end is an error, except for a write. That has already happened, so its
    /// caller gets a note and the first page.
    fn past_the_end(&self, length: usize) -> Result<&'static str> {
        if self.is_write {
            return Ok("The offset is past the end of this answer, so it is shown from its start.");
        }
        Err(Error::invalid(
            self.offset_argument.as_deref().unwrap_or_default(),
            format!(
                "is past the end of this answer, which ends at {length}. It pages through one answer, not through the API's records"
            ),
        ))
    }
}

/// The status, the useful headers and the body of an error response, as the API sent them.
pub(super) fn describe_failure(response: &Response, selection: &Selection) -> String {
    let mut message = response.status.to_string();
    let text = json::compact(response.text().into_owned()).unwrap_or_else(|text| text);
    let text = text.trim();
    // The offset may be meant for the response that the caller expected, and not for this error.
    let is_paged = text
        .chars()
        .nth(selection.offset.max(FAILURE_CHARS))
        .is_some();
    let start = if is_paged { selection.offset } else { 0 };
    let (page, cut) = text_page(text, start, FAILURE_CHARS, selection);
    match page {
        "" => message.push('.'),
        page => drop(write!(message, ": {page}")),
    }
    let shown = headers::shown(response, &selection.declared_headers);
    for (name, value) in shown.headers {
        let _ = write!(message, "\n{name}: {value}");
    }
    let notice = Some(response.notice.trim().to_owned()).filter(|notice| !notice.is_empty());
    for note in [cut, shown.note, notice].into_iter().flatten() {
        let _ = write!(message, "\n{note}");
    }
    message
}
