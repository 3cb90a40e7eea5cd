use toolrack::prelude::*;
use uuid::Uuid;

use crate::desk::{Ticket, transaction};

/// Drafts a reply to the customer of a ticket.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The ticket's id.
    #[garde(skip)]
    id: Uuid,
}

struct DraftReply;
register!(prompt DraftReply);

impl Prompt for DraftReply {
    type Input = Input;
    type Output = String;

    const SCOPES: &[&str] = &["tickets:read"];

    async fn get(Input { id }: Input, context: &Context) -> Result<String> {
        let ticket = transaction(context, move |db, tenant, _| {
            Ok(Ticket::find(db, tenant, id)?)
        });
        let title = ticket.await?.title;
        Ok(format!(
            "Draft a short, kind reply to a customer who wrote {title:?}."
        ))
    }
}
