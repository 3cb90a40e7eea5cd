//! MCP over HTTP, in both eras.

use serde_json::{Value, json};

use crate::core_client::{Session, testbed, tool_call};
use crate::support::{answer, rpc, with_meta};

#[tokio::test]
async fn the_handshake_settles_on_a_revision_that_we_speak() {
    let server = testbed();
    for (asked, settled) in [
        ("2024-11-05", "2024-11-05"),
        ("2025-06-18", "2025-06-18"),
        ("2026-07-28", "2025-11-25"),
        ("2099-01-01", "2025-11-25"),
    ] {
        let params = json!({ "protocolVersion": asked, "capabilities": { "roots": true, "sampling": false } });
        let request = server
            .post("/mcp")
            .header("MCP-Protocol-Version", asked)
            .json(&rpc(1, "initialize", params));
        let result = answer(request).await.1["result"].take();
        assert_eq!(result["protocolVersion"], settled);
        assert_eq!(
            result["serverInfo"],
            json!({ "name": "testbed", "version": "1.2.3" })
        );
    }
}

#[tokio::test]
async fn sloppy_clients_are_served() {
    let server = testbed();
    for request in [
        server.post("/"),
        server.post("/mcp/"),
        server.post("/mcp").header("Accept", "application/json"),
        server
            .post("/mcp")
            .header("Mcp-Session-Id", "from-another-server"),
        server
            .post("/mcp")
            .header("MCP-Protocol-Version", "2025-11-25, 2025-11-25"),
    ] {
        let call = rpc(
            1,
            "tools/call",
            json!({ "name": "count", "arguments": { "to": 1 }, "_meta": { "progressToken": 1 } }),
        );
        assert_eq!(
            answer(request.json(&call)).await.1["result"]["content"][0]["text"],
            "counted"
        );
    }
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/whatever" });
    assert_eq!(
        answer(server.post("/mcp").json(&notification)).await,
        (202, Value::Null)
    );
    for request in [
        server.post("/mcp").json(&notification),
        server.get("/mcp").header("Accept", "text/event-stream"),
    ] {
        assert_eq!(
            answer(request.header("MCP-Protocol-Version", "1999-01-01"))
                .await
                .0,
            400
        );
    }
}

#[tokio::test]
async fn a_bad_message_gets_the_right_error_under_its_id() {
    let server = testbed();
    for (body, code, id) in [
        (&b"{oops"[..], -32700, json!(null)),
        (
            b"{\"jsonrpc\":\"2.0\",\"id\":\"\xff\",\"method\":\"ping\"}",
            -32700,
            json!(null),
        ),
        (b"7", -32600, json!(null)),
        (b"true", -32600, json!(null)),
        (b"[]", -32600, json!(null)),
        (
            br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#,
            -32600,
            json!(null),
        ),
        (br#"{"id":"a","method":"ping"}"#, -32600, json!("a")),
        (br#"{"jsonrpc":"2.0","id":2,"method":7}"#, -32600, json!(2)),
        (
            br#"{"jsonrpc":"2.0","id":3,"method":"nope"}"#,
            -32601,
            json!(3),
        ),
        (
            br#"{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":7}}"#,
            -32602,
            json!(4),
        ),
        (
            br#"{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"nope"}}"#,
            -32602,
            json!(5),
        ),
        (
            br#"{"jsonrpc":"2.0","id":6,"method":"tools/list","params":{"cursor":"x"}}"#,
            -32602,
            json!(6),
        ),
        (
            br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":null,"n\u0061me":"whoami"}}"#,
            -32602,
            json!(7),
        ),
        (
            br#"{"jsonrpc":"2.0","id":8,"method":"ping","params":{"_meta":[]}}"#,
            -32602,
            json!(8),
        ),
        (
            br#"{"jsonrpc":"2.0","id":9,"method":"ping","method":"ping"}"#,
            -32600,
            json!(null),
        ),
        (
            br#"{"jsonrpc":"2.0","id":10,"method":"ping"}}"#,
            -32700,
            json!(null),
        ),
        (br#"{"jsonrpc":2.0,"id":11,"method":"ping"}"#, -32600, json!(11)),
        (br#"{"jsonrpc":"1.0","id":12,"method":"ping","params":3}"#, -32600, json!(12)),
        (b"null", -32600, json!(null)),
    ] {
        let (_, response) = answer(server.post("/mcp").body(body)).await;
        assert_eq!(
            (&response["error"]["code"], &response["id"]),
            (&json!(code), &id),
            "{response}"
        );
    }
}

#[tokio::test]
async fn only_revisions_that_have_batches_take_them() {
    let server = testbed();
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let batch = json!([
        rpc(1, "tools/call", tool_call("sleep", json!({ "ms": 10 }))),
        notification,
        rpc(2, "ping", json!({})),
        3
    ]);
    let old = Session::open(&server, "2025-03-26", json!({})).await;
    let (_, responses) = answer(old.send(&server, &batch)).await;
    assert_eq!(responses[0]["result"]["content"][0]["text"], "awake");
    assert_eq!(
        (&responses[1]["id"], &responses[2]["error"]["code"]),
        (&json!(2), &json!(-32600))
    );
    assert_eq!(
        answer(old.send(&server, &json!([notification]))).await.0,
        202
    );
    assert_eq!(
        answer(Session::newest(&server).await.send(&server, &batch))
            .await
            .0,
        400
    );
}

#[tokio::test]
async fn a_stateless_request_is_held_to_its_headers() {
    let server = testbed();
    let listed = answer(server.stateless("tools/list", json!({}))).await.1["result"].take();
    assert_eq!(
        (
            &listed["resultType"],
            &listed["ttlMs"],
            &listed["cacheScope"]
        ),
        (&json!("complete"), &json!(0), &json!("private"))
    );

    let call = rpc(
        1,
        "tools/call",
        with_meta(tool_call("routed", json!({ "region": "Zürich" }))),
    );
    let headers = [
        ("MCP-Protocol-Version", "2026-07-28"),
        ("Mcp-Method", "tools/call"),
        ("Mcp-Name", "routed"),
        ("Mcp-Param-Region", "=?base64?WsO8cmljaA==?="),
    ];
    let all_but = |left_out: &str| {
        let sent = headers.iter().filter(|(name, _)| *name != left_out);
        sent.fold(server.post("/mcp").json(&call), |request, (name, value)| {
            request.header(*name, *value)
        })
    };
    assert_eq!(
        answer(all_but("")).await.1["result"]["structuredContent"]["region"],
        "Zürich"
    );
    for (name, _) in headers {
        for request in [
            all_but(name),
            all_but(name).header(name, "other"),
            all_but("").header(name, "other"),
        ] {
            let (status, response) = answer(request).await;
            assert_eq!(
                (status, &response["error"]["code"]),
                (400, &json!(-32020)),
                "{name}"
            );
        }
    }
    let disguised = all_but("Mcp-Method").header("Mcp-Method", "=?base64?dG9vbHMvY2FsbA==?=");
    assert_eq!(answer(disguised).await.0, 400);
    assert_eq!(answer(server.stateless("ping", json!({}))).await.0, 404);
}

#[tokio::test]
async fn content_that_a_revision_lacks_comes_as_an_older_kind() {
    let server = testbed();
    for (revision, kinds) in [
        ("2025-11-25", ["text", "image", "audio", "resource_link"]),
        ("2024-11-05", ["text", "image", "resource", "text"]),
    ] {
        let session = Session::open(&server, revision, json!({})).await;
        let content = session
            .ask(&server, "tools/call", json!({ "name": "mix" }))
            .await["result"]["content"]
            .take();
        assert_eq!(
            [0, 1, 2, 3].map(|index| content[index]["type"].as_str().unwrap()),
            kinds
        );
        assert_eq!(content[1]["data"], "cG5n");
    }
}

#[tokio::test]
async fn prompts_and_resources_take_typed_arguments() {
    let server = testbed();
    let ask = async |method, params| answer(server.stateless(method, params)).await.1;
    let listed = ask("prompts/list", json!({})).await;
    let remarks = json!({ "name": "remarks", "required": true, "description": "How many remarks. At most 255." });
    assert_eq!(listed["result"]["prompts"][0]["arguments"][0], remarks);
    let messages = ask(
        "prompts/get",
        tool_call("review", json!({ "remarks": "2", "tone": "" })),
    )
    .await["result"]["messages"]
        .take();
    assert_eq!(
        (&messages[0]["content"]["text"], &messages[1]["role"]),
        (&json!("3 remarks, None"), &json!("assistant"))
    );
    assert_eq!(
        ask("prompts/get", json!({ "name": "review" })).await["error"]["code"],
        -32602
    );

    let templates = ask("resources/templates/list", json!({})).await;
    assert_eq!(
        templates["result"]["resourceTemplates"][1]["uriTemplate"],
        "notes://{id}"
    );
    let read = async |uri| ask("resources/read", json!({ "uri": uri })).await;
    let note = json!([{ "uri": "notes://7", "mimeType": "text/markdown", "text": "# Note 7" }]);
    assert_eq!(read("notes://7").await["result"]["contents"], note);
    assert_eq!(
        read("files:///a/b%20c").await["result"]["contents"][0]["blob"],
        "YS9iIGM="
    );
    let session = Session::newest(&server).await;
    for uri in ["notes://700", "notes://7/8", "nothing://here"] {
        assert_eq!(read(uri).await["error"]["data"]["uri"], uri);
        assert_eq!(
            session
                .ask(&server, "resources/read", json!({ "uri": uri }))
                .await["error"]["code"],
            -32002
        );
    }

    let complete = async |reference, name, value| {
        let params = json!({ "ref": reference, "argument": { "name": name, "value": value } });
        ask("completion/complete", params).await["result"]["completion"].take()
    };
    assert_eq!(
        complete(
            json!({ "type": "ref/prompt", "name": "review" }),
            "tone",
            "K"
        )
        .await["values"],
        json!(["kind", "keen"])
    );
    let ids = complete(
        json!({ "type": "ref/resource", "uri": "notes://{id}" }),
        "id",
        "4",
    )
    .await;
    assert_eq!(
        (&ids["values"][99], &ids["values"][100], &ids["hasMore"]),
        (&json!("499"), &Value::Null, &json!(true))
    );
}
