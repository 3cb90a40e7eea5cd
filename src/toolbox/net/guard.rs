//! Decides whether the client may connect to a URL.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use super::address::restriction;
use crate::page::excerpt;
use crate::{Error, Result};

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The kind of address that a host turned out to have.
#[derive(Debug, PartialEq)]
pub(super) struct NotPublic(&'static str);

impl fmt::Display for NotPublic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "has a {} address", self.0)
    }
}

impl std::error::Error for NotPublic {}

impl NotPublic {
    pub(super) fn explain(&self, url: &Url) -> Error {
        let server = excerpt(&server(url));
        Error::refuse(format!(
            "{server} {self}, and only public addresses are fetched. \
             The server's MCP_FETCH_ALLOW setting lists exceptions."
        ))
    }
}

/// The `host:port` of a URL, in the one spelling that exceptions are compared in.
pub(super) fn server(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    format!("{host}:{}", url.port_or_known_default().unwrap_or_default())
}

/// An entry of `MCP_FETCH_ALLOW`, spelt as [`server`] spells it.
pub(super) fn parse_exception(entry: &str) -> Result<String> {
    let parsed = entry.rsplit_once(':').and_then(|(host, port)| {
        let host = Host::parse(host.trim_end_matches('.')).ok()?;
        Some(format!("{host}:{}", port.parse::<u16>().ok()?))
    });
    parsed.filter(|_| !entry.contains('*')).ok_or_else(|| {
        Error::refuse(format!(
            "MCP_FETCH_ALLOW: {entry:?} is not a host and port such as wiki.internal:443 or [::1]:3000"
        ))
    })
}

/// Checks the host without a DNS lookup. IP literals never reach a resolver, and the URL parser has
/// already turned spellings such as `0x7f.1` into addresses.
pub(super) fn check_host(url: &Url) -> Result<(), NotPublic> {
    match url.host() {
        Some(Host::Ipv4(address)) => check_addresses([address.into()]),
        Some(Host::Ipv6(address)) => check_addresses([address.into()]),
        _ => Ok(()),
    }
}

fn check_addresses(addresses: impl IntoIterator<Item = IpAddr>) -> Result<(), NotPublic> {
    let kind = addresses.into_iter().find_map(restriction);
    kind.map(NotPublic).map_or(Ok(()), Err)
}

/// The addresses of `name`, if all of them are public.
pub(super) async fn look_up(name: &str) -> Result<Vec<SocketAddr>, BoxError> {
    // Loopback by definition, even where the local resolver does not know it and a proxy does.
    if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") {
        return Err(NotPublic("loopback").into());
    }
    let found: Vec<_> = tokio::net::lookup_host((name, 0)).await?.collect();
    check_addresses(found.iter().map(SocketAddr::ip))?;
    Ok(found)
}

/// A resolver that gives the client the same addresses that were checked, which prevents DNS
/// rebinding.
pub(super) struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move { Ok(Box::new(look_up(name.as_str()).await?.into_iter()) as Addrs) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_address_is_seen_through() {
        let spellings = "2130706433 0x7f000001 0177.0.0.1 0x7f.1 127.1 127.0.0.1. %31%32%37.0.0.1
            １２７。０。０。１ [::ffff:7f00:1] [0:0:0:0:0:0:0:1] example.com@127.0.0.1";
        for host in spellings.split_whitespace() {
            let url = Url::parse(&format!("http://{host}/")).unwrap();
            assert_eq!(check_host(&url), Err(NotPublic("loopback")), "{host}");
        }
        assert_eq!(check_host(&Url::parse("http://11.1/").unwrap()), Ok(()));
    }

    #[test]
    fn one_private_answer_among_public_ones_refuses_the_name() {
        let answers = ["11.0.0.1", "10.0.0.1"].map(|address| address.parse().unwrap());
        assert_eq!(check_addresses(answers), Err(NotPublic("private")));
    }

    #[test]
    fn an_exception_matches_its_server_however_either_is_spelt() {
        for (entry, url) in [
            ("Wiki.Internal:443", "https://wiki.internal./page"),
            ("[0:0::1]:3000", "http://[::1]:3000"),
            ("127.0.0.1:80", "http://127.1/"),
        ] {
            let url = Url::parse(url).unwrap();
            assert_eq!(parse_exception(entry).unwrap(), server(&url));
        }
        for entry in ["wiki", "http://wiki:80", "wiki:http", "*.wiki:80", "::1:80"] {
            assert!(parse_exception(entry).is_err(), "{entry}");
        }
    }
}
