//! Sending a request: the deadline, retries, redirects, and what the caller is told of a failure.

use std::fmt::Write;
use std::time::{Duration, Instant};

use reqwest::StatusCode;
use reqwest::header::HeaderValue;

use super::shape::{self, Selection};
use super::upstream::{Auth, Hop, Request, Response, Upstream, is_read, live, pool};
use crate::extend::{Budget, Busy};
use crate::http_client::{Allowance, Fault, body_within};
use crate::sources::DryRun;
use crate::sources::values::LONGEST_CALL;
use crate::{Context, Error, Result};

const RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_REDIRECTS: usize = 5;
const MAX_RESPONSE_BYTES: usize = 64 << 20;
/// A request times out this long before the tool does, so that the caller gets this module's
/// timeout message.
const DEADLINE_MARGIN: Duration = Duration::from_millis(200);
const MAY_HAVE_TAKEN_EFFECT: &str =
    " The request was not retried and may have taken effect: check before sending it again.";

enum Failure {
    /// No connection was made, so nothing was sent.
    Unreachable(Error),
    Dropped(Error),
    TimedOut,
    TooLarge,
    /// This server has no memory free for the response.
    Busy(Busy),
}

impl Upstream {
    /// Sends `request` within the call's deadline.
    ///
    /// A status other than 2xx or 304 becomes an error that shows the caller the API's own message.
    pub async fn send(&self, request: Request, ctx: &Context) -> Result<Response> {
        if ctx.state::<DryRun>().is_ok() {
            return Err(Error::refuse(self.preview(request)?));
        }
        self.send_for(request, Selection::default(), ctx, |response, _| {
            Ok(response)
        })
        .await
    }

    /// Like [`send`](Self::send), but passes the response to `finish`, on another thread if it is
    /// large. If an error response is long, the caller gets the part that `selection` names.
    pub(in crate::sources::api) async fn send_for<T: Send + 'static>(
        &self,
        request: Request,
        selection: Selection,
        ctx: &Context,
        finish: fn(Response, &Selection) -> Result<T>,
    ) -> Result<T> {
        let (left, writes) = (ctx.time_left(), !is_read(&request.method));
        let limit = left - DEADLINE_MARGIN.min(left / 10);
        let response = self.exchange(request, limit, Some(ctx)).await?;
        if !response.is_large() {
            return finish(self.accept(response, writes, &selection)?, &selection);
        }
        let upstream = self.clone();
        let work = ctx
            .compute(move |_| finish(upstream.accept(response, writes, &selection)?, &selection));
        work.await.map_err(|error| match error.as_busy() {
            Some(busy) => self.explain(Failure::Busy(busy), writes, left),
            None => error,
        })
    }

    /// The final response to `request`, whatever its status. It is not redacted until `accept` is
    /// called.
    pub(in crate::sources::api) async fn exchange(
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
        // Fetching a description is not part of any call, so it uses a separate budget.
        let budget = ctx.map_or_else(Budget::standalone, |ctx| ctx.budget().clone());
        let (mut retries, mut redirects, mut refused) = (0, 0, None);
        if !self.live.is_empty() {
            hop.fetched = Box::pin(self.fetch_credentials(ctx, &[], deadline)).await?;
        }
        ctx.inspect(|ctx| ctx.note_upstream_request(|| self.request_line(&hop)));
        loop {
            let started = Instant::now();
            let allowance = Allowance {
                bytes: MAX_RESPONSE_BYTES,
                budget: &budget,
                deadline,
            };
            let attempt = tokio::time::timeout_at(deadline.into(), self.attempt(&hop, allowance));
            let outcome = attempt.await.unwrap_or(Err(Failure::TimedOut));
            #[cfg(feature = "metrics")]
            if let Some(Ok(upstreams)) = ctx.map(Context::state::<crate::metrics::Upstreams>) {
                let class = usize::from(outcome.as_ref().map_or(0, Response::status) / 100);
                let status = ["none", "1xx", "2xx", "3xx", "4xx", "5xx"].get(class);
                (upstreams.stats(&self.name)).record(status.unwrap_or(&"other"), started.elapsed());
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
            // A 401 says that nothing was done, so even a write can go again with a new token.
            if response.status() == 401
                && !self.live.is_empty()
                && refused.is_none()
                && redirects == 0
            {
                let fresh = Box::pin(self.fetch_credentials(ctx, &hop.fetched, deadline)).await?;
                if live::differ(&hop.fetched, &fresh) {
                    refused = Some(std::mem::replace(&mut hop.fetched, fresh));
                    continue;
                }
            }
            response.fetched = hop
                .fetched
                .iter()
                .chain(refused.iter().flatten())
                .cloned()
                .collect();
            response.page_size = ctx.map(Context::page_size).unwrap_or_default();
            if redirects < MAX_REDIRECTS && hop.follow(&response) {
                redirects += 1;
                continue;
            }
            if redirects > 0 {
                response.notice = format!("The request was redirected to {}.", response.url);
            }
            if writes && redirects > 0 {
                response.notice +=
                    " If this is a sign-in or error page, the write may not have happened.";
            }
            return Ok(response);
        }
    }

    async fn fetch_credentials(
        &self,
        ctx: Option<&Context>,
        refused: &[Auth],
        deadline: Instant,
    ) -> Result<Vec<Auth>> {
        let fetching = live::get_all(&self.live, ctx.map(Context::caller), refused);
        tokio::time::timeout_at(deadline.into(), fetching).await.map_err(|_| {
            Error::upstream_timeout(format!("The token endpoint of the {} API did not answer in time, so the request was not sent.", self.name))
        })?
    }

    async fn attempt(&self, hop: &Hop, allowance: Allowance<'_>) -> Result<Response, Failure> {
        let (url, headers) = self.sign(hop, |auth| auth.value().into_owned());
        let client = pool::client_for(&url)?;
        let mut request = reqwest::Request::new(hop.method.clone(), url);
        *request.headers_mut() = headers;
        *request.body_mut() = hop.body.as_ref().map(|body| body.bytes.clone().into());
        let mut answer = client.execute(request).await?;
        let body = body_within(&mut answer, allowance)
            .await
            .map_err(|fault| match fault {
                Fault::TooLarge => Failure::TooLarge,
                Fault::Busy(busy) => Failure::Busy(busy),
                Fault::Broken(error) => Failure::Dropped(error.into()),
            })?;
        Ok(Response::new(
            answer.status(),
            std::mem::take(answer.headers_mut()),
            body,
            &hop.url,
        ))
    }

    /// Returns the response if it is a success, and otherwise an error with the API's own message.
    pub(in crate::sources::api) fn accept(
        &self,
        mut response: Response,
        writes: bool,
        selection: &Selection,
    ) -> Result<Response> {
        response.transcode();
        let fetched = std::mem::take(&mut response.fetched);
        (self
            .credentials
            .iter()
            .chain(&self.withheld)
            .chain(&fetched))
        .for_each(|auth| response.redact(auth));
        let status = response.status;
        if status.is_success() || status == StatusCode::NOT_MODIFIED {
            return Ok(response);
        }
        let mut message = format!(
            "The {} API answered {}",
            self.name,
            shape::describe_failure(&response, selection)
        );
        if status.is_redirection() {
            let target = response.header("location").unwrap_or("no stated address");
            let _ = write!(
                message,
                "\nThe request was redirected to {target:.500}. That was not followed: it leaves the API's origin, loops, or would turn a write into a read."
            );
            if writes {
                message
                    .push_str(" The write may not have happened: check before sending it again.");
            }
        }
        if status == StatusCode::UNAUTHORIZED {
            let _ = write!(
                message,
                "\nThe server is configured to call {}.",
                self.summary()
            );
        }
        // A wrong base URL would otherwise look just like a missing record.
        if status == StatusCode::NOT_FOUND {
            let _ = write!(message, "\nThe request went to {}", response.url);
        }
        if matches!(status.as_u16(), 401 | 403 | 404) {
            for remark in &self.remarks {
                let _ = write!(message, "\nFor the server's operator: {remark}.");
            }
        }
        if !status.is_server_error() {
            return Err(Error::refuse(message));
        }
        if writes {
            let _ = write!(message, "\n{}", MAY_HAVE_TAKEN_EFFECT.trim_start());
        }
        Err(Error::upstream(message))
    }

    fn explain(&self, failure: Failure, writes: bool, limit: Duration) -> Error {
        let was_sent = !matches!(failure, Failure::Unreachable(_));
        let (cause, problem): (fn(String) -> Error, _) = match failure {
            Failure::Unreachable(error) => {
                (Error::upstream, format!("could not be reached ({error})"))
            }
            Failure::Dropped(error) => (
                Error::upstream,
                format!("broke off its answer, or sent one that cannot be read ({error})"),
            ),
            // A 503 tells the client to retry, which is unsafe for a write that may have taken
            // effect.
            Failure::Busy(busy) if !writes => return Error::busy(busy),
            Failure::Busy(Busy(limit)) => (
                Error::refuse,
                format!(
                    "answered, but this server is at its limit ({limit}) and could not read the answer"
                ),
            ),
            Failure::TimedOut => (
                Error::upstream_timeout,
                format!("timed out after {:.1} s", limit.as_secs_f32()),
            ),
            Failure::TooLarge => (
                Error::refuse,
                format!(
                    "answered with more than {} MB; ask it for less",
                    MAX_RESPONSE_BYTES >> 20
                ),
            ),
        };
        let caution = if writes && was_sent {
            MAY_HAVE_TAKEN_EFFECT
        } else {
            ""
        };
        cause(format!("The {} API {problem}.{caution}", self.name))
    }
}

/// The URL is left out because its query may hold the credential.
impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() || error.is_builder() {
            Self::Unreachable(error.without_url().into())
        } else {
            Self::Dropped(error.without_url().into())
        }
    }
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
