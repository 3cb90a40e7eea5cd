//! A JSON-RPC message, read in one pass and borrowed from the request's text.

use std::borrow::Cow;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize};

use super::response::RpcError;
use super::session::Capabilities;

/// A request, a notification, or the client's answer to one of our requests.
#[derive(Deserialize)]
pub(crate) struct Message<'a> {
    #[serde(borrow)]
    jsonrpc: Option<Text<'a>>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    pub id: Option<Raw<'a>>,
    #[serde(borrow)]
    pub method: Option<Text<'a>>,
    #[serde(borrow, default, deserialize_with = "default_if_null")]
    pub params: Params<'a>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    pub result: Option<Raw<'a>>,
    #[serde(borrow)]
    pub error: Option<Raw<'a>>,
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
    pub arguments: Option<Raw<'a>>,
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
    pub input_responses: Option<Raw<'a>>,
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
    progress_token: Option<Raw<'a>>,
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

/// Any JSON value, checked but left as text.
#[derive(Clone)]
pub(crate) struct Raw<'a>(Cow<'a, str>);

impl Deref for Raw<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        sonic_rs::LazyValue::deserialize(from).map(|value| Self(value.as_raw_cow()))
    }
}

/// Parses with SIMD: several times quicker than serde_json on long strings.
pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    // The lines after the first quote the input, which is the caller's own and may be secret.
    let first_line = |error: sonic_rs::Error| error.to_string().lines().take(1).collect();
    sonic_rs::from_str(text).map_err(first_line)
}

impl Meta<'_> {
    pub(crate) fn progress_token(&self) -> Option<&str> {
        self.progress_token
            .as_deref()
            .filter(|token| is_identifier(token))
    }
}

/// A message that cannot be served.
pub(crate) struct Rejection<'a> {
    /// The id to send the error under, if one could be read.
    pub id: Option<Raw<'a>>,
    pub error: RpcError,
    pub is_notification: bool,
}

impl<'a> Rejection<'a> {
    fn new(id: Option<Raw<'a>>, error: RpcError) -> Self {
        Self {
            id,
            error,
            is_notification: false,
        }
    }
}

impl<'a> Message<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Rejection<'a>> {
        // serde would fill the struct from an array too.
        if !text.starts_with('{') {
            return Err(diagnose(text, ""));
        }
        let message: Self = parse(text).map_err(|error| diagnose(text, &error))?;
        let has_usable_id = message.id.as_deref().is_some_and(is_identifier);
        let fault = if message.id.is_some() && !has_usable_id && message.method.is_some() {
            "`id` must be a string or an integer"
        } else if message.jsonrpc.as_deref() != Some("2.0") {
            "`jsonrpc` must be \"2.0\""
        } else if message.method.is_none() && message.result.is_none() && message.error.is_none() {
            "`method` is missing"
        } else {
            return Ok(message);
        };
        Err(Rejection::new(
            message.id.filter(|_| has_usable_id),
            RpcError::invalid_request(fault),
        ))
    }
}

/// Reads the parameters of a message again, as `T`.
pub(crate) fn params_of<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, RpcError> {
    #[derive(Deserialize)]
    struct Envelope<T> {
        params: T,
    }
    parse::<Envelope<T>>(text)
        .map(|envelope| envelope.params)
        .map_err(|error| RpcError::invalid_params(format!("Invalid params: {error}")))
}

/// Tells bad JSON from a bad envelope from bad parameters.
#[cold]
fn diagnose<'a>(text: &'a str, error: &str) -> Rejection<'a> {
    #[derive(Deserialize)]
    struct Outline<'a> {
        #[serde(borrow)]
        id: Option<Raw<'a>>,
        #[serde(borrow)]
        method: Option<Raw<'a>>,
    }
    if let Err(error) = parse::<Raw>(text) {
        return Rejection::new(None, RpcError::parse(error));
    }
    let outline = parse::<Outline>(text).ok();
    let Some(Outline { id, method }) = outline.filter(|_| text.trim_start().starts_with('{'))
    else {
        return Rejection::new(
            None,
            RpcError::invalid_request("a message must be a JSON-RPC object"),
        );
    };
    let has_method = method.is_some_and(|method| method.starts_with('"'));
    let error = if has_method {
        RpcError::malformed_params(format!("Invalid params: {error}"))
    } else {
        RpcError::invalid_request("`method` must be a string")
    };
    Rejection {
        is_notification: has_method && id.is_none(),
        id: id.filter(|id| is_identifier(id)),
        error,
    }
}

/// Ids and progress tokens are strings or integers.
fn is_identifier(text: &str) -> bool {
    text.starts_with('"')
        || text
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'-')
}

fn even_if_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Raw<'de>>, D::Error> {
    Deserialize::deserialize(from).map(Some)
}

pub(crate) fn default_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
