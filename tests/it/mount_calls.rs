//! What passes between a client and a mounted server.

use serde_json::{Value, json};

use crate::api_support::assert_has;
use crate::mount_support::{Mounts, report, times_seen, until};
use crate::scripts_support::text;
use crate::support::{Events, Server, answer, example, failure_of};

const ONE: &str = "[mcp.old]\ncommand = [OLD]\n";

/// A call by a client that can show forms. `more` is added to its parameters.
async fn call_with_forms(server: &Server, tool: &str, arguments: Value, mut more: Value) -> Value {
    (more["name"], more["arguments"]) = (json!(tool), arguments);
    more["_meta"] = json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
    answer(server.stateless("tools/call", more)).await.1["result"].take()
}

fn accepting(asked: &Value, key: &str, content: Value) -> Value {
    json!({ "requestState": asked["requestState"], "inputResponses": { key: { "action": "accept", "content": content } } })
}

#[tokio::test]
async fn arguments_and_results_keep_every_digit() {
    let numbers =
        r#"{"big":123456789012345678901234567890,"fine":0.10000000000000000000001,"five":"5"}"#;
    let mounts = Mounts::new(&format!("menu = 'search'\n{ONE}"));
    let server = mounts.serve();
    for (tool, arguments) in [
        ("old_echo", numbers.replace(',', ",\r\n")),
        (
            "call_write_operation",
            format!(r#"{{"name":"old_echo","arguments":{numbers}}}"#),
        ),
    ] {
        let mcp = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}}}}}"#
        );
        for (path, body) in [(format!("/invoke/{tool}"), arguments), ("/mcp".into(), mcp)] {
            let response = server
                .post(&path)
                .header("Content-Type", "application/json")
                .body(body)
                .send()
                .await
                .unwrap();
            assert_has(
                response.text().await.unwrap().replace(' ', ""),
                &[numbers.trim_end_matches('}')],
            );
        }
    }
    for bad in [
        r#"{},"name":"delete""#,
        "[]",
        "{",
        &format!(r#"{{"a":{}"#, "[".repeat(100_000)),
    ] {
        assert_eq!(
            answer(
                server
                    .post("/invoke/old_echo")
                    .header("Content-Type", "application/json")
                    .body(bad.to_owned())
            )
            .await
            .0,
            400
        );
    }
}

#[tokio::test]
async fn metadata_failures_and_resources_come_through() {
    let mounts = Mounts::new(ONE);
    let server = mounts.serve();
    let params = json!({ "name": "old_echo", "_meta": { "acme/tenant": 7 } });
    assert_eq!(
        answer(server.stateless("tools/call", params)).await.1["result"]["_meta"]["got"]["acme/tenant"],
        7
    );
    let failed = server.call("old_fail", json!({})).await;
    assert_eq!(
        (text(&failed), &failed["isError"]),
        ("no luck", &json!(true))
    );
    assert_eq!(
        server.invoke("old_fail", json!({})).await,
        (422, json!({ "error": "refused", "message": "no luck" }))
    );
    for uri in ["old://note", "old://find/a/b?q=x%20y", "old://find"] {
        assert_eq!(
            answer(server.stateless("resources/read", json!({ "uri": uri })))
                .await
                .1["result"]["contents"],
            json!([{ "uri": uri, "text": "read" }])
        );
    }
    assert_eq!(
        answer(server.stateless("resources/read", json!({ "uri": "old://other" })))
            .await
            .1["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn changes_reach_a_listening_client() {
    let mounts = Mounts::new(ONE);
    let server = mounts.serve();
    let wanted = json!({ "notifications": { "toolsListChanged": true, "resourceSubscriptions": ["old://note"] } });
    let mut events = Events::open(server.stateless("subscriptions/listen", wanted)).await;
    events.next().await.unwrap();
    assert_eq!(times_seen(&server, "resources/subscribe").await, 1);
    server.call("old_grow", json!({})).await;
    assert_eq!(
        server.invoke("old_new", json!({})).await.1["message"],
        "no luck"
    );
    for method in ["resources/updated", "tools/list_changed"] {
        assert_eq!(
            events.next().await.unwrap()["method"],
            format!("notifications/{method}")
        );
    }
    assert!(server.tool_names().await.contains(&"old_new".to_owned()));
}

#[tokio::test]
async fn a_question_goes_to_its_own_caller_and_the_call_runs_once() {
    let mounts = Mounts::new(ONE);
    let server = mounts.serve();
    let arguments = json!({ "text": "Whose?" });
    let bystander = call_with_forms(&server, "old_wait", json!({}), json!({}));
    let asker = async {
        until(async || times_seen(&server, "wait").await == 1).await;
        call_with_forms(&server, "old_ask", arguments.clone(), json!({})).await
    };
    let release = async {
        until(async || times_seen(&server, "ask").await == 1).await;
        server.call("old_release", json!({})).await
    };
    let (bystander, asked, _) = tokio::join!(bystander, asker, release);
    assert_eq!(text(&bystander), "released");
    assert_eq!(
        asked["inputRequests"]["question"]["params"]["message"],
        "Whose?"
    );
    let again = async || {
        call_with_forms(
            &server,
            "old_ask",
            arguments.clone(),
            accepting(&asked, "question", json!({ "it": "mine" })),
        )
        .await
    };
    assert_has(text(&again().await), &["mine"]);
    assert_has(text(&again().await), &["not run again"]);
    assert_eq!(times_seen(&server, "ask").await, 1);
}

#[tokio::test]
async fn after_a_cancelled_call_of_a_stranger_nobody_is_asked() {
    let mounts = Mounts::new(&format!("{ONE}timeout = 1"));
    let server = mounts.serve();
    until(async || server.invoke("old_echo", json!({})).await.0 == 200).await;
    assert_eq!(server.invoke("old_wait", json!({})).await.0, 504);
    assert_eq!(times_seen(&server, "notifications/cancelled").await, 1);
    assert_has(
        text(&call_with_forms(&server, "old_ask", json!({}), json!({})).await),
        &["asked nobody"],
    );
}

#[tokio::test]
async fn tools_are_chosen_renamed_and_confirmed() {
    let keys = "include = ['e*', 'del*']\nexclude = 'old_exit'\nconfirm = 'name:delete'\nrename = { echo = 'repeat' }\nprefix = 'old_'";
    let mounts = Mounts::new(&format!("{ONE}{keys}"));
    let server = Server::start(&mut mounts.command("--tools old_*,repeat"));
    assert_eq!(server.tool_names().await, ["old_delete", "repeat"]);
    assert_eq!(server.invoke("old_delete", json!({ "id": 1 })).await.0, 400);
    let arguments = json!({ "id": 1, "confirm": true });
    let asked = call_with_forms(&server, "old_delete", arguments.clone(), json!({})).await;
    let done = call_with_forms(
        &server,
        "old_delete",
        arguments,
        accepting(&asked, "toolrack.confirm", json!({})),
    )
    .await;
    assert_eq!(done["structuredContent"], json!({ "id": 1 }));
    mounts.save(&format!("{ONE}exclude = ['bad*', 'delet']"));
    assert_has(
        String::from_utf8(mounts.command("check").output().unwrap().stdout).unwrap(),
        &["`delet` matches no tool", "delete"],
    );
}

#[tokio::test]
async fn a_child_gets_only_the_variables_that_are_named() {
    let mounts = Mounts::new(&format!("{ONE}env = ['GIVEN']"));
    let server = Server::start(mounts.command("").env("GIVEN", "1").env("KEPT", "2"));
    let env = report(&server, "old").await["env"].take();
    assert_eq!(
        (&env["GIVEN"], &env["KEPT"], &env["MCP_CONFIG"]),
        (&json!("1"), &Value::Null, &Value::Null)
    );
    mounts.save("[mcp.old]\ncommand = [OLD, '${env:MCP_API_KEY}']");
    assert_has(
        failure_of(
            mounts
                .command("check")
                .env("MCP_API_KEY", "a-long-enough-key-for-the-server"),
        ),
        &["my.toml:2", "never passed on"],
    );
}

#[tokio::test]
async fn a_remote_server_gets_its_own_credential_and_never_the_callers() {
    let key = "the-key-of-the-remote-server";
    let remote = Server::start(example("testbed").env("MCP_API_KEY", key));
    let table = format!(
        "[mcp.far]\nurl = '{}/mcp'\ninclude = 'read_header'\nheaders = {{ X-Team = 'red' }}\n",
        remote.url
    );
    let mounts = Mounts::new(&format!(
        "{table}auth = {{ type = 'bearer', env = 'FAR_KEY' }}"
    ));
    let server = Server::start(mounts.command("").env("FAR_KEY", key));
    for (name, value) in [("X-Team", json!("red")), ("X-Caller", Value::Null)] {
        let request = server
            .post("/invoke/far_read_header")
            .header("X-Caller", "me")
            .json(&json!({ "name": name }));
        assert_eq!(answer(request).await.1["result"], value);
    }
    mounts.save(&table);
    assert_has(
        failure_of(mounts.command("check").env("RUST_LOG", "error")),
        &["401", "`auth`"],
    );
}
