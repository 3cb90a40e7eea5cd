//! One fetch with all of its redirects, which share a deadline and cookies.

use std::time::{Duration, Instant};

use cookie_store::CookieStore;
use reqwest::header::{ACCEPT, COOKIE, LOCATION, SET_COOKIE};
use url::Url;

use super::{Fetched, Fetcher, explain, header};
use crate::page::excerpt;
use crate::{Error, Result};

const MAX_REDIRECTS: usize = 10;

pub(crate) struct Visit<'a> {
    fetcher: &'a Fetcher,
    deadline: Instant,
    requests_sent: usize,
    cookies: CookieStore,
}

impl<'a> Visit<'a> {
    pub(super) fn new(fetcher: &'a Fetcher) -> Self {
        Self {
            fetcher,
            deadline: Instant::now() + fetcher.timeout.min(Duration::from_hours(24)),
            requests_sent: 0,
            cookies: CookieStore::default(),
        }
    }

    /// Each call after the first counts as a redirect.
    pub(crate) async fn get(&mut self, url: &str) -> Result<Fetched> {
        let parsed = Url::parse(url).map_err(|error| {
            Error::refuse(format!(
                "{} is not a URL ({error}). Give a whole one, such as https://example.com/page.",
                excerpt(url)
            ))
        })?;
        let fetched = tokio::time::timeout_at(self.deadline.into(), self.follow(parsed)).await;
        fetched.map_err(|_| {
            Error::refuse(format!(
                "The fetch did not finish within {} ms. \
                 The server's MCP_FETCH_TIMEOUT_MS setting raises that limit.",
                self.fetcher.timeout.as_millis()
            ))
        })?
    }

    async fn follow(&mut self, mut url: Url) -> Result<Fetched> {
        while self.requests_sent <= MAX_REDIRECTS {
            self.requests_sent += 1;
            let request = self.fetcher.client_for(&url).await?.get(url.clone());
            let mut request = request.header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8");
            let pairs = self.cookies.get_request_values(&url);
            let pairs: Vec<_> = pairs
                .map(|(name, value)| format!("{name}={value}"))
                .collect();
            if !pairs.is_empty() {
                request = request.header(COOKIE, pairs.join("; "));
            }
            let response = request.send().await.map_err(|e| explain(&e, &url))?;
            for cookie in response.headers().get_all(SET_COOKIE) {
                // Browsers, too, pass over a cookie that is malformed or meant for another site.
                let _ = self
                    .cookies
                    .parse(&String::from_utf8_lossy(cookie.as_bytes()), &url);
            }
            let redirects = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let Some(location) = header(&response, LOCATION).filter(|_| redirects) else {
                return self.fetcher.read(response, url, self.deadline).await;
            };
            url = url.join(&location).map_err(|error| {
                let location = excerpt(&location);
                Error::refuse(format!("The redirect to {location} is malformed: {error}."))
            })?;
        }
        Err(Error::refuse(format!(
            "Gave up after {MAX_REDIRECTS} redirects. The page may need scripts or a login."
        )))
    }
}
