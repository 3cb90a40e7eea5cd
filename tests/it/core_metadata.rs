//! Icons, `_meta`, extensions and mixed results.

use serde_json::json;

use crate::core_client::{Session, testbed, tool_call};
use crate::support::answer;

#[tokio::test]
async fn metadata_reaches_the_menu_and_each_kind_of_result() {
    let server = testbed();
    let menu = server.menu().await;
    let chart = menu.iter().find(|tool| tool["name"] == "chart").unwrap();
    assert_eq!(
        chart["icons"],
        json!([{ "src": "data:,", "sizes": ["any"] }])
    );
    assert_eq!(chart["_meta"], json!({ "com.example/team": "sales" }));
    assert_eq!(
        chart["outputSchema"]["required"],
        json!(["height", "is_live"])
    );

    let arguments = json!({ "height": 2 });
    let image = json!({ "type": "image", "data": "AQ==", "mimeType": "image/png", "_meta": { "com.example/dpi": 2 } });
    let session = Session::newest(&server).await;
    let old = session
        .ask(&server, "tools/call", tool_call("chart", arguments.clone()))
        .await;
    for result in [
        &server.call("chart", arguments.clone()).await,
        &old["result"],
    ] {
        assert_eq!(
            result["structuredContent"],
            json!({ "height": 2, "is_live": false })
        );
        assert_eq!(result["content"][1], image);
        assert_eq!(result["_meta"]["com.example/cost"], 3);
    }
    assert_eq!(
        server.invoke("chart", arguments).await.1,
        json!({ "height": 2, "is_live": false, "_content": [image], "_meta": { "com.example/cost": 3 } })
    );
}

#[tokio::test]
async fn an_extension_is_offered_and_a_handler_knows_who_has_it() {
    let server = testbed();
    let (_, discovered) = answer(server.stateless("server/discover", json!({}))).await;
    assert_eq!(
        discovered["result"]["capabilities"]["extensions"]["com.example/charts"],
        json!({ "kinds": ["bar"] })
    );

    let capabilities = json!({ "extensions": { "com.example/charts": {} } });
    let mut call = tool_call("chart", json!({ "height": 1 }));
    let session = Session::open(&server, "2025-11-25", capabilities.clone()).await;
    let old = session.ask(&server, "tools/call", call.clone()).await;
    call["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
    for response in [old, answer(server.stateless("tools/call", call)).await.1] {
        assert_eq!(response["result"]["structuredContent"]["is_live"], true);
    }
}

#[tokio::test]
async fn a_tool_can_refuse_repairs() {
    let server = testbed();
    for arguments in [
        json!({ "height": "2" }),
        json!({ "height": 2, "wait_for_previous": true }),
    ] {
        assert_eq!(server.invoke("chart", arguments).await.0, 400);
    }
}
