//! One block of a result: text, an image, audio or a resource.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::metadata::{Icon, Meta};
use crate::protocol::{Revision, push_json_string};

/// One block of a result. Return it alone, or several in a [`Reply`](crate::Reply).
#[derive(Debug, Clone, PartialEq)]
pub struct Content {
    block: Block,
    pub(super) is_assistants: bool,
    meta: Meta,
    icons: Vec<Icon>,
}

#[derive(Debug, Clone, PartialEq)]
enum Block {
    Text(String),
    Media {
        kind: &'static str,
        base64: String,
        mime: String,
    },
    /// `field` is `text` or `blob`.
    Resource {
        uri: String,
        field: &'static str,
        body: String,
        mime: String,
    },
    Link {
        uri: String,
        name: String,
    },
}

impl Content {
    /// In base64 this is 5 MB, the most that some models take.
    pub const MAX_IMAGE_BYTES: usize = 3_750_000;

    fn new(block: Block) -> Self {
        Self {
            block,
            is_assistants: false,
            meta: Meta::new(),
            icons: Vec::new(),
        }
    }

    /// Plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Block::Text(text.into()))
    }

    /// An image, with its type such as `image/png`.
    pub fn image(bytes: impl AsRef<[u8]>, mime: impl Into<String>) -> Self {
        let base64 = BASE64_STANDARD.encode(bytes);
        Self::new(Block::Media {
            kind: "image",
            base64,
            mime: mime.into(),
        })
    }

    /// The type of the PNG, JPEG, GIF or WebP image that starts with these 12 or more bytes. Models refuse
    /// a picture whose stated type is wrong.
    pub fn image_type(start: &[u8]) -> Option<&'static str> {
        Some(match start {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
            [
                b'R',
                b'I',
                b'F',
                b'F',
                _,
                _,
                _,
                _,
                b'W',
                b'E',
                b'B',
                b'P',
                ..,
            ] => "image/webp",
            _ => return None,
        })
    }

    /// Audio, with its type such as `audio/wav`.
    pub fn audio(bytes: impl AsRef<[u8]>, mime: impl Into<String>) -> Self {
        let base64 = BASE64_STANDARD.encode(bytes);
        Self::new(Block::Media {
            kind: "audio",
            base64,
            mime: mime.into(),
        })
    }

    /// A text file, embedded under its URI.
    pub fn document(
        uri: impl Into<String>,
        text: impl Into<String>,
        mime: impl Into<String>,
    ) -> Self {
        let (uri, body, mime) = (uri.into(), text.into(), mime.into());
        Self::new(Block::Resource {
            uri,
            field: "text",
            body,
            mime,
        })
    }

    /// A binary file, embedded under its URI.
    pub fn blob(uri: impl Into<String>, bytes: impl AsRef<[u8]>, mime: impl Into<String>) -> Self {
        let (uri, body, mime) = (uri.into(), BASE64_STANDARD.encode(bytes), mime.into());
        Self::new(Block::Resource {
            uri,
            field: "blob",
            body,
            mime,
        })
    }

    /// A resource that the client can read if it wants to.
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self::new(Block::Link {
            uri: uri.into(),
            name: name.into(),
        })
    }

    /// In a prompt, makes this the assistant's message rather than the user's.
    #[must_use]
    pub fn said_by_assistant(self) -> Self {
        Self {
            is_assistants: true,
            ..self
        }
    }

    /// Adds a member to the block's `_meta`.
    #[must_use]
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.meta.insert(key.into(), value.into());
        self
    }

    /// Adds a picture that clients may show beside a [`link`](Self::link).
    #[must_use]
    pub fn icon(mut self, icon: Icon) -> Self {
        self.icons.push(icon);
        self
    }

    pub(super) fn bytes(&self) -> usize {
        let (Block::Text(body)
        | Block::Media { base64: body, .. }
        | Block::Resource { body, .. }
        | Block::Link { uri: body, .. }) = &self.block;
        size_of::<Self>() + body.len()
    }

    pub(super) fn default_meta(&mut self, meta: &Meta) {
        for (key, value) in meta {
            self.meta.entry(key).or_insert_with(|| value.clone());
        }
    }

    /// The text of a text block.
    pub fn as_text(&self) -> Option<&str> {
        match &self.block {
            Block::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Writes the block, as an older kind where `revision` lacks its own.
    pub(super) fn write(&self, out: &mut Vec<u8>, revision: Revision) {
        let block = match &self.block {
            Block::Text(text) if self.meta.is_empty() && self.icons.is_empty() => {
                return write_text(out, text);
            }
            Block::Text(text) => json!({ "type": "text", "text": text }),
            Block::Link { uri, name } if revision < Revision::V2025_06_18 => {
                json!({ "type": "text", "text": format!("{name}: {uri}") })
            }
            Block::Link { uri, name } => {
                json!({ "type": "resource_link", "uri": uri, "name": name })
            }
            Block::Media { kind, base64, mime }
                if *kind != "audio" || revision >= Revision::V2025_03_26 =>
            {
                json!({ "type": kind, "data": base64, "mimeType": mime })
            }
            Block::Media { .. } | Block::Resource { .. } => {
                json!({ "type": "resource", "resource": self.bare_contents("result:audio", None) })
            }
        };
        out.extend_from_slice(self.with_metadata(block).to_string().as_bytes());
    }

    /// The block as the contents of the resource at `uri`.
    pub(super) fn as_contents(&self, uri: &str, text_mime: Option<&str>) -> Value {
        self.with_metadata(self.bare_contents(uri, text_mime))
    }

    fn with_metadata(&self, mut block: Value) -> Value {
        if !self.icons.is_empty() {
            block["icons"] = json!(self.icons);
        }
        if !self.meta.is_empty() {
            block["_meta"] = self.meta.clone().into();
        }
        block
    }

    fn bare_contents(&self, uri: &str, text_mime: Option<&str>) -> Value {
        let (uri, field, body, mime) = match &self.block {
            Block::Text(text) => (uri, "text", text, text_mime.unwrap_or("text/plain")),
            Block::Media { base64, mime, .. } => (uri, "blob", base64, mime.as_str()),
            Block::Resource {
                uri,
                field,
                body,
                mime,
            } => (uri.as_str(), *field, body, mime.as_str()),
            Block::Link { uri: target, .. } => (uri, "text", target, "text/uri-list"),
        };
        json!({ "uri": uri, "mimeType": mime, field: body })
    }
}

fn write_text(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(br#"{"type":"text","text":"#);
    push_json_string(out, text);
    out.push(b'}');
}
