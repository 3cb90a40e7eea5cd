//! An API's `auth` setting. It names environment variables or files, and never holds a secret itself.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use serde::Deserialize;

use crate::sources::api::env;
use crate::sources::api::upstream::live::{Live, Secret};
use crate::sources::api::upstream::style::Location;
use crate::sources::api::upstream::tokens::{Endpoint, Tokens, endpoint_url};
use crate::sources::api::upstream::{Auth, Placement};
use crate::sources::values::one_or_many;
use crate::sources::{Loader, Problem};
use crate::{Error, Result};

#[derive(Default, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"a table such as { type = "bearer", env = "API_KEY" }"#
)]
pub(in crate::sources) struct AuthConfig {
    #[serde(rename = "type")]
    kind: Option<String>,
    env: Option<String>,
    /// In place of `env`. It is read again when it changes.
    file: Option<PathBuf>,
    /// The header, query parameter or cookie.
    name: Option<String>,
    /// Goes in front of the secret, like `Token `.
    #[serde(default)]
    prefix: String,
    /// For basic authentication, where `env` then holds the password.
    username_env: Option<String>,
    /// The description's security scheme that this credential is for.
    scheme: Option<String>,
    /// For `subject`: the claim to send in place of it.
    claim: Option<String>,
    token_url: Option<String>,
    client_id_env: Option<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    scopes: Vec<String>,
    audience: Option<String>,
    resource: Option<String>,
    #[serde(default)]
    secret_in_body: bool,
}

/// All that an `auth` setting gives.
#[derive(Default)]
pub(in crate::sources::api) struct Credentials {
    pub fixed: Vec<Credential>,
    pub live: Vec<Arc<Live>>,
}

impl Credentials {
    pub fn read(configs: &[AuthConfig], loader: &Loader) -> Result<Self, Problem> {
        let mut all = Self::default();
        for config in configs {
            config
                .add_to(&mut all, loader)
                .map_err(|error| Problem::at("auth", error))?;
        }
        let places = all
            .fixed
            .iter()
            .map(|it| it.placement.clone())
            .chain(all.live.iter().map(|it| Some(it.placement())));
        let places: Vec<_> = places.flatten().collect();
        let shared = all.live.iter().map(|it| it.placement()).find(|own| {
            places
                .iter()
                .filter(|it| it.is(own.slot().0, own.slot().1))
                .count()
                > 1
        });
        match shared {
            Some(place) => Err(Problem::at(
                "auth",
                format!("two credentials would go in `{}`; keep one", place.slot().1),
            )),
            None => Ok(all),
        }
    }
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
            env: Some(variable.to_owned()),
            scheme,
            ..Self::default()
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.username_env
            .iter()
            .chain(&self.env)
            .chain(&self.client_id_env)
    }

    fn add_to(&self, all: &mut Credentials, loader: &Loader) -> Result<()> {
        let kind = self.kind.as_deref().map(str::to_ascii_lowercase);
        let is_token = matches!(
            kind.as_deref(),
            Some("client_credentials" | "token_exchange")
        );
        let has_token_keys = [
            &self.token_url,
            &self.client_id_env,
            &self.audience,
            &self.resource,
        ]
        .iter()
        .any(|it| it.is_some())
            || !self.scopes.is_empty()
            || self.secret_in_body;
        if has_token_keys && !is_token {
            return Err(Error::refuse(
                r#"the keys of a token endpoint need type = "client_credentials" or "token_exchange""#,
            ));
        }
        if kind.as_deref() == Some("subject") || self.claim.is_some() {
            let is_alone = kind.as_deref() == Some("subject")
                && self.env.is_none()
                && self.file.is_none()
                && self.prefix.is_empty();
            let header = self.name.clone().filter(|_| is_alone).ok_or(r#"write { type = "subject", name = "HEADER" }, with at most a `claim` beside them"#)?;
            Auth::header(&header, "someone")?;
            all.live.push(
                Live::Subject {
                    header,
                    claim: self.claim.clone(),
                }
                .into(),
            );
            return Ok(());
        }
        let secret = match (&self.env, &self.file) {
            (Some(variable), None) => Secret::Fixed(env(variable)?),
            (None, Some(file)) => {
                let file = std::path::absolute(loader.folder().join(file))?;
                loader.hide(&file);
                Secret::File(file)
            }
            _ => {
                return Err(Error::refuse(
                    "give either `env` or `file`, to say where the secret is",
                ));
            }
        };
        let value = secret.read().map_err(Error::refuse)?;
        if is_token {
            all.live.push(
                Live::Token(
                    self.tokens(secret, kind.as_deref() == Some("token_exchange"))?
                        .into(),
                )
                .into(),
            );
            return Ok(());
        }
        let (placement, lead) = self.placement(kind)?;
        match secret {
            Secret::Fixed(_) => all.fixed.push(Credential {
                secret: lead + &value,
                placement,
                scheme: self.scheme.clone(),
            }),
            Secret::File(_) => {
                let placement = placement.ok_or(r#"a `file` needs a `type`, such as "bearer""#)?;
                Auth::new(placement.clone(), &format!("{lead}{value}"))?;
                all.live.push(
                    Live::File {
                        secret,
                        lead,
                        placement,
                        last: Mutex::default(),
                    }
                    .into(),
                );
            }
        }
        Ok(())
    }

    fn tokens(&self, secret: Secret, exchanges: bool) -> Result<Tokens> {
        if self.name.is_some() || self.username_env.is_some() || !self.prefix.is_empty() {
            return Err(Error::refuse(
                "a fetched token is sent as a bearer token; take out `name`, `prefix` and `username_env`",
            ));
        }
        let scope = (!self.scopes.is_empty()).then(|| self.scopes.join(" "));
        let fields = [
            ("scope", scope),
            ("audience", self.audience.clone()),
            ("resource", self.resource.clone()),
        ];
        Ok(Tokens::new(Endpoint {
            url: self
                .token_url
                .as_deref()
                .map(endpoint_url)
                .transpose()?
                .map(OnceLock::from)
                .unwrap_or_default(),
            exchanges,
            client_id: env(self
                .client_id_env
                .as_deref()
                .ok_or("add `client_id_env`: which variable holds the client's id?")?)?,
            secret,
            is_secret_in_body: self.secret_in_body,
            fields: fields
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?)))
                .collect(),
        }))
    }

    /// Where the secret goes, and what goes in front of it.
    fn placement(&self, kind: Option<String>) -> Result<(Option<Placement>, String)> {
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
                    r#"`type` must be "bearer" or "basic", "client_credentials" or "token_exchange", or else "header", "query", "cookie" or "subject" with a `name`"#,
                ));
            }
        };
        let lead = match &self.username_env {
            Some(variable) if placement == Some(Placement::Basic) => format!("{}:", env(variable)?),
            Some(_) => return Err(Error::refuse(r#"`username_env` needs type = "basic""#)),
            None if self.prefix.ends_with(char::is_alphanumeric) => format!("{} ", self.prefix),
            None => self.prefix.clone(),
        };
        Ok((placement, lead))
    }
}
