//! The guarded HTTP client: public addresses only, within a time and a size.
//!
//! A tool gets the server's client with `ctx.state::<Fetcher>()`.

mod address;
mod guard;
mod settings;
mod visit;

use std::error::Error as StdError;
use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::header::{CONTENT_TYPE, HeaderName};
use reqwest::{Client, Proxy, Response, redirect};
use tokio::sync::OnceCell;
use url::Url;

use guard::NotPublic;
pub use settings::Settings;
use visit::Visit;

use crate::extend::{Budget, Hold, Lane};
use crate::http_client::{self, Allowance, Fault};
use crate::page::excerpt;
use crate::{Error, Result};

const MAX_URL_BYTES: usize = 8192;

/// Fetches URLs that a caller chose, without letting the caller into the server's own network.
pub struct Fetcher {
    timeout: Duration,
    max_bytes: u64,
    budget: Arc<Budget>,
    exceptions: Vec<String>,
    proxy: Option<Proxy>,
    /// Connects to public addresses only.
    guarded: OnceCell<Client>,
    /// For the exceptions and the proxy.
    trusting: OnceCell<Client>,
}

/// A complete response, of any status.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fetched {
    /// Where the redirects ended, without any user name or password.
    pub url: Url,
    /// The HTTP status.
    pub status: u16,
    /// The `Content-Type` header.
    pub content_type: Option<String>,
    /// The body, decompressed.
    pub body: Vec<u8>,
    hold: Hold,
}

impl Fetched {
    /// Waits until the budget has room for `bytes` of work on the body, and keeps that room.
    pub(crate) async fn reserve(&mut self, bytes: usize, deadline: Instant) -> Result<()> {
        (self
            .hold
            .cover(self.body.len() + bytes, Lane::Work, deadline)
            .await)
            .map_err(Error::busy)
    }
}

impl Fetcher {
    /// Checks the settings. The client itself is built on first use.
    ///
    /// # Errors
    /// An exception or the proxy is malformed.
    pub fn new(settings: &Settings) -> Result<Self> {
        if settings.fetch_timeout_ms == 0 || settings.max_response_bytes == 0 {
            return Err(Error::refuse(
                "MCP_FETCH_TIMEOUT_MS and MCP_MAX_RESPONSE_BYTES must be at least 1",
            ));
        }
        let entries = settings.fetch_allow.iter().map(|entry| entry.trim());
        let proxy = settings.fetch_proxy.as_deref();
        Ok(Self {
            timeout: Duration::from_millis(settings.fetch_timeout_ms),
            max_bytes: settings.max_response_bytes,
            budget: Budget::standalone(),
            exceptions: entries
                .filter(|entry| !entry.is_empty())
                .map(guard::parse_exception)
                .collect::<Result<_>>()?,
            proxy: proxy
                .filter(|url| !url.is_empty())
                .map(parse_proxy)
                .transpose()?,
            guarded: OnceCell::new(),
            trusting: OnceCell::new(),
        })
    }

    /// Counts what is fetched against a server's budget.
    pub(crate) fn within(self, budget: Arc<Budget>) -> Self {
        Self { budget, ..self }
    }

    /// The time allowed for a whole fetch.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// The size of the largest body, after decompression.
    pub fn max_response_bytes(&self) -> u64 {
        self.max_bytes
    }

    /// Sends a `GET`, follows its redirects and reads the body. Cookies last until then, and no longer.
    ///
    /// # Errors
    /// A hop is not public http(s), the server cannot be reached, or a limit is passed. Every
    /// error is written for the tool's caller, so pass it on with `?`.
    pub async fn get(&self, url: &str) -> Result<Fetched> {
        self.visit().get(url).await
    }

    pub(crate) fn visit(&self) -> Visit<'_> {
        Visit::new(self)
    }

    /// Checks that `url` may be fetched and picks its client. Every redirect goes through here too.
    async fn client_for(&self, url: &Url) -> Result<&Client> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::refuse(format!(
                "Only http:// and https:// URLs are fetched, not {}.",
                excerpt(url.scheme())
            )));
        }
        if url.as_str().len() > MAX_URL_BYTES {
            return Err(Error::refuse(format!(
                "The URL is over the limit of {MAX_URL_BYTES} bytes."
            )));
        }
        if self.exceptions.contains(&guard::server(url)) {
            return self.client(false).await;
        }
        guard::check_host(url).map_err(|refusal| refusal.explain(url))?;
        // A proxy makes the connection itself, and may know names that this machine cannot look up.
        if self.proxy.is_some()
            && let Some(name) = url.domain()
            && let Err(error) = guard::look_up(name).await
            && let Some(refusal) = error.downcast_ref::<NotPublic>()
        {
            return Err(refusal.explain(url));
        }
        self.client(self.proxy.is_none()).await
    }

    async fn client(&self, guarded: bool) -> Result<&Client> {
        let build = async || {
            let mut builder = http_client::client_builder()
                .redirect(redirect::Policy::none())
                .no_proxy()
                // A kept connection would tie one worker's call to another worker's runtime.
                .pool_max_idle_per_host(0);
            if guarded {
                builder = builder.dns_resolver(guard::PublicOnly);
            } else if let Some(proxy) = &self.proxy {
                builder = builder.proxy(proxy.clone());
            }
            // Building reads the system's certificates from disk.
            let built = tokio::task::spawn_blocking(|| builder.build()).await?;
            built.map_err(|error| {
                tracing::error!("cannot build the HTTP client: {}", Error::from(error));
                Error::refuse("The server cannot fetch anything. Its machine may lack the ca-certificates package.")
            })
        };
        let cell = if guarded {
            &self.guarded
        } else {
            &self.trusting
        };
        cell.get_or_try_init(build).await
    }

    async fn read(
        &self,
        mut response: Response,
        mut url: Url,
        deadline: Instant,
    ) -> Result<Fetched> {
        let allowance = Allowance {
            bytes: self.max_bytes.try_into().unwrap_or(usize::MAX),
            budget: &self.budget,
            deadline,
        };
        let (body, hold) = (http_client::body_within(&mut response, allowance).await).map_err(
            |fault| match fault {
                Fault::TooLarge => self.too_large(),
                Fault::Busy(busy) => Error::busy(busy),
                Fault::Broken(error) => explain(&error, &url),
            },
        )?;
        // These fail only for URLs with no host.
        let _ = (url.set_username(""), url.set_password(None));
        Ok(Fetched {
            url,
            status: response.status().as_u16(),
            content_type: header(&response, CONTENT_TYPE),
            body,
            hold,
        })
    }

    fn too_large(&self) -> Error {
        Error::refuse(format!(
            "The response is over the limit of {} bytes. \
             The server's MCP_MAX_RESPONSE_BYTES setting raises it.",
            self.max_bytes
        ))
    }
}

fn parse_proxy(url: &str) -> Result<Proxy> {
    Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .and_then(|url| Proxy::all(url).ok())
        .ok_or_else(|| Error::refuse("MCP_FETCH_PROXY: give a URL such as http://proxy:3128"))
}

fn header(response: &Response, name: HeaderName) -> Option<String> {
    let value = response.headers().get(name)?;
    Some(String::from_utf8_lossy(value.as_bytes()).into_owned())
}

/// Describes a failure by its root cause, which is the one that says what to do.
fn explain(error: &(dyn StdError + 'static), url: &Url) -> Error {
    if let Some(refusal) = error.downcast_ref::<NotPublic>() {
        return refusal.explain(url);
    }
    match error.source() {
        Some(cause) => explain(cause, url),
        None => {
            let server = excerpt(&guard::server(url));
            Error::refuse(format!("Could not fetch from {server}: {error}."))
        }
    }
}
