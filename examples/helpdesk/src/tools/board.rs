use toolrack::prelude::*;

/// Shows the result of list_tickets, with a button to close each ticket.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {}

struct Board;
register!(resource Board);

impl Resource for Board {
    type Input = Input;
    type Output = &'static str;

    const URI: &str = "ui://helpdesk/board";

    async fn read(_: Input, _: &Context) -> Result<&'static str> {
        Ok(include_str!("board.html"))
    }
}
