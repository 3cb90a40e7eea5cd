//! `toolrack check`.

use std::io::{ErrorKind, Write};

use crate::{Result, api};

/// Reports what would be served, and fails if serving would.
pub(crate) async fn run(settings: &api::Settings) -> Result<()> {
    let report = api::report(settings).await?;
    match writeln!(std::io::stdout(), "{report}") {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
