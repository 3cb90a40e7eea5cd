//! The one client that every wrapped call goes through.

mod auth;
mod hop;
pub(super) mod live;
pub(super) mod pool;
mod redact;
mod request;
mod response;
pub(super) mod style;
mod template;
pub(super) mod tokens;

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

pub use self::auth::Auth;
pub(super) use self::auth::Placement;
pub(super) use self::hop::Hop;
pub(super) use self::redact::is_credential_header;
pub use self::request::Request;
pub(super) use self::request::{Payload, is_read};
pub use self::response::Response;
pub(super) use self::template::{Placeholder, placeholders};
pub use crate::sources::values::env;
use crate::{Error, Result};

/// A REST API: where it is, and the credentials that go with every call to it.
///
/// Connections are pooled. Reads are retried with backoff, writes never. Redirects are followed
/// within the origin only, and credentials that the API echoes are redacted.
///
/// ```
/// use toolrack::api::{Auth, Upstream};
///
/// # fn main() -> toolrack::Result<()> {
/// let orders = Upstream::new("orders", "https://orders.example/v1")?.auth(Auth::bearer("k-123")?);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Upstream {
    pub(super) name: String,
    base: Url,
    pub(super) credentials: Vec<Auth>,
    pub(super) live: Vec<std::sync::Arc<live::Live>>,
    /// The API's other credentials, which are not sent here but may still be echoed.
    pub(super) withheld: Vec<Auth>,
    /// Notes for whoever runs the server about where calls go, or about credentials that they lack.
    pub(super) remarks: Vec<String>,
    headers: HeaderMap,
    pub(super) timeout: Option<Duration>,
}

impl Upstream {
    /// The API at `base_url`, base path included. `name` labels it in errors and metrics.
    pub fn new(name: impl Into<String>, base_url: &str) -> Result<Self> {
        let base = Url::parse(base_url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                Error::refuse(
                    "the base URL must be a full address that starts with http:// or https://",
                )
            })?;
        if !base.username().is_empty() || base.password().is_some() {
            return Err(Error::refuse(
                "the base URL must not hold a user name or password; pass them as a credential",
            ));
        }
        Ok(Self {
            name: name.into(),
            base,
            credentials: Vec::new(),
            live: Vec::new(),
            withheld: Vec::new(),
            remarks: Vec::new(),
            headers: HeaderMap::new(),
            timeout: None,
        })
    }

    /// Sends `auth` with every request.
    #[must_use]
    pub fn auth(mut self, auth: Auth) -> Self {
        self.credentials.push(auth);
        self
    }

    /// Redacts `auth` from answers without ever sending it.
    pub(super) fn withholding(mut self, auth: Auth) -> Self {
        self.withheld.push(auth);
        self
    }

    /// Sends a fixed header, such as an API version, with every request.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self> {
        let (name, value) = parse_header(name, value).map_err(Error::refuse)?;
        self.headers.insert(name, value);
        Ok(self)
    }

    /// Gives up on a call, retries included, after `timeout`. The tool's own deadline applies too.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    pub(super) fn base(&self) -> &Url {
        &self.base
    }

    /// The same client for another address in its origin.
    pub(super) fn moved_to(&self, base: &Url) -> Self {
        Self {
            base: base.clone(),
            ..self.clone()
        }
    }

    /// Whether the client itself fills in this parameter, so that a caller must not.
    pub(super) fn fills(&self, location: style::Location, name: &str) -> bool {
        (location == style::Location::Header && self.headers.contains_key(name))
            || self
                .credentials
                .iter()
                .any(|auth| auth.placement().is(location, name))
            || self
                .live
                .iter()
                .any(|live| live.placement().is(location, name))
    }

    /// The address and the credentials' places, with nothing secret.
    pub(super) fn summary(&self) -> String {
        let address = &self.base[..url::Position::AfterPath];
        let places: Vec<_> = self
            .credentials
            .iter()
            .map(|auth| auth.placement().to_string())
            .chain(self.live.iter().map(ToString::to_string))
            .collect();
        match places.as_slice() {
            [] => format!("{address} with no credential"),
            places => format!("{address} with the credential in {}", places.join(" and ")),
        }
    }
}

fn parse_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let name =
        HeaderName::try_from(name).map_err(|_| format!("{name:?} is not a valid header name"))?;
    let value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| {
        format!("the header {name} cannot hold a line break or another control character")
    })?;
    Ok((name, value))
}
