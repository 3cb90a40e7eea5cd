//! Finding and downloading an issuer's public keys.

use std::time::Duration;

use reqwest::{Client, redirect};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::keys::KeySet;
use crate::extend::Budget;
use crate::extend::{is_loopback, is_secure};
use crate::http_client::{Allowance, Fault, body_within, client_builder};
use crate::{Error, Result};

/// One time limit covers all of the discovery requests, since callers are waiting for them.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: String,
}

/// The keys of the issuer called `name`, which parses as `url`.
pub(super) async fn fetch_keys(name: &str, url: &Url) -> Result<KeySet> {
    let fetch = async {
        let client = client_for(url).await?;
        let keys_url = discover(&client, name, url).await?;
        let keys = get(&client, &keys_url).await;
        keys.map(KeySet::new)
            .map_err(|error| Error::refuse(format!("{keys_url}: {error}")))
    };
    tokio::time::timeout(TIME_LIMIT, fetch)
        .await
        .map_err(|_| Error::refuse(format!("no answer within {TIME_LIMIT:?}")))?
}

/// Fetches are minutes apart, so no client is kept.
async fn client_for(issuer: &Url) -> Result<Client> {
    let mut builder = client_builder();
    if is_loopback(issuer) {
        builder = builder.no_proxy();
    }
    builder = match issuer.scheme() {
        "https" => builder.https_only(true),
        _ => builder.redirect(redirect::Policy::none()),
    };
    // Building reads the system's certificates from disk.
    Ok(tokio::task::spawn_blocking(|| builder.build()).await??)
}

async fn discover(client: &Client, name: &str, issuer: &Url) -> Result<Url> {
    let mut faults = Vec::new();
    for place in metadata_urls(issuer) {
        let metadata = get(client, &place).await;
        match metadata.and_then(|metadata| keys_url(metadata, name)) {
            Ok(url) => return Ok(url),
            Err(fault) => faults.push(format!("{place}: {fault}")),
        }
    }
    Err(Error::refuse(faults.join("; ")))
}

/// The metadata URL of RFC 8414, then the two of OpenID Connect, in the order that MCP specifies.
fn metadata_urls(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    let mut paths = vec![
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ];
    paths.dedup();
    let at = |path: String| {
        let mut url = issuer.clone();
        url.set_path(&path);
        url
    };
    paths.into_iter().map(at).collect()
}

fn keys_url(Metadata { issuer, jwks_uri }: Metadata, name: &str) -> Result<Url> {
    if issuer != name {
        return Err(Error::refuse(format!(
            "the issuer calls itself `{issuer:.200}`, and MCP_OAUTH_ISSUER must be exactly that"
        )));
    }
    let url = Url::parse(&jwks_uri).ok().filter(is_secure);
    url.ok_or_else(|| Error::refuse(format!("jwks_uri `{jwks_uri:.200}` is not an https URL")))
}

async fn get<T: DeserializeOwned>(client: &Client, url: &Url) -> Result<T> {
    let request = client.get(url.clone()).header("Accept", "application/json");
    let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
    if !response.status().is_success() {
        return Err(Error::refuse(response.status().to_string()));
    }
    // Callers cannot make this fetch more frequent, so it need not queue behind them for memory.
    let allowance = Allowance {
        bytes: MAX_DOCUMENT_BYTES,
        budget: &Budget::standalone(),
        deadline: std::time::Instant::now() + TIME_LIMIT,
    };
    let (body, _) = body_within(&mut response, allowance)
        .await
        .map_err(|fault| match fault {
            Fault::Broken(error) => error.into(),
            Fault::TooLarge | Fault::Busy(_) => {
                Error::refuse(format!("over {MAX_DOCUMENT_BYTES} bytes"))
            }
        })?;
    Ok(serde_json::from_slice(&body)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_issuer_with_a_path_has_three_places_and_one_without_has_two() {
        let paths = |issuer: &str| -> Vec<String> {
            let urls = metadata_urls(&issuer.parse().unwrap());
            urls.iter().map(|url| url.path().to_owned()).collect()
        };
        assert_eq!(
            paths("https://id.example/acme/"),
            [
                "/.well-known/oauth-authorization-server/acme",
                "/.well-known/openid-configuration/acme",
                "/acme/.well-known/openid-configuration",
            ]
        );
        assert_eq!(
            paths("https://id.example"),
            [
                "/.well-known/oauth-authorization-server",
                "/.well-known/openid-configuration"
            ]
        );
    }

    #[test]
    fn keys_never_come_over_plain_http_from_another_machine() {
        let is_taken = |jwks_uri: &str| {
            let (issuer, jwks_uri) = ("issuer".to_owned(), jwks_uri.to_owned());
            keys_url(Metadata { issuer, jwks_uri }, "issuer").is_ok()
        };
        for good in ["https://id.example/k", "http://[::1]/k", "http://localhost"] {
            assert!(is_taken(good), "{good}");
        }
        for bad in [
            "http://id.example/k",
            "http://localhost.example",
            "file:///k",
            "/k",
        ] {
            assert!(!is_taken(bad), "{bad}");
        }
    }
}
