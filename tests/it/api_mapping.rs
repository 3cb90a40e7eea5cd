//! `toolrack.toml`.

use serde_json::{Value, json};

use crate::api_support::{Answer, Folder, KEY, Wrapped, assert_has, openapi};
use crate::support::{Events, Server, failure_of, success_of, toolrack};

const TASKS: &str = r#"[api.tasks]
base_url_env = "BASE"
auth = { type = "bearer", env = "KEY" }

[api.tasks.tools.find]
description = "Finds tasks."
endpoint = "GET /teams/{team}/tasks"
inputs.team = "string"
inputs.labels = "string[]?"
inputs.limit = { type = "integer", maximum = 50, default = 20, name = "page[size]" }

[api.tasks.tools.move]
description = "Moves a task."
endpoint = "PATCH /tasks/{id}"
confirm = true
timeout = 1.5
inputs.id = "integer"
inputs.status = { enum = ["todo", "done"] }
inputs.owner = { optional = true, nullable = true, properties = { name = "string" } }
inputs.notify = { type = "boolean?", in = "query" }
"#;

fn pets() -> Value {
    let operation = |id: &str| json!({ "operationId": id });
    openapi(
        json!({ "/pets": { "get": operation("listPets"), "post": operation("addPet"), "delete": operation("dropPets") } }),
    )
}

#[tokio::test]
async fn inputs_go_to_the_path_and_then_the_query_or_the_body() {
    let api = Wrapped::mapped(TASKS, &[]);
    let read = api
        .sent("find", json!({ "team": "a/b", "labels": ["x", "y z"] }))
        .await;
    assert_eq!(
        read.line,
        "GET /teams/a%2Fb/tasks?labels=x&labels=y%20z&page%5Bsize%5D=20"
    );
    assert_eq!(
        (read.header("authorization"), &*read.text()),
        (Some(&*format!("Bearer {KEY}")), "")
    );

    let write = api
        .sent(
            "move",
            json!({ "id": 7, "status": "done", "owner": null, "notify": true, "confirm": true }),
        )
        .await;
    assert_eq!(
        (&*write.line, &*write.text()),
        (
            "PATCH /tasks/7?notify=true",
            r#"{"status":"done","owner":null}"#
        )
    );
    assert_has(
        api.refused("find", json!({ "limit": 51 })).await,
        &["team: is required", "limit: must be at most 50"],
    );
    assert!(
        api.server
            .tool_names()
            .await
            .contains(&"greeter".to_owned())
    );
}

#[tokio::test]
async fn a_tool_can_demand_confirmation_and_have_its_own_timeout() {
    let api = Wrapped::mapped(TASKS, &[]);
    assert_has(
        api.refused("move", json!({ "id": 7, "status": "done" }))
            .await,
        &["confirm: is required"],
    );
    assert_has(
        api.refused(
            "move",
            json!({ "id": 7, "status": "done", "confirm": false }),
        )
        .await,
        &["confirm: must be true"],
    );
    api.upstream.script([Answer::Never]);
    let message = api
        .failure(
            "move",
            json!({ "id": 7, "status": "done", "confirm": true }),
        )
        .await;
    assert_has(message, &["timed out after 1.", "may have taken effect"]);
}

#[tokio::test]
async fn each_api_has_its_own_credentials_filters_and_names() {
    let config = r#"
        [api.a]
        base_url_env = "BASE"
        openapi = "specs/pets.json"
        auth = [{ type = "header", name = "X-Key", prefix = "Token", env = "KEY" }, { type = "query", name = "k", env = "KEY" }]
        headers = { X-Version = "2" }
        allow_writes = true
        exclude = ["addPet"]
        confirm = "method:delete"
        rename = { listPets = "pets", "DELETE /pets" = "clear" }

        [api.b]
        base_url_env = "BASE"
        openapi = "specs/pets.json"
        prefix = "b_"
        auth = { type = "basic", username_env = "KEY", env = "KEY" }
        tools.upload = { description = "Uploads.", endpoint = "post /files", inputs.file = "file" }
    "#;
    let api = Wrapped::mapped(config, &[("specs/pets.json", &pets())]);
    let names = api.server.tool_names().await;
    for (name, is_served) in [
        ("pets", true),
        ("clear", true),
        ("b_listPets", true),
        ("addPet", false),
        ("b_addPet", false),
    ] {
        assert_eq!(names.contains(&name.to_owned()), is_served, "{name}");
    }
    let a = api.sent("pets", json!({})).await;
    assert!(a.line.starts_with("GET /pets?k=s3cr3t"));
    assert_eq!(
        [a.header("x-key"), a.header("x-version")],
        [Some(&*format!("Token {KEY}")), Some("2")]
    );
    assert_has(api.refused("clear", json!({})).await, &["confirm"]);

    let b = api
        .sent(
            "b_upload",
            json!({ "file": { "content": "hi", "filename": "a.txt" } }),
        )
        .await;
    assert!(
        b.header("authorization")
            .unwrap()
            .starts_with("Basic czNjcjN0")
            && b.header("x-key").is_none()
    );
    assert_has(b.text(), &[r#"filename="a.txt""#, "text/plain"]);
}

#[test]
fn a_mistake_names_the_file_line_and_key() {
    let folder = Folder::new();
    for (right, wrong, expected) in [
        (
            "timeout = 1.5",
            "timout = 1.5",
            ":16: api.tasks.tools.move.timout: unknown field",
        ),
        (
            "timeout = 1.5",
            "timeout = 'soon'",
            ":16: api.tasks.tools.move.timeout: expected a number of seconds",
        ),
        (
            "/{id}",
            "/:id",
            ":14: api.tasks.tools.move.endpoint: write the placeholder as {id}",
        ),
        ("confirm = true", "confirm = yes", ":15: confirm: "),
        (
            "confirm = true",
            "confirm = 'yes'",
            ":15: api.tasks.tools.move.confirm: invalid type",
        ),
        (
            r#"env = "KEY""#,
            r#"env = "NO_KEY""#,
            ":3: api.tasks.auth: the environment variable NO_KEY is not set",
        ),
        (
            r#""BASE""#,
            r#""NO_BASE""#,
            ":2: api.tasks.base_url_env: the environment variable NO_BASE is not set",
        ),
        ("bearer", "header", ":3: api.tasks.auth: add `name`"),
        (
            "GET /teams",
            "/teams",
            ":7: api.tasks.tools.find.endpoint: expected a method and a path",
        ),
        (
            "{team}",
            "{teams}",
            ":7: api.tasks.tools.find.endpoint: no input fills {teams}",
        ),
        (
            "string[]?",
            "text",
            ":9: api.tasks.tools.find.inputs.labels.type: `text` is not one of",
        ),
        (
            "maximum",
            "max",
            ":10: api.tasks.tools.find.inputs.limit.max: unknown field",
        ),
        (
            "default = 20",
            "default = 60",
            ":10: api.tasks.tools.find.inputs.limit.default: 60 must be at most 50",
        ),
        (
            "maximum = 50",
            "pattern = '('",
            ":10: api.tasks.tools.find.inputs.limit.pattern: ",
        ),
        (
            "description = \"Moves a task.\"\n",
            "",
            ":12: api.tasks.tools.move: missing field `description`",
        ),
        (
            "tools.move",
            "tools.'a b'",
            ":12: api.tasks.tools.a b: \"a b\" cannot be a tool's name",
        ),
        (
            "\n\n",
            "\nopenapi = 'gone.yaml'\n",
            ":4: api.tasks.openapi: gone.yaml: cannot read it",
        ),
        ("\n\n", "\nscopes = ['a b']\n", ":4: api.tasks.scopes: "),
    ] {
        let path = folder.write("toolrack.toml", TASKS.replacen(right, wrong, 1));
        let mut check = toolrack();
        check
            .args(["check", "--config"])
            .arg(&path)
            .env("BASE", "http://127.0.0.1:0")
            .env("KEY", KEY);
        assert_has(
            failure_of(&mut check),
            &[&format!("{}{expected}", path.display())],
        );
    }
}

#[tokio::test]
async fn a_file_saved_on_windows_reads_like_any_other() {
    let api = Wrapped::mapped(
        &format!(
            "\u{feff}{}",
            TASKS.replace('\n', "\r\n").replace("bearer", "Bearer")
        ),
        &[],
    );
    assert_eq!(
        api.sent("find", json!({ "team": "a" })).await.line,
        "GET /teams/a/tasks?page%5Bsize%5D=20"
    );
}

#[tokio::test]
async fn a_file_in_the_current_directory_is_not_picked_up() {
    let folder = Folder::new();
    folder.write("toolrack.toml", TASKS);
    let server = Server::start(
        toolrack()
            .current_dir(folder.0.path())
            .env("BASE", "http://127.0.0.1:0")
            .env("KEY", KEY),
    );
    assert!(!server.tool_names().await.contains(&"find".to_owned()));
}

#[tokio::test]
async fn a_save_reloads_and_a_broken_save_keeps_the_tools() {
    let config = format!("{TASKS}\n[api.pets]\nbase_url_env = 'BASE'\nopenapi = 'specs/pets.json'");
    let api = Wrapped::mapped(&config, &[("specs/pets.json", &pets())]);
    let listen = json!({ "notifications": { "toolsListChanged": true } });
    let mut events = Events::open(api.server.stateless("subscriptions/listen", listen)).await;
    events.next().await.unwrap();
    let mut tools_after_change = async || {
        assert_eq!(
            events.next().await.unwrap()["method"],
            "notifications/tools/list_changed"
        );
        api.server.tool_names().await.join(" ")
    };

    // As an editor saves: a new file takes the old one's place.
    let draft = api
        .folder
        .write("draft", config.replace("tools.find", "tools.seek"));
    std::fs::rename(&draft, draft.with_file_name("toolrack.toml")).unwrap();
    assert_has(tools_after_change().await, &["seek"]);
    assert_eq!(
        api.server.invoke("find", json!({ "team": "a" })).await.0,
        404
    );

    api.folder
        .write("toolrack.toml", config.replace("endpoint", "endpiont"));
    assert_has(
        api.server.process.log_line("Keeping the previous tools"),
        &["toolrack.toml:7: api.tasks.tools.find.endpiont"],
    );
    api.sent("seek", json!({ "team": "a" })).await;

    api.folder.write("toolrack.toml", &config);
    assert_has(tools_after_change().await, &["find"]);
    api.folder.write(
        "specs/pets.json",
        pets().to_string().replace("listPets", "allThePets"),
    );
    assert_has(tools_after_change().await, &["allThePets"]);
}

#[test]
fn the_manuals_mapping_files_load() {
    let folder = Folder::new();
    folder.write("petstore.yaml", pets().to_string());
    let manual = include_str!("../../docs/wrapping-apis.md");
    let blocks: Vec<_> = manual
        .split("```toml")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let mut check = toolrack();
        check
            .args(["check", "--config"])
            .arg(folder.write("toolrack.toml", block));
        success_of(
            check
                .env("API_BASE_URL", "http://127.0.0.1:0")
                .env("API_KEY", KEY)
                .env("PETS_KEY", KEY),
        );
    }
}

#[tokio::test]
async fn nested_inputs_have_their_own_names_and_defaults() {
    let config = r#"
        [api.a]
        base_url_env = "BASE"
        [api.a.tools.add]
        description = "Adds an order."
        endpoint = "POST /orders"
        additive = true
        inputs.lines = { type = "object[]", properties = { sku = { name = "SKU" }, count = { default = 1 }, box = { optional = true, properties = { size = { name = "sz", default = "m" } } } } }
    "#;
    let api = Wrapped::mapped(config, &[]);
    let seen = api
        .sent(
            "add",
            json!({ "lines": [{ "sku": "a" }, { "sku": "b", "count": 2, "box": {} }] }),
        )
        .await;
    assert_eq!(
        seen.text(),
        r#"{"lines":[{"count":1,"SKU":"a"},{"box":{"sz":"m"},"count":2,"SKU":"b"}]}"#
    );
    assert_eq!(
        api.server.menu().await[0]["annotations"]["destructiveHint"],
        false
    );
}
