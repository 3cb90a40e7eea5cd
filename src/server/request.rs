//! Works out which revision a request speaks, and holds it to that revision's rules.

use std::rc::Rc;

use serde_json::value::RawValue;

use super::about::About;
use super::sessions::Client;
use crate::handler::{Listener, LogFilter, Outbox, Requester};
use crate::protocol::{
    Capabilities, Mirror, Params, Raw, Revision, RpcError, Session, check_header,
    check_plain_header, params_of, single_version,
};

/// What a transport knows about the sender of a message.
pub(crate) struct Peer<'a> {
    pub requester: Requester,
    /// From a session id, or on stdio from the connection itself.
    pub session: Option<Session>,
    /// Only HTTP has headers.
    pub mirror: Option<Mirror<'a>>,
    pub outbox: &'a Rc<Outbox>,
    /// Whether the client takes messages before the response.
    pub takes_stream: bool,
}

impl Peer<'_> {
    pub(super) fn client(&self) -> Option<Client> {
        self.session
            .map(|session| (session.id, &self.requester.caller).into())
    }

    /// The revision of a message that does not name one itself.
    pub(super) fn revision(&self) -> Result<Revision, RpcError> {
        let named = Revision::from_header(self.mirror.as_ref().and_then(|mirror| mirror.version))?;
        Ok(named
            .or(self.session.map(|session| session.revision))
            .unwrap_or(Revision::ASSUMED))
    }
}

pub(super) struct Request<'a> {
    /// As JSON text.
    pub id: &'a str,
    pub method: &'a str,
    pub params: &'a Params<'a>,
    /// The whole message, for parameters that are rarely read.
    pub text: &'a str,
    pub revision: Revision,
    pub peer: &'a Peer<'a>,
}

pub(super) fn revision_of(
    method: &str,
    params: &Params<'_>,
    peer: &Peer<'_>,
) -> Result<Revision, RpcError> {
    let Some(name) = params.meta.version.as_deref() else {
        // The handshake names its revision in the body.
        if method == "initialize" {
            return Ok(Revision::NEWEST_HANDSHAKE);
        }
        if method != "server/discover"
            && params.meta.capabilities.is_none()
            && let revision = peer.revision()?
            && !revision.is_stateless()
        {
            return Ok(revision);
        }
        return Err(missing_meta("protocolVersion"));
    };
    if let Some(mirror) = &peer.mirror {
        check_plain_header(
            "MCP-Protocol-Version",
            mirror.version.map(single_version),
            name,
        )?;
    }
    let revision = Revision::parse(name).ok_or_else(|| RpcError::unsupported_version(name))?;
    if !revision.is_stateless() {
        return Ok(revision);
    }
    if params.meta.capabilities.is_none() {
        return Err(missing_meta("clientCapabilities"));
    }
    if let Some(mirror) = &peer.mirror {
        check_plain_header("Mcp-Method", mirror.method, method)?;
        let subject = match method {
            "tools/call" | "prompts/get" => params.name.as_deref(),
            "resources/read" => params.uri.as_deref(),
            _ => None,
        };
        subject.map_or(Ok(()), |subject| {
            check_header("Mcp-Name", mirror.name, subject)
        })?;
    }
    Ok(revision)
}

fn missing_meta(key: &str) -> RpcError {
    RpcError::malformed_params(format!(
        "Invalid params: `_meta` must hold `io.modelcontextprotocol/{key}`"
    ))
}

impl Request<'_> {
    pub(super) fn capabilities(&self, about: &About) -> Capabilities {
        if self.revision.is_stateless() {
            let declared = self.params.meta.capabilities.as_ref();
            return declared.map_or_else(Capabilities::default, |it| {
                it.capabilities(about.extensions.keys())
            });
        }
        let declared = (self.peer.session).map_or_else(Capabilities::default, |it| it.capabilities);
        // A handshake client's questions travel on the stream.
        if self.peer.takes_stream {
            declared
        } else {
            declared.without_questions()
        }
    }

    /// The whole `_meta`, of which most calls need only a few keys.
    pub(super) fn meta_text(&self) -> Option<Box<str>> {
        #[derive(serde::Deserialize)]
        struct WithMeta<'a> {
            #[serde(borrow)]
            _meta: Raw<'a>,
        }
        memchr::memmem::find(self.text.as_bytes(), b"_meta")?;
        Some((*params_of::<WithMeta>(self.text).ok()?._meta).into())
    }

    pub(super) fn requester(&self) -> Requester {
        let mut requester = self.peer.requester.clone();
        if let Some(traceparent) = &self.params.meta.traceparent {
            requester.trace(traceparent);
        }
        requester
    }

    pub(super) fn listener(&self) -> Option<Listener> {
        let meta = &self.params.meta;
        let logs = match (self.revision.is_stateless(), self.peer.session) {
            (true, _) => meta.log_level.map_or(LogFilter::Off, LogFilter::From),
            (false, Some(session)) => LogFilter::Session(session.id),
            (false, None) => LogFilter::From(super::sessions::DEFAULT_LOG_LEVEL),
        };
        self.peer.takes_stream.then(|| Listener {
            outbox: self.peer.outbox.clone(),
            progress_token: meta
                .progress_token()
                .and_then(|token| RawValue::from_string(token.into()).ok()),
            logs,
        })
    }

    /// The client that may cancel this request by naming it. Over HTTP a stateless client hangs up
    /// instead.
    pub(super) fn canceller(&self) -> Option<Client> {
        self.peer
            .client()
            .filter(|_| !self.revision.is_stateless() || self.peer.mirror.is_none())
    }
}

pub(super) fn required<'a>(value: Option<&'a str>, key: &str) -> Result<&'a str, RpcError> {
    value.ok_or_else(|| RpcError::invalid_params(format!("Invalid params: `{key}` is missing")))
}
