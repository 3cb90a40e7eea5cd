//! A tool and a resource that only some people may use.

use toolrack::prelude::*;

/// Signs off an expense in the caller's name, once they have confirmed it.
#[derive(Deserialize, JsonSchema, Validate)]
struct Expense {
    /// The expense's number.
    #[garde(range(min = 1))]
    id: u32,
}

struct ApproveExpense;
register!(ApproveExpense);

impl Tool for ApproveExpense {
    type Input = Expense;
    type Output = String;
    const SCOPES: &[&str] = &["expenses:read", "expenses:approve"];

    async fn ask(expense: &mut Expense, questions: &Questions) -> Result<()> {
        questions.confirm("approve", &format!("Approve expense {}?", expense.id))
    }

    async fn call(expense: Expense, context: &Context) -> Result<String> {
        let approver = context.caller().subject().unwrap_or("the operator");
        Ok(format!("Expense {} is approved by {approver}.", expense.id))
    }
}

/// What may be claimed.
#[derive(Deserialize, JsonSchema, Validate)]
struct PolicyInput {}

struct Policy;
register!(resource Policy);

impl Resource for Policy {
    type Input = PolicyInput;
    type Output = String;
    const URI: &str = "expenses://policy";
    const SCOPES: &[&str] = &["expenses:read"];

    async fn read(_: PolicyInput, _: &Context) -> Result<String> {
        Ok("Trains, not taxis.".into())
    }
}
