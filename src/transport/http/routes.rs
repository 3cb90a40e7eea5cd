//! Routes each HTTP request to its handler.

use std::rc::Rc;
use std::time::Instant;

use actix_web::dev::{Payload, ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, HeaderValue};
use actix_web::http::{ConnectionType, Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse};

use super::connection::Gate;
use super::exchanges::{open_stream, post_invoke, post_mcp};
use super::headers::{Headers, path_of};
use super::reply::{failure, json, set_header, typed};
use super::{Site, Worker, body, guard, openapi, playground};
use crate::catalog::List;
use crate::error::Error;
use crate::handler::Caller;
use crate::server::failure_json;

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Mcp,
    Invoke,
    Health,
    Ready,
    Metrics,
    OpenApi,
    Other,
}

impl Route {
    fn of(path: &str, mcp_path: &str) -> Self {
        match path.strip_suffix('/').unwrap_or(path) {
            path if path == mcp_path || path.is_empty() => Self::Mcp,
            path if path.starts_with("/invoke/") => Self::Invoke,
            "/health" => Self::Health,
            "/ready" => Self::Ready,
            "/metrics" => Self::Metrics,
            "/openapi.json" => Self::OpenApi,
            _ => Self::Other,
        }
    }

    fn methods(self) -> &'static str {
        match self {
            Self::Mcp => "GET, HEAD, POST",
            Self::Invoke => "POST",
            _ => "GET, HEAD",
        }
    }
}

pub(super) async fn serve(
    site: Rc<Worker>,
    request: ServiceRequest,
) -> actix_web::Result<ServiceResponse> {
    let (request, mut payload) = request.into_parts();
    let headers = Headers::of(&request);
    let mut response = match site.guard.check(&request, &headers) {
        Ok(is_cross_origin) => {
            let mut response = answer(&site, &request, &headers, &mut payload).await;
            if is_cross_origin {
                guard::grant_cors(&request, &mut response);
            }
            response
        }
        Err(refusal) => site.to_http(refusal),
    };
    // Closing the connection makes the client send its next request to a server that is not
    // stopping.
    if site.server.core().is_closing() {
        response
            .head_mut()
            .set_connection_type(ConnectionType::Close);
    }
    let response = body::close_if_unread(response, payload, &headers);
    if let Some(gate) = request.conn_data::<Rc<Gate>>() {
        gate.answered();
    }
    Ok(ServiceResponse::new(request, response))
}

async fn answer(
    site: &Rc<Worker>,
    request: &HttpRequest,
    headers: &Headers<'_>,
    payload: &mut Payload,
) -> HttpResponse {
    let route = Route::of(path_of(request), &site.mcp_path);
    let is_call = matches!(route, Route::Mcp | Route::Invoke) && request.method() == Method::POST;
    if !is_call && let Some(response) = answer_openly(site, request, headers, route) {
        return response;
    }
    let caller = match site.auth.caller(headers.authorization).await {
        Ok(caller) => caller,
        Err(denial) => return site.deny(denial),
    };
    if is_call {
        let body = match site.read_body(payload, headers).await {
            Ok(body) => body,
            Err(failure) => return site.to_http(failure),
        };
        let requester = headers.requester(caller, request);
        match route {
            Route::Mcp => post_mcp(site, request, headers, body, requester).await,
            _ => post_invoke(site, request, headers.takes_stream, body, requester).await,
        }
    } else if route == Route::Mcp && request.method() == Method::GET && headers.takes_stream {
        Box::pin(open_stream(site, request, headers, caller)).await
    } else if route == Route::OpenApi {
        Box::pin(site.server.catalog().filled()).await;
        let document = Box::pin(openapi_document(site, &caller)).await;
        document.unwrap_or_else(|error| site.to_http(failure_json(&error)))
    } else {
        if route != Route::Metrics {
            Box::pin(site.server.catalog().filled()).await;
        }
        describe(site, headers, route, &caller)
    }
}

/// The documents about the server.
fn describe(site: &Site, headers: &Headers<'_>, route: Route, caller: &Caller) -> HttpResponse {
    match (route, site.metrics) {
        (Route::Metrics, Some(page)) => typed(
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
            page(&site.server, caller),
        ),
        (Route::Metrics, None) => {
            let message = "This server was built without toolrack's `metrics` feature.";
            site.to_http(failure(404, "not_found", message))
        }
        _ => menu(site, headers, caller),
    }
}

/// Built on another thread, since the tool list of a large API takes megabytes.
async fn openapi_document(site: &Site, caller: &Caller) -> crate::Result<HttpResponse> {
    let core = site.server.core();
    let turn = core
        .budget()
        .turn(Instant::now() + site.request_timeout)
        .await;
    let turn = turn.map_err(Error::busy)?;
    let menu = core
        .catalog
        .snapshot()
        .menu(List::Tools, caller)
        .json
        .clone();
    let (about, needs_token) = (core.about.clone(), site.auth.is_on());
    let make = move || {
        let _turn = turn;
        let menu = serde_json::from_slice(&menu).unwrap_or_default();
        openapi::document(&about.name, &about.version, &menu, needs_token).to_string()
    };
    let document = tokio::task::spawn_blocking(make).await?;
    let hold = core
        .budget()
        .hold_reply(document.len())
        .map_err(Error::busy)?;
    Ok(json(body::kept_with(document, hold)))
}

/// Answers the routes that need no token because they neither list nor run anything.
fn answer_openly(
    site: &Site,
    request: &HttpRequest,
    headers: &Headers<'_>,
    route: Route,
) -> Option<HttpResponse> {
    let (method, path) = (request.method(), path_of(request));
    let is_read = matches!(*method, Method::GET | Method::HEAD);
    let wants_page = is_read && !headers.takes_json && !headers.takes_stream;
    // The page's links are relative, so under a prefix it must be loaded from below that prefix.
    if wants_page && path.is_empty() && !site.mcp_path.is_empty() {
        let below = format!(
            "./{}/",
            request.path().rsplit('/').next().unwrap_or_default()
        );
        return Some(
            HttpResponse::TemporaryRedirect()
                .insert_header((header::LOCATION, below))
                .finish(),
        );
    }
    if let Some(mut asset) = wants_page.then(|| playground::asset(path)).flatten() {
        asset
            .headers_mut()
            .append(header::VARY, HeaderValue::from_static("Accept"));
        return Some(asset);
    }
    Some(match (route, method) {
        (Route::Other, _) if let Some(metadata) = site.auth.metadata_at(path) => metadata,
        (Route::Other, _) => {
            let mcp = if site.mcp_path.is_empty() {
                "/"
            } else {
                &site.mcp_path
            };
            let message = format!(
                "No such route. MCP and the menu are at {mcp}; tools run at POST /invoke/<tool>."
            );
            site.to_http(failure(404, "not_found", &message))
        }
        (_, &Method::OPTIONS) => HttpResponse::NoContent()
            .insert_header((header::ALLOW, route.methods()))
            .finish(),
        _ if !is_read || route == Route::Invoke => {
            let message = format!("This route takes {}.", route.methods());
            let mut response = site.to_http(failure(405, "method_not_allowed", &message));
            set_header(&mut response, header::ALLOW, route.methods());
            response
        }
        (Route::Ready, _) if site.server.core().is_closing() => {
            site.to_http(failure(503, "closing", "The server is shutting down."))
        }
        (Route::Ready, _) if !site.auth.is_ready() => {
            let message = "The OAuth issuer's keys have not been fetched.";
            site.to_http(failure(503, "issuer_unavailable", message))
        }
        (Route::Health | Route::Ready, _) => json(r#"{"status":"ok"}"#),
        _ => return None,
    })
}

fn menu(site: &Site, headers: &Headers<'_>, caller: &Caller) -> HttpResponse {
    let snapshot = site.server.core().catalog.snapshot();
    let menu = snapshot.menu(List::Tools, caller);
    let is_cached = headers
        .if_none_match
        .is_some_and(|tags| tags == b"*" || memchr::memmem::find(tags, &menu.etag).is_some());
    let mut response = match is_cached {
        true => HttpResponse::new(StatusCode::NOT_MODIFIED),
        false => json(menu.json.clone()),
    };
    if let Ok(etag) = HeaderValue::from_maybe_shared(menu.etag.clone()) {
        response.headers_mut().insert(header::ETAG, etag);
    }
    response
        .headers_mut()
        .insert(header::VARY, HeaderValue::from_static("Accept"));
    if site.auth.is_on() {
        response.headers_mut().insert(
            header::CACHE_CONTROL,
            HeaderValue::from_static("private, no-cache"),
        );
    }
    response
}
