use chrono::NaiveDate;
use toolrack::prelude::*;

use crate::desk::{Ticket, transaction};

/// Lists the open tickets, oldest first.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    #[serde(flatten)]
    #[garde(skip)]
    filter: Filter,
    #[serde(flatten)]
    #[garde(dive)]
    paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
struct Filter {
    /// Only the tickets of this agent.
    assignee: Option<String>,
    /// Only the tickets that are due on this day or before it.
    due_by: Option<NaiveDate>,
}

#[derive(Deserialize, JsonSchema, Validate)]
struct Paging {
    /// How many to give, from 1 to 50. The default is 20.
    #[garde(range(min = 1, max = 50))]
    limit: Option<u32>,
    /// How many to skip.
    #[serde(default)]
    #[garde(skip)]
    offset: u32,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    tickets: Vec<Ticket>,
    /// The offset of the next page, if there is one.
    next_offset: Option<u32>,
}

struct ListTickets;
register!(ListTickets);

impl Tool for ListTickets {
    type Input = Input;
    type Output = Output;

    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;
    const SCOPES: &[&str] = &["tickets:read"];
    const APP: Option<&str> = Some("ui://helpdesk/board");

    async fn call(Input { filter, paging }: Input, context: &Context) -> Result<Output> {
        let (limit, offset) = (paging.limit.unwrap_or(20), paging.offset);
        transaction(context, move |db, tenant, _| {
            let mut query = db.prepare(
                "SELECT * FROM tickets WHERE tenant = ?1 AND resolution IS NULL
                 AND (?2 IS NULL OR assignee = ?2) AND (?3 IS NULL OR due <= ?3)
                 ORDER BY rowid LIMIT ?4 OFFSET ?5",
            )?;
            // One row more than was asked for shows whether there is another page.
            let values = (tenant, filter.assignee, filter.due_by, limit + 1, offset);
            let rows = query.query_map(values, Ticket::from_row)?;
            let mut tickets = rows.collect::<Result<Vec<_>, _>>()?;
            let next_offset = (tickets.len() > limit as usize).then(|| offset + limit);
            tickets.truncate(limit as usize);
            Ok(Output {
                tickets,
                next_offset,
            })
        })
        .await
    }
}
