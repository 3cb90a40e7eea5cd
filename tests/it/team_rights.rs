//! What a signed-in caller may see and do, and what stays their own.

use serde_json::{Value, json};

use crate::api_support::{Wrapped, assert_has};
use crate::core_client::{Session, tool_call};
use crate::support::{Events, Server, answer, rpc};
use crate::team_support::{Issuer, status_and, text_of};

fn approval() -> Value {
    tool_call("approve_expense", json!({ "id": 7 }))
}

fn yes() -> Value {
    json!({ "action": "accept", "content": { "confirm": true } })
}

async fn session_of(server: &Server, token: &str) -> Session {
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} } });
    let request = server.post("/mcp").json(&rpc(0, "initialize", hello));
    let (_, id) = status_and("mcp-session-id", request.bearer_auth(token)).await;
    Session { id }
}

#[tokio::test]
async fn what_needs_a_scope_is_shown_by_no_route_to_a_caller_without_it() {
    let issuer = Issuer::start();
    let server = issuer.team(&[]);
    let (manager, guest) = (
        issuer.token(json!({})),
        issuer.token(json!({ "scope": null })),
    );
    // So that it has metrics.
    answer(server.post("/invoke/approve_expense").bearer_auth(&manager)).await;
    for request in [
        server.get("/mcp"),
        server.get("/openapi.json"),
        server.get("/metrics"),
        server.post("/invoke/approve_expenz"),
        server.post("/mcp").json(&rpc(1, "tools/list", json!({}))),
        server.stateless("tools/list", json!({})),
        server.stateless("resources/list", json!({})),
    ] {
        let shown = text_of(request.try_clone().unwrap().bearer_auth(&manager)).await;
        assert!(shown.contains("expense"), "{shown}");
        let shown = text_of(request.bearer_auth(&guest)).await;
        assert!(!shown.contains("expense"), "{shown}");
    }

    let list = server
        .stateless("tools/list", json!({}))
        .bearer_auth(&manager);
    assert_eq!(answer(list).await.1["result"]["cacheScope"], "private");
    let menu = |token| server.get("/mcp").bearer_auth(token);
    assert_eq!(
        status_and("cache-control", menu(&manager)).await.1,
        "private, no-cache"
    );
    let (_, etag) = status_and("etag", menu(&manager)).await;
    assert_eq!(
        answer(menu(&guest).header("If-None-Match", etag)).await.0,
        200
    );
}

#[tokio::test]
async fn a_call_without_every_scope_is_refused_with_the_scopes_to_ask_for() {
    let issuer = Issuer::start();
    let server = issuer.team(&[]);
    let token = issuer.token(json!({ "scope": "expenses:approve" }));
    let both = r#"scope="expenses:read expenses:approve""#;
    let policy = json!({ "uri": "expenses://policy" });
    for (request, scopes) in [
        (server.post("/invoke/approve_expense"), both),
        (server.stateless("tools/call", approval()), both),
        (
            server.post("/mcp").json(&rpc(1, "tools/call", approval())),
            both,
        ),
        (
            server.stateless("resources/read", policy),
            r#"scope="expenses:read""#,
        ),
    ] {
        let (status, challenge) = status_and("www-authenticate", request.bearer_auth(&token)).await;
        assert_eq!(status, 403);
        assert_has(
            challenge,
            &[
                r#"error="insufficient_scope""#,
                scopes,
                "resource_metadata=",
            ],
        );
    }
    let batch = server
        .post("/mcp")
        .json(&[rpc(1, "tools/call", approval())]);
    assert_eq!(
        answer(batch.bearer_auth(&token)).await.1[0]["error"]["code"],
        403
    );
}

#[tokio::test]
async fn a_wrapped_api_that_needs_a_scope_is_neither_found_nor_reached_without_it() {
    let issuer = Issuer::start();
    let api = |name: &str, scopes: &str| {
        format!(
            "[api.{name}]\nbase_url_env = 'BASE'\nscopes = [{scopes}]\ntools.{name}_list = {{ description = 'Lists the records.', endpoint = 'GET /{name}' }}\n"
        )
    };
    let config = format!(
        "menu = 'search'\n{}{}",
        api("lunch", ""),
        api("payroll", "'hr'")
    );
    let Wrapped {
        server,
        upstream,
        folder: _folder,
    } = Wrapped::start(|folder, _, command| {
        let config = folder.write("toolrack.toml", config);
        issuer.protect(command).arg("--config").arg(config);
    });
    let operation = json!({ "name": "payroll_list" });
    for (scope, is_allowed) in [("hr", true), ("", false)] {
        let token = issuer.token(json!({ "scope": scope }));
        let invoke = |tool: &str, arguments: &Value| {
            server
                .post(&format!("/invoke/{tool}"))
                .json(arguments)
                .bearer_auth(&token)
        };
        for (tool, arguments) in [
            ("describe_operation", &operation),
            ("call_read_operation", &operation),
            ("payroll_list", &json!({})),
        ] {
            let (status, body) = answer(invoke(tool, arguments)).await;
            assert_eq!(status == 200, is_allowed, "{tool}: {body}");
        }
        let seen = upstream.seen();
        assert_eq!(seen.len(), if is_allowed { 2 } else { 0 });
        assert!(seen.iter().all(|it| it.header("authorization").is_none()));
        for request in [
            invoke("search_operations", &json!({ "query": "records" })),
            server.get("/metrics").bearer_auth(&token),
        ] {
            let shown = text_of(request).await;
            assert_eq!(shown.contains("payroll"), is_allowed, "{shown}");
        }
    }
}

#[tokio::test]
async fn request_state_opens_on_any_replica_with_the_key_but_only_for_its_subject() {
    let issuer = Issuer::start();
    let key = [("MCP_STATE_KEY", "the same on every replica")];
    let (first, second, stranger) = (issuer.team(&key), issuer.team(&key), issuer.team(&[]));
    let call = async |server: &Server, subject: &str, params: &Value| {
        let token = issuer.token(json!({ "sub": subject }));
        answer(
            server
                .stateless("tools/call", params.clone())
                .bearer_auth(token),
        )
        .await
        .1
    };
    let mut params = approval();
    params["_meta"] =
        json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
    params["requestState"] = call(&first, "ada", &params).await["result"]["requestState"].take();
    params["inputResponses"] = json!({ "approve": yes() });

    for (server, subject) in [(&second, "bob"), (&stranger, "ada")] {
        let refusal = call(server, subject, &params).await;
        assert_has(
            refusal["error"].to_string(),
            &["was not issued by this server for this caller"],
        );
    }
    let done = call(&second, "ada", &params).await;
    assert_eq!(
        done["result"]["content"][0]["text"],
        "Expense 7 is approved by ada."
    );
}

#[tokio::test]
async fn a_session_id_lets_another_subject_neither_answer_nor_cancel() {
    let issuer = Issuer::start();
    let server = issuer.team(&[]);
    let (ada, bob) = (
        issuer.token(json!({})),
        issuer.token(json!({ "sub": "bob" })),
    );
    let session = session_of(&server, &ada).await;
    let send = |token: &str, message: Value| session.send(&server, &message).bearer_auth(token);

    let mut call = Events::open(send(&ada, rpc(1, "tools/call", approval()))).await;
    let question = call.next().await.unwrap();
    let reply = |result| json!({ "jsonrpc": "2.0", "id": question["id"], "result": result });
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    answer(send(&bob, cancel)).await;
    answer(send(&bob, reply(json!({ "action": "decline" })))).await;
    answer(send(&ada, reply(yes()))).await;
    let done = call.next().await.unwrap();
    assert_eq!(
        done["result"]["content"][0]["text"],
        "Expense 7 is approved by ada."
    );
}

#[tokio::test]
async fn a_session_id_does_not_let_another_subject_take_over_its_stream() {
    let issuer = Issuer::start();
    let server = issuer.team(&[]);
    let (ada, bob) = (
        issuer.token(json!({})),
        issuer.token(json!({ "sub": "bob" })),
    );
    let session = session_of(&server, &ada).await;
    let open = |token| Events::open(session.stream(&server).bearer_auth(token));

    let mut first = open(&ada).await;
    let _others = (open(&bob).await, open(&ada).await);
    // Her own newer stream has replaced the first, and his has replaced nothing.
    assert_eq!(first.next().await, None);
    assert_has(
        text_of(server.get("/metrics").bearer_auth(&ada)).await,
        &["streams_open 2\n"],
    );
}
