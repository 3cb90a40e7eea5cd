//! What all of our HTTP clients have in common.

#[cfg(any(feature = "api", feature = "toolbox"))]
pub(crate) mod media_type;
mod unpack;

use std::io;
use std::sync::Arc;
use std::time::Instant;

use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use reqwest::{Client, ClientBuilder, Response};

use self::unpack::Coding;
use crate::extend::{Budget, Busy, Hold, Lane};

/// A body is in memory twice: as it arrived, and as the text or selection that is made from it.
const COPIES: usize = 2;
/// This much is unpacked in less time than handing it to another thread would take.
const UNPACKED_ON_WORKER: usize = 256 << 10;
/// Few real bodies unpack to more than this many times their size.
const USUAL_RATIO: usize = 16;

/// Why a body could not be read.
pub(crate) enum Fault {
    TooLarge,
    Busy(#[cfg_attr(not(any(feature = "api", feature = "toolbox")), expect(dead_code))] Busy),
    Broken(io::Error),
}

/// The limits of one download.
pub(crate) struct Allowance<'a> {
    pub bytes: usize,
    pub budget: &'a Arc<Budget>,
    pub deadline: Instant,
}

/// reqwest builds no client until rustls has been told which cryptography to use.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but aws-lc takes half a minute to build"
)]
pub(crate) fn provide_tls() {
    // An error means that the program has already chosen, and then its choice is used.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// The client leaves bodies compressed, since its own gzip reader stops after the first member.
pub(crate) fn client_builder() -> ClientBuilder {
    provide_tls();
    let codings = HeaderValue::from_static("gzip, deflate, br");
    Client::builder()
        .user_agent(concat!("toolrack/", env!("CARGO_PKG_VERSION")))
        .default_headers(HeaderMap::from_iter([(ACCEPT_ENCODING, codings)]))
        .no_gzip()
        .no_deflate()
        .no_brotli()
        .no_zstd()
}

/// The decompressed body, and the part of the budget that it takes.
pub(crate) async fn body_within(
    response: &mut Response,
    allowance: Allowance<'_>,
) -> Result<(Vec<u8>, Hold), Fault> {
    let stated = response.content_length().unwrap_or(0);
    if stated > allowance.bytes as u64 {
        return Err(Fault::TooLarge);
    }
    let mut hold = allowance.budget.empty_hold();
    allowance.cover(&mut hold, stated as usize * COPIES).await?;
    let mut body = Vec::with_capacity(stated as usize);
    let broken = |error: reqwest::Error| Fault::Broken(io::Error::other(error.without_url()));
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        if body.len() + chunk.len() > allowance.bytes {
            return Err(Fault::TooLarge);
        }
        allowance
            .cover(&mut hold, (body.len() + chunk.len()) * COPIES)
            .await?;
        body.extend_from_slice(&chunk);
    }
    // The response to a HEAD request can have a `Content-Encoding` but no body.
    if !body.is_empty() {
        for coding in unpack::codings(response.headers()).map_err(Fault::Broken)? {
            (body, hold) = allowance.unpack(coding, body, hold).await?;
        }
    }
    Ok((body, hold))
}

impl Allowance<'_> {
    async fn cover(&self, hold: &mut Hold, bytes: usize) -> Result<(), Fault> {
        hold.cover(bytes, Lane::Work, self.deadline)
            .await
            .map_err(Fault::Busy)
    }

    /// Memory is reserved before it is used. A body that is larger than estimated is first measured
    /// and then decompressed again, so one that is over the limit never takes much memory.
    async fn unpack(
        &self,
        coding: Coding,
        mut packed: Vec<u8>,
        mut hold: Hold,
    ) -> Result<(Vec<u8>, Hold), Fault> {
        let (limit, small) = (self.bytes, UNPACKED_ON_WORKER.min(self.bytes));
        if packed.len() <= small
            && let Ok(body) = unpack::within(coding, &packed, small, small)?
        {
            self.cover(&mut hold, body.len() * COPIES).await?;
            return Ok((body, hold));
        }
        let mut room = (packed.len() * USUAL_RATIO).max(small).min(limit);
        loop {
            self.cover(&mut hold, packed.len() + room * COPIES).await?;
            let turn = self.budget.turn(self.deadline).await.map_err(Fault::Busy)?;
            let work = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                (unpack::within(coding, &packed, room, limit), packed, hold)
            });
            let unpacked;
            (unpacked, packed, hold) = work.await.map_err(io::Error::other)?;
            match unpacked? {
                Ok(body) => return Ok((body, hold)),
                Err(size) if size > limit => return Err(Fault::TooLarge),
                Err(size) => room = size,
            }
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Broken(error)
    }
}
