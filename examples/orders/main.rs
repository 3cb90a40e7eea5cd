//! Wrapping your own service: three tools over an orders API.
//!
//! ```sh
//! export ORDERS_API_URL=http://127.0.0.1:4001 ORDERS_API_KEY=demo-orders-key
//! cargo run --example orders -- mock 4001 &   # the API
//! cargo run --example orders                  # the tools over HTTP; `-- stdio` for stdio
//! ```

mod mock;

use std::process::ExitCode;

use toolrack::Server;
use toolrack::api::{Auth, Request, Upstream, env};
use toolrack::prelude::*;

fn main() -> ExitCode {
    if std::env::args().nth(1).as_deref() == Some("mock") {
        return mock::run();
    }
    let orders = async {
        let key = Auth::bearer(&env("ORDERS_API_KEY")?)?;
        Ok(Upstream::new("orders", &env("ORDERS_API_URL")?)?.auth(key))
    };
    Server::builder()
        .name("orders", "1.0.0")
        .state_from(orders)
        .run()
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Processing,
    Shipped,
    Delivered,
    Cancelled,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Order {
    id: String,
    status: Status,
    item: String,
    total_cents: u32,
}

fn is_order_id(id: &str, _: &()) -> garde::Result {
    match id.strip_prefix("ord_") {
        Some(rest) if !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric()) => Ok(()),
        _ => Err(garde::Error::new("order ids look like ord_1a2b3c")),
    }
}

/// Gets one order by its id.
#[derive(Deserialize, JsonSchema, Validate)]
#[serde(rename_all = "camelCase")]
struct GetInput {
    /// The order's id, such as `ord_1a2b3c`.
    #[garde(custom(is_order_id))]
    order_id: String,
}

struct GetOrder;
register!(GetOrder);

impl Tool for GetOrder {
    type Input = GetInput;
    type Output = Order;

    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    async fn call(input: GetInput, ctx: &Context) -> Result<Order> {
        let request = Request::get("/orders/{id}").path("id", input.order_id);
        ctx.state::<Upstream>()?.send(request, ctx).await?.json()
    }
}

/// Lists orders.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListInput {
    /// Only orders with this status.
    #[garde(skip)]
    status: Option<Status>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Orders {
    orders: Vec<Order>,
}

struct ListOrders;
register!(ListOrders);

impl Tool for ListOrders {
    type Input = ListInput;
    type Output = Orders;

    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    async fn call(input: ListInput, ctx: &Context) -> Result<Orders> {
        let request = Request::get("/orders").query("status", input.status);
        ctx.state::<Upstream>()?.send(request, ctx).await?.json()
    }
}

/// Cancels an order that has not shipped yet. This cannot be undone.
#[derive(Deserialize, JsonSchema, Validate)]
#[serde(rename_all = "camelCase")]
struct CancelInput {
    /// The order's id, such as `ord_1a2b3c`.
    #[garde(custom(is_order_id))]
    order_id: String,
    /// Must be true. Ask the user first.
    #[garde(skip)]
    confirm: bool,
}

struct CancelOrder;
register!(CancelOrder);

impl Tool for CancelOrder {
    type Input = CancelInput;
    type Output = Order;

    const ANNOTATIONS: Annotations = Annotations::DESTRUCTIVE;

    async fn call(input: CancelInput, ctx: &Context) -> Result<Order> {
        if !input.confirm {
            return Err(Error::invalid(
                "confirm",
                "must be true; ask the user first",
            ));
        }
        // A POST is never retried, and if the API refuses, `?` hands its words to the model.
        let request = Request::post("/orders/{id}/cancel").path("id", input.order_id);
        ctx.state::<Upstream>()?.send(request, ctx).await?.json()
    }
}
