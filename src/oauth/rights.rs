//! What a token lets its holder do, and how the issuer names that.

use serde_json::{Map, Value};

use super::Settings;

/// Entra's scopes are asked for as `api://APP/name`, and a token then holds just `name`.
const ENTRA_SCHEME: &str = "api://";

#[derive(Clone, Default)]
pub(super) struct Rights {
    claim: Option<String>,
    /// `api://APP/`, or empty.
    prefix: String,
}

impl Rights {
    pub(super) fn new(settings: &Settings) -> Self {
        let named = settings
            .scopes
            .iter()
            .chain(&settings.required_scopes)
            .filter_map(|scope| Some(scope.rsplit_once('/')?.0));
        let application = named
            .chain(settings.audience.as_deref())
            .find(|it| it.starts_with(ENTRA_SCHEME));
        Self {
            claim: settings.rights_claim.clone(),
            prefix: application
                .map(|it| format!("{}/", it.trim_end_matches('/')))
                .unwrap_or_default(),
        }
    }

    /// Whether signing in again with more scopes can give more rights.
    pub(super) fn are_scopes(&self) -> bool {
        self.claim.is_none()
    }

    pub(super) fn of(&self, claims: &Map<String, Value>) -> Vec<String> {
        let Some(name) = &self.claim else {
            return self.scopes_in(claims);
        };
        match claim_at(claims, name) {
            Some(Value::String(scopes)) if ["scope", "scp"].contains(&name.as_str()) => {
                scopes.split(' ').map(str::to_owned).collect()
            }
            // A role's name may hold a space, and `Former Admin` must not grant `Admin`.
            Some(Value::String(role)) => vec![role.clone()],
            Some(Value::Array(roles)) => texts(roles),
            _ => Vec::new(),
        }
    }

    /// RFC 9068 has a string named `scope`. Some issuers name it `scp`, and some make it a list.
    pub(super) fn scopes_in(&self, claims: &Map<String, Value>) -> Vec<String> {
        let mut scopes = match claims.get("scope").or(claims.get("scp")) {
            Some(Value::String(scopes)) => scopes.split(' ').map(str::to_owned).collect(),
            Some(Value::Array(scopes)) => texts(scopes),
            _ => Vec::new(),
        };
        if !self.prefix.is_empty() {
            scopes.extend(scopes.clone().iter().map(|scope| self.as_asked(scope)));
        }
        scopes
    }

    /// A scope as a client must ask for it.
    pub(super) fn as_asked(&self, scope: &str) -> String {
        let is_whole = scope.contains("://")
            || ["openid", "profile", "email", "offline_access"].contains(&scope);
        if is_whole {
            scope.to_owned()
        } else {
            format!("{}{scope}", self.prefix)
        }
    }
}

fn texts(list: &[Value]) -> Vec<String> {
    list.iter()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}

/// A key may have dots of its own, as Auth0's URLs and Keycloak's client ids do.
fn claim_at<'a>(claims: &'a Map<String, Value>, path: &str) -> Option<&'a Value> {
    claims.get(path).or_else(|| {
        path.match_indices('.')
            .find_map(|(dot, _)| claim_at(claims.get(&path[..dot])?.as_object()?, &path[dot + 1..]))
    })
}
