//! One HTTP request in a chain of redirects: its URL, its credentials, and where it redirects to.

use std::fmt::Write;

use percent_encoding::{AsciiSet, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::{self, HeaderMap};
use serde_json::Value;
use url::Url;

use super::redact::REDACTED;
use super::style::{Location, Parameter};
use super::{Auth, Payload, Request, Response, Upstream, is_read};
use crate::Result;

/// Characters that the URL parser does not encode, though strict servers refuse them.
const STRAYS: &AsciiSet = &AsciiSet::EMPTY
    .add(b'[')
    .add(b']')
    .add(b'|')
    .add(b'^')
    .add(b'`')
    .add(b'\\')
    .add(b'{')
    .add(b'}');

/// One HTTP request, still without credentials.
pub(in crate::sources::api) struct Hop {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    cookies: Vec<String>,
    pub body: Option<Payload>,
    /// The credentials that were got for this call.
    pub fetched: Vec<Auth>,
}

impl Upstream {
    /// `request` as it would go out, with the credentials masked.
    pub(in crate::sources::api) fn preview(&self, request: Request) -> Result<String> {
        let mut hop = self.first_hop(request)?;
        hop.fetched = self
            .live
            .iter()
            .map(|it| Auth::new(it.placement(), REDACTED))
            .collect::<Result<_>>()?;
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

    /// `request` for a caller to read: what it does, without the server's own headers.
    pub(in crate::sources::api) fn describe(&self, request: Request) -> Result<String> {
        let given = request.headers.iter().map(|(name, value)| {
            format!("\n{name}: {}", String::from_utf8_lossy(value.as_bytes()))
        });
        let headers: String = given
            .filter(|line| !line.starts_with("\naccept:"))
            .collect();
        let hop = self.first_hop(request)?;
        let body = hop
            .body
            .as_ref()
            .map(|body| format!("\n\n{}", String::from_utf8_lossy(&body.bytes)));
        Ok(format!(
            "{}{headers}{}",
            self.request_line(&hop),
            body.unwrap_or_default()
        ))
    }

    /// Without the query of the base URL, which may hold a key.
    pub(in crate::sources::api) fn request_line(&self, hop: &Hop) -> String {
        let query = hop.url.query().unwrap_or_default();
        let query = query
            .strip_prefix(self.base.query().unwrap_or_default())
            .unwrap_or(query)
            .trim_start_matches('&');
        let mark = if query.is_empty() { "" } else { "?" };
        format!(
            "{} {}{mark}{query}",
            hop.method,
            &hop.url[..url::Position::AfterPath]
        )
    }

    pub(in crate::sources::api) fn first_hop(&self, request: Request) -> Result<Hop> {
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
        encode_strays(&mut url);
        let mut headers = request.headers;
        headers.extend(self.headers.clone());
        Ok(Hop {
            method: request.method,
            url,
            headers,
            cookies: request.cookies,
            body: request.body,
            fetched: Vec::new(),
        })
    }

    /// The URL and headers of `hop` with each credential added, replacing any existing value.
    pub(in crate::sources::api) fn sign(
        &self,
        hop: &Hop,
        value_of: impl Fn(&Auth) -> String,
    ) -> (Url, HeaderMap) {
        let (mut url, mut headers, mut cookies) =
            (hop.url.clone(), hop.headers.clone(), hop.cookies.clone());
        for auth in self.credentials.iter().chain(&hop.fetched) {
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
}

impl Hop {
    /// Turns this into the request that `response` redirects to, if that is safe to send. Only a
    /// 303 turns a write into a read: a 302 is as likely to lead to a sign-in page.
    pub(in crate::sources::api) fn follow(&mut self, response: &Response) -> bool {
        let keeps_method = match (response.status(), is_read(&self.method)) {
            (307 | 308, _) | (301 | 302, true) => true,
            (303, _) => self.method == Method::HEAD,
            _ => return false,
        };
        let target = response
            .header("location")
            .and_then(|location| self.url.join(location).ok());
        let Some(target) = target.filter(|target| target.origin() == self.url.origin()) else {
            return false;
        };
        self.url = target;
        encode_strays(&mut self.url);
        if !keeps_method {
            (self.method, self.body) = (Method::GET, None);
        }
        true
    }
}

/// Values are encoded already, so this is for the fixed parts of a path and its query.
fn encode_strays(url: &mut Url) {
    let encode = |text: &str| utf8_percent_encode(text, STRAYS).to_string();
    url.set_path(&encode(url.path()));
    url.set_query(url.query().map(encode).as_deref());
}

fn set_query<'a>(url: &mut Url, pairs: impl Iterator<Item = &'a str>) {
    let query = pairs
        .filter(|pair| !pair.is_empty())
        .collect::<Vec<_>>()
        .join("&");
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
}
