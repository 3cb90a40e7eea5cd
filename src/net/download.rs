//! What all of our HTTP clients have in common.

use std::io;
use std::pin::Pin;

use async_compression::futures::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder};
use encoding_rs::Encoding;
use futures_util::io::BufReader;
use futures_util::{AsyncBufRead, AsyncBufReadExt, TryStreamExt, stream};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, HeaderMap, HeaderValue};
use reqwest::{Client, ClientBuilder, Response};

use crate::page::excerpt;

const UNPACKED_CHUNK_BYTES: usize = 64 << 10;

type Reader<'a> = Pin<Box<dyn AsyncBufRead + Send + 'a>>;

/// A `Content-Type` header. Servers add spaces and stray semicolons that a strict parser refuses.
pub(crate) struct MediaType {
    /// Such as `text/html`, in lower case.
    pub essence: String,
    pub charset: Option<&'static Encoding>,
}

impl MediaType {
    pub(crate) fn parse(header: &str) -> Option<Self> {
        let mut parts = header.split([';', ',']);
        let essence = parts.next()?.trim().to_ascii_lowercase();
        let charset = parts
            .filter_map(|parameter| parameter.split_once('='))
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))
            .and_then(|(_, label)| Encoding::for_label(label.trim_matches([' ', '"']).as_bytes()));
        essence.contains('/').then_some(Self { essence, charset })
    }
}

/// The client leaves bodies compressed, since its own gzip reader stops after the first member.
pub(crate) fn client_builder() -> ClientBuilder {
    let codings = HeaderValue::from_static("gzip, deflate, br");
    Client::builder()
        .user_agent(concat!("toolrack/", env!("CARGO_PKG_VERSION")))
        .default_headers(HeaderMap::from_iter([(ACCEPT_ENCODING, codings)]))
        .no_gzip()
        .no_deflate()
        .no_brotli()
        .no_zstd()
}

/// The decompressed body, or `None` as soon as it is known to be over `limit` bytes.
pub(crate) async fn body_within(
    response: &mut Response,
    limit: u64,
) -> io::Result<Option<Vec<u8>>> {
    if response
        .content_length()
        .is_some_and(|length| length > limit)
    {
        return Ok(None);
    }
    let mut reader = unpacked(response).await?;
    let mut body = Vec::new();
    loop {
        let chunk = reader.fill_buf().await?;
        let length = chunk.len();
        if length == 0 {
            return Ok(Some(body));
        }
        if (body.len() + length) as u64 > limit {
            return Ok(None);
        }
        body.extend_from_slice(chunk);
        reader.consume_unpin(length);
    }
}

async fn unpacked(response: &mut Response) -> io::Result<Reader<'_>> {
    let codings: Vec<_> = (response.headers().get_all(CONTENT_ENCODING).iter())
        .flat_map(|codings| codings.as_bytes().split(|byte| *byte == b','))
        .map(|coding| String::from_utf8_lossy(coding).trim().to_ascii_lowercase())
        .collect();
    let chunks = stream::try_unfold(response, |response| async {
        let chunk = response.chunk().await;
        let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
        io::Result::Ok(chunk.map(|chunk| (chunk, response)))
    });
    let mut reader: Reader = Box::pin(Box::pin(chunks).into_async_read());
    // The answer to a HEAD names the coding of a body that it does not have.
    if reader.fill_buf().await?.is_empty() {
        return Ok(Box::pin(futures_util::io::empty()));
    }
    macro_rules! through {
        ($decoder:ident) => {{
            let mut decoder = $decoder::new(reader);
            decoder.multiple_members(true);
            Box::pin(BufReader::with_capacity(UNPACKED_CHUNK_BYTES, decoder))
        }};
    }
    let mut layers = codings.iter().rev().filter(|coding| is_compression(coding));
    for coding in layers.by_ref().take(2) {
        reader = match coding.as_str() {
            "gzip" | "x-gzip" => through!(GzipDecoder),
            "deflate" => through!(ZlibDecoder),
            "br" => through!(BrotliDecoder),
            other => {
                return Err(io::Error::other(format!(
                    "it is compressed as {}; only gzip, deflate and br can be read",
                    excerpt(other)
                )));
            }
        };
    }
    match layers.next() {
        Some(_) => Err(io::Error::other("it is compressed more than twice")),
        None => Ok(reader),
    }
}

/// Servers also put `identity`, `none` and charsets in `Content-Encoding`.
fn is_compression(coding: &str) -> bool {
    ["zip", "deflate", "br", "zstd", "compress"]
        .iter()
        .any(|name| coding.contains(name))
}
