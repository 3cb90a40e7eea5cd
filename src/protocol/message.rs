//! A JSON-RPC message, read in one pass and borrowed from the request's text.

use std::borrow::Cow;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::response::RpcError;
use super::session::Capabilities;

/// A request, a notification, or the client's answer to one of our requests.
#[derive(Deserialize)]
pub(crate) struct Message<'a> {
    #[serde(borrow)]
    jsonrpc: Option<Text<'a>>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    pub id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub method: Option<Text<'a>>,
    #[serde(borrow, default, deserialize_with = "default_if_null")]
    pub params: Params<'a>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    pub result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub error: Option<&'a RawValue>,
}

/// The parameters of the methods that run a handler. Other methods read theirs with [`params_of`].
#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub(crate) struct Params<'a> {
    #[serde(borrow)]
    pub name: Option<Text<'a>>,
    #[serde(borrow)]
    pub uri: Option<Text<'a>>,
    #[serde(borrow)]
    pub arguments: Option<&'a RawValue>,
    #[serde(
        borrow,
        rename = "_meta",
        default,
        deserialize_with = "default_if_null"
    )]
    pub meta: Meta<'a>,
    #[serde(borrow)]
    pub request_state: Option<Text<'a>>,
    #[serde(borrow)]
    pub input_responses: Option<&'a RawValue>,
    #[serde(borrow)]
    pub cursor: Option<Text<'a>>,
}

#[derive(Deserialize, Default)]
#[serde(expecting = "an object")]
pub(crate) struct Meta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
    pub version: Option<Text<'a>>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub capabilities: Option<Capabilities>,
    #[serde(rename = "io.modelcontextprotocol/logLevel")]
    pub log_level: Option<LogLevel>,
    #[serde(borrow, rename = "progressToken")]
    progress_token: Option<&'a RawValue>,
    #[serde(borrow)]
    pub traceparent: Option<Text<'a>>,
}

/// How severe a log message for the client is, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    /// Detail for whoever is debugging.
    Debug,
    /// Ordinary news.
    Info,
    /// Normal, but worth noticing.
    Notice,
    /// Something may be wrong.
    Warning,
    /// An operation failed.
    Error,
    /// A component failed.
    Critical,
    /// Someone must act now.
    Alert,
    /// Nothing works.
    Emergency,
}

/// A string that is copied only if it holds an escape. (`Option<Cow>` would always copy.)
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Meta<'_> {
    pub(crate) fn progress_token(&self) -> Option<&RawValue> {
        self.progress_token.filter(|token| is_identifier(token))
    }
}

/// A message that cannot be served.
pub(crate) struct Rejection<'a> {
    /// The id to send the error under, if one could be read.
    pub id: Option<&'a RawValue>,
    pub error: RpcError,
    pub is_notification: bool,
}

impl<'a> Rejection<'a> {
    fn new(id: Option<&'a RawValue>, error: RpcError) -> Self {
        Self {
            id,
            error,
            is_notification: false,
        }
    }
}

impl<'a> Message<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Rejection<'a>> {
        let message: Self = serde_json::from_str(text).map_err(|error| diagnose(text, &error))?;
        let id = message.id.filter(|id| is_identifier(id));
        let fault = if message.id.is_some() && id.is_none() && message.method.is_some() {
            "`id` must be a string or an integer"
        } else if message.jsonrpc.as_deref() != Some("2.0") {
            "`jsonrpc` must be \"2.0\""
        } else if message.method.is_none() && message.result.is_none() && message.error.is_none() {
            "`method` is missing"
        } else {
            return Ok(message);
        };
        Err(Rejection::new(id, RpcError::invalid_request(fault)))
    }
}

/// Reads the parameters of a message again, as `T`.
pub(crate) fn params_of<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, RpcError> {
    #[derive(Deserialize)]
    struct Envelope<T> {
        params: T,
    }
    serde_json::from_str::<Envelope<T>>(text)
        .map(|envelope| envelope.params)
        .map_err(|error| RpcError::invalid_params(format!("Invalid params: {error}")))
}

/// Tells bad JSON from a bad envelope from bad parameters.
#[cold]
fn diagnose<'a>(text: &'a str, error: &serde_json::Error) -> Rejection<'a> {
    #[derive(Deserialize)]
    struct Outline<'a> {
        #[serde(borrow)]
        id: Option<&'a RawValue>,
        #[serde(borrow)]
        method: Option<&'a RawValue>,
    }
    if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(text) {
        return Rejection::new(None, RpcError::parse(error));
    }
    let outline = serde_json::from_str::<Outline>(text).ok();
    let Some(Outline { id, method }) = outline.filter(|_| text.trim_start().starts_with('{'))
    else {
        return Rejection::new(
            None,
            RpcError::invalid_request("a message must be a JSON-RPC object"),
        );
    };
    let has_method = method.is_some_and(|method| method.get().starts_with('"'));
    let error = if has_method {
        RpcError::malformed_params(format!("Invalid params: {error}"))
    } else {
        RpcError::invalid_request("`method` must be a string")
    };
    Rejection {
        id: id.filter(|id| is_identifier(id)),
        error,
        is_notification: has_method && id.is_none(),
    }
}

/// Ids and progress tokens are strings or integers.
fn is_identifier(value: &RawValue) -> bool {
    let text = value.get();
    text.starts_with('"')
        || text
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'-')
}

fn even_if_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(from).map(Some)
}

pub(crate) fn default_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
