//! The benchmark's tools on rmcp.

use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{ProgressNotificationParam, RequestMetaObject, Tool};
use rmcp::schemars::{self, JsonSchema};
use rmcp::{Peer, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};
use std::{env, fs, sync::LazyLock};

/// Built once: rmcp makes a new `Tools` for each stateless request.
static ROUTER: LazyLock<ToolRouter<Tools>> = LazyLock::new(|| {
    let mut router = Tools::tool_router();
    if let Ok(path) = env::var("BENCH_TOOLS") {
        let file = fs::read(path).expect("BENCH_TOOLS names a file");
        let tools: Vec<Tool> = serde_json::from_slice(&file).expect("BENCH_TOOLS lists tools");
        for tool in tools {
            router.add_route(ToolRoute::new(tool, |_: &Tools| "done".to_owned()));
        }
    }
    router
});

#[derive(Deserialize, JsonSchema)]
struct Name {
    /// Who to greet.
    #[schemars(length(min = 1))]
    name: String,
}

#[derive(Serialize, JsonSchema)]
struct Greeting {
    message: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Text {
    /// Any text.
    text: String,
}

fn greet(Name { name }: Name) -> Result<Json<Greeting>, String> {
    // rmcp publishes the constraint but leaves the check to the handler.
    if name.is_empty() {
        return Err("name: length is lower than 1".to_owned());
    }
    let message = format!("Hello, {name}!");
    Ok(Json(Greeting { message }))
}

pub struct Tools;

#[tool_router]
impl Tools {
    /// Generates a friendly greeting for a given name.
    #[tool]
    fn greeter(Parameters(input): Parameters<Name>) -> Result<Json<Greeting>, String> {
        greet(input)
    }

    /// Answers with the text that it was given.
    #[tool]
    fn echo(Parameters(input): Parameters<Text>) -> Json<Text> {
        Json(input)
    }

    /// Yields to the runtime once, then greets.
    #[tool(name = "greetLater")]
    async fn greet_later(Parameters(input): Parameters<Name>) -> Result<Json<Greeting>, String> {
        tokio::task::yield_now().await;
        greet(input)
    }

    /// Reports three steps of progress, then greets.
    #[tool(name = "greetInSteps")]
    async fn greet_in_steps(
        Parameters(input): Parameters<Name>,
        meta: RequestMetaObject,
        client: Peer<RoleServer>,
    ) -> Result<Json<Greeting>, String> {
        let token = meta.get_progress_token().ok_or("no progress token")?;
        for step in 1..=3 {
            let progress = ProgressNotificationParam::new(token.clone(), step.into());
            let sent = client.notify_progress(progress.with_total(3.0).with_message("working"));
            sent.await.map_err(|error| error.to_string())?;
            tokio::task::yield_now().await;
        }
        greet(input)
    }
}

#[tool_handler(router = ROUTER)]
impl ServerHandler for Tools {}
