//! How a text file is stored, and how it is shown: without its BOM, and with LF for CRLF.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::fault::Fault;

/// A file's encoding, and whether it starts with a BOM.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub(super) encoding: &'static Encoding,
    pub(super) bom_bytes: usize,
}

impl Format {
    pub(super) fn of(start: &[u8]) -> Self {
        let (encoding, bom_bytes) = Encoding::for_bom(start).unwrap_or((UTF_8, 0));
        Self {
            encoding,
            bom_bytes,
        }
    }

    pub(super) fn encode(self, text: &str) -> Cow<'_, [u8]> {
        let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        match self.encoding {
            it if it == UTF_16LE => units().flat_map(u16::to_le_bytes).collect(),
            it if it == UTF_16BE => units().flat_map(u16::to_be_bytes).collect(),
            _ if self.bom_bytes > 0 => ["\u{feff}", text].concat().into_bytes().into(),
            _ => text.as_bytes().into(),
        }
    }
}

/// The text of a whole file with its own line ends, and whether malformed bytes were replaced in it.
pub(super) fn decode(bytes: &[u8]) -> Result<(Cow<'_, str>, bool), Fault> {
    let (text, _, malformed) = UTF_8.decode(bytes);
    if memchr::memchr(0, text.as_bytes()).is_some() {
        return Err(Fault::Binary);
    }
    Ok((text, malformed))
}

/// `stored` as callers see it.
pub(super) fn shown(stored: &str) -> Cow<'_, str> {
    let mut ends = crlf_places(stored).peekable();
    if ends.peek().is_none() {
        return stored.into();
    }
    let (mut text, mut done) = (String::with_capacity(stored.len()), 0);
    for at in ends {
        text.push_str(&stored[done..at]);
        done = at + 1;
    }
    (text + &stored[done..]).into()
}

/// Where each CRLF starts.
pub(super) fn crlf_places(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) == Some(&b'\n'))
}

pub(super) fn count_line_ends(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

/// The number, from 1, of the line that holds the byte at `place`.
pub(super) fn line_at(text: &[u8], place: usize) -> usize {
    count_line_ends(&text[..place]) + 1
}
