//! The request headers that we act on, found in one pass.

use std::rc::Rc;

use actix_web::HttpRequest;

use crate::handler::{Caller, RequestHeaders, Requester};
use crate::protocol::Session;

const MAX_REQUEST_ID_BYTES: usize = 128;

#[derive(Default)]
pub(super) struct Headers<'a> {
    pub host: Option<&'a [u8]>,
    pub origin: Option<&'a [u8]>,
    pub authorization: Option<&'a [u8]>,
    pub content_length: Option<&'a [u8]>,
    pub content_encoding: Option<&'a [u8]>,
    pub if_none_match: Option<&'a [u8]>,
    pub last_event_id: Option<&'a [u8]>,
    /// The name of a header that a proxy has added, if there is one.
    pub forwarding: Option<&'a str>,
    pub takes_stream: bool,
    pub takes_json: bool,
    session: Option<&'a [u8]>,
    traceparent: Option<&'a [u8]>,
    request_id: Option<&'a [u8]>,
}

impl<'a> Headers<'a> {
    pub(super) fn of(request: &'a HttpRequest) -> Self {
        let mut found = Self::default();
        for (name, value) in request.headers() {
            let value = value.as_bytes();
            let slot = match name.as_str() {
                "host" => &mut found.host,
                "origin" => &mut found.origin,
                "authorization" => &mut found.authorization,
                "content-length" => &mut found.content_length,
                "content-encoding" => &mut found.content_encoding,
                "if-none-match" => &mut found.if_none_match,
                "last-event-id" => &mut found.last_event_id,
                "mcp-session-id" => &mut found.session,
                "traceparent" => &mut found.traceparent,
                "x-request-id" => &mut found.request_id,
                // Nearly every MCP client spells it this way.
                "accept" if value == b"application/json, text/event-stream" => {
                    (found.takes_json, found.takes_stream) = (true, true);
                    continue;
                }
                "accept" => {
                    for media in value
                        .split(|byte| matches!(byte, b',' | b';'))
                        .map(<[u8]>::trim_ascii)
                    {
                        found.takes_stream |= media.eq_ignore_ascii_case(b"text/event-stream");
                        found.takes_json |= media.eq_ignore_ascii_case(b"application/json");
                    }
                    continue;
                }
                other => {
                    found.forwarding = found.forwarding.or(is_forwarding(other).then_some(other));
                    continue;
                }
            };
            fill(slot, value);
        }
        found
    }

    /// A session id that we cannot parse, such as one from another server, is treated as absent.
    pub(super) fn session(&self) -> Option<Session> {
        text(self.session).and_then(Session::parse)
    }

    pub(super) fn requester(&self, caller: Caller, request: &HttpRequest) -> Requester {
        let address = request.peer_addr().map(|peer| peer.ip());
        let request_id = text(self.request_id).filter(|id| id.len() <= MAX_REQUEST_ID_BYTES);
        let mut requester = Requester::new(caller, address, request_id);
        requester.headers = Some(Rc::new(request.clone()));
        if let Some(traceparent) = text(self.traceparent) {
            requester.trace(traceparent);
        }
        requester
    }
}

impl RequestHeaders for HttpRequest {
    fn get(&self, name: &str) -> Option<&str> {
        let mut found = None;
        self.headers()
            .get_all(name)
            .for_each(|value| fill(&mut found, value.as_bytes()));
        text(found)
    }
}

/// Whether only a proxy, a tunnel or a CDN adds a header of this name.
fn is_forwarding(name: &str) -> bool {
    const PREFIXES: [&str; 9] = [
        "forwarded",
        "x-forwarded",
        "x-original-",
        "x-envoy-",
        "x-azure-",
        "cf-",
        "cloudfront-",
        "tailscale-",
        "cdn-loop",
    ];
    const SUFFIXES: [&str; 5] = [
        "real-ip",
        "client-ip",
        "connecting-ip",
        "originating-ip",
        "proxyuser-ip",
    ];
    name == "via"
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// The protocol version, method and name. They are read apart from the rest, inside an exchange
/// that may outlive the router's borrow.
pub(super) fn mirrored(request: &HttpRequest) -> [Option<&[u8]>; 3] {
    const NAMES: [&str; 3] = ["mcp-protocol-version", "mcp-method", "mcp-name"];
    let mut found = [None; 3];
    for (name, value) in request.headers() {
        if let Some(index) = NAMES.iter().position(|known| *known == name.as_str()) {
            fill(&mut found[index], value.as_bytes());
        }
    }
    found
}

/// If a header has two different values, neither is trusted: a gateway may have used the other one.
fn fill<'a>(slot: &mut Option<&'a [u8]>, value: &'a [u8]) {
    let is_ambiguous = slot.is_some_and(|first| first != value);
    *slot = Some(if is_ambiguous { b"\xff" } else { value });
}

pub(super) fn text(value: Option<&[u8]>) -> Option<&str> {
    str::from_utf8(value?).ok()
}

/// The path below where the routes are mounted.
pub(super) fn path_of(request: &HttpRequest) -> &str {
    request.match_info().unprocessed()
}
