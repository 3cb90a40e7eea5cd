//! Sending a request: credentials, deadline, retries and redirects.

use std::fmt::Write;
use std::time::{Duration, Instant};

use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use serde_json::Value;
use url::Url;

use super::auth::REDACTED;
use super::style::{Location, Parameter};
use super::{Auth, DryRun, Payload, Request, Response, Upstream, is_read, pool};
use crate::api::shape;
use crate::net::download::body_within;
use crate::tool::Context;
use crate::{Error, Result};

pub(in crate::api) const LONGEST_CALL: Duration = Duration::from_hours(24);
const RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_REDIRECTS: usize = 5;
const MAX_RESPONSE_BYTES: usize = 64 << 20;
/// Left of the tool's deadline, so that the caller gets this module's account of a timeout.
const DEADLINE_MARGIN: Duration = Duration::from_millis(200);
const MAY_HAVE_TAKEN_EFFECT: &str =
    " The request was not retried and may have taken effect: check before sending it again.";

/// One HTTP request, still without credentials.
struct Hop {
    method: Method,
    url: Url,
    headers: HeaderMap,
    cookies: Vec<String>,
    body: Option<Payload>,
}

enum Failure {
    /// No connection was made, so nothing was sent.
    Unreachable(reqwest::Error),
    Dropped(reqwest::Error),
    TimedOut,
    TooLarge,
}

impl Upstream {
    /// Sends `request` within the call's deadline.
    ///
    /// An answer other than 2xx or 304 is a refusal that the caller reads in the API's own words.
    pub async fn send(&self, request: Request, ctx: &Context) -> Result<Response> {
        if ctx.state::<DryRun>().is_ok() {
            return Err(Error::refuse(self.preview(request)?));
        }
        let left = ctx.time_left();
        self.exchange(request, left - DEADLINE_MARGIN.min(left / 10), Some(ctx))
            .await
    }

    /// `request` as it would go out, with the credentials masked.
    pub(in crate::api) fn preview(&self, request: Request) -> Result<String> {
        let hop = self.first_hop(request)?;
        let (url, headers) = self.sign(&hop, |_| REDACTED.to_owned());
        let url = url.as_str().replace("%5Bredacted%5D", REDACTED);
        let mut text = format!("{} {url}\n", hop.method);
        for (name, value) in &headers {
            let _ = writeln!(
                text,
                "{name}: {}",
                String::from_utf8_lossy(value.as_bytes())
            );
        }
        if let Some(body) = hop.body {
            let _ = writeln!(text, "\n{}", String::from_utf8_lossy(&body.bytes));
        }
        Ok(text)
    }

    pub(in crate::api) async fn exchange(
        &self,
        request: Request,
        limit: Duration,
        ctx: Option<&Context>,
    ) -> Result<Response> {
        let limit = limit.min(self.timeout.unwrap_or(limit)).min(LONGEST_CALL);
        let deadline = Instant::now() + limit;
        let mut hop = self.first_hop(request)?;
        if let Some(Ok(parent)) = ctx
            .and_then(Context::traceparent)
            .map(HeaderValue::try_from)
        {
            hop.headers.insert("traceparent", parent);
        }
        let writes = !is_read(&hop.method);
        let (mut retries, mut redirects) = (0, 0);
        loop {
            let started = Instant::now();
            let attempt = tokio::time::timeout_at(deadline.into(), self.attempt(&hop));
            let outcome = attempt.await.unwrap_or(Err(Failure::TimedOut));
            if let Some(ctx) = ctx {
                ctx.record_upstream(
                    &self.name,
                    outcome.as_ref().ok().map(Response::status),
                    started.elapsed(),
                );
            }
            if is_read(&hop.method)
                && retries < RETRIES
                && let Some(pause) = retry_pause(&outcome, retries)
                && pause.saturating_add(started.elapsed())
                    < deadline.saturating_duration_since(Instant::now())
            {
                retries += 1;
                tokio::time::sleep(pause).await;
                continue;
            }
            let mut response = outcome.map_err(|failure| self.explain(failure, writes, limit))?;
            if redirects < MAX_REDIRECTS && hop.follow(&response) {
                redirects += 1;
                continue;
            }
            self.credentials
                .iter()
                .for_each(|auth| response.redact(auth));
            return self.accept(response, writes);
        }
    }

    fn first_hop(&self, request: Request) -> Result<Hop> {
        let request = request.checked()?;
        let (path, fixed_query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let mut url = self.base.clone();
        if !path.is_empty() {
            let base = self.base.path().trim_end_matches('/');
            url.set_path(&format!("{base}/{}", path.trim_start_matches('/')));
        }
        let given = request.query.iter().map(String::as_str);
        set_query(
            &mut url,
            self.base
                .query()
                .into_iter()
                .chain([fixed_query])
                .chain(given),
        );
        let mut headers = request.headers;
        headers.extend(self.headers.clone());
        Ok(Hop {
            method: request.method,
            url,
            headers,
            cookies: request.cookies,
            body: request.body,
        })
    }

    /// The URL and headers of `hop` with each credential in its place, over whatever was there.
    fn sign(&self, hop: &Hop, value_of: impl Fn(&Auth) -> String) -> (Url, HeaderMap) {
        let (mut url, mut headers, mut cookies) =
            (hop.url.clone(), hop.headers.clone(), hop.cookies.clone());
        for auth in &self.credentials {
            let (location, name) = auth.placement().slot();
            let value = value_of(auth);
            if location == Location::Header {
                headers.extend(super::parse_header(name, &value).ok());
                continue;
            }
            let pair = Parameter::new(name, location)
                .encoded_pairs(&Value::String(value))
                .concat();
            let is_other = |other: &str| other.split('=').next() != pair.split('=').next();
            if location == Location::Cookie {
                cookies.retain(|other| is_other(other));
                cookies.push(pair);
            } else {
                let query = url.query().unwrap_or_default().to_owned();
                set_query(
                    &mut url,
                    query
                        .split('&')
                        .filter(|other| is_other(other))
                        .chain([&*pair]),
                );
            }
        }
        if !cookies.is_empty() {
            let given = headers
                .get(header::COOKIE)
                .and_then(|value| str::from_utf8(value.as_bytes()).ok());
            cookies.extend(given.map(str::to_owned));
            headers.extend(super::parse_header("Cookie", &cookies.join("; ")).ok());
        }
        match &hop.body {
            Some(body) => drop(
                headers
                    .entry(header::CONTENT_TYPE)
                    .or_insert(body.content_type.clone()),
            ),
            // Some servers answer 411 to a write that does not state its length.
            None if matches!(hop.method, Method::POST | Method::PUT | Method::PATCH) => {
                headers.insert(header::CONTENT_LENGTH, 0.into());
            }
            None => {}
        }
        (url, headers)
    }

    async fn attempt(&self, hop: &Hop) -> Result<Response, Failure> {
        let (url, headers) = self.sign(hop, |auth| auth.value().into_owned());
        let client = pool::client_for(&url).map_err(Failure::Unreachable)?;
        let mut request = reqwest::Request::new(hop.method.clone(), url);
        *request.headers_mut() = headers;
        *request.body_mut() = hop.body.as_ref().map(|body| body.bytes.clone().into());
        let mut answer = client.execute(request).await?;
        let body = body_within(&mut answer, MAX_RESPONSE_BYTES as u64)
            .await?
            .ok_or(Failure::TooLarge)?;
        Ok(Response::new(
            answer.status(),
            std::mem::take(answer.headers_mut()),
            body,
            &hop.url,
        ))
    }

    fn accept(&self, response: Response, writes: bool) -> Result<Response> {
        let status = response.status;
        if status.is_success() || status == StatusCode::NOT_MODIFIED {
            return Ok(response);
        }
        let mut message = format!(
            "The {} API answered {}",
            self.name,
            shape::describe_failure(&response)
        );
        if status.is_redirection() {
            message.push_str("\nThe redirect was not followed: it leaves the API's origin, loops, or would turn a write into a read.");
        }
        if status == StatusCode::UNAUTHORIZED {
            let _ = write!(
                message,
                "\nThe server's operator has it call {}.",
                self.summary()
            );
        }
        // A wrong base URL would otherwise look just like a missing record.
        if status == StatusCode::NOT_FOUND {
            let _ = write!(message, "\nThe request went to {}", response.url);
        }
        if writes && (status.is_server_error() || status.is_redirection()) {
            let _ = write!(message, "\n{}", MAY_HAVE_TAKEN_EFFECT.trim_start());
        }
        Err(Error::refuse(message))
    }

    fn explain(&self, failure: Failure, writes: bool, limit: Duration) -> Error {
        let sent = !matches!(failure, Failure::Unreachable(_));
        // The URL is left out because its query may hold the credential.
        let cause = |error: reqwest::Error| Error::from(error.without_url());
        let problem = match failure {
            Failure::Unreachable(error) => format!("could not be reached ({})", cause(error)),
            Failure::Dropped(error) => format!("broke off its answer ({})", cause(error)),
            Failure::TimedOut => format!("timed out after {:.1} s", limit.as_secs_f32()),
            Failure::TooLarge => format!(
                "answered with more than {} MB; ask it for less",
                MAX_RESPONSE_BYTES >> 20
            ),
        };
        let caution = if writes && sent {
            MAY_HAVE_TAKEN_EFFECT
        } else {
            ""
        };
        Error::refuse(format!("The {} API {problem}.{caution}", self.name))
    }
}

impl Hop {
    /// Turns this into the request that `response` redirects to, if that is safe to send.
    fn follow(&mut self, response: &Response) -> bool {
        let keeps_method = match (response.status(), is_read(&self.method)) {
            (307 | 308, _) | (301 | 302, true) => true,
            (303, _) => self.method == Method::HEAD,
            (302, false) if self.method == Method::POST => false,
            _ => return false,
        };
        let target = response
            .header("location")
            .and_then(|location| self.url.join(location).ok());
        let Some(target) = target.filter(|target| target.origin() == self.url.origin()) else {
            return false;
        };
        self.url = target;
        if !keeps_method {
            (self.method, self.body) = (Method::GET, None);
        }
        true
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() || error.is_builder() {
            Self::Unreachable(error)
        } else {
            Self::Dropped(error)
        }
    }
}

fn set_query<'a>(url: &mut Url, pairs: impl Iterator<Item = &'a str>) {
    let query = pairs
        .filter(|pair| !pair.is_empty())
        .collect::<Vec<_>>()
        .join("&");
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
}

/// How long to wait before trying again, if another try could help.
fn retry_pause(outcome: &Result<Response, Failure>, retries: u32) -> Option<Duration> {
    let asked = match outcome {
        Ok(response) if matches!(response.status(), 429 | 500 | 502..=599) => {
            response.header("retry-after").and_then(retry_after)
        }
        Err(Failure::Unreachable(_) | Failure::Dropped(_)) => None,
        _ => return None,
    };
    // The jitter keeps callers that failed together from coming back together.
    let jitter = 1.0 + f64::from(getrandom::u32().unwrap_or(0) % 500) / 1000.0;
    Some(
        asked
            .unwrap_or_default()
            .max((FIRST_BACKOFF * 2_u32.pow(retries)).mul_f64(jitter)),
    )
}

fn retry_after(value: &str) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse::<f64>() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let moment = jiff::fmt::rfc2822::DateTimeParser::new()
        .parse_timestamp(value)
        .ok()?;
    moment
        .duration_since(jiff::Timestamp::now())
        .try_into()
        .ok()
}
