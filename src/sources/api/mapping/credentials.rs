//! An API's `auth` setting. It names environment variables, and never holds a secret itself.

use serde::Deserialize;

use crate::sources::api::env;
use crate::sources::api::upstream::Placement;
use crate::sources::api::upstream::style::Location;
use crate::{Error, Result};

#[derive(Default, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"a table such as { type = "bearer", env = "API_KEY" }"#
)]
pub(in crate::sources) struct AuthConfig {
    #[serde(rename = "type")]
    kind: Option<String>,
    env: String,
    /// The header, query parameter or cookie.
    name: Option<String>,
    /// Goes in front of the secret, like `Token `.
    #[serde(default)]
    prefix: String,
    /// For basic authentication, where `env` then holds the password.
    username_env: Option<String>,
    /// The description's security scheme that this credential is for.
    scheme: Option<String>,
}

/// A secret, and where it goes in a request unless the API's description decides that.
pub(in crate::sources::api) struct Credential {
    pub secret: String,
    pub placement: Option<Placement>,
    pub scheme: Option<String>,
}

impl AuthConfig {
    /// From the command line's `VARIABLE`, or `SCHEME=VARIABLE`.
    pub fn as_described(option: &str) -> Self {
        let (scheme, variable) = (option
            .rsplit_once('=')
            .filter(|(_, variable)| !variable.is_empty()))
        .map_or((None, option), |(scheme, variable)| {
            (Some(scheme.to_owned()), variable)
        });
        Self {
            env: variable.to_owned(),
            scheme,
            ..Self::default()
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.username_env.iter().chain([&self.env])
    }

    pub(in crate::sources::api) fn read(&self) -> Result<Credential> {
        let kind = self.kind.as_deref().map(str::to_ascii_lowercase);
        let location = kind
            .as_deref()
            .and_then(Location::parse)
            .filter(|location| *location != Location::Path);
        let placement = match (kind.as_deref(), location, &self.name) {
            (_, Some(location), Some(name)) => Some(Placement::Named(location, name.clone())),
            (_, Some(location), None) => {
                return Err(Error::refuse(format!(
                    "add `name`: which {} holds the credential?",
                    location.word()
                )));
            }
            (None, _, None) => None,
            (Some("bearer"), _, None) => Some(Placement::Bearer),
            (Some("basic"), _, None) => Some(Placement::Basic),
            _ => {
                return Err(Error::refuse(
                    r#"`type` must be "bearer" or "basic", or else "header", "query" or "cookie" with a `name`"#,
                ));
            }
        };
        let lead = match &self.username_env {
            Some(variable) if placement == Some(Placement::Basic) => format!("{}:", env(variable)?),
            Some(_) => return Err(Error::refuse(r#"`username_env` needs type = "basic""#)),
            None if self.prefix.ends_with(char::is_alphanumeric) => format!("{} ", self.prefix),
            None => self.prefix.clone(),
        };
        Ok(Credential {
            secret: lead + &env(&self.env)?,
            placement,
            scheme: self.scheme.clone(),
        })
    }
}
