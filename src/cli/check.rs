//! `toolrack check`.

use super::options::Use;
use super::serve::Serve;
use super::terminal;
use crate::server::Builder;
use crate::transport::http::Routes;
use crate::{Error, Result};

/// Builds what `serve` would and reports on it. It fails if that would, or would lack an API.
pub(super) async fn run(serve: &Serve, builder: Builder) -> Result<()> {
    let is_public = serve.http.is_public();
    let (server, report) = serve
        .options
        .assemble(builder, Use::OneCommand, is_public)
        .await?;
    Routes::new(server.clone(), &serve.http)?;
    let report = report.ok_or_else(|| {
        Error::refuse("There is nothing to check; name an API with --openapi or --config.")
    })?;
    terminal::print(&format!("{}\n", report.text(server.catalog())))?;
    if report.is_complete() {
        return Ok(());
    }
    Err(Error::refuse(
        "a description is missing; a server would start without it, and try it again",
    ))
}
