//! Reading a text file of any size, a block of whole lines at a time.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use encoding_rs::{Decoder, DecoderResult, UTF_8};

use super::deny::DenyList;
use super::fault::{Fault, unless_stopped};
use super::format::Format;
use crate::Stop;

const BLOCK_BYTES: usize = 128 << 10;
/// A longer line comes in pieces.
const MAX_LINE_BYTES: usize = 4 << 20;
/// Enough bytes to recognise a private key that spans two blocks.
const SEAM_BYTES: usize = 512;
/// Never part of UTF-8, so it can stand for what was malformed in UTF-16.
const MALFORMED: u8 = 0xff;

/// Blocks are UTF-8, apart from any malformed bytes in the file. They have no BOM, and keep the
/// file's line endings.
pub(super) struct Blocks<'a> {
    file: &'a File,
    path: &'a Path,
    deny: &'a DenyList,
    stop: &'a Stop,
    /// Starts with the last block.
    buffer: &'a mut Vec<u8>,
    last_block_bytes: usize,
    seam: Vec<u8>,
    utf16: Option<Decoder>,
    bytes_read: u64,
    is_read: bool,
}

impl<'a> Blocks<'a> {
    pub(super) fn new(
        file: &'a File,
        path: &'a Path,
        deny: &'a DenyList,
        stop: &'a Stop,
        buffer: &'a mut Vec<u8>,
    ) -> Self {
        buffer.clear();
        Self {
            file,
            path,
            deny,
            stop,
            buffer,
            last_block_bytes: 0,
            seam: Vec::new(),
            utf16: None,
            bytes_read: 0,
            is_read: false,
        }
    }

    /// Where in the file the next block starts. Unknown for UTF-16.
    pub(super) fn place(&self) -> Option<u64> {
        let ahead = self.buffer.len() - self.last_block_bytes;
        self.utf16.is_none().then(|| self.bytes_read - ahead as u64)
    }

    /// Starts again at 0, or at a place that [`place`](Self::place) gave.
    pub(super) fn go_to(&mut self, place: u64) -> Result<(), Fault> {
        self.bytes_read = self.file.seek(SeekFrom::Start(place))?;
        self.buffer.clear();
        (self.last_block_bytes, self.utf16, self.is_read) = (0, None, false);
        Ok(())
    }

    /// Fails if the start of the file looks binary, or when a private key is found.
    pub(super) fn next(&mut self) -> Result<Option<&[u8]>, Fault> {
        let seam_start = self.last_block_bytes.saturating_sub(SEAM_BYTES);
        self.seam.clear();
        if self.is_read && self.last_block_bytes == self.buffer.len() {
            return Ok(None);
        }
        self.seam
            .extend(&self.buffer[seam_start..self.last_block_bytes]);
        self.buffer.drain(..self.last_block_bytes);
        self.last_block_bytes = self.fill()?;
        let block = &self.buffer[..self.last_block_bytes];
        if !self.seam.is_empty() {
            self.seam.extend(&block[..block.len().min(SEAM_BYTES)]);
        }
        if [&self.seam[..], block]
            .iter()
            .any(|text| self.deny.denies_text(self.path, text))
        {
            return Err(Fault::Denied);
        }
        Ok(Some(block).filter(|block| !block.is_empty()))
    }

    /// Reads to the end, since the rest of the file may hold a private key.
    pub(super) fn finish(mut self) -> Result<(), Fault> {
        while self.next()?.is_some() {}
        Ok(())
    }

    /// Reads until the buffer holds a block, and gives that block's length.
    fn fill(&mut self) -> Result<usize, Fault> {
        while !self.is_read {
            unless_stopped(self.stop)?;
            let start = self.buffer.len();
            self.read_more()?;
            if self.is_read {
                break;
            }
            if let Some(end) = memchr::memrchr(b'\n', &self.buffer[start..]) {
                return Ok(start + end + 1);
            }
            if self.buffer.len() > MAX_LINE_BYTES {
                // The cut is before the last character, which may be incomplete, or the CR of a CRLF.
                let last = self
                    .buffer
                    .iter()
                    .rev()
                    .take(4)
                    .position(|it| starts_char(*it));
                return Ok(self.buffer.len() - 1 - last.unwrap_or(0));
            }
        }
        Ok(self.buffer.len())
    }

    fn read_more(&mut self) -> Result<(), Fault> {
        let (start, is_first) = (self.buffer.len(), self.bytes_read == 0);
        self.buffer.reserve(BLOCK_BYTES);
        let count = self
            .file
            .take(BLOCK_BYTES as u64)
            .read_to_end(self.buffer)?;
        self.bytes_read += count as u64;
        self.is_read = count < BLOCK_BYTES;
        if is_first {
            let format = Format::of(self.buffer);
            self.buffer.drain(..format.bom_bytes);
            self.utf16 = (format.encoding != UTF_8)
                .then(|| format.encoding.new_decoder_without_bom_handling());
        }
        if let Some(decoder) = &mut self.utf16 {
            let stored = self.buffer.split_off(start);
            decode_onto(self.buffer, decoder, &stored, self.is_read);
        }
        if is_first && memchr::memchr(0, self.buffer).is_some() {
            return Err(Fault::Binary);
        }
        Ok(())
    }
}

pub(super) fn starts_char(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

fn decode_onto(text: &mut Vec<u8>, decoder: &mut Decoder, mut stored: &[u8], is_last: bool) {
    let mut piece = [0; 8192];
    loop {
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(stored, &mut piece, is_last);
        text.extend_from_slice(&piece[..written]);
        stored = &stored[read..];
        match result {
            DecoderResult::InputEmpty => return,
            DecoderResult::Malformed(..) => text.push(MALFORMED),
            DecoderResult::OutputFull => {}
        }
    }
}
