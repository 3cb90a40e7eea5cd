//! A server of your own on the library: your tools and none of toolrack's, shared state, a record
//! of every call, and the stock command line.
//!
//! Try `cargo run --example own_server -- call take_ticket`.

use std::sync::atomic::{AtomicU64, Ordering};

use toolrack::prelude::*;
use toolrack::{Ended, Server};

#[derive(Default)]
struct Tickets(AtomicU64);

/// Takes the next number in the queue.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {}

#[derive(Serialize, JsonSchema)]
struct Output {
    ticket: u64,
}

struct TakeTicket;
register!(TakeTicket);

impl Tool for TakeTicket {
    type Input = Input;
    type Output = Output;

    const ANNOTATIONS: Annotations = Annotations::ADDITIVE;

    async fn call(_: Input, context: &Context) -> Result<Output> {
        let ticket = context
            .state::<Tickets>()?
            .0
            .fetch_add(1, Ordering::Relaxed)
            + 1;
        Ok(Output { ticket })
    }
}

fn audit(call: &Ended<'_>) {
    let (name, who) = (call.name(), call.context().caller().subject());
    tracing::info!(name, who, succeeded = call.result().is_ok(), "audit");
}

fn main() -> std::process::ExitCode {
    Server::builder()
        .name("queue", "1.0.0")
        .state(Tickets::default())
        .on_end(audit)
        .run()
}
