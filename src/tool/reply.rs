//! A handler's result, and its forms on the wire.

use std::any::Any;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::content::Content;
use super::error::Result;
use super::large_integers;
use super::schema::OutputShape;
use crate::protocol::Revision;

/// A result of any kind: a JSON object, or a mix of [`Content`].
///
/// ```
/// use toolrack::{Content, Reply};
///
/// # let png = [0];
/// let reply = Reply::from(vec![Content::text("Sales by month"), Content::image(png, "image/png")]);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Reply(Body);

#[derive(Debug, Clone, PartialEq)]
enum Body {
    /// A serialised object with no control character.
    Json(String),
    /// The same, but MCP clients get it as text alone.
    JsonText(String),
    Content(Vec<Content>),
}

impl Reply {
    /// Plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Content::text(text).into()
    }

    /// Structured content. Anything but an object is sent as `{"result": ...}`.
    ///
    /// # Errors
    /// If `value` cannot be written as JSON.
    pub fn json(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        Ok(Self::serialised(serialise(value)?, false))
    }

    /// An object that MCP clients get once, as text, so that they cannot round its numbers.
    pub(crate) fn json_text(object: &impl Serialize) -> Result<Self> {
        Ok(Self(Body::JsonText(serialise(object)?)))
    }

    fn serialised(mut json: String, always_wrap: bool) -> Self {
        if always_wrap || !json.starts_with('{') {
            json = format!(r#"{{"result":{json}}}"#);
        }
        Self(Body::Json(json))
    }

    /// The JSON text of a structured result, or the first text of any other.
    pub fn as_text(&self) -> Option<&str> {
        match &self.0 {
            Body::Json(json) | Body::JsonText(json) => Some(json),
            Body::Content(blocks) => blocks.iter().find_map(Content::as_text),
        }
    }

    /// The result as `/invoke` gives it: the object itself, or `{"content": [...]}`.
    pub(crate) fn into_json(self) -> Vec<u8> {
        match self.0 {
            Body::Json(json) | Body::JsonText(json) => json.into_bytes(),
            Body::Content(_) => {
                let mut out = b"{".to_vec();
                self.write_tool_result(&mut out, Revision::V2026_07_28);
                out.push(b'}');
                out
            }
        }
    }

    /// Roughly the bytes that the result takes on the wire.
    pub(crate) fn size_hint(&self) -> usize {
        self.as_text().map_or(0, str::len) * 3
    }

    /// Some clients show the model only the text and others only the structured half, so an
    /// object is sent as both.
    pub(crate) fn write_tool_result(&self, out: &mut Vec<u8>, revision: Revision) {
        out.extend_from_slice(br#""content":["#);
        match &self.0 {
            Body::Json(json) | Body::JsonText(json) => {
                out.extend_from_slice(br#"{"type":"text","text":""#);
                escape_json(out, json);
                out.extend_from_slice(br#""}]"#);
                if let Body::Json(json) = &self.0 {
                    out.extend_from_slice(br#","structuredContent":"#);
                    out.extend_from_slice(large_integers::quote(json).as_bytes());
                }
            }
            Body::Content(blocks) => {
                write_list(out, blocks, |out, block| block.write(out, revision))
            }
        }
    }

    pub(crate) fn write_prompt_result(self, out: &mut Vec<u8>, revision: Revision) {
        out.extend_from_slice(br#""messages":["#);
        write_list(out, &self.into_blocks(), |out, block| {
            let role = if block.is_assistants {
                "assistant"
            } else {
                "user"
            };
            out.extend_from_slice(format!(r#"{{"role":"{role}","content":"#).as_bytes());
            block.write(out, revision);
            out.push(b'}');
        });
    }

    pub(crate) fn write_resource_result(self, out: &mut Vec<u8>, uri: &str, mime: Option<&str>) {
        let mime = mime.or((!matches!(self.0, Body::Content(_))).then_some("application/json"));
        out.extend_from_slice(br#""contents":["#);
        write_list(out, &self.into_blocks(), |out, block| {
            out.extend_from_slice(block.as_contents(uri, mime).to_string().as_bytes());
        });
    }

    fn into_blocks(self) -> Vec<Content> {
        match self.0 {
            Body::Json(json) | Body::JsonText(json) => vec![Content::text(json)],
            Body::Content(blocks) => blocks,
        }
    }
}

/// Serialises with no control character, as a stream and [`escape_json`] need. Only the white space
/// of a `RawValue` can bring one.
fn serialise(value: &(impl Serialize + ?Sized)) -> Result<String> {
    let json = serde_json::to_string(value)?;
    let has_control = memchr::memchr3(b'\n', b'\r', b'\t', json.as_bytes()).is_some();
    Ok(if has_control {
        json.replace(['\n', '\r', '\t'], " ")
    } else {
        json
    })
}

/// sonic-rs is several times quicker on long text, but spells out serde_json's own `RawValue` as
/// the private struct that it is.
fn serialise_quickly(value: &impl Serialize) -> Result<String> {
    let json = sonic_rs::to_string(value)?;
    if json.contains("$serde_json::") {
        serialise(value)
    } else {
        Ok(json)
    }
}

/// Escapes JSON for a string. It is dense in quotes and backslashes and has nothing else to escape,
/// so a loop with no branch for each byte is several times quicker than a general escaper.
fn escape_json(out: &mut Vec<u8>, json: &str) {
    const BLOCK: usize = 64;
    let mut escaped = [0; 256];
    let mut rest = json.as_bytes();
    while let Some(first) = memchr::memchr2(b'"', b'\\', rest) {
        out.extend_from_slice(&rest[..first]);
        let block;
        (block, rest) = rest[first..].split_at(BLOCK.min(rest.len() - first));
        let mut end = 0_u8;
        for &byte in block {
            escaped[usize::from(end)] = b'\\';
            end += u8::from((byte == b'"') | (byte == b'\\'));
            escaped[usize::from(end)] = byte;
            end += 1;
        }
        out.extend_from_slice(&escaped[..end.into()]);
    }
    out.extend_from_slice(rest);
}

/// Writes the items and the closing bracket of an array.
fn write_list(out: &mut Vec<u8>, blocks: &[Content], write: impl Fn(&mut Vec<u8>, &Content)) {
    for (index, block) in blocks.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(out, block);
    }
    out.push(b']');
}

impl From<Content> for Reply {
    fn from(block: Content) -> Self {
        vec![block].into()
    }
}

impl From<Vec<Content>> for Reply {
    fn from(blocks: Vec<Content>) -> Self {
        Self(Body::Content(blocks))
    }
}

/// What a handler can return: anything that derives `Serialize` and `JsonSchema`, a `String` for
/// plain text, a [`Content`] or a [`Reply`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a handler's output",
    note = "add `#[derive(Serialize, JsonSchema)]`, or return a `String`, a `Content` or a `Reply`"
)]
pub trait IntoReply: Sized {
    /// The output schema, and whether results are wrapped to fit it.
    #[doc(hidden)]
    fn shape() -> (Option<Value>, bool) {
        (None, false)
    }

    #[doc(hidden)]
    fn into_reply(self, wrap: bool) -> Result<Reply>;
}

impl<T: Serialize + JsonSchema + 'static> IntoReply for T {
    fn shape() -> (Option<Value>, bool) {
        let is_text = as_text(&mut None::<T>).is_some();
        match OutputShape::of::<T>() {
            _ if is_text => (None, false),
            OutputShape::Anything => (None, false),
            OutputShape::Object(schema) => (Some(schema), false),
            OutputShape::Wrapped(schema) => (Some(schema), true),
        }
    }

    fn into_reply(self, wrap: bool) -> Result<Reply> {
        let mut output = Some(self);
        match as_text(&mut output).flatten() {
            Some(text) => Ok(Reply::text(text)),
            None => Ok(Reply::serialised(serialise_quickly(&output)?, wrap)),
        }
    }
}

/// Takes the text out of an `Option<String>` or an `Option<&str>`. Strings implement `Serialize`
/// too, so they cannot have an `IntoReply` of their own.
fn as_text(output: &mut dyn Any) -> Option<Option<String>> {
    match output.downcast_mut::<Option<&'static str>>() {
        Some(text) => Some(text.map(str::to_owned)),
        None => output.downcast_mut::<Option<String>>().map(Option::take),
    }
}

impl IntoReply for Reply {
    fn into_reply(self, _: bool) -> Result<Reply> {
        Ok(self)
    }
}

impl IntoReply for Content {
    fn into_reply(self, _: bool) -> Result<Reply> {
        Ok(self.into())
    }
}
