use toolrack::prelude::*;
use uuid::Uuid;

use crate::desk::{Ticket, transaction};

/// One ticket, open or closed.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    #[garde(skip)]
    id: Uuid,
}

struct TicketById;
register!(resource TicketById);

impl Resource for TicketById {
    type Input = Input;
    type Output = Ticket;

    const URI: &str = "helpdesk://tickets/{id}";
    const SCOPES: &[&str] = &["tickets:read"];

    async fn read(Input { id }: Input, context: &Context) -> Result<Ticket> {
        transaction(context, move |db, tenant, _| {
            Ok(Ticket::find(db, tenant, id)?)
        })
        .await
    }
}
