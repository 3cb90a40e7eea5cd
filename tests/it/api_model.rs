//! What a model is told and shown: instructions, search, the size of schemas and of pages.

use serde_json::{Value, json};

use crate::api_menu::{NINE, shop};
use crate::api_support::{Wrapped, assert_has, ok_json, one, with_body};
use crate::support::{Server, answer, rpc, toolrack};

async fn instructions(server: &Server) -> Value {
    let (_, mut new) = answer(server.stateless("server/discover", json!({}))).await;
    let (_, old) = answer(server.post("/mcp").json(&rpc(1, "initialize", json!({})))).await;
    assert_eq!(new["result"]["instructions"], old["result"]["instructions"]);
    new["result"]["instructions"].take()
}

#[tokio::test]
async fn instructions_say_what_is_served_unless_they_are_given() {
    let made = instructions(&Wrapped::new(&shop(&NINE)).server)
        .await
        .to_string();
    assert_has(&made, &["Test API", "coupons", "search_operations"]);
    assert!(made.len() < 600, "{made}");
    assert_has(
        instructions(&Server::start(&mut toolrack()))
            .await
            .to_string(),
        &["calculate", "fetch_url"],
    );

    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("toolrack.toml");
    std::fs::write(&config, "instructions = 'From the file.'").unwrap();
    for (flag, expected) in [
        (None, json!("From the file.")),
        (Some("Mine."), json!("Mine.")),
        (Some(""), Value::Null),
    ] {
        let flag = flag.map(|text| format!("--instructions={text}"));
        let server = Server::start(toolrack().env("MCP_CONFIG", &config).args(flag));
        assert_eq!(instructions(&server).await, expected);
    }
}

#[tokio::test]
async fn search_browses_topics_and_leads_with_a_delete_only_when_asked() {
    let api = Wrapped::new(&shop(&NINE));
    let search = async |arguments| api.server.invoke("search_operations", arguments).await.1;
    assert_has(search(json!({})).await.to_string(), &["coupons (5)"]);
    let coupons = search(json!({ "topic": "Coupons", "offset": 1 })).await;
    assert_eq!(coupons["operations"].as_array().unwrap().len(), 4);
    for query in [
        "close a coupon",
        "coupon",
        "assign a coupon to someone",
        "expire coupon by id",
    ] {
        let found = search(json!({ "query": query })).await;
        assert!(
            found["operations"][0]["name"]
                .as_str()
                .is_some_and(|it| it != "destroy_coupons"),
            "{found}"
        );
        assert!(found.to_string().contains("destroy_coupons") && found.to_string().len() <= 3000);
    }
}

#[tokio::test]
async fn search_finds_the_programs_own_tools_and_a_call_through_it_counts_once() {
    let config = "menu = 'search'\n[api.a]\nbase_url_env = 'BASE'\ntools.pets = { description = 'Lists pets.', endpoint = 'GET /pets' }";
    let api = Wrapped::mapped(config, &[]);
    let found = api
        .server
        .invoke("search_operations", json!({ "query": "reverse a text" }))
        .await
        .1;
    assert_eq!(found["operations"][0]["call_with"], "reverseText");

    api.sent("call_read_operation", json!({ "name": "pets" }))
        .await;
    let metrics = api
        .server
        .get("/metrics")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(
        metrics.contains("\"pets\"") && !metrics.contains("call_read_operation"),
        "{metrics}"
    );
}

#[tokio::test]
async fn a_large_schema_is_listed_short_but_described_and_enforced_whole() {
    let field = json!({ "type": "integer", "maximum": 5, "description": "A number that means much. ".repeat(5) });
    let nested: Value = (0..60)
        .map(|number| (format!("field_{number}"), field.clone()))
        .collect();
    let body = json!({ "properties": { "name": { "type": "string", "description": "Kept." }, "tuning": { "properties": nested } } });
    let api = Wrapped::new(&one("POST /x", with_body("application/json", body)));
    let listed = api.schema("op").await;
    assert!(listed.to_string().len() <= 4500);
    assert_eq!(listed["properties"]["name"]["description"], "Kept.");
    assert_eq!(api.server.tool_names().await, ["describe_operation", "op"]);

    let whole = api
        .server
        .invoke("describe_operation", json!({ "name": "op" }))
        .await
        .1;
    assert_has(
        whole["input_schema"]["properties"]["tuning"]["properties"]["field_59"].to_string(),
        &["means much"],
    );
    assert_eq!(whole["call_with"], "op");
    assert_has(
        api.refused("op", json!({ "tuning": { "field_59": 6 } }))
            .await,
        &["at most 5"],
    );
}

#[tokio::test]
async fn the_size_of_a_page_is_a_setting() {
    let api = Wrapped::with(&one("GET /x", json!({})), &["--page-chars", "8000"]);
    let page = api
        .invoked("op", json!({}), ok_json(json!(vec!["item"; 9000])))
        .await;
    assert!((6000..=8000).contains(&page.to_string().len()));

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("long.txt"),
        "é123456789\n".repeat(20_000),
    )
    .unwrap();
    for size in [5_000, 200_000] {
        let server = Server::start(
            toolrack()
                .env("MCP_WORKSPACE_ROOT", folder.path())
                .env("MCP_PAGE_CHARS", size.to_string()),
        );
        let result = server
            .call("read_text_file", json!({ "path": "long.txt" }))
            .await;
        assert!(
            result["content"][0]["text"]
                .as_str()
                .unwrap()
                .chars()
                .count()
                .abs_diff(size)
                < 100
        );
    }
}
