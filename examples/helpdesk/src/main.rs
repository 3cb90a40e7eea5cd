//! A help desk on SQLite. Serves every file in `src/tools/`.

mod desk;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;

use rust_decimal::Decimal;
use toolrack::prelude::*;
use toolrack::{Builder, Call, Server, clap};

use crate::desk::Desk;

toolrack::tools!();

#[derive(clap::Args)]
struct Flags {
    /// The SQLite file that holds the tickets
    #[arg(long, env = "HELPDESK_DB", default_value = "helpdesk.db")]
    db: PathBuf,
}

#[tokio::main]
async fn main() -> ExitCode {
    server()
        .state_from_flags(async |flags: Flags| Ok(Desk::open(&flags.db)?))
        .run_async()
        .await
}

/// All but the database, so that a test can bring its own.
fn server() -> Builder {
    Server::builder()
        .example("open_ticket", r#"{"title":"The printer is on fire"}"#)
        .hook(limit_refunds)
        .on_end(|call| {
            // The arguments stay out of the log, since they hold what customers wrote.
            let who = call.context().caller().subject();
            let tenant = desk::tenant(call.context());
            let (name, outcome) = (call.name(), call.outcome());
            tracing::info!(who, tenant, name, outcome, "audit");
        })
}

/// A hook runs before the confirmation, so nobody is asked about a refund that cannot be made.
async fn limit_refunds(call: Call<'_>) -> Result<Reply> {
    #[derive(Deserialize)]
    struct Refund {
        amount: Decimal,
    }

    if call.name() == "refund" {
        // Read as the tool reads it, since an amount may be a string or a number.
        let Refund { amount } = serde_json::from_str(call.arguments())?;
        if amount > Decimal::from(500) {
            return Err(Error::refuse("A refund of over 500 needs a manager."));
        }
    }
    call.run().await
}
