//! Holds the public port, and passes each request to the newest server.
//!
//! Handing the socket itself from server to server would be less code, but a stopping server
//! drops connections that it has just accepted, and it takes its notification streams with it,
//! which clients of 2026-07-28 do not open again.

use std::io;
use std::net::TcpListener;
use std::sync::{Arc, Weak};
use std::time::Duration;

use actix_web::http::{StatusCode, header};
use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, future, stream};
use reqwest::header::{HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::timeout;

use super::backend::Backend;
use crate::Settings;
use crate::cli::Result;

/// How long a request waits while no server is running.
const PATIENCE: Duration = Duration::from_secs(50);
/// These describe one connection, not the message.
const HOP_HEADERS: [&str; 6] = [
    "connection",
    "keep-alive",
    "transfer-encoding",
    "content-length",
    "expect",
    "upgrade",
];

#[derive(Default, Clone)]
pub(super) struct Backends {
    pub(super) current: Option<Arc<Backend>>,
    /// Older servers that still have calls in flight.
    pub(super) retiring: Vec<Weak<Backend>>,
    pub(super) is_closing: bool,
}

#[derive(Clone)]
struct Relay {
    backends: watch::Receiver<Backends>,
    client: reqwest::Client,
    max_request_bytes: usize,
    request_timeout: Duration,
}

/// Starts relaying. Requests wait until there is a server.
pub(super) fn start(
    sockets: Vec<TcpListener>,
    backends: watch::Receiver<Backends>,
    settings: &Settings,
) -> Result<actix_web::dev::Server> {
    let client = reqwest::Client::builder();
    // The relay speaks only plain HTTP, so it needs none of the system's certificates.
    #[cfg(feature = "_https")]
    let client = {
        crate::http_client::provide_tls();
        client.tls_certs_only([])
    };
    let client = client
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        // Connections are not reused, so the server cannot close one just as a request is sent on
        // it.
        .pool_max_idle_per_host(0)
        .build()?;
    let relay = web::Data::new(Relay {
        backends,
        client,
        max_request_bytes: settings.server.max_request_bytes,
        request_timeout: Duration::from_millis(settings.http.request_timeout_ms),
    });
    let mut server = HttpServer::new(move || {
        App::new()
            .app_data(relay.clone())
            .default_service(web::to(answer))
    })
    .workers(1)
    .disable_signals()
    .tcp_nodelay(true)
    .keep_alive(Duration::from_secs(75))
    // A client that leaves cancels its call, as it does without the relay.
    .h1_allow_half_closed(false);
    for socket in sockets {
        server = server.listen(socket)?;
    }
    Ok(server.run())
}

async fn answer(head: HttpRequest, payload: web::Payload, relay: web::Data<Relay>) -> HttpResponse {
    Relay::clone(&relay)
        .pass_on(head, payload)
        .await
        .unwrap_or_else(|error| {
            let message =
                format!("The server did not answer; see the terminal that runs `dev`. {error}");
            HttpResponse::BadGateway().json(json!({ "error": "unavailable", "message": message }))
        })
}

impl Relay {
    async fn read_body(&self, mut payload: web::Payload) -> Result<Bytes> {
        // Reading just past the limit is enough for the server to refuse the body with its own
        // error.
        let mut body = BytesMut::new();
        while body.len() <= self.max_request_bytes
            && let Some(chunk) = payload.next().await
        {
            body.extend_from_slice(&chunk?);
        }
        Ok(body.freeze())
    }

    async fn pass_on(mut self, head: HttpRequest, payload: web::Payload) -> Result<HttpResponse> {
        let body = timeout(self.request_timeout, self.read_body(payload)).await??;
        let request = Request { head, body };
        let backend = timeout(PATIENCE, self.newest()).await??;
        let retiring: Vec<_> = self
            .backends
            .borrow()
            .retiring
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        if !retiring.is_empty() && request.concerns_a_call_in_flight() {
            let copies = retiring.iter().map(|old| self.send(&request, old));
            future::join_all(copies).await;
        }
        drop(retiring);

        let response = self.send(&request, &backend).await?;
        let mut reply = HttpResponse::build(StatusCode::from_u16(response.status().as_u16())?);
        for (name, value) in response.headers() {
            if !HOP_HEADERS.contains(&name.as_str()) {
                reply.append_header((name.as_str(), value.as_bytes()));
            }
        }
        if !is_event_stream(&response) {
            return Ok(reply.body(response.bytes().await?));
        }
        let events = Events {
            lasting: request.opens_a_lasting_stream(),
            relay: self,
            request,
            backend,
            response,
            unfinished: BytesMut::new(),
        };
        Ok(reply.streaming(stream::unfold(events, |mut events| async {
            Some((io::Result::Ok(events.next().await?), events))
        })))
    }

    async fn newest(&mut self) -> Result<Arc<Backend>> {
        let backends = self
            .backends
            .wait_for(|backends| backends.current.is_some() || backends.is_closing)
            .await?;
        Ok(backends.current.clone().ok_or("no server is running")?)
    }

    async fn send(&self, request: &Request, backend: &Backend) -> Result<reqwest::Response> {
        let Request { head, body } = request;
        let mut url = url::Url::parse(&format!("http://{}", backend.address))?;
        url.set_path(head.path());
        url.set_query(head.uri().query());
        let mut outgoing = self.client.request(head.method().as_str().parse()?, url);
        // `Host` and `Origin` go through unchanged, for the server's own checks.
        for (name, value) in head.headers() {
            if !HOP_HEADERS.contains(&name.as_str()) {
                let name = HeaderName::from_bytes(name.as_ref())?;
                outgoing = outgoing.header(name, HeaderValue::from_bytes(value.as_bytes())?);
            }
        }
        Ok(outgoing.body(body.clone()).send().await?)
    }
}

fn is_event_stream(response: &reqwest::Response) -> bool {
    let media_type = response.headers().get(header::CONTENT_TYPE.as_str());
    media_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
}

struct Request {
    head: HttpRequest,
    body: Bytes,
}

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _version: serde::de::IgnoredAny,
    method: Option<String>,
}

impl Request {
    fn message(&self) -> Option<Message> {
        // A tool's arguments can look like a message, and must never be sent twice.
        let for_a_tool = self.head.path().contains("/invoke/");
        serde_json::from_slice(&self.body)
            .ok()
            .filter(|_| !for_a_tool)
    }

    /// Whether this is a cancellation or a response to a tool's request. Only the server that runs
    /// the call recognises it, and the others ignore it.
    fn concerns_a_call_in_flight(&self) -> bool {
        self.message().is_some_and(|message| {
            matches!(
                message.method.as_deref(),
                None | Some("notifications/cancelled")
            )
        })
    }

    fn opens_a_lasting_stream(&self) -> bool {
        let method = self.message().and_then(|message| message.method);
        self.head.method() == "GET" || method.as_deref() == Some("subscriptions/listen")
    }
}

/// An event stream. A long-lived one reconnects to each new server, which then notifies the client
/// that its lists have changed.
struct Events {
    relay: Relay,
    request: Request,
    lasting: bool,
    backend: Arc<Backend>,
    response: reqwest::Response,
    unfinished: BytesMut,
}

impl Events {
    async fn next(&mut self) -> Option<Bytes> {
        if !self.lasting {
            return self.response.chunk().await.ok()?;
        }
        loop {
            let serving = Arc::as_ptr(&self.backend);
            let replaced =
                |backends: &Backends| backends.current.as_ref().map(Arc::as_ptr) != Some(serving);
            tokio::select! {
                // After an error, the server has crashed: wait for the next.
                Ok(event) = next_event(&mut self.response, &mut self.unfinished) => return event,
                found = self.relay.backends.wait_for(replaced) => drop(found.ok()?),
            }
            self.backend = self.relay.newest().await.ok()?;
            let response = self.relay.send(&self.request, &self.backend).await;
            self.response = response.ok().filter(is_event_stream)?;
            self.unfinished.clear();
            if self.request.head.method() != "GET" {
                // Skip the new server's acknowledgement, since the client has already received one.
                while !is_message(
                    &next_event(&mut self.response, &mut self.unfinished)
                        .await
                        .ok()??,
                ) {}
            }
        }
    }
}

fn is_message(event: &[u8]) -> bool {
    event.contains(&b'{')
}

/// Returns only whole events, so that the stream can switch servers between any two.
async fn next_event(
    response: &mut reqwest::Response,
    unfinished: &mut BytesMut,
) -> reqwest::Result<Option<Bytes>> {
    loop {
        if let Some(end) = unfinished.windows(2).position(|pair| pair == b"\n\n") {
            return Ok(Some(unfinished.split_to(end + 2).freeze()));
        }
        match response.chunk().await? {
            Some(chunk) => unfinished.extend_from_slice(&chunk),
            None => return Ok(None),
        }
    }
}
