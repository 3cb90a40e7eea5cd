use chrono::{DateTime, NaiveDateTime, Utc};
use serde::Deserializer;
use toolrack::prelude::*;
use uuid::Uuid;

use crate::desk::{Ticket, transaction};

/// Takes the next step on a ticket, and can hand it to another agent.
#[derive(Deserialize, JsonSchema, Validate)]
#[garde(allow_unvalidated)]
struct Input {
    /// The ticket's id.
    id: Uuid,
    /// Who works on it from now on. Give null for nobody, or leave it out for no change.
    #[serde(default, deserialize_with = "present")]
    #[garde(length(chars, min = 1, max = 50))]
    assignee: Option<Option<String>>,
    #[serde(flatten)]
    step: Step,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "step", rename_all = "snake_case")]
enum Step {
    /// Put it back in the queue, with nothing planned.
    Reopen,
    /// Plan to phone the customer.
    Call {
        /// When, by the customer's clock.
        at: NaiveDateTime,
    },
    /// Put it aside for a while.
    Snooze {
        /// When to look at it again.
        until: DateTime<Utc>,
    },
}

/// Without this, serde reads a null as if the field were left out.
fn present<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(field).map(Some)
}

struct UpdateTicket;
register!(UpdateTicket);

impl Tool for UpdateTicket {
    type Input = Input;
    type Output = Ticket;

    const ANNOTATIONS: Annotations = Annotations::DESTRUCTIVE.idempotent(true);
    const SCOPES: &[&str] = &["tickets:write"];

    async fn call(input: Input, context: &Context) -> Result<Ticket> {
        let (call_at, snoozed_until) = match input.step {
            Step::Reopen => (None, None),
            Step::Call { at } => (Some(at), None),
            Step::Snooze { until } => (None, Some(until)),
        };
        transaction(context, move |db, tenant, _| {
            let before = Ticket::find(db, tenant, input.id)?;
            let assignee = input.assignee.unwrap_or(before.assignee);
            db.execute(
                "UPDATE tickets SET assignee = ?, call_at = ?, snoozed_until = ?, resolution = NULL
                 WHERE id = ?",
                (assignee, call_at, snoozed_until, input.id),
            )?;
            Ok(Ticket::find(db, tenant, input.id)?)
        })
        .await
    }
}
