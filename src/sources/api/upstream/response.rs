//! What an API answered, with the credentials already taken out.

use std::borrow::Cow;

use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde::de::DeserializeOwned;

use super::Auth;
use crate::Result;
use crate::extend::Hold;
use crate::http_client::media_type::MediaType;

const MAX_BYTES_ON_WORKER: usize = 128 << 10;

/// A successful answer of an [`Upstream`](super::Upstream).
#[derive(Debug)]
pub struct Response {
    pub(in crate::sources::api) status: StatusCode,
    /// In UTF-8 when the API named a character set.
    pub(in crate::sources::api) body: Vec<u8>,
    /// Where the answer came from, without the query.
    pub(in crate::sources::api) url: String,
    /// What the caller should know of how the answer was reached, such as a redirect.
    pub(in crate::sources::api) notice: String,
    /// That of the call which asked.
    pub(in crate::sources::api) page_size: crate::page::Size,
    /// The credentials that were got for its call, and which it may repeat.
    pub(in crate::sources::api) fetched: Vec<Auth>,
    headers: HeaderMap,
    _hold: Hold,
}

impl Response {
    pub(in crate::sources::api) fn new(
        status: StatusCode,
        headers: HeaderMap,
        (body, _hold): (Vec<u8>, Hold),
        url: &url::Url,
    ) -> Self {
        let url = url[..url::Position::AfterPath].to_owned();
        Self {
            status,
            body,
            page_size: Default::default(),
            url,
            notice: String::new(),
            fetched: Vec::new(),
            headers,
            _hold,
        }
    }

    /// Turns a text in another character set into UTF-8.
    pub(in crate::sources::api) fn transcode(&mut self) {
        let encoding = self.media_type().and_then(|it| it.charset);
        // Some servers claim UTF-8 for everything, images included: those bytes must stay.
        if let Some(encoding) = encoding.filter(|encoding| *encoding != encoding_rs::UTF_8)
            && self.is_declared_text()
        {
            self.body = encoding.decode(&self.body).0.into_owned().into_bytes();
        }
    }

    /// Whether processing the body would block the worker thread for too long.
    pub(in crate::sources::api) fn is_large(&self) -> bool {
        self.body.len() > MAX_BYTES_ON_WORKER
    }

    pub(in crate::sources::api) fn redact(&mut self, auth: &Auth) {
        let is_denial = matches!(self.status(), 401 | 403);
        if let Cow::Owned(body) = auth.redact(&self.body, is_denial) {
            self.body = body;
            self.notice += " A credential in the answer is shown as [redacted].";
        }
        for text in [&mut self.url, &mut self.notice] {
            if let Cow::Owned(clean) = auth.redact(text.as_bytes(), false) {
                *text = String::from_utf8_lossy(&clean).into_owned();
            }
        }
        for value in self.headers.values_mut() {
            if let Cow::Owned(clean) = auth.redact(value.as_bytes(), false) {
                *value = clean
                    .try_into()
                    .expect("redaction adds only visible characters");
            }
        }
    }

    /// The HTTP status code.
    pub fn status(&self) -> u16 {
        self.status.as_u16()
    }

    /// The value of the header `name`, if the API sent it as text.
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// The body as it came.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// The body as JSON. One of another shape is an unexpected error: logged, and hidden from the
    /// caller.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.text())?)
    }

    pub(in crate::sources::api) fn text(&self) -> Cow<'_, str> {
        encoding_rs::UTF_8.decode(&self.body).0
    }

    pub(in crate::sources::api) fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    pub(in crate::sources::api) fn media_type(&self) -> Option<MediaType> {
        MediaType::parse(self.header(CONTENT_TYPE.as_str())?)
    }

    pub(in crate::sources::api) fn is_declared_text(&self) -> bool {
        self.media_type().is_some_and(|MediaType { essence, .. }| {
            let format = essence.rsplit(['/', '+']).next();
            essence.starts_with("text/") || matches!(format, Some("json" | "xml"))
        })
    }
}
