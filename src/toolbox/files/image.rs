//! A picture in the workspace, as a block that a model can look at.

use std::fs::File;
use std::io::{Read, Seek};

use super::fault::Fault;
use crate::Content;

/// In base64 this is 5 MB, the most that some models take.
const MAX_BYTES: u64 = 3_750_000;

/// Models refuse a picture whose stated type is wrong, so the bytes decide and not the name.
pub(super) fn read(mut file: &File, length: u64) -> Result<Content, Fault> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(12).read_to_end(&mut bytes)?;
    let mime = match &bytes[..] {
        start if start.starts_with(b"\x89PNG\r\n\x1a\n") => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        start if start.starts_with(b"GIF87a") || start.starts_with(b"GIF89a") => "image/gif",
        start if start.starts_with(b"RIFF") && start.ends_with(b"WEBP") => "image/webp",
        _ => return Err(Fault::Binary),
    };
    if length > MAX_BYTES {
        return Err(Fault::Refused(format!(
            "is an image of {length} bytes, and a model takes at most {MAX_BYTES}. Save a smaller copy."
        )));
    }
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(Content::image(bytes, mime))
}
