//! The trait through which the HTTP transport checks bearer tokens.

use futures_util::future::LocalBoxFuture;

use crate::handler::Caller;

/// Identifies the caller from a bearer token. OAuth is one implementation; add your own with
/// [`Builder::authenticator`](crate::Builder::authenticator). The API key is tried first.
pub trait Authenticator: Send + Sync + 'static {
    /// The caller whose token this is.
    fn caller<'a>(&'a self, token: &'a [u8]) -> LocalBoxFuture<'a, Result<Caller, Denial>>;

    /// Whether tokens can be checked now. `/ready` fails until they can.
    fn is_ready(&self) -> bool {
        true
    }

    /// A JSON document that anyone may read at `path`, to learn where to sign in.
    fn metadata_at(&self, _path: &str) -> Option<String> {
        None
    }

    /// The URL of that document, which every 401 names.
    fn metadata_url(&self) -> Option<&str> {
        None
    }

    /// The scopes that a client should ask for when it signs in.
    fn sign_in_scopes(&self) -> Vec<String> {
        Vec::new()
    }

    /// What a client should ask the issuer for when its caller lacks `needed`, both separated by spaces.
    fn scopes_to_ask(&self, needed: &str) -> String {
        needed.to_owned()
    }
}

/// Why a request is not let in.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub enum Denial {
    /// It has no bearer token, or one that is not the API key.
    NoToken,
    /// The token is refused, for this reason.
    BadToken(&'static str),
    /// The token lacks a scope that every caller needs. Holds those scopes, separated by spaces.
    NeedsScopes(String),
    /// No token can be checked now. The client may try again after this many seconds.
    NoKeys(u64),
}
