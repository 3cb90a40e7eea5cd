use rust_decimal::Decimal;
use toolrack::prelude::*;
use uuid::Uuid;

use crate::desk::{DeskError, Ticket, transaction};

/// Refunds the customer of a ticket, once the user agrees. A ticket can have one refund.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The ticket's id.
    #[garde(skip)]
    id: Uuid,
    /// How much, in euros: more than 0, with at most two decimal places.
    #[garde(custom(whole_cents))]
    amount: Decimal,
}

fn whole_cents(amount: &Decimal, _: &()) -> garde::Result {
    if *amount > Decimal::ZERO && amount.normalize().scale() <= 2 {
        return Ok(());
    }
    Err(garde::Error::new("must be more than 0, in whole cents"))
}

struct Refund;
register!(Refund);

impl Tool for Refund {
    type Input = Input;
    type Output = String;

    const ANNOTATIONS: Annotations = Annotations::DESTRUCTIVE;
    const SCOPES: &[&str] = &["billing"];

    async fn ask(Input { id, amount }: &mut Input, questions: &Questions) -> Result<()> {
        questions.confirm("sure", &format!("Refund €{amount:.2} for ticket {id}?"))
    }

    async fn call(Input { id, amount }: Input, context: &Context) -> Result<String> {
        transaction(context, move |db, tenant, _| {
            Ticket::find(db, tenant, id)?;
            // A confirmed call can be sent again, so the table's key is what stops a second refund.
            let sql = "INSERT OR IGNORE INTO refunds VALUES (?, ?)";
            match db.execute(sql, (id, amount.to_string()))? {
                0 => Err(DeskError::Refunded(id).into()),
                _ => Ok(format!("Refunded €{amount:.2}.")),
            }
        })
        .await
    }
}
