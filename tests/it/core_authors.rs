//! What a server of one's own needs: hooks, errors, flags, headers and an async `main`.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::core_client::{Session, testbed, tool_call, wait_until};
use crate::support::{Events, Process, Server, answer, example, failure_of, rpc, success_of};

#[tokio::test]
async fn every_call_ends_once_and_hooks_see_checked_arguments() {
    let server = testbed();
    let mut expected = Vec::new();
    for (tool, sent, seen, outcome, result) in [
        ("pay", json!("9"), json!(9), "ok", json!("paid")),
        ("pay", json!("5000"), json!(5000), "refused", Value::Null),
        ("pay", json!(1), json!(1), "timeout", Value::Null),
        ("pay", json!(2), json!(2), "internal_error", Value::Null),
        (
            "pay",
            json!("much"),
            json!("much"),
            "invalid_input",
            Value::Null,
        ),
        ("nope", json!(9), json!(9), "unknown_tool", Value::Null),
    ] {
        let arguments = json!({ "amount": sent });
        server.invoke(tool, arguments.clone()).await;
        answer(server.stateless("tools/call", tool_call(tool, arguments))).await;
        expected.extend(vec![
            json!([
                tool,
                json!({ "amount": seen }).to_string(),
                outcome,
                result
            ]);
            2
        ]);
    }

    // The question takes two rounds, which are one call.
    let session = Session::newest(&server).await;
    let (_, result) = converse(
        &server,
        &session,
        tool_call("cancel", json!({ "order": "1" })),
        json!({}),
    )
    .await;
    assert_eq!(result["content"][0]["text"], "cancelled");
    expected.push(json!(["cancel", r#"{"order":"1"}"#, "ok", "cancelled"]));

    let asking = session.send(
        &server,
        &rpc(
            2,
            "tools/call",
            tool_call("cancel", json!({ "order": "2" })),
        ),
    );
    drop(Events::open(asking).await);
    expected.push(json!(["cancel", r#"{"order":"2"}"#, "cancelled", null]));
    wait_until(&server, "read_endings", expected.into()).await;
}

/// Accepts each form with `content`, and gives the forms and the result.
async fn converse(
    server: &Server,
    session: &Session,
    call: Value,
    content: Value,
) -> (Vec<Value>, Value) {
    let mut events = Events::open(session.send(server, &rpc(1, "tools/call", call))).await;
    let mut forms = Vec::new();
    loop {
        let mut event = events.next().await.unwrap();
        if event["method"].is_null() {
            return (forms, event["result"].take());
        }
        forms.push(event["params"]["requestedSchema"].take());
        let reply = json!({ "jsonrpc": "2.0", "id": event["id"], "result": { "action": "accept", "content": content } });
        answer(session.send(server, &reply)).await;
    }
}

#[tokio::test]
async fn an_older_client_gets_checkboxes_for_a_multi_select() {
    let server = testbed();
    for (revision, field, kind, value) in [
        ("2025-06-18", "toppings.Egg", "boolean", json!(true)),
        ("2025-11-25", "toppings", "array", json!(["Egg"])),
    ] {
        let session = Session::open(&server, revision, json!({ "elicitation": {} })).await;
        let (forms, result) = converse(
            &server,
            &session,
            json!({ "name": "ask_toppings" }),
            json!({ field: value }),
        )
        .await;
        assert_eq!(forms[0]["properties"][field]["type"], kind);
        assert_eq!(result["structuredContent"], json!({ "toppings": ["Egg"] }));
    }
}

#[tokio::test]
async fn a_repeated_bad_answer_ends_the_call_and_does_nothing() {
    let server = testbed();
    let session = Session::newest(&server).await;
    for call in [
        tool_call("cancel", json!({ "order": "1" })),
        json!({ "name": "careless" }),
    ] {
        let (forms, result) =
            converse(&server, &session, call, json!({ "confirm": "maybe" })).await;
        assert_eq!((forms.len(), &result["isError"]), (2, &json!(true)));
    }
    let mut call = tool_call("cancel", json!({ "order": "1" }));
    call["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
    let (_, asked) = answer(server.stateless("tools/call", call)).await;
    assert_eq!(asked["result"]["resultType"], "input_required");
    assert_eq!(
        asked["result"]["_meta"]["io.modelcontextprotocol/serverInfo"]["name"],
        "testbed"
    );
}

#[tokio::test]
async fn only_errors_that_are_meant_for_the_caller_are_shown() {
    let server = testbed();
    for (amount, expected) in [
        (3, "is frozen"),
        (2000, "needs a manager"),
        (4, "reference"),
        (5, "reference"),
    ] {
        let message = server
            .invoke("pay", json!({ "amount": amount }))
            .await
            .1
            .to_string();
        assert!(
            message.contains(expected) && !message.contains("secret"),
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_handler_reads_headers_but_never_the_credential() {
    let server = Server::start(example("testbed").env("MCP_API_KEY", "secret"));
    for (name, expected) in [
        ("X-Tenant", json!("acme")),
        ("AUTHORIZATION", Value::Null),
        ("x-twice", Value::Null),
        ("no name", Value::Null),
    ] {
        let request = server
            .post("/invoke/read_header")
            .bearer_auth("secret")
            .header("x-tenant", "acme");
        let request = request.header("x-twice", "a").header("x-twice", "b");
        assert_eq!(
            answer(request.json(&json!({ "name": name }))).await.1,
            json!({ "result": expected })
        );
    }
}

#[tokio::test]
async fn blocking_work_reports_progress_up_to_its_last_step() {
    let server = testbed();
    let call = json!({ "name": "count_on_a_thread", "_meta": { "progressToken": 1 } });
    let (mut events, mut last) = (
        Events::open(server.stateless("tools/call", call)).await,
        None,
    );
    while let Some(event) = events.next().await {
        last = event["params"]["progress"].as_f64().or(last);
    }
    assert_eq!(last, Some(1000.0));
}

#[test]
fn own_flags_reach_the_state_and_a_clients_config() {
    let folder = tempfile::tempdir().unwrap();
    let testbed = |args: &str| {
        success_of(
            example("testbed")
                .current_dir(&folder)
                .env("TESTBED_PIN", "1234")
                .args(args.split(' ')),
        )
    };
    let flags: Value = serde_json::from_str(&testbed("call read_flags --ledger a.db")).unwrap();
    assert_eq!(
        flags,
        json!({ "ledger": "a.db", "pin": "1234", "careful": false })
    );

    let config: Value =
        serde_json::from_str(&testbed("install cursor --stdio --print --careful")).unwrap();
    let entry = &config["mcpServers"]["testbed"];
    let ledger = format!(
        "--ledger={}",
        folder
            .path()
            .canonicalize()
            .unwrap()
            .join("ledger.db")
            .display()
    );
    assert_eq!(
        entry["args"].as_array().unwrap()[..3],
        ["stdio", &ledger, "--careful"]
    );
    assert_eq!(entry["env"], json!({ "TESTBED_PIN": "${env:TESTBED_PIN}" }));
    assert!(
        failure_of(example("testbed").args(["install", "cursor", "--careful"])).contains("--stdio")
    );
}

#[cfg(unix)]
#[tokio::test]
async fn an_async_main_serves_and_ends_on_a_signal() {
    let server = Server::start(example("testbed").env("TESTBED_ASYNC", "1"));
    assert_eq!(server.invoke("pay", json!({ "amount": 9 })).await.0, 200);

    let mut command = example("testbed");
    command
        .env("TESTBED_ASYNC", "1")
        .arg("stdio")
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    let mut process = Process::spawn(&mut command);
    let mut input = process.child.stdin.take().unwrap();
    let call = rpc(1, "tools/call", json!({ "name": "plain" }));
    std::io::Write::write_all(&mut input, format!("{call}\n").as_bytes()).unwrap();
    process.log_line("tool=plain");
    process.terminate();
    assert!(process.wait().success());
}
