//! Tools that between them need every part of the playground. `FILLER_TOOLS` adds that many more.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;
use tokio::sync::Notify;
use toolrack::prelude::*;
use toolrack::{Builder, Catalog, RawTool, Server};

const MARKUP: &str = "<img src=x onerror=alert(1)><b id=injected>bold</b>";
const CIRCLE: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" width="120" height="120">
<circle cx="60" cy="60" r="50" fill="teal"/></svg>"#;

/// Places an order and returns it as the server understood it.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct Order {
    /// Who the order is for.
    #[garde(length(chars, min = 1))]
    customer: String,
    /// How many to send.
    #[garde(range(min = 1))]
    quantity: u64,
    #[garde(skip)]
    shipping: Shipping,
    #[garde(skip)]
    gift: bool,
    #[garde(skip)]
    insured: Option<bool>,
    #[garde(dive)]
    address: Option<Address>,
    #[garde(skip)]
    extra: Option<Value>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Shipping {
    Standard,
    Express,
}

#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct Address {
    #[garde(length(chars, min = 2))]
    city: String,
    #[garde(inner(length(chars, min = 1)))]
    lines: Vec<String>,
}

struct PlaceOrder;
register!(PlaceOrder);

impl Tool for PlaceOrder {
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;
    type Input = Order;
    type Output = Order;

    async fn call(order: Order, _: &Context) -> Result<Order> {
        Ok(order)
    }
}

fn tool(
    name: &str,
    description: &str,
    handler: impl AsyncFn(&Context) -> Result<Reply> + Send + Sync + 'static,
) -> RawTool {
    let schema = json!({ "type": "object" });
    RawTool::new(name, description, schema, async move |_, context| {
        handler(context).await
    })
    .annotations(Annotations::READ_ONLY)
}

fn main() -> ExitCode {
    static RELEASED: Notify = Notify::const_new();
    static WIPES: AtomicU32 = AtomicU32::new(0);

    let field = json!({ "type": "string", "description": MARKUP, "enum": [MARKUP] });
    let schema = json!({ "type": "object", "properties": { "choice": field } });
    let tools = [
        RawTool::new("markup", MARKUP, schema, async |_, _| {
            Ok(Reply::text(MARKUP))
        })
        .annotations(Annotations::ADDITIVE),
        tool("draw", "Draws a circle.", async |_| {
            Ok(Content::image(CIRCLE, "image/svg+xml").into())
        }),
        tool(
            "wait",
            "Reports progress, then waits for `release`.",
            async |context| {
                context.progress(1.0, Some(4.0), "waiting");
                RELEASED.notified().await;
                Ok(Reply::text("released"))
            },
        ),
        tool("release", "Lets `wait` finish.", async |_| {
            RELEASED.notify_one();
            Ok(Reply::text("done"))
        }),
        tool(
            "count",
            "Reports progress, then answers.",
            async |context| {
                context.progress(1.0, Some(4.0), "counting");
                tokio::task::yield_now().await;
                Ok(Reply::text("counted"))
            },
        ),
        tool("wipe", "Counts how often it has run.", async |_| {
            let wipes = WIPES.fetch_add(1, Ordering::SeqCst) + 1;
            Ok(Reply::text(format!("wiped {wipes} time(s)")))
        })
        .annotations(Annotations::DESTRUCTIVE),
        tool("grow", "Adds a tool.", async |context| {
            context
                .state::<Catalog>()?
                .add(tool("grown", "Was added.", async |_| {
                    Ok(Reply::text("new"))
                }))?;
            Ok(Reply::text("done"))
        }),
    ];
    let fillers = std::env::var("FILLER_TOOLS").map_or(0, |count| count.parse().expect("a count"));
    let fillers = (0..fillers).map(|number: u32| {
        tool(
            &format!("filler_{number}"),
            "Says its number.",
            async move |_| Ok(Reply::text(number.to_string())),
        )
    });
    tools
        .into_iter()
        .chain(fillers)
        .fold(Server::builder(), Builder::offer)
        .run()
}
