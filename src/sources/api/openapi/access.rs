//! Where a description says that an operation is served, and which credentials it asks for.

use url::Url;

use super::Document;
use super::endpoint::Endpoint;
use super::node::Node;
use crate::sources::api::security::{Demand, Form, Scheme, Security};
use crate::sources::api::upstream::Placement;
use crate::sources::api::upstream::style::Location;

/// HTTP schemes whose header is worked out from a challenge or a signature.
const COMPUTED_SCHEMES: [&str; 9] = [
    "digest",
    "negotiate",
    "ntlm",
    "hoba",
    "mutual",
    "scram",
    "aws4",
    "dpop",
    "hawk",
];

impl Document {
    /// The address of the API as a whole, which may be relative.
    pub(in crate::sources::api) fn root_server(&self) -> String {
        let root = &self.root;
        if let Some(first) = self.servers(self.field(root, "servers")).into_iter().next() {
            return first;
        }
        let schemes = self.field(root, "schemes").items();
        let offers = |scheme| schemes.iter().any(|it| it.text() == Some(scheme));
        let is_plain = !offers("https") && (offers("http") || self.url.scheme() == "http");
        let origin = (root.at("host").text())
            .map(|host| format!("{}://{host}", if is_plain { "http" } else { "https" }));
        let path = root.at("basePath").text().unwrap_or_default();
        format!(
            "{}/{}",
            origin.unwrap_or_default(),
            path.trim_start_matches('/')
        )
    }

    /// `address` as a full URL, if it is one or the description's own URL makes it one.
    pub(in crate::sources::api) fn locate(&self, address: &str) -> Option<Url> {
        let url = self.url.join(address).ok();
        url.filter(|url| url.scheme().starts_with("http") && !address.contains('{'))
    }

    /// The addresses in a `servers` list, with each variable at its default.
    fn servers(&self, list: &Node) -> Vec<String> {
        let address = |server| {
            let server = self.resolve(server).ok()?;
            let mut url = server.at("url").text()?.to_owned();
            for (name, variable) in self.field(server, "variables").entries() {
                let default = variable.at("default").name().unwrap_or_default();
                url = url.replace(&format!("{{{name}}}"), &default);
            }
            Some(url)
        };
        list.items().iter().filter_map(address).collect()
    }

    fn defined_schemes(&self) -> &Node {
        match self.field(self.field(&self.root, "components"), "securitySchemes") {
            Node::Null => self.field(&self.root, "securityDefinitions"),
            schemes => schemes,
        }
    }

    /// Where an `oauth2` scheme says that tokens come from. A flow for programs goes first.
    pub(in crate::sources::api) fn token_url(&self) -> Option<Url> {
        let schemes: Vec<_> = self
            .defined_schemes()
            .entries()
            .filter_map(|(_, it)| self.resolve(it).ok())
            .collect();
        let flows = ["clientCredentials", "authorizationCode", "password"].into_iter();
        let flows = flows.flat_map(|flow| schemes.iter().map(move |it| it.at("flows").at(flow)));
        let address = flows
            .chain(schemes.iter().copied())
            .find_map(|it| it.at("tokenUrl").text())?;
        self.locate(&self.root_server())
            .and_then(|root| root.join(address).ok())
            .or_else(|| self.locate(address))
    }

    /// Every security scheme that is defined, in order.
    pub(in crate::sources::api) fn schemes(&self) -> Vec<Scheme> {
        let defined = self.defined_schemes();
        let scheme = |(name, node): (&str, _)| {
            Some(Scheme {
                name: name.to_owned(),
                form: form_of(self.resolve(node).ok()?)?,
            })
        };
        defined.entries().filter_map(scheme).collect()
    }

    /// What the API as a whole asks for.
    pub(in crate::sources::api) fn root_security(&self) -> Security {
        stated(
            self.field(&self.root, "security"),
            &self.schemes(),
            Demand::NoneByDefault,
        )
    }
}

/// The servers that the operation or its path names, unless they include the API's own.
pub(super) fn own_servers(endpoint: &Endpoint) -> Vec<String> {
    let document = endpoint.document;
    let (list, root) = (
        endpoint.inherited("servers"),
        document.field(&document.root, "servers"),
    );
    if std::ptr::eq(list, root) {
        return Vec::new();
    }
    let (mut servers, home) = (document.servers(list), document.root_server());
    if servers
        .iter()
        .any(|it| it.trim_end_matches('/') == home.trim_end_matches('/'))
    {
        servers.clear();
    }
    servers
}

pub(super) fn security(endpoint: &Endpoint) -> Security {
    let schemes = endpoint.document.schemes();
    let mut security = match endpoint.get("security") {
        Node::Null => endpoint.document.root_security(),
        own => stated(own, &schemes, Demand::None),
    };
    // `Authorization` is often declared whatever the scheme, and never becomes an argument anyway.
    let mut keys = schemes;
    keys.retain(|key| !key.is_at(Location::Header, "Authorization"));
    if keys.is_empty() || security.demand == Demand::None {
        return security;
    }
    // Some descriptions declare a key as a parameter, in place of a requirement or beside it.
    let mut required = Vec::new();
    for declared in endpoint.parameters().unwrap_or_default() {
        let location = Location::parse(&declared.place);
        let key = keys
            .iter()
            .find(|key| location.is_some_and(|it| key.is_at(it, &declared.name)));
        match declared.node.at("required").is_true() {
            true => required.extend(key.cloned()),
            false => security.optional.extend(key.cloned()),
        }
    }
    if !required.is_empty() {
        if !matches!(security.demand, Demand::Required | Demand::Optional) {
            security.alternatives = vec![Vec::new()];
        }
        for alternative in &mut security.alternatives {
            alternative.retain(|scheme| !required.contains(scheme));
            alternative.extend(required.iter().cloned());
        }
        security.demand = Demand::Required;
    }
    security
}

/// What a `security` list asks for. `if_empty` is the meaning of one that names no scheme.
fn stated(list: &Node, schemes: &[Scheme], if_empty: Demand) -> Security {
    let is_empty = |requirement: &Node| requirement.entries().next().is_none();
    let named = |requirement: &Node| -> Vec<Scheme> {
        let is_named = |scheme: &&Scheme| requirement.get(&scheme.name).is_some();
        schemes.iter().filter(is_named).cloned().collect()
    };
    let mut alternatives: Vec<_> = list
        .items()
        .iter()
        .map(named)
        .filter(|it| !it.is_empty())
        .collect();
    let demand = match list {
        Node::List(all) if all.iter().all(is_empty) => if_empty,
        _ if alternatives.is_empty() => Demand::Unstated,
        _ if list.items().iter().any(is_empty) => Demand::Optional,
        _ => Demand::Required,
    };
    if alternatives.is_empty() {
        alternatives = schemes.iter().map(|scheme| vec![scheme.clone()]).collect();
    }
    Security {
        alternatives,
        optional: Vec::new(),
        demand,
    }
}

fn form_of(scheme: &Node) -> Option<Form> {
    let text = |key: &str| scheme.at(key).text().unwrap_or_default();
    let (kind, word) = (
        text("type").to_ascii_lowercase(),
        text("scheme").to_ascii_lowercase(),
    );
    Some(match (kind.as_str(), word.as_str()) {
        ("basic", _) | ("http", "basic") => Form::AsItIs(Placement::Basic),
        ("http", "bearer" | "") => Form::AsItIs(Placement::Bearer),
        ("oauth2" | "openidconnect", _) => Form::AccessToken,
        ("mutualtls", _) => Form::Unsupported("mutual TLS".to_owned()),
        ("http", _) if COMPUTED_SCHEMES.iter().any(|it| word.starts_with(it)) => {
            Form::Unsupported(word)
        }
        ("http", _) => Form::AfterWord(text("scheme").to_owned()),
        ("apikey", _) => {
            let location = Location::parse(text("in")).filter(|it| *it != Location::Path)?;
            Form::AsItIs(Placement::Named(location, scheme.at("name").name()?))
        }
        _ => return None,
    })
}
