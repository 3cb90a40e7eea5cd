use toolrack::prelude::*;
use uuid::Uuid;

use crate::desk::{Ticket, transaction};

/// Closes tickets. If one of them does not exist, none is closed.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The tickets' ids.
    #[garde(length(min = 1, max = 100))]
    ids: Vec<Uuid>,
    /// How they were solved.
    #[garde(length(chars, min = 1, max = 200))]
    resolution: String,
}

struct CloseTickets;
register!(CloseTickets);

impl Tool for CloseTickets {
    type Input = Input;
    type Output = String;

    const ANNOTATIONS: Annotations = Annotations::DESTRUCTIVE.idempotent(true);
    const SCOPES: &[&str] = &["tickets:write"];

    async fn call(Input { ids, resolution }: Input, context: &Context) -> Result<String> {
        transaction(context, move |db, tenant, stop| {
            for (done, &id) in (1..).zip(&ids) {
                stop.check()?;
                let ticket = Ticket::find(db, tenant, id)?;
                let sql = "UPDATE tickets SET resolution = ? WHERE id = ?";
                db.execute(sql, (&resolution, id))?;
                stop.progress(f64::from(done), Some(ids.len() as f64), &ticket.title);
            }
            Ok(format!("Closed {}.", ids.len()))
        })
        .await
    }
}
