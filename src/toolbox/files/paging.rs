//! One page of a file of any size, in constant memory.
//!
//! A first pass over the file counts its lines and makes sure that it holds no key. What it learns
//! about a large file is kept, so that later pages cost no more than those of a small one.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};

use super::blocks::{Blocks, starts_char};
use super::fault::Fault;
use super::format::{count_line_ends, line_at, shown};
use super::read::open_file;
use super::recent::Stamp;
use super::resolve::split;
use super::sight::Sight;
use super::{Workspace, image};
use crate::page::{self, LinePage, Place};
use crate::{Reply, Result, Stop};

const MAX_MARKS: u64 = 4096;
const SURVEYED_AGAIN_BYTES: u64 = 128 << 10;
/// The coarsest resolution of file timestamps. A file newer than this can change again and keep the
/// same timestamp.
const SETTLED: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Survey {
    line_count: usize,
    checksum: u32,
    /// Places in the file where a line starts, each with the number of lines before it.
    marks: Vec<(usize, u64)>,
}

impl Workspace {
    /// What [`page::lines`] gives for the text of a file, which may be of any size. A PNG, JPEG,
    /// GIF or WebP file gives an image instead.
    ///
    /// # Errors
    /// Those of [`read_text`](Self::read_text) and [`page::lines`], or `stop` was set.
    pub fn read_page(
        &self,
        path: impl AsRef<Path>,
        offset: usize,
        column: usize,
        limit: usize,
        stop: &Stop,
    ) -> Result<Reply> {
        self.at(path.as_ref(), |root, resolved| {
            let (parent, name) = split(resolved)?;
            let dir = root.open_dir(parent)?;
            let (file, metadata) = open_file(&dir, name, self.max_file_bytes)?;
            let (stamp, mut buffer) = (Stamp::of(&metadata), Vec::new());
            let mut blocks = Blocks::new(&file, resolved, &root.deny, stop, &mut buffer);
            let known = self.recent.survey(resolved, stamp);
            let _turn = super::turn_for(metadata.len(), stop)?;
            let survey = match known {
                Some(survey) => survey,
                None => {
                    let age = stamp.modified.and_then(|time| time.elapsed().ok());
                    let survey = match Survey::make(&mut blocks, metadata.len()) {
                        Err(Fault::Binary) => return Ok(image::read(&file, metadata.len())?.into()),
                        survey => Arc::new(survey?),
                    };
                    if metadata.len() > SURVEYED_AGAIN_BYTES && age > Some(SETTLED) {
                        self.recent.keep_survey(resolved, stamp, survey.clone());
                    }
                    survey
                }
            };
            let page = LinePage::new(offset, column, limit, survey.line_count, stop.page_size())?;
            let (text, next) = survey.read(&mut blocks, &page)?;
            let start = (page.first, page.column);
            self.recent.saw(resolved, |before| {
                Sight::after_page(before, survey.checksum, start, next)
            });
            Ok(Reply::text(text))
        })
    }
}

impl Survey {
    fn make(blocks: &mut Blocks, length: u64) -> Result<Self, Fault> {
        let (mut ends, mut is_line_open) = (0, false);
        let (mut marks, mut checksum) = (vec![(0, 0)], crc32fast::Hasher::new());
        while let Some(block) = blocks.next()? {
            ends += count_line_ends(block);
            is_line_open = !block.ends_with(b"\n");
            checksum.update(block);
            if let Some(place) = blocks.place().filter(|_| !is_line_open)
                && place >= marks.len() as u64 * (length / MAX_MARKS)
            {
                marks.push((ends, place));
            }
        }
        Ok(Self {
            line_count: ends + usize::from(is_line_open),
            checksum: checksum.finalize(),
            marks,
        })
    }

    fn read(&self, blocks: &mut Blocks, page: &LinePage) -> Result<(String, Option<Place>), Fault> {
        let nearest = self.marks.partition_point(|(lines, _)| *lines < page.first);
        let (lines_before, place) = self.marks[nearest - 1];
        blocks.go_to(place)?;
        // This is more than a page, however wide its characters are.
        let bytes = 4 * (page.size.0 + 2);
        let window = window(
            blocks,
            page.first - 1 - lines_before,
            page.column - 1,
            bytes,
        )?;
        let valid = &window[..Encoding::utf8_valid_up_to(&window)];
        let (valid, _) = UTF_8.decode_without_bom_handling(valid);
        if valid.len() == window.len() {
            return Ok(page.cut(&shown(&valid)));
        }
        // Malformed bytes matter only if the page reaches them. To find out, put a NUL in their
        // place and see whether it is on the page.
        let (text, next) = page.cut(&shown(&format!("{valid}\0")));
        if text.matches('\0').count() > valid.matches('\0').count() {
            let line = page.first - 1 + line_at(&window, valid.len());
            return Err(Fault::Encoding { line });
        }
        Ok((text, next))
    }
}

/// Up to `bytes` bytes that follow `lines` lines, and then `chars` characters of the next line.
fn window(
    blocks: &mut Blocks,
    mut lines: usize,
    chars: usize,
    bytes: usize,
) -> Result<Vec<u8>, Fault> {
    let (mut window, mut skipped) = (Vec::new(), 0);
    while window.len() < bytes
        && let Some(mut rest) = blocks.next()?
    {
        if lines > 0 {
            let count = count_line_ends(rest);
            let last = (lines <= count).then(|| memchr::memchr_iter(b'\n', rest).nth(lines - 1));
            rest = last.flatten().map_or(&[], |end| &rest[end + 1..]);
            lines = lines.saturating_sub(count);
        }
        if chars > 0 && window.is_empty() {
            let end = memchr::memchr(b'\n', rest);
            // A line end is one character, and for a CRLF the CR stands for it.
            let line = end.map_or(rest, |end| {
                &rest[..end + usize::from(!rest[..end].ends_with(b"\r"))]
            });
            let mut starts = (0..line.len()).filter(|&at| starts_char(line[at]));
            skipped += starts.by_ref().take(chars - skipped).count();
            rest = match starts.next() {
                Some(start) => &rest[start..],
                None if end.is_some() => break,
                None => &[],
            };
        }
        window.extend_from_slice(&rest[..rest.len().min(bytes - window.len())]);
    }
    if chars > 0 && window.is_empty() {
        return Err(page::past_the_line(skipped).into());
    }
    Ok(window)
}
