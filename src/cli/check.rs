//! `toolrack check`.

use super::options::{BRIEF, start};
use super::{Result, terminal};
use crate::assembly::Purpose;
use crate::sources::Running;
use crate::{Builder, Settings};

/// Builds what `serve` would and reports on it. It fails if that would, or would lack some tools.
pub(super) async fn run(builder: Builder, settings: &Settings) -> Result<()> {
    let server = start(
        builder,
        settings,
        Purpose {
            is_public: settings.http.is_public(),
            ..BRIEF
        },
    )
    .await?;
    server.routes()?;
    let Some(Running { status, .. }) = server.state().get()? else {
        return Err("There is nothing to check; name a config file with --config, scripts with --scripts, or an API with --openapi.".into());
    };
    terminal::print(&status.report(server.catalog()))?;
    if !status.is_complete() {
        return Err("some tools are missing, or a line above names a mistake; a server would start all the same".into());
    }
    Ok(())
}
