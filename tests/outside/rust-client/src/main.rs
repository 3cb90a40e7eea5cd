//! The official Rust client against the stock server, over HTTP in both eras and over stdio.

use std::env;

use rmcp::model::{CallToolRequestParams, ProtocolVersion, ReadResourceRequestParams, object};
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceExt};
use serde_json::{Value, json};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let discover = ClientLifecycleMode::Discover {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
    };
    for lifecycle in [ClientLifecycleMode::Initialize, discover] {
        let http = reqwest::Client::builder().no_proxy().build()?;
        let config = StreamableHttpClientTransportConfig::with_uri(env::var("SHIPPED_URL")?);
        let transport = StreamableHttpClientTransport::with_client(http, config);
        check(().serve_with_lifecycle(transport, lifecycle).await?).await?;
    }
    let mut command = tokio::process::Command::new(env::var("TOOLRACK")?);
    command.arg("stdio").env("RUST_LOG", "warn");
    check(().serve(TokioChildProcess::new(command)?).await?).await
}

async fn check(client: RunningService<RoleClient, ()>) -> Result {
    let info = client
        .read_resource(ReadResourceRequestParams::new("server://info"))
        .await?;
    let info = json!(info)["contents"][0]["text"].take();
    let info: Value = serde_json::from_str(info.as_str().ok_or("the resource has no text")?)?;
    assert_eq!(info["name"], "toolrack");
    assert_eq!(info["tool_count"], client.list_all_tools().await?.len());

    let greet = |name| {
        CallToolRequestParams::new("greeter").with_arguments(object(json!({ "name": name })))
    };
    let greeting = client.call_tool(greet("Ada")).await?;
    assert_eq!(
        greeting.structured_content,
        Some(json!({ "message": "Hello, Ada!" }))
    );
    assert_eq!(client.call_tool(greet("")).await?.is_error, Some(true));
    assert!(
        client
            .call_tool(CallToolRequestParams::new("nope"))
            .await
            .is_err()
    );
    client.cancel().await?;
    println!("ok: the Rust client listed, read and called");
    Ok(())
}
