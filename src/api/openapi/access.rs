//! Where an operation is served, and where it wants its credential.

use super::Document;
use super::endpoint::Endpoint;
use super::node::Node;
use crate::api::upstream::Placement;
use crate::api::upstream::style::Location;

/// The base URL that the description gives for `endpoint`.
pub(super) fn server(endpoint: &Endpoint) -> Option<String> {
    let document = endpoint.document;
    let root = &document.root;
    let address = match (
        endpoint.inherited("servers").items().first(),
        root.at("host").text(),
    ) {
        (Some(server), _) => {
            let server = document.resolve(server).ok()?;
            let variables = document.field(server, "variables").entries();
            variables.fold(
                server.at("url").text()?.to_owned(),
                |url, (name, variable)| {
                    url.replace(
                        &format!("{{{name}}}"),
                        &variable.at("default").name().unwrap_or_default(),
                    )
                },
            )
        }
        (None, host) => {
            let schemes: Vec<_> = endpoint
                .inherited("schemes")
                .items()
                .iter()
                .filter_map(Node::text)
                .collect();
            let is_plain = !schemes.contains(&"https")
                && (schemes.contains(&"http") || document.url.scheme() == "http");
            let origin =
                host.map(|host| format!("{}://{host}", if is_plain { "http" } else { "https" }));
            format!(
                "{}/{}",
                origin.unwrap_or_default(),
                root.at("basePath")
                    .text()
                    .unwrap_or_default()
                    .trim_start_matches('/')
            )
        }
    };
    let url = document
        .url
        .join(&address)
        .ok()
        .filter(|url| url.scheme().starts_with("http") && !address.contains('{'))?;
    Some(url.into())
}

/// Where a single credential goes for `endpoint`: by its own security, or else by any scheme that
/// the description defines, or else as a bearer token.
pub(super) fn placement(endpoint: &Endpoint, secret: &str) -> Placement {
    let document = endpoint.document;
    let schemes = schemes(document);
    let place = |(name, _): (&str, &Node)| place_of(document.field(schemes, name));
    // Of equals the first is taken. A header keeps the key out of the API's access logs.
    let rank = |placement: &Placement| match placement {
        Placement::Basic if secret.contains(':') => 0,
        Placement::Bearer | Placement::Named(Location::Header, _) => 1,
        Placement::Named(Location::Query, _) => 2,
        Placement::Named(..) => 3,
        Placement::Basic => 4,
    };
    let demanded = endpoint
        .inherited("security")
        .items()
        .iter()
        .flat_map(Node::entries);
    let demanded = demanded.filter_map(place).min_by_key(rank);
    demanded
        .or_else(|| schemes.entries().filter_map(place).min_by_key(rank))
        .unwrap_or(Placement::Bearer)
}

/// The parameters of `endpoint` that the description also defines as an API key.
pub(super) fn key_parameters(endpoint: &Endpoint) -> Vec<Placement> {
    let document = endpoint.document;
    let schemes = schemes(document)
        .entries()
        .filter_map(|(_, scheme)| place_of(document.resolve(scheme).ok()?));
    // `Authorization` is often declared whatever the scheme, and is no argument anyway.
    let mut keys: Vec<_> = schemes
        .filter(|key| !key.is(Location::Header, "Authorization"))
        .collect();
    if !keys.is_empty() {
        let parameters = endpoint.parameters().unwrap_or_default();
        keys.retain(|key| {
            parameters.iter().any(|declared| {
                Location::parse(&declared.place)
                    .is_some_and(|location| key.is(location, &declared.name))
            })
        });
    }
    keys
}

fn schemes(document: &Document) -> &Node {
    match document.field(
        document.field(&document.root, "components"),
        "securitySchemes",
    ) {
        Node::Null => document.field(&document.root, "securityDefinitions"),
        schemes => schemes,
    }
}

fn place_of(scheme: &Node) -> Option<Placement> {
    let word = |key: &str| {
        scheme
            .at(key)
            .text()
            .unwrap_or_default()
            .to_ascii_lowercase()
    };
    match (word("type").as_str(), word("scheme").as_str()) {
        ("basic", _) | ("http", "basic") => Some(Placement::Basic),
        ("oauth2" | "openidconnect", _) | ("http", "bearer") => Some(Placement::Bearer),
        ("http", _) => Some(Placement::Named(
            Location::Header,
            "Authorization".to_owned(),
        )),
        ("apikey", _) => {
            let location =
                Location::parse(&word("in")).filter(|location| *location != Location::Path)?;
            Some(Placement::Named(location, scheme.at("name").name()?))
        }
        _ => None,
    }
}
