//! A JSON-RPC message, read in one pass and borrowed from the request's text.

use serde::de::DeserializeSeed;
use serde::{Deserialize, Deserializer, Serialize};

use super::in_place::{InPlace, members};
use super::response::RpcError;
use super::session::Capabilities;
use super::text::{Raw, Text, first_line, parse};

const VERSION: &str = "2.0";
const WRONG_VERSION: &str = r#"`jsonrpc` must be "2.0""#;

/// A request, a notification, or the client's answer to one of our requests.
#[derive(Default)]
pub(crate) struct Message<'a> {
    jsonrpc: Option<Text<'a>>,
    pub id: Option<Raw<'a>>,
    pub method: Option<Text<'a>>,
    pub params: Params<'a>,
    pub result: Option<Raw<'a>>,
    pub error: Option<Raw<'a>>,
}

members!(Message {
    "jsonrpc" => optional(jsonrpc),
    "id" => even_if_null(id),
    "method" => optional(method),
    "params" => object(params),
    "result" => even_if_null(result),
    "error" => optional(error),
});

/// The parameters of the methods that run a handler. Other methods read theirs with [`params_of`].
#[derive(Default)]
pub(crate) struct Params<'a> {
    pub name: Option<Text<'a>>,
    pub uri: Option<Text<'a>>,
    pub arguments: Option<Raw<'a>>,
    pub meta: Meta<'a>,
    pub request_state: Option<Text<'a>>,
    pub input_responses: Option<Raw<'a>>,
    pub cursor: Option<Text<'a>>,
}

members!(Params {
    "name" => optional(name),
    "uri" => optional(uri),
    "arguments" => optional(arguments),
    "_meta" => object(meta),
    "requestState" => optional(request_state),
    "inputResponses" => optional(input_responses),
    "cursor" => optional(cursor),
});

#[derive(Default)]
pub(crate) struct Meta<'a> {
    pub version: Option<Text<'a>>,
    pub capabilities: Option<Capabilities>,
    pub log_level: Option<LogLevel>,
    progress_token: Option<Raw<'a>>,
    pub traceparent: Option<Text<'a>>,
}

members!(Meta {
    "io.modelcontextprotocol/protocolVersion" => optional(version),
    "io.modelcontextprotocol/clientCapabilities" => optional(capabilities),
    "io.modelcontextprotocol/logLevel" => optional(log_level),
    "progressToken" => optional(progress_token),
    "traceparent" => optional(traceparent),
});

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
    /// Fills an empty message from `text`.
    pub(crate) fn read(&mut self, text: &'a str) -> Result<(), Rejection<'a>> {
        let mut parser = sonic_rs::Deserializer::from_str(text);
        let parsed = InPlace(self).deserialize(&mut parser);
        (parsed.and_then(|()| parser.end())).map_err(|error| diagnose(text, &first_line(error)))?;
        let has_usable_id = self.id.as_deref().is_some_and(is_identifier);
        let fault = if self.id.is_some() && !has_usable_id && self.method.is_some() {
            "`id` must be a string or an integer"
        } else if self.jsonrpc.as_deref() != Some(VERSION) {
            WRONG_VERSION
        } else if self.method.is_none() && self.result.is_none() && self.error.is_none() {
            "`method` is missing"
        } else {
            return Ok(());
        };
        Err(Rejection::new(
            self.id.take().filter(|_| has_usable_id),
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
        jsonrpc: Option<Raw<'a>>,
        #[serde(borrow)]
        id: Option<Raw<'a>>,
        #[serde(borrow)]
        method: Option<Raw<'a>>,
    }
    if let Err(error) = parse::<Raw>(text) {
        return Rejection::new(None, RpcError::parse(error));
    }
    let outline = parse::<Outline>(text).ok();
    let Some(Outline {
        jsonrpc,
        id,
        method,
    }) = outline.filter(|_| text.trim_start().starts_with('{'))
    else {
        return Rejection::new(
            None,
            RpcError::invalid_request("a message must be a JSON-RPC object"),
        );
    };
    let has_method = method.is_some_and(|method| method.starts_with('"'));
    let error =
        if !jsonrpc.is_some_and(|sent| parse::<Text>(&sent).is_ok_and(|sent| *sent == *VERSION)) {
            RpcError::invalid_request(WRONG_VERSION)
        } else if has_method {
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

pub(crate) fn default_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
