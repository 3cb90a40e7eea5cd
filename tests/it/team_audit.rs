//! The audit log.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::api_support::{Answer, Folder, Mock, assert_has};
use crate::support::{Server, answer, toolrack};

fn serve(folder: &Folder, api: &Mock, log: &str) -> Server {
    let config = format!(
        "[keys.ada]\nenv = 'ADA'\n[scopes]\ncalculate = 'maths'\n[api.it]\nbase_url = '{}'\nauth = {{ type = 'query', name = 'k', env = 'KEY' }}\n\
         [api.it.tools.drop]\ndescription = 'Drops.'\nendpoint = 'DELETE /things/{{id}}'\ntimeout = 2\n\
         inputs = {{ id = 'integer', note = 'string?', password = 'string?' }}",
        api.url
    );
    let mut command = toolrack();
    command
        .current_dir(&folder.0)
        .env("MCP_CONFIG", folder.write("my.toml", config));
    Server::start(command.envs([("ADA", "hers"), ("KEY", "hush0"), ("MCP_AUDIT_LOG", log)]))
}

async fn call(server: &Server, tool: &str, arguments: Value) -> (u16, Value) {
    answer(
        server
            .post(&format!("/invoke/{tool}"))
            .bearer_auth("hers")
            .json(&arguments),
    )
    .await
}

fn lines(folder: &Folder, name: &str) -> Vec<Value> {
    fs::read_to_string(folder.0.path().join(name))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[tokio::test]
async fn every_call_gets_one_short_line_without_secrets() {
    let (folder, api) = (Folder::new(), Mock::start());
    let server = serve(&folder, &api, "calls.log");
    call(&server, "drop", json!({ "id": "7", "password": "hush1 &x", "note": "use api_key=hush2 or postgres://me:hush3@db\nok" })).await;
    call(&server, "drop", json!({ "id": "x", "deep": [{ "accessToken": "hush4" }], "note": "é".repeat(100_000), "many": vec![1; 10_000] })).await;
    call(&server, "calculate", json!({})).await;
    call(&server, "no_such_tool", json!([])).await;
    api.script([Answer::Never]);
    call(&server, "drop", json!({ "id": 8 })).await;
    assert_eq!(
        call(&server, "read_text_file", json!({ "path": "calls.log" }))
            .await
            .0,
        422
    );

    let all = lines(&folder, "calls.log");
    assert_eq!(
        all.iter().map(|it| &it["outcome"]).collect::<Vec<_>>(),
        [
            "ok",
            "invalid_input",
            "insufficient_scope",
            "unknown_tool",
            "upstream_timeout",
            "refused"
        ]
    );
    assert_eq!(
        (
            &all[0]["caller"],
            &all[0]["tool"],
            &all[0]["arguments"]["id"]
        ),
        (&json!("ada"), &json!("drop"), &json!(7))
    );
    assert_eq!(all[4]["upstream"], format!("DELETE {}/things/8", api.url));
    assert_has(all[0]["time"].as_str().unwrap(), &["T", "Z"]);
    let text = json!(all).to_string();
    assert!(!text.contains("hush") && text.len() < 4_000, "{text}");
}

#[tokio::test]
async fn the_file_is_private_and_survives_rotation() {
    let (folder, api) = (Folder::new(), Mock::start());
    let (server, path) = (
        serve(&folder, &api, "calls.log"),
        folder.0.path().join("calls.log"),
    );
    call(&server, "drop", json!({ "id": 1 })).await;
    fs::rename(&path, path.with_extension("log.1")).unwrap();
    call(&server, "drop", json!({ "id": 2 })).await;
    for (name, id) in [("calls.log.1", 1), ("calls.log", 2)] {
        assert_eq!(
            lines(&folder, name)
                .iter()
                .map(|it| it["arguments"]["id"].clone())
                .collect::<Vec<_>>(),
            [id]
        );
        assert_eq!(
            fs::metadata(folder.0.path().join(name))
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
    }
    assert_eq!(
        call(&server, "read_text_file", json!({ "path": "calls.log.1" }))
            .await
            .0,
        422
    );
}

#[tokio::test]
async fn a_write_that_would_leave_no_line_does_not_run() {
    let (folder, api) = (Folder::new(), Mock::start());
    let logs = folder.0.path().join("logs");
    fs::create_dir(&logs).unwrap();
    let server = serve(&folder, &api, "logs/calls.log");
    fs::remove_dir_all(&logs).unwrap();
    assert_has(
        call(&server, "drop", json!({ "id": 1 }))
            .await
            .1
            .to_string(),
        &["audit log cannot be written"],
    );
    assert_eq!(
        call(&server, "greeter", json!({ "name": "Ada" })).await.0,
        200
    );
    assert!(api.seen().is_empty());
    fs::create_dir(&logs).unwrap();
    assert_eq!(call(&server, "drop", json!({ "id": 2 })).await.0, 200);
    assert_eq!(lines(&folder, "logs/calls.log").len(), 3);

    if cfg!(target_os = "linux") {
        assert_eq!(
            call(
                &serve(&folder, &api, "/dev/full"),
                "drop",
                json!({ "id": 3 })
            )
            .await
            .0,
            422
        );
        assert_eq!(api.seen().len(), 1);
    }
}
