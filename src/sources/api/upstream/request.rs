//! The one request builder.

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderValue};
use serde::Serialize;
use serde_json::Value;

use super::placeholders;
use super::style::{self, Location, Parameter};
use crate::{Error, Issue, Result};

/// A call to an [`Upstream`](super::Upstream). Values are escaped or refused, so none of them can
/// add a path segment, a parameter or a header.
///
/// A value that cannot be sent is reported by name when the request is sent, and nothing goes out.
///
/// ```
/// use toolrack::api::Request;
///
/// let request = Request::get("/users/{user}/keys").path("user", "ada").query("limit", 20);
/// ```
#[derive(Debug)]
#[must_use]
pub struct Request {
    pub(in crate::sources::api) method: Method,
    pub(super) path: String,
    /// Encoded `name=value` pairs, like `cookies`.
    pub(super) query: Vec<String>,
    pub(super) cookies: Vec<String>,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<Payload>,
    issues: Vec<Issue>,
}

/// An encoded body.
#[derive(Debug, Clone)]
pub(in crate::sources::api) struct Payload {
    pub content_type: HeaderValue,
    pub bytes: Bytes,
}

impl Request {
    /// A `GET` of `path`, which follows the base URL and may hold `{placeholders}`.
    pub fn get(path: &str) -> Self {
        Self::new(Method::GET, path)
    }

    /// A `POST` to `path`.
    pub fn post(path: &str) -> Self {
        Self::new(Method::POST, path)
    }

    /// A `PUT` to `path`.
    pub fn put(path: &str) -> Self {
        Self::new(Method::PUT, path)
    }

    /// A `PATCH` of `path`.
    pub fn patch(path: &str) -> Self {
        Self::new(Method::PATCH, path)
    }

    /// A `DELETE` of `path`.
    pub fn delete(path: &str) -> Self {
        Self::new(Method::DELETE, path)
    }

    pub(in crate::sources::api) fn new(method: Method, path: &str) -> Self {
        // Some descriptions tell operations on one path apart by a fragment or a fixed query.
        let path = path.split_once('#').map_or(path, |(path, _)| path);
        Self {
            method,
            path: path.to_owned(),
            query: Vec::new(),
            cookies: Vec::new(),
            headers: HeaderMap::new(),
            body: None,
            issues: Vec::new(),
        }
    }

    /// Fills the placeholder `{name}` with `value`, as one segment.
    pub fn path(self, name: &str, value: impl Serialize) -> Self {
        self.with(name, Location::Path, value)
    }

    /// Adds a query parameter. `None` adds nothing, and a list repeats the name.
    pub fn query(self, name: &str, value: impl Serialize) -> Self {
        self.with(name, Location::Query, value)
    }

    /// Adds a header. `None` adds nothing.
    pub fn header(self, name: &str, value: impl Serialize) -> Self {
        self.with(name, Location::Header, value)
    }

    /// Sends `body` as JSON.
    pub fn json(mut self, body: &impl Serialize) -> Self {
        let payload = serde_json::to_vec(body).map_err(|error| error.to_string());
        self.set_body(
            "",
            payload.and_then(|bytes| Payload::new("application/json", bytes)),
        );
        self
    }

    fn with(mut self, name: &str, location: Location, value: impl Serialize) -> Self {
        match serde_json::to_value(value) {
            Ok(value) => self.set(name, &Parameter::new(name, location), &value),
            Err(error) => self.reject(name, error.to_string()),
        }
        self
    }

    /// Places the value of the caller's `argument`.
    pub(in crate::sources::api) fn set(
        &mut self,
        argument: &str,
        parameter: &Parameter,
        value: &Value,
    ) {
        if let Err(message) = parameter.check(value) {
            return self.reject(argument, message);
        }
        match parameter.location {
            Location::Path => self.fill_placeholders(argument, parameter, value),
            _ if value.is_null() && parameter.style != style::Style::Json => {}
            Location::Query => self.query.extend(parameter.encoded_pairs(value)),
            Location::Cookie => self.cookies.extend(parameter.encoded_pairs(value)),
            Location::Header => {
                match super::parse_header(&parameter.name, &parameter.text(value)) {
                    Ok((name, value)) => drop(self.headers.insert(name, value)),
                    Err(message) => self.reject(argument, message),
                }
            }
        }
    }

    fn fill_placeholders(&mut self, argument: &str, parameter: &Parameter, value: &Value) {
        let (template, plain) = (self.path.clone(), style::scalar(value));
        for placeholder in placeholders(&template).filter(|it| it.is_named(&parameter.name)) {
            let mut parameter = parameter.clone();
            parameter.allow_reserved |= placeholder.keeps_reserved();
            parameter.keeps_slashes |= placeholder.takes_slashes();
            let text = parameter.text(value);
            if leaves_its_place(&plain) || leaves_its_place(&text) || has_dot_segment(&text) {
                self.reject(
                    argument,
                    "goes into the URL's path, so it cannot be empty or have a `.` or `..` part",
                );
            } else if let Some(shape) = placeholder.unmet_shape(&plain) {
                self.reject(argument, format!("must have the form {shape}"));
            }
            self.path = self
                .path
                .replace(&format!("{{{}}}", placeholder.written), &text);
        }
    }

    /// Adds a query that is already encoded.
    pub(in crate::sources::api) fn push_query(&mut self, query: String) {
        self.query.push(query);
    }

    pub(in crate::sources::api) fn set_body(
        &mut self,
        argument: &str,
        payload: Result<Payload, String>,
    ) {
        match payload {
            Ok(payload) => self.body = Some(payload),
            Err(message) => self.reject(argument, message),
        }
    }

    pub(in crate::sources::api) fn reject(&mut self, argument: &str, message: impl Into<String>) {
        self.issues.push(Issue::new(argument, message));
    }

    /// The request, if every value could be placed.
    pub(super) fn checked(self) -> Result<Self> {
        if !self.issues.is_empty() {
            return Err(Error::from_issues(self.issues));
        }
        let unfilled = placeholders(&self.path).next().map(|it| it.name.to_owned());
        match unfilled {
            Some(name) => {
                Err(format!("the placeholder {{{name}}} of {} has no value", self.path).into())
            }
            None => Ok(self),
        }
    }
}

impl Payload {
    pub fn new(content_type: &str, bytes: impl Into<Bytes>) -> Result<Self, String> {
        let (_, content_type) = super::parse_header("Content-Type", content_type)?;
        Ok(Self {
            content_type,
            bytes: bytes.into(),
        })
    }
}

/// Whether an API that decodes `value` and then normalises the path would reach another resource.
fn leaves_its_place(value: &str) -> bool {
    let parts = || value.split(['/', '\\']);
    parts().any(|part| part == "..") || parts().all(|part| matches!(part, "" | "."))
}

/// Whether the encoded `path` has a segment that a URL parser or Tomcat would resolve away, such
/// as `%2e%2e` or `..;x`.
fn has_dot_segment(path: &str) -> bool {
    path.split('/').any(|segment| {
        let bare =
            percent_decode_str(segment.split(';').next().unwrap_or_default()).decode_utf8_lossy();
        bare == "." || bare.split(['/', '\\']).any(|part| part == "..")
    })
}

/// Whether `method` changes nothing, and so is served by default and may be retried.
pub(in crate::sources::api) fn is_read(method: &Method) -> bool {
    matches!(method.as_str(), "GET" | "HEAD" | "OPTIONS" | "QUERY")
}
