//! `toolrack check`.

use super::terminal;
use crate::{Result, api};

/// Reports what would be served, and fails if serving would.
pub(crate) async fn run(settings: &api::Settings) -> Result<()> {
    terminal::print(&format!("{}\n", api::report(settings).await?))
}
