//! From a JSON-RPC message to the method that answers it.

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use super::core::{Core, Server};
use super::request::{Peer, Request, required, revision_of};
use super::respond::{members_of, write_cache_hints};
use super::sessions::Slot;
use super::unless::unless;
use crate::budget::UNCOUNTED_BYTES;
use crate::catalog::List;
use crate::protocol::ids::random;
use crate::protocol::{
    APPS_EXTENSION, Declared, LogLevel, Message, Raw, Response, Revision, RpcError, Session,
    Status, TASKS_EXTENSION, params_of, parse, parse_value,
};

/// Without a limit, one batch could load the server as much as a hundred callers do.
const BATCH_CALLS_AT_ONCE: usize = 16;
/// Clients take a slow first answer for a dead server, or for one of an older revision.
const GREETING_PATIENCE: std::time::Duration = std::time::Duration::from_millis(1500);

impl Server {
    /// Answers one message or one batch. `None` means that no response is due.
    pub(crate) async fn dispatch(&self, bytes: &[u8], peer: &Peer<'_>) -> Option<Response> {
        let Ok(text) = simdutf8::basic::from_utf8(bytes) else {
            return Some(Response::error(
                None,
                RpcError::parse("it is not valid UTF-8"),
            ));
        };
        let text = text.trim_start_matches('\u{feff}').trim_ascii_start();
        if text.starts_with('[') {
            let batch = Box::pin(self.dispatch_batch(text, peer)).await;
            return batch.unwrap_or_else(|error| Some(Response::error(None, error)));
        }
        self.dispatch_one(text, peer, UNCOUNTED_BYTES).await
    }

    async fn dispatch_batch(
        &self,
        text: &str,
        peer: &Peer<'_>,
    ) -> Result<Option<Response>, RpcError> {
        let messages: Vec<Raw> = parse(text).map_err(RpcError::parse)?;
        let limit = self.0.settings.max_batch;
        if !peer.revision()?.has_batches() {
            return Err(RpcError::invalid_request(
                "this revision has no batches; send each message by itself",
            ));
        }
        if !(1..=limit).contains(&messages.len()) {
            return Err(RpcError::invalid_request(format!(
                "a batch holds 1 to {limit} messages (MCP_MAX_BATCH)"
            )));
        }
        // Replies pile up until the last is ready, so even small ones are counted, and keep no spare room.
        let calls = messages.iter().map(async |message| {
            let mut response = self.dispatch_one(message, peer, 0).await?;
            response.body.shrink_to_fit();
            Some(response)
        });
        let responses: Vec<_> = stream::iter(calls)
            .buffered(BATCH_CALLS_AT_ONCE)
            .collect()
            .await;
        let size = responses
            .iter()
            .flatten()
            .map(|it| it.body.len() + 1)
            .sum::<usize>();
        let mut batch = Response::ok(Vec::with_capacity(size + 1));
        batch.hold = Some(self.0.budget().hold(size).into());
        for response in responses.into_iter().flatten() {
            batch
                .body
                .push(if batch.body.is_empty() { b'[' } else { b',' });
            batch.body.extend(response.body);
            batch.session = batch.session.or(response.session);
        }
        batch.body.push(b']');
        Ok((size > 0).then_some(batch))
    }

    async fn dispatch_one(
        &self,
        text: &str,
        peer: &Peer<'_>,
        uncounted: usize,
    ) -> Option<Response> {
        let message = match Message::read(text) {
            Ok(message) => message,
            // HTTP must answer with some status, but a notification gets no message.
            Err(rejection) if rejection.is_notification && peer.mirror.is_none() => return None,
            Err(rejection) => {
                return Some(Response::error(rejection.id.as_deref(), rejection.error));
            }
        };
        let (Some(id), Some(method)) = (message.id.as_deref(), message.method.as_deref()) else {
            let noticed = peer
                .revision()
                .map(|_| self.0.take_notice(&message, text, peer));
            return noticed.err().map(|error| Response::error(None, error));
        };
        let params = &message.params;
        let answered = match revision_of(method, params, peer) {
            Ok(revision) => {
                let request = Request {
                    id,
                    method,
                    params,
                    text,
                    revision,
                    peer,
                };
                let cancelled = || self.0.sessions.cancellation(request.canceller(), id);
                let answered = unless(self.answer(&request), cancelled).await;
                peer.outbox.was_cancelled.set(answered.is_none());
                answered?
            }
            Err(error) => Err(error),
        };
        let mut response = answered.unwrap_or_else(|error| Response::error(Some(id), error));
        if let Err(message) = self.0.count_reply(&mut response, uncounted) {
            response =
                Response::error(Some(id), RpcError::turned_away(Status::OVERLOADED, message));
        }
        Some(response)
    }

    async fn answer(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        let core = self.core();
        if core.catalog.is_filling() {
            Box::pin(core.wait_for_entries(request)).await;
        }
        // Rare methods are boxed, so that they do not enlarge the future of every call.
        match (request.method, request.revision.is_stateless()) {
            ("tools/call", _) => self.call_tool(request).await,
            ("tools/list", _) => core.list(request, List::Tools),
            ("prompts/list", _) => core.list(request, List::Prompts),
            ("resources/list", _) => core.list(request, List::Resources),
            ("resources/templates/list", _) => core.list(request, List::Templates),
            ("prompts/get", _) => Box::pin(self.get_prompt(request)).await,
            ("resources/read", _) => Box::pin(self.read_resource(request)).await,
            ("completion/complete", _) => Box::pin(self.complete(request)).await,
            ("server/discover", true) => Ok(core.discover(request)),
            ("subscriptions/listen", true) => Box::pin(core.listen(request)).await,
            ("tasks/get" | "tasks/update" | "tasks/cancel", true) => {
                Box::pin(core.serve_task(request)).await
            }
            ("initialize", false) => core.initialize(request),
            ("ping", false) => Ok(empty(request)),
            ("logging/setLevel", false) => core.set_log_level(request),
            ("resources/subscribe", false) => Box::pin(core.subscribe(request, true)).await,
            ("resources/unsubscribe", false) => Box::pin(core.subscribe(request, false)).await,
            (method, _) => Err(RpcError::unknown_method(method, request.revision)),
        }
    }
}

impl Core {
    /// Many clients read the lists only once, so they should not get them half full.
    async fn wait_for_entries(&self, request: &Request<'_>) {
        match request.method {
            "ping" => {}
            "tools/call" => {
                self.catalog
                    .wait_for_tool(request.params.name.as_deref().unwrap_or_default())
                    .await
            }
            "initialize" | "server/discover" => {
                _ = tokio::time::timeout(GREETING_PATIENCE, self.catalog.filled()).await
            }
            _ => self.catalog.filled().await,
        }
    }

    /// Notifications, and answers to our own requests.
    fn take_notice(&self, message: &Message<'_>, text: &str, peer: &Peer<'_>) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Cancelled<'a> {
            #[serde(borrow)]
            request_id: Raw<'a>,
        }
        let Some(client) = peer.client() else { return };
        match (message.method.as_deref(), message.id.as_deref()) {
            (Some("notifications/cancelled"), _) => {
                if let Ok(Cancelled { request_id }) = params_of(text)
                    && let Ok(request_id) = parse_value(&request_id)
                {
                    self.sessions
                        .deliver(client, Slot::Request(request_id), None);
                }
            }
            (None, Some(id)) => {
                let result = message
                    .result
                    .as_deref()
                    .and_then(|result| parse_value(result).ok());
                self.sessions
                    .deliver(client, Slot::Question(id.into()), result);
            }
            _ => {}
        }
    }

    fn list(&self, request: &Request<'_>, list: List) -> Result<Response, RpcError> {
        if request
            .params
            .cursor
            .as_deref()
            .is_some_and(|cursor| !cursor.is_empty())
        {
            return Err(RpcError::invalid_params(
                "Invalid cursor: every list is one page, so send none",
            ));
        }
        let snapshot = self.catalog.snapshot();
        let menu = snapshot.menu(list, &request.peer.requester.caller);
        Ok(self.respond(request, menu.json.len(), None, |out| {
            out.extend_from_slice(members_of(&menu.json));
            write_cache_hints(out, request);
        }))
    }

    fn introduction(&self, request: &Request<'_>, mut members: Value) -> String {
        members["capabilities"] = json!({
            "tools": { "listChanged": true },
            "prompts": { "listChanged": true },
            "resources": { "listChanged": true, "subscribe": true },
            "completions": {},
            "logging": {},
        });
        if !self.about.extensions.is_empty() {
            members["capabilities"]["extensions"] = json!(self.about.extensions);
        }
        if self.catalog.is_filling()
            || self
                .catalog
                .snapshot()
                .entries()
                .any(|it| it.foreign_page().is_some())
        {
            members["capabilities"]["extensions"][APPS_EXTENSION] = self
                .about
                .extensions
                .get(APPS_EXTENSION)
                .cloned()
                .unwrap_or(json!({}));
        }
        let has_jobs = self
            .catalog
            .snapshot()
            .entries()
            .any(|entry| entry.is_long_running);
        if has_jobs && request.revision.is_stateless() {
            members["capabilities"]["extensions"][TASKS_EXTENSION] = json!({});
        }
        let instructions = self.settings.instructions.clone().unwrap_or_else(|| {
            let own = self.about.instructions.as_deref();
            self.catalog
                .instructions(&self.about.name, own, &request.peer.requester.caller)
        });
        if !instructions.is_empty() {
            members["instructions"] = json!(instructions);
        }
        members.to_string()
    }

    fn discover(&self, request: &Request<'_>) -> Response {
        let result = self.introduction(
            request,
            json!({ "supportedVersions": self.about.revisions }),
        );
        self.respond(request, result.len(), None, |out| {
            out.extend_from_slice(members_of(result.as_bytes()));
            write_cache_hints(out, request);
        })
    }

    fn initialize(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Initialize<'a> {
            protocol_version: Option<String>,
            #[serde(borrow)]
            capabilities: Option<Raw<'a>>,
        }
        let asked: Initialize = params_of(request.text)?;
        let revision = (asked.protocol_version.as_deref().and_then(Revision::parse))
            .map_or(Revision::NEWEST_HANDSHAKE, |revision| {
                revision.min(Revision::NEWEST_HANDSHAKE)
            });
        let capabilities = asked.capabilities.and_then(|it| {
            Some(
                parse::<Declared>(&it)
                    .ok()?
                    .capabilities(self.about.extensions.keys()),
            )
        });
        let session = Session {
            id: random(),
            revision,
            capabilities: capabilities.unwrap_or_default(),
            menus: self.catalog.snapshot().hash(&request.peer.requester.caller),
        };
        let result = self.introduction(
            request,
            json!({
                "protocolVersion": revision.as_str(),
                "serverInfo": self.about.implementation(),
            }),
        );
        let response = self.respond(request, result.len(), None, |out| {
            out.extend(members_of(result.as_bytes()))
        });
        Ok(Response {
            session: Some(Box::new(session)),
            ..response
        })
    }

    fn set_log_level(&self, request: &Request<'_>) -> Result<Response, RpcError> {
        #[derive(Deserialize)]
        struct SetLevel {
            level: LogLevel,
        }
        let SetLevel { level } = params_of(request.text)?;
        if let Some(client) = request.peer.client() {
            self.sessions.set_log_level(client, level);
        }
        Ok(empty(request))
    }

    async fn subscribe(
        &self,
        request: &Request<'_>,
        is_wanted: bool,
    ) -> Result<Response, RpcError> {
        let uri = required(request.params.uri.as_deref(), "uri")?;
        if is_wanted && self.catalog.snapshot().resource_at(uri).is_none() {
            return Err(RpcError::resource_not_found(
                "Resource not found".into(),
                uri,
                request.revision,
            ));
        }
        if let Some(client) = request.peer.client() {
            self.sessions.set_subscribed(client, uri, is_wanted)?;
        }
        if is_wanted {
            self.tell_owner(uri, &request.peer.requester.caller).await;
        }
        Ok(empty(request))
    }
}

fn empty(request: &Request<'_>) -> Response {
    Response::result(request.id, 0, |_| {})
}
