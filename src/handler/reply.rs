//! A handler's result, and its forms on the wire.

use serde::Serialize;
use serde_json::Value;

use super::content::Content;
use super::large_integers;
use super::metadata::Meta;
use crate::error::Result;
use crate::protocol::Revision;
use crate::protocol::json::to_text;

/// A result of any kind: a JSON object, blocks of [`Content`], or both.
///
/// ```
/// use toolrack::{Content, Reply};
///
/// # let png = [0];
/// let reply = Reply::from(vec![Content::text("Sales by month"), Content::image(png, "image/png")]);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    /// A serialised object with no control character.
    object: Option<String>,
    form: Form,
    blocks: Vec<Content>,
    /// Boxed, since few results have any and every result is moved several times.
    meta: Option<Box<Meta>>,
}

/// How MCP clients get the object.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Form {
    Text,
    /// As `structuredContent`, and as text too.
    Structured,
    /// It is another server's whole result, and ends with its list of blocks.
    Relayed,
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
        Ok(Self::serialised(to_text(value)?, false))
    }

    /// As [`json`](Self::json), but MCP clients get it once, as text, so that they cannot round its
    /// numbers.
    ///
    /// # Errors
    /// If `value` cannot be written as JSON.
    pub fn json_text(value: &impl Serialize) -> Result<Self> {
        Ok(Self {
            form: Form::Text,
            ..Self::json(value)?
        })
    }

    pub(super) fn serialised(mut json: String, always_wrap: bool) -> Self {
        if always_wrap || !json.starts_with('{') {
            json = format!(r#"{{"result":{json}}}"#);
        }
        Self {
            object: Some(json),
            form: Form::Structured,
            ..Vec::new().into()
        }
    }

    pub(super) fn verbatim(result: String, meta: Meta) -> Self {
        Self {
            object: Some(result),
            form: Form::Relayed,
            blocks: Vec::new(),
            meta: (!meta.is_empty()).then(|| meta.into()),
        }
    }

    /// Writes a result up to where more blocks go: all of another server's, or else just `key`.
    fn open_list(&self, out: &mut Vec<u8>, key: &str) {
        match self
            .object
            .as_deref()
            .filter(|_| self.form == Form::Relayed)
        {
            Some(result) => {
                let open = result[1..result.len() - "]}".len()].trim_ascii_end();
                out.extend_from_slice(open.as_bytes());
                out.extend((!open.ends_with('[') && !self.blocks.is_empty()).then_some(b','));
            }
            None => out.extend_from_slice(key.as_bytes()),
        }
    }

    fn own_object(&self) -> Option<&String> {
        self.object.as_ref().filter(|_| self.form != Form::Relayed)
    }

    /// Adds a block after what the result already has.
    #[must_use]
    pub fn with(mut self, block: Content) -> Self {
        self.blocks.push(block);
        self
    }

    /// Adds a member to the result's `_meta`, which is for the client and not for the model.
    #[must_use]
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.meta
            .get_or_insert_default()
            .insert(key.into(), value.into());
        self
    }

    /// Adds the blocks and the `_meta` of `extras`.
    pub(super) fn followed_by(mut self, extras: Self) -> Self {
        self.blocks.extend(extras.blocks);
        let meta = extras.meta.into_iter().flat_map(|meta| *meta);
        meta.fold(self, |reply, (key, value)| reply.meta(key, value))
    }

    /// The JSON text of a structured result or of a mounted server's, or the first text of any other.
    pub fn as_text(&self) -> Option<&str> {
        (self.object.as_deref()).or_else(|| self.blocks.iter().find_map(Content::as_text))
    }

    /// Its blocks, apart from the structured part.
    pub fn blocks(&self) -> &[Content] {
        &self.blocks
    }

    /// Gives each block these members of `_meta`, unless it has its own.
    pub(crate) fn share_meta(&mut self, meta: &Meta) {
        self.blocks
            .iter_mut()
            .for_each(|block| block.default_meta(meta));
    }

    pub(crate) fn take_meta(&mut self) -> Option<Box<Meta>> {
        self.meta.take()
    }

    /// The result as `/invoke` gives it: `{"content": [...]}`, or the object with any blocks under
    /// `_content`. Either can have `_meta`.
    pub(crate) fn into_json(self) -> Vec<u8> {
        if self.form == Form::Relayed {
            let mut result = b"{".to_vec();
            self.write_tool_result(&mut result, Revision::V2026_07_28);
            result.push(b'}');
            let object = Some(super::relay::without_mcp(&String::from_utf8_lossy(&result)));
            return Self {
                object,
                meta: self.meta,
                ..Vec::new().into()
            }
            .into_json();
        }
        let key = if self.object.is_some() {
            "_content"
        } else {
            "content"
        };
        let has_blocks = self.object.is_none() || !self.blocks.is_empty();
        let mut out = self
            .object
            .map_or_else(|| b"{}".to_vec(), String::into_bytes);
        if has_blocks {
            add_member(&mut out, key, |out| {
                out.push(b'[');
                write_list(out, &self.blocks, |out, block| {
                    block.write(out, Revision::V2026_07_28)
                });
            });
        }
        if let Some(meta) = self.meta {
            add_member(&mut out, "_meta", |out| {
                out.extend(Value::from(*meta).to_string().bytes())
            });
        }
        out
    }

    /// About the memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        self.object.as_ref().map_or(0, String::len)
            + self.blocks.iter().map(Content::bytes).sum::<usize>()
    }

    /// Roughly the bytes that the result takes on the wire.
    pub(crate) fn size_hint(&self) -> usize {
        self.as_text().map_or(0, str::len) * if self.form == Form::Relayed { 1 } else { 3 }
    }

    /// Some clients show the model only the text and others only the structured half, so an
    /// object is sent as both.
    pub(crate) fn write_tool_result(&self, out: &mut Vec<u8>, revision: Revision) {
        self.open_list(out, r#""content":["#);
        if let Some(json) = self.own_object() {
            out.extend_from_slice(br#"{"type":"text","text":""#);
            escape_json(out, json);
            out.extend_from_slice(br#""}"#);
            if !self.blocks.is_empty() {
                out.push(b',');
            }
        }
        write_list(out, &self.blocks, |out, block| block.write(out, revision));
        if self.form == Form::Structured
            && let Some(json) = &self.object
        {
            out.extend_from_slice(br#","structuredContent":"#);
            out.extend_from_slice(large_integers::quote(json).as_bytes());
        }
    }

    pub(crate) fn write_prompt_result(self, out: &mut Vec<u8>, revision: Revision) {
        self.open_list(out, r#""messages":["#);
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
        let mime = mime.or(self.own_object().map(|_| "application/json"));
        self.open_list(out, r#""contents":["#);
        write_list(out, &self.into_blocks(), |out, block| {
            out.extend_from_slice(block.as_contents(uri, mime).to_string().as_bytes());
        });
    }

    fn into_blocks(self) -> Vec<Content> {
        (self
            .object
            .filter(|_| self.form != Form::Relayed)
            .map(Content::text)
            .into_iter())
        .chain(self.blocks)
        .collect()
    }
}

/// Adds a member to the serialised object in `out`.
fn add_member(out: &mut Vec<u8>, key: &str, write_value: impl FnOnce(&mut Vec<u8>)) {
    out.truncate(out.trim_ascii_end().len() - 1);
    if out.trim_ascii() != b"{" {
        out.push(b',');
    }
    out.extend(format!(r#""{key}":"#).bytes());
    write_value(out);
    out.push(b'}');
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
        Self {
            object: None,
            form: Form::Text,
            blocks,
            meta: None,
        }
    }
}
