//! Credentials, and where they go in a request.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::redact::Echoes;
use super::style::Location;
use crate::{Error, Result};

const LONGEST_SECRET: usize = 16 * 1024;

/// A credential and its place in the request. Its `Debug` form leaves the secret out.
#[derive(Clone)]
pub struct Auth {
    placement: Placement,
    secret: String,
    /// `None` for a value that is no secret. Shared, since the patterns are slow to make.
    echoes: Option<Arc<OnceLock<Echoes>>>,
}

/// Where an API expects its credential.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(in crate::sources::api) enum Placement {
    Bearer,
    /// The secret is `user:password`, or a key that stands for the user name.
    Basic,
    Named(Location, String),
}

impl Auth {
    /// Sends `Authorization: Bearer <token>`.
    pub fn bearer(token: &str) -> Result<Self> {
        Self::new(Placement::Bearer, token)
    }

    /// Sends HTTP basic authentication.
    pub fn basic(user: &str, password: &str) -> Result<Self> {
        Self::new(Placement::Basic, &format!("{user}:{password}"))
    }

    /// Sends `value`, as it is, in the header `name`.
    pub fn header(name: &str, value: &str) -> Result<Self> {
        Self::new(Placement::Named(Location::Header, name.to_owned()), value)
    }

    /// Sends `value` in the query parameter `name`.
    pub fn query(name: &str, value: &str) -> Result<Self> {
        Self::new(Placement::Named(Location::Query, name.to_owned()), value)
    }

    pub(in crate::sources::api) fn new(placement: Placement, secret: &str) -> Result<Self> {
        let secret = match placement {
            Placement::Bearer => secret.strip_prefix("Bearer ").unwrap_or(secret).to_owned(),
            Placement::Basic if !secret.contains(':') => format!("{secret}:"),
            _ => secret.to_owned(),
        };
        if secret.trim().is_empty()
            || secret.len() > LONGEST_SECRET
            || secret.contains(char::is_control)
        {
            return Err(Error::refuse(
                "a credential must be one line of text, of at most 16 KB",
            ));
        }
        if let (Location::Header, name) = placement.slot() {
            super::parse_header(name, &secret).map_err(Error::refuse)?;
        }
        Ok(Self {
            placement,
            secret,
            echoes: Some(Arc::default()),
        })
    }

    /// It may be shown in answers.
    pub(super) fn public(self) -> Self {
        Self {
            echoes: None,
            ..self
        }
    }

    pub(in crate::sources::api) fn placement(&self) -> &Placement {
        &self.placement
    }

    /// What goes into the credential's place.
    pub(in crate::sources::api) fn value(&self) -> Cow<'_, str> {
        match self.placement {
            Placement::Bearer => format!("Bearer {}", self.secret).into(),
            Placement::Basic => format!("Basic {}", BASE64_STANDARD.encode(&self.secret)).into(),
            Placement::Named(..) => Cow::Borrowed(&self.secret),
        }
    }

    /// Removes this credential from `bytes`. `is_denial` says that they are the API's response
    /// rejecting it.
    pub(in crate::sources::api) fn redact<'a>(
        &self,
        bytes: &'a [u8],
        is_denial: bool,
    ) -> Cow<'a, [u8]> {
        let Some(echoes) = &self.echoes else {
            return bytes.into();
        };
        echoes
            .get_or_init(|| Echoes::of(&self.placement, &self.secret))
            .redact(bytes, is_denial)
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Auth")
            .field("placement", &self.placement)
            .finish_non_exhaustive()
    }
}

impl Placement {
    pub(in crate::sources::api) fn slot(&self) -> (Location, &str) {
        match self {
            Self::Bearer | Self::Basic => (Location::Header, "Authorization"),
            Self::Named(location, name) => (*location, name),
        }
    }

    pub(in crate::sources::api) fn is(&self, location: Location, name: &str) -> bool {
        let slot = self.slot();
        slot.0 == location && slot.1.eq_ignore_ascii_case(name)
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bearer => f.write_str("a bearer token"),
            Self::Basic => f.write_str("basic authentication"),
            Self::Named(location, name) => write!(f, "the {} `{name}`, as it is", location.word()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_allowed_key_can_be_redacted() {
        let key = "aB3-dE5fG7hI9jK.".repeat(LONGEST_SECRET / 16);
        let auth = Auth::bearer(&key).unwrap();
        assert_eq!(&*auth.redact(key.as_bytes(), false), b"[redacted]");
    }

    #[test]
    fn debug_output_has_no_secret() {
        assert!(!format!("{:?}", Auth::bearer("opensesame").unwrap()).contains("opensesame"));
    }
}
