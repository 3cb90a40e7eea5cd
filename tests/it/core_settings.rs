//! Start-up: settings, ports, and programs built on the library.

use std::net::{TcpListener, TcpStream};

use serde_json::json;
use toolrack::{RawTool, Reply};

use crate::support::{Server, answer, example, failure_of, rpc, toolrack};

#[test]
fn a_bad_setting_stops_start_up_by_name() {
    for (setting, value) in [
        ("MCP_HTTP_PORT", "70000"),
        ("MCP_HTTP_HOST", "not an address"),
        ("MCP_HTTP_PATH", "mcp"),
        ("MCP_WORKERS", "0"),
        ("MCP_API_KEY", ""),
        ("MCP_ALLOWED_HOSTS", "https://mcp.example/"),
        ("MCP_ALLOWED_ORIGINS", "*"),
        ("MCP_TOOLS", "[oops"),
        ("MCP_TOOL_TIMEOUT_MS", "soon"),
        ("MCP_MAX_REQUEST_BYTES", "-1"),
        ("MCP_STATE_KEY", "short"),
    ] {
        let log = failure_of(toolrack().env("MCP_HTTP_PORT", "0").env(setting, value));
        assert!(log.contains(setting), "{setting}: {log}");
    }
    assert!(failure_of(toolrack().env("PORT", "http")).contains("or 'PORT'"));
}

#[test]
fn listening_beyond_loopback_needs_authentication() {
    let log = failure_of(toolrack().args(["--host", "0.0.0.0", "--port", "0"]));
    assert!(log.contains("MCP_API_KEY"), "{log}");
}

#[test]
fn both_loopbacks_are_served_and_a_busy_one_is_reported() {
    let server = Server::start(&mut toolrack());
    server.process.log_line("curl http://");
    let port = server.address().rsplit(':').next().unwrap();
    assert!(failure_of(toolrack().env("PORT", port)).contains("already in use"));

    // Some machines have no IPv6.
    if let Ok(taken) = TcpListener::bind("[::1]:0") {
        TcpStream::connect(format!("[::1]:{port}")).unwrap();
        let port = taken.local_addr().unwrap().port().to_string();
        assert!(failure_of(toolrack().args(["serve", "--port", &port])).contains("already in use"));
    }
}

#[tokio::test]
async fn a_tool_that_is_off_is_neither_listed_nor_callable() {
    let server = Server::start(
        example("testbed")
            .env("MCP_TOOLS", "pl*, mix,Toggle,typo")
            .args(["--exclude-tools", "mix"]),
    );
    assert_eq!(server.tool_names().await, ["plain", "toggle"]);
    assert_eq!(server.invoke("mix", json!({})).await.0, 404);
    server.invoke("toggle", json!({})).await;
    assert_eq!(server.invoke("extra", json!({})).await.0, 404);
    server.process.log_line("`typo` matches no tool");
}

#[tokio::test]
async fn the_endpoint_can_move() {
    let server = Server::start(toolrack().env("MCP_HTTP_PATH", "/api/agent/"));
    assert_eq!(answer(server.get("/api/agent")).await.0, 200);
    assert_eq!(answer(server.get("/mcp")).await.0, 404);
}

#[tokio::test]
async fn a_program_on_the_library_has_only_its_own_tools_with_its_state_and_hook() {
    let server = Server::start(&mut example("own_server"));
    assert_eq!(server.tool_names().await, ["take_ticket"]);
    assert_eq!(
        server.invoke("take_ticket", json!({})).await.1,
        json!({ "ticket": 1 })
    );
    assert_eq!(
        server.call("take_ticket", json!({})).await["structuredContent"],
        json!({ "ticket": 2 })
    );
    assert!(
        server
            .process
            .log_line("audit")
            .contains("name=take_ticket succeeded=true")
    );
}

#[tokio::test]
async fn the_routes_mount_beside_an_apps_own() {
    let server = Server::start(&mut example("mounted"));
    assert!(
        server
            .get("/")
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
            .contains("front page")
    );
    assert_eq!(
        answer(server.post("/agent/invoke/ping")).await.1["content"][0]["text"],
        "pong"
    );
    let (_, listed) = answer(
        server
            .post("/agent/mcp")
            .json(&rpc(1, "tools/list", json!({}))),
    )
    .await;
    assert_eq!(listed["result"]["tools"][0]["name"], "ping");
    assert_eq!(
        answer(server.get("/agent/mcp").header("Host", "evil.example"))
            .await
            .0,
        403
    );
    // The page's links are relative, so it must be loaded from below the prefix.
    let page = server
        .get("/agent")
        .header("Accept", "text/html")
        .send()
        .await
        .unwrap();
    assert_eq!(page.url().path(), "/agent/");
}

#[tokio::test]
async fn the_catalog_refuses_what_would_break_a_client() {
    let server = toolrack::Server::builder().build().await.unwrap();
    let add = |name: &str, description: &str, schema| {
        server
            .catalog()
            .add(RawTool::new(name, description, schema, async |_, _| {
                Ok(Reply::text(""))
            }))
    };
    let object = || json!({ "type": "object" });
    let with_field = |field| json!({ "type": "object", "properties": { "a": field } });
    add("first", "Fine.", object()).unwrap();
    for (refused, cause) in [
        (add("first", "Again.", object()), "same name"),
        (add("has space", "Fine.", object()), "illegal name"),
        (add("mute", " ", object()), "no description"),
        (
            add("list", "Fine.", json!({ "type": "array" })),
            "not an object",
        ),
        (
            add(
                "far",
                "Fine.",
                with_field(json!({ "$ref": "http://127.0.0.1:9/a" })),
            ),
            "invalid schema",
        ),
        (
            add(
                "mark",
                "Fine.",
                with_field(json!({ "type": "number", "x-mcp-header": "A" })),
            ),
            "x-mcp-header",
        ),
    ] {
        let message = refused.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
