//! Who may use the server.

use actix_web::HttpResponse;
use actix_web::http::header::WWW_AUTHENTICATE;
use subtle::ConstantTimeEq;

use super::Site;
use super::reply::{failure, json, set_header};
use crate::catalog::Catalog;
use crate::config::HttpSettings;
use crate::oauth::{Denial, ResourceServer};
use crate::protocol::{Response, Status};
use crate::tool::Caller;
use crate::tool::error::{Cause, Error, Result};

/// With neither a key nor OAuth, everyone is let in.
pub(super) struct Auth {
    api_key: Option<String>,
    oauth: Option<Box<ResourceServer>>,
}

impl Auth {
    pub(super) fn new(settings: &HttpSettings, catalog: &Catalog) -> Result<Self> {
        let auth = Self {
            api_key: settings.api_key()?,
            oauth: ResourceServer::new(settings, catalog)?.map(Box::new),
        };
        if let Some(setting) = settings.public_setting().filter(|_| !auth.is_on()) {
            return Err(Error::refuse(format!(
                "{setting} lets other machines in, so set MCP_API_KEY or MCP_OAUTH_ISSUER too"
            )));
        }
        Ok(auth)
    }

    pub(super) fn is_on(&self) -> bool {
        self.api_key.is_some() || self.oauth.is_some()
    }

    pub(super) fn is_ready(&self) -> bool {
        self.oauth.as_ref().is_none_or(|oauth| oauth.is_ready())
    }

    pub(super) async fn caller(&self, authorization: Option<&[u8]>) -> Result<Caller, Denial> {
        if !self.is_on() {
            return Ok(Caller::default());
        }
        let token = authorization.and_then(bearer_token);
        match (token.ok_or(Denial::NoToken)?, &self.api_key, &self.oauth) {
            (token, Some(key), _) if token.ct_eq(key.as_bytes()).into() => Ok(Caller::default()),
            // Boxed, so that it does not enlarge the future of every request while OAuth is off.
            (token, _, Some(oauth)) => Box::pin(oauth.caller(token)).await,
            _ => Err(Denial::NoToken),
        }
    }

    /// What tells a client where to sign in, if `path` asks for it.
    pub(super) fn metadata_at(&self, path: &str) -> Option<HttpResponse> {
        self.oauth.as_ref()?.metadata_at(path).map(json)
    }

    /// The `WWW-Authenticate` value that goes with a status.
    pub(super) fn challenge(&self, status: &Status) -> Option<String> {
        let Status::NeedsScopes(scopes) = status else {
            return None;
        };
        Some(self.bearer(&[("error", "insufficient_scope"), ("scope", scopes)]))
    }

    /// No value needs escaping: scopes are vetted, the URL is encoded and the rest is ours.
    fn bearer(&self, parameters: &[(&str, &str)]) -> String {
        let metadata = (self.oauth.as_ref()).map(|it| ("resource_metadata", it.metadata_url()));
        let parameters: Vec<_> = (parameters.iter().copied().chain(metadata))
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!(r#" {name}="{value}""#))
            .collect();
        format!("Bearer{}", parameters.join(","))
    }
}

impl Site {
    #[cold]
    pub(super) fn deny(&self, denial: Denial) -> HttpResponse {
        let oauth = self.auth.oauth.as_ref();
        let (error, reason) = match denial {
            Denial::NoToken => ("", ""),
            Denial::BadToken(reason) => ("invalid_token", reason),
            Denial::NeedsScopes(scopes) => {
                let error = Error(Cause::Forbidden(scopes.into()));
                return self.to_http(crate::server::failure_json(&error));
            }
            Denial::NoKeys(seconds) => {
                let message = "The OAuth issuer's keys cannot be had, so no token can be checked. The server's log says why.";
                return self.to_http(Response {
                    status: Status::RetryAfter(503, seconds),
                    ..failure(503, "issuer_unavailable", message)
                });
            }
        };
        let message = match (reason, oauth) {
            ("", None) => "Send the server's API key as `Authorization: Bearer <key>`.",
            ("", Some(_)) => "Send an OAuth access token as `Authorization: Bearer <token>`.",
            (reason, _) => reason,
        };
        let scopes = oauth.map(|it| it.sign_in_scopes().join(" "));
        let challenge = self.auth.bearer(&[
            ("error", error),
            ("error_description", reason),
            ("scope", &scopes.unwrap_or_default()),
        ]);
        let mut response = self.to_http(failure(401, "unauthorized", message));
        set_header(&mut response, WWW_AUTHENTICATE, challenge);
        response
    }
}

fn bearer_token(authorization: &[u8]) -> Option<&[u8]> {
    let (scheme, token) = authorization.split_at_checked("Bearer ".len())?;
    scheme
        .eq_ignore_ascii_case(b"Bearer ")
        .then(|| token.trim_ascii())
}
