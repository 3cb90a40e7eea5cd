//! One handler asks questions of clients of both eras.

use serde_json::{Value, json};

use crate::core_client::{Session, journal, testbed, tool_call};
use crate::support::{Events, Server, answer, example, rpc};

fn accept(content: Value) -> Value {
    json!({ "action": "accept", "content": content })
}

/// What a helpful client would say to a request.
fn reply_to(request: &Value) -> Value {
    match (
        request["method"].as_str().unwrap(),
        request["params"]["message"].as_str(),
    ) {
        ("roots/list", _) => json!({ "roots": [{ "uri": "file:///home" }] }),
        ("sampling/createMessage", _) => {
            json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": "ode" } })
        }
        (_, Some("How old?")) => accept(json!({ "age": 200 })),
        (_, Some(again)) if again.contains("age: must be at most 150") => {
            accept(json!({ "age": 36 }))
        }
        _ => accept(json!({ "confirm": true })),
    }
}

async fn round(server: &Server, mut params: Value, state: &Value, answers: Value) -> Value {
    params["_meta"] = json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": {}, "sampling": {}, "roots": {} } });
    (params["requestState"], params["inputResponses"]) = (state.clone(), answers);
    answer(server.stateless("tools/call", params)).await.1
}

#[tokio::test]
async fn a_stateless_client_answers_in_rounds() {
    let server = testbed();
    let (mut result, mut rounds) = (json!({}), Vec::new());
    while result["resultType"] != "complete" {
        let open = result["inputRequests"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        rounds.push(open.keys().cloned().collect::<Vec<_>>().join(" "));
        let answers = open
            .iter()
            .map(|(key, request)| (key, reply_to(request)))
            .collect();
        result = round(
            &server,
            json!({ "name": "survey" }),
            &result["requestState"],
            answers,
        )
        .await["result"]
            .take();
        assert!(rounds.len() < 9, "{result}");
    }
    assert_eq!(rounds, ["", "age poem roots", "age", "send"]);
    assert_eq!(result["content"][0]["text"], "36 ode file:///home");
}

#[tokio::test]
async fn a_handshake_client_answers_on_the_stream_and_no_other_client_can() {
    let server = testbed();
    let (session, stranger) = (
        Session::newest(&server).await,
        Session::newest(&server).await,
    );
    let mut events =
        Events::open(session.send(&server, &rpc(1, "tools/call", json!({ "name": "survey" }))))
            .await;
    let result = loop {
        let mut event = events.next().await.unwrap();
        if event.get("method").is_none() {
            break event["result"].take();
        }
        let response = |result| json!({ "jsonrpc": "2.0", "id": event["id"], "result": result });
        answer(stranger.send(&server, &response(json!({ "action": "decline" })))).await;
        assert_eq!(
            answer(session.send(&server, &response(reply_to(&event))))
                .await
                .0,
            202
        );
    };
    assert_eq!(result["content"][0]["text"], "36 ode file:///home");
}

#[tokio::test]
async fn the_handler_acts_once_and_only_after_a_yes() {
    let start =
        || Server::start(example("testbed").env("MCP_STATE_KEY", "one key for both servers"));
    let (first, second) = (start(), start());
    let order = |id| tool_call("cancel", json!({ "order": id }));
    let yes = || json!({ "sure": accept(json!({ "confirm": true })) });
    let state =
        round(&first, order("1"), &Value::Null, Value::Null).await["result"]["requestState"].take();

    for no in [
        json!({ "action": "decline" }),
        accept(json!({ "confirm": false })),
    ] {
        assert_eq!(
            round(&second, order("1"), &state, json!({ "sure": no })).await["result"]["isError"],
            true
        );
    }
    assert_eq!(
        round(&second, order("2"), &state, yes()).await["error"]["code"],
        -32602
    );
    assert_eq!(
        round(&testbed(), order("1"), &state, yes()).await["error"]["code"],
        -32602
    );
    let careless = round(
        &second,
        json!({ "name": "careless" }),
        &Value::Null,
        Value::Null,
    )
    .await;
    assert_eq!(careless["result"]["resultType"], "input_required");
    assert_eq!(second.invoke("careless", json!({})).await.0, 422);

    round(&second, order("1"), &state, yes()).await;
    assert_eq!(
        (journal(&first).await, journal(&second).await),
        (json!([]), json!(["cancelled 1"]))
    );
}

#[tokio::test]
async fn a_client_that_cannot_answer_is_told_so() {
    let server = testbed();
    let call = tool_call("cancel", json!({ "order": "1" }));
    let (status, response) = answer(server.stateless("tools/call", call.clone())).await;
    assert_eq!(
        (status, &response["error"]["data"]),
        (
            400,
            &json!({ "requiredCapabilities": { "elicitation": {} } })
        )
    );

    let links_only = Session::open(
        &server,
        "2025-11-25",
        json!({ "elicitation": { "url": {} } }),
    )
    .await;
    let takes_no_stream = server
        .post("/mcp")
        .header("Mcp-Session-Id", Session::newest(&server).await.id);
    for response in [
        links_only.ask(&server, "tools/call", call.clone()).await,
        answer(takes_no_stream.json(&rpc(1, "tools/call", call)))
            .await
            .1,
    ] {
        assert!(
            response["result"]["content"][0]["text"]
                .as_str()
                .unwrap()
                .contains("supports elicitation")
        );
    }
    assert_eq!(journal(&server).await, json!([]));
}
