//! Progress, cancellation and change notifications.

use std::time::Duration;

use serde_json::{Value, json};

use crate::core_client::{Session, testbed, tool_call, wait_until};
use crate::support::{Events, Server, answer, example, rpc};

async fn all(mut events: Events) -> Vec<Value> {
    let mut all = Vec::new();
    while let Some(event) = events.next().await {
        all.push(event);
    }
    all
}

fn count_to(to: u32, meta: Value) -> Value {
    json!({ "name": "count", "arguments": { "to": to }, "_meta": meta })
}

#[tokio::test]
async fn a_reply_streams_only_what_the_client_asked_for() {
    let server = testbed();
    assert_eq!(
        server.call("count", json!({ "to": 2 })).await["content"][0]["text"],
        "counted"
    );

    let meta = json!({ "progressToken": "t", "io.modelcontextprotocol/logLevel": "info" });
    let events = all(Events::open(server.stateless("tools/call", count_to(2, meta))).await).await;
    assert_eq!(
        events[0]["params"],
        json!({ "level": "warning", "data": "careful" })
    );
    assert_eq!(
        events[2]["params"],
        json!({ "progressToken": "t", "progress": 2.0, "total": 2.0, "message": "counting" })
    );
    assert_eq!((events.len(), &events[3]["id"]), (4, &json!(1)));

    let session = Session::newest(&server).await;
    session
        .ask(&server, "logging/setLevel", json!({ "level": "debug" }))
        .await;
    let events = all(Events::open(
        session.send(&server, &rpc(1, "tools/call", count_to(1, json!({})))),
    )
    .await)
    .await;
    assert_eq!(
        (events.len(), &events[0]["params"]["data"]),
        (3, &json!("detail"))
    );

    let invoked = server
        .post("/invoke/count")
        .header("Accept", "text/event-stream")
        .body(r#"{"to":1}"#);
    let events = all(Events::open(invoked).await).await;
    assert_eq!(
        (&events[0]["params"]["progress"], &events[1]["status"]),
        (&json!(1.0), &json!(200))
    );
}

#[tokio::test]
async fn a_flood_of_progress_is_thinned_and_ends_with_the_latest() {
    let server = testbed();
    let request = server.stateless(
        "tools/call",
        count_to(50_000, json!({ "progressToken": 1 })),
    );
    let events = all(Events::open(request).await).await;
    assert!(events.len() < 10_000);
    assert_eq!(events[events.len() - 2]["params"]["progress"], 50_000.0);
}

#[tokio::test]
async fn hanging_up_cancels_only_a_stateless_call() {
    let server = testbed();
    let call = tokio::spawn(
        server
            .stateless("tools/call", tool_call("sleep", json!({ "ms": 50_000 })))
            .send(),
    );
    wait_until(&server, "read_journal", json!(["started"])).await;
    call.abort();
    wait_until(&server, "read_journal", json!(["started", "stopped"])).await;
    server.process.log_line("outcome=cancelled");

    let session = Session::newest(&server).await;
    let call = session.send(
        &server,
        &rpc(1, "tools/call", tool_call("sleep", json!({ "ms": 1500 }))),
    );
    assert!(
        call.timeout(Duration::from_millis(700))
            .send()
            .await
            .is_err()
    );
    wait_until(
        &server,
        "read_journal",
        json!(["started", "stopped", "started", "finished"]),
    )
    .await;
}

#[tokio::test]
async fn a_handshake_client_cancels_its_own_call_and_no_other() {
    let server = testbed();
    let (owner, stranger) = (
        Session::newest(&server).await,
        Session::newest(&server).await,
    );
    let call = tokio::spawn(
        owner
            .send(
                &server,
                &rpc(7, "tools/call", tool_call("sleep", json!({ "ms": 50_000 }))),
            )
            .send(),
    );
    wait_until(&server, "read_journal", json!(["started"])).await;

    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 7 } });
    answer(stranger.send(&server, &cancel)).await;
    answer(server.post("/mcp").json(&cancel)).await;
    wait_until(&server, "read_journal", json!(["started"])).await;
    assert!(!call.is_finished());

    answer(owner.send(&server, &cancel)).await;
    assert_eq!(call.await.unwrap().unwrap().text().await.unwrap(), "");
    wait_until(&server, "read_journal", json!(["started", "stopped"])).await;
}

#[tokio::test]
async fn blocking_work_is_told_to_stop_at_the_tools_own_timeout() {
    let server = testbed();
    let (status, body) = server.invoke("spin", json!({})).await;
    assert!(status == 504 && body["message"].as_str().unwrap().contains("500ms"));
    wait_until(&server, "has_stopped_spinning", json!(true)).await;
}

#[tokio::test]
async fn a_subscription_hears_only_what_it_asked_for() {
    let server = testbed();
    let filter = json!({ "resourceSubscriptions": ["notes://2"] });
    let mut notes =
        Events::open(server.stateless("subscriptions/listen", json!({ "notifications": filter })))
            .await;
    assert_eq!(
        notes.next().await.unwrap()["params"]["notifications"],
        filter
    );
    let filter = json!({ "notifications": { "toolsListChanged": true } });
    let mut tools = Events::open(server.stateless("subscriptions/listen", filter)).await;
    tools.next().await;

    for tool in ["toggle", "touch_notes", "toggle"] {
        server.call(tool, json!({})).await;
    }
    let meta = json!({ "io.modelcontextprotocol/subscriptionId": 1 });
    assert_eq!(
        notes.next().await.unwrap()["params"],
        json!({ "_meta": meta, "uri": "notes://2" })
    );
    for _ in 0..2 {
        assert_eq!(
            tools.next().await.unwrap()["method"],
            "notifications/tools/list_changed"
        );
    }
}

#[tokio::test]
async fn a_handshake_clients_newest_stream_gets_its_changes() {
    let server = testbed();
    let session = Session::newest(&server).await;
    let mut replaced = Events::open(session.stream(&server)).await;
    let mut stream = Events::open(session.stream(&server)).await;
    assert_eq!(replaced.next().await, None);

    for (method, uri) in [
        ("subscribe", "notes://1"),
        ("subscribe", "notes://2"),
        ("unsubscribe", "notes://1"),
    ] {
        session
            .ask(
                &server,
                &format!("resources/{method}"),
                json!({ "uri": uri }),
            )
            .await;
    }
    server.call("touch_notes", json!({})).await;
    assert_eq!(stream.next().await.unwrap()["params"]["uri"], "notes://2");
    server.call("toggle", json!({})).await;
    assert_eq!(
        stream.next().await.unwrap()["method"],
        "notifications/tools/list_changed"
    );
    assert_eq!(
        server.call("extra", json!({})).await["content"][0]["text"],
        "here"
    );
    assert!(stream.transcript.starts_with("retry: "));
}

#[tokio::test]
async fn a_session_outlives_its_server_and_learns_of_a_changed_menu() {
    let session = Session::newest(&testbed()).await;

    let same = testbed();
    session
        .ask(&same, "resources/subscribe", json!({ "uri": "notes://1" }))
        .await;
    let mut stream = Events::open(session.stream(&same)).await;
    same.call("touch_notes", json!({})).await;
    assert_eq!(
        stream.next().await.unwrap()["method"],
        "notifications/resources/updated"
    );

    let changed = Server::start(example("testbed").env("MCP_EXCLUDE_TOOLS", "mix"));
    let mut stream = Events::open(session.stream(&changed)).await;
    assert_eq!(
        stream.next().await.unwrap()["method"],
        "notifications/tools/list_changed"
    );

    // Back at the first menu, only the id of the last event shows that the client saw another.
    let last_id = stream
        .transcript
        .lines()
        .find_map(|line| line.strip_prefix("id: "))
        .unwrap();
    let mut stream = Events::open(session.stream(&same).header("Last-Event-ID", last_id)).await;
    assert_eq!(
        stream.next().await.unwrap()["method"],
        "notifications/tools/list_changed"
    );
}

#[tokio::test]
async fn a_quiet_stream_sends_keep_alives() {
    let server = testbed();
    let mut stream = server
        .get("/mcp")
        .header("Accept", "text/event-stream")
        .send()
        .await
        .unwrap();
    assert!(stream.chunk().await.unwrap().unwrap().starts_with(b"retry"));
    assert_eq!(stream.chunk().await.unwrap().unwrap(), ":\n\n");
}
