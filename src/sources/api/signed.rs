//! One address with its credentials, for a source that makes its own requests.

use std::borrow::Cow;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use url::Url;

use super::clients::{auth, likely_placement};
pub(in crate::sources) use super::mapping::AuthConfig;
use super::mapping::Credentials;
use super::upstream::{Auth, Request, Upstream, live, pool};
use crate::sources::{Loader, Problem};
use crate::{Caller, Result};

pub(in crate::sources) struct Signed(Upstream);

/// The credentials that were got for one request.
#[derive(Default)]
pub(in crate::sources) struct Fetched(Vec<Auth>);

impl Signed {
    pub fn new(
        url: &str,
        configs: &[AuthConfig],
        headers: &[(&String, String)],
        loader: &Loader,
    ) -> Result<Self, Problem> {
        let mut upstream = Upstream::new("", url).map_err(|error| Problem::at("url", error))?;
        let Credentials { fixed, live } = Credentials::read(configs, loader)?;
        if live.iter().any(|it| it.lacks_token_url()) {
            return Err(Problem::at("auth", "add `token_url`"));
        }
        upstream.live = live;
        for credential in fixed {
            let placement = credential
                .placement
                .unwrap_or_else(|| likely_placement(&credential.secret));
            upstream = upstream.auth(auth(placement, &credential.secret)?);
        }
        for (name, value) in headers {
            upstream = (upstream.header(name, value))
                .map_err(|error| Problem::at(name, error).under(&["headers"]))?;
        }
        Ok(Self(upstream))
    }

    /// `caller` is `None` for a request of the server's own.
    pub async fn fetch(&self, caller: Option<&Caller>) -> Result<Fetched> {
        live::get_all(&self.0.live, caller, &[]).await.map(Fetched)
    }

    /// Other credentials than those that got a 401, if there are any.
    pub async fn renew(
        &self,
        caller: Option<&Caller>,
        refused: &Fetched,
    ) -> Result<Option<Fetched>> {
        let fresh = live::get_all(&self.0.live, caller, &refused.0).await?;
        Ok(live::differ(&refused.0, &fresh).then_some(Fetched(fresh)))
    }

    /// It is never sent twice, and no redirect is followed.
    pub fn request(&self, method: Method, fetched: &Fetched) -> Result<RequestBuilder> {
        let (url, headers) = self.signed(fetched)?;
        Ok(pool::client_for(&url)?
            .request(method, url)
            .headers(headers))
    }

    fn signed(&self, fetched: &Fetched) -> Result<(Url, HeaderMap)> {
        let mut hop = self.0.first_hop(Request::get(""))?;
        hop.fetched.clone_from(&fetched.0);
        Ok(self.0.sign(&hop, |auth| auth.value().into_owned()))
    }

    /// Takes out the credentials that an answer repeats.
    pub fn redact<'a>(&self, bytes: &'a [u8], fetched: &Fetched) -> Cow<'a, [u8]> {
        self.0
            .credentials
            .iter()
            .chain(&fetched.0)
            .fold(bytes.into(), |bytes, auth| {
                match auth.redact(&bytes, false) {
                    Cow::Owned(redacted) => redacted.into(),
                    Cow::Borrowed(_) => bytes,
                }
            })
    }
}

impl PartialEq for Signed {
    fn eq(&self, other: &Self) -> bool {
        let fixed = |it: &Self| it.signed(&Fetched::default()).ok();
        fixed(self) == fixed(other) && self.0.live == other.0.live
    }
}
