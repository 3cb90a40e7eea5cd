//! One address with its credentials, for a source that makes its own requests.

use std::borrow::Cow;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use url::Url;

use super::clients::{auth, likely_placement};
pub(in crate::sources) use super::mapping::AuthConfig;
use super::upstream::{Auth, Request, Upstream, pool};
use crate::sources::Problem;

#[derive(Clone)]
pub(in crate::sources) struct Signed {
    url: Url,
    headers: HeaderMap,
    credentials: Vec<Auth>,
}

impl Signed {
    pub fn new(
        url: &str,
        credentials: &[AuthConfig],
        headers: &[(&String, String)],
    ) -> Result<Self, Problem> {
        let mut upstream = Upstream::new("", url).map_err(|error| Problem::at("url", error))?;
        for credential in credentials {
            let credential = credential
                .read()
                .map_err(|error| Problem::at("auth", error))?;
            let placement = credential
                .placement
                .unwrap_or_else(|| likely_placement(&credential.secret));
            upstream = upstream.auth(auth(placement, &credential.secret)?);
        }
        for (name, value) in headers {
            upstream = (upstream.header(name, value))
                .map_err(|error| Problem::at(name, error).under(&["headers"]))?;
        }
        let hop = upstream
            .first_hop(Request::get(""))
            .map_err(|error| Problem::at("url", error))?;
        let (url, headers) = upstream.sign(&hop, |auth| auth.value().into_owned());
        Ok(Self {
            url,
            headers,
            credentials: upstream.credentials,
        })
    }

    /// It is never sent twice, and no redirect is followed.
    pub fn request(&self, method: Method) -> reqwest::Result<RequestBuilder> {
        Ok(pool::client_for(&self.url)?
            .request(method, self.url.clone())
            .headers(self.headers.clone()))
    }

    /// Takes out the credentials that an answer repeats.
    pub fn redact<'a>(&self, bytes: &'a [u8], is_denial: bool) -> Cow<'a, [u8]> {
        self.credentials.iter().fold(bytes.into(), |bytes, auth| {
            match auth.redact(&bytes, is_denial) {
                Cow::Owned(redacted) => redacted.into(),
                Cow::Borrowed(_) => bytes,
            }
        })
    }
}

impl PartialEq for Signed {
    fn eq(&self, other: &Self) -> bool {
        (&self.url, &self.headers) == (&other.url, &other.headers)
    }
}
