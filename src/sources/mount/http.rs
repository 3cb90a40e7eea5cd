//! A server that speaks streamable HTTP.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response};
use tokio::runtime::Handle;
use tokio::task::{AbortHandle, JoinHandle};

use super::calls::Event;
use super::lines::{Line, Lines};
use super::link::{Link, MAX_MESSAGE_BYTES};
use super::lock;
use super::stdio::too_long;
use super::throttle::{LINE_COST, Throttle};
use crate::Error;
use crate::extend::{Budget, Lane};
use crate::sources::api::signed::Signed;

const SESSION: &str = "mcp-session-id";
const NOTICE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Remote {
    address: Arc<Signed>,
    runtime: Handle,
    /// The session and the revision that a handshake agreed on.
    agreed: Mutex<HeaderMap>,
}

impl Remote {
    pub fn new(address: Arc<Signed>) -> Arc<Self> {
        Arc::new(Self {
            address,
            runtime: Handle::current(),
            agreed: Mutex::default(),
        })
    }

    pub fn agree_on(&self, revision: &str) {
        if let Ok(revision) = HeaderValue::from_str(revision) {
            lock(&self.agreed).insert("mcp-protocol-version", revision);
        }
    }

    fn request(&self, method: Method) -> reqwest::Result<RequestBuilder> {
        let request = self
            .address
            .request(method)?
            .headers(lock(&self.agreed).clone());
        Ok(request.header(ACCEPT, "application/json, text/event-stream"))
    }

    async fn send(
        &self,
        message: String,
        headers: Vec<(String, String)>,
    ) -> reqwest::Result<Response> {
        let request = self
            .request(Method::POST)?
            .header(CONTENT_TYPE, "application/json")
            .body(message);
        headers
            .into_iter()
            .fold(request, |request, (name, value)| {
                request.header(name, value)
            })
            .send()
            .await
    }

    pub fn post_notice(self: &Arc<Self>, message: String) -> JoinHandle<()> {
        let remote = self.clone();
        self.runtime.spawn(async move {
            _ = tokio::time::timeout(NOTICE_TIMEOUT, remote.send(message, Vec::new())).await
        })
    }

    /// Sends the request `id`, and gives the link all that comes back.
    pub fn post(
        self: &Arc<Self>,
        link: Arc<Link>,
        id: u64,
        message: String,
        headers: Vec<(String, String)>,
        budget: Option<(Arc<Budget>, Instant)>,
    ) -> AbortHandle {
        let remote = self.clone();
        let exchange = async move {
            let what = match remote.send(message, headers).await {
                Err(error) if error.is_connect() => {
                    format!("cannot be reached, so nothing was done: {}", cause(error))
                }
                Err(error) => format!(
                    "broke off the call, which may have taken effect: {}",
                    cause(error)
                ),
                Ok(response)
                    if response.status() == 404 && lock(&remote.agreed).contains_key(SESSION) =>
                {
                    link.end("has forgotten our session".into());
                    link.finish(id, Event::Expired);
                    return;
                }
                Ok(response) => {
                    if let Some(session) = response
                        .headers()
                        .get(SESSION)
                        .filter(|_| !link.is_stateless())
                    {
                        lock(&remote.agreed)
                            .entry(SESSION)
                            .or_insert(session.clone());
                    }
                    remote.read(&link, response, Some(id), budget).await
                }
            };
            link.fail(id, &what);
        };
        self.runtime.spawn(exchange).abort_handle()
    }

    /// Follows a handshake server's own stream until it ends. Says whether the server has one.
    pub async fn follow(&self, link: &Link) -> bool {
        let Ok(request) = self.request(Method::GET) else {
            return false;
        };
        match request.send().await {
            Ok(response) if is_stream(&response) => _ = self.read(link, response, None, None).await,
            Ok(response)
                if response.status().is_client_error() || response.status().is_success() =>
            {
                return false;
            }
            _ => {}
        }
        true
    }

    pub async fn end_session(&self) {
        if lock(&self.agreed).contains_key(SESSION)
            && let Ok(request) = self.request(Method::DELETE)
        {
            let _ = request.timeout(Duration::from_secs(2)).send().await;
        }
    }

    /// Gives what to tell a call that the response has not answered.
    async fn read(
        &self,
        link: &Link,
        mut response: Response,
        call: Option<u64>,
        budget: Option<(Arc<Budget>, Instant)>,
    ) -> String {
        let status = response.status();
        match status.as_u16() {
            401 | 403 => {
                return format!(
                    "refused toolrack's credential ({status}); check `auth` in its table"
                );
            }
            300..=399 => {
                return format!(
                    "answered {status}; give the address that it redirects to as its `url`, which may differ by a final slash"
                );
            }
            _ => {}
        }
        let receive = |message: &[u8]| link.receive(&self.address.redact(message, false), call);
        let (is_stream, mut hold) = (
            is_stream(&response),
            budget.map(|(budget, deadline)| (budget.empty_hold(), deadline)),
        );
        let (mut message, mut lines, mut throttle) =
            (Vec::new(), Lines::new(MAX_MESSAGE_BYTES), Throttle::new());
        loop {
            let chunk = match response.chunk().await {
                Ok(Some(chunk)) => chunk,
                Ok(None) => break,
                Err(error) => {
                    return format!(
                        "broke off the call, which may have taken effect: {}",
                        cause(error)
                    );
                }
            };
            let mut cost = 0;
            if is_stream {
                lines.push(&chunk, |line| match line {
                    Line::Whole([]) if !message.is_empty() => {
                        cost += receive(&std::mem::take(&mut message))
                    }
                    Line::Whole(line) if let Some(data) = line.strip_prefix(b"data:") => {
                        message.extend_from_slice(data)
                    }
                    Line::Whole(line) | Line::TooLong(line) => cost += line.len() + LINE_COST,
                });
            } else {
                message.extend_from_slice(&chunk);
            }
            let held = message.len() + lines.held_bytes();
            if held > MAX_MESSAGE_BYTES || lines.is_skipping() {
                return too_long();
            }
            if let Some((hold, deadline)) = &mut hold
                && let Err(busy) = hold.cover(held, Lane::Work, *deadline).await
            {
                // Not `overloaded`, which would invite the caller to run it again.
                return format!(
                    "answered, but there is no room for the answer ({})",
                    Error::busy(busy)
                );
            }
            throttle.spend(cost).await;
        }
        if status.is_success() || memchr::memmem::find(&message, b"jsonrpc").is_some() {
            receive(&message);
        }
        if status.is_success() {
            return "ended its response without an answer; the call may have taken effect".into();
        }
        format!("answered {status}; check that its `url` is a streamable HTTP endpoint")
    }
}

fn is_stream(response: &Response) -> bool {
    let kind = response
        .headers()
        .get(CONTENT_TYPE)
        .map(HeaderValue::as_bytes)
        .unwrap_or_default();
    response.status().is_success() && kind.to_ascii_lowercase().starts_with(b"text/event-stream")
}

/// Without the URL, which may hold a credential.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let deepest =
        std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source()).last();
    deepest.map(ToString::to_string).unwrap_or_default()
}
