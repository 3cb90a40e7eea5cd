//! Finding where each request ends in the bytes of a connection.
//!
//! This decides only when actix is shown the next request. actix still parses each one, and closes
//! the connection on any framing that could be read in two ways.

/// Only the start of a line is kept, since the rest does not affect framing.
const LONGEST_LINE: usize = 128;

#[derive(Default)]
pub(super) struct Framing {
    part: Part,
    /// The bytes of a body or a chunk that are still to come.
    data_left: u64,
    /// The start of a line whose end has not come yet.
    line: Vec<u8>,
}

#[derive(Default, Clone, Copy)]
enum Part {
    #[default]
    RequestLine,
    /// Holds what the headers read so far say about the body.
    Headers(Body),
    Body,
    ChunkSize,
    Trailers,
}

#[derive(Clone, Copy)]
enum Body {
    Sized(u64),
    Chunked,
}

impl Framing {
    /// How many of `bytes` complete the current request, or `None` if they all belong to it and
    /// it goes on.
    pub(super) fn end_of_request(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            let data = self.data_left.min((bytes.len() - at) as u64);
            (at, self.data_left) = (at + data as usize, self.data_left - data);
            if self.data_left > 0 {
                return None;
            }
            if let Part::Body = self.part {
                self.part = Part::RequestLine;
                return Some(at);
            }
            let rest = &bytes[at..];
            let Some(end) = memchr::memchr(b'\n', rest) else {
                self.keep(rest);
                return None;
            };
            at += end + 1;
            if self.line.is_empty() {
                self.read_line(&rest[..end]);
            } else {
                self.keep(&rest[..end]);
                let line = std::mem::take(&mut self.line);
                self.read_line(&line);
            }
        }
    }

    fn keep(&mut self, part: &[u8]) {
        self.line
            .extend(part.iter().take(LONGEST_LINE - self.line.len()));
    }

    fn read_line(&mut self, line: &[u8]) {
        let is_blank = matches!(line, b"" | b"\r");
        self.part = match self.part {
            Part::RequestLine if !is_blank => Part::Headers(Body::Sized(0)),
            Part::Headers(Body::Chunked) if is_blank => Part::ChunkSize,
            Part::Headers(Body::Sized(length)) if is_blank => {
                self.data_left = length;
                Part::Body
            }
            Part::Headers(Body::Sized(_))
                if let Some(length) = value_of(line, b"content-length:") =>
            {
                Part::Headers(Body::Sized(number(length, 10)))
            }
            Part::Headers(_)
                if value_of(line, b"transfer-encoding:")
                    .is_some_and(|it| it.eq_ignore_ascii_case(b"chunked")) =>
            {
                Part::Headers(Body::Chunked)
            }
            // The blank line is the line end that follows a chunk's data.
            Part::ChunkSize if !is_blank => {
                self.data_left = number(line, 16);
                if self.data_left == 0 {
                    Part::Trailers
                } else {
                    Part::ChunkSize
                }
            }
            Part::Trailers if is_blank => Part::Body,
            same => same,
        };
    }
}

fn value_of<'a>(line: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    let (start, value) = line.split_at_checked(name.len())?;
    (!value.is_empty() && start.ends_with(b":") && start.eq_ignore_ascii_case(name))
        .then(|| value.trim_ascii())
}

fn number(text: &[u8], radix: u32) -> u64 {
    let digits = text
        .iter()
        .map_while(|byte| char::from(*byte).to_digit(radix));
    digits.fold(0, |sum, digit| {
        sum.saturating_mul(radix.into())
            .saturating_add(digit.into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_request_ends_at_its_last_byte_however_the_bytes_arrive() {
        let requests = [
            "GET / HTTP/1.1\r\nHost: a\r\n\r\n",
            "\r\nPOST / HTTP/1.1\r\ncontent-LENGTH:  6 \r\nX-Content-Length: 9\r\n\r\n\r\n\r\n\n\n",
            "POST / HTTP/1.1\nTransfer-Encoding: Chunked\n\nA;x=1\r\n0\r\n\r\n0\r\n\r\n\r\n0\r\nT: 1\r\n\r\n",
            "HEAD / HTTP/1.1\r\n\r\n",
        ];
        let (whole, mut random) = (requests.concat(), fastrand::Rng::with_seed(3));
        for most in 1..200 {
            let (mut framing, mut found, mut start, mut at) =
                (Framing::default(), Vec::new(), 0, 0);
            while at < whole.len() {
                let part = &whole.as_bytes()[at..whole.len().min(at + random.usize(1..=most))];
                let end = framing.end_of_request(part);
                at += end.unwrap_or(part.len());
                if end.is_some() {
                    found.push(&whole[std::mem::replace(&mut start, at)..at]);
                }
            }
            assert_eq!(found, requests);
        }
    }
}
