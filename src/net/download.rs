//! What all of our HTTP clients have in common.

use reqwest::{Client, ClientBuilder, Response};

pub(crate) fn client_builder() -> ClientBuilder {
    Client::builder().user_agent(concat!("toolrack/", env!("CARGO_PKG_VERSION")))
}

/// The decompressed body, or `None` as soon as it is known to be over `limit` bytes.
pub(crate) async fn body_within(
    response: &mut Response,
    limit: u64,
) -> reqwest::Result<Option<Vec<u8>>> {
    if response
        .content_length()
        .is_some_and(|length| length > limit)
    {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if (body.len() + chunk.len()) as u64 > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}
