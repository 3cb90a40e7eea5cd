//! Who may use the server.

use subtle::ConstantTimeEq;

use super::reply::failure;
use crate::config::HttpSettings;
use crate::protocol::{Response, Status};
use crate::tool::Caller;
use crate::tool::error::{Error, Result};

pub(super) enum Auth {
    Open,
    ApiKey(String),
}

impl Auth {
    pub(super) fn new(settings: &HttpSettings) -> Result<Self> {
        match settings.api_key()? {
            Some(key) => Ok(Self::ApiKey(key)),
            None if settings.is_public() => Err(Error::refuse(
                "MCP_HTTP_HOST lets other machines in, so set MCP_API_KEY or MCP_OAUTH_ISSUER too",
            )),
            None => Ok(Self::Open),
        }
    }

    pub(super) fn is_on(&self) -> bool {
        !matches!(self, Self::Open)
    }

    pub(super) async fn caller(&self, authorization: Option<&[u8]>) -> Result<Caller, Response> {
        match (self, authorization.and_then(bearer_token)) {
            (Self::Open, _) => Ok(Caller::default()),
            (Self::ApiKey(key), Some(token)) if token.ct_eq(key.as_bytes()).into() => {
                Ok(Caller::default())
            }
            (Self::ApiKey(_), _) => Err(failure(
                401,
                "unauthorized",
                "Send the server's API key as `Authorization: Bearer <key>`.",
            )),
        }
    }

    /// The `WWW-Authenticate` value that goes with a status.
    pub(super) fn challenge(&self, status: &Status) -> Option<String> {
        match status {
            Status::Code(401) if self.is_on() => Some("Bearer".into()),
            Status::NeedsScopes(scopes) => Some(format!(
                r#"Bearer error="insufficient_scope", scope="{scopes}""#
            )),
            _ => None,
        }
    }
}

fn bearer_token(authorization: &[u8]) -> Option<&[u8]> {
    let (scheme, token) = authorization.split_at_checked("Bearer ".len())?;
    scheme
        .eq_ignore_ascii_case(b"Bearer ")
        .then(|| token.trim_ascii())
}
