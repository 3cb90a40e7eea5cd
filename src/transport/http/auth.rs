//! Checks the API key or bearer token of each request.

use std::sync::Arc;

use actix_web::HttpResponse;
use actix_web::http::header::WWW_AUTHENTICATE;
use subtle::ConstantTimeEq;

use super::Site;
use super::authenticator::{Authenticator, Denial};
use super::reply::{failure, json, set_header};
use crate::error::{Cause, Error, StartError};
use crate::handler::Caller;
use crate::protocol::{Response, Status};
use crate::settings::HttpSettings;

/// With neither a key nor an authenticator, everyone is let in.
pub(super) struct Auth {
    api_key: Option<String>,
    authenticator: Option<Arc<dyn Authenticator>>,
}

impl Auth {
    pub(super) fn new(
        settings: &HttpSettings,
        authenticator: Option<Arc<dyn Authenticator>>,
    ) -> Result<Self, StartError> {
        let auth = Self {
            api_key: settings.api_key.as_ref().map(|key| key.trim().to_owned()),
            authenticator,
        };
        if let Some(setting) = settings.public_setting().filter(|_| !auth.is_on()) {
            return Err(StartError::new(format!(
                "{setting} lets other machines in, so set MCP_API_KEY or MCP_OAUTH_ISSUER too"
            )));
        }
        Ok(auth)
    }

    pub(super) fn is_on(&self) -> bool {
        self.api_key.is_some() || self.authenticator.is_some()
    }

    pub(super) fn is_ready(&self) -> bool {
        self.authenticator
            .as_ref()
            .is_none_or(|authenticator| authenticator.is_ready())
    }

    pub(super) async fn caller(&self, authorization: Option<&[u8]>) -> Result<Caller, Denial> {
        if !self.is_on() {
            return Ok(Caller::default());
        }
        let token = authorization.and_then(bearer_token);
        match (
            token.ok_or(Denial::NoToken)?,
            &self.api_key,
            &self.authenticator,
        ) {
            (token, Some(key), _) if token.ct_eq(key.as_bytes()).into() => Ok(Caller::default()),
            (token, _, Some(authenticator)) => authenticator.caller(token).await,
            _ => Err(Denial::NoToken),
        }
    }

    /// The metadata document that tells a client where to sign in, if it is served at `path`.
    pub(super) fn metadata_at(&self, path: &str) -> Option<HttpResponse> {
        self.authenticator.as_ref()?.metadata_at(path).map(json)
    }

    /// The `WWW-Authenticate` value that goes with a status.
    pub(super) fn challenge(&self, status: &Status) -> Option<String> {
        let Status::NeedsScopes(scopes) = status else {
            return None;
        };
        let asked = self
            .authenticator
            .as_ref()
            .map(|it| it.scopes_to_ask(scopes));
        // A challenge would send the person through a sign-in that cannot help.
        if asked.as_deref() == Some("") {
            return None;
        }
        Some(self.bearer(&[
            ("error", "insufficient_scope"),
            ("scope", asked.as_deref().unwrap_or(scopes)),
        ]))
    }

    fn bearer(&self, parameters: &[(&str, &str)]) -> String {
        let metadata = (self.authenticator.as_ref())
            .and_then(|it| Some(("resource_metadata", it.metadata_url()?)));
        let breaks_quotes = |c: char| c.is_control() || matches!(c, '"' | '\\');
        let parameters: Vec<_> = (parameters.iter().copied().chain(metadata))
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!(r#" {name}="{}""#, value.replace(breaks_quotes, " ")))
            .collect();
        format!("Bearer{}", parameters.join(","))
    }
}

impl Site {
    #[cold]
    pub(super) fn deny(&self, denial: Denial) -> HttpResponse {
        let authenticator = self.auth.authenticator.as_ref();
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
        let message = match (reason, authenticator) {
            ("", Some(it)) if it.metadata_url().is_some() => {
                "Send an access token as `Authorization: Bearer <token>`."
            }
            ("", _) => "Send the server's API key as `Authorization: Bearer <key>`.",
            (reason, _) => reason,
        };
        let scopes = authenticator.map(|it| it.sign_in_scopes().join(" "));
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
