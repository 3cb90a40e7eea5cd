//! A picture in the workspace, as a block that a model can look at.

use std::fs::File;
use std::io::{Read, Seek};

use super::fault::Fault;
use crate::Content;

const MAX_BYTES: u64 = Content::MAX_IMAGE_BYTES as u64;

/// The bytes decide the type, and not the name.
pub(super) fn read(mut file: &File, length: u64) -> Result<Content, Fault> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(12).read_to_end(&mut bytes)?;
    let mime = Content::image_type(&bytes).ok_or(Fault::Binary)?;
    if length > MAX_BYTES {
        return Err(Fault::Refused(format!(
            "is an image of {length} bytes, and a model takes at most {MAX_BYTES}. Save a smaller copy."
        )));
    }
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(Content::image(bytes, mime))
}
