//! HTTP headers that mirror the body, so that a gateway and the server act on the same facts.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::response::RpcError;
use super::revision::Revision;

/// The mirrored headers of one HTTP request.
pub(crate) struct Mirror<'a> {
    pub version: Option<&'a [u8]>,
    pub method: Option<&'a [u8]>,
    pub name: Option<&'a [u8]>,
    /// Finds any other header by name.
    pub other: &'a dyn Fn(&str) -> Option<Vec<u8>>,
}

/// Some clients and proxies send the version twice, joined by a comma.
pub(crate) fn single_version(header: &[u8]) -> &[u8] {
    let mut values = header.split(|byte| *byte == b',').map(<[u8]>::trim_ascii);
    values
        .next()
        .filter(|first| values.all(|next| next == *first))
        .unwrap_or(header)
}

impl Revision {
    /// The revision that an `MCP-Protocol-Version` header names, if there is one.
    pub(crate) fn from_header(header: Option<&[u8]>) -> Result<Option<Self>, RpcError> {
        let parse = |name| {
            Self::parse(name)
                .ok_or_else(|| RpcError::unsupported_version(&String::from_utf8_lossy(name)))
        };
        header.map(single_version).map(parse).transpose()
    }
}

/// Checks that the header `name` was sent and says, byte for byte, what the body says.
pub(crate) fn check_plain_header(
    name: &str,
    sent: Option<&[u8]>,
    body: &str,
) -> Result<(), RpcError> {
    if sent == Some(body.as_bytes()) {
        Ok(())
    } else {
        check(name, sent, |_| false)
    }
}

/// The same for a header that may be in Base64.
pub(crate) fn check_header(name: &str, sent: Option<&[u8]>, body: &str) -> Result<(), RpcError> {
    check(name, sent, |sent| sent == body.as_bytes())
}

fn check(name: &str, sent: Option<&[u8]>, agrees: impl Fn(&[u8]) -> bool) -> Result<(), RpcError> {
    let fault = match sent.map(decode) {
        Some(Some(sent)) if agrees(&sent) => return Ok(()),
        Some(Some(_)) => "does not match the body",
        Some(None) => "must be plain ASCII, or Base64 written as =?base64?...?=",
        None => "is missing",
    };
    Err(RpcError::header_mismatch(format_args!(
        "the {name} header {fault}"
    )))
}

fn decode(value: &[u8]) -> Option<Cow<'_, [u8]>> {
    match value
        .strip_prefix(b"=?base64?")
        .and_then(|rest| rest.strip_suffix(b"?="))
    {
        Some(encoded) => BASE64_STANDARD.decode(encoded).ok().map(Cow::Owned),
        None => value.is_ascii().then_some(Cow::Borrowed(value)),
    }
}

/// A tool parameter marked `x-mcp-header`.
#[derive(Debug, Clone)]
pub struct MirroredParam {
    pub(crate) header: String,
    /// The keys that lead to its value in the arguments.
    pub(crate) path: Vec<String>,
}

/// `text` as a mirrored header holds it.
pub fn header_value(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if is_plain && text.trim() == text && !text.starts_with("=?base64?") {
        return text.to_owned();
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}

impl MirroredParam {
    /// The header that a client sends with these arguments, if it sends one.
    pub fn header_for(&self, arguments: &Value) -> Option<(String, String)> {
        let value = match self.value_in(arguments) {
            Value::Null => return None,
            Value::String(text) => header_value(text),
            other => header_value(&other.to_string()),
        };
        Some((self.header.clone(), value))
    }

    fn value_in<'a>(&self, arguments: &'a Value) -> &'a Value {
        self.path.iter().fold(arguments, |value, key| &value[key])
    }

    pub(crate) fn check(&self, mirror: &Mirror<'_>, arguments: &Value) -> Result<(), RpcError> {
        let sent = (mirror.other)(&self.header);
        let sent = sent.as_deref();
        match self.value_in(arguments) {
            Value::Null if sent.is_none() => Ok(()),
            Value::String(text) => check_header(&self.header, sent, text),
            Value::Bool(flag) => check_header(&self.header, sent, &flag.to_string()),
            value => check(&self.header, sent, |sent| {
                value.is_number() && serde_json::from_slice(sent).ok() == value.as_f64()
            }),
        }
    }
}
