//! One connection to a server: sending requests, and routing what comes back.

use std::fmt::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;

use super::calls::{Calls, Origin};
use super::http::Remote;
use super::inbox::{Event, Inbox, Question};
use super::lock;
use super::stdio::Pipe;
use super::throttle::LINE_COST;
use crate::extend::Budget;
use crate::extend::relay::{
    APP_MIME_TYPE, APPS_EXTENSION, Raw, Text, error_of, header_value, parse, parse_value,
    push_member,
};
use crate::{Caller, Error, Result};

pub(super) const STATELESS: &str = "2026-07-28";
pub(super) const MAX_MESSAGE_BYTES: usize = 32 << 20;
pub(super) const TIME_TO_CATCH_UP: Duration = Duration::from_secs(1);
const UNTRACEABLE: &str = "toolrack cannot tell which of its callers this question is for, so it asked nobody; try the call again, after a minute if another was cancelled";

pub(super) enum Wire {
    Pipe(Pipe),
    Http(Arc<Remote>),
}

pub(super) struct Link {
    /// The mount's, for messages.
    pub name: String,
    pub wire: Wire,
    pub is_stateless: AtomicBool,
    pub menu_changed: Notify,
    menu_changes: AtomicU64,
    /// How many of those changes our own lists show.
    pub menu_served: watch::Sender<u64>,
    pub acknowledged: Notify,
    resource_changed: Arc<dyn Fn(&str) + Send + Sync>,
    calls: Mutex<Calls>,
    /// Why it has ended.
    ended: watch::Sender<Option<String>>,
}

#[derive(Default)]
pub(super) struct Request<'a> {
    pub method: &'a str,
    /// Each key with its value as JSON text.
    pub params: &'a [(&'a str, &'a str)],
    /// The members of `_meta`.
    pub meta: String,
    /// What the client can do, if not what toolrack itself says.
    pub capabilities: Option<String>,
    pub wants_progress: bool,
    /// The name or URI that it is about.
    pub subject: Option<&'a str>,
    pub headers: Vec<(String, String)>,
    pub origin: Option<Origin>,
    /// Whose credentials go with it over HTTP.
    pub caller: Option<Caller>,
    /// The memory that its answer counts against, and how long it may wait for some.
    pub budget: Option<(Arc<Budget>, Instant)>,
}

/// A request that has been sent. Dropping it before its end cancels it.
pub(super) struct Call {
    pub link: Arc<Link>,
    pub inbox: Arc<Inbox>,
    id: u64,
    reader: Option<AbortHandle>,
    may_cancel: bool,
    caller: Option<Caller>,
    /// The id of a question of the server's that is still open.
    pub unanswered: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Incoming<'a> {
    id: Option<Raw<'a>>,
    method: Option<Text<'a>>,
    params: Option<Raw<'a>>,
    result: Option<Raw<'a>>,
    error: Option<Raw<'a>>,
}

/// What toolrack says that it can do, where one answer must do for all callers. It has no roots, since
/// one caller's would become those of all.
pub(super) fn shared_capabilities() -> Value {
    json!({ "elicitation": {}, "sampling": {}, "extensions": { APPS_EXTENSION: { "mimeTypes": [APP_MIME_TYPE] } } })
}

pub(super) const CLIENT_INFO: &str = concat!(
    r#"{"name":"toolrack","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""}"#
);

impl Link {
    pub fn new(
        name: &str,
        wire: Wire,
        resource_changed: Arc<dyn Fn(&str) + Send + Sync>,
    ) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            wire,
            is_stateless: false.into(),
            menu_changed: Notify::new(),
            menu_changes: 0.into(),
            menu_served: watch::Sender::new(0),
            acknowledged: Notify::new(),
            resource_changed,
            calls: Mutex::default(),
            ended: watch::Sender::new(None),
        })
    }

    pub fn is_stateless(&self) -> bool {
        self.is_stateless.load(Relaxed)
    }

    pub fn menu_changes(&self) -> u64 {
        self.menu_changes.load(Relaxed)
    }

    /// A result may name a resource or a tool that its call has just made, so it waits for our lists.
    pub async fn catch_up(&self) {
        let changes = self.menu_changes();
        if changes > *self.menu_served.borrow() {
            let caught_up = async {
                _ = self
                    .menu_served
                    .subscribe()
                    .wait_for(|served| *served >= changes)
                    .await
            };
            let _ = Box::pin(tokio::time::timeout(TIME_TO_CATCH_UP, caught_up)).await;
        }
    }

    pub fn send(self: &Arc<Self>, mut request: Request<'_>) -> Call {
        let (id, inbox) = lock(&self.calls).open(request.origin.take());
        let message = self.message(id, &mut request);
        let may_cancel = !matches!(request.method, "initialize" | "server/discover");
        let (mut reader, caller) = (None, request.caller.clone());
        match &self.wire {
            Wire::Pipe(_) if self.has_ended() => self.fail(
                id,
                "has stopped, so nothing was done. It is being started again",
            ),
            Wire::Pipe(pipe) if pipe.is_full() => {
                self.fail(id, "is not reading its calls, so nothing was done")
            }
            Wire::Pipe(pipe) => pipe.write(&message),
            Wire::Http(remote) => {
                if self.is_stateless() {
                    request
                        .headers
                        .push(("Mcp-Method".into(), request.method.into()));
                    request
                        .headers
                        .push(("MCP-Protocol-Version".into(), STATELESS.into()));
                    request.headers.extend(
                        request
                            .subject
                            .map(|it| ("Mcp-Name".into(), header_value(it))),
                    );
                }
                reader = Some(remote.post(self.clone(), id, message, request));
            }
        }
        Call {
            link: self.clone(),
            inbox,
            id,
            reader,
            may_cancel,
            caller,
            unanswered: None,
        }
    }

    fn message(&self, id: u64, request: &mut Request<'_>) -> String {
        let meta = &mut request.meta;
        if request.wants_progress {
            push_member(meta, "progressToken", &id.to_string());
        }
        if self.is_stateless() {
            let capabilities = request
                .capabilities
                .take()
                .unwrap_or_else(|| shared_capabilities().to_string());
            push_member(
                meta,
                "io.modelcontextprotocol/protocolVersion",
                &format!(r#""{STATELESS}""#),
            );
            push_member(
                meta,
                "io.modelcontextprotocol/clientCapabilities",
                &capabilities,
            );
            push_member(meta, "io.modelcontextprotocol/clientInfo", CLIENT_INFO);
        }
        let size: usize = request.params.iter().map(|(_, value)| value.len()).sum();
        let mut message = String::with_capacity(size + meta.len() + 160);
        let _ = write!(
            message,
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{}","params":{{"#,
            request.method
        );
        request
            .params
            .iter()
            .for_each(|(key, value)| push_member(&mut message, key, value));
        if !meta.is_empty() {
            push_member(&mut message, "_meta", &format!("{{{meta}}}"));
        }
        message + "}}"
    }

    /// A request of our own.
    pub async fn request(self: &Arc<Self>, method: &str, params: &[(&str, &str)]) -> Result<Value> {
        self.send(Request {
            method,
            params,
            ..Request::default()
        })
        .result()
        .await
    }

    /// Sends a message that gets no answer, and waits until the server has it.
    pub async fn deliver(&self, message: String) {
        match &self.wire {
            Wire::Pipe(pipe) => pipe.write(&message),
            Wire::Http(remote) => _ = remote.post_notice(message, None).await,
        }
    }

    fn tell(&self, message: String, caller: Option<&Caller>) {
        match &self.wire {
            Wire::Pipe(pipe) => pipe.write(&message),
            Wire::Http(remote) => drop(remote.post_notice(message, caller.cloned())),
        }
    }

    /// Answers the server's request `id` with a result or an error.
    fn answer(&self, id: &str, answer: Result<&Value, &str>) {
        self.answer_as(None, id, answer);
    }

    fn answer_as(&self, caller: Option<&Caller>, id: &str, answer: Result<&Value, &str>) {
        let (key, value) = match answer {
            Ok(result) => ("result", result.to_string()),
            Err(message) => (
                "error",
                json!({ "code": -32603, "message": message }).to_string(),
            ),
        };
        let mut message = r#"{"jsonrpc":"2.0""#.to_owned();
        push_member(&mut message, "id", id);
        push_member(&mut message, key, &value);
        // A server that asks without reading must not fill our memory.
        if !matches!(&self.wire, Wire::Pipe(pipe) if pipe.is_full()) {
            self.tell(message + "}", caller);
        }
    }

    fn with_calls<T>(&self, change: impl FnOnce(&mut Calls) -> T) -> T {
        let mut calls = lock(&self.calls);
        let (outcome, refused) = (change(&mut calls), std::mem::take(&mut calls.refused));
        drop(calls);
        refused
            .iter()
            .for_each(|id| self.answer(id, Err(UNTRACEABLE)));
        outcome
    }

    /// Says whether the call was waiting.
    pub fn finish(&self, id: u64, end: Event) -> bool {
        self.with_calls(|calls| calls.finish(id, end))
    }

    /// `what` goes on from "The MCP server".
    pub fn fail(&self, id: u64, what: &str) {
        self.finish(id, Event::Failed(failure(&self.name, what)));
    }

    /// Takes one message. `stream` is the call on whose HTTP response it came. Gives its cost to a
    /// [`Throttle`](super::throttle::Throttle), which is nothing for an answer.
    pub fn receive(&self, bytes: &[u8], stream: Option<u64>) -> usize {
        let cost = bytes.len() + LINE_COST;
        let text = simdutf8::basic::from_utf8(bytes)
            .unwrap_or_default()
            .trim_start_matches('\u{feff}')
            .trim_ascii_start();
        let Some(message) = text
            .starts_with('{')
            .then(|| parse::<Incoming>(text).ok())
            .flatten()
        else {
            tracing::debug!("mcp.{}: not a message: {text:.200}", self.name);
            return cost;
        };
        let params = message.params.as_deref().unwrap_or("{}");
        match (message.method.as_deref(), message.id.as_deref()) {
            (None, id) => {
                let end = match (message.result, message.error) {
                    (_, Some(error)) => Event::Error(error.to_string()),
                    (result, None) => Event::Result(result.as_deref().unwrap_or("null").to_owned()),
                };
                let id = stream.or_else(|| id?.trim_matches('"').parse().ok());
                return if id.is_some_and(|id| self.finish(id, end)) {
                    0
                } else {
                    cost
                };
            }
            (Some("ping"), Some(id)) => self.answer(id, Ok(&json!({}))),
            (Some(method @ ("elicitation/create" | "sampling/createMessage")), Some(id)) => {
                let question = Question {
                    id: id.into(),
                    method: method.into(),
                    params: params.into(),
                };
                self.with_calls(|calls| match stream {
                    Some(call) => calls.ask(call, question),
                    None => calls.ask_whoever(question),
                });
            }
            (Some(_), Some(id)) => self.answer(id, Err("toolrack does not pass this request on")),
            (Some(method), None) => {
                self.notice(method, params, stream);
                return cost;
            }
        }
        // Over HTTP each answer to the server is a request of its own.
        cost + 64 * LINE_COST
    }

    fn notice(&self, method: &str, params: &str, stream: Option<u64>) {
        let param = |key: &str| {
            parse_value(params)
                .ok()
                .and_then(|it| it.get(key).cloned())
                .unwrap_or_default()
        };
        match method.strip_prefix("notifications/").unwrap_or_default() {
            "progress" => {
                if let Some(id) = param("progressToken").as_u64() {
                    lock(&self.calls).tell(id, Event::Progress(params.into()));
                }
            }
            "message" => {
                let calls = lock(&self.calls);
                if !stream
                    .or_else(|| calls.sole())
                    .is_some_and(|id| calls.tell(id, Event::Log(params.into())))
                {
                    tracing::debug!("mcp.{}: {params:.1000}", self.name);
                }
            }
            "cancelled" => lock(&self.calls).withdraw(&param("requestId").to_string()),
            "resources/updated" => param("uri")
                .as_str()
                .into_iter()
                .for_each(&*self.resource_changed),
            "subscriptions/acknowledged" => self.acknowledged.notify_waiters(),
            other if other.ends_with("/list_changed") => {
                self.menu_changes.fetch_add(1, Relaxed);
                self.menu_changed.notify_one();
            }
            _ => {}
        }
    }

    /// `reason` goes on from "it". Calls over HTTP have connections of their own, and go on.
    pub fn end(&self, reason: String) {
        self.ended
            .send_if_modified(|ended| ended.is_none() && ended.replace(reason).is_none());
        if let Wire::Pipe(_) = self.wire {
            let what =
                "stopped during the call, which may have taken effect. It is being started again";
            lock(&self.calls).fail_all(|| failure(&self.name, what));
        }
    }

    pub fn has_ended(&self) -> bool {
        self.ended.borrow().is_some()
    }

    pub async fn until_ended(&self) -> String {
        let mut ended = self.ended.subscribe();
        let reason = ended.wait_for(Option::is_some).await;
        reason.ok().and_then(|it| it.clone()).unwrap_or_default()
    }
}

pub(super) fn too_long() -> String {
    format!(
        "gave an answer of over {} MB; ask it for less",
        MAX_MESSAGE_BYTES >> 20
    )
}

pub(super) fn failure(name: &str, what: &str) -> Error {
    Error::upstream(format!("The MCP server `{name}` {what}."))
}

impl Call {
    pub fn answer(&self, question: &str, answer: Result<&Value, &str>) {
        self.link.answer_as(self.caller.as_ref(), question, answer);
    }

    /// The end of a request of our own.
    pub async fn result(&self) -> Result<Value> {
        loop {
            match self.inbox.next().await {
                Event::Result(text) => return Ok(parse_value(&text)?),
                Event::Error(text) => return Err(error_of(&text)),
                Event::Failed(error) => return Err(error),
                Event::Expired => {
                    return Err(failure(&self.link.name, "has forgotten our session"));
                }
                Event::Question(question) => self
                    .link
                    .answer(&question.id, Err("there is no caller to ask")),
                Event::Progress(_) | Event::Log(_) => {}
            }
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let was_open = self.link.with_calls(|calls| calls.cancel(self.id));
        let hangs_up = self.reader.is_some() && self.link.is_stateless();
        if was_open && self.may_cancel && !hangs_up {
            self.link.tell(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": self.id } }).to_string(), self.caller.as_ref());
        }
        let unread = std::iter::from_fn(|| self.inbox.take()).filter_map(|event| match event {
            Event::Question(question) => Some(question.id),
            _ => None,
        });
        for id in unread.chain(self.unanswered.take()) {
            self.answer(&id, Err("the caller gave no answer"));
        }
        // A response that has given its answer is read to its end, so that the connection is reused.
        if let Some(reader) = self.reader.as_ref().filter(|_| was_open) {
            reader.abort();
        }
    }
}
