//! Cutting a stream into lines, with a limit on their length.

/// How much is kept of each end of a line that is too long.
const END_BYTES: usize = 128;

pub(super) enum Line<'a> {
    Whole(&'a [u8]),
    /// Its start and its end, joined.
    TooLong(&'a [u8]),
}

pub(super) struct Lines {
    limit: usize,
    unfinished: Vec<u8>,
    is_too_long: bool,
}

impl Lines {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            unfinished: Vec::new(),
            is_too_long: false,
        }
    }

    pub fn held_bytes(&self) -> usize {
        self.unfinished.len()
    }

    /// Whether the stream is in the middle of a line that will be thrown away.
    pub fn is_skipping(&self) -> bool {
        self.is_too_long
    }

    pub fn push(&mut self, mut chunk: &[u8], mut take: impl FnMut(Line<'_>)) {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            if self.unfinished.is_empty() && end <= self.limit {
                take(Line::Whole(chunk[..end].trim_ascii_end()));
            } else {
                self.keep(&chunk[..end]);
                let line = std::mem::take(&mut self.unfinished);
                let wrap = if std::mem::take(&mut self.is_too_long) {
                    Line::TooLong
                } else {
                    Line::Whole
                };
                take(wrap(line.trim_ascii_end()));
            }
            chunk = &chunk[end + 1..];
        }
        self.keep(chunk);
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.unfinished.extend_from_slice(bytes);
        let length = self.unfinished.len();
        self.is_too_long |= length > self.limit;
        if self.is_too_long && length > 2 * END_BYTES {
            self.unfinished = [
                &self.unfinished[..END_BYTES],
                &self.unfinished[length - END_BYTES..],
            ]
            .concat();
        }
    }
}
