//! Encoding arguments as a request body.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use futures_util::{FutureExt, TryStreamExt};
use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::upstream::Payload;
use super::upstream::style::{self, Location, Parameter};

pub(super) const OCTET_STREAM: &str = "application/octet-stream";
const MAX_PARTS: usize = 500;
/// The name of the part for a file that the description gives no name.
const LONE_FILE: &str = "file";
const VANISHES: &str =
    "goes into a form, where an empty list or object would vanish; give a value, or leave it out";

/// How an operation's body goes on the wire.
#[derive(Debug, Clone, Default)]
pub(super) struct Body {
    pub encoding: Encoding,
    /// Whether `{}` is sent when the caller gives no field.
    pub sent_when_empty: bool,
    /// Arguments that are needed once any part of an optional body is given.
    pub needed_if_sent: Vec<String>,
    /// Fields that are files. Giving one makes the request multipart, whatever `encoding` says.
    pub files: Vec<String>,
    /// If set, a multipart field that is not listed here is sent as a file when its value is a file
    /// object.
    pub typed_fields: Option<HashSet<String>>,
    /// The description has the whole multipart body as one file.
    pub is_one_file: bool,
    /// The media type of a multipart body that is not `multipart/form-data`.
    pub multipart_type: Option<String>,
    /// Form fields that are not in the default style.
    pub styles: HashMap<String, Parameter>,
    /// The media types that the API expects of multipart fields.
    pub part_types: HashMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Encoding {
    Json(String),
    Form,
    Multipart,
    Text(String),
    Bytes(String),
}

impl Default for Encoding {
    fn default() -> Self {
        Self::Json("application/json".to_owned())
    }
}

/// A file as a caller gives it; see [`file_schema`](crate::sources::file_schema).
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    content: String,
    encoding: Option<String>,
    filename: Option<String>,
    content_type: Option<String>,
}

impl Body {
    /// The error holds the name of the invalid field, if there is one, and the problem.
    pub fn encode(&self, value: &Value) -> Result<Payload, (String, String)> {
        let has_file = self
            .files
            .iter()
            .any(|name| value.get(name).is_some_and(|file| !file.is_null()));
        let payload = match (&self.encoding, value) {
            (Encoding::Multipart, file) if self.is_lone_file(file) => {
                return self.multipart(&Map::from_iter([(LONE_FILE.to_owned(), file.clone())]));
            }
            (encoding, Value::Object(fields)) if has_file || *encoding == Encoding::Multipart => {
                return self.multipart(fields);
            }
            (Encoding::Json(media_type), _) => Payload::new(media_type, value.to_string()),
            (Encoding::Form, _) => {
                Payload::new("application/x-www-form-urlencoded", self.form(value)?)
            }
            (Encoding::Text(media_type), _) => {
                Payload::new(media_type, style::scalar(value).into_owned())
            }
            (Encoding::Bytes(media_type), _) => File::read(value, Some(media_type))
                .and_then(|(bytes, media_type, _)| Payload::new(&media_type, bytes)),
            (Encoding::Multipart, _) => Err("must be an object of form fields".to_owned()),
        };
        payload.map_err(|message| (String::new(), message))
    }

    /// Whether the whole of an untyped multipart body was given as a file.
    fn is_lone_file(&self, value: &Value) -> bool {
        self.typed_fields.as_ref().is_some_and(HashSet::is_empty)
            && File::deserialize(value)
                .is_ok_and(|file| self.is_one_file || file.filename.is_some())
    }

    fn form(&self, value: &Value) -> Result<String, (String, String)> {
        let Value::Object(fields) = value else {
            return Ok(style::scalar(value).into_owned());
        };
        let mut pairs = Vec::new();
        for (name, value) in fields {
            let field = self.checked_field(name, value, true);
            pairs.extend(
                field
                    .map_err(|message| (name.clone(), message))?
                    .encoded_pairs(value),
            );
        }
        Ok(pairs.join("&"))
    }

    fn checked_field(
        &self,
        name: &str,
        value: &Value,
        is_encoded: bool,
    ) -> Result<Parameter, String> {
        let field = self.field(name, value);
        if field.loses(value) {
            return Err(VANISHES.to_owned());
        }
        field.check_members(value, is_encoded).map(|()| field)
    }

    /// Without a stated style, a list repeats its name and an object goes as JSON.
    fn field(&self, name: &str, value: &Value) -> Parameter {
        self.styles.get(name).cloned().unwrap_or_else(|| {
            let mut field = Parameter::new(name, Location::Query);
            if value.is_object() {
                field.style = style::Style::Json;
            }
            field
        })
    }

    fn multipart(&self, fields: &Map<String, Value>) -> Result<Payload, (String, String)> {
        let mut parts = Vec::new();
        for (name, value) in fields {
            parts.extend(
                self.parts(name, value)
                    .map_err(|message| (name.clone(), message))?,
            );
        }
        let media_type = self
            .multipart_type
            .as_deref()
            .unwrap_or("multipart/form-data");
        join(parts, media_type).map_err(|message| (String::new(), message))
    }

    fn parts(&self, name: &str, value: &Value) -> Result<Vec<(String, Part)>, String> {
        let declared = self.part_types.get(name).map(String::as_str);
        let typed = |part: Part, media_type: &str| {
            part.mime_str(media_type)
                .map_err(|_| format!("{media_type:?} is not a media type such as image/png"))
        };
        let files = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        let is_untyped = (self.typed_fields.as_ref()).is_some_and(|typed| !typed.contains(name));
        let holds_files = self.files.iter().any(|file| file == name)
            || (is_untyped
                && files
                    .iter()
                    .all(|it| it.is_object() && File::deserialize(it).is_ok()));
        if holds_files && !files.is_empty() && !value.is_null() {
            let part = |file| {
                let (bytes, media_type, filename) = File::read(file, declared)?;
                let part =
                    Part::bytes(bytes).file_name(filename.unwrap_or_else(|| name.to_owned()));
                Ok((name.to_owned(), typed(part, &media_type)?))
            };
            return files.iter().map(part).collect();
        }
        let field = self.checked_field(name, value, false)?;
        let media_type =
            declared.or((field.style == style::Style::Json).then_some("application/json"));
        let part = |(name, text)| match media_type {
            Some(media_type) => Ok((name, typed(Part::text(text), media_type)?)),
            None => Ok((name, Part::text(text))),
        };
        field
            .pairs(value, &str::to_owned)
            .into_iter()
            .map(part)
            .collect()
    }
}

fn join(parts: Vec<(String, Part)>, media_type: &str) -> Result<Payload, String> {
    if parts.len() > MAX_PARTS {
        return Err(format!(
            "a form can have at most {MAX_PARTS} fields and files"
        ));
    }
    // Names are quoted and escaped either way; servers do not read the percent-encoded form.
    let form = Form::new().percent_encode_noop();
    let form = parts
        .into_iter()
        .fold(form, |form, (name, part)| form.part(name, part));
    let content_type = format!("{media_type}; boundary={}", form.boundary());
    match form.into_stream().try_collect::<Vec<_>>().now_or_never() {
        Some(Ok(chunks)) => Payload::new(&content_type, chunks.concat()),
        _ => Err("could not be written as a form".to_owned()),
    }
}

impl File {
    /// The bytes, media type and name of a file argument.
    fn read(
        value: &Value,
        declared: Option<&str>,
    ) -> Result<(Vec<u8>, String, Option<String>), String> {
        let file = Self::deserialize(value).map_err(|error| error.to_string())?;
        let mut bytes = file.content.into_bytes();
        if let Some(other) = file
            .encoding
            .as_deref()
            .filter(|it| !matches!(*it, "text" | "base64"))
        {
            return Err(format!(
                "its encoding must be text or base64, not {other:.20}"
            ));
        }
        if file.encoding.as_deref() == Some("base64") {
            bytes.retain(|byte| !byte.is_ascii_whitespace());
            bytes = STANDARD_PAD_INDIFFERENT
                .decode(&bytes)
                .map_err(|error| format!("its content is not valid base64: {error}"))?;
        }
        let guessed = || mime_guess::from_path(file.filename.as_ref()?).first_raw();
        let media_type = (file.content_type.as_deref())
            .or(declared.filter(|declared| !declared.contains(['*', ','])))
            .or_else(guessed)
            .unwrap_or(OCTET_STREAM);
        Ok((bytes, media_type.to_owned(), file.filename))
    }
}
