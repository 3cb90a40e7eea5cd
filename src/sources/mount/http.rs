//! A server that speaks streamable HTTP.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Response};
use tokio::runtime::Handle;
use tokio::task::{AbortHandle, JoinHandle};

use super::inbox::Event;
use super::lines::{Line, Lines};
use super::link::{Link, MAX_MESSAGE_BYTES, Request, too_long};
use super::lock;
use super::throttle::{LINE_COST, Throttle};
use crate::extend::{Budget, Lane};
use crate::sources::api::signed::{Fetched, Signed};
use crate::{Caller, Error, Result};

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

    /// `caller` is `None` for a request of toolrack's own. The outer error is that of a credential.
    async fn send(
        &self,
        method: Method,
        message: String,
        headers: &[(String, String)],
        caller: Option<&Caller>,
    ) -> Result<(reqwest::Result<Response>, Fetched)> {
        let (mut fetched, message, mut may_renew) = (
            self.address.fetch(caller).await?,
            bytes::Bytes::from(message),
            true,
        );
        loop {
            let mut request = self
                .address
                .request(method.clone(), &fetched)?
                .headers(lock(&self.agreed).clone());
            if method == Method::POST {
                request = request
                    .header(CONTENT_TYPE, "application/json")
                    .body(message.clone());
            }
            let request = headers.iter().fold(request, |request, (name, value)| {
                request.header(name, value)
            });
            let response = request
                .header(ACCEPT, "application/json, text/event-stream")
                .send()
                .await;
            // A 401 says that the call has not run.
            let renews = std::mem::take(&mut may_renew)
                && response.as_ref().is_ok_and(|it| it.status() == 401);
            match if renews {
                self.address.renew(caller, &fetched).await?
            } else {
                None
            } {
                Some(fresh) => fetched = fresh,
                None => return Ok((response, fetched)),
            }
        }
    }

    pub fn post_notice(
        self: &Arc<Self>,
        message: String,
        caller: Option<Caller>,
    ) -> JoinHandle<()> {
        let remote = self.clone();
        self.runtime.spawn(async move {
            _ = tokio::time::timeout(
                NOTICE_TIMEOUT,
                remote.send(Method::POST, message, &[], caller.as_ref()),
            )
            .await
        })
    }

    /// Sends the request `id`, and gives the link all that comes back.
    pub fn post(
        self: &Arc<Self>,
        link: Arc<Link>,
        id: u64,
        message: String,
        request: Request<'_>,
    ) -> AbortHandle {
        let (
            remote,
            Request {
                headers,
                budget,
                caller,
                ..
            },
        ) = (self.clone(), request);
        let exchange = async move {
            let what = match remote
                .send(Method::POST, message, &headers, caller.as_ref())
                .await
            {
                Err(error) => {
                    link.finish(id, Event::Failed(error));
                    return;
                }
                Ok((Err(error), _)) if error.is_connect() => {
                    format!("cannot be reached, so nothing was done: {}", cause(error))
                }
                Ok((Err(error), _)) => format!(
                    "broke off the call, which may have taken effect: {}",
                    cause(error)
                ),
                Ok((Ok(response), _))
                    if response.status() == 404 && lock(&remote.agreed).contains_key(SESSION) =>
                {
                    return expire(&link, id);
                }
                Ok((Ok(response), fetched)) => {
                    if let Some(session) = response
                        .headers()
                        .get(SESSION)
                        .filter(|_| !link.is_stateless())
                    {
                        lock(&remote.agreed)
                            .entry(SESSION)
                            .or_insert(session.clone());
                    }
                    remote
                        .read(&link, (response, fetched), Some(id), budget)
                        .await
                }
            };
            link.fail(id, &what);
        };
        self.runtime.spawn(exchange).abort_handle()
    }

    /// Follows a handshake server's own stream until it ends. Says whether the server may have one.
    pub async fn follow(&self, link: &Link) -> bool {
        let Ok((Ok(response), fetched)) = self.send(Method::GET, String::new(), &[], None).await
        else {
            return true;
        };
        let may_have_one = is_stream(&response) || response.status().is_server_error();
        if is_stream(&response) {
            self.read(link, (response, fetched), None, None).await;
        }
        may_have_one
    }

    pub async fn end_session(&self) {
        if lock(&self.agreed).contains_key(SESSION) {
            let _ = tokio::time::timeout(
                NOTICE_TIMEOUT,
                self.send(Method::DELETE, String::new(), &[], None),
            )
            .await;
        }
    }

    /// Gives what to tell a call that the response has not answered.
    async fn read(
        &self,
        link: &Link,
        (mut response, fetched): (Response, Fetched),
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
        let receive = |message: &[u8]| link.receive(&self.address.redact(message, &fetched), call);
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
        // Many servers say so with a 400, where the specification has a 404.
        if let Some(id) = call.filter(|_| status == 400 && lock(&self.agreed).contains_key(SESSION))
            && memchr::memmem::find(&message.to_ascii_lowercase(), b"session id").is_some()
        {
            expire(link, id);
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

fn expire(link: &Link, id: u64) {
    link.end("has forgotten our session".into());
    link.finish(id, Event::Expired);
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
