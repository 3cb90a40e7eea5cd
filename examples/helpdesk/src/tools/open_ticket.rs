use chrono::NaiveDate;
use toolrack::prelude::*;
use uuid::Uuid;

use crate::desk::{Ticket, transaction};

/// Opens a ticket for a customer's problem.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The problem, in one line.
    // Models that know email often call this the subject.
    #[serde(alias = "subject")]
    #[garde(length(chars, min = 1, max = 200))]
    title: String,
    /// The day by which it should be solved.
    #[garde(skip)]
    due: Option<NaiveDate>,
}

struct OpenTicket;
register!(OpenTicket);

impl Tool for OpenTicket {
    type Input = Input;
    type Output = Ticket;

    const ANNOTATIONS: Annotations = Annotations::ADDITIVE;
    const SCOPES: &[&str] = &["tickets:write"];

    async fn call(input: Input, context: &Context) -> Result<Ticket> {
        transaction(context, move |db, tenant, _| {
            let id = Uuid::new_v4();
            let sql = "INSERT INTO tickets (id, tenant, title, due) VALUES (?, ?, ?, ?)";
            db.execute(sql, (id, tenant, input.title, input.due))?;
            Ok(Ticket::find(db, tenant, id)?)
        })
        .await
    }
}
