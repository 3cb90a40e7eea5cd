//! A handshake-era client, and other helpers for the tests that start the testbed.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::support::{PATIENCE, Server, answer, example, rpc};

pub fn testbed() -> Server {
    Server::start(&mut example("testbed"))
}

pub fn tool_call(name: &str, arguments: Value) -> Value {
    json!({ "name": name, "arguments": arguments })
}

pub async fn journal(server: &Server) -> Value {
    server.invoke("read_journal", json!({})).await.1["result"].take()
}

/// Calls `tool` until its result is `expected`.
pub async fn wait_until(server: &Server, tool: &str, expected: Value) {
    let started = std::time::Instant::now();
    loop {
        let (_, body) = server.invoke(tool, json!({})).await;
        if body["result"] == expected {
            return;
        }
        assert!(started.elapsed() < PATIENCE, "{tool} stays at {body}");
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
}

#[derive(Clone)]
pub struct Session {
    pub id: String,
}

impl Session {
    pub async fn open(server: &Server, revision: &str, capabilities: Value) -> Self {
        let params = json!({ "protocolVersion": revision, "capabilities": capabilities });
        let response = server
            .post("/mcp")
            .json(&rpc(0, "initialize", params))
            .send()
            .await
            .unwrap();
        Self {
            id: response.headers()["mcp-session-id"]
                .to_str()
                .unwrap()
                .to_owned(),
        }
    }

    pub async fn newest(server: &Server) -> Self {
        Self::open(
            server,
            "2025-11-25",
            json!({ "elicitation": {}, "sampling": {}, "roots": {} }),
        )
        .await
    }

    pub fn send(&self, server: &Server, message: &Value) -> RequestBuilder {
        let request = server
            .post("/mcp")
            .header("Accept", "application/json, text/event-stream");
        request.header("Mcp-Session-Id", &self.id).json(message)
    }

    pub async fn ask(&self, server: &Server, method: &str, params: Value) -> Value {
        answer(self.send(server, &rpc(1, method, params))).await.1
    }

    pub fn stream(&self, server: &Server) -> RequestBuilder {
        server
            .get("/mcp")
            .header("Accept", "text/event-stream")
            .header("Mcp-Session-Id", &self.id)
    }
}
