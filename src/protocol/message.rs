//! A JSON-RPC message, read in one pass and borrowed from the request's text.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::json::{Raw, Text, parse};
use super::response::RpcError;
use super::session::Declared;

const VERSION: &str = "2.0";
const WRONG_VERSION: &str = r#"`jsonrpc` must be "2.0""#;

/// A request, a notification, or the client's answer to one of our requests. serde refuses a key
/// that comes twice, which matters because a gateway may have acted on the other value.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(crate) struct Message<'a> {
    jsonrpc: Option<Text<'a>>,
    #[serde(deserialize_with = "even_if_null")]
    pub id: Option<Raw<'a>>,
    pub method: Option<Text<'a>>,
    #[serde(deserialize_with = "object_or_null")]
    pub params: Params<'a>,
    #[serde(deserialize_with = "even_if_null")]
    pub result: Option<Raw<'a>>,
    pub error: Option<Raw<'a>>,
}

/// The parameters of the methods that run a handler. Other methods read theirs with [`params_of`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(crate) struct Params<'a> {
    pub name: Option<Text<'a>>,
    pub uri: Option<Text<'a>>,
    pub arguments: Option<Raw<'a>>,
    #[serde(rename = "_meta", deserialize_with = "object_or_null")]
    pub meta: RequestMeta<'a>,
    pub request_state: Option<Text<'a>>,
    pub input_responses: Option<Raw<'a>>,
    pub cursor: Option<Text<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(crate) struct RequestMeta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub version: Option<Text<'a>>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub capabilities: Option<Declared<'a>>,
    #[serde(rename = "io.modelcontextprotocol/logLevel")]
    pub log_level: Option<LogLevel>,
    progress_token: Option<Raw<'a>>,
    pub traceparent: Option<Text<'a>>,
}

/// How severe a log message for the client is, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    /// Detail for whoever is debugging.
    Debug,
    /// Ordinary information.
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

impl RequestMeta<'_> {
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
    pub(crate) fn read(text: &'a str) -> Result<Self, Rejection<'a>> {
        // serde would read the items of an array as the fields, in order.
        if !text.starts_with('{') {
            return Err(diagnose(text, ""));
        }
        let message: Self = parse(text).map_err(|error| diagnose(text, &error))?;
        let has_usable_id = message.id.as_deref().is_some_and(is_identifier);
        let fault = if message.id.is_some() && !has_usable_id && message.method.is_some() {
            "`id` must be a string or an integer"
        } else if message.jsonrpc.as_deref() != Some(VERSION) {
            WRONG_VERSION
        } else if message.method.is_none() && message.result.is_none() && message.error.is_none() {
            "`method` is missing"
        } else {
            return Ok(message);
        };
        let id = if has_usable_id { message.id } else { None };
        Err(Rejection::new(id, RpcError::invalid_request(fault)))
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

/// Works out whether the JSON syntax, the JSON-RPC envelope or the parameters are invalid.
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

fn even_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// A derived `Deserialize` would also take an array for the struct.
fn object_or_null<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    struct Object<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de> + Default> Visitor<'de> for Object<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_unit<E>(self) -> Result<T, E> {
            Ok(T::default())
        }

        fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
            T::deserialize(MapAccessDeserializer::new(members))
        }
    }

    from.deserialize_any(Object(PhantomData))
}
