//! Questions about host names and URLs that several settings ask.

use std::net::IpAddr;

use url::{Host, Url};

/// Whether only a program on this machine would call the server by this name.
pub(crate) fn is_this_machine(authority: &str) -> bool {
    let host = without_port(authority)
        .trim_end_matches('.')
        .to_ascii_lowercase();
    host.rsplit('.').next() == Some("localhost")
        || host == "host.docker.internal"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.to_canonical().is_loopback())
}

/// Whether nobody on the network can read or change what travels to `url`.
pub fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

pub(crate) fn without_port(authority: &str) -> &str {
    // A bare IPv6 address ends in a colon and digits too.
    if authority.bytes().filter(|byte| *byte == b':').count() > 1 && !authority.starts_with('[') {
        return authority;
    }
    let before_digits = authority.trim_end_matches(|it: char| it.is_ascii_digit());
    let host = before_digits.strip_suffix(':').unwrap_or(authority);
    host.strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'))
        .unwrap_or(host)
}

/// Whether the host of `url` is `localhost` or a loopback address.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Whether `url` is an http(s) origin and a path, and no more.
pub fn is_plain(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.as_str() == url.origin().ascii_serialization() + url.path()
}
