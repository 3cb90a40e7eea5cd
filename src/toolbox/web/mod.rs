//! A fetched response as text for a model.

mod formula;
mod markdown;
mod math;
mod outline;
mod refresh;
mod simplify;
mod spans;
mod styles;

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;
use url::Url;

use crate::http_client::media_type::MediaType;
use crate::page::{self, excerpt};
use crate::toolbox::net::{Fetched, Fetcher};
use crate::{Context, Error, Result, Stop};

/// About what one element takes in the tree that is converted to Markdown.
const BYTES_OF_A_TAG: usize = 400;
/// Pages should declare their charset within 1024 bytes, but many do so later.
const DECLARATION_BYTES: usize = 16 * 1024;

/// A comment, which is passed over, or a declaration with its charset as group 1.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?is-u)<!--.*?-->|<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=[\s"']*([\w.:-]+)"#)
        .expect("the pattern is valid")
});

/// Fetches `url` with the server's [`Fetcher`], and gives what [`render`] makes of it. Unless `raw` is
/// set, a page that redirects with a `meta` refresh is followed.
///
/// # Errors
/// Those of [`Fetcher::get`] and [`render`].
pub async fn read(url: &str, raw: bool, offset: usize, context: &Context) -> Result<String> {
    let mut visit = context.state::<Fetcher>()?.visit();
    let mut response = visit.get(url).await?;
    loop {
        if !raw {
            let tags = memchr::memchr_iter(b'<', &response.body).count();
            response
                .reserve(tags * BYTES_OF_A_TAG, context.ends_at())
                .await?;
        }
        let document = context.compute(move |stop| {
            let document = Document::of(&response, raw, stop)?;
            Ok(match document.redirect {
                Some(target) => ControlFlow::Continue(target),
                None => ControlFlow::Break(document.page(offset, stop)?),
            })
        });
        match document.await? {
            ControlFlow::Continue(target) => response = visit.get(target.as_str()).await?,
            ControlFlow::Break(page) => return Ok(page),
        }
    }
}

/// The title, URL and status of `response`, then the page of its text that starts `offset`
/// characters in. HTML becomes Markdown unless `raw` is set.
///
/// # Errors
/// The body is not text, `offset` is past its end, or `stop` was set.
pub fn render(response: &Fetched, raw: bool, offset: usize, stop: &Stop) -> Result<String> {
    Document::of(response, raw, stop)?.page(offset, stop)
}

struct Document<'a> {
    /// The lines that every page starts with.
    heading: String,
    text: Cow<'a, str>,
    redirect: Option<Url>,
}

impl<'a> Document<'a> {
    fn of(response: &'a Fetched, raw: bool, stop: &Stop) -> Result<Self> {
        let media = response.content_type.as_deref().and_then(MediaType::parse);
        let (mut text, failed_charset) = decode(response, media.as_ref())?;
        let Fetched { url, status, .. } = response;
        let (mut heading, mut redirect) = (format!("URL: {url}\nStatus: {status}\n"), None);
        if let Some(charset) = failed_charset {
            writeln!(
                heading,
                "Note: Some bytes are not valid {} and show as \u{fffd}. The page may be in a charset that it does not state, so other characters may be wrong too.",
                charset.name()
            )?;
        }
        if !raw && is_html(response, &text) {
            let simple = simplify::simplify(&text, url, stop)?;
            let title = markdown::squeeze(page::split_chars(&simple.title, 500).0);
            if !title.is_empty() {
                heading.insert_str(0, &format!("Title: {title}\n"));
            }
            if simple.has_dropped_text {
                heading += "Note: Text that the page hides is left out. With raw=true it shows.\n";
            }
            if let Some(refresh) = simple.refresh.filter(|refresh| refresh.leaves(url)) {
                writeln!(
                    heading,
                    "Note: The page can send a browser on to {}.",
                    excerpt(refresh.target.as_str())
                )?;
                redirect = refresh.is_redirect.then_some(refresh.target);
            }
            text = markdown::convert(&simple.html)?.into();
        }
        Ok(Self {
            heading,
            text,
            redirect,
        })
    }

    fn page(&self, offset: usize, stop: &Stop) -> Result<String> {
        Ok(format!(
            "{}\n{}",
            self.heading,
            stop.page_size().chars(&self.text, offset)?
        ))
    }
}

/// As browsers rank them: a BOM, the header, the page's own declaration, and else UTF-8. Also gives
/// the charset, if some bytes were not valid in it.
fn decode<'a>(
    response: &'a Fetched,
    media: Option<&MediaType>,
) -> Result<(Cow<'a, str>, Option<&'static Encoding>)> {
    let body = &response.body;
    let in_header = media.and_then(|media| media.charset);
    let in_page = || {
        let start = &body[..body.len().min(DECLARATION_BYTES)];
        // JSON or a README may merely quote a declaration.
        start.trim_ascii_start().starts_with(b"<").then_some(())?;
        let label = DECLARATION
            .captures_iter(start)
            .find_map(|found| found.get(1))?;
        // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
    };
    let (text, charset, malformed) = in_header.or_else(in_page).unwrap_or(UTF_8).decode(body);
    let essence = media.map_or("no stated type", |media| &media.essence);
    if essence == "application/pdf" || page::split_chars(&text, 1024).0.contains('\0') {
        return Err(Error::refuse(format!(
            "The response (status {}) is {} bytes of binary data ({}). Only text can be fetched.",
            response.status,
            body.len(),
            excerpt(essence)
        )));
    }
    Ok((text, malformed.then_some(charset)))
}

fn is_html(response: &Fetched, text: &str) -> bool {
    let (clue, starts) = match &response.content_type {
        Some(stated) => (stated.as_str(), ["text/html", "application/xhtml"]),
        None => (text, ["<!doctype html", "<html"]),
    };
    let clue = page::split_chars(clue.trim_start(), 20)
        .0
        .to_ascii_lowercase();
    starts.iter().any(|start| clue.starts_with(start))
}
