//! Who is calling.

use std::sync::Arc;

use serde_json::{Map, Value};

/// Who is calling.
///
/// Only an OAuth token or a named key names a subject and limits its scopes. A local caller, or one who holds
/// the shared API key, has no subject and holds every scope.
#[derive(Debug, Clone, Default)]
pub struct Caller(Option<Arc<Identity>>);

#[derive(Clone)]
struct Identity {
    subject: String,
    scopes: Vec<String>,
    claims: Map<String, Value>,
    token: Option<Box<str>>,
}

/// Without the token.
impl std::fmt::Debug for Identity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Identity")
            .field("subject", &self.subject)
            .field("scopes", &self.scopes)
            .field("claims", &self.claims)
            .finish_non_exhaustive()
    }
}

/// Keeps the caller's access token with them, so that it can be exchanged for another.
pub fn keep_token(caller: &mut Caller, token: &str) {
    if let Some(identity) = &mut caller.0 {
        Arc::make_mut(identity).token = Some(token.into());
    }
}

/// The token that was [kept](keep_token). It must go to nobody but a token endpoint.
pub fn kept_token(caller: &Caller) -> Option<&str> {
    caller.0.as_ref()?.token.as_deref()
}

impl Caller {
    /// The person that a token names, for an [`Authenticator`](crate::extend::Authenticator) to give.
    pub fn from_token(subject: String, scopes: Vec<String>, claims: Map<String, Value>) -> Self {
        Self(Some(Arc::new(Identity {
            subject,
            scopes,
            claims,
            token: None,
        })))
    }

    /// The `sub` claim of the caller's token, or the name of their key.
    pub fn subject(&self) -> Option<&str> {
        self.0.as_ref().map(|identity| identity.subject.as_str())
    }

    /// Every claim of the caller's token.
    pub fn claims(&self) -> Option<&Map<String, Value>> {
        self.0.as_ref().map(|identity| &identity.claims)
    }

    /// Whether the caller holds all of `scopes`.
    pub fn has_scopes(&self, scopes: &[impl AsRef<str>]) -> bool {
        self.0.as_ref().is_none_or(|identity| {
            scopes
                .iter()
                .all(|scope| identity.scopes.iter().any(|held| held == scope.as_ref()))
        })
    }
}
