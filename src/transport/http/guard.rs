//! Keeps web pages from driving the server: the `Host` and `Origin` checks, and CORS.

use std::net::IpAddr;

use actix_web::http::header::{self, HeaderValue};
use actix_web::{HttpRequest, HttpResponse};

use super::headers::{Headers, text};
use super::reply::failure;
use crate::error::StartError;
use crate::protocol::Response;
use crate::settings::HttpSettings;
use crate::settings::address::{is_this_machine, without_port};

pub(super) struct Guard {
    hosts: Vec<String>,
    origins: Vec<String>,
    /// Whether the server listens on an address that other machines can reach.
    is_public: bool,
    takes_any_host: bool,
    /// Whether callers must show a key or a token.
    has_auth: bool,
}

impl Guard {
    pub(super) fn new(settings: &HttpSettings, has_auth: bool) -> Result<Self, StartError> {
        let listed = |values: &[String]| -> Vec<String> {
            values
                .iter()
                .map(|value| value.trim().to_owned())
                .filter(|it| !it.is_empty())
                .collect()
        };
        let mut hosts = listed(&settings.allowed_hosts);
        let mut origins = listed(&settings.allowed_origins);
        // A public server requires a token, which a page that uses DNS rebinding does not have.
        let takes_any_host = settings.listens_publicly() && hosts.is_empty();
        if let Some(url) = &settings.public_url {
            hosts.extend(url.host_str().map(str::to_owned));
            origins.push(url.origin().ascii_serialization());
        }
        Ok(Self {
            hosts: hosts
                .iter()
                .map(|it| parse_host(it))
                .collect::<Result<_, _>>()?,
            origins: origins
                .iter()
                .map(|it| parse_origin(it))
                .collect::<Result<_, _>>()?,
            is_public: settings.listens_publicly(),
            takes_any_host,
            has_auth,
        })
    }

    /// Says whether the request comes from a listed origin, and so gets CORS headers.
    pub(super) fn check(
        &self,
        request: &HttpRequest,
        headers: &Headers<'_>,
    ) -> Result<bool, Response> {
        // HTTP/2 has no `Host`.
        let authority = match headers.host {
            Some(host) => Some(str::from_utf8(host).unwrap_or_default()),
            None => request
                .uri()
                .authority()
                .map(|authority| authority.as_str()),
        };
        if let Some(host) = authority
            .map(without_port)
            .filter(|host| !self.allows_host(host))
        {
            let needs_key = if self.has_auth || is_this_machine(host) {
                ""
            } else {
                " That opens the server to other machines, so also set MCP_API_KEY to a long random key (or set MCP_OAUTH_ISSUER), and MCP_WORKSPACE_ROOT if the file tools are wanted."
            };
            let message = format!(
                "The host `{host:.100}` is not allowed. To allow it, add it to MCP_ALLOWED_HOSTS.{needs_key}"
            );
            return Err(failure(403, "forbidden_host", &message));
        }
        // A tunnel can rewrite `Host` to localhost, but its forwarding header still gives it away.
        if let Some(header) = headers.forwarding.filter(|_| !self.has_auth) {
            let message = format!(
                "This request came through a proxy or a tunnel (it has the header `{header:.60}`), and the server has no key. Set MCP_API_KEY to a long random key (or set MCP_OAUTH_ISSUER), and add the name that clients use to MCP_ALLOWED_HOSTS."
            );
            return Err(failure(403, "forbidden_host", &message));
        }
        if headers.origin.is_none() {
            return Ok(false);
        }
        let origin = text(headers.origin).unwrap_or_default();
        let is_listed = self
            .origins
            .iter()
            .any(|listed| listed.eq_ignore_ascii_case(origin));
        let origin_authority = origin
            .strip_prefix("http://")
            .or(origin.strip_prefix("https://"));
        let is_own = origin_authority
            .zip(authority)
            .is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
        if !is_listed && !is_own {
            let message = format!(
                "The origin `{origin:.100}` is not allowed. To allow it, add it to MCP_ALLOWED_ORIGINS."
            );
            return Err(failure(403, "forbidden_origin", &message));
        }
        Ok(is_listed)
    }

    fn allows_host(&self, host: &str) -> bool {
        host == "127.0.0.1"
            || host.eq_ignore_ascii_case("localhost")
            || self.takes_any_host
            || self
                .hosts
                .iter()
                .any(|allowed| allowed.eq_ignore_ascii_case(host))
            || host
                .parse::<IpAddr>()
                .is_ok_and(|address| self.is_public || address.is_loopback())
    }
}

fn parse_host(host: &str) -> Result<String, StartError> {
    let host = without_port(host);
    if host
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
    {
        return Ok(host.to_owned());
    }
    Err(StartError::new(format!(
        "MCP_ALLOWED_HOSTS: `{host}` is not a host name such as mcp.example.com"
    )))
}

fn parse_origin(origin: &str) -> Result<String, StartError> {
    match url::Url::parse(origin) {
        Ok(url) if url.has_host() && matches!(url.path(), "" | "/") && !origin.contains('*') => {
            Ok(url[..url::Position::BeforePath].to_owned())
        }
        _ => Err(StartError::new(format!(
            "MCP_ALLOWED_ORIGINS: `{origin}` is not an origin such as https://app.example.com"
        ))),
    }
}

/// Adds the CORS headers that let the request's origin, an allowed one, read the response.
pub(super) fn grant_cors(request: &HttpRequest, response: &mut HttpResponse) {
    let granted = response.headers_mut();
    for (asked, grant) in [
        (header::ORIGIN, header::ACCESS_CONTROL_ALLOW_ORIGIN),
        (
            header::ACCESS_CONTROL_REQUEST_HEADERS,
            header::ACCESS_CONTROL_ALLOW_HEADERS,
        ),
        (
            header::ACCESS_CONTROL_REQUEST_METHOD,
            header::ACCESS_CONTROL_ALLOW_METHODS,
        ),
    ] {
        if let Some(value) = request.headers().get(asked) {
            granted.insert(grant, value.clone());
        }
    }
    let exposed = "Mcp-Session-Id, WWW-Authenticate, Retry-After, ETag";
    granted.insert(
        header::ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static(exposed),
    );
    granted.append(header::VARY, HeaderValue::from_static("Origin"));
}
