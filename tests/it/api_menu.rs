//! Which operations are served, how they are offered, and what `check` says of them.

use std::path::Path;

use serde_json::{Value, json};

use crate::api_support::{Folder, KEY, Wrapped, assert_has, http, one, openapi, with_body};
use crate::support::{failure_of, success_of, toolrack};

/// Five operations for each of `resources`.
pub fn shop(resources: &[&str]) -> Value {
    let paths = resources.iter().flat_map(|name| {
        let operation = |verb: &str| json!({ "operationId": format!("{verb}_{name}"), "tags": [name] });
        let item = json!({ "get": operation("show"), "put": operation("replace"), "delete": operation("destroy") });
        [(format!("/{name}"), json!({ "get": operation("index"), "post": operation("store") })), (format!("/{name}/{{id}}"), item)]
    });
    openapi(paths.collect())
}

pub const NINE: [&str; 9] = [
    "pets",
    "users",
    "orders",
    "carts",
    "coupons",
    "invoices",
    "refunds",
    "reviews",
    "categories",
];

fn check(description: &Path, options: &[&str]) -> String {
    success_of(
        toolrack()
            .args(["check", "--base-url", "http://127.0.0.1:0", "--openapi"])
            .arg(description)
            .args(options),
    )
}

#[tokio::test]
async fn by_default_only_reads_are_served_and_no_built_in_tool() {
    let api = Wrapped::with(&shop(&["pets"]), &[]);
    assert_eq!(api.server.tool_names().await, ["index_pets", "show_pets"]);
    assert_eq!(
        api.server
            .invoke("destroy_pets", json!({ "id": "1" }))
            .await
            .0,
        404
    );
}

#[tokio::test]
async fn a_write_is_destructive_unless_the_operator_says_otherwise() {
    let menu = Wrapped::new(&shop(&["pets"])).server.menu().await;
    assert_eq!(menu[4]["annotations"]["destructiveHint"], true);
    let options = ["--allow-writes", "--additive", "name:store*"];
    let menu = Wrapped::with(&shop(&["pets"]), &options)
        .server
        .menu()
        .await;
    let hints = |tool: &Value| {
        ["readOnlyHint", "destructiveHint", "idempotentHint"]
            .map(|hint| tool["annotations"][hint] == true)
    };
    let (read, add, overwrite) = ([true, false, true], [false; 3], [false, true, true]);
    assert_eq!(
        menu.iter().map(hints).collect::<Vec<_>>(),
        [overwrite, read, overwrite, read, add]
    );
}

#[tokio::test]
async fn filters_choose_by_tag_path_method_and_name() {
    for (filters, expected) in [
        (
            "--include tag:PETS,tag:users --include method:delete",
            vec!["destroy_pets", "destroy_users"],
        ),
        (
            "--include path:/pets --exclude /pets/{id}",
            vec!["index_pets", "store_pets"],
        ),
        (
            "--include s*_*ers --exclude name:store*",
            vec!["show_orders", "show_users"],
        ),
    ] {
        let options: Vec<_> = filters.split(' ').chain(["--allow-writes"]).collect();
        assert_eq!(
            Wrapped::with(&shop(&NINE), &options)
                .server
                .tool_names()
                .await,
            expected
        );
    }
}

#[test]
fn options_that_would_do_nothing_stop_start_up() {
    let folder = Folder::new();
    let path = folder.write("api.json", shop(&["pets"]).to_string());
    for (options, expected) in [
        (
            "--exclude tag:pest --base-url http://127.0.0.1:0",
            "--exclude: `tag:pest` matches no operation of the description; did you mean `pets`?",
        ),
        (
            "--api-key-env NOT_THERE",
            "--api-key-env: the environment variable NOT_THERE is not set",
        ),
        (
            "--base-url localhost:0",
            "--base-url: the base URL must be a full address",
        ),
        ("--allow-writes", "--base-url: say where the API is"),
    ] {
        assert_has(
            failure_of(
                toolrack()
                    .args(["check", "--openapi"])
                    .arg(&path)
                    .args(options.split(' ')),
            ),
            &[expected],
        );
    }
    assert_has(
        failure_of(toolrack().args(["check", "--allow-writes"])),
        &["--openapi"],
    );
}

#[tokio::test]
async fn past_forty_operations_the_menu_is_search() {
    assert_eq!(
        Wrapped::new(&shop(&NINE[..8])).server.menu().await.len(),
        40
    );
    assert_eq!(
        Wrapped::with(&shop(&NINE), &["--allow-writes", "--menu", "all"])
            .server
            .menu()
            .await
            .len(),
        45
    );
    let api = Wrapped::new(&shop(&NINE));
    assert_eq!(
        api.server.tool_names().await,
        [
            "call_read_operation",
            "call_write_operation",
            "describe_operation",
            "search_operations"
        ]
    );
    assert_eq!(
        api.sent("show_pets", json!({ "id": "1" })).await.line,
        "GET /pets/1"
    );
    let reads = Wrapped::with(&shop(&["pets"]), &["--menu", "search"]);
    assert_eq!(
        reads.server.tool_names().await,
        [
            "call_read_operation",
            "describe_operation",
            "search_operations"
        ]
    );
}

#[tokio::test]
async fn a_few_operations_with_large_schemas_are_searched_too() {
    let fields: Value = (0..300)
        .map(|field| {
            (
                format!("field_{field}"),
                json!({ "type": "string", "maxLength": 100 }),
            )
        })
        .collect();
    let operation =
        json!({ "post": with_body("application/json", json!({ "properties": fields })) });
    let api = Wrapped::new(&openapi(
        (0..30)
            .map(|path| (format!("/{path}"), operation.clone()))
            .collect(),
    ));
    assert!(
        api.server
            .tool_names()
            .await
            .contains(&"search_operations".to_owned())
    );
}

#[tokio::test]
async fn search_describe_and_call_keep_reads_and_writes_apart() {
    let api = Wrapped::new(&shop(&NINE));
    for (query, first) in [
        ("add a category", "store_categories"),
        ("list invoices", "index_invoices"),
        ("remove coupon", "destroy_coupons"),
        ("fetch a review", "show_reviews"),
    ] {
        assert_eq!(
            api.server
                .invoke("search_operations", json!({ "query": query }))
                .await
                .1["operations"][0]["name"],
            first
        );
    }
    assert_has(
        api.server
            .invoke("search_operations", json!({ "query": "zebra" }))
            .await
            .1
            .to_string(),
        &["Nothing matches", "coupons"],
    );

    let described = api
        .server
        .invoke("describe_operation", json!({ "name": "destroy_pets" }))
        .await
        .1;
    assert_eq!(
        (
            &described["call_with"],
            &described["input_schema"]["required"]
        ),
        (&json!("call_write_operation"), &json!(["id"]))
    );
    let call = json!({ "name": "destroy_pets", "arguments": { "id": "7" } });
    assert_has(
        api.refused("call_read_operation", call.clone()).await,
        &["call_write_operation"],
    );
    assert_eq!(
        api.sent("call_write_operation", call).await.line,
        "DELETE /pets/7"
    );
    assert_has(
        api.refused("call_read_operation", json!({ "name": "show_pets" }))
            .await,
        &["id: is required"],
    );
    assert_has(
        api.refused("call_read_operation", json!({ "name": "show_pet" }))
            .await,
        &["`show_pets`"],
    );
}

#[tokio::test]
async fn an_excluded_tool_cannot_be_found_or_called_through_search() {
    let api = Wrapped::with(
        &shop(&["pets"]),
        &["--menu", "search", "--exclude-tools", "show_pets"],
    );
    let hits = api
        .server
        .invoke("search_operations", json!({ "query": "pets" }))
        .await
        .1;
    assert_eq!(hits["operations"].as_array().unwrap().len(), 1);
    assert_has(
        api.refused("describe_operation", json!({ "name": "show_pets" }))
            .await,
        &["no operation"],
    );
    assert_has(
        api.refused(
            "call_read_operation",
            json!({ "name": "show_pets", "arguments": { "id": "1" } }),
        )
        .await,
        &["no operation"],
    );
}

#[test]
fn check_accounts_for_every_operation() {
    let mut description = shop(&["pets"]);
    description["paths"]["/lost"] = json!({ "get": { "parameters": [{ "$ref": "#/nowhere" }] } });
    description["paths"]["/vague"] = json!({ "get": { "parameters": [{ "name": "q" }] } });
    let folder = Folder::new();
    assert_has(
        check(
            &folder.write("api.json", description.to_string()),
            &["--exclude", "show_pets"],
        ),
        &[
            "index_pets  GET /pets\n",
            r##"Skipped GET /lost: the reference "#/nowhere" points at nothing"##,
            r#"Skipped GET /vague: the parameter "q" does not say where it goes"#,
            "7 found, 1 served, 4 filtered (3 are writes: see --allow-writes), 2 skipped",
            "Menu: 1 tool, 0.",
        ],
    );
}

const SPLIT: &str = "openapi: 3.0.3\npaths:\n  /pets: { $ref: 'paths/pets.yaml' }\n  /far: { get: { $ref: 'FAR' } }\n";
const SPLIT_PARTS: [&str; 3] = [
    "post: { $ref: '../../common/ops.yaml#/add' }",
    "add: { operationId: add, requestBody: { $ref: '#/body' } }\nbody: { content: { application/json: { schema: { $ref: pet.json } } } }",
    r##"{ "properties": { "name": { "type": "string" }, "parent": { "$ref": "#" } } }"##,
];

#[test]
fn references_reach_across_the_project_and_no_further() {
    let folder = Folder::new();
    for (name, part) in ["spec/paths/pets.yaml", "common/ops.yaml", "common/pet.json"]
        .into_iter()
        .zip(SPLIT_PARTS)
    {
        folder.write(&format!("project/{name}"), part);
    }
    let outside = folder.write("outside.yaml", "operationId: leaked");
    folder.write("project/.hidden/op.yaml", "operationId: leaked");
    let mut escapes = vec![
        "../../outside.yaml",
        outside.to_str().unwrap(),
        "../.hidden/op.yaml",
        "http://127.0.0.1:0/op.yaml",
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.0.path().join("project/spec/link.yaml"))
            .unwrap();
        escapes.push("link.yaml");
    }
    for escape in escapes {
        let report = check(
            &folder.write("project/spec/api.yaml", SPLIT.replace("FAR", escape)),
            &["--allow-writes"],
        );
        assert_has(
            &report,
            &[
                "add  POST /pets",
                "Skipped GET /far",
                "outside the description's project tree",
                "1 served",
            ],
        );
    }
    folder.write(".git/HEAD", "");
    let in_repository = folder.write(
        "project/spec/api.yaml",
        SPLIT.replace("FAR", "../../outside.yaml"),
    );
    assert_has(check(&in_repository, &["--allow-writes"]), &["2 served"]);
}

#[tokio::test]
async fn a_description_at_a_url_is_read_from_its_own_origin_alone() {
    let elsewhere = crate::api_support::Mock::start();
    let api = Wrapped::start(|_, upstream, command| {
        let root = format!(
            "servers: [{{ url: /v1 }}]\n{}",
            SPLIT.replace("FAR", &format!("{}/op.yaml", elsewhere.url))
        );
        upstream.script(
            [&*root]
                .into_iter()
                .chain(SPLIT_PARTS)
                .map(|part| http("200 OK", part)),
        );
        command.args([
            "--allow-writes",
            "--openapi",
            &format!("{}/spec/api.yaml", upstream.url),
        ]);
    });
    assert_eq!(
        api.upstream.lines(),
        [
            "GET /spec/api.yaml",
            "GET /spec/paths/pets.yaml",
            "GET /common/ops.yaml",
            "GET /common/pet.json"
        ]
    );
    assert_has(
        api.server.process.log_line("Skipped GET /far"),
        &["outside the description's origin"],
    );
    assert!(elsewhere.seen().is_empty());
    assert_eq!(
        api.sent("add", json!({ "name": "a", "parent": { "name": "b" } }))
            .await
            .line,
        "POST /v1/pets"
    );
}

#[test]
fn a_dry_run_shows_the_request_with_the_credential_masked() {
    let (folder, upstream) = (Folder::new(), crate::api_support::Mock::start());
    let description = one(
        "PUT /pets/{id}",
        with_body("application/json", json!({ "properties": { "name": {} } })),
    );
    let mut command = toolrack();
    command.args([
        "call",
        "op",
        r#"{"id":"a b","name":"Rex"}"#,
        "--dry-run",
        "--allow-writes",
        "--api-key-env",
        "KEY",
    ]);
    command
        .args(["--base-url", &upstream.url, "--openapi"])
        .arg(folder.write("api.json", description.to_string()));
    let shown = String::from_utf8(command.env("KEY", KEY).output().unwrap().stdout).unwrap();
    assert_has(
        &shown,
        &[
            &format!("PUT {}/pets/a%20b", upstream.url),
            "authorization: [redacted]",
            r#"{"name":"Rex"}"#,
        ],
    );
    assert!(!shown.contains(KEY) && upstream.seen().is_empty());
}

#[tokio::test]
async fn the_tool_filter_comes_before_the_choice_of_menu() {
    let api = Wrapped::with(
        &shop(&NINE),
        &["--allow-writes", "--tools", "show_pets,index_users"],
    );
    assert_eq!(api.server.tool_names().await, ["index_users", "show_pets"]);

    let api = Wrapped::with(&shop(&NINE), &["--menu", "search", "--tools", "show_*"]);
    assert_eq!(
        api.server.tool_names().await,
        [
            "call_read_operation",
            "describe_operation",
            "search_operations"
        ]
    );
    api.refused("call_read_operation", json!({ "name": "index_users" }))
        .await;

    let report = Wrapped::check(
        &shop(&["pets"]),
        &[
            "--base-url",
            "http://127.0.0.1:0",
            "--exclude-tools",
            "destroy_*",
        ],
    );
    assert!(
        !report.contains("destroy_pets") && report.contains("Menu: 4 tools"),
        "{report}"
    );
}
