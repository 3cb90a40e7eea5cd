//! Where each operation of an API is sent, and with which credentials.

use std::collections::HashMap;
use std::sync::Arc;

use url::{Origin, Position, Url};

use super::mapping::{ApiConfig, Credential, Credentials};
use super::openapi::{Document, Found};
use super::security::{Demand, Grant, Keyring, Security};
use super::upstream::live::Live;
use super::upstream::style::Location;
use super::upstream::tokens::endpoint_url;
use super::upstream::{Auth, Upstream, env};
use super::upstream::{Placement, is_credential_header};
use crate::sources::{Loader, Problem};

/// The address and credentials that are configured for an API.
pub(super) struct Access<'a> {
    name: &'a str,
    config: &'a ApiConfig,
    base_url: Option<Url>,
    /// Further origins that may get the credentials.
    servers: Vec<Origin>,
    credentials: Vec<Credential>,
    live: Vec<Arc<Live>>,
}

/// Hands out an API's clients. A description can give an operation a server or a security scheme
/// of its own, so there can be several.
pub(super) struct Clients<'a> {
    access: Access<'a>,
    keyring: Keyring,
    document: Option<&'a Document>,
    made: HashMap<(Route, Grant, bool), Arc<Upstream>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    url: Url,
    /// Whether this origin is named in the configuration, and so may receive credentials.
    is_trusted: bool,
    remark: Option<String>,
}

impl<'a> Access<'a> {
    pub fn new(name: &'a str, config: &'a ApiConfig, loader: &Loader) -> Result<Self, Problem> {
        let (key, base_url) = match (&config.base_url, &config.base_url_env) {
            (Some(_), Some(_)) => {
                return Err(Problem::at(
                    "base_url_env",
                    "give either this or `base_url`",
                ));
            }
            (_, Some(variable)) => (
                "base_url_env",
                Some(env(variable).map_err(|error| Problem::at("base_url_env", error))?),
            ),
            (url, None) => ("base_url", url.clone()),
        };
        let parse = |key, url: &str| match Upstream::new(name, url) {
            Ok(upstream) => Ok(upstream.base().clone()),
            Err(error) => Err(Problem::at(key, error)),
        };
        let servers = config
            .servers
            .iter()
            .map(|url| Ok(parse("servers", url)?.origin()));
        let Credentials { fixed, live } = Credentials::read(&config.auth, loader)?;
        Ok(Self {
            name,
            config,
            base_url: base_url.map(|url| parse(key, &url)).transpose()?,
            servers: servers.collect::<Result<_, _>>()?,
            credentials: fixed,
            live,
        })
    }

    /// Whether hand-written tools can be called without the OpenAPI description.
    pub fn stands_alone(&self) -> bool {
        self.base_url.is_some()
            && self.credentials.iter().all(|it| it.placement.is_some())
            && !self.live.iter().any(|it| it.lacks_token_url())
    }

    /// The clients to try in turn to fetch a description at `url`. Only a configured origin gets
    /// the credentials. A credential whose placement must be guessed is sent only if an anonymous
    /// request fails.
    pub fn readers(&self, url: &Url) -> Result<Vec<Upstream>, Problem> {
        let anonymous = Upstream::new(url.host_str().unwrap_or_default(), url.as_str())
            .map_err(|error| Problem::at("openapi", error))?;
        if !self.trusts(url, self.base_url.as_ref()) {
            return Ok(vec![anonymous]);
        }
        let mut sent: Vec<_> = (self.credentials.iter())
            .filter_map(|it| Some((it.placement.clone()?, it.secret.clone())))
            .collect();
        let guess = (self.credentials.first())
            .filter(|_| sent.is_empty())
            .map(|it| (likely_placement(&it.secret), it.secret.clone()));
        let is_guess = guess.is_some();
        sent.extend(guess);
        let mut signed = self.equip(anonymous.clone(), &sent, true)?;
        signed
            .live
            .extend(self.live.iter().filter(|it| !it.lacks_token_url()).cloned());
        Ok(
            match (
                is_guess,
                sent.is_empty() && self.config.headers.is_empty() && signed.live.is_empty(),
            ) {
                (_, true) => vec![anonymous],
                (true, _) => vec![anonymous, signed],
                (false, _) => vec![signed, anonymous],
            },
        )
    }

    fn trusts(&self, url: &Url, home: Option<&Url>) -> bool {
        let origin = url.origin();
        home.is_some_and(|home| home.origin() == origin) || self.servers.contains(&origin)
    }

    fn equip(
        &self,
        mut upstream: Upstream,
        sent: &[(Placement, String)],
        is_trusted: bool,
    ) -> Result<Upstream, Problem> {
        for (placement, secret) in sent {
            upstream = upstream.auth(auth(placement.clone(), secret)?);
        }
        for (name, value) in &self.config.headers {
            if is_trusted || !is_credential_header(name) {
                upstream = (upstream.header(name, value))
                    .map_err(|error| Problem::at(name, error).under(&["headers"]))?;
            }
        }
        Ok(upstream)
    }

    pub fn into_clients(
        mut self,
        document: Option<&'a Document>,
        found: &[Found],
    ) -> Result<Clients<'a>, Problem> {
        for live in self.live.iter().filter(|it| it.lacks_token_url()) {
            let url = document.and_then(Document::token_url).ok_or_else(|| {
                Problem::at(
                    "auth",
                    "add `token_url`; no description has an oauth2 scheme that gives one",
                )
            })?;
            if let Live::Token(tokens) = &**live {
                let _ = tokens
                    .endpoint
                    .url
                    .set(endpoint_url(url.as_str()).map_err(|error| Problem::at("auth", error))?);
            }
        }
        let is_in_doubt = self.credentials.iter().any(|it| it.placement.is_none());
        let demands = found.iter().filter(|_| is_in_doubt).map(Found::security);
        let pairs: Vec<_> = demands
            .flat_map(|it| it.alternatives)
            .filter(|it| it.len() > 1)
            .collect();
        let paired: Vec<_> = pairs.iter().flatten().map(|scheme| &*scheme.name).collect();
        let defined = document.map(Document::schemes).unwrap_or_default();
        let keyring = Keyring::new(std::mem::take(&mut self.credentials), &defined, &paired);
        Ok(Clients {
            keyring: keyring.map_err(|message| Problem::at("auth", message))?,
            access: self,
            document,
            made: HashMap::new(),
        })
    }
}

impl Clients<'_> {
    /// The client for an imported operation, or for a hand-written tool if `described` is `None`.
    pub fn for_operation(&mut self, described: Option<&Found>) -> Result<Arc<Upstream>, Problem> {
        let route = self.route(&described.map(Found::own_servers).unwrap_or_default());
        let route = route.ok_or_else(|| {
            Problem::at(
                "base_url",
                "say where the API is; no description gives its full address",
            )
        })?;
        let security = match (described, self.document) {
            (Some(found), _) => found.security(),
            (None, Some(document)) => document.root_security().for_written_tool(),
            (None, None) => Security::default(),
        };
        let grant = match route.is_trusted {
            true => self.keyring.grant(&security),
            false => Grant::default(),
        };
        let key = (route, grant, security.demand == Demand::None);
        if let Some(upstream) = self.made.get(&key) {
            return Ok(Arc::clone(upstream));
        }
        let (route, grant, is_public) = &key;
        let upstream = Upstream::new(self.access.name, route.url.as_str())
            .map_err(|error| Problem::at("base_url", error))?;
        let mut upstream = self.access.equip(upstream, &grant.sent, route.is_trusted)?;
        for Credential {
            secret, placement, ..
        } in &self.keyring.credentials
        {
            if !grant.sent.iter().any(|(_, sent)| sent.ends_with(secret)) {
                let placement = placement
                    .clone()
                    .unwrap_or_else(|| likely_placement(secret));
                upstream = upstream.withholding(auth(placement, secret)?);
            }
        }
        // An API that trusts a proxy's header may describe no security at all.
        let is_subject = |live: &Live| matches!(live, Live::Subject { .. });
        upstream.live.extend(
            self.access
                .live
                .iter()
                .filter(|it| route.is_trusted && (!is_public || is_subject(it)))
                .cloned(),
        );
        let gaps = grant
            .gaps
            .iter()
            .filter(|_| upstream.live.iter().all(|it| is_subject(it)));
        upstream.remarks = route.remark.iter().chain(gaps).cloned().collect();
        Ok(Arc::clone(
            self.made.entry(key).or_insert(Arc::new(upstream)),
        ))
    }

    /// Where an operation goes, given the servers that the description names for it alone.
    fn route(&self, own_servers: &[String]) -> Option<Route> {
        let Access { base_url, .. } = &self.access;
        let root_address = self.document.map(Document::root_server).unwrap_or_default();
        let root = self.document.and_then(|it| it.locate(&root_address));
        let home = base_url.as_ref().or(root.as_ref());
        let trusted = |url: Url| Route {
            url,
            is_trusted: true,
            remark: None,
        };
        let Some(first) = own_servers.first() else {
            return home.cloned().map(trusted);
        };
        let located = own_servers.iter().filter_map(|address| {
            let relative = || home?.join(address).ok().filter(|_| !address.contains('{'));
            self.document?.locate(address).or_else(relative)
        });
        let located: Vec<_> = located.collect();
        if let Some(url) = located.iter().find(|url| self.access.trusts(url, home)) {
            return Some(trusted(url.clone()));
        }
        // A server with another path on the API's own host follows the configured base URL.
        if let (Some(base), Some(root)) = (base_url, &root)
            && let Some(own) = located.iter().find(|url| url.origin() == root.origin())
        {
            let (base_path, root_path) = (
                base.path().trim_end_matches('/'),
                root.path().trim_end_matches('/'),
            );
            let mut url = base.clone();
            url.set_path(&format!(
                "{}{}",
                base_path.strip_suffix(root_path).unwrap_or_default(),
                own.path()
            ));
            return Some(trusted(url));
        }
        let own = located.first();
        let shown = own.map_or(first.as_str(), |url| &url[..Position::AfterPath]);
        let remedy = "name its origin in `servers` (--api-server)";
        Some(match own.filter(|_| base_url.is_none()) {
            Some(url) => Route {
                url: url.clone(),
                is_trusted: false,
                remark: (!self.access.config.auth.is_empty()).then(|| {
                    format!("{shown} is not the API's main server, so it gets no credential; to send one, {remedy}")
                }),
            },
            None => Route {
                remark: Some(format!(
                    "the description puts this at {shown:.200}, but it goes to the base URL; to send it there, {remedy}"
                )),
                ..trusted(home?.clone())
            },
        })
    }
}

pub(super) fn auth(placement: Placement, secret: &str) -> Result<Auth, Problem> {
    Auth::new(placement, secret).map_err(|error| Problem::at("auth", error))
}

/// Guesses where a secret goes from its format: `token abc` is a whole header value, and `a:b` is a
/// user name and password.
pub(super) fn likely_placement(secret: &str) -> Placement {
    if secret.contains(' ') {
        Placement::Named(Location::Header, "Authorization".to_owned())
    } else if secret.contains(':') {
        Placement::Basic
    } else {
        Placement::Bearer
    }
}
