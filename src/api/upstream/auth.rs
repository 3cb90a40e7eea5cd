//! Credentials: where they go in a request, and how they are kept out of everything else.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::Regex;

use super::style::Location;
use crate::{Error, Result};

pub(super) const REDACTED: &str = "[redacted]";

/// A secret this short occurs inside ordinary words, so it is only redacted as a whole word.
const SHORT_SECRET: usize = 8;
const LONGEST_SECRET: usize = 16 * 1024;

/// A credential and its place in the request. Its `Debug` form leaves the secret out.
#[derive(Clone)]
pub struct Auth {
    placement: Placement,
    secret: String,
    echoes: OnceLock<Regex>,
}

/// Where an API expects its credential.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(in crate::api) enum Placement {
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

    pub(in crate::api) fn new(placement: Placement, secret: &str) -> Result<Self> {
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
            echoes: OnceLock::new(),
        })
    }

    pub(super) fn placement(&self) -> &Placement {
        &self.placement
    }

    /// What goes into the credential's place.
    pub(super) fn value(&self) -> Cow<'_, str> {
        match self.placement {
            Placement::Bearer => format!("Bearer {}", self.secret).into(),
            Placement::Basic => format!("Basic {}", BASE64_STANDARD.encode(&self.secret)).into(),
            Placement::Named(..) => Cow::Borrowed(&self.secret),
        }
    }

    /// `bytes` without this credential, however JSON or a URL has escaped it.
    pub(super) fn redact<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let echoes = self.echoes.get_or_init(|| {
            let patterns: Vec<_> = self
                .secret_parts()
                .iter()
                .map(|part| spellings(part))
                .collect();
            Regex::new(&patterns.join("|")).expect("a bounded alternation of escaped literals")
        });
        echoes.replace_all(bytes, REDACTED.as_bytes())
    }

    fn secret_parts(&self) -> Vec<String> {
        match (&self.placement, self.secret.split_once(':')) {
            (Placement::Basic, Some((user, password))) => {
                // Many APIs take the key as the user name, with a dummy password.
                let hidden = if password.len() < 4 && user.len() > password.len() {
                    user
                } else {
                    password
                };
                let parts = [BASE64_STANDARD.encode(&self.secret), hidden.to_owned()];
                parts.into_iter().filter(|part| !part.is_empty()).collect()
            }
            // An API that is sent `Token abc` may echo `abc` alone.
            _ => vec![
                self.secret
                    .trim()
                    .split_once(' ')
                    .map_or(&*self.secret, |(_, key)| key)
                    .to_owned(),
            ],
        }
    }
}

/// A pattern for `secret` with any of its punctuation percent-encoded or JSON-escaped.
fn spellings(secret: &str) -> String {
    let mut pattern = String::new();
    for character in secret.chars() {
        if character.is_ascii_alphanumeric() {
            pattern.push(character);
            continue;
        }
        let text = character.to_string();
        let percent: String = text.bytes().map(|byte| format!("%{byte:02x}")).collect();
        let json: String = text
            .encode_utf16()
            .map(|unit| format!(r"\\u{unit:04x}"))
            .collect();
        let _ = write!(
            pattern,
            r"(?:\\?{}|(?i:{percent}|{json}))",
            regex::escape(&text)
        );
    }
    if secret.len() < SHORT_SECRET {
        return format!(r"(?-u:\b{{start-half}}){pattern}(?-u:\b{{end-half}})");
    }
    pattern
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Auth")
            .field("placement", &self.placement)
            .finish_non_exhaustive()
    }
}

impl Placement {
    pub(super) fn slot(&self) -> (Location, &str) {
        match self {
            Self::Bearer | Self::Basic => (Location::Header, "Authorization"),
            Self::Named(location, name) => (*location, name),
        }
    }

    pub(in crate::api) fn is(&self, location: Location, name: &str) -> bool {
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

    fn redacted(auth: &Auth, text: &str) -> String {
        String::from_utf8(auth.redact(text.as_bytes()).into_owned()).unwrap()
    }

    #[test]
    fn every_spelling_of_a_key_is_redacted() {
        let auth = Auth::header("Authorization", "Token ab/cd+ef=é").unwrap();
        for echo in [
            "ab/cd+ef=é",
            r"ab\/cd\u002Bef=\u00e9",
            "ab%2Fcd%2bef%3D%C3%A9",
        ] {
            assert_eq!(redacted(&auth, &format!("<{echo}>")), "<[redacted]>");
        }
    }

    #[test]
    fn a_short_key_is_left_inside_other_words() {
        let auth = Auth::bearer("test").unwrap();
        assert_eq!(
            redacted(&auth, "latest test tests"),
            "latest [redacted] tests"
        );
    }

    #[test]
    fn basic_hides_the_password_or_the_key_but_not_a_user_name() {
        let login = Auth::basic("ada", "opensesame").unwrap();
        let echo = format!("ada opensesame {}", login.value());
        assert_eq!(redacted(&login, &echo), "ada [redacted] Basic [redacted]");
        assert_eq!(
            redacted(&Auth::basic("sk_123456", "").unwrap(), "sk_123456"),
            REDACTED
        );
    }

    #[test]
    fn the_longest_allowed_key_can_be_redacted() {
        let key = "aB3-dE5fG7hI9jK.".repeat(LONGEST_SECRET / 16);
        assert_eq!(redacted(&Auth::bearer(&key).unwrap(), &key), REDACTED);
    }

    #[test]
    fn debug_output_has_no_secret() {
        assert!(!format!("{:?}", Auth::bearer("opensesame").unwrap()).contains("opensesame"));
    }
}
