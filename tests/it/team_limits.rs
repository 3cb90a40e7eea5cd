//! Past a limit the answer is a refusal, and everyone else is still served.

use std::io::Write;

use serde_json::json;

use crate::api_support::assert_has;
use crate::core_client::tool_call;
use crate::support::{Events, Server, answer, rpc};
use crate::team_support::{
    Issuer, post, raw, rest_of, status_and, team, wait_for_metric, wait_for_status, whole_post,
};

const FOR_EVER: &str = r#"{"ms":600000}"#;

fn every_kind_of_call(server: &Server) -> [reqwest::RequestBuilder; 3] {
    let call = || tool_call("whoami", json!({}));
    [
        server.post("/invoke/whoami"),
        server.stateless("tools/call", call()),
        server.post("/mcp").json(&rpc(1, "tools/call", call())),
    ]
}

#[tokio::test]
async fn calls_past_the_limit_are_shed_while_health_and_the_menu_answer() {
    let server = team(&[("MCP_MAX_CALLS", "2")]);
    let running = [(); 2].map(|()| raw(&server, &whole_post("wait", FOR_EVER)));
    wait_for_metric(&server, "calls_in_flight 2").await;
    for request in every_kind_of_call(&server) {
        assert_eq!(status_and("retry-after", request).await, (503, "1".into()));
    }
    assert_has(
        server.invoke("whoami", json!({})).await.1.to_string(),
        &["MCP_MAX_CALLS"],
    );
    for path in ["/health", "/ready", "/mcp"] {
        assert_eq!(answer(server.get(path)).await.0, 200);
    }
    drop(running);
    wait_for_metric(&server, "calls_in_flight 0").await;
    assert_eq!(server.invoke("whoami", json!({})).await.0, 200);
}

#[tokio::test]
async fn streams_of_both_eras_share_one_limit_that_leaves_calls_alone() {
    let server = team(&[("MCP_MAX_STREAMS", "2")]);
    let streams = || {
        [
            server.get("/mcp").header("Accept", "text/event-stream"),
            server.stateless("subscriptions/listen", json!({ "notifications": {} })),
        ]
    };
    let open = futures_util::future::join_all(streams().map(Events::open)).await;
    for request in streams() {
        assert_eq!(status_and("retry-after", request).await, (503, "1".into()));
    }
    assert_eq!(server.invoke("whoami", json!({})).await.0, 200);
    drop(open);
    wait_for_metric(&server, "streams_open 0").await;
}

#[tokio::test]
async fn the_rate_is_counted_for_each_subject_and_across_routes_and_batches() {
    let issuer = Issuer::start();
    let server = issuer.team(&[("MCP_RATE_LIMIT", "1")]);
    let token = |subject: &str, id: usize| issuer.token(json!({ "sub": subject, "jti": id }));
    let calls = [1, 2].map(|id| rpc(id, "tools/call", tool_call("whoami", json!({}))));
    let (_, batch) = answer(
        server
            .post("/mcp")
            .json(&calls)
            .bearer_auth(token("ada", 9)),
    )
    .await;
    assert_eq!(batch[0]["result"]["structuredContent"]["subject"], "ada");
    assert_eq!(batch[1]["error"]["code"], 429);

    for (id, request) in every_kind_of_call(&server).into_iter().enumerate() {
        let (status, wait) = status_and("retry-after", request.bearer_auth(token("ada", id))).await;
        assert_eq!(status, 429);
        assert!((1..=60).contains(&wait.parse::<u8>().unwrap()), "{wait}");
    }
    let by_bob = server.post("/invoke/whoami").bearer_auth(token("bob", 0));
    assert_eq!(answer(by_bob).await.0, 200);
}

#[tokio::test]
async fn without_a_subject_the_rate_follows_the_address_whatever_headers_claim() {
    let server = team(&[("MCP_RATE_LIMIT", "1"), ("MCP_API_KEY", "k")]);
    for (claimed, status) in [("127.0.0.2", 200), ("127.0.0.3", 429)] {
        let request = server
            .post("/invoke/whoami")
            .bearer_auth("k")
            .header("X-Forwarded-For", claimed);
        assert_eq!(answer(request).await.0, status);
    }
}

#[tokio::test]
async fn a_batch_past_the_limit_is_refused_whole() {
    let server = team(&[("MCP_MAX_BATCH", "3")]);
    let batch = |size| {
        server
            .post("/mcp")
            .json(&vec![rpc(1, "ping", json!({})); size])
    };
    assert_eq!(answer(batch(3)).await.1.as_array().unwrap().len(), 3);
    let (status, refusal) = answer(batch(4)).await;
    assert_eq!(status, 400);
    assert_has(refusal.to_string(), &["MCP_MAX_BATCH"]);
}

#[tokio::test]
async fn a_body_of_too_many_values_is_refused_but_text_that_looks_like_one_is_not() {
    let server = team(&[]);
    let numbers = |count| server.invoke("whoami", json!({ "a": "\\", "b": vec![0; count] }));
    assert_eq!(numbers(131_070).await.0, 200);
    let (status, refusal) = numbers(131_071).await;
    assert_eq!(status, 413);
    assert_has(refusal.to_string(), &["131072 JSON values"]);

    let text = format!("\"{}", "[0],".repeat(100_000));
    assert_eq!(server.invoke("whoami", json!({ "a": text })).await.0, 200);
}

#[test]
fn a_request_that_stalls_or_is_too_large_is_refused_and_its_connection_closed() {
    let server = team(&[
        ("MCP_REQUEST_TIMEOUT_MS", "1000"),
        ("MCP_MAX_REQUEST_BYTES", "8"),
    ]);
    let chunked = "Transfer-Encoding: chunked";
    let health = "GET /health HTTP/1.1\r\nHost: localhost\r\n";
    let connections = [
        (String::new(), 408),
        (health.to_owned(), 408),
        (format!("{health}\r\n{health}"), 408),
        (post("whoami", "Content-Length: 2", "{"), 408),
        (
            whole_post("whoami", "{}") + &post("whoami", "Content-Length: 2", ""),
            408,
        ),
        (post("whoami", chunked, "1\r\n{\r\n"), 408),
        (post("whoami", "Content-Length: 9", ""), 413),
        (post("whoami", chunked, "9\r\n{       }\r\n"), 413),
        (format!("{health}{chunked}\r\n\r\n1\r\n{{\r\n"), 200),
    ]
    .map(|(request, status)| (raw(&server, &request), status));
    for (connection, status) in connections {
        let replies = rest_of(connection);
        assert_eq!(
            replies.matches(&format!("HTTP/1.1 {status} ")).count(),
            1,
            "{replies}"
        );
    }
}

#[test]
fn a_chunked_request_that_ends_keeps_its_connection() {
    let server = team(&[]);
    let chunked = post(
        "whoami",
        "Transfer-Encoding: chunked",
        "1\r\n{\r\n1\r\n}\r\n0\r\n\r\n",
    );
    let mut connection = raw(&server, &chunked);
    server.process.log_line("outcome=ok");
    connection
        .write_all(post("whoami", "Connection: close", "").as_bytes())
        .unwrap();
    assert_eq!(rest_of(connection).matches("HTTP/1.1 200 OK").count(), 2);
}

#[tokio::test]
async fn large_bodies_share_a_budget_until_their_calls_end_and_small_ones_pass() {
    const BODY_BYTES: usize = 2 << 20;
    let server = team(&[
        ("MCP_MAX_REQUEST_BYTES", &BODY_BYTES.to_string()),
        ("MCP_MEMORY_BUDGET_BYTES", &(32 * BODY_BYTES).to_string()),
    ]);
    let padded = |json: &str| json.to_owned() + &" ".repeat(BODY_BYTES - json.len());
    let large = || server.post("/invoke/whoami").body(padded("{}"));
    let mut running = Vec::new();
    // Each counts a little over four times its size, so the last one goes over the limit.
    for count in 1..=8 {
        running.push(raw(&server, &whole_post("wait", &padded(FOR_EVER))));
        wait_for_metric(&server, &format!("calls_in_flight {count}")).await;
    }
    wait_for_status(503, large()).await;
    assert_eq!(server.invoke("whoami", json!({})).await.0, 200);
    drop(running);
    wait_for_status(200, large()).await;
}
