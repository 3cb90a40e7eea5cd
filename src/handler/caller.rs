//! Who is calling.

use std::sync::Arc;

use serde_json::{Map, Value};

/// Who is calling.
///
/// Only an OAuth token names a person and limits their scopes. A local caller, or one who holds
/// the shared API key, has no subject and holds every scope.
#[derive(Debug, Clone, Default)]
pub struct Caller(Option<Arc<Identity>>);

#[derive(Debug)]
struct Identity {
    subject: String,
    scopes: Vec<String>,
    claims: Map<String, Value>,
}

impl Caller {
    /// The person that a token names, for an [`Authenticator`](crate::extend::Authenticator) to give.
    pub fn from_token(subject: String, scopes: Vec<String>, claims: Map<String, Value>) -> Self {
        Self(Some(Arc::new(Identity {
            subject,
            scopes,
            claims,
        })))
    }

    /// The `sub` claim of the caller's token.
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
