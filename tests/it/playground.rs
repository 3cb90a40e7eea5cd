//! The page's headers and `/openapi.json`. The playground suite drives the page in a browser.

use serde_json::{Value, json};
use toolrack::extend::schema::Validator;

use crate::support::{Server, answer, example, toolrack};

const KEY: &str = "a-key-for-this-test-0123456789";

#[tokio::test]
async fn the_page_and_its_files_need_no_token_and_are_locked_down() {
    let server = Server::start(toolrack().env("MCP_API_KEY", KEY));
    for (path, media_type) in [
        ("/", "text/html"),
        ("/playground/app.js", "text/javascript"),
    ] {
        let response = server
            .get(path)
            .header("Accept", "text/html,*/*")
            .send()
            .await
            .unwrap();
        let header = |name: &str| response.headers()[name].to_str().unwrap();
        assert!(header("content-type").starts_with(media_type));
        let policy = header("content-security-policy");
        assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
        assert!(!policy.contains("unsafe"));
    }
    assert_eq!(answer(server.get("/openapi.json")).await.0, 401);
    let (_, document) = answer(server.get("/openapi.json").bearer_auth(KEY)).await;
    assert_eq!(
        document["components"]["securitySchemes"]["token"]["scheme"],
        "bearer"
    );
}

/// What the document promises for an operation, at `pointer` below it.
fn promise(document: &Value, tool: &str, pointer: &str) -> Validator {
    let mut part = document["paths"][format!("/invoke/{tool}")]["post"]
        .pointer(pointer)
        .unwrap();
    if let Some(shared) = part["$ref"].as_str() {
        part = document.pointer(&shared[1..]).unwrap();
    }
    let mut schema = part["content"]["application/json"]["schema"].clone();
    schema["components"] = document["components"].clone();
    Validator::new(&schema).unwrap()
}

#[tokio::test]
async fn the_document_has_every_tool_and_real_answers_keep_its_promises() {
    let server = Server::start(&mut example("playground_fixture"));
    let (_, document) = answer(server.get("/openapi.json")).await;
    let routes: Vec<_> = server
        .tool_names()
        .await
        .iter()
        .map(|name| format!("/invoke/{name}"))
        .collect();
    assert!(document["paths"].as_object().unwrap().keys().eq(&routes));

    let order = |quantity| json!({ "customer": "Ada", "quantity": quantity, "shipping": "express", "gift": true });
    for (tool, input, expected) in [
        ("place_order", order(1), 200),
        ("place_order", order(0), 400),
        ("draw", json!({}), 200),
    ] {
        assert_eq!(
            promise(&document, tool, "/requestBody").is_valid(&input),
            expected == 200
        );
        let (status, body) = server.invoke(tool, input).await;
        assert_eq!(status, expected);
        let response = promise(&document, tool, &format!("/responses/{status}"));
        assert!(
            response.is_valid(&body) && !response.is_valid(&json!([])),
            "{body}"
        );
    }
}
