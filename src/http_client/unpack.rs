//! Decompressing a body, whole or not at all.

use std::io::{self, Read};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use reqwest::header::{CONTENT_ENCODING, HeaderMap};

use crate::page::excerpt;

#[derive(Clone, Copy)]
pub(super) enum Coding {
    Gzip,
    Deflate,
    Brotli,
}

/// The codings to undo, in that order.
pub(super) fn codings(headers: &HeaderMap) -> io::Result<Vec<Coding>> {
    let names = (headers.get_all(CONTENT_ENCODING).iter())
        .flat_map(|names| names.as_bytes().split(|byte| *byte == b','));
    let mut codings = Vec::new();
    for name in names.map(|name| String::from_utf8_lossy(name).trim().to_ascii_lowercase()) {
        codings.insert(
            0,
            match name.as_str() {
                "gzip" | "x-gzip" => Coding::Gzip,
                "deflate" => Coding::Deflate,
                "br" => Coding::Brotli,
                other
                    if ["zip", "zstd", "compress"]
                        .iter()
                        .any(|it| other.contains(it)) =>
                {
                    return Err(io::Error::other(format!(
                        "it is compressed as {}; only gzip, deflate and br can be read",
                        excerpt(other)
                    )));
                }
                // Servers also put `identity`, `none` and charsets here.
                _ => continue,
            },
        );
        if codings.len() > 2 {
            return Err(io::Error::other("it is compressed more than twice"));
        }
    }
    Ok(codings)
}

/// The unpacked bytes if they fit `room`, and otherwise their size, counted to just past `limit`.
pub(super) fn within(
    coding: Coding,
    mut packed: &[u8],
    room: usize,
    limit: usize,
) -> io::Result<Result<Vec<u8>, usize>> {
    let reader: Box<dyn Read> = match coding {
        Coding::Gzip => Box::new(MultiGzDecoder::new(&mut packed)),
        Coding::Deflate => Box::new(ZlibDecoder::new(&mut packed)),
        Coding::Brotli => Box::new(brotli_decompressor::Decompressor::new(&mut packed, 8 << 10)),
    };
    let mut reader = reader.take((limit as u64).saturating_add(1));
    let mut body = Vec::with_capacity(if room < limit { room + 1 } else { 0 });
    let size = reader
        .by_ref()
        .take((room as u64).saturating_add(1))
        .read_to_end(&mut body)?;
    if size > room {
        drop(body);
        return Ok(Err(size + io::copy(&mut reader, &mut io::sink())? as usize));
    }
    drop(reader);
    if !packed.is_empty() {
        return Err(io::Error::other("more bytes follow its compressed data"));
    }
    Ok(Ok(body))
}
