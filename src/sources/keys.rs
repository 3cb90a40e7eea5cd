//! `[keys.NAME]`: API keys that each stand for a caller with rights of its own.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use futures_util::future::LocalBoxFuture;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use super::config_file::ConfigFile;
use super::problem::Problem;
use super::values::{env, scopes};
use crate::extend::{Authenticator, Denial};
use crate::{Caller, StartError};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyConfig {
    env: String,
    #[serde(default, deserialize_with = "scopes")]
    scopes: Vec<String>,
}

/// Each key with its caller. A mistake counts only once HTTP is served, since stdio needs no key.
pub(super) type Ring = Result<Vec<(String, Caller)>, StartError>;

pub(crate) struct Keys {
    ring: ArcSwap<Ring>,
    /// Set once HTTP is served: whether it asks for any key or token, and the key that holds every scope.
    served: OnceLock<(bool, Option<String>)>,
}

pub(super) fn read(file: Option<&ConfigFile>) -> Result<Ring, StartError> {
    let Some(file) = file else {
        return Ok(Ok(Vec::new()));
    };
    let tables: BTreeMap<String, KeyConfig> = file.get("keys")?.unwrap_or_default();
    let mut ring = Vec::<(String, Caller)>::new();
    for (name, config) in tables {
        let fault = |message: String| {
            Ok(Err(file.locate(
                Problem::at("env", message).under(&["keys", &name]),
            )))
        };
        let key = match env(&config.env) {
            Ok(key) => key,
            Err(error) => return fault(error.to_string()),
        };
        if let Some((_, twin)) = ring.iter().find(|(other, _)| *other == key) {
            return fault(format!(
                "this is also the key of `{}`; give each a value of its own",
                twin.subject().unwrap_or_default()
            ));
        }
        ring.push((
            key,
            Caller::from_token(name, config.scopes, serde_json::Map::new()),
        ));
    }
    Ok(Ok(ring))
}

impl Keys {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self {
            ring: ArcSwap::from_pointee(Ok(Vec::new())),
            served: OnceLock::new(),
        })
    }

    pub(super) fn replace(&self, ring: Ring) -> Result<(), StartError> {
        self.check(&ring)?;
        self.ring.store(ring.into());
        Ok(())
    }

    fn check(&self, ring: &Ring) -> Result<(), StartError> {
        let Some((is_guarded, api_key)) = self.served.get() else {
            return Ok(());
        };
        let ring = ring.as_ref().map_err(Clone::clone)?;
        if !is_guarded && !ring.is_empty() {
            return Err(StartError::new(
                "this server started with no key and is still open to all; restart it to use [keys]",
            ));
        }
        match ring
            .iter()
            .find(|(key, _)| Some(key.as_str()) == api_key.as_deref().map(str::trim))
        {
            Some((_, caller)) => Err(StartError::new(format!(
                "the key of `{}` is MCP_API_KEY, which holds every scope; give it a value of its own",
                caller.subject().unwrap_or_default()
            ))),
            None => Ok(()),
        }
    }

    /// What checks the tokens of HTTP callers: these keys, and then `next`.
    pub(crate) fn before(
        self: &Arc<Self>,
        next: Option<Arc<dyn Authenticator>>,
        api_key: Option<&str>,
    ) -> Result<Option<Arc<dyn Authenticator>>, StartError> {
        let ring = self.ring.load();
        let is_guarded = next.is_some()
            || api_key.is_some()
            || ring.as_ref().as_ref().is_ok_and(|it| !it.is_empty());
        self.served
            .get_or_init(|| (is_guarded, api_key.map(Into::into)));
        self.check(&ring)?;
        Ok(is_guarded.then(|| Arc::new(KeysThen(self.clone(), next)) as _))
    }
}

struct KeysThen(Arc<Keys>, Option<Arc<dyn Authenticator>>);

impl Authenticator for KeysThen {
    fn caller<'a>(&'a self, token: &'a [u8]) -> LocalBoxFuture<'a, Result<Caller, Denial>> {
        let ring = self.0.ring.load();
        let holder = ring
            .iter()
            .flatten()
            .find(|(key, _)| key.as_bytes().ct_eq(token).into());
        match (holder, &self.1) {
            (None, Some(next)) => next.caller(token),
            (holder, _) => Box::pin(std::future::ready(
                holder.map(|it| it.1.clone()).ok_or(Denial::NoToken),
            )),
        }
    }

    fn is_ready(&self) -> bool {
        self.1.as_ref().is_none_or(|next| next.is_ready())
    }

    fn metadata_at(&self, path: &str) -> Option<String> {
        self.1.as_ref()?.metadata_at(path)
    }

    fn metadata_url(&self) -> Option<&str> {
        self.1.as_ref()?.metadata_url()
    }

    fn sign_in_scopes(&self) -> Vec<String> {
        self.1
            .as_ref()
            .map(|next| next.sign_in_scopes())
            .unwrap_or_default()
    }

    fn scopes_to_ask(&self, needed: &str) -> String {
        self.1
            .as_ref()
            .map_or_else(|| needed.to_owned(), |next| next.scopes_to_ask(needed))
    }
}
