//! The OAuth resource server: it checks the tokens of one issuer, and never issues any.

mod discovery;
mod issuer;
mod keys;
mod kind;
mod rights;
mod settings;
mod signature;
mod token;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use serde_json::json;

use self::issuer::Issuer;
pub use self::settings::Settings;
use self::token::Rules;
use crate::Caller;
use crate::Catalog;
use crate::StartError;
use crate::extend::{Authenticator, Denial};
use crate::settings::HttpSettings;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

pub(crate) struct ResourceServer {
    issuer: Arc<Issuer>,
    rules: Rules,
    /// The public URL, by which clients name this server to the issuer.
    resource: String,
    metadata_url: String,
    /// What may follow [`WELL_KNOWN`] in a request for the metadata.
    metadata_paths: [String; 3],
    asked_scopes: Vec<String>,
    required_scopes: Vec<String>,
    catalog: Catalog,
}

impl ResourceServer {
    /// `None` if OAuth is off. Nothing is fetched yet.
    pub(crate) fn new(
        oauth: &Settings,
        settings: &HttpSettings,
        catalog: &Catalog,
    ) -> Result<Option<Self>, StartError> {
        let oauth = oauth.checked()?;
        let Some(issuer) = &oauth.issuer else {
            return Ok(None);
        };
        let url = settings.public_url.as_ref().ok_or_else(|| {
            StartError::new(
                "MCP_OAUTH_ISSUER needs MCP_PUBLIC_URL, the URL that clients are given, such as https://mcp.example.com/mcp",
            )
        })?;
        if !crate::extend::is_secure(url) {
            return Err(StartError::new(
                "MCP_PUBLIC_URL must start with https://, since tokens are sent to it",
            ));
        }
        let origin = url.origin().ascii_serialization();
        let path = url.path().trim_end_matches('/');
        let resource = format!("{origin}{path}");
        // When the server is mounted under a prefix, the root of the site may belong to another
        // program.
        let (prefix, own_path) = match path.strip_suffix(settings.mcp_path()) {
            Some(prefix) => (prefix, settings.mcp_path()),
            None => ("", path),
        };
        let audiences = [resource.clone(), format!("{resource}/")];
        let mut rules = Rules::new(issuer, audiences.into_iter().chain(oauth.audience.clone()));
        (rules.client_ids, rules.rights) = (oauth.client_ids.clone(), rights::Rights::new(&oauth));
        Ok(Some(Self {
            issuer: Arc::new(Issuer::new(issuer)?),
            rules,
            metadata_url: format!("{origin}{prefix}{WELL_KNOWN}{own_path}"),
            metadata_paths: ["", own_path, path].map(str::to_owned),
            resource,
            asked_scopes: oauth.scopes.clone(),
            required_scopes: oauth.required_scopes.clone(),
            catalog: catalog.clone(),
        }))
    }

    async fn check(&self, token: &[u8]) -> Result<Caller, Denial> {
        let checked = self.issuer.check(token, &self.rules).await;
        let caller = checked.inspect_err(|denial| {
            if let Denial::BadToken(reason) = denial {
                tracing::info!(reason, "refused a token");
            }
        })?;
        let granted = || {
            caller
                .claims()
                .map(|claims| self.rules.rights.scopes_in(claims))
                .unwrap_or_default()
        };
        let is_let_in = if self.rules.rights.are_scopes() {
            caller.has_scopes(&self.required_scopes)
        } else {
            self.required_scopes
                .iter()
                .all(|scope| granted().contains(scope))
        };
        match is_let_in {
            true => Ok(caller),
            false => Err(Denial::NeedsScopes(self.required_scopes.join(" "))),
        }
    }
}

impl Authenticator for ResourceServer {
    fn caller<'a>(&'a self, token: &'a [u8]) -> LocalBoxFuture<'a, Result<Caller, Denial>> {
        Box::pin(self.check(token))
    }

    /// This also starts to fetch keys that are due.
    fn is_ready(&self) -> bool {
        self.issuer.is_ready()
    }

    /// The protected-resource metadata (RFC 9728), if `path` asks for it.
    fn metadata_at(&self, path: &str) -> Option<String> {
        let rest = path.strip_prefix(WELL_KNOWN)?.trim_end_matches('/');
        self.metadata_paths.iter().find(|known| *known == rest)?;
        let mut metadata = json!({
            "resource": self.resource,
            "authorization_servers": [self.issuer.name()],
            "bearer_methods_supported": ["header"],
        });
        let scopes = self.sign_in_scopes();
        if !scopes.is_empty() {
            metadata["scopes_supported"] = json!(scopes);
        }
        Some(metadata.to_string())
    }

    fn metadata_url(&self) -> Option<&str> {
        Some(&self.metadata_url)
    }

    /// What clients ask the issuer for. A client never learns of a tool that it lacks the scopes
    /// for, so by default it asks for them all. Rights from another claim are not asked for, since
    /// an issuer may refuse a sign-in that names a scope which it does not know.
    fn sign_in_scopes(&self) -> Vec<String> {
        if !self.asked_scopes.is_empty() {
            return self.asked_scopes.clone();
        }
        let (snapshot, rights) = (self.catalog.snapshot(), &self.rules.rights);
        let used = snapshot
            .entries()
            .flat_map(|entry| &entry.scopes)
            .filter(|_| rights.are_scopes());
        let scopes: BTreeSet<_> = used
            .chain(&self.required_scopes)
            .map(|it| rights.as_asked(it))
            .collect();
        scopes.into_iter().collect()
    }

    fn scopes_to_ask(&self, needed: &str) -> String {
        let rights = &self.rules.rights;
        let askable = needed.split(' ').filter(|scope| {
            rights.are_scopes() || self.required_scopes.iter().any(|it| it == scope)
        });
        askable
            .map(|scope| rights.as_asked(scope))
            .collect::<Vec<_>>()
            .join(" ")
    }
}
