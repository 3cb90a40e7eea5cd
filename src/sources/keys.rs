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

#[derive(Default)]
pub(super) struct Ring {
    keys: Vec<(String, Caller)>,
    /// Why some keys are missing. That counts only once HTTP is served, since stdio needs no key.
    faults: Vec<StartError>,
}

pub(crate) struct Keys {
    ring: ArcSwap<Ring>,
    /// Set once HTTP is served: whether it asks for any key or token, and the key that holds every scope.
    served: OnceLock<(bool, Option<String>)>,
}

pub(super) fn read(file: Option<&ConfigFile>) -> Result<Ring, StartError> {
    let mut ring = Ring::default();
    let Some(file) = file else { return Ok(ring) };
    let tables: BTreeMap<String, KeyConfig> = file.get("keys")?.unwrap_or_default();
    for (name, config) in tables {
        let key = env(&config.env)
            .map_err(|error| error.to_string())
            .and_then(|key| match ring.holder(key.as_bytes()) {
                Some(twin) => Err(format!(
                    "this is also the key of `{}`; give each a value of its own",
                    twin.subject().unwrap_or_default()
                )),
                None => Ok(key),
            });
        match key {
            Ok(key) => ring.keys.push((
                key,
                Caller::from_token(name, config.scopes, serde_json::Map::new()),
            )),
            Err(fault) => ring
                .faults
                .push(file.locate(Problem::at("env", fault).under(&["keys", &name]))),
        }
    }
    Ok(ring)
}

impl Ring {
    fn holder(&self, token: &[u8]) -> Option<&Caller> {
        self.keys
            .iter()
            .find(|(key, _)| key.as_bytes().ct_eq(token).into())
            .map(|(_, caller)| caller)
    }
}

impl Keys {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self {
            ring: ArcSwap::default(),
            served: OnceLock::new(),
        })
    }

    /// A mistake in one key must not keep another from being revoked.
    pub(super) fn replace(&self, ring: Ring) {
        if let Err(error) = self.check(&ring) {
            tracing::error!("A key does not work as it is written: {error}");
        }
        self.ring.store(ring.into());
    }

    fn check(&self, ring: &Ring) -> Result<(), StartError> {
        let Some((is_guarded, api_key)) = self.served.get() else {
            return Ok(());
        };
        if let Some(fault) = ring.faults.first() {
            return Err(fault.clone());
        }
        if !is_guarded && !ring.keys.is_empty() {
            return Err(StartError::new(
                "this server started with no key and is still open to all; restart it to use [keys]",
            ));
        }
        match api_key
            .as_ref()
            .and_then(|key| ring.holder(key.trim().as_bytes()))
        {
            Some(caller) => Err(StartError::new(format!(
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
        let is_guarded = next.is_some() || api_key.is_some() || !ring.keys.is_empty();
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
        match (ring.holder(token), &self.1) {
            (None, Some(next)) => next.caller(token),
            (holder, _) => Box::pin(std::future::ready(holder.cloned().ok_or(Denial::NoToken))),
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
