//! What we send: results, errors and notifications.

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Value, json};

use super::revision::Revision;
use super::session::{Capability, Session, TASKS_EXTENSION};
use crate::budget::Hold;

/// The last message of an exchange.
pub(crate) struct Response {
    pub body: Vec<u8>,
    pub status: Status,
    /// Set in the response to `initialize`.
    pub session: Option<Box<Session>>,
    /// Counts a large body against the memory budget. A transport keeps it until the body is sent.
    pub hold: Option<Box<Hold>>,
}

/// What a transport with status codes should say about a response.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Status {
    /// With the plain HTTP status code.
    Code(u16),
    /// The caller needs these scopes, separated by spaces.
    NeedsScopes(Box<str>),
    /// With the status code, and the seconds to wait.
    RetryAfter(u16, u64),
}

impl Status {
    pub(crate) const OVERLOADED: Self = Self::RetryAfter(503, 1);
    pub(crate) const OK: Self = Self::Code(200);
    const BAD_REQUEST: Self = Self::Code(400);

    pub(crate) fn code(&self) -> u16 {
        match self {
            Self::Code(code) | Self::RetryAfter(code, _) => *code,
            Self::NeedsScopes(_) => 403,
        }
    }
}

impl Response {
    pub(crate) fn ok(body: Vec<u8>) -> Self {
        Self {
            body,
            status: Status::OK,
            session: None,
            hold: None,
        }
    }

    /// A result of about `size` bytes, under an id given as JSON text. `members` writes what goes between its braces.
    pub(crate) fn result(id: &str, size: usize, members: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut body = Vec::with_capacity(size + id.len() + 256);
        body.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
        body.extend_from_slice(id.as_bytes());
        body.extend_from_slice(br#","result":{"#);
        members(&mut body);
        body.extend_from_slice(b"}}");
        Self::ok(body)
    }

    pub(crate) fn error(id: Option<&str>, error: RpcError) -> Self {
        let id = id.map(|id| format!(r#""id":{id},"#)).unwrap_or_default();
        let body = format!(r#"{{"jsonrpc":"2.0",{id}"error":{}}}"#, json!(error.0));
        Self {
            status: error.0.status,
            ..Self::ok(body.into_bytes())
        }
    }
}

/// A JSON-RPC error. Boxed, so that results that may hold one stay small.
#[derive(Debug)]
pub(crate) struct RpcError(Box<ErrorObject>);

#[derive(Debug, Serialize)]
struct ErrorObject {
    code: i32,
    message: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    data: Value,
    #[serde(skip)]
    status: Status,
}

impl RpcError {
    fn new(code: i32, status: Status, message: String) -> Self {
        Self(Box::new(ErrorObject {
            code,
            message,
            data: Value::Null,
            status,
        }))
    }

    fn with_data(mut self, data: Value) -> Self {
        self.0.data = data;
        self
    }

    pub(crate) fn parse(cause: impl Display) -> Self {
        let message = format!("The message is not valid JSON: {cause}");
        Self::new(-32700, Status::BAD_REQUEST, message)
    }

    pub(crate) fn invalid_request(cause: impl Display) -> Self {
        Self::new(
            -32600,
            Status::BAD_REQUEST,
            format!("Invalid request: {cause}"),
        )
    }

    pub(crate) fn unknown_method(method: &str, revision: Revision) -> Self {
        // A client that used `initialize` takes 404 to mean that its session has expired.
        let status = if revision.is_stateless() {
            Status::Code(404)
        } else {
            Status::OK
        };
        let revision = revision.as_str();
        Self::new(
            -32601,
            status,
            format!("Method not found in revision {revision}: {method:.100}"),
        )
    }

    pub(crate) fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(-32602, Status::OK, message.into())
    }

    pub(crate) fn malformed_params(message: impl Into<String>) -> Self {
        Self::new(-32602, Status::BAD_REQUEST, message.into())
    }

    pub(crate) fn resource_not_found(message: String, uri: &str, revision: Revision) -> Self {
        let code = if revision.is_stateless() {
            -32602
        } else {
            -32002
        };
        Self::new(code, Status::OK, message).with_data(json!({ "uri": uri }))
    }

    pub(crate) fn internal(message: String) -> Self {
        Self::new(-32603, Status::OK, message)
    }

    /// Another server's error.
    pub(crate) fn relayed(code: i32, message: String, data: Value) -> Self {
        Self::new(code, Status::OK, message).with_data(data)
    }

    /// MCP has no error codes for missing scopes or overload, and lets applications use codes
    /// outside JSON-RPC's range, so the HTTP status is used as the code.
    pub(crate) fn turned_away(status: Status, message: String) -> Self {
        Self::new(status.code().into(), status, message)
    }

    pub(crate) fn header_mismatch(cause: impl Display) -> Self {
        Self::new(
            -32020,
            Status::BAD_REQUEST,
            format!("Header mismatch: {cause}"),
        )
    }

    pub(crate) fn missing_capability(capability: Capability, message: String) -> Self {
        Self::new(-32021, Status::BAD_REQUEST, message)
            .with_data(json!({ "requiredCapabilities": { capability.name(): {} } }))
    }

    pub(crate) fn needs_tasks() -> Self {
        Self::new(
            -32021,
            Status::BAD_REQUEST,
            format!("This needs a client that declares the extension {TASKS_EXTENSION}"),
        )
        .with_data(json!({ "requiredCapabilities": { "extensions": { TASKS_EXTENSION: {} } } }))
    }

    pub(crate) fn to_json(&self) -> Value {
        json!(self.0)
    }

    pub(crate) fn unsupported_version(requested: &str) -> Self {
        Self::new(
            -32022,
            Status::BAD_REQUEST,
            "Unsupported protocol version".into(),
        )
        .with_data(json!({ "supported": Revision::names(), "requested": requested }))
    }
}

pub(crate) fn notification(method: &str, params: impl Serialize) -> Vec<u8> {
    #[derive(Serialize)]
    struct Notification<'a, P> {
        jsonrpc: &'a str,
        method: &'a str,
        params: P,
    }
    serde_json::to_vec(&Notification {
        jsonrpc: "2.0",
        method,
        params,
    })
    .expect("our own parameters have string keys")
}
